//! The small process that stands between Ralph and one job.
//!
//! On Linux it is a subreaper: whatever the job orphans becomes its child, so "no children left" proves that the job
//! is gone, and it never has reason to signal a stranger. It is a copy of Ralph that does not `exec`, which is quick
//! and works in any binary. Its parent has threads, so nothing here may allocate, lock or panic.
//!
//! A socket joins it to Ralph. A byte from Ralph asks it to end the job; the end of input means that Ralph died. It
//! sends back the program's wait status, and exits with 0 only when it has that proof.

use std::io;
use std::os::fd::{BorrowedFd, RawFd};
use std::time::{Duration, Instant};

use nix::sys::select::{FdSet, pselect};
use nix::sys::signal::{SigHandler, SigSet, Signal, kill, killpg, signal};
use nix::sys::time::TimeSpec;
use nix::unistd::{self, ForkResult, Pid};

use super::{KILL_TIMEOUT, TERM_GRACE, sys};
use crate::sandbox::{Entry, Family};

/// The keeper looks for children at this interval, because no signal tells it that it has adopted an orphan.
const ROUND: Duration = Duration::from_millis(20);
// SAFETY: the keeper moves its socket here first, and never closes it.
const LINE: BorrowedFd<'static> = unsafe { BorrowedFd::borrow_raw(0) };

/// Makes this process the keeper of the child that `start` makes. It returns only in that child, if `start` does.
///
/// # Safety
/// Only for a new process with one thread.
pub unsafe fn split(line: RawFd, entry: &Entry, start: impl FnOnce() -> io::Result<ForkResult>) -> io::Result<()> {
    extern "C" fn wake(_: libc::c_int) {}

    SigSet::all().thread_set_mask()?;
    unistd::setsid()?;
    let adopts = adopt_orphans();
    // SAFETY: the handler does nothing, this process has one thread, and the keeper never returns to the code that
    // owns the descriptors.
    unsafe {
        signal(Signal::SIGCHLD, SigHandler::Handler(wake))?;
        let family = entry.prepare()?;
        let give_up = |_: &io::Error| end_namespace(family).into_iter().for_each(|first| _ = sys::reap(first));
        let ForkResult::Parent { child } = start().inspect_err(give_up)? else { return Ok(()) };
        libc::dup2(line, 0);
        sys::close_from(1);
        let gone = Keeper { program: child, family, adopts, warned: [None; 64] }.keep();
        libc::_exit(i32::from(!(gone && adopts)))
    }
}

struct Keeper {
    program: Pid,
    family: Family,
    adopts: bool,
    /// Groups that have had their SIGTERM: many programs take a second one as an order to skip their clean-up.
    warned: [Option<Pid>; 64],
}

impl Keeper {
    /// Returns whether no child is left.
    fn keep(mut self) -> bool {
        let mut ralph_died = false;
        loop {
            match self.reap() {
                (_, false) => return self.finish(),
                (true, _) => break,
                _ if wait(true, None) => {
                    ralph_died = unistd::read(LINE, &mut [0]) != Ok(1);
                    break;
                }
                _ => {}
            }
        }
        (!ralph_died && self.rounds(TERM_GRACE, Self::warn)) || self.rounds(KILL_TIMEOUT, Self::kill)
    }

    fn rounds(&mut self, limit: Duration, act: fn(&mut Self)) -> bool {
        let start = Instant::now();
        while start.elapsed() < limit {
            act(self);
            wait(false, Some(ROUND));
            if !self.reap().1 {
                return self.finish();
            }
        }
        false
    }

    /// On a system where the keeper cannot adopt orphans, the program's group may live on when the keeper has no child
    /// left.
    fn finish(&self) -> bool {
        if !self.adopts {
            let _ = killpg(self.program, Signal::SIGKILL);
        }
        true
    }

