//! What a Markdown plan says outside its tasks.

use super::outline::{Kind, Line, split_checkbox};
use super::{Document, details, marks};
use crate::draft::{Note, Reading};
use crate::words;

/// Fills in the notes, the branch and the plan-wide checks from the lines that are not `owned` by a task.
pub fn read(document: &Document, owned: &[bool], reading: &mut Reading) {
    let outline = &document.outline;
    let free: Vec<_> = outline.lines.iter().enumerate().filter(|(index, _)| !owned[*index]).collect();
    for section in free.chunk_by(|a, b| a.1.section == b.1.section) {
        let mut text: Vec<&str> = Vec::new();
        for &(index, line) in section {
            let pair =
                details::key_value(line.content).filter(|(_, value)| line.kind == Kind::Prose && !value.is_empty());
            match pair.map(|(key, value)| (words::fold(key), value)) {
                Some((key, value)) if key == "branchname" => {
                    reading.branch = details::literals(value).into_iter().next()
                }
                Some((key, value)) if words::is_verify_command(&key) => reading.checks.extend(details::literals(value)),
                _ if line.kind == Kind::Hidden => {}
                _ if line.live_checkbox().is_some() && document.excluded[index].is_none() => {}
                _ if line.kind == Kind::Code
                    || line.text.contains(char::is_alphanumeric)
                    || line.kind == Kind::Fence =>
                {
                    text.push(line.text.trim_end())
                }
                _ if text.last().is_some_and(|last| !last.is_empty()) => text.push(""),
                _ => {}
            }
        }
        let heading = section[0].1.section;
        let is_title = heading.is_none_or(|index| index == 0 && outline.headings[0].level == 1);
        let written = text.iter().filter(|line| !line.is_empty()).count();
        if written > usize::from(!is_title) {
            let named = outline
                .ancestors(heading)
                .take(2)
                .any(|index| index > 0 && words::is_essential(&words::fold(outline.headings[index].text)));
            reading.notes.push(Note { text: text.join("\n"), essential: is_title || named });
        }
    }
}

/// A sentence for each kind of checkbox that is not `owned` by a task.
pub fn left_out(document: &Document, owned: &[bool]) -> Vec<String> {
    const MOST: usize = 20;
    // Where they are and what to do about it, the first line, and how many.
    let mut kinds: Vec<(String, usize, usize)> = Vec::new();
    for (index, line) in document.outline.lines.iter().enumerate().filter(|(index, _)| !owned[*index]) {
        let quoted = || {
            line.content.starts_with('>')
                && split_checkbox(line.content.trim_start_matches(['>', ' ', '-', '*'])).is_some()
        };
        let place = match (line.kind, document.excluded[index]) {
            _ if line.checkbox.is_none() && !quoted() => continue,
            (Kind::Code | Kind::Fence, _) => "in code fences".to_owned(),
            (Kind::Hidden, _) => "in comments".to_owned(),
            _ if line.checkbox.is_none() => "in quotations".to_owned(),
            _ if line.content.is_empty() => "with no text".to_owned(),
            (_, Some(name)) => format!("under \"{name}\" (`--read-as {}` takes them)", super::ALL_BOXES),
            (_, None) => format!("outside the tasks (`--read-as {}` takes them)", super::CHECKLIST),
        };
        let place =
            if kinds.len() < MOST || kinds.iter().any(|kind| kind.0 == place) { place } else { "elsewhere".to_owned() };
        match kinds.iter_mut().find(|kind| kind.0 == place) {
            Some(kind) => kind.2 += 1,
            None => kinds.push((place, index + 1, 1)),
        }
    }
    let sentence =
        |(place, line, number)| format!("Left out {} {place}, from line {line}.", words::count(number, "checkbox"));
    let is_open = |cell: &str| {
        words::status(cell) == Some(crate::Status::Open) && !["no", "false"].contains(&&*words::fold(cell))
    };
    let mut lines = document.outline.lines.iter().zip(owned);
    let row = lines.position(|(line, owned)| {
        !owned && line.kind == Kind::Prose && line.text.starts_with('|') && line.text.split('|').any(is_open)
    });
    let table =
        row.map(|index| format!("Left out a table with open work in it, from line {}: rows are not tasks.", index + 1));
    kinds.into_iter().map(sentence).chain(table).collect()
}

/// A sentence about the lines that hold an open box where no reader looks for one, as behind a terminal's colour code.
pub fn stray_boxes(document: &Document, owned: &[bool]) -> Option<String> {
    const MOST: usize = 10;
    let is_stray = |(index, line): &(usize, &Line)| {
        let is_free = line.kind == Kind::Prose || line.kind == Kind::Heading && !owned[*index];
        // Within backticks, a box is being spoken of.
        let has_box = || line.text.split('`').step_by(2).any(|prose| prose.contains("[ ]"));
        let is_told = line.content.starts_with('>') && !owned[*index];
        is_free && line.checkbox.is_none() && !is_told && has_box() && !marks::says_status(line.text)
    };
    let strays: Vec<_> = document.outline.lines.iter().enumerate().filter(is_stray).collect();
    let numbers: Vec<_> = strays.iter().take(MOST).map(|(index, _)| (index + 1).to_string()).collect();
    let remedy = match strays.iter().any(|(_, line)| line.text.contains('\x1b')) {
        true => "Take the terminal's colour codes out of the file.",
        false => "A task is a line that starts with `- [ ]`.",
    };
    let (lines, more) =
        (if strays.len() == 1 { "line" } else { "lines" }, if strays.len() > MOST { ", …" } else { "" });
    (!strays.is_empty())
        .then(|| format!("An open box on {lines} {}{more} was not read as a task. {remedy}", numbers.join(", ")))
}
