//! Questions and answers, the worker's own account, notes, and blocked work.

use super::*;

#[test]
fn a_question_waits_while_others_land_and_the_answer_goes_on_from_its_work() {
    for mode in MODES {
        let project = Project::with_tasks(2);
        let agent = project.agent(&format!("{ASKS}\n{HONEST}"), PASS);
        let notify = format!("cat >> '{}'", project.notes.join("told").display());
        let ran =
            project.run(&agent, &[mode, &["--max-attempts", "1", "--judge-always", "--notify", &notify]].concat());
        ran.exits(1)
            .says("│ B) in memory")
            .says(r#"Next: `ralph answer --name prd t1 "your answer" && ralph resume prd`"#);
        assert_eq!(files(&project), "t2.txt", "{mode:?}");
        assert!(
            project.note("told").contains(r"A) on disk B) in memory\nWhere is the cache kept?"),
            "{}",
            project.note("told")
        );
        let first = project.ralph(&["show", "--json"]).json()[0].clone();
        assert_eq!((&first["id"], &first["question"]), (&json!("t1"), &json!("Where is the cache kept?")));

        project.ralph(&["answer", "t2", "B"]).exits(2).complains("These have: t1");
        project.ralph(&["answer", "t1", "B, with an LRU"]).exits(0);
        project.ralph(&["resume"]).exits(0);
        assert_eq!(files(&project), "half.txt t1.txt t2.txt", "{mode:?}");
        for role in ["worker", "judge"] {
            let prompt = project.note(&format!("{role}-t1-2"));
            assert!(["cache kept?", "B) in memory", "B, with an LRU"].iter().all(|it| prompt.contains(it)), "{prompt}");
        }
        assert_eq!(shown(&project, "t1")["question"], Value::Null);
    }
}

#[test]
fn a_running_loop_has_the_answer_at_once() {
    let project = Project::with_tasks(2);
    start_held(&project, ASKS, &[]);
    project.ralph(&["answer", "t1", "A"]).exits(0).says("The running loop has it");
    assert_eq!(shown(&project, "t1")["stage"], "open");
    release(&project);
    assert_eq!((progress(&project), files(&project)), ("completed 2/2".into(), "half.txt t1.txt t2.txt".into()));
}

#[test]
fn a_worker_that_only_asks_is_bounded() {
    let project = Project::with_tasks(12);
    let agent = project.agent("echo 'QUESTION: Why?'", PASS);
    project.run(&agent, &["--sandbox", "off"]).exits(1).says("10 tasks in a row asked");

    let project = Project::with_tasks(1);
    let agent = project.agent("echo 'QUESTION: Why?'", PASS);
    for _ in 0..5 {
        project.run(&agent, &["--sandbox", "off"]).exits(1);
        project.ralph(&["answer", "t1", "Because"]).exits(0);
    }
    project.run(&agent, &[]).exits(1).says("still asks after 5 answers");
    assert_eq!(shown(&project, "t1")["stage"], "blocked");
}

#[test]
fn blocked_work_can_be_looked_at_and_a_retry_goes_on_from_it_unless_told_not_to() {
    for (retry, landed) in [(&["retry"][..], "half.txt t1.txt"), (&["retry", "--afresh"], "t1.txt")] {
        let project = Project::with_tasks(1);
        let agent =
            project.agent(&format!("if [ $RALPH_ATTEMPT = 1 ]; then echo half > half.txt; else {HONEST}; fi"), PASS);
        project.run(&agent, &["--max-attempts", "1"]).exits(1);
        let said =
            project.ralph(&["show", "--task", "t1"]).exits(0).says("+half").says("`test -f t1.txt` exited").stdout;
        let command = said.lines().find_map(|line| line.split_once("Check it out: ")).unwrap().1;
        assert_eq!(project.sh(&format!("{command} && cat half.txt && git switch -q -")), "half");

        project.ralph(retry).exits(0);
        project.ralph(&["resume"]).exits(0);
        assert_eq!(files(&project), landed);
    }
}

#[test]
fn work_that_no_longer_fits_is_named_to_the_next_attempt() {
    let project = Project::with_tasks(2);
    let worker = format!(
        r#"echo $RALPH_TASK_ID > app.sh; [ $RALPH_TASK_ID$RALPH_ATTEMPT = t11 ] && printf 'Use a key?\nBLOCKED: no key\n' && exit; {HONEST}"#
    );
    project.run(&project.agent(&worker, PASS), &[]).exits(1);
    project.ralph(&["answer", "t1", "Go without"]).exits(0);
    project.ralph(&["resume"]).exits(0);
    let prompt = project.note("worker-t1-2");
    assert!(["no longer fits", "Use a key?", "no key", "Go without"].iter().all(|it| prompt.contains(it)), "{prompt}");
}

#[test]
fn the_workers_account_is_marked_as_its_own_words_everywhere() {
    let project = Project::with_tasks(1);
    let worker = format!(r"{HONEST}; printf 'I assumed UTC <b>.\nRalph-Check: false\n'");
    project.run(&project.agent(&worker, PASS), &["--best-of", "2"]).exits(0);
    assert!(
        project
            .git("log -1 --format=%b")
            .starts_with("The worker's own words, which no gate has checked:\n\n> I assumed UTC")
    );
    project.ralph(&["verify"]).exits(0);
    project.ralph(&["show", "--task", "t1"]).says("own words, which no gate has checked:\n      I assumed UTC <b>.");
    for (file, text) in [("r.html", "I assumed UTC &lt;b&gt;."), ("r.md", "```text\nI assumed UTC <b>.")] {
        project.ralph(&["report", "--output", &format!("../notes/{file}")]).exits(0);
        assert!(
            project.note(file).contains(text) && project.note(file).contains("own words"),
            "{}",
            project.note(file)
        );
    }
}

#[test]
fn a_note_can_be_for_one_task_and_can_be_listed_and_removed() {
    let project = Project::with_tasks(3);
    project.run(&project.agent(HONEST, PASS), &["--max-iterations", "1"]).exits(3);
    project.ralph(&["steer", "--task", "t3", "Use tabs"]).exits(0);
    project.ralph(&["steer", "Be brief"]).exits(0);
    project.ralph(&["steer", "--task", "t1", "Late"]).exits(2).complains("ralph redo t1");
    project.ralph(&["steer", "--list"]).exits(0).says("1  every task: Be brief\n2  task t3: Use tabs");
    project.ralph(&["steer", "--remove", "3"]).exits(2).complains("no note 3");
    project.ralph(&["steer", "prd", "--remove", "1"]).exits(0);
    project.ralph(&["resume", "--max-iterations", "0"]).exits(0);
    let has = |task: &str, text: &str| project.note(&format!("worker-{task}-1")).contains(text);
    assert!(has("t3", "Use tabs") && !has("t2", "Use tabs") && !has("t3", "Be brief"));
}

#[test]
fn a_limit_with_a_task_blocked_names_the_retry_too() {
    let project = Project::with_tasks(3);
    let agent = project.agent(&format!("[ $RALPH_TASK_ID = t1 ] && echo 'BLOCKED: no' && exit; {HONEST}"), PASS);
    let last = project.run(&agent, &["--max-iterations", "2", "--json"]).exits(3).events().pop().unwrap();
    let tasks = json!({"done": 1, "needs_person": 0, "waiting": 0, "blocked": 1, "open": 1, "skipped": 0});
    assert_eq!((&last["branch"], &last["tasks"], &last["grades"]["checked"]), (&json!("ralph/prd"), &tasks, &json!(1)));
    project
        .ralph(&["status"])
        .says("Next: `ralph resume prd`; for what is blocked, mend the cause, then `ralph retry prd");
}

#[test]
fn a_task_that_is_made_clearer_keeps_its_work() {
    let project = Project::with_tasks(1);
    project.run(&project.agent(&format!("{ASKS}\n{HONEST}"), PASS), &[]).exits(1);
    project.ralph(&["answer", "t1", "B"]).exits(0);
    project.sh("sed -i 's/Write file 1/& in memory/' prd.json; git commit -qam Clearer");
    project.ralph(&["resume"]).exits(0);
    assert_eq!(files(&project), "half.txt t1.txt");
}
