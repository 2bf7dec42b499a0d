//! The end of a plan: every check that passed along the way must hold on the final tree.

use crate::{
    Result,
    calls::{Session, setup::Setup},
    executor::{Checkout, Executor, InCheckout},
    gates::{GateRunner, acceptance, dependencies, detect, hidden},
    model::{Board, Card, Ending, Event, Failure, GateKind},
    prompts, text,
};
use ralph_plan::Task;
use serde_json::json;
use std::collections::HashMap;

pub(super) fn sweep(checkout: &mut Checkout, executor: &mut dyn Executor) -> Result<(), Ending> {
    // Where a setup provides the dependencies, the checkout may lack them, or have those from before the work.
    let (session, root) = (&checkout.session, checkout.workspace.root());
    let needs_setup = session.settings.job_count() > 1
        && Setup::of(&session.settings, root, &checkout.workspace.diff().files()?, root, &session.place.env).is_some();
    let executor = if needs_setup { executor } else { &mut InCheckout };
    let mut passed = sweep_tasks(checkout, executor)?;
    // With a task blocked, a red final check says nothing new, and its repair would be that task again.
    if passed && checkout.session.board(Board::has_all_landed) {
        passed = sweep_project(checkout, executor)? && sweep_hidden(checkout, executor)? && sweep_acceptance(checkout)?;
    } else if passed && checkout.session.board(|board| board.merge_is_unchecked) {
        let session = &*checkout.session.clone();
        let red = executor.gates(checkout)?.failures(GateKind::Check, session.gating_checks())?;
        passed = red.is_empty();
        add_repair(session, red)?;
    }
    Ok(checkout.session.record(Event::SweepFinished { passed })?)
}

/// Reopens each landed task whose check has broken, once. The second time it is blocked.
fn sweep_tasks(checkout: &mut Checkout, executor: &mut dyn Executor) -> Result<bool, Ending> {
    let cards: Vec<Card> = checkout.session.board(|board| board.standing(&[]).cloned().collect());
    let (mut results, mut runner) = (HashMap::new(), executor.gates(checkout)?);
    for checks in cards.iter().map(|card| &card.task.checks[..]) {
        if !results.contains_key(checks) {
            results.insert(checks, runner.first_failure(GateKind::FinalCheck, checks)?);
        }
    }
    for card in &cards {
        let (task, checks) = (card.task.id.clone(), &card.task.checks[..]);
        let Some(failure) = results[checks].clone() else { continue };
        if card.reopened {
            checkout.lander().block(&[(task, format!("it broke again after it was mended: {}", failure.summary))])?;
            continue;
        }
        let failure = Failure { summary: format!("it was done, but now {}", failure.summary), ..failure };
        checkout.plan.note_open(card, &format!("Reopened: {}", failure.summary), &mut checkout.workspace)?;
        checkout.session.record(Event::TaskReopened { task, failure })?;
    }
    Ok(results.values().all(Option::is_none))
}

fn sweep_project(checkout: &mut Checkout, executor: &mut dyn Executor) -> Result<bool, Ending> {
    let session = &*checkout.session.clone();
    detect::record(session, checkout.workspace.root(), true)?;
    let first = session.state(|state| state.opinions.first_tree.clone());
    let is_stale = first.is_some_and(|first| dependencies::differ_since(&first, session, &checkout.workspace));
    let mut runner = executor.gates(checkout)?;
    let mut red = runner.failures(GateKind::Check, session.gating_checks())?;
    red.extend(runner.failures(GateKind::FinalCheck, session.deferred_checks())?);
    // A final check has never run in a worktree, and may need what only the checkout has.
    let mut runner = if is_stale { runner } else { checkout.gates() };
    red.extend(runner.failures(GateKind::FinalCheck, session.settings.final_checks.clone())?);
    let passed = red.is_empty();
    add_repair(session, red)?;
    Ok(passed)
}

/// Returns whether the hidden checks pass. If not, that becomes a task, with the names of the tests that fail.
fn sweep_hidden(checkout: &mut Checkout, executor: &mut dyn Executor) -> Result<bool, Ending> {
    let Some(failure) = hidden::at_the_end(executor.gates(checkout)?)? else { return Ok(true) };
    let title = "Make the hidden checks pass".to_owned();
    let description = prompts::render!("hidden", &json!({ "plan": checkout.plan.project.plan_name() }))?;
    add(&checkout.session, hidden::ID, Task { title, description, ..Task::default() }, failure)?;
    Ok(false)
}

/// Returns whether the acceptance criteria hold. If not, meeting them becomes a task, with the judge's reasons.
fn sweep_acceptance(Checkout { session, workspace, plan }: &mut Checkout) -> Result<bool, Ending> {
    let criteria = session.settings.acceptance.clone();
    if criteria.is_empty() {
        return Ok(true);
    }
    let Err(failure) = acceptance::ask(GateRunner::new(session, workspace, None), plan, 1)? else { return Ok(true) };
    let title = "Meet the acceptance criteria".to_owned();
    let description = "The plan's tasks are done, but the result does not meet these criteria yet.".to_owned();
    add(session, acceptance::ID, Task { title, description, criteria, ..Task::default() }, failure)?;
    Ok(false)
}

/// Adds a task whose own checks are the red ones, if there are any.
pub(super) fn add_repair(session: &Session, red: Vec<(String, Failure)>) -> Result<()> {
    let (checks, failures): (Vec<String>, Vec<Failure>) = red.into_iter().unzip();
    let Some(failure) = failures.into_iter().next() else { return Ok(()) };
    let title = text::one_line(&format!("Make `{}` pass", checks.join("` and `")), 120);
    let description = prompts::render!("repair", &json!({ "several": checks.len() > 1 }))?;
    add(session, "repair", Task { title, description, checks, ..Task::default() }, failure)
}

/// Adds a task to the journal alone, under a free id like `id`.
fn add(session: &Session, id: &str, task: Task, failure: Failure) -> Result<()> {
    let id = session.board(|board| text::free_name(id, |id| board.card(id).is_some()));
    session.record(Event::TaskAdded { task: Box::new(Task { id, named: true, ..task }), repair: Some(failure) })
}
