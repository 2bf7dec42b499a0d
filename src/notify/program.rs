//! Notices that a program delivers: the user's command, or the desktop's own.
//!
//! These run outside the sandbox, so they are kept away from the files that the agent can write.

use super::{LONGEST_DELIVERY, MASK, notice::Notice};
use crate::output;
use ralph_engine::text;
use ralph_exec::{Env, Flow, Job, Place, Stream};
use std::path::{Path, PathBuf};

pub const DESKTOP: &str = if cfg!(target_os = "macos") { "osascript" } else { "notify-send" };
const APPLESCRIPT: &str = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run";
const MOST_STDERR: usize = 16 << 10;

/// The checkouts that the agent works in.
pub struct Project(Vec<PathBuf>);

impl Project {
    pub fn new(folders: impl IntoIterator<Item = PathBuf>) -> Self {
        Self(folders.into_iter().map(|folder| folder.canonicalize().unwrap_or(folder)).collect())
    }

    /// A link inside the project counts as part of it wherever it leads, since the agent can point it elsewhere.
    fn holds(&self, path: &Path) -> bool {
        let mut real = path.ancestors().filter_map(|part| part.canonicalize().ok());
        real.any(|real| self.0.iter().any(|folder| real.starts_with(folder)))
    }

    /// A place where neither a relative path nor a program's name leads into the project.
    pub fn outside(&self, env: &Env) -> Place {
        let folders = std::env::split_paths(env.get("PATH").unwrap_or_default());
        let path = std::env::join_paths(folders.filter(|folder| folder.is_absolute() && !self.holds(folder)));
        let mut env = env.clone();
        env.set("PATH", path.ok().filter(|path| !path.is_empty()).unwrap_or_else(|| "/usr/bin:/bin".into()));
        env.set("PWD", "/");
        Place::new("/", env)
    }

    /// The first word of `command` that is a path in the project. This catches mistakes, and is no shell parser.
    pub fn named_in(&self, command: &str, env: &Env) -> Option<String> {
        shlex::split(command)?.into_iter().find(|word| {
            let word = word.trim_start_matches(['<', '>']).trim_end_matches(';');
            let at_home = ["~/", "$HOME/", "${HOME}/"].iter().find_map(|home| word.strip_prefix(home));
            let path = at_home.zip(env.home()).map_or_else(|| word.into(), |(rest, home)| home.join(rest));
            match path.is_absolute() {
                true => self.holds(&path),
                false => word.contains(['.', '/']) && self.0.iter().any(|folder| folder.join(word).is_file()),
            }
        })
    }
}

pub fn command(command: &str, place: &Place, notice: &Notice) -> Result<(), String> {
    let mut job = Job::shell(command, place);
    job.stdin = format!("{}\n", notice.json()).into_bytes();
    let env = &mut job.place.env;
    env.set("RALPH_NOTIFY_EVENT", notice.event);
    env.set("RALPH_NOTIFY_LOOP", &notice.name);
    env.set("RALPH_NOTIFY_TITLE", &notice.title);
    env.set("RALPH_NOTIFY_MESSAGE", &notice.message);
    run(job)
}

pub fn desktop(place: &Place, notice: &Notice) -> Result<(), String> {
    run(if cfg!(target_os = "macos") {
        Job::new(DESKTOP, ["-e", APPLESCRIPT, "--", &notice.title, &notice.message], place)
    } else {
        // notify-send reads backslash escapes in the body, and then the desktop reads markup in it.
        let body = super::escape_markup(&notice.message).replace('\\', r"\\");
        Job::new(DESKTOP, ["--app-name=ralph", "--", &notice.title, &body], place)
    })
}

fn run(mut job: Job) -> Result<(), String> {
    job.timeout = Some(LONGEST_DELIVERY);
    let mut stderr = Vec::new();
    let ended = job.run(&mut |stream, bytes| {
        if stream == Stream::Stderr && stderr.len() < MOST_STDERR {
            stderr.extend_from_slice(bytes);
        }
        Flow::Continue
    });
    let ended = ended.map_err(|error| error.to_string())?;
    if ended.success() {
        return Ok(());
    }
    let said = output::clean(&String::from_utf8_lossy(&stderr));
    // A command such as curl may repeat the address that it was given.
    let words: Vec<_> = said.split_whitespace().map(|word| if word.contains("://") { MASK } else { word }).collect();
    Err(if words.is_empty() {
        format!("it {ended}")
    } else {
        format!("it {ended}: {}", text::shorten(&words.join(" "), 300))
    })
}
