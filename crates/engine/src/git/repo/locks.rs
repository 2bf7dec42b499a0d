//! Git's lock files, which outlive a git that is killed.

use super::{Repo, head_ref};
use crate::{Error, Result, text};
use std::{
    collections::BTreeSet,
    path::PathBuf,
    thread,
    time::{Duration, SystemTime},
};
use walkdir::WalkDir;

impl Repo {
    /// Refuses while a lock would keep work from landing on `branch`.
    pub(crate) fn check_unlocked(&self, branch: &str) -> Result<()> {
        let branch_lock = self.common_dir.join(format!("{}.lock", head_ref(branch)));
        let locks = still_there([self.git_dir.join("index.lock"), self.git_dir.join("HEAD.lock"), branch_lock].into());
        if locks.is_empty() {
            return Ok(());
        }
        Err(Error::new(
            format!("git is locked by {}", text::some_of(locks.iter().map(|lock| lock.display()))),
            "If no git command is running, the lock is stale: delete it and run again.",
        ))
    }

    /// The locks taken by `moment` that nobody gives up: this checkout's own, and the shared ones that a live git
    /// holds only for an instant. Another checkout's index, a fetch or a collection may rightly stay locked for long.
    pub(crate) fn abandoned_locks(&self, moment: SystemTime) -> BTreeSet<PathBuf> {
        let own = ["index.lock", "HEAD.lock", "ORIG_HEAD.lock", "AUTO_MERGE.lock"].map(|name| self.git_dir.join(name));
        let shared = ["packed-refs.lock", "packed-refs.new", "config.lock"].map(|name| self.common_dir.join(name));
        let of_refs = (["refs", "reftable"].into_iter())
            .flat_map(|folder| WalkDir::new(self.common_dir.join(folder)).follow_root_links(false))
            .filter_map(|entry| Some(entry.ok()?.into_path()))
            .filter(|path| path.extension().is_some_and(|extension| extension == "lock"));
        let is_old = |lock: &PathBuf| lock.metadata().and_then(|lock| lock.modified()).is_ok_and(|made| made <= moment);
        still_there(own.into_iter().chain(shared).chain(of_refs).filter(is_old).collect())
    }
}

/// Those of `locks` that are left once a live git has had time to drop them.
fn still_there(mut locks: BTreeSet<PathBuf>) -> BTreeSet<PathBuf> {
    for _ in 0..50 {
        locks.retain(|lock| lock.exists());
        if locks.is_empty() {
            break;
        }
        thread::sleep(Duration::from_millis(20));
    }
    locks
}
