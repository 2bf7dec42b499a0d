//! Plans that could be misread in silence.

use super::JOBS;
use crate::support::{HONEST, PASS, Project};

#[test]
fn done_key_names_the_flag_that_is_read_and_ticked() {
    let plan = r#"{"tasks": [{"id": "a", "title": "A", "green": true}, {"id": "b", "title": "B", "green": false}]}"#;
    let project = Project::new(&[("prd.json", plan)]);
    project.ralph(&["tasks", "--json"]).exits(0).complains("--done-key green");
    project.run(&project.agent(HONEST, PASS), &["--done-key", "green"]).exits(0);
    assert_eq!((project.read("prd.json"), project.has("a.txt")), (plan.replace("false", "true"), false));
}

#[test]
fn a_plain_numbered_list_gets_its_boxes_from_the_command_that_is_offered() {
    let project = Project::new(&[(
        "plan.md",
        "# Plan\r\n\r\n1. One\r\n   - a detail\r\n2) Two\r\n\r\n```\r\n1. code\r\n```\r\n",
    )]);
    project.run(&project.agent(HONEST, PASS), &[]).exits(2).complains("`ralph tasks --add-boxes ");
    project.ralph(&["tasks", "--add-boxes", "plan.md"]).exits(0).says("2 open");
    assert_eq!(
        project.read("plan.md"),
        "# Plan\r\n\r\n1. [ ] One\r\n   - a detail\r\n2) [ ] Two\r\n\r\n```\r\n1. code\r\n```\r\n"
    );
    project.ralph(&["tasks", "--add-boxes"]).exits(2).complains("needs no boxes");
}

#[test]
fn an_open_box_that_is_not_read_gets_a_warning() {
    let project = Project::new(&[("plan.md", "- [ ] One\n\x1b[32m- [ ] Two\x1b[0m\n")]);
    project.run(&project.agent(HONEST, PASS), &[]).exits(0).complains("line 2 was not read as a task");
}

#[test]
fn in_a_spec_kit_plan_only_the_marked_tasks_run_side_by_side() {
    let plan = "- [ ] T001 Set up\n- [ ] T002 [P] Model\n- [ ] T003 [P] [US1] View\n- [ ] T004 Join them\n";
    let project = Project::new(&[("tasks.md", plan)]);
    let worker = format!(
        r#"echo $(ls T*.txt) > "$NOTES/$RALPH_TASK_ID"; {HONEST}
        [ $RALPH_TASK_ID != T002 ] || until [ -e "$NOTES/T003" ]; do sleep 0.05; done"#
    );
    project.run(&project.agent(&worker, PASS), &JOBS).exits(0);
    assert_eq!(
        ["T002", "T003", "T004"].map(|id| project.note(id)),
        ["T001.txt\n", "T001.txt\n", "T001.txt T002.txt T003.txt\n"]
    );
}
