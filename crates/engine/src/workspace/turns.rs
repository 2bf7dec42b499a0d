//! Handing the checkout to an agent or a gate, and taking it back.

use super::{
    Workspace,
    change::{Change, Edit},
    debris,
    files::PathSet,
    handover::Holder,
    head::{self, After},
    hosted, kinds, only_edit,
    protection::Protection,
    refs::Refs,
    staging,
};
use crate::{Error, Result};
use std::path::PathBuf;

impl Workspace {
    pub fn hand_to_agent(&mut self, mut protection: Protection) -> Result<()> {
        let checkout = &mut self.checkout;
        // A change to a file with a hidden edit of the user's would take that edit into the commit with it.
        let marked = checkout.handover.users_index.marked();
        protection.files.extend(marked.filter(|path| checkout.user_files.contains(path)).cloned());
        (checkout.handover.refs, checkout.handover.protection) = (Refs::read(&self.repo)?, protection);
        staging::accept(checkout)?;
        checkout.handover.hand_to(Holder::Agent)?;
        // No ref holds a secret in kept work, so `git gc` could take it from under the index. It is all read again.
        if checkout.has_work() { checkout.index.load(&checkout.handover.base.tree) } else { Ok(()) }
    }

    /// Puts back what is pinned or protected, and reads the rest as the agent's work.
    /// `cut_short` says that the agent was killed, so that a git lock is likely its own.
    pub fn take_from_agent(&mut self, cut_short: bool) -> Result<()> {
        let checkout = &mut self.checkout;
        let mut restored = checkout.git_pins.restore()?;
        let status = head::fold_commits(checkout, After::Attempt { cut_short })?;
        staging::undo_attempt(checkout)?;
        checkout.handover.refs.restore(&self.ctx, checkout.base())?;
        checkout.pins.accept_logs()?;
        let pinned = checkout.restore_pinned_files()?;
        let mut status = if pinned.is_empty() { status } else { checkout.status()? };
        // After a crash, the user may have made any file.
        if !self.ctx.recovering {
            debris::leave_out(checkout, &mut status, self.mode.is_shared())?;
        }
        checkout.snapshot(status)?;
        restored.extend(pinned);
        self.release_named_deletions()?;

        let checkout = &mut self.checkout;
        restored.extend(checkout.restore_user_files()?);
        let rules = checkout.handover.protection.rules()?;
        let protected = checkout.changes_where(|change| rules.protects(&change.path))?;
        restored.extend(checkout.put_back(protected.iter().map(Change::undo))?);
        restored.extend(checkout.ignored.remove_protected(&checkout.user_files, &rules)?);
        if self.mode.only_edit {
            restored.extend(only_edit::restore_wiped_edits(checkout)?);
        }
        checkout.hand_to_ralph()?;
        self.ctx.report(restored)
    }

    /// A file of the user's that the task names may be deleted.
    fn release_named_deletions(&mut self) -> Result<()> {
        let (ctx, protection) = (&self.ctx, &self.checkout.handover.protection);
        let mut deleted = self.checkout.user_files.originals().changed();
        deleted
            .retain(|path| protection.task_names(path) && !ctx.own.contains(path) && !ctx.in_checkout(path).exists());
        self.saved().save_originals(&deleted)?;
        self.checkout.user_files.release(&deleted)
    }

    /// Puts back what `--protect` names in a host's work. Settings and instructions stay as they are: the loop has its
    /// own copy of what bears on its gates, and an edit is as likely the user's.
    pub fn protect_named(&mut self, protection: Protection) -> Result<()> {
        let rules = protection.rules()?;
        self.checkout.handover.protection = protection;
        let named = self.checkout.changes_where(|change| rules.is_named(&change.path))?;
        self.put_back(named.iter().map(Change::undo).collect())
    }

    /// Applies edits that take back some of the agent's changes, and records that it did.
    pub fn put_back(&mut self, edits: Vec<Edit>) -> Result<()> {
        self.ctx.report(self.checkout.put_back(edits)?)
    }

