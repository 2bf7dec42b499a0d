//! The shell commands that must pass: each task's own, and the project's.

use super::{Candidate, Gate, Halt, blame::Blame, progress, refuse_on};
use crate::{
    calls::Session,
    model::{FailedBy, Failure, GateKind},
    source::PinnedPlan,
    text,
};

pub(super) struct Checks;

impl Gate for Checks {
    fn examine(&self, work: &mut Candidate) -> Result<(), Halt> {
        work.examine_each(|work, task| {
            first_failure(work, std::slice::from_ref(&task.card.task.id), &task.card.task.checks)
        })?;
        if work.tasks.is_empty() {
            return Ok(());
        }
        work.passed = work.session.gating_checks();
        let mut checks = [&work.passed[..], &work.integrity.pinned_checks, &work.integrity.naming_checks].concat();
        // A repair must also pass the checks of the tasks that have already landed.
        if work.tasks.iter().any(|task| task.card.repair || task.card.reopened) {
            let landing = &work.attempt.tasks;
            work.session
                .board(|board| checks.extend(board.standing(landing).flat_map(|card| card.task.checks.clone())));
        }
        refuse_on(first_failure(work, &work.attempt.tasks, &checks)?)?;

        // One pass does not show that the flakiness is gone.
        let mut last_failures = work.tasks.iter().flat_map(|task| &task.card.last_failure);
        if last_failures.any(|(_, failure)| failure.by == FailedBy::Flaky) {
            let own = work.tasks.iter().flat_map(|task| &task.card.task.checks);
            for check in Vec::from_iter(own.chain(&work.passed).cloned()) {
                refuse_on(Blame::new(&mut work.runner(), GateKind::Check, &check).confirm_pass()?)?;
            }
        }
        Ok(())
    }

    fn examine_merged(&self, work: &mut Candidate) -> Result<(), Halt> {
        work.passed = work.session.gating_checks();
        let own = work.tasks.iter().flat_map(|task| &task.card.task.checks);
        let checks: Vec<String> = own.chain(&work.passed).cloned().collect();
        refuse_on(work.runner().first_failure(GateKind::Check, &checks)?)
    }

    fn describe(&self, session: &Session, plan: &PinnedPlan) -> Vec<String> {
        let quoted = |checks: &[String], note: &str| -> Vec<String> {
            checks.iter().map(|check| format!("`{}`{note}", text::one_line(check, 100))).collect()
        };
        let origin = if session.board(|board| board.detects_checks(&session.settings)) { " (detected)" } else { "" };
        let mut gates = quoted(&session.gating_checks(), origin);
        gates.extend(quoted(&session.deferred_checks(), " (red now: a ratchet, from when it first passes)"));
        if plan.tasks.iter().any(|task| !task.checks.is_empty()) {
            gates.push("the tasks' own checks".to_owned());
        }
        gates.extend(quoted(&session.settings.final_checks, " (at the end)"));
        gates
    }
}

fn first_failure(work: &mut Candidate, tasks: &[String], checks: &[String]) -> Result<Option<Failure>, Halt> {
    let mut runner = work.runner();
    for check in checks {
        if let Some(failure) = runner.first_failure(GateKind::Check, std::slice::from_ref(check))? {
            progress::count(&runner, tasks, check, &failure)?;
            return Ok(Some(failure));
        }
    }
    Ok(None)
}
