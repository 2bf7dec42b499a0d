//! Codex.

use super::{CommandLine, Dialect, OutputReader, command_line, count, first_text, items, text};
use crate::{
    Access, FailureKind, Tool,
    classify::wording,
    meter::{self, Tokens},
};
use ralph_exec::{Env, Needs};
use serde_json::{Value, json};
use std::{io, time::Duration};

const LONGEST_TOOL_CALL: Duration = Duration::from_hours(24);

pub struct Codex;

impl Dialect for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn package(&self) -> &'static str {
        "@openai/codex"
    }

    fn oldest(&self) -> [u32; 3] {
        [0, 105, 0]
    }

    fn keys(&self) -> &'static [&'static str] {
        &["CODEX_API_KEY"]
    }

    fn clouds(&self) -> &'static [&'static str] {
        &["amazon-bedrock"]
    }

    /// Codex's events never name the model, so a call has a price only if the user names one.
    fn is_priced(&self, model: Option<&str>) -> bool {
        model.is_some_and(|model| meter::is_priced("openai", model))
    }

    /// Codex reads files with its shell, so it cannot be given the file tools without the shell.
    fn takes(&self, tool: &Tool) -> bool {
        matches!(tool, Tool::Shell | Tool::Server { .. })
    }

    fn needs(&self, env: &Env) -> Needs {
        Needs {
            write: command_line::folder(env, "CODEX_HOME", ".codex")
                .into_iter()
                .chain(command_line::keychains(env))
                .collect(),
            env: command_line::words("OPENAI_* CODEX_* AZURE_OPENAI_* OPENROUTER_API_KEY"),
            domains: command_line::hosts(env, "api.openai.com auth.openai.com chatgpt.com", &["OPENAI_BASE_URL"]),
        }
    }

    fn leave_keyring(&self, settings: &str, env: &Env) -> Option<&'static str> {
        wording!(IN_KEYRING = r#"(?m)^\s*cli_auth_credentials_store\s*=\s*["'](?:keyring|auto)"#);
        let has_file = command_line::folder(env, "CODEX_HOME", ".codex")?.join("auth.json").exists();
        (IN_KEYRING.is_match(settings) && !has_file)
            .then_some(r#"Set `cli_auth_credentials_store = "file"` in its config.toml, and run `codex login`."#)
    }

    fn configure(&self, command: &mut CommandLine) -> io::Result<()> {
        command.flags("exec --json --ephemeral --skip-git-repo-check");
        command.model_as("--model");
        for (name, server) in command.call.servers() {
            // A JSON string or array of strings is TOML too.
            let env: Vec<_> =
                server.env.iter().map(|(name, value)| format!("{}={}", json!(name), json!(value))).collect();
            let (program, args, env) = (json!(server.command), json!(server.args), env.join(","));
            // Codex's own limits are shorter than a download of the server, or a check that a tool runs.
            let seconds = command.call.timeout.unwrap_or(LONGEST_TOOL_CALL).as_secs().max(1);
            let patience = format!("startup_timeout_sec=120,tool_timeout_sec={seconds}");
            let unasked = format!(r#"required=true,default_tools_approval_mode="approve",{patience}"#);
            command
                .args(["-c", &format!("mcp_servers.{name}={{command={program},args={args},env={{{env}}},{unasked}}}")]);
        }
        let has_shell = command.call.tools.contains(&Tool::Shell);
        if has_shell {
            command.flags("-c web_search=disabled");
        }
        let access = if has_shell { Access::Run } else { command.call.access };
        match access {
            Access::None => command.flags("--disable shell_tool -c web_search=disabled"),
            // Codex reads with its shell, so only a sandbox keeps it from writing.
            Access::Read => command_line::seal(&mut command.job, command.call.place.dir.clone()),
            Access::Run | Access::Write => {}
        }
        match access {
            // Codex rejects this flag if it is given twice.
            _ if command.extra.iter().any(|arg| arg == "-s" || arg.starts_with("--sandbox")) => {}
            Access::None => command.flags("-s read-only"),
            _ if command.is_sandboxed() => command.flags("-s danger-full-access"),
            Access::Read => command.flags("-s read-only"),
            _ => command.flags("-s workspace-write -c sandbox_workspace_write.network_access=true"),
        }
        command.flags("-");
        Ok(())
    }

    fn read(&self, event: &Value, reading: &mut OutputReader) {
        let item = &event["item"];
        match text(&event["type"]) {
            "item.started" => tool(item, reading),
            "item.completed" if item["type"] == "agent_message" => reading.say(text(&item["text"])),
            "item.completed" => {
                tool(item, reading);
                if item["status"] == "declined" {
                    reading.denied(text(&item["id"]), "the CLI's permissions refused it");
                }
            }
            "error" => {
                let message = first_text([&event["message"], &event["error"]["message"]]);
                // Many proxies refuse a WebSocket, and Codex then goes on over HTTPS.
                wording!(WEBSOCKET = r"\bwss?://" | "websocket");
                match reading.classify(message, None) {
                    FailureKind::Login | FailureKind::Setup if WEBSOCKET.is_match(message) => {
                        reading.fail_as(FailureKind::Transient { retry_after_secs: None }, message)
                    }
                    kind => reading.fail_as(kind, message),
                }
                if message.starts_with("Reconnecting") {
                    reading.retrying(None);
                }
            }
            "turn.failed" => {
                reading.fail(first_text([&event["error"]["message"], &event["error"]]), None);
                reading.finish();
            }
            "turn.completed" => {
                let of = |key| count(&event["usage"][key]);
                let tokens = Tokens {
                    input: of("input_tokens"),
                    cache_read: of("cached_input_tokens"),
                    cache_write: of("cache_write_input_tokens"),
                    output: of("output_tokens"),
                };
                let model = reading.model.filter(|_| !tokens.is_empty());
                reading.total(tokens, model.and_then(|model| tokens.price_of_sum("openai", model)));
                reading.progress();
                reading.finish();
            }
            _ => {}
        }
    }
}

/// Reports a tool call when it starts, or when it ends if its start was not announced.
fn tool(item: &Value, reading: &mut OutputReader) {
    let id = text(&item["id"]);
    if !id.is_empty() && reading.knows_tool(id) {
        return;
    }
    match text(&item["type"]) {
        "command_execution" => reading.tool(id, "shell", &item["command"]),
        "web_search" => reading.tool(id, "web_search", &item["query"]),
        "mcp_tool_call" => {
            reading.tool(id, &format!("{}.{}", text(&item["server"]), text(&item["tool"])), &item["arguments"])
        }
        "file_change" => {
            let paths: Vec<_> = items(&item["changes"]).iter().map(|change| text(&change["path"])).collect();
            reading.tool(id, "edit", &paths.join(", ").into());
        }
        _ => {}
    }
}
