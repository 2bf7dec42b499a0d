//! A file of tests in terms that every language shares: scopes that hold tests, definitions and imports.

use crate::{
    assertions::asserts,
    source::{Source, apply},
    tokens::{Mentions, normal_form},
};
use std::{
    collections::HashMap,
    ops::{Range, RangeInclusive},
    path::PathBuf,
};
use tree_sitter::Node;

/// The scope of a whole file.
pub(crate) const TOP: usize = 0;

#[derive(Clone, PartialEq)]
pub(crate) enum Kind {
    Test(String),
    /// It matters to the tests that use one of its names.
    Definition,
    /// A hook or a statement with side effects. It matters to every test in its scope, or that loads its file.
    Setup,
    /// What opens a scope: a class line, a `describe`, build tags. It matters to the tests within.
    Header,
    /// It binds one name, to one `member` of a module or else to all of it.
    Import {
        module: String,
        member: Option<String>,
    },
    /// It binds every name of a module.
    Glob {
        module: String,
    },
}

#[derive(Clone)]
pub(crate) struct Unit {
    pub kind: Kind,
    pub scope: usize,
    /// The names that it defines. That of a method outside its type starts with a dot.
    pub names: Vec<String>,
    /// Its normal form. That of a test or a suite leaves out its name.
    pub form: String,
    pub text: String,
    pub lines: RangeInclusive<usize>,
    pub mentions: Mentions,
    pub asserts: bool,
    /// The scope that it opens, if it is a class of tests.
    pub inner: Option<usize>,
}

impl Unit {
    /// `holes` are left out of its form. Those of several lines are left out of its text too.
    pub fn read(source: &Source, kind: Kind, scope: usize, nodes: &[Node], holes: &[Range<usize>]) -> Self {
        let (start, first) = nodes.first().map_or((0, 0), |node| (node.start_byte(), node.start_position().row));
        let (end, last) = nodes.last().map_or((0, 0), |node| (node.end_byte(), node.end_position().row));
        let bodies = holes.iter().filter(|hole| hole.start >= start && source.slice((*hole).clone()).contains('\n'));
        let cuts = bodies.map(|hole| (hole.start - start..hole.end - start, "…".to_owned())).collect();
        Self {
            kind,
            scope,
            names: Vec::new(),
            form: normal_form(source, nodes, holes),
            text: format!("{}{}", source.indent(start).unwrap_or(""), apply(source.slice(start..end), cuts)),
            lines: first + 1..=last + 1,
            mentions: Mentions::read(source, nodes, holes),
            asserts: asserts(source, nodes, holes),
            inner: None,
        }
    }

    /// A unit that stands for one fact about `node`, such as one name of an import, whatever else `node` says.
    pub fn fact(source: &Source, kind: Kind, scope: usize, node: Node, form: String) -> Self {
        let lines = node.start_position().row + 1..=node.end_position().row + 1;
        let text = source.of(node).to_owned();
        Self {
            kind,
            scope,
            names: Vec::new(),
            form,
            text,
            lines,
            mentions: Mentions::default(),
            asserts: false,
            inner: None,
        }
    }

    pub fn import(source: &Source, scope: usize, node: Node, name: &str, module: &str, member: Option<&str>) -> Self {
        let kind = Kind::Import { module: module.into(), member: member.map(String::from) };
        Self::fact(source, kind, scope, node, format!("import {module} {member:?} as {name}")).named([name])
    }

    pub fn glob(source: &Source, scope: usize, node: Node, module: &str) -> Self {
        Self::fact(source, Kind::Glob { module: module.into() }, scope, node, format!("import {module} *"))
    }

    pub fn named<'a>(mut self, names: impl IntoIterator<Item = &'a str>) -> Self {
        self.names.extend(names.into_iter().map(String::from));
        self
    }
}

#[derive(Default)]
pub(crate) struct Scope {
    pub parent: Option<usize>,
    /// A loop or a condition has none.
    pub name: Option<String>,
    /// The classes whose tests it inherits, each as the parts of a dotted name.
    pub bases: Vec<Vec<String>>,
    /// Whether its tests run only in the classes that inherit them.
    pub is_abstract: bool,
    /// The units that concern more than those who name them.
    pub common: Vec<usize>,
    pub by_name: HashMap<String, Vec<usize>>,
}

pub(crate) struct Outline {
    pub path: PathBuf,
    pub scopes: Vec<Scope>,
    pub units: Vec<Unit>,
}

impl Outline {
    pub fn read(source: &Source) -> Self {
        let mut outline = Self { path: source.path.into(), scopes: vec![Scope::default()], units: Vec::new() };
        source.language.outline(source, &mut outline);
        for (index, unit) in outline.units.iter().enumerate() {
            let scope = &mut outline.scopes[unit.scope];
            if !matches!(unit.kind, Kind::Test(_) | Kind::Definition) {
                scope.common.push(index);
            }
            for name in &unit.names {
                scope.by_name.entry(name.clone()).or_default().push(index);
            }
        }
        outline
    }

    pub fn open(&mut self, parent: usize, name: Option<&str>) -> usize {
        self.scopes.push(Scope { parent: Some(parent), name: name.map(String::from), ..Scope::default() });
        self.scopes.len() - 1
    }

    /// `scope` and those around it, innermost first.
    pub fn chain(&self, scope: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(scope), |scope| self.scopes[*scope].parent)
    }

    pub fn named(&self, scope: usize, name: &str) -> &[usize] {
        self.scopes[scope].by_name.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn test_path(&self, scope: usize, name: &str) -> Vec<String> {
        let mut path = vec![name.to_owned()];
        path.extend(self.chain(scope).filter_map(|scope| self.scopes[scope].name.clone()));
        path.reverse();
        path
    }
}
