//! What comes next, as a pure function of the recorded state.

mod endings;
mod queue;
#[cfg(test)]
mod tests;

pub(crate) use endings::{verdict, why_not_go_on};

use crate::model::{
    Attempt, Board, Card, Ending, Settings, State, Worked,
    jobs::{Flight, Queued},
};
use jiff::Timestamp;
use std::{
    cell::LazyCell,
    collections::{BTreeSet, HashSet},
};

/// The number of the job that is the loop's own checkout.
pub(crate) const CHECKOUT: u32 = 0;
/// With `--forever`, the run ends once the planner has found nothing so many times in a row.
const EMPTY_LOOKS: u32 = 2;
/// After so many conflicts a task runs with nothing beside it.
const MOST_CONFLICTS: u32 = 2;

#[derive(Debug, PartialEq)]
pub(crate) enum Step {
    /// Run a task's own check in the checkout, before any work.
    Precheck(String),
    /// Start attempts at the same tasks, each in the job of that number.
    Start(Vec<(u32, Attempt)>),
    /// Put the work in the checkout through the gates, and land what passes.
    Prove(Worked),
    /// Choose among the finished attempts of jobs at the same tasks. The best is first.
    Settle(Vec<Flight>),
    /// Replay queued work on the tree `under`, or else on the branch, and have `job` check the result.
    Merge {
        queued: Queued,
        on: Vec<u32>,
        under: Option<String>,
        job: u32,
    },
    /// Land the head of the merge queue.
    Land(Queued),
    /// Send the head of the merge queue back for another attempt.
    Return(Queued),
    /// Give tasks up, each with its reason.
    Block(Vec<(String, String)>),
    Reflect,
    /// Merge the base into the branch.
    Sync,
    Sweep,
    LookForWork,
    /// Wait for a job to finish.
    Wait,
    Stop,
    Finish(Ending),
}

impl Step {
    /// Whether it writes in the loop's own checkout, as landing does and as a failure does to the log.
    pub fn touches_checkout(&self) -> bool {
        match self {
            Self::Start(attempts) => attempts.iter().any(|(job, _)| *job == CHECKOUT),
            Self::Settle(round) => round.iter().flat_map(|flight| &flight.result).any(|it| !it.refused.is_empty()),
            Self::Merge { .. } | Self::Wait => false,
            _ => true,
        }
    }
}

/// The jobs that an executor has.
pub(crate) struct Capacity {
    pub idle: BTreeSet<u32>,
    /// How many there are, idle or not.
    pub size: usize,
    /// When the attempts run on other machines, these idle jobs run the merge queue's checks here.
    pub checkers: Option<BTreeSet<u32>>,
}

impl Capacity {
    pub fn checkout() -> Self {
        Self { idle: BTreeSet::from([CHECKOUT]), size: 1, checkers: None }
    }

    pub fn is_checkout(&self) -> bool {
        self.idle.contains(&CHECKOUT)
    }
}

pub(crate) fn next(state: &State, now: Timestamp, stopping: bool, capacity: &Capacity) -> Step {
    let board = &state.board;
    if let Some(worked) = &board.worked {
        return Step::Prove(worked.clone());
    }
    let is_busy = state.jobs.attempts().next().is_some() || capacity.idle.len() < capacity.size;
    match before_more_work(state) {
        Some(_) if is_busy => {
            let next = if state.settings().metric().is_some() { queue::next_alone } else { queue::next };
            return next(state, capacity).unwrap_or(Step::Wait);
        }
        Some(step) => return step,
        None => {}
    }
    // Work that an earlier run left in the checkout is finished there, before any job starts.
    let is_in_hand = |card: &Card| card.is_open() && board.in_hand.contains(&card.task.id);
    if capacity.is_checkout() || board.cards.iter().any(is_in_hand) {
        return new_work(state, now, stopping, &Capacity::checkout()).unwrap_or_else(|| no_work(state, now, stopping));
    }
    // Work in the queue is measured, which nothing else may disturb.
    if state.settings().metric().is_some() && !state.jobs.queue.is_empty() {
        return queue::next_alone(state, capacity).unwrap_or(Step::Wait);
    }
    match (queue::next(state, capacity), new_work(state, now, stopping, capacity)) {
        // Landings go one at a time, and the job that one has freed does not stand idle through the rest.
        (Some(Step::Land(_)), Some(start @ Step::Start(_))) => start,
        (Some(step), _) | (None, Some(step)) => step,
        (None, None) if is_busy => Step::Wait,
        (None, None) => no_work(state, now, stopping),
    }
}

/// A merge of the base, or the checks on one. Either waits for the attempts that are under way.
fn before_more_work(state: &State) -> Option<Step> {
    let board = &state.board;
    if board.sync_is_due && state.delivery.conflict.is_none() {
        return Some(Step::Sync);
    }
    (board.merge_is_unchecked && !ready(board).into_iter().any(is_mending)).then_some(Step::Sweep)
}

fn is_mending(card: &Card) -> bool {
    card.repair || card.reopened
}

