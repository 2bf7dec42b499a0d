//! `ralph doctor`: what works on this machine, and how to mend the rest. It calls no model, and shows keys by name.

mod agents;
mod project;
mod tools;

use crate::{
    commands::Exit,
    config::Config,
    host::Here,
    output::{self, Tone},
};
use ralph_agent::{Catalog, Rules};
use ralph_exec::{Job, Place};
use std::{path::Path, thread, time::Duration};

/// How long a program may take to answer. Some coding CLIs need 20 seconds just to start.
const TIMEOUT: Duration = Duration::from_secs(40);

#[derive(Clone, Copy)]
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

pub fn doctor(here: &Here) -> Exit {
    here.catch_signals()?;
    // A missing git and a broken ralph.toml are findings here, and no reason to stop.
    let root = here.root().unwrap_or_else(|_| here.dir.clone());
    let (config, unread) = match Config::read(&root, here) {
        Ok(config) => (config, None),
        Err(error) => (Config::default(), Some(State::Broken.of("settings", error.cause, error.hint))),
    };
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
            ("Tools", tools.into_iter().flat_map(|test| test.join()).collect()),
            ("This project", unread.into_iter().chain(doctor.project()).collect::<Vec<_>>()),
        ]
    });
    for (title, findings) in sections {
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
    Ok(0)
}

impl Doctor<'_> {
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
