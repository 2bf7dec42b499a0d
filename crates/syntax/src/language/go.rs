//! Go, with `go test`.

use super::{Function, Language, rest_of_block};
use crate::{
    outline::{Kind, Outline, TOP, Unit},
    role::{extension, folder},
    source::{Edit, Source, children, field_children, find, is_comment},
    tokens::content,
};
use std::{
    collections::BTreeSet,
    ops::Range,
    path::{Path, PathBuf},
};
use tree_sitter::Node;

pub(super) struct Go;

impl Language for Go {
    fn grammar(&self, _: &Path) -> tree_sitter::Language {
        tree_sitter_go::LANGUAGE.into()
    }

    fn outline(&self, source: &Source, outline: &mut Outline) {
        if crate::role(source.path) == crate::Role::Code {
            return;
        }
        let mut embedded = Vec::new();
        for node in source.root().named_children(&mut source.root().walk()) {
            let (text, first) = (source.of(node).trim_end(), outline.units.len());
            match node.kind() {
                "comment" if text.starts_with("//go:build") => {
                    outline.units.push(Unit::fact(source, Kind::Header, TOP, node, text.replace(' ', "")));
                }
                "comment" => embedded.extend(text.strip_prefix("//go:embed ").map(String::from)),
                "package_clause" => {}
                "import_declaration" => outline.units.extend(imports(source, node)),
                "function_declaration" => outline.units.push(function(source, node)),
                // The code under test may call any method, through an interface.
                "method_declaration" => {
                    outline
                        .units
                        .push(Unit::read(source, Kind::Definition, TOP, &[node], &[]).named([receiver(source, node)]));
                }
                "var_declaration" | "const_declaration" | "type_declaration" => {
                    outline.units.extend(specs(source, node))
                }
                _ => outline.units.push(Unit::read(source, Kind::Setup, TOP, &[node], &[])),
            }
            for unit in &mut outline.units[first..] {
                // All files of a package share their names.
                unit.mentions.requests = unit.mentions.names.clone();
                unit.form.extend(embedded.iter().map(String::as_str));
                unit.mentions.strings.extend(embedded.drain(..));
            }
        }
    }

    fn locals<'t>(&self, node: Node<'t>, ancestors: &[Node<'t>]) -> Vec<(Node<'t>, Range<usize>)> {
        const BLOCKS: [&str; 6] =
            ["block", "for_statement", "if_statement", "func_literal", "function_declaration", "method_declaration"];
        let names = match node.kind() {
            "short_var_declaration" | "range_clause" => field_children(node, "left"),
            "var_spec" | "const_spec" | "parameter_declaration" => names(node),
            _ => return Vec::new(),
        };
        let Some(scope) = rest_of_block(node, ancestors, &BLOCKS) else { return Vec::new() };
        names.into_iter().map(|name| (name, scope.clone())).collect()
    }

    fn module_files(&self, _: &Path, module: &str, files: &BTreeSet<PathBuf>) -> Vec<PathBuf> {
        let is_in = |path: &Path| path.components().count() > 1 && Path::new(module).ends_with(folder(path));
        files.iter().filter(|path| extension(path) == "go" && !is_test(path) && is_in(path)).cloned().collect()
    }

    fn serves(&self, file: &Path, tests: &Path) -> bool {
        extension(file) == "go" && file.parent() == tests.parent()
    }

    fn is_import(&self, _: &Source, node: Node) -> bool {
        matches!(node.kind(), "import_declaration" | "package_clause")
    }

    fn functions<'t>(&self, source: &'t Source) -> Vec<Function<'t>> {
        let is_function =
            |node: Node| matches!(node.kind(), "function_declaration" | "method_declaration" | "func_literal");
        let mut functions = Vec::new();
        for node in find(source.root(), &[], is_function) {
            let name = format!("{}.{}", receiver(source, node), source.field(node, "name"));
            let (range, nodes) = (node.byte_range(), vec![node]);
            let stub = stub(source, node).filter(|_| !node.has_error()).unwrap_or_default();
            functions.push(Function { name, owner: range.clone(), range, nodes, stub, constructor: None });
        }
        functions
    }
}

fn is_test(path: &Path) -> bool {
    path.to_string_lossy().ends_with("_test.go")
}

