//! Hosted loops, with the test as the host: through `ralph host`, `ralph mcp` and `ralph hook`.

mod checklists;
mod client;
mod conditions;
mod files;
mod hook;
mod mcp;
mod users_work;

use crate::support::{ALLOW_NOTES, Project, Ran};
use serde_json::{Value, json};
use std::{
    io::Write,
    process::{Command, Stdio},
};

/// With an agent named, none that this machine has is ever picked.
const SETTINGS: &str = "agent = \"cmd:false\"\nno-judge = true\n";
const TWO_ITEMS: &str = "- [ ] Write a\n  - check: `test -f a`\n- [ ] Write b\n  - check: `test -f b`\n";

fn project() -> Project {
    project_with("")
}

fn project_with(settings: &str) -> Project {
    Project::new(&[("ralph.toml", &format!("{ALLOW_NOTES}{SETTINGS}{settings}")), ("app.sh", "echo app\n")])
}

fn feed(command: &mut Command, input: &Value) -> Ran {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.to_string().as_bytes()).unwrap();
    child.wait_with_output().unwrap().into()
}

fn reply_of(command: &mut Command, arguments: &Value) -> Value {
    let ran = feed(command, arguments);
    let reply = ran.events().pop().unwrap_or_else(|| panic!("no reply: {}", ran.stderr));
    assert_eq!((&reply["type"], ran.code), (&json!("reply"), if reply["ok"] == true { 0 } else { 2 }));
    reply
}

fn host_as(project: &Project, session: &str, verb: &str, arguments: Value) -> Value {
    reply_of(&mut project.ralph_command(&["host", verb, "--session", session]), &arguments)
}

fn host(project: &Project, verb: &str, arguments: Value) -> Value {
    host_as(project, "first", verb, arguments)
}

fn start(project: &Project, content: &str) -> Value {
    host(project, "ralph_start", json!({"name": "work", "taskContent": content}))
}

pub fn done(project: &Project) -> Value {
    host(project, "ralph_done", json!({}))
}

fn slash(project: &Project, line: &str) -> Value {
    host(project, "command", json!({"line": line}))
}

fn state_file(project: &Project, name: &str) -> Value {
    serde_json::from_str(&project.read(&format!(".unipi/ralph/{name}.state.json"))).unwrap()
}

/// Asserts what comes next, or `refused`, and a part of the text.
#[track_caller]
pub fn expect(reply: Value, next: &str, text: &str) -> Value {
    let found = if reply["ok"] == true { reply["next"].as_str().unwrap() } else { "refused" };
    assert!(found == next && reply["text"].as_str().unwrap().contains(text), "not {next} with {text:?}: {reply:#}");
    reply
}
