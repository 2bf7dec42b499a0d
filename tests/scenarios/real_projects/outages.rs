//! A fault of the machine is charged to no task.

use super::{JOBS, ONCE, in_a_row, project_of, worker_calls};
use crate::support::{HONEST, PASS, Project, Ran, wait_until};
use serde_json::json;
use std::{fs, process::Stdio};

const NEEDS_DATABASE: &str = r#"! test -e "$NOTES/down""#;
const NO_WAIT: [&str; 2] = ["--outage-wait", "0"];

/// Does its tasks, and takes the database down during the second.
fn agent(project: &Project) -> String {
    project.agent(&format!(r#"{HONEST}; [ $RALPH_TASK_ID != t2 ] || touch "$NOTES/down""#), PASS)
}

#[test]
fn a_database_that_goes_away_pauses_the_run_and_the_work_lands_when_it_is_back() {
    needs!("pytest");
    let own = |id: usize| json!({"check": format!("test -f t{id}.txt && {NEEDS_DATABASE}")});
    for (tasks, flags) in [
        (in_a_row(3), vec!["--check", NEEDS_DATABASE]),
        (in_a_row(3), [&JOBS[..], &["--check", NEEDS_DATABASE]].concat()),
        (in_a_row(3), vec!["--check", NEEDS_DATABASE, "--completion", "only-edit"]),
        (vec![own(1), own(2), own(3)], vec![]),
    ] {
        let project = project_of(&tasks, &[]);
        let (agent, notify) = (agent(&project), ["--notify", r#"cat > "$NOTES/notice""#]);
        let flags = [&flags[..], &ONCE, &NO_WAIT, &notify].concat();
        project.run(&agent, &flags).exits(2).complains("the machine is at fault");
        assert_eq!((project.ticked(), &project.status()["status"]), (vec!["t1".to_owned()], &json!("paused")));
        assert!(project.note("notice").contains("also fails without the work"));

        fs::remove_file(project.notes.join("down")).unwrap();
        project.run(&agent, &flags).exits(0);
        assert_eq!(worker_calls(&project), ["t1 1", "t2 1", "t3 1"], "{flags:?}");
    }
}

#[test]
fn a_short_outage_is_waited_out() {
    needs!("pytest");
    let project = project_of(&in_a_row(2), &[]);
    let mut command =
        project.loop_command("run", &agent(&project), &["--check", NEEDS_DATABASE, "--max-attempts", "1"]);
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_until("it waits", || project.ralph(&["log", "--json"]).stdout.contains("wait.started"));
    fs::remove_file(project.notes.join("down")).unwrap();
    let ran = Ran::from(child.wait_with_output().unwrap()).exits(0);
    assert!(!ran.stdout.contains("flaky"), "{}", ran.stdout);
}

#[test]
fn a_red_suite_tells_an_outage_from_broken_work_too() {
    needs!("pytest");
    let tests = "import os\n\ndef test_db():\n    assert not os.path.exists(os.environ['NOTES'] + '/down')\n\ndef test_later():\n    assert False\n";
    let project = project_of(&in_a_row(2), &[("test_app.py", tests)]);
    let flags = [&["--baseline", "ratchet"][..], &NO_WAIT].concat();
    project.run(&agent(&project), &flags).exits(2).complains("the machine is at fault");
    assert_eq!(worker_calls(&project), ["t1 1", "t2 1"]);
}

#[test]
fn a_stale_build_of_wrong_work_is_not_taken_for_the_machine() {
    needs!("pytest");
    let files = [(".gitignore", "build/\n"), ("parts/old.sh", "true\n")];
    let project = project_of(&[json!({}), json!({"skip": true})], &files);
    let check = "mkdir -p build && cp parts/* build/ && for part in build/*; do sh $part || exit; done";
    let flags = [&["--check", check][..], &ONCE, &NO_WAIT].concat();
    project.run(&project.agent("echo false > parts/new.sh", PASS), &flags).exits(1).says("blocked t1");
}
