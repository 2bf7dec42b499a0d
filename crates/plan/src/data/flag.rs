//! Reads a task's flags, and works out the edits that change them.

use super::node::{Entry, Node, Value};
use super::write::{Layout, quote};
use crate::Status;
use crate::draft::Switch;
use crate::source::{Edit, Source};
use crate::words::{self, Field, Vocabulary};

/// What an entry says about its task, if it is a flag.
pub fn reading(entry: &Entry) -> Option<Status> {
    let field = entry.field.filter(|field| matches!(field, Field::Flag | Field::Status | Field::Skip))?;
    if matches!(entry.node.value, Value::List(_) | Value::Map(_)) {
        return None;
    }
    let text = entry.node.text().unwrap_or_default();
    let known = || match text {
        "true" | "1" | "y" | "Y" | "x" | "X" | "on" => Some(Status::Done),
        "false" | "0" | "n" | "N" | "" | "off" => Some(Status::Open),
        _ => words::status(text),
    };
    let is_date = || text.get(..4).is_some_and(|year| year.parse::<u16>().is_ok()) && text[4..].starts_with('-');
    match field {
        // Text in place of true is the reason for the skip.
        Field::Skip => Some(if known() == Some(Status::Open) { Status::Open } else { Status::Skipped }),
        Field::Flag if is_date() => Some(Status::Done),
        // A sentence under `done` says when the task is done, not whether.
        Field::Flag => known().or((!text.contains(' ')).then_some(Status::Open)),
        _ => {
            let before_remark = || words::status(text.split(['(', ',', ':', '—']).next()?.split(" - ").next()?);
            Some(words::status(text).or_else(before_remark).unwrap_or_default())
        }
    }
}

/// The entries that say whether a task is done.
pub fn flags<'n, 'a>(node: &'n Node<'a>) -> impl Iterator<Item = (&'n Entry<'a>, Status)> {
    // Beside `status`, `state` is about something else.
    let has_status = node.entries().iter().any(|entry| entry.folded == "status");
    let entries = node.entries().iter().filter(move |entry| !(has_status && entry.folded == "state"));
    entries.filter_map(|entry| Some((entry, reading(entry)?)))
}

pub fn has_boolean(node: &Node) -> bool {
    flags(node).any(|(entry, _)| entry.field == Some(Field::Flag))
}

pub fn has_flag(node: &Node) -> bool {
    flags(node).any(|(entry, _)| entry.field != Some(Field::Skip))
}

/// A skip outranks every other flag. After that a true-or-false flag outranks a state word, because other loop tools
/// change only the flag.
pub fn status(node: &Node) -> Status {
    let of = |field| Status::of_all(flags(node).filter(|(entry, _)| entry.field == Some(field)).map(|flag| flag.1));
    if flags(node).any(|(_, status)| status == Status::Skipped) {
        return Status::Skipped;
    }
    of(Field::Flag).or_else(|| of(Field::Status)).unwrap_or_default()
}

/// How one file marks its tasks.
#[derive(Debug, Clone, Default)]
pub struct Convention {
    pub boolean_key: Option<String>,
    pub status_key: Option<String>,
    pub vocabulary: Vocabulary,
}

impl Convention {
    pub fn learn(&mut self, node: &Node) {
        for (entry, _) in flags(node) {
            if entry.field == Some(Field::Flag) {
                self.boolean_key.get_or_insert_with(|| entry.key.to_string());
            } else if entry.field == Some(Field::Status) {
                self.status_key.get_or_insert_with(|| entry.key.to_string());
                self.vocabulary.learn(entry.node.text().unwrap_or_default());
            }
        }
    }

    /// The keys and values that mark a task that has no flag yet, the deciding one first.
    pub fn fresh(&self, done: bool) -> Vec<(&str, String)> {
        let default = self.status_key.is_none().then_some("passes");
        let boolean = self.boolean_key.as_deref().or(default).map(|key| (key, done.to_string()));
        let model = self.vocabulary.open.as_ref().or(self.vocabulary.done.as_ref()).map_or("", String::as_str);
        let word = self.status_key.as_deref().map(|key| (key, quote(&self.vocabulary.word(done, model))));
        boolean.into_iter().chain(word).collect()
    }

