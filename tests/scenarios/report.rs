//! `ralph report`. Some of these need Chromium.

mod chromium;

use crate::{
    forge::Forge,
    support::{HONEST, PASS, Project, Ran},
};
use serde_json::json;
use std::fs;

const SECRET: &str = "correct-horse-battery-staple";

/// The file that `ralph report` says it wrote, with [`SECRET`] in its environment.
fn report(project: &Project) -> String {
    let ran: Ran = project.ralph_command(&["report"]).env("MY_API_KEY", SECRET).output().unwrap().into();
    fs::read_to_string(ran.exits(0).stdout.trim()).unwrap().replace("&#x2f;", "/").replace("&#x27;", "'")
}

/// From the element with this id to the next `end`.
#[track_caller]
fn part<'a>(html: &'a str, id: &str, end: &str) -> &'a str {
    let (_, rest) = html.split_once(&format!("id=\"{id}\"")).unwrap_or_else(|| panic!("no {id} in {html}"));
    rest.split(end).next().unwrap()
}

#[track_caller]
fn has(html: &str, texts: &[&str]) {
    texts.iter().for_each(|text| assert!(html.contains(text), "{text:?} is not in {html}"));
}

fn task(html: &str, position: usize) -> &str {
    part(html, &format!("task-{position}"), "<details class=\"row\"")
}

#[test]
fn it_opens_with_all_that_needs_a_person_and_its_commands_work() {
    let project = Project::with_plan(vec![
        json!({"id": "sure", "title": "Sure", "check": "test -f sure.txt"}),
        json!({"id": "hard", "title": "Hard", "check": "echo not yet; test -f $NOTES/mended"}),
        json!({"id": "vague", "title": "Vague"}),
        json!({"id": "looks", "title": "Looks"}),
    ]);
    project.write("tests/old.sh", "exit 1\n");
    project.commit();
    let worker = format!(
        "{HONEST}; case $RALPH_TASK_ID in vague) echo true > tests/old.sh;; sure) echo '{{}}' > prd.json; echo true > tests/new.sh;; esac"
    );
    let doubt = r#"{"done": true, "reason": "no screen", "criteria": [{"criterion": "It is pretty", "status": "unverifiable"}]}"#;
    let judge = format!("if [ $RALPH_TASK_ID = looks ]; then echo '{doubt}'; else {PASS}; fi");
    project.run(&project.agent(&worker, &judge), &[]).exits(1);

    let html = report(&project);
    let group = |id| part(&html, id, "</section>");
    let saved = project.git("for-each-ref --format='%(refname)' 'refs/ralph/prd/hard-*'");
    let go_on = "ralph retry prd hard &amp;&amp; ralph resume prd";
    has(&html, &["<h1>Not done</h1>", "2 <small>of 4"]);
    has(group("blocked"), &["hard: Hard", &format!("git show {saved}"), go_on]);
    has(group("unverified"), &["looks: Looks", "It is pretty"]);
    has(group("judged"), &["vague: Vague"]);
    has(group("tests"), &["tests/old.sh", "vague: Vague", "an existing test file was changed"]);
    has(group("restored"), &["prd.json", "sure: Sure"]);
    assert!(!group("judged").contains("Sure") && !group("tests").contains("new.sh"));
    has(task(&html, 0), &["Check passed", "sure.txt", "<ins>+done</ins>"]);
    assert!(!task(&html, 0).contains("prd.json"), "the tick is no part of the work");
    has(task(&html, 1), &["Check failed", "\nnot yet", "Its saved work", "hard.txt"]);
    has(task(&html, 2), &["<del>-exit 1</del><ins>+true</ins>", "it is all there"]);
    has(part(&html, "cost", "</section>"), &["worker", "judge", "hard: Hard"]);
    assert_eq!(project.git("status --porcelain"), "");

    project.sh("touch $NOTES/mended");
    project.ralph(&["retry", "prd", "hard"]).exits(0);
    project.ralph(&["resume", "prd"]).exits(1);
    let html = report(&project);
    assert!(html.contains("<h1>Needs a person</h1>") && !html.contains("id=\"blocked\""));
}

#[test]
fn secrets_in_the_plan_the_flags_and_the_diffs_are_masked() {
    let project = Project::with_plan(vec![json!({"id": "t1", "title": format!("{} {SECRET}", "x".repeat(280))})]);
    project.write("old.txt", &format!("{} {SECRET}\n", "y".repeat(380)));
    project.write(".env", "WORD=unheard-of\n");
    project.commit();
    let agent = project.agent("rm old.txt .env", PASS);
    project.run(&agent, &["--check", &format!("true {SECRET}")]).exits(0);
    let html = report(&project);
    has(&html, &["true [masked]", "y [masked]", "x [masked]", "Left out: it holds secrets"]);
    assert!(!html.contains(&SECRET[..10]) && !html.contains("unheard-of"), "{html}");
}

#[test]
fn side_by_side_each_task_has_its_own_gates_and_diff() {
    let project = Project::with_tasks(3);
    project.run(&project.agent(HONEST, PASS), &["--jobs", "3"]).exits(0);
    let html = report(&project);
    has(&html, &["<h1>Done</h1>", "Nothing is blocked"]);
    for n in 1..=3 {
        let shown = task(&html, n - 1);
        has(shown, &["</b> landed", "· job ", &format!("test -f t{n}.txt"), &format!("<code>t{n}.txt</code>")]);
        assert_eq!(shown.matches("class=\"file\"").count(), 1, "{shown}");
    }
}

