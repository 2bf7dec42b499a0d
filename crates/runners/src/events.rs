//! Reads the events that the hooks of the Python and JavaScript runners write.

use crate::{Runner, Status, TestResult, Unloaded, invocation::Check, missing, results::Run};
use serde::Deserialize;
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "lowercase")]
enum Event {
    Start { runner: Runner, dir: PathBuf, args: Vec<String>, env: BTreeMap<String, String> },
    Test { file: Option<PathBuf>, name: String, path: Vec<String>, status: Status, error: Option<Thrown> },
    Unloaded { file: PathBuf, error: Option<Thrown> },
    End { complete: bool },
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Thrown {
    /// The type of a Python exception. In JavaScript it is part of the message.
    kind: String,
    message: String,
    /// The file whose own code threw.
    origin: PathBuf,
}

impl Thrown {
    fn text(&self) -> String {
        if self.kind.is_empty() { self.message.clone() } else { format!("{}: {}", self.kind, self.message) }
    }

    fn is_missing(&self, check: &Check, runner: Runner, test_file: Option<&Path>) -> bool {
        let origin = check.relative(&self.origin).filter(|origin| Some(origin.as_path()) != test_file);
        let in_code = origin.is_some_and(|origin| missing::is_code_under_test(&origin));
        match runner {
            Runner::Pytest | Runner::Unittest => missing::in_python(&self.kind, &self.message, in_code),
            _ => missing::in_javascript(&self.message, in_code),
        }
    }
}

pub fn read(check: &Check, path: &Path) -> Option<Run> {
    let text = crate::read(path);
    let mut events = text.lines().filter_map(|line| serde_json::from_str(line).ok());
    let Event::Start { runner, dir, args, env } = events.next()? else { return None };
    let mut run = Run { invocation: Some(check.invocation(runner, dir, args, env)), ..Run::default() };
    for event in events {
        match event {
            Event::Test { file, name, path, status, error } => {
                let file = file.and_then(|file| check.relative(&file));
                let error = error.unwrap_or_default();
                let missing = status == Status::Failed && error.is_missing(check, runner, file.as_deref());
                let status = if missing { Status::Missing } else { status };
                let name = full_name(runner, file.as_deref(), name, &path);
                run.tests.push(TestResult { name, runner, file, path, status, message: error.text() });
            }
            Event::Unloaded { file, error } => {
                let (path, error) = (check.relative(&file).unwrap_or_default(), error.unwrap_or_default());
                let missing = error.is_missing(check, runner, Some(&path));
                run.unloaded.push(Unloaded { runner, path, missing, message: error.text() });
            }
            Event::End { complete } => run.complete = complete,
            Event::Start { .. } => {}
        }
    }
    // A Python test has one name, and may be reported once for each of its phases or subtests.
    if !matches!(runner, Runner::Pytest | Runner::Unittest) {
        run.number_twins();
    }
    Some(run)
}

fn full_name(runner: Runner, file: Option<&Path>, name: String, path: &[String]) -> String {
    let Some(file) = file else { return name };
    match runner {
        _ if name.is_empty() => file.display().to_string(),
        Runner::Pytest => format!("{}::{name}", file.display()),
        Runner::Unittest if path.is_empty() => name,
        Runner::Unittest => format!("{}.{name}", file.with_extension("").to_string_lossy().replace('/', ".")),
        _ => format!("{} > {name}", file.display()),
    }
}
