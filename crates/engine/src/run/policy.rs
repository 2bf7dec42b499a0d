//! What comes next, as a pure function of the recorded state.

use crate::{
    model::{Attempt, Board, Card, Ending, FailedBy, Held, Outcome, Settings, State, Worked},
    text,
};
use jiff::Timestamp;
use ralph_plan::Status;
use std::{cell::LazyCell, collections::HashSet};

/// So many blocked tasks, or calls that failed before any work, in a row end the run.
const IN_A_ROW: usize = 3;
const EMPTY_LOOKS: u32 = 2;

#[derive(Debug, PartialEq)]
pub(crate) enum Next {
    /// Run a task's own check before any work.
    Precheck(String),
    Attempt(Attempt),
    /// Run the gates, and land what passes.
    Prove(Worked),
    /// Give tasks up, each with its reason.
    Block(Vec<(String, String)>),
    Reflect,
    Sweep,
    LookForWork,
    Stop,
    Finish(Ending),
}

pub(crate) fn next(state: &State, now: Timestamp, stopping: bool) -> Next {
    let (board, settings) = (&state.board, state.settings());
    if let Some(worked) = &board.worked {
        return Next::Prove(worked.clone());
    }
    let hopeless = hopeless(state);
    if !hopeless.is_empty() {
        return Next::Block(hopeless);
    }
    let batch = pick(board, settings);
    let looking = settings.forever && board.run.empty_looks < EMPTY_LOOKS && all_landed(board);
    match (batch.is_empty(), board.run.swept) {
        (true, false) => return Next::Sweep,
        (true, true) if !looking => return Next::Finish(verdict(state)),
        _ if stopping => return Next::Stop,
        _ => {}
    }
    if let Some(ending) = why_not_go_on(state, now) {
        return Next::Finish(ending);
    }
    if batch.is_empty() {
        return Next::LookForWork;
    }
    if let Some(card) = batch.iter().find(|card| card.was_red.is_none() && !card.task.checks.is_empty()) {
        return Next::Precheck(card.task.id.clone());
    }
    let due = settings.reflect_every > 0 && board.iteration - board.reflected_at >= settings.reflect_every;
    if due { Next::Reflect } else { Next::Attempt(attempt(&batch, board.iteration + 1, settings)) }
}

/// The open tasks whose dependencies are met, the next one first.
pub fn ready(board: &Board) -> Vec<&Card> {
    let unmet = LazyCell::new(|| -> HashSet<&str> {
        board.cards.iter().filter(|card| card.is_open() && !card.has_landed()).map(|card| &*card.task.id).collect()
    });
    let is_ready = |card: &&Card| {
        card.is_open() && card.held.is_none() && !card.task.depends_on.iter().any(|id| unmet.contains(id.as_str()))
    };
    let mut ready: Vec<&Card> = board.cards.iter().filter(is_ready).collect();
    // Kept work is finished before anything else, and what is broken is mended before anything is built on it.
    let urgency = |card: &Card| (!board.in_hand.contains(&card.task.id), !(card.repair || card.reopened));
    let priority = |card: &Card| card.task.priority.unwrap_or(f64::INFINITY);
    ready.sort_by(|a, b| urgency(a).cmp(&urgency(b)).then(priority(a).total_cmp(&priority(b))));
    ready
}

/// The tasks for one attempt.
pub(super) fn pick<'a>(board: &'a Board, settings: &Settings) -> Vec<&'a Card> {
    let mut ready = ready(board).into_iter();
    let Some(first) = ready.next() else { return Vec::new() };
    let in_hand = |card: &Card| board.in_hand.contains(&card.task.id);
    let joins = |card: &&Card| {
        !(first.repair || card.repair) && card.task.agent == first.task.agent && in_hand(card) == in_hand(first)
    };
    [first].into_iter().chain(ready.filter(joins)).take(settings.items_per_iteration.max(1)).collect()
}

