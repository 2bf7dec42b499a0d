//! The loop's own side of the jobs: the tip that they start from, and taking in their work.

use super::{Change, Edit, Hands, Merge, Workspace};
use crate::{Error, Result, git::head_ref, model::jobs::Work};
use fs_err as fs;
use serde::{Deserialize, Serialize};
use std::{io::Write, path::PathBuf};

/// What has landed, as a commit that a job can start from.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Tip {
    pub commit: String,
    pub(super) tree: String,
}

impl Workspace {
    pub fn tip(&self) -> Result<Tip> {
        let tree = self.desk.base_tree.clone();
        let commit = match self.base_as_commit()? {
            Some(commit) => commit,
            None => self.repo.commit_tree(&tree, None, "Nothing yet", false)?,
        };
        Ok(Tip { commit, tree })
    }

    /// No agent works in this checkout, so a HEAD that moved is the user's doing. It is then theirs again at once.
    pub fn check_head(&mut self) -> Result<()> {
        if self.head_surely_stands() {
            return Ok(());
        }
        let now = self.repo.git.ask(&["rev-parse", "HEAD", "--symbolic-full-name", "HEAD"])?;
        let branch = if self.desk.is_on(None) { "HEAD".to_owned() } else { head_ref(&self.desk.branch) };
        if now == self.desk.base.as_ref().map(|base| format!("{base}\n{branch}")) {
            return Ok(());
        }
        self.hand_to(Hands::User { tree: self.tree.clone(), leftovers: Default::default() })?;
        Err(Error::new(
            "HEAD moved while the jobs were at work, so the checkout was left as it is",
            format!(
                "Their work is saved. When you are ready, run again on {}.",
                branch.trim_start_matches("refs/heads/")
            ),
        ))
    }

    /// The tree `under` with `work` on top, and the files in which the two conflict.
    pub fn replay(&mut self, work: &Work, under: &str) -> Result<Merge> {
        // A merge driver that an agent planted must not run.
        self.report(self.restore_git_files()?)?;
        // With the work's own base as its parent, that is what the two are compared with.
        let ours = self.commit_on(std::slice::from_ref(&work.base), under, "The tip", false)?;
        self.merge_commits(&[], &ours, &work.commit)
    }

    pub fn patch_of(&self, work: &Work, limit: usize) -> Result<Option<String>> {
        self.git.at_most(limit, &["diff-tree", "-p", "-M", "--no-ext-diff", "--no-textconv", &work.base, &work.commit])
    }

    /// Makes `merged` the work, but for the plan and the logs, which are newer here.
    pub fn take_in(&mut self, merged: &str) -> Result<()> {
        self.report(self.restore_git_files()?)?;
        let mut changes = self.changes_between(merged, &self.tree)?;
        changes.retain(|change| !self.desk.own.is_aside(&change.path));
        let wanted = self.tree_with(&changes.iter().map(Change::undo).collect::<Vec<Edit>>())?;
        self.switch_to(&wanted)?;
        if self.tree != wanted {
            // Someone wrote in the checkout meanwhile, and no check has seen that.
            self.git.bytes(&["read-tree", "--reset", "-i", &wanted])?;
            self.tree.clone_from(&wanted);
            self.finish_step(&wanted)?;
        }
        Ok(())
    }

    pub fn add_notes(&mut self, notes: &[(PathBuf, String)]) -> Result<()> {
        if notes.is_empty() {
            return Ok(());
        }
        self.settle_own_files()?;
        for (file, text) in notes {
            let Some(log) = self.desk.own.progress.iter().find(|log| log.file_name() == file.file_name()) else {
                continue;
            };
            fs::OpenOptions::new().create(true).append(true).open(self.root().join(log))?.write_all(text.as_bytes())?;
        }
        self.pin_own_files()
    }
}