    /// Puts back an edit to the plan that came while no program was running, before Ralph writes over it.
    pub fn settle_own_files(&mut self) -> Result<()> {
        self.ctx.report(self.checkout.restore_pinned_files()?)
    }

    /// Runs something that may write to the checkout and has no right to, and undoes what it wrote.
    pub fn undoing<T>(&mut self, run: impl FnOnce() -> T) -> Result<T> {
        let result = run();
        if self.mode.hosted { hosted::undo_gate(&mut self.checkout) } else { self.undo_gate() }.map(|()| result)
    }

    fn undo_gate(&mut self) -> Result<()> {
        let checkout = &mut self.checkout;
        let (tree, nested_were_untouched) = (checkout.tree().to_owned(), checkout.handover.nested.touched().is_empty());
        let mut restored = checkout.git_pins.restore()?;
        if !restored.is_empty() || !checkout.is_as_last_read() || self.repo.check_not_mid_operation().is_err() {
            let status = head::fold_commits(checkout, After::Gate)?;
            let dependencies = checkout.ignored.dependencies().clone();
            checkout.undo_private_changes(&status)?;
            checkout.snapshot(status)?;
            // The user may have installed these meanwhile. A check that builds one would fill the disk with copies.
            if checkout.is_open_to_user() {
                checkout.ignored.leave_new_dependencies(&dependencies)?;
            }
        }
        checkout.restore(&tree)?;
        restored.extend(checkout.restore_pinned_files()?);
        if nested_were_untouched {
            checkout.handover.nested.remove_new(&self.ctx)?;
            // What a build leaves in a submodule cannot be undone from here, and is not the next attempt's fault.
            checkout.handover.nested.accept(&PathSet::default());
        }
        self.ctx.report(restored)
    }

    /// Runs a gate as a fresh clone would: without the ignored files that the agent made.
    /// Undoes what it wrote, and returns the files that it did not see.
    pub fn checking<T>(&mut self, check: impl FnOnce() -> T) -> Result<(T, Vec<PathBuf>)> {
        let rules = self.checkout.handover.protection.rules()?;
        // Secrets stay, because Ralph itself advises the agent to have git ignore them.
        let stays = |path: &PathBuf| rules.frees(path) || kinds::is_secret(&self.ctx.in_checkout(path));
        let made = self.checkout.ignored.made_by_agent(&self.checkout.user_files);
        let (left, hidden): (Vec<PathBuf>, Vec<PathBuf>) = made.into_iter().partition(stays);
        hidden.iter().try_for_each(|path| self.checkout.ignored.hide(path))?;
        let result = match self.undoing(check) {
            Ok(result) => result,
            Err(error) => return self.checkout.ignored.unhide_all().and(Err(error)),
        };
        let ignored = &mut self.checkout.ignored;
        self.ctx.report(ignored.remove_protected(&self.checkout.user_files, &rules)?)?;
        ignored.know_all(&left.into_iter().collect())?;
        ignored.unhide_all()?;
        // The last snapshot was taken while these files were hidden, and the next gate must not see them either.
        ignored.add_listed(&hidden);
        Ok((result, hidden))
    }

    /// Shows the gates another tree for a while. A crash meanwhile comes back to the work.
    pub fn preview(&mut self, tree: &str) -> Result<()> {
        self.checkout.set_previewing(true).switch_to(tree)
    }

    pub fn end_preview(&mut self, work: &str) -> Result<()> {
        self.checkout.set_previewing(false).switch_to(work)
    }

    /// Goes back to what last landed. The work must have been saved.
    pub fn roll_back(&mut self) -> Result<()> {
        // A host works in the user's sight, so its changes may be the user's own.
        if self.mode.hosted {
            return Ok(());
        }
        self.checkout.restore(&self.checkout.base().tree.clone())?;
        self.checkout.handover.nested.put_back(&self.ctx)?;
        staging::follow(&mut self.checkout)?;
        match &self.checkout.handover.nested.touched()[..] {
            [] => Ok(()),
            touched => Err(Error::new(
                format!("the agent changed {}, which is a repository of its own", touched.join(", ")),
                "Ralph cannot prove or roll back work there. Commit or discard the changes in it, then run again.",
            )),
        }
    }
}
