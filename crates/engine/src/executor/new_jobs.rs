//! Making several jobs, each on a thread of its own.
//!
//! In a large repository the jobs take turns to check their files out. The first is then at work after one checkout and
//! not after all of them, and a job that could not speed the rest of the plan up is left out.

use super::{
    Checkout,
    job::Job,
    job_setup::{EmptyWorktree, JobSetup},
    threads::Threads,
};
use crate::{
    Result,
    calls::{Host, Session},
    git::Repo,
    model::Ending,
    workspace::Tip,
};
use ralph_plan::Plan;
use rustix::time::{ClockId, clock_gettime};
use std::{
    collections::VecDeque,
    sync::{Arc, OnceLock, mpsc},
    thread,
    time::{Duration, Instant},
};

/// How long Ralph's use of the cores is watched before a checkout.
const WATCH: Duration = Duration::from_millis(250);

pub(super) struct NewJobs {
    setup: JobSetup,
    /// The loop's own.
    session: Arc<Session>,
    tip: Tip,
    may_come_late: bool,
    /// What the first job to be ready pinned of the files that all share. No agent had run by then.
    first_pins: OnceLock<String>,
}

/// How many jobs there is work for.
pub(super) fn wanted(session: &Session) -> usize {
    let open = session.board(|board| board.cards.iter().filter(|card| card.is_open() && card.held.is_none()).count());
    open.saturating_mul(session.settings.best_of as usize)
}

impl NewJobs {
    /// `checkout` is the user's.
    pub fn new(Checkout { session, workspace, plan }: &Checkout, checkout: &Repo, host: &Host) -> Result<Self> {
        let setup = JobSetup {
            host: host.clone(),
            checkout: checkout.clone(),
            settings: session.settings.clone(),
            project: plan.project.clone(),
            plan: Plan::clone(plan),
            rules: session.rules().clone(),
            budget: session.budget.clone(),
        };
        // A checkout runs the filters that git's config names, and would disturb a measurement.
        let is_harmless = session.guards_git_config()
            && session.settings.sandbox.allow_write.is_empty()
            && session.settings.metric().is_none();
        let may_come_late = is_harmless && workspace.is_large();
        Ok(Self { setup, session: session.clone(), tip: workspace.tip()?, may_come_late, first_pins: OnceLock::new() })
    }

    /// Whether agents may start before all the jobs are made.
    pub fn may_come_late(&self) -> bool {
        self.may_come_late
    }

    pub fn start(self, numbers: &[u32], threads: &mut Threads<Option<Job>>) -> Result<()> {
        let add = |&job| self.setup.add_worktree(Arc::new(self.session.recorder.for_job(job)), &self.tip);
        let worktrees = numbers.iter().map(add).collect::<Result<Vec<_>>>()?;
        // Half of the cores are left to the jobs that are at work already.
        let at_once = if self.may_come_late { half_the_cores() } else { numbers.len() };
        let (jobs, mut turns) = (Arc::new(self), VecDeque::new());
        for (place, (&number, worktree)) in numbers.iter().zip(worktrees).enumerate() {
            // Nothing is ever sent: a turn is over when its sender is dropped.
            let (turn, is_over) = mpsc::channel::<()>();
            let (jobs, earlier) = (jobs.clone(), (place >= at_once).then(|| turns.pop_front()).flatten());
            turns.push_back(is_over);
            threads.spawn(number, move || {
                if earlier.is_some_and(|earlier| earlier.recv().is_err() && !jobs.wait_until_useful(place)) {
                    return (None, Ok(()));
                }
                jobs.make(worktree, || drop(turn)).map_or_else(|ending| (None, Err(ending)), |job| (job, Ok(())))
            });
        }
        Ok(())
    }

    /// While Ralph's own work fills the cores, as it does when tasks take no time, another job would only slow the
    /// others down. Returns false if the work ran out or the run ended first.
    fn wait_until_useful(&self, place: usize) -> bool {
        while place < wanted(&self.session) {
            let (began, used) = (Instant::now(), cpu_time());
            if self.setup.host.control.sleep(WATCH).is_err() {
                return false;
            }
            if (cpu_time() - used).div_duration_f64(began.elapsed()) < half_the_cores() as f64 {
                return place < wanted(&self.session);
            }
        }
        false
    }

    /// A job that has pinned what another's agent planted would keep putting that back, so it is not used.
    fn make(&self, worktree: EmptyWorktree, checked_out: impl FnOnce()) -> Result<Option<Job>, Ending> {
        let job = self.setup.fill(worktree, checked_out)?;
        let pins = job.0.workspace.shared_pins()?;
        if self.may_come_late && *self.first_pins.get_or_init(|| pins.clone()) != pins {
            job.0
                .session
                .recorder
                .notice("Git's own files changed while this job was made, so it is made again later.")?;
            return Ok(None);
        }
        Ok(Some(job))
    }
}

fn half_the_cores() -> usize {
    thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(2))
}

/// What this process has used, without the programs that it started.
fn cpu_time() -> Duration {
    clock_gettime(ClockId::ProcessCPUTime).try_into().unwrap_or_default()
}
