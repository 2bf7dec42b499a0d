//! The coding CLIs. Each has a [`Dialect`]: how it is started, and how its events read.

mod amp;
mod claude;
mod codex;
mod command_line;
mod gemini;
mod opencode;
mod pi;
mod pi_extensions;
mod reach;
mod version;

use crate::{
    About, Agent, AgentReply, AgentStep, Call, Catalog, Error, Failure, FailureKind, Named, Price, Rules, Tool,
    classify::Renewals, meter::Meter, reading::OutputReader, rules::Rule,
};
use command_line::CommandLine;
pub use command_line::seal;
use ralph_exec::{Env, Job, Lines, Needs, Place, Stream, Transcript};
pub use reach::Reach;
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
    /// The oldest version on npm in which every flag that Ralph gives it was found.
    fn oldest(&self) -> [u32; 3];
    /// The variables that hold a key for this CLI, or choose a login. The first one that is set pays for the calls.
    fn keys(&self) -> &'static [&'static str] {
        &[]
    }
    /// Whether it chooses among providers, and so among all of their keys.
    fn has_many_providers(&self) -> bool {
        false
    }
    /// What its settings call the clouds that it can use, if it does not choose among all providers.
    fn clouds(&self) -> &'static [&'static str] {
        &[]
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
    /// How to move its login out of the system's keyring, if its `settings` show that it is there.
    fn leave_keyring(&self, _settings: &str, _env: &Env) -> Option<&'static str> {
        None
    }
    /// Adjusts a job that is about to start in the sandbox.
    fn enter_sandbox(&self, _job: &mut Job) -> io::Result<()> {
        Ok(())
    }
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
    reach: Reach,
    price: Option<Price>,
    rules: Rules,
    renewals: Renewals,
}

impl Cli {
    pub fn new(
        name: &str,
        dialect: &'static dyn Dialect,
        model: Option<&str>,
        named: &Named,
        price: Option<Price>,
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
        let choice = model.into_iter().chain(named.args.iter().map(String::as_str)).collect::<Vec<_>>().join(" ");
        let reach = Reach::of_cli(dialect, &choice, &catalog.env, &named.unset_env);
        let about = About {
            name: name.into(),
            credential: reach.credential.clone(),
            priced: price.is_some() || dialect.is_priced(model),
            counts_tokens: true,
            unenforced: catalog.rules.unenforced(|rule| !rule.binds_programs() && dialect.enforces(rule)),
        };
        Ok(Self {
            about,
            dialect,
            program: path,
            model: model.map(String::from),
            named: named.clone(),
            reach,
            price,
            rules: catalog.rules.clone(),
            renewals: Renewals::default(),
        })
    }

    /// The program, before any argument of Ralph's. A wrapper takes its own arguments first.
    fn job(&self, place: &Place) -> io::Result<Job> {
        let mut job = Job::new(&self.program, self.named.args.iter().filter(|_| self.named.program.is_some()), place);
        self.reach.grant(&mut job).map(|()| job)
    }

    fn command_line<'a>(&'a self, call: &'a Call) -> io::Result<CommandLine<'a>> {
        let mut job = self.job(&call.place)?;
        call.hand_to(&mut job);
        let mut command = CommandLine::new(job, call, self.model.as_deref(), &self.rules, &self.named.args);
        command.max_cost.take_if(|_| self.price.is_some());
        self.dialect.configure(&mut command)?;
        // The CLI itself takes the user's arguments last, after its subcommand.
        command.args(self.named.args.iter().filter(|_| self.named.program.is_none()));
        Ok(command)
    }
}

impl Agent for Cli {
    fn about(&self) -> &About {
        &self.about
    }

    fn check(&self, place: &Place) -> Result<Option<String>, Error> {
        version::check(self.dialect, self.job(place)?)?;
        Ok(self.reach.warning(place))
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
        let mut reading =
            OutputReader::new(name, call, self.model.as_deref(), Meter::new(self.price.as_ref()), on_step);
        let event = |event: &Value, reading: &mut OutputReader| self.dialect.read(event, reading);
        let log = |line: &str, reading: &mut OutputReader| self.dialect.read_stderr(line, reading);
        let (mut stdout, mut stderr) = (Lines::new(LINE_LIMIT), Lines::new(64 << 10));
        let ended = command.job.run(&mut |stream, bytes| {
            transcript.write(bytes);
            match stream {
                Stream::Stdout => stdout.push(bytes, &mut |line| reading.stdout(line, event)),
                Stream::Stderr => stderr.push(bytes, &mut |line| reading.stderr(line, log)),
            }
            reading.flow()
        });
        stdout.finish(&mut |line| reading.stdout(line, event));
        stderr.finish(&mut |line| reading.stderr(line, log));
        ended.map_or_else(|error| unstarted(error.to_string()), |ended| self.renewals.excuse(reading.reply(ended)))
    }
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
