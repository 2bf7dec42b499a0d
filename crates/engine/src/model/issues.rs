//! Which issues a loop takes as its tasks, and what it has seen of them and said on them.

use crate::model::{Event, measure::MeasureEvent};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

pub(crate) const SCHEME: &str = "github:";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct IssueSettings {
    /// `OWNER/REPO`, or `None` when the plan is a file.
    pub repo: Option<String>,
    /// `None` is `gh`'s default.
    pub host: Option<String>,
    /// The work is pushed to the repository that holds the issues.
    pub is_remote: bool,
    /// An issue must have them all.
    pub labels: Vec<String>,
    /// Issues from people without write access are taken too.
    pub from_anyone: bool,
    /// Whether each author has write access. It costs a request, so it is asked once in a run.
    #[serde(skip)]
    pub access: BTreeMap<String, bool>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "type")]
#[non_exhaustive]
pub enum IssueEvent {
    /// The open issues were listed. `plan.read` came just before if there is a `difference`.
    #[serde(rename = "issue.listed")]
    Listed {
        difference: Option<String>,
        /// What was left out and why, a sentence each, unless this run has said so already.
        left_out: Vec<String>,
    },
    /// The issue says why it stays open. `key` stands for that comment.
    #[serde(rename = "issue.commented")]
    Commented { issue: String, key: String },
    #[serde(rename = "issue.closed")]
    Closed { issue: String, commit: String },
    /// There is nothing to tell an issue any more: someone else closed it, or changed what it asks for.
    #[serde(rename = "issue.dropped")]
    Dropped { issue: String, key: String },
    /// A tracker or a command of the user's, which `to` names, has been told what the task came to.
    #[serde(rename = "task.reported")]
    Reported { task: String, to: String, key: String },
}

/// What a loop has seen of the issues, and said on them.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct IssuesState {
    /// The issues were listed in this run, and no task has ended since.
    pub(crate) is_current: bool,
    pub(crate) left_out: BTreeSet<String>,
    /// Each issue with the key of a comment, or with a commit, that it need not be told of again.
    told: BTreeSet<(String, String)>,
}

impl IssuesState {
    pub(crate) fn apply(&mut self, event: &Event) {
        match event {
            Event::LoopStarted(_) => (self.is_current, self.left_out) = (false, BTreeSet::new()),
            Event::TaskBlocked { .. } | Event::Measure(MeasureEvent::Taken { .. }) => self.is_current = false,
            Event::CommitLanded(landing) | Event::EditLanded(landing) => self.is_current &= landing.tasks.is_empty(),
            Event::Issue(IssueEvent::Listed { left_out, .. }) => {
                self.is_current = true;
                self.left_out.extend(left_out.iter().cloned());
            }
            Event::Issue(
                IssueEvent::Commented { issue, key }
                | IssueEvent::Dropped { issue, key }
                | IssueEvent::Reported { task: issue, key, .. }
                | IssueEvent::Closed { issue, commit: key },
            ) => drop(self.told.insert((issue.clone(), key.clone()))),
            _ => {}
        }
    }

    pub(crate) fn has_told(&self, issue: &str, key: &str) -> bool {
        self.told.contains(&(issue.to_owned(), key.to_owned()))
    }
}

impl IssueSettings {
    /// The plan as the user names it.
    pub fn source(&self) -> Option<String> {
        self.repo.as_ref().map(|repo| format!("{SCHEME}{repo}"))
    }

    pub fn nothing_to_take(&self) -> String {
        let labels =
            if self.labels.is_empty() { String::new() } else { format!(" labelled {}", self.labels.join(",")) };
        format!("{} has no open issue{labels} to take", self.repo.as_deref().unwrap_or_default())
    }
}
