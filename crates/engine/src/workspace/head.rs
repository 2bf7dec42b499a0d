//! Putting HEAD and git's own state right after an agent, a gate or a crash.

use super::{checkout::CheckoutState, context::Context, files, status::Status};
use crate::{
    Result,
    git::{UNFINISHED, head_ref},
};

/// Puts HEAD back on the last landed commit of the loop's branch. The files stay, so commits fold into the work.
/// `cut_short` says that a program was killed, so that a git lock is likely its own.
pub(super) fn fold_commits(checkout: &mut CheckoutState, cut_short: bool) -> Result<Status> {
    let status = checkout.status()?;
    let other = status.branch.as_ref().filter(|&branch| *branch != checkout.base().branch);
    let existing = other.filter(|other| checkout.handover.refs.had_branch(other));
    if let Some(other) = existing.filter(|_| checkout.is_open_to_user()) {
        checkout.handover.let_go()?;
        return Err(checkout.base().head_moved_to(other));
    }
    let (ctx, base) = (&checkout.ctx, checkout.base());
    if cut_short {
        clear_locks(ctx)?;
    }
    drop_unfinished(ctx)?;
    if status.is_at(base) {
        return Ok(status);
    }
    let (git, ours) = (&ctx.repo.git, head_ref(&base.branch));
    let (why, detached) = ("ralph: fold the agent's commits", base.is_on(None));
    match &base.commit {
        Some(commit) if detached => git.bytes(&["update-ref", "-m", why, "--no-deref", "HEAD", commit])?,
        Some(commit) => git.bytes(&["update-ref", "-m", why, &ours, commit])?,
        None => git.bytes(&["update-ref", "-d", &ours])?,
    };
    if !detached {
        git.bytes(&["symbolic-ref", "HEAD", &ours])?;
    }
    // Left in place, the agent's branch would be an existing one when the next attempt switches to it.
    if let Some(other) = other.filter(|_| !ctx.recovering && existing.is_none()) {
        git.bytes(&["update-ref", "-d", &head_ref(other)])?;
    }
    checkout.reset_users_index()?;
    if let Some(head) = status.head.as_ref().filter(|_| status.head != base.commit) {
        ctx.recorder.notice(format!("Folded the commits up to {head:.10} into the attempt's work."))?;
    }
    Ok(status)
}

/// Forgets a merge, a rebase or the like that was left half done.
pub(super) fn drop_unfinished(ctx: &Context) -> Result<()> {
    Ok(UNFINISHED.iter().try_for_each(|name| files::remove(&ctx.repo.git_dir.join(name)))?)
}

/// Removes the git locks that were taken while the run had the checkout. Every program that it started has ended.
pub(super) fn clear_locks(ctx: &Context) -> Result<()> {
    for lock in ctx.repo.abandoned_locks(ctx.recorder.dead_by()) {
        files::remove(&lock)?;
        ctx.recorder.notice(format!("Removed {}, left by a program that was cut short.", lock.display()))?;
    }
    Ok(())
}
