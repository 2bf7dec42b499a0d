//! The loop: ask the policy what comes next, do that step, and record what happened.

mod banner;
mod baseline;
mod folder;
mod from_source;
mod launch;
mod planner;
mod preview;
mod reflect;
mod requests;
mod start;
mod sweep;

pub use folder::start_folder;
pub use from_source::{find_source_loop, look_at_source, run_source};
pub use launch::{Launch, recover};
pub use preview::{PlannedTask, Preview, preview};

use crate::{
    Result,
    calls::{Host, scratch},
    delivery,
    executor::{Checkout, Executor, InCheckout, Site},
    gates::{detect, measure},
    git::user_settings,
    journal::Request,
    land::queue::MergeQueue,
    loops::{Seen, SideBranch},
    model::{Attempt, Ending, Event, Outcome, Worked, jobs::JobEvent},
    policy::{self, CHECKOUT, Step},
    source::{self, ReportBack, TaskSource},
};
use jiff::Timestamp;
use ralph_exec::{Env, KeepAwake};

/// Works through a plan, or carries on with it. An error means that the start-up checks failed and nothing was spent.
pub fn run(mut launch: Launch, host: &Host) -> Result<Ending, Ending> {
    let source = source::connect(Some(&launch.repo), &mut launch.settings, host)?;
    drive(launch, host, source)
}

fn drive(launch: Launch, host: &Host, source: Option<Box<dyn TaskSource>>) -> Result<Ending, Ending> {
    let _awake = KeepAwake::start(&host.env);
    let mut driver = Driver::start(launch, host, source)?;
    let recorder = driver.checkout.session.recorder.clone();
    let ending = host.control.attend(&recorder, || {
        // The end of the run, good or bad, comes back from a step as its error.
        let ending = loop {
            if let Err(ending) = driver.next().and_then(|step| driver.perform(step)) {
                break ending;
            }
        };
        let ending = driver.executor.finish(&mut driver.checkout).err().map_or(ending, Ending::from);
        let ending = driver.report_to_source(&ending).err().unwrap_or(ending);
        let ending = driver.close(ending);
        // Where even a warning cannot be recorded, the ending has the cause.
        driver.carry(Some(&ending)).ok();
        ending
    });
    Ok(recorder.finish(ending))
}

pub(crate) struct Driver {
    /// The loop's own, where work lands.
    pub checkout: Checkout,
    site: Site,
    executor: Box<dyn Executor>,
    /// `None` for a plan file.
    source: Option<Box<dyn TaskSource>>,
    report_back: ReportBack,
    env: Env,
}

impl Driver {
    pub fn start(launch: Launch, host: &Host, source: Option<Box<dyn TaskSource>>) -> Result<Self, Ending> {
        // After a signal, whatever failed did so because of it.
        start::start(launch, host, source).map_err(|ending| host.control.go_on().err().unwrap_or(ending))
    }

    /// Takes up what was asked of the loop since the last step, and asks the policy for the next.
    pub fn next(&mut self) -> Result<Step, Ending> {
        let session = self.checkout.session.clone();
        session.control.go_on()?;
        // A reload may renumber the tasks, and an undo moves the branch, so the attempts of jobs finish first.
        let draining = session.state(|state| state.jobs.attempts().next().is_some())
            && (session.recorder.requests()?.iter())
                .any(|(_, request)| matches!(request, Request::Reload { .. } | Request::Revise { .. }));
        if !draining {
            delivery::drop_failed_merge(&mut self.checkout, &self.site.branch)?;
            requests::take(self)?;
            self.report_back.catch_up(&session)?;
            if session.state(|state| state.jobs.attempts().next().is_none() && state.board.worked.is_none()) {
                measure::survey(self.checkout.gates())?;
            }
            if let Some(source) = &mut self.source {
                source::follow(&mut **source, &session, &mut self.checkout.plan, &mut self.checkout.workspace)?;
            }
        }
        let capacity = self.executor.capacity(&self.checkout)?;
        let stopping = session.control.is_stopping() || self.executor.trouble().is_some() || draining;
        let step = session.state(|state| policy::next(state, Timestamp::now(), stopping, &capacity));
        // While the attempts run elsewhere, nothing else would notice that the user has moved HEAD.
        if !capacity.is_checkout() && step.touches_checkout() {
            self.checkout.workspace.intake().check_head()?;
        }
        Ok(step)
    }