fn names(node: Node) -> Vec<Node> {
    node.children_by_field_name("name", &mut node.walk()).filter(Node::is_named).collect()
}

fn receiver<'a>(source: &Source<'a>, node: Node) -> &'a str {
    let types = node.child_by_field_name("receiver").map(|list| find(list, &[], |n| n.kind() == "type_identifier"));
    types.and_then(|types| types.first().map(|name| source.of(*name))).unwrap_or_default()
}

fn imports(source: &Source, node: Node) -> Vec<Unit> {
    let mut units = Vec::new();
    for spec in find(node, &[], |node| node.kind() == "import_spec") {
        let module = spec.child_by_field_name("path").map(|path| content(source, path)).unwrap_or_default();
        let is_version = |part: &str| part.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok());
        let own_name = module.rsplit(['/', '.']).find(|part| !is_version(part)).unwrap_or_default();
        units.push(match source.field(spec, "name") {
            "." => Unit::glob(source, TOP, spec, &module),
            "" => Unit::import(source, TOP, spec, own_name, &module, None),
            "_" => Unit::import(source, TOP, spec, &module, &module, None),
            alias => Unit::import(source, TOP, spec, alias, &module, None),
        });
    }
    units
}

fn function(source: &Source, node: Node) -> Unit {
    let name = source.field(node, "name");
    let has_prefix =
        |prefix: &&str| name.strip_prefix(prefix).is_some_and(|rest| !rest.starts_with(char::is_lowercase));
    if matches!(name, "TestMain" | "init") {
        return Unit::read(source, Kind::Setup, TOP, &[node], &[]);
    }
    if !is_test(source.path) || !["Test", "Example", "Fuzz"].iter().any(has_prefix) {
        return Unit::read(source, Kind::Definition, TOP, &[node], &[]).named([name]);
    }
    let holes: Vec<_> = names(node).iter().map(Node::byte_range).collect();
    let mut unit = Unit::read(source, Kind::Test(name.into()), TOP, &[node], &holes).named([name]);
    if name.starts_with("Example") {
        // An example's last comments are what it must print.
        let comments = find(node, &[], is_comment).into_iter().map(|comment| source.of(comment).trim_end());
        let output: String = comments.skip_while(|comment| !comment.to_lowercase().contains("output:")).collect();
        unit.asserts |= !output.is_empty();
        unit.form.push_str(&output);
    }
    unit
}

fn specs(source: &Source, node: Node) -> Vec<Unit> {
    let specs = find(node, &[], |node| matches!(node.kind(), "var_spec" | "const_spec" | "type_spec" | "type_alias"));
    let defined = |spec: &Node| names(*spec).into_iter().map(|name| source.of(name)).collect::<Vec<_>>();
    // With `iota`, a constant's value depends on those before it.
    if !find(node, &[], |node| node.kind() == "iota").is_empty() {
        return vec![Unit::read(source, Kind::Definition, TOP, &[node], &[]).named(specs.iter().flat_map(defined))];
    }
    let unit = |spec: &Node| {
        let is_only_run = defined(spec) == ["_"] && spec.child_by_field_name("type").is_none();
        let kind = if is_only_run { Kind::Setup } else { Kind::Definition };
        Unit::read(source, kind, TOP, &[*spec], &[]).named(defined(spec).into_iter().filter(|name| *name != "_"))
    };
    specs.iter().map(unit).collect()
}

/// Named results start as zero values, whatever their types. The old body stays, so that its imports are still used.
fn stub(source: &Source, node: Node) -> Option<Vec<Edit>> {
    let at = node.child_by_field_name("body")?.start_byte() + 1;
    let mut edits = vec![(at..at, " if true { return }; ".to_owned())];
    match node.child_by_field_name("result") {
        Some(list) if list.kind() == "parameter_list" => {
            let unnamed = children(list).into_iter().filter(|result| names(*result).is_empty());
            edits.extend(unnamed.map(|result| (result.start_byte()..result.start_byte(), "_ ".to_owned())));
        }
        Some(only) => edits.push((only.byte_range(), format!("(_ {})", source.of(only)))),
        None => {}
    }
    Some(edits)
}
