//! Claude Code.

use super::{CommandLine, Dialect, OutputReader, command_line, count, first_text, items, status, text};
use crate::{Access, FailureKind, meter::Tokens, rules::Rule};
use ralph_exec::{Backend, Env, Job, Needs, Place};
use serde_json::{Value, json};
use std::{fs, io};

const STATE_FILE: &str = ".claude.json";
const EVERY_TOOL: &str = "Bash,Edit,Write,Read,Grep,Glob,NotebookEdit,WebFetch,WebSearch,Task,Skill";

pub struct Claude;

impl Dialect for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn package(&self) -> &'static str {
        "@anthropic-ai/claude-code"
    }

    fn oldest(&self) -> [u32; 3] {
        [2, 0, 64]
    }

    fn keys(&self) -> &'static [&'static str] {
        &[
            "CLAUDE_CODE_USE_BEDROCK",
            "CLAUDE_CODE_USE_MANTLE",
            "CLAUDE_CODE_USE_VERTEX",
            "ANTHROPIC_AUTH_TOKEN",
            "ANTHROPIC_API_KEY",
            "CLAUDE_CODE_OAUTH_TOKEN",
            "ANTHROPIC_PROFILE",
        ]
    }

    fn enforces(&self, _rule: &Rule) -> bool {
        true
    }

    fn needs(&self, env: &Env) -> Needs {
        let profiles = command_line::folder(env, "XDG_CONFIG_HOME", ".config").map(|config| config.join("anthropic"));
        let state = [
            command_line::folder(env, "CLAUDE_CONFIG_DIR", ".claude"),
            env.home().map(|home| home.join(STATE_FILE)),
            // A login is saved again each time that it is renewed.
            env.get("ANTHROPIC_CONFIG_DIR").map(Into::into).or(profiles).filter(|profiles| profiles.exists()),
            command_line::keychains(env),
        ];
        Needs {
            write: state.into_iter().flatten().collect(),
            env: command_line::words("ANTHROPIC_* CLAUDE_*"),
            domains: command_line::hosts(
                env,
                "api.anthropic.com claude.ai platform.claude.com console.anthropic.com",
                &["ANTHROPIC_BASE_URL", "ANTHROPIC_BEDROCK_BASE_URL", "ANTHROPIC_VERTEX_BASE_URL"],
            ),
        }
    }

    /// No Linux sandbox lets a file in the home folder be replaced by a rename. Claude would write its state in place,
    /// where a kill or a second job can tear it, so it gets a copy in its own folder.
    fn enter_sandbox(&self, job: &mut Job) -> io::Result<()> {
        let is_seatbelt = job.place.sandbox.as_ref().is_some_and(|sandbox| sandbox.backend() == Backend::Seatbelt);
        let env = &mut job.place.env;
        let Some(home) = env.home().filter(|_| !is_seatbelt && env.get("CLAUDE_CONFIG_DIR").is_none()) else {
            return Ok(());
        };
        let folder = home.join(".claude");
        if home.join(STATE_FILE).is_file() {
            fs::create_dir_all(&folder)?;
            let copy = tempfile::NamedTempFile::new_in(&folder)?;
            fs::copy(home.join(STATE_FILE), &copy)?;
            copy.persist(folder.join(STATE_FILE))?;
        }
        env.set("CLAUDE_CONFIG_DIR", folder);
        Ok(())
    }

    fn configure(&self, command: &mut CommandLine) -> io::Result<()> {
        command.flags("-p --output-format stream-json --verbose --no-session-persistence");
        command.model_as("--model");
        let granted = command.call.granted(&["Bash"], &["Read", "Grep", "Glob", "Edit", "Write"]).join(",");
        let only = match command.call.access {
            Access::None => Some(granted.as_str()),
            Access::Read => Some("Read,Grep,Glob"),
            Access::Run => Some("Read,Grep,Glob,Bash"),
            Access::Write => None,
        };
        if let Some(tools) = only {
            command.args(["--tools", tools, "--strict-mcp-config"]);
        }
        let servers = command.call.servers();
        if !servers.is_empty() {
            let mut config = json!({"mcpServers": servers});
            if only.is_none() {
                // If Claude kept all of its own tools, it would leave an MCP server's tools out of its first request.
                servers.keys().for_each(|name| config["mcpServers"][name]["alwaysLoad"] = json!(true));
            }
            command.file("--mcp-config", "mcp.json", &config.to_string())?;
        }
        if only.is_none() && is_ordinary_user(&command.call.place) {
            command.flags("--dangerously-skip-permissions");
        } else {
            let served: String = servers.keys().map(|name| format!(",mcp__{name}")).collect();
            let allowed = format!("{}{served}", only.unwrap_or(EVERY_TOOL));
            command.args(["--allowedTools", allowed.trim_start_matches(','), "--permission-mode", "dontAsk"]);
        }
        if let Some(budget) = command.max_cost {
            command.args(["--max-budget-usd".into(), ((budget * 1e6).round().max(1.0) / 1e6).to_string()]);
        }
        let mut settings = json!({});
        if !command.rules.allow.is_empty() || !command.rules.deny.is_empty() {
            let spell = |rules: &[Rule]| rules.iter().map(spelling).collect::<Vec<_>>();
            settings["permissions"] = json!({"allow": spell(&command.rules.allow), "deny": spell(&command.rules.deny)});
        }
        if command.is_sandboxed() {
            settings["sandbox"] = json!({"enabled": false});
        }
        if settings != json!({}) {
            command.args(["--settings".into(), settings.to_string()]);
        }
        Ok(())
    }

    fn read(&self, event: &Value, reading: &mut OutputReader) {
        read(event, reading, |tokens, model| tokens.price("anthropic", model));
    }
}

