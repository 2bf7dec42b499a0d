//! The built-in agent's tools. Each one does its work in a child process, so that the sandbox holds for all of them.

mod files;
mod search;
mod served;
mod shell;

use crate::{
    Access, Call, Rules,
    rules::{Rule, resolve},
};
use ralph_exec::{Ended, Excerpt, Flow, Job, Place, Stream};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::{
    path::{Path, PathBuf},
    time::Duration,
};

/// The most that one tool call puts into the conversation, in bytes.
const OUTPUT_LIMIT: usize = 30_000;
/// The time limit of a file tool. Only something like a named pipe makes one take this long.
const FILE_TIMEOUT: Duration = Duration::from_secs(60);

pub trait Tool {
    fn name(&self) -> &str;
    fn description(&self) -> &str;
    /// The JSON Schema of its input.
    fn schema(&self) -> Value;
    fn run(&self, input: &Value, workspace: &Workspace) -> Result<String, Refusal>;
}

/// Why a tool gave no result. The model is told, and goes on.
pub enum Refusal {
    Failed(String),
    Denied(String),
}

impl From<&Rule> for Refusal {
    fn from(rule: &Rule) -> Self {
        Self::Denied(format!("the project's settings deny {}", rule.written))
    }
}

pub struct Toolbox<'a> {
    tools: Vec<Box<dyn Tool>>,
    place: Place,
    rules: &'a Rules,
}

impl<'a> Toolbox<'a> {
    /// The tools that `access` grants. None of them sees a variable that holds `key`.
    pub fn new(access: Access, place: &Place, rules: &'a Rules, key: Option<&str>) -> Self {
        let all: [(Access, Box<dyn Tool>); 5] = [
            (Access::Read, Box::new(files::Read)),
            (Access::Read, Box::new(search::Search)),
            (Access::Run, Box::new(shell::Shell)),
            (Access::Write, Box::new(files::Write)),
            (Access::Write, Box::new(files::Edit)),
        ];
        let mut keyless = place.clone();
        for (name, _) in place.env.iter().filter(|(_, value)| key == Some(value.to_string_lossy().trim())) {
            keyless.env.remove(&name.to_string_lossy());
        }
        let tools = all.into_iter().filter(|(needed, _)| *needed <= access).map(|(_, tool)| tool).collect();
        Self { tools, place: keyless, rules }
    }

    /// Adds the tools that `call` is granted by name, and starts its MCP servers.
    pub fn grant(&mut self, call: &Call) -> Result<(), String> {
        if call.tools.contains(&crate::Tool::Shell) {
            self.tools.push(Box::new(shell::Shell));
        }
        if call.tools.contains(&crate::Tool::Files) {
            let files: [Box<dyn Tool>; 4] =
                [Box::new(files::Read), Box::new(search::Search), Box::new(files::Write), Box::new(files::Edit)];
            self.tools.extend(files);
        }
        for (name, server) in call.servers() {
            self.tools.extend(served::tools_of(name, server, &self.place)?);
        }
        Ok(())
    }

    pub fn definitions(&self) -> Vec<genai::chat::Tool> {
        let define = |tool: &dyn Tool| {
            genai::chat::Tool::new(tool.name()).with_description(tool.description()).with_schema(tool.schema())
        };
        self.tools.iter().map(|tool| define(tool.as_ref())).collect()
    }

    pub fn run(&self, name: &str, input: &Value, time_left: Option<Duration>) -> Result<String, Refusal> {
        let Some(tool) = self.tools.iter().find(|tool| tool.name() == name) else {
            let names: Vec<_> = self.tools.iter().map(|tool| tool.name()).collect();
            return Err(Refusal::Denied(format!("this call has no such tool, only [{}]", names.join(", "))));
        };
        tool.run(input, &Workspace { place: &self.place, rules: self.rules, time_left })
    }
}

/// Where a tool works, and under which rules.
pub struct Workspace<'a> {
    place: &'a Place,
    rules: &'a Rules,
    time_left: Option<Duration>,
}

impl Workspace<'_> {
    fn readable(&self, path: &str) -> Result<PathBuf, Refusal> {
        let rule = self.rules.paths(Rule::is_about_reads, &self.place.dir).rule_for(Path::new(path));
        rule.map_or_else(|| Ok(self.place.dir.join(path)), |rule| Err(rule.into()))
    }

    fn writable(&self, path: &str) -> Result<PathBuf, Refusal> {
        if let Some(rule) = self.rules.paths(Rule::is_about_edits, &self.place.dir).rule_for(Path::new(path)) {
            return Err(rule.into());
        }
        let real = resolve(&self.readable(path)?);
        let widened = self.place.sandbox.iter().flat_map(|sandbox| &sandbox.policy().write);
        match widened.chain([&self.place.dir]).any(|folder| real.starts_with(resolve(folder))) {
            true => Ok(real),
            false => Err(Refusal::Denied(format!("{} is outside the project", real.display()))),
        }
    }

    fn run(
        &self,
        mut job: Job,
        timeout: Duration,
        on_output: &mut dyn FnMut(Stream, &[u8]) -> Flow,
    ) -> Result<Ended, Refusal> {
        job.timeout = Some(self.time_left.map_or(timeout, |left| left.min(timeout)));
        job.run(on_output).map_err(|error| Refusal::Failed(error.to_string()))
    }

    /// Runs a file tool's program, which has failed if it ends badly.
    fn run_helper(&self, job: Job, on_stdout: &mut dyn FnMut(&[u8]) -> Flow) -> Result<(), Refusal> {
        let mut stderr = Excerpt::new(1000, 1000);
        let ended = self.run(job, FILE_TIMEOUT, &mut |stream, bytes| match stream {
            Stream::Stdout => on_stdout(bytes),
            Stream::Stderr => {
                stderr.push(bytes);
                Flow::Continue
            }
        })?;
        match ended {
            Ended::Exited(0) | Ended::Stopped => Ok(()),
            _ => Err(Refusal::Failed(format!("the tool {ended}. {}", stderr.text().trim()))),
        }
    }

    /// The first `limit` bytes that a program prints, and whether there were more.
    fn collect(&self, job: Job, limit: usize) -> Result<(Vec<u8>, bool), Refusal> {
        let mut output = Vec::new();
        self.run_helper(job, &mut |bytes| {
            output.extend_from_slice(bytes);
            if output.len() > limit { Flow::Abort } else { Flow::Continue }
        })?;
        let more = output.len() > limit;
        output.truncate(limit);
        Ok((output, more))
    }
}

fn parse<T: DeserializeOwned>(input: &Value) -> Result<T, Refusal> {
    T::deserialize(input).map_err(|error| {
        Refusal::Failed(format!(
            "the arguments do not fit the tool's schema: {}",
            crate::text::shorten(&error.to_string(), 300)
        ))
    })
}

/// An object's schema from each field's name, type and description. The first `required` fields are required.
fn object(required: usize, fields: &[(&str, &str, &str)]) -> Value {
    let properties =
        fields.iter().map(|(name, kind, about)| (name.to_string(), json!({"type": kind, "description": about})));
    let names: Vec<_> = fields.iter().take(required).map(|(name, ..)| name).collect();
    json!({"type": "object", "properties": serde_json::Map::from_iter(properties), "required": names})
}
