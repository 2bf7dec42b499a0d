//! Tasks that are list items.

use super::append::{Form, Style};
use super::outline::{Checkbox, Kind, Line};
use super::sections::{self, Section};
use super::{Document, Found, details, ids, marks, spec_kit};
use crate::draft::{Draft, Switch};
use crate::source::{Edit, Source, splice};
use crate::{Error, MAX_DEPTH, Status};

/// For each line, the heading or label that makes a checkbox there a criterion or a remark.
pub fn exclusions<'a>(lines: &[Line<'a>], sections: &[Section<'a>]) -> Vec<Option<&'a str>> {
    // The label in force, and the least indentation of its items.
    let mut label: Option<(&str, usize)> = None;
    let exclusion = |line: &Line<'a>| {
        let ended = |&mut (_, least): &mut (&str, usize)| match line.kind {
            Kind::Heading => true,
            Kind::Prose => line.indent < least || (!line.is_item() && line.indent == 0),
            _ => false,
        };
        label.take_if(ended);
        if let Some(name) = details::label(line).filter(|name| sections::is_not_work(name)) {
            label = Some((name, line.indent + usize::from(line.is_item())));
        }
        label.map(|(name, _)| name).or(line.section.and_then(|index| sections[index].not_work))
    };
    lines.iter().map(exclusion).collect()
}

/// The edits for one checkbox. `cross` is `x` or `X`, as the file has it.
pub fn switch(source: &Source, checkbox: Checkbox, cross: &str) -> Switch {
    let set = |status, text| {
        Vec::from_iter((checkbox.status != status).then(|| Edit::replace(source.range_of(checkbox.inside), text)))
    };
    let skip = if checkbox.status == Status::Done { set(Status::Skipped, "-") } else { Vec::new() };
    Switch { tick: set(Status::Done, cross), reopen: set(Status::Open, " "), skip, plain: checkbox.inside == " " }
}

/// The marks of an item that has no checkbox: on its line, and after `Status:` right under it.
fn marks_of(document: &Document, index: usize) -> Vec<marks::Mark> {
    let (source, lines) = (document.source, &document.outline.lines);
    if lines[index].checkbox.is_some() {
        return Vec::new();
    }
    let under = lines[index + 1..].iter().take_while(|line| line.kind == Kind::Blank || line.indent >= 2);
    let stated = under
        .filter(|line| line.kind == Kind::Prose)
        .map(|line| marks::in_status_line(source, line))
        .find(|marks| !marks.is_empty());
    marks::in_title(source, lines[index].content).into_iter().chain(stated.into_iter().flatten()).collect()
}

/// In a file with no checkboxes: the outermost items of its lists of work, if some carry a mark, as `- [DONE] x` does.
pub fn tagged(document: &Document) -> Vec<usize> {
    let (lines, headings) = (&document.outline.lines, &document.outline.headings);
    let items: Vec<usize> = (0..lines.len())
        .filter(|&index| lines[index].is_item() && lines[index].indent < 2 && document.excluded[index].is_none())
        .filter(|&index| !lines[index].content.is_empty())
        .collect();
    let is_plan = |text: &str| sections::announces_work(text) || text.to_lowercase().contains("plan");
    let (mut tagged, mut any_marked) = (Vec::new(), false);
    for list in items.chunk_by(|&a, &b| lines[a].section == lines[b].section) {
        let section = lines[list[0]].section;
        let heading = section.map_or("", |index| headings[index].text);
        let marks: Vec<_> = list.iter().flat_map(|&index| marks_of(document, index)).collect();
        // Ticks decorate all sorts of lists, so they count only where the headings speak of a plan.
        let in_plan =
            section.is_none() || document.outline.ancestors(section).any(|index| is_plan(headings[index].text));
        let marked = marks.iter().any(|mark| in_plan || mark.form == marks::Form::Word);
        if !sections::is_about_the_plan(heading) && (marked || sections::announces_work(heading)) {
            tagged.extend(list);
            any_marked |= marked;
        }
    }
    if any_marked { tagged } else { Vec::new() }
}

