//! The flags of `ralph goal`, and the settings that they add up to.

use crate::options::{CommonOptions, command};
use clap::{Args, builder::NonEmptyStringValueParser, value_parser};
use ralph_engine::{
    Settings,
    goal::{GoalSettings, Verify},
};
use std::path::PathBuf;

#[derive(Args)]
pub struct GoalOptions {
    /// The goal, as a flag
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub goal: Option<String>,
    #[command(flatten)]
    pub revisable: Revisable,

    /// The text that the goal is about; - is stdin
    #[arg(long, value_name = "FILE", help_heading = "The goal")]
    pub input: Option<PathBuf>,
    /// The result must be JSON that fits this JSON Schema
    #[arg(long, value_name = "FILE", help_heading = "The goal")]
    pub schema: Option<PathBuf>,
    /// Make N candidates a round at once, and keep the best
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..), help_heading = "The goal")]
    best_of: u16,
    /// Split the goal into parts, solve them side by side, and assemble them
    #[arg(long, help_heading = "The goal")]
    decompose: bool,
    /// Neither reuse nor store the prompts of similar goals
    #[arg(long, help_heading = "The goal")]
    no_memory: bool,
    /// The agent that splits the goal [default: --agent]
    #[arg(long, value_name = "AGENT", help_heading = "Agents")]
    planner: Option<String>,

    #[command(flatten)]
    pub common: CommonOptions,
}

/// The flags that only a goal has, and that `ralph resume` can change.
#[derive(Args)]
pub struct Revisable {
    /// The most rounds [default: 3]
    #[arg(long = "loop", value_name = "N", value_parser = value_parser!(u32).range(1..), help_heading = "The goal")]
    rounds: Option<u32>,
    /// Must exit 0, with the candidate on stdin and in the file $RALPH_RESULT; with `auto`, a model writes it
    #[arg(long, value_name = "CMD|auto", value_parser = command, help_heading = "The goal")]
    verify: Option<String>,
    /// Grow the K best branches, and back out of one that stops improving
    #[arg(long, value_name = "K", value_parser = value_parser!(u16).range(1..), help_heading = "The goal")]
    beam: Option<u16>,
    /// Grant shell, files, an MCP server of ralph.toml or an extension of pi (repeats)
    #[arg(long, value_name = "NAME", value_delimiter = ',', help_heading = "The goal")]
    tool: Vec<String>,
    /// Write the result here, and not to stdout
    #[arg(long, value_name = "FILE", help_heading = "The goal")]
    pub output: Option<PathBuf>,
    /// The agent that writes a goal's result [default: --agent]
    #[arg(long, value_name = "AGENT", value_parser = NonEmptyStringValueParser::new(), help_heading = "Agents")]
    generator: Option<String>,
    /// The agent that criticises it [default: --agent]
    #[arg(long, value_name = "AGENT", value_parser = NonEmptyStringValueParser::new(), help_heading = "Agents")]
    critic: Option<String>,
}

impl GoalOptions {
    pub fn settings(self, text: String, schema: Option<serde_json::Value>) -> (Settings, GoalSettings) {
        let Revisable { rounds, verify, beam, tool, generator, critic, .. } = self.revisable;
        let goal = GoalSettings {
            text,
            rounds: rounds.unwrap_or(3),
            generator,
            critic,
            verify: verify.map(|verify| if verify.trim() == "auto" { Verify::Auto } else { Verify::Command(verify) }),
            schema,
            best_of: self.best_of.into(),
            beam: beam.map(Into::into),
            decompose: self.decompose,
            tools: tool.iter().map(|name| name.trim().to_owned()).collect(),
            no_memory: self.no_memory,
        };
        (Settings { planner: self.planner, ..self.common.settings() }, goal)
    }
}
