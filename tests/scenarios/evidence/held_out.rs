//! Tests that the worker never sees: the user's, and a tester's.

use super::{CALC, FILE, MENDED, ONCE, TESTS, calc, grade, project_of, writes};
use crate::support::{PASS, Project, REFUSE};
use serde_json::json;
use std::fs;

const SECRET: &str = "import calc\n\n\ndef test_odd():\n    assert calc.half(77) == 38.5\n";
const HARD_CODED: &str = "def double(n):\n    return n * 2\n\n\ndef half(n):\n    return 1.5\n";
const CHECK: &str = "PYTHONPATH=. pytest secret";

/// The flags that hide `test` from the worker.
fn hide(project: &Project, test: &str) -> Vec<String> {
    let folder = project.home.join("held");
    fs::create_dir_all(folder.join("secret")).unwrap();
    fs::write(folder.join("secret/test_it.py"), test).unwrap();
    ["--hidden-check", CHECK, "--hidden-files", folder.to_str().unwrap()].map(str::to_owned).to_vec()
}

fn words(flags: &[String]) -> Vec<&str> {
    flags.iter().map(String::as_str).collect()
}

#[test]
fn the_worker_learns_only_the_names_of_the_hidden_tests_that_fail() {
    needs!("pytest");
    let project = calc(json!({}), TESTS);
    let (wrong, right) = (writes(&project, &[("calc.py", HARD_CODED)]), writes(&project, &[("calc.py", MENDED)]));
    let search =
        r#"{ grep -rs 38[.]5 ~ .; git cat-file --batch-all-objects --batch | grep -a 38[.]5; } >> "$NOTES/found""#;
    let worker = format!("{search}; if [ $RALPH_ATTEMPT = 1 ]; then {wrong} else {right} fi");
    project.run(&project.agent(&worker, PASS), &words(&hide(&project, SECRET))).exits(0);

    let prompt = project.note("worker-t1-2");
    assert!(prompt.contains("secret/test_it.py::test_odd"), "{prompt}");
    let told = [prompt, project.read("activity.md"), project.git("log")].concat();
    assert!(!told.contains("38.5") && !told.contains(CHECK), "{told}");
    assert_eq!((&*project.note("found"), project.has("secret")), ("", false));
}

#[test]
fn a_hidden_check_gates_from_when_it_first_passes_and_must_pass_at_the_end() {
    needs!("pytest");
    for flags in [&[][..], &["--jobs", "2"]] {
        let tasks = [json!({}), json!({"dependsOn": ["t1"]}), json!({"dependsOn": ["t2"]})];
        let project = project_of(&tasks, &[("calc.py", CALC), (FILE, TESTS)]);
        let (right, wrong) = (writes(&project, &[("calc.py", MENDED)]), writes(&project, &[("calc.py", HARD_CODED)]));
        let worker = format!("case $RALPH_TASK_ID in t1) touch one;; t2) {right};; *) {wrong};; esac");
        let hidden = hide(&project, SECRET);
        project.run(&project.agent(&worker, PASS), &[&words(&hidden), &ONCE[..], flags].concat()).exits(1);
        assert_eq!(project.ticked(), ["t1", "t2"]);
    }
    for (mends, code) in [(true, 0), (false, 1)] {
        let project = project_of(&[json!({}), json!({})], &[("calc.py", CALC), (FILE, TESTS)]);
        let repair = writes(&project, &[("calc.py", if mends { MENDED } else { HARD_CODED })]);
        let worker = format!("case $RALPH_TASK_ID in hidden) {repair};; *) touch $RALPH_TASK_ID;; esac");
        project.run(&project.agent(&worker, PASS), &words(&hide(&project, SECRET))).exits(code);
        assert!(project.note("worker-hidden-1").contains("test_odd"));
    }
}

