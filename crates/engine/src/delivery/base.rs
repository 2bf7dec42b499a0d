//! A base that moved: it is merged in, its conflicts become a task, and everything is proven again.

use super::{Round, Target, add_repair, note, own_files};
use crate::{
    Result,
    executor::Checkout,
    land,
    model::{
        Ending, GateKind, Held, Landing,
        delivery::{Cause, DeliveryEvent},
        label,
    },
    prompts, text,
};
use ralph_plan::Task;
use serde_json::json;

/// In one run. A base that always moves before CI is through would otherwise be chased for ever.
const MOST_MOVES: u32 = 10;
const MOST_CONFLICTS: usize = 100;

/// Merges the base of a pull request, whose last commit is `base`.
pub(super) fn follow(checkout: &mut Checkout, target: &Target, base: &str) -> Result<Round, Ending> {
    let name = format!("{}/{}", target.remote, target.base);
    if checkout.session.state(|state| state.delivery.base_moves) >= MOST_MOVES {
        let reason = format!("{name} moved again after it was merged in {MOST_MOVES} times");
        return Ok(Round::needs_person(reason, "Resume when it is quieter."));
    }
    merge(checkout, &target.branch, &name, base)
}

/// Merges the commit `base`, which people know as `name`, into the loop's `branch`.
pub(super) fn merge(checkout: &mut Checkout, branch: &str, name: &str, base: &str) -> Result<Round, Ending> {
    let session = &*checkout.session.clone();
    // An edit that the user made to the plan between runs would be in the way of the base's.
    checkout.lander().commit_own_files()?;
    let workspace = &checkout.workspace;
    let merge = own_files::resolve(
        session,
        &workspace.repo,
        workspace.own(),
        workspace.diff().try_merge(base)?,
        ["HEAD", base],
    )?;
    let files: Vec<String> = merge.conflicts.iter().map(|path| path.to_string_lossy().into_owned()).collect();
    let is_ours = |path| checkout.workspace.own().contains(path);
    if files.len() > MOST_CONFLICTS || merge.conflicts.iter().any(|path| is_ours(path)) {
        return Ok(Round::needs_person(
            format!("{name} conflicts with the loop's work in {}", text::some_of(&files)),
            format!(
                "An agent gets neither the plan, the settings nor over {MOST_CONFLICTS} files to resolve. \
                     Merge {name} into {branch} by hand, then resume."
            ),
        ));
    }

    note(session, DeliveryEvent::BaseMoved { base: name.to_owned(), commit: base.to_owned() })?;
    let subject = format!("Merge {name}{}", if files.is_empty() { "" } else { ", with its conflicts marked" });
    let (commit, tree) = checkout.workspace.branch().write_merge(&merge, base, &format!("{subject}\n"))?;
    if !files.is_empty() {
        add_repair(session, conflict_task(name, &files)?, Cause::Conflict { commit: commit.clone(), files })?;
    }
    let gated_tree = checkout.workspace.tree().to_owned();
    land::advance(
        session,
        &mut checkout.workspace,
        Landing { commit, subject, tree, gated_tree, ..Landing::default() },
    )?;

    let path = checkout.workspace.root().join(&checkout.workspace.own().plan);
    let plan = session.settings.plan_hints().read(&path)?;
    if plan.text() != checkout.plan.text() {
        checkout.plan.check(&plan)?;
        let landed = || {
            session.board(|it| {
                it.cards.iter().filter_map(|card| Some((card.commit.clone()?, label(&card.task)))).collect()
            })
        };
        let before: Vec<(String, String)> = landed();
        checkout.plan.follow(plan);
        checkout.plan.record_reading()?;
        let after = landed();
        let lost = before.iter().filter(|(commit, _)| after.iter().all(|(other, _)| other != commit));
        for (commit, task) in lost {
            let warning =
                format!("{name} has reworded or removed \"{task}\". Its work stays, in {commit:.8}, as no task's.");
            session.recorder.warn(warning)?;
        }
    }
    Ok(Round::BackToWork)
}

/// Takes a merge back once its conflicts have been given up on, so that nothing is built on the markers.
pub(crate) fn drop_failed_merge(checkout: &mut Checkout, branch: &str) -> Result<()> {
    let session = &*checkout.session;
    let Some(conflict) = session.state(|state| state.delivery.conflict.clone()) else { return Ok(()) };
    let given_up = session.board(|board| {
        board.card(&conflict.task.id).is_none_or(|card| matches!(card.held, Some(Held::Blocked { .. })))
    });
    if given_up && checkout.workspace.head() == Some(&conflict.commit) {
        checkout.workspace.branch().undo_merge(&conflict.commit)?;
    } else if checkout.workspace.repo.contains(branch, &conflict.commit)? {
        return Ok(());
    }
    note(session, DeliveryEvent::ConflictDropped { task: conflict.task.id })?;
    checkout.plan.set_aside_stray_work(&mut checkout.workspace)
}

/// The run may have met a limit in the middle of a merge, or a person may have committed on top of one.
pub(super) fn check_no_conflict_is_left(checkout: &mut Checkout) -> Result<Option<Round>, Ending> {
    let session = &*checkout.session.clone();
    let Some(conflict) = session.state(|state| state.delivery.conflict.clone()) else { return Ok(None) };
    let untouched = checkout.workspace.head() == Some(&conflict.commit) || checkout.workspace.has_work();
    if untouched || checkout.gates().first_failure(GateKind::Check, &conflict.task.checks)?.is_some() {
        let reason = format!("the merge {:.8} still has conflicts", conflict.commit);
        return Ok(Some(Round::needs_person(reason, "Resume, or resolve and commit them first.")));
    }
    note(session, DeliveryEvent::ConflictDropped { task: conflict.task.id })?;
    Ok(None)
}

fn conflict_task(base: &str, files: &[String]) -> Result<Task> {
    let quoted = shlex::try_join(files.iter().map(String::as_str)).unwrap_or_default();
    Ok(Task {
        id: "conflict".to_owned(),
        title: format!("Merge {base} and resolve the conflicts"),
        description: prompts::render!("conflict", &json!({ "base": base, "files": files }))?,
        checks: vec![format!("git --literal-pathspecs grep -nE '^(<<<<<<<|>>>>>>>) ' -- {quoted}; test $? = 1")],
        // A test with markers in it cannot pass as it was.
        unprotect: files.iter().map(|file| text::as_glob(file)).collect(),
        ..Task::default()
    })
}
