//! What the runners reported, as plain data.

use crate::Invocation;
use serde::{Deserialize, Serialize};
use std::{collections::HashMap, path::PathBuf};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Runner {
    Pytest,
    Unittest,
    Jest,
    Vitest,
    Mocha,
    /// `node --test`.
    Node,
    /// `cargo test`.
    Cargo,
    Nextest,
    Go,
    /// Any runner that wrote JUnit XML.
    Junit,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Passed,
    Failed,
    /// Red only because a name, a module or a signature is missing. Rustdoc does not say why a doc test is red, so
    /// one that is counts as this.
    Missing,
    /// Also a test that is expected to fail, or marked as to do.
    Skipped,
}

impl Status {
    pub fn is_red(self) -> bool {
        matches!(self, Self::Failed | Self::Missing)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestResult {
    /// The name that users know. It is unique in its run, and the same in any copy of the project.
    pub name: String,
    pub runner: Runner,
    /// The file that holds the test, from the project's root.
    pub file: Option<PathBuf>,
    /// The classes, suites or modules that enclose the test within its file, then its own name without parameters.
    /// A Go subtest follows its parents. A doc test has an empty path.
    pub path: Vec<String>,
    pub status: Status,
    /// Why the test is red. It is empty for other tests, and for Rust, whose machine output does not say.
    pub message: String,
}

/// A file whose tests did not run, because it or its package did not import or compile.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unloaded {
    pub runner: Runner,
    /// From the project's root. A folder stands for every test in or below it, and an empty path is the root.
    pub path: PathBuf,
    /// Whether nothing but a missing name, module or signature caused it.
    pub missing: bool,
    pub message: String,
}

/// The outcome of one recorded check. It is the default when no known runner ran.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Results {
    pub tests: Vec<TestResult>,
    pub unloaded: Vec<Unloaded>,
    /// Whether a runner ran, and none died or stopped before its last test.
    pub complete: bool,
    /// How the check started its runners, in order.
    pub invocations: Vec<Invocation>,
}

impl Results {
    /// Whether the check's exit code is all that is known.
    pub fn is_empty(&self) -> bool {
        self.tests.is_empty() && self.unloaded.is_empty()
    }
}

/// What one start of one runner reported.
#[derive(Debug, Default)]
pub(crate) struct Run {
    pub tests: Vec<TestResult>,
    pub unloaded: Vec<Unloaded>,
    pub complete: bool,
    pub invocation: Option<Invocation>,
}

impl Run {
    /// Tells apart the tests that share a name. The red ones come first, so that no twin can make the name green.
    pub fn number_twins(&mut self) {
        let mut seen: HashMap<String, usize> = HashMap::new();
        let mut tests = Vec::from_iter(&mut self.tests);
        tests.sort_by_key(|test| !test.status.is_red());
        for test in tests {
            let count = seen.entry(test.name.clone()).or_default();
            *count += 1;
            if *count > 1 {
                test.name = format!("{} #{count}", test.name);
            }
        }
    }
}

impl Results {
    /// A test that was reported more than once keeps its worst result, so a later pass cannot hide a failure.
    pub(crate) fn of(runs: Vec<Run>) -> Self {
        let weight = |status| match status {
            Status::Skipped => 0,
            Status::Passed => 1,
            Status::Missing => 2,
            Status::Failed => 3,
        };
        let mut results = Self { complete: !runs.is_empty(), ..Self::default() };
        let mut places: HashMap<String, usize> = HashMap::new();
        for run in runs {
            results.complete &= run.complete;
            for test in run.tests {
                let place = *places.entry(test.name.clone()).or_insert(results.tests.len());
                match results.tests.get_mut(place) {
                    None => results.tests.push(test),
                    Some(known) if weight(test.status) > weight(known.status) => *known = test,
                    Some(_) => {}
                }
            }
            for unloaded in run.unloaded {
                match results.unloaded.iter_mut().find(|known| known.path == unloaded.path) {
                    Some(known) => known.missing &= unloaded.missing,
                    None => results.unloaded.push(unloaded),
                }
            }
            results.invocations.extend(run.invocation.filter(|new| !results.invocations.contains(new)));
        }
        results
    }
}
