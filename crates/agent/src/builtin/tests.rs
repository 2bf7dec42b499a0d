//! OpenAI's Responses format, which no setting can point at a test's server.

use super::*;
use crate::Role;
use genai::adapter::AdapterKind;
use ralph_exec::{Env, Place};
use serde_json::{Value, json};

fn stream(events: [Value; 2], output: &Value) -> String {
    let usage = json!({"input_tokens": 1000, "output_tokens": 10, "total_tokens": 1010});
    let response = json!({"id": "r", "status": "completed", "model": "gpt-5", "output": [output], "usage": usage});
    let events = events.into_iter().chain([json!({"type": "response.completed", "response": response})]);
    events.map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())).collect()
}

/// Has the model run a command and then answer, and returns the second request.
fn converse(model: &str) -> Value {
    let (provider, mut env) = (Provider::named("openai").unwrap(), Env::default());
    env.set("PATH", "/usr/bin:/bin");
    env.set("OPENAI_API_KEY", "dummy");
    assert_eq!(Endpoint::new(provider, model, &env).unwrap().adapter, AdapterKind::OpenAIResp);

    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    env.set("OPENAI_BASE_URL", format!("http://{}/v1", server.server_addr()));
    let mut endpoint = Endpoint::new(provider, model, &env).unwrap();
    endpoint.adapter = AdapterKind::OpenAIResp;
    let arguments = r#"{"command":"echo hi"}"#;
    let tool = json!({"type": "function_call", "call_id": "c1", "name": "shell", "arguments": arguments});
    let message =
        json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]});
    let added = |item| json!({"type": "response.output_item.added", "output_index": 0, "item": item});
    let delta = |kind, delta| json!({"type": format!("response.{kind}.delta"), "output_index": 0, "content_index": 0, "delta": delta});
    let answers = [
        stream([added(&tool), delta("function_call_arguments", arguments)], &tool),
        stream([added(&message), delta("output_text", "Done.")], &message),
    ];
    let served = std::thread::spawn(move || {
        answers.map(|answer| {
            let mut request = server.recv().unwrap();
            let sent: (String, Value) = (request.url().into(), serde_json::from_reader(request.as_reader()).unwrap());
            request.respond(tiny_http::Response::from_data(answer)).unwrap();
            sent
        })
    });

    let (dir, rules) = (tempfile::tempdir().unwrap(), Rules::default());
    let call = Call::new(Role::Worker, Access::Run, "Say hi.", &Place::new(dir.path(), env));
    let reply = conversation::run(&endpoint, &call, &Toolbox::new(call.access, &call.place, &rules, None), &mut |_| {});
    assert_eq!((reply.failure, reply.text.as_str(), reply.usage.input_tokens), (None, "Done.", 2000));
    let [_, (url, body)] = served.join().unwrap();
    let result =
        json!({"type": "function_call_output", "call_id": "c1", "output": "hi\n[the command exited with code 0]"});
    assert_eq!((url.as_str(), body["input"].as_array().unwrap().last()), ("/v1/responses", Some(&result)));
    body
}

#[test]
fn openai_itself_is_spoken_to_in_responses_with_a_cache_key() {
    let body = converse("gpt-5.6");
    assert_eq!(body["prompt_cache_key"], "ralph-worker");
    assert_eq!((&body["reasoning"], &body["include"]), (&json!({}), &json!(["reasoning.encrypted_content"])));
}

#[test]
fn a_model_that_does_not_reason_is_not_asked_to() {
    for model in ["gpt-4.1", "gpt-5-chat-latest"] {
        let body = converse(model);
        assert_eq!((body.get("reasoning"), body.get("include")), (None, None), "{model}");
    }
}
