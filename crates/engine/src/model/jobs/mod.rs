//! Attempts that run side by side, and the merge queue that they land through, folded from the events.

mod event;

#[doc(hidden)]
pub use Remote as Away;
pub use event::{JobEvent, Vouched, Work, Yield};

use crate::model::{Attempt, Board, Entry, Event, FailedBy, Failure, feedback::FeedbackEvent, same_work};
use ralph_plan::Task;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Jobs {
    /// By iteration, until each is settled.
    pub flights: BTreeMap<u32, Flight>,
    pub queue: Vec<Queued>,
    /// By task.
    pub kept: HashMap<String, Kept>,
    pub conflicts: HashMap<String, u32>,
    /// Refs of work that has landed or was carried on from.
    pub spent: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Flight {
    pub job: u32,
    pub attempt: Attempt,
    /// The worker's call has ended.
    pub worked: bool,
    pub restored: Vec<String>,
    /// The worker's, once it has given one.
    #[serde(default)]
    pub account: Option<String>,
    pub result: Option<Yield>,
    /// Its tasks were changed or removed meanwhile.
    pub void: bool,
    /// Set once it is sent to another machine. The field keeps the name that it was released with.
    pub away: Option<Remote>,
}

/// An attempt that was sent to another machine.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Remote {
    pub order: String,
    /// How many of its workers' events are in the journal.
    pub heard: u32,
}

