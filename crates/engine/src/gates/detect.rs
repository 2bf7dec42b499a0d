//! A project's usual checks, by where its test runners would find tests.

use super::{GateRunner, integrity, ratchet};
use crate::{
    Result,
    calls::Session,
    model::{Ending, Event},
    source::PinnedPlan,
    text,
    workspace::Workspace,
};
use ralph_exec::Env;
use ralph_runners::Suite;
use std::{
    fs,
    path::{Path, PathBuf},
};

/// A folder with more files than this is hardly one project.
const MOST_FILES: usize = 200_000;

#[derive(Debug, Clone, PartialEq)]
pub struct Detected {
    pub command: String,
    /// The program that it needs and that is not installed.
    pub missing: Option<&'static str>,
}

pub fn checks(root: &Path, env: &Env) -> Vec<Detected> {
    checks_for(root, &all_files(root), env)
}

/// The commands that would run these files of tests, and that can run here.
pub(super) fn commands_for(root: &Path, files: &[PathBuf], env: &Env) -> Vec<String> {
    checks_for(root, files, env).into_iter().filter(|it| it.missing.is_none()).map(|it| it.command).collect()
}

fn checks_for(root: &Path, files: &[PathBuf], env: &Env) -> Vec<Detected> {
    let installed = |program: &str| env.which(program, root).is_some();
    let mut found = ralph_runners::find_suites(root, files, &installed);
    // Beside a suite that can run, a makefile's target mostly runs the same tests again.
    if found.iter().all(|suite| !installed(suite.program)) {
        let makefile = ["GNUmakefile", "makefile", "Makefile"].iter().find_map(|name| fs::read(root.join(name)).ok());
        let makefile = String::from_utf8_lossy(makefile.as_deref().unwrap_or_default());
        let target = ["test", "check"].into_iter().find(|target| integrity::recipe(&makefile, target).is_some());
        found.extend(target.map(|target| Suite { program: "make", command: format!("make {target}") }));
    }
    let detected = |Suite { program, command }| Detected { command, missing: (!installed(program)).then_some(program) };
    found.into_iter().map(detected).collect()
}

/// The files that git does not ignore, outside other repositories.
fn all_files(root: &Path) -> Vec<PathBuf> {
    let mut walk = ignore::WalkBuilder::new(root);
    walk.require_git(false).parents(false).filter_entry(|entry| {
        let is_foreign = || entry.file_name() == "node_modules" || entry.path().join(".git").exists();
        !(entry.file_type().is_some_and(|kind| kind.is_dir()) && is_foreign())
    });
    let files =
        walk.build().flatten().take(MOST_FILES).filter(|entry| entry.file_type().is_some_and(|it| it.is_file()));
    files.filter_map(|entry| Some(entry.path().strip_prefix(root).ok()?.to_owned())).collect()
}

/// The files in the usual places for a project's first tests. A look at these is cheap enough for every attempt.
fn files_near_the_root(root: &Path) -> Vec<PathBuf> {
    let entries = ["", "tests", "test"].into_iter().flat_map(|folder| fs::read_dir(root.join(folder))).flatten();
    entries.filter_map(|entry| Some(entry.ok()?.path().strip_prefix(root).ok()?.to_owned())).collect()
}

/// Records the usual checks, unless some were set. One found `later` than the start gates once it has passed.
pub(crate) fn record(session: &Session, root: &Path, later: bool) -> Result<()> {
    record_among(session, root, all_files, later)
}

fn record_among(session: &Session, root: &Path, files: fn(&Path) -> Vec<PathBuf>, later: bool) -> Result<()> {
    if !session.board(|board| board.detects_checks(&session.settings)) {
        return Ok(());
    }
    for Detected { command, missing } in checks_for(root, &files(root), &session.place.env) {
        if session.board(|board| board.found_checks.contains(&command) || board.skipped_checks.contains(&command)) {
            continue;
        }
        if let Some(program) = missing {
            session.record(Event::CheckSkipped { command, program: program.to_owned() })?;
            continue;
        }
        if later {
            session.record(Event::CheckDeferred { command: command.clone() })?;
        }
        session.record(Event::CheckFound { command })?;
    }
    Ok(())
}

/// A check that is found later may be green already, and then the very next task must keep it so.
pub(crate) fn try_new(runner: GateRunner) -> Result<(), Ending> {
    record_among(runner.session, runner.workspace.root(), files_near_the_root, true)?;
    ratchet::survey(runner)
}

/// A warning about the project's tests that no check runs, if there are any and that is known.
pub(crate) fn unrun_tests(session: &Session, workspace: &Workspace, plan: &PinnedPlan) -> Option<String> {
    let checks = session.board(|board| board.project_checks(&session.settings));
    let runs = checks.iter().map(|check| session.outcomes().get(workspace.base_tree(), check));
    let results: Vec<_> = runs.map(|run| Some(run?.results)).collect::<Option<_>>()?;
    // A runner that stopped early might have reached the rest.
    if results.iter().any(|run| !run.is_empty() && !run.complete) {
        return None;
    }
    let mut files = ralph_runners::uncovered(workspace.root(), &all_files(workspace.root()), &results);
    let others = plan.tasks.iter().flat_map(|task| &task.checks).chain(&session.settings.final_checks).chain(&checks);
    let others =
        others.filter(|check| !ralph_evidence::is_linter(check)).map(String::as_str).collect::<Vec<_>>().join("\n");
    files.retain(|file| !others.contains(&*file.to_string_lossy()));
    let (count, names) = (text::count(files.len(), "file"), text::some_of(files.iter().map(|file| file.display())));
    (!files.is_empty()).then(|| {
        format!(
            "No check was seen to run the tests in {count}: {names}. Work that breaks them can land. \
             Give the command that runs them with --check."
        )
    })
}
