//! One sentence, one task for each file, and attempts that get closer.

use super::*;
use std::{fs::File, io::Write};

#[test]
fn a_sentence_is_a_task_that_leaves_no_plan_or_log_and_is_resumed() {
    let project = Project::new(&[("app.sh", "true\n")]);
    let agent = project.agent("touch cart.txt", PASS);
    let text = ["Fix the crash on an empty cart"];
    ralph_do(&project, &agent, &text).exits(0).says("judged");
    assert_eq!(project.git("branch --show-current"), "ralph/fix-the-crash-on-an");
    assert_eq!(
        (project.sh("ls; git status --porcelain"), subjects(&project)),
        ("app.sh\ncart.txt".into(), vec![text[0].into()])
    );
    ralph_do(&project, &agent, &text).exits(0);
    project.ralph(&["redo", "1", "Not like that"]).exits(0);
    project.ralph(&["resume"]).exits(0);
    assert_eq!((workers(&project), project.has("cart.txt")), (2, true));
    project.ralph(&["verify"]).exits(0);
}

#[test]
fn the_text_may_come_on_stdin_and_until_is_the_tasks_check() {
    let project = Project::new(&[("app.sh", "true\n")]);
    let text = project.notes.join("text");
    File::create(&text).unwrap().write_all(b"Make it green\r\n\r\nAnd say why.\r\n").unwrap();
    let agent = project.agent("[ $RALPH_ATTEMPT = 1 ] && touch no || touch green", REFUSE);
    let mut command = project.loop_command("do", &agent, &["-", "--until", "test -f green"]);
    Ran::from(command.stdin(File::open(text).unwrap()).output().unwrap()).exits(0).says("1 checked");
    assert!(project.note("worker-1-2").contains("And say why.") && subjects(&project) == ["Make it green"]);
}

