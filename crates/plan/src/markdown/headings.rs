//! Finds the headings that could be tasks.

use super::ids::{self, Prefix};
use super::marks::{self, Mark};
use super::outline::{Kind, Line};
use super::sections::{announces_work, is_phase, is_section};
use super::{Document, details};
use crate::source::splice;
use crate::words;
use std::collections::HashSet;

/// A heading, with the signs that it is a task.
pub struct Candidate {
    pub heading: usize,
    pub title: String,
    pub marks: Vec<Mark>,
    /// The line right under it, when that is where tags would go.
    pub tag_line: Option<usize>,
    pub name: Name,
    /// Whether checkboxes stand under it as acceptance criteria.
    pub has_criteria: bool,
    /// Whether it starts with the keys by which Ralph gives an added task an unusual id or title.
    keyed: bool,
}

/// How a heading starts.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Name {
    Plain,
    /// "3. Upload".
    Numbered,
    /// "Task 3", "CP-1", or a checkbox.
    Task,
    /// "US-001", "Story 3".
    Story,
}

impl Candidate {
    pub fn is_marked(&self) -> bool {
        !self.marks.is_empty()
    }

    pub fn is_called_task(&self) -> bool {
        self.name == Name::Task && words::fold(&self.title).starts_with("task")
    }

    /// Whether it is a task even among phases.
    fn is_in_series(&self) -> bool {
        is_phase(&self.title) || self.name != Name::Plain || self.has_state() || self.keyed
    }

    fn has_state(&self) -> bool {
        self.is_marked() || self.has_criteria
    }
}

fn candidate(document: &Document, index: usize) -> Option<Candidate> {
    let (source, outline) = (document.source, &document.outline);
    let heading = &outline.headings[index];
    let mut marks = marks::in_title(source, heading.text);
    let title = ids::tidy(&splice(source.text, source.range_of(heading.text), &marks::cuts(&marks)));
    let name = name(&title, &marks);
    let is_key = |line: &Line| line.text.starts_with("- title: \"") || line.text.starts_with("- id: \"");
    let keyed = outline.lines[heading.lines.start + 1..heading.lines.end]
        .iter()
        .find(|line| line.kind != Kind::Blank)
        .is_some_and(is_key);
    let is_other = document.sections[index].not_work.is_some() || (name == Name::Plain && is_section(&title));
    if title.is_empty() || (is_other && !keyed) {
        return None;
    }
    // Its own text ends at the first heading below it, unless that one only introduces its criteria.
    let own = (heading.lines.start + 1..heading.lines.end).take_while(|&line| {
        let section = outline.lines[line].section;
        section == Some(index) || document.section(section).not_work.is_some()
    });
    let mut has_criteria = false;
    let (mut first, mut stated) = (None, false);
    for at in own.filter(|&at| !matches!(outline.lines[at].kind, Kind::Blank | Kind::Hidden)) {
        let line = &outline.lines[at];
        first = first.or(Some(at));
        has_criteria |= line.live_checkbox().is_some() && document.excluded[at].is_some();
        let is_criterion = document.excluded[at].is_some() && line.is_item() && !line.content.starts_with("**");
        if !stated && !is_criterion && line.kind == Kind::Prose && line.checkbox.is_none() && line.indent < 4 {
            let found = marks::in_status_line(source, line);
            stated = !found.is_empty();
            marks.extend(found);
        }
    }
    let says_the_task = |line: &Line| {
        let key = details::key_value(line.content).map(|(key, _)| words::fold(key));
        line.kind == Kind::Prose
            && line.checkbox.is_none()
            && key.map_or(!line.is_item() && !line.content.starts_with('>'), |key| key == "task")
    };
    let tag_line = first.filter(|&at| says_the_task(&outline.lines[at]));
    marks.extend(tag_line.into_iter().flat_map(|at| marks::tags(source, &outline.lines[at])));
    Some(Candidate { heading: index, title, marks, tag_line, name, has_criteria, keyed })
}

fn name(title: &str, marks: &[Mark]) -> Name {
    let boxed = marks.first().is_some_and(|mark| mark.form == marks::Form::Checkbox);
    let Some(prefix) = Prefix::of(title) else { return if boxed { Name::Task } else { Name::Plain } };
    let letters = prefix.letters().to_uppercase();
    let is_story = prefix.word.is_some_and(|word| word.to_lowercase().contains("story"));
    let is_set_off = !prefix.after.trim().is_empty() || prefix.is_padded();
    match letters.as_str() {
        _ if is_story => Name::Story,
        "US" | "STORY" => Name::Story,
        _ if boxed || prefix.word.is_some() => Name::Task,
        // Requirements, decisions, questions, risks and milestones are numbered too.
        "" | "FR" | "NFR" | "REQ" | "ADR" | "AC" | "Q" | "R" | "M" => Name::Numbered,
        _ if is_set_off => Name::Task,
        _ => Name::Plain,
    }
}

