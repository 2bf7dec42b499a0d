//! What a copy of a checkout is made from: the list of its files, and both sides of those that changed.

use super::change::{self, Change};
use crate::{
    Result,
    git::{self, Git},
};
use ralph_evidence::{Blob, FileChange, Mode};
use std::{collections::HashMap, path::PathBuf};

/// A larger file is left out of the changes, so that a copy always has it as it is now.
const LARGEST_FILE: usize = 8 << 20;

/// Lists a checkout's files when it is asked to, since most work never needs a copy.
pub(crate) struct Listing {
    /// Git on the index that holds the work.
    pub index: Git,
    /// Files that belong to the project, though the index lacks them.
    pub untracked: Vec<PathBuf>,
    /// Files and folders that no copy gets.
    pub withheld: Vec<PathBuf>,
}

impl Listing {
    pub fn files(&self) -> Result<Vec<PathBuf>> {
        self.list(&["ls-files", "-z"], &self.untracked)
    }

    /// An ignored folder is one entry.
    pub fn ignored(&self) -> Result<Vec<PathBuf>> {
        self.list(&["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"], &[])
    }

    fn list(&self, args: &[&str], more: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let listed = self.index.bytes(args)?;
        let paths = git::fields(&listed).map(git::path).chain(more.iter().cloned());
        Ok(paths.filter(|path| !self.withheld.iter().any(|withheld| path.starts_with(withheld))).collect())
    }
}

/// The files that differ between two trees, without submodules.
pub(crate) fn between(git: &Git, from: &str, to: &str) -> Result<Vec<FileChange>> {
    of(git, &change::between_trees(git, from, to)?)
}

pub(super) fn of(git: &Git, changes: &[Change]) -> Result<Vec<FileChange>> {
    let objects = read(git, changes.iter().flat_map(Change::entries).flatten().map(|(_, id)| id))?;
    let side = |entry: Option<(&str, &str)>| match entry {
        Some((mode, id)) => objects.get(id).map(|bytes| Some(blob(mode, bytes.clone()))),
        None => Some(None),
    };
    let file = |change: &Change| {
        let [old, new] = change.entries();
        Some(FileChange { path: change.path.clone(), old: side(old)?, new: side(new)? })
    };
    Ok(changes.iter().filter_map(file).collect())
}

/// `mode` is as git spells it.
pub(super) fn blob(mode: &str, bytes: Vec<u8>) -> Blob {
    let mode = match mode {
        "120000" => Mode::Link,
        "100755" => Mode::Executable,
        _ => Mode::File,
    };
    Blob { bytes, mode }
}

fn read<'a>(git: &Git, ids: impl Iterator<Item = &'a str>) -> Result<HashMap<String, Vec<u8>>> {
    let sizes = git.blob_sizes(ids)?;
    git.blobs(&Vec::from_iter(sizes.into_iter().filter(|(_, size)| *size <= LARGEST_FILE)))
}
