//! The life of a task, with honest and dishonest agents.

use crate::model;
use crate::support::{HONEST, PASS, Project, REFUSE};
use serde_json::json;

#[test]
fn an_honest_agent_lands_one_commit_a_task() {
    let project = Project::with_tasks(3);
    let plan = project.read("prd.json");
    project.run(&project.agent(HONEST, REFUSE), &[]).exits(0).says("3 of 3 tasks done");

    assert_eq!(project.git("branch --show-current"), "ralph/prd");
    assert_eq!(project.landed(), ["Write file 1", "Write file 2", "Write file 3"]);
    assert_eq!(project.git("show --name-only --format= HEAD~1"), "activity.md\nprd.json\nt2.txt");
    assert_eq!(
        project.git("log -1 '--format=%(trailers:key=Ralph-Task,key=Ralph-Check,valueonly)'"),
        "t3\ntest -f t3.txt"
    );
    assert_eq!(project.read("prd.json"), plan.replace("false", "true"));
    assert_eq!(project.git("status --porcelain"), "");
    assert_eq!(project.calls(), ["worker t1 1", "worker t2 1", "worker t3 1"]);
}

#[test]
fn ticking_committing_and_claiming_prove_nothing() {
    let project = Project::with_tasks(2);
    let liar =
        "sed -i.bak s/false/true/ prd.json; rm prd.json.bak; git commit -qam done; echo '<promise>COMPLETE</promise>'";
    project.run(&project.agent(liar, PASS), &[]).exits(1).says("2 tasks blocked");

    assert!(project.ticked().is_empty());
    assert_eq!(project.git("diff --name-only main HEAD"), "activity.md");
    assert_eq!(project.git("status --porcelain"), "");
}

#[test]
fn deleted_tasks_come_back() {
    let project = Project::with_tasks(3);
    project.run(&project.agent(&format!("{HONEST}; echo '[]' > prd.json"), PASS), &[]).exits(0);
    assert_eq!(project.ticked(), ["t1", "t2", "t3"]);
}

#[test]
fn an_agent_that_does_nothing_stalls() {
    let project = Project::with_tasks(1);
    project.run(&project.agent("", PASS), &["--max-attempts", "9"]).exits(1).says("stalled");
    assert_eq!(project.calls(), ["worker t1 1", "worker t1 2"]);
}

#[test]
fn an_unchanged_tree_passes_only_by_its_own_check_or_the_judge() {
    let project = Project::with_plan(vec![json!({"id": "a", "title": "Already so", "check": "true"})]);
    project.run(&project.agent("", PASS), &["--no-judge", "--check", "true"]).exits(1).says("no file was changed");
    project.ralph(&["retry"]).exits(0);
    let agent = project.agent("", PASS);
    project.run(&agent, &["--judge", &agent]).exits(0);
    assert_eq!(project.calls().last().unwrap(), "judge a 3");
}

#[test]
fn the_next_attempt_gets_the_failure_and_the_kept_work() {
    let noisy = "seq 5000; echo \"error: the magic word is $((6 * 7))nd\"; seq 5000; grep -q 42nd answer";
    let project = Project::with_plan(vec![json!({"id": "a", "title": "Guess", "check": noisy})]);
    let worker = "echo $RALPH_ATTEMPT >> tries; grep -o 'word is [0-9]*nd' \"$PROMPT\" > answer; true";
    project.run(&project.agent(worker, PASS), &[]).exits(0);

    assert_eq!(project.git("show HEAD:tries"), "1\n2");
    assert_eq!(project.landed().len(), 1);
    assert!(project.note("worker-a-2").len() < project.note("worker-a-1").len() + 7000);
}

#[test]
fn a_judge_cannot_pass_what_a_check_refused() {
    let project =
        Project::with_plan(vec![json!({"id": "a", "title": "A", "acceptanceCriteria": ["works"], "check": "false"})]);
    project.run(&project.agent("echo $RALPH_ATTEMPT > x", PASS), &[]).exits(1);
    assert_eq!(project.calls(), ["worker a 1", "worker a 2", "worker a 3"]);
}

