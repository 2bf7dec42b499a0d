//! YAML as a tree, with aliases followed within a bound.

use super::node::{Entry, Node, Value};
use crate::source::Source;
use crate::{Error, MAX_ALIAS_BYTES, MAX_DEPTH};
use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, Span, StrInput, StructureStyle};
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

/// What a value counts for beyond its text, so that aliases of empty values add up too.
const NODE_BYTES: usize = 16;

/// The documents in the file.
pub fn parse<'a>(source: &Source<'a>) -> Result<Vec<Node<'a>>, Error> {
    let events = Parser::new_from_str(&source.text[source.body()]);
    let mut builder = Builder { source, events, anchors: HashMap::new(), size: 0, aliased: 0, deepest: 0 };
    let mut documents = Vec::new();
    while let Ok(document) = builder.node(1)? {
        documents.push(document);
    }
    Ok(documents)
}

struct Builder<'s, 'a> {
    source: &'s Source<'a>,
    events: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Anchor<'a>>,
    /// The size so far with aliases written out, and the part of it that they make up.
    size: usize,
    aliased: usize,
    /// The deepest level reached inside the value being built.
    deepest: usize,
}

struct Anchor<'a> {
    value: Value<'a>,
    size: usize,
    height: usize,
}

/// The next value, or the offset at which the enclosing collection ends.
type ValueOrEnd<'a> = Result<Node<'a>, usize>;

impl<'a> Builder<'_, 'a> {
    fn range(&self, span: Span) -> Range<usize> {
        let base = self.source.body().start;
        let range = span.byte_range().unwrap_or_default();
        base + range.start..base + range.end
    }

    fn event(&mut self) -> Result<Option<(Event<'a>, Span)>, Error> {
        self.events.next().transpose().map_err(|error| {
            let at = self.range(Span::empty(*error.marker())).start;
            if matches!(error.kind(), ErrorKind::RecursionLimitExceeded) {
                return self.source.too_deep(at);
            }
            self.source.error(at, format!("invalid YAML: {}", error.info()), "Correct the syntax there.")
        })
    }

    fn node(&mut self, depth: usize) -> Result<ValueOrEnd<'a>, Error> {
        let size_before = self.size;
        let deepest_before = std::mem::replace(&mut self.deepest, depth - 1);
        let next = loop {
            let Some((event, span)) = self.event()? else { return Ok(Err(self.source.text.len())) };
            let range = self.range(span);
            match event {
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => break Err(range.end),
                Event::Alias { anchor_id, .. } => break Ok((self.alias(anchor_id, range, depth)?, 0)),
                Event::Scalar { value, style, anchor_id, .. } => {
                    self.size += value.len();
                    let null = matches!(style, ScalarStyle::Plain { .. })
                        && matches!(&*value, "" | "~" | "null" | "Null" | "NULL");
                    let value = if null { Value::Null } else { Value::Scalar(value) };
                    // A block scalar's span runs on into the blank space after it.
                    let end = range.start + self.source.text[range.clone()].trim_end().len();
                    break Ok((Node { range: range.start..end, value, block: false }, anchor_id));
                }
                Event::SequenceStart { style, anchor_id, .. } => {
                    break Ok((self.collection(range.start, style, false, depth)?, anchor_id));
                }
                Event::MappingStart { style, anchor_id, .. } => {
                    break Ok((self.collection(range.start, style, true, depth)?, anchor_id));
                }
                _ => {}
            }
        };
        self.size += NODE_BYTES;
        if let Ok((node, anchor_id @ 1..)) = &next {
            let (size, height) = (self.size - size_before, self.deepest + 1 - depth);
            self.anchors.insert(*anchor_id, Anchor { value: node.value.clone(), size, height });
        }
        self.deepest = self.deepest.max(deepest_before);
        Ok(next.map(|(node, _)| node))
    }

    fn alias(&mut self, id: usize, range: Range<usize>, depth: usize) -> Result<Node<'a>, Error> {
        let refuse = |cause: &str| self.source.error(range.start, cause, "Write the values out in place of aliases.");
        let anchor = self.anchors.get(&id).ok_or_else(|| refuse("this YAML alias stands inside its own anchor"))?;
        self.size += anchor.size;
        self.aliased += anchor.size;
        self.deepest = depth - 1 + anchor.height;
        if self.aliased > MAX_ALIAS_BYTES {
            return Err(refuse(&format!("YAML aliases blow the plan up by more than {} MB", MAX_ALIAS_BYTES >> 20)));
        }
        if self.deepest > MAX_DEPTH {
            return Err(self.source.too_deep(range.start));
        }
        Ok(Node { range, value: anchor.value.clone(), block: false })
    }

    fn collection(&mut self, start: usize, style: StructureStyle, map: bool, depth: usize) -> Result<Node<'a>, Error> {
        if depth > MAX_DEPTH {
            return Err(self.source.too_deep(start));
        }
        self.deepest = depth;
        let mut children: Vec<Node<'a>> = Vec::new();
        let closed = loop {
            match self.node(depth + 1)? {
                Err(closed) => break closed,
                Ok(mut child) => {
                    // The place of a value that was left out is right after its key's colon.
                    if map && children.len() % 2 == 1 && matches!(child.value, Value::Null) {
                        let key_end = children[children.len() - 1].range.end;
                        let rest = self.source.text[key_end..].trim_start_matches([' ', '\t']);
                        let written = self.source.text[child.range.clone()].starts_with(['~', 'n', 'N', '*']);
                        if let Some(rest) = rest.strip_prefix(':').filter(|_| !written) {
                            let at = self.source.range_of(rest).start;
                            child.range = at..at;
                        }
                    }
                    children.push(child);
                }
            }
        };
        let block = style == StructureStyle::Block;
        let end = children.last().filter(|_| block).map_or(closed, |last| last.range.end);
        let value =
            if map { Value::Map(Rc::new(entries(self.source, children))) } else { Value::List(Rc::new(children)) };
        Ok(Node { range: start..end.max(start), value, block })
    }
}

fn entries<'a>(source: &Source, children: Vec<Node<'a>>) -> Vec<Entry<'a>> {
    let mut entries = Vec::with_capacity(children.len() / 2);
    let mut children = children.into_iter();
    let mut merges = Vec::new();
    while let (Some(key), Some(node)) = (children.next(), children.next()) {
        match key.value {
            Value::Scalar(name) if name == "<<" => merges.push(node),
            Value::Scalar(name) => entries.push(Entry::new(source, name, key.range, node)),
            _ => entries.push(Entry::new(source, "".into(), key.range, node)),
        }
    }
    if !merges.is_empty() {
        let mut keys: HashSet<_> = entries.iter().map(|entry| entry.key.clone()).collect();
        let merged = merges.iter().flat_map(Node::as_list).flat_map(Node::entries);
        let merged = merged.filter(|entry| keys.insert(entry.key.clone()));
        entries.extend(merged.map(|entry| Entry { merged: true, ..entry.clone() }));
    }
    entries
}
