//! What a plan says about one task.

use serde::{Deserialize, Serialize};

/// One unit of work.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Task {
    /// The id in the file, else the position from 1.
    pub id: String,
    /// False when `id` is only the position, which shifts when tasks are inserted.
    pub named: bool,
    /// One line, never empty.
    pub title: String,
    /// Whatever else the plan says about the task, as text for a prompt.
    pub description: String,
    pub category: Option<String>,
    pub status: Status,
    /// Lower goes first; none goes last. Words are mapped onto numbers.
    pub priority: Option<f64>,
    pub steps: Vec<String>,
    pub criteria: Vec<String>,
    /// Shell commands that prove this task.
    pub checks: Vec<String>,
    /// Exact ids of tasks in this plan. A parent depends on its nested tasks.
    pub depends_on: Vec<String>,
    /// Exact ids of tasks whose checks this task makes obsolete.
    pub supersedes: Vec<String>,
    /// Side by side, tasks wait for those of a lower group.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parallel_group: Option<u32>,
    /// The worker for this task.
    pub agent: Option<String>,
    /// Globs of protected files that this task may change.
    pub unprotect: Vec<String>,
    /// The lowest grade that this task may land with, as it was written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub require: Option<String>,
    /// Where the task starts in the file, from 1.
    pub line: usize,
}

/// What a task's flag says. Work in progress is open.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Open,
    Done,
    /// Not done, and not to be attempted.
    Skipped,
}

impl Status {
    /// What several flags say together: one skip is enough, and done needs them all. `None` when there is no flag.
    pub(crate) fn of_all(flags: impl IntoIterator<Item = Self>) -> Option<Self> {
        flags.into_iter().reduce(|a, b| match (a, b) {
            (Self::Skipped, _) | (_, Self::Skipped) => Self::Skipped,
            (Self::Done, Self::Done) => Self::Done,
            _ => Self::Open,
        })
    }
}
