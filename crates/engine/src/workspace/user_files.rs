//! The user's uncommitted files. They stay out of the work until the agent touches one, and can always be had back.

use super::{Workspace, snapshot::Edit};
use crate::{Result, model::Restored, text};
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

/// A larger file is left alone like an ignored one: never committed, and not restored.
pub(super) const LARGEST_COPY: u64 = 100 << 20;
const ALL_COPIES: u64 = 1 << 30;

impl Workspace {
    /// Copies the user's files, smallest first, as far as the limits allow.
    pub(super) fn keep_user_files(&mut self, paths: Vec<PathBuf>) -> Result<()> {
        let size = |path: &PathBuf| std::fs::symlink_metadata(self.root().join(path)).map_or(0, |file| file.len());
        let mut sized: Vec<(u64, PathBuf)> = paths.into_iter().map(|path| (size(&path), path)).collect();
        sized.sort();
        let (mut total, mut uncopied) = (0, Vec::new());
        for (size, path) in sized {
            total += size;
            let place = self.root().join(&path);
            let unreadable = place.is_file() && std::fs::File::open(place).is_err();
            if size > LARGEST_COPY || total > ALL_COPIES || unreadable {
                uncopied.push(path.display().to_string());
                self.known.insert(path);
            } else {
                self.user_files.keep(&path)?;
            }
        }
        if !uncopied.is_empty() {
            let files = text::some_of(uncopied);
            self.recorder.warn(format!("These untracked files are too large to back up, or unreadable: {files}."))?;
        }
        self.user_files.save()
    }

    /// Makes a known file one of the user's, if it is small enough to copy.
    pub(super) fn adopt(&mut self, path: &Path) -> Result<bool> {
        let place = self.root().join(path);
        if !std::fs::File::open(place).and_then(|file| file.metadata()).is_ok_and(|file| file.len() <= LARGEST_COPY) {
            return Ok(false);
        }
        self.user_files.keep(path)?;
        self.user_files.save()?;
        self.known.remove(path);
        self.save_known()?;
        Ok(true)
    }

    /// Puts back the user's files that changed and are no part of the work, such as those that `git clean` took.
    pub(super) fn return_user_files(&mut self) -> Result<Vec<Restored>> {
        let mut changed = self.user_files.changed();
        changed.retain(|path| !self.desk.own.is_aside(path));
        if changed.is_empty() {
            return Ok(Vec::new());
        }
        let work: BTreeSet<PathBuf> = self.changes()?.into_iter().map(|change| change.path).collect();
        changed.retain(|path| !work.contains(path));
        let mut restored = Vec::new();
        for path in &changed {
            restored.push(self.displace(path)?);
            self.user_files.restore(path)?;
        }
        Ok(restored)
    }

    /// A file of the user's that the task names may be deleted.
    pub(super) fn release_named_deletions(&mut self) -> Result<()> {
        let mut deleted = self.user_files.changed();
        deleted.retain(|path| {
            self.desk.protection.task_names(path) && !self.desk.own.contains(path) && !self.root().join(path).exists()
        });
        self.save_originals(&deleted)?;
        self.release(&deleted)
    }

    /// The user's files that a commit of the current work would take over.
    pub(super) fn user_files_in_work(&self) -> Result<Vec<PathBuf>> {
        if self.user_files.paths().next().is_none() {
            return Ok(Vec::new());
        }
        Ok(self
            .changes()?
            .into_iter()
            .map(|change| change.path)
            .filter(|path| self.user_files.contains(path))
            .collect())
    }

    pub(super) fn save_originals(&self, paths: &[PathBuf]) -> Result<()> {
        let mut edits: Vec<Edit> = Vec::new();
        for path in paths {
            if let Some((mode, content)) = self.user_files.read(path)? {
                edits.push(self.edit(path, mode, content)?);
            }
        }
        if edits.is_empty() {
            return Ok(());
        }
        let saved = self.save(&self.tree_with(&edits)?, "your-files")?;
        let files = text::some_of(paths.iter().map(|path| path.display()));
        self.recorder.notice(format!("The agent changed your uncommitted {files}. To see yours: git show {saved}:FILE"))
    }

    pub(super) fn release(&mut self, paths: &[PathBuf]) -> Result<()> {
        let holds_any = paths.iter().any(|path| self.user_files.contains(path));
        paths.iter().for_each(|path| self.user_files.forget(path));
        if holds_any { self.user_files.save() } else { Ok(()) }
    }

    /// Stands for the user's files in a verdict's key: the gates see them, though the tree does not hold them.
    pub fn surroundings(&self) -> String {
        let files = self.user_files.paths().filter(|path| !self.desk.own.is_aside(path));
        text::digest(files.map(|path| format!("{path:?} {:?}", self.user_files.version(path))))
    }
}