    /// Reaps the children that have exited. Returns whether the program was among them, and whether any child lives.
    fn reap(&mut self) -> (bool, bool) {
        let mut program_ended = false;
        loop {
            let mut status = 0;
            // SAFETY: `waitpid` writes only to `status`.
            let pid = unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) };
            if pid <= 0 {
                return (program_ended, pid == 0);
            }
            if pid == self.program.as_raw() {
                program_ended = true;
                let _ = unistd::write(LINE, &status.to_ne_bytes());
                end_namespace(self.family);
            }
        }
    }

    fn warn(&mut self) {
        let (program, family) = (self.program, self.family);
        let mut once = |group: Pid| {
            let slot = self.warned.iter_mut().find(|slot| slot.is_none_or(|warned| warned == group));
            if slot.is_none_or(|slot| slot.replace(group).is_none()) {
                let _ = killpg(group, Signal::SIGTERM);
                let _ = killpg(group, Signal::SIGCONT);
            }
        };
        each_group(program, family, &mut |group| {
            if family == Family::InBwrap && group == program { each_child(program, &mut once) } else { once(group) }
        });
    }

    fn kill(&mut self) {
        end_namespace(self.family);
        each_group(self.program, self.family, &mut |group| _ = killpg(group, Signal::SIGKILL));
    }
}

/// Kills the first process of the job's namespace, which ends all the others, and returns it unless it has been reaped.
fn end_namespace(family: Family) -> Option<Pid> {
    let Family::InNamespace(first) = family else { return None };
    sys::has_exited(first).and_then(|_| kill(first, Signal::SIGKILL).ok()).and(Some(first))
}

/// The process groups of this process's children. A child that is not yet reaped pins its group's id.
fn each_group(program: Pid, family: Family, visit: &mut dyn FnMut(Pid)) {
    let mut own = |child| {
        if sys::has_exited(child).is_some()
            && let Ok(group) = unistd::getpgid(Some(child))
        {
            visit(group);
        }
    };
    own(program);
    // In a namespace the keeper adopts nobody, and the numbers in its `/proc` are the job's.
    if !matches!(family, Family::InNamespace(_)) {
        each_child(unistd::getpid(), &mut own);
    }
}

/// Visits the children of a process with one thread. Without Linux's `/proc` there are none.
fn each_child(parent: Pid, visit: &mut dyn FnMut(Pid)) {
    use nix::fcntl::{OFlag, open};
    use std::io::Write;

    let mut path = [0; 64];
    let _ = write!(&mut path[..], "/proc/{parent}/task/{parent}/children");
    let Ok(path) = std::ffi::CStr::from_bytes_until_nul(&path) else { return };
    let Ok(file) = open(path, OFlag::O_RDONLY, nix::sys::stat::Mode::empty()) else { return };
    let (mut buffer, mut pid) = ([0; 4096], 0i32);
    while let Ok(count @ 1..) = unistd::read(&file, &mut buffer) {
        for byte in buffer.iter().take(count) {
            if byte.is_ascii_digit() {
                pid = pid.saturating_mul(10).saturating_add(i32::from(byte - b'0'));
            } else if pid > 0 {
                visit(Pid::from_raw(std::mem::take(&mut pid)));
            }
        }
    }
}

/// Sleeps until a child changes state, the time is up or, if `listen`, Ralph speaks. Returns whether Ralph spoke.
fn wait(listen: bool, limit: Option<Duration>) -> bool {
    let mut readable = FdSet::new();
    if listen {
        readable.insert(LINE);
    }
    let mut blocked = SigSet::all();
    blocked.remove(Signal::SIGCHLD);
    pselect(1, &mut readable, None, None, limit.map(TimeSpec::from).as_ref(), &blocked) == Ok(1)
}

#[cfg(target_os = "linux")]
fn adopt_orphans() -> bool {
    let _ = nix::sys::prctl::set_name(c"job-keeper");
    nix::sys::prctl::set_child_subreaper(true).is_ok()
}

#[cfg(not(target_os = "linux"))]
fn adopt_orphans() -> bool {
    false
}
