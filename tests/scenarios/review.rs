//! `--review` and `--acceptance`.

use crate::support::{HONEST, PASS, Project, REFUSE};
use serde_json::json;

/// A model gate that refuses the first attempt with `reason`, and passes the next.
fn refuses_once(reason: &str) -> String {
    format!(r#"if [ $RALPH_ATTEMPT = 1 ]; then echo '{{"done": false, "reason": "{reason}"}}'; else {PASS}; fi"#)
}

#[test]
fn a_rejection_reaches_the_next_attempt_and_the_second_review_reads_only_what_changed() {
    let project = Project::with_tasks(1);
    let worker = "echo first-draft > t1.txt; if [ $RALPH_ATTEMPT = 2 ]; then echo the-mend > mend.txt; fi";
    let agent = project.agent(worker, &format!("echo x >> app.sh; echo x > junk; {}", refuses_once("no error path")));
    project.run(&agent, &["--review"]).exits(0).says("the reviewer refused: no error path");

    assert_eq!(project.calls(), ["worker t1 1", "reviewer t1 1", "worker t1 2", "reviewer t1 2"]);
    assert!(project.note("reviewer-t1-1").contains("+first-draft"));
    assert!(project.note("worker-t1-2").contains("no error path"));
    let second = project.note("reviewer-t1-2");
    assert!(second.contains("no error path") && second.contains("+the-mend") && second.contains("+1 -0 t1.txt"));
    assert!(!second.contains("first-draft"), "{second}");
    assert_eq!((project.read("app.sh").as_str(), project.has("junk")), ("echo app\n", false));
    assert!(project.git("log -1 --format=%B").contains("Ralph-Reviewer: cmd:sh"));
}

#[test]
fn work_that_the_reviewer_never_accepts_is_blocked() {
    let project = Project::with_tasks(1);
    let reviewer = project.agent("", REFUSE);
    project.run(&project.agent(HONEST, PASS), &["--reviewer", &reviewer]).exits(1).says("blocked");
    assert!(!project.has("t1.txt") && project.ticked().is_empty());
}

#[test]
fn the_judges_pass_stands_while_the_files_are_the_same_and_is_no_review() {
    let project = Project::with_plan(vec![json!({"id": "t1", "title": "Write it"})]);
    let gates = format!("if [ $RALPH_ROLE = judge ]; then {PASS}; else {}; fi", refuses_once("look again"));
    project.run(&project.agent(HONEST, &gates), &["--review"]).exits(0);
    assert_eq!(project.calls(), ["worker t1 1", "judge t1 1", "reviewer t1 1", "worker t1 2", "reviewer t1 2"]);
}

#[test]
fn a_review_starts_afresh_for_each_task_and_never_sees_red_work() {
    let project = Project::with_tasks(2);
    let worker = format!("if [ $RALPH_ATTEMPT = 1 ]; then echo x >> app.sh; else {HONEST}; fi");
    project.run(&project.agent(&worker, PASS), &["--review"]).exits(0);
    let reviews: Vec<_> = project.calls().into_iter().filter(|call| call.starts_with("reviewer")).collect();
    assert_eq!(reviews, ["reviewer t1 2", "reviewer t2 2"]);
    assert!(!project.note("reviewer-t2-2").contains("earlier review"));
}

#[test]
fn an_oversized_diff_is_summed_up_with_the_files_to_read() {
    let project = Project::with_tasks(1);
    project.run(&project.agent("seq 40000 > t1.txt; echo small > z.txt", PASS), &["--review"]).exits(0);
    let prompt = project.note("reviewer-t1-1");
    assert!(prompt.contains("too large to show") && prompt.contains("+40000 -0 t1.txt\n+1 -0 z.txt"), "{prompt}");
    assert!(prompt.contains("+small") && prompt.len() < 65_000);
}

#[test]
fn unmet_acceptance_criteria_become_a_task_and_a_pass_is_paid_for_once() {
    let project = Project::with_tasks(2);
    let judge =
        format!(r#"if [ -f acceptance.txt ]; then {PASS}; else echo '{{"done": false, "reason": "no manual"}}'; fi"#);
    let (agent, flags) = (project.agent(HONEST, &judge), ["--acceptance", "There is a manual", "--no-judge"]);
    project.run(&agent, &flags).exits(0);
    project.run(&agent, &flags).exits(0);

    let acceptance = ["judge acceptance 1", "worker acceptance 1", "judge acceptance 1"];
    assert_eq!(project.calls()[2..], acceptance);
    let (asked, told) = (project.note("judge-acceptance-1"), project.note("worker-acceptance-1"));
    assert!(asked.contains("There is a manual") && asked.contains("b/t1.txt") && asked.contains("b/t2.txt"));
    assert!(!asked.contains("b/activity.md"));
    assert!(told.contains("There is a manual") && told.contains("no manual"));
    assert_eq!(project.landed(), ["Write file 1", "Write file 2", "Meet the acceptance criteria"]);
}

#[test]
fn acceptance_criteria_that_fail_or_cannot_be_verified_never_exit_0() {
    let project = Project::with_tasks(1);
    project.run(&project.agent(HONEST, REFUSE), &["--acceptance", "It is fast"]).exits(1).says("blocked  acceptance");
    assert_eq!(project.git("status --porcelain"), "");

    let project = Project::with_tasks(1);
    let unsure = r#"echo '{"done": false, "unverifiable": true, "reason": "needs a phone"}'"#;
    let ran = project.run(&project.agent(HONEST, unsure), &["--acceptance", "It looks right"]);
    ran.exits(1).says("a person must verify the acceptance criteria: needs a phone");
}
