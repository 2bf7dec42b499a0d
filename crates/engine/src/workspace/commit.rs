//! Turning the work into a commit on the branch.

use super::{Hands, Workspace};
use crate::{
    Result,
    git::{self, head_ref},
    model::Receipt,
};
use fs_err as fs;
use std::path::PathBuf;

/// What the reflog says of a landing.
const REASON: &str = "ralph: land";

impl Workspace {
    /// The work with the plan and the logs as they are now: the tree of the next commit.
    pub fn tree_to_commit(&self) -> Result<String> {
        let scratch = self.scratch_index()?;
        scratch.feed(
            &["update-index", "--add", "--remove", "-z", "--stdin"],
            git::path_list(&self.own_files_to_commit()),
        )?;
        let tree = self.scratch_tree(&scratch)?;
        fs::rename(self.dir.join("scratch"), self.dir.join("next-index"))?;
        Ok(tree)
    }

    fn own_files_to_commit(&self) -> Vec<PathBuf> {
        let untouched = |path: &&PathBuf| self.user_files.contains(path) && !self.user_files.differs(path);
        self.desk.committed.iter().filter(|path| !untouched(path)).cloned().collect()
    }

    /// Writes the commit of [`Self::tree_to_commit`], with the user's identity and signature. No ref moves yet.
    pub fn write_commit(&mut self, tree: &str, message: &str) -> Result<String> {
        self.repo.check_unlocked(&self.desk.branch)?;
        let parents = self.parents(!Receipt::read(message).tasks.is_empty());
        self.commit_on(&parents, tree, message, self.signs)
    }

    pub(super) fn commit_on(&mut self, parents: &[String], tree: &str, message: &str, sign: bool) -> Result<String> {
        let objects = self.objects.as_ref().filter(|_| !sign);
        match objects.and_then(|objects| self.commits.write(&self.repo.git, objects, tree, parents, message)) {
            Some(commit) => Ok(commit),
            None => self.repo.commit_tree(tree, parents.iter().map(String::as_str), message, sign),
        }
    }

    /// Moves the branch to `commit`, if it is still where the work began.
    pub fn advance(&mut self, commit: &str, tree: &str) -> Result<()> {
        let mut taken_over = self.user_files_in_work()?;
        self.save_originals(&taken_over)?;
        taken_over.extend(self.own_files_to_commit());
        if self.move_branch_in_process(commit).is_none() {
            let (branch, base) = (head_ref(&self.desk.branch), self.desk.base.as_deref().unwrap_or(""));
            self.repo.git.bytes(&["update-ref", "-m", REASON, &branch, commit, base])?;
        }

        fs::rename(self.dir.join("next-index"), self.dir.join("index"))?;
        self.release(&taken_over)?;
        // The commit differs from the work only in the plan and the logs, so the last reading of the files holds.
        self.last_read = self.last_read.take().filter(|(_, read)| *read == self.tree).map(|(at, _)| (at, tree.into()));
        self.stand_on(commit, tree)?;
        self.reset_real_index()
    }

    /// The settings that leave objects to git, such as syncing and sharing, bear on refs too.
    fn move_branch_in_process(&mut self, commit: &str) -> Option<()> {
        self.objects.as_ref().filter(|objects| objects.has(commit))?;
        let ([_, committer], repo) = (self.commits.signatures(&self.repo.git)?, &self.repo);
        let (ids, entry) = ([self.desk.base.as_deref()?, commit], format!("{committer}\t{REASON}"));
        git::ref_files::advance(&repo.git_dir, &repo.common_dir, &self.desk.branch, ids, &entry)
    }

    /// Makes a commit that is on the branch, and in the private index, the new base.
    pub(super) fn stand_on(&mut self, commit: &str, tree: &str) -> Result<()> {
        self.desk.base = Some(commit.to_owned());
        tree.clone_into(&mut self.desk.base_tree);
        tree.clone_into(&mut self.tree);
        self.pin_own_files()?;
        self.hand_to(Hands::Ralph { tree: tree.to_owned() })
    }
}
