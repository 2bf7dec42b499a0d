//! All that differs between languages.

mod go;
mod javascript;
mod python;
mod rust;

use crate::{
    outline::Outline,
    role::extension,
    source::{Edit, Source},
};
use std::{
    collections::BTreeSet,
    ops::Range,
    path::{Component, Path, PathBuf},
};
use tree_sitter::Node;

pub(crate) fn of(path: &Path) -> Option<&'static dyn Language> {
    match extension(path) {
        "py" => Some(&python::Python),
        "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => Some(&javascript::JavaScript),
        "rs" => Some(&rust::Rust),
        "go" => Some(&go::Go),
        _ => None,
    }
}

pub(crate) trait Language {
    fn grammar(&self, path: &Path) -> tree_sitter::Language;

    /// Whether a file of code may hold tests, or doc tests. It only saves parsing those that cannot.
    fn may_hold_tests(&self, _text: &str) -> bool {
        false
    }

    /// Adds the tests of a file, and what they may use. The code under test is left out.
    fn outline(&self, source: &Source, outline: &mut Outline);

    /// The local names that `node` binds, each with the bytes in which it hides an outer name.
    fn locals<'t>(&self, node: Node<'t>, ancestors: &[Node<'t>]) -> Vec<(Node<'t>, Range<usize>)>;

    /// The module that `node` reaches from within a function.
    fn module_in(&self, _source: &Source, _node: Node) -> Option<String> {
        None
    }

    /// Those of `files` that `from` may mean by `module`.
    fn module_files(&self, from: &Path, module: &str, files: &BTreeSet<PathBuf>) -> Vec<PathBuf>;

    /// Whether the runner loads `file` for the tests in `tests` without an import.
    fn serves(&self, _file: &Path, _tests: &Path) -> bool {
        false
    }

    fn is_import(&self, source: &Source, node: Node) -> bool;

    /// The outermost functions and methods that are not tests.
    fn functions<'t>(&self, source: &'t Source) -> Vec<Function<'t>>;

    /// What keeps a compiler from refusing the names that stubs no longer use.
    fn allow_unused(&self, _source: &Source) -> Option<Edit> {
        None
    }

    /// Each place that has, or could have, documentation with examples that run.
    fn docs(&self, _source: &Source) -> Vec<Doc> {
        Vec::new()
    }

    fn inline_tests(&self, _source: &Source) -> Vec<InlineTest> {
        Vec::new()
    }

    /// Where the innermost block of `within` that exists ends, and the headers of those that do not exist.
    fn end_of<'a>(&self, source: &Source, within: &'a [String]) -> (usize, &'a [String]) {
        (source.text.len(), within)
    }
}

pub(crate) struct Function<'t> {
    /// With the names of what encloses it.
    pub name: String,
    pub range: Range<usize>,
    /// The class, block or statement that holds it.
    pub owner: Range<usize>,
    /// With its attributes or decorators.
    pub nodes: Vec<Node<'t>>,
    /// Empty if it cannot be stubbed.
    pub stub: Vec<Edit>,
    pub constructor: Option<Constructor>,
}

pub(crate) struct Constructor {
    pub parameters: Vec<String>,
    pub body: Range<usize>,
}

pub(crate) struct Doc {
    pub owner: Vec<String>,
    /// Empty where there is none yet.
    pub range: Range<usize>,
    pub examples: String,
    pub asserts: bool,
    /// What must follow documentation that is put where there was none.
    pub gap: String,
    /// Documentation that says nothing.
    pub blank: &'static str,
}

/// An item among the code that is compiled only for tests.
pub(crate) struct InlineTest {
    /// The headers of the blocks around it.
    pub within: Vec<String>,
    pub name: String,
    pub range: Range<usize>,
}

/// `path` without its `.` and `..`.
fn normalized(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = result.pop(),
            Component::Normal(name) => result.push(name),
            _ => {}
        }
    }
    result
}

/// From the end of `node` to the end of the innermost of `blocks` around it.
fn rest_of_block(node: Node, ancestors: &[Node], blocks: &[&str]) -> Option<Range<usize>> {
    ancestors.iter().rev().find(|outer| blocks.contains(&outer.kind())).map(|block| node.end_byte()..block.end_byte())
}
