//! A test as it is written, and how to know it among a runner's results.

use crate::role::extension;
use std::{
    ops::RangeInclusive,
    path::{Path, PathBuf},
};

/// Stands for the part of a name that is computed when the tests run.
pub(crate) const COMPUTED: &str = "{…}";

/// A test as it is written. One with parameters or subtests stands for all of its cases.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TestItem {
    pub file: PathBuf,
    /// The classes, suites or modules around it in its file, then its own name. A computed part reads `{…}`.
    pub path: Vec<String>,
    /// Counted from 1.
    pub lines: RangeInclusive<usize>,
    /// Its source. In a changed test, what it uses follows, where that differs between the two versions.
    pub text: String,
    /// Whether it is the examples in one item's documentation. `path` then names that item.
    pub is_doc: bool,
    /// Whether it, or something that it uses, can fail on purpose. When in doubt, it can.
    pub asserts: bool,
}

impl TestItem {
    /// Whether a runner's result is this test or one of its cases. `file` is `None` if the runner names none.
    /// An empty `path` is any doc test of `file`.
    pub fn matches(&self, file: Option<&Path>, path: &[String]) -> bool {
        if file.is_some_and(|file| file != self.file && Some(file) != self.file.parent()) {
            return false;
        }
        if self.is_doc {
            return if path.is_empty() { file.is_some() } else { self.documents(path) };
        }
        // Cargo puts the modules that lead to a file before the names within it.
        let starts = if extension(&self.file) == "rs" { path.len() } else { 1 };
        (0..starts).any(|start| begins(&self.path, &path[start..]))
    }

    /// Whether part of its name is computed, so that it may match the results of other tests too.
    pub fn is_pattern(&self) -> bool {
        self.path.iter().any(|name| name.contains(COMPUTED))
    }

    fn documents(&self, path: &[String]) -> bool {
        let names: Vec<&str> = path.iter().flat_map(|name| name.split(['.', ':'])).filter(|n| !n.is_empty()).collect();
        let own: Vec<&str> = self.path.iter().map(String::as_str).collect();
        !own.is_empty() && names.ends_with(&own)
    }
}

/// Whether `path` begins with names that fit `patterns`. A suite that is wholly computed stands for any number.
fn begins(patterns: &[String], path: &[String]) -> bool {
    match patterns {
        [] => true,
        [any, rest @ ..] if any == COMPUTED && !rest.is_empty() => (0..path.len()).any(|at| begins(rest, &path[at..])),
        [first, rest @ ..] => path.first().is_some_and(|name| fits(first, name)) && begins(rest, &path[1..]),
    }
}

pub(crate) fn fits(pattern: &str, name: &str) -> bool {
    let parts: Vec<&str> = pattern.split(COMPUTED).collect();
    let [first, middle @ .., last] = parts.as_slice() else { return pattern.trim() == name.trim() };
    let Some(mut rest) = name.strip_prefix(first).and_then(|rest| rest.strip_suffix(last)) else { return false };
    for part in middle {
        let Some((_, after)) = rest.split_once(part) else { return false };
        rest = after;
    }
    true
}
