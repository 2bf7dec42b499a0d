//! The parts of a change to code, each of which can be undone alone.

use crate::{
    language::Function,
    source::{Edit, Source, apply, is_readable, walk},
    stubs::stubbed,
    tokens::{is_remark, is_text, normal_form},
};
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};
use std::{
    ops::Range,
    path::Path,
    time::{Duration, Instant},
};

/// How many hunks may be joined to make a file that parses, as the two ends of a new block must be.
const MOST_JOINED: usize = 4;
/// After this long, the diff becomes coarser in place of slower.
const DIFF_TIME: Duration = Duration::from_secs(5);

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

/// The hunks that change what the code does. `old` is empty for a new file.
///
/// A new function is one hunk, which is undone by stubbing it. Comments, layout, imports, inline tests and the removal
/// of a whole function make none. In an unknown language, every run of changed lines is one.
pub fn hunks(path: &Path, old: &str, new: &str) -> Vec<Hunk> {
    if !is_readable(old) || !is_readable(new) || new.is_empty() {
        return Vec::new();
    }
    let (mut before, mut after, mut hunks) = (Lines::new(old), Lines::new(new), Vec::new());
    let sources = Source::parse(path, old).zip(Source::parse(path, new));
    if let Some((old, new)) = &sources {
        let (were, are) = (old.language.functions(old), new.language.functions(new));
        before.read(old, &were, &are);
        for function in after.read(new, &are, &were).into_iter().filter(|function| !function.stub.is_empty()) {
            let (start, end) = new.lines(&function.range).into_inner();
            hunks.push(Hunk { start, end, undone: stubbed(new, function.stub.clone()) });
        }
    }
    let parsed = sources.as_ref().map(|(_, new)| new).filter(|new| !new.has_errors());
    let form = |source: &Source| normal_form(source, &[source.root()], &[]);
    let (runs, mut next) = (runs(&before, &after), 0);
    while next < runs.len() {
        let first = next;
        next += 1;
        for last in first..runs.len().min(first + MOST_JOINED) {
            let joined = &runs[first..=last];
            let undone = apply(new, joined.iter().flat_map(|run| run.edits.clone()).collect());
            if let Some((new, undone)) = parsed.zip(Source::parse(path, &undone)) {
                if undone.has_errors() {
                    continue;
                }
                if joined.iter().all(|run| run.has_same_words) && form(new) == form(&undone) {
                    next = last + 1;
                    break;
                }
            }
            hunks.push(Hunk { start: runs[first].start, end: runs[last].end, undone });
            next = last + 1;
            break;
        }
    }
    hunks.sort_by_key(|hunk| hunk.start);
    hunks
}

/// Changed lines of code with no unchanged one between them.
struct Run {
    start: usize,
    end: usize,
    edits: Vec<Edit>,
    /// Whether it may be nothing but layout.
    has_same_words: bool,
}

fn runs(old: &Lines, new: &Lines) -> Vec<Run> {
    let ((old_numbers, old_code), (new_numbers, new_code)) = (old.code(), new.code());
    let diff =
        capture_diff_slices_deadline(Algorithm::Patience, &old_code, &new_code, Some(Instant::now() + DIFF_TIME));
    let span = |numbers: &[usize]| numbers.first().zip(numbers.last()).map(|(first, last)| *first..last + 1);
    let words = |code: &[&str]| code.concat().replace(|c: char| !c.is_alphanumeric(), "");
    let mut runs = Vec::new();
    for (_, was, is) in diff.iter().map(|op| op.as_tag_tuple()).filter(|(tag, ..)| *tag != DiffTag::Equal) {
        let gap = new_numbers[..is.start].last().map_or(0, |line| line + 1);
        let lines = span(&new_numbers[is.clone()]).unwrap_or(gap..gap);
        let restored = old.movable(span(&old_numbers[was.clone()]).unwrap_or_default());
        let mut text: String = restored.map(|line| &old.text[line.bytes.clone()]).collect();
        let at = new.lines.get(lines.start).map_or(new.text.len(), |line| line.bytes.start);
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        if at == new.text.len() && !new.text.ends_with('\n') {
            text.insert(0, '\n');
        }
        let mut edits = vec![(at..at, text)];
        edits.extend(new.movable(lines.clone()).map(|line| (line.bytes.clone(), String::new())));
        let end = lines.end.max(1);
        let has_same_words = words(&old_code[was]) == words(&new_code[is]);
        runs.push(Run { start: end.min(lines.start + 1), end, edits, has_same_words });
    }
    runs
}

struct Line {
    bytes: Range<usize>,
    /// Where its code ends. A blank line or a comment has none.
    code_end: Option<usize>,
    /// Whether it stays as it is when the lines around it are undone.
    is_fixed: bool,
}

struct Lines<'a> {
    text: &'a str,
    lines: Vec<Line>,
}

impl<'a> Lines<'a> {
    fn new(text: &'a str) -> Self {
        let mut at = if text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
        let mut lines = Vec::new();
        for line in text[at..].split_inclusive('\n') {
            let code_end = (!line.trim().is_empty()).then_some(at + line.len());
            lines.push(Line { bytes: at..at + line.len(), code_end, is_fixed: false });
            at += line.len();
        }
        Self { text, lines }
    }

    fn touching(&mut self, range: &Range<usize>) -> impl Iterator<Item = &mut Line> {
        let first = self.lines.partition_point(|line| line.bytes.end <= range.start);
        self.lines[first..].iter_mut().take_while(|line| line.bytes.start < range.end)
    }

    /// Tells code from the rest, and gives the functions that the other version lacks.
    fn read<'f>(&mut self, source: &Source, own: &'f [Function<'f>], other: &[Function]) -> Vec<&'f Function<'f>> {
        self.lines.iter_mut().for_each(|line| line.code_end = None);
        let mut fixed: Vec<Range<usize>> =
            source.language.inline_tests(source).into_iter().map(|it| it.range).collect();
        walk(source.root(), |node, ancestors| {
            if ancestors.len() == 1 && source.language.is_import(source, node) {
                fixed.push(node.byte_range());
            }
            let is_token = node.child_count() == 0 || is_text(node);
            if is_token && !is_remark(node) && !source.of(node).trim().is_empty() {
                self.touching(&node.byte_range())
                    .for_each(|line| line.code_end = Some(node.end_byte().min(line.bytes.end)));
            }
            !is_token && !is_remark(node)
        });
        let is_alone = |function: &Function| other.iter().all(|known| known.name != function.name);
        let alone: Vec<&Function> = own.iter().filter(|function| is_alone(function)).collect();
        for function in &alone {
            let all_alone = own.iter().filter(|sibling| sibling.owner == function.owner).all(is_alone);
            fixed.push(if all_alone { function.owner.clone() } else { function.range.clone() });
        }
        for range in fixed {
            self.touching(&range).for_each(|line| line.is_fixed = true);
        }
        alone
    }

    /// The index and the text of each line of code.
    fn code(&self) -> (Vec<usize>, Vec<&'a str>) {
        let lines = self.lines.iter().enumerate().filter(|(_, line)| !line.is_fixed);
        lines
            .filter_map(|(index, line)| Some((index, self.text.get(line.bytes.start..line.code_end?)?.trim_end())))
            .unzip()
    }

    fn movable(&self, range: Range<usize>) -> impl Iterator<Item = &Line> {
        self.lines[range].iter().filter(|line| !line.is_fixed)
    }
}
