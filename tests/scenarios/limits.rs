//! Usage limits, passing errors and budgets, through a scripted program that speaks as Claude Code does.

use crate::support::{HONEST, PASS, Project, wait_until};
use serde_json::{Value, json};
use std::process::Stdio;

const SUCCEED: &str = r#"echo '{"type":"result","subtype":"success","is_error":false,"result":"{\"done\":true,\"reason\":\"ok\"}","total_cost_usd":0.4,"usage":{"input_tokens":900,"output_tokens":100}}'"#;

fn fail_with(message: &str) -> String {
    format!(r#"echo '{{"type":"result","subtype":"success","is_error":true,"result":"{message}"}}'; exit 1"#)
}

fn limited_for(seconds: u32) -> String {
    let event = r#"{\"type\":\"rate_limit_event\",\"rate_limit_info\":{\"status\":\"rejected\",\"resetsAt\":$reset}}"#;
    format!(
        "reset=$(($(date +%s) + {seconds})); echo $reset > $NOTES/reset; echo \"{event}\"; {}",
        fail_with("Limit reached")
    )
}

/// Sets up the agent `fake`, which runs `first` on its first call and otherwise works honestly for 40 cents a call.
fn with_claude(project: Project, first: &str) -> Project {
    with_claude_that(project, &format!("if [ $(wc -l < $NOTES/claude) = 1 ]; then :\n{first}\nfi"))
}

fn with_claude_that(project: Project, begins: &str) -> Project {
    let script = format!(
        "#!/bin/sh\ncat > /dev/null; echo \"$(date +%s) $*\" >> $NOTES/claude\n{begins}\n{HONEST}; {SUCCEED}\n"
    );
    std::fs::write(project.notes.join("fake"), script).unwrap();
    project.sh("chmod +x $NOTES/fake");
    project
        .write("ralph.toml", &format!("[agents.fake]\nuse = 'claude'\nprogram = '{}/fake'\n", project.notes.display()));
    project
}

fn call_times(project: &Project) -> Vec<u64> {
    project.note("claude").lines().map(|line| line.split(' ').next().unwrap().parse().unwrap()).collect()
}

fn of_type<'a>(events: &'a [Value], name: &str) -> Vec<&'a Value> {
    events.iter().filter(|event| event["type"] == name).collect()
}

#[test]
fn a_usage_limit_is_slept_through_and_uses_no_attempt() {
    let project = with_claude(Project::with_tasks(1), &limited_for(3));
    let events = project.run("fake", &["--max-iterations", "1", "--max-attempts", "1", "--json"]).exits(0).events();
    assert!(call_times(&project)[1] >= project.note("reset").trim().parse().unwrap());
    assert_eq!((of_type(&events, "wait.started").len(), of_type(&events, "attempt.started").len()), (1, 1));
    assert_eq!(events.last().unwrap()["cost_usd"], 0.4);
}

#[test]
fn one_jobs_usage_limit_pauses_the_other_jobs() {
    // The second call is under way when the first is refused, and ends once the loop has heard of that.
    let begins = format!(
        "if mkdir $NOTES/first; then until [ $(wc -l < $NOTES/claude) = 2 ]; do sleep 0.1; done; {}; fi\n\
         until [ -e $NOTES/heard ]; do sleep 0.1; done",
        limited_for(3600)
    );
    let project = with_claude_that(Project::with_tasks(4), &begins);
    let mut run = project.loop_command("run", "fake", &["--jobs", "2"]).stdout(Stdio::null()).spawn().unwrap();
    let waits = || of_type(&project.ralph(&["log", "--json"]).events(), "wait.started").len();
    wait_until("one job waits", || waits() == 1);
    project.sh("touch $NOTES/heard");
    wait_until("both jobs wait", || waits() == 2);
    project.ralph(&["stop"]).exits(0);
    assert_eq!(run.wait().unwrap().code(), Some(4));
    assert_eq!((call_times(&project).len(), project.ticked().len()), (2, 1));
}