/// Reads the items on the lines `tasks`, which are in order.
pub fn read(document: &Document, tasks: &[usize]) -> Result<Found, Error> {
    let (source, lines) = (document.source, &document.outline.lines);
    crate::limits::check_count(source, tasks.len())?;
    let Nesting { parents, bodies, owned } = nest(document, tasks)?;
    let marks: Vec<_> = tasks.iter().map(|&index| marks_of(document, index)).collect();
    let mut convention = marks::Convention::default();
    marks.iter().flatten().for_each(|mark| convention.learn(source, mark));

    let (mut drafts, mut titles) = (Vec::with_capacity(tasks.len()), Vec::with_capacity(tasks.len()));
    for (((&index, parent), marks), body) in tasks.iter().zip(parents).zip(&marks).zip(&bodies) {
        let line = &lines[index];
        let content = source.range_of(line.content);
        let mut draft = Draft { at: source.range_of(line.text.trim_start()).start, parent, ..Draft::default() };
        (draft.task.status, draft.switch) = match (line.checkbox, Status::of_all(marks.iter().map(|mark| mark.status)))
        {
            (Some(checkbox), _) => (checkbox.status, switch(source, checkbox, document.cross)),
            (None, Some(status)) => (status, convention.switch(source, marks, true)),
            (None, None) => (document.section(line.section).status, convention.first_mark(content.end)),
        };
        let cuts = marks::cuts(marks);
        details::read(source, &mut draft, body.iter().map(|&index| &lines[index]), &cuts);
        let unmarked = splice(source.text, content, &cuts);
        let title = ids::tidy(if unmarked.trim().is_empty() { "Untitled" } else { &unmarked });
        if draft.task.title.is_empty() {
            draft.depends_on.extend(details::dependencies_in_title(&title));
        }
        titles.push(title);
        drafts.push(draft);
    }
    let id = ids::assign(&mut drafts, &titles, false);
    spec_kit::group(source, &mut drafts, tasks.iter().map(|&index| lines[index].section));
    document.inherit(&mut drafts, tasks.iter().map(|&index| lines[index].section));

    let outermost = tasks.iter().zip(&drafts).rfind(|(_, draft)| draft.parent.is_none());
    let style = outermost.map(|(&index, _)| {
        let last =
            owned.iter().zip(lines).rposition(|(&owned, line)| owned && line.kind != Kind::Blank).unwrap_or(index);
        let section = document.section(lines[index].section);
        let tagged = lines[index].checkbox.is_none();
        let apart = section.status != Status::Open
            || section.priority.is_some()
            || section.category.is_some()
            || section.not_work.is_some();
        let margin = &lines[index].text[..lines[index].text.len() - lines[index].text.trim_start().len()];
        let form = Form::Item { margin: margin.to_owned(), bullet: lines[index].bullet.to_owned(), tagged, apart };
        Style { at: source.range_of(lines[last].text).end, form, id, cross: document.cross.to_owned() }
    });
    Ok(Found { drafts, owned, style })
}

struct Nesting {
    parents: Vec<Option<usize>>,
    /// The lines under each task that are not under a task nested in it.
    bodies: Vec<Vec<usize>>,
    /// Whether each line belongs to some task.
    owned: Vec<bool>,
}

fn nest(document: &Document, tasks: &[usize]) -> Result<Nesting, Error> {
    let lines = &document.outline.lines;
    let mut nesting =
        Nesting { parents: Vec::new(), bodies: vec![Vec::new(); tasks.len()], owned: vec![false; lines.len()] };
    let mut open: Vec<usize> = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        // Wrapped text need not be indented, but a label starts something new.
        let runs_on = line.kind == Kind::Prose
            && !line.is_item()
            && index > 0
            && lines[index - 1].kind == Kind::Prose
            && line.content.starts_with(|c: char| c.is_alphanumeric() || c == '`')
            && details::label(line).is_none();
        match line.kind {
            Kind::Heading => open.clear(),
            Kind::Prose | Kind::Fence if !runs_on => {
                let step = if line.is_item() { 2 } else { 1 };
                while open.pop_if(|task| line.indent < lines[tasks[*task]].indent + step).is_some() {}
            }
            _ => {}
        }
        if tasks.get(nesting.parents.len()) == Some(&index) {
            let parent = open.last().copied();
            open.push(nesting.parents.len());
            nesting.parents.push(parent);
            if open.len() > MAX_DEPTH {
                return Err(document.source.too_deep(document.source.range_of(line.content).start));
            }
        } else if let Some(&task) = open.last() {
            nesting.bodies[task].push(index);
        }
        nesting.owned[index] = !open.is_empty();
    }
    Ok(nesting)
}
