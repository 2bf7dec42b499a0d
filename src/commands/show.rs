//! `ralph show`: each task with its grade and what that rests on, the weakest first.

use super::Exit;
use crate::{
    history::History,
    host::Here,
    output::{self, Tone},
    view::{self, Line, evidence},
};
use ralph_engine::{
    Card, Error, Held, Result, Store,
    history::Span,
    loops::{self, Known, Status},
    text,
};
use serde_json::{Value, json};
use std::cmp::Reverse;

#[derive(clap::Args)]
pub struct ShowOptions {
    /// The loop; may be left out when only one fits
    name: Option<String>,
    /// Only this task, in full and with its diff
    #[arg(long, value_name = "ID")]
    task: Option<String>,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

pub fn show(here: &Here, options: &ShowOptions) -> Exit {
    let store = here.store()?;
    let known = loops::pick(&store, options.name.as_deref(), |known| known.status == Status::Running)?;
    let (board, name) = (&known.state.board, output::quoted(&known.of.name));
    if known.state.is_goal() {
        let hint = format!("`ralph log {name}` has its rounds.");
        return Err(Error::new(format!("{name} is a goal, and has no tasks"), hint).into());
    }
    let Some(id) = &options.task else {
        let mut cards: Vec<&Card> = board.cards.iter().collect();
        cards.sort_by_key(|card| weakness(card));
        if options.json {
            output::json(&Vec::from_iter(cards.into_iter().map(as_json)));
        } else {
            view::print(&Vec::from_iter(cards.into_iter().flat_map(in_short).chain(evidence::tally(&known.state))));
        }
        return Ok(0);
    };
    let card = board.card(id).ok_or_else(|| {
        let ids = text::some_of(board.cards.iter().map(|card| &card.task.id));
        Error::new(format!("the loop {name} has no task {id}"), format!("Name one of: {ids}."))
    })?;
    let diff = output::clean(&diff(card, &known, &store, here)?);
    if options.json {
        let mut item = as_json(card);
        item["diff"] = diff.into();
        output::json(&[item]);
    } else {
        view::print(&in_full(card, &diff));
    }
    Ok(0)
}

/// Sorts what most needs reading to the front, and what has not landed to the end.
fn weakness(card: &Card) -> impl Ord + use<> {
    let doubts = card.evidence.as_ref().map(|findings| (findings.changed.len(), findings.untested.len()));
    (card.grade.is_none(), card.grade, Reverse(card.unchanged), Reverse(doubts.unwrap_or_default()))
}

fn as_json(card: &Card) -> Value {
    let findings = card.evidence.as_deref().cloned().unwrap_or_default();
    json!({
        "id": card.task.id,
        "title": card.task.title,
        "grade": card.grade,
        "commit": card.commit,
        "tests": findings.red_to_green(),
        "changed_tests": Vec::from_iter(findings.changed.iter().map(|test| &test.name)),
        "untested": findings.untested,
        "unchanged": card.unchanged,
        "notes": findings.notes,
        "question": null,
    })
}

fn heading(card: &Card) -> Line {
    let (tone, standing) = match (card.grade, &card.held) {
        (Some(grade), _) => (evidence::tone(grade), grade.to_string()),
        (None, Some(Held::Blocked { .. })) => (Tone::Bad, "blocked".to_owned()),
        (None, _) if card.has_landed() => (Tone::Faint, "ticked".to_owned()),
        (None, _) => (Tone::Faint, if card.is_open() { "open" } else { "skipped" }.to_owned()),
    };
    let (commit, task) = (card.commit.as_deref().unwrap_or_default(), &card.task);
    (tone, format!("{standing:<8}  {commit:<8.8}  {}", output::one_line(&format!("{}: {}", task.id, task.title), 120)))
}

fn in_short(card: &Card) -> impl Iterator<Item = Line> + use<> {
    [heading(card)].into_iter().chain(evidence::lines(card.evidence.as_deref(), card.unchanged))
}

fn in_full(card: &Card, diff: &str) -> Vec<Line> {
    let mut lines = vec![heading(card)];
    for (tone, label, items) in evidence::sections(card.evidence.as_deref(), card.unchanged) {
        lines.push((tone, format!("    {label}:")));
        lines.extend(items.iter().map(|item| (Tone::Plain, format!("      {}", output::one_line(item, 400)))));
    }
    let tone = |line: &str| match line.chars().next() {
        Some('+') => Tone::Good,
        Some('-') => Tone::Bad,
        _ => Tone::Plain,
    };
    lines.extend((!diff.is_empty()).then(|| (Tone::Plain, String::new())));
    lines.extend(diff.lines().map(|line| (tone(line), line.to_owned())));
    lines
}

/// The work that landed for a task, without its tick and its log entry, or else the work that was set aside.
fn diff(card: &Card, known: &Known, store: &Store, here: &Here) -> Result<String> {
    if let Some(Held::Blocked { saved: Some(saved), .. }) = &card.held {
        return loops::patch(known, std::slice::from_ref(saved), &here.env);
    }
    let mut history = History::default();
    store.journal()?.read(&known.of, 0, |entry| history.apply(&entry))?;
    let landings = history.tasks.position(&card.task.id).map(|task| &history.tasks[task].landings);
    let patch = |(_, span): &(String, Span)| match span {
        Span::Trees { before, after } => loops::patch(known, &[before.clone(), after.clone()], &here.env),
        // A first commit has no parent, and git may have pruned the tree that the gates saw.
        Span::Commit { commit, tree } => loops::patch(known, &[format!("{commit}^"), tree.clone()], &here.env)
            .or_else(|_| loops::patch(known, std::slice::from_ref(commit), &here.env)),
    };
    Ok(landings.into_iter().flatten().map(patch).collect::<Result<Vec<_>>>()?.join("\n"))
}