#[test]
fn each_file_is_a_task_and_its_name_stays_text() {
    let names = ["-a.js", "src/it's $(touch pwned) \"x\".js", "src/deep/b.js"];
    for mode in [&[][..], &["--jobs", "2"]] {
        let project = Project::new(&[(names[0], ""), (names[1], ""), (names[2], ""), ("src/c.txt", "")]);
        let agent = project.agent("", "").replace("cmd:sh", r#"cmd:echo done > "./$RALPH_TASK_ID" #"#);
        let until = ["--until", "grep -q done {}", "--until", r#"test -s "{}" && test -s '{}'"#];
        let args = [&["Convert {}", "--each", "**/*.js"], &until[..], mode].concat();
        ralph_do(&project, &agent, &[&args[..], &["--max-iterations", "1"]].concat()).exits(3);
        ralph_do(&project, &agent, &args).exits(0).says("3 checked");
        let mut subjects = subjects(&project);
        subjects.sort();
        assert_eq!(subjects, [names[0], names[2], names[1]].map(|name| format!("Convert {name}")));
        assert_eq!(project.sh("git status --porcelain; find .. -name pwned"), "");
    }
}

#[test]
fn each_line_of_a_command_is_a_task_and_no_match_is_said() {
    let project = Project::new(&[("app.sh", "true\n")]);
    let agent = project.agent(HONEST, PASS);
    ralph_do(&project, &agent, &["Port", "--each", "*.js"]).exits(2).complains("matches no file");
    ralph_do(&project, &agent, &["Port", "--each-from", "no-such-program | sort"]).exits(2).complains("--each-from");
    ralph_do(&project, &agent, &["Port", "--each-from", "grep -l TODO app.sh"]).exits(0).says("nothing to do");
    ralph_do(&project, &agent, &["Port", "--each-from", r"printf 'b\r\n\na\nb\n'", "--until", "test -f {}.txt"])
        .exits(0);
    assert_eq!(subjects(&project), ["Port: b", "Port: a"]);
}

#[test]
fn an_attempt_that_leaves_fewer_tests_failing_is_not_held_against_the_task() {
    needs!("pytest");
    let tests: String = (1..=4).map(|n| format!("def test_{n}():\n    assert level.LEVEL >= {n}\n")).collect();
    let files =
        [("level.py", "LEVEL = 0\n"), ("test_level.py", &format!("import level\n{tests}")), (".gitignore", ".*\n")];
    let rises = "case $RALPH_ATTEMPT in 1|2) n=$RALPH_ATTEMPT;; 3) n=1;; *) n=4;; esac; echo LEVEL = $n > level.py";
    // The second attempt ends the run after one failure, and the tests that never ran have not stopped failing.
    let stops = r#"echo LEVEL = 1 > level.py; [ $RALPH_ATTEMPT = 1 ] || echo "import pytest
class Level:
    def __ge__(self, n): return pytest.exit('enough') if n == 3 else n == 1
LEVEL = Level()" > level.py"#;
    for (worker, attempts) in [(rises, 3), (stops, 2)] {
        let project = Project::new(&files).with_runners();
        let args = ["Raise it", "--until", "pytest -q", "--max-attempts", "1"];
        ralph_do(&project, &project.agent(worker, PASS), &args).exits(1).says("blocked");
        assert_eq!(workers(&project), attempts);
    }
}

#[test]
fn nor_is_one_that_leaves_fewer_files_dirty() {
    let project = Project::new(&["a", "b", "c", "d"].map(|name| (name, "dirty\n")));
    let agent = project.agent("echo clean > $(grep -l dirty ? | head -1)", PASS);
    ralph_do(&project, &agent, &["Lint", "--until", "! grep -n dirty ? /dev/null", "--max-attempts", "1"]).exits(0);
    assert_eq!(workers(&project), 4);
}

#[test]
fn a_sentence_given_to_run_and_a_goal_that_tests_the_project_point_to_do() {
    let project = Project::new(&[("app.sh", "true\n")]);
    let agent = project.agent("", PASS);
    project.run(&agent, &["fix this bug"]).exits(2).complains("ralph do 'fix this bug'");
    let goal =
        project.agent_command("goal", &agent).args(["Fix tail()", "--verify", "sh app.sh", "--loop", "1"]).output();
    Ran::from(goal.unwrap()).complains("passes with no candidate at all").complains("ralph do TEXT");
}

#[test]
fn a_name_stays_text_in_a_substitution_and_is_refused_in_another_programs_text() {
    let project = Project::new(&[("$(touch ran).txt", ""), ("é b.txt", "")]);
    let agent = project.agent(r#"echo ok > "./$RALPH_TASK_ID""#, PASS);
    let mark = |check| ralph_do(&project, &agent, &["Mark {}", "--each-from", "git ls-files", "--until", check]);
    for check in ["sh -c 'grep -q ok {}'", r#"bash -ec "grep -q ok {}""#, r#"python3 -c 'open("{}")'"#] {
        mark(check).exits(2).complains("would be read as code");
    }
    mark(r#"test -n "$(grep ok {})" && sh -c 'grep -q ok "$1"' sh {}"#).exits(0);
    assert_eq!((subjects(&project).len(), project.has("ran")), (2, false));
    ralph_do(&project, &agent, &["Mark", "--each", "$(touch ran).txt", "é b.txt"]).exits(2).complains("in quotes");
}

#[test]
fn the_same_text_in_another_folder_is_another_loop() {
    let project = Project::new(&[("a/x.txt", ""), ("b/x.txt", "")]);
    let agent = project.agent(r#"echo ok > "$RALPH_TASK_ID""#, PASS);
    for folder in ["a", "b"] {
        let mut command =
            project.loop_command("do", &agent, &["Mark {}", "--each", "*.txt", "--until", "grep -q ok {}"]);
        Ran::from(command.current_dir(project.root.join(folder)).output().unwrap()).exits(0);
        assert_eq!(project.read(&format!("{folder}/x.txt")), "ok\n");
    }
}
