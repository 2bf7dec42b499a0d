//! The folder that holds Ralph's state, and the locks that say what is running.

use crate::{
    Error, Result,
    dirs::{folder_name, store_for_folder},
    git::Repo,
    journal::{Journal, Loop},
    text,
};
use fs_err as fs;
use ralph_exec::Env;
use std::{
    fs::{File, TryLockError},
    io::Write,
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

#[derive(Debug, Clone)]
pub struct Store {
    dir: PathBuf,
}

/// Held until it is dropped or the process dies, so that no process id ever has to be trusted.
pub struct Lock {
    file: File,
}

impl Drop for Lock {
    /// Closing is not enough: a program that another thread is just starting still has the file open.
    fn drop(&mut self) {
        self.file.unlock().ok();
    }
}

impl Store {
    /// A repository's, under its git folder and so out of reach of `git clean`.
    pub fn of(repo: &Repo) -> Self {
        let around = repo.common_dir.parent().filter(|_| repo.stand_in);
        Self { dir: around.map_or_else(|| repo.common_dir.join("ralph"), Path::to_owned) }
    }

    /// That of the repository around `dir`, or else the one that the user's state folder keeps for `dir`.
    pub fn find(dir: &Path, env: &Env) -> Result<Self> {
        match Repo::find(dir, env)? {
            Some(repo) => Ok(Self::of(&repo)),
            None => Ok(Self { dir: store_for_folder(dir, env)? }),
        }
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Opens the journal, and creates it if need be.
    pub fn journal(&self) -> Result<Journal> {
        fs::create_dir_all(&self.dir)?;
        Journal::open(&self.journal_path())
    }

    /// Opens the journal if there is one, so that looking leaves no trace.
    pub fn existing_journal(&self) -> Result<Option<Journal>> {
        self.journal_path().exists().then(|| Journal::open(&self.journal_path())).transpose()
    }

    fn journal_path(&self) -> PathBuf {
        self.dir.join("journal.db")
    }

    /// Where a loop keeps its transcripts and what it needs to recover its workspace.
    pub fn loop_dir(&self, of: &Loop) -> PathBuf {
        self.dir.join("loops").join(format!("{}-{}", of.id, text::slug(&of.name)))
    }

    /// The record of the programs that a loop has running.
    pub(crate) fn ledger(&self, of: &Loop) -> PathBuf {
        self.loop_dir(of).join("running")
    }

    pub fn is_running(&self, of: &Loop) -> bool {
        is_held(&self.loop_dir(of).join("lock"))
    }

    pub(crate) fn has_running_worker(&self) -> bool {
        fs::read_dir(self.dir.join("workers"))
            .into_iter()
            .flatten()
            .flatten()
            .any(|job| is_held(&job.path().join("lock")))
    }

    pub(crate) fn lock_loop(&self, of: &Loop) -> Result<Lock> {
        lock(&self.loop_dir(of).join("lock"), &of.name)?.map_err(|_| {
            let name = &of.name;
            Error::new(
                format!("the loop {name} is running"),
                format!("Follow it with `ralph log {name} --follow`, or stop it with `ralph stop {name}`."),
            )
        })
    }

    /// The folder of a worker's job, unless another process has it.
    pub(crate) fn lock_worker(&self, number: u32) -> Result<Option<(PathBuf, Lock)>> {
        let dir = self.dir.join("workers").join(number.to_string());
        Ok(lock(&dir.join("lock"), "worker")?.ok().map(|lock| (dir, lock)))
    }

    /// Keeps two new loops from taking the same free name. It is held for an instant, so this waits for it.
    pub(crate) fn lock_names(&self) -> Result<Lock> {
        fs::create_dir_all(&self.dir)?;
        let file = fs::File::create(self.dir.join("names.lock"))?.into_file();
        file.lock()?;
        Ok(Lock { file })
    }

    /// Keeps every other loop out of the checkout at `root`.
    pub(crate) fn lock_checkout(&self, root: &Path, name: &str) -> Result<Lock> {
        lock(&self.dir.join("checkouts").join(folder_name(root)), name)?.map_err(|holder| {
            Error::new(
                format!("the loop {holder} is already running in this checkout"),
                format!("Wait for it, stop it with `ralph stop {holder}`, or give the new loop --worktree."),
            )
        })
    }
}

fn is_held(lock: &Path) -> bool {
    File::open(lock).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// Takes the lock at `path` in the name of `holder`, or says who has it.
fn lock(path: &Path, holder: &str) -> Result<Result<Lock, String>> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let mut file = fs::OpenOptions::new().create(true).append(true).open(path)?.into_file();
    // `is_running` holds a lock for an instant, and a process that was just killed may not be gone yet.
    for _ in 0..25 {
        match file.try_lock() {
            Ok(()) => {
                file.set_len(0)?;
                file.write_all(holder.as_bytes())?;
                return Ok(Ok(Lock { file }));
            }
            Err(TryLockError::WouldBlock) => thread::sleep(Duration::from_millis(20)),
            Err(TryLockError::Error(error)) => return Err(error.into()),
        }
    }
    Ok(Err(fs::read_to_string(path)?))
}
