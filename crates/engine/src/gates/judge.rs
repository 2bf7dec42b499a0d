//! Asking a fresh agent whether a task is done.

use super::{
    Candidate, Gate, Halt, Proof, Proven, acceptance,
    change_view::{LISTED, LONGEST_PATCH, show_change},
    hidden,
    question::Question,
};
use crate::{
    calls::Session,
    model::{Card, Ending, FailedBy, Failure, GateKind, Verdict, evidence::Findings},
    prompts::{self, task_text},
    source::PinnedPlan,
    text,
};
use ralph_plan::Task;
use serde_json::{Value, json};

/// How many bytes of the old and new texts of changed tests the judge is shown.
const ROOM_FOR_TESTS: usize = 40_000;

pub(super) struct Judge;

impl Gate for Judge {
    fn examine(&self, work: &mut Candidate) -> Result<(), Halt> {
        work.examine_each(|work, task| match judge_if_needed(work, &task.card)? {
            Ok(verdict) => {
                task.verdict = verdict;
                Ok(None)
            }
            Err(failure) if !touches_tests(work) => Ok(Some(failure)),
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
    let (session, plan, attempt, touches_tests) = (work.session, work.plan, work.attempt.number, touches_tests(work));
    let (settings, task) = (&session.settings, &card.task);
    if acceptance::decides(settings, card) {
        let verdict = acceptance::ask(work.runner(), plan, attempt)?;
        // Changed tests need the usual judge as well, whose prompt shows them.
        if verdict.is_err() || !touches_tests {
            return Ok(verdict.map(Some));
        }
    }
    if settings.no_judge || settings.is_conditions() && !touches_tests {
        let needs_no_change = settings.is_conditions() || session.takes_on_trust(card);
        if card.has_telling_check() || work.workspace.has_work() || needs_no_change {
            return Ok(Ok(None));
        }
        let summary = "no file was changed, and no check shows that the task is done";
        return Ok(Err(Failure::new(FailedBy::Integrity, summary)));
    }
    let is_proven = card.has_telling_check() && !work.evidence.check_rests_on_new_tests && work.disputed.is_empty();
    let asks_for_more = !task.criteria.is_empty() || !task.steps.is_empty() || settings.evidence.judge_always;
    if is_proven && !asks_for_more && settings.metric().is_none() && !touches_tests {
        return Ok(Ok(None));
    }
    Ok(ask(work, task)?.map(Some))
}

/// Whether the work changed existing tests or their machinery, which only a judge can allow.
fn touches_tests(work: &Candidate) -> bool {
    !work.integrity.flagged.is_empty() || !work.evidence.changed.is_empty()
}

/// The judge's mean score for work that has passed, by which the best of several attempts is chosen.
pub(crate) fn score(mut work: Candidate, proof: &Proof) -> Result<f64, Ending> {
    work.passed.clone_from(&proof.project_checks);
    work.evidence = proof.evidence.as_deref().cloned().unwrap_or_default();
    let mut sum = 0.0;
    for Proven { card, verdict, .. } in &proof.tasks {
        let verdict = verdict.clone().map_or_else(|| ask(&mut work, &card.task), |verdict| Ok(Ok(verdict)))?;
        // Where the checks were proof enough, the judge only ranks. A pass with no score ranks above a refusal.
        sum += verdict.map_or(0.0, |verdict| verdict.score.unwrap_or(50.0));
    }
    Ok(sum / proof.tasks.len() as f64)
}

/// The judge gets what the user told the worker and what the tests showed, but none of the worker's own words.
fn ask(work: &mut Candidate, task: &Task) -> Result<Result<Verdict, Failure>, Ending> {
    let (session, flagged) = (work.session, &work.integrity.flagged);
    let shown = || flagged.iter().take(LISTED);
    let mut checks = [task.checks.clone(), work.passed.clone()].concat();
    if work.tasks.iter().any(|task| hidden::is_repair(&task.card)) {
        checks.push("the hidden checks".to_owned());
    }
    let told = session.board(|board| board.card(&task.id).map(|card| board.told(card))).unwrap_or_default();
    let mut values = json!({
        "id": task.id,
        "scored": session.settings.best_of > 1,
        "task": task_text(task)?,
        "context": work.plan.context,
        "notes": told,
        "checks": checks,
        "flagged": shown().map(|(path, what)| format!("{}: {what}", text::one_line(path, 300))).collect::<Vec<_>>(),
        "more_flagged": flagged.len().saturating_sub(LISTED),
        "evidence": describe_evidence(&work.evidence),
        "disputed": work.disputed,
        "metric": session.settings.metric().filter(|_| session.board(|it| it.card(&task.id).is_some_and(|it| !it.repair))),
        "gain": session.state(|state| state.measures.gain_of(&task.id).map(|it| format!("from {} to {}", it.before, it.after))),
        "shortcuts": work.shortcuts.iter().take(LISTED).collect::<Vec<_>>(),
        "more_shortcuts": work.shortcuts.len().saturating_sub(LISTED),
    });
    let flagged_paths: Vec<String> = shown().map(|(path, _)| path.clone()).collect();
    let about = format!("{}: {}", task.id, task_text(task)?);
    let question = Question { gate: GateKind::Judge, task_id: task.id.clone(), attempt: work.attempt.number, about };
    question.ask(work.runner(), |workspace, _| {
        let (base, paths) = (workspace.base_tree(), flagged_paths.iter().map(String::as_str).collect::<Vec<_>>());
        values["change"] = show_change(workspace, base)?.into();
        if !paths.is_empty() && workspace.diff().patch(base, LONGEST_PATCH, &[])?.is_none() {
            values["flagged_patch"] = workspace.diff().patch(base, LONGEST_PATCH, &paths)?.into();
        }
        prompts::render!("judge", &values)
    })
}

/// The findings, cut to what a prompt has room for. The weightiest changes to tests get their texts first.
fn describe_evidence(evidence: &Findings) -> Value {
    fn listed(lines: impl Iterator<Item = String>) -> Vec<String> {
        let mut lines = lines.map(|line| text::one_line(&line, 300));
        let mut shown: Vec<String> = lines.by_ref().take(LISTED).collect();
        shown.extend(Some(lines.count()).filter(|&more| more > 0).map(|more| format!("and {more} more")));
        shown
    }
    let mut changed: Vec<_> = evidence.changed.iter().collect();
    changed.sort_by_key(|test| test.effect);
    let mut room = ROOM_FOR_TESTS;
    let changed = changed.into_iter().take(LISTED).map(|test| {
        let size = test.old.len() + test.new.as_ref().map_or(0, String::len);
        let texts =
            room.checked_sub(size).inspect(|&left| room = left).map(|_| json!({"old": test.old, "new": test.new}));
        let (name, what) = (text::one_line(&test.name, 300), test.effect.clause());
        json!({ "name": name, "what": what, "removed": test.new.is_none(), "texts": texts })
    });
    json!({
        "tests": listed(evidence.red_to_green().into_iter()),
        "by_exit_code": evidence.exit_code_only,
        "hollow": listed(evidence.hollow.iter().map(|test| format!("{} {}", test.name, test.why.clause()))),
        "changed": changed.collect::<Vec<_>>(),
        "more_changed": evidence.changed.len().saturating_sub(LISTED),
        "untested": listed(evidence.untested.iter().map(|it| format!("{}:{}-{}", it.path.display(), it.start, it.end))),
        "notes": evidence.notes,
    })
}
