//! The back ends: which one works here, and what each cannot do.

use std::fmt;
use std::time::Duration;

use super::{Policy, Sandbox};
use crate::{Env, Excerpt, Flow, Job, Place};

/// The first Landlock version that controls connections to Unix sockets on disk.
const LANDLOCK_SOCKETS: i32 = 9;
/// The first that controls truncation and signals.
const LANDLOCK_TRUNCATE: i32 = 3;
const LANDLOCK_SIGNALS: i32 = 6;

/// What enforces a [`Policy`]. `Display` gives its name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Backend {
    /// Linux namespaces, through the `bwrap` program.
    Bubblewrap,
    /// Part of Linux; needs no install.
    Landlock,
    /// macOS's `sandbox-exec`.
    Seatbelt,
}

impl Backend {
    /// The best one that works here, or why none does and how to get one.
    pub fn detect(env: &Env) -> Result<Self, String> {
        if !cfg!(target_os = "linux") {
            return Self::Seatbelt.probe(env).map_err(|why| format!("{why}; run Ralph outside any other sandbox"));
        }
        Self::Bubblewrap.probe(env).or_else(|first| {
            Self::Landlock.probe(env).map_err(|second| {
                format!("{first}; {second}; install bubblewrap and allow user namespaces, or use Linux 5.19 or later")
            })
        })
    }

    /// Runs a trivial job in this back end, since being installed does not mean being permitted.
    pub fn probe(self, env: &Env) -> Result<Self, String> {
        let attempt = || {
            let folder = tempfile::tempdir().map_err(|error| error.to_string())?;
            let mut place = Place::new(folder.path(), env.clone());
            // The probe leaves the user's caches out, because they have no bearing on whether the back end works.
            place.env.remove("HOME");
            place.sandbox = Some(Sandbox::new(self, Policy::default()).map_err(|error| error.to_string())?);
            let job = Job { timeout: Some(Duration::from_secs(30)), ..Job::shell(":", &place) };
            let mut said = Excerpt::new(300, 0);
            let ended = job.run(&mut |_, bytes| {
                said.push(bytes);
                Flow::Continue
            });
            match ended {
                Ok(ended) if ended.success() => Ok(self),
                Ok(ended) => Err(format!("it {ended}: {}", said.text().trim())),
                Err(crate::Error::Sandbox(why)) => Err(why),
                Err(error) => Err(error.to_string()),
            }
        };
        attempt().map_err(|why| format!("{self} does not work here ({why})"))
    }

    /// The parts of `policy` that this back end cannot enforce, a sentence each.
    pub fn gaps(self, policy: &Policy) -> Vec<String> {
        let (landlock, seatbelt) = (self == Self::Landlock, self == Self::Seatbelt);
        let before = |version| landlock && landlock_version() < version;
        let gaps = [
            (landlock && !policy.read_only.is_empty(), "Landlock cannot keep part of a writable folder read-only."),
            (landlock && !policy.hide.is_empty(), "Landlock cannot hide a path that lies inside a writable folder."),
            (
                landlock && policy.limits_network(),
                "Landlock cannot confine the network, so every domain is reachable; install bubblewrap for that.",
            ),
            (before(LANDLOCK_SOCKETS), "This kernel's Landlock cannot block Unix sockets, such as Docker's."),
            (before(LANDLOCK_SIGNALS), "This kernel's Landlock cannot block signals to other processes."),
            (before(LANDLOCK_TRUNCATE), "This kernel's Landlock cannot keep a file from being emptied."),
            (seatbelt && policy.limits_network(), "sandbox-exec leaves every port on localhost reachable."),
        ];
        gaps.into_iter().filter(|(applies, _)| *applies).map(|(_, gap)| gap.to_owned()).collect()
    }

    /// Whether `allow_domains` and `deny_domains` can be enforced.
    pub fn confines_network(self) -> bool {
        self != Self::Landlock
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Bubblewrap => "bubblewrap",
            Self::Landlock => "Landlock",
            Self::Seatbelt => "sandbox-exec",
        })
    }
}

#[cfg(target_os = "linux")]
use super::kernel::landlock_version;

#[cfg(not(target_os = "linux"))]
fn landlock_version() -> i32 {
    0
}
