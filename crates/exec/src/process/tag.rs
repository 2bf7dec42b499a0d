//! A random mark that every process of one job inherits, so that none is ever identified by a reusable id.
//!
//! On Linux the mark is the soft value of `RLIMIT_LOCKS`, which the kernel has not enforced since 2.4. It survives
//! `setsid`, a cleared environment and closed descriptors. On macOS it is an environment variable.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};
use std::{fmt, io};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::KILL_TIMEOUT;
use crate::Env;

const VARIABLE: &str = "RALPH_PROCESS_TAG";
/// The top byte of every tag, so that no damaged record can name a limit that ordinary processes have.
const BRAND: u64 = 0x52;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Tag(u64);

impl Tag {
    pub fn new() -> Self {
        Self(BRAND << 56 | RandomState::new().hash_one(std::process::id()) >> 8)
    }

    pub fn parse(text: &str) -> Option<Self> {
        Self::branded(u64::from_str_radix(text, 16).ok()?)
    }

    fn branded(value: u64) -> Option<Self> {
        (value >> 56 == BRAND).then_some(Self(value))
    }

    /// Marks a program that is about to start, on systems that go by its environment.
    pub fn mark_env(self, env: &mut Env) {
        if !cfg!(target_os = "linux") {
            env.set(VARIABLE, self.to_string());
        }
    }

    /// Marks the calling process, on Linux. Safe after `fork`.
    pub fn mark_self(self) {
        #[cfg(target_os = "linux")]
        // SAFETY: the call only reads the limit that it is given.
        unsafe {
            let limit = libc::rlimit64 { rlim_cur: self.0, rlim_max: libc::RLIM64_INFINITY };
            libc::setrlimit64(libc::RLIMIT_LOCKS, &limit);
        }
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

/// A process that has not exited.
struct Process {
    pid: i32,
    parent: i32,
    tag: Option<Tag>,
}

/// Kills every process with one of these tags, and their descendants. Returns how many, once they are gone.
/// This looks at every process, so on Linux it is only for when a keeper has failed.
pub fn sweep(tags: &[Tag]) -> io::Result<usize> {
    let start = Instant::now();
    let mut ended = HashSet::new();
    let mut dying = HashSet::new();
    // A process that forks and exits during one listing can slip through it, so an empty one is confirmed.
    let mut confirming = cfg!(target_os = "linux");
    loop {
        let all = processes()?;
        let doomed = family(&all, tags);
        dying.retain(|pid| all.iter().any(|process| process.pid == *pid));
        for &pid in &doomed {
            let _ = kill(Pid::from_raw(pid), Signal::SIGKILL);
        }
        ended.extend(doomed.iter().copied());
        dying.extend(doomed);
        match dying.iter().next() {
            None if std::mem::take(&mut confirming) => {}
            None => return Ok(ended.len()),
            Some(pid) if start.elapsed() > KILL_TIMEOUT => {
                return Err(io::Error::other(format!("process {pid} survived SIGKILL; end it, then try again")));
            }
            Some(_) => {
                confirming = cfg!(target_os = "linux");
                std::thread::sleep(Duration::from_millis(2));
            }
        }
    }
}

fn family(all: &[Process], tags: &[Tag]) -> HashSet<i32> {
    let own = std::process::id() as i32;
    let mut family = HashSet::new();
    loop {
        let known = family.len();
        for process in all.iter().filter(|process| process.pid != own) {
            if process.tag.is_some_and(|tag| tags.contains(&tag)) || family.contains(&process.parent) {
                family.insert(process.pid);
            }
        }
        if family.len() == known {
            return family;
        }
    }
}

fn processes() -> io::Result<Vec<Process>> {
    if !cfg!(target_os = "linux") {
        return Ok(ps(&["-axwwE", "-o", "pid=,ppid=,stat=,command="])?.lines().filter_map(parse_ps).collect());
    }
    let pids = std::fs::read_dir("/proc")?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    Ok(pids.filter_map(|pid| Some(Process { pid, parent: stat(pid)?.0, tag: limit_tag(pid) })).collect())
}

fn limit_tag(pid: i32) -> Option<Tag> {
    let limits = std::fs::read_to_string(format!("/proc/{pid}/limits")).ok()?;
    let values = limits.lines().find_map(|line| line.strip_prefix("Max file locks"))?;
    Tag::branded(values.split_whitespace().next()?.parse().ok()?)
}

/// When a live process started: with its id, a name that is never reused.
pub fn birth(pid: i32) -> Option<String> {
    if cfg!(target_os = "linux") {
        return Some(stat(pid)?.1);
    }
    let line = ps(&["-o", "stat=,lstart=", "-p", &pid.to_string()]).ok()?;
    let (state, started) = line.trim().split_once(' ')?;
    (!state.starts_with('Z')).then(|| started.trim().to_owned())
}

/// The parent and the start time of a live process.
fn stat(pid: i32) -> Option<(i32, String)> {
    let bytes = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    // The name before the last parenthesis may hold anything.
    let fields: Vec<_> = text.rsplit_once(')')?.1.split_whitespace().collect();
    let (state, parent, threads, started) = (fields.first()?, fields.get(1)?, fields.get(17)?, fields.get(19)?);
    // A process whose first thread has exited shows as a zombie while the others run.
    let dead = matches!(*state, "Z" | "X") && matches!(*threads, "0" | "1");
    (!dead).then_some((parent.parse().ok()?, started.to_string()))
}

fn ps(args: &[&str]) -> io::Result<String> {
    let place = crate::Place::new("/", Env::default());
    let output = crate::Job::new("/bin/ps", args, &place).output().map_err(io::Error::other)?;
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

fn parse_ps(line: &str) -> Option<Process> {
    let mut words = line.split_whitespace();
    let (pid, parent, state) = (words.next()?.parse().ok()?, words.next()?.parse().ok()?, words.next()?);
    let tag = words.rev().find_map(|word| Tag::parse(word.strip_prefix(VARIABLE)?.strip_prefix('=')?));
    (!state.starts_with('Z')).then_some(Process { pid, parent, tag })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listing_from_ps_yields_the_tagged_and_their_descendants() {
        let (tag, other) = (Tag::new(), Tag::new());
        let listing = format!(
            "-12 -11 S sleep 9\n -11 1 Ss node a.js HOME=/Users/a {VARIABLE}={tag} X=1\n-13 -11 Z (sh)\n\
             -14 1 S sh {VARIABLE}={other}\n-15 1 S grep {tag}"
        );
        let all: Vec<_> = listing.lines().filter_map(parse_ps).collect();
        assert_eq!(family(&all, &[tag]), HashSet::from([-11, -12]));
    }

    #[test]
    fn the_limit_of_an_ordinary_process_is_no_tag() {
        assert_eq!(Tag::parse("ffffffffffffffff"), None);
        assert_eq!(Tag::parse("400"), None);
    }
}
