//! Hosted loops: `ralph mcp`, `ralph hook`, and `ralph host` for the pi package.
//!
//! The rules are in the engine's `hosted` module. This one parses what a host sends, and words the reply.

mod arguments;
mod checklists;
mod conditions;
mod consent;
mod hook;
mod install;
mod mcp;
mod own_commands;
mod plumbing;
mod presets;
mod reply;
mod request;
mod reviewing;
mod slash;
mod tools;
pub mod unproven;

use consent::refuse_agent;
pub use reply::Summary;

use super::Exit;
use crate::{
    config::Flags,
    host::Here,
    options::{CommonOptions, RunOptions},
    output::{self, Tone},
};
use clap::Subcommand;
use ralph_engine::{
    Loop, Outcome, Result,
    hosted::{EndReason, HostedLoop},
};
use reply::HostAction;
use request::HostRequest;

#[derive(Subcommand)]
pub enum Command {
    /// Serve Ralph's tools to the agent that you already use, over MCP on the standard streams
    #[command(mut_arg("name", |arg| arg.hide(true)), mut_arg("json", |arg| arg.hide(true)))]
    Mcp {
        #[command(flatten)]
        options: CommonOptions,
        /// Answer a longer call with "still running", for a client that would give up on it; 0 is never [default: 45s for Codex, else 0]
        #[arg(long, value_name = "D", value_parser = crate::options::duration)]
        reply_within: Option<std::time::Duration>,
    },
    /// Claude Code's stop hook: keeps it working until the conditions that it set hold
    Hook {
        #[command(subcommand)]
        command: Option<HookCommand>,
    },
    /// Drop the conditions that an agent set for its task
    Bypass {
        /// The loop; may be left out when only one fits
        name: Option<String>,
        /// Why, for the record
        #[arg(long, value_name = "TEXT", default_value = "the user ran `ralph bypass`")]
        reason: String,
    },
    /// One step of a hosted loop, with JSON in and out; the pi package is built on this
    #[command(hide = true)]
    Host {
        verb: String,
        /// The conversation that asks
        #[arg(long, value_name = "ID")]
        session: Option<String>,
        #[command(flatten)]
        options: CommonOptions,
    },
}

#[derive(Subcommand)]
pub enum HookCommand {
    /// Add the hook and the MCP server to this project's Claude Code settings, keeping what is there
    Install,
}

pub fn dispatch(command: Command, flags: Flags, here: &Here) -> Exit {
    let flags = flags.without("name").without("json").without("session");
    match command {
        Command::Mcp { reply_within, .. } => mcp::serve(here, flags.without("reply-within"), reply_within),
        Command::Hook { command: None } => hook::hook(here),
        Command::Hook { command: Some(HookCommand::Install) } => install::install(here),
        Command::Bypass { name, reason } => {
            refuse_agent(here)?;
            let loops = HostRequest::quiet(here, None)?.conversation.loops;
            let open = conditions::called(&loops, name.as_deref())?;
            output::say(Tone::Plain, &conditions::bypass(&loops, &open, &reason)?.text);
            Ok(0)
        }
        Command::Host { verb, session, .. } => plumbing::answer(here, &verb, session, flags),
    }
}

/// `ralph resume` of a hosted loop, which makes it the host's to work on again.
pub fn resume(here: &Here, hosted: HostedLoop, flags: Flags) -> Exit {
    let flags = flags.without("name").without("json");
    flags.only_of::<RunOptions>("a hosted loop")?;
    if flags.has("dry-run") {
        let hint = "Leave it out. `ralph status` says where the loop stands.";
        return Err(ralph_engine::Error::new("a hosted loop has no --dry-run", hint).into());
    }
    if !flags.is_empty() {
        refuse_agent_for(here, &hosted)?;
    }
    here.catch_signals()?;
    let here = Here { dir: hosted.root.clone(), ..here.clone() };
    let waits = format!("The loop {} is active, and waits for your agent. Tell it to go on.", hosted.file.name);
    let reply = checklists::resume(&HostRequest::quiet(&here, None)?, &hosted, flags)?;
    let is_work = reply.next == HostAction::Work;
    output::say(Tone::Plain, if is_work { &waits } else { &reply.text });
    Ok(match reply.about.and_then(|about| about.end_reason) {
        _ if !reply.ok => Outcome::CannotRun.exit_code(),
        None | Some(EndReason::Completed) => 0,
        Some(EndReason::MaxReached) => Outcome::LimitReached.exit_code(),
        Some(_) => Outcome::Blocked.exit_code(),
    })
}

/// Refuses an agent that would get out of its conditions by way of its shell.
pub fn refuse_agent_for(here: &Here, hosted: &HostedLoop) -> Result<()> {
    if hosted.has_open_conditions() { refuse_agent(here) } else { Ok(()) }
}

/// Takes a loop away from its host, if it has one, so that `ralph run` can carry on with it.
pub fn hand_over(here: &Here, of: &Loop) -> Result<()> {
    let Some(hosted) = here.hosted_loops()?.pick(Some(&of.name), |_| true)? else { return Ok(()) };
    refuse_agent_for(here, &hosted)?;
    hosted.remove_state_file()
}
