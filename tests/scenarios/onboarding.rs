//! From nothing to a good plan: `init`, `plan`, the warnings of `tasks`, and `doctor`.

mod doctor;
mod init;
mod plan;

use crate::support::Project;
use serde_json::json;

#[test]
fn tasks_shows_the_order_and_warns_on_stderr() {
    let project = Project::with_plan(vec![
        json!({"id": "a", "title": "Vague", "dependsOn": ["c"]}),
        json!({"id": "b", "title": "Long", "steps": vec!["Look"; 16], "priority": 2}),
        json!({"id": "c", "title": "Good", "check": "false", "priority": 1}),
        json!({"id": "d", "title": "Build the entire web app", "check": "false"}),
        json!({"id": "e", "title": "Vague but done", "passes": true}),
    ]);
    project.ralph(&["tasks"]).exits(0).says("Order: c, b, a, d\n");
    let ran = (project.ralph(&["tasks", "--json"]).exits(0))
        .complains("1 task with no check and no criteria:\n  a: Vague\n")
        .complains("too big for one attempt:\n  b: Long (16 steps and criteria)\n  d: Build the entire web app (")
        .complains("1 task with the same check as an earlier one:\n  d: ");
    assert_eq!(ran.json().as_array().unwrap().len(), 5);
    assert_eq!(Project::with_tasks(2).ralph(&["tasks"]).exits(0).stderr, "");
}
