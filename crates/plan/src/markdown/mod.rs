//! Plans in Markdown: decides whether the tasks are checkboxes, headings or JSON, and reads them so.

mod append;
mod checklist;
mod details;
mod fenced;
mod headings;
mod ids;
mod marks;
mod notes;
mod outline;
mod sections;
mod spec_kit;
mod stories;

pub use append::Style;

use crate::data::{self, Embedded};
use crate::draft::{self, Draft, Reading};
use crate::source::{Edit, Source};
use crate::words::{clip, count};
use crate::{Error, Status, error};
use headings::{Candidate, Name};
use outline::Outline;
use sections::Section;

const CHECKLIST: &str = "checklist";
const ALL_BOXES: &str = "all-boxes";
const HEADINGS: &str = "headings";
const PHASES: &str = "phases";
const JSON: &str = "json";

struct Document<'s, 'a> {
    source: &'s Source<'a>,
    outline: Outline<'a>,
    sections: Vec<Section<'a>>,
    /// For each line, the heading or label that makes a checkbox there something other than a task.
    excluded: Vec<Option<&'a str>>,
    /// What the file puts in a ticked box.
    cross: &'a str,
}

/// The tasks of one reading.
struct Found {
    drafts: Vec<Draft>,
    /// Whether each line belongs to a task.
    owned: Vec<bool>,
    style: Option<Style>,
}

#[derive(Clone, Copy, PartialEq)]
enum Tasks {
    Checkboxes,
    Headings,
    Either,
}

pub fn read(source: &Source, choice: Option<&str>) -> Result<Reading, Error> {
    let choice = choice.map(str::to_lowercase);
    let choice = choice.as_deref();
    let whole = source.text[source.body()].trim();
    if outline::starts_json(whole) && whole.ends_with([']', '}']) && !whole.contains("\n#") {
        return data::read_json(source, choice);
    }
    let document = Document::new(source, choice == Some(ALL_BOXES));
    let lines = &document.outline.lines;
    let boxes: Vec<usize> =
        (0..lines.len()).filter(|&at| lines[at].live_checkbox().is_some() && document.excluded[at].is_none()).collect();
    let phases = if choice == Some(PHASES) { headings::phases(&document) } else { Vec::new() };
    // In JSON, `phases` is the key of a list.
    let by_phases = !phases.is_empty();
    let family = if by_phases { phases } else { headings::family(&document) };
    let by_default = document.decide(&boxes, &family);
    let as_boxes = || (CHECKLIST, format!("the {}", count(boxes.len(), "checkbox")));

    let tasks = match choice {
        Some(CHECKLIST | ALL_BOXES) => Tasks::Checkboxes,
        Some(HEADINGS) => Tasks::Headings,
        _ if by_phases => Tasks::Headings,
        _ => {
            let mut fenced = fenced::find(&document, false);
            if choice.is_some() && fenced.pieces.is_empty() {
                fenced = fenced::find(&document, true);
            }
            let nothing_else = boxes.is_empty()
                && family.is_empty()
                && fenced.pieces.is_empty()
                && headings::phases(&document).is_empty();
            if let Some(error) = fenced.broken.or(fenced.doubtful.filter(|_| nothing_else)) {
                return Err(error);
            }
            if !fenced.pieces.is_empty() {
                let json = Embedded::read(source, fenced.pieces, choice.filter(|choice| *choice != JSON))?;
                if choice.is_none() && by_default != Tasks::Headings && document.any_open(boxes.iter()) {
                    let as_json = (JSON, format!("the {} in JSON", count(json.drafts.len(), "task")));
                    return Err(error::ambiguous(source.path, &[as_json, as_boxes()]));
                }
                return Ok(document.around_json(json, &fenced.lines, &family, by_default));
            }
            if let Some(choice) = choice {
                return Err(error::unknown_reading(source.path, choice, &[CHECKLIST, ALL_BOXES, HEADINGS]));
            }
            let mut reading = document.read(by_default, &boxes, &family)?;
            let sample =
                |line| format!("Left out the JSON on line {} as an example (`--read-as {JSON}` takes it).", line + 1);
            reading.left_out.extend(fenced.samples.into_iter().take(5).map(sample));
            return Ok(reading);
        }
    };
    document.read(tasks, &boxes, &family)
}

