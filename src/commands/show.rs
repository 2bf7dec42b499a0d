//! `ralph show`: each task with its grade and what that rests on, the weakest first.

use super::Exit;
use crate::{
    history::History,
    host::Here,
    output::{self, Tone},
    view::{self, Line, evidence, task},
};
use ralph_engine::{
    Card, Error, Result, Stage, Store,
    history::Span,
    loops::{self, Known, Status, card_of},
};
use serde_json::{Value, json};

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
    let (name, id) = (options.name.as_deref(), options.task.as_deref());
    if !options.json {
        view::print(&lines(here, name, id)?);
        return Ok(0);
    }
    let (store, known) = plan_loop(here, name)?;
    let Some(id) = id else {
        output::json(&Vec::from_iter(task::weakest_first(&known.state.board).into_iter().map(as_json)));
        return Ok(0);
    };
    let card = card_of(&known, id)?;
    let mut item = as_json(card);
    item["diff"] = diff(card, &known, &History::read(&store, &known.of)?, here)?.into();
    item["commands"] = task::commands(card, &known.state).into_iter().collect();
    output::json(&[item]);
    Ok(0)
}

/// What `ralph show` prints.
pub fn lines(here: &Here, name: Option<&str>, id: Option<&str>) -> Result<Vec<Line>> {
    let (store, known) = plan_loop(here, name)?;
    let Some(card) = id.map(|id| card_of(&known, id)).transpose()? else {
        let cards = task::weakest_first(&known.state.board).into_iter();
        return Ok(cards.flat_map(task::in_short).chain(evidence::tally(&known.state)).collect());
    };
    let mut lines = vec![task::heading(card)];
    for (tone, label, items) in task::sections(card) {
        lines.push((tone, format!("    {label}:")));
        lines.extend(
            items.iter().map(|item| (Tone::Plain, format!("      {}", output::shorten(item, 2000).replace('\n', " ")))),
        );
    }
    let commands = task::commands(card, &known.state).into_iter();
    lines.extend(commands.map(|(label, command)| (Tone::Faint, format!("    {label}: {command}"))));
    let tone = |line: &str| match line.chars().next() {
        Some('+') => Tone::Good,
        Some('-') => Tone::Bad,
        _ => Tone::Plain,
    };
    let diff = diff(card, &known, &History::read(&store, &known.of)?, here)?;
    lines.extend((!diff.is_empty()).then(|| (Tone::Plain, String::new())));
    lines.extend(diff.lines().map(|line| (tone(line), line.to_owned())));
    Ok(lines)
}

pub(super) fn plan_loop(here: &Here, name: Option<&str>) -> Result<(Store, Known)> {
    let store = here.store()?;
    let known = loops::pick(&store, name, |known| known.status == Status::Running)?;
    let name = output::quoted(&known.of.name);
    if known.state.is_goal() {
        return Err(Error::new(
            format!("{name} is a goal, and has no tasks"),
            format!("`ralph log {name}` has its rounds."),
        ));
    }
    Ok((store, known))
}

fn as_json(card: &Card) -> Value {
    let findings = card.evidence.as_deref().cloned().unwrap_or_default();
    json!({
        "id": card.task.id,
        "title": card.task.title,
        "stage": Stage::of(card),
        "grade": card.grade,
        "commit": card.commit,
        "tests": findings.red_to_green(),
        "changed_tests": Vec::from_iter(findings.changed.iter().map(|test| &test.name)),
        "untested": findings.untested,
        "unchanged": card.unchanged,
        "notes": findings.notes,
        "question": card.feedback.question.as_ref().map(|asked| &asked.question),
        "account": Some(&card.account).filter(|account| !account.is_empty()),
        "accepted": card.feedback.accepted,
        "failure": card.last_failure.as_ref().map(|(_, failure)| failure),
        "saved": card.saved_work(),
    })
}

/// The work that landed for a task, without its tick and its log entry, or else the work that was set aside.
pub(super) fn diff(card: &Card, known: &Known, history: &History, here: &Here) -> Result<String> {
    let patch = |revisions: &[String]| loops::work_patch(known, revisions, &here.env);
    let of_landing = |(_, span): (String, Span)| match span {
        Span::Trees { before, after } => patch(&[before, after]),
        // A first commit has no parent, and git may have pruned the tree that the gates saw.
        Span::Commit { commit, tree } => patch(&[format!("{commit}^"), tree]).or_else(|_| patch(&[commit])),
    };
    let patches = match card.saved_work() {
        Some(saved) => vec![patch(std::slice::from_ref(saved))?],
        None => history.landings_of(card).into_iter().map(of_landing).collect::<Result<_>>()?,
    };
    Ok(output::clean(&patches.join("\n")))
}
