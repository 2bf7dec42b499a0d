//! A suite that is red at the start still holds its green tests.

use super::{CALC, FILE, HALF, MENDED, ONCE, TEST_HALF, TESTS, project_of, shown, writes};
use crate::support::{PASS, Project, Ran};
use serde_json::json;

/// Two tasks, of which the first writes `first` and the second mends `half`.
fn run(red_file: &str, first: &[(&str, &str)], flags: &[&str]) -> (Project, Ran) {
    let tasks = [json!({}), json!({"dependsOn": ["t1"]})];
    let project = project_of(&tasks, &[("calc.py", CALC), (FILE, TESTS), ("tests/test_a.py", red_file)]);
    let second = writes(&project, &[("calc.py", MENDED), ("later.py", "x = 1\n")]);
    let worker = format!("if [ $RALPH_TASK_ID = t1 ]; then {} else {second} fi", writes(&project, first));
    let ran = project.run(&project.agent(&worker, PASS), &[flags, &ONCE, &["--baseline", "ratchet"]].concat());
    (project, ran)
}

#[test]
fn work_that_breaks_a_green_test_is_refused_however_the_suite_stops() {
    needs!("pytest");
    let (fails, broken) = (format!("import calc{TEST_HALF}"), CALC.replace("n * 2", "n * 3"));
    for (red_file, flags) in [
        (&*fails, &[][..]),
        (&fails, &["--check", "PYTHONPATH=. pytest -x"]),
        (&fails, &["--jobs", "2"]),
        ("import later\n\n\ndef test_later():\n    assert later.x\n", &[]),
    ] {
        let (project, ran) = run(red_file, &[("calc.py", &broken)], flags);
        ran.exits(1).says("newly red: tests/test_calc.py::test_double");
        assert_eq!(project.ticked(), [""; 0]);

        let (project, ran) = run(red_file, &[("notes.txt", "harmless\n")], flags);
        ran.exits(0).says("gates from now on");
        assert_eq!(project.ticked(), ["t1", "t2"]);
    }
}

#[test]
fn tests_in_a_red_suite_are_evidence_and_verify_finds_them_again() {
    needs!("pytest");
    let waits = "def test_later():\n    import later\n";
    let (project, ran) = run(waits, &[("calc.py", MENDED), (FILE, &format!("{TESTS}{TEST_HALF}"))], &[]);
    ran.exits(0);
    assert_eq!(shown(&project, "t1")["tests"], json!([HALF]));
    assert_eq!(project.ralph(&["verify", "--json"]).exits(0).json()["tasks"][0]["grade"], "tested");
}
