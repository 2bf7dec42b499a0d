//! The project's checks before any work, and what to do about a red one.

use super::sweep::add_repair;
use crate::{
    Error, Result,
    executor::{Checkout, Executor},
    gates::{
        detect::{is_code, is_new_project},
        ratchet, red_before_work,
    },
    git, land,
    model::{Baseline, Ending, Event, Failure, GateKind},
    policy, text,
};
use ralph_plan::{Status, Task};

const IN_A_WORKTREE: &str =
    "It ran in a fresh worktree, which has only what git tracks and what --setup and --copy add. ";

/// Runs the project checks once, when a loop is created.
pub(super) fn run(checkout: &mut Checkout, executor: &mut dyn Executor) -> Result<(), Ending> {
    warn_of_untracked_project(checkout)?;
    try_app(checkout)?;
    run_checks(checkout.session.gating_checks(), checkout, executor)
}

/// A `--check` that a loop is resumed with for the first time may be wrong too, and that is no fault of a task's.
pub(super) fn run_new_checks(checkout: &mut Checkout, executor: &mut dyn Executor) -> Result<(), Ending> {
    let (session, mut checks) = (checkout.session.clone(), checkout.session.gating_checks());
    let earlier = session.state(|state| state.board.project_checks(state.settings()));
    checks.retain(|check| session.settings.checks.contains(check) && !earlier.contains(check));
    // With no task to try, the last checks add a repair for a red one.
    if checks.is_empty() || !session.board(policy::has_work) {
        return Ok(());
    }
    if !checkout.workspace.has_work() {
        return run_checks(checks, checkout, executor);
    }
    // The kept work may be why it is red.
    Ok(checks.iter().try_for_each(|check| session.check_installed(check))?)
}

fn run_checks(checks: Vec<String>, checkout: &mut Checkout, executor: &mut dyn Executor) -> Result<(), Ending> {
    let session = &*checkout.session.clone();
    let (mut red, mut is_in_worktree) = (Vec::new(), false);
    for check in checks {
        let mut runner = executor.gates(checkout)?;
        is_in_worktree = runner.workspace.root() != session.recorder.of.checkout;
        red.extend(red_before_work(&mut runner, GateKind::Baseline, &check)?.map(|failure| (check, failure)));
    }
    let Some((_, first)) = red.first() else { return Ok(()) };
    if session.settings.baseline.is_none() {
        red.iter().try_for_each(|(check, _)| session.check_installed(check))?;
        if is_in_worktree && !session.settings.worktree {
            red.iter().try_for_each(|(check, failure)| refuse_if_green_here(checkout, check, failure))?;
        }
    }
    let open: Vec<&Task> = checkout.plan.tasks.iter().filter(|task| task.status == Status::Open).collect();
    let baseline = match (session.settings.baseline, &open[..]) {
        (Some(baseline), _) => baseline,
        // A step towards a number is not there to mend the project.
        (None, _) if session.settings.metric().is_some() => Baseline::Stop,
        (None, [only]) => {
            let checks = text::some_of(red.iter().map(|(check, _)| format!("`{check}`")));
            session.recorder.notice(format!("The one open task has to make {checks} pass."))?;
            return Ok(session.record(Event::TaskPrechecked { task: only.id.clone(), red: true })?);
        }
        _ if open.iter().all(|task| !task.checks.is_empty()) || is_new_project(&checkout.workspace)? => {
            Baseline::Ratchet
        }
        _ => Baseline::Stop,
    };
    Ok(match baseline {
        Baseline::Repair => add_repair(session, red),
        Baseline::Ratchet => {
            red.into_iter().try_for_each(|(command, _)| session.record(Event::CheckDeferred { command }))?;
            return ratchet::survey_rest(executor.gates(checkout)?);
        }
        Baseline::Stop => Err(Error::new(
            format!("a project check is red before any work: {}\n\n{}", first.summary, first.detail).trim_end(),
            format!(
                "{}If a service is missing or the command has a typo, mend that. Otherwise run again with \
                 --baseline repair, which adds a first task to make it green, or with --baseline ratchet, \
                 which gates on it from when it first passes.",
                if is_in_worktree { IN_A_WORKTREE } else { "" }
            ),
        )),
    }?)
}

/// A check that is red in a job's worktree and green in the user's checkout lacks something that no attempt can add.
fn refuse_if_green_here(checkout: &mut Checkout, check: &str, failure: &Failure) -> Result<(), Ending> {
    let (session, tree) = (checkout.session.clone(), checkout.workspace.tree().to_owned());
    let in_worktree = session.outcomes().get(&tree, check);
    if checkout.gates().check(GateKind::Precheck, check)?.is_some() {
        return Ok(in_worktree.iter().try_for_each(|outcome| session.outcomes().keep(&tree, check, outcome))?);
    }
    let cause = format!("a check passes in your checkout, but not in a fresh worktree: {}", failure.summary);
    let hint = "A worktree has only what git tracks. Commit what is missing, name ignored files with --copy, or \
                install dependencies with --setup.";
    Err(Error::new(format!("{cause}\n\n{}", failure.detail).trim_end(), hint).into())
}

/// An app that does not start is most often a typo in --serve or --url, which no attempt could mend.
fn try_app(checkout: &mut Checkout) -> Result<(), Ending> {
    let session = &checkout.session;
    let Some(why) = checkout.workspace.undoing(|| session.try_app())?? else { return Ok(()) };
    if session.settings.baseline.map_or(is_new_project(&checkout.workspace)?, |baseline| baseline != Baseline::Stop) {
        return Ok(session.recorder.warn(format!("Before any work, {why}"))?);
    }
    let hint =
        "Mend --serve or --url. If it is the plan's job to make the app start, run again with --baseline ratchet.";
    Err(Error::new(format!("before any work, {why}"), hint).into())
}

/// Straight after `cargo new` and the like, the gates would pass on a project that no clone can build.
fn warn_of_untracked_project(checkout: &Checkout) -> Result<()> {
    let session = &checkout.session;
    if !land::destination(&session.settings).commits() || !is_new_project(&checkout.workspace)? {
        return Ok(());
    }
    let untracked = checkout.workspace.repo.git.bytes(&["ls-files", "-z", "--others", "--exclude-standard"])?;
    let code = git::fields(&untracked).map(git::path).filter(|path| is_code(&checkout.workspace, path));
    match text::some_of(code.map(|path| path.display().to_string())) {
        files if files.is_empty() => Ok(()),
        files => session.recorder.warn(format!(
            "The project's own files are not in git yet: {files}. Ralph commits only what the agent changes, \
                 so commit them yourself, or a clone will lack them."
        )),
    }
}
