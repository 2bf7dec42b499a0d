//! Eight jobs on one budget, with a Claude Code that spends no more than it is handed.

use crate::support::Project;
use serde_json::json;

const CLAUDE: &str = r#"#!/usr/bin/env python3
import json, os, sys, time
sys.stdin.read()
role, task = os.environ["RALPH_ROLE"], os.environ["RALPH_TASK_ID"]
costs = json.load(open(os.environ["NOTES"] + "/costs"))
cost, seconds = costs.get(task if role == "worker" and task in costs else role)
handed = float(sys.argv[sys.argv.index("--max-budget-usd") + 1])
time.sleep(seconds)
result = {"type": "result", "subtype": "success", "result": '{"done": true, "reason": "fine"}', "total_cost_usd": cost}
if cost > handed:
    result |= {"subtype": "error_max_budget_usd", "is_error": True, "total_cost_usd": handed}
elif role == "worker":
    open(task + ".txt", "w").write("done")
print(json.dumps(result))
"#;

/// `costs` gives the dollars and the seconds of a call, by its role or its task. Returns what was done and spent.
fn run(tasks: usize, costs: serde_json::Value, flags: &[&str], code: i32) -> (usize, f64) {
    let project = Project::with_tasks(tasks);
    std::fs::write(project.notes.join("fake"), CLAUDE).unwrap();
    std::fs::write(project.notes.join("costs"), costs.to_string()).unwrap();
    project.sh("chmod +x $NOTES/fake");
    project
        .write("ralph.toml", &format!("[agents.fake]\nuse = 'claude'\nprogram = '{}/fake'\n", project.notes.display()));
    project.run("fake", &[&["--jobs", "8"], flags].concat()).exits(code);
    (project.ticked().len(), project.status()["cost_usd"].as_f64().unwrap())
}

#[test]
fn reviewers_are_not_each_handed_all_that_is_left() {
    let (done, spent) = run(8, json!({"worker": [0.1, 0], "reviewer": [5, 0.5]}), &["--review", "--max-cost", "8"], 3);
    assert!(done == 1 && spent < 8.01, "{done} done for ${spent}");
}

#[test]
fn what_calls_in_flight_were_promised_is_set_aside() {
    let long = json!([100, 3]);
    let costs = json!({"worker": [0.25, 0], "t1": long, "t2": long, "t3": long, "t4": long});
    let (done, spent) = run(30, costs, &["--max-cost", "8"], 3);
    assert!(done >= 4 && (7.99..8.01).contains(&spent), "{done} done for ${spent}");
}

#[test]
fn a_call_that_needs_more_than_its_share_waits_for_it() {
    let (done, spent) = run(16, json!({"worker": [0.1, 0], "t1": [7, 0]}), &["--max-cost", "10"], 0);
    assert!(done == 16 && spent < 10.0, "{done} done for ${spent}");
}

#[test]
fn jobs_that_have_no_task_take_no_share() {
    assert_eq!(run(2, json!({"worker": [4, 0.5]}), &["--max-cost", "10"], 0), (2, 8.0));
}
