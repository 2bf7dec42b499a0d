//! Bodies that do nothing, for Python functions.

use super::{callee, decorators, parameters, qualified};
use crate::{
    language::{Constructor, Function},
    source::{Source, children, find, has_child, walk},
    tokens::is_remark,
};
use tree_sitter::Node;

const NESTED: [&str; 3] = ["function_definition", "class_definition", "lambda"];

pub(super) fn functions<'t>(source: &'t Source) -> Vec<Function<'t>> {
    let (mut functions, mut decorating) = (Vec::new(), Vec::new());
    walk(source.root(), |node, _| {
        decorating.extend(node.named_child(0).filter(|_| node.kind() == "decorator"));
        !matches!(node.kind(), "function_definition" | "expression_statement")
    });
    walk(source.root(), |node, ancestors| {
        if node.kind() != "function_definition" {
            return node.kind() != "expression_statement";
        }
        let whole = ancestors.last().copied().filter(|parent| parent.kind() == "decorated_definition").unwrap_or(node);
        let Some(body) = node.child_by_field_name("body") else { return false };
        // The docstring stays, since its examples are tests.
        let start = children(body).into_iter().find(|statement| !is_remark(*statement)).map(|first| first.start_byte());
        let range = start.filter(|_| !node.has_error()).map(|start| start..body.end_byte());
        let name = source.field(node, "name");
        let parameters: Vec<String> = parameters(node).into_iter().map(|name| source.of(name).into()).collect();
        let first = parameters.first().map_or("None", String::as_str);
        // A decorator that returned nothing would take away the unchanged functions that it decorates.
        let stub = match decorating.iter().find(|decorator| callee(source, **decorator) == name) {
            Some(decorator) if decorator.kind() == "call" => "return lambda function: function".into(),
            Some(decorator) if decorator.kind() == "identifier" => format!("return {first}"),
            _ => statements(source, whole, node, body, first),
        };
        let is_constructor = matches!(name, "__init__" | "__post_init__");
        functions.push(Function {
            name: qualified(source, node, ancestors).join("."),
            range: whole.byte_range(),
            owner: ancestors.get(1).unwrap_or(&whole).byte_range(),
            nodes: vec![whole],
            stub: range.iter().map(|range| (range.clone(), stub.clone())).collect(),
            constructor: range.filter(|_| is_constructor).map(|body| Constructor { parameters, body }),
        });
        false
    });
    functions
}

fn statements(source: &Source, whole: Node, function: Node, body: Node, first: &str) -> String {
    if !find(body, &NESTED, |node| node.kind() == "yield").is_empty() {
        let yields_once = decorators(source, whole).iter().any(|(name, _)| name.ends_with("contextmanager"));
        return if yields_once { "yield" } else { "return; yield" }.into();
    }
    let value = match source.field(function, "name") {
        "__init__" | "__post_init__" => return attributes(source, body, first),
        // An iterator says that it is empty by raising. One that returned would never end.
        "__next__" => return "raise StopIteration".into(),
        "__anext__" => return "raise StopAsyncIteration".into(),
        "__new__" => return format!("return super().__new__({first})"),
        "__enter__" | "__aenter__" | "__aiter__" => first,
        "__len__" | "__hash__" | "__int__" | "__index__" | "__length_hint__" => "0",
        "__str__" | "__repr__" | "__format__" | "__fspath__" => "''",
        "__iter__" | "__reversed__" | "__await__" => "iter(())",
        "__bool__" => "False",
        "__float__" => "0.0",
        "__bytes__" => "b''",
        _ => {
            let declared = source.field(function, "return_type").trim_matches(['"', '\'']);
            let returned = find(body, &NESTED, |node| node.kind() == "return_statement");
            let mut values = returned.iter().filter_map(|statement| statement.named_child(0));
            let inferred =
                || values.find_map(|it| if source.of(it) == "self" { Some("self") } else { like(source, it) });
            let declared = declared.split('[').next().and_then(|name| name.rsplit('.').next()).and_then(of_type);
            declared.or_else(inferred).unwrap_or("None")
        }
    };
    format!("return {value}")
}

/// A constructor still makes its attributes, so that reading one does not throw.
fn attributes(source: &Source, body: Node, this: &str) -> String {
    let mut statements = Vec::new();
    for assignment in find(body, &NESTED, |node| node.kind() == "assignment" && has_child(node, "attribute")) {
        if let Some(left) = assignment.child_by_field_name("left").filter(|left| source.field(*left, "object") == this)
        {
            let value = assignment.child_by_field_name("right").and_then(|right| like(source, right));
            statements.push(format!("{} = {}", source.of(left), value.unwrap_or("None")));
        }
    }
    statements.push("return None".into());
    statements.join("; ")
}

fn of_type(name: &str) -> Option<&'static str> {
    Some(match name.to_lowercase().as_str() {
        "int" => "0",
        "float" => "0.0",
        "bool" => "False",
        "str" => "''",
        "bytes" => "b''",
        "list" | "sequence" => "[]",
        "dict" | "mapping" => "{}",
        "set" => "set()",
        "frozenset" => "frozenset()",
        "tuple" => "()",
        "iterator" | "iterable" | "generator" => "iter(())",
        "optional" | "none" => "None",
        _ => return None,
    })
}

/// The empty value of the type that an expression plainly has.
fn like(source: &Source, value: Node) -> Option<&'static str> {
    of_type(match value.kind() {
        "integer" => "int",
        "true" | "false" | "comparison_operator" | "not_operator" => "bool",
        "string" => "str",
        "list_comprehension" => "list",
        "dictionary" | "dictionary_comprehension" => "dict",
        "set_comprehension" => "set",
        "generator_expression" => "iterator",
        "call" => match callee(source, value) {
            "iter" | "map" | "filter" | "zip" | "enumerate" | "reversed" | "chain" | "from_iterable" | "islice" => {
                "iterator"
            }
            "starmap" | "compress" | "takewhile" | "dropwhile" | "filterfalse" | "zip_longest" | "accumulate" => {
                "iterator"
            }
            "sorted" => "list",
            "len" | "sum" => "int",
            "any" | "all" | "isinstance" => "bool",
            name => name,
        },
        kind => kind,
    })
}
