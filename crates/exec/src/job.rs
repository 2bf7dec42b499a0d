//! What to run, where, and how it ended.

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use crate::{Cancel, Env, Error, Needs, Sandbox, Secrets, process};

/// Where and how programs run. Cheap to clone.
#[derive(Debug, Clone)]
pub struct Place {
    /// The working folder.
    pub dir: PathBuf,
    /// The whole environment: nothing is inherited from this process.
    pub env: Env,
    /// What confines [`Job::run`].
    pub sandbox: Option<Sandbox>,
    /// A folder that records what is running, so that [`end_orphans`](crate::end_orphans) can clean up after a crash.
    /// A file of the same name with `.last` added is kept beside it.
    pub ledger: Option<PathBuf>,
    /// Ends [`Job::run`] early.
    pub cancel: Cancel,
    /// What callers should mask in the output that they keep.
    pub secrets: Secrets,
}

impl Place {
    /// No sandbox, no ledger, a fresh token, and the secrets found in `env`.
    pub fn new(dir: impl Into<PathBuf>, env: Env) -> Self {
        let secrets = Secrets::from_env(&env);
        Self { dir: dir.into(), env, sandbox: None, ledger: None, cancel: Cancel::default(), secrets }
    }
}

/// One call of a program.
#[derive(Debug, Clone)]
pub struct Job {
    /// A name on the place's PATH, or a path relative to its folder.
    pub program: OsString,
    /// The arguments, which are passed as they are, with no shell in between.
    pub args: Vec<OsString>,
    /// Where it runs.
    pub place: Place,
    /// The program's whole input. The program need not read it.
    pub stdin: Vec<u8>,
    /// The longest that it may run.
    pub timeout: Option<Duration>,
    /// The longest that it may go without output.
    pub idle_timeout: Option<Duration>,
    /// What this one program needs from the sandbox beyond the common policy.
    pub needs: Needs,
}

impl Job {
    /// With empty input and no time limit.
    pub fn new(
        program: impl Into<OsString>,
        args: impl IntoIterator<Item = impl Into<OsString>>,
        place: &Place,
    ) -> Self {
        Self {
            program: program.into(),
            args: args.into_iter().map(Into::into).collect(),
            place: place.clone(),
            stdin: Vec::new(),
            timeout: None,
            idle_timeout: None,
            needs: Needs::default(),
        }
    }

    /// `sh -c COMMAND`.
    pub fn shell(command: &str, place: &Place) -> Self {
        Self::new("/bin/sh", ["-c", command], place)
    }

    /// Runs an untrusted program and streams its output. On return nothing that it started is alive.
    pub fn run(&self, on_output: &mut dyn FnMut(Stream, &[u8]) -> Flow) -> Result<Ended, Error> {
        process::supervise(self, on_output)
    }

    /// Runs one of Ralph's own short helpers, such as git, as cheaply as possible, and collects its output.
    /// No sandbox, ledger or cancellation; no terminal, and out of reach of Ctrl-C; `timeout` applies.
    pub fn output(&self) -> Result<Output, Error> {
        process::collect(self)
    }
}

/// All that [`Job::output`] collected.
#[derive(Debug, Clone)]
#[allow(missing_docs)]
pub struct Output {
    pub ended: Ended,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// Where a piece of output came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// What the reader of the output wants next.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    /// Keep going.
    Continue,
    /// The program has sent its final output, and gets a short time to exit by itself.
    Finish,
    /// End it now.
    Abort,
}

/// How a program ended. `Display` gives a phrase such as "exited with code 1".
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Ended {
    /// The program exited by itself, with this code.
    Exited(i32),
    /// A signal that Ralph did not send ended it. `bwrap` reports this as the exit code 128 + signal, as a shell
    /// does.
    Signalled(i32),
    /// It ran for longer than [`Job::timeout`].
    TimedOut,
    /// It was silent for longer than [`Job::idle_timeout`].
    Idle,
    /// [`Place::cancel`] was cancelled.
    Cancelled,
    /// The reader returned [`Flow::Abort`], or the program did not exit in time after [`Flow::Finish`].
    Stopped,
}

impl Ended {
    /// Whether it exited with code 0.
    pub fn success(self) -> bool {
        self == Self::Exited(0)
    }
}

impl fmt::Display for Ended {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Exited(code) => write!(f, "exited with code {code}"),
            Self::Signalled(number) => match nix::sys::signal::Signal::try_from(number) {
                Ok(signal) => write!(f, "was killed by {signal}"),
                Err(_) => write!(f, "was killed by signal {number}"),
            },
            Self::TimedOut => f.write_str("timed out"),
            Self::Idle => f.write_str("was silent for too long"),
            Self::Cancelled => f.write_str("was cancelled"),
            Self::Stopped => f.write_str("was stopped"),
        }
    }
}
