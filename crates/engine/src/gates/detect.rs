//! A project's usual checks, by the files at its root.

use super::{GateRunner, integrity};
use crate::{
    Result,
    calls::Session,
    model::{Ending, Event, GateKind},
};
use ralph_exec::Env;
use std::{fs, path::Path};

#[derive(Debug, Clone, PartialEq)]
pub struct Detected {
    pub command: String,
    /// The program that it needs and that is not installed.
    pub missing: Option<&'static str>,
}

pub fn checks(root: &Path, env: &Env) -> Vec<Detected> {
    let has = |file: &str| root.join(file).is_file();
    let read = |file: &str| {
        fs::read(root.join(file)).map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).unwrap_or_default()
    };
    let mut found: Vec<(&'static str, String)> = Vec::new();

    if has("Cargo.toml") {
        let workspace = if read("Cargo.toml").contains("[workspace]") { " --workspace" } else { "" };
        found.push(("cargo", format!("cargo test{workspace}")));
    }
    if integrity::script(&read("package.json"), "test").is_some() {
        let managers = [("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn")];
        let manager = managers.into_iter().find(|(lock, _)| has(lock)).map_or("npm", |(_, manager)| manager);
        found.push((manager, format!("{manager} test")));
    }
    let configured = has("pytest.ini") || has("conftest.py") || read("pyproject.toml").contains("[tool.pytest");
    if configured || ["", "tests", "test"].iter().any(|folder| has_python_tests(&root.join(folder))) {
        let program = if has(".venv/bin/pytest") { ".venv/bin/pytest" } else { "pytest" };
        // With no settings to say where the code is, pytest would not find it from tests/.
        found.push((program, format!("{}{program}", if configured { "" } else { "PYTHONPATH=. " })));
    }
    if has("go.mod") {
        found.push(("go", "go test ./...".to_owned()));
    }
    // Beside one of the above, a makefile's target mostly runs the same tests again.
    if found.iter().all(|(program, _)| env.which(program, root).is_none()) {
        let makefile =
            ["GNUmakefile", "makefile", "Makefile"].into_iter().find(|file| has(file)).map(read).unwrap_or_default();
        let target = ["test", "check"].into_iter().find(|target| integrity::recipe(&makefile, target).is_some());
        found.extend(target.map(|target| ("make", format!("make {target}"))));
    }
    let detected =
        |(program, command)| Detected { command, missing: env.which(program, root).is_none().then_some(program) };
    found.into_iter().map(detected).collect()
}

/// Records the usual checks, unless some were set. One found `later` than the start gates once it has passed.
pub(crate) fn record(session: &Session, root: &Path, later: bool) -> Result<()> {
    if !session.board(|board| board.detects_checks(&session.settings)) {
        return Ok(());
    }
    for Detected { command, missing } in checks(root, &session.place.env) {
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
pub(crate) fn try_new(mut runner: GateRunner) -> Result<(), Ending> {
    let known = runner.session.deferred_checks();
    record(runner.session, runner.workspace.root(), true)?;
    let new = runner.session.deferred_checks().into_iter().filter(|check| !known.contains(check));
    runner.failures(GateKind::Baseline, new.collect()).map(drop)
}

fn has_python_tests(folder: &Path) -> bool {
    let mut names = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name());
    names.any(|name| {
        name.to_str().is_some_and(|n| (n.starts_with("test_") && n.ends_with(".py")) || n.ends_with("_test.py"))
    })
}
