//! `ralph goal`, resuming one, and `ralph memory`.

pub(super) mod input;
mod options;

pub use options::{GoalOptions, Revisable};

use super::{
    Exit,
    run::{ended, reported},
};
use crate::{
    config::{Config, Flags},
    host::Here,
    output::{self, Tone},
    view,
};
use clap::Subcommand;
use ralph_engine::{
    Error, Outcome, Result,
    goal::{self, GoalLaunch, memory::Memory},
    loops::Known,
    text,
};
use std::{
    io::{self, IsTerminal, Write},
    path::{Path, PathBuf},
    sync::OnceLock,
};

#[derive(Subcommand)]
pub enum MemoryCommand {
    /// Show the kinds of goal that are remembered, the latest first
    List,
    /// Forget them all
    Clear,
}

pub fn goal(here: &Here, words: &[String], given: Flags) -> Exit {
    reported(given.has("json"), || {
        if !words.is_empty() && given.has("goal") {
            return Err(Error::new("the goal is given twice", "Give TEXT or --goal, in quotes, and not both.").into());
        }
        let config = Config::read(&here.root()?, here)?;
        let options: GoalOptions = given.clone().over(config.flags.clone()).parse()?;
        let schema = options.schema.as_deref().map(input::schema).transpose()?;
        let text = if words.is_empty() { options.goal.clone() } else { Some(words.join(" ")) };
        let text = input::goal(text, options.input.as_deref())?;
        let is_warned = input::warn_of_stdin();
        let exit = launch(here, None, (text, schema), given, &config);
        // A slow program may have written to the pipe since.
        if !is_warned {
            input::warn_of_stdin();
        }
        exit
    })
}

/// The goal and its schema stay as they were read when the loop was created.
pub fn resume(here: &Here, known: &Known, given: Flags) -> Exit {
    given.only_of::<GoalOptions>("a goal")?;
    let pinned = known.state.settings().goal.clone().unwrap_or_default();
    let stored = Flags::stored(&known.state.start.flags);
    let config = Config::read(&here.root()?, here)?;
    launch(here, Some(known), (pinned.text, pinned.schema), given.over(stored), &config)
}

fn launch(
    here: &Here,
    known: Option<&Known>,
    (text, schema): (String, Option<serde_json::Value>),
    flags: Flags,
    config: &Config,
) -> Exit {
    let options: GoalOptions = flags.clone().over(config.flags.clone()).parse()?;
    let (json, file) = (options.common.json, options.revisable.output.clone());
    file.as_deref().map(input::check_output).transpose()?;
    let (settings, goal) = options.settings(text, schema);
    let launch = GoalLaunch {
        store: here.store()?,
        dir: known.map_or(&here.dir, |known| &known.of.checkout).clone(),
        existing: known.map(|known| known.of.clone()),
        // Each goal is a new loop, so a name in ralph.toml is left for the plan's loop.
        name: flags.value("name").map(str::to_owned),
        settings,
        goal,
        flags: serde_json::to_value(flags.without("json").without("goal")).unwrap_or_default(),
        servers: config.servers.clone(),
        consent: input::consent(here),
    };
    here.catch_signals()?;
    let host = here.host(config, view::goal::live(here, json));
    let (folder, replaced) = (launch.store.dir().join("replaced"), OnceLock::new());
    let ending = goal::pursue(launch, &host, &|result| {
        replaced.set(file.as_deref().map(|file| keep_copy(file, &folder)).transpose()?.flatten()).ok();
        deliver(result, file.as_deref(), json)
    })?;
    if let Some((copy, file)) = replaced.into_inner().flatten().zip(file) {
        let [from, to] = [&copy, &file].map(|path| output::quoted(&path.to_string_lossy()));
        let told = format!("{to} now holds a result that did not pass. To bring back what it held: cp {from} {to}");
        match ending.outcome {
            Outcome::Completed => fs_err::remove_file(copy).map_err(Error::from)?,
            _ => drop(output::tell(Tone::Warning, &told)),
        }
    }
    ended(&ending)
}

/// Copies a file that is about to be replaced into `folder`, unless there is nothing to lose.
fn keep_copy(file: &Path, folder: &Path) -> Result<Option<PathBuf>> {
    if !file.metadata().is_ok_and(|file| file.is_file() && file.len() > 0) {
        return Ok(None);
    }
    let moment = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S%.6f");
    let copy = folder.join(format!("{moment}-{:.200}", file.file_name().unwrap_or_default().to_string_lossy()));
    fs_err::create_dir_all(folder)?;
    fs_err::copy(file, &copy)?;
    Ok(Some(copy))
}

/// A file or a pipe gets exactly what the gates saw. With `--json`, an event carries it.
fn deliver(result: &str, file: Option<&Path>, json: bool) -> Result<()> {
    let written = match file {
        Some(file) => fs_err::write(file, format!("{result}\n")),
        None if json => Ok(()),
        None if io::stdout().is_terminal() => writeln!(io::stdout(), "\n{}", output::clean(result)),
        None => writeln!(io::stdout(), "{result}"),
    };
    match written {
        // A reader such as `head` has had all that it wanted.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Error::new(
            format!("cannot write the result: {error}"),
            "It is kept: `ralph resume --output FILE` writes it elsewhere, with no new call.",
        )),
        _ => Ok(()),
    }
}

pub fn memory(here: &Here, command: Option<MemoryCommand>, json: bool) -> Exit {
    let memory = Memory::of(&here.env)?;
    if let Some(MemoryCommand::Clear) = command {
        output::say(Tone::Plain, &format!("Forgot the prompts for {} of goal.", text::count(memory.clear()?, "kind")));
        return Ok(0);
    }
    let remembered = memory.list();
    let row = |entry: &goal::memory::Remembered| {
        format!("{}  {} ({})", entry.used.strftime("%F"), entry.kind.join(" "), entry.prompts.domain)
    };
    match remembered.iter().map(row).reduce(|rows, row| format!("{rows}\n{row}")) {
        _ if json => output::json(&remembered),
        Some(rows) => output::say(Tone::Plain, &rows),
        None => output::say(Tone::Plain, "Nothing is remembered."),
    };
    Ok(0)
}
