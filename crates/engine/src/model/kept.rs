//! What a run took out of the checkout, the index or a ref, and how the user gets it back.

use super::{Entry, Event};
use crate::text;
use serde::{Deserialize, Serialize};
use std::path::Path;

/// More than this is left to `ralph log`.
const MOST_LISTED: usize = 16;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Kept {
    /// What was taken, and why.
    pub what: String,
    /// The shell command that brings it back, from the checkout's root.
    pub restore: String,
}

impl Kept {
    pub(crate) fn new(what: impl Into<String>, restore: impl Into<String>) -> Self {
        Self { what: what.into(), restore: restore.into() }
    }

    /// For a file or a folder that has a plain `copy`.
    pub(crate) fn as_copy(what: impl Into<String>, copy: &Path, path: &Path) -> Self {
        let path = if path.to_string_lossy().starts_with('-') { &Path::new(".").join(path) } else { path };
        let folder = path.parent().filter(|folder| path.is_relative() && folder.file_name().is_some());
        let make = folder.map(|folder| format!("mkdir -p {} && ", text::quoted(folder))).unwrap_or_default();
        Self::new(what, format!("{make}cp -R {} {}", text::quoted(copy), text::quoted(path)))
    }
}

/// What the last lines of the latest run tell of. That includes what a run that crashed had no chance to.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct KeptList {
    pub listed: Vec<Kept>,
    pub more: usize,
    is_told: bool,
}

impl KeptList {
    pub(super) fn apply(&mut self, entry: &Entry) {
        let copied = |path: &str, why: &str, copy: &Path| Kept::as_copy(format!("{path}, {why}"), copy, path.as_ref());
        let new: Vec<Kept> = match &entry.event {
            Event::WorkKept(kept) => vec![kept.clone()],
            // The plan has `ralph reload`, and nobody but its agent writes in a job's worktree.
            Event::FilesRestored { files } => (files.iter())
                .filter(|file| !file.is_plan && (entry.job.is_none() || file.path.starts_with('/')))
                .filter_map(|file| Some(copied(&file.path, "as it was before it was put back", file.kept.as_ref()?)))
                .collect(),
            Event::FilesLeftOut { files } if entry.job.is_none() => files
                .iter()
                .filter_map(|file| Some(copied(&file.path, "which was left out", file.kept.as_ref()?)))
                .collect(),
            Event::LoopStarted(_) | Event::LoopFinished { .. } => Vec::new(),
            _ => return,
        };
        if self.is_told {
            *self = Self::default();
        }
        // What is put back or left out is mostly the agent's, so it leaves room for the rest.
        let room = if matches!(entry.event, Event::WorkKept(_)) { MOST_LISTED } else { MOST_LISTED / 4 };
        new.into_iter().for_each(|kept| self.add(kept, room));
        self.is_told = matches!(entry.event, Event::LoopFinished { .. });
    }

    pub(crate) fn is_listed(&self, kept: &Kept) -> bool {
        !self.is_told && self.listed.contains(kept)
    }

    /// A check that writes the same files each time must not crowd out an edit of the user's.
    fn add(&mut self, kept: Kept, room: usize) {
        let alike = self.listed.iter().filter(|other| other.what == kept.what).count();
        if self.listed.contains(&kept) {
            return;
        }
        if alike < 2 && self.listed.len() < room { self.listed.push(kept) } else { self.more += 1 }
    }
}
