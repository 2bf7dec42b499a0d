//! What the issues are told, and when they are closed.

use super::{SOURCE, World};
use crate::support::{HONEST, PASS};
use serde_json::json;
use std::{process::Stdio, sync::mpsc, time::Duration};

#[test]
fn an_issue_is_closed_with_its_proof_once_its_commit_is_on_the_forge() {
    needs!("gh");
    let world = World::with_issues(2);
    world.run(&[]).exits(0).says("open     #1, #2").says("review and push ralph/issues");
    assert!(world.issues.closed().is_empty() && world.issues.comments(1).is_empty());

    let first = world.project.git("rev-parse HEAD~");
    world.project.git(&format!("push -q origin {first}:main"));
    world.run(&[]).exits(0).says("closed #1").says("open     #2");
    assert_eq!(world.issues.closed(), [1]);
    let proof = world.issues.comments(1).concat();
    assert!(proof.contains(&first) && proof.contains("own check") && proof.contains("`test -f 1.txt`"), "{proof}");

    // From another branch it is a new run, which neither repeats the work nor forgets to close it.
    world.project.git("switch -q main");
    world.run(&[]).exits(0).says("the loop issues has landed that work");
    world.project.git("push -q origin ralph/issues:main");
    world.run(&[]).exits(0).says("closed #2");
    assert_eq!((world.issues.closed(), world.worked()), (vec![1, 2], vec![1, 2]));
    assert_eq!((world.issues.comments(1).len(), world.issues.comments(2).len()), (1, 1));
}

#[test]
fn no_proof_outlives_an_edit_or_a_reopening() {
    needs!("gh");
    let world = World::with_issues(2);
    world.run(&[]).exits(0);
    world.project.sh("git switch -q main && git merge -q ralph/issues && git push -q");
    world.issues.set(1, json!({"state": "closed"}));
    world.issues.set(1, json!({"state": "open"}));
    world.issues.set(2, json!({"body": "Also write more.txt."}));

    world.run_with("echo more >> more.txt", &[]).exits(0);
    assert_eq!(world.worked(), [1, 2, 1, 2]);
    assert!(world.project.note("worker-1-1").contains("reopened"));
    assert!(world.issues.closed().is_empty());
}

#[test]
fn a_blocked_issue_gets_one_comment_and_stays_open() {
    needs!("gh");
    let world = World::with_issues(2);
    let worker = format!(
        r#"if [ "$RALPH_TASK_ID" = 1 ]; then echo "BLOCKED: ask @everyone, $GH_TOKEN fails"; else {HONEST}; fi"#
    );
    world.run_with(&worker, &[]).exits(1).says("commented on #1, which stays open");
    world.ralph(&["retry"]).exits(0);
    world.run_with(&worker, &[]).exits(1);

    assert_eq!(world.worked(), [1, 2, 1]);
    let [comment] = &world.issues.comments(1)[..] else { panic!("{:?}", world.issues.comments(1)) };
    assert!(comment.contains("```\nthe agent gave up: ask @everyone") && !comment.contains("token-for"), "{comment}");
    assert!(world.issues.closed().is_empty());

    world.issues.set(1, json!({"body": "No need to ask.\n\ncheck: `test -f 1.txt`"}));
    world.run(&[]).exits(0);
}

#[test]
fn a_person_finishes_an_unverifiable_issue_by_closing_it() {
    needs!("gh");
    let world = World::with_issues(1);
    world.issues.set(1, json!({"body": "## Acceptance criteria\n- It looks right on a phone"}));
    let unsure = r#"echo '{"done": false, "unverifiable": true, "reason": "there is no phone here"}'"#;
    let run = || world.forge.run(&world.project, &world.project.agent(HONEST, unsure), &[SOURCE]);
    run().exits(1).says("close its issue");
    world.project.git("push -q origin HEAD:main");
    run().exits(1);
    assert!(world.issues.closed().is_empty());
    assert!(matches!(&world.issues.comments(1)[..], [only] if only.contains("there is no phone here")));

    world.issues.set(1, json!({"state": "closed"}));
    run().exits(0);
    assert_eq!(world.worked(), [1]);
}

#[test]
fn a_crash_never_comments_twice() {
    needs!("gh");
    let world = World::with_issues(2);
    let worker = format!(r#"if [ "$RALPH_TASK_ID" = 2 ]; then echo "BLOCKED: no"; else {HONEST}; fi"#);
    let agent = world.project.agent(&worker, PASS);
    let ((commented, hear), (killed, wait)) = (mpsc::channel(), mpsc::channel());
    world.forge.after(move |request| {
        if request.method == "POST" && commented.send(()).is_ok() {
            wait.recv().ok();
        }
    });
    let crash_once_it_has_commented = || {
        let mut command = world.project.loop_command("run", &agent, &[SOURCE]);
        let mut ralph = world.forge.connect(&mut command).stdout(Stdio::null()).spawn().unwrap();
        let heard = hear.recv_timeout(Duration::from_secs(90));
        ralph.kill().unwrap();
        ralph.wait().unwrap();
        killed.send(()).unwrap();
        heard.unwrap();
    };

    crash_once_it_has_commented();
    world.project.git("push -q origin HEAD:main");
    crash_once_it_has_commented();
    drop((hear, killed));
    assert!(world.issues.closed().is_empty());
    world.forge.run(&world.project, &agent, &[SOURCE]).exits(1);
    assert_eq!((world.issues.comments(1).len(), world.issues.comments(2).len()), (1, 1));
    assert_eq!(world.issues.closed(), [1]);
}

#[test]
fn a_pull_request_closes_the_proven_issues_and_no_others() {
    needs!("gh");
    let world = World::with_issues(2);
    world.run_with("echo done > 1.txt", &["--completion", "pr", "--max-attempts", "1"]).exits(1);
    let body = world.forge.state().pulls[0].body.clone();
    assert!(body.contains("Closes #1") && !body.contains("Closes #2"), "{body}");
    assert!(world.issues.closed().is_empty() && world.issues.comments(1).is_empty());
    assert_eq!(world.issues.comments(2).len(), 1);
}

#[test]
fn what_a_merge_leaves_open_is_closed_and_the_next_run_starts_afresh() {
    needs!("gh");
    let world = World::with_issues(2);
    let issues = world.issues.clone();
    world.forge.after(move |request| {
        if request.is("PUT", "pulls/1/merge") {
            issues.set(1, json!({"state": "closed"}));
        }
    });
    let merging = ["--completion", "pr", "--merge-condition", "ci-passed", "--ci-poll", "50ms"];
    world.run(&merging).exits(0).says("closed #2");
    assert_eq!((world.issues.comments(1).len(), world.issues.comments(2).len()), (0, 1));

    world.issues.open(3);
    world.run(&merging).exits(0).says("1 of 1 task done");
    assert_eq!((world.worked(), world.issues.closed()), (vec![1, 2, 3], vec![1, 2, 3]));
}

#[test]
fn only_edit_closes_nothing() {
    needs!("gh");
    let world = World::with_issues(2);
    world.run(&["--completion", "only-edit"]).exits(0);
    assert!(world.project.has("1.txt") && world.project.has("2.txt"));
    assert!(world.forge.requests().iter().all(|request| request.method == "GET"));
}
