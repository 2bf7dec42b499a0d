//! Writes keys and tasks the way the file already does.

use super::fields;
use super::flag::Convention;
use super::keys::{KeyValue, keys};
use super::node::{Node, Value};
use crate::draft::Slot;
use crate::source::{Edit, Source};
use crate::words::{self, Field};
use crate::{Status, Task};

/// A string that JSON and YAML read alike. YAML forbids some characters that JSON lets stand.
pub fn quote(text: &str) -> String {
    let mut quoted = String::new();
    for c in serde_json::Value::from(text).to_string().chars() {
        match c {
            '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
                quoted.push_str(&format!("\\u{:04x}", u32::from(c)));
            }
            _ => quoted.push(c),
        }
    }
    quoted
}

/// How a list or object is spaced, and where it ends.
#[derive(Debug, Clone)]
pub struct Layout {
    end: usize,
    block: bool,
    empty: bool,
    /// What comes before a member, after any comma: a line end and indentation, a space, or nothing.
    lead: String,
    colon: &'static str,
}

impl Layout {
    pub fn of(source: &Source, node: &Node) -> Self {
        let entry = node.entries().iter().rfind(|entry| !entry.merged);
        let last = entry.map(|entry| entry.key_range.start..entry.node.range.end);
        let last = last.or_else(|| node.items().last().map(|item| item.range.clone()));
        let tight = entry.is_some_and(|entry| entry.key_range.end + 1 == entry.node.range.start) && !node.block;
        let colon = if tight { ":" } else { ": " };
        let start = last.as_ref().map_or(node.range.start, |last| last.start);
        let before = source.before(start);
        let lead = if node.block && node.is_map() {
            source.newline().to_owned() + &" ".repeat(before.chars().count())
        } else if node.block {
            source.newline().to_owned() + &dash(source, start)
        } else if before.trim_start().is_empty() {
            source.newline().to_owned() + before
        } else {
            if before.ends_with(' ') || (entry.is_some() && !tight) { " " } else { "" }.to_owned()
        };
        let end = match &last {
            _ if node.block => source.line_around(node.range.end).end,
            Some(last) => last.end,
            None => node.range.start + 1,
        };
        Self { end, block: node.block, empty: last.is_none(), lead, colon }
    }

    fn add(&self, member: &str) -> Edit {
        Edit::insert(self.end, format!("{}{}{member}", if self.block || self.empty { "" } else { "," }, self.lead))
    }

    pub fn add_entry(&self, key: &str, value: &str) -> Edit {
        self.add(&self.entry(key, value))
    }

    fn entry(&self, key: &str, value: &str) -> String {
        let plain = self.block && key.chars().all(|c| c.is_alphanumeric() || " _-".contains(c));
        let colon = if value.starts_with(['\r', '\n']) { ":" } else { self.colon };
        format!("{}{colon}{value}", if plain { key.to_owned() } else { quote(key) })
    }

    fn is_multiline(&self) -> bool {
        self.lead.starts_with(['\r', '\n'])
    }
}

/// The indentation and dash of the YAML list item whose value starts at an offset.
fn dash(source: &Source, value: usize) -> String {
    let mut line = source.line_around(value);
    while line.start > source.body().start && !source.text[line.clone()].trim_start().starts_with('-') {
        line = source.line_around(line.start - 1);
    }
    let text = &source.text[line];
    format!("{}- ", &text[..text.len() - text.trim_start().len()])
}

/// Where one more task goes, and how the others are written.
#[derive(Debug, Clone)]
pub struct Style {
    /// `None` when the last task is a lone object in a Markdown fence.
    pub list: Option<Layout>,
    /// Whether the tasks are a mapping from their ids.
    pub keyed: bool,
    pub task: Layout,
    pub task_end: usize,
    pub convention: Convention,
    pub spelling: Spelling,
}

/// The keys that a file's tasks use.
#[derive(Debug, Clone, Default)]
pub struct Spelling {
    keys: Vec<(Field, String)>,
    numeric_ids: bool,
    priority_words: bool,
}

impl Spelling {
    pub fn learn(&mut self, source: &Source, node: &Node) {
        for entry in node.entries() {
            let Some(field) = entry.field.filter(|&field| self.key(field).is_none()) else { continue };
            self.keys.push((field, entry.key.to_string()));
            let numeric = source.text[entry.node.range.clone()].parse::<f64>().is_ok();
            self.numeric_ids |= field == Field::Id && numeric;
            self.priority_words |=
                field == Field::Priority && entry.node.text().is_some_and(|text| text.len() > 2 && !numeric);
        }
    }

    fn key(&self, field: Field) -> Option<&str> {
        self.keys.iter().find(|(known, _)| *known == field).map(|(_, key)| key.as_str())
    }

