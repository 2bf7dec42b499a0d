//! `--merge-condition ci-passed`.

use super::*;
use crate::{
    forge::{Reply, check_run},
    support::wait_until,
};
use serde_json::json;
use std::process::Stdio;

const LOG: &str = "2026-01-01T00:00:00.1Z \x1b[31mlint: fix.txt is missing\x1b[0m\n\
                   2026-01-01T00:00:00.2Z ##[error]Process completed with exit code 1.\n\
                   2026-01-01T00:00:00.3Z Cleaning up orphan processes\n";

#[test]
fn a_red_ci_is_repaired_from_its_log_and_the_green_commit_is_merged() {
    let (project, forge) = setting(1);
    let mut looks = 0;
    forge.state().log = LOG.to_owned();
    forge.state().ci = Box::new(move |bare, commit| {
        looks += 1;
        let conclusion = if bare.ask(&format!("show {commit}:ci.txt")).is_some() { "success" } else { "failure" };
        vec![check_run("lint", (looks > 1).then_some(conclusion))]
    });
    run_honestly(&project, &forge, &merging(&[])).exits(0).says("CI failed").says("merged into main");

    assert_eq!(project.calls(), ["worker t1 1", "worker ci 1", "judge ci 1"]);
    let prompt = project.note("worker-ci-1");
    assert!(prompt.contains("\nlint: fix.txt is missing\n") && !prompt.contains("orphan"), "{prompt}");
    let merge = forge.requests().into_iter().find(|request| request.method == "PUT").unwrap();
    assert_eq!(merge.body, json!({"sha": forge.git("rev-parse main^2"), "merge_method": "merge"}));
    assert_eq!(forge.git("show main:ci.txt"), "done");
    assert_eq!(forge.git("branch"), "* main");
    assert_eq!((project.git("branch"), project.git("rev-parse HEAD")), ("* main".into(), forge.git("rev-parse main")));
    assert_eq!(project.git("status --porcelain"), "");
}

#[test]
fn repairs_are_bounded() {
    let (project, forge) = setting(1);
    forge.state().statuses = vec![json!({"context": "other-ci", "state": "failure", "description": "it broke"})];
    run_honestly(&project, &forge, &merging(&["--max-ci-repairs", "1"])).exits(1).says("CI is red after 1 repair");
    assert!(project.note("worker-ci-1").contains("it broke"));
    assert_eq!((project.calls().len(), merges(&forge)), (3, 0));
}

#[test]
fn no_checks_are_no_pass_and_a_time_out_is_resumable() {
    let (project, forge) = setting(1);
    forge.state().ci = Box::new(|_, _| Vec::new());
    let flags = merging(&["--ci-timeout", "1s", "--worktree"]);
    run_honestly(&project, &forge, &flags).exits(3).says("--ci-timeout 1s was reached: no checks have been reported");
    forge.state().ci = Box::new(|_, _| vec![check_run("test", Some("skipped"))]);
    resume(&project, &forge).exits(3).says("every check was skipped");
    assert_eq!(merges(&forge), 0);

    forge.state().ci = Box::new(|_, _| vec![check_run("test", Some("success"))]);
    forge.state().methods = vec!["squash"];
    run_honestly(&project, &forge, &merging(&["--worktree"])).exits(0).says("Next: `git pull` on main");
    assert_eq!((project.calls().len(), merges(&forge)), (1, 1));
    assert_eq!((project.git("branch"), project.git("worktree list").lines().count()), ("* main".into(), 1));
    project.git("pull -q");
    project.ralph(&["verify"]).exits(0).says("Write file 1");
}

#[test]
fn a_workflow_with_jobs_to_come_holds_the_merge() {
    let (project, forge) = setting(1);
    let running = json!({"workflow_runs": [{"id": 1, "name": "deploy", "status": "queued", "conclusion": null}]});
    forge.route(move |request| request.is("GET", "actions/runs").then(|| Reply::json(200, running.clone())));
    run_honestly(&project, &forge, &merging(&["--ci-timeout", "1s"])).exits(3).says("CI is still running deploy");
    assert_eq!(merges(&forge), 0);
}

#[test]
fn a_required_approval_is_not_bypassed_and_is_resumable() {
    let (project, forge) = setting(1);
    forge.state().review = Some("REVIEW_REQUIRED");
    run_honestly(&project, &forge, &merging(&[])).exits(1).says("needs an approval").says("Next: `ralph resume prd`");
    assert_eq!(merges(&forge), 0);
    forge.state().review = Some("APPROVED");
    resume(&project, &forge).exits(0);
    assert!(forge.state().pulls[0].merged);
    assert_eq!(project.calls(), ["worker t1 1"]);
}

#[test]
fn a_head_that_moves_at_the_last_moment_is_not_merged() {
    let (project, forge) = setting(1);
    let (bare, main) = (forge.bare.clone(), forge.bare.tip("main"));
    once_after(&forge, "POST", "graphql", move || drop(bare.push(BRANCH, "echo unproven > theirs.txt")));
    run_honestly(&project, &forge, &merging(&[])).exits(1).says("has commits that the loop does not");
    assert_eq!((merges(&forge), forge.bare.tip("main")), (1, main));
    assert_eq!(forge.git(&format!("show {BRANCH}:theirs.txt")), "unproven");
}

#[test]
fn a_stop_ends_the_wait_and_a_method_that_the_branch_forbids_gives_way() {
    let (project, forge) = setting(1);
    forge.state().ci = Box::new(|_, _| vec![check_run("test", None)]);
    let mut command = project.loop_command("run", &project.agent(HONEST, PASS), &merging(&[]));
    let mut ralph = forge.connect(&mut command).stdout(Stdio::null()).spawn().unwrap();
    wait_until("CI is looked at", || forge.count("GET", "actions/runs") > 0);
    project.ralph(&["stop"]).exits(0);
    assert_eq!(ralph.wait().unwrap().code(), Some(4));

    forge.state().ci = Box::new(|_, _| vec![check_run("test", Some("success"))]);
    let linear = || Reply::error(405, "Merge commits are not allowed on this repository.");
    forge.route(move |request| (request.body["merge_method"] == "merge").then(linear));
    resume(&project, &forge).exits(0);
    assert_eq!((forge.git("log --merges main"), forge.git("show main:t1.txt")), (String::new(), "done".into()));
}

#[test]
fn a_task_that_is_undone_while_ci_runs_is_not_merged() {
    let (project, forge) = setting(2);
    let is_clean = |bare: &crate::forge::Bare, commit: &str| bare.ask(&format!("show {commit}:t1.txt")).is_none();
    forge.state().ci =
        Box::new(move |bare, commit| vec![check_run("test", is_clean(bare, commit).then_some("success"))]);
    std::thread::scope(|scope| {
        let run = scope.spawn(|| run_honestly(&project, &forge, &merging(&["--ci-timeout", "60s"])));
        wait_until("the pull request is open", || !forge.state().pulls.is_empty());
        project.ralph(&["undo", "t1"]).exits(0);
        run.join().unwrap().exits(0).says("merged into main");
    });
    assert_eq!(forge.git("ls-tree --name-only main t1.txt t2.txt"), "t2.txt");
}