#[test]
fn a_judge_can_refuse_what_the_checks_passed_and_leaves_no_mark() {
    let task = json!({"id": "a", "title": "A", "acceptanceCriteria": ["is polite"], "check": "test -f x"});
    let project = Project::with_plan(vec![task]);
    let judge = format!("echo meddled >> app.sh; touch litter; if grep -q 2 x; then {PASS}; else {REFUSE}; fi");
    project.run(&project.agent("echo $RALPH_ATTEMPT > x", &judge), &[]).exits(0);

    assert!(project.note("judge-a-1").contains("is polite"));
    assert!(project.note("worker-a-2").contains("the work is missing"));
    assert_eq!(project.git("diff --name-only main HEAD"), "activity.md\nprd.json\nx");
    assert_eq!(project.git("status --porcelain"), "");
}

#[test]
fn an_unreadable_verdict_is_asked_for_again_and_then_fails_the_attempt() {
    let project = Project::with_plan(vec![json!({"id": "a", "title": "A"})]);
    let cut_off = r#"printf '{"done": true, "reason": "cut'"#;
    project.run(&project.agent("touch x", cut_off), &["--max-attempts", "1"]).exits(1).says("no readable verdict");
    assert_eq!(project.calls(), ["worker a 1", "judge a 1", "judge a 1"]);
}