/// The edits that give a checkbox to each outermost item of a numbered list or, if there is none, of any list.
pub fn missing_boxes(source: &Source) -> Vec<Edit> {
    let document = Document::new(source, false);
    let lines = document.outline.lines.iter().zip(&document.excluded).filter(|(_, excluded)| excluded.is_none());
    let items = lines.map(|(line, _)| line).filter(|line| line.is_item() && line.checkbox.is_none());
    let (numbered, others): (Vec<_>, Vec<_>) = (items.filter(|line| line.indent < 2 && !line.content.is_empty()))
        .partition(|line| line.bullet.starts_with(|c: char| c.is_ascii_digit()));
    let items = if numbered.is_empty() { others } else { numbered };
    items.iter().map(|line| Edit::insert(source.range_of(line.content).start, "[ ] ")).collect()
}

impl<'s, 'a> Document<'s, 'a> {
    fn new(source: &'s Source<'a>, all_boxes: bool) -> Self {
        let outline = Outline::new(source);
        let sections = sections::sections(&outline);
        let excluded =
            if all_boxes { vec![None; outline.lines.len()] } else { checklist::exclusions(&outline.lines, &sections) };
        let mut ticked = outline.lines.iter().filter_map(|line| line.live_checkbox());
        let cross =
            ticked.find(|checkbox| checkbox.status == Status::Done).map_or("x", |checkbox| checkbox.inside.trim());
        Self { source, outline, sections, excluded, cross }
    }

