//! GitHub issues as a task source.

mod body;
mod fetch;
mod report;
mod task;

pub(crate) use task::{is_from_outsider, title};

use super::{Connected, Listing, TaskSource};
use crate::{
    calls::Host,
    forge::{Remote, github::Api},
    git::Repo,
    journal::Recorder,
    model::{Ending, Event, Settings, State},
};
use fetch::Tracker;
use ralph_exec::Secrets;
use ralph_plan::{Status, Task};
use report::Reporter;
use std::sync::Arc;

struct Issues {
    tracker: Tracker,
    secrets: Secrets,
}

/// Settles which host has the issues, and shows that there is a login that can see them.
pub(super) fn connect(name: &str, checkout: Option<&Repo>, settings: &mut Settings, host: &Host) -> Connected {
    let remote_of = |repo: &Repo| Remote::of(repo, &repo.branch().ok()?.unwrap_or_default(), &host.env).ok();
    let remote = checkout.and_then(remote_of).filter(|remote| remote.repo.eq_ignore_ascii_case(name));
    let (settings, told) = (&mut settings.issues, host.clone());
    (settings.is_remote, settings.host) = (remote.is_some(), remote.and_then(|remote| remote.host));
    let api = Api::new(&host.env, &host.control, settings.host.as_deref(), name)?
        .telling(move |until, reason| told.show(Event::WaitStarted { until, reason: reason.to_owned() }));
    api.repository()?;
    Ok(Box::new(Issues { tracker: Tracker { api, settings: settings.clone() }, secrets: Secrets::from_env(&host.env) }))
}

impl TaskSource for Issues {
    fn list(&mut self) -> Result<Listing, Ending> {
        self.tracker.open()
    }

    fn is_closed(&mut self, id: &str) -> Result<bool, Ending> {
        Ok(self.tracker.current(id)?.is_none())
    }

    fn record_in(&mut self, recorder: &Arc<Recorder>) {
        self.tracker.api = self.tracker.api.clone().recording(recorder);
    }

    fn report_held(&mut self, recorder: &Recorder) -> Result<(), Ending> {
        Reporter { tracker: &mut self.tracker, recorder, secrets: &self.secrets }.explain_held()
    }

    fn report_landed(&mut self, recorder: &Recorder) -> Result<(), Ending> {
        Reporter { tracker: &mut self.tracker, recorder, secrets: &self.secrets }.close_proven()
    }
}

/// The issues that are proven, and that Ralph will close once it finds their commits on the forge.
pub fn unpushed(state: &State) -> Vec<&str> {
    report::to_close(state).map(|(card, _)| card.task.id.as_str()).collect()
}

/// The line of a pull request's body that closes a done task's issue when it is merged.
pub fn closes(settings: &Settings, task: &Task) -> Option<String> {
    let repo = settings.issues.repo.as_deref().filter(|_| task.status == Status::Done)?;
    let number: u64 = task.id.parse().ok()?;
    Some(format!("Closes {}#{number}", if settings.issues.is_remote { "" } else { repo }))
}
