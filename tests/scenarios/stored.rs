//! What earlier releases stored still opens, whole.

mod released;

use crate::support::{HONEST, PASS, Project, Ran, wait_until};
use serde_json::json;
use std::process::Stdio;

#[test]
fn a_journal_in_format_1_is_read() {
    let project = Project::with_tasks(1);
    let dump = include_str!("stored/journal-1.sql");
    project.write("dump.sql", dump);
    let load = "import sqlite3; sqlite3.connect('.git/ralph/journal.db').executescript(open('dump.sql').read())";
    project.sh(&format!("mkdir .git/ralph; python3 -c \"{load}\""));

    let plan = project.status();
    let figures = ["status", "iteration", "tasks_done", "tasks_total"].map(|field| plan[field].clone());
    assert_eq!(figures, [json!("paused"), json!(4), json!(1), json!(4)]);
    project.ralph(&["status"]).says("blocked  2: Hard").says("needs a person: no screen");
    project.ralph(&["log", "haiku"]).exits(0).says("Some words.");

    let events = |name| project.ralph(&["log", name, "--json"]).exits(0).events().len();
    assert_eq!(events("plan") + events("haiku"), dump.matches("INSERT INTO \"events\"").count());
}

fn in_journal(project: &Project, statement: &str) -> String {
    let script = "import sqlite3, sys; db = sqlite3.connect('.git/ralph/journal.db'); \
                  print(db.execute(sys.argv[1]).fetchall()); db.commit()";
    Ran::from(project.command("python3").args(["-c", script, statement]).output().unwrap()).exits(0).stdout
}

#[test]
fn the_status_of_a_long_loop_is_kept_until_something_happens() {
    let project = Project::with_tasks(600);
    let agent = project
        .agent(&format!("[ $RALPH_TASK_ID = t1 ] || until [ -e $NOTES/go ]; do sleep 0.02; done; {HONEST}"), PASS);
    project.run(&agent, &["--max-iterations", "1"]).exits(3);
    let status = || project.ralph(&["status"]).exits(0);
    in_journal(&project, "UPDATE summaries SET summary = replace(summary, 'was reached', 'was kept')");
    status().says("1/600 done").says("was kept");

    // Git is asked each time.
    project.sh("git branch -f main $(git commit-tree -p main -m More $(git mktree < /dev/null))");
    status().says("was kept").says("behind   main by 1 commit");
    in_journal(&project, "UPDATE summaries SET summary = '{'");
    status().says("1/600 done").says("was reached");

    let mut run = project.agent_command("run", &agent).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let prepared = || in_journal(&project, "SELECT summary FROM summaries").contains("working on task t2");
    wait_until("the run has prepared its status", prepared);
    assert_eq!(project.status()["reason"], "working on task t2");
    project.ralph(&["undo", "t1"]).exits(0);
    status().says("pending  undo t1");
    run.kill().unwrap();
    run.wait().unwrap();
    assert_eq!(project.status()["status"], "interrupted");
}

#[test]
fn a_checkpoint_gives_the_state_that_a_replay_does_and_a_damaged_one_is_passed_over() {
    let project = Project::with_tasks(3);
    let worker = format!("seq 400; if [ $RALPH_TASK_ID != t2 ]; then {HONEST}; fi");
    project.run(&project.agent(&worker, PASS), &["--jobs", "2"]).exits(1);
    let sql = |statement| in_journal(&project, statement);
    let seen = || {
        let seen = project.ralph(&["status", "prd"]).exits(0).stdout + &project.status().to_string();
        sql("DELETE FROM summaries");
        seen
    };

    assert_eq!(sql("SELECT count(*) FROM checkpoints").trim(), "[(1,)]");
    let from_checkpoint = seen();
    sql("UPDATE checkpoints SET state = '{'");
    assert_eq!(seen(), from_checkpoint);
    // With the early events gone, only the checkpoint that was just written can give the same.
    sql("DELETE FROM events WHERE seq < 100");
    assert_eq!(seen(), from_checkpoint);
}
