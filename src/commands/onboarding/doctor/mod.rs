//! `ralph doctor`: what works on this machine, and how to mend the rest. It calls no model unless it is asked to,
//! and shows keys by name.

mod agents;
mod project;
mod tools;
mod trial;

use crate::{
    commands::Exit,
    config::{Config, Flags},
    host::Here,
    options::{RunOptions, SandboxOptions},
    output::{self, Tone},
};
use ralph_agent::{Catalog, Rules};
use ralph_engine::{Error, Settings};
use ralph_exec::{Job, Place};
use std::{path::Path, thread, time::Duration};

/// How long a program may take to answer. Some coding CLIs need 20 seconds just to start.
const TIMEOUT: Duration = Duration::from_secs(40);

#[derive(clap::Args)]
pub struct Arguments {
    /// Make one small call through each configured agent, in the sandbox, and exit with 2 if one fails
    #[arg(long = "try")]
    tries: bool,
    /// The agent to look at, in place of those in ralph.toml (repeats)
    #[arg(long, value_name = "AGENT")]
    agent: Vec<String>,
    #[command(flatten)]
    sandbox: SandboxOptions,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Works,
    /// Ralph can do without it.
    Absent,
    Broken,
}

struct Finding {
    state: State,
    subject: String,
    detail: String,
    remedy: String,
}

impl State {
    fn of(self, subject: &str, detail: impl Into<String>, remedy: impl Into<String>) -> Finding {
        Finding { state: self, subject: subject.to_owned(), detail: detail.into(), remedy: remedy.into() }
    }
}

fn works(subject: &str, detail: impl Into<String>) -> Finding {
    State::Works.of(subject, detail, "")
}

struct Doctor<'a> {
    here: &'a Here,
    root: &'a Path,
    config: &'a Config,
    catalog: Catalog,
}

pub fn doctor(here: &Here, arguments: &Arguments, flags: Flags) -> Exit {
    here.catch_signals()?;
    // A missing git and a broken ralph.toml are findings here, and no reason to stop.
    let root = here.root().unwrap_or_else(|_| here.dir.clone());
    let (mut config, unread) = match Config::read(&root, here) {
        Ok(config) => (config, None),
        Err(error) if arguments.tries => return Err(error.into()),
        Err(error) => (Config::default(), Some(State::Broken.of("settings", error.cause, error.hint))),
    };
    config.flags = flags.over(config.flags);
    // With no loader, naming the embedded model cannot start a download.
    let (env, named) = (here.env.clone(), config.agents.clone());
    let catalog = Catalog { env, dir: root.clone(), named, rules: Rules::default(), local: None };
    let doctor = &Doctor { here, root: &root, config: &config, catalog };
    let sections = thread::scope(|scope| {
        let clis: Vec<_> = ralph_agent::cli_names().map(|name| scope.spawn(move || doctor.cli(name))).collect();
        let tools =
            [Doctor::sandbox, Doctor::git, Doctor::gh, Doctor::browser].map(|test| scope.spawn(move || test(doctor)));
        [
            ("Agents", clis.into_iter().flat_map(|test| test.join()).chain(doctor.other_agents()).collect()),
            ("Keys", doctor.keys()),
            ("Tools", tools.into_iter().flat_map(|test| test.join()).chain(doctor.snaps()).collect()),
            ("This project", unread.into_iter().chain(doctor.project()).collect::<Vec<_>>()),
        ]
    });
    sections.iter().for_each(|(title, findings)| print(title, findings));
    if !arguments.tries {
        return Ok(0);
    }
    let agents = if arguments.agent.is_empty() { trial::configured(doctor)? } else { arguments.agent.clone() };
    let findings: Vec<Finding> = agents.iter().flat_map(|agent| trial::findings(doctor, agent)).collect();
    if here.control.cancel().is_cancelled() {
        return Err(here.control.ending());
    }
    print("A real call", &findings);
    if findings.iter().any(|finding| finding.state == State::Broken) {
        return Err(Error::new("an agent would not work in a run", "Mend what is marked above, and try again.").into());
    }
    Ok(0)
}

fn print(title: &str, findings: &[Finding]) {
    output::say(Tone::Strong, title);
    for Finding { state, subject, detail, remedy } in findings {
        let (tone, mark) = match state {
            State::Works => (Tone::Good, '✓'),
            State::Absent => (Tone::Plain, '-'),
            State::Broken => (Tone::Bad, '✗'),
        };
        output::say(tone, &format!("  {mark} {subject:<11} {detail}"));
        for line in remedy.lines() {
            output::say(Tone::Faint, &format!("{:16}{line}", ""));
        }
    }
}

impl Doctor<'_> {
    /// What a run here would go by.
    fn settings(&self) -> Settings {
        self.config.flags.parse::<RunOptions>().map(RunOptions::settings).unwrap_or_default()
    }

    /// The first line that a program prints, or how it failed. `None` if it is not installed.
    fn try_out(&self, program: &str, args: &[&str]) -> Option<Result<String, String>> {
        let program = self.here.env.which(program, self.root)?;
        let place = Place::new(self.root, self.here.env.clone());
        let job = Job { timeout: Some(TIMEOUT), ..Job::new(program, args, &place) };
        Some(job.output().map_err(|error| error.to_string()).and_then(|ran| {
            // Masked before it is cut, so that no half of a secret is left.
            let said = output::clean(&String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()));
            let line = output::one_line(said.trim().lines().next().unwrap_or_default(), 120);
            if ran.ended.success() { Ok(line) } else { Err(format!("`{}` {}: {line}", args.join(" "), ran.ended)) }
        }))
    }
}
