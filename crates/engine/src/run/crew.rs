//! `--jobs` and `--best-of`: attempts run side by side in worktrees, and land through a merge queue.
//!
//! A job is a [`Run`] of its own, with its own workspace and sandbox, that writes to the loop's one journal. It is
//! moved to a thread for an attempt or a check, and comes back. Only the loop's own `Run` writes the plan and lands.

mod away;
mod hire;
mod job;
mod policy;
mod queue;
mod worker;

pub(super) use away::Link;
pub(crate) use away::recall;
pub(crate) use hire::{recover, remove_worktrees};
pub use worker::{Try, Worker, WorkerSettings};

use super::{Run, policy::Next};
use crate::{
    Error, Result,
    calls::{Control, Host, Session},
    journal::Request,
    model::{Attempt, Ending, Event},
};
use jiff::Timestamp;
use policy::{Idle, Step};
use std::{
    collections::BTreeMap,
    ops::RangeInclusive,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        mpsc::{self, Receiver, Sender},
    },
    thread::{self, JoinHandle},
    time::Duration,
};

/// How soon `ralph add` and the like are noticed while every job is busy.
const LOOK_EVERY: Duration = Duration::from_millis(250);

/// A job that is back from its thread, unless it worked on another machine, and whether it could finish.
type Returned = (Option<Run>, Result<(), Ending>);

pub(super) struct Crew {
    /// The loop's own, with a [`Control`] that can end the jobs alone.
    host: Host,
    /// Set when the attempts run on other machines. The jobs here then run only the queue's checks.
    pub link: Option<Arc<Link>>,
    /// The numbers of the jobs that have worktrees here.
    here: RangeInclusive<u32>,
    idle: BTreeMap<u32, Run>,
    busy: BTreeMap<u32, JoinHandle<Returned>>,
    returns: (Sender<u32>, Receiver<u32>),
    /// Why a job could not go on. The others finish and land first.
    ending: Option<Ending>,
}

/// Says that a job's thread is ending, even if it panics.
struct Returning(u32, Sender<u32>);

