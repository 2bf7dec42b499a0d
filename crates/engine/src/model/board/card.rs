//! One task and its history.

use crate::model::{Attempt, FailedBy, Failure, Grade, delivery::Cause, evidence::Findings};
use ralph_plan::{Status, Task};
use serde::{Deserialize, Serialize};
use std::mem;

/// A task and its history.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Card {
    pub task: Task,
    /// It lives in the journal and not in the plan.
    pub repair: bool,
    /// What the forge reported, for a repair that came from there.
    pub cause: Option<Cause>,
    /// Whether its own check was red before any work; `None` until that has been tried.
    pub was_red: Option<bool>,
    pub attempts: u32,
    /// Interrupted attempts are not among these.
    pub failures: u32,
    /// The tree that last failed, and why.
    pub last_failure: Option<(String, Failure)>,
    pub stalled: bool,
    pub escalated: bool,
    /// The final sweep has reopened it.
    pub reopened: bool,
    /// This loop's gates passed it. It has a commit too, unless the loop only edits.
    pub gated: bool,
    /// It is ticked on a host's word alone.
    pub unproven: bool,
    /// Set once this loop has landed it, as are `evidence` and `unchanged`.
    pub grade: Option<Grade>,
    /// The old and new texts of changed tests are left out here. The landing's event has them.
    pub evidence: Option<Box<Findings>>,
    /// Its work changed no file.
    pub unchanged: bool,
    /// A judge passed its latest attempt, which gives the grade where a journal records none.
    pub(crate) judge_passed: bool,
    pub commit: Option<String>,
    pub held: Option<Held>,
}

/// Why an open task is not attempted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Held {
    Blocked { reason: String, saved: Option<String> },
    NeedsPerson(String),
}

impl Card {
    pub(super) fn new(task: Task) -> Self {
        Self { task, ..Self::default() }
    }

    pub fn is_open(&self) -> bool {
        self.task.status == Status::Open
    }

    pub(crate) fn needs_precheck(&self) -> bool {
        self.was_red.is_none() && !self.task.checks.is_empty()
    }

    /// Whether a check of its own was red before any work, and so proves it by passing.
    pub fn has_telling_check(&self) -> bool {
        self.was_red == Some(true) && !(self.repair && self.task.checks.is_empty())
    }

    /// Its work is on the branch, ticked or not.
    pub fn has_landed(&self) -> bool {
        self.task.status == Status::Done || matches!(self.held, Some(Held::NeedsPerson(_)))
    }

    /// Makes it an open task with no history, apart from the numbering of its attempts.
    pub(super) fn start_over(&mut self) {
        let task = Task { status: Status::Open, ..mem::take(&mut self.task) };
        *self = Self { repair: self.repair, cause: self.cause.take(), attempts: self.attempts, ..Self::new(task) };
    }

    pub(super) fn fail(&mut self, tree: &str, failure: &Failure, attempt: Option<&Attempt>) {
        self.failures += 1;
        self.judge_passed = false;
        self.stalled =
            self.last_failure.as_ref().is_some_and(|(last, before)| last == tree && repeats(before, failure));
        self.escalated = attempt.is_some_and(|attempt| attempt.escalated);
        self.last_failure = Some((tree.to_owned(), failure.clone()));
    }
}

/// Timings and addresses differ from one run of a check to the next, and a judge words each refusal anew.
fn repeats(before: &Failure, now: &Failure) -> bool {
    let letters = |failure: &Failure| -> String {
        failure.summary.chars().chain(failure.detail.chars()).filter(|c| !c.is_ascii_hexdigit()).collect()
    };
    before.by == now.by && (matches!(now.by, FailedBy::Judge | FailedBy::Review) || letters(before) == letters(now))
}
