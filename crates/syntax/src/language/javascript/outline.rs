//! The suites, tests, hooks and helpers of a JavaScript file.

use super::{FUNCTIONS, bound, imports};
use crate::{
    item::COMPUTED,
    outline::{Kind, Outline, TOP, Unit},
    role::among,
    source::{DEEPEST, Source, children, field_children, find, is_comment},
    tokens::{content, is_remark},
};
use tree_sitter::Node;

const TESTS: &str = "it test specify xit xtest xspecify fit";
const SUITES: &str = "describe suite context xdescribe xcontext fdescribe";
const MODIFIERS: &str = "only skip todo each for concurrent sequential failing fails skipIf runIf shuffle serial";
/// Calls that change something other than the name that their result is given.
const PATCHERS: &str = "spyOn mock doMock stub stubGlobal replaceProperty method defineProperty defineProperties \
    setPrototypeOf useFakeTimers eval exit";

/// A call such as `describe.each(table)("title", body)`.
struct Call<'t> {
    is_suite: bool,
    is_only: bool,
    name: String,
    arguments: Vec<Node<'t>>,
}

pub(super) struct Reader<'a> {
    pub source: &'a Source<'a>,
    pub outline: &'a mut Outline,
}

impl Reader<'_> {
    pub fn file(&mut self) {
        let (source, root) = (self.source, self.source.root());
        for comment in root.children(&mut root.walk()).take_while(|node| is_comment(*node)) {
            let settings =
                source.of(comment).lines().filter(|line| line.contains("@jest-") || line.contains("@vitest-"));
            let settings = settings.map(|line| Unit::fact(source, Kind::Header, TOP, comment, line.trim().into()));
            self.outline.units.extend(settings);
        }
        self.block(root, TOP, 0);
    }

    fn block(&mut self, block: Node, scope: usize, depth: usize) {
        let source = self.source;
        for statement in children(block) {
            let is_directive = source.of(statement).trim_matches(['"', '\'', ';']) == "use strict";
            if is_remark(statement) || is_directive || statement.kind() == "empty_statement" {
                continue;
            }
            if let Some(units) = imports::read(source, statement, scope) {
                self.outline.units.extend(units);
                continue;
            }
            let calls = find(statement, &[], |node| call(source, node).is_some());
            if calls.is_empty() || depth >= DEEPEST {
                self.other(statement, scope);
            } else {
                self.tests(statement, &calls, scope, depth);
            }
        }
    }

    /// A statement that declares tests: by itself, or in a loop, a condition or a function.
    fn tests(&mut self, statement: Node, calls: &[Node], scope: usize, depth: usize) {
        let source = self.source;
        let holds_tests = |block: Node| calls.iter().any(|call| block.byte_range().contains(&call.start_byte()));
        let parts =
            find(statement, &[], |it| calls.contains(&it) || (it.kind() == "statement_block" && holds_tests(it)));
        let is_alone = parts.len() == 1
            && statement.named_child(0).is_some_and(|first| {
                first == parts[0] || (first.kind() == "await_expression" && first.named_child(0) == Some(parts[0]))
            });
        let holes: Vec<_> = parts.iter().map(Node::byte_range).collect();
        for part in parts {
            let mut scope = scope;
            if !is_alone || part.kind() == "statement_block" {
                // A function may be called from any suite.
                let names = self.declared(statement);
                scope = self.outline.open(scope, (!names.is_empty()).then_some(COMPUTED));
                self.outline.units.push(Unit::read(source, Kind::Header, scope, &[statement], &holes));
            }
            match call(source, part) {
                Some(call) => self.declare(part, call, scope, depth),
                None => self.block(part, scope, depth + 1),
            }
        }
    }

    fn declare(&mut self, node: Node, call: Call, scope: usize, depth: usize) {
        let source = self.source;
        if call.is_only {
            // It switches off every other test of the file.
            self.outline.units.push(Unit::fact(source, Kind::Header, TOP, node, "only".into()));
        }
        let title = call.arguments.first().filter(|title| title.kind() == "string");
        let mut holes: Vec<_> = title.iter().map(|title| title.byte_range()).collect();
        if !call.is_suite {
            return self.outline.units.push(Unit::read(source, Kind::Test(call.name), scope, &[node], &holes));
        }
        let inner = self.outline.open(scope, Some(&call.name));
        let body = call.arguments.iter().find_map(|argument| argument.child_by_field_name("body"));
        holes.extend(body.map(|body| body.byte_range()));
        let header = Unit::read(source, Kind::Header, inner, &[node], &holes);
        // A plain suite only lends its name, so a test that moves into one is renamed and no more.
        let takes_nothing = call.arguments.get(1).is_some_and(|body| super::parameters(*body).is_empty());
        if !(among(source.field(node, "function"), "describe suite context")
            && call.arguments.len() == 2
            && takes_nothing
            && body.is_some())
        {
            self.outline.units.push(header);
        }
        match body.map(|body| (body, self::call(source, body))) {
            Some((body, Some(call))) if depth < DEEPEST => self.declare(body, call, inner, depth + 1),
            Some((body, _)) => self.block(body, inner, depth + 1),
            None => {}
        }
    }

    fn declared(&self, statement: Node) -> Vec<String> {
        let declaration = statement.child_by_field_name("declaration").unwrap_or(statement);
        let names = match declaration.kind() {
            "lexical_declaration" | "variable_declaration" => {
                children(declaration).into_iter().flat_map(|it| bound(it.child_by_field_name("name"))).collect()
            }
            _ => Vec::from_iter(declaration.child_by_field_name("name")),
        };
        let mut names: Vec<String> = names.into_iter().map(|name| self.source.of(name).into()).collect();
        names.extend(crate::source::has_child(statement, "default").then(|| "default".into()));
        names
    }

    fn other(&mut self, statement: Node, scope: usize) {
        let source = self.source;
        let patches = |node: Node| match node.kind() {
            "assignment_expression" | "augmented_assignment_expression" => true,
            "call_expression" => node.child_by_field_name("function").is_some_and(|callee| {
                let changes_first = source.of(callee) == "Object.assign"
                    && field_children(node, "arguments").first().is_some_and(|first| first.kind() != "object");
                changes_first || among(source.of(callee.child_by_field_name("property").unwrap_or(callee)), PATCHERS)
            }),
            _ => false,
        };
        let exports = exports(source, statement);
        if !exports.is_empty() && exports.iter().all(|(_, node)| find(*node, &FUNCTIONS, patches).is_empty()) {
            for (name, node) in exports {
                self.outline.units.push(Unit::read(source, Kind::Definition, scope, &[node], &[]).named([name]));
            }
            return;
        }
        let names = self.declared(statement);
        let only_defines = !names.is_empty() && find(statement, &FUNCTIONS, patches).is_empty();
        let kind = if only_defines { Kind::Definition } else { Kind::Setup };
        self.outline.units.push(Unit { names, ..Unit::read(source, kind, scope, &[statement], &[]) });
    }
}

