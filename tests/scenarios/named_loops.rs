//! Loops that are started, steered and put away by name.

use crate::support::{HONEST, PASS, Project, Ran, wait_until};
use serde_json::json;

/// An honest worker that first waits for the note `go`.
fn patient(project: &Project) -> String {
    project.agent(
        &format!("touch started; until [ -e $NOTES/go ] || [ ! -d $NOTES ]; do sleep 0.05; done; {HONEST}"),
        PASS,
    )
}

fn start(project: &Project, flags: &[&str]) {
    Ran::from(project.loop_command("start", &patient(project), flags).output().unwrap()).exits(0).says("Detached");
    wait_until("the agent is called", || !project.calls().is_empty());
}

fn go_until(project: &Project, status: &str) {
    project.sh("touch $NOTES/go");
    wait_until("the loop stops", || project.status()["status"] != "running");
    assert_eq!(project.status()["status"], status, "{}", project.ralph(&["log"]).stdout);
}

#[test]
fn a_detached_loop_stops_after_its_attempt_and_resumes_detached_with_its_settings() {
    let project = Project::with_tasks(3);
    start(&project, &["prd.json", "--commit-subject", "night: {id}"]);
    assert_eq!(project.status()["status"], "running");
    project.ralph(&["stop"]).exits(0);
    go_until(&project, "paused");
    let status = project.status();
    assert_eq!(
        [&status["iteration"], &status["tasks_done"], &status["tasks_total"], &status["cost_usd"]],
        [&json!(1), &json!(1), &json!(3), &json!(null)]
    );

    project.ralph(&["resume"]).exits(0).says("Detached");
    project.ralph(&["log", "--follow"]).exits(0).says("stopped by `ralph stop`").says("Done: every task");
    assert_eq!(project.landed(), ["night: t1", "night: t2", "night: t3"]);
}

#[test]
fn stop_now_ends_a_foreground_run_with_4_and_keeps_the_work() {
    let project = Project::with_tasks(1);
    let mut run =
        project.loop_command("run", &patient(&project), &[]).stdout(std::process::Stdio::null()).spawn().unwrap();
    wait_until("the agent works", || project.has("started"));
    project.ralph(&["stop", "prd", "--now"]).exits(0);
    assert_eq!(run.wait().unwrap().code(), Some(4));
    assert!(project.has("started"));
}

#[test]
fn start_reports_what_is_wrong_before_it_detaches() {
    let project = Project::with_tasks(1);
    project.write("app.sh", "mine");
    Ran::from(project.loop_command("start", "cmd:true", &["prd"]).output().unwrap()).exits(2).complains("uncommitted");
}

#[test]
fn start_with_a_new_name_writes_a_task_file_that_clean_all_removes() {
    let project = Project::with_tasks(1);
    project.ralph(&["start", "docs"]).exits(0).says(".ralph/docs.md");
    Ran::from(project.loop_command("start", "cmd:true", &["docs"]).output().unwrap()).exits(2).complains("no tasks");

    project.write(
        ".ralph/docs.md",
        &project.read(".ralph/docs.md").replace("## Checklist\n", "## Checklist\n\n- [ ] Write\n"),
    );
    start(&project, &["docs"]);
    go_until(&project, "completed");
    project.run(&project.agent(HONEST, PASS), &["prd.json"]).exits(0);
    project.ralph(&["clean", "--all"]).exits(0).says("docs, prd");
    assert!(!project.has(".ralph/docs.md") && project.has("prd.json"));
}

#[test]
fn a_running_loop_takes_a_task_a_note_and_an_edited_plan() {
    let project = Project::with_tasks(2);
    start(&project, &["prd.json"]);
    project.write("prd.json", &project.read("prd.json").replace("Write file 2", "Reworded").replace("false", "true"));
    project.ralph(&["reload"]).exits(0).says("changed t2: Reworded").says("no gate proved them");
    project.ralph(&["add", "One more", "--check", "test -f t3.txt"]).exits(0);
    project.ralph(&["steer", "prd", "Use tabs"]).exits(0);
    go_until(&project, "completed");

    assert_eq!(project.landed(), ["Write file 1", "Reworded", "One more"]);
    assert!(project.note("worker-t2-1").contains("Use tabs") && !project.note("worker-t1-1").contains("Use tabs"));
    assert_eq!((project.ticked().len(), project.git("status --porcelain")), (3, String::new()));
}

