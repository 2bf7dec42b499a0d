//! System calls that are safe between `fork` and `exec`: nothing here allocates or takes a lock.

use std::io;
use std::os::fd::{OwnedFd, RawFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use nix::errno::Errno;
use nix::sys::signal::SigSet;
use nix::unistd::Pid;

const LAST_SIGNAL: libc::c_int = if cfg!(target_os = "linux") { 64 } else { 31 };
/// Bounds the search for open descriptors where they cannot be closed in one call.
const MOST_DESCRIPTORS: libc::c_long = 16_384;

/// Leaves the terminal's session, and forgets how Ralph, or `nohup` before it, treats signals.
pub fn start_afresh() -> io::Result<()> {
    nix::unistd::setsid()?;
    for signal in 1..=LAST_SIGNAL {
        // SAFETY: the default action runs none of our code. The call fails harmlessly for SIGKILL and SIGSTOP.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
    Ok(SigSet::empty().thread_set_mask()?)
}

/// Whether this process was started to outlive its terminal, as by `nohup`.
pub fn ignores_hangup() -> bool {
    let mut action = std::mem::MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: with no new action the call only fills in the old one, and all zeroes are a valid action too.
    unsafe {
        libc::sigaction(libc::SIGHUP, std::ptr::null(), action.as_mut_ptr());
        action.assume_init().sa_sigaction == libc::SIG_IGN
    }
}

/// Whether a question can be put to the user. Reading a terminal from the background would stop this process.
pub fn has_terminal() -> bool {
    use std::io::IsTerminal;
    io::stderr().is_terminal() && nix::unistd::tcgetpgrp(io::stdin()) == Ok(nix::unistd::getpgrp())
}

/// Keeps descriptors that Ralph's own parent leaked from reaching the program.
pub fn close_extras_on_exec() {
    #[cfg(target_os = "linux")]
    // SAFETY: this only sets flags.
    if unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) } == 0 {
        return;
    }
    for fd in 3..descriptor_limit() {
        // SAFETY: as above.
        unsafe { libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC) };
    }
}

/// Closes every descriptor from `first` on.
///
/// # Safety
/// The owners of those descriptors must never run again.
pub unsafe fn close_from(first: RawFd) {
    #[cfg(target_os = "linux")]
    // SAFETY: the caller's promise.
    if unsafe { libc::syscall(libc::SYS_close_range, first, u32::MAX, 0) } == 0 {
        return;
    }
    for fd in first..descriptor_limit() {
        // SAFETY: the caller's promise.
        unsafe { libc::close(fd) };
    }
}

fn descriptor_limit() -> RawFd {
    // SAFETY: this reads a resource limit.
    let limit = unsafe { libc::sysconf(libc::_SC_OPEN_MAX) };
    (if limit > 0 { limit.min(MOST_DESCRIPTORS) } else { MOST_DESCRIPTORS }) as RawFd
}

/// A descriptor that becomes readable when the process exits, where the system has them.
pub fn exit_notice(pid: Pid) -> Option<OwnedFd> {
    #[cfg(target_os = "linux")]
    // SAFETY: on success the call returns a new descriptor that nothing else owns.
    unsafe {
        let fd = libc::syscall(libc::SYS_pidfd_open, pid.as_raw(), 0);
        if fd >= 0 {
            return Some(std::os::fd::FromRawFd::from_raw_fd(fd as RawFd));
        }
    }
    let _ = pid;
    None
}

/// Waits for a child to exit.
pub fn reap(pid: Pid) -> io::Result<ExitStatus> {
    let mut status = 0;
    loop {
        // SAFETY: `waitpid` writes only to `status`.
        match Errno::result(unsafe { libc::waitpid(pid.as_raw(), &mut status, 0) }) {
            Ok(_) => return Ok(ExitStatus::from_raw(status)),
            Err(Errno::EINTR) => {}
            Err(error) => return Err(error.into()),
        }
    }
}

/// Whether a child has exited, or `None` for a process that is no child. Its id stays taken until it is reaped.
pub fn has_exited(child: Pid) -> Option<bool> {
    // SAFETY: all zeroes is a valid `siginfo_t`, and `waitid` writes only to it.
    unsafe {
        let mut info: libc::siginfo_t = std::mem::zeroed();
        let flags = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
        (libc::waitid(libc::P_PID, child.as_raw() as libc::id_t, &mut info, flags) == 0).then_some(info.si_signo != 0)
    }
}
