//! What the tests share.
#![allow(clippy::unwrap_used)]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use ralph_exec::{Backend, Ended, Env, Flow, Job, Place, Policy, Sandbox};
use tempfile::TempDir;

use crate::skip::{say_skipped, skip};

/// Leaves a double-forked child with a session of its own, no environment and the job's pipes, that ignores SIGTERM.
/// Its id is in the file `stray` when the snippet ends.
#[cfg(target_os = "linux")]
pub const STRAY: &str = r#"(setsid env -i /bin/sh -c 'trap "" TERM; echo $$ >stray.new; mv stray.new stray; exec sleep 300' &)
    until [ -e stray ]; do sleep 0.01; done"#;

pub fn plain_env() -> Env {
    Env::from_iter([("PATH", "/usr/bin:/bin:/usr/local/bin")])
}

pub fn place() -> (TempDir, Place) {
    let dir = TempDir::new().unwrap();
    let place = Place::new(dir.path().canonicalize().unwrap(), plain_env());
    (dir, place)
}

/// How the job ended, and both of its streams.
pub fn run(job: &Job) -> (Ended, String) {
    let mut output = Vec::new();
    let ended = job.run(&mut |_, bytes| {
        output.extend_from_slice(bytes);
        Flow::Continue
    });
    (ended.unwrap(), String::from_utf8_lossy(&output).into_owned())
}

pub fn sh(command: &str, place: &Place) -> (Ended, String) {
    run(&Job::shell(command, place))
}

pub fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

pub fn write_program(path: &Path, text: &str) {
    write(path, text);
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// Waits for a job to write a process id to this file.
pub fn pid_in(file: &Path) -> i32 {
    let read = || fs::read_to_string(file).ok()?.strip_suffix('\n')?.parse().ok();
    eventually("a process id is written", || read().is_some());
    read().unwrap()
}

pub fn is_alive(pid: i32) -> bool {
    if cfg!(target_os = "linux") {
        return fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "));
    }
    nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid), None).is_ok()
}

/// The Linux back ends that work here, each with the environment that picks it. The profile for macOS is tested only as
/// text.
pub fn backends() -> Vec<(Backend, Env)> {
    let (mut working, mut with_bwrap) = (Vec::new(), plain_env());
    with_bwrap.set("RALPH_BWRAP", "1");
    for (backend, env, name) in [
        (Backend::Bubblewrap, plain_env(), "Linux namespaces"),
        (Backend::Bubblewrap, with_bwrap, "bubblewrap"),
        (Backend::Landlock, plain_env(), "Landlock"),
    ] {
        match backend.probe(&env) {
            Ok(_) if backend.name(&env) == name => working.push((backend, env)),
            Err(why) if name == "bubblewrap" => skip(&why),
            _ if backend == Backend::Bubblewrap && nix::unistd::geteuid().is_root() => skip("root gets no namespaces"),
            // The rest is up to the kernel and its settings, which CI cannot change.
            _ => say_skipped(&format!("{name} is not allowed here")),
        }
    }
    working
}

/// A home folder, a workspace and a folder outside both, side by side.
pub struct World {
    _root: TempDir,
    pub home: PathBuf,
    pub outside: PathBuf,
    pub place: Place,
    pub backend: Backend,
}

impl World {
    /// One for each back end, both under `/tmp`, which namespaces replace, and elsewhere.
    pub fn all() -> Vec<Self> {
        backends()
            .into_iter()
            .flat_map(|(backend, env)| ["/tmp", "/var/tmp"].map(|parent| Self::new(backend, env.clone(), parent)))
            .collect()
    }

    /// One with Ralph's own namespaces, and one with bubblewrap's.
    pub fn with_namespaces() -> Vec<Self> {
        let wanted = backends().into_iter().filter(|(backend, _)| *backend == Backend::Bubblewrap);
        wanted.map(|(backend, env)| Self::new(backend, env, "/tmp")).collect()
    }

    fn new(backend: Backend, env: Env, parent: &str) -> Self {
        let root = TempDir::new_in(parent).unwrap();
        let [home, outside, work] = ["home", "out side", "work"].map(|name| root.path().join(name));
        [&home, &outside, &work].into_iter().for_each(|path| fs::create_dir(path).unwrap());
        let mut place = Place::new(work, env);
        place.env.set("HOME", &home);
        place.env.set("OUT", &outside);
        let mut world = Self { _root: root, home, outside, place, backend };
        world.set(Policy::default());
        world
    }

    pub fn name(&self) -> String {
        self.backend.name(&self.place.env)
    }

    pub fn set(&mut self, policy: Policy) {
        self.place.sandbox = Some(Sandbox::new(self.backend, policy).unwrap());
    }

    #[track_caller]
    pub fn allows(&self, command: &str) -> String {
        let (ended, output) = sh(command, &self.place);
        assert!(ended.success(), "{} in {:?}: `{command}` {ended}: {output}", self.name(), self.place.dir);
        output
    }

    /// Returns the flags that the failure calls for.
    #[track_caller]
    pub fn fails(&self, command: &str) -> Vec<String> {
        let (ended, output) = sh(&format!("echo started; {command}"), &self.place);
        eprintln!("{} in {:?}: `{command}` {ended}: {output}", self.name(), self.place.dir);
        assert!(!ended.success() && output.contains("started"));
        self.flags(&output)
    }

    pub fn flags(&self, output: &str) -> Vec<String> {
        let denials = self.place.sandbox.as_ref().unwrap().denials(output, &self.place);
        denials.into_iter().map(|denial| denial.flag).collect()
    }
}
