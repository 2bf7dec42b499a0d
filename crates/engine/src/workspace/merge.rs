//! Merging two commits without touching the checkout.

use super::own_files::OwnFiles;
use crate::{
    Error, Result,
    git::{self, Git},
};
use std::path::{Path, PathBuf};

/// A merge that exists only as a tree so far.
pub(crate) struct Merge {
    pub tree: String,
    /// Where both sides changed the same lines, the tree holds both between markers.
    pub conflicts: Vec<PathBuf>,
}

impl Merge {
    /// Every loop appends to the same logs, and all of the entries are wanted. Git is told so by a file in `dir`.
    pub(super) fn keeping_logs(git: &Git, dir: &Path, own: &OwnFiles, ours: &str, theirs: &str) -> Result<Self> {
        let attributes = dir.join("merge-attributes");
        let union = |log: &PathBuf| format!("{:?} merge=union\n", format!("/{}", log.display()));
        fs_err::write(&attributes, own.logs().map(union).collect::<String>())?;
        Self::of(git, &["-c", &format!("core.attributesFile={}", attributes.display())], ours, theirs)
    }

    pub(super) fn of(git: &Git, settings: &[&str], ours: &str, theirs: &str) -> Result<Self> {
        let args = [settings, &["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs]];
        let output = git.despite_conflicts(&args.concat()).map_err(|error| {
            Error::new(error.cause, "Merging needs git 2.38 or later. Mend what git reports and run again.")
        })?;
        let mut fields = git::fields(&output);
        Ok(Self { tree: git::line(fields.next().unwrap_or_default()), conflicts: fields.map(git::path).collect() })
    }
}
