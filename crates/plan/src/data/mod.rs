//! Plans that are data: JSON and YAML, in a file of their own or inside Markdown.

mod fields;
mod flag;
mod json;
mod keys;
mod node;
mod other_flags;
mod shape;
mod walk;
mod write;
mod yaml;

pub use keys::{KeyValue, keys};
pub use other_flags::OtherFlags;
pub use write::{Style, quote};

use crate::draft::{Note, Reading};
use crate::source::Source;
use crate::words::{self, Field};
use crate::{Error, error};
use node::Node;
use shape::{List, Rank, Survey};
use std::collections::HashSet;
use std::ops::Range;
use walk::Walk;

/// The value of `--read-as` that takes every list of tasks.
const ALL: &str = "all";

pub fn read_json(source: &Source, choice: Option<&str>) -> Result<Reading, Error> {
    let choice = choice.filter(|choice| !choice.eq_ignore_ascii_case("json"));
    read(source, "JSON", json::parse(source, source.body())?.as_slice(), choice)
}

pub fn read_yaml(source: &Source, choice: Option<&str>) -> Result<Reading, Error> {
    read(source, "YAML", &yaml::parse(source)?, choice)
}

/// A piece of JSON inside Markdown that holds tasks.
pub struct Embedded<'a>(Node<'a>);

impl<'a> Embedded<'a> {
    /// Prose is full of JSON that is not a plan, so here tasks must have flags or stand under a key that names them.
    pub fn parse(source: &Source<'a>, part: Range<usize>) -> Result<Option<Self>, Error> {
        let Some(node) = json::parse(source, part)? else { return Ok(None) };
        let mut survey = Survey::default();
        survey.add(&node);
        let holds_tasks = survey.lists.iter().any(|(list, rank)| match words::fold(list.name()).as_str() {
            "" | "tasks" | "userstories" | "stories" | "features" | "phases" | "epics" if *rank == Rank::Flagged => {
                true
            }
            "userstories" => true,
            _ => list.members().any(|(_, node)| is_lone_task(node)),
        });
        Ok((holds_tasks || is_lone_task(&node)).then_some(Self(node)))
    }

    pub fn read(source: &Source<'a>, pieces: Vec<Self>, choice: Option<&str>) -> Result<Reading, Error> {
        let documents: Vec<_> = pieces.into_iter().map(|piece| piece.0).collect();
        read(source, "JSON in Markdown", &documents, choice)
    }
}

/// An object that could be nothing but a task, unlike `{"title": "Buy milk", "completed": false}` in a to-do app's spec.
fn is_lone_task(node: &Node) -> bool {
    let telling = |entry: &node::Entry| {
        entry.folded == "passes" || matches!(entry.field, Some(Field::Steps | Field::Criteria | Field::Check))
    };
    fields::title(node).is_some() && flag::has_flag(node) && node.entries().iter().any(telling)
}

fn read(source: &Source, format: &str, documents: &[Node], choice: Option<&str>) -> Result<Reading, Error> {
    let mut walk = Walk::new(source);
    let mut names: Vec<String> = Vec::new();
    for document in documents {
        let mut survey = Survey::default();
        survey.add(document);
        if is_lone_task(document) && survey.lists.iter().all(|(list, _)| list.entry.is_some_and(|e| e.field.is_some()))
        {
            if format.contains("Markdown") {
                walk.lone_task(document)?;
            }
            continue;
        }
        let (chosen, others) = choose(source, &survey.lists, choice)?;
        read_plan_keys(source, &survey, &mut walk.reading)?;
        for list in others.iter().take(20) {
            let size = words::count(list.members().count(), "item");
            walk.reading
                .left_out
                .push(format!("Left out the `{0}` list of {size} (`--read-as {0}` takes it).", list.name()));
        }
        for list in chosen {
            walk.list(list)?;
            let name = format!("`{}`", list.name());
            if list.entry.is_some() && names.len() < 5 && !names.contains(&name) {
                names.push(name);
            }
        }
    }
    let noun = if format == "YAML" { "list" } else { "array" };
    let place = match names.len() {
        0 => format!("a bare {noun}"),
        1 => format!("the {} {noun}", names[0]),
        _ => format!("the {} {noun}s", names.join(" and ")),
    };
    Ok(walk.finish(&format!("{format}, {place}")))
}

type Lists<'n, 'a> = Vec<List<'n, 'a>>;

/// The lists to read, and those to leave out.
fn choose<'n, 'a>(
    source: &Source,
    lists: &[(List<'n, 'a>, Rank)],
    choice: Option<&str>,
) -> Result<(Lists<'n, 'a>, Lists<'n, 'a>), Error> {
    let best = lists.iter().map(|(_, rank)| *rank).max();
    let wanted = |(list, rank): &(List, Rank)| match choice {
        Some(choice) if !choice.eq_ignore_ascii_case(ALL) => words::fold(list.name()) == words::fold(choice),
        Some(_) => Some(*rank) == best || *rank >= Rank::Unflagged,
        None => Some(*rank) == best,
    };
    let (chosen, others): (Vec<_>, Vec<_>) = lists.iter().copied().partition(wanted);
    let known: HashSet<_> = chosen.iter().filter(|(list, _)| list.is_known()).map(|(list, _)| list.name()).collect();
    match choice {
        Some(choice) if chosen.is_empty() && !lists.is_empty() => {
            let names = lists.iter().map(|(list, _)| list.name()).filter(|name| !name.is_empty());
            return Err(error::unknown_reading(source.path, choice, &names.chain([ALL]).collect::<Vec<_>>()));
        }
        // Lists such as `frontend` and `backend` are parts of one plan; `stories` and `tasks` may be two views of it.
        None if known.len() > 1 => {
            let describe =
                |list: &List| format!("the {} of `{}`", words::count(list.members().count(), "item"), list.name());
            let mut readings: Vec<_> = chosen.iter().take(10).map(|(list, _)| (list.name(), describe(list))).collect();
            readings.push((ALL, "all of these".to_owned()));
            return Err(error::ambiguous(source.path, &readings));
        }
        _ => {}
    }
    let lists = |ranked: Vec<(List<'n, 'a>, Rank)>| ranked.into_iter().map(|(list, _)| list).collect();
    Ok((lists(chosen), lists(others)))
}

fn read_plan_keys(source: &Source, survey: &Survey, reading: &mut Reading) -> Result<(), Error> {
    for entry in &survey.rest {
        let text = entry.node.text();
        match &*entry.folded {
            "branchname" | "branch" | "gitbranch" if text.is_some() => reading.branch = text.map(str::to_owned),
            key if (entry.field == Some(Field::Check) || key == "verify") && !entry.node.is_map() => {
                reading.checks.extend(fields::strings(source, entry)?);
            }
            _ if fields::is_bookkeeping(entry) => {}
            key => reading.notes.extend(entry.prose().map(|text| Note { text, essential: words::is_essential(key) })),
        }
    }
    Ok(())
}
