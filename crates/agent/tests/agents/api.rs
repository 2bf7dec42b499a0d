//! What the built-in agent sends in each wire format, and what it makes of the answers.

use crate::{
    project::Project,
    server::{Answer, KEY, Request, Server, calls, refuses, says},
};
use ralph_agent::{Access, Brief, FailureKind};
use serde_json::{Value, json};

/// Has the model read a file and then answer, and returns the second request.
fn converse(agent: &str, answers: Vec<Answer>, micro_usd: Option<u64>) -> Request {
    let mut project = Project::new();
    project.write("note", "the note");
    let server = Server::start(&mut project, answers);
    let outcome = project.call_with(agent, |call| call.system = Some("Be brief.".into()));
    assert_eq!(
        (&outcome.reply.failure, outcome.reply.text.as_str(), outcome.streamed().as_str()),
        (&None, "Done.", "Done.\n")
    );
    assert_eq!(
        (outcome.tools(), outcome.tokens(), outcome.micro_usd()),
        (vec!["note"], (2000, 20), micro_usd),
        "{agent}"
    );
    let request = server.requests().remove(1);
    assert!(["Be brief.", "Do the task."].iter().all(|text| request.body.to_string().contains(text)));
    request
}

#[test]
fn chat_completions() {
    for (agent, url, cost) in [
        ("openai:gpt-5", "/v1/chat/completions", Some(1800)),
        ("openai:qwen3-max", "/v1/chat/completions", None),
        ("openrouter:some/model:free", "/api/v1/chat/completions", None),
        ("ollama:tiny:135m", "/v1/chat/completions", Some(0)),
    ] {
        let request = converse(agent, vec![calls(&[("read", json!({"path": "note"}))]), says("Done.")], cost);
        assert_eq!(
            (request.url.as_str(), request.body["model"].as_str()),
            (url, agent.split_once(':').map(|(_, model)| model))
        );
        assert_eq!(request.headers["authorization"].contains(KEY), !agent.starts_with("ollama"));
        assert_eq!(
            request.body["messages"][3],
            json!({"role": "tool", "content": "the note", "tool_call_id": "call_0"})
        );
        assert_eq!(request.body["reasoning_effort"], Value::Null);
        assert_eq!(request.body["prompt_cache_key"].is_string(), agent == "openai:gpt-5", "{agent}");
    }
}

#[test]
fn anthropic() {
    let turn = |block: Value, delta: Value, stop: &str| {
        Answer::Events(vec![
            json!({"type": "message_start", "message": {"usage": {"input_tokens": 500, "cache_read_input_tokens": 400, "cache_creation_input_tokens": 100, "output_tokens": 1}}}),
            json!({"type": "content_block_start", "index": 0, "content_block": block}),
            json!({"type": "content_block_delta", "index": 0, "delta": delta}),
            json!({"type": "content_block_stop", "index": 0}),
            json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 10}}),
            json!({"type": "message_stop"}),
        ])
    };
    let tool = json!({"type": "tool_use", "id": "t1", "name": "read", "input": {}});
    let answers = vec![
        turn(tool, json!({"type": "input_json_delta", "partial_json": r#"{"path":"note"}"#}), "tool_use"),
        turn(json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": "Done."}), "end_turn"),
    ];
    let request = converse("anthropic:claude-sonnet-4-5", answers, Some(4290));
    assert_eq!((request.url.as_str(), request.headers["x-api-key"].as_str()), ("/v1/messages", KEY));
    let result = json!({"type": "tool_result", "content": "the note", "tool_use_id": "t1", "cache_control": {"type": "ephemeral"}});
    assert_eq!(request.body["messages"][2]["content"][0], result);
    assert_eq!(request.body.to_string().matches("cache_control").count(), 1);
}

#[test]
fn google() {
    let usage = json!({"promptTokenCount": 1000, "cachedContentTokenCount": 400, "candidatesTokenCount": 6, "thoughtsTokenCount": 4});
    let turn = |part| {
        Answer::Events(vec![
            json!({"candidates": [{"content": {"parts": [part]}, "finishReason": "STOP"}], "usageMetadata": usage}),
        ])
    };
    let call = json!({"functionCall": {"name": "read", "args": {"path": "note"}}, "thoughtSignature": "signed"});
    let request = converse("google:gemini-2.5-flash", vec![turn(call), turn(json!({"text": "Done."}))], Some(434));
    assert_eq!(request.url, "/v1beta/models/gemini-2.5-flash:streamGenerateContent?alt=sse");
    assert_eq!(request.headers["x-goog-api-key"], KEY);
    assert!(!request.body.to_string().contains("thinkingConfig"));
    assert!(request.body["contents"][1].to_string().contains("signed"));
    assert_eq!(request.body["contents"][2]["parts"][0]["functionResponse"]["name"], "read");
}

#[test]
fn access_decides_the_tools() {
    let all = ["read", "search", "shell", "write", "edit"];
    for (access, count) in [(Access::None, 0), (Access::Read, 2), (Access::Run, 3), (Access::Write, 5)] {
        let mut project = Project::new();
        let server =
            Server::start(&mut project, vec![calls(&[("write", json!({"path": "a", "content": ""}))]), says("")]);
        project.call_with("openai:x", |call| call.access = access);
        let tools = server.requests()[0].body["tools"].as_array().cloned().unwrap_or_default();
        assert_eq!(
            tools.iter().map(|tool| tool["function"]["name"].as_str().unwrap()).collect::<Vec<_>>(),
            all[..count]
        );
        assert_eq!(project.dir.join("a").exists(), access == Access::Write);
    }
}

#[test]
fn turns_and_the_budget_are_capped() {
    let mut project = Project::new();
    let server = Server::start(&mut project, vec![calls(&[("think", json!({}))])]);
    assert_eq!(
        project.call_with("openai:gpt-5", |call| call.max_cost = Some(0.002)).kind(),
        Some(FailureKind::OverBudget)
    );
    assert_eq!(server.requests().len(), 3);
    assert_eq!(project.call_with("openai:x", |call| call.max_tokens = Some(1500)).tokens(), (2000, 20));
    let endless = project.call("openai:x");
    assert_eq!((endless.kind(), endless.tools().len()), (Some(FailureKind::CutOff), 200));
}

#[test]
fn a_model_without_tools_writes_whole_files() {
    let mut project = Project::new();
    project.write("a.py", "x = 1\n");
    project.write("b.py", "hush");
    project.settings(json!({"permissions": {"deny": ["Read(b.py)", "Edit(locked/**)"]}}));
    let files = ["a.py", "new.py", "locked/new.py"].map(|path| format!("{path}\n```python\nx = 2\n```\n")).concat();
    let server = Server::start(&mut project, vec![refuses(400, "tiny does not support tools"), says(&files)]);
    let brief = Brief {
        task: "Set x to 2 in a.py, as in b.py".into(),
        files: vec!["a.py".into(), "b.py".into()],
        ..Brief::default()
    };
    assert_eq!(project.call_with("ollama:tiny", |call| call.brief = Some(brief)).kind(), None);
    assert_eq!(["a.py", "new.py"].map(|path| project.read(path)), ["x = 2\n"; 2]);
    assert!(!project.dir.join("locked/new.py").exists());
    let second = &server.requests()[1].body;
    assert!(second["tools"].is_null() && second.to_string().contains("x = 1") && !second.to_string().contains("hush"));
}
