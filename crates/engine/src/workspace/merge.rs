//! Merging two commits without touching the checkout.

use crate::{
    Error, Result,
    git::{self, Git},
};
use std::path::PathBuf;

/// A merge that exists only as a tree so far.
pub(crate) struct Merge {
    pub tree: String,
    /// Where both sides changed the same lines, the tree holds both between markers.
    pub conflicts: Vec<PathBuf>,
}

impl Merge {
    pub(super) fn of(git: &Git, settings: &[&str], ours: &str, theirs: &str) -> Result<Self> {
        let args = [settings, &["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs]];
        let output = git.despite_conflicts(&args.concat()).map_err(|error| {
            Error::new(error.cause, "Merging needs git 2.38 or later. Mend what git reports and run again.")
        })?;
        let mut fields = git::fields(&output);
        Ok(Self { tree: git::line(fields.next().unwrap_or_default()), conflicts: fields.map(git::path).collect() })
    }
}
