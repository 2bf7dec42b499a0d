//! opencode.

use super::{CommandLine, Dialect, OutputReader, command_line, count, first_text, status, text};
use crate::{Access, Tool, meter::Tokens, rules::Rule};
use ralph_exec::{Env, Job, Needs};
use serde_json::{Map, Value, json};
use std::io;

const CONFIG: &str = "OPENCODE_CONFIG_CONTENT";

pub struct Opencode;

impl Dialect for Opencode {
    fn name(&self) -> &'static str {
        "opencode"
    }

    fn package(&self) -> &'static str {
        "opencode-ai"
    }

    fn oldest(&self) -> [u32; 3] {
        [1, 17, 18]
    }

    fn has_many_providers(&self) -> bool {
        true
    }

    fn enforces(&self, rule: &Rule) -> bool {
        rule.is_about_commands()
    }

    fn needs(&self, env: &Env) -> Needs {
        // It installs its plugins' packages in each folder that it reads settings from.
        let settings = [env.home().map(|home| home.join(".opencode")), env.get("OPENCODE_CONFIG_DIR").map(Into::into)];
        let settings = settings.into_iter().flatten().filter(|folder| folder.exists());
        Needs {
            write: command_line::xdg_folders(env, "opencode").into_iter().chain(settings).collect(),
            env: command_line::words("OPENCODE_*"),
            domains: command_line::words(&format!("{} opencode.ai models.dev", command_line::LOGIN_HOSTS)),
        }
    }

    /// Its installer puts the program itself among its settings.
    fn enter_sandbox(&self, job: &mut Job) -> io::Result<()> {
        job.place.env.home().into_iter().for_each(|home| command_line::seal(job, home.join(".opencode/bin")));
        Ok(())
    }

    fn configure(&self, command: &mut CommandLine) -> io::Result<()> {
        // Giving a title saves the request with which opencode would write one. Its log is read because only the log
        // reports retries.
        command.flags("run --format json --title ralph --auto --print-logs --log-level ERROR");
        command.model_as("--model");
        let permission = permission(command);
        if !permission.is_empty() {
            let env = &mut command.job.place.env;
            let mut config: Map<String, Value> = serde_json::from_str(env.get(CONFIG).unwrap_or("{}"))
                .map_err(|error| io::Error::other(format!("{CONFIG} must be a plain JSON object: {error}")))?;
            let mut agents = config.get("agent").and_then(Value::as_object).cloned().unwrap_or_default();
            agents.insert("ralph".into(), json!({"mode": "primary", "permission": permission}));
            config.insert("agent".into(), agents.into());
            for (name, server) in command.call.servers() {
                let command: Vec<_> = [&server.command].into_iter().chain(&server.args).collect();
                let mut servers = config.get("mcp").and_then(Value::as_object).cloned().unwrap_or_default();
                servers.insert(name.into(), json!({"type": "local", "command": command, "environment": server.env}));
                config.insert("mcp".into(), servers.into());
            }
            env.set(CONFIG, Value::from(config).to_string());
            command.flags("--agent ralph");
        }
        Ok(())
    }

    fn read(&self, event: &Value, reading: &mut OutputReader) {
        let part = &event["part"];
        match text(&event["type"]) {
            "text" => reading.say(text(&part["text"])),
            "tool_use" => {
                let (id, error) = (text(&part["callID"]), text(&part["state"]["error"]));
                reading.tool(id, text(&part["tool"]), &part["state"]["input"]);
                if error.starts_with("The user has specified a rule") || error.starts_with("The user rejected") {
                    reading.denied(id, "the CLI's permissions refused it");
                }
            }
            "step_finish" => step(part, reading),
            "error" => {
                let (error, data) = (&event["error"], &event["error"]["data"]);
                let message = first_text([&data["message"], &error["message"], &error["name"], error]);
                let wait = data["responseHeaders"]["retry-after"].as_str().map(|wait| format!("retry-after: {wait}"));
                let all =
                    [text(&error["name"]), message, text(&data["responseBody"]), &wait.unwrap_or_default()].join("\n");
                reading.fail_as(reading.classify(&all, status(&data["statusCode"])), message);
            }
            _ => {}
        }
    }

    fn read_stderr(&self, line: &str, reading: &mut OutputReader) {
        if line.contains(r#" message="stream error" "#)
            && let Some((_, error)) = line.split_once(" error.error=")
        {
            reading.logged_retry(error.trim_matches('"'));
        }
    }
}

/// The permissions of Ralph's opencode agent. They come after the user's, and the last rule that matches wins.
/// opencode's plan mode is no substitute, because it can still write.
fn permission(command: &CommandLine) -> Map<String, Value> {
    let access = command.call.access;
    let (mut tools, mut commands) = (Map::new(), Map::new());
    if access < Access::Write {
        tools.insert("*".into(), "deny".into());
    }
    if matches!(access, Access::Read | Access::Run) {
        tools.extend(["read", "grep", "glob", "list"].map(|tool| (tool.into(), "allow".into())));
    }
    let files = command.call.granted(&[], &["read", "grep", "glob", "list", "edit"]).into_iter().map(String::from);
    let served = command.call.servers().into_keys().map(|name| format!("{name}_*"));
    tools.extend(files.chain(served).map(|tool| (tool, "allow".into())));
    let access = if command.call.tools.contains(&Tool::Shell) { Access::Run } else { access };
    if access == Access::Run {
        commands.insert("*".into(), "allow".into());
    }
    let denied = command.rules.deny.iter().filter(|rule| rule.is_about_commands() && access >= Access::Run);
    commands.extend(denied.flat_map(Rule::wildcards).map(|pattern| (pattern, "deny".into())));
    if !commands.is_empty() {
        tools.insert("bash".into(), commands.into());
    }
    tools
}

fn step(part: &Value, reading: &mut OutputReader) {
    let counts = &part["tokens"];
    let output = count(&counts["output"]).saturating_add(count(&counts["reasoning"]));
    let tokens = Tokens::apart(
        count(&counts["input"]),
        count(&counts["cache"]["read"]),
        count(&counts["cache"]["write"]),
        output,
    );
    match text(&part["reason"]) {
        "stop" => {
            reading.progress();
            reading.finish();
        }
        "length" => reading.cut_off(),
        _ => {}
    }
    // opencode reports a cost of 0 for a model whose price it does not know.
    let reported = part["cost"].as_f64().filter(|cost| *cost > 0.0);
    let model = reading.model.filter(|_| !tokens.is_empty()).and_then(|model| model.split_once('/'));
    reading.used(tokens, reported.or_else(|| model.and_then(|(provider, model)| tokens.price(provider, model))));
}
