//! Loops that the binary of commit 9edc756 stored. `scripts/stored_loops.py` says what each one went through.

use crate::support::{HONEST, PASS, Project, Ran};
use serde_json::{Value, json};
use std::{
    fs::{self, File},
    path::Path,
};

const MINE: &str = "The user's, untracked.\n";

struct Stored {
    project: Project,
    /// What the release wrote to the journal.
    events: Vec<Value>,
}

impl Stored {
    /// Unpacks a loop, gives it an honest agent, and sees that it reads as the release read it.
    fn open(name: &str) -> Self {
        let project = Project::folder();
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/scenarios/stored");
        let mut unpack = project.command("python3");
        unpack.arg(folder.join("unpack.py")).stdin(File::open(folder.join(format!("9edc756/{name}.txt"))).unwrap());
        let events = Ran::from(unpack.output().unwrap()).exits(0).events();
        fs::write(project.notes.join("agent"), project.agent(HONEST, PASS).trim_start_matches("cmd:")).unwrap();

        let status: Value = serde_json::from_str(&project.note("status.json")).unwrap();
        assert_holds(&project.status(), &status[0], "status");
        let stored = Self { project, events };
        assert_eq!(stored.log().len(), stored.events.len());
        stored
    }

    /// The loop's events, which must begin with all that the release wrote.
    fn log(&self) -> Vec<Value> {
        let log = self.project.ralph(&["log", "--json"]).exits(0).events();
        assert!(!self.events.is_empty() && log.len() >= self.events.len());
        for (now, then) in log.iter().zip(&self.events) {
            assert_holds(now, then, then["type"].as_str().unwrap());
        }
        log
    }

    /// Asserts that the log as text and the report both say this.
    #[track_caller]
    fn shows(&self, text: &str) {
        self.project.ralph(&["log"]).exits(0).says(text);
        let report = self.project.notes.join("report.html");
        self.project.ralph(&["report", "--output", report.to_str().unwrap()]).exits(0);
        assert!(self.project.note("report.html").contains(text), "{text:?} is not in the report");
    }

    /// Runs `ralph`, which must finish the plan on top of what had landed, and leave the checkout tidy.
    #[track_caller]
    fn finishes_with(&self, args: &[&str]) {
        let project = &self.project;
        let landed = project.git("rev-parse HEAD");
        project.ralph(&["verify"]).exits(0).says("test -f t1.txt");
        project.ralph(args).exits(0);

        project.git(&format!("merge-base --is-ancestor {landed} HEAD"));
        assert_eq!(project.ticked(), ["t1", "t2", "t3"]);
        assert_eq!(project.status()["status"], "completed");
        assert_eq!(self.log().iter().filter(|event| event["type"] == "commit.landed").count(), 3);
        assert_eq!((project.git("status --porcelain"), project.read("mine")), ("?? mine".into(), MINE.into()));
        assert_eq!(project.git("worktree list").lines().count(), 1);
        project.git("fsck --no-dangling");
        project.ralph(&["verify"]).exits(0).says("test -f t2.txt").says("test -f t3.txt");
    }

    /// Whether a commit that some ref reaches has this file.
    fn keeps(&self, path: &str) -> bool {
        !self.project.git(&format!("log --all --format=%h -- {path}")).is_empty()
    }
}

/// Asserts that `now` has all that `then` had. It may have more keys, since a new field breaks no reader.
#[track_caller]
fn assert_holds(now: &Value, then: &Value, path: &str) {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            for (key, then) in then {
                let path = format!("{path}.{key}");
                assert_holds(now.get(key).unwrap_or_else(|| panic!("{path} is gone")), then, &path);
            }
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            for (now, then) in now.iter().zip(then) {
                assert_holds(now, then, path);
            }
        }
        _ => assert_eq!(now, then, "{path}"),
    }
}

#[test]
fn a_finished_loop_stays_finished() {
    let stored = Stored::open("finished");
    stored.shows("Write t3");
    let head = stored.project.git("rev-parse HEAD");
    stored.finishes_with(&["run"]);
    assert_eq!(stored.project.git("rev-parse HEAD"), head);
    assert!(!stored.project.note("calls").contains("worker"));
}

