//! One tree for JSON and YAML, in which every value knows its place in the text.

use crate::source::Source;
use crate::words::{self, Field};
use std::borrow::Cow;
use std::ops::Range;
use std::rc::Rc;

#[derive(Clone)]
pub struct Node<'a> {
    pub range: Range<usize>,
    pub value: Value<'a>,
    /// Laid out by YAML's indentation, as opposed to brackets.
    pub block: bool,
}

/// Collections are shared, so that a YAML alias costs nothing until it is read.
#[derive(Clone)]
pub enum Value<'a> {
    Null,
    /// A string, number or boolean, as text.
    Scalar(Cow<'a, str>),
    List(Rc<Vec<Node<'a>>>),
    Map(Rc<Vec<Entry<'a>>>),
}

#[derive(Clone)]
pub struct Entry<'a> {
    pub key: Cow<'a, str>,
    pub folded: String,
    pub field: Option<Field>,
    pub key_range: Range<usize>,
    pub node: Node<'a>,
    /// Brought in by YAML's `<<`, so its text belongs to another mapping.
    pub merged: bool,
}

impl<'a> Entry<'a> {
    pub fn new(source: &Source, key: Cow<'a, str>, key_range: Range<usize>, node: Node<'a>) -> Self {
        let folded = words::fold(&key);
        let field = match (words::field(&folded), source.done_key) {
            (usual, Some(done_key)) if usual != Some(Field::Status) && words::fold(done_key) == folded => {
                Some(Field::Flag)
            }
            (Some(Field::Flag), Some(_)) => None,
            (usual, _) => usual,
        };
        Self { field, key, folded, key_range, node, merged: false }
    }
}

impl<'a> Node<'a> {
    /// A scalar that is not blank, trimmed.
    pub fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Scalar(text) => Some(text.trim()).filter(|text| !text.is_empty()),
            _ => None,
        }
    }

    pub fn items(&self) -> &[Node<'a>] {
        if let Value::List(items) = &self.value { items } else { &[] }
    }

    pub fn entries(&self) -> &[Entry<'a>] {
        if let Value::Map(entries) = &self.value { entries } else { &[] }
    }

    pub fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    /// The first entry with this meaning that holds text. `title` goes before its synonyms.
    pub fn entry(&self, field: Field) -> Option<&Entry<'a>> {
        let found = self.entries().iter().filter(|entry| entry.field == Some(field) && entry.node.text().is_some());
        found.min_by_key(|entry| !matches!(&*entry.folded, "title" | "id"))
    }

    pub fn get(&self, field: Field) -> Option<&str> {
        self.entry(field)?.node.text()
    }

    /// The items of a list, or a lone value as a list of one.
    pub fn as_list(&self) -> &[Node<'a>] {
        if let Value::List(items) = &self.value { items } else { std::slice::from_ref(self) }
    }

    /// The value as indented text for a prompt. Empty when it says nothing.
    pub fn prose(&self) -> String {
        let lines: Vec<String> = match &self.value {
            Value::Null => return String::new(),
            Value::Scalar(text) => return text.trim().to_owned(),
            Value::List(items) => {
                let texts = items.iter().map(Node::prose).filter(|text| !text.is_empty());
                texts.map(|text| format!("- {}", text.replace('\n', "\n  "))).collect()
            }
            Value::Map(entries) => entries.iter().filter_map(Entry::prose).collect(),
        };
        lines.join("\n")
    }
}

impl Entry<'_> {
    pub fn prose(&self) -> Option<String> {
        let text = self.node.prose();
        match self.node.value {
            _ if text.is_empty() => None,
            Value::Scalar(_) => Some(format!("{}: {text}", self.key)),
            _ => Some(format!("{}:\n  {}", self.key, text.replace('\n', "\n  "))),
        }
    }
}
