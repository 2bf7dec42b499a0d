//! JavaScript and TypeScript, with Jest, Vitest, Mocha and `node --test`.

mod imports;
mod outline;
mod stubs;

use super::{Function, Language};
use crate::{
    Role,
    outline::Outline,
    role::{extension, folder, role, stem},
    source::{Edit, Source, children, field_children, find},
};
use std::{
    collections::BTreeSet,
    ops::Range,
    path::{Path, PathBuf},
};
use tree_sitter::Node;

const FUNCTIONS: [&str; 6] = [
    "function_declaration",
    "generator_function_declaration",
    "function_expression",
    "generator_function",
    "arrow_function",
    "method_definition",
];
const EXTENSIONS: [&str; 8] = ["js", "ts", "jsx", "tsx", "mjs", "cjs", "mts", "cts"];

pub(super) struct JavaScript;

impl Language for JavaScript {
    fn grammar(&self, path: &Path) -> tree_sitter::Language {
        match extension(path) {
            "tsx" => tree_sitter_typescript::LANGUAGE_TSX.into(),
            _ if is_typescript(path) => tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
            _ => tree_sitter_javascript::LANGUAGE.into(),
        }
    }

    fn outline(&self, source: &Source, outline: &mut Outline) {
        if matches!(role(source.path), Role::Test | Role::Support) {
            outline::Reader { source, outline }.file();
        }
    }

    fn locals<'t>(&self, node: Node<'t>, ancestors: &[Node<'t>]) -> Vec<(Node<'t>, Range<usize>)> {
        let is_block = |outer: &&Node| matches!(outer.kind(), "statement_block" | "for_statement");
        let (names, scope) = match node.kind() {
            "variable_declarator" => (bound(node.child_by_field_name("name")), ancestors.iter().rev().find(is_block)),
            "for_in_statement" => (bound(node.child_by_field_name("left")), Some(&node)),
            kind if FUNCTIONS.contains(&kind) => (parameters(node), Some(&node)),
            _ => return Vec::new(),
        };
        scope.map_or(Vec::new(), |scope| names.into_iter().map(|name| (name, scope.byte_range())).collect())
    }

    fn module_in(&self, source: &Source, node: Node) -> Option<String> {
        imports::required(source, node)
    }

    /// An alias such as `@/test/helper` is known only to the build, so it is taken as the end of a path.
    fn module_files(&self, _: &Path, module: &str, files: &BTreeSet<PathBuf>) -> Vec<PathBuf> {
        let Some((start, rest)) = module.split_once('/') else { return Vec::new() };
        let bases = [rest.to_owned(), format!("{rest}/index")];
        let ends = bases.iter().flat_map(|base| EXTENSIONS.map(|end| format!("{base}.{end}").into()));
        let ends: Vec<PathBuf> = ends.chain([rest.into()]).collect();
        if start == "." {
            return ends.into_iter().filter(|path| files.contains(path)).collect();
        }
        files.iter().filter(|path| ends.iter().any(|end| path.ends_with(end))).cloned().collect()
    }

    fn serves(&self, file: &Path, tests: &Path) -> bool {
        let is_setup = stem(file).to_lowercase().contains("setup") && EXTENSIONS.contains(&extension(file));
        is_setup && role(file) == Role::Support && tests.starts_with(folder(folder(file)))
    }

    fn is_import(&self, source: &Source, node: Node) -> bool {
        let is_type = |node: Node| matches!(node.kind(), "interface_declaration" | "type_alias_declaration");
        let only_lists =
            node.kind() == "export_statement" && children(node).iter().any(|it| it.kind() == "export_clause");
        only_lists
            || is_type(node.child_by_field_name("declaration").unwrap_or(node))
            || imports::read(source, node, 0).is_some()
    }

    fn functions<'t>(&self, source: &'t Source) -> Vec<Function<'t>> {
        stubs::functions(source)
    }

    fn allow_unused(&self, source: &Source) -> Option<Edit> {
        let first = source.root().child(0).filter(|_| is_typescript(source.path))?;
        Some(match first.kind() {
            "hash_bang_line" => (first.end_byte()..first.end_byte(), "\n// @ts-nocheck".into()),
            _ => (first.start_byte()..first.start_byte(), "// @ts-nocheck\n".into()),
        })
    }
}

fn is_typescript(path: &Path) -> bool {
    matches!(extension(path), "ts" | "tsx" | "mts" | "cts")
}

/// The names that a pattern binds. A default value binds none.
fn bound(pattern: Option<Node>) -> Vec<Node> {
    let is_default = |node: Node| node.prev_sibling().is_some_and(|before| before.kind() == "=");
    let is_name = |node: Node| matches!(node.kind(), "identifier" | "shorthand_property_identifier_pattern");
    let Some(pattern) = pattern else { return Vec::new() };
    if is_name(pattern) {
        return vec![pattern];
    }
    let found = find(pattern, &["type_annotation"], |node| is_name(node) || (node != pattern && is_default(node)));
    found.into_iter().filter(|node| !is_default(*node)).collect()
}

fn parameters(function: Node) -> Vec<Node> {
    let listed = field_children(function, "parameters").into_iter().chain(function.child_by_field_name("parameter"));
    listed.flat_map(|parameter| bound(Some(parameter))).collect()
}
