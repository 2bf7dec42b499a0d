//! `ralph verify`: the checks that the commits record, run again on a clean checkout of HEAD. It needs no journal.

mod checkout;

use crate::{
    Error, Result,
    calls::{Host, sandbox::Confinement},
    git::{self, Repo},
    model::{Ending, Receipt, Settings, TaskReceipt, browser::BrowserSettings},
};
use checkout::Checkout;
use ralph_agent::Rules;
use ralph_exec::Policy;
use serde::Serialize;
use std::collections::BTreeMap;

/// What `ralph verify` found.
#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub commit: String,
    pub sandbox: String,
    pub warnings: Vec<String>,
    pub tasks: Vec<VerifiedTask>,
    pub project_checks: Vec<CheckResult>,
}

#[derive(Debug, Serialize)]
pub struct VerifiedTask {
    pub id: String,
    pub title: String,
    pub commit: String,
    pub checks: Vec<CheckResult>,
    /// No check of its own went from red to green, so it rests on the judge's word.
    pub judge_only: bool,
    pub needs_person: bool,
    pub superseded: bool,
    /// The commit's files are not those that the gates saw, as after an amend or a rebase.
    pub rewritten: bool,
}

#[derive(Debug, Clone, Serialize)]
pub struct CheckResult {
    pub command: String,
    /// How it ended and what it printed, if it failed.
    pub failure: Option<String>,
}

impl Report {
    /// Every check that was run.
    pub fn checks(&self) -> impl Iterator<Item = &CheckResult> {
        self.tasks.iter().flat_map(|task| &task.checks).chain(&self.project_checks)
    }

    pub fn passed(&self) -> bool {
        self.checks().all(|check| check.failure.is_none())
    }
}

struct Recorded {
    task: TaskReceipt,
    plan: String,
    commit: String,
    rewritten: bool,
    superseded: bool,
}

/// `warn` hears what the user should know before any recorded command runs.
pub fn verify(repo: &Repo, settings: &Settings, host: &Host, warn: &dyn Fn(&str)) -> Result<Report, Ending> {
    let nothing = || {
        Error::new("no commit here has a receipt of Ralph's", "Check out the branch that a loop landed its work on.")
    };
    let head = repo.head()?.ok_or_else(nothing)?;
    let (recorded, project_checks, latest) = read_receipts(repo, &head)?;
    let mut settings = settings.clone();
    settings.browser.serve = settings.browser.serve.or(latest.serve);
    settings.browser.url = settings.browser.url.or(latest.url);
    if recorded.is_empty() {
        return Err(nothing().into());
    }
    let confinement = Confinement::new(&settings.sandbox, Policy::default(), &Rules::default(), &host.env)?;
    let mut warnings = confinement.warnings.clone();
    if repo.git.text(&["rev-parse", "--is-shallow-repository"])? == "true" {
        warnings
            .push("This clone is shallow, so older receipts are missing. `git fetch --unshallow` gets them.".into());
    }
    warnings.iter().for_each(|warning| warn(warning));

    let mut checkout = Checkout::of(repo, &head, &settings, host, confinement.sandbox.clone())?;
    settings.setup.iter().try_for_each(|command| checkout.set_up(command, repo))?;
    let mut tasks = Vec::new();
    for Recorded { task, commit, rewritten, superseded, .. } in recorded {
        tasks.push(VerifiedTask {
            checks: checkout.check_all(if superseded { &[] } else { &task.checks })?,
            judge_only: !task.by_check && task.judge.is_some() && !task.needs_person,
            needs_person: task.needs_person,
            id: task.id,
            title: task.title,
            commit,
            superseded,
            rewritten,
        });
    }
    let project_checks = checkout.check_all(&project_checks)?;
    Ok(Report { commit: head, sandbox: confinement.describe(), warnings, tasks, project_checks })
}

/// Each task's latest receipt, oldest first, the project checks of each plan's latest, and how the app was last run.
fn read_receipts(repo: &Repo, head: &str) -> Result<(Vec<Recorded>, Vec<String>, BrowserSettings)> {
    let options =
        ["log", "-z", "--reverse", "--topo-order", "--no-show-signature", "--format=%H %T %B", "--grep=Ralph-Task: "];
    let log = repo.git.bytes(&[&options[..], &[head, "--"]].concat())?;
    let mut recorded: Vec<Recorded> = Vec::new();
    let (mut project_checks, mut app) = (BTreeMap::new(), BrowserSettings::default());
    for entry in git::fields(&log).map(git::line) {
        let [commit, tree, message] = entry.splitn(3, ' ').collect::<Vec<_>>()[..] else { continue };
        let receipt = Receipt::read(message);
        if receipt.tasks.is_empty() {
            continue;
        }
        for task in receipt.tasks {
            // Ids come back when a plan file is used again for other work.
            recorded.retain(|old| (&old.plan, &old.task.id, &old.task.title) != (&receipt.plan, &task.id, &task.title));
            for old in recorded.iter_mut().filter(|old| old.plan == receipt.plan) {
                old.superseded |= task.supersedes.contains(&old.task.id);
            }
            let (plan, commit) = (receipt.plan.clone(), commit.to_owned());
            recorded.push(Recorded { task, plan, commit, rewritten: receipt.tree != tree, superseded: false });
        }
        (app.serve, app.url) = (receipt.serve.or(app.serve), receipt.url.or(app.url));
        project_checks.insert(receipt.plan, receipt.project_checks);
    }
    let mut project_checks: Vec<String> = project_checks.into_values().flatten().collect();
    project_checks.sort();
    project_checks.dedup();
    Ok((recorded, project_checks, app))
}