/// The headings that would be the tasks, if headings are.
pub fn family(document: &Document) -> Vec<Candidate> {
    let headings = &document.outline.headings;
    let candidates = (0..headings.len()).filter_map(|index| candidate(document, index));
    let (keyed, mut family): (Vec<_>, Vec<_>) = candidates.partition(|found| found.keyed && found.name < Name::Task);
    // The file's title is no task, even with a state under it.
    let title = document.outline.title();
    family.retain(|found| found.name >= Name::Task || Some(found.heading) != title);
    let place = |found: &Candidate| place(document, found.heading);
    if family.iter().any(|found| found.name >= Name::Task) {
        // A heading among tasks that has a state but no id is a task that was added without one.
        let places: HashSet<_> = family.iter().filter(|found| found.name >= Name::Task).map(place).collect();
        family.retain(|found| found.name >= Name::Task || (found.has_state() && places.contains(&place(found))));
    } else {
        let numbered = family.iter().any(|found| found.name == Name::Numbered && found.is_marked());
        family.retain(|found| !numbered || found.name == Name::Numbered || found.is_marked());
        let shown = |found: &&Candidate| {
            if numbered { found.name == Name::Numbered && found.is_marked() } else { found.has_state() }
        };
        let levels: HashSet<_> = family.iter().filter(shown).map(|found| place(found).1).collect();
        let places: HashSet<_> = family.iter().filter(shown).map(place).collect();
        // Open tasks often have no mark, and stand apart from the finished ones.
        let is_work = |found: &Candidate| {
            found.name == Name::Numbered || place(found).0.is_some_and(|parent| announces_work(headings[parent].text))
        };
        family.retain(|found| places.contains(&place(found)) || (levels.contains(&place(found).1) && is_work(found)));
    }
    family.extend(keyed);
    family.sort_by_key(|found| found.heading);
    // Beside "Phase 1" and "Phase 2", a bare "Rollback" or "Timeline" is about them, and no more work.
    let phased = places_of_phases(document, &family);
    family.retain(|found| found.is_in_series() || !phased.contains(&place(found)));
    // A heading that holds others of the family is their phase.
    let members: HashSet<_> =
        family.iter().flat_map(|found| document.outline.ancestors(headings[found.heading].parent)).collect();
    family.retain(|found| !members.contains(&found.heading));
    family
}

/// The headings such as "Phase 2", whatever is under them, and the tasks that were added beside them.
pub fn phases(document: &Document) -> Vec<Candidate> {
    let outline = &document.outline;
    let in_a_phase = |index: usize| {
        let mut above = outline.ancestors(outline.headings[index].parent).filter(|&at| Some(at) != outline.title());
        above.any(|at| is_phase(outline.headings[at].text))
    };
    let outermost = (0..outline.headings.len()).filter(|&index| Some(index) != outline.title() && !in_a_phase(index));
    let mut family: Vec<_> = outermost.filter_map(|index| candidate(document, index)).collect();
    let phased = places_of_phases(document, &family);
    family.retain(|found| found.is_in_series() && phased.contains(&place(document, found.heading)));
    family
}

/// The titles of the headings that [`family`] passes over for standing beside phases.
pub fn beside_phases(document: &Document, family: &[Candidate]) -> Vec<String> {
    let phased = places_of_phases(document, family);
    let beside = (0..document.outline.headings.len()).filter(|&index| phased.contains(&place(document, index)));
    beside.filter_map(|index| candidate(document, index)).filter(|c| !c.is_in_series()).map(|c| c.title).collect()
}

/// A heading's parent and level, which its siblings share.
type Place = (Option<usize>, usize);

fn place(document: &Document, heading: usize) -> Place {
    let heading = &document.outline.headings[heading];
    (heading.parent, heading.level)
}

fn places_of_phases(document: &Document, family: &[Candidate]) -> HashSet<Place> {
    family.iter().filter(|found| is_phase(&found.title)).map(|found| place(document, found.heading)).collect()
}
