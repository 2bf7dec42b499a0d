//! One task and its history.

use crate::model::{
    Attempt, FailedBy, Failure, Grade,
    delivery::Cause,
    evidence::Findings,
    feedback::{Answer, Feedback, Question},
};
use ralph_plan::{Status, Task};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Value, json};
use std::{collections::BTreeMap, mem};

/// A task that has had so many answers is blocked when it asks again.
pub(crate) const MOST_ANSWERS: usize = 5;

/// A task and its history.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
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
    /// For each check, the fewest failures that an attempt has left, and whether the latest attempt set such a record.
    pub(crate) fewest_failing: BTreeMap<String, usize>,
    pub(crate) has_progressed: bool,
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
    /// The commit that it landed as, if a person has rewritten that.
    pub(crate) first_commit: Option<String>,
    /// The commits that landed it before the final sweep reopened it.
    pub(crate) earlier_commits: Vec<String>,
    /// A task that waits for an answer is blocked, and its feedback has the question.
    pub held: Option<Held>,
    /// The worker's own account of its latest attempt.
    pub account: String,
    pub feedback: Feedback,
    /// The ref of the work that its next attempt starts from.
    pub(crate) resume_from: Option<String>,
    /// Its work is gone from the branch, though the plan still has it ticked.
    pub(crate) has_stale_tick: bool,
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

    /// A worker that gave up has often said what it needs to know, so a blocked task takes an answer too.
    pub fn can_be_answered(&self) -> bool {
        self.feedback.question.is_some() || matches!(self.held, Some(Held::Blocked { .. }))
    }

    /// The ref of a blocked task's work.
    pub fn saved_work(&self) -> Option<&String> {
        match &self.held {
            Some(Held::Blocked { saved, .. }) => saved.as_ref(),
            _ => None,
        }
    }

    /// Makes it an open task with no history, apart from the numbering of its attempts and what the user has said.
    pub(super) fn start_over(&mut self) {
        let task = Task { status: Status::Open, ..mem::take(&mut self.task) };
        let feedback = Feedback { question: None, accepted: false, undone: false, ..mem::take(&mut self.feedback) };
        *self = Self {
            repair: self.repair,
            cause: self.cause.take(),
            attempts: self.attempts,
            feedback,
            ..Self::new(task)
        };
    }

    /// Opens a task that is blocked or has asked. Its next attempt gets its work, its failure and the `answer`.
    pub(super) fn retry(&mut self, answer: Option<&str>) {
        let reason = match &self.held {
            Some(Held::Blocked { reason, .. }) if answer.is_some() => Some(reason.clone()),
            _ => None,
        };
        let as_question = |question| Question { question, account: self.account.clone() };
        let asked = self.feedback.question.take();
        let (had_asked, asked) = (asked.is_some(), asked.or(reason.map(as_question)));
        let answers = &mut self.feedback.answers;
        answers.extend(asked.map(|to| Answer { to, answer: answer.map(str::to_owned) }));
        answers.drain(..answers.len().saturating_sub(MOST_ANSWERS));

        let resume_from = self.saved_work().cloned();
        if had_asked {
            (self.held, self.resume_from) = (None, resume_from);
            return;
        }
        let (failure, earlier_commits) = (self.last_failure.take(), mem::take(&mut self.earlier_commits));
        self.start_over();
        self.last_failure = failure.map(|(_, failure)| (String::new(), failure));
        (self.resume_from, self.earlier_commits) = (resume_from, earlier_commits);
    }

    /// Takes on the feedback that another clone has for it, which may hold the answer that it waits for.
    pub(crate) fn take_feedback(&mut self, feedback: Feedback) {
        let asked = self.feedback.question.clone();
        if feedback.answers.last().is_some_and(|last| Some(&last.to) == asked.as_ref()) {
            self.retry(None);
        }
        self.feedback = Feedback { question: self.feedback.question.take(), ..feedback };
    }

    /// `before` is how many failed before any work, if the check was red then.
    pub(super) fn count_failing(&mut self, check: &str, failing: usize, before: Option<usize>) {
        let fewest = self.fewest_failing.get(check).copied().or(before);
        self.has_progressed = fewest.is_some_and(|fewest| failing < fewest);
        self.fewest_failing.insert(check.to_owned(), failing.min(fewest.unwrap_or(failing)));
    }

    pub(super) fn fail(&mut self, tree: &str, failure: &Failure, attempt: Option<&Attempt>) {
        if failure.by == FailedBy::Question {
            self.feedback.question =
                Some(Question { question: failure.summary.clone(), account: failure.detail.clone() });
            return;
        }
        let has_progressed = mem::take(&mut self.has_progressed) && failure.by == FailedBy::Check;
        self.failures += u32::from(!has_progressed);
        self.judge_passed = false;
        self.stalled =
            self.last_failure.as_ref().is_some_and(|(last, before)| last == tree && repeats(before, failure));
        self.escalated = !has_progressed && attempt.is_some_and(|attempt| attempt.escalated);
        self.last_failure = Some((tree.to_owned(), failure.clone()));
    }
}

/// Leaves out the fields of each card and of its task that have their defaults. Most do, so a long plan is read sooner.
pub(super) fn serialize_briefly<S: Serializer>(cards: &[Card], serializer: S) -> Result<S::Ok, S::Error> {
    let trim = |fields: &mut Value, defaults: &Value| {
        if let Value::Object(fields) = fields {
            fields.retain(|name, value| defaults.get(name) != Some(value));
        }
    };
    let blank = json!(Card::default());
    serializer.collect_seq(cards.iter().map(|card| {
        let mut card = json!(card);
        trim(&mut card["task"], &blank["task"]);
        trim(&mut card, &blank);
        card
    }))
}

/// Timings and addresses differ from one run of a check to the next, and a judge words each refusal anew.
fn repeats(before: &Failure, now: &Failure) -> bool {
    let letters = |failure: &Failure| -> String {
        failure.summary.chars().chain(failure.detail.chars()).filter(|c| !c.is_ascii_hexdigit()).collect()
    };
    before.by == now.by && (matches!(now.by, FailedBy::Judge | FailedBy::Review) || letters(before) == letters(now))
}