    fn section(&self, heading: Option<usize>) -> Section<'a> {
        heading.map(|index| self.sections[index]).unwrap_or_default()
    }

    fn any_open<'i>(&self, boxes: impl Iterator<Item = &'i usize>) -> bool {
        boxes.filter_map(|&at| self.outline.lines[at].checkbox).any(|checkbox| checkbox.status == Status::Open)
    }

    /// Whether each line stands under one of these headings.
    fn under(&self, family: &[Candidate]) -> Vec<bool> {
        let mut under = vec![false; self.outline.lines.len()];
        family.iter().for_each(|found| under[self.outline.headings[found.heading].lines.clone()].fill(true));
        under
    }

    /// Decides whether the tasks are the checkboxes or the headings. No tick that Ralph makes may change the answer.
    fn decide(&self, boxes: &[usize], family: &[Candidate]) -> Tasks {
        let any = |test: fn(&Candidate) -> bool| family.iter().any(test);
        if family.is_empty() || boxes.is_empty() {
            return if family.is_empty() { Tasks::Checkboxes } else { Tasks::Headings };
        }
        let has_id = |&&at: &&usize| {
            ids::Prefix::of(self.outline.lines[at].content).is_some_and(|id| id.is_padded() && id.letters() != "AC")
        };
        if !any(|found| found.name >= Name::Task) || boxes.iter().filter(has_id).count() * 2 > boxes.len() {
            return Tasks::Checkboxes;
        }
        let under = self.under(family);
        let (inside, outside): (Vec<usize>, Vec<usize>) = boxes.iter().partition(|&&at| under[at]);
        let has_criteria = any(|found| found.has_criteria);
        let stories = any(|found| found.name == Name::Story);
        if stories && (has_criteria || !inside.is_empty()) {
            Tasks::Headings
        } else if !has_criteria && !any(Candidate::is_marked) {
            let apart = inside.is_empty() && family.iter().filter(|found| found.is_called_task()).count() > 1;
            if apart { Tasks::Either } else { Tasks::Checkboxes }
        } else if self.any_open(outside.iter()) || (!inside.is_empty() && !has_criteria) {
            Tasks::Either
        } else {
            Tasks::Headings
        }
    }

    fn read(&self, tasks: Tasks, boxes: &[usize], family: &[Candidate]) -> Result<Reading, Error> {
        let (found, read_as) = match tasks {
            Tasks::Either => {
                let as_headings = (HEADINGS, format!("the {}", count(family.len(), "task heading")));
                let as_boxes = (CHECKLIST, format!("the {}", count(boxes.len(), "checkbox")));
                return Err(error::ambiguous(self.source.path, &[as_headings, as_boxes]));
            }
            Tasks::Headings => {
                crate::limits::check_count(self.source, family.len())?;
                (stories::read(self, family), "a task for each heading, done by its mark or else its boxes")
            }
            Tasks::Checkboxes if boxes.is_empty() => {
                (checklist::read(self, &checklist::tagged(self))?, "a task for each list item, done by its tag")
            }
            Tasks::Checkboxes => (checklist::read(self, boxes)?, "a task for each checkbox"),
        };
        let mut reading = Reading {
            drafts: found.drafts,
            style: found.style.map(draft::Style::Markdown),
            read_as: format!("Markdown, {read_as}"),
            left_out: notes::left_out(self, &found.owned),
            doubts: Vec::from_iter(notes::stray_boxes(self, &found.owned)),
            ..Reading::default()
        };
        if tasks == Tasks::Checkboxes {
            let has_box = |found: &&Candidate| {
                let lines = &self.outline.headings[found.heading].lines;
                boxes.get(boxes.partition_point(|&at| at < lines.start)).is_some_and(|at| lines.contains(at))
            };
            let bare = family.iter().filter(|found| found.name >= Name::Task && !has_box(found)).count();
            reading.left_out.extend((bare > 0).then(|| left_out_headings(bare)));
        }
        if tasks == Tasks::Headings {
            let beside = headings::beside_phases(self, family);
            let sentence = |title: &String| format!("Left out the heading {title:?}: it is no phase and has no state.");
            reading.left_out.extend(beside.iter().take(10).map(sentence));
        }
        let phases = if reading.drafts.is_empty() { headings::phases(self).len() } else { 0 };
        reading.left_out.extend((phases > 0).then(|| {
            format!("Left out {} with no state (`--read-as {PHASES}` takes them).", count(phases, "phase heading"))
        }));
        notes::read(self, &found.owned, &mut reading);
        Ok(reading)
    }

    /// Adds the prose around JSON tasks, without stories that say the same tasks again.
    fn around_json(
        &self,
        mut reading: Reading,
        json: &[std::ops::Range<usize>],
        family: &[Candidate],
        tasks: Tasks,
    ) -> Reading {
        let named = tasks == Tasks::Headings && family.iter().any(|found| found.name >= Name::Task);
        let mut owned = self.under(if named { family } else { &[] });
        json.iter().for_each(|lines| owned[lines.clone()].fill(true));
        reading.left_out.extend(named.then(|| left_out_headings(family.len())));
        reading.left_out.extend(notes::left_out(self, &owned));
        reading.doubts.extend(notes::stray_boxes(self, &owned));
        notes::read(self, &owned, &mut reading);
        reading
    }

    /// Gives tasks the category and priority of their parents and sections, unless they have their own.
    fn inherit(
        &self,
        drafts: &mut [Draft],
        sections: impl DoubleEndedIterator<Item = Option<usize>> + ExactSizeIterator,
    ) {
        const MEDIUM: f64 = 2.0;
        for index in 0..drafts.len() {
            let from_parent = drafts[index].parent.and_then(|parent| drafts[parent].task.priority);
            drafts[index].task.priority = drafts[index].task.priority.or(from_parent);
        }
        // "Setup" above "High priority" keeps its place, where having no priority would send it to the end.
        let mut next: Option<f64> = None;
        for (draft, heading) in drafts.iter_mut().zip(sections).rev() {
            let section = self.section(heading);
            let task = &mut draft.task;
            task.category = task.category.take().or(section.category.map(|text| ids::tidy(clip(text))));
            task.priority = task.priority.or(section.priority).or(next.map(|next| next.min(MEDIUM)));
            next = section.priority.or(next);
        }
    }
}

fn left_out_headings(number: usize) -> String {
    format!("Left out {} (`--read-as {HEADINGS}` takes them).", count(number, "task heading"))
}