impl Flight {
    /// Whether it is still out, which it stays when the loop's own process dies.
    pub fn is_remote(&self) -> bool {
        self.away.is_some() && self.result.is_none()
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Queued {
    /// Where its build is warm.
    pub job: u32,
    /// With only the tasks that passed.
    pub attempt: Attempt,
    pub work: Work,
    pub vouched: Vouched,
    pub merge: Option<Merge>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Merge {
    /// The queued iterations whose work is in `tree` and has not landed yet.
    pub on: Vec<u32>,
    pub tree: String,
    /// The project checks that passed, or why it cannot land. `None` until the checks have run.
    pub outcome: Option<Result<Vec<String>, Failure>>,
}

/// Work that has not passed, for a task's next attempt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Kept {
    pub work: Work,
    pub next: Resume,
    pub restored: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Resume {
    /// The gates have yet to see it, so no call is needed.
    Gate,
    CarryOn,
    /// It does not fit the tip. The prompt has its diff.
    Afresh,
}

impl Jobs {
    /// Whether a task is in flight or in the queue.
    pub fn holds(&self, task: &String) -> bool {
        self.attempts().any(|attempt| attempt.tasks.contains(task))
    }

    pub fn attempts(&self) -> impl Iterator<Item = &Attempt> {
        self.flights.values().map(|flight| &flight.attempt).chain(self.queue.iter().map(|queued| &queued.attempt))
    }

    /// The attempt that a job's worker or gates are busy with.
    pub fn flight_in(&self, job: u32) -> Option<&Flight> {
        self.flights.values().find(|flight| flight.job == job && flight.result.is_none())
    }

    /// Whether the events of `job` come from another machine.
    pub fn is_remote(&self, job: Option<u32>) -> bool {
        job.and_then(|job| self.flight_in(job)).is_some_and(Flight::is_remote)
    }

    pub fn needs_no_call(&self, attempt: &Attempt) -> bool {
        attempt.tasks.iter().all(|task| self.kept.get(task).is_some_and(|kept| kept.next == Resume::Gate))
    }

    /// Folds in an event, and passes it on to the board unless it is about a job's own workspace.
    pub(crate) fn apply(&mut self, entry: &Entry, board: &mut Board) {
        let flight = self.flights.values_mut().find(|flight| Some(flight.job) == entry.job && flight.is_remote());
        if let Some(away) = flight.and_then(|flight| flight.away.as_mut()) {
            away.heard += 1;
            // A worker's word is not proof, so no gate here is spared by its pass.
            if matches!(entry.event, Event::GateFinished(_)) {
                return;
            }
        }
        match (&entry.event, entry.job) {
            (Event::AttemptStarted(attempt), Some(job)) => return self.start(attempt, job, board),
            (Event::AttemptWorked { iteration, .. }, Some(_)) => {
                board.run.misfires.clear();
                return self.flights.get_mut(iteration).into_iter().for_each(|flight| flight.worked = true);
            }
            (Event::AttemptReported { iteration, account }, Some(_)) => {
                return self.flights.get_mut(iteration).into_iter().for_each(|f| f.account = Some(account.clone()));
            }
            (Event::FilesRestored { files }, Some(job)) => {
                let flight = self.flights.values_mut().find(|flight| flight.job == job && flight.result.is_none());
                return flight.into_iter().for_each(|f| f.restored.extend(files.iter().map(|file| file.path.clone())));
            }
            // It only tells. The tasks are blamed in the same step that frees them, which is `job.settled`.
            (Event::AttemptFailed { .. }, Some(_)) => return,
            (Event::Job(event), _) => self.follow(event, board),
            (Event::LoopStarted(_), _) => self.queue.iter_mut().for_each(|queued| queued.merge = None),
            (Event::LoopFinished { .. }, _) => self.spent.clear(),
            (Event::PlanRead { tasks, .. }, _) => self.drop_changed(tasks, board),
            (Event::CommitLanded(landing) | Event::EditLanded(landing), _) => {
                self.land(&landing.tasks.iter().map(|landed| landed.task.clone()).collect::<Vec<_>>());
            }
            (Event::TaskBlocked { task, .. } | Event::Feedback(FeedbackEvent::Asked { task, .. }), _) => {
                self.kept.remove(task);
                self.conflicts.remove(task);
            }
            (Event::Feedback(FeedbackEvent::Landed(revision)), _) => {
                self.kept.retain(|task, _| revision.tasks.iter().all(|revised| revised.task != *task));
            }
            _ => {}
        }
        board.apply(&entry.event);
    }

    fn start(&mut self, attempt: &Attempt, job: u32, board: &mut Board) {
        let rival = self.flights.values().any(|flight| flight.attempt.tasks == attempt.tasks);
        let worked = self.needs_no_call(attempt);
        board.start_in_job(attempt, rival || worked);
        board.run.iterations -= u32::from(worked);
        let (attempt, restored) = (attempt.clone(), Vec::new());
        let flight = Flight { job, attempt, worked, restored, account: None, result: None, void: false, away: None };
        self.flights.insert(flight.attempt.iteration, flight);
    }

    fn follow(&mut self, event: &JobEvent, board: &mut Board) {
        match event {
            JobEvent::Sent { iteration, order } => {
                let away = Remote { order: order.clone(), heard: 0 };
                self.flights.get_mut(iteration).into_iter().for_each(|flight| flight.away = Some(away.clone()));
            }
            JobEvent::Taken { .. } => {}
            JobEvent::Resumed { tasks, work } => {
                self.keep(tasks, Some(Kept { work: work.clone(), next: Resume::CarryOn, restored: Vec::new() }));
            }
            JobEvent::Finished(result) => {
                self.flights.get_mut(&result.iteration).into_iter().for_each(|f| f.result = Some((**result).clone()));
            }
            JobEvent::Settled { iterations, chosen } => {
                let rivals: Vec<Flight> = iterations.iter().filter_map(|id| self.flights.remove(id)).collect();
                rivals.into_iter().filter(|f| Some(f.attempt.iteration) == *chosen).for_each(|f| self.take(f, board));
            }
            JobEvent::Merged { iteration, on, tree, failure } => {
                let merge = Merge { on: on.clone(), tree: tree.clone(), outcome: failure.clone().map(Err) };
                self.queued(*iteration).into_iter().for_each(|queued| queued.merge = Some(merge.clone()));
            }
            JobEvent::Checked { iteration, tree, passed, failure } => {
                let merge = self.queued(*iteration).and_then(|queued| queued.merge.as_mut());
                if let Some(merge) = merge.filter(|merge| merge.tree == *tree) {
                    merge.outcome = Some(failure.clone().map_or(Ok(passed.clone()), Err));
                }
            }
            JobEvent::Returned { iteration, failure } => {
                let Some(place) = self.queue.iter().position(|q| q.attempt.iteration == *iteration) else { return };
                let Queued { attempt, work, .. } = self.queue.remove(place);
                if failure.by == FailedBy::Conflict {
                    board.pass_on(&attempt.tasks, failure);
                    attempt.tasks.iter().for_each(|task| *self.conflicts.entry(task.clone()).or_default() += 1);
                } else {
                    board.fail_in_job(&attempt.tasks, &work.tree, failure, Some(&attempt));
                }
                self.keep(&attempt.tasks, Some(Kept { work, next: Resume::Afresh, restored: Vec::new() }));
            }
        }
    }

    fn queued(&mut self, iteration: u32) -> Option<&mut Queued> {
        self.queue.iter_mut().find(|queued| queued.attempt.iteration == iteration)
    }

    /// Takes up the result of the attempt that was chosen.
    fn take(&mut self, flight: Flight, board: &mut Board) {
        let Flight { job, mut attempt, worked, restored, account, result: Some(result), .. } = flight else { return };
        account.iter().for_each(|account| board.note_account(&attempt.tasks, account));
        let tree = result.work.as_ref().map_or("", |work| &work.tree);
        for (tasks, failure) in &result.refused {
            board.fail_in_job(tasks, tree, failure, Some(&attempt));
        }
        match (result.vouched, result.work) {
            (Some(vouched), Some(work)) => {
                self.keep(&attempt.tasks, None);
                board.note_verdicts(&vouched.tasks);
                attempt.tasks.retain(|task| vouched.tasks.iter().any(|(id, _)| id == task));
                self.queue.push(Queued { job, attempt, work, vouched, merge: None });
            }
            (_, Some(work)) => {
                let next = match &result.refused[..] {
                    [] if worked => Resume::Gate,
                    [(_, failure), ..] if failure.by == FailedBy::Measure => Resume::Afresh,
                    _ => Resume::CarryOn,
                };
                self.keep(&attempt.tasks, Some(Kept { work, next, restored }));
            }
            // What was kept may be all that is left of the task's work, but the gates have seen it now.
            (_, None) => self.kept.iter_mut().filter(|(task, _)| attempt.tasks.contains(task)).for_each(|(_, kept)| {
                if !result.refused.is_empty() {
                    kept.next = Resume::Afresh;
                }
            }),
        }
    }

    fn keep(&mut self, tasks: &[String], kept: Option<Kept>) {
        for task in tasks {
            let before = match kept.clone() {
                Some(kept) => self.kept.insert(task.clone(), kept),
                None => self.kept.remove(task),
            };
            self.spent.extend(before.map(|before| before.work.saved));
        }
    }

    /// A merge stands only if what just landed was in it.
    fn land(&mut self, tasks: &[String]) {
        let place = self.queue.iter().position(|queued| queued.attempt.tasks.iter().any(|task| tasks.contains(task)));
        let landed = place.map(|place| self.queue.remove(place));
        let iteration = landed.as_ref().map(|landed| landed.attempt.iteration);
        for queued in &mut self.queue {
            queued.merge =
                queued.merge.take().filter(|merge| iteration.is_some() && merge.on.first().copied() == iteration);
            queued.merge.iter_mut().for_each(|merge| drop(merge.on.drain(..1)));
        }
        self.spent.extend(landed.map(|landed| landed.work.saved));
        self.keep(tasks, None);
    }

    /// Lets go of work for tasks that the plan no longer has as they were. Its refs stay.
    fn drop_changed(&mut self, tasks: &[Task], board: &Board) {
        let stands = |id: &String| {
            let same = |now: &Task, was: &Task| now.id == was.id && now.status == was.status && same_work(now, was);
            board.card(id).is_some_and(|card| card.repair || tasks.iter().any(|task| same(task, &card.task)))
        };
        self.flights.values_mut().for_each(|flight| flight.void |= !flight.attempt.tasks.iter().all(stands));
        self.queue.retain(|queued| queued.attempt.tasks.iter().all(stands));
        self.kept.retain(|task, _| stands(task));
        self.conflicts.retain(|task, _| stands(task));
    }
}
