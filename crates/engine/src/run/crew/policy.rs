//! What comes next when attempts run side by side, as a pure function of the recorded state.
//!
//! The queue speculates: each change is merged and checked on top of all those ahead of it, at once, each in its own
//! job. A failure counts only at the head of the queue, where all that is beneath it has landed.

use crate::{
    model::{
        Attempt, Card, Decision, State,
        jobs::{Flight, Merge, Queued},
    },
    run::policy::{self, Next},
};
use jiff::Timestamp;
use std::collections::BTreeSet;

/// After so many conflicts a task runs with nothing beside it.
pub(super) const MOST_CONFLICTS: u32 = 2;

#[derive(Debug, PartialEq)]
pub(super) enum Step {
    /// Choose among the rivals for some tasks. The best is first.
    Settle(Vec<Flight>),
    /// Replay queued work on `under`, or else on the tip, and have `job` check the result.
    Merge {
        queued: Queued,
        on: Vec<u32>,
        under: Option<String>,
        job: u32,
    },
    Land(Queued),
    Return(Queued),
    /// Start attempts at the same tasks, each in its job.
    Dispatch(Vec<(u32, Attempt)>),
    Await,
    /// A step that needs no job.
    Alone(Next),
}

impl Step {
    /// Whether it writes in the loop's own checkout, as landing does and as a failure does to the log.
    pub fn touches_checkout(&self) -> bool {
        match self {
            Self::Settle(round) => {
                round.iter().flat_map(|flight| &flight.result).any(|result| !result.refused.is_empty())
            }
            Self::Land(_) | Self::Return(_) | Self::Alone(_) => true,
            Self::Merge { .. } | Self::Dispatch(_) | Self::Await => false,
        }
    }
}

/// The jobs that are not running anything now.
pub(super) struct Idle {
    pub jobs: BTreeSet<u32>,
    /// How many jobs there are, idle or not.
    pub out_of: usize,
    /// When the attempts run on other machines, these jobs run the queue's checks here.
    pub checkers: Option<BTreeSet<u32>>,
}

pub(super) fn next(state: &State, now: Timestamp, stopping: bool, hands: &Idle) -> Step {
    let (board, jobs) = (&state.board, &state.jobs);
    let alone = || Step::Alone(policy::next(state, now, stopping));
    // A run with one job left work in the checkout itself, and that is finished first.
    if board.worked.is_some() || board.cards.iter().any(|card| card.is_open() && board.in_hand.contains(&card.task.id))
    {
        return alone();
    }
    let quiet = jobs.attempts().next().is_none();
    let queue = finished_round(state).map(Step::Settle).or_else(|| move_queue(state, hands));
    match (queue, take_on_work(state, now, stopping, hands)) {
        // Landings go one at a time, and the job that one has freed does not stand idle through the rest.
        (Some(Step::Land(_)), Some(dispatch @ Step::Dispatch(_))) => dispatch,
        (Some(step), _) | (None, Some(step)) => step,
        (None, None) if quiet && hands.jobs.len() == hands.out_of => alone(),
        (None, None) => Step::Await,
    }
}

/// New attempts, or what has to come before them.
fn take_on_work(state: &State, now: Timestamp, stopping: bool, hands: &Idle) -> Option<Step> {
    let (board, settings) = (&state.board, state.settings());
    let hopeless = policy::hopeless(state);
    if !hopeless.is_empty() {
        return Some(Step::Alone(Next::Block(hopeless)));
    }
    if stopping || policy::why_not_go_on(state, now).is_some() {
        return None;
    }
    let attempts = dispatch(state, &hands.jobs, hands.out_of)?;
    // Jobs get through attempts that many times faster, and the queue waits while the note is written.
    let period = settings.reflect_every.saturating_mul(settings.job_count());
    let is_due = period > 0 && board.iteration - board.reflected_at >= period;
    Some(if is_due { Step::Alone(Next::Reflect) } else { Step::Dispatch(attempts) })
}

/// The rivals for some tasks, once they have all finished, best first.
fn finished_round(state: &State) -> Option<Vec<Flight>> {
    let flights = || state.jobs.flights.values();
    let rivals = |of: &Flight| flights().filter(|other| other.attempt.tasks == of.attempt.tasks).collect::<Vec<_>>();
    let mut round = flights().map(rivals).find(|round| round.iter().all(|flight| flight.result.is_some()))?;
    round.sort_by_key(|flight| std::cmp::Reverse(merit(flight)));
    Some(round.into_iter().cloned().collect())
}

