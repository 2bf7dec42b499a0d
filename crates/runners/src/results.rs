//! What the runners reported, as plain data.

use crate::Invocation;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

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
    /// Red only because a name, a module or a signature is missing.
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
    /// Why the test is red. It is empty for other tests.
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
