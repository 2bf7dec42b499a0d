//! Ralph's own short helpers: no keeper, and all output kept.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use super::pipes::Pipes;
use super::{Invocation, TERM_GRACE, deadline, ended, sys};
use crate::{Ended, Error, Job, Output, Stream};

pub fn collect(job: &Job) -> Result<Output, Error> {
    let invocation = Invocation::of(job)?;
    let (mut pipes, ends) = Pipes::new(&job.stdin).map_err(Error::io("make pipes"))?;
    let pid = start(&invocation, ends)?;
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let mut keep = |stream, bytes: &[u8]| match stream {
        Stream::Stdout => stdout.extend_from_slice(bytes),
        Stream::Stderr => stderr.extend_from_slice(bytes),
    };
    let in_time = wait(pid, &mut pipes, deadline(job.timeout), &mut keep);
    // A daemon that the helper left on purpose, such as gpg-agent, has a session of its own and is not killed.
    let _ = killpg(pid, Signal::SIGTERM);
    if !matches!(in_time, Ok(true)) {
        let _ = wait(pid, &mut pipes, deadline(Some(TERM_GRACE)), &mut keep);
        let _ = killpg(pid, Signal::SIGKILL);
    }
    let end = sys::reap(pid).and_then(|status| Ok(if in_time? { ended(status) } else { Ended::TimedOut }));
    pipes.drain(&mut keep);
    Ok(Output { ended: end.map_err(Error::io(format_args!("watch {}", job.program.display())))?, stdout, stderr })
}

/// Serves the pipes until the child exits. The pipes may close before or after that, so they do not show it.
/// Returns false when the time ran out first.
fn wait(pid: Pid, pipes: &mut Pipes, limit: Option<Instant>, keep: &mut dyn FnMut(Stream, &[u8])) -> io::Result<bool> {
    let notice = sys::exit_notice(pid);
    while sys::has_exited(pid) == Some(false) {
        if limit.is_some_and(|at| at <= Instant::now()) {
            return Ok(false);
        }
        let tick = notice.is_none().then(|| Duration::from_millis(if pipes.are_closed() { 1 } else { 50 }));
        pipes.pump([notice.as_ref().map(AsFd::as_fd)], limit.into_iter().chain(deadline(tick)).min(), keep)?;
    }
    Ok(true)
}

#[cfg(target_os = "linux")]
fn start(invocation: &Invocation, ends: [OwnedFd; 3]) -> Result<Pid, Error> {
    invocation.attempt(|| super::spawn::Spawn::new(invocation, &ends)?.start())
}

#[cfg(not(target_os = "linux"))]
fn start(invocation: &Invocation, [stdin, stdout, stderr]: [OwnedFd; 3]) -> Result<Pid, Error> {
    let child = invocation.spawn(invocation.own_session().stdin(stdin).stdout(stdout).stderr(stderr))?;
    Ok(Pid::from_raw(child.id() as i32))
}