#[test]
fn a_settings_file_means_what_it_meant() {
    let Stored { project, events } = Stored::open("finished");
    project.sh("rm -r .git/ralph; git switch -q main; git branch -qD ralph/prd");
    let again = project.ralph(&["run", "--json"]).exits(0).events();
    let [now, then] = [&again, &events]
        .map(|events| &events.iter().find(|event| event["type"] == "loop.started").unwrap()["settings"]);
    assert_holds(now, then, "settings");
    assert_eq!(project.landed()[0], "feat(t1): Write t1");
}

#[test]
fn a_blocked_task_stays_blocked_until_it_is_retried() {
    let stored = Stored::open("blocked");
    stored.shows("test -f t2.txt");
    stored.project.ralph(&["resume"]).exits(1).says("1 task blocked");
    assert!(stored.project.calls().is_empty() && stored.keeps("t2.half"));

    stored.project.ralph(&["retry"]).exits(0);
    stored.finishes_with(&["resume"]);
    assert_eq!(stored.project.calls(), ["worker t2 3"]);
}

#[test]
fn a_loop_killed_in_the_checkout_resumes_with_its_half_done_work() {
    let stored = Stored::open("killed");
    stored.shows("Write t2");
    assert!(!stored.project.read("prd.json").contains("false"), "the killed worker had ticked every task");
    stored.finishes_with(&["resume"]);
    assert_eq!(stored.project.calls(), ["worker t2 2", "worker t3 1"]);
    assert_eq!(stored.project.git("show HEAD:t2.half"), "half");
}

#[test]
fn a_loop_killed_with_two_jobs_at_work_resumes_and_keeps_the_work_of_both() {
    let stored = Stored::open("killed_jobs");
    stored.shows("Write t3");
    assert_eq!(stored.project.git("worktree list").lines().count(), 3);
    stored.finishes_with(&["resume"]);
    let mut calls = stored.project.calls();
    calls.sort();
    assert_eq!(calls, ["worker t2 2", "worker t3 2"]);
    assert!(stored.keeps("t2.half") && stored.keeps("t3.half"));
}

#[test]
fn a_loop_stopped_at_its_iteration_limit_goes_on_when_it_is_run_again() {
    let stored = Stored::open("limited");
    stored.shows("--max-iterations");
    stored.finishes_with(&["run"]);
    assert_eq!(stored.project.calls(), ["worker t3 1"]);
    assert_eq!(stored.project.status()["iteration"], 3);
}

#[test]
fn a_hosted_loop_takes_its_next_turn() {
    let stored = Stored::open("hosted");
    stored.shows("Write t1");
    let project = &stored.project;
    let done = || crate::hosted::done(project);
    project.write("t2.txt", "done\n");
    crate::hosted::expect(done(), "work", "Proven: Write t2");
    project.write("t3.txt", "done\n");
    crate::hosted::expect(done(), "end", "complete");

    let status = project.status();
    assert_eq!((&status["status"], &status["tasks_done"]), (&json!("completed"), &json!(3)));
    assert!(stored.log().len() > stored.events.len());
    assert_eq!(project.read(".unipi/ralph/work.md").matches("- [x]").count(), 3);
    assert_eq!([project.read("t1.txt"), project.read("mine")], ["done\n", MINE]);
    assert_eq!(project.git("log --format=%s"), "Add settings\nStart");
}

#[test]
fn a_goal_is_read_and_its_remembered_prompts_serve_the_next() {
    let stored = Stored::open("goal");
    stored.shows("Soft rain on the roof.");
    let project = &stored.project;
    project.ralph(&["memory", "list"]).exits(0).says("haiku (poetry)");
    let roles = format!(
        r#"if [ $RALPH_ROLE = feasibility ]; then echo '{{"achievable": true, "reason": "yes"}}'; else {PASS}; fi"#
    );
    let mut goal = project.agent_command("goal", &project.agent(":", &roles));
    Ran::from(goal.arg("Write a haiku about snow").output().unwrap()).exits(0);
    assert!(project.note("generator-goal-1").starts_with("You are a stored poet."));
    assert!(!project.note("calls").contains("prompts"));
}
