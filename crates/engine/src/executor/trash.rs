//! Deleting large folders without making the user wait for it.

use crate::workspace;
use ralph_exec::{Env, Job, Place};
use std::{
    collections::BTreeSet,
    ffi::OsStr,
    io,
    path::{Path, PathBuf},
    sync::mpsc,
    time::Duration,
};

/// Small folders are gone within this time, so most runs leave no process behind.
const WAIT: Duration = Duration::from_millis(200);

/// Folders that were moved out of the way, each into a folder `trash` beside it.
#[derive(Default)]
pub(super) struct Trash(BTreeSet<PathBuf>);

impl Trash {
    /// Frees the name `folder` at once. One that cannot be moved stays, for the caller to delete.
    pub fn take(&mut self, folder: &Path) {
        let trash = folder.with_file_name("trash");
        let move_in = || {
            std::fs::create_dir_all(&trash)?;
            std::fs::rename(folder, tempfile::tempdir_in(&trash)?.keep())
        };
        if folder.is_dir() {
            move_in().ok();
            self.0.insert(trash);
        }
    }

    /// Deletes it all in a process that may outlive Ralph. What a shutdown leaves of it goes the next time.
    pub fn empty(self, env: &Env) -> io::Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let args = [OsStr::new("-rf")].into_iter().chain(self.0.iter().map(|trash| trash.as_os_str()));
        match ralph_exec::detach(&Job::new("rm", args, &Place::new("/", env.clone())), Path::new("/dev/null")) {
            Ok(mut rm) => {
                let (ended, has_ended) = mpsc::channel();
                std::thread::spawn(move || ended.send(rm.wait()));
                has_ended.recv_timeout(WAIT).ok();
                Ok(())
            }
            Err(_) => self.0.iter().try_for_each(|trash| workspace::remove(trash)),
        }
    }
}
