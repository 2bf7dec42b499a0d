//! `acp:` against a scripted agent. `scripts/real-clis land` runs two real ones, whose messages these follow.

use crate::project::{Outcome, Project, transient};
use ralph_agent::{Access, Call, FailureKind, Role, Server, Tool};
use serde_json::{Value, json};
use std::time::Duration;

fn update(update: Value) -> Value {
    json!({"method": "session/update", "params": {"sessionId": "s", "update": update}})
}

fn says(text: &str) -> Value {
    update(json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}))
}

fn costs(amount: f64) -> Value {
    update(
        json!({"sessionUpdate": "usage_update", "used": null, "size": 9, "cost": {"amount": amount, "currency": "USD"}}),
    )
}

fn asks(kind: &str, title: &str) -> Value {
    let option = |kind| json!({"optionId": kind, "name": kind, "kind": kind});
    let options = ["allow_always", "allow_once", "reject_always", "reject_once"].map(option);
    let tool = json!({"toolCallId": title, "kind": kind, "title": title, "locations": [{"path": title}]});
    json!({"id": 0, "method": "session/request_permission", "params": {"sessionId": "s", "toolCall": tool, "options": options}})
}

fn ends(reason: &str) -> Value {
    json!({"result": {"stopReason": reason}})
}

fn hangs() -> Value {
    json!({"shell": "sleep 600"})
}

fn script(project: &mut Project, session: Value, turn: &[Value]) {
    let hello = json!({"result": {"protocolVersion": 1, "authMethods": [{"id": "g", "name": "Log in with Google"}]}});
    project
        .write("script", &json!({"initialize": [hello], "session/new": [session], "session/prompt": turn}).to_string());
    project.write("agent.py", include_str!("acp_agent.py"));
    let heard = if project.sandbox.is_some() { "/dev/null".into() } else { project.dir.join("heard") };
    project.catalog.env.set("HEARD", heard);
}

fn play(project: &mut Project, turn: &[Value], adjust: impl FnOnce(&mut Call)) -> Outcome {
    script(project, json!({"result": {"sessionId": "s"}}), turn);
    project.call_with("acp:python3 agent.py", adjust)
}

