//! Rust, with `cargo test` and nextest.

mod items;
mod outline;
mod stubs;

use super::{Doc, Function, InlineTest, Language, rest_of_block};
use crate::{
    Role,
    assertions::asserts,
    outline::{Outline, TOP},
    role::{extension, folder, role, stem},
    source::{Edit, Source, children, find},
};
use items::{code_items, items};
use std::{
    collections::BTreeSet,
    ops::Range,
    path::{Path, PathBuf},
};
use tree_sitter::Node;

pub(super) struct Rust;

impl Language for Rust {
    fn grammar(&self, _: &Path) -> tree_sitter::Language {
        tree_sitter_rust::LANGUAGE.into()
    }

    fn may_hold_tests(&self, text: &str) -> bool {
        text.contains("test") || text.contains("```")
    }

    fn outline(&self, source: &Source, outline: &mut Outline) {
        outline::Reader { source, outline }.block(source.root(), TOP, role(source.path) != Role::Code);
    }

    fn locals<'t>(&self, node: Node<'t>, ancestors: &[Node<'t>]) -> Vec<(Node<'t>, Range<usize>)> {
        let scope = match node.kind() {
            "let_declaration" => rest_of_block(node, ancestors, &["block"]),
            "closure_parameters" => rest_of_block(node, ancestors, &["closure_expression"]),
            "for_expression" => node.child_by_field_name("body").map(|body| body.byte_range()),
            _ => None,
        };
        let Some(scope) = scope else { return Vec::new() };
        let names = find(node.child_by_field_name("pattern").unwrap_or(node), &["scoped_identifier"], |it| {
            it.kind() == "identifier"
        });
        names.into_iter().map(|name| (name, scope.clone())).collect()
    }

    fn module_in(&self, source: &Source, node: Node) -> Option<String> {
        let is_name = matches!(node.kind(), "identifier" | "super" | "crate");
        let leads_path = is_name && source.slice(node.end_byte()..source.text.len()).starts_with("::");
        leads_path.then(|| source.of(node).into())
    }

    /// A module goes by its last name, among the files of the same package.
    fn module_files(&self, from: &Path, module: &str, files: &BTreeSet<PathBuf>) -> Vec<PathBuf> {
        let as_module = |path: &Path| match stem(path) {
            "mod" | "main" | "lib" => folder(path).to_owned(),
            _ => path.with_extension(""),
        };
        let package: PathBuf = folder(from).iter().take_while(|name| *name != "src" && *name != "tests").collect();
        let (own, name) = (as_module(from), module.rsplit("::").next().unwrap_or(module));
        let is_meant = |path: &Path| match name {
            "super" => own.parent() == Some(&as_module(path)),
            "crate" => own.starts_with(as_module(path)),
            _ => as_module(path).ends_with(name),
        };
        let near = files.iter().filter(|path| extension(path) == "rs" && path.starts_with(&package) && *path != from);
        near.filter(|path| is_meant(path)).cloned().collect()
    }

    fn is_import(&self, _: &Source, node: Node) -> bool {
        matches!(node.kind(), "use_declaration" | "extern_crate_declaration" | "inner_attribute_item")
            || (node.kind() == "mod_item" && node.child_by_field_name("body").is_none())
    }

    fn functions<'t>(&self, source: &'t Source) -> Vec<Function<'t>> {
        stubs::functions(source)
    }

    fn allow_unused(&self, source: &Source) -> Option<Edit> {
        let items = children(source.root());
        let attributes = items.iter().rfind(|node| node.kind() == "inner_attribute_item");
        let at = attributes.map(Node::end_byte).or(source.root().named_child(0).map(|first| first.start_byte()))?;
        Some((at..at, "#![allow(unused)] ".into()))
    }

    fn docs(&self, source: &Source) -> Vec<Doc> {
        let root = source.root();
        let doc = |owner, comments: Vec<Node>, at: usize, blank| {
            let ends = comments.first().zip(comments.last());
            let range = ends.map_or(at..at, |(first, last)| first.start_byte()..last.end_byte());
            let examples = examples(comments.iter().flat_map(|comment| source.field(*comment, "doc").lines()));
            let code = format!("fn example() {{ {} }}", examples.replace("```", "").replace("\n# ", "\n"));
            let asserts = !examples.is_empty()
                && Source::parse(source.path, &code).is_none_or(|code| asserts(&code, &[code.root()], &[]));
            Doc { owner, range, examples, asserts, gap: "\n".into(), blank }
        };
        let inner =
            root.children(&mut root.walk()).filter(|node| node.child_by_field_name("inner").is_some()).collect();
        let mut docs = vec![doc(Vec::new(), inner, root.start_byte(), "//! Undocumented.\n")];
        for (around, item) in code_items(source).into_iter().filter(|(_, item)| !item.is_for_tests(source)) {
            let owner = around.iter().chain([&item.node]).map(|node| items::name(source, *node).into()).collect();
            docs.push(doc(owner, item.docs.clone(), item.range().start, "/// Undocumented.\n"));
        }
        docs
    }

    fn inline_tests(&self, source: &Source) -> Vec<InlineTest> {
        let tests = code_items(source).into_iter().filter(|(_, item)| item.is_for_tests(source));
        tests
            .map(|(around, item)| InlineTest {
                within: around.iter().map(|block| items::header(source, *block)).collect(),
                name: items::header(source, item.node),
                range: item.range(),
            })
            .collect()
    }

    fn end_of<'a>(&self, source: &Source, within: &'a [String]) -> (usize, &'a [String]) {
        let (mut block, mut end) = (source.root(), source.text.len());
        for (depth, header) in within.iter().enumerate() {
            let found = items(block).into_iter().find(|item| items::header(source, item.node) == *header);
            let Some(body) = found.and_then(|item| item.node.child_by_field_name("body")) else {
                return (end, &within[depth..]);
            };
            (block, end) = (body, body.end_byte() - 1);
        }
        (end, &[])
    }
}

/// The fenced blocks that rustdoc runs, with their fences, which may say `ignore` or `should_panic`.
fn examples<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let (mut examples, mut is_rust) = (String::new(), None);
    for line in lines.map(str::trim) {
        let fence = line.strip_prefix("```").map(|info| info.trim_start_matches('`'));
        let was_rust = is_rust;
        if let Some(info) = fence {
            let known = ["rust", "ignore", "should_panic", "no_run", "compile_fail", "edition"];
            let says_rust = info.is_empty() || known.iter().any(|word| info.trim().starts_with(word));
            is_rust = was_rust.is_none().then_some(says_rust);
        }
        if is_rust.or(was_rust) == Some(true) && !line.is_empty() && !line.starts_with("//") {
            examples.extend([line, "\n"]);
        }
    }
    examples
}
