//! Streams that no recording shows: sparse ones, odd ones, and those that need a subscription.

use crate::project::{Outcome, Project, limit_until, transient};
use ralph_agent::{Access, Call, FailureKind, Role};
use serde_json::{Value, json};

const HANG: &str = "sleep 600";

fn print(cli: &str, events: &[Value], then: &str, adjust: impl FnOnce(&mut Call)) -> Outcome {
    let project = Project::new();
    project.write("events", &events.iter().map(|event| format!("{event}\n")).collect::<String>());
    project.program(cli, &format!("cat events; {then}"));
    project.call_with(cli, adjust)
}

fn claude(events: &[Value], then: &str) -> Outcome {
    print("claude", events, then, |_| {})
}

fn turn(id: &str, block: Value) -> Value {
    json!({"type": "assistant", "message": {"id": id, "model": "claude-sonnet-4-5", "content": [block], "usage": {"input_tokens": 1000}}})
}

#[test]
fn the_essential_events_are_enough() {
    let pi =
        json!({"type": "message_end", "message": {"role": "assistant", "content": [{"type": "text", "text": "ok"}]}});
    for (cli, event) in [
        ("claude", json!({"type": "result", "result": "ok"})),
        ("amp", json!({"type": "result", "subtype": "success", "is_error": false, "result": "ok"})),
        ("codex", json!({"type": "item.completed", "item": {"type": "agent_message", "text": "ok"}})),
        ("pi", pi),
        ("gemini", json!({"type": "message", "role": "assistant", "content": "ok"})),
        ("opencode", json!({"type": "text", "part": {"text": "ok"}})),
    ] {
        let outcome =
            print(cli, &[json!("a banner"), json!({"type": "new", "part": 1}), event], "echo '{\"cut'", |_| {});
        assert_eq!((outcome.kind(), outcome.reply.text.as_str(), outcome.micro_usd()), (None, "ok", None), "{cli}");
    }
}

#[test]
fn a_cli_that_lingers_is_ended_and_its_result_counts() {
    let outcome = claude(&[json!({"type": "result", "result": "ok", "total_cost_usd": 0.25})], HANG);
    assert_eq!((outcome.kind(), outcome.reply.text.as_str(), outcome.micro_usd()), (None, "ok", Some(250_000)));
}

#[test]
fn a_huge_line_does_not_hide_the_result() {
    let then = r#"head -c 20000000 /dev/zero; printf '\n{"type":"result","result":"ok"}'"#;
    assert_eq!(claude(&[], then).reply.text, "ok");
}

#[test]
fn only_a_rejecting_limit_event_is_a_limit() {
    let event = |info| json!({"type": "rate_limit_event", "rate_limit_info": info});
    let rejected = event(json!({"status": "rejected", "resetsAt": 4102444800u64}));
    let sentence =
        json!({"type": "result", "is_error": true, "result": "You've hit your limit · resets 5pm (Europe/Vilnius)"});
    assert_eq!(claude(&[rejected.clone(), sentence], "exit 1").kind(), limit_until(4102444800));
    assert_eq!(claude(&[rejected], HANG).kind(), limit_until(4102444800));
    let content = json!([{"type": "text", "text": "Claude AI usage limit reached|4102444800"}]);
    let synthetic = json!({"type": "assistant", "message": {"model": "<synthetic>", "content": content}});
    assert_eq!(claude(&[synthetic], "exit 1").kind(), limit_until(4102444800));
    let done = json!({"type": "result", "result": "The banner now says: You've hit your limit"});
    for info in [json!({"status": "allowed"}), json!({"status": "rejected", "overageStatus": "allowed"})] {
        assert_eq!(claude(&[event(info), done.clone()], "").kind(), None);
    }
}

#[test]
fn retries_are_sat_through_only_while_they_are_brief() {
    let retry = |ms: u64| json!({"type": "system", "subtype": "api_retry", "error_status": 429, "retry_delay_ms": ms});
    assert_eq!(claude(&[retry(500), json!({"type": "result", "result": "ok"})], "").kind(), None);
    assert_eq!(claude(&[retry(3_600_000)], HANG).kind(), transient(Some(3600)));
    assert_eq!(claude(&vec![retry(500); 11], HANG).kind(), transient(None));
}

#[test]
fn the_budget_stops_more_work_but_not_a_last_word() {
    let (text, tool) = (json!({"type": "text", "text": "ok"}), json!({"type": "tool_use", "name": "Bash"}));
    let events = [turn("a", text.clone()), turn("a", tool.clone()), turn("b", text.clone()), turn("b", tool)];
    let outcome = print("claude", &events, HANG, |call| call.max_cost = Some(0.005));
    assert_eq!(
        (outcome.kind(), outcome.tokens(), outcome.micro_usd()),
        (Some(FailureKind::OverBudget), (2000, 0), Some(6000))
    );
    let tight = |call: &mut Call| call.max_tokens = Some(10);
    assert_eq!(print("claude", &[turn("a", text.clone())], HANG, tight).kind(), Some(FailureKind::OverBudget));
    assert_eq!(print("claude", &[turn("a", text), json!({"type": "result"})], "", tight).kind(), None);
}

