//! What a JavaScript statement imports, with `import` or `require`.

use super::EXTENSIONS;
use crate::{
    language::normalized,
    outline::Unit,
    role::{extension, folder},
    source::{Source, children, field_children, find, has_child},
    tokens::content,
};
use tree_sitter::Node;

/// A unit for each name that `statement` imports. `None` if it does anything else.
pub(super) fn read(source: &Source, statement: Node, scope: usize) -> Option<Vec<Unit>> {
    let import = |name: &str, module: &str, member: Option<&str>| {
        let mut unit = Unit::import(source, scope, statement, name, module, member);
        // The module may be a file of data, or have a mock under its name.
        unit.mentions.strings.extend(module.rsplit('/').next().map(String::from));
        unit
    };
    let mut units = Vec::new();
    if let Some(from) = statement.child_by_field_name("source") {
        let module = module(source, from);
        if has_child(statement, "*") {
            return Some(vec![Unit::glob(source, scope, statement, &module)]);
        }
        for name in
            find(statement, &[], |node| matches!(node.kind(), "identifier" | "import_specifier" | "export_specifier"))
        {
            units.push(match (source.field(name, "name"), source.field(name, "alias")) {
                ("", _) => import(source.of(name), &module, None),
                (member, "") => import(member, &module, Some(member)),
                (member, alias) => import(alias, &module, Some(member)),
            });
        }
    } else if matches!(statement.kind(), "lexical_declaration" | "variable_declaration") {
        for declarator in children(statement) {
            let module = required(source, declarator.child_by_field_name("value")?)?;
            let pattern = declarator.child_by_field_name("name")?;
            if pattern.kind() == "identifier" {
                units.push(import(source.of(pattern), &module, None));
            }
            for part in children(pattern) {
                units.push(match part.kind() {
                    "shorthand_property_identifier_pattern" => import(source.of(part), &module, Some(source.of(part))),
                    "pair_pattern" if part.child_by_field_name("value")?.kind() == "identifier" => {
                        import(source.field(part, "value"), &module, Some(source.field(part, "key")))
                    }
                    _ => return None,
                });
            }
        }
    }
    (!units.is_empty()).then_some(units)
}

/// The module of a `require` or an `import()`, or of an `import` that binds nothing.
pub(super) fn required(source: &Source, node: Node) -> Option<String> {
    let name = match node.kind() {
        "call_expression" if matches!(source.field(node, "function"), "require" | "import") => {
            *field_children(node, "arguments").first()?
        }
        "import_statement" => node.child_by_field_name("source")?,
        _ => return None,
    };
    (name.kind() == "string").then(|| module(source, name))
}

/// A relative name is given from the project's root, so that it reads the same when its importer moves.
fn module(source: &Source, name: Node) -> String {
    let written = content(source, name);
    if !written.starts_with('.') {
        return written.trim_start_matches("node:").to_owned();
    }
    let mut path = normalized(&folder(source.path).join(written));
    if EXTENSIONS.contains(&extension(&path)) {
        path.set_extension("");
    }
    if path.ends_with("index") {
        path.pop();
    }
    format!("./{}", path.display())
}
