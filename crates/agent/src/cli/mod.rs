//! The coding CLIs. Each has a [`Dialect`]: how it is started, and how its events read.

mod amp;
mod claude;
mod codex;
mod command_line;
mod gemini;
mod opencode;
mod pi;
mod pi_extensions;
mod reading;

use crate::{
    About, Agent, AgentReply, AgentStep, Call, Catalog, Error, Failure, FailureKind, Named, Rules, Tool,
    providers::PROVIDERS, rules::Rule,
};
use command_line::CommandLine;
pub use command_line::remove_nesting_markers;
use ralph_exec::{Env, Job, Lines, Needs, Stream, Transcript};
use reading::OutputReader;
use serde_json::Value;
use std::{io, path::PathBuf};

/// The CLIs, in the order in which they are tried for a user who names no agent.
pub const DIALECTS: &[&dyn Dialect] =
    &[&claude::Claude, &codex::Codex, &pi::Pi, &gemini::Gemini, &opencode::Opencode, &amp::Amp];

/// An event longer than this is dropped. Only a tool's output gets so long.
const LINE_LIMIT: usize = 4 << 20;

pub trait Dialect: Sync {
    /// The program, and the `KIND` of `KIND[:MODEL]`.
    fn name(&self) -> &'static str;
    /// The npm package that installs it.
    fn package(&self) -> &'static str;
    /// The variables that hold a key for this CLI. The first one that is set pays for the calls.
    fn keys(&self) -> &'static [&'static str] {
        &[]
    }
    /// Whether it chooses among providers, and so among all of their keys.
    fn has_many_providers(&self) -> bool {
        false
    }
    fn is_priced(&self, _model: Option<&str>) -> bool {
        true
    }
    fn enforces(&self, _rule: &Rule) -> bool {
        false
    }
    fn takes(&self, tool: &Tool) -> bool {
        !matches!(tool, Tool::Extension { .. })
    }
    fn needs(&self, env: &Env) -> Needs;
    fn configure(&self, command: &mut CommandLine) -> io::Result<()>;
    /// Takes in one event. A field that is missing reads as empty, and an unknown event is ignored.
    fn read(&self, event: &Value, reading: &mut OutputReader);
    fn read_stderr(&self, _line: &str, _reading: &mut OutputReader) {}
}

pub fn dialect(name: &str) -> Option<&'static dyn Dialect> {
    DIALECTS.iter().copied().find(|dialect| dialect.name() == name)
}

pub struct Cli {
    about: About,
    dialect: &'static dyn Dialect,
    program: PathBuf,
    model: Option<String>,
    named: Named,
    /// The hosts are read once, because the CLI can write the files that name them.
    configured_hosts: Vec<String>,
    rules: Rules,
}

impl Cli {
    pub fn new(
        name: &str,
        dialect: &'static dyn Dialect,
        model: Option<&str>,
        named: &Named,
        catalog: &Catalog,
    ) -> Result<Self, Error> {
        let (program, hint) = match &named.program {
            Some(program) => (program.as_str(), "install it, or correct `program` in ralph.toml".into()),
            None => (
                dialect.name(),
                format!("install it with `npm install -g {}`, or choose another agent", dialect.package()),
            ),
        };
        let path =
            catalog.env.which(program, &catalog.dir).ok_or_else(|| catalog.missing_program(name, program, &hint))?;
        let mut env = catalog.env.clone();
        named.unset_env.iter().for_each(|name| env.remove(name));
        let about = About {
            name: name.into(),
            credential: credential(dialect, &env),
            priced: dialect.is_priced(model),
            counts_tokens: true,
            unenforced: catalog.rules.unenforced(|rule| !rule.binds_programs() && dialect.enforces(rule)),
        };
        Ok(Self {
            about,
            dialect,
            program: path,
            model: model.map(String::from),
            named: named.clone(),
            configured_hosts: command_line::configured_hosts(&dialect.needs(&env).write, &env),
            rules: catalog.rules.clone(),
        })
    }

    fn command_line<'a>(&'a self, call: &'a Call) -> io::Result<CommandLine<'a>> {
        // A wrapper takes its own arguments first. The CLI itself takes them last, after its subcommand.
        let (first, last): (&[String], &[String]) =
            if self.named.program.is_some() { (&self.named.args, &[]) } else { (&[], &self.named.args) };
        let mut job = Job::new(&self.program, first, &call.place);
        call.hand_to(&mut job);
        remove_nesting_markers(&mut job.place.env);
        self.named.unset_env.iter().for_each(|name| job.place.env.remove(name));
        job.needs = self.dialect.needs(&job.place.env);
        job.needs.domains.extend_from_slice(&self.configured_hosts);
        let mut command = CommandLine::new(job, call, self.model.as_deref(), &self.rules, &self.named.args);
        self.dialect.configure(&mut command)?;
        command.args(last);
        Ok(command)
    }
}

impl Agent for Cli {
    fn about(&self) -> &About {
        &self.about
    }

    fn takes(&self, tool: &Tool) -> bool {
        self.dialect.takes(tool)
    }

    fn call(&self, call: &Call, on_step: &mut dyn FnMut(AgentStep)) -> AgentReply {
        let name = self.dialect.name();
        let unstarted = |why: String| {
            AgentReply::failed(Failure::new(FailureKind::Setup, format!("{name} could not be started: {why}")))
        };
        let command = match self.command_line(call) {
            Ok(command) => command,
            Err(error) => return unstarted(error.to_string()),
        };
        let mut transcript = Transcript::new(call.transcript.as_deref(), &call.place.secrets);
        let mut reading = OutputReader::new(self.dialect, call, self.model.as_deref(), on_step);
        let (mut stdout, mut stderr) = (Lines::new(LINE_LIMIT), Lines::new(64 << 10));
        let ended = command.job.run(&mut |stream, bytes| {
            transcript.write(bytes);
            match stream {
                Stream::Stdout => stdout.push(bytes, &mut |line| reading.stdout(line)),
                Stream::Stderr => stderr.push(bytes, &mut |line| reading.stderr(line)),
            }
            reading.flow()
        });
        stdout.finish(&mut |line| reading.stdout(line));
        stderr.finish(&mut |line| reading.stderr(line));
        ended.map_or_else(|error| unstarted(error.to_string()), |ended| reading.reply(ended))
    }
}

fn credential(dialect: &dyn Dialect, env: &Env) -> String {
    let login = format!("{}'s own login", dialect.name());
    if dialect.has_many_providers() {
        let keys = PROVIDERS.iter().filter_map(|provider| provider.key_in(env));
        return [login.as_str()].into_iter().chain(keys.map(|key| key as &str)).collect::<Vec<_>>().join(" or ");
    }
    dialect.keys().iter().find(|key| env.get(key).is_some()).map_or(login, |key| key.to_string())
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn status(value: &Value) -> Option<u16> {
    value.as_u64()?.try_into().ok()
}

/// The first of these that holds some text.
fn first_text<const N: usize>(values: [&Value; N]) -> &str {
    values.into_iter().map(text).find(|text| !text.is_empty()).unwrap_or_default()
}
