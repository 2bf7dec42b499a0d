//! What a job's keeper and its program do to be confined. All of it is safe after `fork`.

use std::io;
#[cfg(target_os = "linux")]
use std::os::fd::{AsRawFd, OwnedFd, RawFd};

use nix::unistd::Pid;

#[cfg(target_os = "linux")]
use super::{kernel, namespaces::Namespaces};
use crate::Error;

#[derive(Default)]
pub enum Entry {
    /// There is no sandbox, or the program that is executed sees to it.
    #[default]
    Plain,
    #[cfg(target_os = "linux")]
    Landlock(OwnedFd),
    #[cfg(target_os = "linux")]
    Bwrap { ruleset: Option<OwnedFd>, pipes: Option<[RawFd; 2]> },
    #[cfg(target_os = "linux")]
    Namespaces(Namespaces),
}

/// Where a keeper finds the processes of its job.
#[derive(Clone, Copy, PartialEq)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub enum Family {
    /// They are its children and theirs.
    Below,
    /// The program is `bwrap`, whose death would kill the real one without warning.
    InBwrap,
    /// They are in a namespace that ends with this child of the keeper.
    InNamespace(Pid),
}

impl Entry {
    /// For the keeper, before it starts the program.
    pub fn prepare(&self) -> io::Result<Family> {
        match self {
            #[cfg(target_os = "linux")]
            Self::Namespaces(namespaces) => namespaces.enter().map(Family::InNamespace),
            #[cfg(target_os = "linux")]
            Self::Bwrap { .. } => Ok(Family::InBwrap),
            _ => Ok(Family::Below),
        }
    }

    /// Whether the keeper may [`Self::enter`] in the program's place. Landlock would leave it in the job's sight.
    #[cfg(target_os = "linux")]
    pub fn suits_the_keeper(&self) -> bool {
        !matches!(self, Self::Landlock(_))
    }

    /// For the process that is about to execute the program.
    pub fn enter(&self) -> io::Result<()> {
        match self {
            #[cfg(target_os = "linux")]
            Self::Landlock(ruleset) => {
                kernel::keep_capabilities(&kernel::KEPT_CAPABILITIES)?;
                kernel::restrict_self(ruleset.as_raw_fd())
            }
            #[cfg(target_os = "linux")]
            Self::Bwrap { ruleset, pipes } => {
                for &pipe in pipes.iter().flatten() {
                    // SAFETY: this only clears close-on-exec.
                    nix::errno::Errno::result(unsafe { libc::fcntl(pipe, libc::F_SETFD, 0) })?;
                }
                ruleset.iter().try_for_each(|ruleset| kernel::restrict_self(ruleset.as_raw_fd()))
            }
            _ => Ok(()),
        }
    }

    /// Names the sandbox as the cause of a failed start, where it is.
    pub fn explain(&self, error: Error) -> Error {
        match (self, &error) {
            #[cfg(target_os = "linux")]
            (Self::Namespaces(namespaces), Error::Io { cause, .. }) => namespaces.explain(cause).unwrap_or(error),
            _ => error,
        }
    }
}
