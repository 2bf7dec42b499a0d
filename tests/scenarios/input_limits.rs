//! Input that is past a limit, or that no program could take, is refused by name before anything is spent.

use crate::support::{HONEST, PASS, Project};
use serde_json::json;

#[test]
fn a_plan_of_too_many_tasks_is_refused_within_bounded_memory() {
    let project = Project::folder();
    let plans = [
        ("plan.md", "- [ ] task one\n".repeat(1_000_000)),
        ("plan.md", "- [ ] a\n".repeat(100_001)),
        ("plan.json", format!("[{}{{}}]", r#"{"title":"a"},"#.repeat(1_000_000))),
        ("plan.json", format!("[{}]", [r#"{"title":"a"}"#; 100_001].join(","))),
        ("plan.yaml", "- title: a\n".repeat(100_001)),
    ];
    for (name, text) in plans {
        project.write(name, &text);
        let limited = format!("ulimit -d 400000; '{}' tasks {name} 2>&1; echo $?", env!("CARGO_BIN_EXE_ralph"));
        let said = project.sh(&limited);
        assert!(said.contains("Split it") && said.ends_with("\n2"), "{said:.300}");
    }
}

#[test]
fn a_value_that_no_program_can_take_is_named() {
    let cases = [
        (json!({"check": "true\0"}), "check holds a NUL"),
        (json!({"id": "a\0b"}), "id holds a NUL"),
        (json!({"check": format!(": {}", "x".repeat(200_000))}), "check is over"),
    ];
    for (mut task, cause) in cases {
        task["title"] = json!("A task");
        let project = Project::with_plan(vec![task]);
        project.run(&project.agent(HONEST, PASS), &[]).exits(2).complains(cause);
        assert!(project.calls().is_empty());
    }
    let project = Project::with_tasks(1);
    let agent = project.agent(HONEST, PASS);
    project.run(&agent, &["--branch", "a..b"]).exits(2).complains("a..b");
    project.run(&agent, &["--prompt", "/dev/zero"]).exits(2).complains("over 1 MB");
    project.write("ralph.toml", "check = [\"true\\u0000\"]\n");
    project.run(&agent, &[]).exits(2).complains("`check` holds a NUL");
    assert!(project.calls().is_empty());
}

#[test]
fn a_nul_in_a_title_does_not_stop_its_commit() {
    let project = Project::with_plan(vec![json!({"id": "t1", "title": "A\0task", "check": "test -f t1.txt"})]);
    project.run(&project.agent(HONEST, PASS), &[]).exits(0);
    assert_eq!(project.landed(), ["A task"]);
}
