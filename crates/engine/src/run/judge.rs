//! Asking a fresh agent whether a task is done.

use super::{
    Run,
    model_gate::{LISTED, LONGEST_PATCH, Question},
    prompt::task_text,
};
use crate::{
    Result,
    model::{Card, Ending, FailedBy, Failure, GateKind, Verdict},
    prompts, text,
};
use ralph_plan::Task;
use serde_json::json;
use std::collections::BTreeMap;

/// What the judge is shown about changed tests, by path.
type Flagged = BTreeMap<String, String>;

impl Run {
    /// The gate for a task whose checks have passed. It passes with no verdict when they are proof enough.
    pub(super) fn judge_if_needed(
        &mut self,
        card: &Card,
        attempt: u32,
        flagged: &Flagged,
    ) -> Result<Result<Option<Verdict>, Failure>, Ending> {
        let (task, proven_by_check) = (&card.task, card.has_telling_check());
        // Changed tests need the usual judge as well, whose prompt shows them.
        if self.answers_to_acceptance(card) {
            let verdict = self.judge_acceptance(attempt)?;
            if verdict.is_err() || flagged.is_empty() {
                return Ok(verdict.map(Some));
            }
        }
        if self.session.settings.no_judge || self.session.settings.is_conditions() && flagged.is_empty() {
            let needs_no_change = self.session.settings.is_conditions() || self.is_taken_on_trust(card);
            if proven_by_check || self.workspace.has_work() || needs_no_change {
                return Ok(Ok(None));
            }
            let summary = "no file was changed, and no check shows that the task is done".to_owned();
            return Ok(Err(Failure { by: FailedBy::Integrity, summary, detail: String::new() }));
        }
        if proven_by_check && task.criteria.is_empty() && task.steps.is_empty() && flagged.is_empty() {
            return Ok(Ok(None));
        }
        Ok(self.judge(task, attempt, flagged)?.map(Some))
    }

    pub(super) fn judge(
        &mut self,
        task: &Task,
        attempt: u32,
        flagged: &Flagged,
    ) -> Result<Result<Verdict, Failure>, Ending> {
        let about = format!("{}: {}", task.id, task_text(task)?);
        let question = Question { gate: GateKind::Judge, task_id: task.id.clone(), attempt, about };
        self.model_gate(&question, |run, _| run.judge_prompt(task, flagged))
    }

    /// The worker's own words are no part of it.
    fn judge_prompt(&self, task: &Task, flagged: &Flagged) -> Result<String> {
        let base = self.workspace.base_tree();
        let shown = || flagged.iter().take(LISTED);
        let flagged_paths: Vec<&str> = shown().map(|(path, _)| path.as_str()).collect();
        let left_out = !flagged.is_empty() && self.workspace.patch(base, LONGEST_PATCH, &[])?.is_none();
        let values = json!({
            "id": task.id,
            "scored": self.session.settings.best_of > 1,
            "task": task_text(task)?,
            "checks": ([task.checks.clone(), self.gating_checks()].concat()),
            "flagged": shown().map(|(path, what)| format!("{}: {what}", text::one_line(path, 300))).collect::<Vec<_>>(),
            "more_flagged": flagged.len().saturating_sub(LISTED),
            "change": self.show_change(base)?,
            "flagged_patch": if left_out { self.workspace.patch(base, LONGEST_PATCH, &flagged_paths)? } else { None },
        });
        prompts::render!("judge", &values)
    }
}
