//! A plan's text: its lines, places in it, and splices into it.

use crate::{Error, MAX_DEPTH};
use std::fmt::Display;
use std::ops::Range;
use std::path::Path;

pub struct Source<'a> {
    pub path: &'a Path,
    pub text: &'a str,
    /// The key that marks a task as done, where it is not one of the usual ones.
    pub done_key: Option<&'a str>,
    /// Where each line starts. The first starts after the BOM.
    starts: Vec<usize>,
}

impl<'a> Source<'a> {
    pub fn new(path: &'a Path, text: &'a str) -> Self {
        let bytes = text.as_bytes();
        let mut starts = vec![text.len() - text.trim_start_matches('\u{feff}').len()];
        for (at, &byte) in bytes.iter().enumerate() {
            if byte == b'\n' || (byte == b'\r' && bytes.get(at + 1) != Some(&b'\n')) {
                starts.push(at + 1);
            }
        }
        Self { path, text, done_key: None, starts }
    }

    pub fn with_done_key(self, done_key: Option<&'a str>) -> Self {
        Self { done_key, ..self }
    }

    /// All but the BOM.
    pub fn body(&self) -> Range<usize> {
        self.starts[0]..self.text.len()
    }

    /// Every line, without its line end.
    pub fn lines(&self) -> impl Iterator<Item = Range<usize>> {
        (0..self.starts.len()).map(|index| self.line(index))
    }

    fn line(&self, index: usize) -> Range<usize> {
        let start = self.starts[index];
        let end = self.starts.get(index + 1).copied().unwrap_or(self.text.len());
        start..start + self.text[start..end].trim_end_matches(['\r', '\n']).len()
    }

    /// The index, from 0, of the line that holds an offset.
    pub fn line_index(&self, at: usize) -> usize {
        self.starts.partition_point(|&start| start <= at).saturating_sub(1)
    }

    pub fn line_around(&self, at: usize) -> Range<usize> {
        self.line(self.line_index(at))
    }

    /// What stands before an offset on its line.
    pub fn before(&self, at: usize) -> &'a str {
        self.text.get(self.starts[self.line_index(at)]..at).unwrap_or_default()
    }

    /// The line end that the file uses.
    pub fn newline(&self) -> &'a str {
        self.starts.get(1).map_or("\n", |&next| &self.text[self.line(0).end..next])
    }

    /// Where a slice of the text lies in it.
    pub fn range_of(&self, slice: &str) -> Range<usize> {
        let start = slice.as_ptr().addr() - self.text.as_ptr().addr();
        start..start + slice.len()
    }

    pub fn error(&self, at: usize, cause: impl Display, hint: impl Into<String>) -> Error {
        let (line, column) = (self.line_index(at) + 1, self.before(at).chars().count() + 1);
        Error { cause: format!("{}:{line}:{column}: {cause}", self.path.display()), hint: hint.into() }
    }

    pub fn too_deep(&self, at: usize) -> Error {
        self.error(at, format!("the plan is nested more than {MAX_DEPTH} deep"), "Flatten it.")
    }
}

/// Text that takes the place of a range.
#[derive(Debug, Clone)]
pub struct Edit {
    pub range: Range<usize>,
    pub text: String,
}

impl Edit {
    pub fn replace(range: Range<usize>, text: impl Into<String>) -> Self {
        Self { range, text: text.into() }
    }

    pub fn insert(at: usize, text: impl Into<String>) -> Self {
        Self::replace(at..at, text)
    }
}

/// The part of `text` in `within`, with the edits that touch it.
pub fn splice(text: &str, within: Range<usize>, edits: &[Edit]) -> String {
    let mut edits: Vec<_> =
        edits.iter().filter(|edit| within.start <= edit.range.end && edit.range.start <= within.end).collect();
    edits.sort_by_key(|edit| edit.range.start);
    let mut spliced = String::with_capacity(within.len());
    let mut at = within.start;
    for edit in edits {
        spliced.push_str(&text[at..edit.range.start.max(at)]);
        spliced.push_str(&edit.text);
        at = edit.range.end.clamp(at, within.end);
    }
    spliced + &text[at..within.end]
}
