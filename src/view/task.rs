//! One task as a person reviews it: what shows that it is done, what the worker said, and the commands that act on it.

use super::{Line, evidence, summary};
use crate::output::{
    self,
    Tone::{self, Bad, Faint, Plain, Warning},
    quoted,
};
use ralph_engine::{Board, Card, Completion, Held, Stage, State, feedback::Question};
use std::cmp::Reverse;

pub const OWN_WORDS: &str = "The worker's own words, which no gate has checked";

/// Questions first, then what most needs reading, then what a person has seen and what has not landed.
pub fn weakest_first(board: &Board) -> Vec<&Card> {
    let weakness = |card: &&Card| {
        let doubts = card.evidence.as_ref().map(|findings| (findings.changed.len(), findings.untested.len()));
        let turn = match Stage::of(card) {
            Stage::Waiting => 0,
            Stage::NeedsPerson => 1,
            _ if card.grade.is_some() => 2 + u8::from(card.feedback.accepted),
            _ => 4,
        };
        (turn, card.grade, Reverse(card.unchanged), Reverse(doubts.unwrap_or_default()))
    };
    let mut cards: Vec<&Card> = board.cards.iter().collect();
    cards.sort_by_key(weakness);
    cards
}

/// Its grade, or else where it stands.
pub fn standing(card: &Card) -> (Tone, String) {
    let (tone, word) = match (card.grade, Stage::of(card)) {
        (Some(grade), _) => return (evidence::tone(grade), grade.to_string()),
        (_, Stage::Waiting) => (Warning, "asks"),
        (_, Stage::Blocked) => (Bad, "blocked"),
        (_, Stage::Open) => (Faint, "open"),
        (_, Stage::Skipped) => (Faint, if card.feedback.undone { "undone" } else { "skipped" }),
        _ => (Faint, "ticked"),
    };
    (tone, word.to_owned())
}

pub fn heading(card: &Card) -> Line {
    let ((tone, standing), commit, task) = (standing(card), card.commit.as_deref().unwrap_or_default(), &card.task);
    let accepted = if card.feedback.accepted { " (accepted)" } else { "" };
    let label = output::one_line(&format!("{}: {}", task.id, task.title), 120);
    (tone, format!("{standing:<8}  {commit:<8.8}  {label}{accepted}"))
}

pub fn in_short(card: &Card) -> Vec<Line> {
    let mut lines = vec![heading(card)];
    match (&card.feedback.question, &card.held) {
        (Some(asked), _) => lines.extend(question(asked, 4)),
        (_, Some(Held::NeedsPerson(why))) => lines.push((Warning, format!("    To verify: {why}"))),
        (_, Some(Held::Blocked { reason, .. })) => lines.push((Plain, format!("    {reason}"))),
        _ => {}
    }
    lines.extend(evidence::lines(card.evidence.as_deref(), card.unchanged));
    if card.grade.is_some() && !card.account.is_empty() {
        lines.push((Faint, format!("    The worker says: {}", output::one_line(&card.account, 400))));
    }
    lines
}

/// A question with the options that the worker set out.
pub fn question(asked: &Question, indent: usize) -> Vec<Line> {
    let options = asked.options().map(|line| (Plain, format!("{:indent$}│ {line}", "")));
    options.chain([(Warning, format!("{:indent$}{}", "", asked.question))]).collect()
}

/// All that there is to say of it but its diff, under headings.
pub fn sections(card: &Card) -> Vec<(Tone, &'static str, Vec<String>)> {
    let lines = |text: &str| Vec::from_iter(output::clean(text).trim_end().lines().map(str::to_owned));
    let (feedback, mut sections) = (&card.feedback, Vec::new());
    match (&feedback.question, &card.held) {
        (Some(asked), _) => sections.push((Warning, "Question", lines(&asked.question))),
        (_, Some(Held::NeedsPerson(why))) => sections.push((Warning, "To verify", lines(why))),
        (_, Some(Held::Blocked { reason, .. })) => sections.push((Bad, "Blocked", lines(reason))),
        _ => {}
    }
    // A worker that gave up is its own verdict, and its words follow.
    if let Some((_, failure)) =
        card.last_failure.as_ref().filter(|(_, failure)| failure.detail != card.account || card.account.is_empty())
    {
        sections.push((
            Bad,
            "What refused its last attempt",
            lines(&format!("{}\n{}", failure.summary, failure.detail)),
        ));
    }
    sections.extend(evidence::sections(card.evidence.as_deref(), card.unchanged));
    sections.push((Plain, OWN_WORDS, lines(&card.account)));
    let answers = feedback.answers.iter().filter_map(|it| Some(format!("{} {}", it.to.question, it.answer.as_ref()?)));
    sections.push((Plain, "You answered", answers.collect()));
    sections.push((Plain, "You sent it back", feedback.rejection.iter().flat_map(|it| lines(&it.comment)).collect()));
    sections.push((Plain, "Your notes", feedback.notes.clone()));
    sections.retain(|(.., items)| !items.is_empty());
    sections
}

/// The commands that act on it, each with a label.
pub fn commands(card: &Card, state: &State) -> Vec<(&'static str, String)> {
    let (name, id) = (quoted(&state.start.name), quoted(&card.task.id));
    let on_task = |verb: &str, text: &str| on_task(verb, &card.task.id, text, state);
    let then_resume = |command| match state.settings().hosted {
        None => format!("{command} && ralph resume {name}"),
        Some(_) => command,
    };
    let mut commands = Vec::new();
    if let Some(saved) = card.saved_work().map(|saved| quoted(saved)) {
        let git = summary::git(state);
        commands.push(("Its work", format!("{git} show {saved}")));
        commands.push((
            "Check it out",
            match state.settings().completion {
                Completion::OnlyEdit => format!("{git} diff-tree -p --binary {saved} | git apply"),
                _ => format!("git switch --detach {saved}"),
            },
        ));
    }
    match Stage::of(card) {
        Stage::Waiting => commands.push(("Answer", then_resume(on_task("answer", "your answer")))),
        // A new run asks the forge again about the tasks that came from there.
        Stage::Blocked if card.cause.is_some() && state.settings().opens_pull_request() => {
            commands.push(("To go on", format!("ralph resume {name}")))
        }
        Stage::Blocked => commands.push(("To go on", then_resume(format!("ralph retry {name} {id}")))),
        _ if card.grade.is_some() && !card.feedback.accepted => commands.push(("Accept", on_task("accept", ""))),
        _ => {}
    }
    if card.commit.is_some() || card.feedback.undone {
        commands.push(("Redo", then_resume(on_task("redo", "what was wrong"))));
    }
    commands.extend(card.commit.as_ref().map(|_| ("Undo", on_task("undo", ""))));
    commands
}

/// `ralph VERB` for one task. `text` is what the user is to put in place of it, if the command takes any.
pub fn on_task(verb: &str, id: &str, text: &str, state: &State) -> String {
    let (name, no_flag) = (quoted(&state.start.name), if id.starts_with('-') { "-- " } else { "" });
    let text = if text.is_empty() { String::new() } else { format!(" \"{text}\"") };
    format!("ralph {verb} --name {name} {no_flag}{}{text}", quoted(id))
}
