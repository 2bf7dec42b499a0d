//! The tools as a model sees them, and the way from a call to the code that answers it.

use super::{
    arguments::Arguments,
    checklists, conditions, own_commands,
    reply::HostReply,
    request::HostRequest,
    reviewing::{self, one_task, task_id},
};
use crate::commands::feedback::Command;
use ralph_engine::{Error, Result, text};
use serde_json::Value;

pub const BYPASS: &str = "bypass-ralph-loop";
/// The argument in which `ralph hook` tells the MCP server whose call it is.
pub const CONVERSATION: &str = "conversation";

/// The tools for hosting loops and for reviewing them, which every host has.
pub fn of_loops() -> Vec<Value> {
    let texts = [include_str!("texts/tools.json"), include_str!("texts/review-tools.json")];
    texts.into_iter().flat_map(|text| serde_json::from_str::<Vec<Value>>(text).unwrap_or_default()).collect()
}

pub fn all() -> Vec<Value> {
    let own_commands: Vec<Value> = serde_json::from_str(include_str!("texts/own-commands.json")).unwrap_or_default();
    [of_loops(), own_commands].concat()
}

/// Refuses unknown arguments, since a misspelt one would leave a condition unset without a word.
fn check_keys(tool: &Value, arguments: &Arguments) -> Result<()> {
    let known: Vec<&String> =
        tool["inputSchema"]["properties"].as_object().into_iter().flat_map(|all| all.keys()).collect();
    match arguments.values.keys().find(|key| !known.is_empty() && !known.contains(key)) {
        Some(key) => Err(Error::new(
            format!("{} has no argument `{}`", tool["name"], text::one_line(key, 100)),
            format!("Send only these: {}.", known.iter().map(|key| key.as_str()).collect::<Vec<_>>().join(", ")),
        )),
        None => Ok(()),
    }
}

/// For a bypass, the caller has the user's consent.
pub fn call(request: &HostRequest, name: &str, arguments: &Arguments) -> Result<HostReply> {
    let tools = all();
    tools.iter().filter(|tool| tool["name"] == name).try_for_each(|tool| check_keys(tool, arguments))?;
    match name {
        "ralph_start" => checklists::start(request, arguments),
        "ralph_done" => checklists::done(&request.conversation),
        "set-ralph-loop" => conditions::set(request, arguments),
        BYPASS => {
            let (open, reason) = conditions::to_bypass(&request.conversation, arguments)?;
            conditions::bypass(&request.conversation.loops, &open, &reason)
        }
        "ralph_goal" => own_commands::goal(request, arguments),
        "ralph_run" => own_commands::detached_run(request, arguments),
        "ralph_status" => own_commands::status(request, arguments),
        "ralph_show" => reviewing::show(request, arguments.text("name")?.as_deref(), task_id(arguments)?.as_deref()),
        "ralph_answer" => {
            let text = arguments.required("text", "the user's answer")?;
            reviewing::perform(request, Command::Answer { task: one_task(arguments)?, text })
        }
        "ralph_redo" => {
            let (text, cascade) = (arguments.text("text")?, arguments.switch("cascade")?);
            reviewing::perform(request, Command::Redo { task: one_task(arguments)?, text, cascade })
        }
        _ => {
            let names: Vec<&str> = tools.iter().filter_map(|tool| tool["name"].as_str()).collect();
            Err(Error::new(
                format!("there is no tool called {}", text::one_line(name, 100)),
                format!("Call one of {}.", names.join(", ")),
            ))
        }
    }
}
