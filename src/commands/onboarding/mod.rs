//! From nothing to a good plan: `init`, `plan` and `doctor`.

mod doctor;
mod init;
mod interview;
mod plan;
mod target;

use super::Exit;
use crate::{config::Flags, host::Here};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Set a project up with a starter plan, a prompt, a log and settings; overwrites nothing
    Init,
    /// Have an agent write a plan from an idea or a spec, extend one, or split a task
    Plan(Box<plan::Arguments>),
    /// Say what works on this machine, and how to mend the rest; spends no tokens without --try
    Doctor(Box<doctor::Arguments>),
}

pub fn dispatch(command: Command, flags: Flags, here: &Here) -> Exit {
    match command {
        Command::Init => init::init(here),
        Command::Plan(arguments) => plan::plan(here, &arguments, flags),
        Command::Doctor(arguments) => doctor::doctor(here, &arguments, flags),
    }
}
