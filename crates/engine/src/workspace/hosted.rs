//! Between the turns of a hosted loop the checkout is the host's. Whatever changed meanwhile is its work.

use super::{checkout::CheckoutState, debris, files::PathSet, handover::Handover, saved::SavedWork};
use crate::{Error, Result, text};

/// Reads the files as work on what the last turn had landed. The host's own commits stay, and count as work too.
pub(super) fn read_hosts_work(checkout: &mut CheckoutState, last: Handover) -> Result<()> {
    let mut status = checkout.status()?;
    let uncommitted: PathSet = status.untracked.iter().chain(&status.changed).cloned().collect();
    checkout.user_files.retain(|path| uncommitted.contains(path))?;
    debris::leave_out(checkout, &mut status, true)?;
    checkout.snapshot(status)?;

    let mut work = checkout.index.changes(&last.base.tree, checkout.tree())?;
    work.retain(|change| !checkout.ctx.own.is_aside(&change.path));
    checkout.handover.base.tree = checkout.index.tree_without(&work)?;
    checkout.handover.nested.continue_from(last.nested);
    // An ignored file may be the user's database, so none is moved out of a gate's sight.
    checkout.ignored.know_all(&PathSet::default())
}

/// The user may have been at work while a gate ran, so nothing is undone without a copy, and no commit at all.
pub(super) fn undo_gate(checkout: &mut CheckoutState) -> Result<()> {
    checkout.make_git_safe()?;
    let (tree, status) = (checkout.tree().to_owned(), checkout.status()?);
    if !status.is_at(checkout.base()) {
        let cause = "HEAD moved while the gates ran, so their verdict does not count";
        return Err(Error::new(cause, "The files were left as they are."));
    }
    checkout.snapshot(status)?;
    if checkout.tree() != tree {
        let files = text::some_of(checkout.index.changes(&tree, checkout.tree())?.iter().map(|c| c.path.display()));
        let saved = SavedWork(checkout).save(checkout.tree(), "during-a-gate")?;
        let undone = format!("{files} changed while a gate ran, and that was undone. If it was the user's doing");
        checkout.ctx.recorder.notice(format!("{undone}, it is at `git show {saved}:FILE`."))?;
    }
    checkout.restore(&tree)?;
    checkout.ctx.report(checkout.restore_pinned_files()?)
}
