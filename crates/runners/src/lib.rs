//! Each test's result from a check that runs unchanged.
//!
//! The check's command is never parsed or rewritten. [`Recording::env`] loads a small hook into each test runner that
//! the check starts, and the hook writes down what the runner reports. This crate starts no process itself.
//!
//! | Runner | How the hook gets there | What it reads |
//! |---|---|---|
//! | pytest, unittest | `sitecustomize`, by `PYTHONPATH` | a plugin's reports; the result object |
//! | Jest, Vitest, Mocha, `node --test` | `--require`, by `NODE_OPTIONS` | one more reporter |
//! | `cargo test`, nextest | a script first on `PATH` | libtest's `--logfile`; the compiler's JSON |
//! | `go test` | a script first on `PATH` | `-json` |
//!
//! A runner that the check starts by its path, past the scripts on `PATH`, is not recorded if it is cargo or go, or
//! if the check also replaces the variable and leaves out `$RALPH_PYTHON`. Nor is one in a container or under tox. The
//! results are then empty.
//!
//! The hooks serve two more ends, when the caller sets their variables. In the repository `RALPH_GIT_DIR`, git uses
//! the index `RALPH_INDEX` and commits as `RALPH_COMMITTER`.
//! With `RALPH_MOVED_FROM` and `RALPH_MOVED_TO`, Python imports from the second folder what
//! an editable install would take from the first.

mod cargo;
#[cfg(test)]
mod damage;
mod events;
mod go;
mod hooks;
mod invocation;
mod junit;
mod missing;
mod recording;
mod results;
mod setup;
mod shims;
mod spare;
mod suites;

pub use hooks::Hooks;
pub use invocation::Invocation;
pub use recording::{Recording, Request, Selection};
pub use results::{Results, Runner, Status, TestResult, Unloaded};
pub use setup::{find_setup, is_lock_file, is_manifest};
pub use suites::{Suite, find_suites, test_files, uncovered};

use std::{fs, path::Path};

/// A file's text. One that is absent or unreadable is empty, since a hook may have been killed at any point.
fn read(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}

/// The entries of `folder` whose names start with `prefix`, by name.
fn entries(folder: &Path, prefix: &str) -> Vec<std::path::PathBuf> {
    let all = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> =
        all.filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix)).map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found == extension)
}
