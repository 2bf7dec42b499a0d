//! Between the turns of a hosted loop the checkout is the host's. Whatever changed meanwhile is its work.

use super::{checkout::CheckoutState, debris, files::PathSet, handover::Handover, holds, kinds};
use crate::{Error, Result};
use std::path::PathBuf;

/// Reads the files as work on what the last turn had landed. The host's own commits stay, and count as work too.
pub(super) fn read_hosts_work(checkout: &mut CheckoutState, last: Handover) -> Result<()> {
    let mut status = checkout.status()?;
    let uncommitted: PathSet = status.untracked.iter().chain(&status.changed).cloned().collect();
    checkout.user_files.retain(|path| uncommitted.contains(path))?;
    // An untracked secret is the user's, whoever wrote it last.
    let is_secret =
        |path: &&PathBuf| !checkout.ignored.known().covers(path) && kinds::is_secret(&checkout.ctx.in_checkout(path));
    checkout.keep_user_files(status.untracked.iter().filter(is_secret).cloned().collect())?;
    debris::leave_out(checkout, &mut status, true)?;
    checkout.snapshot(status)?;

    let mut work = checkout.index.changes(&last.base.tree, checkout.tree())?;
    work.retain(|change| !checkout.ctx.own.is_aside(&change.path));
    checkout.handover.base.tree = checkout.index.tree_without(&work)?;
    holds::hold(&checkout.ctx, "base", &checkout.base().tree)?;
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
    checkout.undo_private_changes(&status)?;
    checkout.snapshot(status)?;
    checkout.restore(&tree)?;
    checkout.ctx.report(checkout.restore_pinned_files()?)
}
