//! The `ralph` command.

mod catch_up;
mod cli;
mod commands;
mod config;
mod detach;
mod help;
mod history;
mod host;
#[cfg(feature = "local")]
mod local;
mod notify;
mod options;
mod output;
mod screen;
mod view;

use clap::FromArgMatches;
use cli::{Cli, Command};
use commands::{Exit, demo, goal, log, manage, run, status, tasks, verify};
use config::Flags;
use host::Here;
use std::process::ExitCode;

fn main() -> ExitCode {
    ralph_exec::share_heaps();
    let matches = help::parse();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let exit = Here::find(cli.daemon).map_err(Into::into).and_then(|mut here| {
        if cli.command.reads_loops() {
            here.checkout = here.repo().unwrap_or_default();
            catch_up::with_git(&here);
        }
        let flags = Flags::given(&matches, &here);
        dispatch(cli.command, flags, &here)
    });
    notify::finish();
    ExitCode::from(exit.unwrap_or_else(|ending| {
        output::error(&ending);
        ending.outcome.exit_code()
    }))
}

fn dispatch(command: Command, flags: Flags, here: &Here) -> Exit {
    match command {
        Command::Run { plan, .. } => run::run(here, plan.as_deref(), flags),
        Command::Do { work, .. } => commands::work::work(here, work, flags),
        Command::Goal { text, .. } => goal::goal(here, &text, flags),
        Command::Memory { command, json } => goal::memory(here, command, json),
        Command::Start { target, .. } => run::start(here, target.as_deref(), flags),
        Command::Resume { loop_name, .. } => run::resume(here, loop_name.as_deref(), flags),
        Command::Demo { folder, scripted, .. } => demo::demo(here, folder, scripted, flags),
        Command::Tasks { plan, .. } => tasks::tasks(here, plan.as_deref(), flags),
        Command::Onboarding(command) => commands::onboarding::dispatch(command, flags, here),
        Command::Browser(command) => commands::browser::dispatch(command, here),
        Command::Hosted(command) => commands::hosted::dispatch(command, flags, here),
        Command::Manual(command) => commands::manual::dispatch(command, here),
        Command::Worker { clones, .. } => commands::worker::worker(here, &clones, &flags),
        Command::Verify { .. } => verify::verify(here, flags),
        Command::Status { name, json } => status::status(here, name.as_deref(), json),
        Command::List { archived, json } => status::list(here, archived, json),
        Command::Show(options) => commands::show::show(here, &options),
        Command::Review { name } => commands::review::review(here, name.as_deref()),
        Command::Feedback(command) => commands::feedback::dispatch(command, here),
        Command::Sync { loop_name, .. } => run::sync(here, loop_name.as_deref(), flags),
        Command::Log(options) => log::log(here, &options),
        Command::Watch(options) => commands::watch::watch(here, &options),
        Command::Report(options) => commands::report::report(here, &options),
        Command::Stop { name, now } => manage::stop(here, name.as_deref(), now),
        Command::Add(options) => manage::add(here, options),
        Command::Steer(options) => commands::notes::steer(here, &options),
        Command::Retry { first, second, afresh } => manage::retry(here, first, second, afresh),
        Command::Reload { name } => manage::reload(here, name.as_deref()),
        Command::Cancel { name } => manage::cancel(here, name.as_deref()),
        Command::Archive { name } => manage::archive(here, name.as_deref()),
        Command::Clean { all } => manage::clean(here, all),
        Command::Nuke { yes } => manage::nuke(here, yes),
    }
}
