//! The project's checks before any work, and what to do about a red one.

use super::sweep::add_repair;
use crate::{
    Error, Result,
    executor::Checkout,
    gates::ratchet,
    git, land,
    model::{Baseline, Ending, Event, GateKind},
    text,
    workspace::Workspace,
};
use ralph_plan::{Status, Task};
use std::path::Path;

/// Runs the project checks once, when a loop is created.
pub(super) fn run(checkout: &mut Checkout) -> Result<(), Ending> {
    let session = &*checkout.session.clone();
    warn_of_untracked_project(checkout)?;
    try_app(checkout)?;
    let red = checkout.gates().failures(GateKind::Baseline, session.gating_checks())?;
    let Some((_, first)) = red.first() else { return Ok(()) };
    if session.settings.baseline.is_none() {
        red.iter().try_for_each(|(check, _)| session.check_installed(check))?;
    }
    let open: Vec<&Task> = checkout.plan.tasks.iter().filter(|task| task.status == Status::Open).collect();
    let baseline = match (session.settings.baseline, &open[..]) {
        (Some(baseline), _) => baseline,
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
            return ratchet::survey_rest(checkout.gates());
        }
        Baseline::Stop => Err(Error::new(
            format!("a project check is red before any work: {}\n\n{}", first.summary, first.detail).trim_end(),
            "If a service is missing or the command has a typo, mend that. Otherwise run again with \
                 --baseline repair, which adds a first task to make it green, or with --baseline ratchet, \
                 which gates on it from when it first passes.",
        )),
    }?)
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

fn is_new_project(workspace: &Workspace) -> Result<bool> {
    Ok(!workspace.repo.tracked_files()?.iter().any(|path| is_code(workspace, path)))
}

/// Whether a file is anything but a plan, a setting, a document or a dotfile.
fn is_code(workspace: &Workspace, path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_document = path.starts_with("docs")
        || [".md", ".markdown", ".txt", ".rst", ".adoc", ".pdf"].iter().any(|kind| name.ends_with(kind))
        || ["license", "licence", "readme", "copying", "notice", "prd."].iter().any(|start| name.starts_with(start));
    !(is_document || workspace.own().contains(path) || path.iter().any(|part| part.to_string_lossy().starts_with('.')))
}
