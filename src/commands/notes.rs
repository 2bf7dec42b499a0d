//! `ralph steer`: notes for the next attempts, at every task or at one.

use super::{
    Exit,
    manage::{done, is_unfinished, sent},
};
use crate::{cli::Addressed, host::Here, output};
use ralph_engine::{
    Error,
    loops::{self, Note},
};
use ralph_exec::Secrets;

#[derive(clap::Args)]
#[command(mut_arg("words", |words| words.required(false).required_unless_present_any(["list", "remove"])))]
pub struct SteerOptions {
    #[command(flatten)]
    note: Addressed,
    /// Only for this task
    #[arg(long, value_name = "ID", conflicts_with_all = ["list", "remove"])]
    task: Option<String>,
    /// List the notes, each with its number
    #[arg(long, conflicts_with = "remove")]
    list: bool,
    /// Remove the note with this number
    #[arg(long, value_name = "N")]
    remove: Option<usize>,
    /// Print the list as a JSON array
    #[arg(long, requires = "list")]
    json: bool,
}

pub fn steer(here: &Here, options: &SteerOptions) -> Exit {
    let (store, note) = (here.store()?, &options.note);
    if !options.list && options.remove.is_none() {
        let (known, text) =
            (loops::pick(&store, note.name(), is_unfinished)?, Secrets::from_env(&here.env).mask(note.text()));
        let delivery = match &options.task {
            Some(task) => loops::note_on_task(&store, &known, task, &text)?,
            None => loops::steer(&store, &known, &text)?,
        };
        return done(&sent(here, "Left the note", &known, delivery)?);
    }
    let name = note
        .name_alone()
        .ok_or_else(|| Error::new("--list and --remove take no text", "Give only the loop's name."))?;
    let known = loops::pick(&store, name, is_unfinished)?;
    if let Some(number) = options.remove {
        let (note, delivery) = loops::remove_note(&store, &known, number)?;
        return done(&sent(
            here,
            &format!("Removed the note {:?}", output::one_line(&note.text, 60)),
            &known,
            delivery,
        )?);
    }
    let notes = loops::notes(&store, &known)?;
    if options.json {
        output::json(&notes);
        return Ok(0);
    }
    let line = |(Note { task, text, .. }, number): (&Note, usize)| {
        let task = task.as_ref().map_or("every task".to_owned(), |task| format!("task {task}"));
        format!("{number}  {task}: {}", output::one_line(text, usize::MAX))
    };
    match notes.iter().zip(1..).map(line).collect::<Vec<_>>() {
        lines if lines.is_empty() => done(&format!("The loop {} has no notes.", known.of.name)),
        lines => done(&lines.join("\n")),
    }
}
