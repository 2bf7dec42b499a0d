//! A project's usual checks, by where its test runners would find tests.

use super::{GateRunner, integrity, ratchet};
use crate::{
    Result,
    calls::Session,
    git::Repo,
    model::{Ending, Event},
    source::PinnedPlan,
    text,
    workspace::Workspace,
};
use ralph_exec::Env;
use ralph_runners::Suite;
use std::{
    collections::BTreeSet,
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

/// The commands that would run these files of tests in the project at `root`, and that can run here.
pub(super) fn commands_for(root: &Path, files: &[PathBuf], session: &Session) -> Vec<String> {
    let (dir, files) = (root.join(session.settings.dir()), session.settings.seen_from_dir(files.to_vec()));
    let found = if files.is_empty() { Vec::new() } else { checks_for(&dir, &files, &session.place.env) };
    found.into_iter().filter(|it| it.missing.is_none()).map(|it| it.command).collect()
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
    let dir = root.join(session.settings.dir());
    for Detected { command, missing } in checks_for(&dir, &files(&dir), &session.place.env) {
        if is_known(&command, session) || session.board(|board| board.skipped_checks.contains(&command)) {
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

/// Whether a check that was found before runs the same tests. The way to start Python's changes when a `.venv` appears.
pub(super) fn is_known(command: &str, session: &Session) -> bool {
    let pytest_in =
        |command: &str| command.ends_with("pytest").then(|| command.rsplit_once("&&").map(|it| it.0.to_owned()));
    let outside_venv = |command: &str| command.replace(".venv/bin/python ", "python3 ");
    let is_same = |found: &String| {
        outside_venv(found) == outside_venv(command)
            || pytest_in(found).is_some_and(|dir| Some(dir) == pytest_in(command))
    };
    session.board(|board| board.found_checks.iter().any(is_same))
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
    let dir = session.settings.dir();
    let files = Vec::from_iter(all_files(&workspace.root().join(dir)).iter().map(|file| dir.join(file)));
    let mut files = session.settings.seen_from_dir(ralph_runners::uncovered(workspace.root(), &files, &results));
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

/// Whether git holds no code yet.
pub(crate) fn is_new_project(workspace: &Workspace) -> Result<bool> {
    Ok(!workspace.repo.tracked_files()?.iter().any(|path| is_code(workspace, path)))
}

/// Whether a file is anything but a plan, a setting, a document or a dotfile.
pub(crate) fn is_code(workspace: &Workspace, path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_document = path.starts_with("docs")
        || [".md", ".markdown", ".txt", ".rst", ".adoc", ".pdf"].iter().any(|kind| name.ends_with(kind))
        || ["license", "licence", "readme", "copying", "notice", "prd."].iter().any(|start| name.starts_with(start));
    !(is_document || workspace.own().contains(path) || path.iter().any(|part| part.to_string_lossy().starts_with('.')))
}

/// The check that would run the project's own commit hook, for checks that start in `dir`.
pub fn commit_hook(repo: &Repo, dir: &Path) -> Result<Option<String>> {
    let has = |names: &[&str]| names.iter().any(|name| repo.root.join(name).exists());
    let command = if has(&[".husky/pre-commit"]) {
        "PATH=node_modules/.bin:$PATH sh -e .husky/pre-commit"
    } else if has(&integrity::LEFTHOOK_FILES) {
        if has(&["node_modules/.bin/lefthook"]) { "npx lefthook run pre-commit" } else { "lefthook run pre-commit" }
    } else if has(&[".pre-commit-config.yaml"]) {
        "pre-commit run"
    } else if repo.hooks()?.iter().any(|hook| hook == "pre-commit") {
        "git hook run pre-commit"
    } else {
        return Ok(None);
    };
    let up = dir.iter().map(|_| "..").collect::<Vec<_>>().join("/");
    Ok(Some(if up.is_empty() { command.to_owned() } else { format!("cd {up} && {command}") }))
}

/// A warning for each check that passes whatever its programs find.
pub fn unfailing<'a>(checks: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    // A long plan has many checks, and parsing takes time.
    let may_pass =
        |check: &&String| ["true", ":", "echo", "printf", "exit", "&"].iter().any(|word| check.contains(word));
    let checks: BTreeSet<&String> = checks.into_iter().filter(may_pass).collect();
    let warning = |check: &String| {
        format!(
            "The check `{}` cannot fail, so it gates nothing. Have it exit with its tests' code.",
            text::one_line(check, 200)
        )
    };
    checks.into_iter().filter(|check| ralph_syntax::shell::cannot_fail(check)).take(10).map(warning).collect()
}
