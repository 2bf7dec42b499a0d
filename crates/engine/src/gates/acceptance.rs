//! `--acceptance`: the judge verifies plain-language criteria on the result of the whole run.

use super::{GateRunner, change_view::show_change, question::Question};
use crate::{
    model::{Card, Ending, Failure, GateKind, Settings, Verdict},
    prompts,
    source::PinnedPlan,
};
use serde_json::json;

/// The id of the question, and the start of that of a task to meet the criteria.
pub(crate) const ID: &str = "acceptance";

/// Whether the criteria are what a task is judged by. The sweep then need not pay for that question again.
pub(crate) fn decides(settings: &Settings, card: &Card) -> bool {
    !settings.acceptance.is_empty() && (settings.is_conditions() || card.repair && card.task.id.starts_with(ID))
}

pub(crate) fn ask(runner: GateRunner, plan: &PinnedPlan, attempt: u32) -> Result<Result<Verdict, Failure>, Ending> {
    let (session, criteria) = (runner.session, &runner.session.settings.acceptance);
    let question = Question { gate: GateKind::Acceptance, task_id: ID.to_owned(), attempt, about: criteria.join("\n") };
    question.ask(runner, |workspace, _| {
        // History may have been rewritten since the loop began, and the judge can do without the change.
        let first = session.state(|state| state.opinions.first_tree.clone());
        let change = first.and_then(|first| show_change(workspace, &first).ok());
        prompts::render!(
            "acceptance",
            &json!({ "criteria": criteria, "plan": plan.project.plan_name(), "change": change })
        )
    })
}

pub(super) fn describe(settings: &Settings) -> Option<String> {
    (!settings.acceptance.is_empty()).then(|| "the acceptance criteria (at the end)".to_owned())
}
