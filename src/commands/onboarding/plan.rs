//! `ralph plan`: from an idea or a specification to a plan that the user reviews.

use super::{interview, target::Target};
use crate::{
    commands::{Exit, tasks},
    config::{Config, Flags},
    host::Here,
    options::CommonOptions,
    output::{self, Tone},
    view::{lines, summary},
};
use clap::Args;
use ralph_engine::{
    Entry, Error, Event, Result, Settings, State,
    planning::{self, Interviewer, Planned, Question, Request},
    text,
};
use std::{io::Read, path::PathBuf, sync::Arc};

const LARGEST_SPEC: u64 = 256 << 10;

#[derive(Args)]
#[command(mut_arg("name", |arg| arg.hide(true)), mut_arg("judge", |arg| arg.hide(true)))]
#[command(mut_arg("json", |arg| arg.help("Print the new tasks as a JSON array")))]
pub struct Arguments {
    /// What you want built, in quotes, or a file that says it
    #[arg(value_name = "IDEA|SPEC", required_unless_present = "split")]
    idea: Option<String>,
    /// The plan's file; its extension gives a new plan's format [default: the one here, else prd.md]
    #[arg(long, short, visible_alias = "plan", value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Add tasks to the plan, in its own format
    #[arg(long, conflicts_with_all = ["split", "force"])]
    pub extend: bool,
    /// Put smaller tasks before this one, such as one that is blocked
    #[arg(long, value_name = "TASK", conflicts_with = "force")]
    pub split: Option<String>,
    /// Replace the plan if there is one
    #[arg(long)]
    pub force: bool,
    /// Ask no questions, even at a terminal
    #[arg(long)]
    no_interview: bool,
    #[command(flatten)]
    options: Options,
}

/// The flags that `ralph.toml` can set too.
#[derive(Args)]
struct Options {
    /// Which reading to take, when the plan can be read two ways
    #[arg(long, value_name = "HOW")]
    read_as: Option<String>,
    /// The key that marks a task of a JSON or YAML plan as done [default: detected]
    #[arg(long, value_name = "KEY")]
    done_key: Option<String>,
    /// A check of the whole project, which the planner is told of (repeats) [default: detected]
    #[arg(long, value_name = "CMD", value_parser = crate::options::command)]
    check: Vec<String>,
    /// The agent that plans [default: --agent]
    #[arg(long, value_name = "AGENT", help_heading = "Agents")]
    planner: Option<String>,
    #[command(flatten)]
    common: CommonOptions,
}

pub fn plan(here: &Here, arguments: &Arguments, flags: Flags) -> Exit {
    let root = here.root()?;
    let config = Config::read(&root, here)?;
    let Options { read_as, done_key, check, planner, common } = flags.over(config.flags.clone()).parse()?;
    let json = common.json;
    let (idea, spec) = arguments.idea.as_deref().map(|given| read_idea(here, given)).transpose()?.unwrap_or_default();
    let target = Target::choose(here, &root, arguments, spec.as_deref())?;
    let work = target.work(
        here,
        arguments,
        ralph_plan::Hints { read_as: read_as.as_deref(), done_key: done_key.as_deref() },
    )?;
    let old_tasks = work.plan().map_or(0, |plan| plan.tasks.len());
    let request = Request {
        spec: spec.map(|spec| spec.strip_prefix(&root).unwrap_or(&spec).display().to_string()),
        settings: Settings { planner, checks: check, ..common.settings() },
        path: target.path.clone(),
        root,
        work,
        idea,
    };

    here.catch_signals()?;
    let ask = |question: &Question| interview::ask(question, &here.control);
    let interviewer = (!arguments.no_interview && ralph_exec::has_terminal()).then_some(&ask as Interviewer);
    let planned = planning::plan(request, interviewer, &here.host(&config, Arc::new(show)))?;
    target.save(here, planned.plan.text())?;
    if json {
        output::json(&planned.plan.tasks[old_tasks..].iter().map(tasks::as_json).collect::<Vec<_>>());
    } else {
        report(here, &target, &planned, old_tasks, arguments.split.as_deref());
    }
    tasks::warn(&planned.plan.tasks[old_tasks..]);
    Ok(0)
}

