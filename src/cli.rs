//! The commands and their arguments. The flags that `ralph.toml` can set too are in [`crate::options`].

use crate::{
    commands::goal::{GoalOptions, MemoryCommand, Revisable},
    options::{RunOptions, TasksOptions, VerifyOptions},
};
use clap::{Args, Parser, Subcommand};
use std::path::PathBuf;

/// Runs coding agents in a loop, a fresh context each time, until the work is proven done.
#[derive(Parser)]
#[command(name = "ralph", version, max_term_width = 110)]
#[command(
    after_help = "Exit codes: 0 done, 1 not done, 2 cannot run, 3 limit reached, 4 paused, 130 and 143 interrupted."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Marks the process that `ralph start` leaves running.
    #[arg(long, hide = true)]
    pub daemon: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Work through a plan in the foreground; run again, it resumes
    Run {
        /// The plan, or github:OWNER/REPO, beads: or cmd:COMMAND for their tasks; found by itself when there is just one
        plan: Option<PathBuf>,
        #[command(flatten)]
        options: RunOptions,
    },
    /// Do what one sentence says: once, for each file, or while a number improves
    #[command(mut_arg("name", |name| name.help("The loop's name [default: the text's first words]")))]
    Do {
        #[command(flatten)]
        work: crate::commands::work::WorkOptions,
        #[command(flatten)]
        options: RunOptions,
    },
    /// Improve one text with a generator, a critic and a judge; stdout gets the result alone
    #[command(mut_arg("name", |name| name.help("The loop's name [default: the goal's first words]")))]
    Goal {
        /// The goal, or - to read it from stdin
        text: Vec<String>,
        #[command(flatten)]
        options: GoalOptions,
    },
    /// Copy an example project to a new folder and run it for real
    Demo {
        /// Where to put it [default: a new temporary folder]
        folder: Option<PathBuf>,
        /// Use a script that knows the answers as the agent; it needs no key and no download
        #[arg(long, conflicts_with = "agent")]
        scripted: bool,
        #[command(flatten)]
        options: RunOptions,
    },
    /// Show what was read from a plan and what would run next
    Tasks {
        /// The plan, or github:OWNER/REPO, beads: or cmd:COMMAND for their tasks; found by itself when there is just one
        plan: Option<PathBuf>,
        #[command(flatten)]
        options: TasksOptions,
    },
    #[command(flatten)]
    Onboarding(crate::commands::onboarding::Command),
    /// Run detached from the terminal, once the start-up checks pass
    Start {
        /// A loop, a plan, github:OWNER/REPO, or the name of a task file to create
        #[arg(value_name = "NAME|PLAN")]
        target: Option<String>,
        #[command(flatten)]
        options: RunOptions,
    },
    /// Pause a loop after the attempt in flight
    Stop {
        /// The loop; may be left out when only one fits
        name: Option<String>,
        /// End the attempt in flight too; its work is kept
        #[arg(long)]
        now: bool,
    },
    /// Run a loop again as it was started, with the same settings unless given new ones
    Resume {
        /// The loop; may be left out when only one fits
        #[arg(value_name = "NAME")]
        loop_name: Option<String>,
        #[command(flatten)]
        options: RunOptions,
        #[command(flatten)]
        goal: Revisable,
    },
    /// Say where the loops stand, and what needs a person
    Status {
        /// The loop [default: all that are not archived]
        name: Option<String>,
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// List the loops, a line each
    List {
        /// List the archived ones instead
        #[arg(long)]
        archived: bool,
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// List what shows that each task is done, the weakest first
    Show(crate::commands::show::ShowOptions),
    /// Walk through the tasks, the weakest first, and accept, redo, undo or answer each
    Review {
        /// The loop; may be left out when only one fits
        name: Option<String>,
    },
    #[command(flatten)]
    Feedback(crate::commands::feedback::Command),
    /// Merge the base branch into a loop's, and mend what that breaks
    Sync {
        /// The loop; may be left out when only one fits
        #[arg(value_name = "NAME")]
        loop_name: Option<String>,
        #[command(flatten)]
        options: RunOptions,
    },
    /// Print a loop's record
    Log(LogOptions),
    /// Watch a loop on a live dashboard
    Watch(crate::commands::watch::WatchOptions),
    /// Write what a loop did as one HTML file, or as Markdown
    Report(crate::commands::report::ReportOptions),
    /// Add a task to a loop's plan
    Add(AddOptions),
    /// Leave a note for the next attempts, or list or remove notes
    Steer(crate::commands::notes::SteerOptions),
    /// Reopen a blocked task, or all of them, to go on from the saved work
    #[command(override_usage = "ralph retry [OPTIONS] [NAME] [TASK]")]
    Retry {
        #[arg(hide = true)]
        first: Option<String>,
        #[arg(hide = true)]
        second: Option<String>,
        /// Start from what has landed, and not from the saved work
        #[arg(long)]
        afresh: bool,
    },
    /// Take up a plan that was edited during a run
    Reload {
        /// The loop; may be left out when only one fits
        name: Option<String>,
    },
    /// Run the recorded checks again on a clean checkout of HEAD, and derive each `tested` grade again
    Verify {
        #[command(flatten)]
        options: VerifyOptions,
    },
    #[command(flatten)]
    Browser(crate::commands::browser::Command),
    #[command(flatten)]
    Hosted(crate::commands::hosted::Command),
    /// Serve the attempts of loops on other machines, through Temporal
    Worker {
        /// The clones of the repositories to serve [default: this one]
        #[arg(value_name = "CLONE")]
        clones: Vec<PathBuf>,
        #[command(flatten)]
        options: crate::options::WorkerOptions,
    },
    /// List or clear the prompts that goals remember
    Memory {
        #[command(subcommand)]
        command: Option<MemoryCommand>,
        /// Print a JSON array
        #[arg(long, global = true)]
        json: bool,
    },
    /// Stop a loop and delete its state; the plan and the commits stay
    Cancel {
        /// The loop; may be left out when only one fits
        name: Option<String>,
    },
    /// Put a loop away, keeping its record
    Archive {
        /// The loop; may be left out when only one fits
        name: Option<String>,
    },
    /// Delete the completed loops
    Clean {
        /// Also delete the task files that Ralph made for them
        #[arg(long)]
        all: bool,
    },
    /// Delete all of Ralph's state, transcripts and refs here; plans and branches stay
    Nuke {
        /// Do not ask first
        #[arg(long, short)]
        yes: bool,
    },
    #[command(flatten)]
    Manual(crate::commands::manual::Command),
}

impl Command {
    /// Whether it reads a loop's tasks, which must then agree with git first.
    pub fn reads_loops(&self) -> bool {
        use Command::{Add, Clean, Feedback, List, Log, Report, Retry, Review, Show, Status, Steer, Watch};
        matches!(
            self,
            Status { .. }
                | List { .. }
                | Show(_)
                | Review { .. }
                | Feedback(_)
                | Log(_)
                | Watch(_)
                | Report(_)
                | Add(_)
                | Steer(_)
                | Retry { .. }
                | Clean { .. }
        )
    }
}

#[derive(Args)]
pub struct LogOptions {
    /// The loop; may be left out when only one fits
    pub name: Option<String>,
    /// Keep printing until the loop stops
    #[arg(long, short)]
    pub follow: bool,
    /// Only tool calls, denials and what was put back
    #[arg(long)]
    pub audit: bool,
    /// Print the events, one JSON object a line
    #[arg(long)]
    pub json: bool,
}

/// Some text for one loop.
#[derive(Args)]
pub struct Addressed {
    /// The text, in quotes; first the loop's name if there are several
    #[arg(value_name = "[NAME] TEXT", required = true, num_args = 1..=2)]
    words: Vec<String>,
    /// The loop, as a flag
    #[arg(long)]
    name: Option<String>,
}

impl Addressed {
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref().or(self.words.iter().rev().nth(1).map(String::as_str))
    }

    /// The loop's name, for a command that takes no text. It is `None` if there is text too.
    pub fn name_alone(&self) -> Option<Option<&str>> {
        let mut names = self.name.iter().chain(&self.words).map(String::as_str);
        Some(names.next()).filter(|_| names.next().is_none())
    }

    pub fn text(&self) -> &str {
        self.words.last().map_or("", String::as_str)
    }
}

#[derive(Args)]
pub struct AddOptions {
    #[command(flatten)]
    pub task: Addressed,
    /// A command that proves the task (repeats)
    #[arg(long, value_name = "CMD")]
    pub check: Vec<String>,
    /// A task that must be done first (repeats)
    #[arg(long, value_name = "ID")]
    pub depends_on: Vec<String>,
}
