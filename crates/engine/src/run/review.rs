//! `--review`: a fresh agent accepts or rejects the diff of work that has passed every other gate.

use super::{Run, model_gate::Question, prompt::task_text};
use crate::{
    Result,
    model::{Ending, Failure, GateKind, Verdict},
    prompts,
};
use ralph_plan::Task;
use serde_json::json;

impl Run {
    /// The tasks of one attempt share a diff, and so a review.
    pub(super) fn review_if_asked(
        &mut self,
        tasks: &[&Task],
        attempt: u32,
    ) -> Result<Result<Option<Verdict>, Failure>, Ending> {
        if !self.session.settings.review || !self.workspace.has_work() {
            return Ok(Ok(None));
        }
        let texts = tasks.iter().map(|task| Ok(format!("# Task {}: {}", task.id, task_text(task)?)));
        let about = texts.collect::<Result<Vec<_>>>()?.join("\n");
        let task_id = tasks.iter().map(|task| task.id.as_str()).collect::<Vec<_>>().join(",");
        let question = Question { gate: GateKind::Review, task_id, attempt, about };
        Ok(self.model_gate(&question, |run, key| run.review_prompt(&question.about, key))?.map(Some))
    }

    /// A second review reads only what changed since the first.
    fn review_prompt(&self, tasks: &str, key: &str) -> Result<String> {
        let base = self.workspace.base_tree();
        let earlier = self.session.recorder.state(|state| state.opinions.reviews.get(key).cloned());
        // No ref holds the tree that was reviewed, so a `git gc` may have taken it.
        let since = earlier.as_ref().and_then(|earlier| self.show_change(earlier.tree.as_ref()?).ok());
        let values = json!({
            "tasks": tasks,
            "earlier": earlier.map(|earlier| json!({"accepted": earlier.accepted, "findings": earlier.findings})),
            "again": since.is_some(),
            "files": if since.is_some() { self.list_change(base)? } else { String::new() },
            "change": since.map_or_else(|| self.show_change(base), Ok)?,
        });
        prompts::render!("review", &values)
    }
}