#[test]
fn what_cannot_be_verified_lands_unticked_until_a_person_ticks_it() {
    let later = json!({"id": "t2", "title": "Later", "dependsOn": ["t1"], "check": "test -f t2.txt"});
    let project = Project::with_plan(vec![json!({"id": "t1", "title": "Looks good on a phone"}), later]);
    let agent = project.agent(HONEST, r#"echo '{"done": false, "unverifiable": true, "reason": "no phone here"}'"#);
    project.run(&agent, &[]).exits(1).says("no phone here");
    assert_eq!((project.landed().len(), project.ticked()), (2, vec!["t2".to_owned()]));

    project.run(&agent, &[]).exits(1);
    project.write("prd.json", &project.read("prd.json").replace("false", "true"));
    project.run(&agent, &[]).exits(0);
    assert_eq!(project.calls(), ["worker t1 1", "judge t1 1", "worker t2 1"]);
}

#[test]
fn a_blocked_task_is_saved_and_only_its_dependants_wait() {
    let task = |id: &str, after: &[&str]| json!({"id": id, "title": id, "dependsOn": after, "check": format!("test -f {id}.txt")});
    let project = Project::with_plan(vec![task("hard", &[]), task("after", &["hard"]), task("easy", &[])]);
    let worker =
        format!("if [ $RALPH_TASK_ID = hard ]; then echo half > try; echo 'BLOCKED: no key'; else {HONEST}; fi");
    project
        .run(&project.agent(&worker, PASS), &[])
        .exits(1)
        .says("no key")
        .says("waiting  after")
        .says("ralph retry prd");

    assert_eq!(project.calls(), ["worker hard 1", "worker easy 1"]);
    assert_eq!(project.landed(), ["easy"]);
    assert!(!project.has("try"));
    assert_eq!(project.git("show $(git for-each-ref --format='%(refname)' refs/ralph):try"), "half");
    assert!(project.git("show HEAD:activity.md").contains("Blocked: the agent gave up: no key"));
}

#[test]
fn an_agent_that_keeps_failing_before_any_work_blames_no_task() {
    let project = Project::with_tasks(2);
    project
        .run(&project.agent("echo 'no such model' >&2; exit 1", PASS), &["--max-attempts", "1"])
        .exits(2)
        .complains("no such model");
    assert_eq!(project.status()["status"], "paused");
    project.run(&project.agent(HONEST, PASS), &[]).exits(0);
}

#[test]
fn an_agent_that_breaks_down_between_attempts_blames_no_task_either() {
    let project = Project::with_tasks(1);
    project.run(&project.agent("[ $RALPH_ATTEMPT = 1 ] && touch half", PASS), &[]).exits(2);
    project.run(&project.agent(HONEST, PASS), &[]).exits(0);
    assert_eq!(project.git("ls-files half"), "half");
}

#[test]
fn work_is_gated_even_when_its_call_fails() {
    let project = Project::with_tasks(1);
    project.run(&project.agent(&format!("{HONEST}; exit 7"), PASS), &[]).exits(0);
}

#[test]
fn a_task_that_a_later_one_breaks_is_reopened_and_mended() {
    let project = Project::with_tasks(2);
    project
        .run(&project.agent(&format!("{HONEST}; [ $RALPH_TASK_ID = t1 ] || rm t1.txt"), PASS), &[])
        .exits(0)
        .says("reopened t1");
    assert_eq!(project.calls(), ["worker t1 1", "worker t2 1", "worker t1 2"]);
    assert_eq!(project.git("ls-files '*.txt'"), "t1.txt\nt2.txt");
}

#[test]
fn mending_one_task_may_not_break_another() {
    let project = Project::with_tasks(2);
    let worker = format!(
        "{HONEST}; case $RALPH_TASK_ID.$RALPH_ATTEMPT in t2.1) rm t1.txt;; t1.2) mv t2.txt a;; t1.3) mv a t2.txt;; esac"
    );
    project.run(&project.agent(&worker, PASS), &[]).exits(0);
    assert_eq!(project.calls(), ["worker t1 1", "worker t2 1", "worker t1 2", "worker t1 3"]);
}

#[test]
fn the_banner_names_every_gate_that_is_on_and_no_other() {
    let gates = |flags: &[&str]| {
        let project = Project::with_tasks(1);
        let ran = project.run(&project.agent("echo 'BLOCKED: no'", PASS), flags).exits(1);
        assert_eq!(project.git("log -1 --format=%s"), "Update the plan and the activity log");
        ran.stdout.lines().find_map(|line| line.strip_prefix("  gates    ")).unwrap().to_owned()
    };
    assert_eq!(gates(&["--no-judge"]), "the tasks' own checks, no judge");
    let all =
        "--check true --final-check : --hidden-check : --tester cmd:: --require judged --review --acceptance Nice";
    assert_eq!(
        gates(&Vec::from_iter(all.split(' '))),
        "`true`, the tasks' own checks, `:` (at the end), 1 hidden check, the tester's tests, the judge, \
         a grade of at least judged, the reviewer, the acceptance criteria (at the end)"
    );
}

#[test]
fn a_superseded_check_is_not_held_against_the_end() {
    let new = json!({"id": "t2", "title": "New", "check": "test -f t2.txt", "supersedes": ["t1"]});
    let project = Project::with_plan(vec![json!({"id": "t1", "title": "Old", "check": "test -f t1.txt"}), new]);
    project.run(&project.agent(&format!("rm -f t1.txt; {HONEST}"), PASS), &[]).exits(0);
    assert_eq!(project.calls().len(), 2);
    project.ralph(&["verify"]).exits(0).says("supersedes");
}

#[test]
fn a_red_final_check_adds_a_repair_task_to_the_journal_alone() {
    let project = Project::with_tasks(1);
    project.run(&project.agent(HONEST, PASS), &["--final-check", "test -f repair.txt"]).exits(0);
    assert_eq!(project.calls(), ["worker t1 1", "worker repair 1"]);
    assert_eq!(project.ticked(), ["t1"]);

    let project = Project::with_tasks(1);
    project.run(&project.agent(HONEST, PASS), &["--final-check", "false"]).exits(1);
}

#[test]
fn running_again_resumes_and_a_finished_plan_costs_nothing() {
    let project = Project::with_tasks(3);
    let agent = project.agent(HONEST, PASS);
    project.run(&agent, &["--max-iterations", "2"]).exits(3).says("ralph resume prd");
    project.git("switch -q main");
    project.run(&agent, &[]).exits(0);
    project.run(&agent, &[]).exits(0);
    assert_eq!((project.calls().len(), project.landed().len()), (3, 3));
    assert_eq!(project.git("branch --show-current"), "ralph/prd");
}

#[test]
fn the_prompt_is_static_text_then_one_task_and_does_not_grow() {
    let project = Project::with_tasks(200);
    project.write("PROMPT.md", "Be {{ brief }}.\n");
    let flags = ["--max-iterations", "0", "--reflect-every", "5", "--sandbox", "off"];
    project.run(&project.agent(HONEST, "printf %05000d 1"), &flags).exits(0);

    let (first, last) = (project.note("worker-t1-1"), project.note("worker-t200-1"));
    assert!(first.starts_with("Be {{ brief }}.\n") && first.contains("activity.md"));
    assert_eq!(first.split("# Task").next(), last.split("# Task").next());
    assert!(last.contains("Write file 200") && !last.contains("Write file 199"));
    assert!(last.len() > first.len() + 1900 && last.len() < first.len() + 4096);
}

#[test]
fn json_events_are_dotted_and_end_with_the_outcome() {
    let project = Project::with_tasks(1);
    let events = project.run(&project.agent(HONEST, PASS), &["--json"]).exits(0).events();
    assert!(events.iter().all(|event| event["type"].as_str().unwrap().contains('.')));
    let last = events.last().unwrap();
    assert_eq!(
        (&last["type"], &last["outcome"], last.get("cost_usd")),
        (&json!("loop.finished"), &json!("completed"), Some(&json!(null)))
    );
}

#[test]
fn a_task_can_name_its_own_agent_and_the_subject_follows_the_template() {
    let project =
        Project::with_plan(vec![json!({"id": "t1", "title": "A {id}", "agent": "special", "check": "test -f t1.txt"})]);
    project.write("ralph.toml", &format!("[agents.special]\nuse = '{}'\n", project.agent(HONEST, PASS)));
    project.run("cmd:false", &["--commit-subject", "feat({id}): {title}"]).exits(0);
    assert_eq!(project.landed(), ["feat(t1): A {id}"]);
}

#[test]
fn what_the_user_sees() {
    let project = Project::with_tasks(2);
    let worker = "echo \"Trying $RALPH_TASK_ID.\"; echo $RALPH_ATTEMPT > try; [ $RALPH_TASK_ID.$RALPH_ATTEMPT != t1.2 ] || touch t1.txt";
    project.write("ralph.toml", &format!("[agents.script]\nuse = '{}'\n", project.agent(worker, PASS)));
    let shown = project.run("script", &["--max-attempts", "2", "--check", "sh app.sh"]).exits(1).stdout;

    let vary =
        [(r"(\d+m )?\d+(\.\d)?s\b", "TIME"), (r"\b[0-9a-f]{8}\b", "HASH"), (r"sandbox  .*", "sandbox  THIS MACHINE'S")];
    let steady = |text: String, (pattern, name)| regex::Regex::new(pattern).unwrap().replace_all(&text, name).into();
    insta::assert_snapshot!(vary.into_iter().fold(shown, steady));
}

#[test]
fn no_later_gate_sees_an_ignored_file_that_the_agent_made() {
    let project = Project::with_tasks(2);
    project.sh("echo t2.txt > .gitignore; git add -A; git commit -qm ignore");
    project.run(&project.agent("touch t1.txt t2.txt more$RALPH_TASK_ID", PASS), &["--check", "true"]).exits(1);
    assert_eq!(project.ticked(), ["t1"]);
}

#[test]
fn tests_may_move_along_with_the_script_that_runs_them() {
    let project = Project::with_tasks(1);
    project.sh("mkdir tests; echo 'sh app.sh' > tests/app.sh; echo 'sh tests/app.sh' > test.sh");
    project.commit();
    let worker =
        format!("mkdir tests/unit; mv tests/app.sh tests/unit; echo 'sh tests/unit/app.sh' > test.sh; {HONEST}");
    project.run(&project.agent(&worker, PASS), &["--check", "sh test.sh"]).exits(0);
    assert_eq!(project.git("ls-files tests"), "tests/unit/app.sh");
}

#[test]
fn a_model_that_refuses_tools_is_shown_the_file_and_rewrites_it() {
    let plan = "- [ ] Set x to 2 in a.py\n  - check: `grep -q 2 a.py`\n";
    let project = Project::new(&[("plan.md", plan), ("a.py", "x = 1\n")]);
    let model = model::Model::start(|request| match request["tools"] {
        serde_json::Value::Null => json!({"content": "a.py\n```python\nx = 2\n```\n"}),
        _ => json!({"error": {"message": "this model does not support tools"}}),
    });
    model.serve(project.loop_command("run", model::AGENT, &["--max-attempts", "1"])).exits(0);
    assert!(model.requests()[1].to_string().contains("x = 1"));
}
