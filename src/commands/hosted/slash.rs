//! `/unipi:ralph start|stop|…`, as the user typed it in the host.

use super::{
    arguments::{Arguments, loop_name},
    checklists::{self, pace},
    refuse_agent_for,
    reply::{HostAction, HostReply, Summary},
    request::HostRequest,
    reviewing, unproven,
};
use crate::{
    commands::{feedback, manage::cleaned},
    config::Flags,
};
use clap::{Args, Parser, error::ErrorKind};
use ralph_engine::{
    Error, Result,
    hosted::{EndReason, FOLDER, HostedLoop, HostedLoops, Standing},
    text,
};

const NEW_TASK: &str = include_str!("texts/new-task.md");

#[derive(Parser)]
#[command(name = "/ralph", bin_name = "/ralph", no_binary_name = true, arg_required_else_help = true, about = None)]
enum Line {
    /// Start a loop on a task file; given a name that has none, write one
    Start {
        #[arg(value_name = "NAME|PATH")]
        target: String,
        #[command(flatten)]
        pace: Pace,
    },
    /// Pause the active loop
    Stop { name: Option<String> },
    /// Go on with a loop
    Resume {
        name: Option<String>,
        #[command(flatten)]
        pace: Pace,
    },
    /// Say where the loops stand
    #[command(visible_alias = "list")]
    Status {
        #[arg(long)]
        archived: bool,
    },
    /// List a loop's tasks, the weakest first, or show one with its diff
    Show {
        task: Option<String>,
        #[arg(long)]
        name: Option<String>,
    },
    #[command(flatten)]
    Feedback(feedback::Command),
    /// Delete a loop's state; its task file stays
    Cancel { name: String },
    /// Move a loop to .unipi/ralph/archive
    Archive { name: String },
    /// Delete the completed loops
    Clean {
        /// Their task files too
        #[arg(long)]
        all: bool,
    },
    /// Delete every hosted loop, and .unipi/ralph
    Nuke {
        #[arg(long, short)]
        yes: bool,
    },
}

#[derive(Args)]
struct Pace {
    /// 0 is no limit [default: 50]
    #[arg(long, value_name = "N")]
    max_iterations: Option<u32>,
    /// 0 is all that are left [default: 3]
    #[arg(long, value_name = "N")]
    items_per_iteration: Option<u32>,
    /// 0 is never [default: 5]
    #[arg(long, value_name = "N")]
    reflect_every: Option<u32>,
}

impl Pace {
    fn flags(&self) -> Flags {
        pace(self.max_iterations, self.items_per_iteration, self.reflect_every)
    }
}

pub fn command(request: &HostRequest, arguments: &Arguments) -> Result<HostReply> {
    let words = shlex::split(&arguments.text("line")?.unwrap_or_default());
    let words = words.ok_or_else(|| Error::new("a quote is not closed", "Close it, and try again."))?;
    let line = match Line::try_parse_from(words) {
        Ok(line) => line,
        Err(error) => {
            let ok =
                matches!(error.kind(), ErrorKind::DisplayHelp | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand);
            return Ok(HostReply { ok, ..HostReply::said(error.to_string().trim_start_matches("error: ")) });
        }
    };
    let loops = &request.conversation.loops;
    match line {
        Line::Start { target, pace } => start_file(request, &target, pace.flags()),
        Line::Stop { name } => stop(request, name.as_deref()),
        Line::Resume { name, pace } => {
            let hosted = name.map_or_else(|| only_unfinished(loops), |name| typed(loops, &name))?;
            if !pace.flags().is_empty() {
                refuse_agent_for(&request.here, &hosted)?;
            }
            checklists::resume(request, &hosted, pace.flags())
        }
        Line::Status { archived } => listing(loops, archived),
        Line::Show { task, name } => reviewing::show(request, name.as_deref(), task.as_deref()),
        Line::Feedback(command) => reviewing::perform(request, command),
        Line::Cancel { name } => {
            let hosted = typed(loops, &name)?;
            refuse_agent_for(&request.here, &hosted)?;
            let reply = gone(&hosted, format!("Deleted the loop {name}. Its task file stays."));
            loops.cancel(&hosted).map(|()| reply)
        }
        Line::Archive { name } => {
            let hosted = typed(loops, &name)?;
            refuse_agent_for(&request.here, &hosted)?;
            let reply = gone(&hosted, format!("Archived the loop {name} in {FOLDER}/archive."));
            loops.archive(&hosted).map(|()| reply)
        }
        Line::Clean { all } => Ok(HostReply::said(cleaned(&loops.clean(all)?))),
        Line::Nuke { yes } => nuke(request, yes || arguments.switch("confirmed")?),
    }
}

