//! Reads tests and code with tree-sitter. Every function here is pure, and every path is relative to the project.

use std::{
    ops::RangeInclusive,
    path::{Path, PathBuf},
};

/// What a file is for, going by its path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Test,
    /// A fixture, snapshot, helper or `conftest.py`.
    Support,
    /// Source in any language. It may hold inline tests: see [`graft`].
    Code,
    /// Documents, settings and data.
    Other,
}

/// A test as it is written. One with parameters or subtests stands for all of its cases.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TestItem {
    pub file: PathBuf,
    /// The classes, suites or modules around it in its file, then its own name. A computed part reads `{…}`.
    pub path: Vec<String>,
    /// Counted from 1.
    pub lines: RangeInclusive<usize>,
    /// Its source. In a [`TestChange`], what it uses follows, where that differs between the two versions.
    pub text: String,
}

impl TestItem {
    /// Whether a runner's result is this test or one of its cases. `file` is `None` if the runner names none.
    pub fn matches(&self, _file: Option<&Path>, path: &[String]) -> bool {
        self.path == path
    }
}

/// A file that the work touched. `None` means that it does not exist on that side.
#[derive(Clone, Copy, Debug)]
pub struct FileChange<'a> {
    pub path: &'a Path,
    pub old: Option<&'a [u8]>,
    pub new: Option<&'a [u8]>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TestChange {
    Added(TestItem),
    Removed(TestItem),
    /// The test, or something that it uses, changed.
    Changed {
        old: TestItem,
        new: TestItem,
    },
    /// Only its name or its file changed.
    Renamed {
        old: TestItem,
        new: TestItem,
    },
}

/// A part of a change to code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk {
    /// Its first line in the new file, counted from 1. For a deletion, the line before the gap.
    pub start: usize,
    /// Its last line in the new file.
    pub end: usize,
    /// The whole new file with only this hunk undone.
    pub undone: String,
}

pub fn role(_path: &Path) -> Role {
    Role::Other
}

/// The tests of a file. `None` when its language is unknown or it does not parse.
pub fn tests(_path: &Path, _text: &str) -> Option<Vec<TestItem>> {
    None
}

/// `paths` lists the project's files, with or without the changed ones. `read` is asked only for unchanged files.
pub fn changed_tests(
    _changes: &[FileChange],
    _paths: &[PathBuf],
    _read: &dyn Fn(&Path) -> Option<Vec<u8>>,
) -> Vec<TestChange> {
    Vec::new()
}

/// One version's code with another's inline tests. Either may be empty. Without inline tests, it is `code_from`.
pub fn graft(_path: &Path, code_from: &str, _tests_from: &str) -> String {
    code_from.to_owned()
}

/// `new`, where each new or changed function returns a default value. `None` when nothing can be stubbed.
pub fn stubs(_path: &Path, _old: Option<&str>, _new: &str) -> Option<String> {
    None
}

/// The hunks that change what the code does. `old` is empty for a new file.
pub fn hunks(_path: &Path, _old: &str, _new: &str) -> Vec<Hunk> {
    Vec::new()
}
