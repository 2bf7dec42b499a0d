//! `--jobs` and `--best-of`: attempts run side by side, each in a worktree and on a thread of its own.

use super::{
    Checkout, Executor,
    job::Job,
    job_setup::{JobSetup, recover},
    remote,
    threads::Threads,
};
use crate::{
    Error, Result,
    calls::{Control, Host, Session},
    gates::GateRunner,
    git::Repo,
    model::{Attempt, Ending, Event, jobs::Queued},
    policy::Capacity,
};
use ralph_plan::Plan;
use std::{collections::BTreeMap, ops::RangeInclusive, sync::Arc, thread, time::Duration};

/// How soon `ralph add` and the like are noticed while every job is busy.
const LOOK_EVERY: Duration = Duration::from_millis(250);

pub(super) struct Worktrees {
    /// The loop's own, with a [`Control`] that can end the jobs alone.
    pub host: Host,
    /// A thread gives its job back, unless it only followed an attempt on another machine.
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

    /// Makes as many jobs as there is work for, and `least` in any case.
    fn make_jobs(&mut self, main: &Checkout, least: usize) -> Result<(), Ending> {
        let (session, settings) = (&main.session, &main.session.settings);
        let open =
            session.board(|board| board.cards.iter().filter(|card| card.is_open() && card.held.is_none()).count());
        let wanted = open.saturating_mul(settings.best_of as usize).max(least);
        let new: Vec<u32> = self.numbers.clone().take(wanted).filter(|job| !self.idle.contains_key(job)).collect();
        if new.is_empty() {
            return Ok(());
        }
        let (plan, rules, tip) = (&main.plan, session.rules(), main.workspace.tip()?);
        let setup = JobSetup {
            host: &self.host,
            checkout: &self.repo,
            settings,
            project: &plan.project,
            plan,
            rules,
            budget: session.budget.clone(),
        };
        let empty = new.iter().map(|&job| setup.add_worktree(Arc::new(session.recorder.for_job(job)), &tip));
        let empty = empty.collect::<Result<Vec<_>>>()?;
        let crashed =
            |_| Err(Error::new("a job crashed while it was set up", "This is a bug: please report it.").into());
        let jobs: Vec<Result<Job, Ending>> = thread::scope(|scope| {
            let threads: Vec<_> = empty.into_iter().map(|worktree| scope.spawn(|| setup.fill(worktree))).collect();
            threads.into_iter().map(|thread| thread.join().unwrap_or_else(crashed)).collect()
        });
        self.idle.extend(new.into_iter().zip(jobs.into_iter().collect::<Result<Vec<_>, _>>()?));
        Ok(())
    }
}

impl Executor for Worktrees {
    fn capacity(&mut self, main: &Checkout) -> Result<Capacity, Ending> {
        self.take_back(Duration::ZERO)?;
        // Jobs are made only while no agent runs, so that each pins git's files as they should be.
        if self.threads.count() == 0 {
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