#[test]
fn an_edit_to_the_plan_that_was_put_back_is_one_reload_away() {
    let project = Project::with_tasks(2);
    start(&project, &["prd.json", "--max-iterations", "1"]);
    project.write("prd.json", &project.read("prd.json").replace("Write file 2", "Reworded"));
    go_until(&project, "paused");
    assert!(!project.read("prd.json").contains("Reworded"));

    project.ralph(&["log"]).says("An edit to the plan was put back (changed t2: Reworded)");
    project.ralph(&["reload"]).exits(0);
    assert!(project.read("prd.json").contains("Reworded"));
    assert_eq!(project.ticked(), ["t1"]);
}

#[test]
fn a_blocked_task_stays_blocked_until_it_is_retried() {
    let project = Project::with_tasks(1);
    project.run(&project.agent("echo 'BLOCKED: no key'", PASS), &[]).exits(1);
    project.ralph(&["status"]).says("blocked").says("no key");
    project.run(&project.agent(HONEST, PASS), &[]).exits(1);
    project.ralph(&["retry", "t9"]).exits(2).complains("t1");
    project.ralph(&["retry", "prd", "t1"]).exits(0);
    project.ralph(&["resume"]).exits(0);
    project.ralph(&["add", "More"]).exits(0);
    assert_eq!(project.status()["status"], "paused");
    project.ralph(&["resume"]).exits(0).says("2 of 2");
}

#[test]
fn a_second_loop_needs_a_worktree_and_leaves_the_checkout_alone() {
    let project = Project::with_tasks(1);
    project.sh("printf -- '- [ ] Other\\n  - check: `test -f 1.txt -a -f deps`\\n' > other.md; git add -A; git commit -qm other");
    start(&project, &["prd.json"]);
    let agent = project.agent(HONEST, PASS);
    project.run(&agent, &["other.md"]).exits(2).complains("the loop prd is already running");
    project.run(&agent, &["prd.json"]).exits(2).complains("the loop prd is running");
    project.run(&agent, &["other.md", "--worktree", "--setup", "touch deps"]).exits(0);
    go_until(&project, "completed");

    assert_eq!(project.git("diff --name-only main ralph/other"), "1.txt\nactivity.md\nother.md");
    assert_eq!((project.landed(), project.git("worktree list").lines().count()), (vec!["Write file 1".to_owned()], 1));
}

#[test]
fn a_worktree_loop_resumes_while_the_user_keeps_working() {
    let project = Project::with_tasks(2);
    project.write("app.sh", "mine\n");
    let agent = project.agent(HONEST, PASS);
    project.run(&agent, &["--worktree", "--setup", "false"]).exits(2).complains("--setup");
    project.run(&agent, &["--worktree", "--max-iterations", "1"]).exits(3);
    project.commit();
    project.ralph(&["resume"]).exits(0);
    project.run(&agent, &["--worktree"]).exits(0);

    assert_eq!(project.calls().len(), 2);
    assert_eq!(
        (project.git("branch --show-current"), project.git("status --porcelain")),
        ("main".into(), String::new())
    );
    assert_eq!(project.git("rev-list --count main..ralph/prd"), "2");
}

#[test]
fn putting_loops_away_never_touches_plans_or_commits() {
    let project = Project::with_tasks(2);
    let agent = project
        .agent(&format!("touch junk; [ $RALPH_TASK_ID = t2 ] || {{ {HONEST}; }}; echo $RALPH_TASK_ID > junk"), PASS);
    project.run(&agent, &[]).exits(1);
    let users = || project.sh("git for-each-ref refs/heads/main refs/heads/ralph; cat prd.json");
    let before = users();

    project.ralph(&["clean"]).exits(0).says("no completed loop");
    project.ralph(&["archive"]).exits(0);
    assert_eq!(project.ralph(&["status", "--json"]).json(), json!([]));
    project.ralph(&["list", "--archived"]).exits(0).says("prd");
    project.ralph(&["cancel", "prd"]).exits(0);
    project.ralph(&["cancel", "prd"]).exits(2);
    project.ralph(&["nuke"]).exits(2).complains("--yes");
    assert_ne!(project.git("for-each-ref refs/ralph"), "");
    project.ralph(&["nuke", "--yes"]).exits(0);
    assert_eq!(
        (project.git("for-each-ref refs/ralph"), project.has(".git/ralph"), users()),
        (String::new(), false, before)
    );
}