#[test]
fn jobs_share_one_budget() {
    let both_begin = "until [ $(wc -l < $NOTES/claude) -ge 2 ]; do sleep 0.1; done";
    for limit in [["--max-cost", "0.4"], ["--max-tokens", "1000"]] {
        let project = with_claude_that(Project::with_tasks(6), both_begin);
        let ran = project.run("fake", &[&limit[..], &["--jobs", "2", "--json"]].concat()).exits(3).says(limit[0]);
        let (events, status) = (ran.events(), project.status());
        // Each call uses the whole budget. Both began before any cost was known, and no third may follow.
        assert_eq!((call_times(&project).len(), of_type(&events, "call.finished").len()), (2, 2));
        assert_eq!((&status["cost_usd"], &status["tokens"]), (&json!(0.8), &json!(2000)));
        assert_eq!(events.last().unwrap()["cost_usd"], 0.8);
    }
}

#[test]
fn a_fallback_works_on_meanwhile() {
    let project = with_claude(Project::with_tasks(2), &limited_for(3600));
    project.run("fake", &["--fallback", &project.agent(HONEST, PASS)]).exits(0);
    assert_eq!((call_times(&project).len(), project.calls().len()), (1, 2));
}

#[test]
fn a_wait_shows_in_status_and_gives_way_to_stop_and_to_max_time() {
    let project = with_claude(Project::with_tasks(1), &limited_for(3600));
    let mut run = project.loop_command("run", "fake", &[]).stdout(Stdio::null()).spawn().unwrap();
    wait_until("it waits", || project.status()["reason"].as_str().is_some_and(|reason| reason.contains("usage limit")));
    project.ralph(&["stop"]).exits(0);
    assert_eq!(run.wait().unwrap().code(), Some(4));

    let project = with_claude(Project::with_tasks(1), &limited_for(3600));
    project.run("fake", &["--max-time", "10m"]).exits(3).says("--max-time");
}

#[test]
fn overload_backs_off_and_is_given_up_after_the_stated_time() {
    let overloaded = fail_with("API Error: 529 Overloaded");
    let project = with_claude(Project::with_tasks(1), &overloaded);
    project.run("fake", &["--max-iterations", "1"]).exits(0).says("waiting");

    let project = with_claude(Project::with_tasks(1), &format!("rm $NOTES/claude; {overloaded}"));
    project.run("fake", &["--retry-for", "1s"]).exits(2).complains("Overloaded");
}

#[test]
fn no_credit_and_a_refused_login_end_the_run_at_once() {
    for message in ["Credit balance is too low", "Invalid API key · Please run /login"] {
        let project = with_claude(Project::with_tasks(2), &fail_with(message));
        project.run("fake", &[]).exits(2).complains(message);
        assert_eq!(call_times(&project).len(), 1);
    }
}

#[test]
fn a_full_context_fails_the_attempt_and_advises_a_split() {
    let project = with_claude(Project::with_tasks(1), &fail_with("Prompt is too long"));
    project.run("fake", &["--max-attempts", "1"]).exits(1).says("split the task");
}

#[test]
fn no_call_of_any_role_starts_past_a_budget() {
    let judged = || Project::with_plan((1..=3).map(|n| json!({"id": format!("t{n}"), "title": "Judged"})).collect());
    let project = with_claude(judged(), "");
    project.run("fake", &["--max-cost", "1"]).exits(3).says("--max-cost");
    assert_eq!((call_times(&project).len(), project.ticked().len()), (3, 1));
    assert!(project.note("claude").lines().nth(1).unwrap().contains("--max-budget-usd 0.6"));

    // The work that was waiting for its judge is not paid for twice.
    project.run("fake", &[]).exits(0);
    assert_eq!(call_times(&project).len(), 6);

    let project = with_claude(judged(), "");
    project.run("fake", &["--max-tokens", "1500"]).exits(3).says("--max-tokens");
    assert_eq!(call_times(&project).len(), 2);
}

#[test]
fn max_time_stops_a_call_in_flight() {
    let project = Project::with_tasks(1);
    project.run(&project.agent("sleep 120", PASS), &["--max-time", "2s", "--max-attempts", "1"]).exits(3);
    assert_eq!(project.status()["status"], "paused");
}
