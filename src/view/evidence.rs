//! What the tests showed about a task that landed.

use super::Line;
use crate::output::Tone;
use ralph_engine::{
    Grade, State,
    evidence::{Findings, Untested},
    text,
};

/// A grade's colour says whether it rests on runs.
pub fn tone(grade: Grade) -> Tone {
    if grade.is_proof() { Tone::Good } else { Tone::Warning }
}

/// The line that counts a loop's tasks by grade, if any has landed.
pub fn tally(state: &State) -> Option<Line> {
    let weakest = state.board.grades().min()?;
    Some((
        if weakest.is_proof() { Tone::Plain } else { Tone::Warning },
        format!("  grades   {}", Grade::tally(state.board.grades())),
    ))
}

/// Each kind of finding that there is: a label, and its items.
pub fn sections(findings: Option<&Findings>, unchanged: bool) -> Vec<(Tone, &'static str, Vec<String>)> {
    let none = Findings::default();
    let findings = findings.unwrap_or(&none);
    let changed = findings.changed.iter().map(|test| match test.new {
        Some(_) => test.name.clone(),
        None => format!("{} (removed)", test.name),
    });
    let hollow = findings.hollow.iter().filter(|_| findings.evidence.is_empty());
    let notes = unchanged.then(|| "No file was changed.".to_owned()).into_iter().chain(findings.notes.clone());
    let sections = [
        (Tone::Plain, "Red, then green", findings.red_to_green()),
        (Tone::Warning, "Changed tests", changed.collect()),
        (Tone::Warning, "Untested", findings.untested.iter().map(place).collect()),
        (Tone::Faint, "Shows nothing", hollow.map(|test| format!("{} {}", test.name, test.why.clause())).collect()),
        (Tone::Warning, "Note", notes.collect()),
    ];
    sections.into_iter().filter(|(.., items)| !items.is_empty()).collect()
}

/// A line for each of the [`sections`], with its first few items.
pub fn lines(findings: Option<&Findings>, unchanged: bool) -> impl Iterator<Item = Line> + use<> {
    let line = |(tone, label, items): (_, _, Vec<_>)| (tone, format!("    {label}: {}", text::some_of(items)));
    sections(findings, unchanged).into_iter().map(line)
}

fn place(Untested { path, start, end }: &Untested) -> String {
    if start == end { format!("{}:{start}", path.display()) } else { format!("{}:{start}-{end}", path.display()) }
}
