//! What the last run left in the checkout, and the refusal of uncommitted changes that are not that.

use super::{
    change,
    files::PathSet,
    handover::{Handover, Holder},
    own_files::OwnFiles,
};
use crate::{Error, Result, git::Repo, journal::Recorder, text};
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

pub(super) struct LastRun {
    pub handover: Handover,
    pub tree: String,
    /// The paths in which `tree` differs from what had landed.
    pub work: BTreeSet<PathBuf>,
    /// What its agent left outside the tree.
    pub leftovers: PathSet,
}

impl LastRun {
    /// `None` unless a run has handed the checkout back.
    pub fn read(repo: &Repo, recorder: &Recorder) -> Result<Option<Self>> {
        let Some(handover) = Handover::read(&recorder.dir)? else { return Ok(None) };
        let Holder::User { tree, leftovers } = handover.holder().clone() else { return Ok(None) };
        let work = match change::between_trees(&repo.git, &handover.base.tree, &tree) {
            // With these trees pruned, nothing tells the loop's work from the user's, and so it is all the user's.
            Err(_) if !repo.has_whole(&tree)? || !repo.has_whole(&handover.base.tree)? => return Ok(None),
            work => change::paths(work?),
        };
        let mut last = Self { handover, tree, work, leftovers };
        if let Some(pushed) = last.handover.base.commit.as_ref().filter(|_| !last.handover.mode.is_shared()) {
            // The files have these as the gates want them, which may not be as the agent pushed them.
            let changed = change::between_trees(&repo.git, &last.handover.base.tree, pushed).unwrap_or_default();
            last.work.extend(change::paths(changed));
        }
        Ok(Some(last))
    }

    /// The tree that last landed, if HEAD is still where the run left it. Commits that an agent pushed may lie between.
    pub fn base_tree_under(&self, head: Option<&str>) -> Option<String> {
        let Handover { base, mode, .. } = &self.handover;
        (head.is_some() && base.commit.as_deref() == head && !mode.is_shared()).then(|| base.tree.clone())
    }

    pub fn left(&self, path: &Path) -> bool {
        self.work.contains(path) || self.leftovers.covers(path)
    }
}

/// Refuses a checkout with uncommitted changes that are neither the loop's own files nor its kept work.
pub(crate) fn check_committed(repo: &Repo, own: &OwnFiles, recorder: &Recorder) -> Result<()> {
    let kept = LastRun::read(repo, recorder)?.map(|last| last.work).unwrap_or_default();
    refuse_uncommitted(repo.uncommitted()?.into_iter().filter(|path| !own.contains(path) && !kept.contains(path)))
}

pub(crate) fn refuse_uncommitted(paths: impl Iterator<Item = PathBuf>) -> Result<()> {
    match text::some_of(paths.map(|path| path.display().to_string())) {
        files if files.is_empty() => Ok(()),
        files => Err(Error::new(
            format!("there are uncommitted changes to {files}"),
            "They would be mixed up with the agent's work. Commit or stash them, leave this checkout alone with --worktree, \
             or commit nothing with --completion only-edit.",
        )),
    }
}
