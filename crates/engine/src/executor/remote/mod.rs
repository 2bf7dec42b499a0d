//! `--temporal`: attempts run on other machines. The merge queue's checks, and landing, stay on this one.
//!
//! A fleet hands a ticket to one worker at a time and brings back its reports. All else goes through a git remote: the
//! order with the code to start from, and the return with the work and the transcripts.

mod follower;
mod link;
pub(super) mod messages;
mod presence;
mod report_filter;
pub(super) mod transport;

use super::{Checkout, Executor, worktrees::Worktrees};
use crate::{
    Error, Result,
    calls::{Control, Host, Session},
    git::Repo,
    journal::Recorder,
    model::{
        Attempt, Cluster, Ending, Event,
        jobs::{Flight, JobEvent, Queued, Yield},
    },
    policy::Capacity,
};
use follower::follow;
use link::Link;
use messages::Order;
use std::{sync::Arc, thread};

pub(super) struct Remote {
    link: Arc<Link>,
    /// How many attempts may be out at once.
    size: u32,
    /// The jobs that run the merge queue's checks. Its threads also follow the attempts that are out.
    here: Worktrees,
}

impl Remote {
    pub fn open(session: &Session, cluster: &Cluster, repo: &Repo, host: &Host) -> Result<Self> {
        let (settings, size) = (&session.settings, session.settings.job_count());
        let link = Link::open(cluster, settings.limits.retry_for, &session.recorder, repo, host)?;
        // An earlier run with more jobs may have left attempts out.
        let last = session.state(|state| state.jobs.flights.values().map(|flight| flight.job).fold(size, u32::max));
        let cores = thread::available_parallelism().map_or(1, |cores| cores.get() as u32);
        let here = Worktrees::new(repo, host, last + 1..=last + size.min(cores.max(2)));
        Ok(Self { link: Arc::new(link), size, here })
    }

    fn spawn(
        &mut self,
        recorder: Recorder,
        work: impl FnOnce(&Link, &Recorder, &Control) -> Result<(), Ending> + Send + 'static,
    ) {
        let (link, control) = (self.link.clone(), self.here.host.control.clone());
        self.here.threads.spawn(recorder.job.unwrap_or_default(), move || (None, work(&link, &recorder, &control)));
    }
}

impl Executor for Remote {
    fn capacity(&mut self, main: &Checkout) -> Result<Capacity, Ending> {
        let checkers = Some(self.here.capacity(main)?.idle);
        let idle = (1..=self.size).filter(|&job| !self.here.threads.is_busy(job)).collect();
        Ok(Capacity { idle, size: self.size as usize, checkers })
    }

    fn gates<'a>(&'a mut self, main: &'a mut Checkout) -> Result<crate::gates::GateRunner<'a>, Ending> {
        self.here.gates(main)
    }

    fn start(&mut self, main: &mut Checkout, job: u32, attempt: Attempt) -> Result<(), Ending> {
        let (session, tip, recorder) = (&main.session, main.workspace.tip()?, main.session.recorder.for_job(job));
        recorder.record(Event::AttemptStarted(attempt.clone()))?;
        let (state, project, plan) =
            (session.state(Clone::clone), main.plan.project.clone(), main.plan.text().to_owned());
        let order = Order { attempt, tip, state, project, plan, rules: session.rules().clone() }.for_others();
        self.spawn(recorder, move |link, job, control| {
            if let Err(error) = link.post(job, &order, control) {
                job.record(nothing_came_of(&order.attempt))?;
                return Err(if control.is_stopping() { control.ending() } else { error.into() });
            }
            let iteration = order.attempt.iteration;
            drop(order);
            follow(link, job, iteration, control)?.map_or(Ok(()), Err)
        });
        Ok(())
    }

    fn check_merged(&mut self, job: u32, queued: Queued, tree: String) {
        self.here.check_merged(job, queued, tree);
    }

    fn wait(&mut self) -> Result<bool> {
        self.here.wait()
    }

    fn trouble(&self) -> Option<Ending> {
        self.here.trouble()
    }

    fn check_ready(&mut self, session: &Session) -> Result<(), Ending> {
        let has_work = session.state(|state| {
            let mut open = state.board.cards.iter().filter(|card| card.is_open() && card.held.is_none());
            open.any(|card| !state.jobs.holds(&card.task.id))
        });
        // What is out already can be collected with no worker.
        self.link.presence.await_workers(&session.control, has_work && still_out(&session.recorder).is_empty())
    }

    fn describe(&self) -> Vec<(&'static str, String)> {
        let remote =
            format!("code, tasks and transcripts pass through {}, under refs/ralph/", self.link.transport.remote);
        vec![("workers", self.link.presence.describe()), ("remote", remote)]
    }

    fn resume(&mut self, session: &Session) -> Result<()> {
        for Flight { job, attempt, .. } in still_out(&session.recorder) {
            // What cut such an attempt short was the last run's limit or trouble, and does not end this one.
            let recorder = session.recorder.for_job(job);
            self.spawn(recorder, move |link, job, control| follow(link, job, attempt.iteration, control).map(drop));
        }
        Ok(())
    }

    fn finish(&mut self, main: &mut Checkout) -> Result<()> {
        let finished = self.here.finish(main);
        self.link.clear().and(finished)
    }
}

pub(super) fn still_out(recorder: &Recorder) -> Vec<Flight> {
    recorder.state(|state| state.jobs.flights.values().filter(|flight| flight.is_remote()).cloned().collect())
}

pub(super) fn nothing_came_of(attempt: &Attempt) -> Event {
    Event::Job(JobEvent::Finished(Box::new(Yield { iteration: attempt.iteration, ..Yield::default() })))
}

/// Does for a loop that was killed what `ralph stop --now` would have: calls its attempts off, and keeps their work.
pub(crate) fn recall(recorder: &Arc<Recorder>, host: &Host) -> Result<(), Ending> {
    let settings = recorder.state(|state| state.settings().clone());
    let Some(cluster) = &settings.cluster else { return Ok(()) };
    let checkout = Repo::require(&recorder.of.checkout, &host.env)?;
    let (link, control) =
        (&Link::open(cluster, settings.limits.retry_for, recorder, &checkout, host)?, &Control::default());
    control.abort();
    thread::scope(|scope| {
        for Flight { job, attempt, .. } in still_out(recorder) {
            scope.spawn(move || drop(follow(link, &recorder.for_job(job), attempt.iteration, control)));
        }
    });
    link.clear()?;
    let left = || Error::new("some attempts could not be called off", "`ralph log` says why.").into();
    if still_out(recorder).is_empty() { Ok(()) } else { Err(left()) }
}
