//! What a loop last saw of git. It lets a command find out that nothing has moved without reading the journal.

use crate::{
    Result,
    model::{Completion, State},
    workspace,
};
use serde::{Deserialize, Serialize};
use std::path::Path;

const FILE: &str = "seen.json";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Seen {
    /// `None` for a loop that has no branch to follow.
    pub branch: Option<String>,
    pub head: Option<String>,
    /// The commit that the loop last put on its side branch.
    pub side: Option<String>,
    /// The other commits of side branches that have been dealt with.
    pub passed: Vec<String>,
    /// Those with news that is taken in once the loop's branch has been pulled.
    pub waiting: Vec<String>,
    /// The loop was taken up from its commits alone, so a side branch that turns up is its own.
    pub lacks_side: bool,
}

impl Seen {
    /// It is only a cache, so one that cannot be read is as good as none.
    pub fn read(loop_dir: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(loop_dir.join(FILE)).ok()?).ok()
    }

    /// Notes that the loop's state agrees with the commit `head` of its branch.
    pub fn note(loop_dir: &Path, state: &State, head: Option<&str>) -> Result<()> {
        let (branch, head) = (followed_branch(state).cloned(), head.map(str::to_owned));
        Self { branch, head, ..Self::read(loop_dir).unwrap_or_default() }.write(loop_dir)
    }

    pub fn write(&self, loop_dir: &Path) -> Result<()> {
        Ok(workspace::replace(&loop_dir.join(FILE), serde_json::to_vec(self).map_err(std::io::Error::from)?)?)
    }

    pub fn knows(&self, side_commit: &String) -> bool {
        self.side.as_ref() == Some(side_commit) || self.passed.contains(side_commit)
    }
}

/// The branch whose commits say what a loop has done. A host's plan is in its own hands between turns.
pub(super) fn followed_branch(state: &State) -> Option<&String> {
    let settings = state.settings();
    let commits = settings.completion != Completion::OnlyEdit && settings.hosted.is_none() && !state.is_goal();
    state.start.branch.as_ref().filter(|_| commits)
}
