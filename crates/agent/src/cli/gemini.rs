//! Gemini CLI.

use super::{CommandLine, Dialect, OutputReader, command_line, count, first_text, text};
use crate::{
    Access, FailureKind,
    meter::{self, Tokens},
    rules::Rule,
};
use ralph_exec::{Env, Job, Needs};
use serde_json::{Value, json};
use std::{fs, io, path::Path};

const SHELL: &str = "run_shell_command";
const READERS: [&str; 5] = ["read_file", "read_many_files", "list_directory", "glob", "grep_search"];

pub struct Gemini;

impl Dialect for Gemini {
    fn name(&self) -> &'static str {
        "gemini"
    }

    fn package(&self) -> &'static str {
        "@google/gemini-cli"
    }

    fn oldest(&self) -> [u32; 3] {
        [0, 40, 0]
    }

    fn keys(&self) -> &'static [&'static str] {
        &["GOOGLE_GENAI_USE_VERTEXAI", "GEMINI_API_KEY", "GOOGLE_API_KEY"]
    }

    fn clouds(&self) -> &'static [&'static str] {
        &["vertex-ai"]
    }

    /// An alias such as `flash` has a price too, since the result names the models that served.
    fn is_priced(&self, model: Option<&str>) -> bool {
        model.is_none_or(|model| {
            matches!(model, "auto" | "pro" | "flash" | "flash-lite") || meter::is_priced("google", model)
        })
    }

    fn enforces(&self, rule: &Rule) -> bool {
        denied_prefix(rule).is_some()
    }

    fn needs(&self, env: &Env) -> Needs {
        let hosts = "generativelanguage.googleapis.com cloudcode-pa.googleapis.com \
            oauth2.googleapis.com aiplatform.googleapis.com";
        Needs {
            write: command_line::folder(env, "GEMINI_CLI_HOME", "")
                .map(|home| home.join(".gemini"))
                .into_iter()
                .chain(command_line::keychains(env))
                .collect(),
            env: command_line::words("GEMINI_* GOOGLE_API_KEY GOOGLE_GEMINI_BASE_URL"),
            domains: command_line::hosts(env, hosts, &["GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL"]),
        }
    }

    fn leave_keyring(&self, settings: &str, env: &Env) -> Option<&'static str> {
        if env.get("GEMINI_FORCE_ENCRYPTED_FILE_STORAGE") == Some("true") {
            return Some("Unset GEMINI_FORCE_ENCRYPTED_FILE_STORAGE, and log in again.");
        }
        let home = command_line::folder(env, "GEMINI_CLI_HOME", "")?;
        let has_file =
            [".gemini/.env", ".gemini/gemini-credentials.json", ".env"].iter().any(|it| home.join(it).exists());
        (settings.contains("\"gemini-api-key\"") && !has_file).then_some("Set GEMINI_API_KEY.")
    }

    fn enter_sandbox(&self, job: &mut Job) -> io::Result<()> {
        job.place.env.set("GEMINI_SANDBOX", "false");
        Ok(())
    }

    fn configure(&self, command: &mut CommandLine) -> io::Result<()> {
        // Gemini can still write files in its plan mode, so a policy file removes the tools instead.
        let access = command.call.access;
        let mut policy = String::new();
        let mut rule = |tools: Value, decision: &str, priority: u32, more: &str| {
            policy +=
                &format!("[[rule]]\ntoolName = {tools}\ndecision = \"{decision}\"\npriority = {priority}\n{more}\n");
        };
        if access < Access::Write {
            rule(json!("*"), "deny", 997, "");
        }
        match access {
            Access::Read => rule(json!(READERS), "allow", 998, ""),
            Access::Run => rule(json!([&READERS[..], &[SHELL]].concat()), "allow", 998, "allowRedirection = true\n"),
            Access::None | Access::Write => {}
        }
        let granted = command.call.granted(&[SHELL], &[&READERS[..], &["write_file", "replace"]].concat());
        if !granted.is_empty() {
            rule(json!(granted), "allow", 998, "allowRedirection = true\n");
        }
        let mut servers = command.call.servers();
        // A call with access runs in the project, whose own settings must not be overwritten.
        servers.retain(|_, _| access == Access::None);
        servers.keys().for_each(|name| rule(json!("*"), "allow", 998, &format!("mcpName = {}\n", json!(name))));
        for prefix in command.rules.deny.iter().filter_map(denied_prefix) {
            let only = if prefix.is_empty() { String::new() } else { format!("commandPrefix = {}\n", json!(prefix)) };
            rule(json!(SHELL), "deny", 999, &only);
        }
        if !policy.is_empty() {
            command.file("--policy", "policy.toml", &policy)?;
        }
        if !servers.is_empty() {
            write_settings(&command.call.place.dir, &json!({"mcpServers": servers}))?;
            command.job.place.env.set("GEMINI_CLI_TRUST_WORKSPACE", "true");
            command.args(servers.keys().flat_map(|name| ["--allowed-mcp-server-names", name]));
        }
        command.flags("-o stream-json --skip-trust --approval-mode yolo");
        command.model_as("--model");
        Ok(())
    }

    fn read(&self, event: &Value, reading: &mut OutputReader) {
        let error = first_text([&event["error"]["message"], &event["error"], &event["message"]]);
        match text(&event["type"]) {
            "message" if event["role"] == "assistant" => reading.delta(text(&event["content"])),
            "tool_use" => reading.tool(text(&event["tool_id"]), text(&event["tool_name"]), &event["parameters"]),
            "tool_result" if event["error"]["type"] == "policy_violation" => {
                _ = reading.denied(text(&event["tool_id"]), error)
            }
            "error" if event["severity"] == "warning" => reading.steps.notice(error),
            "error" => reading.fail(error, None),
            "result" => {
                total(&event["stats"], reading);
                match text(&event["error"]["type"]) {
                    "FatalTurnLimitedError" => reading.fail_as(FailureKind::CutOff, error),
                    _ if event["status"] == "error" => reading.fail(error, None),
                    _ => reading.progress(),
                }
                reading.finish();
            }
            _ => {}
        }
    }

    fn read_stderr(&self, line: &str, reading: &mut OutputReader) {
        if line.starts_with("Attempt ") && line.contains("Retrying") {
            reading.logged_retry(line);
        }
    }
}

