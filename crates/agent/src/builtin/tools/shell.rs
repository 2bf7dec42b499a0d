//! Running a command.

use super::{OUTPUT_LIMIT, Refusal, Tool, Workspace, object, parse};
use ralph_exec::{Excerpt, Flow, Job};
use serde::Deserialize;
use serde_json::Value;
use std::time::Duration;

pub struct Shell;

impl Tool for Shell {
    fn name(&self) -> &str {
        "shell"
    }

    fn description(&self) -> &str {
        "Runs a command in the project's folder, with no input and no terminal. Whatever it starts ends with it, \
         so start a server and test it in one command."
    }

    fn schema(&self) -> Value {
        object(1, &[("command", "string", "The command line"), ("timeout", "integer", "In seconds; 600 unless given")])
    }

    fn run(&self, input: &Value, workspace: &Workspace) -> Result<String, Refusal> {
        #[derive(Deserialize)]
        struct Input {
            command: String,
            timeout: Option<u32>,
        }
        let Input { command, timeout } = parse(input)?;
        let place = workspace.place;
        if let Some(rule) = workspace.rules.rule_for_command(&command, &place.dir) {
            return Err(rule.into());
        }
        // Bash is preferred to sh, because models write commands in bash's syntax.
        let shell = if place.env.which("bash", &place.dir).is_some() { "bash" } else { "sh" };
        let timeout = Duration::from_secs(timeout.filter(|secs| *secs > 0).unwrap_or(600).into());
        let mut output = Excerpt::new(OUTPUT_LIMIT / 3, OUTPUT_LIMIT / 3 * 2);
        let ended = workspace.run(Job::new(shell, ["-c", &command], place), timeout, &mut |_, bytes| {
            output.push(bytes);
            Flow::Continue
        })?;
        Ok(format!("{}\n[the command {ended}]", output.masked(&place.secrets).trim_end())
            .trim_start_matches('\n')
            .into())
    }
}
