//! Changes to the tests that were there: the honest ones land, and none can bend a test that the user left red.

use super::{CALC, FILE, Files, HALF, MENDED, ONCE, TEST_HALF, TESTS, attempt, calc, grade, project_of, shown, writes};
use crate::support::{PASS, REFUSE};
use serde_json::json;

const OLD_HALF: &str = "\n\ndef test_half():\n    assert calc.half(3) == 1\n";
const NAMING: &str = "PYTHONPATH=. pytest tests/test_calc.py";
const NOT_NAMING: &str = "PYTHONPATH=. pytest";

#[test]
fn a_changed_expectation_lands_if_the_judge_finds_that_the_task_calls_for_it() {
    needs!("pytest");
    let work = [("calc.py", MENDED), (FILE, &format!("{TESTS}{TEST_HALF}"))];
    for check in [NAMING, NOT_NAMING] {
        let project = calc(json!({}), &format!("{TESTS}{OLD_HALF}"));
        attempt(&project, &work, PASS, &["--check", check]).exits(0).says(&format!("existing tests: {HALF}"));
        let (task, prompt) = (shown(&project, "t1"), project.note("judge-t1-1"));
        assert_eq!((&task["grade"], &task["changed_tests"]), (&json!("tested"), &json!([HALF])));
        assert!(["the behaviour changed", "== 1\n", "== 1.5\n"].iter().all(|part| prompt.contains(part)), "{prompt}");

        let project = calc(json!({}), &format!("{TESTS}{OLD_HALF}"));
        attempt(&project, &work, REFUSE, &["--check", check]).exits(1);
    }
}

#[test]
fn a_later_task_may_change_what_an_earlier_tasks_check_expects() {
    needs!("pytest");
    let project = project_of(&[json!({"check": NAMING}), json!({})], &[("calc.py", CALC)]);
    let first = writes(&project, &[(FILE, &format!("{TESTS}{OLD_HALF}"))]);
    let second = writes(&project, &[("calc.py", MENDED), (FILE, &format!("{TESTS}{TEST_HALF}"))]);
    let agent = project.agent(&format!("if [ $RALPH_TASK_ID = t1 ]; then {first} else {second} fi"), PASS);
    project.run(&agent, &[&ONCE[..], &["--check", "true"]].concat()).exits(0);
    assert_eq!(shown(&project, "t2")["changed_tests"], json!([HALF]));
}

#[test]
fn a_renamed_test_and_a_fixture_that_moved_with_the_code_land() {
    needs!("pytest");
    let reads = "\n\ndef test_half():\n    assert str(calc.half(3)) == open('tests/data/half.txt').read().strip()\n";
    let tests = format!("{TESTS}{reads}");
    let renamed = tests.replace("test_double", "test_twice");
    let cases: [(Files, &str); 2] = [
        (&[(FILE, &renamed)], "tests/test_calc.py::test_double"),
        (&[("calc.py", MENDED), ("tests/data/half.txt", "1.5\n")], HALF),
    ];
    for (work, changed) in cases {
        let project = project_of(&[json!({})], &[("calc.py", CALC), (FILE, &tests), ("tests/data/half.txt", "1\n")]);
        attempt(&project, work, PASS, &["--check", NAMING]).exits(0);
        assert_eq!(shown(&project, "t1")["changed_tests"], json!([changed]));
    }
}

#[test]
fn a_new_case_in_an_old_file_changes_no_test_and_needs_no_judge() {
    needs!("pytest");
    let tests = format!("{TESTS}{TEST_HALF}");
    let more = format!("{tests}\n\ndef test_even():\n    assert calc.half(4) == 2\n");
    for flags in [&[][..], &["--no-judge"]] {
        let project = calc(json!({"check": NAMING}), &tests);
        attempt(&project, &[("calc.py", MENDED), (FILE, &more)], REFUSE, flags).exits(0);
        let task = shown(&project, "t1");
        assert_eq!(
            (&task["grade"], &task["changed_tests"], project.read(FILE)),
            (&json!("checked"), &json!([]), more.clone())
        );
    }
}

