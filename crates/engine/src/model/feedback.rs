//! What passes between a loop and the person who reviews it: questions and answers, notes, and changes to what landed.
//!
//! The events are stored, and printed by `--json`.

use super::Grade;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "type")]
#[non_exhaustive]
pub enum FeedbackEvent {
    /// The task waits for an answer. Its work so far is under the ref `saved`.
    #[serde(rename = "task.asked")]
    Asked {
        task: String,
        #[serde(flatten)]
        question: Question,
        saved: Option<String>,
    },
    #[serde(rename = "task.answered")]
    Answered { task: String, answer: String },
    /// The next attempt at a blocked task is not to start from its saved work.
    #[serde(rename = "task.work_dropped")]
    WorkDropped { task: String },
    #[serde(rename = "task.noted")]
    Noted { task: String, note: String },
    /// With no `task`, the note was for all of them.
    #[serde(rename = "note.removed")]
    NoteRemoved { task: Option<String>, note: String },
    /// A person has looked at a task that needs no tick.
    #[serde(rename = "task.accepted")]
    Accepted { task: String },

    /// The commit exists, and the branch is about to move to it. Whether it did is read from git after a crash.
    #[serde(rename = "revision.prepared")]
    Prepared(Box<Revision>),
    #[serde(rename = "revision.landed")]
    Landed(Box<Revision>),
    /// Nothing was changed.
    #[serde(rename = "revision.refused")]
    Refused { reason: String, hint: String },

    /// A person's commits have taken the task's work off the branch. They may have ticked it since, as done their way.
    #[serde(rename = "task.gone")]
    Gone {
        task: String,
        #[serde(default)]
        is_ticked_again: bool,
    },
    /// The task's work is now in this commit, as after an amend or a rebase.
    #[serde(rename = "task.moved")]
    Moved { task: String, commit: String },
    /// A commit that this loop did not make here has a receipt for the task.
    #[serde(rename = "task.found")]
    Found(Box<Found>),

    /// The base is to be merged in, once no attempt is under way.
    #[serde(rename = "sync.asked")]
    SyncAsked,
    /// `base` is in the branch, unless `merged` is false.
    #[serde(rename = "sync.finished")]
    Synced { base: String, merged: bool },
}

/// All that a person has said of one task, or has yet to.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Feedback {
    /// Set while the task waits for an answer.
    pub question: Option<Question>,
    /// The latest few, oldest first.
    pub answers: Vec<Answer>,
    pub notes: Vec<String>,
    pub rejection: Option<Rejection>,
    pub accepted: bool,
    /// `ralph undo` took it out, which is why it is skipped.
    pub undone: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub question: String,
    /// The worker's whole account, in which it sets the options out.
    pub account: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    #[serde(flatten)]
    pub to: Question,
    /// `None` when the task was retried without one.
    pub answer: Option<String>,
}

/// Work that landed, and that a person sent back.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Rejection {
    pub comment: String,
    pub diff: String,
}

/// What a person asks to have done about a task that landed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Action {
    Accept,
    Undo { cascade: bool },
    Redo { cascade: bool, comment: String },
}

/// A commit that carries out an [`Action`], with all that it takes to finish that after a crash.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Revision {
    pub branch: String,
    /// The two are the same when no file that git tracks changes.
    pub from: String,
    pub commit: String,
    pub subject: String,
    pub tasks: Vec<Revised>,
    /// The project checks that only the work which is taken out made pass. Each gates again from when it next passes.
    pub deferred: Vec<String>,
    /// The log, and what is added to it.
    pub log: Option<(PathBuf, String)>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Revised {
    pub task: String,
    pub key: String,
    #[serde(flatten)]
    pub becomes: Becomes,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "becomes", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Becomes {
    Accepted,
    Skipped,
    Open(Rejection),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Found {
    pub task: String,
    pub commit: String,
    pub grade: Grade,
    pub needs_person: bool,
    pub tests: Vec<String>,
    pub changed_tests: Vec<String>,
    pub account: String,
}

impl Feedback {
    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// What the user told the worker, for a judge or a tester. Of the worker's words it has only what an answer refers to.
    pub(crate) fn told(&self) -> Vec<String> {
        let answers = self.answers.iter().filter_map(|Answer { to, answer }| {
            let options = to.account.lines().filter(|line| is_list_item(line)).collect::<Vec<_>>().join(" ");
            let asked = crate::text::one_line(&format!("{} {options}", to.question), 1000);
            Some(format!("The worker asked {asked:?}, and the user answered: {}", answer.as_ref()?))
        });
        let rejection = self.rejection.iter().filter(|rejection| !rejection.comment.is_empty());
        let rejection = rejection.map(|it| format!("An earlier solution was sent back: {}", it.comment));
        self.notes.iter().cloned().chain(answers).chain(rejection).collect()
    }
}

impl Question {
    /// The lines of the account beside the question itself.
    pub fn options(&self) -> impl Iterator<Item = &str> {
        self.account.lines().filter(|line| !line.trim().is_empty() && !line.contains("QUESTION:"))
    }
}

impl Becomes {
    pub(crate) fn status(&self) -> ralph_plan::Status {
        match self {
            Self::Accepted => ralph_plan::Status::Done,
            Self::Skipped => ralph_plan::Status::Skipped,
            Self::Open(_) => ralph_plan::Status::Open,
        }
    }
}

/// Whether a line starts as an item of a list does: `- `, `2. `, `(b) ` or `Option A: `.
pub(crate) fn is_list_item(line: &str) -> bool {
    let line = line.trim_start().trim_start_matches("**");
    let (first, _) = line.strip_prefix("Option ").unwrap_or(line).split_once(' ').unwrap_or_default();
    let first = first.trim_end_matches("**");
    let label = first.trim_start_matches('(').strip_suffix(['.', ')', ':']);
    ["-", "*", "•"].contains(&first) || label.is_some_and(|it| it.len() == 1 || it.parse::<u8>().is_ok())
}
