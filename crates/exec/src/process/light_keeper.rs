//! A keeper that shares Ralph's memory, since copying its page tables costs more than running a short check does.
//!
//! It is a process of its own all the same, with its own descriptors and signal handlers, and it outlives a Ralph that
//! is killed. It borrows the thread-local storage of a thread that does nothing but wait for it.

use std::io::Read;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::thread;

use nix::errno::Errno;
use nix::sys::signal::SigSet;
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid};
use nix::unistd::{self, ForkResult, Pid};

use super::spawn::Spawn;
use super::tag::Tag;
use super::{Invocation, keeper, sys};
use crate::sandbox::Entry;

/// The keeper calls nothing recursive, and its largest buffer is a stack of 32 KiB for a child.
const STACK: usize = 128 * 1024;
/// When memory runs out, Linux kills the largest process and all that share its memory. So a Ralph that is large
/// enough to be chosen, as with the embedded model, forks its keepers.
const MOST_KILOBYTES: libc::c_long = 256 * 1024;

/// Starts the program, and returns its keeper and their socket. With `None` nothing has started. A fork then either
/// reports the error or does what only `execvp` does, such as running a script that has no `#!` line.
pub fn start(invocation: &Invocation, ends: &[OwnedFd; 3], tag: Tag, entry: Arc<Entry>) -> Option<(Pid, UnixStream)> {
    if !entry.suits_the_keeper() || is_large() {
        return None;
    }
    let (spawn, (mut line, far_end)) = (Spawn::new(invocation, ends).ok()?, UnixStream::pair().ok()?);
    let orders = Orders { spawn, line: far_end.as_raw_fd(), tag, entry };
    let lender = thread::Builder::new().spawn(move || lend(&orders, far_end)).ok()?;
    let mut pid = [0; 4];
    if line.read_exact(&mut pid).is_ok() {
        return Some((Pid::from_raw(i32::from_ne_bytes(pid)), line));
    }
    match lender.join().ok()?? {
        // The program may have started, and must not run twice.
        WaitStatus::Signaled(pid, ..) => Some((pid, line)),
        exited => sys::reap(exited.pid()?).ok().and(None),
    }
}

fn is_large() -> bool {
    let mut usage = MaybeUninit::<libc::rusage>::zeroed();
    // SAFETY: the call only fills in `usage`, of which all zeroes are a valid value too.
    unsafe {
        libc::getrusage(libc::RUSAGE_SELF, usage.as_mut_ptr()) != 0 || usage.assume_init().ru_maxrss > MOST_KILOBYTES
    }
}

/// All that the keeper reads of Ralph's memory.
struct Orders {
    spawn: Spawn,
    line: RawFd,
    tag: Tag,
    entry: Arc<Entry>,
}

/// Starts the keeper, and returns once it has exited. Reaping it is left to its owner, who may still signal it.
fn lend(orders: &Orders, far_end: UnixStream) -> Option<WaitStatus> {
    // The keeper inherits this, so that none of Ralph's handlers runs in it.
    SigSet::all().thread_set_mask().ok()?;
    // Numbers of this size have the alignment that a stack needs.
    let mut stack = Box::<[u128]>::new_uninit_slice(STACK / size_of::<u128>());
    let (top, orders) = (stack.as_mut_ptr_range().end.cast(), std::ptr::from_ref(orders).cast_mut().cast());
    // SAFETY: the keeper neither allocates nor locks, and writes only to `stack` and to this thread's `errno`. Both
    // live until it has exited, and so do its orders.
    let pid = Errno::result(unsafe { libc::clone(keep, top, libc::CLONE_VM | libc::SIGCHLD, orders) }).ok()?;
    drop(far_end);
    // With every signal blocked, nothing interrupts this.
    waitid(Id::Pid(Pid::from_raw(pid)), WaitPidFlag::WEXITED | WaitPidFlag::WNOWAIT).ok()
}

/// The keeper's whole life. It returns only if the program did not start.
extern "C" fn keep(orders: *mut libc::c_void) -> libc::c_int {
    // SAFETY: `lend` passes this, and holds it until the keeper has exited.
    let Orders { spawn, line, tag, entry } = unsafe { &*orders.cast() };
    tag.mark_self();
    sys::close_extras_on_exec();
    let start = || {
        let program = entry.enter().and_then(|()| spawn.start())?;
        let pid = unistd::getpid().as_raw().to_ne_bytes();
        // SAFETY: the call only reads `pid`. If Ralph is gone, the keeper finds that out next.
        unsafe { libc::write(*line, pid.as_ptr().cast(), pid.len()) };
        Ok(ForkResult::Parent { child: program })
    };
    // SAFETY: this is a new process with one thread.
    let _ = unsafe { keeper::split(*line, entry, start) };
    1
}