/// The loop that the user means by `name`, which may have had characters replaced when the loop was created.
fn typed(loops: &HostedLoops, name: &str) -> Result<HostedLoop> {
    if let Some(hosted) = loops.find(name)? {
        return Ok(hosted);
    }
    let (name, names) = (loop_name(name)?, text::some_of(loops.all()?.iter().map(|hosted| &hosted.file.name)));
    let hint = if names.is_empty() { "There is none here.".to_owned() } else { format!("Those here: {names}.") };
    loops.find(&name)?.ok_or_else(|| Error::new(format!("there is no hosted loop called {name}"), hint))
}

fn only_unfinished(loops: &HostedLoops) -> Result<HostedLoop> {
    let mut loops = loops.all()?;
    loops.retain(|hosted| hosted.standing() != Standing::Completed);
    let names = text::some_of(loops.iter().map(|hosted| &hosted.file.name));
    match loops.pop() {
        Some(only) if loops.is_empty() => Ok(only),
        Some(_) => Err(Error::new("more than one loop fits", format!("Name one of them: {names}."))),
        None => Err(Error::new("there is no loop to resume", "Start one with `/ralph start NAME`.")),
    }
}

fn start_file(request: &HostRequest, target: &str, pace: Flags) -> Result<HostReply> {
    let (conversation, path) = (&request.conversation, request.here.dir.join(target));
    let is_path = target.contains('/') || target.ends_with(".md") || (target.contains('.') && path.is_file());
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let name = loop_name(if is_path { &stem } else { target })?;
    if let Some(old) = conversation.loops.find(&name)? {
        let verb = if old.standing() == Standing::Completed { "archive" } else { "resume" };
        return Err(Error::new(
            format!("the loop {name} is already there and {}", old.standing().word()),
            format!("Use `/ralph {verb} {name}`, or another name."),
        ));
    }
    let plan = if is_path { path.clone() } else { conversation.loops.plan_path(&name) };
    let options = request.reader.for_new_checklist(pace)?;
    if is_path || plan.exists() {
        return Ok(conversation.start(&name, &plan, options)?.into());
    }
    Ok(conversation.start_with_text(&name, &NEW_TASK.replace("{name}", &name), options)?.into())
}

fn stop(request: &HostRequest, name: Option<&str>) -> Result<HostReply> {
    let hosted = match name {
        Some(name) => Some(typed(&request.conversation.loops, name)?),
        None => request.conversation.active()?,
    };
    let Some(hosted) = hosted.filter(HostedLoop::is_active) else {
        return Ok(HostReply::said("There is no active loop to stop."));
    };
    refuse_agent_for(&request.here, &hosted)?;
    let about =
        Summary { end_reason: Some(EndReason::Cancelled), ..Summary::of(&request.conversation.loops.pause(hosted)?) };
    let text =
        format!("Paused the loop {0} at iteration {1}. Go on with `/ralph resume {0}`.", about.name, about.iteration);
    Ok(HostReply::on(about, HostAction::End, text))
}

fn listing(checkout: &HostedLoops, archived: bool) -> Result<HostReply> {
    let loops = if archived { checkout.archived() } else { checkout.all()? };
    let mut lines = Vec::new();
    for hosted in &loops {
        lines.push(Summary::of(hosted).row());
        lines.extend(hosted.known.iter().flat_map(|known| unproven::lines(&known.state)).map(|(_, line)| line));
    }
    if lines.is_empty() {
        lines.push(format!("There are no {} loops here.", if archived { "archived" } else { "hosted" }));
    }
    lines.extend(checkout.unreadable().into_iter().map(|error| HostReply::from(error).text));
    Ok(HostReply { loops: Some(loops.iter().map(Summary::of).collect()), ..HostReply::said(lines.join("\n")) })
}

fn nuke(request: &HostRequest, confirmed: bool) -> Result<HostReply> {
    request.conversation.loops.all()?.iter().try_for_each(|hosted| refuse_agent_for(&request.here, hosted))?;
    if !confirmed {
        let question = format!("Delete every hosted loop here, and {FOLDER} with its task files and its archive?");
        return Ok(HostReply {
            confirm: Some(question),
            ..HostReply::said("Nothing was deleted. Confirm, or give --yes.")
        });
    }
    let text = format!("Deleted the hosted loops and {FOLDER}.");
    let reply = request
        .conversation
        .active_checklist()?
        .map_or_else(|| HostReply::said(&text), |active| gone(&active, text.clone()));
    request.conversation.loops.nuke()?;
    Ok(reply)
}

/// The reply about a loop that is being deleted or archived. If the loop was active, the host must hear that it ended.
fn gone(hosted: &HostedLoop, text: String) -> HostReply {
    if hosted.standing() != Standing::Active {
        return HostReply::said(text);
    }
    let about = Summary { status: Standing::Completed, end_reason: Some(EndReason::Cancelled), ..Summary::of(hosted) };
    HostReply::on(about, HostAction::End, text)
}
