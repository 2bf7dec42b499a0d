//! What becomes of the work of jobs: the best of the rivals joins the merge queue, and lands from its head.
//!
//! The queue speculates: each change is merged and checked on top of all those ahead of it, at once, each in its own
//! job. A failure counts only at the head of the queue, where all that is beneath it has landed.

use super::{Capacity, Step};
use crate::model::{
    Decision, State,
    jobs::{Flight, Merge},
};
use std::collections::BTreeSet;

pub(super) fn next(state: &State, capacity: &Capacity) -> Option<Step> {
    finished_round(state).map(Step::Settle).or_else(|| move_queue(state, capacity))
}

/// The same, where a merged tree is checked only while every other job is idle.
pub(super) fn next_alone(state: &State, capacity: &Capacity) -> Option<Step> {
    let is_quiet = state.jobs.flights.is_empty() && capacity.idle.len() == capacity.size;
    next(state, capacity).filter(|step| is_quiet || !matches!(step, Step::Merge { .. }))
}

/// The rivals for some tasks, once they have all finished, best first.
fn finished_round(state: &State) -> Option<Vec<Flight>> {
    let flights = || state.jobs.flights.values();
    let rivals = |of: &Flight| flights().filter(|other| other.attempt.tasks == of.attempt.tasks).collect::<Vec<_>>();
    let mut round = flights().map(rivals).find(|round| round.iter().all(|flight| flight.result.is_some()))?;
    round.sort_by_key(|flight| std::cmp::Reverse(merit(flight)));
    Some(round.into_iter().cloned().collect())
}

/// More tasks passed, no doubt, the grade, the judge's score, then the smaller change. Among failures, one that left work.
fn merit(flight: &Flight) -> impl Ord + use<> {
    let result = flight.result.as_ref();
    let passed = result.and_then(|result| result.vouched.as_ref()).map(|vouched| {
        let mut verdicts = vouched.tasks.iter().filter_map(|(_, verdict)| verdict.as_ref()).chain(&vouched.review);
        let sure = verdicts.all(|verdict| verdict.decision == Decision::Met);
        (
            vouched.tasks.len(),
            sure,
            vouched.grades.values().min().copied(),
            vouched.score.map(|score| (score * 100.0) as u32),
            std::cmp::Reverse(vouched.size),
        )
    });
    let tried = result.map(|result| (result.work.is_some(), result.misfire.is_none(), result.refused.is_empty()));
    (passed, tried)
}

fn move_queue(state: &State, Capacity { idle, checkers, .. }: &Capacity) -> Option<Step> {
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
pub(super) fn free<'a>(state: &'a State, idle: &'a BTreeSet<u32>) -> impl DoubleEndedIterator<Item = &'a u32> {
    let jobs = &state.jobs;
    let taken = move |job| jobs.flights.values().any(|f| f.job == job) || jobs.queue.iter().any(|q| q.job == job);
    idle.iter().filter(move |&&job| !taken(job))
}
