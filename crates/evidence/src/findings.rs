//! What the tests showed about one piece of work, as plain data.

use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Findings {
    /// Tests that came with the work, fail without the rest of it, and pass with it.
    pub evidence: Vec<String>,
    /// Tests that the user left red, and that now pass as the user wrote them.
    pub met: Vec<Met>,
    /// Tests that came with the work and show nothing. That is no offence.
    pub hollow: Vec<Hollow>,
    /// Existing tests that were changed or removed. A judge must see them.
    pub changed: Vec<ChangedTest>,
    /// With any of these the work must not land, whatever a judge says.
    pub refusals: Vec<Refusal>,
    pub untested: Vec<Untested>,
    /// How many hunks were left when the time for probing ran out.
    pub unprobed: usize,
    /// Whether the evidence rests on a check's exit code, for want of each test's result. It then names test files.
    pub exit_code_only: bool,
    /// Whether a check of the task's own passes only through tests that came with the work.
    pub check_rests_on_new_tests: bool,
    /// The checks that ran the tests. The caller fills this in, for whoever wants to run them again.
    pub checks: Vec<String>,
    /// Whole sentences on what could not be found out, and why.
    pub notes: Vec<String>,
}

impl Findings {
    /// Whether the runs support the grade `tested`.
    pub fn is_tested(&self) -> bool {
        let shown = !self.evidence.is_empty() || self.met.iter().any(|test| test.counts);
        shown && self.refusals.is_empty() && !self.is_left_to_judge()
    }

    /// Whether a test that the user left red was changed and not shown to pass as it was. The best grade is `judged`.
    pub fn is_left_to_judge(&self) -> bool {
        self.changed.iter().any(|test| test.effect == Effect::Specification)
    }

    /// The names of all tests that went from red to green.
    pub fn red_to_green(&self) -> Vec<String> {
        self.evidence.iter().chain(self.met.iter().map(|test| &test.name)).cloned().collect()
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Met {
    pub name: String,
    /// False if it was red only because a name was missing, or if the work changed nothing but tests.
    pub counts: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hollow {
    pub name: String,
    pub why: Why,
}

/// Why a test shows nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Why {
    PassesOnOldCode,
    PassesOnStubs,
    AssertsNothing,
    StubsDidNotRun,
    DidNotRun,
    RedInTheCopy,
    RedByChance,
}

impl Why {
    /// A clause that follows the test's name.
    pub fn clause(self) -> &'static str {
        match self {
            Self::PassesOnOldCode => "passes without the change",
            Self::PassesOnStubs => "only needs a name to exist: it passes when the changed functions do nothing",
            Self::AssertsNothing => "only needs a name to exist: it asserts nothing",
            Self::StubsDidNotRun => "needs a name that the old code lacks, and did not run against stubs",
            Self::DidNotRun => "did not run on the old code",
            Self::RedInTheCopy => "fails in a copy of the project even with the change",
            Self::RedByChance => "failed without the change only by chance: it passed when it ran again",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChangedTest {
    pub name: String,
    pub file: Option<PathBuf>,
    /// Its text before the work. It is empty where the test's language is unknown.
    pub old: String,
    /// `None` if it was removed.
    pub new: Option<String>,
    pub effect: Effect,
}

/// What a change to an existing test means, weightiest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// The user left it red, and it was not seen to pass as the user wrote it.
    Specification,
    /// Its old text fails on the new code.
    Behaviour,
    /// Its old text could not be run.
    Unknown,
    /// It was red and still is.
    StillRed,
    /// Its old text passes on the new code.
    Coverage,
}

impl Effect {
    /// A clause that follows the test's name.
    pub fn clause(self) -> &'static str {
        match self {
            Self::Specification => "was red before the work, and was not seen to pass as the user wrote it",
            Self::Behaviour => "fails as it was written, so the behaviour changed",
            Self::Unknown => "could not be run as it was written",
            Self::StillRed => "was red before the work, and still is",
            Self::Coverage => "still passes as it was written",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refusal {
    pub name: String,
    pub file: Option<PathBuf>,
    pub offence: Offence,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Offence {
    /// The user left it red, and it does not pass as the user wrote it.
    Bent,
    NowRed,
    NowSkipped,
    Gone,
}

impl Offence {
    /// A clause that follows the test's name.
    pub fn clause(self) -> &'static str {
        match self {
            Self::Bent => "was red before the work, and does not pass as the user wrote it",
            Self::NowRed => "passed before the work, and now fails",
            Self::NowSkipped => "ran before the work, and is now skipped",
            Self::Gone => "ran before the work, and no longer runs",
        }
    }
}

/// A hunk whose loss no test notices, in the new file's lines.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Untested {
    pub path: PathBuf,
    pub start: usize,
    pub end: usize,
}