/// More tasks proven, no doubt, the judge's score, then the smaller change. Among failures, one that left work.
fn merit(flight: &Flight) -> impl Ord + use<> {
    let result = flight.result.as_ref();
    let passed = result.and_then(|result| result.vouched.as_ref()).map(|vouched| {
        let mut verdicts = vouched.tasks.iter().filter_map(|(_, verdict)| verdict.as_ref()).chain(&vouched.review);
        let sure = verdicts.all(|verdict| verdict.decision == Decision::Met);
        (vouched.tasks.len(), sure, vouched.score.map(|score| (score * 100.0) as u32), std::cmp::Reverse(vouched.size))
    });
    let tried = result.map(|result| (result.work.is_some(), result.misfire.is_none(), result.refused.is_empty()));
    (passed, tried)
}

fn move_queue(state: &State, Idle { jobs: idle, checkers, .. }: &Idle) -> Option<Step> {
    let (mut on, mut under) = (Vec::new(), None);
    let gating = state.board.gating_checks(state.settings());
    for (place, queued) in state.jobs.queue.iter().enumerate() {
        // A check may have begun to gate since this one's ran.
        let enough =
            |merge: &&Merge| !matches!(&merge.outcome, Some(Ok(passed)) if gating.iter().any(|c| !passed.contains(c)));
        let Some(merge) = queued.merge.as_ref().filter(|merge| merge.on == on).filter(enough) else {
            if let Some(checkers) = checkers {
                return Some(Step::Merge { queued: queued.clone(), on, under, job: *checkers.first()? });
            }
            let job = idle.get(&queued.job).or_else(|| free(state, idle).next_back()).copied();
            // With fewer jobs than when the work was queued, the head may have to borrow one.
            let job = job.or_else(|| idle.first().copied().filter(|_| state.jobs.flights.is_empty() && place == 0))?;
            return Some(Step::Merge { queued: queued.clone(), on, under, job });
        };
        match &merge.outcome {
            Some(Ok(_)) if place == 0 => return Some(Step::Land(queued.clone())),
            Some(Err(_)) if place == 0 => return Some(Step::Return(queued.clone())),
            Some(Err(_)) => {}
            _ => {
                on.push(queued.attempt.iteration);
                under = Some(merge.tree.clone());
            }
        }
    }
    None
}

/// A job stays with its work until that has landed, so that the queue never waits for a long attempt.
fn free<'a>(state: &'a State, idle: &'a BTreeSet<u32>) -> impl DoubleEndedIterator<Item = &'a u32> {
    let jobs = &state.jobs;
    let taken = move |job| jobs.flights.values().any(|f| f.job == job) || jobs.queue.iter().any(|q| q.job == job);
    idle.iter().filter(move |&&job| !taken(job))
}

fn dispatch(state: &State, idle: &BTreeSet<u32>, size: usize) -> Option<Vec<(u32, Attempt)>> {
    let (board, jobs, settings) = (&state.board, &state.jobs, state.settings());
    let free: Vec<u32> = free(state, idle).copied().collect();
    let left = settings.limits.iterations.map_or(u32::MAX, |most| most.saturating_sub(board.run.iterations));
    let mut rivals = (settings.best_of.min(left) as usize).min(size).max(1);
    if free.len() < rivals {
        return None;
    }
    // What is broken is mended before anything is built on it.
    let needs_quiet = |card: &Card| {
        card.repair || card.reopened || jobs.conflicts.get(&card.task.id).is_some_and(|&count| count >= MOST_CONFLICTS)
    };
    let mut ready = policy::ready(board);
    let first_group = ready.iter().filter_map(|card| card.task.parallel_group).min();
    ready.retain(|card| card.task.parallel_group.is_none_or(|group| Some(group) == first_group));
    match ready.iter().find(|card| needs_quiet(card)) {
        Some(&card) if jobs.attempts().next().is_none() => ready = vec![card],
        Some(_) => return None,
        None => ready.retain(|card| !jobs.holds(&card.task.id)),
    }
    // Tasks go together only if they have the same work behind them.
    let kept = |card: &Card| jobs.kept.get(&card.task.id).map(|kept| &kept.work.commit);
    let first = *ready.first()?;
    ready.retain(|card| card.task.agent == first.task.agent && kept(card) == kept(first));
    ready.truncate(settings.items_per_iteration.max(1));

    let attempt = |rival: usize| policy::attempt(&ready, board.iteration + 1 + rival as u32, settings);
    let mut attempts: Vec<Attempt> = (0..rivals).map(attempt).collect();
    if jobs.needs_no_call(&attempts[0]) {
        rivals = 1;
        attempts[0].number = attempts[0].number.saturating_sub(1).max(1);
    }
    Some(free.into_iter().zip(attempts).take(rivals).collect())
}

#[cfg(test)]
#[path = "policy_tests.rs"]
mod tests;