#[test]
fn a_price_of_zero_for_an_unknown_model_is_unknown() {
    let step =
        json!({"type": "step_finish", "part": {"reason": "stop", "tokens": {"input": 5, "output": 2}, "cost": 0}});
    let outcome = print("opencode", &[step], "", |_| {});
    assert_eq!((outcome.tokens(), outcome.micro_usd()), ((5, 2), None));
}

#[test]
fn a_cli_that_fails_without_an_event_is_quoted() {
    let outcome = claude(&[], "echo \"error: unknown option '--tools'\" >&2; exit 1");
    assert_eq!(outcome.kind(), Some(FailureKind::Setup));
    assert_eq!(outcome.message(), "claude exited with code 1: error: unknown option '--tools'");
    let worked = [turn("a", json!({"type": "tool_use", "name": "Bash"}))];
    assert_eq!(claude(&worked, "echo 'curl: 401 Unauthorized' >&2; exit 1").kind(), Some(FailureKind::Other));
}

#[test]
fn a_cli_may_renew_its_login_but_not_for_long() {
    let refused = json!({"type": "system", "subtype": "api_retry", "error_status": 401, "retry_delay_ms": 500});
    let renewed = [refused.clone(), refused.clone(), json!({"type": "result", "result": "ok"})];
    assert_eq!(claude(&renewed, "").kind(), None);
    assert_eq!(claude(&vec![refused; 4], HANG).kind(), Some(FailureKind::Login));
}

#[test]
fn codex_may_fall_back_from_a_refused_websocket() {
    let message = "Reconnecting... 2/5 (unexpected status 403 Forbidden: no, url: wss://example.test/v1/responses)";
    let mut events = vec![json!({"type": "error", "message": message}); 5];
    events.push(json!({"type": "turn.completed"}));
    assert_eq!(print("codex", &events, "", |_| {}).kind(), None);
}

#[test]
fn a_login_that_another_job_is_renewing_is_tried_again_a_few_times() {
    let raced = "Your access token could not be refreshed because your refresh token was already used.";
    let project = Project::new();
    project.write("event", &json!({"type": "turn.failed", "error": {"message": raced}}).to_string());
    project.program("codex", "cat event");
    let (agent, call) =
        (project.catalog.agent("codex").unwrap(), Call::new(Role::Worker, Access::Write, "", &project.place()));
    let kinds = [(); 4].map(|()| agent.call(&call, &mut |_| {}).failure.map(|failure| failure.kind));
    assert_eq!(kinds, [transient(Some(2)), transient(Some(15)), transient(Some(60)), Some(FailureKind::Login)]);

    let raced = "Failed to refresh OAuth token: another Claude Code process is refreshing it or exited mid-refresh.";
    assert_eq!(claude(&[json!({"type": "result", "is_error": true, "result": raced})], "").kind(), transient(Some(2)));
}

#[test]
fn gemini_waits_out_a_throttle_by_itself() {
    let throttled = |wait: &str, then: &str| {
        let log = format!(
            "Attempt 1 failed: You have exhausted your capacity on this model. Your quota will reset after {wait}.. Retrying after 5432ms..."
        );
        print("gemini", &[], &format!("echo '{log}' >&2; sleep 0.3; {then}"), |_| {}).kind()
    };
    let done = r#"echo '{"type": "result", "status": "success"}'"#;
    assert_eq!([throttled("1s", done), throttled("0s", done)], [None, None]);
    assert!(matches!(throttled("2h3m", HANG), Some(FailureKind::UsageLimit { resets_at: Some(_) })));
}

#[test]
fn the_users_price_beats_the_reported_one() {
    let project = Project::new();
    let usage = json!({"input_tokens": 1000, "cache_read_input_tokens": 4000, "output_tokens": 100});
    project.write("event", &json!({"type": "result", "usage": usage, "total_cost_usd": 9}).to_string());
    project.program("claude", "cat event");
    for (prices, micro_usd) in [(["other=1/1", "new=2/10/0.5"], 5000.0), (["new=1/1", "claude:new=2/10"], 11_000.0)] {
        let agent = project.catalog.priced_agent("claude:new", &prices.map(|price| price.parse().unwrap())).unwrap();
        let reply = agent.call(&Call::new(Role::Worker, Access::Write, "", &project.place()), &mut |_| {});
        assert_eq!(reply.usage.cost_usd.map(|cost| (cost * 1e6).round()), Some(micro_usd));
    }
    for wrong in ["new", "=1/2", "new=1", "new=1/-2", "new=1/inf", "new=1/2/3/4/5"] {
        assert!(wrong.parse::<ralph_agent::Price>().is_err(), "{wrong}");
    }
}
