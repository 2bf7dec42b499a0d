//! A worker's prompt: the static text, then the task, then bounded notes and the last failure.

use crate::{
    Result,
    model::{Board, Card, Failure, Settings, measure::Measures},
    prompts::{self, task_text},
    source::Project,
    text,
};
use ralph_plan::Plan;
use serde_json::{Value, json};
use std::collections::BTreeSet;

pub(crate) struct WorkerPrompt<'a> {
    pub project: &'a Project,
    pub plan: &'a Plan,
    pub cards: &'a [Card],
    pub project_checks: &'a [String],
    /// An earlier attempt's work is still in the files.
    pub kept: bool,
    /// From [`number`].
    pub number: Option<Value>,
}

/// What a worker is told of the number that the loop is to improve.
pub(crate) fn number(settings: &Settings, measures: &Measures, cards: &[Card]) -> Option<Value> {
    let metric = settings.metric().filter(|_| cards.iter().any(|card| !card.repair))?;
    let [best, target] = [measures.best(), metric.target].map(|value| value.map(|value| value.to_string()));
    Some(json!({ "metric": metric, "best": best, "target": target, "tried": measures.tried }))
}

impl WorkerPrompt<'_> {
    pub fn failures(&self) -> Vec<&Failure> {
        let mut failures: Vec<_> = self.cards.iter().filter_map(|card| Some(&card.last_failure.as_ref()?.1)).collect();
        failures.dedup();
        failures
    }

    pub fn render(&self, board: &Board) -> Result<String> {
        let own = &self.project.own;
        let tasks = self.cards.iter().map(|Card { task, feedback, resume_from, .. }| {
            let unfit = resume_from.as_ref().filter(|_| !self.kept);
            Ok(json!({
                "id": task.id,
                "text": task_text(task)?,
                "checks": task.checks,
                "notes": feedback.notes,
                "answers": feedback.answers,
                "rejection": feedback.rejection,
                "unfit": unfit,
            }))
        });
        // Many prompts tell the agent to tick the plan, so that is not worth a word once its task has landed.
        let retrying = self.cards.iter().any(|card| board.in_hand.contains(&card.task.id));
        let restored = board.restored.iter().filter(|path| retrying || own.plan.as_os_str() != path.as_str());
        let values = json!({
            "instructions": self.project.instructions,
            "plan": self.project.plan_name(),
            "activity": (!own.no_activity_log).then(|| own.activity.to_string_lossy()),
            "context": self.plan.context,
            "tasks": tasks.collect::<Result<Vec<_>>>()?,
            "number": self.number,
            "checks": self.project_checks,
            "notes": board.notes,
            "reflection": board.reflection,
            "dir": self.project.dir.to_string_lossy(),
            "left_out": board.left_out,
            "kept": self.kept,
            "restored": text::some_of(restored.collect::<BTreeSet<_>>()),
            "failures": self.failures(),
        });
        prompts::render!("worker", &values)
    }
}