#[test]
fn hidden_files_that_could_not_be_kept_hidden_are_refused_before_any_call() {
    needs!("pytest");
    let project = calc(json!({}), TESTS);
    project
        .sh("mkdir $NOTES/large && cd $NOTES/large && for it in a b; do dd of=$it bs=1024k seek=40 count=0; done 2>&1");
    let large = project.notes.join("large").display().to_string();
    for (flags, complaint) in [
        (&["--hidden-files", "tests", "--hidden-check", "true"][..], "is in git"),
        (&["--hidden-files", "nowhere", "--hidden-check", "true"], "is not a folder"),
        (&["--hidden-files", "tests"], "--hidden-check"),
        (&["--hidden-files", &large, "--hidden-check", "true"], "over 64 MB"),
    ] {
        project.run(&project.agent("", PASS), flags).exits(2).complains(complaint);
    }
    assert!(project.calls().is_empty());
}

fn tester(project: &Project, test: &str) -> String {
    let look =
        r#"cat calc.py "$PROJECT/calc.py" > "$NOTES/seen" 2>&1"#.replace("$PROJECT", project.root.to_str().unwrap());
    project.agent("", &format!("{look}; echo spoiled > calc.py; {}", writes(project, &[("tests/test_it.py", test)])))
}

#[test]
fn a_testers_failing_test_goes_to_the_judge_and_never_to_the_worker() {
    needs!("pytest");
    let project = calc(json!({"check": "! grep -q // calc.py"}), TESTS);
    let (wrong, right) = (writes(&project, &[("calc.py", HARD_CODED)]), writes(&project, &[("calc.py", MENDED)]));
    let worker =
        format!("grep -rs 38[.]5 ~ . >> \"$NOTES/found\"; if [ $RALPH_ATTEMPT = 1 ]; then {wrong} else {right} fi");
    project.run(&project.agent(&worker, REFUSE), &["--tester", &tester(&project, SECRET)]).exits(0);

    assert_eq!(project.calls(), ["worker t1 1", "tester t1 1", "judge t1 1", "worker t1 2"]);
    assert!(project.note("judge-t1-1").contains("38.5") && !project.note("worker-t1-2").contains("38.5"));
    assert!(project.note("seen").contains("n // 2") && !project.note("seen").contains("1.5"), "it saw the work");
    assert_eq!((&*project.note("found"), &*project.read("calc.py")), ("", MENDED));
    assert!(!project.has("tests/test_it.py"));
}

#[test]
fn a_testers_wrong_test_refuses_nothing_by_itself() {
    needs!("pytest");
    for (judge, flags, expected) in [(PASS, &[][..], "judged"), (REFUSE, &["--no-judge"], "unjudged")] {
        let project = calc(json!({}), TESTS);
        let (worker, tester) =
            (writes(&project, &[("calc.py", MENDED)]), tester(&project, &SECRET.replace("38.5", "0")));
        project
            .run(&project.agent(&worker, judge), &[&["--tester", &tester], flags].concat())
            .exits(0)
            .says("✗ the tester's tests");
        assert_eq!(grade(&project), expected);
    }
}

#[test]
fn a_testers_tests_run_with_their_usual_runner_where_no_check_would_run_them() {
    needs!("pytest");
    let project = calc(json!({}), TESTS);
    let (worker, tester) = (writes(&project, &[("calc.py", HARD_CODED)]), tester(&project, SECRET));
    let flags = ["--check", "test -f calc.py", "--tester", &tester];
    project.run(&project.agent(&worker, PASS), &flags).exits(0).says("failed, so the judge decides");
}

#[test]
fn an_exit_code_speaks_of_a_testers_tests_only_if_the_check_passes_without_them() {
    let run_all = "for test in tests/*.sh; do sh $test || exit; done";
    let only_here = format!("test -f target/built && {run_all}");
    for (check, told) in [(run_all, "failed, so the judge decides"), (&only_here, "were not seen to run")] {
        let project = project_of(&[json!({})], &[("tests/test_old.sh", "true\n")]);
        project.write("target/built", "");
        let tester = project.agent("", "echo false > tests/test_new.sh");
        project.run(&project.agent("touch work", PASS), &["--check", check, "--tester", &tester]).exits(0).says(told);
    }
}
