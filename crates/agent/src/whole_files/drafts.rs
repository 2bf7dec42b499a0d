//! Keeps a retry from being a repeat.
//!
//! Shown its own failed code, a very small model copies it back, whatever the failure says and however it is sampled.
//! So it is shown the file as it was before the task, steered away from the versions that have failed, and asked
//! again when it still comes up with one.

use crate::Call;
use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{Mutex, PoisonError},
};

/// The history of each file that a task's attempts rewrote. Without it, as after a resume, a retry is a repair.
#[derive(Default)]
pub struct Drafts(Mutex<HashMap<PathBuf, History>>);

#[derive(Clone)]
pub(super) struct History {
    task_id: String,
    pub original: String,
    written: Vec<String>,
}

impl History {
    pub fn new(call: &Call, original: &str) -> Self {
        Self { task_id: call.task_id.clone(), original: original.to_owned(), written: Vec::new() }
    }

    /// The failed versions that changed something.
    pub fn rewrites(&self) -> Vec<String> {
        self.written.iter().filter(|text| substance(text).ne(substance(&self.original))).cloned().collect()
    }

    /// The file's first line, if it stands alone, as an import does, and every failed version kept it.
    /// A sampled reply is begun with it, since it is apt to skip ahead to the part that matters.
    pub fn first_line(&self) -> Option<&str> {
        let mut lines = self.original.lines();
        let (first, second) = (lines.next()?, lines.next()?);
        let kept = self.written.iter().all(|version| version.lines().next() == Some(first));
        (kept && !second.starts_with([' ', '\t'])).then(|| first.trim_start_matches('\u{feff}'))
    }

    /// Versions that differ only in comments or blank lines count as the same.
    pub fn has_tried(&self, text: &str) -> bool {
        let mut versions = self.written.iter().chain([&self.original]);
        versions.any(|version| substance(version).eq(substance(text)))
    }
}

fn substance(text: &str) -> impl Iterator<Item = &str> {
    let is_comment = |line: &str| ["# ", "// "].iter().any(|mark| line.trim_start().starts_with(mark));
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim_end);
    lines.filter(move |line| !line.is_empty() && !is_comment(line))
}

impl Drafts {
    pub(super) fn record(&self, call: &Call, path: &str, mut history: History, written: String) {
        history.written.push(written);
        self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(call.place.dir.join(path), history);
    }

    /// Returns the file's history, but only if the file still holds this task's failed attempt and nothing else.
    pub(super) fn recall(&self, call: &Call, path: &str, now: &str) -> Option<History> {
        let histories = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let history = histories.get(&call.place.dir.join(path))?;
        (call.attempt > 1 && history.task_id == call.task_id && history.written.last()? == now).then(|| history.clone())
    }
}