fn heard(project: &Project) -> Vec<Value> {
    project.read("heard").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn choices(project: &Project) -> Vec<String> {
    heard(project).iter().filter_map(|it| Some(it["result"]["outcome"]["optionId"].as_str()?.to_owned())).collect()
}

#[test]
fn a_turn_gives_its_last_message_its_tools_and_its_usage() {
    let mut project = Project::new();
    let usage = json!({"inputTokens": 2000, "outputTokens": 60, "cachedReadTokens": 400, "totalTokens": 2460});
    let turn = [
        says("Running it."),
        update(
            json!({"sessionUpdate": "tool_call", "toolCallId": "a", "title": "Terminal", "kind": "execute", "rawInput": {}}),
        ),
        update(json!({"sessionUpdate": "tool_call_update", "toolCallId": "a", "rawInput": {"command": "make"}})),
        update(json!({"sessionUpdate": "tool_call_update", "toolCallId": "a", "status": "completed"})),
        json!({"id": "x", "method": "terminal/create", "params": {}}),
        update(json!({"sessionUpdate": "of_a_later_version"})),
        says("All "),
        says("done."),
        costs(0.25),
        json!({"result": {"stopReason": "end_turn", "usage": usage}}),
        hangs(),
    ];
    let server = Tool::Server { name: "clock".into(), server: Server { command: "sh".into(), ..Server::default() } };
    let outcome =
        play(&mut project, &turn, |call| (call.system, call.tools) = (Some("Be brief.".into()), vec![server]));
    assert_eq!((outcome.kind(), outcome.reply.text.as_str(), outcome.tools()), (None, "All done.", vec!["make"]));
    assert_eq!((outcome.tokens(), outcome.micro_usd()), ((2400, 60), Some(250_000)));
    let [_, session, prompt, refusal] = &heard(&project)[..] else { panic!() };
    assert_eq!(session["params"]["cwd"], json!(project.dir));
    assert!(session["params"]["mcpServers"][0]["command"].as_str().unwrap().ends_with("/bin/sh"));
    assert_eq!(prompt["params"]["prompt"], json!([{"type": "text", "text": "Be brief.\n\nDo the task."}]));
    assert_eq!((&refusal["id"], &refusal["error"]["code"]), (&json!("x"), &json!(-32601)));
}

#[test]
fn gemini_is_priced_by_the_models_that_served() {
    let usage = json!({"inputTokens": 2400, "outputTokens": 60, "cachedReadTokens": 400, "totalTokens": 2460});
    let model = json!({"model": "gemini-2.5-flash", "token_count": {"input_tokens": 2400, "output_tokens": 60}});
    let end =
        json!({"result": {"stopReason": "end_turn", "usage": usage, "_meta": {"quota": {"model_usage": [model]}}}});
    let outcome = play(&mut Project::new(), &[end], |_| {});
    assert_eq!((outcome.tokens(), outcome.micro_usd()), ((2400, 60), Some(762)));
}

#[test]
fn each_role_is_allowed_its_own_tools_once_and_a_judge_may_not_write() {
    let turn = [asks("read", "a"), asks("execute", "make"), asks("edit", "b"), asks("other", "mail"), ends("end_turn")];
    for (access, refused) in [
        (Access::Write, &[][..]),
        (Access::Run, &["b", "mail"]),
        (Access::Read, &["make", "b", "mail"]),
        (Access::None, &["a", "make", "b", "mail"]),
    ] {
        let mut project = Project::new();
        let outcome = play(&mut project, &turn, |call| (call.role, call.access) = (Role::Judge, access));
        assert_eq!((outcome.tools().len(), &outcome.denials()[..]), (4, refused));
        let expected = [vec!["allow_once"; 4 - refused.len()], vec!["reject_once"; refused.len()]].concat();
        assert_eq!(choices(&project), expected, "{access:?}");
    }
}

#[test]
fn the_users_rules_hold_where_the_agent_asks() {
    let mut project = Project::new();
    project.settings(json!({"permissions": {"deny": ["Bash(git push:*)", "Edit(secret.txt)"]}}));
    let turn =
        [asks("execute", "make && git push"), asks("edit", "secret.txt"), asks("edit", "a.txt"), ends("end_turn")];
    assert_eq!(play(&mut project, &turn, |_| {}).denials(), ["make && git push", "secret.txt"]);
    assert_eq!(choices(&project), ["reject_once", "reject_once", "allow_once"]);
}

#[test]
fn the_sandbox_stops_a_reader_that_does_not_ask() {
    let mut project = Project::new();
    if !project.confine() {
        return;
    }
    let turn = [json!({"shell": "touch written"}), ends("end_turn")];
    for access in [Access::Read, Access::Write] {
        assert_eq!(play(&mut project, &turn, |call| call.access = access).kind(), None);
        assert_eq!(project.dir.join("written").exists(), access == Access::Write);
    }
}

#[test]
fn failures_are_told_apart_as_for_any_agent() {
    let error = |code: i32, message: &str| json!({"error": {"code": code, "message": message}});
    for (last, kind) in [
        (error(-32000, "Authentication required"), Some(FailureKind::Login)),
        (error(401, "That key is not known."), Some(FailureKind::Login)),
        (error(503, "Try later."), transient(None)),
        (error(-32603, "Internal error: You've hit your limit"), Some(FailureKind::UsageLimit { resets_at: None })),
        (error(-32603, "Internal error: Credit balance is too low"), Some(FailureKind::Credit)),
        (json!({"error": "in no known shape"}), Some(FailureKind::Other)),
        (ends("max_tokens"), Some(FailureKind::CutOff)),
        (ends("refusal"), Some(FailureKind::Other)),
        (json!({"shell": "kill $PPID"}), Some(FailureKind::Other)),
    ] {
        assert_eq!(play(&mut Project::new(), &[says("Well."), last.clone()], |_| {}).kind(), kind, "{last}");
    }
    let mut project = Project::new();
    script(&mut project, error(-32000, "No key."), &[]);
    let outcome = project.call("acp:python3 agent.py");
    assert!(outcome.kind() == Some(FailureKind::Login) && outcome.message().contains("Log in with Google"));
    for command in ["acp:true", "acp:echo usage >&2; exit 2"] {
        let outcome = project.call(command);
        assert!(outcome.kind() == Some(FailureKind::Setup) && outcome.message().contains("speak ACP"), "{command}");
    }
}

#[test]
fn limits_end_a_turn() {
    let second = Some(Duration::from_secs(1));
    let working = [costs(0.5), asks("execute", "make"), hangs()];
    let kind = |turn: &[Value], adjust: &dyn Fn(&mut Call)| play(&mut Project::new(), turn, adjust).kind();
    assert_eq!(kind(&working, &|call| call.timeout = second), Some(FailureKind::TimedOut));
    assert_eq!(kind(&working, &|call| call.idle_timeout = second), Some(FailureKind::Idle));
    assert_eq!(kind(&working, &|call| call.place.cancel.cancel()), Some(FailureKind::Cancelled));
    assert_eq!(kind(&working, &|call| call.max_cost = Some(0.4)), Some(FailureKind::OverBudget));
    assert_eq!(kind(&[costs(0.5), ends("end_turn")], &|call| call.max_cost = Some(0.4)), None);
    let talking = [costs(0.5), says("More."), costs(0.6), says("More."), hangs()];
    assert_eq!(kind(&talking, &|call| call.max_cost = Some(0.4)), Some(FailureKind::OverBudget));
    for reason in ["end_turn", "max_turn_requests"] {
        assert_eq!(kind(&[ends(reason)], &|call| call.max_cost = Some(0.4)), Some(FailureKind::Setup));
    }
}

#[test]
fn a_turn_that_runs_out_of_time_is_cancelled_and_still_counted() {
    let usage = json!({"inputTokens": 90, "outputTokens": 10, "totalTokens": 100});
    // The scripted agent waits for an answer to this, and takes the cancellation for one.
    let waits = json!({"method": "a/notice", "id": null});
    let turn = [waits, json!({"result": {"stopReason": "cancelled", "usage": usage}})];
    let mut project = Project::new();
    let outcome = play(&mut project, &turn, |call| call.idle_timeout = Some(Duration::from_secs(4)));
    assert_eq!((outcome.kind(), outcome.tokens()), (Some(FailureKind::Idle), (90, 10)));
    assert_eq!(heard(&project).pop().unwrap()["method"], "session/cancel");
}

#[test]
fn a_command_whose_input_comes_after_its_start_is_recorded() {
    let turn = [
        update(json!({"sessionUpdate": "tool_call", "toolCallId": "a", "title": "Bash", "status": "in_progress"})),
        update(json!({"sessionUpdate": "tool_call_update", "toolCallId": "a", "rawInput": {"command": "make"}})),
        ends("end_turn"),
    ];
    assert_eq!(play(&mut Project::new(), &turn, |_| {}).tools(), ["Bash", "make"]);
}
