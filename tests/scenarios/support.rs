//! A scratch project with a home of its own, and ways to run `ralph` in it.

pub use crate::skip::runners;
use serde_json::{Value, json};
use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
    thread,
    time::{Duration, Instant},
};
use tempfile::TempDir;

/// A worker that does what [`Project::with_tasks`] asks.
pub const HONEST: &str = r#"for id in $(echo "$RALPH_TASK_ID" | tr , ' '); do echo done > "$id.txt"; done"#;
pub const PASS: &str = r#"echo '{"done": true, "reason": "it is all there"}'"#;
pub const REFUSE: &str = r#"echo '{"done": false, "reason": "the work is missing"}'"#;
/// For a test of what holds with no sandbox, or whose script acts as the user or the machine from inside a call.
pub const NO_SANDBOX: [&str; 2] = ["--sandbox", "off"];
/// Adds a line to the note `child` and stays, holding a lock on that note which [`Project::child_is_alive`] looks for.
pub const STAY: &str = r#"exec python3 -c 'import fcntl, os, time; note = open(os.environ["NOTES"] + "/child", "a"); fcntl.flock(note, fcntl.LOCK_SH); print("here", file=note, flush=True); time.sleep(600)'"#;
/// A line of `ralph.toml` that lets scripts write their notes.
pub const ALLOW_NOTES: &str = "allow-write = '~/../notes'\n";

/// The names that the browser goes by, for `needs!`.
pub const CHROMIUM: &str = "chromium|chromium-browser|google-chrome|google-chrome-stable|\
    /Applications/Chromium.app/Contents/MacOS/Chromium|/Applications/Google Chrome.app/Contents/MacOS/Google Chrome";

