//! The user's index and the private one.
//!
//! Users mark files as assume-unchanged or skip-worktree to keep local edits out of git's sight. The private index
//! drops those marks, or it would miss an agent's edits too, and the user's index always gets them back.

use super::{Workspace, copies, snapshot::copy_index};
use crate::{
    Result,
    git::{self, Git},
};
use serde::{Deserialize, Serialize};
use std::{
    fs::File,
    io,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

/// Half the time of writing a large index goes to its checksum. The user's index always gets one, as some tools need it.
pub(super) const NO_CHECKSUM: &str = "index.skipHash=true";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Marks {
    assumed: Vec<PathBuf>,
    skipped: Vec<PathBuf>,
}

impl Marks {
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.assumed.iter().chain(&self.skipped)
    }

    /// Sets the marks in an index or, with a prefix of `no-`, clears them.
    fn apply(&self, index: &Git, prefix: &str) -> Result<()> {
        for (mark, paths) in [("assume-unchanged", &self.assumed), ("skip-worktree", &self.skipped)] {
            if paths.is_empty() {
                continue;
            }
            // A task may have deleted one since.
            let listed = index.bytes(&["ls-files", "-z"])?;
            let left: Vec<PathBuf> = git::fields(&listed).map(git::path).filter(|path| paths.contains(path)).collect();
            index.feed(&["update-index", &format!("--{prefix}{mark}"), "-z", "--stdin"], git::path_list(&left))?;
        }
        Ok(())
    }
}

impl Workspace {
    /// Starts from the user's index, which knows the files' times and a sparse checkout's gaps.
    pub(super) fn start_index(&mut self) -> Result<()> {
        let (real, private) = (self.repo.git_dir.join("index"), self.dir.join("index"));
        if real.exists() {
            copy_index(&real, &private)?
        } else {
            copies::remove(&private)?
        }
        self.git.bytes(&["read-tree", "--reset", "-i", &self.desk.base_tree])?;

        let listed = self.git.bytes(&["ls-files", "-v", "-z"])?;
        for entry in git::fields(&listed).filter(|entry| entry[0] != b'H') {
            let (tag, path) = (entry[0], git::path(&entry[2..]));
            if self.root().join(&path).exists() {
                self.desk.marks.assumed.extend(tag.is_ascii_lowercase().then(|| path.clone()));
                self.desk.marks.skipped.extend(tag.eq_ignore_ascii_case(&b's').then_some(path));
            }
        }
        self.desk.marks.apply(&self.git, "no-")
    }

    /// Makes the user's index match what last landed, so that `git status` shows the work and nothing is staged.
    pub(super) fn reset_real_index(&self) -> Result<()> {
        if self.desk.only_edit || self.desk.hosted && self.desk.index_base == self.desk.base {
            return self.return_users_index();
        }
        let scratch = self.scratch_index()?;
        if self.has_work() {
            scratch.bytes(&["read-tree", "--reset", "-i", &self.desk.base_tree])?;
        }
        self.desk.marks.apply(&scratch, "")?;
        if lacks_checksum(&self.dir.join("scratch"))? {
            scratch.bytes(&["update-index", "--force-write-index"])?;
        }
        copy_index(&self.dir.join("scratch"), &self.repo.git_dir.join("index"))
    }
}

fn lacks_checksum(index: &Path) -> io::Result<bool> {
    let (index, mut end) = (File::open(index)?, [0; 20]);
    let start = index.metadata()?.len().saturating_sub(end.len() as u64);
    index.read_exact_at(&mut end, start)?;
    Ok(end == [0; 20])
}
