//! Ralph's side of a supervised job: start it under a keeper, stream its output, and decide when it must end.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::pipes::Pipes;
use super::tag::{self, Tag};
use super::{Invocation, KILL_TIMEOUT, TERM_GRACE, deadline, ended, keeper, ledger, sys};
use crate::sandbox::{Entry, JobSandbox};
use crate::{Ended, Error, Flow, Job, Stream};

/// How long a program may linger after [`Flow::Finish`].
const FINISH_GRACE: Duration = Duration::from_secs(2);

/// Nobody is there to close an editor or a pager, or to type a password.
const UNATTENDED: [(&str, &str); 14] = [
    ("EDITOR", "true"),
    ("VISUAL", "true"),
    ("GIT_EDITOR", "true"),
    ("GIT_SEQUENCE_EDITOR", "true"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GH_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GCM_INTERACTIVE", "never"),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("GH_PROMPT_DISABLED", "1"),
    ("PIP_NO_INPUT", "1"),
    ("DEBIAN_FRONTEND", "noninteractive"),
];

pub fn supervise(job: &Job, on_output: &mut dyn FnMut(Stream, &[u8]) -> Flow) -> Result<Ended, Error> {
    supervise_reading(job, None, on_output)
}

/// With `input`, the program reads that in place of the job's own.
pub fn supervise_reading(
    job: &Job,
    input: Option<OwnedFd>,
    on_output: &mut dyn FnMut(Stream, &[u8]) -> Flow,
) -> Result<Ended, Error> {
    if job.place.cancel.is_cancelled() {
        return Ok(Ended::Cancelled);
    }
    let mut invocation = Invocation::of(job)?;
    for (name, value) in UNATTENDED {
        invocation.env.set(name, value);
    }
    // Some programs trust PWD over the real folder.
    invocation.env.set("PWD", std::path::absolute(&invocation.dir).map_err(Error::io("find the working folder"))?);
    let tag = Tag::new();
    // Declared before the tree, so that it outlives the tree's processes.
    let mut job_sandbox = match &job.place.sandbox {
        Some(sandbox) => JobSandbox::new(sandbox, job, &tag.to_string(), &mut invocation)?,
        None => JobSandbox::default(),
    };
    let (mut pipes, [stdin, stdout, stderr]) = Pipes::new(&job.stdin).map_err(Error::io("make pipes"))?;
    let ends = [input.unwrap_or(stdin), stdout, stderr];
    let mut tree = Tree::start(job, tag, invocation, ends, &job_sandbox)?;
    job_sandbox.started()?;
    watch(job, &mut tree, &mut pipes, on_output).map_err(Error::io(format_args!("watch {}", job.program.display())))
}

fn watch(
    job: &Job,
    tree: &mut Tree,
    pipes: &mut Pipes,
    on_output: &mut dyn FnMut(Stream, &[u8]) -> Flow,
) -> io::Result<Ended> {
    let (_token, wake_pipe) = job.place.cancel.watch()?;
    let mut clock = Clock::new(job);
    let mut outcome = None;
    // Set once the program has ended or been told to: a keeper that takes longer than this is stuck.
    let mut give_up = None;
    loop {
        let others = [Some(tree.line.as_fd()), outcome.is_none().then(|| wake_pipe.as_fd())];
        let until = give_up.or(clock.next().map(|(at, _)| at));
        let [spoke, cancelled] =
            pipes.pump(others, until, &mut |stream, bytes| clock.note(on_output(stream, bytes)))?;
        if spoke {
            let Some(status) = tree.hear() else { break };
            outcome.get_or_insert(ended(status));
        }
        outcome = outcome.or_else(|| clock.verdict(cancelled));
        if outcome.is_some() && give_up.is_none() {
            if !spoke {
                let _ = tree.line.write(&[0]);
            }
            give_up = deadline(Some(TERM_GRACE + KILL_TIMEOUT));
        }
        if give_up.is_some_and(|at| at <= Instant::now()) {
            let _ = kill(tree.keeper, Signal::SIGKILL);
            break;
        }
    }
    let keeper = tree.close()?;
    pipes.drain(&mut |stream, bytes| clock.note(on_output(stream, bytes)));
    Ok(if clock.aborted { Ended::Stopped } else { outcome.unwrap_or(ended(keeper)) })
}

/// The reasons to end a program that is still running.
struct Clock {
    timeout: Option<Instant>,
    idle_limit: Option<Duration>,
    idle: Option<Instant>,
    finish: Option<Instant>,
    aborted: bool,
}

impl Clock {
    fn new(job: &Job) -> Self {
        let (timeout, idle) = (deadline(job.timeout), deadline(job.idle_timeout));
        Self { timeout, idle_limit: job.idle_timeout, idle, finish: None, aborted: false }
    }

    fn note(&mut self, flow: Flow) {
        self.idle = deadline(self.idle_limit);
        match flow {
            Flow::Continue => {}
            Flow::Finish => self.finish = self.finish.or(deadline(Some(FINISH_GRACE))),
            Flow::Abort => self.aborted = true,
        }
    }

    /// Once the program has sent its final output, no other limit can turn its run into a failure.
    fn next(&self) -> Option<(Instant, Ended)> {
        let limits = [self.timeout.map(|at| (at, Ended::TimedOut)), self.idle.map(|at| (at, Ended::Idle))];
        self.finish.map(|at| (at, Ended::Stopped)).or(limits.into_iter().flatten().min_by_key(|(at, _)| *at))
    }

    fn verdict(&self, cancelled: bool) -> Option<Ended> {
        if self.aborted || (cancelled && self.finish.is_some()) {
            Some(Ended::Stopped)
        } else if cancelled {
            Some(Ended::Cancelled)
        } else {
            self.next().filter(|(at, _)| *at <= Instant::now()).map(|(_, why)| why)
        }
    }
}

/// A keeper and all below it. Dropping it ends them, so an error or a panic leaves nothing behind either.
struct Tree {
    /// It is reaped last, so its id stays taken.
    keeper: Pid,
    line: UnixStream,
    tag: Tag,
    record: Option<PathBuf>,
    closed: bool,
}

impl Tree {
    fn start(
        job: &Job,
        tag: Tag,
        mut invocation: Invocation,
        ends: [OwnedFd; 3],
        job_sandbox: &JobSandbox,
    ) -> Result<Self, Error> {
        tag.mark_env(&mut invocation.env);
        let record = job.place.ledger.as_deref().map(|folder| {
            ledger::record(folder, tag, job_sandbox.scratch())
                .map_err(Error::io(format_args!("write to {}", folder.display())))
        });
        let record = record.transpose()?;
        let started = start_keeper(&invocation, ends, tag, job_sandbox.entry.clone());
        let started = started.map_err(|error| job_sandbox.entry.explain(error));
        let (keeper, line) = started.inspect_err(|_| forget(record.as_ref()))?;
        Ok(Self { keeper, line, tag, record, closed: false })
    }

    /// The program's status, or nothing once the keeper is gone.
    fn hear(&mut self) -> Option<ExitStatus> {
        let mut status = [0; 4];
        self.line.read_exact(&mut status).ok()?;
        Some(ExitStatus::from_raw(i32::from_ne_bytes(status)))
    }

    /// Returns the keeper's status, once everything is gone.
    fn close(&mut self) -> io::Result<ExitStatus> {
        self.closed = true;
        let _ = self.line.shutdown(Shutdown::Write);
        let status = sys::reap(self.keeper);
        if !status.as_ref().is_ok_and(ExitStatus::success) {
            tag::sweep(&[self.tag])?;
        }
        forget(self.record.as_ref());
        status
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        if !self.closed {
            let _ = self.close();
        }
    }
}

/// Starts the program under a keeper, and returns that with the socket that leads to it.
fn start_keeper(
    invocation: &Invocation,
    ends: [OwnedFd; 3],
    tag: Tag,
    entry: Arc<Entry>,
) -> Result<(Pid, UnixStream), Error> {
    #[cfg(target_os = "linux")]
    if let Some(started) = super::light_keeper::start(invocation, &ends, tag, entry.clone()) {
        return Ok(started);
    }
    let (line, far_end) = UnixStream::pair().map_err(Error::io("make a socket"))?;
    let (far, [stdin, stdout, stderr], mut command) = (far_end.as_raw_fd(), ends, invocation.command());
    command.stdin(stdin).stdout(stdout).stderr(stderr);
    // SAFETY: the closure runs in a fresh fork, and makes only plain system calls.
    unsafe {
        command.pre_exec(move || {
            tag.mark_self();
            sys::close_extras_on_exec();
            keeper::split(far, &entry, || Ok(nix::unistd::fork()?))?;
            sys::start_afresh()?;
            entry.enter()
        });
    }
    Ok((Pid::from_raw(invocation.spawn(&mut command)?.id() as i32), line))
}

fn forget(record: Option<&PathBuf>) {
    if let Some(path) = record {
        let _ = std::fs::remove_file(path);
    }
}
