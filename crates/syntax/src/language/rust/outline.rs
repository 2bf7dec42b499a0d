//! The tests of a Rust file, and the items that exist for them.

use super::items::{Item, attribute_name, items, matters, name, type_name};
use crate::{
    outline::{Kind, Outline, Unit},
    role::among,
    source::{DEEPEST, Source, children, find},
    tokens::normal_form,
};
use tree_sitter::Node;

pub(super) struct Reader<'a> {
    pub source: &'a Source<'a>,
    pub outline: &'a mut Outline,
}

impl Reader<'_> {
    /// Outside `for_tests`, items are the code under test.
    pub fn block(&mut self, block: Node, scope: usize, for_tests: bool) {
        let source = self.source;
        for item in items(block) {
            let (node, name) = (item.node, name(source, item.node));
            let for_tests = for_tests || item.is_for_tests(source);
            let read = |kind| Unit::read(source, kind, scope, &item.nodes(source), &[]);
            match node.kind() {
                "mod_item" => self.module(&item, scope, for_tests),
                "inner_attribute_item" if attribute_name(source, node) == "cfg" && matters(source, node) => {
                    self.push(read(Kind::Header));
                }
                // Code that redefines an assertion reaches into the tests below it.
                "macro_definition" if name.starts_with("assert") || name == "panic" => {
                    self.push(read(Kind::Definition).named([name]));
                }
                "inner_attribute_item" | "extern_crate_declaration" => {}
                _ if !for_tests => {}
                "function_item" if item.is_test(source) => {
                    let holes = Vec::from_iter(node.child_by_field_name("name").map(|name| name.byte_range()));
                    self.push(Unit::read(source, Kind::Test(name.into()), scope, &item.nodes(source), &holes));
                }
                "use_declaration" => self.imports(node, scope),
                "impl_item" => self.implementation(&item, scope),
                "macro_invocation" | "expression_statement" => self.invocation(&item, scope),
                _ if name.is_empty() || item.attributes.iter().any(|it| attribute_name(source, *it) == "ctor") => {
                    self.push(read(Kind::Setup));
                }
                _ => self.push(read(Kind::Definition).named([name])),
            }
        }
    }

    fn module(&mut self, item: &Item, scope: usize, for_tests: bool) {
        let (source, name) = (self.source, name(self.source, item.node));
        let mut attributes = item.nodes(source);
        attributes.pop();
        let Some(body) = item.node.child_by_field_name("body") else {
            if for_tests {
                let mut unit = Unit::import(source, scope, item.node, name, name, None);
                unit.form.push_str(&normal_form(source, &attributes, &[]));
                self.push(unit);
            }
            if attributes.iter().any(|attribute| attribute_name(source, *attribute) == "macro_use") {
                self.push(Unit::glob(source, scope, item.node, name));
            }
            return;
        };
        if self.outline.chain(scope).count() > DEEPEST {
            return self.push(Unit::read(source, Kind::Setup, scope, &item.nodes(source), &[]));
        }
        let inner = self.outline.open(scope, Some(name));
        if !attributes.is_empty() {
            self.push(Unit::read(source, Kind::Header, inner, &attributes, &[]));
        }
        self.block(body, inner, for_tests);
        if for_tests && let Some(name_node) = item.node.child_by_field_name("name") {
            let link = Unit::fact(source, Kind::Definition, scope, name_node, String::new());
            self.push(Unit { inner: Some(inner), ..link.named([name]) });
        }
    }

    fn imports(&mut self, declaration: Node, scope: usize) {
        let source = self.source;
        let mut waiting = Vec::from_iter(declaration.child_by_field_name("argument").map(|tree| (String::new(), tree)));
        while let Some((prefix, tree)) = waiting.pop() {
            let path = match tree.kind() {
                "use_list" => {
                    waiting.extend(children(tree).into_iter().map(|branch| (prefix.clone(), branch)));
                    continue;
                }
                "scoped_use_list" => {
                    let prefix = format!("{prefix}{}::", source.field(tree, "path"));
                    waiting.extend(tree.child_by_field_name("list").map(|list| (prefix, list)));
                    continue;
                }
                "use_as_clause" => format!("{prefix}{}", source.field(tree, "path")),
                _ => format!("{prefix}{}", source.of(tree)),
            };
            let path = path.trim_end_matches("::self");
            let (module, member) = path.rsplit_once("::").unwrap_or((path, path));
            let mut unit = match (member, source.field(tree, "alias")) {
                ("*", _) => Unit::glob(source, scope, declaration, module),
                (_, "") => Unit::import(source, scope, declaration, member, module, Some(member)),
                (_, alias) => Unit::import(source, scope, declaration, alias, module, Some(member)),
            };
            // The name may be that of a module, and the module may be one of this file's.
            unit.mentions.modules.insert(member.into());
            unit.mentions.names.extend(module.split("::").map(String::from));
            unit.mentions.members.insert(member.into());
            if member == "*" && self.outline.scopes.iter().any(|it| it.name.as_deref() == module.rsplit("::").next()) {
                unit.kind = Kind::Setup;
            }
            self.push(unit);
        }
    }

    /// The code under test may call any method of a trait, but only tests call the others.
    fn implementation(&mut self, item: &Item, scope: usize) {
        let source = self.source;
        if let Some(implemented) = item.node.child_by_field_name("trait") {
            let unit = Unit::read(source, Kind::Definition, scope, &item.nodes(source), &[]);
            return self.push(unit.named([name(source, item.node), type_name(source, implemented)]));
        }
        for member in item.node.child_by_field_name("body").map(items).unwrap_or_default() {
            let unit = Unit::read(source, Kind::Definition, scope, &member.nodes(source), &[]);
            self.push(unit.named([format!(".{}", name(source, member.node)).as_str()]));
        }
    }

    /// A macro among items is taken to make one test of each entry, named by its `fn` or else by its first name.
    fn invocation(&mut self, item: &Item, scope: usize) {
        let source = self.source;
        let invocation =
            if item.node.kind() == "macro_invocation" { Some(item.node) } else { item.node.named_child(0) };
        let called = invocation.map_or("", |invocation| source.field(invocation, "macro"));
        let tree = find(item.node, &[], |node| node.kind() == "token_tree").first().copied();
        let tokens: Vec<Node> = tree.map_or(Vec::new(), |tree| tree.children(&mut tree.walk()).collect());
        let tokens = tokens.get(1..tokens.len().saturating_sub(1)).unwrap_or_default();
        let has_functions = tokens.iter().any(|token| token.kind() == "fn");
        let ends_entry = |token: &Node| token.kind() == ";" || (has_functions && source.of(*token).starts_with('{'));
        for entry in tokens.split_inclusive(ends_entry) {
            let keyword = entry.iter().position(|token| among(token.kind(), "fn static const struct"));
            let mut names = entry[keyword.unwrap_or(0)..].iter().filter(|token| token.kind() == "identifier");
            let name = names.find(|token| source.of(**token) != "ref");
            let is_test = keyword.is_none_or(|at| entry[at].kind() == "fn");
            let mut unit = match name {
                Some(name) if is_test => {
                    Unit::read(source, Kind::Test(source.of(*name).into()), scope, entry, &[name.byte_range()])
                }
                Some(name) => Unit::read(source, Kind::Definition, scope, entry, &[]).named([source.of(*name)]),
                None if entry.iter().all(|token| crate::source::is_comment(*token)) => continue,
                None => Unit::read(source, Kind::Setup, scope, entry, &[]),
            };
            unit.form.extend([called, &normal_form(source, &item.attributes, &[])]);
            unit.mentions.names.insert(called.into());
            self.push(unit);
        }
    }

    fn push(&mut self, mut unit: Unit) {
        // A format string captures names.
        let placeholders = unit.mentions.strings.iter().flat_map(|text| text.split('{').skip(1));
        let captured = placeholders.filter_map(|rest| rest.split(['}', ':']).next());
        unit.mentions.names.extend(captured.filter(|name| name.starts_with(char::is_uppercase)).map(String::from));
        self.outline.units.push(unit);
    }
}
