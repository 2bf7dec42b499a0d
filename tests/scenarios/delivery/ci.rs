//! `--merge-condition ci-passed`.

use super::*;
use crate::{
    forge::{Reply, check_run},
    support::wait_until,
};
use serde_json::{Value, json};
use std::process::Stdio;

const LOG: &str = "2026-01-01T00:00:00.1Z \x1b[31mlint: fix.txt is missing\x1b[0m\n\
                   2026-01-01T00:00:00.2Z ##[error]Process completed with exit code 1.\n\
                   2026-01-01T00:00:00.3Z Cleaning up orphan processes\n";

#[test]
fn a_red_ci_is_repaired_from_its_log_and_the_green_commit_is_merged() {
    needs!("gh");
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
    needs!("gh");
    let (project, forge) = setting(1);
    forge.state().statuses = vec![json!({"context": "other-ci", "state": "failure", "description": "it broke"})];
    run_honestly(&project, &forge, &merging(&["--max-ci-repairs", "1"])).exits(1).says("CI is red after 1 repair");
    assert!(project.note("worker-ci-1").contains("it broke"));
    assert_eq!((project.calls().len(), merges(&forge)), (3, 0));
}

#[test]
fn no_checks_are_no_pass_and_a_time_out_is_resumable() {
    needs!("gh");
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
    needs!("gh");
    let (project, forge) = setting(1);
    let running = json!({"workflow_runs": [{"id": 1, "name": "deploy", "status": "queued", "conclusion": null}]});
    forge.route(move |request| request.is("GET", "actions/runs").then(|| Reply::json(200, running.clone())));
    run_honestly(&project, &forge, &merging(&["--ci-timeout", "1s"])).exits(3).says("CI is still running deploy");
    assert_eq!(merges(&forge), 0);
}

/// A run of the workflow with this number. It is a suite of its own.
fn workflow(id: u64, workflow: u64, conclusion: &str) -> Value {
    let name = format!("workflow {workflow}");
    json!({"id": id, "name": name, "workflow_id": workflow, "check_suite_id": id, "event": "pull_request", "conclusion": conclusion})
}

/// The job `test` of that run.
fn job(run: u64, conclusion: &str) -> Value {
    let mut job = check_run("test", Some(conclusion));
    (job["id"], job["check_suite"]) = (json!(run), json!({"id": run}));
    job
}

/// How a run ends that makes no repairs, when CI says this.
fn with_ci(workflows: &[Value], jobs: &[Value]) -> Ran {
    let (project, forge) = setting(1);
    let (workflows, jobs) = (json!({"workflow_runs": workflows}), jobs.to_vec());
    forge.route(move |request| request.is("GET", "actions/runs").then(|| Reply::json(200, workflows.clone())));
    forge.state().ci = Box::new(move |_, _| jobs.clone());
    run_honestly(&project, &forge, &merging(&["--max-ci-repairs", "0"]))
}

#[test]
fn a_workflow_that_fails_before_it_starts_a_job_is_red() {
    needs!("gh");
    let workflows = [workflow(1, 1, "success"), workflow(2, 2, "failure")];
    with_ci(&workflows, &[job(1, "success")]).exits(1).says("CI is red after 0 repairs: workflow 2");
}

#[test]
fn a_red_run_gives_way_only_to_the_one_that_replaced_it() {
    needs!("gh");
    let (red, jobs) = (workflow(1, 1, "failure"), [job(1, "failure"), job(2, "success")]);
    with_ci(&[red.clone(), workflow(2, 1, "success")], &jobs).exits(0).says("merged into main");
    with_ci(&[red.clone(), workflow(2, 2, "success")], &jobs).exits(1).says("CI is red after 0 repairs: test");
    with_ci(&[red, workflow(2, 1, "skipped")], &[job(1, "failure"), job(2, "skipped")]).exits(1).says("CI is red");
}

#[test]
fn a_token_that_may_not_read_checks_is_refused_before_any_work() {
    needs!("gh");
    let (project, forge) = setting(1);
    let forbidden = || Reply::error(403, "Resource not accessible by personal access token");
    forge.route(move |request| request.path.ends_with("/check-runs").then(forbidden));
    run_honestly(&project, &forge, &merging(&[])).exits(2).complains("may not read checks").complains("gh auth login");
    assert_eq!(project.calls(), [""; 0]);
}

#[test]
fn the_wait_outlasts_an_outage_and_names_the_answers_that_it_has() {
    needs!("gh");
    let (project, forge) = setting(1);
    // One request and all of its own retries fail.
    let mut failures = 0..4;
    forge.route(move |request| {
        (request.is("GET", "pulls/1") && failures.next().is_some()).then(|| Reply::error(502, "Bad Gateway"))
    });
    run_honestly(&project, &forge, &merging(&[])).exits(0).says("GitHub cannot be reached").says("merged into main");
    let last_look = forge.requests().into_iter().rfind(|request| request.path.ends_with("/check-runs"));
    assert!(last_look.unwrap().has.is_some());
}

#[test]
fn a_required_approval_is_not_bypassed_and_is_resumable() {
    needs!("gh");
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
    needs!("gh");
    let (project, forge) = setting(1);
    let (bare, main) = (forge.bare.clone(), forge.bare.tip("main"));
    once_after(&forge, "POST", "graphql", move || drop(bare.push(BRANCH, "echo unproven > theirs.txt")));
    run_honestly(&project, &forge, &merging(&[])).exits(1).says("has commits that the loop does not");
    assert_eq!((merges(&forge), forge.bare.tip("main")), (1, main));
    assert_eq!(forge.git(&format!("show {BRANCH}:theirs.txt")), "unproven");
}

#[test]
fn a_stop_ends_the_wait_and_a_method_that_the_branch_forbids_gives_way() {
    needs!("gh");
    let (project, forge) = setting(1);
    forge.state().ci = Box::new(|_, _| vec![check_run("test", None)]);
    let mut command = project.loop_command("run", &project.agent(HONEST, PASS), &merging(&[]));
    let mut ralph = forge.connect(&mut command).stdout(Stdio::null()).spawn().unwrap();
    wait_until("CI is looked at", || forge.count("GET", "actions/runs") > 1);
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
    needs!("gh");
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
