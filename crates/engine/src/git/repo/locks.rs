//! Git's lock files, which outlive a git that is killed, and the gits that are still at work.

use super::{Repo, head_ref};
use crate::{Error, Result, text};
use std::{
    collections::BTreeSet,
    fs::File,
    io::ErrorKind,
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant, SystemTime},
};
use tempfile::TempPath;
use walkdir::WalkDir;

/// How long a git of the user's is waited for.
const LONGEST_WAIT: Duration = Duration::from_secs(10);
const LONGEST_COLLECTION: Duration = Duration::from_mins(2);
/// These take no lock, and may run for hours behind a pager or for an editor.
const READERS: [&str; 9] =
    ["blame", "cat-file", "credential-cache--daemon", "diff", "fsmonitor--daemon", "grep", "help", "log", "show"];

/// Git's own lock on the user's index. It is given up when it is dropped.
pub(crate) struct IndexLock(TempPath);

impl IndexLock {
    /// Makes a copy of the index `new` the user's. It keeps its time, by which git knows which entries to trust.
    pub fn replace_with(self, new: &Path) -> Result<()> {
        fs_err::copy(new, &self.0)?;
        File::options().write(true).open(&self.0)?.set_modified(fs_err::metadata(new)?.modified()?)?;
        let index = self.0.with_extension("");
        Ok(self.0.persist(index).map_err(|failed| failed.error)?)
    }
}

impl Repo {
    /// Refuses while a lock would keep work from landing on `branch`.
    pub(crate) fn check_unlocked(&self, branch: &str) -> Result<()> {
        let branch_lock = self.common_dir.join(format!("{}.lock", head_ref(branch)));
        self.wait_for([self.git_dir.join("index.lock"), self.git_dir.join("HEAD.lock"), branch_lock].into())
    }

    pub(crate) fn lock_index(&self) -> Result<IndexLock> {
        let lock = self.git_dir.join("index.lock");
        loop {
            match fs_err::File::create_new(&lock) {
                Ok(_) => return Ok(IndexLock(TempPath::try_from_path(lock)?)),
                Err(error) if error.kind() == ErrorKind::AlreadyExists => self.wait_for([lock.clone()].into())?,
                Err(error) => return Err(error.into()),
            }
        }
    }

    /// A pull, a merge or a rebase gives the lock up between its steps, and fails half-way if it is gone meanwhile.
    /// Looking at every process takes time, so that waits for a sign of one, unless the user `is_active` anyway.
    pub(crate) fn let_the_user_finish(&self, is_active: bool) {
        let age = |name: &&str| self.git_dir.join(name).metadata().ok()?.modified().ok()?.elapsed().ok();
        let is_due = is_active || ["ORIG_HEAD", "FETCH_HEAD"].iter().filter_map(age).any(|age| age < LONGEST_WAIT);
        let began = Instant::now();
        while is_due && began.elapsed() < LONGEST_WAIT && self.is_being_written() {
            thread::sleep(Duration::from_millis(50));
        }
    }

    fn wait_for(&self, mut locks: BTreeSet<PathBuf>) -> Result<()> {
        let began = Instant::now();
        loop {
            locks = still_there(locks);
            let is_held = locks.iter().any(|lock| self.is_held(lock));
            locks.retain(|lock| lock.symlink_metadata().is_ok());
            let hint = match is_held {
                _ if locks.is_empty() => return Ok(()),
                true if began.elapsed() < LONGEST_WAIT => continue,
                true => "A git command is still running here, perhaps in an editor. Let it finish, then run again.",
                false => "If no git command is running, the lock is stale: delete it and run again.",
            };
            let locks = text::some_of(locks.iter().map(|lock| lock.display()));
            return Err(Error::new(format!("git is locked by {locks}"), hint));
        }
    }

    /// Git closes a lock's file while it waits for an editor, so any git that may write here counts as its holder.
    fn is_held(&self, lock: &Path) -> bool {
        self.is_being_written() || ralph_exec::is_open(lock)
    }

    pub(crate) fn is_being_written(&self) -> bool {
        self.gits_at_work().any(|words| words.first().is_some_and(|command| !READERS.contains(&&**command)))
    }

    /// The arguments of each git that runs in this checkout, from its command on.
    fn gits_at_work(&self) -> impl Iterator<Item = Vec<String>> {
        let is_here =
            |git: &ralph_exec::Running| git.dir.starts_with(&self.root) || git.dir.starts_with(&self.common_dir);
        ralph_exec::running("git").into_iter().filter(is_here).map(|git| from_the_command(git.args))
    }

    /// `git gc --prune=now` takes even the objects that are being written, so none is written while one may be running.
    pub(crate) fn wait_for_collection(&self) {
        let is_by_hand = |git: ralph_exec::Running| {
            let words = from_the_command(git.args);
            words.first().is_some_and(|command| command == "gc") && !words.contains(&"--auto".to_owned())
        };
        let began = Instant::now();
        while self.common_dir.join("gc.pid").exists()
            && began.elapsed() < LONGEST_COLLECTION
            && ralph_exec::running("git").into_iter().any(is_by_hand)
        {
            thread::sleep(Duration::from_millis(50));
        }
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
        let mut locks = still_there(own.into_iter().chain(shared).chain(of_refs).filter(is_old).collect());
        locks.retain(|lock| !self.is_held(lock) && is_old(lock));
        locks
    }
}

fn from_the_command(mut args: Vec<String>) -> Vec<String> {
    let mut at = 0;
    while let Some(option) = args.get(at).filter(|word| word.starts_with('-')) {
        at += if ["-c", "-C", "--git-dir", "--work-tree"].contains(&&**option) { 2 } else { 1 };
    }
    args.split_off(at.min(args.len()))
}

/// Those of `locks` that are left once a live git has had time to drop them.
fn still_there(mut locks: BTreeSet<PathBuf>) -> BTreeSet<PathBuf> {
    for _ in 0..50 {
        locks.retain(|lock| lock.symlink_metadata().is_ok());
        if locks.is_empty() {
            break;
        }
        thread::sleep(Duration::from_millis(20));
    }
    locks
}
