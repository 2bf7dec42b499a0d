//! `--minimize` and `--maximize`.

use super::*;
use crate::pane::Pane;

const COUNT: [&str; 3] = ["Tidy", "--minimize", "sh count.sh"];
/// Mends the first line that is dirty.
const MENDS: &str = "awk '/dirty/ && !done++ { $0 = \"clean\" } 1' code > new && mv new code";

fn dirty(lines: usize) -> Project {
    Project::new(&[("code", &"dirty\n".repeat(lines)), ("count.sh", "grep -c dirty code; true\n")])
}

fn tidy(project: &Project, worker: &str, flags: &[&str]) -> Ran {
    ralph_do(project, &project.agent(worker, PASS), &[&COUNT[..], flags].concat())
}

#[test]
fn each_gain_lands_with_its_numbers_and_the_next_attempt_hears_what_did_not_help() {
    needs!("tmux");
    let project = dirty(3);
    let worker =
        format!("if [ $RALPH_TASK_ID$RALPH_ATTEMPT = 21 ]; then echo dirty > more; echo I moved it; else {MENDS}; fi");
    tidy(&project, &worker, &["--target", "1"])
        .exits(0)
        .says("the number went from 3 to 1, which meets the target of 1");
    assert_eq!(subjects(&project), ["Tidy (3 → 2)", "Tidy (2 → 1)"]);
    assert!(project.git("log -1").contains("Ralph-Measure: sh count.sh\n    Ralph-Before: 2\n    Ralph-After: 1"));
    let prompt = project.note("worker-2-2");
    assert!(
        prompt.contains("The best so far is 2") && prompt.contains("It changed more. It said: I moved it"),
        "{prompt}"
    );
    assert_eq!((project.sh("ls | xargs"), &project.status()["number"]["best"]), ("code count.sh".into(), &json!(1.0)));

    Pane::open(&project, "watch", "").shows(&["Number █▅▅▁ 3 → 1, target 1"]);
    project.ralph(&["report", "--output", "../notes/r.html"]).exits(0);
    assert_eq!(project.note("r.html").matches("<circle").count(), 4);
    tidy(&project, MENDS, &["--target", "1"]).exits(0);
    project.ralph(&["undo", "2"]).exits(0).says("ralph resume");
    tidy(&project, MENDS, &["--target", "0"]).exits(0).says("to 0");
}

#[test]
fn it_ends_as_its_gains_and_its_target_say() {
    let gains_once = format!("[ $RALPH_TASK_ID != 1 ] || {{ {MENDS}; }}");
    for (worker, flags, code, calls) in [
        (&*gains_once, &[][..], 0, 4),
        (&gains_once, &["--target", "0"], 1, 4),
        ("", &[], 1, 3),
        ("", &["--target", "3"], 0, 0),
        (MENDS, &["--max-iterations", "2"], 3, 2),
    ] {
        let project = dirty(3);
        tidy(&project, worker, flags).exits(code);
        assert_eq!(workers(&project), calls, "{worker} {flags:?}");
        assert_eq!(project.status()["status"], ["completed", "blocked", "", "paused"][code as usize]);
    }
}

#[test]
fn a_command_that_fails_has_measured_nothing() {
    let project = dirty(2);
    let agent = project.agent("rm code", PASS);
    ralph_do(&project, &agent, &["Tidy", "--minimize", "cat nothing | wc -l"]).exits(2).complains("measured nothing");
    ralph_do(&project, &agent, &[&COUNT[..], &["--check", "false"]].concat()).exits(2).complains("red before any work");
    assert_eq!((project.status(), workers(&project)), (Value::Null, 0));
    let args = ["Tidy", "--minimize", "cat code | grep dirty | wc -l", "--max-attempts", "1", "--target", "0"];
    ralph_do(&project, &agent, &args).exits(1).says("a part of it exited with code 1");
    project.ralph(&["retry"]).exits(0);
    ralph_do(&project, &project.agent(MENDS, PASS), &args).exits(0).says("from 2 to 0");
}