/// The text that the planner is given, and the file that it came from.
fn read_idea(here: &Here, given: &str) -> Result<(String, Option<PathBuf>)> {
    let path = here.dir.join(given);
    let is_document =
        |ext: &std::ffi::OsStr| ["md", "markdown", "txt", "rst"].iter().any(|k| ext.eq_ignore_ascii_case(k));
    let is_file = path.is_file() || (!given.contains(char::is_whitespace) && path.extension().is_some_and(is_document));
    let mut idea = given.to_owned();
    if is_file {
        let unreadable = |error| {
            Error::new(
                format!("cannot read {given}: {error}"),
                "Name a file of UTF-8 text, or give the idea in quotes.",
            )
        };
        let file = std::fs::File::open(&path).map_err(unreadable)?;
        if file.metadata().map_err(unreadable)?.len() > LARGEST_SPEC {
            return Err(Error::new(format!("{given} is over 256 KB"), "Plan it a part at a time, with --extend."));
        }
        idea.clear();
        file.take(LARGEST_SPEC).read_to_string(&mut idea).map_err(unreadable)?;
    }
    match idea.trim_start_matches('\u{feff}').trim() {
        "" => Err(Error::new("there is nothing to plan: the text is empty", "Say what you want built.")),
        idea => Ok((idea.to_owned(), is_file.then_some(path))),
    }
}

/// Progress goes to stderr, so that stdout has the result alone.
fn show(entry: &Entry, state: &State) {
    let lines = match &entry.event {
        Event::LoopStarted(start) => {
            start.banner.iter().map(|(key, value)| (Tone::Plain, format!("{key:<9}{value}"))).collect()
        }
        Event::CallStarted { .. } => vec![(Tone::Plain, "The planner is at work.".to_owned())],
        // Its text is the JSON, which is shown once it is a plan.
        Event::AgentText { .. } => Vec::new(),
        _ => lines::of(entry, state),
    };
    for (tone, line) in lines {
        output::tell(tone, &line);
    }
}

fn report(here: &Here, target: &Target, planned: &Planned, old_tasks: usize, split: Option<&str>) {
    let (file, added) = (here.show(&target.path), &planned.plan.tasks[old_tasks..]);
    let spent = summary::spending(&planned.spent).map(|spent| format!(" ({spent})")).unwrap_or_default();
    let verb = if old_tasks == 0 { "Wrote" } else { "Added" };
    output::say(Tone::Good, &format!("\n{verb} {} to {file}{spent}.", text::count(added.len(), "task")));
    for task in added {
        output::say(Tone::Plain, &format!("  {}  {}{}", task.id, task.title, tasks::after(task)));
        for check in &task.checks {
            output::say(Tone::Faint, &format!("      check: {}", output::one_line(check, 200)));
        }
    }
    for note in &planned.notes {
        output::say(Tone::Plain, &format!("Note: {}", output::one_line(note, 400)));
    }
    let mut commands = Vec::new();
    if let Some(id) = split {
        output::say(Tone::Plain, &format!("Task {id} now waits for them, and still proves the whole."));
        let blocked_in = target.known.as_ref().filter(|_| target.why_blocked(id).is_some());
        commands.extend(
            blocked_in.map(|known| format!("`ralph retry {} {}`", output::quoted(&known.of.name), output::quoted(id))),
        );
    }
    let is_found = here.root().and_then(|root| here.plan(None, &root)).is_ok_and(|found| found == target.path);
    let named = if is_found { String::new() } else { format!(" {}", output::quoted(&file)) };
    commands.push(format!("`ralph run{named}`"));
    output::say(
        Tone::Strong,
        &format!("Nothing was committed or started. Review {file}, then {}.", commands.join(" and ")),
    );
}
