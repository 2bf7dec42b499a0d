//! Bodies that do nothing, for JavaScript and TypeScript functions.

use super::{FUNCTIONS, is_typescript, parameters};
use crate::{
    language::{Constructor, Function},
    source::{Source, children, field_children, find, has_child, walk},
};
use tree_sitter::Node;

pub(super) fn functions<'t>(source: &'t Source) -> Vec<Function<'t>> {
    let mut functions = Vec::new();
    walk(source.root(), |node, ancestors| {
        if !FUNCTIONS.contains(&node.kind()) || wraps_module(source, ancestors) {
            return true;
        }
        let Some(body) = node.child_by_field_name("body") else { return false };
        let own_name = source.field(node, "name");
        let is_constructor =
            own_name == "constructor" || (own_name.starts_with(char::is_uppercase) && !fields(source, body).is_empty());
        let stub = if is_constructor { constructor(source, body) } else { returning(source, node, body) };
        let parameters = parameters(node).into_iter().map(|name| source.of(name).into()).collect();
        functions.push(Function {
            name: ancestors.iter().chain([&node]).filter_map(|node| name(source, *node)).collect::<Vec<_>>().join("."),
            range: node.byte_range(),
            owner: ancestors.get(1).unwrap_or(&node).byte_range(),
            nodes: vec![node],
            stub: Vec::from_iter((!node.has_error()).then(|| (body.byte_range(), format!("{{ {stub} }}")))),
            constructor: is_constructor.then(|| Constructor { parameters, body: body.byte_range() }),
        });
        false
    });
    functions
}

fn name<'a>(source: &Source<'a>, node: Node) -> Option<&'a str> {
    let field = match node.kind() {
        "assignment_expression" => "left",
        "pair" => "key",
        "field_definition" => "property",
        // A callback goes by the string before it, as a route's handler does.
        "arguments" => return node.named_child(0).filter(|first| first.kind() == "string").map(|it| source.of(it)),
        _ => "name",
    };
    node.child_by_field_name(field).map(|name| source.of(name))
}

/// Whether a function is run at once to make a module, so that the functions that matter are within it.
fn wraps_module(source: &Source, ancestors: &[Node]) -> bool {
    let mut outer = ancestors.iter().rev().skip_while(|node| node.kind() == "parenthesized_expression");
    match (outer.next(), outer.next()) {
        (Some(call), _) if call.kind() == "call_expression" => true,
        (Some(member), _) if member.kind() == "member_expression" => source.field(*member, "property") == "call",
        (Some(list), Some(call)) if list.kind() == "arguments" => {
            call.child_by_field_name("function").is_some_and(|callee| {
                matches!(callee.kind(), "parenthesized_expression" | "function_expression")
                    || source.of(callee) == "define"
            })
        }
        _ => false,
    }
}

/// The assignments to `this` in a body.
fn fields<'t>(source: &Source, body: Node<'t>) -> Vec<Node<'t>> {
    let is_of_this = |left: Node| left.kind() == "member_expression" && source.field(left, "object") == "this";
    find(body, &FUNCTIONS, |it| {
        it.kind() == "assignment_expression" && it.child_by_field_name("left").is_some_and(is_of_this)
    })
}

/// All up to a call of `super` stays. The fields are still made, so that using one is less likely to throw.
fn constructor(source: &Source, body: Node) -> String {
    let calls =
        find(body, &FUNCTIONS, |node| node.kind() == "call_expression" && source.field(node, "function") == "super");
    let through_super =
        children(body).into_iter().rfind(|it| calls.iter().any(|call| it.byte_range().contains(&call.start_byte())));
    let mut statements = through_super
        .map_or(String::new(), |last| format!("{};", source.slice(body.start_byte() + 1..last.end_byte())));
    for field in fields(source, body) {
        let value = field.child_by_field_name("right").and_then(|value| like(source, value));
        statements.push_str(&format!(" {} = {};", source.field(field, "left"), value.unwrap_or("undefined")));
    }
    statements
}

fn returning(source: &Source, function: Node, body: Node) -> String {
    if has_child(function, "*") || has_child(function, "set") {
        return String::new();
    }
    let declared = field_children(function, "return_type").first().copied();
    let promised = declared.filter(|declared| source.field(*declared, "name") == "Promise");
    let declared = promised.map_or(declared, |promise| field_children(promise, "type_arguments").first().copied());
    let returns = find(body, &FUNCTIONS, |node| node.kind() == "return_statement");
    let values: Vec<Node> = returns.iter().filter_map(|statement| statement.named_child(0)).chain([body]).collect();
    let inferred = || values.iter().find_map(|value| like(source, *value));
    let value = declared.and_then(|declared| of_type(source, declared)).or_else(inferred).unwrap_or("undefined");
    let cast = if is_typescript(source.path) { " as any" } else { "" };
    if promised.is_some() || values.iter().any(|value| source.field(*value, "constructor") == "Promise") {
        format!("return Promise.resolve({value}){cast};")
    } else {
        format!("return {value}{cast};")
    }
}

fn of_type(source: &Source, declared: Node) -> Option<&'static str> {
    Some(match (declared.kind(), source.of(declared.child_by_field_name("name").unwrap_or(declared))) {
        ("array_type" | "tuple_type", _) | (_, "Array" | "ReadonlyArray" | "Iterable") => "[]",
        ("object_type", _) | (_, "Record" | "object") => "{}",
        ("type_predicate", _) | (_, "boolean") => "false",
        ("function_type", _) => "(() => {})",
        (_, "number") => "0",
        (_, "string") => "''",
        (_, "Map") => "new Map()",
        (_, "Set") => "new Set()",
        _ => return None,
    })
}

/// The empty value of the type that an expression plainly has.
fn like(source: &Source, value: Node) -> Option<&'static str> {
    let value = if value.kind() == "parenthesized_expression" { value.named_child(0)? } else { value };
    Some(match value.kind() {
        "this" => "this",
        "number" => "0",
        "string" | "template_string" => "''",
        "true" | "false" => "false",
        "array" => "[]",
        "object" => "{}",
        "jsx_element" | "jsx_self_closing_element" => "null",
        "arrow_function" | "function_expression" => "(() => {})",
        "new_expression" => of_type(source, value.child_by_field_name("constructor")?)?,
        _ => return None,
    })
}
