//! A job's namespaces, made by its keeper, which takes a fifth of the time that `bwrap` does.
//!
//! The keeper may share Ralph's memory, so it stays outside the job's processes and cannot be seen from there. The
//! first of those makes the mounts, and becomes an idle `cat` before the program starts: Linux needs a process there to
//! adopt orphans, and ends all the others when it ends.

use std::convert::Infallible;
use std::ffi::{CStr, CString};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};

use nix::errno::Errno;
use nix::fcntl::{OFlag, open};
use nix::sched::CloneFlags;
use nix::sys::prctl;
use nix::sys::signal::{SigHandler, Signal, kill, signal};
use nix::sys::stat::Mode;
use nix::sys::wait::waitpid;
use nix::unistd::{self, Pid};

use super::kernel::{self, is_admin};
use super::mounter::{Mounter, c_path};
use super::mounts::Mounts;
use crate::Error;

const IDLE_PROGRAM: &CStr = c"/bin/cat";
/// The first process calls nothing recursive and has no large buffer.
const STACK: usize = 32 * 1024;
/// Only an error's number comes back from a keeper. Those of Linux are below this, so its multiples say what failed.
const ERRNO_END: i32 = 4096;
const IN_SETUP: i32 = 1;
const IN_FIRST_MOUNT: i32 = 2;

pub struct Namespaces {
    mounter: Mounter,
    dir: CString,
    network: Option<OwnedFd>,
    ruleset: Option<OwnedFd>,
    /// In a user namespace, root could not touch a checkout that another user owns. So it gets none, and keeps some
    /// rights.
    is_admin: bool,
}

/// What the keeper shares with the first process until that has become [`IDLE_PROGRAM`].
struct Start<'a> {
    namespaces: &'a Namespaces,
    /// The end of a pipe that closes once it has.
    until_executed: RawFd,
    failure: Option<io::Error>,
}

impl Namespaces {
    /// Without a `network` namespace to join, the job has the machine's.
    pub fn new(mounts: Mounts, network: Option<OwnedFd>) -> io::Result<Self> {
        let (dir, ruleset) = (c_path(&mounts.dir)?, super::landlock::abstract_sockets_only());
        Ok(Self { mounter: Mounter::new(mounts)?, dir, network, ruleset, is_admin: is_admin() })
    }

    /// Confines the calling process and the children that it has from here on. Returns the first of them, which the
    /// caller must kill and reap. Safe after `fork`, with every signal blocked.
    pub fn enter(&self) -> io::Result<Pid> {
        self.unshare().map_err(|error| failure(IN_SETUP, &error))?;
        let (executed, until_executed) =
            unistd::pipe2(OFlag::O_CLOEXEC).map_err(|errno| failure(IN_SETUP, &errno.into()))?;
        let mut start = Start { namespaces: self, until_executed: until_executed.as_raw_fd(), failure: None };
        // Numbers of this size have the alignment that a stack needs.
        let mut stack = [MaybeUninit::<u128>::uninit(); STACK / size_of::<u128>()];
        let (top, flags) = (stack.as_mut_ptr_range().end.cast(), libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD);
        // SAFETY: this process sleeps until the child has executed or exited, so the child alone uses what they share.
        let first = Errno::result(unsafe { libc::clone(become_first, top, flags, (&raw mut start).cast()) });
        let first = Pid::from_raw(first.map_err(|errno| failure(IN_SETUP, &errno.into()))?);
        // This process wakes a moment before the child has let go of Ralph's memory, which the program must never see.
        drop(until_executed);
        let _ = unistd::read(executed, &mut [0]);
        let Some(error) = start.failure.or_else(|| self.settle().err().map(|error| failure(IN_SETUP, &error))) else {
            // It has nothing to do, so it need not even load its libraries.
            let _ = kill(first, Signal::SIGSTOP);
            return Ok(first);
        };
        let _ = kill(first, Signal::SIGKILL).and_then(|()| waitpid(first, None));
        Err(error)
    }

    /// Says what went wrong, if `error` came from [`Self::enter`].
    pub fn explain(&self, error: &io::Error) -> Option<Error> {
        let code = error.raw_os_error().filter(|code| *code >= ERRNO_END)?;
        let step = usize::try_from(code / ERRNO_END - IN_FIRST_MOUNT).ok();
        let what = match step.and_then(|step| self.mounter.path_of(step)) {
            Some(path) => format!("mounting {}", path.to_string_lossy()),
            None => "making its namespaces".to_owned(),
        };
        let cause = io::Error::from_raw_os_error(code % ERRNO_END);
        Some(Error::Sandbox(format!(
            "{what} failed: {cause}; with {}=1, bubblewrap does that",
            super::backend::USE_BWRAP
        )))
    }

    fn unshare(&self) -> io::Result<()> {
        prctl::set_no_new_privs()?;
        self.ruleset.iter().try_for_each(|ruleset| kernel::restrict_self(ruleset.as_raw_fd()))?;
        self.network.iter().try_for_each(kernel::join_network)?;
        kernel::unshare(CloneFlags::CLONE_NEWNS | CloneFlags::CLONE_NEWPID | CloneFlags::CLONE_NEWIPC)
    }

    /// A process must leave its old folder, which may lie under a mount now, and lose the right to undo the mounts.
    fn settle(&self) -> io::Result<()> {
        unistd::chdir(self.dir.as_c_str())?;
        kernel::keep_capabilities(if self.is_admin { &kernel::KEPT_CAPABILITIES } else { &[] })
    }

    /// Returns only if it fails.
    fn idle(&self, until_executed: RawFd) -> io::Result<Infallible> {
        self.settle()?;
        unistd::setsid()?;
        prctl::set_pdeathsig(Signal::SIGKILL)?;
        // It holds the other end of its input, which therefore never ends. None of Ralph's own streams stays open.
        let (input, other_end) = unistd::pipe2(OFlag::O_CLOEXEC)?;
        unistd::dup2_stdin(input)?;
        unistd::dup2_stdout(open(c"/dev/null", OFlag::O_WRONLY | OFlag::O_CLOEXEC, Mode::empty())?)?;
        unistd::dup2_stderr(other_end)?;
        let (argv, env) = ([IDLE_PROGRAM.as_ptr(), std::ptr::null()], [std::ptr::null()]);
        // SAFETY: the descriptors' owners never run in this process, ignoring a signal runs none of our code, and both
        // lists end with a null pointer.
        unsafe {
            // The keeper's pipe must be the last to close.
            libc::syscall(libc::SYS_close_range, 3, until_executed - 1, 0);
            libc::syscall(libc::SYS_close_range, until_executed + 1, u32::MAX, 0);
            // With this, Linux reaps the orphans itself.
            signal(Signal::SIGCHLD, SigHandler::SigIgn)?;
            libc::execve(IDLE_PROGRAM.as_ptr(), argv.as_ptr(), env.as_ptr());
        }
        Err(io::Error::last_os_error())
    }
}

extern "C" fn become_first(start: *mut libc::c_void) -> libc::c_int {
    // SAFETY: `enter` passes this, and sleeps meanwhile.
    let start = unsafe { &mut *start.cast::<Start>() };
    start.failure = match start.namespaces.mounter.mount() {
        Ok(()) => start.namespaces.idle(start.until_executed).err().map(|error| failure(IN_SETUP, &error)),
        Err((step, errno)) => Some(failure(IN_FIRST_MOUNT + step as i32, &errno.into())),
    };
    1
}

fn failure(place: i32, error: &io::Error) -> io::Error {
    io::Error::from_raw_os_error(place * ERRNO_END + error.raw_os_error().unwrap_or(libc::EINVAL))
}