/// Claude refuses to skip its permission checks for root.
fn is_ordinary_user(place: &Place) -> bool {
    Job::new("id", ["-u"], place).output().is_ok_and(|id| id.ended.success() && id.stdout.trim_ascii() != b"0")
}

fn spelling(rule: &Rule) -> String {
    let about_paths = rule.is_about_reads() || rule.is_about_edits();
    match &rule.pattern {
        // Claude reads a path with one leading slash as relative to the settings file, and these settings are in no
        // file.
        Some(path) if about_paths && path.starts_with('/') && !path.starts_with("//") => {
            format!("{}(.{path})", rule.tool)
        }
        Some(pattern) => format!("{}({pattern})", rule.tool),
        None => rule.tool.clone(),
    }
}

/// Reads Claude's stream, which Amp also speaks.
pub fn read(event: &Value, reading: &mut OutputReader, price: fn(Tokens, &str) -> Option<f64>) {
    match (text(&event["type"]), text(&event["subtype"])) {
        ("assistant", _) => assistant(event, reading, price),
        ("system", "permission_denied") => _ = reading.denied(text(&event["tool_use_id"]), text(&event["message"])),
        ("system", "api_retry") => {
            let status = status(&event["error_status"]);
            let cause = status.map_or("connection error".into(), |status| format!("HTTP {status}"));
            reading.fail(&format!("{cause} ({})", text(&event["error"])), status);
            reading.retrying(event["retry_delay_ms"].as_f64().map(|ms| ms as u64));
        }
        ("rate_limit_event", _) => rate_limit(&event["rate_limit_info"], reading),
        ("result", subtype) => result(event, subtype, reading),
        _ => {}
    }
}

fn assistant(event: &Value, reading: &mut OutputReader, price: fn(Tokens, &str) -> Option<f64>) {
    let message = &event["message"];
    let blocks = items(&message["content"]);
    // Claude reports an API error as an ordinary assistant message.
    let is_error = event["error"].is_string() || event["is_api_error_message"] == true;
    if is_error || message["model"] == "<synthetic>" {
        let words: String = blocks.iter().map(|block| text(&block["text"])).collect();
        let kind = reading.classify(&format!("{words} {}", text(&event["error"])), status(&event["api_error_status"]));
        if is_error || kind != FailureKind::Other {
            reading.fail_as(kind, &words);
        }
        return;
    }
    let (id, tokens) = (text(&message["id"]), tokens(&message["usage"]));
    for block in blocks {
        match text(&block["type"]) {
            // A subagent's words are not the reply.
            "text" if event["parent_tool_use_id"].is_string() => {}
            "text" => reading.say(text(&block["text"])),
            "tool_use" => reading.tool(text(&block["id"]), text(&block["name"]), &block["input"]),
            _ => {}
        }
    }
    // Each block of a message is an event of its own, and repeats the message's usage.
    if !tokens.is_empty() && (id.is_empty() || id != reading.counted) {
        reading.counted = id.into();
        reading.used(tokens, price(tokens, first_text([&message["model"], &reading.model.into()])));
    }
}

fn rate_limit(info: &Value, reading: &mut OutputReader) {
    let goes_on = info["isUsingOverage"] == true || text(&info["overageStatus"]).starts_with("allowed");
    if info["status"] == "rejected" && !goes_on {
        let resets_at = info["resetsAt"].as_f64().and_then(|epoch| jiff::Timestamp::from_second(epoch as i64).ok());
        reading.fail_as(FailureKind::UsageLimit { resets_at }, "the usage limit has been reached");
        reading.finish();
    }
}

fn result(event: &Value, subtype: &str, reading: &mut OutputReader) {
    const REASON: &str = "the CLI's permissions refused it";
    for denial in items(&event["permission_denials"]) {
        if !reading.denied(first_text([&denial["tool_use_id"], denial]), REASON) && !reading.has_seen_tools() {
            reading.steps.denied(first_text([&denial["tool_name"], denial]), &denial["tool_input"], REASON);
        }
    }
    reading.total(total_tokens(event), event["total_cost_usd"].as_f64());
    let words = first_text([&event["result"], &event["error"], &event["errors"][0]]);
    match subtype {
        "error_max_budget_usd" => reading.fail_as(FailureKind::OverBudget, "the call used the rest of the budget"),
        "error_max_turns" => reading.fail_as(FailureKind::CutOff, "the CLI reached its cap on turns"),
        _ if event["is_error"] == true || subtype.starts_with("error") => {
            reading.fail(words, status(&event["api_error_status"]))
        }
        _ if matches!(reading.error.as_ref().map(|error| error.kind), Some(FailureKind::UsageLimit { .. })) => {}
        _ => {
            reading.progress();
            reading.conclude(words);
            if event["stop_reason"] == "max_tokens" {
                reading.cut_off();
            }
        }
    }
    reading.finish();
}

fn tokens(usage: &Value) -> Tokens {
    let of = |key| count(&usage[key]);
    Tokens::apart(
        of("input_tokens"),
        of("cache_read_input_tokens"),
        of("cache_creation_input_tokens"),
        of("output_tokens"),
    )
}

/// `usage` leaves out the subagents, and `modelUsage` does not.
fn total_tokens(result: &Value) -> Tokens {
    let models = || result["modelUsage"].as_object().into_iter().flat_map(|models| models.values());
    let sum = |key| models().map(|model| count(&model[key])).fold(0, u64::saturating_add);
    let all = Tokens::apart(
        sum("inputTokens"),
        sum("cacheReadInputTokens"),
        sum("cacheCreationInputTokens"),
        sum("outputTokens"),
    );
    if all.is_empty() { tokens(&result["usage"]) } else { all }
}
