//! One path that differs between two trees, and one edit to a tree.

use crate::{
    Result,
    git::{self, Git, Record},
};
use std::{collections::BTreeSet, fmt::Display, fs::Metadata, path::PathBuf};

/// A path that differs between two trees.
#[derive(Debug, Clone)]
pub(crate) struct Change {
    pub path: PathBuf,
    /// The mode and the object id before, unless the path is new.
    old: Option<String>,
    /// The mode and the object id now, unless the path is deleted.
    new: Option<String>,
    pub deleted: bool,
}

/// One path's place in a tree that is made from the current one.
#[derive(Clone)]
pub(crate) struct Edit {
    pub(super) path: PathBuf,
    /// The mode and the object id, or `None` to leave the path out.
    pub(super) entry: Option<String>,
}

impl Edit {
    /// `None` for an id that is not SHA-1. A `file` must hold what the edit says.
    pub(super) fn as_record(&self, file: Option<&Metadata>) -> Option<Record> {
        let Some(entry) = &self.entry else { return Some(Record::removal(&self.path)) };
        let (mode, id) = entry.split_once(' ')?;
        Some(Record::new(&self.path, u32::from_str_radix(mode, 8).ok()?, &git::from_hex(id)?, file))
    }
}

impl Change {
    /// From an entry of `git diff-tree --raw`.
    pub fn from_raw(entry: &str, path: &[u8]) -> Option<Self> {
        let words: Vec<&str> = entry.trim_start_matches(':').split(' ').collect();
        let [old_mode, new_mode, old_id, new_id, letter] = words[..] else { return None };
        Some(Self {
            path: git::path(path),
            old: (letter != "A").then(|| format!("{old_mode} {old_id}")),
            new: (letter != "D").then(|| format!("{new_mode} {new_id}")),
            deleted: letter == "D",
        })
    }

    pub(super) fn from_entries((old, new): (Option<git::Entry>, Option<git::Entry>)) -> Option<Self> {
        let items = [old, new].map(|entry| entry.map(|entry| (format!("{:o}", entry.mode), *entry.id)));
        Some(Self::of(old.or(new)?.path, items))
    }

    /// From the mode and the object id before and now, where the path exists.
    pub(super) fn of(path: &[u8], items: [Option<(impl Display, git::Id)>; 2]) -> Self {
        let [old, new] = items.map(|item| item.map(|(mode, id)| format!("{mode} {}", git::hex(&id))));
        Self { path: git::path(path), deleted: new.is_none(), old, new }
    }

    pub fn old_id(&self) -> Option<&str> {
        self.old.as_deref()?.rsplit(' ').next()
    }

    pub fn new_id(&self) -> Option<&str> {
        self.new.as_deref()?.rsplit(' ').next()
    }

    /// The mode and the object id before and now, where the path exists.
    pub(super) fn entries(&self) -> [Option<(&str, &str)>; 2] {
        [&self.old, &self.new].map(|entry| entry.as_deref()?.split_once(' '))
    }

    pub fn undo(&self) -> Edit {
        Edit { path: self.path.clone(), entry: self.old.clone() }
    }

    pub(super) fn redo(&self) -> Edit {
        Edit { path: self.path.clone(), entry: self.new.clone() }
    }

    /// The change that would add the file as it was before this one.
    pub(super) fn old_as_added(self) -> Self {
        Self { path: self.path, deleted: self.old.is_none(), new: self.old, old: None }
    }

    pub fn is_added(&self) -> bool {
        self.old.is_none()
    }
}

pub(super) fn paths(changes: Vec<Change>) -> BTreeSet<PathBuf> {
    changes.into_iter().map(|change| change.path).collect()
}

pub(super) fn between_trees(git: &Git, from: &str, to: &str) -> Result<Vec<Change>> {
    if from == to {
        return Ok(Vec::new());
    }
    let output = git.bytes(&["diff-tree", "-r", "-z", "--no-renames", "--raw", from, to])?;
    let fields: Vec<&[u8]> = git::fields(&output).collect();
    Ok(fields.as_chunks().0.iter().filter_map(|[entry, path]| Change::from_raw(&git::line(entry), path)).collect())
}
