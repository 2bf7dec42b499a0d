//! Programs that run beside Ralph, or after it.

use std::fs::{self, File};
use std::io::{Seek, Write};
use std::path::Path;
use std::process::{Child, Stdio};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use super::Invocation;
use crate::{Env, Error, Job, Place};

/// Starts a program in a session of its own that outlives this process, with its output appended to `log`.
/// The job's sandbox, ledger, token and time limits do not apply.
pub fn detach(job: &Job, log: &Path) -> Result<Child, Error> {
    let invocation = Invocation::of(job)?;
    let open_log = || {
        log.parent().map_or(Ok(()), fs::create_dir_all)?;
        let file = File::options().append(true).create(true).open(log)?;
        Ok((file.try_clone()?, file))
    };
    let (stdout, stderr) = open_log().map_err(Error::io(format_args!("open {}", log.display())))?;
    // The input is a file, because a pipe would need this process to stay and write to it.
    let store_input = || {
        let mut file = tempfile::tempfile()?;
        file.write_all(&job.stdin)?;
        file.rewind()?;
        Ok(Stdio::from(file))
    };
    let stdin =
        if job.stdin.is_empty() { Stdio::null() } else { store_input().map_err(Error::io("store the input"))? };
    invocation.spawn(invocation.own_session().stdin(stdin).stdout(stdout).stderr(stderr))
}

/// Keeps the machine awake until it is dropped or this process dies.
#[derive(Debug)]
pub struct KeepAwake(Child);

impl KeepAwake {
    /// Uses `caffeinate` or `systemd-inhibit`; there is none when neither is on PATH.
    pub fn start(env: &Env) -> Option<Self> {
        let place = Place::new("/", env.clone());
        // Each program keeps the machine awake while its `cat` runs, and `cat` runs until this process closes its
        // input.
        let inhibit = ["--what=idle:sleep", "--who=ralph", "--why=A loop is running", "cat"];
        let jobs = [Job::new("caffeinate", ["-i", "cat"], &place), Job::new("systemd-inhibit", inhibit, &place)];
        let invocation = jobs.iter().find_map(|job| Invocation::of(job).ok())?;
        invocation
            .spawn(invocation.own_session().stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()))
            .ok()
            .map(Self)
    }
}

impl Drop for KeepAwake {
    fn drop(&mut self) {
        let _ = killpg(Pid::from_raw(self.0.id() as i32), Signal::SIGKILL);
        let _ = self.0.wait();
    }
}
