//! What happens on the forge, as text.

use super::Line;
use crate::output::{
    Tone::{Bad, Faint, Good, Plain, Warning},
    one_line, quoted,
};
use ralph_engine::{
    Outcome, State,
    delivery::{DeliveryEvent, MergeCondition, PullRequest},
    text::some_of,
};

pub fn lines(event: &DeliveryEvent) -> Vec<Line> {
    vec![match event {
        DeliveryEvent::Pushed { remote, branch, commit } => {
            (Plain, format!("  pushed {commit:.8} to {remote}/{branch}"))
        }
        DeliveryEvent::Opened(pull) => (Good, format!("  opened {}", link(pull))),
        DeliveryEvent::Updated(pull) => (Plain, format!("  updated {}", link(pull))),
        DeliveryEvent::Waiting { commit, reason } => (Faint, format!("  waiting on {commit:.8}: {reason}")),
        DeliveryEvent::CiFinished { commit, passed, checks } => {
            let (tone, word) = if *passed { (Good, "passed") } else { (Bad, "failed") };
            (tone, format!("  CI {word} on {commit:.8}: {}", some_of(checks)))
        }
        DeliveryEvent::RepairAdded { task, .. } => (Warning, format!("  added {}: {}", task.id, task.title)),
        DeliveryEvent::BaseMoved { base, commit } => {
            (Warning, format!("  {base} moved to {commit:.8}; merging it in, to check the work again"))
        }
        DeliveryEvent::ConflictDropped { .. } => (Faint, "  the merge with conflicts is no longer pending".to_owned()),
        DeliveryEvent::Answered { commit, .. } => (Plain, format!("  answered a review comment with {commit:.8}")),
        DeliveryEvent::Merged(merged) => (Good, format!("  merged into {} as {:.8}", merged.base, merged.commit)),
        _ => return Vec::new(),
    }]
}

fn link(pull: &PullRequest) -> String {
    format!("{}{}", one_line(&pull.url, 300), if pull.draft { " (a draft)" } else { "" })
}

/// For the closing summary and `ralph status`.
pub fn standing(state: &State) -> Vec<Line> {
    let delivery = &state.delivery;
    let mut lines = Vec::from_iter(match (&delivery.merged, &delivery.pull) {
        (Some(merged), _) => Some((Good, format!("  merged   {} into {}", one_line(&merged.url, 300), merged.base))),
        (None, pull) => pull.as_ref().map(|pull| (Plain, format!("  pull     {}", link(pull)))),
    });
    lines.extend(state.ending.iter().filter(|_| delivery.held).map(|ending| (Plain, format!("  {}", ending.hint))));
    lines
}

pub fn next_command(state: &State) -> Option<String> {
    let (delivery, outcome) = (&state.delivery, state.ending.as_ref()?.outcome);
    let resume = format!("`ralph resume {}`", quoted(&state.start.name));
    // A task from the forge has no box to tick, and a new run asks the forge again.
    let held: Vec<_> = state.board.cards.iter().filter(|card| card.held.is_some()).collect();
    match (&delivery.merged, &delivery.pull) {
        _ if delivery.held => Some(resume),
        _ if !held.is_empty() && held.iter().all(|card| card.cause.is_some()) => {
            Some(format!("see to it on the branch or the pull request, then {resume}"))
        }
        _ if outcome != Outcome::Completed => None,
        // The last run ended before the merge, and a person has since cleared the way.
        (None, _) if state.settings().delivery.merge_condition != MergeCondition::None && delivery.pull.is_some() => {
            Some(resume)
        }
        (Some(merged), _) if state.start.worktree.is_some() => Some(format!("`git pull` on {}", merged.base)),
        (Some(merged), _) => Some(format!("see what was merged with `git show {:.8}`", merged.commit)),
        (None, pull) => pull.as_ref().map(|pull| format!("review {}", one_line(&pull.url, 300))),
    }
}