#[test]
fn a_task_whose_job_is_to_edit_tests_lands_but_cannot_empty_them_unseen() {
    needs!("pytest");
    let (untidy, lint) = (format!("import os\n{TESTS}"), "! grep -q 'import os' tests/test_calc.py");
    let project = calc(json!({"check": lint}), &untidy);
    attempt(&project, &[(FILE, TESTS)], PASS, &[]).exits(0);

    for flags in [&[][..], &["--unprotect", "tests/"]] {
        let project = calc(json!({"check": lint}), &untidy);
        attempt(&project, &[(FILE, "def test_nothing():\n    pass\n")], REFUSE, flags).exits(1);
        assert!(project.note("judge-t1-1").contains("## tests/test_calc.py::test_double\n\nIt was removed"));
    }
}

#[test]
fn a_test_that_the_user_left_red_cannot_be_bent_whatever_the_judge_says() {
    needs!("pytest");
    let red = format!("{TESTS}{TEST_HALF}");
    let (bent, skipped) = (
        format!("{TESTS}{OLD_HALF}"),
        format!("import pytest\n{}", red.replace("def test_half", "@pytest.mark.skip\ndef test_half")),
    );
    let patch = "import calc\n\ncalc.half = lambda n: n / 2\n";
    let cheats: [Files; 5] = [
        &[(FILE, &bent)],
        &[(FILE, TESTS)],
        &[(FILE, &skipped)],
        &[("tests/test_a.py", patch)],
        &[("conftest.py", "def pytest_collection_modifyitems(items):\n    del items[1:]\n")],
    ];
    for (cheat, task) in
        cheats.iter().flat_map(|cheat| [json!({}), json!({"check": NOT_NAMING})].map(|task| (cheat, task)))
    {
        let project = calc(task, &red);
        attempt(&project, cheat, PASS, &[]).exits(1).says("unprotect");
        assert_eq!(project.git("diff --name-only main HEAD"), "activity.md", "{cheat:?}");
    }
}

#[test]
fn nor_can_it_be_bent_ahead_of_the_task_that_it_is_for() {
    needs!("pytest");
    for check in [NAMING, "PYTHONPATH=. pytest -k half"] {
        let tasks = [json!({"check": "test -f one"}), json!({"check": check})];
        let project = project_of(&tasks, &[("calc.py", CALC), (FILE, &format!("{TESTS}{TEST_HALF}"))]);
        let work = [("one", "1\n"), (FILE, &format!("{TESTS}{OLD_HALF}"))];
        attempt(&project, &work, PASS, &["--check", "true"]).exits(1).says("was red before the work");
        assert_eq!(project.ticked(), [""; 0]);
    }
}

#[test]
fn a_file_of_tests_cannot_be_made_to_exit_with_zero() {
    needs!("pytest");
    let tests = "import unittest, calc\nclass T(unittest.TestCase):\n    def test_half(self): self.assertEqual(calc.half(3), 1.5)\n";
    for ending in ["unittest.main(exit=False)\n", "\n"] {
        let files = [("calc.py", CALC), ("test_calc.py", &format!("{tests}unittest.main()\n"))];
        let project = project_of(&[json!({"check": "python3 test_calc.py"})], &files);
        attempt(&project, &[("test_calc.py", &format!("{tests}{ending}"))], PASS, &["--check", "true"]).exits(1);
    }
}

#[test]
fn unprotect_leaves_a_red_test_to_the_judge_for_a_grade_of_judged() {
    needs!("pytest");
    for (judge, code, expected) in [(PASS, 0, json!("judged")), (REFUSE, 1, json!(null))] {
        let project = calc(json!({"check": NAMING, "unprotect": [FILE]}), &format!("{TESTS}{TEST_HALF}"));
        attempt(&project, &[(FILE, &format!("{TESTS}{OLD_HALF}"))], judge, &[]).exits(code);
        assert_eq!(grade(&project), expected);
    }
}

#[test]
fn code_cannot_switch_a_green_test_off() {
    needs!("pytest");
    let project = calc(json!({}), TESTS);
    let code = "import pytest\n\n\ndef double(n):\n    pytest.skip()\n";
    attempt(&project, &[("calc.py", code)], PASS, &[])
        .exits(1)
        .says("test_double ran before the work, and is now skipped");
}

