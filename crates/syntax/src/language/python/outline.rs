//! The tests, fixtures and helpers of a Python file.

use super::{callee, decorators, module, parameters, targets};
use crate::{
    outline::{Kind, Outline, TOP, Unit},
    role::among,
    source::{DEEPEST, Source, children, field_children, find, has_child},
    tokens::{content, is_remark},
};
use tree_sitter::Node;

/// Names that a runner or `TestCase` looks for by itself.
const HOOKS: &str = "setup teardown setup_method teardown_method setup_class teardown_class setup_function \
    teardown_function setup_module teardown_module setUp tearDown setUpClass tearDownClass setUpModule tearDownModule \
    asyncSetUp asyncTearDown setUpTestData load_tests run fail failureException _callTestMethod _baseAssertEqual \
    _getAssertEqualityFunc pytestmark collect_ignore collect_ignore_glob";
/// Calls that change something other than the name that their result is given.
const PATCHERS: &str = "setattr delattr setitem __setattr__ __setitem__ __enter__ exec eval start update insert exit \
    _exit skip importorskip reload globals vars";

pub(super) struct Reader<'a> {
    pub source: &'a Source<'a>,
    pub outline: &'a mut Outline,
}

impl Reader<'_> {
    pub fn block(&mut self, block: Node, scope: usize, depth: usize) {
        for node in children(block).into_iter().filter(|node| !is_remark(*node)) {
            let inner = node.child_by_field_name("definition").unwrap_or(node);
            match inner.kind() {
                "pass_statement" | "future_import_statement" => {}
                "import_statement" | "import_from_statement" => self.imports(node, scope),
                "function_definition" => self.function(node, inner, scope),
                "class_definition" if depth < DEEPEST => self.class(node, inner, scope, depth),
                "if_statement" | "try_statement" if depth < DEEPEST => self.conditional(node, scope, depth),
                _ => self.statement(node, scope),
            }
        }
    }

    fn imports(&mut self, node: Node, scope: usize) {
        let source = self.source;
        let from = node.child_by_field_name("module_name").map(|name| module(source, source.of(name)));
        if let Some(from) = from.as_ref().filter(|_| has_child(node, "wildcard_import")) {
            // It may replace any name that an earlier import bound.
            let as_statement = Unit::fact(source, Kind::Setup, scope, node, format!("import {from} *"));
            self.outline.units.extend([Unit::glob(source, scope, node, from), as_statement]);
        }
        for item in node.children_by_field_name("name", &mut node.walk()) {
            let name = source.of(item.child_by_field_name("name").unwrap_or(item));
            let alias = item.child_by_field_name("alias").map(|alias| source.of(alias));
            let bound = alias.or(name.split('.').next()).unwrap_or(name);
            let mut unit = match &from {
                Some(from) => Unit::import(source, scope, node, bound, from, Some(name)),
                None => Unit::import(source, scope, node, bound, name, None),
            };
            match &from {
                // The name may be that of a module in the package.
                Some(from) => unit.mentions.modules.extend([format!("{from}.{name}").trim_start_matches('.').into()]),
                // `import a.b` adds nothing for a test that uses only `a.c`.
                None if alias.is_none() && name.contains('.') => {
                    unit.names = vec![format!(".{}", name.rsplit('.').next().unwrap_or(name))];
                }
                None => {}
            }
            self.outline.units.push(unit);
        }
    }

    fn function(&mut self, whole: Node, function: Node, scope: usize) {
        let source = self.source;
        let name = source.field(function, "name");
        let fixture = decorators(source, whole).into_iter().find(|(name, _)| name.ends_with("fixture"));
        let options = fixture.map_or(Vec::new(), |(_, node)| find(node, &[], |it| it.kind() == "keyword_argument"));
        let option =
            |key: &str| options.iter().find(|it| source.field(**it, "name") == key)?.child_by_field_name("value");
        let mut holes = Vec::new();
        let kind = if fixture.is_none() && (name.starts_with("test") || name == "runTest") {
            holes.extend(function.child_by_field_name("name").map(|name| name.byte_range()));
            Kind::Test(name.into())
        } else if is_hook(name, scope) || option("autouse").is_some_and(|value| value.kind() != "false") {
            Kind::Setup
        } else {
            Kind::Definition
        };
        let mut unit = Unit::read(source, kind, scope, &[whole], &holes).named([name]);
        unit.names.extend(option("name").map(|alias| content(source, alias)));
        if fixture.is_some() || matches!(unit.kind, Kind::Test(_)) {
            unit.mentions.requests.extend(parameters(function).into_iter().map(|name| source.of(name).into()));
        }
        self.push(unit);
    }

    fn class(&mut self, whole: Node, class: Node, scope: usize, depth: usize) {
        let source = self.source;
        let (name, bases) = (source.field(class, "name"), field_children(class, "superclasses"));
        let is_test = |node: &Node| {
            source.field(node.child_by_field_name("definition").unwrap_or(*node), "name").starts_with("test")
        };
        let is_known_suite =
            |base: &Node| self.outline.scopes.iter().any(|it| it.name.as_deref() == Some(source.of(*base)));
        let is_suite = name.starts_with("Test")
            || bases.iter().any(|base| source.of(*base).contains("Test") || is_known_suite(base))
            || field_children(class, "body").iter().any(is_test);
        let (Some(body), Some(name_node), true) =
            (class.child_by_field_name("body"), class.child_by_field_name("name"), is_suite)
        else {
            // The code under test may call any method of a helper class.
            return self.push(Unit::read(source, Kind::Definition, scope, &[whole], &[]).named([name]));
        };
        let inner = self.outline.open(scope, Some(name));
        self.outline.scopes[inner].is_abstract = bases.is_empty() && !name.starts_with("Test");
        self.outline.scopes[inner].bases =
            bases.iter().map(|it| source.of(*it).split('.').map(String::from).collect()).collect();
        let mut header =
            Unit::read(source, Kind::Definition, scope, &[whole], &[body.byte_range(), name_node.byte_range()]);
        header.inner = Some(inner);
        self.push(header.named([name]));
        let mut link = Unit::fact(source, Kind::Header, inner, name_node, String::new());
        link.mentions.names.insert(name.into());
        self.push(link);
        self.block(body, inner, depth + 1);
    }

    /// What a condition guards belongs to the scope around it, and the condition is part of each such unit.
    fn conditional(&mut self, node: Node, scope: usize, depth: usize) {
        let source = self.source;
        let condition = source.field(node, "condition").replace('\'', "\"");
        if condition == "__name__ == \"__main__\"" && node.child_by_field_name("alternative").is_none() {
            return;
        }
        let blocks = find(node, &[], |node| node.kind() == "block");
        let holes: Vec<_> = blocks.iter().map(Node::byte_range).collect();
        let header = Unit::read(source, Kind::Setup, scope, &[node], &holes);
        for (branch, block) in blocks.into_iter().enumerate() {
            let first = self.outline.units.len();
            self.block(block, scope, depth + 1);
            for unit in &mut self.outline.units[first..] {
                unit.form.push_str(&format!(" in branch {branch} of {}", header.form));
                unit.mentions.extend(&header.mentions);
            }
        }
        if self.patches(node, &["block"]) {
            self.push(header);
        }
    }

    fn statement(&mut self, node: Node, scope: usize) {
        let source = self.source;
        let assignments = std::iter::successors(node.named_child(0), |outer| outer.child_by_field_name("right"));
        let assignments = assignments.take_while(|node| node.kind() == "assignment");
        let lefts: Vec<Node> = assignments.filter_map(|node| node.child_by_field_name("left")).collect();
        let names: Vec<&str> = lefts.iter().flat_map(|left| targets(Some(*left))).map(|name| source.of(name)).collect();
        let is_plain =
            |left: &Node| find(*left, &[], |node| matches!(node.kind(), "attribute" | "subscript")).is_empty();
        let only_defines = node.kind() == "expression_statement"
            && !names.is_empty()
            && lefts.iter().all(is_plain)
            && names.iter().all(|name| *name != "_" && !is_hook(name, scope))
            && !self.patches(node, &["lambda"]);
        let kind = if only_defines { Kind::Definition } else { Kind::Setup };
        let unit = Unit::read(source, kind, scope, &[node], &[]).named(names);
        if unit.names == ["pytest_plugins"] {
            self.outline
                .units
                .extend(unit.mentions.strings.iter().map(|plugin| Unit::glob(source, scope, node, plugin)));
        }
        self.push(unit);
    }

    fn patches(&self, node: Node, closed: &[&str]) -> bool {
        let patches = |node: Node| node.kind() == "call" && among(callee(self.source, node), PATCHERS);
        !find(node, closed, |node| patches(node) || node.kind() == "named_expression").is_empty()
    }

    fn push(&mut self, mut unit: Unit) {
        let mentions = &mut unit.mentions;
        let looks_up = |name: &String| among(name, "usefixtures getfixturevalue lazy_fixture getattr");
        if mentions.members.iter().chain(&mentions.names).any(looks_up) {
            mentions.requests.extend(mentions.strings.iter().cloned());
        }
        self.outline.units.push(unit);
    }
}

fn is_hook(name: &str, scope: usize) -> bool {
    let is_special = name.starts_with("__") && name.ends_with("__") && name != "__all__";
    // Only a class has a use for `run` and `fail`. In a module they are common names for helpers.
    is_special || name.starts_with("pytest_") || (among(name, HOOKS) && !(scope == TOP && among(name, "run fail")))
}
