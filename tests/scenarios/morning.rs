//! The morning after: questions, taking work out, a base that moved, and another clone.

mod clones;
mod git_is_the_truth;
mod questions;
mod settings;
mod sync;
mod undo;
mod walk;

use crate::support::{HONEST, PASS, Project, Ran, wait_until};
use serde_json::{Value, json};

/// Asks about `t1`, with half of its work done, until its prompt has an answer.
const ASKS: &str = r#"if [ $RALPH_TASK_ID = t1 ] && ! grep -q "The user answers" $PROMPT; then
    echo half > half.txt; printf 'A) on disk\nB) in memory\nQUESTION: Where is the cache kept?\n'; exit
fi"#;
/// Waits in `t2`'s attempt for the note `go`.
const HOLDS: &str = r#"if [ $RALPH_TASK_ID = t2 ]; then
    touch $NOTES/holds; while [ -d "$NOTES" ] && [ ! -f $NOTES/go ]; do sleep 0.05; done
fi"#;
const MODES: [&[&str]; 3] = [&[], &["--worktree"], &["--jobs", "2"]];

/// A project of `count` tasks that have all landed.
fn finished(count: usize, flags: &[&str]) -> Project {
    let project = Project::with_tasks(count);
    project.run(&project.agent(HONEST, PASS), flags).exits(0);
    project
}

/// What `ralph show` has on a task.
fn shown(project: &Project, id: &str) -> Value {
    project.ralph(&["show", "--json", "--task", id]).exits(0).json()[0].clone()
}

/// The text files on the loop's branch.
fn files(project: &Project) -> String {
    project.sh("git ls-tree --name-only ralph/prd | grep '[.]txt$' | xargs")
}

fn progress(project: &Project) -> String {
    let status = project.status();
    format!("{} {}/{}", status["status"].as_str().unwrap(), status["tasks_done"], status["tasks_total"])
}

/// Starts a detached loop whose worker does [`HOLDS`], and returns once it waits there.
fn start_held(project: &Project, worker: &str, flags: &[&str]) {
    let agent = project.agent(&format!("{worker}\n{HOLDS}\n{HONEST}"), PASS);
    Ran::from(project.loop_command("start", &agent, flags).output().unwrap()).exits(0);
    wait_until("the worker waits", || project.notes.join("holds").exists());
}

fn release(project: &Project) {
    project.sh("touch $NOTES/go");
    wait_until("the loop ends", || project.status()["status"] != "running");
}
