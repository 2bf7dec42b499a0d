//! A project in a temporary folder, whose checks are recorded.

use crate::skip::runners;
use ralph_runners::{Hooks, Request, Results, Selection};
use std::{
    env,
    ffi::OsString,
    fs,
    path::PathBuf,
    process::{Command, Output},
};
use tempfile::TempDir;

fn path() -> OsString {
    let given = env::var_os("PATH").unwrap_or_default();
    env::join_paths([runners().join("bin")].into_iter().chain(env::split_paths(&given))).expect("a PATH")
}

pub struct Project {
    scratch: TempDir,
    pub root: PathBuf,
    pub env: Vec<(OsString, OsString)>,
    pub reports: Vec<String>,
}

pub struct Ran {
    pub code: i32,
    pub output: String,
    pub results: Results,
}

impl Project {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let scratch = tempfile::Builder::new().prefix("with space").tempdir().expect("a folder");
        let root = scratch.path().canonicalize().expect("a real path").join("project");
        let kept = ["HOME", "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "GOCACHE"];
        let mut env: Vec<_> = env::vars_os().filter(|(name, _)| kept.iter().any(|kept| name == kept)).collect();
        env.extend([("PATH".into(), path()), ("PYTHONDONTWRITEBYTECODE".into(), "1".into())]);
        fs::create_dir(&root).expect("the root");
        let project = Self { scratch, root, env, reports: Vec::new() };
        for (name, text) in files {
            project.write(name, text);
        }
        project
    }

    pub fn with_node_modules(self) -> Self {
        std::os::unix::fs::symlink(runners().join("node_modules"), self.root.join("node_modules")).expect("a link");
        self
    }

    pub fn write(&self, name: &str, text: &str) {
        let path = self.root.join(name);
        fs::create_dir_all(path.parent().expect("a parent")).expect("a folder");
        fs::write(path, text).expect("a file");
    }

    pub fn files(&self) -> Vec<PathBuf> {
        let files = walkdir::WalkDir::new(&self.root).sort_by_file_name().into_iter().flatten();
        let files = files.filter(|entry| entry.file_type().is_file());
        files.map(|entry| entry.path().strip_prefix(&self.root).expect("a path inside").to_owned()).collect()
    }

    pub fn unrecorded(&self, command: &str) -> Ran {
        Ran::of(self.shell(command, Vec::new()), Results::default())
    }

    pub fn run(&self, command: &str) -> Ran {
        self.record(command, None)
    }

    pub fn run_only(&self, command: &str, files: &[&str], names: &[&str]) -> Ran {
        let files = files.iter().map(PathBuf::from).collect();
        self.record(command, Some(&Selection { files, names: names.iter().map(|name| (*name).to_owned()).collect() }))
    }

    /// Runs the one runner that `ran` started, here.
    pub fn replay(&self, ran: &Ran) -> Ran {
        assert_eq!(ran.results.invocations.len(), 1, "{}", ran.output);
        self.run(&ran.results.invocations[0].command(&self.root))
    }

    fn record(&self, command: &str, only: Option<&Selection>) -> Ran {
        let hooks = Hooks::install(&self.scratch.path().join("hooks")).expect("hooks");
        let out_dir = &self.scratch.path().join("out");
        let request = Request { root: &self.root, out_dir, env: &self.env, only, reports: &self.reports };
        let recording = hooks.record(request).expect("a recording");
        Ran::of(self.shell(command, recording.env()), recording.finish())
    }

    fn shell(&self, command: &str, more: Vec<(OsString, OsString)>) -> Output {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", command]).current_dir(&self.root).env_clear().envs(self.env.clone()).envs(more);
        shell.output().expect("a shell")
    }
}

impl Ran {
    fn of(output: Output, results: Results) -> Self {
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        Self { code: output.status.code().unwrap_or(-1), output: text, results }
    }

    /// Compares, in any order, a line for each test and for each file that did not load.
    #[track_caller]
    pub fn assert(&self, expected: &[&str]) -> &Self {
        let tests = self.results.tests.iter().map(|test| format!("{:?} {}", test.status, test.name));
        let unloaded = self.results.unloaded.iter();
        let unloaded =
            unloaded.map(|one| format!("{} {}", if one.missing { "Lacking" } else { "Broken" }, one.path.display()));
        let (mut found, mut expected): (Vec<_>, _) = (tests.chain(unloaded).collect(), expected.to_vec());
        found.sort();
        expected.sort();
        assert_eq!(found, expected, "{}\n{:#?}", self.output, self.results.unloaded);
        self
    }

    #[track_caller]
    pub fn ends(&self, code: i32, complete: bool) -> &Self {
        assert_eq!((self.code, self.results.complete), (code, complete), "{}", self.output);
        self
    }

    #[track_caller]
    pub fn prints(&self, text: &str) -> &Self {
        assert!(self.output.contains(text), "no {text:?} in:\n{}", self.output);
        self
    }

    /// The file and the path of the test whose name ends with `name`.
    pub fn place(&self, name: &str) -> String {
        let test = self.results.tests.iter().find(|test| test.name.ends_with(name)).expect("the test");
        format!("{} {}", test.file.as_ref().expect("a file").display(), test.path.join(","))
    }

    /// The output without its numbers, among which are times.
    pub fn words(&self) -> Vec<String> {
        // Packages finish in any order, and other tests may hold cargo's lock.
        let lines = self.output.lines().filter(|line| !line.contains("waiting for file lock"));
        let mut lines: Vec<String> = lines.map(|line| line.replace(|c: char| c.is_ascii_digit(), "")).collect();
        lines.sort();
        lines
    }
}
