use super::History;
use serde_json::{Value, json};

fn after(events: impl IntoIterator<Item = Value>) -> History {
    let mut history = History::default();
    for mut event in events {
        event["at"] = json!("2026-01-01T00:00:00Z");
        history.apply(&serde_json::from_value(event).unwrap());
    }
    history
}

fn started(iteration: u32, job: u32) -> Value {
    json!({"type": "attempt.started", "job": job, "iteration": iteration, "tasks": [], "number": 1, "agent": "a", "escalated": false})
}

fn gate(name: &str, kind: &str, job: u32, attempt: Option<u32>) -> Value {
    json!({"type": "gate.finished", "job": job, "attempt": attempt, "gate": kind, "name": name, "passed": true, "tree": "t", "key": "k", "seconds": 1.0, "output": ""})
}

fn gates_of(history: &History, iteration: u32) -> Vec<&str> {
    history.attempts.get(iteration).unwrap().gates.iter().map(|gate| &*gate.name).collect()
}

#[test]
fn a_gate_belongs_to_the_attempt_that_it_names() {
    let history = after([started(1, 1), started(2, 2), gate("named", "check", 2, Some(1))]);
    assert_eq!((gates_of(&history, 1), gates_of(&history, 2)), (vec!["named"], vec![]));
}

#[test]
fn a_gate_that_names_no_attempt_goes_by_its_job_or_by_the_tree_that_the_queue_merged() {
    let history = after([
        started(1, 1),
        gate("before any work", "precheck", 1, None),
        gate("in the job", "check", 1, None),
        json!({"type": "job.finished", "iteration": 1}),
        json!({"type": "queue.merged", "iteration": 1, "on": [], "tree": "t"}),
        gate("in the queue", "check", 2, None),
    ]);
    assert_eq!(gates_of(&history, 1), ["in the job", "in the queue"]);
}
