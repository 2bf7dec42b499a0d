//! The other programs that Ralph leans on.

use super::{Doctor, Finding, State, works};
use ralph_exec::{Backend, Policy};

/// The first git that can say where a repository is in absolute paths.
const OLDEST_GIT: (u32, u32) = (2, 31);

/// The programs that agents and checks run, and that Ubuntu offers as snaps.
const SANDBOXED: [&str; 9] = ["cargo", "chromium", "cmake", "dotnet", "flutter", "go", "node", "ruby", "uv"];

impl Doctor<'_> {
    pub(super) fn sandbox(&self) -> Finding {
        match Backend::choose(&self.here.env) {
            Ok((backend, None)) => works("sandbox", backend.name(&self.here.env)),
            Ok((backend, Some(why))) => {
                let gaps = backend.gaps(&Policy::default()).join(" ");
                let remedy = format!("It cannot protect .git or confine the network, and {why}\n{gaps}");
                State::Works.of("sandbox", backend.to_string(), remedy.trim_end())
            }
            Err(why) => State::Broken.of("sandbox", "none: an agent could read and write all that you can", why),
        }
    }

    /// A snap starts through a helper that needs privileges, which no sandbox leaves it.
    pub(super) fn snaps(&self) -> Option<Finding> {
        let is_snap = |program: &&str| {
            let found = self.here.env.which(program, self.root).and_then(|path| path.canonicalize().ok());
            found.is_some_and(|path| path.ends_with("bin/snap"))
        };
        let snaps: Vec<&str> = SANDBOXED.into_iter().chain(ralph_agent::cli_names()).filter(is_snap).collect();
        let remedy = "Install each another way, put /snap/NAME/current/bin first on PATH, or use --sandbox off.";
        (!snaps.is_empty())
            .then(|| State::Broken.of("snaps", format!("{} cannot start in the sandbox", snaps.join(", ")), remedy))
    }

    pub(super) fn git(&self) -> Finding {
        let remedy = format!("Install git {}.{} or later.", OLDEST_GIT.0, OLDEST_GIT.1);
        let is_old = |version: &str| {
            let mut numbers = version.split([' ', '.']).filter_map(|word| word.parse().ok());
            numbers.next().zip(numbers.next()).is_some_and(|version| version < OLDEST_GIT)
        };
        match self.try_out("git", &["--version"]).unwrap_or_else(|| Err("not on PATH".to_owned())) {
            Ok(version) if is_old(&version) => State::Broken.of("git", format!("{version} is too old"), remedy),
            Ok(version) => works("git", version),
            Err(why) => State::Broken.of("git", why, remedy),
        }
    }

    pub(super) fn gh(&self) -> Finding {
        let install = "Only pull requests and GitHub issues need it. Install it from https://cli.github.com.";
        match self.try_out("gh", &["--version"]) {
            None => State::Absent.of("gh", "not on PATH", install),
            Some(Err(why)) => State::Broken.of("gh", why, install),
            // What it prints about the login has part of the token in it.
            Some(Ok(version)) => match self.try_out("gh", &["auth", "status"]) {
                Some(Ok(_)) => works("gh", format!("{version}; logged in")),
                _ => State::Absent.of("gh", format!("{version}; not logged in, or offline"), "Run `gh auth login`."),
            },
        }
    }

    pub(super) fn browser(&self) -> Finding {
        let install =
            "Only checks in a browser need it. Install Chromium, as with `apt install chromium`, or set `chromium`.";
        let named = self.config.flags.value("chromium");
        let found = ralph_browser::find_chromium(named, &self.here.env, self.root);
        match found.and_then(|program| self.try_out(&program.to_string_lossy(), &["--version"])) {
            Some(Ok(version)) => works("browser", version),
            Some(Err(why)) => State::Broken.of("browser", why, install),
            None if named.is_some() => {
                State::Broken.of("browser", "the `chromium` of ralph.toml was not found", install)
            }
            None => State::Absent.of("browser", "no Chromium or Chrome on PATH", install),
        }
    }
}
