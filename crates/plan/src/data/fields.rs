//! Turns one object into a task.

use super::flag;
use super::node::{Entry, Node, Value};
use super::shape::List;
use crate::Error;
use crate::draft::{Draft, Reference};
use crate::source::Source;
use crate::words::{self, Field};

/// The entry that names a task: its title, else its description, else a key that is used as one of them.
pub fn title<'n, 'a>(node: &'n Node<'a>) -> Option<&'n Entry<'a>> {
    const STAND_INS: &[&str] =
        &["summary", "story", "userstory", "feature", "text", "content", "label", "goal", "requirement", "prompt"];
    let stand_in =
        || node.entries().iter().find(|entry| STAND_INS.contains(&&*entry.folded) && entry.node.text().is_some());
    node.entry(Field::Title).or_else(|| node.entry(Field::Description)).or_else(stand_in)
}

/// `key` is the task's key where tasks are a mapping, and `nested` are the lists that are tasks of their own.
pub fn draft(source: &Source, key: Option<&Entry>, node: &Node, nested: &[List]) -> Result<Draft, Error> {
    let mut draft = Draft { at: key.map_or(node.range.start, |key| key.key_range.start), ..Draft::default() };
    let task = &mut draft.task;
    let id = node.entry(Field::Id);
    task.id = words::one_line(node.get(Field::Id).or(key.map(|key| &*key.key)).unwrap_or_default());
    task.status = flag::status(node);

    let any_text = || node.entries().iter().find(|entry| entry.field.is_none() && entry.node.text().is_some());
    let title = title(node).or_else(any_text);
    let named = title.and_then(|entry| entry.node.text()).or(node.text()).unwrap_or(&task.id);
    let (first, more) = named.split_once(['\n', '\r']).unwrap_or((named, ""));
    task.title = first.trim().to_owned();
    if task.title.is_empty() {
        return Err(source.error(draft.at, "this task has no title", "Give it a `title` or a `description`."));
    }

    let mut description = vec![more.trim().to_owned()];
    let mut extras = Vec::new();
    let is = |entry: &Entry, other: Option<&Entry>| other.is_some_and(|other| std::ptr::eq(entry, other));
    for entry in node.entries() {
        if is(entry, title) || is(entry, id) || nested.iter().any(|list| is(entry, list.entry)) {
            continue;
        }
        let text = entry.node.text();
        let priority = text.filter(|_| entry.field == Some(Field::Priority)).and_then(words::leading_priority);
        match entry.field {
            Some(Field::Description) => description.push(entry.node.prose()),
            Some(Field::Category) if text.is_some() => task.category = text.map(str::to_owned),
            Some(Field::Priority) if priority.is_some() => task.priority = priority,
            Some(Field::Steps) => task.steps.extend(sentences(&entry.node)),
            Some(Field::Criteria) => task.criteria.extend(sentences(&entry.node)),
            Some(Field::Check) => task.checks.extend(strings(source, entry)?),
            Some(Field::Unprotect) => task.unprotect.extend(strings(source, entry)?),
            Some(Field::Agent) if text.is_some() => task.agent = text.map(str::to_owned),
            Some(Field::DependsOn) if !entry.node.is_map() => draft.depends_on.extend(references(&entry.node)),
            Some(Field::Require) if text.and_then(words::grade).is_some() => task.require = text.and_then(words::grade),
            Some(Field::Supersedes) => draft.supersedes.extend(references(&entry.node)),
            _ if entry.folded == "parallelgroup" => task.parallel_group = text.and_then(|text| text.parse().ok()),
            _ if flag::reading(entry).is_some() || is_bookkeeping(entry) => {}
            _ if says_how_to_test(entry) => task.criteria.extend(sentences(&entry.node)),
            _ => extras.extend(entry.prose()),
        }
    }
    description.push(extras.join("\n"));
    description.retain(|part| !part.is_empty());
    task.description = description.join("\n\n");
    Ok(draft)
}

/// Keys that hold prose as often as commands, so that they are for the judge and not for a shell.
fn says_how_to_test(entry: &Entry) -> bool {
    matches!(&*entry.folded, "test" | "tests" | "teststrategy" | "verification" | "verify" | "validation")
        && entry.node.text().is_none_or(|text| words::status(text).is_none())
}

/// Dates and counters, which say nothing about the work.
pub fn is_bookkeeping(entry: &Entry) -> bool {
    let key = entry.folded.strip_suffix("at").unwrap_or(&entry.folded);
    matches!(key, "created" | "updated" | "lastupdated" | "completed" | "started" | "schema" | "parallelgroup")
}

/// Steps or criteria. One given as an object, such as `{"text": ..., "completed": ...}`, is its text.
fn sentences<'n>(node: &'n Node) -> impl Iterator<Item = String> + 'n {
    let sentence = |item: &Node| {
        if !item.is_map() {
            return item.prose();
        }
        let title = title(item);
        let others = item.entries().iter().filter(|entry| {
            flag::reading(entry).is_none()
                && entry.field != Some(Field::Id)
                && !title.is_some_and(|title| std::ptr::eq(title, *entry))
        });
        let parts = title.map(|title| title.node.prose()).into_iter().chain(others.filter_map(Entry::prose));
        parts.collect::<Vec<_>>().join("; ")
    };
    node.as_list().iter().map(sentence).filter(|text| !text.is_empty())
}

/// A string or a list of them. Anything else is refused, since a check that is passed over would gate nothing.
pub fn strings(source: &Source, entry: &Entry) -> Result<Vec<String>, Error> {
    let mut strings = Vec::new();
    for item in entry.node.as_list() {
        let command = item.entries().iter().find(|entry| matches!(&*entry.folded, "command" | "cmd" | "run"));
        let item = command.map_or(item, |command| &command.node);
        if !matches!(item.value, Value::Scalar(_) | Value::Null) {
            let cause = format!("`{}` must be a string or a list of strings", entry.key);
            return Err(source.error(item.range.start, cause, "Write it as one, in quotes, or rename the key."));
        }
        strings.extend(item.text().map(str::to_owned));
    }
    Ok(strings)
}

/// A list of ids, or one string with commas between them.
pub fn references(node: &Node) -> Vec<Reference> {
    let names: Vec<String> = match node.text() {
        Some(text) => text.split(',').map(|name| name.trim().to_owned()).collect(),
        None => {
            node.as_list().iter().map(|item| item.get(Field::Id).map_or_else(|| item.prose(), str::to_owned)).collect()
        }
    };
    names.into_iter().map(|name| Reference { must_exist: !words::is_nothing(&name), name }).collect()
}