/// Returns the command prefix that a rule denies, if the rule is a plain prefix.
fn denied_prefix(rule: &Rule) -> Option<&str> {
    let pattern = rule.pattern.as_deref().unwrap_or(":*");
    let prefix = pattern.strip_suffix(":*").or_else(|| pattern.strip_suffix(" *"))?;
    (rule.is_about_commands() && !prefix.contains('*')).then_some(prefix)
}

fn total(stats: &Value, reading: &mut OutputReader) {
    let tokens = |stats: &Value| {
        let input = count(&stats["input_tokens"]);
        // Thoughts are billed as output, and show only in the total.
        let output = count(&stats["output_tokens"]).max(count(&stats["total_tokens"]).saturating_sub(input));
        Tokens { input, cache_read: count(&stats["cached"]), cache_write: 0, output }
    };
    let all = tokens(stats);
    let cost = match stats["models"].as_object().filter(|models| !models.is_empty()) {
        Some(models) => models.iter().map(|(model, stats)| tokens(stats).price_of_sum("google", model)).sum(),
        None => reading.model.filter(|_| !all.is_empty()).and_then(|model| all.price_of_sum("google", model)),
    };
    reading.total(all, cost);
}

/// No flag names an MCP server, so it goes into the settings of the call's folder, which is a temporary one.
fn write_settings(dir: &Path, settings: &Value) -> io::Result<()> {
    let folder = dir.join(".gemini");
    fs::create_dir_all(&folder)?;
    // An earlier call could have left a link here, which must not redirect this write.
    if folder.is_symlink() {
        return Err(io::Error::other(format!("{} is a link; remove it", folder.display())));
    }
    let file = tempfile::NamedTempFile::new_in(&folder)?;
    serde_json::to_writer(&file, settings)?;
    file.persist(folder.join("settings.json")).map(drop).map_err(|error| error.error)
}
