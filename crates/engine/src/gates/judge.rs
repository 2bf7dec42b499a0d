//! Asking a fresh agent whether a task is done.

use super::{
    Candidate, Gate, GateRunner, Halt, Proof, Proven, acceptance,
    question::{LISTED, LONGEST_PATCH, Question, show_change},
};
use crate::{
    calls::Session,
    model::{Card, Ending, FailedBy, Failure, GateKind, Verdict},
    prompts::{self, task_text},
    source::PinnedPlan,
    text,
    workspace::Workspace,
};
use ralph_plan::Task;
use serde_json::json;
use std::collections::BTreeMap;

/// What the judge is shown about changed tests, by path.
type Flagged = BTreeMap<String, String>;

pub(super) struct Judge;

impl Gate for Judge {
    fn examine(&self, work: &mut Candidate) -> Result<(), Halt> {
        work.examine_each(|work, task| match judge_if_needed(work, &task.card)? {
            Ok(verdict) => {
                task.verdict = verdict;
                Ok(None)
            }
            Err(failure) if work.integrity.flagged.is_empty() => Ok(Some(failure)),
            // The changed tests are in the one tree, so no task may land on them.
            Err(failure) => {
                work.workspace.put_back(std::mem::take(&mut work.integrity.pinned))?;
                Err(Halt::Refused(failure))
            }
        })
    }

    fn describe(&self, session: &Session, _: &PinnedPlan) -> Vec<String> {
        vec![if session.settings.no_judge { "no judge" } else { "the judge" }.to_owned()]
    }
}

/// A task passes with no verdict when its checks are proof enough.
fn judge_if_needed(work: &mut Candidate, card: &Card) -> Result<Result<Option<Verdict>, Failure>, Ending> {
    let (session, plan, attempt, flagged) =
        (work.session, work.plan, work.attempt.number, work.integrity.flagged.clone());
    let (settings, task) = (&session.settings, &card.task);
    if acceptance::decides(settings, card) {
        let verdict = acceptance::ask(work.runner(), plan, attempt)?;
        // Changed tests need the usual judge as well, whose prompt shows them.
        if verdict.is_err() || flagged.is_empty() {
            return Ok(verdict.map(Some));
        }
    }
    if settings.no_judge || settings.is_conditions() && flagged.is_empty() {
        let needs_no_change = settings.is_conditions() || session.takes_on_trust(card);
        if card.has_telling_check() || work.workspace.has_work() || needs_no_change {
            return Ok(Ok(None));
        }
        return Ok(Err(Failure::new(
            FailedBy::Integrity,
            "no file was changed, and no check shows that the task is done",
        )));
    }
    if card.has_telling_check() && task.criteria.is_empty() && task.steps.is_empty() && flagged.is_empty() {
        return Ok(Ok(None));
    }
    Ok(ask(work.runner(), task, attempt, &flagged)?.map(Some))
}

/// The judge's mean score for proven work, by which the best of several attempts is chosen.
pub(crate) fn score(
    session: &Session,
    workspace: &mut Workspace,
    iteration: u32,
    proof: &Proof,
) -> Result<f64, Ending> {
    let mut sum = 0.0;
    for Proven { card, verdict } in &proof.tasks {
        let runner = GateRunner::new(session, workspace, Some(iteration));
        let verdict = match verdict {
            Some(verdict) => Ok(verdict.clone()),
            None => ask(runner, &card.task, proof.attempt, &Flagged::new())?,
        };
        // Where the checks were proof enough, the judge only ranks. A pass with no score ranks above a refusal.
        sum += verdict.map_or(0.0, |verdict| verdict.score.unwrap_or(50.0));
    }
    Ok(sum / proof.tasks.len() as f64)
}

/// The worker's own words are no part of the prompt.
fn ask(runner: GateRunner, task: &Task, attempt: u32, flagged: &Flagged) -> Result<Result<Verdict, Failure>, Ending> {
    let (session, about) = (runner.session, format!("{}: {}", task.id, task_text(task)?));
    Question { gate: GateKind::Judge, task_id: task.id.clone(), attempt, about }.ask(runner, |workspace, _| {
        let base = workspace.base_tree();
        let shown = || flagged.iter().take(LISTED);
        let flagged_paths: Vec<&str> = shown().map(|(path, _)| path.as_str()).collect();
        let left_out = !flagged.is_empty() && workspace.patch(base, LONGEST_PATCH, &[])?.is_none();
        let values = json!({
            "id": task.id,
            "scored": session.settings.best_of > 1,
            "task": task_text(task)?,
            "checks": ([task.checks.clone(), session.gating_checks()].concat()),
            "flagged": shown().map(|(path, what)| format!("{}: {what}", text::one_line(path, 300))).collect::<Vec<_>>(),
            "more_flagged": flagged.len().saturating_sub(LISTED),
            "change": show_change(workspace, base)?,
            "flagged_patch": if left_out { workspace.patch(base, LONGEST_PATCH, &flagged_paths)? } else { None },
        });
        prompts::render!("judge", &values)
    })
}
