//! Merging another commit into the loop's branch, and taking that back.

use super::Workspace;
use crate::{
    Error, Result,
    git::{self, head_ref},
};
use fs_err as fs;
use std::path::PathBuf;

/// A merge that exists only as a tree so far.
pub(crate) struct Merge {
    pub tree: String,
    /// Where both sides changed the same lines, the tree holds both between markers.
    pub conflicts: Vec<PathBuf>,
}

impl Workspace {
    /// The last landed commit.
    pub fn head(&self) -> Option<&str> {
        self.desk.base.as_deref()
    }

    /// Touches neither the checkout nor the branch.
    pub fn try_merge(&self, theirs: &str) -> Result<Merge> {
        // Every loop appends to the same logs, and all of the entries are wanted.
        let attributes = self.dir.join("merge-attributes");
        let union = |log: &PathBuf| format!("{:?} merge=union\n", format!("/{}", log.display()));
        fs::write(&attributes, self.desk.own.logs().map(union).collect::<String>())?;
        let setting = format!("core.attributesFile={}", attributes.display());
        self.merge_commits(&["-c", &setting], "HEAD", theirs)
    }

    pub(super) fn merge_commits(&self, settings: &[&str], ours: &str, theirs: &str) -> Result<Merge> {
        let args = [settings, &["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs]];
        let output = self.repo.git.despite_conflicts(&args.concat()).map_err(|error| {
            Error::new(error.cause, "Merging needs git 2.38 or later. Mend what git reports and run again.")
        })?;
        let mut fields = git::fields(&output);
        Ok(Merge { tree: git::line(fields.next().unwrap_or_default()), conflicts: fields.map(git::path).collect() })
    }

    /// Puts the merge in the checkout, and returns its commit and tree for [`Self::advance`].
    pub fn write_merge(&mut self, merge: &Merge, theirs: &str, message: &str) -> Result<(String, String)> {
        let (before, by_hand) = (self.tree.clone(), "Merge the base into the loop's branch by hand, then run again.");
        let cannot = |cause: &str| Error::new(format!("the base cannot be merged in: {cause}"), by_hand);
        self.repo.check_unlocked(&self.desk.branch)?;
        self.git.ask(&["update-index", "-q", "--refresh"])?;
        // A dry run, which names a file of the user's that is in the way.
        let dry_run = ["read-tree", "-n", "-m", "-u", "--no-recurse-submodules", &before, &merge.tree];
        self.git.bytes(&dry_run).map_err(|error| cannot(&error.cause))?;
        self.switch_to(&merge.tree)?;
        if self.tree != merge.tree {
            self.switch_to(&before)?;
            return Err(cannot("the checkout does not follow it, as when it moves a submodule"));
        }
        let tree = self.tree_to_commit()?;
        let commit = self.repo.commit_tree(&tree, self.head().into_iter().chain([theirs]), message, self.signs)?;
        Ok((commit, tree))
    }

    /// Moves the branch back from a merge to its first parent. The plan and the logs stay as they read now.
    pub fn undo_merge(&mut self, merge: &str) -> Result<()> {
        let parent = self.repo.git.text(&["rev-parse", &format!("{merge}^1")])?;
        let tree = self.repo.tree_of(Some(&parent))?;
        if !self.desk.committed.is_empty() {
            let args = ["reset", "--quiet", &parent, "--pathspec-from-file=-", "--pathspec-file-nul"];
            self.git.feed(&args, git::path_list(&self.desk.committed))?;
            self.tree = self.git.text(&["write-tree"])?;
        }
        self.switch_to(&tree)?;
        let branch = head_ref(&self.desk.branch);
        self.repo.git.bytes(&["update-ref", "-m", "ralph: take back a merge", &branch, &parent, merge])?;
        self.stand_on(&parent, &tree)?;
        self.reset_real_index()
    }

    /// The parents of the next commit. One that resolves a merge's conflicts takes that merge's place.
    pub(super) fn parents(&self, lands_task: bool) -> Vec<String> {
        let conflicted = self.recorder.state(|state| state.delivery.conflict.as_ref().map(|c| c.commit.clone()));
        match conflicted.filter(|merge| lands_task && self.head() == Some(merge)) {
            Some(merge) => vec![format!("{merge}^1"), format!("{merge}^2")],
            None => self.desk.base.iter().cloned().collect(),
        }
    }
}
