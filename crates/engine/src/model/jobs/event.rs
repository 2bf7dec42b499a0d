//! What jobs and the merge queue record. These shapes are stored, and printed by `--json`.

use crate::{
    model::{Attempt, Failure, Grade, Verdict, evidence::Findings},
    text,
};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, path::PathBuf};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "type")]
#[non_exhaustive]
pub enum JobEvent {
    /// The attempt's order is on the git remote as the commit `order`, for a worker on another machine.
    #[serde(rename = "job.sent")]
    Sent { iteration: u32, order: String },
    /// A worker has begun it. `tries` counts from 1, and grows when a worker is lost.
    #[serde(rename = "job.taken")]
    Taken { iteration: u32, worker: String, tries: u32 },
    /// The next attempt at these tasks carries on from work that was set aside.
    #[serde(rename = "job.resumed")]
    Resumed { tasks: Vec<String>, work: Work },
    #[serde(rename = "job.finished")]
    Finished(Box<Yield>),
    /// The rivals for some tasks have all finished. The work of `chosen` joins the queue, or is carried on from.
    #[serde(rename = "job.settled")]
    Settled { iterations: Vec<u32>, chosen: Option<u32> },
    /// Queued work was replayed on the tip with the work of the iterations `on`. With a `failure`, it conflicts.
    #[serde(rename = "queue.merged")]
    Merged { iteration: u32, on: Vec<u32>, tree: String, failure: Option<Failure> },
    /// The checks ran on that tree. `passed` are the project checks that did, deferred ones included.
    #[serde(rename = "queue.checked")]
    Checked { iteration: u32, tree: String, passed: Vec<String>, failure: Option<Failure> },
    /// Work leaves the queue for a fresh attempt on the new tip.
    #[serde(rename = "queue.returned")]
    Returned { iteration: u32, failure: Failure },
}

/// What one attempt in a job came to. With no field set but `work`, it was cut short.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Yield {
    pub iteration: u32,
    pub work: Option<Work>,
    pub vouched: Option<Vouched>,
    pub refused: Vec<(Vec<String>, Failure)>,
    pub misfire: Option<String>,
}

/// A change, as a commit on the one that it started from.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Work {
    pub base: String,
    pub commit: String,
    pub tree: String,
    /// The ref that holds it.
    pub saved: String,
}

impl Work {
    pub(crate) fn ref_for(loop_name: &str, attempt: &Attempt) -> String {
        let tasks = text::slug(&attempt.tasks.join("-"));
        crate::model::own_ref(loop_name, &format!("{tasks}-iteration-{}", attempt.iteration))
    }
}

/// What the gates said of work that passed them on its own.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Vouched {
    /// Each task, with the judge's verdict if it needed one.
    pub tasks: Vec<(String, Option<Verdict>)>,
    pub review: Option<Verdict>,
    /// By task. Journals from before there were grades have none.
    pub grades: BTreeMap<String, Grade>,
    pub evidence: Option<Box<Findings>>,
    /// For choosing among rivals: the judge's score, and the bytes of the patch.
    pub score: Option<f64>,
    pub size: usize,
    /// What the agent added to the notes that its prompt has it keep.
    pub notes: Vec<(PathBuf, String)>,
}
