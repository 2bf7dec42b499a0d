//! `ralph answer`, `accept`, `undo` and `redo`: what a person says of one task.

use super::{
    Exit,
    manage::{done, sent, shared},
};
use crate::{
    config::Config,
    host::Here,
    output::{self, Tone, quoted},
    view::{self, summary},
};
use clap::{Args, Subcommand};
use ralph_engine::{
    Card, Ending, Entry, Error, Event, Outcome, Result, View,
    feedback::{Action, Becomes},
    loops::{self, Delivery, Known, Status},
    revision::{self, Revised},
    text,
};
use ralph_exec::Secrets;
use std::sync::Arc;

#[derive(Subcommand)]
pub enum Command {
    /// Answer a task's question; its next attempt goes on from the work so far
    Answer {
        #[command(flatten)]
        task: OneTask,
        /// The answer, in quotes
        text: String,
    },
    /// Record that you have looked at a task, and tick it if it waited for that
    Accept {
        #[command(flatten)]
        task: OneTask,
    },
    /// Take a landed task out with a revert, and mark it skipped
    Undo {
        #[command(flatten)]
        task: OneTask,
        /// Also take out the tasks that depend on it, conflict or break
        #[arg(long)]
        cascade: bool,
    },
    /// Take a landed task out with a revert, and open it again
    Redo {
        #[command(flatten)]
        task: OneTask,
        /// What was wrong, for the next attempt
        text: Option<String>,
        /// Also redo the tasks that depend on it, conflict or break
        #[arg(long)]
        cascade: bool,
    },
}

#[derive(Args)]
pub struct OneTask {
    /// The task's id, as `ralph show` lists it
    #[arg(value_name = "TASK")]
    pub id: String,
    /// The loop; may be left out when only one fits
    #[arg(long)]
    pub name: Option<String>,
}

pub fn dispatch(command: Command, here: &Here) -> Exit {
    here.catch_signals()?;
    done(&perform(command, here, progress())?)
}

/// A reader that goes away must not cut a revert short, so this view does not end the work as a run's does.
fn progress() -> View {
    Arc::new(|entry: &Entry, state: &_| match &entry.event {
        Event::Warning { text } => drop(output::tell(Tone::Warning, &format!("warning: {text}"))),
        Event::Feedback(_) => {}
        _ => drop(view::print(&view::lines::of(entry, state))),
    })
}

/// Returns whether there were uncommitted edits, beside which the base has now been merged in.
pub(super) fn sync_beside_edits(here: &Here, known: &Known, json: bool) -> Result<bool, Ending> {
    here.catch_signals()?;
    let host = here.host(&Config::default(), if json { view::live(here, json) } else { progress() });
    let Some(base) = revision::sync_beside_edits(known, &host)? else { return Ok(false) };
    let ending = Ending::new(Outcome::Completed, format!("the branch is up to date with {base}"));
    if json {
        super::run::print_finished(&ending, None);
    } else {
        done(&shared(here, format!("Done: {}.", ending.reason), known)?)?;
    }
    Ok(true)
}

/// Returns what to tell the user. `view` hears of the checks as they run.
pub fn perform(command: Command, here: &Here, view: View) -> Result<String, Ending> {
    if here.env.get("RALPH_ROLE").is_some() {
        return Err(Error::new("a loop's agent cannot speak for the user", "Run this from your own terminal.").into());
    }
    let (task, action) = match command {
        Command::Answer { task, text } => return Ok(answer(here, &task, &text)?),
        Command::Accept { task } => (task, Action::Accept),
        Command::Undo { task, cascade } => (task, Action::Undo { cascade }),
        Command::Redo { task, text, cascade } => {
            (task, Action::Redo { cascade, comment: Secrets::from_env(&here.env).mask(&text.unwrap_or_default()) })
        }
    };
    let known = task.find_loop(here, |card| card.has_landed() || card.feedback.undone)?;
    let (id, name) = (&task.id, quoted(&known.of.name));
    let said = match revision::revise(&known, id, action, &here.host(&Config::default(), view))? {
        Revised::Landed(revision) => {
            let tasks = text::some_of(revision.tasks.iter().map(|revised| &revised.task));
            let what = match revision.tasks.first().map(|revised| &revised.becomes) {
                Some(Becomes::Skipped) => format!("Took out and skipped {tasks}"),
                Some(Becomes::Open(_)) if loops::card_of(&known, id)?.feedback.undone => format!("Reopened {tasks}"),
                Some(Becomes::Open(_)) => format!("Took out and reopened {tasks}"),
                _ => format!("Accepted and ticked {tasks}"),
            };
            let commit =
                (!revision.commit.is_empty()).then(|| format!(", in {:.8} on {}", revision.commit, revision.branch));
            let now = loops::pick(&here.store()?, Some(&known.of.name), |_| true)?;
            let next = summary::next_step(&now).filter(|_| !matches!(now.status, Status::Running | Status::Completed));
            format!(
                "{what}{}.{}",
                commit.unwrap_or_default(),
                next.map(|next| format!("\nNext: {next}")).unwrap_or_default()
            )
        }
        Revised::Noted => format!("Accepted {id}."),
        _ => format!(
            "The loop {name} does that after the attempts in flight. `ralph status {name}` says if it could not."
        ),
    };
    Ok(shared(here, said, &known)?)
}

fn answer(here: &Here, task: &OneTask, text: &str) -> Result<String> {
    let known = task.find_loop(here, Card::can_be_answered)?;
    let what = format!("Answered {}", task.id);
    match loops::answer(&here.store()?, &known, &task.id, &Secrets::from_env(&here.env).mask(text))? {
        Delivery::Done if known.status == Status::Running => {
            Ok(format!("{what}. The running loop has it, and goes on with the task."))
        }
        delivery => sent(here, &what, &known, delivery),
    }
}

impl OneTask {
    fn find_loop(&self, here: &Here, fits: impl Fn(&Card) -> bool) -> Result<Known> {
        loops::pick(&here.store()?, self.name.as_deref(), |known| known.state.board.card(&self.id).is_some_and(&fits))
    }
}