    pub fn perform(&mut self, step: Step) -> Result<(), Ending> {
        let checkout = &mut self.checkout;
        match step {
            Step::Precheck(task) => checkout.precheck(task)?,
            Step::Start(attempts) => self.start_attempts(attempts)?,
            Step::Prove(Worked { attempt, trouble, .. }) => {
                let (proof, refusals) = checkout.prove(&attempt, trouble.as_deref())?;
                if let Some(proof) = proof {
                    checkout.lander().land(&proof)?;
                }
                checkout.fail(&attempt, refusals)?;
            }
            Step::Settle(round) => MergeQueue(checkout.lander()).settle(&round)?,
            Step::Merge { queued, on, under, job } => {
                if let Some(tree) = MergeQueue(checkout.lander()).merge(&queued, on, under)? {
                    self.executor.check_merged(job, queued, tree);
                }
            }
            Step::Land(queued) => MergeQueue(checkout.lander()).land(queued)?,
            Step::Return(queued) => MergeQueue(checkout.lander()).send_back(queued)?,
            Step::Block(tasks) => {
                checkout.lander().block(&tasks)?;
                self.carry(None)?;
            }
            Step::Sync => delivery::sync(checkout, &self.site.branch)?,
            Step::Reflect => reflect::reflect(checkout)?,
            Step::Sweep => sweep::sweep(checkout, &mut *self.executor)?,
            Step::LookForWork => planner::look_for_work(checkout)?,
            Step::Wait if self.executor.wait()? => {}
            // A job that failed in the middle of a check has left nothing to wait for.
            Step::Wait | Step::Stop => {
                return Err(self.executor.trouble().unwrap_or_else(|| checkout.session.control.ending()));
            }
            Step::Finish(ending) => delivery::deliver(checkout, &self.site.branch, ending)?,
        }
        Ok(())
    }

    fn start_attempts(&mut self, attempts: Vec<(u32, Attempt)>) -> Result<(), Ending> {
        if let Some(source) = &mut self.source {
            let Checkout { session, workspace, plan } = &mut self.checkout;
            let tasks = attempts.iter().flat_map(|(_, attempt)| session.cards(&attempt.tasks));
            for card in Vec::from_iter(tasks.filter(|card| !card.repair)) {
                if !source.claim(&card.task.id)? {
                    return source::list_again(&mut **source, session, plan, workspace);
                }
            }
        }
        if !self.checkout.workspace.has_work() {
            detect::try_new(self.checkout.gates())?;
        }
        for (job, attempt) in attempts {
            let is_kept =
                self.checkout.session.state(|state| attempt.tasks.iter().any(|it| state.jobs.kept.contains_key(it)));
            if let Some(work) = self.checkout.work_to_resume(&attempt.tasks)?.filter(|_| job != CHECKOUT && !is_kept) {
                self.checkout.session.record(Event::Job(JobEvent::Resumed { tasks: attempt.tasks.clone(), work }))?;
            }
            // Whatever the executor, work that is in the checkout already is finished there.
            let executor = if job == CHECKOUT { &mut InCheckout } else { &mut *self.executor };
            executor.start(&mut self.checkout, job, attempt)?;
        }
        Ok(())
    }

    /// Writes the loop's state where another clone can get it. A run is not failed for that.
    fn carry(&self, ending: Option<&Ending>) -> Result<()> {
        let Checkout { session, workspace, .. } = &self.checkout;
        let (recorder, repo) = (&session.recorder, &self.site.checkout);
        session.state(|state| Seen::note(&recorder.dir, state, workspace.head()))?;
        let Some(side) = SideBranch::of(recorder, repo) else { return Ok(()) };
        let is_over = session.state(|state| state.delivery.merged.is_some() && state.board.has_all_landed());
        let carried = if is_over { side.remove() } else { side.save(recorder, ending, &self.env) };
        carried
            .or_else(|error| recorder.warn(format!("The loop's state was not written to its side branch: {error}")))?;
        let has_leftovers = session.board(|board| !board.has_all_landed());
        match ending {
            Some(_) if has_leftovers && !session.settings.opens_pull_request() => {
                let mut push = side.push_command(true)?.into_iter();
                push.try_for_each(|push| recorder.notice(format!("To go on in another clone, `{push}`.")))
            }
            Some(_) if session.control.go_on().is_ok() => delivery::push_side_branch(session, repo, &self.site.branch),
            _ => Ok(()),
        }
    }

    /// After a signal, or an error that is itself the news, this is left to the next run.
    fn report_to_source(&mut self, ending: &Ending) -> Result<(), Ending> {
        let session = &self.checkout.session;
        match &mut self.source {
            Some(source) if ending.outcome != Outcome::CannotRun && session.control.go_on().is_ok() => {
                source.report_landed(&session.recorder)?;
                source.report_held(&session.recorder)
            }
            _ => Ok(()),
        }
    }

    /// Commits what is left of the log and gives the checkout back.
    pub fn close(&mut self, ending: Ending) -> Ending {
        let (site, checkout, has_failed) = (&self.site, &mut self.checkout, ending.outcome == Outcome::CannotRun);
        // A hosted loop is paused between any two turns, and its copies keep their builds for the next.
        if checkout.session.settings.hosted.is_none() || ending.outcome != Outcome::Paused {
            scratch::remove(&checkout.session.recorder, &checkout.session.place.env);
        }
        let committed = if has_failed { Ok(()) } else { checkout.lander().closing_commit() };
        let handed_back = checkout.workspace.hand_back().and_then(|()| checkout.plan.mention_displaced_edit());
        let closed = committed.and(handed_back).and_then(|()| {
            if ending.outcome.exit_code() <= 1 && !checkout.workspace.has_work() {
                site.leave(&checkout.workspace, &checkout.session)?;
            }
            delivery::leave_merged_branch(checkout, site)
        });
        let recorder = &checkout.session.recorder;
        let warned = user_settings::take_warning(&recorder.dir).into_iter().try_for_each(|it| recorder.warn(it));
        match closed.and(warned) {
            // The first error is the cause. The next run finishes what could not be cleaned up.
            Err(error) if !has_failed => error.into(),
            _ => ending,
        }
    }
}
