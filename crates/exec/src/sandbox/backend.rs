//! The back ends: which one works here, and what each cannot do.

use std::fmt;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use super::{Policy, Sandbox};
use crate::{Env, Excerpt, Flow, Job, Place};

/// The first Landlock version that controls connections to Unix sockets on disk.
const LANDLOCK_SOCKETS: i32 = 9;
/// The first that controls truncation and signals.
const LANDLOCK_TRUNCATE: i32 = 3;
const LANDLOCK_SIGNALS: i32 = 6;
/// With this variable set, Ralph leaves the namespaces to `bwrap`.
pub(super) const USE_BWRAP: &str = "RALPH_BWRAP";

/// What enforces a [`Policy`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Backend {
    /// Linux namespaces. Ralph makes them itself where it may, and otherwise through the `bwrap` program.
    Bubblewrap,
    /// Part of Linux; needs no install.
    Landlock,
    /// macOS's `sandbox-exec`.
    Seatbelt,
}

/// Who makes a job's Linux namespaces.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Maker {
    Ralph,
    Bwrap,
}

impl Maker {
    pub fn choose(env: &Env) -> Self {
        static RALPH_MAY: LazyLock<bool> =
            LazyLock::new(|| Backend::Bubblewrap.try_job(Some(Maker::Ralph), &Env::default()).is_ok());
        if env.get(USE_BWRAP).is_none() && *RALPH_MAY { Self::Ralph } else { Self::Bwrap }
    }
}

impl Backend {
    /// What to call it in front of the user, for jobs that have `env`.
    pub fn name(self, env: &Env) -> String {
        if self.is_ralphs_own(env) { "Linux namespaces".to_owned() } else { self.to_string() }
    }

    fn is_ralphs_own(self, env: &Env) -> bool {
        self == Self::Bubblewrap && Maker::choose(env) == Maker::Ralph
    }

    /// The best one that works here, or why none does and how to get one.
    pub fn detect(env: &Env) -> Result<Self, String> {
        Self::choose(env).map(|(backend, _)| backend)
    }

    /// As [`Self::detect`]. With one that is not this system's best come the reason and its remedy.
    pub fn choose(env: &Env) -> Result<(Self, Option<String>), String> {
        if !cfg!(target_os = "linux") {
            let found = Self::Seatbelt.probe(env).map_err(|why| format!("{why}; run Ralph outside any other sandbox"));
            return found.map(|backend| (backend, None));
        }
        let Err(first) = Self::Bubblewrap.probe(env) else { return Ok((Self::Bubblewrap, None)) };
        let remedy =
            remedy(&first, env, |name| std::fs::read_to_string(format!("/proc/sys/{name}")).unwrap_or_default());
        match Self::Landlock.probe(env) {
            Ok(backend) => Ok((backend, Some(format!("{first}. {remedy}")))),
            Err(second) => Err(format!("{first}; {second}. {remedy}")),
        }
    }

    /// Runs a trivial job in this back end, since being installed does not mean being permitted.
    pub fn probe(self, env: &Env) -> Result<Self, String> {
        let tried = if self.is_ralphs_own(env) { Ok(()) } else { self.try_job(None, env) };
        tried.map(|()| self).map_err(|why| format!("{self} does not work here ({why})"))
    }

    fn try_job(self, maker: Option<Maker>, env: &Env) -> Result<(), String> {
        let folder = tempfile::tempdir().map_err(|error| error.to_string())?;
        let mut place = Place::new(folder.path(), env.clone());
        // The probe leaves the user's caches out, because they have no bearing on whether the back end works.
        place.env.remove("HOME");
        let mut sandbox = Sandbox::new(self, Policy::default()).map_err(|error| error.to_string())?;
        Arc::make_mut(&mut sandbox.0).maker = maker;
        place.sandbox = Some(sandbox);
        let job = Job { timeout: Some(Duration::from_secs(30)), ..Job::shell(":", &place) };
        let mut said = Excerpt::new(300, 0);
        let ended = job.run(&mut |_, bytes| {
            said.push(bytes);
            Flow::Continue
        });
        match ended {
            Ok(ended) if ended.success() => Ok(()),
            Ok(ended) => Err(format!("it {ended}: {}", said.text().trim())),
            Err(crate::Error::Sandbox(why)) => Err(why),
            Err(error) => Err(error.to_string()),
        }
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
            (before(LANDLOCK_SOCKETS), "This kernel's Landlock cannot block Unix sockets, such as Docker's or WSL's."),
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

/// What would make bubblewrap work, given its `complaint` and a way to read the kernel's settings.
fn remedy(complaint: &str, env: &Env, setting: impl Fn(&str) -> String) -> &'static str {
    let is = |name, value| setting(name).trim() == value;
    let is_denied = ["uid map: Permission denied", "RTM_NEWADDR"].iter().any(|words| complaint.contains(words));
    if setting("kernel/osrelease").contains("-Microsoft") {
        "WSL 1 can have no sandbox: convert the distribution with `wsl --set-version NAME 2`."
    } else if env.get("SNAP_NAME").is_some() && complaint.contains("bwrap:") {
        "A snap's confinement forbids it: start Ralph from a terminal that is not a snap's."
    } else if complaint.contains("not on PATH") {
        "Install bubblewrap, as with `apt install bubblewrap`."
    } else if is_denied || is("kernel/apparmor_restrict_unprivileged_userns", "1") {
        "AppArmor denies it user namespaces. As root, put `abi <abi/4.0>, profile bwrap /usr/bin/bwrap \
         flags=(unconfined) { userns, }` in /etc/apparmor.d/bwrap, and run `systemctl reload apparmor`."
    } else if is("kernel/unprivileged_userns_clone", "0") || is("user/max_user_namespaces", "0") {
        "User namespaces are off: see the sysctls kernel.unprivileged_userns_clone and user.max_user_namespaces."
    } else {
        "Install bubblewrap and allow it user namespaces, which a container often does not."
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_reason_that_bubblewrap_fails_has_its_remedy() {
        for (complaint, (name, value), expected) in [
            ("bwrap: setting up uid map: Permission denied", ("", ""), "/etc/apparmor.d/bwrap"),
            ("bwrap: no", ("kernel/apparmor_restrict_unprivileged_userns", "1\n"), "AppArmor"),
            ("bwrap is not on PATH", ("kernel/apparmor_restrict_unprivileged_userns", "1\n"), "apt install"),
            ("bwrap: no", ("user/max_user_namespaces", "0\n"), "sysctls"),
            ("bwrap: no", ("kernel/osrelease", "4.4.0-19041-Microsoft\n"), "wsl --set-version"),
            ("bwrap: no", ("kernel/osrelease", "6.6.87.2-microsoft-standard-WSL2\n"), "container"),
        ] {
            let remedy = remedy(complaint, &Env::default(), |asked| if asked == name { value } else { "" }.to_owned());
            assert!(remedy.contains(expected), "{complaint}, {name}: {remedy}");
        }
    }
}
