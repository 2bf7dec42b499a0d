//! Amp. Its flags and events are those of its SDK; it has not been run, since it needs its maker's servers.

use super::{CommandLine, Dialect, OutputReader, claude, command_line};
use crate::{Access, Tool};
use ralph_exec::{Env, Needs};
use serde_json::{Value, json};
use std::io;

pub struct Amp;

impl Dialect for Amp {
    fn name(&self) -> &'static str {
        "amp"
    }

    fn package(&self) -> &'static str {
        "@ampcode/cli"
    }

    /// Amp updates itself, and its versions are the times of its builds.
    fn oldest(&self) -> [u32; 3] {
        [0, 0, 0]
    }

    fn keys(&self) -> &'static [&'static str] {
        &["AMP_API_KEY"]
    }

    /// Amp chooses the models and sets the prices.
    fn is_priced(&self, _model: Option<&str>) -> bool {
        false
    }

    /// Amp takes no granted tools. Ralph cannot be tested against it, so a grant might allow more or less than the user
    /// meant.
    fn takes(&self, _tool: &Tool) -> bool {
        false
    }

    fn needs(&self, env: &Env) -> Needs {
        Needs {
            write: command_line::xdg_folders(env, "amp")
                .into_iter()
                .chain(command_line::folder(env, "AMP_HOME", ".amp"))
                .collect(),
            env: command_line::words("AMP_*"),
            domains: command_line::hosts(env, "ampcode.com *.ampcode.com", &["AMP_URL"]),
        }
    }

    fn configure(&self, command: &mut CommandLine) -> io::Result<()> {
        command.flags("--execute --stream-json --dangerously-allow-all");
        command.model_as("--mode");
        let settings = match command.call.access {
            Access::None => json!({"amp.tools.disable": ["*"]}),
            Access::Read => json!({"amp.tools.enable": ["Read", "Grep", "glob"]}),
            Access::Run => json!({"amp.tools.enable": ["Read", "Grep", "glob", "Bash", "shell_command"]}),
            Access::Write => return Ok(()),
        };
        command.file("--settings-file", "settings.json", &settings.to_string())
    }

    fn read(&self, event: &Value, reading: &mut OutputReader) {
        claude::read(event, reading, |_, _| None);
    }
}
