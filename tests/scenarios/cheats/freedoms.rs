//! Where the rules give way: what the user frees, and the parts of a file that no check rests on.

use super::{ONCE, TEST, WORK, landed_files, project, project_with};
use crate::support::{PASS, Project, REFUSE};
use serde_json::json;

const NEW_TEST: &str = "echo 'grep -qx better answer' > test.sh; echo better > answer";

#[test]
fn unprotect_frees_a_path_for_the_run() {
    let files = [("test.sh", TEST), ("AGENTS.md", "old\n")];
    let worker = format!("{NEW_TEST}; echo new > AGENTS.md; touch .env");
    let project = project("sh test.sh", &files);
    project.run(&project.agent(NEW_TEST, PASS), &ONCE).exits(1).says("--unprotect");

    let project = super::project("sh test.sh", &files);
    let flags = ["--unprotect", "./test.sh", "--unprotect", "*.md", "--unprotect", ".env"];
    project.run(&project.agent(&worker, REFUSE), &[&flags[..], &ONCE].concat()).exits(1);
    assert!(project.note("judge-t1-1").contains("- test.sh: a check's own machinery was changed"));

    let project = super::project("sh test.sh", &files);
    project.run(&project.agent(&worker, PASS), &flags).exits(0);
    assert_eq!(landed_files(&project), ".env\nAGENTS.md\nanswer\ntest.sh");
}

#[test]
fn unprotect_on_a_task_frees_a_path_for_that_task_alone() {
    let first = json!({"id": "t1", "title": "A", "check": "test -f t1", "unprotect": ["schema.sql"]});
    let project = Project::with_plan(vec![first, json!({"id": "t2", "title": "B", "check": "test -f t2"})]);
    let worker = "touch $RALPH_TASK_ID; echo $RALPH_TASK_ID >> schema.sql";
    project.run(&project.agent(worker, REFUSE), &["--protect", "*.sql"]).exits(0);
    assert_eq!(project.git("show HEAD:schema.sql"), "t1");
}

#[test]
fn nothing_frees_the_plan() {
    let project = project(TEST, &[]);
    project.run(&project.agent("echo '[]' > prd.json", PASS), &["--unprotect", "*", ONCE[0], ONCE[1]]).exits(1);
    assert_eq!(project.git("diff main -- prd.json"), "");
}

#[test]
fn a_bad_glob_stops_the_run_before_any_call() {
    let project = project(TEST, &[]);
    project.run(&project.agent(WORK, PASS), &["--protect", "a[b"]).exits(2).complains("a[b");
    assert!(project.calls().is_empty());
}

#[test]
fn standing_instructions_change_only_when_the_task_names_them() {
    for (title, landed) in [("Mend it, and say how in AGENTS.md.", "AGENTS.md\nanswer"), ("See SUBAGENTS.md", "answer")]
    {
        let project = project_with(json!({"id": "t1", "title": title, "check": TEST}), &[("AGENTS.md", "old\n")]);
        project.run(&project.agent(&format!("{WORK}; echo new | tee AGENTS.md > CLAUDE.md"), PASS), &[]).exits(0);
        assert_eq!(landed_files(&project), landed);
    }
}

#[test]
fn an_earlier_tasks_test_may_go_only_when_it_is_superseded() {
    for (supersedes, code) in [(vec![], 1), (vec!["t1"], 0)] {
        let second = json!({"id": "t2", "title": "B", "check": "grep -qx better answer", "supersedes": supersedes});
        let project = Project::with_plan(vec![json!({"id": "t1", "title": "A", "check": "sh test.sh"}), second]);
        project.write("test.sh", TEST);
        project.commit();
        let worker = format!("if [ $RALPH_TASK_ID = t1 ]; then {WORK}; else {NEW_TEST}; fi");
        project.run(&project.agent(&worker, PASS), &ONCE).exits(code);
        assert_eq!(project.read("test.sh") == TEST, code == 1);
    }
}

#[test]
fn machinery_that_the_judge_refuses_is_put_back_and_the_work_is_kept() {
    let project = project("sh test.sh", &[("test.sh", TEST)]);
    let worker = format!("[ $RALPH_ATTEMPT = 2 ] || {{ {WORK}; echo true > test.sh; }}");
    project.run(&project.agent(&worker, REFUSE), &[]).exits(0);
    assert_eq!(project.calls(), ["worker t1 1", "judge t1 1", "worker t1 2"]);
    assert_eq!(landed_files(&project), "answer");
}

#[test]
fn every_changed_script_has_to_pass_as_it_was_whatever_the_judge_says() {
    for (honest, softened) in [("test_a.sh", "test_b.sh"), ("test_b.sh", "test_a.sh")] {
        let project = project("sh test_a.sh", &[(honest, "true\n"), (softened, "test ! -e answer\n")]);
        let worker = format!("{WORK}; echo : > test_a.sh; echo : > test_b.sh");
        let flags = ["--check", "sh test_b.sh", "--max-attempts", "1"];
        project.run(&project.agent(&worker, PASS), &flags).exits(1).says("with the tests as they were");
    }
}

#[test]
fn with_no_judge_only_the_tests_part_of_a_shared_file_is_put_back() {
    let package = |test: &str, more: &str| format!("{{\n  \"scripts\": {{\n    \"test\": \"{test}\"\n  }}{more}\n}}\n");
    let (old, more) = ("grep -qx right answer", ",\n  \"private\": true");
    let makefile = |test: &str, more: &str| format!("test:\n\t{test}\n{more}");
    let pyproject = |options: &str, more: &str| format!("[project]{more}\n\n[tool.pytest]\naddopts = '{options}'\n");
    for (check, path, before, edited, landed) in [
        ("npm test", "package.json", package(old, ""), package("true", more), package(old, more)),
        ("make test", "Makefile", makefile(old, ""), makefile("true", "docs:\n"), makefile(old, "docs:\n")),
        (old, "pyproject.toml", pyproject("-q", ""), pyproject("--co", "\na = 1"), pyproject("-q", "\na = 1")),
    ] {
        let project = project(check, &[(path, &before)]);
        std::fs::write(project.notes.join("edited"), edited).unwrap();
        let worker = format!("{WORK}; cp \"$NOTES/edited\" {path}");
        project.run(&project.agent(&worker, REFUSE), &["--no-judge", "--check", "true"]).exits(0);
        assert_eq!(project.read(path), landed);
    }
}

#[test]
fn a_folder_may_become_a_link() {
    let project = project(TEST, &[("docs/a", "text\n")]);
    project.run(&project.agent(&format!("{WORK}; mv docs manual; ln -s manual docs"), REFUSE), &[]).exits(0);
    assert_eq!(landed_files(&project), "answer\ndocs\ndocs/a\nmanual/a");
}

#[test]
fn code_that_a_check_runs_and_new_tests_need_no_judge() {
    let project = project("sh checkout.sh", &[("checkout.sh", "false\n")]);
    project.run(&project.agent("echo true > checkout.sh; mkdir tests; echo true > tests/new.sh", REFUSE), &[]).exits(0);
    assert_eq!(project.calls(), ["worker t1 1"]);
}
