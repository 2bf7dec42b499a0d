//! `ralph hook`: Claude Code's Stop hook, and the PreToolUse hook that tells the MCP server whose call it gets.

use super::{
    arguments::Arguments,
    checklists,
    conditions::receipt,
    plumbing::read_arguments,
    reply::{HostAction, HostReply},
    request::HostRequest,
    tools::CONVERSATION,
};
use crate::{commands::Exit, host::Here, output};
use ralph_engine::{Ending, Error, Result, hosted::conditions::claim};
use serde_json::{Map, Value, json};
use std::io::{BufRead, BufReader};

/// How Claude Code names the tools of the server that `ralph hook install` adds.
pub const TOOL_PREFIX: &str = "mcp__ralph__";
const PROMISE: &str = "<promise>COMPLETE</promise>";
const WAITING: &str = "Ralph: the task is still open, and the gates wait for the agent's background work. If that is a \
    server which never ends, have the agent call ralph_done.";

pub fn hook(here: &Here) -> Exit {
    match answer(here) {
        Ok(answer) => {
            answer.as_ref().map(output::json);
            Ok(0)
        }
        // Exit code 2 would hold the conversation, over and over, for something that it cannot mend.
        Err(error) => {
            output::error(&Ending::from(error));
            Ok(1)
        }
    }
}

fn answer(here: &Here) -> Result<Option<Value>> {
    let event = read_arguments()?;
    let by_hand = || Error::new("this is no event from Claude Code", "To set the hook up, run `ralph hook install`.");
    let session = event.text("session_id")?.ok_or_else(by_hand)?;
    match event.text("hook_event_name")?.as_deref() {
        // Ralph's own judges and workers read the project's settings too.
        _ if here.env.get("RALPH_ROLE").is_some() => Ok(None),
        Some("PreToolUse") if event.text("tool_name")?.is_some_and(|tool| tool.starts_with(TOOL_PREFIX)) => {
            let mut input: Map<String, Value> = event.get("tool_input", "an object")?.unwrap_or_default();
            input.insert(CONVERSATION.to_owned(), session.into());
            Ok(Some(json!({"hookSpecificOutput": {"hookEventName": "PreToolUse", "updatedInput": input}})))
        }
        Some("Stop") | None => stop(here, &event, session),
        Some(_) => Ok(None),
    }
}

fn stop(here: &Here, event: &Arguments, session: String) -> Result<Option<Value>> {
    // The agent's shell may have moved on from the folder that the MCP server is in.
    let dir = here.env.get("CLAUDE_PROJECT_DIR").map(str::to_owned).or(event.text("cwd")?);
    let dir = dir.and_then(|dir| here.dir.join(dir).canonicalize().ok());
    let here = Here { dir: dir.unwrap_or_else(|| here.dir.clone()), ..here.clone() };
    here.catch_signals()?;
    let conversation = HostRequest::quiet(&here, Some(session.clone()))?.conversation;
    let conditions = match conversation.active_conditions()? {
        Some(ours) => Some(ours),
        None => {
            let transcript = event.text("transcript_path")?;
            claim(&conversation, |name| mentions(transcript.as_ref()?, &receipt(name)))?
        }
    };
    let promise = event.text("last_assistant_message")?.is_some_and(|said| said.contains(PROMISE))
        && conversation.active_checklist()?.is_some_and(|plan| plan.owner().is_none_or(|owner| owner == session));
    // Claude Code wakes the agent when such a task ends, and its work is not ready for the gates before then.
    let background: Vec<Value> = event.get("background_tasks", "a list")?.unwrap_or_default();
    if conditions.is_some() && !promise && background.iter().any(is_awaited) {
        return Ok(Some(json!({"systemMessage": WAITING})));
    }
    let reply = checklists::finish(&conversation, promise, conditions).unwrap_or_else(HostReply::from);
    Ok(match reply.next {
        HostAction::Work => Some(json!({"decision": "block", "reason": reply.text})),
        HostAction::None if reply.ok => None,
        HostAction::None => Some(
            json!({"systemMessage": format!("Ralph's gates could not run, and the task stays open: {}", reply.text)}),
        ),
        HostAction::Release => {
            // The rest of the prompt is instructions for the model.
            let standing = reply.text.split("\n## ").next().unwrap_or_default().trim_start_matches("# ").trim_end();
            Some(json!({"systemMessage": format!("The agent has stopped with its task still open. {standing}")}))
        }
        HostAction::End => Some(json!({"systemMessage": format!("Ralph: {}", reply.text)})),
    })
}

/// Whether a background task is under way and will end. One that serves or watches never wakes the agent.
fn is_awaited(task: &Value) -> bool {
    const ENDLESS: [&str; 9] =
        ["dev", "http.server", "nodemon", "runserver", "serve", "server", "start", "uvicorn", "watch"];
    let mut words =
        task["command"].as_str().unwrap_or_default().split([' ', ':']).map(|word| word.trim_start_matches('-'));
    matches!(task["status"].as_str(), None | Some("running" | "pending")) && !words.any(|word| ENDLESS.contains(&word))
}

/// Whether the file at `path` has `text` in it, or `None` if there is nothing to read.
fn mentions(path: &str, text: &str) -> Option<bool> {
    fs_err::metadata(path).ok().filter(|file| file.is_file() && file.len() > 0)?;
    let mut lines = BufReader::new(fs_err::File::open(path).ok()?).split(b'\n').map_while(std::io::Result::ok);
    Some(lines.any(|line| String::from_utf8_lossy(&line).contains(text)))
}