/// The ready tasks that this run is for.
fn due(state: &State) -> Vec<&Card> {
    let mut ready = ready(&state.board);
    ready.retain(|card| !state.settings().only_syncs || is_mending(card));
    ready
}

/// New attempts, or what has to come before them.
fn new_work(state: &State, now: Timestamp, stopping: bool, capacity: &Capacity) -> Option<Step> {
    let (board, settings) = (&state.board, state.settings());
    let hopeless = endings::hopeless(state);
    if !hopeless.is_empty() {
        return Some(Step::Block(hopeless));
    }
    let left = settings.limits.iterations.map_or(u32::MAX, |most| most.saturating_sub(board.run.iterations));
    let rivals = (settings.best_of.min(left) as usize).min(capacity.size).max(1);
    let free: Vec<u32> = queue::free(state, &capacity.idle).copied().take(rivals).collect();
    if stopping || free.len() < rivals || why_not_go_on(state, now).is_some() {
        return None;
    }
    let ready = if capacity.is_checkout() { due(state) } else { ready_beside_others(state) };
    let batch = batch(state, ready);
    if batch.is_empty() {
        return None;
    }
    // A job runs these checks itself, at the start of its attempt.
    if let Some(card) = batch.iter().find(|card| capacity.is_checkout() && card.needs_precheck()) {
        return Some(Step::Precheck(card.task.id.clone()));
    }
    // Jobs get through attempts that many times faster, and the queue waits while the note is written.
    let period = settings.reflect_every.saturating_mul(settings.job_count());
    if period > 0 && board.iteration - board.reflected_at >= period {
        return Some(Step::Reflect);
    }
    let iterations = board.iteration + 1..;
    let mut attempts: Vec<_> = free.into_iter().zip(iterations.map(|n| attempt(&batch, n, settings))).collect();
    if state.jobs.needs_no_call(&attempts[0].1) {
        // The work only lacks its gates, so this is still the attempt that made it.
        attempts.truncate(1);
        attempts[0].1.number = attempts[0].1.number.saturating_sub(1).max(1);
    }
    Some(Step::Start(attempts))
}

/// What is left to do when nothing runs and no attempt can start.
fn no_work(state: &State, now: Timestamp, stopping: bool) -> Step {
    let board = &state.board;
    let looking = state.settings().forever && board.run.empty_looks < EMPTY_LOOKS && board.has_all_landed();
    match (due(state).is_empty(), board.run.swept) {
        (true, false) => Step::Sweep,
        (true, true) if state.settings().only_syncs => Step::Finish(endings::of_sync(state)),
        (true, true) if !looking => Step::Finish(endings::verdict(state)),
        _ if stopping => Step::Stop,
        _ => why_not_go_on(state, now).map_or(Step::LookForWork, Step::Finish),
    }
}

/// Whether a run would have something to do.
pub fn has_work(board: &Board) -> bool {
    board.sync_is_due || !ready(board).is_empty()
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
    if board.is_broken_by_merge() {
        ready.retain(|card| is_mending(card));
    }
    // Kept work is finished before anything else, and what is broken is mended before anything is built on it.
    let urgency = |card: &Card| (!board.in_hand.contains(&card.task.id), !is_mending(card));
    let priority = |card: &Card| card.task.priority.unwrap_or(f64::INFINITY);
    ready.sort_by(|a, b| urgency(a).cmp(&urgency(b)).then(priority(a).total_cmp(&priority(b))));
    ready
}

/// The ready tasks that may start beside the attempts that are under way.
fn ready_beside_others(state: &State) -> Vec<&Card> {
    let (jobs, mut ready) = (&state.jobs, due(state));
    let first_group = ready.iter().filter_map(|card| card.task.parallel_group).min();
    ready.retain(|card| card.task.parallel_group.is_none_or(|group| Some(group) == first_group));
    // A repair runs alone, so that nothing is built on what is broken.
    let runs_alone = |card: &&&Card| {
        is_mending(card) || jobs.conflicts.get(&card.task.id).is_some_and(|&count| count >= MOST_CONFLICTS)
    };
    match ready.iter().find(runs_alone) {
        Some(&card) if jobs.attempts().next().is_none() => vec![card],
        Some(_) => Vec::new(),
        None => ready.into_iter().filter(|card| !jobs.holds(&card.task.id)).collect(),
    }
}

/// The tasks for one attempt: the first that is ready, and those with the same agent and the same work behind them.
pub(crate) fn batch<'a>(state: &'a State, ready: Vec<&'a Card>) -> Vec<&'a Card> {
    let background = |card: &'a Card| {
        let kept = state.jobs.kept.get(&card.task.id).map(|kept| &kept.work.commit);
        (&card.task.agent, state.board.in_hand.contains(&card.task.id), kept, &card.resume_from)
    };
    let mut ready = ready.into_iter();
    let Some(first) = ready.next() else { return Vec::new() };
    let joins = |card: &&'a Card| !(first.repair || card.repair) && background(card) == background(first);
    [first].into_iter().chain(ready.filter(joins)).take(state.settings().items_per_iteration.max(1)).collect()
}

fn attempt(batch: &[&Card], iteration: u32, settings: &Settings) -> Attempt {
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
