//! Which issues are taken, in what order, and when they are looked at again.

use super::{SOURCE, World};
use crate::{
    forge::Reply,
    support::{HONEST, PASS, Ran, wait_until},
};
use serde_json::json;

#[test]
fn priority_labels_go_first_and_then_age() {
    needs!("gh");
    let world = World::with_issues(5);
    world.issues.label(4, &["bug", "P0"]);
    world.issues.label(2, &["priority: high"]);
    world.issues.set(3, json!({"created_at": "2020-01-01T00:00:00Z"}));
    world.issues.set(5, json!({"pull_request": {"url": "https://api.github.localhost/repos/acme/app/pulls/5"}}));

    world.run(&["--dry-run"]).exits(0).says("1. 4: Write file 4").says("`test -f 4.txt`").says(SOURCE);
    assert!(!world.project.has(".git/ralph"));
    world.run(&[]).exits(0).says(SOURCE).says("4 of 4 tasks done");
    assert_eq!(world.worked(), [4, 2, 3, 1]);
    assert_eq!(world.project.git("diff --name-only main"), "1.txt\n2.txt\n3.txt\n4.txt\nactivity.md");
    assert_eq!(world.project.git("status --porcelain"), "");
    assert!(world.project.git("log -1 --format=%B").contains(&format!("Ralph-Plan: {SOURCE}\n")));
}

#[test]
fn two_hundred_and_fifty_issues_are_paged_through_a_rate_limit() {
    needs!("gh");
    let world = World::with_issues(250);
    world.issues.label(249, &["urgent"]);
    let mut limited = false;
    world.forge.route(move |request| {
        let is_first_time = request.param("page") == Some("2") && !std::mem::replace(&mut limited, true);
        is_first_time.then(Reply::rate_limited)
    });

    world.run(&["--max-iterations", "2"]).exits(3).says("waiting").says("2 of 250 tasks done");
    assert_eq!(world.worked(), [249, 1]);
    assert_eq!(world.forge.count("GET", "collaborators/writer/permission"), 1);
    let tasks = world.ralph(&["tasks", SOURCE, "--json"]).exits(0).json();
    assert_eq!(tasks.as_array().unwrap().len(), 250);
    assert_eq!((&tasks[0]["id"], &tasks[0]["done"], &tasks[2]["done"]), (&json!("249"), &json!(true), &json!(false)));
}

#[test]
fn new_closed_and_edited_issues_are_seen_between_tasks() {
    needs!("gh");
    let world = World::with_issues(3);
    let (issues, first_done) = (world.issues.clone(), world.project.root.join("1.txt"));
    world.forge.route(move |_| {
        if first_done.exists() && issues.closed().is_empty() {
            issues.set(2, json!({"state": "closed"}));
            issues.set(3, json!({"body": "It must be in capitals.\n\ncheck: `test -f 3.txt`"}));
            issues.open(4);
            issues.label(4, &["P1"]);
        }
        None
    });

    world.run(&[]).exits(0).says("the issues changed: added 4: Write file 4").says("3 of 3 tasks done");
    assert_eq!(world.worked(), [1, 4, 3]);
    assert!(world.project.note("worker-3-1").contains("It must be in capitals."));
}

#[test]
fn a_detached_loop_in_a_worktree_keeps_its_labels_when_resumed() {
    needs!("gh");
    let world = World::with_issues(3);
    world.issues.label(1, &["good first issue", "ralph"]);
    world.issues.label(2, &["ralph"]);
    world.issues.label(3, &["good first issue", "ralph"]);
    let flags = [SOURCE, "--label", "ralph", "--label", "good first issue", "--worktree", "--max-iterations", "1"];
    let mut start = world.project.loop_command("start", &world.project.agent(HONEST, PASS), &flags);
    Ran::from(world.forge.connect(&mut start).output().unwrap()).exits(0);
    wait_until("the limit is reached", || world.project.status()["status"] == "paused");

    world.ralph(&["add", "One more"]).exits(2).complains("Open or edit an issue");
    world.ralph(&["reload"]).exits(2).complains("Open or edit an issue");
    world.ralph(&["resume"]).exits(0);
    wait_until("the loop is done", || world.project.status()["status"] == "completed");
    assert_eq!(world.worked(), [1, 3]);
    assert_eq!(world.project.git("status --porcelain --branch"), "## main...origin/main");
    world.ralph(&["clean"]).exits(0);
    assert_eq!(world.project.sh("ls .git/ralph/issues"), "");
}

#[test]
fn a_forge_that_fails_between_tasks_pauses_the_run() {
    needs!("gh");
    let world = World::with_issues(2);
    let (first_done, mut failed) = (world.project.root.join("1.txt"), false);
    world.forge.route(move |_| {
        (first_done.exists() && !std::mem::replace(&mut failed, true)).then(|| Reply::error(401, "Bad credentials"))
    });
    world.run(&[]).exits(2).complains("gh auth login");
    assert_eq!(world.worked(), [1]);
    world.ralph(&["resume"]).exits(0);
    assert_eq!(world.worked(), [1, 2]);
}

#[test]
fn with_nothing_to_take_no_loop_is_made() {
    needs!("gh");
    let world = World::with_issues(1);
    world.run(&["--label", "ralph"]).exits(0).says("acme/app has no open issue labelled ralph to take");
    let events = world.run(&["--label", "ralph", "--json"]).exits(0).events();
    assert_eq!(events.last().unwrap()["outcome"], "completed");
    assert_eq!(world.ralph(&["tasks", SOURCE, "--label", "ralph", "--json"]).exits(0).json(), json!([]));
    assert_eq!(world.project.git("branch --format='%(refname:short)'"), "main");
    assert!(world.project.status().is_null());
}

#[test]
fn what_cannot_work_is_refused_before_any_call() {
    needs!("gh");
    let world = World::with_issues(1);
    let agent = world.project.agent(HONEST, PASS);
    let with_token = |token: Option<&str>| {
        let mut command = world.project.loop_command("run", &agent, &[SOURCE]);
        world.forge.connect(&mut command).env_remove("GH_TOKEN").envs(token.map(|token| ("GH_TOKEN", token)));
        Ran::from(command.output().unwrap())
    };
    with_token(None).exits(2).complains("gh auth login");
    with_token(Some("expired")).exits(2).complains("gh auth login");
    world.forge.run(&world.project, &agent, &["github:acme"]).exits(2).complains("OWNER/REPO");
    world.forge.run(&world.project, &agent, &["github:acme/other"]).exits(2).complains("no repository acme/other");
    world.forge.run(&world.project, &agent, &["plan.md", "--label", "x"]).exits(2).complains("this plan is a file");
    world.run(&["--label", " "]).exits(2).complains("a label has");
    world.run(&["--forever"]).exits(2).complains("--forever");
    world.project.write("app.sh", "echo edited\n");
    world.run(&[]).exits(2).complains("uncommitted changes");
    assert_eq!(world.project.sh("ls .git/ralph/issues"), "");
    assert!(world.project.calls().is_empty());
}
