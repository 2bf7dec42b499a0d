//! `--completion only-edit`: what has landed is a tree that no commit holds, with the user's own edits in it.

use super::{
    change::{self, Change},
    checkout::CheckoutState,
    diff::Diff,
    files, kinds,
    last_run::LastRun,
    user_files::LARGEST_COPY,
};
use crate::{Error, Result, model::Restored};
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

/// Outside git nothing says which files are the project, so a folder with more is likely the wrong one.
const MOST_LOOSE_FILES: usize = 50_000;

/// Of the `users` files, takes out those that are the project's, so that changing or deleting one is plain work.
/// `last_tree` is what the last run left, with the files that it added.
pub(super) fn claim_project_files(checkout: &CheckoutState, users: &mut Vec<PathBuf>, last_tree: &str) -> Result<()> {
    let (ctx, repo) = (&checkout.ctx, &checkout.ctx.repo);
    if repo.stand_in && users.len() > MOST_LOOSE_FILES {
        return Err(Error::new(
            format!("{} holds over {MOST_LOOSE_FILES} files and is in no repository", repo.root.display()),
            "Run in the project's own folder, or list what is not the project in a .gitignore.",
        ));
    }
    let mut project = change::paths(checkout.index.changes(checkout.tree(), last_tree)?);
    project.extend(repo.tracked_files()?);
    project.extend(Diff(checkout).files()?.into_iter().filter(|path| !checkout.user_files.contains(path)));
    let is_ordinary = |path: &Path| {
        let place = ctx.in_checkout(path);
        let fits = place.symlink_metadata().is_ok_and(|file| file.len() <= LARGEST_COPY);
        fits && !kinds::is_secret(&place) && (place.is_symlink() || std::fs::File::open(place).is_ok())
    };
    users.retain(|path| ctx.own.is_aside(path) || !(project.contains(path) || repo.stand_in && is_ordinary(path)));
    Ok(())
}

/// Makes the files as they are the base, less the unproven work that the last run left and the user has not `edited`.
pub(super) fn set_base(checkout: &mut CheckoutState, last: Option<&LastRun>, edited: &BTreeSet<PathBuf>) -> Result<()> {
    let mut work = last.map_or(Ok(Vec::new()), |last| checkout.index.changes(&last.handover.base.tree, &last.tree))?;
    // A file that the user has committed meanwhile is no longer the loop's to roll back.
    let uncommitted = change::paths(checkout.changes()?);
    let head_moved = last.is_some_and(|last| last.handover.base.commit != checkout.base().commit);
    work.retain(|change| !edited.contains(&change.path) && (!head_moved || uncommitted.contains(&change.path)));
    checkout.handover.base.tree = checkout.index.tree_without(&work)?;
    if last.is_none() {
        checkout.ctx.set_ref("start", &checkout.base().tree)?;
    }
    Ok(())
}

/// Puts back uncommitted edits that an agent threw away, as `git checkout .`, `git reset` and `git stash` do.
pub(super) fn restore_wiped_edits(checkout: &mut CheckoutState) -> Result<Vec<Restored>> {
    if checkout.ctx.repo.stand_in || !checkout.has_work() {
        return Ok(Vec::new());
    }
    let head = checkout.ctx.repo.tree_of(checkout.base().commit.as_deref())?;
    let uncommitted = change::paths(checkout.index.changes(&head, checkout.tree())?);
    let protection = &checkout.handover.protection;
    let wiped = checkout.changes_where(|c| !uncommitted.contains(&c.path) && !protection.task_names(&c.path))?;
    // Deleting a file that an earlier task made is ordinary work, when it comes alone.
    if wiped.iter().all(|change| change.deleted) {
        return Ok(Vec::new());
    }
    checkout.put_back(wiped.iter().map(Change::undo))
}

/// Leaves out of the work what changed after a crash, so that the next run takes it to be the user's.
pub(super) fn drop_edits_since_crash(checkout: &mut CheckoutState) -> Result<()> {
    let (ctx, dead_by) = (&checkout.ctx, checkout.ctx.recorder.dead_by());
    let later = checkout.changes_where(|change| files::changed_at(&ctx.in_checkout(&change.path)) > Some(dead_by))?;
    checkout.index.assume(&checkout.index.tree_without(&later)?);
    Ok(())
}
