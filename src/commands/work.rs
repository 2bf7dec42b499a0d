//! `ralph do`: work that has no plan file.

use super::{Exit, goal, run};
use crate::{
    config::{Config, Flags},
    host::Here,
    options::command,
    output::{self, Tone},
};
use clap::Args;
use ralph_engine::{
    Ending, Error, Outcome, Repo,
    loops::Status,
    measure::Metric,
    run::{each, find_source_loop},
    work::Work,
};
use ralph_exec::Secrets;
use std::sync::Arc;

const LONGEST_TEXT: usize = 16_000;
const HEADING: &str = "The work";
const FLAGS: [&str; 6] = ["until", "each", "each-from", "minimize", "maximize", "target"];

#[derive(Args)]
#[command(group = clap::ArgGroup::new("kind").args(["each", "each_from", "minimize", "maximize"]))]
#[command(group = clap::ArgGroup::new("number").args(["minimize", "maximize"]))]
pub struct WorkOptions {
    /// What is to be done, or - to read it from stdin
    #[arg(required = true)]
    text: Vec<String>,
    /// The task's own check (repeats)
    #[arg(long, value_name = "CMD", value_parser = command, help_heading = HEADING)]
    until: Vec<String>,
    /// A task for each file that matches; {} in the text and in --until stands for it
    #[arg(long, value_name = "GLOB", help_heading = HEADING)]
    each: Option<String>,
    /// A task for each line that this prints
    #[arg(long, value_name = "CMD", value_parser = command, help_heading = HEADING)]
    each_from: Option<String>,
    /// Go on while the last number that this prints gets lower
    #[arg(long, value_name = "CMD", value_parser = command, help_heading = HEADING)]
    minimize: Option<String>,
    /// Go on while the last number that this prints gets higher
    #[arg(long, value_name = "CMD", value_parser = command, help_heading = HEADING)]
    maximize: Option<String>,
    /// Stop once the number has got this far
    #[arg(long, value_name = "N", value_parser = finite, requires = "number", allow_negative_numbers = true, help_heading = HEADING)]
    target: Option<f64>,
}

fn finite(text: &str) -> Result<f64, String> {
    text.parse().ok().filter(|number: &f64| number.is_finite()).ok_or_else(|| "it is no number".to_owned())
}

pub fn work(here: &Here, options: WorkOptions, flags: Flags) -> Exit {
    let (json, flags) = (flags.has("json"), FLAGS.iter().fold(flags, |flags, flag| flags.without(flag)));
    run::catch_up(here, &flags);
    run::reported(json, || match read(here, options, &flags)? {
        Some(work) => run::launch(here, run::Target::Work(Box::new(work)), flags),
        None => {
            let idle = Ending::new(Outcome::Completed, "--each-from printed no line, so there is nothing to do");
            if json {
                run::print_finished(&idle, None);
            } else {
                output::say(Tone::Plain, &idle.reason);
            }
            Ok(0)
        }
    })
}

/// `None` if there is no item.
fn read(here: &Here, options: WorkOptions, flags: &Flags) -> Result<Option<Work>, Ending> {
    let text = goal::input::goal(Some(options.text.join(" ")), None)?;
    if text.is_empty() || text.len() > LONGEST_TEXT {
        let cause = format!("the text takes 1 to {LONGEST_TEXT} bytes, and this one has {}", text.len());
        return Err(Error::new(cause, "Say what is to be done, and put anything long in a file that you name.").into());
    }
    let is_file = |name: &String| here.dir.join(name).is_file();
    if options.each.as_ref().is_some_and(is_file) && options.text.len() > 1 && options.text.last().is_some_and(is_file)
    {
        return Err(Error::new(
            "--each got several files, so your shell has expanded its glob",
            "Put the glob in quotes.",
        )
        .into());
    }
    let (repo, from) = (Repo::or_stand_in(&here.dir, &here.env)?, here.dir.canonicalize().map_err(Error::from)?);
    let mut work = Work::default();
    (work.folder, work.runs_each) =
        (from.strip_prefix(&repo.root).unwrap_or(&from).into(), options.each_from.is_some());
    (work.text, work.until) = (Secrets::from_env(&here.env).mask(&text), options.until);
    let (maximize, target) = (options.maximize.is_some(), options.target);
    work.metric = options.minimize.or(options.maximize).map(|command| Metric { command, maximize, target });
    work.each = options.each.clone().or(options.each_from.clone());
    let Some(pattern) = &work.each else { return Ok(Some(work)) };

    let (_, known) = find_source_loop(&repo, &work.source(), flags.value("name"))?;
    let earlier =
        known.as_ref().and_then(|known| known.state.settings().work.as_ref()).filter(|it| it.each == work.each);
    let config = Config::read(&repo.root, here)?;
    let dir = flags.value("dir").or(config.flags.value("dir")).map_or(from.clone(), |dir| repo.root.join(dir));
    work.items = match earlier {
        // Half-done work changes what matches, so the list stands until the loop is through it.
        Some(earlier) if known.as_ref().is_some_and(|known| known.status != Status::Completed) => earlier.items.clone(),
        _ if options.each_from.is_some() => each::printed(pattern, &dir, &here.host(&config, Arc::new(|_, _| {})))?,
        Some(earlier) => each::matching(pattern, &repo, &from, &dir).unwrap_or_else(|_| earlier.items.clone()),
        None => each::matching(pattern, &repo, &from, &dir)?,
    };
    Ok(Some(work).filter(|work| !work.items.is_empty()))
}
