//! HEAD, branches and the stash after an agent has had its way with git.

use super::{Workspace, copies, status::Status};
use crate::{
    Error, Result,
    git::{Repo, UNFINISHED, head_ref},
    text,
};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, time::SystemTime};

const WATCHED: [&str; 3] = ["refs/heads", "refs/stash", "refs/replace"];

/// The refs as they were before the agent.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Before {
    refs: BTreeMap<String, String>,
    /// Each entry's commit and message, newest first.
    stash: Vec<(String, String)>,
}

impl Before {
    pub fn read(repo: &Repo) -> Result<Self> {
        let refs = repo.refs(&WATCHED)?;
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
}

impl Workspace {
    /// Puts HEAD back on the last landed commit of the loop's branch. The files stay, so commits fold into the work.
    pub(super) fn fold_commits(&mut self, cut_short: bool) -> Result<Status> {
        let status = self.status()?;
        let other = status.branch.as_ref().filter(|&branch| *branch != self.desk.branch);
        let existing = other.filter(|other| self.desk.refs.had_branch(other));
        // Nobody but its agent works in a job's worktree.
        if let Some(other) = existing.filter(|_| self.recorder.job.is_none()) {
            self.desk.let_go_at.get_or_insert_with(SystemTime::now);
            self.hand_to(self.desk.hands.clone())?;
            return Err(self.moved_to(other));
        }
        if cut_short {
            self.clear_locks()?;
        }
        self.drop_unfinished()?;
        if self.desk.is_on(status.branch.as_deref()) && status.head == self.desk.base {
            return Ok(status);
        }
        let (git, ours) = (&self.repo.git, head_ref(&self.desk.branch));
        let (why, detached) = ("ralph: fold the agent's commits", self.desk.is_on(None));
        match &self.desk.base {
            Some(base) if detached => git.bytes(&["update-ref", "-m", why, "--no-deref", "HEAD", base])?,
            Some(base) => git.bytes(&["update-ref", "-m", why, &ours, base])?,
            None => git.bytes(&["update-ref", "-d", &ours])?,
        };
        if !detached {
            git.bytes(&["symbolic-ref", "HEAD", &ours])?;
        }
        // Left in place, the agent's branch would be an existing one when the next attempt switches to it.
        if let Some(other) = other.filter(|_| !self.recovering && existing.is_none()) {
            git.bytes(&["update-ref", "-d", &head_ref(other)])?;
        }
        self.reset_real_index()?;
        if let Some(head) = status.head.as_ref().filter(|&head| Some(head) != self.desk.base.as_ref()) {
            self.recorder.notice(format!("Folded the commits up to {head:.10} into the attempt's work."))?;
        }
        Ok(status)
    }

    /// Forgets a merge, a rebase or the like that was left half done.
    pub(super) fn drop_unfinished(&self) -> Result<()> {
        Ok(UNFINISHED.iter().try_for_each(|name| copies::remove(&self.repo.git_dir.join(name)))?)
    }

    /// Removes the git locks that were taken while the run had the checkout. All that it started has ended.
    pub(super) fn clear_locks(&self) -> Result<()> {
        for lock in self.repo.abandoned_locks(self.recorder.dead_by()) {
            copies::remove(&lock)?;
            self.recorder.notice(format!("Removed {}, left by a program that was cut short.", lock.display()))?;
        }
        Ok(())
    }

    pub(super) fn moved_to(&self, other: &str) -> Error {
        let branch = match &self.desk.base {
            Some(base) if self.desk.is_on(None) => &format!("--detach {base:.10}"),
            _ => &self.desk.branch,
        };
        Error::new(
            format!("HEAD moved from the loop's branch {branch} to {other}, so the checkout was left as it is"),
            format!("When you are ready, `git switch {branch}` and run again."),
        )
    }

    /// Brings back branches and stash entries that the attempt moved or dropped.
    pub(super) fn restore_refs(&self) -> Result<()> {
        // With another worktree, or time since a crash, a change is as likely the user's own.
        if self.recovering || self.repo.common_dir.join("worktrees").exists() {
            return Ok(());
        }
        let (git, before, now) = (&self.repo.git, &self.desk.refs, Before::read(&self.repo)?);
        let mut mended = Vec::new();
        for (name, id) in
            before.refs.iter().filter(|(name, id)| *name != "refs/stash" && now.refs.get(*name) != Some(id))
        {
            git.bytes(&["update-ref", "-m", "ralph: put back", name, id])?;
            mended.push(now.refs.get(name).map_or(name.clone(), |moved| format!("{name} (from {moved:.10})")));
        }
        for name in now.refs.keys().filter(|name| name.starts_with("refs/replace/") && !before.refs.contains_key(*name))
        {
            git.bytes(&["update-ref", "-d", name])?;
            mended.push(name.clone());
        }
        for (id, why) in before.stash.iter().rev().filter(|entry| !now.stash.contains(entry)) {
            git.bytes(&["update-ref", "--create-reflog", "-m", why, "refs/stash", id])?;
            mended.push(format!("the stash entry {why:?}"));
        }
        if mended.is_empty() { Ok(()) } else { self.recorder.notice(format!("Put back {}.", text::some_of(mended))) }
    }
}
