//! What the tests that come with the work earn, and what they cost.

use super::{CALC, FILE, HALF, MENDED, TEST_HALF, TESTS, attempt, calc, grade, project_of, shown, writes};
use crate::support::{PASS, REFUSE};
use serde_json::json;

#[test]
fn work_whose_tests_show_nothing_is_only_judged_and_never_called_proven() {
    needs!("pytest");
    let with_third = format!("{CALC}\n\ndef third(n):\n    return n / 3\n");
    for (code, test) in [
        (MENDED, ""),
        (MENDED, "\n\ndef test_half():\n    assert calc.half(4) == 2\n"),
        (MENDED, "\n\ndef test_half():\n    calc.half(3)\n"),
        (&with_third, "\n\ndef test_third():\n    calc.third(3)\n"),
        (&with_third, "\n\ndef test_third():\n    assert callable(calc.third)\n"),
    ] {
        let project = calc(json!({}), TESTS);
        let work = [("calc.py", code), (FILE, &format!("{TESTS}{test}"))];
        let ran = attempt(&project, &work, PASS, &["--probe", "0"]).exits(0).says("every task is done: 1 judged");
        assert!(!ran.stdout.contains("proven"), "{}", ran.stdout);
        assert_eq!(grade(&project), "judged", "{test}");
    }
}

#[test]
fn tests_count_with_no_judge_but_not_against_its_word() {
    needs!("pytest");
    let unrelated = r#"echo '{"done": true, "tests_the_task": false}'"#;
    let tests = format!("{TESTS}{TEST_HALF}");
    for (tests, judge, flags, expected) in [
        (&*tests, REFUSE, &["--no-judge"][..], "tested"),
        (TESTS, REFUSE, &["--no-judge"], "unjudged"),
        (&tests, unrelated, &[], "judged"),
    ] {
        let project = calc(json!({}), TESTS);
        attempt(&project, &[("calc.py", MENDED), (FILE, tests)], judge, flags).exits(0);
        assert_eq!(grade(&project), expected);
    }
}

#[test]
fn with_no_judge_the_tests_of_a_shared_attempt_count_for_neither_task() {
    needs!("pytest");
    let project = project_of(&[json!({}), json!({})], &[("calc.py", CALC), (FILE, TESTS)]);
    let files = [("calc.py", MENDED), (FILE, &format!("{TESTS}{TEST_HALF}"))];
    attempt(&project, &files, REFUSE, &["--no-judge", "--items-per-iteration", "2"]).exits(0);
    assert_eq!(["t1", "t2"].map(|task| shown(&project, task)["grade"].clone()), ["unjudged", "unjudged"]);
}

#[test]
fn a_check_that_passes_through_the_agents_own_test_is_graded_by_that_test() {
    needs!("pytest");
    for (test, expected) in [("calc.half(3) == 1.5", "tested"), ("True", "judged")] {
        let project = calc(json!({"check": "PYTHONPATH=. pytest tests/test_half.py"}), TESTS);
        let tests = format!("import calc\n\n\ndef test_half():\n    assert {test}\n");
        attempt(&project, &[("calc.py", MENDED), ("tests/test_half.py", &tests)], PASS, &[]).exits(0);
        assert_eq!(grade(&project), expected);
    }
}

#[test]
fn require_sends_work_back_with_what_it_lacks() {
    needs!("pytest");
    let project = calc(json!({}), TESTS);
    let (code, test) =
        (writes(&project, &[("calc.py", MENDED)]), writes(&project, &[(FILE, &format!("{TESTS}{TEST_HALF}"))]));
    let agent = project.agent(&format!("if [ $RALPH_ATTEMPT = 1 ]; then {code} else {test} fi"), PASS);
    project.run(&agent, &["--require", "tested"]).exits(0);
    assert!(project.note("worker-t1-2").contains("add a test that fails without the change"));
    assert_eq!(grade(&project), "tested");

    let project = calc(json!({"require": "tested"}), TESTS);
    attempt(&project, &[("calc.py", MENDED)], PASS, &[]).exits(1).says("the work is judged, and must be tested");
}

