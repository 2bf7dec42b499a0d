//! `ralph verify`: the checks that the commits record, run again on a clean checkout of HEAD, and the grade `tested`
//! derived again for each commit that claims it. It needs no journal.

mod checkout;
mod rehearsal;
mod tested;
mod trial;

pub use rehearsal::{Rehearsal, rehearse};
pub use trial::{Trial, try_agent};

use crate::{
    Error, Result,
    calls::{Host, sandbox::Confinement, setup::Setup},
    git::{Ledger, Receipted, Repo},
    model::{Ending, Grade, Receipt, Settings, TaskReceipt, browser::BrowserSettings},
};
use checkout::Checkout;
use ralph_agent::Rules;
use ralph_exec::Policy;
use serde::Serialize;
use std::{
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};
use tested::{Derived, Deriver};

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
    /// The grade that holds here. It is lower than the recorded one if `tested` could not be derived again.
    pub grade: Grade,
    pub recorded_grade: Grade,
    /// The tests that went from red to green.
    pub tests: Vec<String>,
    /// Why the grade is lower than the recorded one.
    pub doubt: Option<String>,
    /// It is recorded as `tested`, but its tests ran here and do not need its change.
    pub refuted: bool,
    /// It rests on the judge's word.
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
        self.checks().all(|check| check.failure.is_none()) && !self.tasks.iter().any(|task| task.refuted)
    }
}

struct Recorded {
    task: TaskReceipt,
    receipt: Rc<Receipt>,
    commit: String,
    rewritten: bool,
    superseded: bool,
}

/// `warn` hears what the user should know before any recorded command runs.
pub fn verify(repo: &Repo, settings: &Settings, host: &Host, warn: &dyn Fn(&str)) -> Result<Report, Ending> {
    let nothing = || {
        let (here, branches) = (repo.branch().ok().flatten(), repo.refs(&["refs/heads/ralph"]).unwrap_or_default());
        let others = branches.keys().filter_map(|name| name.strip_prefix("refs/heads/"));
        let hint = match crate::text::some_of(others.filter(|name| Some(*name) != here.as_deref())) {
            others if others.is_empty() => {
                "Check out the branch that a loop landed its work on. A squash has to keep the trailers.".to_owned()
            }
            others => format!("Check out the branch that a loop landed its work on: {others}."),
        };
        Error::new("no commit here has a receipt of Ralph's", hint)
    };
    let head = repo.head()?.ok_or_else(nothing)?;
    let (recorded, plans, latest) = read_receipts(repo, &head)?;
    let mut settings = settings.clone();
    settings.browser.serve = settings.browser.serve.or(latest.serve);
    settings.browser.url = settings.browser.url.or(latest.url);
    if recorded.is_empty() {
        return Err(nothing().into());
    }
    let confinement = Confinement::new(&settings.sandbox, Policy::default(), &Rules::default(), &host.env)?;
    let mut warnings = confinement.warnings.clone();
    if repo.is_shallow() {
        warnings
            .push("This clone is shallow, so older receipts are missing. `git fetch --unshallow` gets them.".into());
    }
    warnings.iter().for_each(|warning| warn(warning));

    let mut checkout = Checkout::of(repo, &head, &settings, host, confinement.sandbox.clone())?;
    for setup in setups(&plans, &settings, &checkout, repo, host)? {
        let Some(failure) = checkout.set_up(&setup, repo)? else { continue };
        // A recorded setup may need what only the loop's machine had, and the checks may do without it.
        if settings.setup.is_some() {
            return Err(
                Error::new(format!("--setup `{}` {failure}", setup.command), "Give another with --setup.").into()
            );
        }
        warnings.push(format!("The setup `{}` {failure}", setup.command));
        warnings.last().into_iter().for_each(|warning| warn(warning));
    }
    let mut checks = Vec::new();
    for Recorded { task, receipt, superseded, .. } in &recorded {
        let due = task.checks.iter().filter(|_| !superseded);
        checks.push(due.map(|check| checkout.check(&receipt.dir, check)).collect::<Result<Vec<_>, _>>()?);
    }
    let of_plans = plans.iter().flat_map(|plan| plan.project_checks.iter().map(|check| (check, &plan.dir)));
    let project_checks = BTreeSet::from_iter(of_plans).into_iter().map(|(check, dir)| checkout.check(dir, check));
    let project_checks = project_checks.collect::<Result<Vec<_>, _>>()?;

    // This comes last, as it takes the checkout through older commits.
    let (mut deriver, mut tasks) = (Deriver::new(&checkout, &settings), Vec::new());
    for (recorded, checks) in recorded.into_iter().zip(checks) {
        let claims_tested = recorded.task.grade == Grade::Tested;
        let derive = || match repo.check_has_change(&recorded.commit) {
            Ok(()) => deriver.derive(&recorded.commit, &recorded.receipt),
            Err(error) => Ok(Derived::Unknown(error.cause)),
        };
        let derived = claims_tested.then(derive).transpose()?;
        tasks.push(verified(recorded, checks, derived));
    }
    Ok(Report { commit: head, sandbox: confinement.describe(), warnings, tasks, project_checks })
}

