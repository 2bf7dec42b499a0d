//! Rust items with their attributes and documentation, which the grammar keeps apart from them.

use crate::{
    source::{DEEPEST, Source, find, is_comment},
    tokens::is_text,
};
use std::ops::Range;
use tree_sitter::Node;

pub(super) struct Item<'t> {
    pub node: Node<'t>,
    pub attributes: Vec<Node<'t>>,
    pub docs: Vec<Node<'t>>,
}

impl<'t> Item<'t> {
    pub fn range(&self) -> Range<usize> {
        let starts = self.attributes.iter().chain(&self.docs).map(Node::start_byte);
        starts.min().unwrap_or(self.node.start_byte())..self.node.end_byte()
    }

    /// The item, after those of its attributes that change what it does when tests run.
    pub fn nodes(&self, source: &Source) -> Vec<Node<'t>> {
        self.attributes.iter().copied().filter(|attribute| matters(source, *attribute)).chain([self.node]).collect()
    }

    pub fn is_test(&self, source: &Source) -> bool {
        let marks_test = |attribute: &Node| {
            let name = attribute_name(source, *attribute);
            matches!(name, "test" | "rstest" | "test_case" | "quickcheck" | "proptest") || name.ends_with("_test")
        };
        self.node.kind() == "function_item" && self.attributes.iter().any(marks_test)
    }

    pub fn is_for_tests(&self, source: &Source) -> bool {
        let needs_tests = |attribute: &Node| {
            let words = words(source, *attribute);
            let is_conjunction = words.get(1) == Some(&"all") && !words.contains(&"any");
            let negates_test = words.windows(2).any(|pair| pair == ["not", "test"]);
            words == ["cfg", "test"]
                || (words.first() == Some(&"cfg") && is_conjunction && words.contains(&"test") && !negates_test)
        };
        self.is_test(source) || self.attributes.iter().any(needs_tests)
    }
}

/// The names and strings in an attribute.
pub(super) fn words<'a>(source: &Source<'a>, attribute: Node) -> Vec<&'a str> {
    find(attribute, &[], |node| node.kind() == "identifier" || is_text(node)).iter().map(|it| source.of(*it)).collect()
}

pub(super) fn attribute_name<'a>(source: &Source<'a>, attribute: Node) -> &'a str {
    let path = attribute.named_child(0).and_then(|inner| inner.named_child(0));
    path.map_or("", |path| source.of(path.child_by_field_name("name").unwrap_or(path)))
}

pub(super) fn matters(source: &Source, attribute: Node) -> bool {
    let words = words(source, attribute);
    let is_for_tools = matches!(
        words.first(),
        Some(&("allow" | "expect" | "warn" | "deny" | "doc" | "rustfmt" | "inline" | "must_use"))
    );
    !is_for_tools && words != ["cfg", "test"]
}

pub(super) fn items(block: Node) -> Vec<Item> {
    let (mut items, mut attributes, mut docs) = (Vec::new(), Vec::new(), Vec::new());
    for node in block.named_children(&mut block.walk()) {
        if is_comment(node) {
            docs.extend(node.child_by_field_name("outer").map(|_| node));
        } else if node.kind() == "attribute_item" {
            attributes.push(node);
        } else if node.kind() != "empty_statement" {
            items.push(Item { node, attributes: std::mem::take(&mut attributes), docs: std::mem::take(&mut docs) });
        }
    }
    items
}

/// Every item that is not inside a function or inside an item for tests, with the blocks around it.
pub(super) fn code_items<'t>(source: &'t Source) -> Vec<(Vec<Node<'t>>, Item<'t>)> {
    let (mut found, mut blocks) = (Vec::new(), vec![(Vec::new(), source.root())]);
    while let Some((around, block)) = blocks.pop() {
        for item in items(block) {
            let holds_items = matches!(item.node.kind(), "mod_item" | "impl_item" | "trait_item");
            if holds_items && around.len() < DEEPEST && !item.is_for_tests(source) {
                blocks.extend(
                    item.node.child_by_field_name("body").map(|body| ([&around[..], &[item.node]].concat(), body)),
                );
            }
            found.push((around.clone(), item));
        }
    }
    found.sort_by_key(|(_, item)| item.node.start_byte());
    found
}

/// What comes before an item's body, on one line.
pub(super) fn header(source: &Source, node: Node) -> String {
    let end = node.child_by_field_name("body").map_or(node.end_byte(), |body| body.start_byte());
    source.slice(node.start_byte()..end).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// An item's name. An `impl` goes by its type.
pub(super) fn name<'a>(source: &Source<'a>, node: Node) -> &'a str {
    match node.child_by_field_name("type").filter(|_| node.kind() == "impl_item") {
        Some(of) => type_name(source, of),
        None => source.field(node, "name"),
    }
}

/// The last name of a type, without its arguments.
pub(super) fn type_name<'a>(source: &Source<'a>, node: Node) -> &'a str {
    let plain = node.child_by_field_name("type").unwrap_or(node);
    source.of(plain.child_by_field_name("name").unwrap_or(plain))
}
