//! Differences, by line for files and by word for a goal's text. Both sides are masked before they are compared.

use crate::output::clean;
use ralph_engine::{
    evidence::Untested,
    history::{ChangedFile, NO_ROOM},
};
use serde_json::{Value, json};
use similar::{ChangeTag, TextDiff};
use std::time::{Duration, Instant};

const FILES_OF_A_CHANGE: usize = 40;
const LINES_OF_A_FILE: usize = 400;
const LONGEST_LINE: usize = 400;

/// Words that were kept, then those that were removed, then those that were added.
pub type Run = [String; 3];

/// Keeps all the differences of a report together within a size and a time.
pub struct Differ {
    lines_left: usize,
    /// After it, a difference is still right, though no longer the smallest.
    deadline: Instant,
}

impl Differ {
    pub fn new() -> Self {
        Self { lines_left: 20_000, deadline: Instant::now() + Duration::from_millis(700) }
    }

    pub fn files(&mut self, files: &[ChangedFile], untested: &[Untested]) -> Value {
        let mut shown: Vec<_> = files.iter().collect();
        shown.sort_by_key(|file| (untested.iter().all(|lines| lines.path != file.path), file.concern.is_none()));
        shown.truncate(FILES_OF_A_CHANGE);
        json!({"more": files.len() - shown.len(), "files": shown.iter().map(|file| self.file(file, untested)).collect::<Vec<_>>()})
    }

    fn file(&mut self, file: &ChangedFile, untested: &[Untested]) -> Value {
        let is_untested = |line| untested.iter().any(|it| it.path == file.path && (it.start..=it.end).contains(&line));
        let mut shown = match &file.texts {
            Ok(_) if self.lines_left == 0 => json!({"left_out": NO_ROOM}),
            Ok((before, after)) => self.lines(&clean(before), &clean(after), is_untested),
            Err(why) => json!({"left_out": why}),
        };
        shown["path"] = json!(file.path.to_string_lossy());
        shown["status"] = json!(file.added.then_some("new").or(file.deleted.then_some("deleted")));
        shown["concern"] = json!(file.concern);
        shown
    }

    /// `is_untested` is asked about the numbers of new lines, from 1.
    fn lines(&mut self, before: &str, after: &str, is_untested: impl Fn(usize) -> bool) -> Value {
        let diff = TextDiff::configure().deadline(self.deadline).diff_lines(before, after);
        let (mut lines, mut added, mut removed, mut more) = (Vec::new(), 0, 0, 0);
        let room = LINES_OF_A_FILE.min(self.lines_left);
        for hunk in diff.unified_diff().iter_hunks() {
            lines.extend((lines.len() < room).then(|| ("@", hunk.header().to_string(), false)));
            for change in hunk.iter_changes() {
                added += usize::from(change.tag() == ChangeTag::Insert);
                removed += usize::from(change.tag() == ChangeTag::Delete);
                if lines.len() < room {
                    lines.push((
                        sign(change.tag()),
                        crate::output::shorten(change.value().trim_end_matches('\n'), LONGEST_LINE),
                        change.new_index().is_some_and(|index| is_untested(index + 1)),
                    ));
                } else {
                    more += 1;
                }
            }
        }
        self.lines_left -= lines.len();
        json!({"lines": lines, "added": added, "removed": removed, "more": more})
    }

    /// The texts are masked already.
    pub fn words(&self, before: &str, after: &str) -> Vec<Run> {
        let diff = TextDiff::configure().deadline(self.deadline).diff_words(before, after);
        let mut runs = vec![<[String; 3]>::default()];
        for change in diff.iter_all_changes() {
            let words = change.value();
            let Some([kept, removed, added]) = runs.last_mut() else { break };
            match change.tag() {
                ChangeTag::Delete => removed.push_str(words),
                ChangeTag::Insert => added.push_str(words),
                ChangeTag::Equal if removed.is_empty() && added.is_empty() => kept.push_str(words),
                ChangeTag::Equal => runs.push([words.to_owned(), String::new(), String::new()]),
            }
        }
        runs.dedup_by(join);
        runs
    }
}

/// Makes one phrase of two changes that only a space keeps apart.
fn join([kept, removed, added]: &mut Run, earlier: &mut Run) -> bool {
    let joins = kept == " " && !(removed.is_empty() && added.is_empty());
    if joins {
        earlier[1].extend([" ", removed]);
        earlier[2].extend([" ", added]);
    }
    joins
}

fn sign(tag: ChangeTag) -> &'static str {
    match tag {
        ChangeTag::Equal => " ",
        ChangeTag::Delete => "-",
        ChangeTag::Insert => "+",
    }
}
