//! How a job's work travels: it starts from the tip in a worktree, is saved as a commit, and is replayed on the tip.

use super::{
    checkout::CheckoutState,
    commit_writer::CommitWriter,
    diff::Diff,
    files::{self, PathSet},
    handover::Holder,
    holds, interrupted,
    merge::Merge,
    staging,
};
use crate::{
    Error, Result,
    git::{head_ref, tree},
    model::jobs::Work,
};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// What has landed, as a commit that a job can start from.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Tip {
    pub commit: String,
    tree: String,
}

impl Tip {
    pub(super) fn of(checkout: &CheckoutState) -> Result<Self> {
        let tree = checkout.base().tree.clone();
        let commit = match checkout.base_as_commit()? {
            Some(commit) => commit,
            None => checkout.ctx.repo.commit_tree(&tree, None, "Nothing yet", false)?,
        };
        Ok(Self { commit, tree })
    }
}

/// The loop's own checkout while its jobs work elsewhere.
pub(crate) struct JobIntake<'a> {
    pub(super) checkout: &'a mut CheckoutState,
    pub(super) commits: &'a mut CommitWriter,
}

impl JobIntake<'_> {
    /// No agent works in this checkout, so a HEAD that moved is the user's doing. They then get it back at once.
    pub fn check_head(&mut self) -> Result<()> {
        let (repo, base) = (&self.checkout.ctx.repo, self.checkout.base());
        if base.is_surely_head(repo) {
            return Ok(());
        }
        let now = repo.git.ask(&["rev-parse", "HEAD", "--symbolic-full-name", "HEAD"])?;
        let branch = if base.is_on(None) { "HEAD".to_owned() } else { head_ref(&base.branch) };
        if now == base.commit.as_ref().map(|commit| format!("{commit}\n{branch}")) {
            return Ok(());
        }
        let (tree, branch) = (self.checkout.tree().to_owned(), branch.trim_start_matches("refs/heads/"));
        self.checkout.handover.hand_to(Holder::User { tree, leftovers: PathSet::default() })?;
        Err(Error::new(
            "HEAD moved while the jobs were at work, so the checkout was left as it is",
            format!("Their work is saved. When you are ready, run again on {branch}."),
        ))
    }

    /// Whether a `git gc --prune=now` took some of the work while it was being saved.
    pub fn is_pruned(&self, work: &Work) -> Result<bool> {
        let repo = &self.checkout.ctx.repo;
        Ok(repo.git.ask(&["cat-file", "-e", &work.commit])?.is_none() || !repo.has_whole(&work.tree)?)
    }

    /// The tree `under` with `work` on top, and the files in which the two conflict.
    pub fn replay(&mut self, work: &Work, under: &str) -> Result<Merge> {
        self.checkout.make_git_safe()?;
        let ctx = &self.checkout.ctx;
        let in_process = |objects| {
            ctx.repo.wait_for_collection();
            tree::merge(
                objects,
                &tree::of_commit(objects, &work.base)?,
                under,
                &tree::of_commit(objects, &work.commit)?,
            )
        };
        if let Some(tree) = ctx.objects.as_ref().and_then(in_process) {
            return Ok(Merge { tree, conflicts: Vec::new() });
        }
        // This commit's parent is the one that the work started from, which makes that the merge base.
        let ours = self.commits.write(std::slice::from_ref(&work.base), under, "The tip", false)?;
        Merge::of(&ctx.repo.git, &[], &ours, &work.commit)
    }

    /// Keeps `git gc` from a tree that waits in the queue.
    pub fn hold_merged(&self, iteration: u32, tree: &str) -> Result<()> {
        holds::hold(&self.checkout.ctx, &format!("merged-{iteration}"), tree)
    }

    /// Makes `merged` the work, but for the plan and the logs, which are newer here.
    pub fn take_in(&mut self, merged: &str) -> Result<()> {
        let checkout = &mut *self.checkout;
        checkout.make_git_safe()?;
        let (before, wanted) = (checkout.tree().to_owned(), Diff(checkout).with_own_files(merged)?);
        if !checkout.can_switch_unseen(&wanted)? && !checkout.snapshot_if_unchanged()? {
            interrupted::finish_step(checkout, &before, false)?;
        }
        checkout.switch_unread(&wanted)?;
        // The snapshot from before the switch still holds, unless git now ignores other files.
        if !checkout.index.changes(&before, &wanted)?.iter().any(|change| change.path.ends_with(".gitignore")) {
            return Ok(());
        }
        checkout.snapshot(checkout.status()?)?;
        if checkout.tree() != wanted {
            // No check has seen what that found.
            checkout.index.load(&wanted)?;
            interrupted::finish_step(checkout, &wanted, false)?;
        }
        Ok(())
    }

    pub fn add_notes(&mut self, notes: &[(PathBuf, String)]) -> Result<()> {
        if notes.is_empty() {
            return Ok(());
        }
        self.checkout.ctx.report(self.checkout.restore_pinned_files()?)?;
        self.checkout.pins.add_notes(notes)
    }
}

