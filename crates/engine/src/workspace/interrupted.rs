//! Telling the user's changes from the loop's after a step was interrupted, and completing that step.

use super::{
    change::{self, Change},
    checkout::CheckoutState,
    files,
    handover::Holder,
    head::{self, After, Move},
    kinds::DependencyFolders,
    last_run::refuse_uncommitted,
};
use crate::{Result, model::Kept, text};
use std::{
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

/// Completes whatever Ralph or a gate was in the middle of, so that the checkout holds `tree`.
/// With `keep_edits`, changed files stay as they are, because the user's edits cannot be told from a gate's.
pub(super) fn finish_step(checkout: &mut CheckoutState, tree: &str, keep_edits: bool) -> Result<()> {
    let (ctx, mut restored) = (checkout.ctx.clone(), checkout.git_pins.restore()?);
    let status = checkout.status()?;
    if !status.is_at(checkout.base()) {
        if ctx.recovering && checkout.is_open_to_user() && checkout.base().is_on(status.branch.as_deref()) {
            // No agent was at work, so these commits are the user's, and so is the checkout.
            checkout.index.assume(tree);
            // But the run was there to see them, so a gate may have made them, with ticks that nothing has earned.
            if checkout.handover.let_go_at().is_some() {
                restored.extend(checkout.restore_pinned_files()?);
            }
            return ctx.report(restored);
        }
        head::fold_commits(checkout, After::Gate)?;
    }
    // What is new here may be the user's as well as a gate's, and the user's is never removed.
    let expected = change::paths(checkout.index.changes(checkout.tree(), tree)?);
    adopt_untracked(checkout, |path, _| !expected.contains(path))?;
    let status = checkout.status()?;
    // A switch that was cut short may have written the plan or a log, and a snapshot does not read those.
    let is_switched = |path: &&PathBuf| ctx.own.is_aside(path) && expected.contains(*path);
    let switched = Vec::from_iter(status.changed.iter().chain(&status.untracked).filter(is_switched).cloned());
    if !switched.is_empty() {
        checkout.index.update(&switched)?;
    }
    checkout.snapshot(status)?;
    if keep_edits {
        checkout.index.load(tree)?;
    } else if checkout.tree() != tree {
        checkout.switch_to(tree)?;
    }
    restored.extend(checkout.restore_user_files()?);
    restored.extend(checkout.restore_pinned_files()?);
    ctx.report(restored)
}

/// Takes some of the untracked files, by path and time of change, to be the user's as they are now.
pub(super) fn adopt_untracked(
    checkout: &mut CheckoutState,
    is_the_users: impl Fn(&Path, SystemTime) -> bool,
) -> Result<()> {
    let CheckoutState { ctx, index, ignored, .. } = &*checkout;
    let (mut adopted, mut folders) = (Vec::new(), DependencyFolders::new(&ctx.repo.root, index.git()));
    for path in checkout.status()?.untracked {
        let Some(changed_at) = files::changed_at(&ctx.in_checkout(&path)) else { continue };
        let ordinary = !ignored.known().covers(&path) && !ctx.own.is_aside(&path) && folders.around(&path)?.is_none();
        if ordinary && is_the_users(&path, changed_at) {
            adopted.push(path);
        }
    }
    checkout.keep_user_files(adopted)
}

/// Sorts out where HEAD is after a crash. What happened to it once the run was dead is the user's doing.
/// With `leave_default`, a HEAD on the default branch goes back to the loop's branch.
pub(super) fn find_head(checkout: &mut CheckoutState, leave_default: bool, only_edit: bool) -> Result<()> {
    let ctx = checkout.ctx.clone();
    let handover = &checkout.handover;
    let (repo, dead_by) = (&ctx.repo, ctx.recorder.dead_by());
    let switched = repo.git_dir.join("HEAD").metadata()?.modified().is_ok_and(|time| time > dead_by);
    match repo.branch()? {
        branch if handover.base.is_on(branch.as_deref()) => {}
        Some(branch) if leave_default && repo.is_default(&branch)? => {
            refuse_uncommitted(repo.uncommitted()?.into_iter().filter(|path| !ctx.own.contains(path)))?;
            repo.switch(&handover.base.branch)?;
        }
        other if switched || other.as_ref().is_some_and(|other| handover.refs.had_branch(other)) => {
            return Err(handover.base.head_moved_to(other.as_deref().unwrap_or("a detached commit")));
        }
        _ => return Ok(()),
    }
    let Some(head) = repo.head()?.filter(|head| Some(head) != handover.base.commit.as_ref()) else { return Ok(()) };
    let seconds = repo.git.text(&["log", "-1", "--no-show-signature", "--format=%ct", &head, "--"])?;
    // The run paused over this move, and the user has chosen to go on from it.
    let is_accepted = handover.let_go_at().is_some()
        && matches!(head::whose_move(checkout, &checkout.status()?, After::Gate)?, Move::Theirs(_));
    let is_the_users =
        is_accepted || SystemTime::UNIX_EPOCH + Duration::from_secs(seconds.parse().unwrap_or_default()) > dead_by;
    if is_accepted {
        tell_of_accepted(checkout, &head)?;
    }
    let CheckoutState { handover, index, .. } = checkout;
    let was_the_agents = *handover.holder() == Holder::Agent;
    if is_the_users && only_edit {
        if was_the_agents {
            // What these commits changed is no work of the attempt's, and no edit that it threw away.
            let committed =
                index.changes(&repo.tree_of(handover.base.commit.as_deref())?, &repo.tree_of(Some(&head))?)?;
            index.load(&handover.base.tree)?;
            handover.base.tree = index.tree_with(&committed.iter().map(Change::redo).collect::<Vec<_>>())?;
            index.load(&handover.base.tree)?;
            ctx.set_ref("landed", &handover.base.tree)?;
        }
        handover.base.commit = Some(head);
        handover.users_index.keep(&ctx, handover.base.commit.clone())?;
    } else if is_the_users && was_the_agents {
        index.load(&repo.tree_of(Some(&head))?)?;
        (handover.base.commit, handover.base.tree) = (Some(head), index.tree().to_owned());
    }
    Ok(())
}

fn tell_of_accepted(checkout: &CheckoutState, head: &str) -> Result<()> {
    let (ctx, before) = (&checkout.ctx, checkout.ctx.repo.tree_of(checkout.base().commit.as_deref())?);
    ctx.recorder.warn(format!("Going on from {head:.10}, which no gate has seen."))?;
    if checkout.index.changes(&before, head)?.iter().any(|change| change.path == ctx.own.plan) {
        let what = format!("the plan as {head:.10} has it, while the loop goes by its own copy");
        ctx.kept(Kept::new(what, format!("ralph reload {}", text::quoted(ctx.recorder.of.name.as_ref()))))?;
    }
    Ok(())
}
