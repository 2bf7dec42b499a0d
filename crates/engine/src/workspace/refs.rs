//! Where the loop's branch stands, and the other branches and the stash, which an agent must leave as they were.

use super::context::Context;
use crate::{
    Error, Result,
    git::{self, Repo, head_ref},
    model::{Kept, SIDE_BRANCHES},
    text,
};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const WATCHED: [&str; 3] = ["refs/heads", "refs/stash", "refs/replace"];

/// What last landed.
#[derive(Serialize, Deserialize)]
pub(super) struct Base {
    /// Empty on a detached HEAD, where only a loop that commits nothing works.
    pub branch: String,
    /// `None` before the first commit.
    #[serde(rename = "base")]
    pub commit: Option<String>,
    #[serde(rename = "base_tree")]
    pub tree: String,
}

impl Base {
    pub fn is_on(&self, branch: Option<&str>) -> bool {
        branch.unwrap_or_default() == self.branch
    }

    /// Whether git's plain files show HEAD here. When they do not, only git can tell where HEAD is.
    pub fn is_surely_head(&self, repo: &Repo) -> bool {
        let head = git::ref_files::head(&repo.git_dir, &repo.common_dir);
        head.is_some_and(|(branch, commit)| self.is_on(branch.as_deref()) && Some(commit) == self.commit)
    }

    pub fn head_moved_to(&self, other: &str) -> Error {
        let branch = match &self.commit {
            Some(base) if self.is_on(None) => &format!("--detach {base:.10}"),
            _ => &self.branch,
        };
        Error::new(
            format!("HEAD moved from the loop's branch {branch} to {other}, so the checkout was left as it is"),
            format!("When you are ready, `git switch {branch}` and run again."),
        )
    }
}

/// The branches, the replace refs and the stash at one moment.
#[derive(Serialize, Deserialize)]
pub(super) struct Refs {
    refs: BTreeMap<String, String>,
    /// Each entry's commit and message, newest first.
    stash: Vec<(String, String)>,
}

impl Refs {
    pub fn read(repo: &Repo) -> Result<Self> {
        let mut refs = repo.refs(&WATCHED)?;
        // Ralph moves these itself while jobs are at work, and does not trust what comes to them during a run.
        let side_branches = head_ref(SIDE_BRANCHES);
        refs.retain(|name, _| !name.starts_with(&side_branches));
        let mut stash = Vec::new();
        if refs.contains_key("refs/stash") {
            let log = repo.git.text(&[
                "log",
                "--walk-reflogs",
                "--no-show-signature",
                "--format=%H %gs",
                "refs/stash",
                "--",
            ])?;
            stash.extend(log.lines().filter_map(|line| line.split_once(' ')).map(|(id, why)| (id.into(), why.into())));
        }
        Ok(Self { refs, stash })
    }

    pub fn had_branch(&self, branch: &str) -> bool {
        self.refs.contains_key(&head_ref(branch))
    }

    /// Brings back the branches and stash entries that were dropped since they were read, and those that an agent moved.
    pub fn restore(&self, ctx: &Context, base: &Base) -> Result<()> {
        // With another worktree, or time since a crash, a change is as likely the user's own.
        if ctx.recovering || ctx.repo.common_dir.join("worktrees").exists() {
            return Ok(());
        }
        let (git, now) = (&ctx.repo.git, Self::read(&ctx.repo)?);
        let mut mended = Vec::new();
        let is_other = |name: &String| name != "refs/stash" && *name != head_ref(&base.branch);
        for (name, id) in self.refs.iter().filter(|(name, id)| is_other(name) && now.refs.get(*name) != Some(id)) {
            let moved = now.refs.get(name);
            if let Some((moved, branch)) = moved.zip(name.strip_prefix("refs/heads/")) {
                if !ctx.repo.was_moved_by_agent(name, Some(id))? {
                    ctx.recorder.notice(format!("{branch} moved from {id:.10} to {moved:.10}, and was left there."))?;
                    continue;
                }
                let saved = ctx.keep_commit("moved", moved, Some(id))?;
                let restore = format!("git branch -f {} {saved}", text::quoted(branch.as_ref()));
                ctx.kept(Kept::new(format!("where the agent had moved {branch} to"), restore))?;
            }
            git.bytes(&["update-ref", "-m", "ralph: put back", name, id, moved.map_or("", String::as_str)])?;
            mended.push(moved.map_or(name.clone(), |moved| format!("{name} (from {moved:.10})")));
        }
        for name in now.refs.keys().filter(|name| name.starts_with("refs/replace/") && !self.refs.contains_key(*name)) {
            git.bytes(&["update-ref", "-d", name])?;
            mended.push(name.clone());
        }
        for (id, why) in self.stash.iter().rev().filter(|entry| !now.stash.contains(entry)) {
            git.bytes(&["update-ref", "--create-reflog", "-m", why, "refs/stash", id])?;
            mended.push(format!("the stash entry {why:?}"));
        }
        if mended.is_empty() { Ok(()) } else { ctx.recorder.notice(format!("Put back {}.", text::some_of(mended))) }
    }
}
