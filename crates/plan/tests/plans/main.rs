//! Plans as people keep them, through the public interface.

mod adding;
mod data;
mod doubts;
mod finding;
mod markdown;
mod ordering;
mod properties;
mod refusals;

use ralph_plan::{Plan, Status};
use std::path::Path;

#[track_caller]
fn read(name: &str, text: &str) -> Plan {
    read_as(name, text, None)
}

#[track_caller]
fn read_as(name: &str, text: &str, choice: Option<&str>) -> Plan {
    Plan::parse(Path::new(name), text, choice).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// The cause and the hint.
#[track_caller]
fn refusal(name: &str, text: &str) -> String {
    match Plan::parse(Path::new(name), text, None) {
        Ok(plan) => panic!("read as {}", outline(&plan)),
        Err(error) => format!("{} {}", error.cause, error.hint),
    }
}

/// Each task as `id title`, with `+` before the done and `-` before the skipped.
fn outline(plan: &Plan) -> String {
    let tasks = plan.tasks.iter().map(|task| {
        let sign = match task.status {
            Status::Open => "",
            Status::Done => "+",
            Status::Skipped => "-",
        };
        format!("{sign}{} {}", task.id, task.title)
    });
    tasks.collect::<Vec<_>>().join("; ")
}

/// Asserts one change of a flag, written into the text as `«before→after»`.
#[track_caller]
fn assert_change(name: &str, id: &str, done: bool, marked: &str) {
    let (mut before, mut after) = (String::new(), String::new());
    for part in marked.split(['«', '»']) {
        let (old, new) = part.split_once('→').unwrap_or((part, part));
        before += old;
        after += new;
    }
    let changed = read(name, &before).with_done(id, done).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(changed.text(), after);
}

fn next(plan: &Plan) -> Vec<&str> {
    ralph_plan::order(&plan.tasks).iter().map(|task| task.id.as_str()).collect()
}
