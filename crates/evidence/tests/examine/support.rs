//! A real project with real test runners, and the caller's part of an examination.

pub use crate::skip::runners;
use ralph_error::Result;
use ralph_evidence::{Blob, Check, Command, Examiner, Exit, FileChange, Findings, Host, Mode, Outcome, Work};
use ralph_runners::{Hooks, Request};
use std::{
    cell::RefCell,
    ffi::OsString,
    fs,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{self, Stdio},
    thread,
    time::{Duration, Instant},
};
use tempfile::TempDir;

pub struct Project {
    folder: TempDir,
    pub root: PathBuf,
    pub env: Vec<(OsString, OsString)>,
    pub probe: Duration,
    pub unprotected: &'static str,
    pub own: bool,
    command: String,
    hooks: Hooks,
    /// The commands of the last examination, but for git's.
    runs: RefCell<Vec<String>>,
}

impl Project {
    pub fn new(command: &str, files: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().expect("a temporary folder");
        let base = folder.path().canonicalize().expect("it exists");
        let path = format!("{}:{}", runners().join("bin").display(), std::env::var("PATH").unwrap_or_default());
        let kept = ["HOME", "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"];
        let mut env: Vec<_> = std::env::vars_os().filter(|(name, _)| kept.iter().any(|kept| name == kept)).collect();
        env.extend([("PATH".into(), path.into()), ("GIT_CONFIG_GLOBAL".into(), "/dev/null".into())]);
        let project = Self {
            root: base.join("project"),
            env,
            probe: Duration::ZERO,
            unprotected: "",
            own: false,
            command: command.to_owned(),
            hooks: Hooks::install(&base.join("hooks")).expect("the hooks are written"),
            runs: RefCell::default(),
            folder,
        };
        project.write(&[(".gitignore", "__pycache__/\n.pytest_cache/\ntarget/\nCargo.lock\nnode_modules\n*.local\n")]);
        project.write(files);
        project.sh("git init -q");
        project.commit();
        project
    }

    /// An empty text deletes the file.
    pub fn write(&self, files: &[(&str, &str)]) {
        for (path, text) in files {
            let path = self.root.join(path);
            fs::create_dir_all(path.parent().expect("it is in the project")).expect("the folder is made");
            if text.is_empty() { fs::remove_file(path) } else { fs::write(path, text) }.expect("the file is written");
        }
    }

    pub fn sh(&self, script: &str) -> String {
        let output = self.shell(script, &self.root).output().expect("sh starts");
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    /// Makes the change, examines it and commits it.
    pub fn examine(&self, files: &[(&str, &str)]) -> Findings {
        let before = self.check();
        self.write(files);
        // Python takes old bytecode for good if its source has the same size and second.
        self.sh("find . -name __pycache__ -prune -exec rm -r {} +; git add -A");
        let checks =
            [Check { command: self.command.clone(), own: self.own, before: Some(before), after: self.check() }];
        let files: Vec<FileChange> = files.iter().map(|(path, _)| self.change(path)).collect();
        let work = Work {
            root: &self.root,
            dir: Path::new(""),
            files: &files,
            checks: &checks,
            unprotected: &|path| path == Path::new(self.unprotected),
            env: &self.env,
            reports: &[],
            timeout: Duration::from_secs(300),
            probe: self.probe,
        };
        let listing = "find . -path ./.git -prune -o -type f -exec cksum {} + | sort";
        let checkout = self.sh(listing);
        self.runs.take();
        let examiner = Examiner::new(self.root.with_file_name("examiner"), self.hooks.clone());
        let findings = examiner.examine(&work, self).expect("the examination ends");
        assert_eq!(self.sh(listing), checkout, "the checkout is only read");
        self.commit();
        findings
    }

    pub fn runs(&self) -> usize {
        self.runs.borrow().len()
    }

    fn commit(&self) {
        self.sh("git add -A && git -c user.name=T -c user.email=t@example.com commit -q --allow-empty -m work");
    }

    fn change(&self, path: &str) -> FileChange {
        let blob = |name: String| {
            let output = self.shell(&format!("git show {name}"), &self.root).output().expect("sh starts");
            output.status.success().then_some(Blob { bytes: output.stdout, mode: Mode::File })
        };
        FileChange { path: path.into(), old: blob(format!("HEAD:{path}")), new: blob(format!(":{path}")) }
    }

    fn check(&self) -> Outcome {
        let request =
            Request { root: &self.root, out_dir: self.folder.path(), env: &self.env, only: None, reports: &[] };
        let recording = self.hooks.record(request).expect("the recording starts");
        let started = Instant::now();
        let output = self.shell(&self.command, &self.root).envs(recording.env()).output().expect("sh starts");
        println!("{}{}", String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        assert_ne!(output.status.code(), Some(127), "a test runner is missing: run scripts/test-tools");
        Outcome { passed: output.status.success(), took: started.elapsed(), results: recording.finish() }
    }

    fn shell(&self, script: &str, dir: &Path) -> process::Command {
        let mut command = process::Command::new("sh");
        command.args(["-c", script]).current_dir(dir).env_clear().envs(self.env.clone()).stdin(Stdio::null());
        command
    }

    fn listed(&self, options: &str) -> Vec<PathBuf> {
        self.sh(&format!("git ls-files -z {options}")).split_terminator('\0').map(PathBuf::from).collect()
    }
}

impl Host for Project {
    fn files(&self) -> Result<Vec<PathBuf>> {
        Ok(self.listed(""))
    }

    fn ignored(&self) -> Result<Vec<PathBuf>> {
        Ok(self.listed("--others --ignored --exclude-standard --directory"))
    }

    fn run(&self, command: &Command) -> Result<Exit> {
        if !command.text.contains("git clone") {
            self.runs.borrow_mut().push(command.text.to_owned());
        }
        let mut shell = self.shell(command.text, &command.root.join(command.dir));
        shell.envs(command.env.iter().cloned()).process_group(0).stdout(Stdio::null()).stderr(Stdio::null());
        let (mut child, started) = (shell.spawn()?, Instant::now());
        while started.elapsed() < command.limit {
            if let Some(status) = child.try_wait()? {
                return Ok(if status.success() { Exit::Passed } else { Exit::Failed });
            }
            thread::sleep(Duration::from_millis(10));
        }
        self.sh(&format!("kill -9 -{}", child.id()));
        child.wait()?;
        Ok(Exit::TimedOut)
    }
}
