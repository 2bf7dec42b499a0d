//! What real projects bring: commit hooks, workspaces, services that go away, flaky tests and debris.

mod dependencies;
mod false_passes;
mod flaky;
mod leftovers;
mod outages;
mod packages;
mod plans;

use crate::support::Project;
use serde_json::{Value, json};

const ONCE: [&str; 2] = ["--max-attempts", "1"];
const JOBS: [&str; 2] = ["--jobs", "2"];

/// A project with these tasks, whose ids are `t1`, `t2` and so on, and with the real test runners at hand.
fn project_of(tasks: &[Value], files: &[(&str, &str)]) -> Project {
    let task = |(place, task): (usize, &Value)| {
        let mut whole = json!({"id": format!("t{}", place + 1), "title": "Do it", "passes": false});
        whole.as_object_mut().unwrap().extend(task.as_object().unwrap().clone());
        whole
    };
    let plan = format!("{:#}\n", json!({"userStories": tasks.iter().enumerate().map(task).collect::<Vec<_>>()}));
    let ignored = "__pycache__/\n.pytest_cache/\nnode_modules/\n.venv/\n.env\nlocal/\n";
    Project::new(&[&[("prd.json", &*plan), (".gitignore", ignored), ("app.sh", "echo app\n")], files].concat())
        .with_runners()
}

/// Tasks with no check, each of which waits for the one before.
fn in_a_row(count: usize) -> Vec<Value> {
    (0..count).map(|place| if place == 0 { json!({}) } else { json!({"dependsOn": [format!("t{place}")]}) }).collect()
}

fn worker_calls(project: &Project) -> Vec<String> {
    project.calls().iter().filter_map(|call| Some(call.strip_prefix("worker ")?.to_owned())).collect()
}

fn grade(project: &Project) -> Value {
    project.ralph(&["show", "--json"]).exits(0).json()[0]["grade"].clone()
}
