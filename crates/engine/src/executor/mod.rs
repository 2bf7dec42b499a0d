//! Where attempts run: in the loop's own checkout, in worktrees beside it, or on other machines.

mod checkout;
mod job;
mod job_setup;
mod remote;
mod site;
mod threads;
mod trash;
mod worker;
mod worktrees;

pub(crate) use checkout::{Checkout, InCheckout};
pub(crate) use job_setup::{recover, remove_worktrees};
pub(crate) use remote::recall;
pub(crate) use site::Site;
pub use worker::{Try, Worker, WorkerSettings};

use crate::{
    Result,
    calls::{Host, Session},
    gates::GateRunner,
    git::Repo,
    model::{Attempt, Ending, jobs::Queued},
    policy::Capacity,
};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Runs attempts and their gates. Results reach the loop through the journal. `main` is the loop's own checkout.
pub(crate) trait Executor {
    /// Takes back the jobs that have finished, makes those that there is work for, and says which are idle.
    fn capacity(&mut self, main: &Checkout) -> Result<Capacity, Ending>;

    /// Starts an attempt in an idle job.
    fn start(&mut self, main: &mut Checkout, job: u32, attempt: Attempt) -> Result<(), Ending>;

    /// Has an idle job put `tree`, which holds queued work on top of others', through the gates.
    fn check_merged(&mut self, _job: u32, _queued: Queued, _tree: String) {}

    /// Runs gates on what has landed, in a place like those where the attempts run. No attempt may be under way.
    fn gates<'a>(&'a mut self, main: &'a mut Checkout) -> Result<GateRunner<'a>, Ending> {
        Ok(main.gates())
    }

    /// Waits a moment for a job to finish. Returns whether any was running.
    fn wait(&mut self) -> Result<bool> {
        Ok(false)
    }

    /// Why a job could not go on, if one could not. The others finish and land first.
    fn trouble(&self) -> Option<Ending> {
        None
    }

    /// Finds what would keep attempts from running, before anything is spent.
    fn check_ready(&mut self, _session: &Session) -> Result<(), Ending> {
        Ok(())
    }

    /// Labels and values for the banner.
    fn describe(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    /// Takes up the attempts that were still running elsewhere when the last run ended.
    fn resume(&mut self, _session: &Session) -> Result<()> {
        Ok(())
    }

    /// Ends what is running, keeps its work and cleans up.
    fn finish(&mut self, _main: &mut Checkout) -> Result<()> {
        Ok(())
    }
}

/// The executor for a loop on the repository that `repo` is the user's checkout of.
pub(crate) fn choose(session: &Session, repo: &Repo, host: &Host) -> Result<Box<dyn Executor>> {
    let settings = &session.settings;
    // Work that jobs left is finished by a job, even if this run has only one.
    let left_by_jobs = session.state(|state| !state.jobs.kept.is_empty() || state.jobs.attempts().next().is_some());
    Ok(if let Some(cluster) = &settings.cluster {
        Box::new(remote::Remote::open(session, cluster, repo, host)?)
    } else if settings.hosted.is_none() && (settings.job_count() > 1 || left_by_jobs) {
        Box::new(worktrees::Worktrees::new(repo, host, 1..=settings.job_count()))
    } else {
        Box::new(InCheckout)
    })
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
