//! `--review`: a fresh agent accepts or rejects the diff of work that has passed every other gate.

use super::{
    Candidate, Gate, Halt,
    change_view::{list_change, show_change},
    question::Question,
};
use crate::{
    Result,
    calls::Session,
    model::GateKind,
    prompts::{self, task_text},
    source::PinnedPlan,
    workspace::Workspace,
};
use serde_json::json;

pub(super) struct Reviewer;

impl Gate for Reviewer {
    /// The tasks of one attempt share a diff, and so a review.
    fn examine(&self, work: &mut Candidate) -> Result<(), Halt> {
        let session = work.session;
        if !session.settings.review || !work.workspace.has_work() {
            return Ok(());
        }
        let tasks = || work.tasks.iter().map(|proven| &proven.card.task);
        let texts = tasks().map(|task| Ok(format!("# Task {}: {}", task.id, task_text(task)?)));
        let about = texts.collect::<Result<Vec<_>>>()?.join("\n");
        let task_id = tasks().map(|task| task.id.as_str()).collect::<Vec<_>>().join(",");
        let question = Question { gate: GateKind::Review, task_id, attempt: work.attempt.number, about };
        let verdict = question.ask(work.runner(), |workspace, key| prompt(session, workspace, &question.about, key))?;
        work.review = Some(verdict.map_err(Halt::Refused)?);
        Ok(())
    }

    fn describe(&self, session: &Session, _: &PinnedPlan) -> Vec<String> {
        Vec::from_iter(session.settings.review.then(|| "the reviewer".to_owned()))
    }
}

/// A second review reads only what changed since the first.
fn prompt(session: &Session, workspace: &Workspace, tasks: &str, key: &str) -> Result<String> {
    let base = workspace.base_tree();
    let earlier = session.state(|state| state.opinions.reviews.get(key).cloned());
    // No ref holds the tree that was reviewed, so a `git gc` may have taken it.
    let since = earlier.as_ref().and_then(|earlier| show_change(workspace, earlier.tree.as_ref()?).ok());
    let values = json!({
        "tasks": tasks,
        "earlier": earlier.map(|earlier| json!({"accepted": earlier.accepted, "findings": earlier.findings})),
        "again": since.is_some(),
        "files": if since.is_some() { list_change(workspace, base)? } else { String::new() },
        "change": since.map_or_else(|| show_change(workspace, base), Ok)?,
    });
    prompts::render!("review", &values)
}