/// The worktree of one job.
pub(crate) struct JobWorktree<'a> {
    pub(super) checkout: &'a mut CheckoutState,
    pub(super) commits: &'a mut CommitWriter,
}

impl JobWorktree<'_> {
    /// Drops whatever the last attempt left, but for the ignored files that keep builds warm.
    pub fn start_from(&mut self, tip: &Tip, iteration: Option<u32>) -> Result<()> {
        self.checkout.handover.iteration = None;
        self.check_out(&tip.commit, &tip.tree, &tip.tree)?;
        let CheckoutState { ctx, handover, ignored, user_files, pins, .. } = &mut *self.checkout;
        handover.nested.put_back(ctx)?;
        ignored.remove_agents(user_files)?;
        pins.mark_notes();
        handover.iteration = iteration;
        handover.save()
    }

    /// Puts earlier work in the files: on the tip if it applies there, and else on the commit that it started from.
    pub fn carry_on(&mut self, work: &Work) -> Result<()> {
        let tip = self.checkout.base().tree.clone();
        let mut intake = JobIntake { checkout: self.checkout, commits: self.commits };
        let Merge { tree, conflicts } = match intake.replay(work, &tip) {
            Err(_) if intake.is_pruned(work)? => return Ok(()),
            replayed => replayed?,
        };
        if conflicts.is_empty() { self.reset_to(&tree) } else { self.check_out_work(work) }
    }

    /// Puts work in the files, on the commit that it started from.
    pub fn check_out_work(&mut self, work: &Work) -> Result<()> {
        self.check_out(&work.base, &self.checkout.ctx.repo.tree_of(Some(&work.base))?, &work.tree)
    }

    /// Makes the files hold a merged tree for the checks.
    pub fn check_out_merge(&mut self, tree: &str) -> Result<()> {
        self.checkout.handover.iteration = None;
        self.checkout.make_git_safe()?;
        if self.checkout.tree() == tree { Ok(()) } else { self.reset_to(tree) }
    }

    fn check_out(&mut self, commit: &str, base_tree: &str, tree: &str) -> Result<()> {
        self.checkout.make_git_safe()?;
        let base = &mut self.checkout.handover.base;
        if base.commit.as_deref() != Some(commit) {
            self.checkout.ctx.repo.git.bytes(&["update-ref", "--no-deref", "HEAD", commit])?;
        }
        (base.commit, base.tree) = (Some(commit.to_owned()), base_tree.to_owned());
        self.reset_to(tree)?;
        self.checkout.handover.users_index.forget_seen();
        staging::follow(self.checkout)
    }

    fn reset_to(&mut self, tree: &str) -> Result<()> {
        let is_read = self.checkout.is_read();
        let CheckoutState { ctx, handover, index, pins, .. } = &mut *self.checkout;
        handover.hand_to(Holder::Ralph { tree: tree.to_owned() })?;
        // Notes that git does not track would otherwise be handed in twice.
        ctx.own.progress.iter().try_for_each(|log| files::remove(&ctx.in_checkout(log)))?;
        if is_read {
            index.reset_known(tree, &Vec::from_iter(ctx.own.aside()))?;
        } else {
            index.reset_hard(tree)?;
        }
        pins.pin_own_files()?;
        self.checkout.restore_user_files().map(drop)
    }
}