#[test]
fn of_rivals_one_lands_and_the_other_is_passed_over() {
    let project = Project::with_tasks(1);
    project.run(&project.agent(HONEST, PASS), &["--best-of", "2"]).exits(0);
    let html = report(&project);
    assert_eq!(["</b> landed", "its work was not taken"].map(|words| task(&html, 0).matches(words).count()), [1, 1]);
}

#[test]
fn outside_git_the_diffs_come_from_the_trees() {
    let project = Project::folder();
    project.write("plan.md", "- [ ] One\n  - check: `test -f 1.txt`\n- [ ] Two\n  - check: `test -f 2.txt`\n");
    project.write("mine.txt", "mine\n");
    project.run(&project.agent(HONEST, PASS), &["--completion", "only-edit", "--max-iterations", "1"]).exits(3);
    project.write("mine.txt", "edited between the runs\n");
    project.ralph(&["resume", "--max-iterations", "5"]).exits(0);
    let html = report(&project);
    for n in 1..=2 {
        has(task(&html, n - 1), &[&format!("<code>{n}.txt</code>"), "<ins>+done</ins>"]);
        assert_eq!(task(&html, n - 1).matches("class=\"file\"").count(), 1, "{html}");
    }
}

#[test]
fn a_hosts_word_is_called_unproven() {
    let project = Project::new(&[("ralph.toml", "agent = \"cmd:false\"\nno-judge = true\n")]);
    let host = |verb, arguments: &str| {
        project.sh(&format!("printf %s '{arguments}' | '{}' host {verb} --session one", env!("CARGO_BIN_EXE_ralph")))
    };
    host("ralph_start", r#"{"name": "work", "taskContent": "- [ ] Think\n"}"#);
    has(&report(&project), &["<h1>Under way</h1>"]);
    project.write("thought.txt", "hm\n");
    host("ralph_done", "{}");
    let html = report(&project);
    has(&html, &["<h1>Done, but not proven</h1>", "<ins>+hm</ins>"]);
    has(part(&html, "unproven", "</section>"), &["1: Think", "word alone"]);
}

#[test]
fn the_pull_request_is_linked() {
    needs!("gh");
    let project = Project::with_tasks(1);
    Forge::start(&project).run(&project, &project.agent(HONEST, PASS), &["--completion", "pr"]).exits(0);
    has(&report(&project), &[r#"<a href="http://github.localhost/acme/app/pull/1">#1</a>"#]);
}

#[test]
fn a_goal_shows_its_rounds_word_by_word_with_their_scores() {
    let project = Project::folder();
    let roles = r#"case $RALPH_ROLE-$RALPH_ATTEMPT in
        feasibility*) echo '{"achievable": true, "reason": "it is only text"}';;
        generator-1) echo 'very soft rain on the <b>roof';;
        generator-2) echo 'hard cold rain on the <b>roof';;
        judge-1) echo '{"done": false, "score": 40, "reason": "too soft"}';;
        judge-2) echo '{"done": true, "score": 92, "reason": "it bites"}';;
        *) echo 'It lacks bite.';;
    esac"#;
    project
        .ralph(&["goal", "--agent", &project.agent("", roles), "--allow-write", "~/../notes", "A line on rain"])
        .exits(0);
    let html = report(&project);
    has(&html, &["<h1>Achieved</h1>", "A line on rain", "No verifier checked it"]);
    let words = "<del>very soft</del><ins>hard cold</ins> rain on the &lt;b&gt;roof";
    has(part(&html, "rounds", "</section>"), &["<b>40</b>", "too soft", "<b>92</b>", words, "It lacks bite."]);
}

#[test]
fn what_is_too_much_or_gone_is_said_to_be_left_out() {
    let done = (1..=250).map(|n| json!({"id": format!("d{n}"), "title": format!("Old {n}"), "passes": true}));
    let project =
        Project::with_plan(done.chain([json!({"id": "big", "title": "Big", "check": "test -f long"})]).collect());
    let worker = "seq 1000 > long; seq 200000 > huge; printf 'a\\0b' > binary";
    project.run(&project.agent(worker, PASS), &[]).exits(0);
    let html = report(&project);
    has(&html, &["Left out: 51 tasks"]);
    has(task(&html, 250), &["+1000</span>", "Left out: 601 more lines", "it is too large", "it is not text"]);

    project.sh("git checkout -q main && git branch -qD ralph/prd && git for-each-ref --format='delete %(refname)' refs/ralph | git update-ref --stdin");
    project.sh("git reflog expire --expire=now --all && git gc -q --prune=now");
    has(&report(&project), &["Git no longer has it", "Unknown: git no longer has this work"]);
}

#[test]
fn it_goes_where_it_is_told_or_says_why_not() {
    let project = Project::with_tasks(1);
    project.ralph(&["report"]).exits(2).complains("there is no loop here");
    project.run(&project.agent(HONEST, PASS), &[]).exits(0);
    project.ralph(&["report", "prd", "--output", "out/night.html"]).exits(0).says("out/night.html");
    assert!(project.read("out/night.html").starts_with("<!doctype html>"));
    project.ralph(&["report", "--output", "out"]).exits(2).complains("cannot write the report").complains("--output");
    project.ralph(&["report", "other"]).exits(2).complains("The loops here: prd");
}
