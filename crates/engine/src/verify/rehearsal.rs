//! For `ralph doctor`: the project's checks, tried on a fresh checkout in the sandbox, as a job would run them.

use super::{CheckResult, checkout::Checkout};
use crate::{
    calls::{Host, sandbox::Confinement, setup::Setup},
    gates::detect,
    git::Repo,
    model::{Ending, Settings},
};
use ralph_agent::Rules;
use ralph_exec::Policy;

#[derive(Debug, Default)]
pub struct Rehearsal {
    pub setup: Option<CheckResult>,
    pub checks: Vec<CheckResult>,
}

/// With no check in the settings, the detected ones are tried. `None` if there is no commit to check out.
pub fn rehearse(repo: &Repo, settings: &Settings, host: &Host) -> Result<Option<Rehearsal>, Ending> {
    let Some(head) = repo.head()? else { return Ok(None) };
    let mut commands = settings.checks.clone();
    if commands.is_empty() {
        let detected = detect::checks(&repo.root.join(settings.dir()), &host.env).into_iter();
        commands.extend(detected.filter(|check| check.missing.is_none()).map(|check| check.command));
    }
    let mut rehearsal = Rehearsal::default();
    if commands.is_empty() {
        return Ok(Some(rehearsal));
    }
    let confinement = Confinement::new(&settings.sandbox, Policy::default(), &Rules::default(), &host.env)?;
    let mut checkout = Checkout::of(repo, &head, settings, host, confinement.sandbox)?;
    if let Some(setup) = Setup::of(settings, checkout.root(), &checkout.files()?, &repo.root, &host.env) {
        rehearsal.setup = Some(CheckResult { failure: checkout.set_up(&setup, repo)?, command: setup.command });
    }
    for command in &commands {
        rehearsal.checks.push(checkout.check(&settings.dir().to_string_lossy(), command)?);
    }
    Ok(Some(rehearsal))
}
