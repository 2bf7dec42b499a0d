//! Tasks with no check, on projects with real test runners: the grade that each gets, and what is refused.

mod existing_tests;
mod held_out;
mod new_tests;
mod red_suite;
mod runners;
mod views;

use crate::support::{Project, Ran};
use serde_json::{Value, json};
use std::fs;

const ONCE: [&str; 2] = ["--max-attempts", "1"];

const CALC: &str = "def double(n):\n    return n * 2\n\n\ndef half(n):\n    return n // 2\n";
const MENDED: &str = "def double(n):\n    return n * 2\n\n\ndef half(n):\n    return n / 2\n";
const TESTS: &str = "import calc\n\n\ndef test_double():\n    assert calc.double(2) == 4\n";
const TEST_HALF: &str = "\n\ndef test_half():\n    assert calc.half(3) == 1.5\n";
const HALF: &str = "tests/test_calc.py::test_half";
const FILE: &str = "tests/test_calc.py";

type Files<'a> = &'a [(&'a str, &'a str)];

/// A project with these tasks, whose ids are `t1`, `t2` and so on.
fn project_of(tasks: &[Value], files: Files) -> Project {
    let task = |(place, task): (usize, &Value)| {
        let mut whole = json!({"id": format!("t{}", place + 1), "title": "Halve exactly", "passes": false});
        whole.as_object_mut().unwrap().extend(task.as_object().unwrap().clone());
        whole
    };
    let plan = format!("{:#}\n", json!({"userStories": tasks.iter().enumerate().map(task).collect::<Vec<_>>()}));
    let ignored = "__pycache__/\n.pytest_cache/\ntarget/\nnode_modules\nCargo.lock\nreport.xml\n";
    Project::new(&[&[("prd.json", &*plan), (".gitignore", ignored)], files].concat()).with_runners()
}

/// A Python project whose `half` is wrong, with one task.
fn calc(task: Value, tests: &str) -> Project {
    project_of(&[task], &[("calc.py", CALC), (FILE, tests)])
}

/// A script that writes these files. An empty text deletes one.
fn writes(project: &Project, files: Files) -> String {
    let step = |(path, text): &(&str, &str)| {
        if text.is_empty() {
            return format!("rm -f {path}\n");
        }
        let staged = tempfile::NamedTempFile::new_in(&project.notes).unwrap().keep().unwrap().1;
        fs::write(&staged, text).unwrap();
        format!("mkdir -p $(dirname {path}); cat {} > {path}\n", staged.display())
    };
    files.iter().map(step).collect()
}

/// One attempt that writes these files.
fn attempt(project: &Project, files: Files, judge: &str, flags: &[&str]) -> Ran {
    project.run(&project.agent(&writes(project, files), judge), &[flags, &ONCE].concat())
}

/// What `ralph show` has on a task.
fn shown(project: &Project, id: &str) -> Value {
    let all = project.ralph(&["show", "--json"]).exits(0).json();
    all.as_array().unwrap().iter().find(|task| task["id"] == id).unwrap().clone()
}

fn grade(project: &Project) -> Value {
    shown(project, "t1")["grade"].clone()
}