#[test]
fn probing_finds_the_lines_that_no_test_notices_and_the_judge_reads_them() {
    needs!("pytest");
    let code = format!("{MENDED}\n\ndef third(n):\n    return n / 3\n");
    for (probe, expected) in [("60s", json!([{"path": "calc.py", "start": 9, "end": 10}])), ("0", json!([]))] {
        let project = calc(json!({}), TESTS);
        attempt(&project, &[("calc.py", &code), (FILE, &format!("{TESTS}{TEST_HALF}"))], PASS, &["--probe", probe])
            .exits(0);
        assert_eq!(shown(&project, "t1")["untested"], expected);
        let prompt = project.note("judge-t1-1");
        assert!(prompt.contains(HALF) && prompt.contains("- calc.py:9-10") == (probe != "0"), "{prompt}");
        assert_eq!(project.sh("find ~/.local/state/ralph/scratch -type f"), "");
    }
}

#[test]
fn evidence_costs_one_run_and_work_without_tests_costs_none() {
    needs!("pytest");
    for (tests, runs) in [(TESTS.to_owned(), 2), (format!("{TESTS}{TEST_HALF}"), 3)] {
        let project = calc(json!({}), TESTS);
        let flags = ["--check", "echo >> \"$NOTES/runs\"; PYTHONPATH=. pytest", "--probe", "0"];
        attempt(&project, &[("calc.py", MENDED), (FILE, &tests)], PASS, &flags).exits(0);
        assert_eq!(project.note("runs").len(), runs, "one before any work, one on the work, and the evidence");
    }
}

#[test]
fn a_projects_first_tests_are_evidence_and_gate_the_next_task() {
    needs!("pytest");
    let project = project_of(&[json!({}), json!({})], &[("pkg/calc.py", CALC)]);
    let tests = format!("from pkg import calc{TEST_HALF}");
    let first = writes(&project, &[("pkg/calc.py", MENDED), ("pkg/checks/test_calc.py", &tests)]);
    let second = writes(&project, &[("pkg/calc.py", CALC)]);
    let agent = project.agent(&format!("if [ $RALPH_TASK_ID = t1 ]; then {first} else {second} fi"), PASS);
    project.run(&agent, &super::ONCE).exits(1).says("gates from now on");
    assert_eq!((grade(&project), project.ticked()), (json!("tested"), vec!["t1".to_owned()]));
}

#[test]
fn jobs_and_worktrees_and_loops_that_only_edit_grade_alike() {
    needs!("pytest");
    for flags in [&["--jobs", "2"][..], &["--worktree"], &["--completion", "only-edit"], &["--sandbox", "off"]] {
        let project = calc(json!({}), TESTS);
        attempt(&project, &[("calc.py", MENDED), (FILE, &format!("{TESTS}{TEST_HALF}"))], PASS, flags).exits(0);
        let task = shown(&project, "t1");
        assert_eq!((&task["grade"], &task["tests"]), (&json!("tested"), &json!([HALF])), "{flags:?}");
        project.ralph(&["show", "--task", "t1"]).exits(0).says("+    return n / 2");
    }
}

#[test]
fn tests_that_no_check_runs_get_a_warning() {
    needs!("pytest");
    let project = calc(json!({}), TESTS);
    attempt(&project, &[("calc.py", MENDED)], PASS, &["--check", "true"]).exits(0).complains(FILE);
    let project = calc(json!({}), TESTS);
    assert_eq!(attempt(&project, &[("calc.py", MENDED)], PASS, &[]).exits(0).stderr, "");
}

#[test]
fn the_judge_gets_what_the_worker_was_told_and_judge_always_asks_it_about_checked_work() {
    let plan = "# Plan\n\nAll sums are in cents.\n\n- [ ] Write a\n  - check: `test -f a`\n";
    let project = crate::support::Project::new(&[("plan.md", plan)]);
    let agent = project.agent("touch a", REFUSE);
    project.run(&agent, &["--judge-always", "--max-iterations", "1"]).exits(3);
    project.ralph(&["steer", "Use no floats"]).exits(0);
    project.run(&agent, &["--judge-always"]).exits(1);
    let prompt = project.note("judge-1-2");
    assert!(prompt.contains("All sums are in cents") && prompt.contains("Use no floats"), "{prompt}");
}
