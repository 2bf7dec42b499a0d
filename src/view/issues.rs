//! What happens to the GitHub issues that a loop works on, as text.

use super::Line;
use crate::output::{
    Tone::{Faint, Good, Plain, Warning},
    quoted,
};
use ralph_engine::{
    Outcome, State,
    issues::{self, IssueEvent},
    text,
};

pub fn lines(event: &IssueEvent, state: &State) -> Vec<Line> {
    match event {
        IssueEvent::Listed { difference, left_out } => {
            // The steps towards a number come and go by themselves.
            let difference = difference.iter().filter(|_| state.settings().metric().is_none());
            let what = if state.settings().issues.repo.is_some() { "issues" } else { "tasks" };
            let difference = difference.map(|difference| (Plain, format!("  the {what} changed: {difference}")));
            difference.chain(left_out.iter().map(|said| (Faint, format!("  {said}")))).collect()
        }
        IssueEvent::Commented { issue, .. } => vec![(Plain, format!("  commented on #{issue}, which stays open"))],
        IssueEvent::Closed { issue, commit } => vec![(Good, format!("  closed #{issue}: {commit:.8} is on GitHub"))],
        IssueEvent::Reported { task, to, .. } => vec![(Faint, format!("  reported {task} ({to})"))],
        IssueEvent::Dropped { issue, .. } => {
            let name = &state.start.name;
            vec![(Faint, format!("  #{issue} is closed or has changed, so the loop {name} leaves it alone"))]
        }
        _ => Vec::new(),
    }
}

/// The proven issues that are still open.
pub fn standing(state: &State) -> Option<Line> {
    let open = text::some_of(issues::unpushed(state).iter().map(|issue| format!("#{issue}")));
    (!open.is_empty()).then(|| (Warning, format!("  open     {open}, until a run finds the work on GitHub")))
}

pub fn next_command(state: &State) -> Option<String> {
    let (source, branch) = (state.settings().issues.source()?, quoted(state.start.branch.as_deref()?));
    match state.ending.as_ref()?.outcome {
        Outcome::Completed if !issues::unpushed(state).is_empty() => {
            Some(format!("review and push {branch}, then `ralph run {source}` closes the issues"))
        }
        Outcome::NeedsPerson if state.board.cards.iter().any(|card| card.held.is_some()) => Some(format!(
            "verify the work on {branch}, close its issue, then `ralph resume {}`",
            quoted(&state.start.name)
        )),
        _ => None,
    }
}
