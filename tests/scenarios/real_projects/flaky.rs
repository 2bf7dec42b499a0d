//! A test that fails by chance costs no attempt, and earns no grade.

use super::{ONCE, grade, project_of, worker_calls};
use crate::support::{HONEST, PASS};
use serde_json::json;

/// Python for the number of this run of the test, from 1.
const COUNT: &str = "import os\n\ndef count():\n    with open(os.environ['NOTES'] + '/runs', 'a') as note:\n        note.write('x')\n        return note.tell()\n\n";
/// The same in shell, as `$run`.
const RUN: &str = r#"echo >> "$NOTES/runs"; run=$(wc -l < "$NOTES/runs")"#;

#[test]
fn a_test_that_fails_once_by_chance_is_named_and_costs_no_attempt() {
    needs!("pytest");
    // The first run is before any work.
    for unlucky in [1, 2] {
        let tests = format!("{COUNT}def test_timing():\n    assert count() != {unlucky}\n");
        let project = project_of(&[json!({}), json!({})], &[("test_app.py", &tests)]);
        project.run(&project.agent(HONEST, PASS), &ONCE).exits(0).says("flaky    test_app.py::test_timing");
        project.ralph(&["report", "--output", "../notes/report"]).exits(0);
        assert!(project.note("report").contains("Flaky tests") && project.note("report").contains("::test_timing"));
    }
}

#[test]
fn a_check_that_is_just_as_flaky_without_the_work_is_excused() {
    needs!("pytest");
    for fails in ["$((run % 2)) = 0", "$run -ge 2 -a $run -le 4"] {
        let project = project_of(&[json!({})], &[("test.sh", &format!("{RUN}; ! [ {fails} ]"))]);
        project
            .run(&project.agent(HONEST, PASS), &["--check", "sh test.sh", "--max-attempts", "1"])
            .exits(0)
            .says("flaky    sh test.sh");
    }
}

#[test]
fn flakiness_that_the_work_brings_in_is_refused_until_it_is_gone() {
    needs!("pytest");
    let project = project_of(&[json!({})], &[("test.sh", "sh app.sh\n")]);
    let worker = format!(
        r#"case $RALPH_ATTEMPT in
        1) echo '{RUN}; [ $((run % 2)) = 0 ]' > app.sh;;
        2) echo '# The next run passes.' >> app.sh;;
        3) echo 'echo steady' > app.sh;;
        esac"#
    );
    project.run(&project.agent(&worker, PASS), &["--check", "sh test.sh"]).exits(0);
    assert_eq!(worker_calls(&project).len(), 3);
    assert!(["worker-t1-2", "worker-t1-3"].iter().all(|prompt| project.note(prompt).contains("brings in flakiness")));
}

#[test]
fn a_new_test_that_fails_once_is_the_works_own() {
    needs!("pytest");
    let project = project_of(&[json!({})], &[("test_app.py", "def test_old():\n    pass\n")]);
    std::fs::write(project.notes.join("test_new.py"), format!("{COUNT}def test_new():\n    assert count() != 1\n"))
        .unwrap();
    project.run(&project.agent(r#"cp "$NOTES/test_new.py" ."#, PASS), &ONCE).exits(1).says("brings in flakiness");
}

#[test]
fn a_lucky_red_is_no_evidence() {
    needs!("pytest");
    // The second run is the one on the old code.
    let project = project_of(&[json!({})], &[("test_app.py", "def test_old():\n    pass\n"), ("app.py", "A = 1\n")]);
    std::fs::write(project.notes.join("test_new.py"), format!("{COUNT}def test_new():\n    assert count() != 2\n"))
        .unwrap();
    let agent = project.agent(r#"cp "$NOTES/test_new.py" .; echo 'A = 2' > app.py"#, PASS);
    project.run(&agent, &ONCE).exits(0).says("only by chance");
    assert_eq!(grade(&project), "judged");

    let project = project_of(&[json!({"check": "sh test.sh"})], &[("test.sh", &format!("{RUN}; [ $run != 1 ]"))]);
    project.run(&project.agent(HONEST, PASS), &ONCE).exits(0);
    assert_eq!(grade(&project), "judged");
}
