//! Replacing the user's index: under git's lock, and only once what it alone holds has been saved.

use super::{
    checkout::CheckoutState,
    context::Context,
    files,
    handover::Holder,
    kinds,
    saved::{self, SavedWork},
};
use crate::{Result, git::IndexLock, model::Kept};
use std::path::PathBuf;

/// Git's lock on the user's index, with nothing left to lose in it.
pub(super) struct Staging(IndexLock);

impl Staging {
    /// This comes before HEAD moves, since what is staged is told by HEAD.
    pub fn lock(checkout: &CheckoutState) -> Result<Self> {
        let (ctx, users) = (&checkout.ctx, &checkout.handover.users_index);
        if checkout.is_open_to_user() {
            ctx.repo.let_the_user_finish(users.has_changed(ctx));
        } else {
            files::remove(&ctx.repo.git_dir.join("index.lock"))?;
        }
        let lock = ctx.repo.lock_index()?;
        if checkout.is_open_to_user() && users.has_changed(ctx) {
            let mut staged = users.staged(ctx)?;
            // An agent may have staged its tick, and Ralph has written to these since.
            staged.retain(|(version, _)| !ctx.own.is_aside(&version.path));
            if checkout.handover.mode.only_edit && !staged.is_empty() {
                let new = users.staged_since_kept(ctx)?;
                staged.retain(|(version, _)| new.contains(&version.path));
            }
            let (in_files, only_here): (Vec<_>, Vec<_>) = staged.into_iter().partition(|(_, is_in_files)| *is_in_files);
            SavedWork(checkout).save_staged(only_here.into_iter().map(|(version, _)| version).collect())?;
            // The other files that are staged are part of the work, and land with it.
            if *checkout.handover.holder() != Holder::Agent {
                let paths = in_files.into_iter().map(|(version, _)| version.path);
                tell_of_unstaged(
                    ctx,
                    "for a commit",
                    paths.filter(|path| checkout.user_files.is_untouched(path)).collect(),
                )?;
            }
        }
        Ok(Self(lock))
    }

    /// Leaves in the index what the user had staged, if no commit has replaced that, and else what last landed.
    pub fn reset(self, checkout: &mut CheckoutState) -> Result<()> {
        let is_theirs = is_the_users(checkout);
        let CheckoutState { ctx, handover, index, .. } = checkout;
        match is_theirs {
            true if handover.users_index.changed_after_crash(ctx) => Ok(()),
            true => handover.users_index.restore(self.0, ctx),
            false => handover.users_index.reset(self.0, ctx, index, &handover.base),
        }
    }
}

/// Whether what is staged stays so, as it does until the loop makes a commit.
fn is_the_users(checkout: &CheckoutState) -> bool {
    let handover = &checkout.handover;
    handover.mode.only_edit || handover.mode.hosted && handover.users_index.was_kept_at(&handover.base)
}

/// Makes the index follow what last landed, where that is Ralph's to do.
pub(super) fn follow(checkout: &mut CheckoutState) -> Result<()> {
    let is_due = !is_the_users(checkout) && checkout.handover.users_index.has_changed(&checkout.ctx);
    if is_due { Staging::lock(checkout)?.reset(checkout) } else { Ok(()) }
}

/// Before an attempt, all that is staged is the user's doing.
pub(super) fn accept(checkout: &mut CheckoutState) -> Result<()> {
    let is_due = is_the_users(checkout) && checkout.handover.users_index.has_changed(&checkout.ctx);
    let CheckoutState { ctx, handover, .. } = checkout;
    if is_due { handover.users_index.keep(ctx, handover.base.commit.clone()) } else { Ok(()) }
}

/// Takes back what was staged during an attempt. That may have been the user, so they are told.
pub(super) fn undo_attempt(checkout: &mut CheckoutState) -> Result<()> {
    let (ctx, users) = (checkout.ctx.clone(), &checkout.handover.users_index);
    // A git that has the lock will write the index anew, and a later step looks at that.
    if !users.has_changed(&ctx) || users.changed_after_crash(&ctx) || ctx.repo.git_dir.join("index.lock").exists() {
        return Ok(());
    }
    let lock = Staging::lock(checkout)?;
    if is_the_users(checkout) && !ctx.repo.stand_in {
        tell_of_unstaged(&ctx, "after an attempt", users.staged_since_kept(&ctx)?)?;
    }
    lock.reset(checkout)
}

fn tell_of_unstaged(ctx: &Context, when: &str, mut paths: Vec<PathBuf>) -> Result<()> {
    let is_ordinary = |place: PathBuf| place.symlink_metadata().is_ok() && !kinds::is_secret(&place);
    paths.retain(|path| !ctx.own.is_aside(path) && is_ordinary(ctx.in_checkout(path)));
    let restore = format!("git add -- {}", saved::arguments(paths.iter()));
    if paths.is_empty() {
        Ok(())
    } else {
        ctx.kept(Kept::new(format!("in the files, what was unstaged {when}"), restore))
    }
}
