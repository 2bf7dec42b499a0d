//! `--acceptance`: the judge verifies plain-language criteria on the result of the whole run.

use super::{Run, model_gate::Question};
use crate::{
    Result,
    model::{Card, Ending, Event, Failure, GateKind, Verdict},
    prompts, text,
};
use ralph_plan::Task;
use serde_json::json;

const ID: &str = "acceptance";

impl Run {
    /// Returns whether the criteria hold. If not, meeting them becomes a task, with the judge's reasons.
    pub(super) fn sweep_acceptance(&mut self) -> Result<bool, Ending> {
        if self.session.settings.acceptance.is_empty() {
            return Ok(true);
        }
        let Err(failure) = self.judge_acceptance(1)? else { return Ok(true) };
        let task = Task {
            id: self.board(|board| text::free_name(ID, |id| board.card(id).is_some())),
            named: true,
            title: "Meet the acceptance criteria".to_owned(),
            description: "The plan's tasks are done, but the result does not meet these criteria yet.".to_owned(),
            criteria: self.session.settings.acceptance.clone(),
            ..Task::default()
        };
        self.record(Event::TaskAdded { task: Box::new(task), repair: Some(failure) })?;
        Ok(false)
    }

    /// Whether the criteria are what the task is judged by. The sweep then need not pay for that question again.
    pub(super) fn answers_to_acceptance(&self, card: &Card) -> bool {
        let settings = &self.session.settings;
        !settings.acceptance.is_empty() && (settings.is_conditions() || card.repair && card.task.id.starts_with(ID))
    }

    pub(super) fn judge_acceptance(&mut self, attempt: u32) -> Result<Result<Verdict, Failure>, Ending> {
        let about = self.session.settings.acceptance.join("\n");
        let question = Question { gate: GateKind::Acceptance, task_id: ID.to_owned(), attempt, about };
        self.model_gate(&question, |run, _| run.acceptance_prompt())
    }

    fn acceptance_prompt(&self) -> Result<String> {
        let first = self.session.recorder.state(|state| state.opinions.first_tree.clone());
        let values = json!({
            "criteria": self.session.settings.acceptance,
            "plan": self.project.plan_name(),
            // History may have been rewritten since, and the judge can do without it.
            "change": first.and_then(|first| self.show_change(&first).ok()),
        });
        prompts::render!("acceptance", &values)
    }
}
