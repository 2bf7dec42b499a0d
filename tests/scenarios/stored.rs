//! What earlier releases stored still opens, whole.

mod released;

use crate::support::{HONEST, PASS, Project, Ran};
use serde_json::json;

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

#[test]
fn a_checkpoint_gives_the_state_that_a_replay_does_and_a_damaged_one_is_passed_over() {
    let project = Project::with_tasks(3);
    let worker = format!("seq 400; if [ $RALPH_TASK_ID != t2 ]; then {HONEST}; fi");
    project.run(&project.agent(&worker, PASS), &["--jobs", "2"]).exits(1);
    let sql = |statement: &str| {
        let script = "import sqlite3, sys; db = sqlite3.connect('.git/ralph/journal.db'); \
                      print(db.execute(sys.argv[1]).fetchall()); db.commit()";
        Ran::from(project.command("python3").args(["-c", script, statement]).output().unwrap()).exits(0).stdout
    };
    let seen = || project.ralph(&["status", "prd"]).exits(0).stdout + &project.status().to_string();

    assert_eq!(sql("SELECT count(*) FROM checkpoints").trim(), "[(1,)]");
    let from_checkpoint = seen();
    sql("UPDATE checkpoints SET state = '{'");
    assert_eq!(seen(), from_checkpoint);
    // With the early events gone, only the checkpoint that was just written can give the same.
    sql("DELETE FROM events WHERE seq < 100");
    assert_eq!(seen(), from_checkpoint);
}