pub struct Project {
    scratch: TempDir,
    /// The repository. Its path has a space in it.
    pub root: PathBuf,
    /// Outside the repository, for scripts and what they note down. They know it as `$NOTES`.
    pub notes: PathBuf,
    pub home: PathBuf,
    /// More variables for every program.
    pub env: Vec<(&'static str, OsString)>,
}

pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    /// A folder that is no repository.
    pub fn folder() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let [root, notes, home] =
            ["my project", "notes", "home"].map(|name| scratch.path().canonicalize().unwrap().join(name));
        [&root, &notes, &home].iter().for_each(|dir| fs::create_dir(dir).unwrap());
        fs::write(home.join(".gitconfig"), "[user]\nname = Tester\nemail = tester@example.com\n").unwrap();
        Self { scratch, root, notes, home, env: Vec::new() }
    }

    /// A repository on `main` with these files in its one commit. With no files, it has no commit.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let project = Self::folder();
        project.git("init -q -b main");
        files.iter().for_each(|(path, text)| project.write(path, text));
        if !files.is_empty() {
            project.commit();
        }
        project
    }

    /// A `prd.json` of tasks `t1`, `t2` and so on. Each is proven by a file named after it, such as `t1.txt`.
    pub fn with_tasks(count: usize) -> Self {
        let task = |n| json!({"id": format!("t{n}"), "title": format!("Write file {n}"), "check": format!("test -f t{n}.txt")});
        Self::with_plan((1..=count).map(task).collect())
    }

    /// A `prd.json` of these tasks, open unless they say otherwise, beside some code.
    pub fn with_plan(mut tasks: Vec<Value>) -> Self {
        tasks.iter_mut().filter(|task| task["passes"].is_null()).for_each(|task| task["passes"] = json!(false));
        let plan = format!("{:#}\n", json!({"userStories": tasks}));
        Self::new(&[("prd.json", &plan), ("app.sh", "echo app\n")])
    }

    /// Puts the real test runners that `scripts/test-tools` installs within reach, and the machine's Rust toolchain.
    pub fn with_runners(mut self) -> Self {
        let runners = runners().join("bin");
        let path = std::env::var_os("PATH").unwrap();
        self.env
            .push(("PATH", std::env::join_paths([runners].into_iter().chain(std::env::split_paths(&path))).unwrap()));
        let toolchain = ["RUSTUP_HOME", "RUSTUP_TOOLCHAIN"].into_iter();
        self.env.extend(toolchain.filter_map(|name| Some((name, std::env::var_os(name)?))));
        // Go would otherwise build its standard library anew for each test.
        self.env.push(("GOCACHE", Path::new(env!("CARGO_TARGET_TMPDIR")).join("go").into()));
        self
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub fn has(&self, path: &str) -> bool {
        self.root.join(path).symlink_metadata().is_ok()
    }

    /// What a script wrote to `$NOTES/name`, or nothing.
    pub fn note(&self, name: &str) -> String {
        fs::read_to_string(self.notes.join(name)).unwrap_or_default()
    }

    /// Whether a process holds a lock on the note `child`. The id that it has in a sandbox would mean nothing here.
    pub fn child_is_alive(&self) -> bool {
        fs::File::open(self.notes.join("child")).unwrap().try_lock().is_err()
    }

    pub fn commit(&self) {
        self.sh("git add -A && git commit -qm 'By the user'");
    }

    pub fn git(&self, args: &str) -> String {
        self.sh(&format!("git {args}"))
    }

    /// Runs a shell command that must succeed, and returns its trimmed output.
    pub fn sh(&self, script: &str) -> String {
        Ran::from(self.command("sh").args(["-c", script]).output().unwrap()).exits(0).stdout.trim().to_owned()
    }

    /// The subjects of the commits since `main`, oldest first.
    pub fn landed(&self) -> Vec<String> {
        self.git("log --reverse --format=%s main..HEAD").lines().map(str::to_owned).collect()
    }

    /// The ids of the tasks that the plan has as done.
    pub fn ticked(&self) -> Vec<String> {
        let tasks = self.ralph(&["tasks", "--json"]).exits(0).json();
        let done = tasks.as_array().unwrap().iter().filter(|task| task["done"] == true);
        done.map(|task| task["id"].as_str().unwrap().to_owned()).collect()
    }

    /// An agent that runs `worker` as the worker and `judge` in every other role.
    ///
    /// Each call adds `ROLE TASK ATTEMPT` to the note `calls`, and leaves its prompt in the note `ROLE-TASK-ATTEMPT`,
    /// which the script knows as `$PROMPT`.
    pub fn agent(&self, worker: &str, judge: &str) -> String {
        let script = tempfile::Builder::new().prefix("agent").tempfile_in(&self.notes).unwrap().keep().unwrap().1;
        let text = format!(
            "echo \"$RALPH_ROLE $RALPH_TASK_ID $RALPH_ATTEMPT\" >> \"$NOTES/calls\"\n\
             PROMPT=\"$NOTES/$RALPH_ROLE-$RALPH_TASK_ID-$RALPH_ATTEMPT\"\n\
             cat > \"$PROMPT\"\n\
             if [ \"$RALPH_ROLE\" = worker ]; then\n:\n{worker}\nelse\n:\n{judge}\nfi\n"
        );
        fs::write(&script, text).unwrap();
        format!("cmd:sh {}", script.display())
    }

    /// The calls so far, such as `worker t1 2`.
    pub fn calls(&self) -> Vec<String> {
        self.note("calls").lines().map(str::to_owned).collect()
    }

    /// A program in the repository, with nothing of this machine's environment but PATH.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.root).stdin(Stdio::null()).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", &self.home).env("NOTES", &self.notes);
        command.env("TMPDIR", self.scratch.path()).env("GIT_CONFIG_NOSYSTEM", "1").envs(self.env.clone());
        command
    }

    pub fn ralph_command(&self, args: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_ralph"));
        command.args(args);
        command
    }

    pub fn ralph(&self, args: &[&str]) -> Ran {
        self.ralph_command(args).output().unwrap().into()
    }

    /// `ralph VERB` with an agent. The sandbox is on, as it is for users, and lets scripts write their notes.
    pub fn agent_command(&self, verb: &str, agent: &str) -> Command {
        let mut command = self.ralph_command(&[verb, "--agent", agent, "--allow-write"]);
        command.arg(&self.notes);
        command
    }

    /// [`Self::agent_command`] with these flags and, unless they say otherwise, no reflection.
    pub fn loop_command(&self, verb: &str, agent: &str, flags: &[&str]) -> Command {
        let mut command = self.agent_command(verb, agent);
        if !flags.contains(&"--reflect-every") {
            command.args(["--reflect-every", "0"]);
        }
        command.args(flags);
        command
    }

    pub fn run(&self, agent: &str, flags: &[&str]) -> Ran {
        self.loop_command("run", agent, flags).output().unwrap().into()
    }

    /// The first loop in `ralph status --json`.
    pub fn status(&self) -> Value {
        self.ralph(&["status", "--json"]).exits(0).json()[0].clone()
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap_or(-1), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "{text:?} is not on stdout:\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn complains(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "{text:?} is not on stderr:\n{}{}", self.stdout, self.stderr);
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// The output of `--json`.
    pub fn events(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// Waits for something that another process does. The limit is only there to end a test that has failed.
#[track_caller]
pub fn wait_until(what: &str, mut happened: impl FnMut() -> bool) {
    let began = Instant::now();
    while !happened() {
        assert!(began.elapsed() < Duration::from_secs(90), "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(20));
    }
}