/// Each name that `export { … }` or an assignment to `exports` gives, with its value.
fn exports<'a, 't>(source: &Source<'a>, statement: Node<'t>) -> Vec<(&'a str, Node<'t>)> {
    let Some(first) = statement.named_child(0) else { return Vec::new() };
    let name = |node: Node| {
        let name = ["alias", "key", "name"].iter().find_map(|field| node.child_by_field_name(field));
        if node.kind() == "spread_element" {
            "default"
        } else {
            source.of(name.unwrap_or(node)).trim_matches(['"', '\''])
        }
    };
    let list = |list: Node<'t>| children(list).into_iter().map(|node| (name(node), node)).collect();
    match (first.kind(), first.child_by_field_name("left"), first.child_by_field_name("right")) {
        ("export_clause", ..) => list(first),
        ("assignment_expression", Some(left), Some(right)) => match (source.of(left), source.field(left, "object")) {
            ("module.exports", _) if right.kind() == "object" => list(right),
            ("module.exports", _) => vec![("default", right)],
            (_, "exports" | "module.exports") => vec![(source.field(left, "property"), right)],
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}

fn call<'t>(source: &Source, node: Node<'t>) -> Option<Call<'t>> {
    if node.kind() != "call_expression" {
        return None;
    }
    let (mut callee, mut words) = (node.child_by_field_name("function")?, Vec::new());
    while callee.kind() != "identifier" {
        let word = source.field(callee, "property");
        if !word.is_empty() && !among(word, MODIFIERS) && !among(word, SUITES) {
            return None;
        }
        words.push(word);
        callee = callee.child_by_field_name("object").or(callee.child_by_field_name("function"))?;
    }
    let root = source.of(callee);
    let arguments = field_children(node, "arguments");
    let has_body = arguments.iter().skip(1).any(|argument| FUNCTIONS.contains(&argument.kind()));
    let has_title = matches!(arguments.first()?.kind(), "string" | "template_string");
    // Projects choose between `test` and `test.skip` under names such as `testOrSkipOnWindows`.
    let is_in = |names: &str| {
        let extends = |name: &str| root.strip_prefix(name).is_some_and(|rest| rest.starts_with(char::is_uppercase));
        among(root, names) || (has_title && has_body && names.split(' ').any(extends))
    };
    if !is_in(TESTS) && !is_in(SUITES) {
        return None;
    }
    let is_only = |pair: &Node| source.field(*pair, "key") == "only" && source.field(*pair, "value") != "false";
    let has_only_option =
        arguments.iter().filter(|it| it.kind() == "object").any(|it| children(*it).iter().any(is_only));
    let name = title(source, *arguments.first()?);
    Some(Call {
        is_suite: is_in(SUITES) || words.iter().any(|word| among(word, SUITES)),
        is_only: among(root, "fit fdescribe") || words.contains(&"only") || has_only_option,
        name: if words.iter().any(|word| among(word, "each for")) { without_placeholders(&name) } else { name },
        arguments,
    })
}

fn title(source: &Source, node: Node) -> String {
    let is_sum = |node: Node| source.field(node, "operator") == "+";
    let parts = find(node, &[], |node| {
        node.is_named() && !is_sum(node) && !matches!(node.kind(), "string" | "template_string")
    });
    let part = |part: &Node| match (part.kind(), source.of(*part)) {
        ("string_fragment", _) => content(source, *part),
        ("escape_sequence", "\\n") => "\n".into(),
        ("escape_sequence", "\\t") => "\t".into(),
        ("escape_sequence", escape @ ("\\'" | "\\\"" | "\\`" | "\\\\" | "\\$")) => escape[1..].into(),
        _ => COMPUTED.into(),
    };
    parts.iter().map(part).collect()
}

/// The title of a table's tests, where `%s` or `$name` is filled in for each row.
fn without_placeholders(title: &str) -> String {
    let (mut pattern, mut characters) = (String::new(), title.chars().peekable());
    while let Some(character) = characters.next() {
        let is_name = |next: &char| next.is_alphanumeric() || "_.#".contains(*next);
        let is_placeholder = match character {
            '%' => characters.next_if(|next| "sdifjoOpc#$%".contains(*next)).is_some(),
            '$' => std::iter::from_fn(|| characters.next_if(is_name)).count() > 0,
            _ => false,
        };
        if is_placeholder { pattern.push_str(COMPUTED) } else { pattern.push(character) }
    }
    pattern
}
