use super::{client::Client, *};
use crate::support::{HONEST, PASS, wait_until};

#[test]
fn a_loop_reports_progress_and_outlives_its_server() {
    let project = project();
    let mut client = Client::connect(&project, json!({}));
    assert_eq!(client.request("tools/list", json!({}))["tools"].as_array().unwrap().len(), 10);
    client.is_refused("ralph_start", json!({"name": 7}), "Send text");
    client.is_refused("ralph_begin", json!({}), "ralph_start");
    client.gets("ralph_start", json!({"name": "work", "taskContent": TWO_ITEMS}), "Write a");
    project.write("a", "");
    client.gets("ralph_done", json!({}), "Proven: Write a");
    assert!(client.progress.iter().any(|line| line.contains("`test -f a`")), "{:?}", client.progress);
    drop(client);

    let mut client = Client::connect(&project, json!({}));
    client.gets("ralph_status", json!({}), "Now: Write b");
    project.write("b", "");
    client.gets("ralph_done", json!({}), "complete");
}

#[test]
fn a_cancelled_call_ends_its_check_and_the_loop_goes_on() {
    let project = project();
    let mut client = Client::connect(&project, json!({}));
    let check = r#"test -f "$NOTES/began" || { touch "$NOTES/began"; exec sleep 600; }"#;
    client.gets("set-ralph-loop", json!({"staticChecks": [check]}), "held");
    project.write("a", "");
    let id = client.begin("tools/call", json!({"name": "ralph_done"}));
    wait_until("the check runs", || project.notes.join("began").exists());
    client.send(json!({"method": "notifications/cancelled", "params": {"requestId": id}}));
    wait_until("the turn has ended", || project.status()["status"] == "interrupted");
    client.gets("ralph_done", json!({}), "The conditions hold");
}

#[test]
fn a_check_outlasts_the_call_of_a_client_that_would_give_up() {
    let project = project();
    let check =
        r#"{ test -f a && echo work || echo old; } >> "$NOTES/runs"; until test -f "$NOTES/go"; do sleep 0.05; done"#;
    host(&project, "set-ralph-loop", json!({"staticChecks": [check]}));
    project.write("a", "");
    let mut client = Client::connect_with(&project, &["--reply-within", "1s"], json!({}));
    client.gets("ralph_done", json!({}), "ralph_done is still running");
    client.gets("ralph_done", json!({}), "ralph_done is still running");
    project.sh(r#"touch "$NOTES/go""#);
    wait_until("the turn has ended", || project.status()["status"] == "completed");
    client.gets("ralph_done", json!({"other": 1}), "This call of ralph_done was not run.\n\nThe conditions hold");
    assert_eq!(project.note("runs"), "work\nold\n");
}

#[test]
fn a_bypass_needs_the_users_yes() {
    let project = project();
    let why = json!({"reason": "the database is down"});
    let mut mute = Client::connect(&project, json!({}));
    mute.gets("set-ralph-loop", json!({"staticChecks": ["false"]}), "held");
    mute.is_refused("bypass-ralph-loop", why.clone(), "ralph bypass task-");

    let mut client = Client::connect(&project, json!({"elicitation": {}}));
    for no in [
        json!({"action": "decline"}),
        json!({"action": "cancel"}),
        json!({"action": "accept", "content": {"confirm": false}}),
    ] {
        client.answer = no;
        client.is_refused("bypass-ralph-loop", why.clone(), "conditions stand");
    }
    client.answer = json!({"action": "accept", "content": {"confirm": true}});
    client.gets("bypass-ralph-loop", why, "dropped");
    project.ralph(&["status"]).says("the database is down");
}

#[test]
fn a_goal_returns_its_result() {
    let project = project();
    let roles = format!(
        r#"case $RALPH_ROLE in feasibility) echo '{{"achievable": true, "reason": "yes"}}';;
        prompts) echo '{{"domain": "d", "generator_prompt": "g", "critique_prompt": "c", "judge_prompt": "j"}}';;
        judge) {PASS};; *) echo rain falls;; esac"#
    );
    let agent = project.agent("", &roles);
    let mut client = Client::connect(&project, json!({}));
    client.gets("ralph_goal", json!({"goal": "--a haiku", "agent": agent}), "rain falls");
    assert!(client.progress.iter().any(|line| line.contains("critic")), "{:?}", client.progress);
    client.gets(
        "ralph_goal",
        json!({"goal": "A sonnet", "agent": agent, "loop": 1, "verify": "false"}),
        "NOT achieved",
    );
    client.is_refused("ralph_goal", json!({"goal": "An ode", "agent": "nobody"}), "nobody");
}

#[test]
fn a_detached_run_goes_on_without_the_server() {
    let project = Project::with_tasks(1);
    project.write("ralph.toml", SETTINGS);
    let agent = project
        .agent(&format!(r#"until [ -f "$NOTES/go" ] || [ ! -d "$NOTES" ]; do sleep 0.05; done; {HONEST}"#), PASS);
    let mut client = Client::connect(&project, json!({}));
    client.is_refused("ralph_run", json!({"plan": "missing", "agent": agent}), "missing");
    client.gets("ralph_run", json!({"plan": "prd.json", "agent": agent}), "Detached");
    client.gets("ralph_status", json!({}), "running");
    drop(client);
    project.sh("touch \"$NOTES/go\"");
    wait_until("the run has ended", || project.status()["status"] == "completed");
}

#[test]
fn a_client_that_leaves_in_the_middle_of_a_call_leaves_nothing_running() {
    let project = project();
    let sleeper = crate::support::STAY;
    let mut client = Client::connect(&project, json!({}));
    client.gets("set-ralph-loop", json!({"staticChecks": [sleeper]}), "held");
    client.begin("tools/call", json!({"name": "ralph_done"}));
    let goal = json!({"goal": "A haiku", "agent": project.agent("", sleeper)});
    client.begin("tools/call", json!({"name": "ralph_goal", "arguments": goal}));
    wait_until("both calls are under way", || project.note("child").lines().count() == 2);
    drop(client);
    assert!(!project.child_is_alive());
    let loops = project.ralph(&["status", "--json"]).json();
    assert!(loops.as_array().unwrap().iter().all(|found| found["status"] == "interrupted"), "{loops}");
}

#[test]
fn a_host_can_show_answer_and_redo() {
    let project = Project::new(&[("prd.md", "- [ ] One\n- [ ] Two\n")]);
    let worker = "[ $RALPH_TASK_ID = 1 ] && echo 'QUESTION: Which?' || touch two";
    project.run(&project.agent(worker, crate::support::PASS), &[]).exits(1);
    let mut client = Client::connect(&project, json!({}));
    client.gets("ralph_show", json!({}), "Which?");
    client.gets("ralph_show", json!({"task": 2}), "diff --git a/two");
    client.is_refused("ralph_answer", json!({"task": "1"}), "`text` is missing");
    client.gets("ralph_answer", json!({"task": "1", "text": "The first"}), "Answered 1");
    client.gets("ralph_redo", json!({"task": "2", "text": "It is empty"}), "Took out and reopened 2");
    assert!(!project.has("two"));
}
