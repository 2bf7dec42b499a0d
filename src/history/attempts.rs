//! Every attempt of a loop, with its gates, its cost and how it ended.

use super::{add_share, tasks::Tasks};
use ralph_agent::Role;
use ralph_engine::{
    Entry, Event, Spent,
    event::{Attempt, Failure, GateKind, GateResult},
    jobs::JobEvent,
};
use std::collections::HashMap;

#[derive(Default)]
pub struct Attempts {
    by_iteration: HashMap<u32, AttemptHistory>,
    /// The iteration that each job is working on.
    under_way: HashMap<Option<u32>, u32>,
    /// The iteration that the merge queue made each tree for.
    merged: HashMap<String, u32>,
}

/// Its tasks are given by their positions in [`Tasks`].
pub struct AttemptHistory {
    pub attempt: Attempt,
    pub job: Option<u32>,
    pub tasks: Vec<usize>,
    pub spent: Spent,
    pub gates: Vec<GateResult>,
    pub failures: Vec<(usize, Failure)>,
    pub landed: Vec<usize>,
    /// Why the worker's call failed before it did any work.
    pub misfire: Option<String>,
    /// Whether another attempt at the same tasks was chosen.
    pub passed_over: bool,
}

impl Attempts {
    pub fn get(&self, iteration: u32) -> Option<&AttemptHistory> {
        self.by_iteration.get(&iteration)
    }

    /// The attempt that an event belongs to. Calls do not say, nor do gates in older journals, so there it is inferred.
    pub(super) fn iteration_of(&self, entry: &Entry) -> Option<u32> {
        let under_way = self.under_way.get(&entry.job);
        let inferred = match &entry.event {
            Event::CallFinished { role: Role::Planner | Role::Reflect, .. } => None,
            Event::GateFinished(result) => match result.gate {
                GateKind::Setup | GateKind::Baseline | GateKind::Precheck | GateKind::FinalCheck => None,
                _ => under_way.or_else(|| entry.job.and(self.merged.get(&result.tree))),
            },
            _ => under_way,
        };
        entry.attempt.or(inferred.copied())
    }

    /// `iteration` is the attempt that the entry belongs to.
    pub(super) fn apply(&mut self, entry: &Entry, iteration: Option<u32>, tasks: &Tasks) {
        match (&entry.event, iteration.and_then(|iteration| self.by_iteration.get_mut(&iteration))) {
            (Event::AttemptStarted(attempt), _) => self.start(attempt, entry.job, tasks.positions(&attempt.tasks)),
            (Event::CallFinished { usage, .. }, Some(attempt)) => add_share(&mut attempt.spent, usage, 1),
            (Event::GateFinished(result), Some(attempt)) => attempt.gates.push((**result).clone()),
            (Event::AttemptFailed { iteration, tasks: ids, failure, .. }, _) => {
                let failures = tasks.positions(ids).into_iter().map(|task| (task, failure.clone()));
                self.end(*iteration, |attempt| attempt.failures.extend(failures));
            }
            (Event::AttemptMisfired { iteration, message }, _) => {
                self.end(*iteration, |attempt| attempt.misfire = Some(message.clone()));
            }
            (Event::Job(JobEvent::Finished(result)), _) => self.end(result.iteration, |_| {}),
            (Event::Job(JobEvent::Settled { iterations, chosen }), _) => {
                for &iteration in iterations {
                    self.end(iteration, |attempt| attempt.passed_over = Some(iteration) != *chosen);
                }
            }
            (Event::Job(JobEvent::Merged { iteration, tree, .. }), _) => {
                self.merged.insert(tree.clone(), *iteration);
            }
            _ => {}
        }
    }

    fn start(&mut self, attempt: &Attempt, job: Option<u32>, tasks: Vec<usize>) {
        let (spent, gates, failures, landed, misfire, passed_over) = Default::default();
        let history = AttemptHistory {
            attempt: attempt.clone(),
            job,
            tasks,
            spent,
            gates,
            failures,
            landed,
            misfire,
            passed_over,
        };
        self.under_way.insert(job, attempt.iteration);
        self.by_iteration.insert(attempt.iteration, history);
    }

    /// Frees the attempt's job, and has `record` say how the attempt ended.
    pub(super) fn end(&mut self, iteration: u32, record: impl FnOnce(&mut AttemptHistory)) {
        self.under_way.retain(|_, other| *other != iteration);
        if let Some(attempt) = self.by_iteration.get_mut(&iteration) {
            record(attempt);
        }
    }
}
