//! When a task is given up, and when a run ends.

use crate::{
    model::{Card, Ending, FailedBy, Grade, Held, Limit, Outcome, Stage, State},
    text,
};
use jiff::Timestamp;

/// So many blocked tasks, or calls that failed before any work, in a row end the run.
const IN_A_ROW: usize = 3;
/// So do this many questions with no work landing between them.
const QUESTIONS_IN_A_ROW: u32 = 10;

/// The tasks to give up, each with its reason.
pub(super) fn hopeless(state: &State) -> Vec<(String, String)> {
    let given_up = |card: &Card| Some((card.task.id.clone(), why_block(card, state)?));
    state.board.cards.iter().filter_map(given_up).filter(|(task, _)| !state.jobs.holds(task)).collect()
}

fn why_block(card: &Card, state: &State) -> Option<String> {
    let (settings, misses) = (state.settings(), state.measures.misses);
    let card = Some(card).filter(|card| card.is_open() && card.held.is_none())?;
    if let Some(asked) = &card.feedback.question {
        return Some(asked.question.clone());
    }
    let is_step = settings.metric().is_some() && !card.repair;
    if is_step && misses >= settings.max_attempts {
        return Some(format!("no gain in {}", text::count(misses, "attempt")));
    }
    let (_, failure) = card.last_failure.as_ref()?;
    let summary = &failure.summary;
    // A host has a person beside it, and its files are never rolled back. Only the iteration limit ends its tries.
    if settings.hosted.is_some() {
        None
    } else if card.failures > 0 && matches!(failure.by, FailedBy::GivingUp | FailedBy::Impossible) {
        Some(summary.clone())
    } else if is_step {
        None
    } else if card.failures >= settings.max_attempts || card.escalated {
        Some(format!("{summary} (after {})", text::count(card.failures, "attempt")))
    } else if card.stalled && settings.escalate.is_none() {
        Some(format!("{summary} (stalled: the same files failed the same way twice)"))
    } else {
        None
    }
}

pub(crate) fn why_not_go_on(state: &State, now: Timestamp) -> Option<Ending> {
    let run = &state.board.run;
    if let Some(message) = run.misfires.get(IN_A_ROW - 1) {
        let reason = format!("the agent failed {IN_A_ROW} times in a row before doing any work: {message}");
        let hint = "Check the agent's command and model name, then run again. No task was blamed.";
        return Some(Ending::new(Outcome::CannotRun, reason).with_hint(hint));
    }
    if run.blocked_in_a_row as usize >= IN_A_ROW && state.settings().metric().is_none() {
        return Some(Ending::new(Outcome::Stalled, format!("{IN_A_ROW} tasks in a row were blocked")));
    }
    if run.asked_in_a_row >= QUESTIONS_IN_A_ROW {
        return Some(Ending::new(Outcome::Stalled, format!("{QUESTIONS_IN_A_ROW} tasks in a row asked a question")));
    }
    // Each turn of a hosted loop is a run of its own.
    let used = if state.settings().hosted.is_some() { state.board.iteration } else { run.iterations };
    let iterations = state.settings().limits.iterations.filter(|&most| used >= most);
    state.budget_ending(now).or(iterations.map(|most| Limit::MaxIterations.reached(most)))
}

/// How a run that only syncs ends. The plan's other tasks are not its concern.
pub(super) fn of_sync(state: &State) -> Ending {
    let base = state.board.run.synced_with.as_deref().unwrap_or("its base");
    let stuck = state.board.cards.iter().filter(|card| super::is_mending(card) && card.can_be_answered());
    match text::some_of(stuck.map(|card| &card.task.id)) {
        stuck if stuck.is_empty() => Ending::new(Outcome::Completed, format!("the branch is up to date with {base}")),
        stuck => Ending::new(Outcome::Blocked, format!("the merge of {base} could not be mended: see {stuck}")),
    }
}

/// How a loop that improves a number ends, unless a repair holds it up.
fn of_metric(state: &State) -> Option<Ending> {
    let (metric, measures, board) = (state.settings().metric()?, &state.measures, &state.board);
    let (first, best) = (measures.first()?, measures.best()?);
    if board.cards.iter().any(|card| card.repair && !card.has_landed()) {
        return None;
    }
    let course =
        if first == best { format!("the number is {best}") } else { format!("the number went from {first} to {best}") };
    let held = board.cards.iter().find_map(|card| match &card.held {
        Some(Held::Blocked { reason, .. }) => Some(reason),
        _ => None,
    });
    Some(match (metric.target, held) {
        (Some(target), _) if metric.is_reached(best) => {
            Ending::new(Outcome::Completed, format!("{course}, which meets the target of {target}"))
        }
        (Some(target), Some(why)) => Ending::new(Outcome::Blocked, format!("{course}, short of {target}: {why}")),
        (None, Some(why)) => Ending::new(Outcome::Blocked, format!("{course}: {why}")),
        (None, None) if measures.is_spent => {
            Ending::new(Outcome::Completed, format!("{course}, and then got no better"))
        }
        _ => Ending::new(Outcome::Paused, format!("{course}, and is to be measured again")),
    })
}

/// How a run ends when there is nothing left to try.
pub(crate) fn verdict(state: &State) -> Ending {
    let board = &state.board;
    let in_doubt = state.opinions.unverified.as_ref().filter(|_| !state.settings().acceptance.is_empty());
    let count = |stage| board.cards.iter().filter(|card| Stage::of(card) == stage).count();
    let (blocked, waiting, unverified) = (count(Stage::Blocked), count(Stage::Waiting), count(Stage::NeedsPerson));
    let asking = format!("{} waiting for an answer", text::count(waiting, "task"));
    if blocked == 0 && waiting > 0 {
        Ending::new(Outcome::NeedsPerson, asking)
    } else if let Some(ending) = of_metric(state).filter(|_| blocked > 0 || unverified == 0 && in_doubt.is_none()) {
        ending
    } else if !board.has_all_landed() {
        let asking = if waiting > 0 { format!(", and {asking}") } else { String::new() };
        Ending::new(Outcome::Blocked, format!("{} blocked{asking}", text::count(blocked, "task")))
    } else if unverified > 0 {
        Ending::new(
            Outcome::NeedsPerson,
            format!("{} landed that a person must verify", text::count(unverified, "task")),
        )
    } else if let Some(doubt) = in_doubt {
        let doubt = text::one_line(doubt, 500);
        Ending::new(Outcome::NeedsPerson, format!("a person must verify the acceptance criteria: {doubt}"))
    } else {
        let on_trust = |card: &&Card| card.has_landed() && !card.gated && card.task.checks.is_empty();
        let unproven = board.cards.iter().filter(|card| card.unproven).count();
        let reason = match board.cards.iter().filter(on_trust).count() {
            _ if unproven > 0 => {
                format!("every task is ticked; {} unproven, with no gate", text::count(unproven, "task"))
            }
            0 if board.progress().1 == 0 => "every task is skipped, so there was nothing to prove".to_owned(),
            0 if board.grades().all(Grade::is_proof) => "every task is proven done".to_owned(),
            0 => format!("every task is done: {}", Grade::tally(board.grades())),
            ticked => format!("every task is done; {} with no check came already ticked", text::count(ticked, "task")),
        };
        Ending::new(Outcome::Completed, reason)
    }
}