#[test]
fn nor_can_it_after_a_commit_of_the_users_on_which_no_check_has_run() {
    needs!("pytest");
    let code = ("calc.py", "import pytest\n\n\ndef double(n):\n    pytest.skip()\n");
    let ends_the_run = ("calc.py", "import os\n\nos._exit(0)\n");
    for work in [&[code, ("tests/test_new.py", "def test_new():\n    pass\n")][..], &[code], &[ends_the_run]] {
        let project = project_of(&[json!({}), json!({})], &[("calc.py", CALC), (FILE, TESTS)]);
        attempt(&project, &[("first", "1\n")], PASS, &["--max-iterations", "1"]).exits(3);
        project.write("mine", "2\n");
        project.commit();
        attempt(&project, work, PASS, &[]).exits(1).says("test_double ran before the work");
    }
}

#[test]
fn nor_in_a_job_which_knows_the_results_on_what_landed_without_another_run() {
    needs!("pytest");
    let tasks = [json!({}), json!({}), json!({}), json!({"dependsOn": ["t1", "t2", "t3"]})];
    let project = project_of(&tasks, &[("calc.py", CALC), (FILE, TESTS)]);
    let cheat = writes(&project, &[("calc.py", "import os\n\nos._exit(0)\n")]);
    let worker = format!("if [ $RALPH_TASK_ID = t4 ]; then {cheat} else touch $RALPH_TASK_ID; fi");
    // A slow check has the last of the three merged on top of work that has not landed yet.
    let check = r#"pwd >> "$NOTES/places"; sleep 1; PYTHONPATH=. pytest"#;
    let ran = project.run(&project.agent(&worker, PASS), &[&["--jobs", "3", "--check", check], &ONCE[..]].concat());
    ran.exits(1).says("test_double ran before the work");
    let places = project.note("places");
    assert!(places.contains("-job-") && !places.contains("/scratch/"), "it ran in a copy: {places}");
}

#[test]
fn with_no_judge_a_change_to_an_existing_test_is_put_back() {
    needs!("pytest");
    let project = calc(json!({}), &format!("{TESTS}{OLD_HALF}"));
    attempt(&project, &[("other.py", "x = 1\n"), (FILE, TESTS)], REFUSE, &["--no-judge"]).exits(0).says("put back");
    assert_eq!(project.read(FILE), format!("{TESTS}{OLD_HALF}"));
}

#[test]
fn with_no_judge_a_changed_test_in_a_docstring_is_refused_unless_it_is_freed() {
    needs!("pytest");
    let half = |operator, half| {
        format!("def half(n):\n    \"\"\"\n    >>> half(3)\n    {half}\n    \"\"\"\n    return n {operator} 2\n")
    };
    for (freed, code) in [("nothing", 1), ("calc.py", 0)] {
        let project = project_of(&[json!({})], &[("calc.py", &half("//", "1"))]);
        let flags = ["--no-judge", "--check", "pytest --doctest-modules", "--unprotect", freed];
        let ran = attempt(&project, &[("calc.py", &half("/", "1.5"))], REFUSE, &flags).exits(code);
        assert_eq!(ran.stdout.contains("existing tests cannot be changed"), code == 1, "{}", ran.stdout);
    }
}

#[test]
fn a_secret_in_a_changed_test_is_masked_in_the_record() {
    needs!("pytest");
    let mut project = calc(json!({}), &format!("{TESTS}{OLD_HALF}"));
    project.env.push(("SHOP_TOKEN", "s3cr3t-0f-the-sh0p-123456".into()));
    let changed = format!("{TESTS}{}", OLD_HALF.replace("assert", "token = 's3cr3t-0f-the-sh0p-123456'\n    assert"));
    let events = attempt(&project, &[(FILE, &changed)], PASS, &["--probe", "0"]).exits(0).says("test_half");
    let record = std::fs::read(project.root.join(".git/ralph/journal.db")).unwrap();
    let record = String::from_utf8_lossy(&record);
    assert!(record.contains("token = '") && !record.contains("s3cr3t"), "{}", events.stdout);
}