    pub fn dependency_slot(&self, source: &Source, task: &Node) -> Slot {
        let key = self.key(Field::DependsOn).unwrap_or("dependsOn");
        let entry = task.entries().iter().find(|entry| entry.field == Some(Field::DependsOn) && !entry.merged);
        let (open, close) = match (entry.map(|entry| &entry.node), task.text()) {
            (Some(list @ Node { value: Value::List(_), .. }), _) => (Layout::of(source, list).add(""), ""),
            (Some(value), _) => {
                let names = fields::references(value).into_iter().filter(|reference| reference.must_exist);
                let names: String = names.map(|reference| self.id(&reference.name) + ", ").collect();
                let space = if value.range.is_empty() { " " } else { "" };
                (Edit::replace(value.range.clone(), format!("{space}[{names}")), "]")
            }
            (None, Some(title)) => {
                (Edit::replace(task.range.clone(), format!("{{\"title\": {}, {}: [", quote(title), quote(key))), "]}")
            }
            (None, None) => (Layout::of(source, task).add_entry(key, "["), "]"),
        };
        Slot { open, close }
    }

    pub fn id(&self, id: &str) -> String {
        let is_number = id.parse::<u32>().is_ok_and(|number| number.to_string() == id);
        if self.numeric_ids && is_number { id.to_owned() } else { quote(id) }
    }

    fn priority(&self, priority: f64) -> String {
        let word = words::PRIORITIES.iter().find(|word| self.priority_words && words::priority(word) == Some(priority));
        word.map_or_else(|| priority.to_string(), |word| quote(word))
    }
}

impl Style {
    pub fn append(&self, source: &Source, task: &Task) -> Edit {
        let newline = source.newline();
        let outer = self.list.as_ref().map_or(newline, |list| &list.lead);
        let block = self.list.as_ref().is_some_and(|list| list.block);
        let mut inner = self.task.clone();
        if block {
            let indent = outer.trim_start_matches(['\r', '\n']).len() + if self.keyed { 2 } else { 0 };
            inner = Layout { block, colon: ": ", lead: format!("{newline}{}", " ".repeat(indent)), ..inner };
        }
        let step = inner.lead.strip_prefix(outer).filter(|step| !step.is_empty()).unwrap_or("  ");
        let entries: Vec<_> =
            self.entries(task, &inner, step).into_iter().map(|(key, value)| inner.entry(key, &value)).collect();
        let object = if block {
            format!("{}{}", if self.keyed { &inner.lead } else { "" }, entries.join(&inner.lead))
        } else if inner.is_multiline() {
            let close = if outer.starts_with(['\r', '\n']) { outer } else { newline };
            format!("{{{}{}{close}}}", inner.lead, entries.join(&format!(",{}", inner.lead)))
        } else {
            format!("{{{}}}", entries.join(&format!(",{}", inner.lead)))
        };
        match &self.list {
            Some(list) if self.keyed => list.add_entry(&task.id, &object),
            Some(list) => list.add(&object),
            None => {
                let rest = source.text[self.task_end..].trim_start();
                let fenced = rest.starts_with(['`', '~']);
                let end = source.line_around(if fenced { source.range_of(rest).start } else { self.task_end }).end;
                Edit::insert(end, ["", "", "```json", &format!("[{object}]"), "```"].join(newline))
            }
        }
    }

    fn entries(&self, task: &Task, layout: &Layout, step: &str) -> Vec<(&str, String)> {
        let spelling = &self.spelling;
        let list = |items: &[String], write: &dyn Fn(&str) -> String| {
            let items: Vec<_> = items.iter().map(|item| write(item)).collect();
            let lead = format!("{}{step}", layout.lead);
            match (layout.block, layout.is_multiline()) {
                (true, _) => items.iter().map(|item| format!("{lead}- {item}")).collect(),
                (false, true) => format!("[{lead}{}{}]", items.join(&format!(",{lead}")), layout.lead),
                (false, false) => format!("[{}]", items.join(&format!(",{}", layout.lead))),
            }
        };
        // Where the others have only a description, that is the title.
        let untitled = spelling.key(Field::Title).is_none() && spelling.key(Field::Description).is_some();
        let given = keys(task).filter_map(|(field, usual, held)| {
            let value = match held {
                KeyValue::Id(id) => (!self.keyed).then(|| spelling.id(id))?,
                KeyValue::Ids(ids) => list(ids, &|id| spelling.id(id)),
                KeyValue::Text(text) => quote(text),
                KeyValue::Texts(texts) => list(texts, &quote),
                KeyValue::Priority(priority) => priority.is_finite().then(|| spelling.priority(priority))?,
                KeyValue::True => true.to_string(),
            };
            let field = match field {
                Field::Title if untitled && task.description.is_empty() => Field::Description,
                _ => field,
            };
            Some((spelling.key(field).unwrap_or(usual), value))
        });
        given.chain(self.convention.fresh(task.status == Status::Done)).collect()
    }
}
