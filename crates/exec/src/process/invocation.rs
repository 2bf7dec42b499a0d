//! From a job to the exact program, arguments and environment to start.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::Duration;

use super::sys;
use crate::{Env, Error, Job};

/// What is about to be executed. The sandbox rewrites it.
pub struct Invocation {
    pub path: PathBuf,
    /// The program's own name comes first.
    pub argv: Vec<OsString>,
    pub env: Env,
    pub dir: PathBuf,
}

impl Invocation {
    pub fn of(job: &Job) -> Result<Self, Error> {
        let (env, dir) = (&job.place.env, &job.place.dir);
        if !dir.is_dir() {
            return Err(Error::NoFolder(dir.clone()));
        }
        let Some(path) = env.find(&job.program, dir) else {
            let named = dir.join(&job.program);
            return Err(if job.program.as_encoded_bytes().contains(&b'/') && named.is_file() {
                Error::NotExecutable(named)
            } else {
                Error::NotFound(job.program.display().to_string())
            });
        };
        let argv = std::iter::once(&job.program).chain(&job.args).cloned().collect();
        Ok(Self { path, argv, env: env.clone(), dir: dir.clone() })
    }

    /// Has `wrapper ARGS` run the program.
    pub fn wrap(&mut self, wrapper: PathBuf, args: impl IntoIterator<Item = OsString>) {
        let program = std::mem::replace(&mut self.path, wrapper);
        let front = std::iter::once(self.path.clone().into()).chain(args).chain([program.into()]);
        self.argv.splice(..1, front);
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.path);
        command.arg0(&self.argv[0]).args(&self.argv[1..]).env_clear().envs(self.env.iter()).current_dir(&self.dir);
        command
    }

    /// A command that starts with no terminal and with nothing inherited.
    pub fn own_session(&self) -> Command {
        let mut command = self.command();
        // SAFETY: both functions make only plain system calls.
        unsafe { command.pre_exec(|| sys::start_afresh().map(|()| sys::close_extras_on_exec())) };
        command
    }

    pub fn spawn(&self, command: &mut Command) -> Result<Child, Error> {
        self.attempt(|| command.spawn())
    }

    /// Calls `start`, and explains its failure.
    pub fn attempt<T>(&self, mut start: impl FnMut() -> io::Result<T>) -> Result<T, Error> {
        let mut tries = 0;
        loop {
            match start() {
                Ok(started) => return Ok(started),
                // The start is retried, because a program file that was written a moment ago may still be open in
                // another thread's fork.
                Err(error) if error.kind() == io::ErrorKind::ExecutableFileBusy && tries < 100 => tries += 1,
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    return Err(Error::NoInterpreter(self.path.clone()));
                }
                Err(error) => return Err(Error::io(format_args!("start {}", self.path.display()))(error)),
            }
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}