impl Drop for Returning {
    fn drop(&mut self) {
        self.1.send(self.0).ok();
    }
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Crew {
    pub fn new(host: &Host, session: &Session, link: Option<Arc<Link>>) -> Self {
        let size = session.settings.job_count();
        let here = if link.is_some() {
            // An earlier run with more jobs may have left attempts out.
            let last = session.recorder.state(|state| state.jobs.flights.values().map(|f| f.job).fold(size, u32::max));
            let cores = thread::available_parallelism().map_or(1, |cores| cores.get() as u32);
            last + 1..=last + size.min(cores.max(2))
        } else {
            1..=size
        };
        let host = Host { control: Control::child(&host.control), ..host.clone() };
        Self { host, link, here, idle: BTreeMap::new(), busy: BTreeMap::new(), returns: mpsc::channel(), ending: None }
    }

    /// `size` is how many attempts may be in flight.
    fn who_is_idle(&self, size: u32) -> Idle {
        let here = self.idle.keys().copied().collect();
        if self.link.is_none() {
            return Idle { jobs: here, out_of: self.idle.len() + self.busy.len(), checkers: None };
        }
        let jobs = (1..=size).filter(|job| !self.busy.contains_key(job)).collect();
        Idle { jobs, out_of: size as usize, checkers: Some(here) }
    }

    fn send(&mut self, job: u32, work: impl FnOnce(&mut Run) -> Result<(), Ending> + Send + 'static) {
        let Some(mut run) = self.idle.remove(&job) else { return };
        self.spawn(job, move || {
            let result = work(&mut run);
            (Some(run), result)
        });
    }

    fn send_away(&mut self, job: u32, follow: impl FnOnce() -> Result<(), Ending> + Send + 'static) {
        self.spawn(job, || (None, follow()));
    }

    fn spawn(&mut self, job: u32, work: impl FnOnce() -> Returned + Send + 'static) {
        let returning = Returning(job, self.returns.0.clone());
        let thread = thread::spawn(move || {
            let _returning = returning;
            work()
        });
        self.busy.insert(job, thread);
    }

    /// Takes back the jobs that have ended, waiting up to `patience` for the first.
    fn collect(&mut self, patience: Duration) -> Result<()> {
        let first = self.returns.1.recv_timeout(patience).ok();
        for job in first.into_iter().chain(self.returns.1.try_iter()) {
            let Some(thread) = self.busy.remove(&job) else { continue };
            let crashed = |_| Error::new(format!("job {job} crashed"), "This is a bug: please report it.");
            let (run, result) = thread.join().map_err(crashed)?;
            self.idle.extend(run.map(|run| (job, run)));
            self.ending = self.ending.take().or(result.err());
        }
        Ok(())
    }
}

impl Run {
    /// Takes one step with the crew, which the loop lends for it.
    pub(super) fn step_with(&mut self, crew: &mut Crew) -> Result<(), Ending> {
        // A reload may renumber the tasks, so the attempts in flight finish first.
        let reloads =
            self.session.recorder.requests()?.iter().any(|(_, request)| matches!(request, Request::Reload { .. }));
        let draining = reloads && self.session.recorder.state(|state| state.jobs.attempts().next().is_some());
        if draining {
            self.session.control.go_on()?
        } else {
            self.catch_up()?
        }
        crew.collect(Duration::ZERO)?;
        if crew.busy.is_empty() {
            self.hire(crew)?;
        }
        let stopping = self.session.control.is_stopping() || crew.ending.is_some() || draining;
        let idle = crew.who_is_idle(self.session.settings.job_count());
        let step = self.session.recorder.state(|state| policy::next(state, Timestamp::now(), stopping, &idle));
        if step.touches_checkout() {
            self.workspace.check_head()?;
        }
        match step {
            Step::Dispatch(attempts) => self.dispatch(crew, attempts),
            Step::Settle(round) => Ok(self.settle(&round)?),
            Step::Merge { queued, on, under, job } => Ok(self.merge_queued(crew, &queued, on, under, job)?),
            Step::Land(queued) => Ok(self.land_queued(queued)?),
            Step::Return(queued) => Ok(self.return_queued(queued)?),
            // A job that failed in the middle of a check has left nothing to wait for.
            Step::Await if crew.busy.is_empty() => Err(self.crews_ending(crew)),
            Step::Await => Ok(crew.collect(LOOK_EVERY)?),
            Step::Alone(Next::Stop) => Err(self.crews_ending(crew)),
            Step::Alone(Next::Reflect) if crew.link.is_some() => self.reflect_if_able(),
            Step::Alone(next) => self.perform(next),
        }
    }

    fn crews_ending(&self, crew: &mut Crew) -> Ending {
        crew.ending.take().unwrap_or_else(|| self.session.control.ending())
    }

    fn dispatch(&mut self, crew: &mut Crew, attempts: Vec<(u32, Attempt)>) -> Result<(), Ending> {
        self.detect_new_checks()?;
        let tip = self.workspace.tip()?;
        for (job, attempt) in attempts {
            self.session.recorder.for_job(job).record(Event::AttemptStarted(attempt.clone()))?;
            if let Some(link) = crew.link.clone() {
                self.send_away(crew, link, job, attempt, tip.clone());
                continue;
            }
            let (tip, plan) = (tip.clone(), self.plan.clone());
            crew.send(job, move |run| {
                run.plan = plan;
                run.attempt_in_job(&attempt, &tip)
            });
        }
        Ok(())
    }

    /// Ends what the jobs are running, keeps their work, and removes their worktrees.
    pub(super) fn dismiss(&mut self, mut crew: Crew) -> Result<()> {
        crew.host.control.abort();
        while !crew.busy.is_empty() {
            crew.collect(LOOK_EVERY)?;
        }
        let (env, link) = (crew.host.env.clone(), crew.link.take());
        drop(crew);
        // After an attempt in the checkout itself was cut off, a moved HEAD is its agent's doing.
        let in_place = if self.workspace.is_at_rest() { self.workspace.check_head() } else { Ok(()) };
        recover(&self.session.recorder, &env)?;
        link.map_or(Ok(()), |link| link.clear())?;
        self.workspace.repo.delete_refs(self.session.recorder.state(|state| state.jobs.spent.clone())).and(in_place)
    }
}
