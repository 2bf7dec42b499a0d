//! Starting a program with `posix_spawn`, which copies no page tables. The standard library cannot ask it for a new
//! session, and neither it nor `nix` can call it without allocating.

use std::ffi::{CString, OsStr};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use nix::spawn::{PosixSpawnAttr, PosixSpawnFileActions, PosixSpawnFlags};
use nix::sys::signal::SigSet;
use nix::unistd::Pid;

use super::Invocation;

/// A program that is ready to start in a session of its own, with every signal at its default.
pub struct Spawn {
    path: CString,
    argv: Strings,
    env: Strings,
    actions: PosixSpawnFileActions,
    attributes: PosixSpawnAttr,
}

// SAFETY: each pointer leads to memory that the value owns, and nothing writes through a shared reference.
unsafe impl Send for Spawn {}
// SAFETY: as above.
unsafe impl Sync for Spawn {}

impl Spawn {
    /// It starts in the invocation's folder, with `ends` as its standard streams.
    pub fn new(invocation: &Invocation, ends: &[OwnedFd; 3]) -> io::Result<Self> {
        let mut attributes = PosixSpawnAttr::init()?;
        attributes.set_sigdefault(&SigSet::all())?;
        attributes.set_sigmask(&SigSet::empty())?;
        let session = PosixSpawnFlags::from_bits_retain(libc::POSIX_SPAWN_SETSID.into());
        attributes
            .set_flags(session | PosixSpawnFlags::POSIX_SPAWN_SETSIGDEF | PosixSpawnFlags::POSIX_SPAWN_SETSIGMASK)?;
        let mut actions = PosixSpawnFileActions::init()?;
        for (end, target) in ends.iter().zip(0..) {
            actions.add_dup2(end.as_raw_fd(), target)?;
        }
        let dir = c_string(invocation.dir.as_os_str())?;
        // SAFETY: `PosixSpawnFileActions` is a transparent wrapper of the C type, and the path is copied.
        check(unsafe { libc::posix_spawn_file_actions_addchdir_np((&raw mut actions).cast(), dir.as_ptr()) })?;
        Ok(Self {
            path: c_string(invocation.path.as_os_str())?,
            argv: Strings::new(invocation.argv.iter().map(|arg| c_string(arg)))?,
            env: Strings::new(invocation.env.iter().map(|(name, value)| c_string(&[name, value].join("=".as_ref()))))?,
            actions,
            attributes,
        })
    }

    /// Safe after `fork`.
    pub fn start(&self) -> io::Result<Pid> {
        let (mut pid, argv, env) = (0, self.argv.pointers.as_ptr(), self.env.pointers.as_ptr());
        let (actions, attributes) = ((&raw const self.actions).cast(), (&raw const self.attributes).cast());
        // SAFETY: both wrappers are transparent, both lists end with a null pointer, and only `pid` is written.
        check(unsafe { libc::posix_spawn(&mut pid, self.path.as_ptr(), actions, attributes, argv, env) })?;
        Ok(Pid::from_raw(pid))
    }
}

/// A list as C takes it.
struct Strings {
    pointers: Vec<*mut libc::c_char>,
    _owned: Vec<CString>,
}

impl Strings {
    fn new(strings: impl Iterator<Item = io::Result<CString>>) -> io::Result<Self> {
        let owned = strings.collect::<io::Result<Vec<_>>>()?;
        let pointers = owned.iter().map(|string| string.as_ptr().cast_mut()).chain([std::ptr::null_mut()]).collect();
        Ok(Self { pointers, _owned: owned })
    }
}

fn c_string(text: &OsStr) -> io::Result<CString> {
    Ok(CString::new(text.as_encoded_bytes())?)
}

fn check(code: libc::c_int) -> io::Result<()> {
    if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code)) }
}
