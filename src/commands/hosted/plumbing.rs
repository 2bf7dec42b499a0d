//! `ralph host VERB`: one JSON object in, and JSON lines out. The last line is the reply.

use super::{
    arguments::Arguments,
    checklists, presets, refuse_agent,
    reply::{HostReply, Summary},
    request::HostRequest,
    slash,
    tools::{self, BYPASS},
};
use crate::{commands::Exit, config::Flags, host::Here, output};
use ralph_engine::{Error, Result};
use serde_json::{Map, json};
use std::{
    io::{self, IsTerminal, Read},
    sync::Arc,
};

const LARGEST_INPUT: u64 = 16 << 20;

pub fn answer(here: &Here, verb: &str, session: Option<String>, flags: Flags) -> Exit {
    let reply = reply_to(here, verb, session, flags).unwrap_or_else(HostReply::from);
    output::json(&reply);
    Ok(if reply.ok { 0 } else { 2 })
}

fn reply_to(here: &Here, verb: &str, session: Option<String>, flags: Flags) -> Result<HostReply> {
    if verb == "tools" {
        return Ok(HostReply { tools: Some(tools::of_loops()), ..HostReply::said("") });
    }
    let arguments = read_arguments()?;
    here.catch_signals()?;
    let progress = |text: &str| {
        output::json(&json!({"type": "progress", "text": text}));
    };
    let request = HostRequest::new(here, flags, session, Arc::new(progress))?;
    let conversation = &request.conversation;
    let mut reply = match verb {
        "finish" => checklists::finish(conversation, arguments.switch("promise")?, conversation.active_conditions()?),
        "current" => Ok(checklists::current(conversation).unwrap_or_else(HostReply::from)),
        "command" => slash::command(&request, &arguments),
        "preset" => presets::preset(&request, &arguments),
        BYPASS => refuse_agent(here).and_then(|()| tools::call(&request, verb, &arguments)),
        tool => tools::call(&request, tool, &arguments),
    }?;
    if reply.loops.is_none() && ["current", "command"].contains(&verb) {
        reply.loops = Some(conversation.loops.all()?.iter().map(Summary::of).collect());
    }
    Ok(reply)
}

/// The JSON object on stdin. No input is an empty one.
pub fn read_arguments() -> Result<Arguments> {
    let mut bytes = Vec::new();
    if !io::stdin().is_terminal() {
        io::stdin().take(LARGEST_INPUT + 1).read_to_end(&mut bytes)?;
    }
    let refused = |why: String| Error::new(format!("cannot read the input: {why}"), "Send one JSON object on stdin.");
    let values = match bytes.trim_ascii() {
        _ if bytes.len() as u64 > LARGEST_INPUT => return Err(refused("it is over 16 MB".to_owned())),
        [] => Map::new(),
        bytes => serde_json::from_slice(bytes).map_err(|error| refused(error.to_string()))?,
    };
    Ok(Arguments { values })
}