#[test]
fn tasks_of_one_attempt_are_proven_each_on_its_own_and_land_together() {
    let project = Project::with_tasks(4);
    let worker = format!("{HONEST}; [ $RALPH_TASK_ID != t1,t2,t3 ] || rm t2.txt");
    project.run(&project.agent(&worker, PASS), &["--items-per-iteration", "3"]).exits(0);
    assert_eq!(project.calls(), ["worker t1,t2,t3 1", "worker t2,t4 2"]);
    assert_eq!(project.landed(), ["Write file 1; Write file 3", "Write file 2; Write file 4"]);
}

#[test]
fn a_reflection_replaces_the_note_and_changes_no_file() {
    let project = Project::with_tasks(5);
    project
        .run(
            &project.agent(HONEST, "touch litter; echo lesson-$(ls t*.txt | wc -l | tr -d ' ')"),
            &["--reflect-every", "2"],
        )
        .exits(0);
    assert!(project.note("worker-t3-1").contains("lesson-2"));
    assert!(project.note("worker-t5-1").contains("lesson-4") && !project.note("worker-t5-1").contains("lesson-2"));
    assert!(!project.has("litter"));
}

#[test]
fn forever_adds_the_planners_tasks_until_two_looks_find_nothing() {
    let project = Project::with_tasks(1);
    let found = r#"{"tasks": [{"title": "A gap", "check": "test -f t2.txt"}, {"title": "Nothing proves this"}]}"#;
    let planner = project.agent("", &format!(r#"[ -f t2.txt ] && echo '{{"tasks": []}}' || echo '{found}'"#));
    project
        .run(&project.agent(HONEST, PASS), &["--forever", "--planner", &planner])
        .exits(0)
        .says("no iteration limit");
    assert_eq!(project.calls(), ["worker t1 1", "planner  1", "worker t2 1", "planner  1", "planner  1"]);
    assert_eq!(project.ticked(), ["t1", "t2"]);
}

#[test]
fn the_last_attempt_is_escalated() {
    let project = Project::with_tasks(1);
    project
        .run(&project.agent("echo $RALPH_ATTEMPT > x", PASS), &["--escalate", &project.agent(HONEST, PASS)])
        .exits(0);
    assert_eq!(project.git("show HEAD:x"), "2");
}

#[test]
fn giving_up_on_several_tasks_blocks_only_the_one_that_is_not_done() {
    let project = Project::with_tasks(3);
    project
        .run(&project.agent("touch t1.txt t3.txt; echo 'BLOCKED: not t2'", PASS), &["--items-per-iteration", "3"])
        .exits(1);
    assert_eq!(project.ticked(), ["t1", "t3"]);
    assert_eq!(project.calls(), ["worker t1,t2,t3 1", "worker t2 2"]);
}

#[test]
fn a_worktree_loop_follows_the_users_plan_and_keeps_their_files() {
    let project = Project::with_tasks(2);
    let agent = project.agent(HONEST, PASS);
    project.run(&agent, &["--worktree", "--max-iterations", "1"]).exits(3);
    let worktree = project.sh("git worktree list --porcelain | sed -n 's/^worktree //p' | tail -1");
    project.sh(&format!("sleep 0.1; echo mine > '{worktree}/notes'"));
    project.ralph(&["cancel"]).exits(2).complains("files of yours: notes");

    project.write("prd.json", &project.read("prd.json").replace("Write file 2", "Reworded"));
    project.run(&agent, &[]).exits(0).complains("files of yours: notes");
    assert_eq!(project.git("log --format=%s main..ralph/prd"), "Reworded\nWrite file 1");
    project.sh(&format!("rm '{worktree}/notes'"));
    project.ralph(&["clean"]).exits(0);
    assert_eq!(project.git("worktree list").lines().count(), 1);
}
