//! Who moved a ref, and who else has the commits that it gained.

use super::Repo;
use crate::Result;

/// The committer's name that agents are given. Git writes it into the reflog, where it tells their moves from the user's.
pub(crate) const AGENT: &str = "Ralph agent";

impl Repo {
    /// Whether an agent made every move of the ref `name` since it was at `from`. With no reflog, none is known to be its.
    pub(crate) fn was_moved_by_agent(&self, name: &str, from: Option<&str>) -> Result<bool> {
        let ask = ["log", "--walk-reflogs", "--no-show-signature", "--max-count=1000", "--format=%H %gn", name, "--"];
        let log = self.git.ask(&ask)?.unwrap_or_default();
        let moves: Vec<(&str, &str)> = log.lines().filter_map(|line| line.split_once(' ')).collect();
        let by_agent = moves.iter().take_while(|(_, who)| *who == AGENT).count();
        let began_there = moves.iter().take(by_agent + 1).any(|(id, _)| Some(*id) == from);
        Ok(by_agent > 0 && (began_there || by_agent == moves.len()))
    }

    /// Whether Ralph has ever moved `branch` in this clone.
    pub(crate) fn was_moved_by_ralph(&self, branch: &str) -> Result<bool> {
        let ask = ["log", "--walk-reflogs", "--no-show-signature", "--format=%gs", &super::head_ref(branch), "--"];
        Ok(self.git.ask(&ask)?.is_some_and(|log| log.lines().any(|reason| reason.starts_with("ralph: "))))
    }

    /// Whether an agent made each commit that `tip` has and `base` lacks.
    pub(crate) fn are_the_agents(&self, tip: &str, base: Option<&str>) -> Result<bool> {
        let ask = ["log", "--no-show-signature", "--format=%cn", tip, "--not"].into_iter().chain(base).chain(["--"]);
        Ok(self.git.text(&ask.collect::<Vec<_>>())?.lines().all(|committer| committer == AGENT))
    }

    /// Whether one of the refs that `others` select, as `--remotes` does, has a commit that `tip` has and `base` lacks.
    pub(crate) fn shares_commits(&self, tip: &str, base: Option<&str>, others: &[&str]) -> Result<bool> {
        let all: Vec<&str> = ["rev-list", "--count", tip, "--not"].into_iter().chain(base).collect();
        Ok(self.git.text(&[&all[..], &["--"]].concat())? != self.git.text(&[&all[..], others, &["--"]].concat())?)
    }
}
