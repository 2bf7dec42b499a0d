use super::{client::Client, *};

/// What the hook answers to an event with the fields that Claude Code 2.1 sends.
fn hook(project: &Project, session: &str, fields: Value) -> Value {
    let mut event = json!({
        "session_id": session,
        "transcript_path": project.notes.join(format!("{session}.jsonl")),
        "cwd": project.root,
        "prompt_id": "2573980c-d848-48b8-a5de-ff6c7b19e1e0",
        "permission_mode": "default",
        "model": "claude-sonnet-4-5",
        "context_window": {"context_window_size": 200_000},
    });
    event.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    feed(&mut project.ralph_command(&["hook"]), &event).exits(0).events().pop().unwrap_or_default()
}

fn stop(project: &Project, session: &str) -> Value {
    let fields = json!({
        "hook_event_name": "Stop", "stop_hook_active": true, "last_assistant_message": "I am finished.",
        "background_tasks": [], "session_crons": [],
    });
    hook(project, session, fields)
}

#[test]
fn it_holds_the_conversation_that_set_the_conditions_and_no_other() {
    let project = project();
    assert_eq!(stop(&project, "first"), Value::Null);
    let call = json!({
        "hook_event_name": "PreToolUse", "tool_name": "mcp__ralph__set-ralph-loop", "tool_use_id": "call_0",
        "tool_input": {"staticChecks": ["test -f a"]}, "mcp_server": {"name": "ralph", "source": "project"},
    });
    let input = hook(&project, "first", call)["hookSpecificOutput"]["updatedInput"].clone();
    Client::connect(&project, json!({})).gets("set-ralph-loop", input, "held");

    assert_eq!(stop(&project, "second"), Value::Null);
    let held = stop(&project, "first");
    assert!(held["decision"] == "block" && held["reason"].as_str().unwrap().contains("`test -f a` exited"), "{held}");
    project.write("a", "");
    assert_eq!(
        stop(&project, "first"),
        json!({"systemMessage": "Ralph: The conditions hold, and the task is complete."})
    );
    assert_eq!(stop(&project, "first"), Value::Null);
}

#[test]
fn with_the_stop_hook_alone_the_transcript_says_whose_they_are() {
    let project = project();
    let reply = reply_of(&mut project.ralph_command(&["host", "set-ralph-loop"]), &json!({"staticChecks": ["false"]}));
    std::fs::write(project.notes.join("first.jsonl"), json!({"content": reply["text"]}).to_string()).unwrap();
    std::fs::write(project.notes.join("second.jsonl"), json!({"content": project.status()}).to_string()).unwrap();
    assert_eq!(stop(&project, "second"), Value::Null);
    assert_eq!(stop(&project, "first")["decision"], "block");
    assert_eq!(stop(&project, "third"), Value::Null);
}

#[test]
fn an_unchanged_tree_spends_nothing_and_the_limit_lets_go() {
    let project = project_with("max-iterations = 2\n");
    host(&project, "set-ralph-loop", json!({"staticChecks": ["false"]}));
    let answers = [(); 3].map(|()| stop(&project, "first"));
    assert_eq!(answers.each_ref().map(|answer| answer["decision"] == "block"), [true, true, false]);
    assert!(answers[2]["systemMessage"].as_str().unwrap().contains("still open"));
    assert_eq!(project.status()["iteration"], 1);

    project.write("a", "");
    assert!(stop(&project, "first")["systemMessage"].as_str().unwrap().contains("not done"));
    assert_eq!(stop(&project, "first"), Value::Null);
    expect(host(&project, "set-ralph-loop", json!({"staticChecks": ["true"]})), "refused", "cannot be weakened");
}

#[test]
fn an_agent_that_waits_for_its_background_work_spends_no_try() {
    let project = project();
    host(&project, "set-ralph-loop", json!({"staticChecks": ["false"]}));
    let with = |status: &str, command: &str| {
        let task = json!({"id": "b1", "type": "shell", "status": status, "description": "Build", "command": command});
        hook(&project, "first", json!({"hook_event_name": "Stop", "background_tasks": [task]}))
    };
    let waiting = with("running", "make");
    assert!(waiting["decision"].is_null() && waiting["systemMessage"].as_str().unwrap().contains("still open"));
    assert_eq!(project.status()["iteration"], 0);
    assert!(with("completed", "make")["reason"].as_str().unwrap().contains("(try 1 of 50 was refused)"));
    assert_eq!(with("running", "npm run dev")["decision"], "block");
}

#[test]
fn input_that_is_no_event_holds_nobody() {
    let project = project();
    feed(&mut project.ralph_command(&["hook"]), &json!([])).exits(1).complains("JSON object");
    project.ralph(&["hook"]).exits(1).complains("ralph hook install");
}

#[test]
fn installing_keeps_what_is_there() {
    let project = project();
    let theirs = json!({"hooks": [{"type": "command", "command": "say done"}]});
    project.write(".claude/settings.json", &json!({"model": "opus", "hooks": {"Stop": [theirs]}}).to_string());
    project.write(".mcp.json", "{oops");
    project.ralph(&["hook", "install"]).exits(2).complains(".mcp.json is not JSON");
    assert!(!project.read(".claude/settings.json").contains("ralph"));

    project.write(".mcp.json", r#"{"mcpServers": {"other": {"command": "other"}}}"#);
    project.ralph(&["hook", "install"]).exits(0);
    project.ralph(&["hook", "install"]).exits(0).says("already has the hook");
    let [settings, servers]: [Value; 2] =
        [".claude/settings.json", ".mcp.json"].map(|file| serde_json::from_str(&project.read(file)).unwrap());
    let stops = settings["hooks"]["Stop"].as_array().unwrap();
    assert_eq!((&settings["model"], &stops[0], stops.len()), (&json!("opus"), &theirs, 2));
    assert!(stops[1]["hooks"][0]["command"].as_str().unwrap().ends_with("ralph hook"));
    assert_eq!(servers["mcpServers"]["other"]["command"], "other");
    assert_eq!(servers["mcpServers"]["ralph"]["args"], json!(["mcp"]));
}