/// The setup that was given, or else the one of each plan's loop.
fn setups(
    plans: &[Rc<Receipt>],
    given: &Settings,
    checkout: &Checkout,
    repo: &Repo,
    host: &Host,
) -> Result<Vec<Setup>> {
    let (files, mut setups) = (checkout.files()?, Vec::new());
    for plan in plans {
        let is_the_loops = given.setup.is_none() || given.setup == plan.setup;
        let (setup, dir) = (given.setup.clone().or(plan.setup.clone()), is_the_loops.then(|| plan.dir.clone().into()));
        let setup =
            Setup::of(&Settings { setup, dir, ..Settings::default() }, checkout.root(), &files, &repo.root, &host.env);
        setups.extend(setup.filter(|setup| !setups.contains(setup)));
    }
    Ok(setups)
}

fn verified(recorded: Recorded, checks: Vec<CheckResult>, derived: Option<Derived>) -> VerifiedTask {
    let Recorded { task, commit, rewritten, superseded, .. } = recorded;
    let refuted = matches!(derived, Some(Derived::Refuted));
    let (tests, doubt) = match derived {
        None => (task.tests, None),
        Some(Derived::Tested(tests)) => (tests, None),
        Some(Derived::Refuted) => (Vec::new(), Some("no test of it fails without its change".to_owned())),
        Some(Derived::Unknown(why)) => (Vec::new(), Some(why)),
    };
    let without_tests = Grade::supported_by(false, task.judge.is_some() && !task.needs_person);
    let grade = if doubt.is_some() { without_tests } else { task.grade };
    VerifiedTask {
        id: task.id,
        title: task.title,
        commit,
        checks,
        grade,
        recorded_grade: task.grade,
        tests,
        doubt,
        refuted,
        judge_only: grade == Grade::Judged,
        needs_person: task.needs_person,
        superseded,
        rewritten,
    }
}

/// Each task's latest receipt, oldest first, each plan's latest, and how the app was last run.
fn read_receipts(repo: &Repo, head: &str) -> Result<(Vec<Recorded>, Vec<Rc<Receipt>>, BrowserSettings)> {
    let mut recorded: Vec<Recorded> = Vec::new();
    let (mut plans, mut app) = (BTreeMap::new(), BrowserSettings::default());
    for Receipted { commit, tree, receipt } in Ledger::read(&repo.git, head, &[])?.standing {
        let receipt = Rc::new(receipt);
        for task in receipt.tasks.clone() {
            // Ids come back when a plan file is used again for other work.
            recorded.retain(|old| {
                let keys = old.task.key.as_ref().zip(task.key.as_ref());
                let is_same = keys.map_or(old.task.id == task.id, |(old, new)| old == new);
                !(is_same && (&old.receipt.plan, &old.task.title) == (&receipt.plan, &task.title))
            });
            for old in recorded.iter_mut().filter(|old| old.receipt.plan == receipt.plan) {
                old.superseded |= task.supersedes.contains(&old.task.id);
            }
            let (rewritten, commit) = (receipt.tree != tree, commit.clone());
            recorded.push(Recorded { task, receipt: receipt.clone(), commit, rewritten, superseded: false });
        }
        (app.serve, app.url) = (receipt.serve.clone().or(app.serve), receipt.url.clone().or(app.url));
        plans.insert(receipt.plan.clone(), receipt);
    }
    Ok((recorded, plans.into_values().collect(), app))
}
