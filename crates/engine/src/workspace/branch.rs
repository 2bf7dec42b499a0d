//! Landing the work on the loop's branch, merging another commit into it, and taking a merge back.

use super::{checkout::CheckoutState, commit_writer::CommitWriter, merge::Merge, saved::SavedWork, staging::Staging};
use crate::{Error, Result, git::head_ref, model::Receipt};
use std::path::PathBuf;

pub(crate) struct Branch<'a> {
    pub(super) checkout: &'a mut CheckoutState,
    pub(super) commits: &'a mut CommitWriter,
}

impl Branch<'_> {
    /// The work with the plan and the logs as they are now: the tree of the next commit.
    pub fn tree_to_commit(&self) -> Result<String> {
        self.checkout.ctx.repo.wait_for_collection();
        self.checkout.index.prepare_next(&self.checkout.base().tree, &self.own_files_to_commit())
    }

    fn own_files_to_commit(&self) -> Vec<PathBuf> {
        let CheckoutState { handover, user_files, .. } = &*self.checkout;
        handover.committed.iter().filter(|path| !user_files.is_untouched(path)).cloned().collect()
    }

    /// Writes the commit of [`Self::tree_to_commit`], with the user's identity and signature. No ref moves yet.
    pub fn write_commit(&mut self, tree: &str, message: &str) -> Result<String> {
        let (ctx, base) = (&self.checkout.ctx, self.checkout.base());
        ctx.repo.check_unlocked(&base.branch)?;
        let conflicted = ctx.recorder.state(|state| state.delivery.conflict.as_ref().map(|c| c.commit.clone()));
        let lands_task = !Receipt::read(message).tasks.is_empty();
        let parents = match &base.commit {
            // A commit that resolves a merge's conflicts takes that merge's place.
            Some(merge) if lands_task && conflicted == base.commit => vec![format!("{merge}^1"), format!("{merge}^2")],
            parent => Vec::from_iter(parent.clone()),
        };
        self.commits.write(&parents, tree, message, self.commits.signs())
    }

    /// Moves the branch to `commit`, if it is still where the work began.
    pub fn advance(&mut self, commit: &str, tree: &str) -> Result<()> {
        if self.checkout.handover.mode.hosted {
            self.checkout.handover.users_index.forget_seen();
        }
        let staging = Staging::lock(self.checkout)?;
        // While the index is locked, nobody can switch to another branch.
        let (repo, base) = (&self.checkout.ctx.repo, self.checkout.base());
        if !base.is_surely_head(repo) && (!base.is_on(repo.branch()?.as_deref()) || repo.head()? != base.commit) {
            let hint = format!("The work is kept. When you are ready, run again on {}.", base.branch);
            return Err(Error::new("HEAD moved as the work was about to land, so it did not", hint));
        }
        let mut taken_over = self.save_user_files_in_work()?;
        taken_over.extend(self.own_files_to_commit());
        self.commits.move_branch(self.checkout.base(), commit)?;
        self.checkout.take_next_index(tree)?;
        self.checkout.user_files.release(&taken_over)?;
        self.set_base(Some(commit.to_owned()), tree)?;
        staging.reset(self.checkout)
    }

    /// Lands the work as it stands, without a commit.
    pub fn keep_edits(&mut self) -> Result<()> {
        let (taken_over, tree) = (self.save_user_files_in_work()?, self.checkout.tree().to_owned());
        self.checkout.user_files.release(&taken_over)?;
        self.checkout.ctx.set_ref("landed", &tree)?;
        self.set_base(self.checkout.base().commit.clone(), &tree)
    }

    /// Saves the originals of the user's files that the work changes, and returns their paths.
    fn save_user_files_in_work(&self) -> Result<Vec<PathBuf>> {
        let users = &self.checkout.user_files;
        if users.is_empty() {
            return Ok(Vec::new());
        }
        let changes = self.checkout.changes_where(|change| users.contains(&change.path))?;
        let paths: Vec<PathBuf> = changes.into_iter().map(|change| change.path).collect();
        SavedWork(self.checkout).save_originals(&paths).map(|()| paths)
    }

    /// Records that `tree`, which the private index holds, has landed.
    pub(super) fn set_base(&mut self, commit: Option<String>, tree: &str) -> Result<()> {
        let base = &mut self.checkout.handover.base;
        if base.commit != commit {
            self.checkout.handover.users_index.forget_seen();
        }
        (base.commit, base.tree) = (commit, tree.to_owned());
        self.checkout.index.assume(tree);
        self.checkout.pins.pin_own_files()?;
        self.checkout.hand_to_ralph()
    }

    /// Puts the merge in the checkout, and returns its commit and tree for [`Self::advance`].
    pub fn write_merge(&mut self, merge: &Merge, theirs: &str, message: &str) -> Result<(String, String)> {
        let by_hand = "Merge the base into the loop's branch by hand, then run again.";
        let cannot = |cause: &str| Error::new(format!("the base cannot be merged in: {cause}"), by_hand);
        let (before, index) = (self.checkout.tree().to_owned(), self.checkout.index.git());
        self.checkout.ctx.repo.check_unlocked(&self.checkout.base().branch)?;
        index.ask(&["update-index", "-q", "--refresh"])?;
        // A dry run names any file of the user's that is in the way.
        let dry_run = ["read-tree", "-n", "-m", "-u", "--no-recurse-submodules", &before, &merge.tree];
        index.bytes(&dry_run).map_err(|error| cannot(&error.cause))?;
        self.checkout.switch_to(&merge.tree)?;
        if self.checkout.tree() != merge.tree {
            self.checkout.switch_to(&before)?;
            return Err(cannot("the checkout does not follow it, as when it moves a submodule"));
        }
        let (tree, ours) = (self.tree_to_commit()?, self.checkout.base().commit.as_deref());
        let parents = ours.into_iter().chain([theirs]);
        Ok((self.checkout.ctx.repo.commit_tree(&tree, parents, message, self.commits.signs())?, tree))
    }

    /// Moves the branch back from a merge to its first parent. The plan and the logs stay as they read now.
    pub fn undo_merge(&mut self, merge: &str) -> Result<()> {
        let ctx = self.checkout.ctx.clone();
        let parent = ctx.repo.git.text(&["rev-parse", &format!("{merge}^1")])?;
        let tree = ctx.repo.tree_of(Some(&parent))?;
        if !self.checkout.handover.committed.is_empty() {
            self.checkout.index.reset_paths(&parent, &self.checkout.handover.committed)?;
        }
        self.checkout.switch_to(&tree)?;
        let (branch, staging) = (head_ref(&self.checkout.base().branch), Staging::lock(self.checkout)?);
        ctx.repo.git.bytes(&["update-ref", "-m", "ralph: take back a merge", &branch, &parent, merge])?;
        self.set_base(Some(parent), &tree)?;
        staging.reset(self.checkout)
    }
}
