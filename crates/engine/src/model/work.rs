//! Work that has no plan file: what `ralph do` was asked for, and the trackers that are no forge.

use super::measure::Metric;
use crate::text;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

pub(crate) const SCHEME: &str = "do:";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Work {
    pub text: String,
    /// Each task's own checks.
    pub until: Vec<String>,
    /// The glob or the command that gave the `items`, each of which is a task.
    pub each: Option<String>,
    /// Whether `each` is a command.
    pub runs_each: bool,
    pub items: Vec<String>,
    /// The folder in which it was asked for, from the repository's root.
    pub folder: PathBuf,
    pub metric: Option<Metric>,
}

impl Work {
    /// Its name as a task source. The text and the folder alone decide that, so a mended check does not start another loop.
    pub fn source(&self) -> String {
        let digest = text::digest([self.text.as_bytes(), self.folder.as_os_str().as_encoded_bytes()]);
        format!("{SCHEME}{}.{digest:.6}", text::first_words(&self.text))
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct TrackerSettings {
    /// Run for each task that is done, and for each that is blocked.
    pub on_done: Option<String>,
    pub on_blocked: Option<String>,
    /// A `check` that comes with a tracker's task is run.
    pub trust_checks: bool,
    /// How to read what a command prints.
    pub read_as: Option<String>,
    pub done_key: Option<String>,
}
