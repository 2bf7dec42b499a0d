//! Python, with pytest, unittest and doctest.

mod outline;
mod stubs;

use super::{Doc, Function, Language, normalized};
use crate::{
    Role,
    outline::{Outline, TOP},
    role::{extension, folder, role, stem},
    source::{Source, children, field_children, find, walk},
    tokens::{content, is_remark},
};
use std::{
    collections::BTreeSet,
    ops::Range,
    path::{Path, PathBuf},
};
use tree_sitter::Node;

pub(super) struct Python;

impl Language for Python {
    fn grammar(&self, _: &Path) -> tree_sitter::Language {
        tree_sitter_python::LANGUAGE.into()
    }

    fn may_hold_tests(&self, text: &str) -> bool {
        text.contains(">>>")
    }

    fn outline(&self, source: &Source, outline: &mut Outline) {
        if role(source.path) != Role::Code {
            outline::Reader { source, outline }.block(source.root(), TOP, 0);
        }
    }

    fn locals<'t>(&self, node: Node<'t>, ancestors: &[Node<'t>]) -> Vec<(Node<'t>, Range<usize>)> {
        let (names, scope) = match node.kind() {
            "function_definition" | "lambda" => (parameters(node), node.child_by_field_name("body")),
            "for_in_clause" => (targets(node.child_by_field_name("left")), ancestors.last().copied()),
            "assignment" | "for_statement" | "as_pattern" => {
                let target = node.child_by_field_name("left").or(node.child_by_field_name("alias"));
                let function = ancestors.iter().rev().find(|outer| outer.kind() == "function_definition");
                (targets(target), function.and_then(|function| function.child_by_field_name("body")))
            }
            _ => return Vec::new(),
        };
        scope.map_or(Vec::new(), |scope| names.into_iter().map(|name| (name, scope.byte_range())).collect())
    }

    fn module_in(&self, source: &Source, node: Node) -> Option<String> {
        match node.kind() {
            "import_from_statement" => Some(module(source, source.field(node, "module_name"))),
            "import_statement" => source.field(node, "name").split(' ').next().map(String::from),
            _ => None,
        }
    }

    /// Any folder may be on `sys.path`. Of the files that fit, those beside or above `from` are meant if there are any.
    fn module_files(&self, from: &Path, module: &str, files: &BTreeSet<PathBuf>) -> Vec<PathBuf> {
        let base = PathBuf::from(module.replace('.', "/"));
        let ends = [base.with_extension("py"), base.join("__init__.py")];
        let near = folder(from).ancestors().flat_map(|folder| ends.iter().map(|end| folder.join(end)));
        let near: Vec<PathBuf> = near.filter(|path| files.contains(path) && path != from).collect();
        if !near.is_empty() || module.is_empty() {
            return near;
        }
        files.iter().filter(|path| *path != from && ends.iter().any(|end| path.ends_with(end))).cloned().collect()
    }

    fn serves(&self, file: &Path, tests: &Path) -> bool {
        matches!(stem(file), "conftest" | "__init__") && extension(file) == "py" && tests.starts_with(folder(file))
    }

    fn is_import(&self, source: &Source, node: Node) -> bool {
        let is_export_list = || node.named_child(0).is_some_and(|first| source.field(first, "left") == "__all__");
        node.kind().contains("import_") || is_export_list()
    }

    fn functions<'t>(&self, source: &'t Source) -> Vec<Function<'t>> {
        stubs::functions(source)
    }

    fn docs(&self, source: &Source) -> Vec<Doc> {
        let mut docs = Vec::new();
        walk(source.root(), |node, ancestors| {
            let body = match node.kind() {
                "module" => Some(node),
                "function_definition" | "class_definition" => node.child_by_field_name("body"),
                kind => return matches!(kind, "block" | "decorated_definition"),
            };
            let first = body.and_then(|body| children(body).first().copied());
            if let Some((first, indent)) = first.and_then(|first| Some((first, source.indent(first.start_byte())?))) {
                let docstring = first.child(0).filter(|_| is_remark(first));
                let examples = docstring.map(|text| examples(&content(source, text))).unwrap_or_default();
                docs.push(Doc {
                    owner: qualified(source, node, ancestors),
                    range: docstring.map_or(first.start_byte()..first.start_byte(), |text| text.byte_range()),
                    asserts: examples.lines().any(|line| !line.starts_with(['>', '.']) || line.contains("assert")),
                    examples,
                    gap: format!("\n{indent}"),
                    blank: "\"\"",
                });
            }
            node.kind() != "function_definition"
        });
        docs
    }
}

/// The names of `node` and of the classes around it.
fn qualified(source: &Source, node: Node, ancestors: &[Node]) -> Vec<String> {
    let names = ancestors.iter().chain([&node]).map(|node| source.field(*node, "name"));
    names.filter(|name| !name.is_empty()).map(String::from).collect()
}

/// An example runs from its prompt to the next blank line.
fn examples(docstring: &str) -> String {
    let (mut examples, mut indent) = (String::new(), None);
    for line in docstring.lines().map(str::trim_end) {
        if line.trim_start().starts_with(">>>") {
            indent = Some(line.len() - line.trim_start().len());
        } else if line.is_empty() {
            indent = None;
        }
        if let Some(indent) = indent {
            examples.extend([line.get(indent..).unwrap_or(line), "\n"]);
        }
    }
    examples
}

/// A module's name from the project's root if it is relative, so that it reads the same when its importer moves.
fn module(source: &Source, written: &str) -> String {
    let name = written.trim_start_matches('.');
    let Some(up) = (written.len() - name.len()).checked_sub(1) else { return name.to_owned() };
    let path = normalized(&folder(source.path).join("../".repeat(up)).join(name));
    path.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join(".")
}

fn parameters(function: Node) -> Vec<Node> {
    let name = |parameter| find(parameter, &[], |node| node.kind() == "identifier").first().copied();
    field_children(function, "parameters").into_iter().filter_map(name).collect()
}

/// The plain names that an assignment binds.
fn targets(left: Option<Node>) -> Vec<Node> {
    left.map_or(Vec::new(), |left| find(left, &["attribute", "subscript"], |node| node.kind() == "identifier"))
}

/// The last name of each decorator, such as `fixture`, with the decorator.
fn decorators<'a, 't>(source: &Source<'a>, decorated: Node<'t>) -> Vec<(&'a str, Node<'t>)> {
    let decorators = children(decorated).into_iter().filter(|node| node.kind() == "decorator");
    decorators.filter_map(|node| Some((callee(source, node.named_child(0)?), node))).collect()
}

/// The last name in `a.b`, `a.b(c)` or `a.b[c]`.
fn callee<'a>(source: &Source<'a>, node: Node) -> &'a str {
    let callee = node.child_by_field_name("function").or(node.child_by_field_name("value")).unwrap_or(node);
    source.of(callee.child_by_field_name("attribute").unwrap_or(callee))
}