pub(super) fn attempt(batch: &[&Card], iteration: u32, settings: &Settings) -> Attempt {
    let last_chance = batch.iter().any(|card| card.stalled || card.failures + 1 >= settings.max_attempts);
    let escalate = settings.escalate.as_ref().filter(|_| last_chance);
    Attempt {
        iteration,
        tasks: batch.iter().map(|card| card.task.id.clone()).collect(),
        number: batch.iter().map(|card| card.attempts).max().unwrap_or(0) + 1,
        agent: escalate.or(batch[0].task.agent.as_ref()).unwrap_or(settings.worker_for(iteration)).clone(),
        escalated: escalate.is_some(),
    }
}

/// The tasks to give up, each with its reason.
pub(super) fn hopeless(state: &State) -> Vec<(String, String)> {
    let given_up = |card: &Card| Some((card.task.id.clone(), why_block(card, state.settings())?));
    state.board.cards.iter().filter_map(given_up).filter(|(task, _)| !state.jobs.holds(task)).collect()
}

fn why_block(card: &Card, settings: &Settings) -> Option<String> {
    let (_, failure) = card.last_failure.as_ref().filter(|_| card.is_open() && card.held.is_none())?;
    let summary = &failure.summary;
    // A host has a person beside it, and its files are never rolled back. Only the iteration limit ends its tries.
    if settings.hosted.is_some() {
        None
    } else if card.failures > 0 && failure.by == FailedBy::GivingUp {
        Some(summary.clone())
    } else if card.failures >= settings.max_attempts || card.escalated {
        Some(format!("{summary} (after {})", text::count(card.failures, "attempt")))
    } else if card.stalled && settings.escalate.is_none() {
        Some(format!("{summary} (stalled: the same files failed the same way twice)"))
    } else {
        None
    }
}

pub(super) fn why_not_go_on(state: &State, now: Timestamp) -> Option<Ending> {
    let run = &state.board.run;
    if let Some(message) = run.misfires.get(IN_A_ROW - 1) {
        return Some(Ending {
            outcome: Outcome::CannotRun,
            reason: format!("the agent failed {IN_A_ROW} times in a row before doing any work: {message}"),
            hint: "Check the agent's command and model name, then run again. No task was blamed.".to_owned(),
            limit: None,
        });
    }
    if run.blocked_in_a_row as usize >= IN_A_ROW {
        return Some(Ending::new(Outcome::Stalled, format!("{IN_A_ROW} tasks in a row were blocked")));
    }
    // Each turn of a hosted loop is a run of its own.
    let used = if state.settings().hosted.is_some() { state.board.iteration } else { run.iterations };
    let iterations = state.settings().limits.iterations.filter(|&most| used >= most);
    state.budget_ending(now).or(iterations.map(|most| crate::model::Limit::MaxIterations.reached(most)))
}

pub(super) fn all_landed(board: &Board) -> bool {
    board.cards.iter().all(|card| card.has_landed() || card.task.status == Status::Skipped)
}

/// How a run ends when there is nothing left to try.
fn verdict(state: &State) -> Ending {
    let board = &state.board;
    let in_doubt = state.opinions.unverified.as_ref().filter(|_| !state.settings().acceptance.is_empty());
    let count =
        |held: fn(&Held) -> bool| board.cards.iter().filter(|card| card.held.as_ref().is_some_and(held)).count();
    let (blocked, unverified) =
        (count(|h| matches!(h, Held::Blocked { .. })), count(|h| matches!(h, Held::NeedsPerson(_))));
    if !all_landed(board) {
        Ending::new(Outcome::Blocked, format!("{} blocked", text::count(blocked, "task")))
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
            0 => "every task is proven done".to_owned(),
            ticked => format!("every task is done; {} with no check came already ticked", text::count(ticked, "task")),
        };
        Ending::new(Outcome::Completed, reason)
    }
}

#[cfg(test)]
#[path = "policy_tests.rs"]
mod tests;
