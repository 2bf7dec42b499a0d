//! The grades in `show`, `status`, the report and `verify`.

use super::{CALC, FILE, HALF, MENDED, TEST_HALF, TESTS, attempt, calc, project_of, writes};
use crate::support::{PASS, Project};
use serde_json::{Value, json};

/// A task of each of three grades, best first, and one that waits.
fn graded() -> Project {
    let tasks = [json!({"check": "test -f one"}), json!({}), json!({}), json!({})];
    let project = project_of(&tasks, &[("calc.py", CALC), (FILE, TESTS)]);
    let code = format!("{MENDED}\n\ndef third(n):\n    return n / 3\n");
    let second = writes(&project, &[("calc.py", &code), (FILE, &format!("{TESTS}{TEST_HALF}"))]);
    let agent = project.agent(&format!("case $RALPH_TASK_ID in t1) touch one;; t2) {second};; esac"), PASS);
    project.run(&agent, &["--max-iterations", "3"]).exits(3).says("1 checked, 1 tested, 1 judged");
    project
}

fn column(rows: &Value, key: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

#[test]
fn every_view_has_the_grades_and_show_has_the_weakest_first() {
    needs!("pytest");
    let project = graded();
    let shown = project.ralph(&["show", "--json"]).exits(0).json();
    assert_eq!(column(&shown, "grade"), json!(["judged", "tested", "checked", null]));
    assert_eq!((&shown[1]["commit"], &shown[1]["question"]), (&json!(project.git("rev-parse HEAD~")), &json!(null)));
    project.ralph(&["show"]).exits(0).says("No file was changed").says(HALF).says("calc.py:9-10");
    let one = project.ralph(&["show", "--task", "t2"]).exits(0).says("+def third(n):").stdout;
    assert!(!one.contains("prd.json") && !one.contains("t1"), "{one}");
    project.ralph(&["show", "--task", "t9"]).exits(2).complains("t1, t2");

    assert_eq!(project.status()["grades"], json!({"checked": 1, "tested": 1, "judged": 1, "unjudged": 0}));
    project.ralph(&["report", "--output", "../notes/report"]).exits(0);
    let report = project.note("report");
    assert!(report.contains(r#"<mark class="untested">+def third(n):"#) && report.contains("::test_half"));
    assert!(!report.contains("Tests that were changed"), "adding a test changes none");
}

#[test]
fn verify_derives_tested_again_in_another_clone() {
    needs!("pytest");
    let project = graded();
    project.sh("git clone -q . ../clone");
    let mut verify = project.ralph_command(&["verify", "--json"]);
    let report = crate::support::Ran::from(verify.current_dir(project.root.with_file_name("clone")).output().unwrap());
    let tasks = report.exits(0).json()["tasks"].clone();
    assert_eq!((column(&tasks, "grade"), &tasks[1]["tests"]), (json!(["checked", "tested", "judged"]), &json!([HALF])));
}

#[test]
fn verify_does_not_take_a_trailers_word_for_it() {
    needs!("pytest");
    let project = calc(json!({}), TESTS);
    let hollow = format!("{TESTS}\n\ndef test_half():\n    assert calc.half(4) == 2\n");
    attempt(&project, &[("calc.py", MENDED), (FILE, &hollow)], PASS, &[]).exits(0);
    project.sh("git log -1 --format=%B | sed 's/Grade: judged/Grade: tested/' | git commit -q --amend -F -");
    project.ralph(&["verify"]).exits(1).says("✗ not tested").says("Grades: 1 judged");
}
