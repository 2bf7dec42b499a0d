//! Work that has no plan file: `ralph do`, and tasks from a tracker.

mod number;
mod tasks;
mod trackers;

use crate::support::{HONEST, PASS, Project, REFUSE, Ran};
use serde_json::{Value, json};

fn ralph_do(project: &Project, agent: &str, args: &[&str]) -> Ran {
    project.loop_command("do", agent, args).output().unwrap().into()
}

/// The subjects of the commits that the checkout has beyond `main`, oldest first.
fn subjects(project: &Project) -> Vec<String> {
    project.git("log --reverse --format=%s main..").lines().map(str::to_owned).collect()
}

fn workers(project: &Project) -> usize {
    project.calls().iter().filter(|call| call.starts_with("worker")).count()
}
