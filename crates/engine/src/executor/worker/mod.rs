//! `ralph worker`: jobs that take their orders from a loop on another machine.

mod outbox;
mod slot;

use super::{lock, remote::transport::Transport};
use crate::{
    Error, Result,
    calls::{
        Host,
        fleet::{Report, Ticket},
        sandbox::{self, Confinement},
    },
    git::{Repo, user_settings},
    journal::Recorder,
    model::{Attempt, Cluster, Event, SandboxMode, SandboxSettings, Settings},
    workspace::GitGuard,
};
use jiff::Timestamp;
use ralph_agent::Rules;
use slot::Slot;
use std::sync::{Mutex, TryLockError};

/// What the machine's owner decides, whatever an order says.
pub struct WorkerSettings {
    pub name: String,
    pub jobs: u32,
    /// In place of the loop's `--agent`.
    pub agent: Option<String>,
    pub sandbox: SandboxSettings,
    pub cluster: Cluster,
}

/// Serves the attempts of one repository, from one clone of it.
pub struct Worker {
    pub settings: WorkerSettings,
    /// How its agents are confined, and what the user should know of that.
    pub sandbox: String,
    pub warnings: Vec<String>,
    host: Host,
    transport: Transport,
    /// With how many jobs are busy.
    guard: Mutex<(GitGuard, u32)>,
    /// No sandbox keeps its agents from git's own files.
    unconfined: bool,
    rests_until: Mutex<Timestamp>,
    /// Git cannot add or remove two worktrees at once.
    worktrees: Mutex<()>,
    slots: Vec<Mutex<Slot>>,
}

/// One worker's go at an attempt. An attempt gets another when its worker is lost.
pub struct Try<'a> {
    pub ticket: &'a Ticket,
    /// From 1.
    pub number: u32,
    pub is_called_off: &'a (dyn Fn() -> bool + Sync),
    pub report: &'a (dyn Fn(Report) + Sync),
}

impl Worker {
    /// Finds every problem that can be found before there is an order.
    pub fn open(clone: &Repo, settings: WorkerSettings, host: Host) -> Result<Self> {
        let mut slots = Vec::new();
        // Another worker on this clone holds the numbers that are not free.
        for number in 1.. {
            slots.extend(Slot::open(clone, number, &host)?);
            if slots.len() >= settings.jobs as usize {
                break;
            }
        }
        let policy = sandbox::policy_for(clone, true);
        let confinement = Confinement::new(&settings.sandbox, policy, &Rules::default(), &host.env)?;
        settings
            .agent
            .iter()
            .try_for_each(|agent| host.catalog(&clone.root, Rules::default()).agent(agent).map(drop))?;
        let dir = slots.first().map_or(&*clone.git_dir, Slot::dir);
        user_settings::copy(clone, dir, &host.env)?;
        let host = Host { env: user_settings::as_copied(dir, &host.env), ..host };
        let clone = &Repo { git: clone.git.with_settings_of(&host.env), ..clone.clone() };
        let guard = GitGuard::take(clone, &host.env, dir)?;
        Ok(Self {
            guard: Mutex::new((guard, 0)),
            unconfined: confinement.sandbox.is_none(),
            rests_until: Mutex::default(),
            transport: Transport::open(clone, &settings.cluster)?,
            sandbox: confinement.describe(),
            warnings: confinement.warnings,
            worktrees: Mutex::default(),
            slots: slots.into_iter().map(Mutex::new).collect(),
            settings,
            host,
        })
    }

    pub fn queue(&self) -> &str {
        &self.transport.queue
    }

    /// Returns the commit of what it put on the remote. After an error, another worker should try.
    pub fn serve(&self, this: &Try) -> Result<String> {
        let free = self.slots.iter().find_map(|slot| match slot.try_lock() {
            Ok(slot) => Some(slot),
            Err(TryLockError::Poisoned(slot)) => Some(slot.into_inner()),
            Err(TryLockError::WouldBlock) => None,
        });
        let busy = || Error::new("it was given more attempts than it has jobs", "This is a bug: please report it.");
        let mut slot = free.ok_or_else(busy)?;
        let accepted = {
            let (guard, busy) = &mut *lock(&self.guard);
            *busy += 1;
            if *busy == 1 { guard.accept(&self.host.env) } else { Ok(()) }
        };
        let served = accepted.and_then(|()| slot.serve(self, this));
        lock(&self.guard).1 -= 1;
        served
    }

    /// While this is so it should ask for no work, which other workers can do sooner.
    pub fn is_resting(&self) -> bool {
        Timestamp::now() < *lock(&self.rests_until)
    }

    fn rest_until(&self, time: Timestamp) {
        let mut until = lock(&self.rests_until);
        *until = time.max(*until);
    }

    /// Removes the worktrees and the refs that it made.
    pub fn close(&self) -> Result<()> {
        self.slots.iter().try_for_each(|slot| lock(slot).close(self))
    }

    /// Puts back what another job's agent may have planted for git, and says whether there was any.
    fn restore_git(&self, job: &Recorder) -> Result<bool> {
        let files = if self.unconfined { lock(&self.guard).0.restore()? } else { Vec::new() };
        if files.is_empty() { Ok(false) } else { job.record(Event::FilesRestored { files }).map(|()| true) }
    }

    /// Makes an order's settings this machine's. A loop can make the sandbox stricter, and never looser.
    fn adapt(&self, settings: &mut Settings, attempt: &mut Attempt) -> Result<()> {
        // The loop's own machine runs these, on the merged tree.
        (settings.evidence.hidden_checks, settings.evidence.hidden_files) = Default::default();
        let asked = std::mem::replace(&mut settings.sandbox, self.settings.sandbox.clone());
        if asked.mode == SandboxMode::Required {
            settings.sandbox.mode = asked.mode;
        }
        let domains = &mut settings.sandbox.allow_domain;
        if domains.is_empty() {
            *domains = asked.allow_domain;
        } else if !asked.allow_domain.is_empty() {
            domains.retain(|domain| asked.allow_domain.contains(domain));
            // An empty list would open the whole network.
            if domains.is_empty() {
                let cause = "its --allow-domain and the loop's have no host in common";
                return Err(Error::new(cause, "Give both the hosts that the work needs, spelled alike."));
            }
        }
        let own = match &self.settings.agent {
            Some(agent) => agent.clone(),
            None if settings.agent.is_empty() => {
                self.host.catalog(&self.transport.repo.root, Rules::default()).first_ready()?
            }
            None => return Ok(()),
        };
        if attempt.agent == settings.agent || settings.more_agents.contains(&attempt.agent) {
            attempt.agent.clone_from(&own);
        }
        settings.agent = own;
        Ok(())
    }
}
