//! `ralph hook install`: the hook and the MCP server, added to a project's Claude Code settings.

use super::hook::TOOL_PREFIX;
use crate::{
    commands::Exit,
    host::Here,
    output::{self, Tone},
};
use ralph_engine::{Error, Result, hosted::write_whole};
use serde_json::{Value, json};
use std::path::Path;

/// In seconds. Checks, a review and a wait for CI take far longer than a hook is given by default.
const STOP_TIMEOUT: u32 = 3600;

pub fn install(here: &Here) -> Exit {
    let root = here.root()?;
    let this = std::env::current_exe()?;
    // These files are shared with the team, for whom a path on this machine is no use.
    let on_path =
        here.env.which("ralph", &root).is_some_and(|found| found.canonicalize().is_ok_and(|found| found == this));
    let program = if on_path { "ralph".into() } else { this.to_string_lossy() };
    let command = format!("{} hook", output::quoted(&program));

    // Both are read before either is written, so that a broken one leaves everything as it was.
    let (settings, servers) = (root.join(".claude/settings.json"), root.join(".mcp.json"));
    let with_hooks = edited(&settings, |settings| {
        let stop = json!({"hooks": [{"type": "command", "command": command, "timeout": STOP_TIMEOUT}]});
        let call = json!({"matcher": format!("{TOOL_PREFIX}.*"), "hooks": [{"type": "command", "command": command}]});
        for (event, group) in [("Stop", stop), ("PreToolUse", call)] {
            let groups = field(field(settings, "hooks", json!({}))?, event, json!([]))?.as_array_mut()?;
            if !groups.iter().any(|group| has_hook(group, &command)) {
                groups.push(group);
            }
        }
        Some(())
    })?;
    let with_server = edited(&servers, |servers| {
        field(field(servers, "mcpServers", json!({}))?, "ralph", json!({"command": program, "args": ["mcp"]})).map(drop)
    })?;

    for (path, value, what) in [(settings, with_hooks, "the hook"), (servers, with_server, "the MCP server `ralph`")] {
        let shown = here.show(&path);
        let Some(value) = value else {
            output::say(Tone::Plain, &format!("{shown} already has {what}."));
            continue;
        };
        write_whole(&path.canonicalize().unwrap_or(path), &format!("{value:#}\n"))?;
        output::say(Tone::Plain, &format!("Added {what} to {shown}."));
    }
    output::say(Tone::Strong, "Next: start Claude Code here, approve the server, and ask it to use set-ralph-loop.");
    Ok(0)
}

/// The file's content after `edit`, or `None` if that changes nothing.
fn edited(path: &Path, edit: impl FnOnce(&mut Value) -> Option<()>) -> Result<Option<Value>> {
    let broken = |why: String| {
        Error::new(format!("{} {why}", path.display()), "Mend it and run this again. Nothing was changed.")
    };
    let text = if path.exists() { fs_err::read_to_string(path)? } else { String::new() };
    let before: Value = match text.trim_start_matches('\u{feff}').trim() {
        "" => json!({}),
        text => serde_json::from_str(text).map_err(|error| broken(format!("is not JSON: {error}")))?,
    };
    let mut after = before.clone();
    edit(&mut after).ok_or_else(|| broken("does not have the shape that Claude Code reads".to_owned()))?;
    Ok((after != before).then_some(after))
}

/// The field `key` of an object, which gets `absent` if it is not there.
fn field<'a>(object: &'a mut Value, key: &str, absent: Value) -> Option<&'a mut Value> {
    Some(object.as_object_mut()?.entry(key).or_insert(absent))
}

fn has_hook(group: &Value, ours: &str) -> bool {
    let is_ralph = |command: &str| {
        let words = shlex::split(command).unwrap_or_default();
        command == ours
            || matches!(&words[..], [.., program, verb] if Path::new(program).ends_with("ralph") && verb == "hook")
    };
    group["hooks"].as_array().into_iter().flatten().filter_map(|hook| hook["command"].as_str()).any(is_ralph)
}