    pub fn describe(&self) -> String {
        match (&self.boolean_key, &self.status_key) {
            (Some(key), _) => format!("done when `{key}` is true"),
            (None, Some(key)) => format!("done when `{key}` is a word such as {}", self.fresh(true)[0].1),
            (None, None) => "with no flags yet: a tick adds `passes`".to_owned(),
        }
    }

    pub fn switch(&self, source: &Source, node: &Node, status: Status) -> Switch {
        let edits = |done| self.edits(source, node, done);
        let tick = if status == Status::Done { Vec::new() } else { edits(true) };
        let plain = matches!(&tick[..], [only] if &source.text[only.range.clone()] == "false" && only.text == "true");
        let skip = if status == Status::Done { self.skip(source, node) } else { Vec::new() };
        Switch { tick, reopen: if status == Status::Open { Vec::new() } else { edits(false) }, skip, plain }
    }

    /// A state word says so where there is one, and else a flag of its own. Other tools must not see the task as done.
    fn skip(&self, source: &Source, node: &Node) -> Vec<Edit> {
        let (mut edits, mut is_said) = (Vec::new(), false);
        for (entry, status) in flags(node) {
            if entry.field == Some(Field::Status) {
                let word = words::in_case_of(entry.node.text().unwrap_or_default(), "skipped");
                edits.push(write(source, node, entry, word));
            } else if entry.field == Some(Field::Skip) || status != Status::Open {
                edits.push(self.set(source, node, entry, entry.field == Some(Field::Skip)));
            }
            is_said |= entry.field != Some(Field::Flag);
        }
        edits.extend((!is_said).then(|| Layout::of(source, node).add_entry("skipped", "true")));
        edits
    }

    /// Every flag that disagrees is changed, so that a file with two keeps them in step.
    fn edits(&self, source: &Source, node: &Node, done: bool) -> Vec<Edit> {
        let mut edits = Vec::new();
        for (entry, status) in flags(node) {
            let done = done && entry.field != Some(Field::Skip);
            if status != if done { Status::Done } else { Status::Open } {
                edits.push(self.set(source, node, entry, done));
            }
        }
        if done && !has_flag(node) {
            let (key, value) = self.fresh(true).swap_remove(0);
            edits.push(match node.text().filter(|_| !node.is_map()) {
                Some(title) => {
                    let object = format!("{{\"title\": {}, {}: {value}}}", quote(title), quote(key));
                    Edit::replace(node.range.clone(), object)
                }
                None => Layout::of(source, node).add_entry(key, &value),
            });
        }
        edits
    }

    fn set(&self, source: &Source, node: &Node, entry: &Entry, done: bool) -> Edit {
        let current = entry.node.text().unwrap_or_default();
        let word = match entry.field {
            Some(Field::Status) => self.vocabulary.word(done, current),
            _ => words::counterpart(current, done, if done { "true" } else { "false" }),
        };
        write(source, node, entry, word)
    }
}

/// Gives an entry a new value, quoted as the old one is.
fn write(source: &Source, node: &Node, entry: &Entry, word: String) -> Edit {
    let written = &source.text[entry.node.range.clone()];
    let value = match written.chars().next() {
        Some('\'') => format!("'{}'", word.replace('\'', "''")),
        Some('"') => quote(&word),
        _ if entry.field != Some(Field::Status) => word,
        _ if node.block && word.chars().all(|c| c.is_alphanumeric() || " _-✅".contains(c)) => word,
        _ => quote(&word),
    };
    if entry.merged {
        return Layout::of(source, node).add_entry(&entry.key, &value);
    }
    Edit::replace(entry.node.range.clone(), if written.is_empty() { format!(" {value}") } else { value })
}
