//! `--jobs` and `--best-of`: attempts run side by side, each in a worktree and on a thread of its own.

use super::{
    Checkout, Executor,
    job::Job,
    job_setup::recover,
    new_jobs::{self, NewJobs},
    remote,
    threads::Threads,
};
use crate::{
    Result,
    calls::{Control, Host, Session},
    gates::GateRunner,
    git::Repo,
    model::{Attempt, Ending, Event, jobs::Queued},
    policy::Capacity,
};
use ralph_plan::Plan;
use std::{collections::BTreeMap, ops::RangeInclusive, time::Duration};

/// How soon `ralph add` and the like are noticed while every job is busy.
const LOOK_EVERY: Duration = Duration::from_millis(250);

pub(super) struct Worktrees {
    /// The loop's own, with a [`Control`] that can end the jobs alone.
    pub host: Host,
    /// A thread gives its job back, unless it made none or only followed an attempt on another machine.
    pub threads: Threads<Option<Job>>,
    /// The user's checkout.
    repo: Repo,
    numbers: RangeInclusive<u32>,
    idle: BTreeMap<u32, Job>,
}

impl Worktrees {
    pub fn new(repo: &Repo, host: &Host, numbers: RangeInclusive<u32>) -> Self {
        let host = Host { control: Control::child(&host.control), ..host.clone() };
        Self { host, threads: Threads::new(), repo: repo.clone(), numbers, idle: BTreeMap::new() }
    }

    fn send(&mut self, number: u32, work: impl FnOnce(&mut Job) -> Result<(), Ending> + Send + 'static) {
        let Some(mut job) = self.idle.remove(&number) else { return };
        self.threads.spawn(number, move || {
            let result = work(&mut job);
            (Some(job), result)
        });
    }

    fn take_back(&mut self, timeout: Duration) -> Result<()> {
        let ended = self.threads.join_ended(timeout)?;
        self.idle.extend(ended.into_iter().filter_map(|(number, job)| Some((number, job?))));
        Ok(())
    }

    /// Starts to make as many jobs as there is work for, and `least` in any case. Returns once work can begin.
    fn make_jobs(&mut self, main: &Checkout, least: usize) -> Result<(), Ending> {
        let wanted = self.numbers.clone().take(new_jobs::wanted(&main.session).max(least));
        let new: Vec<u32> = wanted.filter(|job| !self.idle.contains_key(job)).collect();
        if new.is_empty() || self.threads.trouble.is_some() {
            return Ok(());
        }
        let (jobs, before) = (NewJobs::new(main, &self.repo, &self.host)?, self.idle.len());
        let needed = if jobs.may_come_late() { 1 } else { new.len() };
        jobs.start(&new, &mut self.threads)?;
        while self.idle.len() < before + needed && self.wait()? {}
        self.threads.trouble.take().map_or(Ok(()), Err)
    }
}

impl Executor for Worktrees {
    fn capacity(&mut self, main: &Checkout) -> Result<Capacity, Ending> {
        self.take_back(Duration::ZERO)?;
        // The first new job must pin git's files while no agent runs.
        if self.threads.count() == 0 && (self.idle.is_empty() || !self.host.control.is_stopping()) {
            self.make_jobs(main, 0)?;
        }
        let size = self.idle.len() + self.threads.count();
        Ok(Capacity { idle: self.idle.keys().copied().collect(), size, checkers: None })
    }

    fn start(&mut self, main: &mut Checkout, job: u32, attempt: Attempt) -> Result<(), Ending> {
        let (tip, plan) = (main.workspace.tip()?, Plan::clone(&main.plan));
        main.session.recorder.for_job(job).record(Event::AttemptStarted(attempt.clone()))?;
        self.send(job, move |job| job.attempt(&attempt, &tip, plan));
        Ok(())
    }

    fn check_merged(&mut self, job: u32, queued: Queued, tree: String) {
        self.send(job, move |job| job.check_merged(&queued, tree));
    }

    fn gates<'a>(&'a mut self, main: &'a mut Checkout) -> Result<GateRunner<'a>, Ending> {
        if self.threads.count() == 0 && self.idle.is_empty() {
            self.make_jobs(main, 1)?;
        }
        let Some(Job(job)) = self.idle.values_mut().next() else { return Ok(main.gates()) };
        job.workspace.job().start_from(&main.workspace.tip()?, None)?;
        Ok(job.gates())
    }

    fn wait(&mut self) -> Result<bool> {
        Ok(self.threads.count() > 0 && self.take_back(LOOK_EVERY).map(|()| true)?)
    }

    fn trouble(&self) -> Option<Ending> {
        self.threads.trouble.clone()
    }

    /// With no way to the other machines, the attempts that were left there come to nothing.
    fn resume(&mut self, session: &Session) -> Result<()> {
        let left = remote::still_out(&session.recorder);
        left.iter().try_for_each(|it| session.recorder.for_job(it.job).record(remote::nothing_came_of(&it.attempt)))
    }

    fn finish(&mut self, Checkout { session, workspace, .. }: &mut Checkout) -> Result<()> {
        self.host.control.abort();
        while self.wait()? {}
        self.idle.clear();
        // After an attempt in the checkout itself was cut off, a moved HEAD is its agent's doing.
        let in_place = if workspace.is_at_rest() { workspace.intake().check_head() } else { Ok(()) };
        recover(&session.recorder, &self.host.env)?;
        workspace.repo.delete_refs(session.state(|state| state.jobs.spent.clone())).and(in_place)
    }
}
