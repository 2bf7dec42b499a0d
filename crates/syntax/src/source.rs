//! A parsed file, and ways to move through it that do not recurse.

use crate::language::{self, Language};
use std::{
    ops::{Range, RangeInclusive},
    path::Path,
};
use tree_sitter::{Node, Parser, Tree};

/// A larger file is generated, and would take seconds to parse.
const LARGEST: usize = 2 << 20;
/// How deeply suites, modules and types may nest before the rest is taken as a whole.
pub(crate) const DEEPEST: usize = 24;

pub(crate) struct Source<'a> {
    pub path: &'a Path,
    pub text: &'a str,
    pub language: &'static dyn Language,
    tree: Tree,
}

impl<'a> Source<'a> {
    /// The tree may hold errors.
    pub fn parse(path: &'a Path, text: &'a str) -> Option<Self> {
        let language = language::of(path)?;
        if !is_readable(text) {
            return None;
        }
        let tree = crate::recent::tree(path, text, || {
            let mut parser = Parser::new();
            parser.set_language(&language.grammar(path)).ok()?;
            parser.parse(text, None)
        })?;
        Some(Self { path, text, language, tree })
    }

    pub fn root(&self) -> Node<'_> {
        self.tree.root_node()
    }

    pub fn has_errors(&self) -> bool {
        self.root().has_error()
    }

    pub fn slice(&self, range: Range<usize>) -> &'a str {
        self.text.get(range).unwrap_or_default()
    }

    pub fn of(&self, node: Node) -> &'a str {
        self.slice(node.byte_range())
    }

    /// The text of a node's field, or nothing.
    pub fn field(&self, node: Node, name: &str) -> &'a str {
        node.child_by_field_name(name).map_or("", |child| self.of(child))
    }

    /// What comes before `at` on its line, if that is only white space.
    pub fn indent(&self, at: usize) -> Option<&'a str> {
        let before = self.slice(0..at);
        let line = &before[before.rfind('\n').map_or(0, |end| end + 1)..];
        line.chars().all(char::is_whitespace).then_some(line)
    }

    /// Counted from 1.
    pub fn lines(&self, range: &Range<usize>) -> RangeInclusive<usize> {
        let first = self.slice(0..range.start).matches('\n').count() + 1;
        first..=first + self.slice(range.clone()).trim_end().matches('\n').count()
    }
}

pub(crate) fn is_readable(text: &str) -> bool {
    text.len() <= LARGEST && !text.contains('\0')
}

pub(crate) fn is_comment(node: Node) -> bool {
    matches!(node.kind(), "comment" | "line_comment" | "block_comment" | "hash_bang_line" | "line_continuation")
}

/// The named children, without comments.
pub(crate) fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|child| !is_comment(*child)).collect()
}

/// The named children of a node's field.
pub(crate) fn field_children<'t>(node: Node<'t>, name: &str) -> Vec<Node<'t>> {
    node.child_by_field_name(name).map(children).unwrap_or_default()
}

pub(crate) fn has_child(node: Node, kind: &str) -> bool {
    node.children(&mut node.walk()).any(|child| child.kind() == kind)
}

/// Visits `root` and what is under it in order, each with its ancestors. `visit` says whether to go into a node.
pub(crate) fn walk<'t>(root: Node<'t>, mut visit: impl FnMut(Node<'t>, &[Node<'t>]) -> bool) {
    let (mut cursor, mut ancestors) = (root.walk(), Vec::new());
    loop {
        let node = cursor.node();
        if visit(node, &ancestors) && cursor.goto_first_child() {
            ancestors.push(node);
            continue;
        }
        while !cursor.goto_next_sibling() {
            if ancestors.pop().is_none() || !cursor.goto_parent() {
                return;
            }
        }
    }
}

/// The outermost nodes that are `wanted`, without looking inside the kinds in `closed`.
pub(crate) fn find<'t>(root: Node<'t>, closed: &[&str], wanted: impl Fn(Node) -> bool) -> Vec<Node<'t>> {
    let mut found = Vec::new();
    walk(root, |node, _| {
        let is_wanted = wanted(node);
        found.extend(is_wanted.then_some(node));
        !is_wanted && !closed.contains(&node.kind())
    });
    found
}

/// Text to put in place of a range of bytes.
pub(crate) type Edit = (Range<usize>, String);

/// An edit that overlaps an earlier one is left out.
pub(crate) fn apply(text: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut result, mut at) = (String::new(), 0);
    for (range, replacement) in edits {
        if let Some(kept) = text.get(at..range.start) {
            result.push_str(kept);
            result.push_str(&replacement);
            at = range.end;
        }
    }
    result + text.get(at..).unwrap_or_default()
}
