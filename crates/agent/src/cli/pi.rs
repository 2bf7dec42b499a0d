//! The pi CLI. It exits with 0 whatever went wrong, so failures are read from its events.

use super::{CommandLine, Dialect, OutputReader, command_line, count, items, text};
use crate::{Access, Tool, meter::Tokens};
use ralph_exec::{Env, Needs};
use serde_json::{Value, json};
use std::io;

const FILE_TOOLS: [&str; 6] = ["read", "grep", "find", "ls", "edit", "write"];

pub struct Pi;

impl Dialect for Pi {
    fn name(&self) -> &'static str {
        "pi"
    }

    fn package(&self) -> &'static str {
        "@earendil-works/pi-coding-agent"
    }

    fn oldest(&self) -> [u32; 3] {
        [1, 3, 0]
    }

    fn has_many_providers(&self) -> bool {
        true
    }

    fn takes(&self, _tool: &Tool) -> bool {
        true
    }

    fn needs(&self, env: &Env) -> Needs {
        Needs {
            write: command_line::folder(env, "PI_CODING_AGENT_DIR", ".pi/agent").into_iter().collect(),
            env: Vec::new(),
            domains: command_line::words(command_line::LOGIN_HOSTS),
        }
    }

    fn configure(&self, command: &mut CommandLine) -> io::Result<()> {
        command.flags("-p --mode json --no-session");
        command.model_as("--model");
        let has_servers = !command.call.servers().is_empty();
        match command.call.access {
            Access::None if !command.call.tools.is_empty() => {
                grant(command, &command.call.granted(&["bash"], &FILE_TOOLS))?
            }
            Access::None => command.flags("--no-tools"),
            Access::Read => command.flags("--no-mcp --tools read,grep,find,ls"),
            Access::Run if has_servers => grant(command, &["read", "grep", "find", "ls", "bash"])?,
            Access::Run => command.flags("--no-mcp --tools read,grep,find,ls,bash"),
            Access::Write if has_servers => connect(command, false)?,
            Access::Write => {}
        }
        Ok(())
    }

    fn read(&self, event: &Value, reading: &mut OutputReader) {
        match text(&event["type"]) {
            "message_end" if event["message"]["role"] == "assistant" => message(&event["message"], reading),
            "tool_execution_start" => {
                reading.tool(text(&event["toolCallId"]), text(&event["toolName"]), &event["args"])
            }
            "auto_retry_start" => reading.retrying(event["delayMs"].as_u64()),
            "agent_settled" => reading.finish(),
            _ => {}
        }
    }
}

/// Limits pi to its `own` tools and the granted ones.
fn grant(command: &mut CommandLine, own: &[&str]) -> io::Result<()> {
    let (call, servers) = (command.call, command.call.servers());
    if call.tools.iter().any(|tool| matches!(tool, Tool::Extension { .. })) {
        // An extension chooses its tools' names, so they cannot be listed here. The extensions that were not granted
        // are left unloaded instead.
        let withheld: Vec<_> = FILE_TOOLS.into_iter().chain(["bash"]).filter(|tool| !own.contains(tool)).collect();
        command.flags("--no-extensions");
        if !withheld.is_empty() {
            command.args(["--exclude-tools", &withheld.join(",")]);
        }
        if !servers.is_empty() {
            command.flags("--extension builtin:mcp");
        }
    } else {
        let served = servers.keys().flat_map(|name| [name.to_string(), name.replace('-', "_")]);
        let names = own.iter().map(ToString::to_string).chain(served.map(|name| format!("mcp__{name}__*")));
        command.args(["--tools", &names.collect::<Vec<_>>().join(",")]);
    }
    for tool in &call.tools {
        if let Tool::Extension { source, .. } = tool {
            command.args(["--extension".as_ref(), source.as_os_str()]);
        }
    }
    if servers.is_empty() {
        command.flags("--no-mcp");
        return Ok(());
    }
    connect(command, true)
}

/// Adds the granted MCP servers. When they are to be `alone`, the user's own are blocked.
fn connect(command: &mut CommandLine, alone: bool) -> io::Result<()> {
    let servers = json!(command.call.servers());
    let extension = format!("const SERVERS = {servers};\nconst ALONE = {alone};\n{}", include_str!("pi_servers.js"));
    command.file("--extension", "servers.js", &extension)
}

fn message(message: &Value, reading: &mut OutputReader) {
    let words: String = items(&message["content"]).iter().map(|block| text(&block["text"])).collect();
    reading.say(&words);
    match text(&message["stopReason"]) {
        "error" | "aborted" => reading.fail(text(&message["errorMessage"]), None),
        "length" => reading.cut_off(),
        _ => reading.progress(),
    }
    let usage = &message["usage"];
    let of = |key| count(&usage[key]);
    let tokens = Tokens::apart(of("input"), of("cacheRead"), of("cacheWrite"), of("output"));
    // pi reports a cost of 0 for a model whose price it does not know.
    let reported = usage["cost"]["total"].as_f64().filter(|cost| *cost > 0.0);
    let listed = || (!tokens.is_empty()).then(|| tokens.price(text(&message["provider"]), text(&message["model"])))?;
    reading.used(tokens, reported.or_else(listed));
}
