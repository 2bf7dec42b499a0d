//! How well it is shown that a task was done, and the settings for finding that out.

pub use ralph_evidence::{ChangedTest, Effect, Findings, Hollow, Met, Offence, Refusal, Untested, Why};

use crate::{Error, Result};
use ralph_plan::Task;
use serde::{Deserialize, Serialize};
use std::{fmt, path::PathBuf, str::FromStr, time::Duration};

/// What was seen of a task that landed, from the weakest to the best.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Grade {
    /// The project's checks pass, and nothing shows that the task was done.
    #[default]
    Unjudged,
    /// The project's checks pass, and a judge found the task done.
    Judged,
    /// Tests that came with the work fail without the rest of it, and pass with it.
    Tested,
    /// A check that the user gave for the task failed before the work, and passes after it.
    Checked,
}

impl Grade {
    pub const BEST_FIRST: [Self; 4] = [Self::Checked, Self::Tested, Self::Judged, Self::Unjudged];

    /// Whether it rests on runs, and not on an opinion or on nothing.
    pub fn is_proof(self) -> bool {
        self >= Self::Tested
    }

    /// The grade of a task that landed before grades were recorded.
    pub(crate) fn supported_by(own_check: bool, judge: bool) -> Self {
        match (own_check, judge) {
            (true, _) => Self::Checked,
            (false, true) => Self::Judged,
            (false, false) => Self::Unjudged,
        }
    }

    /// "2 checked, 1 judged". It is empty when there are no grades.
    pub fn tally(grades: impl IntoIterator<Item = Self>) -> String {
        let grades: Vec<Self> = grades.into_iter().collect();
        let counts = Self::BEST_FIRST.map(|grade| (grades.iter().filter(|&&other| other == grade).count(), grade));
        let counts = counts.into_iter().filter(|(count, _)| *count > 0);
        counts.map(|(count, grade)| format!("{count} {grade}")).collect::<Vec<_>>().join(", ")
    }
}

impl fmt::Display for Grade {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl FromStr for Grade {
    type Err = Error;

    fn from_str(word: &str) -> Result<Self> {
        let unknown = || Error::new(format!("{word:?} is not a grade"), "Write judged, tested or checked.");
        Self::BEST_FIRST.into_iter().find(|grade| word.eq_ignore_ascii_case(&grade.to_string())).ok_or_else(unknown)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct EvidenceSettings {
    /// The lowest grade that may land.
    pub require: Option<Grade>,
    /// The judge also sees the tasks that a check has proven.
    pub judge_always: bool,
    /// The time that a task may spend finding untested hunks. Zero is never.
    pub probe: Duration,
    /// Globs for the JUnit XML that the checks write.
    pub test_reports: Vec<String>,
    /// Checks that the worker never sees, and the folder whose files are laid over the tree while they run.
    pub hidden_checks: Vec<String>,
    pub hidden_files: Option<PathBuf>,
    /// The agent that writes held-out tests from the task alone.
    pub tester: Option<String>,
}

impl Default for EvidenceSettings {
    fn default() -> Self {
        let (require, judge_always, test_reports, hidden_checks, hidden_files, tester) = Default::default();
        Self {
            require,
            judge_always,
            probe: Duration::from_secs(60),
            test_reports,
            hidden_checks,
            hidden_files,
            tester,
        }
    }
}

impl EvidenceSettings {
    /// The lowest grade that `task` may land with. Its own `require` beats the flag.
    pub(crate) fn required_of(&self, task: &Task) -> Result<Grade> {
        task.require.as_deref().map_or(Ok(self.require.unwrap_or_default()), str::parse)
    }
}
