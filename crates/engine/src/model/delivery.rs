//! What a loop is asked to do on the forge, what it records of that, and where it stands.

use crate::model::Event;
use ralph_plan::Task;
use serde::{Deserialize, Serialize};
use std::{collections::BTreeSet, time::Duration};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DeliverySettings {
    pub merge_condition: MergeCondition,
    /// `None` is the repository's default branch.
    pub base: Option<String>,
    /// How long one commit may wait to be merged.
    pub ci_timeout: Duration,
    pub ci_poll: Duration,
    pub max_ci_repairs: u32,
}

impl Default for DeliverySettings {
    fn default() -> Self {
        Self {
            merge_condition: MergeCondition::None,
            base: None,
            ci_timeout: Duration::from_mins(60),
            ci_poll: Duration::from_secs(10),
            max_ci_repairs: 3,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MergeCondition {
    None,
    CiPassed,
    CommentFixed,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "type")]
#[non_exhaustive]
pub enum DeliveryEvent {
    #[serde(rename = "delivery.pushed")]
    Pushed { remote: String, branch: String, commit: String },
    #[serde(rename = "delivery.opened")]
    Opened(PullRequest),
    #[serde(rename = "delivery.updated")]
    Updated(PullRequest),
    #[serde(rename = "delivery.waiting")]
    Waiting { commit: String, reason: String },
    #[serde(rename = "delivery.ci_finished")]
    CiFinished { commit: String, passed: bool, checks: Vec<String> },
    /// A task, in the journal alone, for something that the forge reported.
    #[serde(rename = "delivery.repair_added")]
    RepairAdded { task: Box<Task>, cause: Cause },
    /// The base is about to be merged into the branch.
    #[serde(rename = "delivery.base_moved")]
    BaseMoved { base: String, commit: String },
    /// A merge with conflicts no longer waits for its task.
    #[serde(rename = "delivery.conflict_dropped")]
    ConflictDropped { task: String },
    #[serde(rename = "delivery.answered")]
    Answered { thread: String, comment: String, commit: String },
    /// Delivery cannot go on by itself. `loop.finished` follows, with the reason.
    #[serde(rename = "delivery.held")]
    Held,
    #[serde(rename = "delivery.merged")]
    Merged(Merged),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PullRequest {
    pub number: u64,
    pub url: String,
    pub draft: bool,
    /// The one that Ralph would give it, by which a person's own is recognised.
    pub title: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Merged {
    pub number: u64,
    pub url: String,
    pub remote: String,
    pub base: String,
    /// The branch's last commit, and what it became on the base.
    pub head: String,
    pub commit: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Cause {
    Ci,
    /// `commit` is a merge with the conflicts marked in `files`.
    Conflict {
        commit: String,
        files: Vec<String>,
    },
    /// `comment` is the latest in its thread that asks for something.
    Comment {
        comment: String,
    },
}

/// Where a loop stands on its way to a merged pull request.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct DeliveryState {
    pub pull: Option<PullRequest>,
    pub merged: Option<Merged>,
    /// This run ended because delivery could not go on.
    pub held: bool,
    pub(crate) conflict: Option<Conflict>,
    /// The comments whose threads Ralph has resolved.
    pub(crate) resolved: BTreeSet<String>,
    /// In this run.
    pub(crate) ci_repairs: u32,
    pub(crate) base_moves: u32,
}

/// A merge whose conflicts are still marked in the files. It is never pushed: its task's commit takes its place.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Conflict {
    pub commit: String,
    pub task: Task,
}

impl DeliveryState {
    /// Whether the branch ends in a merge whose conflicts are still marked.
    pub fn is_merging(&self) -> bool {
        self.conflict.is_some()
    }

    pub(crate) fn apply(&mut self, event: &Event) {
        match event {
            Event::LoopStarted(_) => (self.held, self.ci_repairs, self.base_moves) = (false, 0, 0),
            Event::CommitLanded(landing) => {
                self.conflict.take_if(|conflict| landing.tasks.iter().any(|landed| landed.task == conflict.task.id));
            }
            Event::Delivery(event) => self.follow(event),
            _ => {}
        }
    }

    fn follow(&mut self, event: &DeliveryEvent) {
        match event {
            DeliveryEvent::Opened(pull) | DeliveryEvent::Updated(pull) => {
                (self.pull, self.merged) = (Some(pull.clone()), None);
            }
            DeliveryEvent::RepairAdded { cause: Cause::Ci, .. } => self.ci_repairs += 1,
            DeliveryEvent::RepairAdded { task, cause: Cause::Conflict { commit, .. } } => {
                self.conflict = Some(Conflict { commit: commit.clone(), task: (**task).clone() });
            }
            DeliveryEvent::BaseMoved { .. } => self.base_moves += 1,
            DeliveryEvent::ConflictDropped { .. } => self.conflict = None,
            DeliveryEvent::Answered { comment, .. } => drop(self.resolved.insert(comment.clone())),
            DeliveryEvent::Held => self.held = true,
            DeliveryEvent::Merged(merged) => self.merged = Some(merged.clone()),
            _ => {}
        }
    }
}

#[doc(hidden)]
pub use DeliveryState as Progress;