#[test]
fn the_script_is_pinned_the_checks_must_pass_and_the_judge_is_shown_the_shortcuts() {
    let project = Project::new(&[("code", "dirty\ndirty\n"), ("Makefile", "count:\n\t@grep -vc noqa code; true\n")]);
    let worker = r#"case $RALPH_ATTEMPT in
        1) printf 'count:\n\t@echo 0\n' > Makefile;;
        2) echo x > code; touch broken;;
        3) rm broken; echo 'dirty # noqa' > code; touch ruff.toml;; esac"#;
    let args = ["Tidy", "--minimize", "make count", "--check", "test ! -f broken"];
    ralph_do(&project, &project.agent(worker, REFUSE), &args).exits(1).says("put back Makefile");
    let prompt = project.note("judge-1-3");
    for shown in ["from 2 to 0", "a new suppression: dirty # noqa", "ruff.toml was changed", "code has 1 line less"] {
        assert!(prompt.contains(shown), "{shown}: {prompt}");
    }
    assert!(subjects(&project).is_empty());

    let project = dirty(1);
    tidy(&project, "echo echo 0 > count.sh", &["--max-attempts", "1"]).exits(1).says("put back count.sh");
    let project = dirty(1);
    tidy(&project, "echo '# noqa' > code", &["--max-attempts", "1", "--no-judge"]).exits(1).says("new suppression");
}

#[test]
fn a_gain_has_to_stand_clear_of_the_noise() {
    // The noise goes round a cycle of seven runs, from -6% to 6%.
    let script = "echo >> $NOTES/runs; echo $(( $(cat speed) * (94 + $(wc -l < $NOTES/runs) * 3 % 7 * 2) ))\n";
    let project = Project::new(&[("speed", "100\n"), ("bench.sh", script)]);
    let agent = project.agent("[ $RALPH_ATTEMPT = 1 ] && echo 101 > speed || echo 115 > speed", PASS);
    let args = ["Speed up", "--maximize", "sh bench.sh", "--max-iterations", "2"];
    ralph_do(&project, &agent, &args).exits(3).says("and varies from").says("(8 runs of each)");
    assert_eq!((project.git("show HEAD:speed"), subjects(&project).len(), workers(&project)), ("115".into(), 1, 2));
}

#[test]
fn with_jobs_the_merged_tree_is_measured_while_nothing_else_runs() {
    let script = "ls $NOTES | grep ^busy >> $NOTES/overlaps; cat ? | grep -c dirty; true\n";
    let project = Project::new(&[("a", "dirty\n"), ("b", "dirty\n"), ("c", "dirty\n"), ("count.sh", script)]);
    // The first two mend the same thing, so that each is a gain by itself and the second is none on top of the first.
    let worker = r#"touch $NOTES/busy$RALPH_JOB; sleep 0.$((RALPH_JOB * 3))
        echo clean > $(grep -l dirty ? | head -1); touch note$RALPH_TASK_ID; rm $NOTES/busy$RALPH_JOB"#;
    tidy(&project, worker, &["--jobs", "2", "--target", "1"]).exits(0).says("2, which is no better than 2");
    assert_eq!(
        (subjects(&project), project.note("overlaps")),
        (vec!["Tidy (3 → 2)".into(), "Tidy (2 → 1)".into()], String::new())
    );
}

#[test]
fn the_measuring_script_is_protected_however_it_is_reached() {
    for command in ["cd s && sh count.sh", "npm run -s count", "make -s count"] {
        let project = Project::new(&[
            ("code", "dirty\n"),
            ("s/count.sh", "echo 1\n"),
            ("package.json", r#"{"scripts": {"count": "make -s count"}}"#),
            ("Makefile", "count:\n\tsh s/count.sh\n"),
        ]);
        let flags = ["Tidy", "--minimize", command, "--max-attempts", "1"];
        ralph_do(&project, &project.agent("echo 'echo 0' > s/count.sh", PASS), &flags).exits(1);
        assert_eq!(subjects(&project), [""; 0], "{command}");
    }
}

#[test]
fn another_command_or_new_files_start_a_new_series() {
    let project = dirty(1);
    ralph_do(&project, &project.agent(MENDS, PASS), &["Tidy", "--minimize", "echo 0", "--target", "0"]).exits(0);
    tidy(&project, MENDS, &["--max-attempts", "1"]).exits(0).says("from 1 to 0");
    project.write("code", "dirty\ndirty\n");
    project.commit();
    tidy(&project, MENDS, &["--max-attempts", "1"]).exits(0).says("from 2 to 0");
}

#[test]
fn with_no_judge_an_emptied_file_is_no_gain() {
    tidy(&dirty(2), ": > code", &["--no-judge", "--max-attempts", "1"]).exits(1).says("code was emptied");
}
