//! States that are written as emoji, tags or a `Status:` line, where there is no checkbox to tick.

use super::outline::{Line, split_checkbox};
use super::sections::regex;
use crate::Status;
use crate::draft::Switch;
use crate::source::{Edit, Source};
use crate::words::{self, Vocabulary};
use regex::Regex;
use std::ops::Range;
use std::sync::LazyLock;

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Emoji,
    Word,
    Checkbox,
}

#[derive(Clone)]
pub struct Mark {
    pub form: Form,
    pub status: Status,
    /// The emoji, the word, or the inside of the box.
    pub core: Range<usize>,
    /// With its brackets and the space that sets it off.
    pub whole: Range<usize>,
    /// Whether removing the mark says the same as replacing it with an open one.
    pub removable: bool,
}

const EMOJI: &str = r"[✅✔☑✓⬜☐🔲⏳🚧🔄❌⏸⏭🚫]\x{fe0f}?";
const WORD: &str = r"(?i:done|completed?|finished|fixed|resolved|implemented|passed|shipped|todo|to[ -]do|pending|planned|open|not[ _-]started|in[ _-]progress|wip|blocked|partial|incomplete|skip(?:ped)?|cancell?ed|deferred|won'?t[ _-]?(?:do|fix))";

static MARK: LazyLock<Regex> = LazyLock::new(|| {
    let remark = r"(?:\s+\([^()]*\))?";
    let forms = [
        format!(r"\s*[\[(]?(?<e>{EMOJI})(?:\s*\**(?<ew>{WORD})(?:[\])]|\**{remark}\s*$|\**:|\**\s[-—–]))?[\])]?"),
        format!(r"\s*[*`]*\[(?<tag>{WORD})(?:[ :,][^\[\]]{{0,30}})?\][*`]*"),
        format!(r"\s*\**\((?<aside>{WORD})\)\**\s*(?<ae>{EMOJI})?\s*$"),
        format!(r"\s+(?:[-—–|]+\s+\**|\*\*)(?<last>{WORD})\**{remark}\s*(?<le>{EMOJI})?\s*$"),
        format!(r"^\**(?<first>{WORD})\**:\**\s"),
    ];
    regex(&forms.join("|"))
});

static STATUS_LINE: LazyLock<Regex> = LazyLock::new(|| {
    regex(&format!(
        r"(?:^|\|)\s*(?:[-*+]\s+)?[*_]*(?i:status|passes)[*_]*\s*:[*_`\s]*(?:(?<e>{EMOJI})|\[(?<box>[ xX~-])\])?[*_`\s]*(?:(?<word>{WORD}|true|false)\b|(?<other>\p{{L}}[^|*`]*[^|*`\s]))?[^|]*"
    ))
});

static HEDGE: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?i)^[\s,(—–-]*(?:(?:not|except|but|partial|partially|untested)\b|\d{1,2} ?%)"));

fn emoji_status(emoji: &str) -> Status {
    if emoji.starts_with(['⏭', '🚫']) { Status::Skipped } else { words::status(emoji).unwrap_or_default() }
}

fn mark(source: &Source, form: Form, core: &str, whole: &str, removable: bool) -> Mark {
    let status = match (form, core.trim()) {
        (Form::Emoji, _) => emoji_status(core),
        (Form::Word, _) => words::status(core).unwrap_or_default(),
        (Form::Checkbox, _) => split_checkbox(&format!("[{core}]")).map(|(found, _)| found.status).unwrap_or_default(),
    };
    Mark { form, status, core: source.range_of(core), whole: source.range_of(whole), removable }
}

/// The marks in a title, which is a slice of the source.
pub fn in_title(source: &Source, title: &str) -> Vec<Mark> {
    let mut marks = Vec::new();
    let mut rest = title;
    if let Some((checkbox, after)) = split_checkbox(title) {
        marks.push(mark(source, Form::Checkbox, checkbox.inside, &title[..title.len() - after.len()], false));
        rest = after;
    }
    for found in MARK.captures_iter(rest) {
        let whole = found.get(0).map_or("", |whole| whole.as_str());
        let word = ["ew", "tag", "aside", "last", "first"].iter().find_map(|name| found.name(name));
        // "Dark theme (Complete)" is the complete theme, and "[done](url)" is a link.
        let adjective = found.name("aside").is_some_and(|word| matches!(word.as_str(), "Complete" | "complete"));
        let emoji = ["e", "ae", "le"].iter().find_map(|name| found.name(name));
        if let Some(emoji) = emoji.filter(|_| adjective) {
            let whole = &rest[rest[..emoji.start()].trim_end().len()..emoji.end()];
            marks.push(mark(source, Form::Emoji, emoji.as_str(), whole, true));
        }
        // In "Show ✅ on success" the emoji is a word of the sentence.
        let in_sentence = emoji.filter(|_| word.is_none()).is_some_and(|emoji| {
            rest[..emoji.start()].trim_end().ends_with(char::is_lowercase)
                && rest[emoji.end()..]
                    .split_whitespace()
                    .next()
                    .is_some_and(|next| next.starts_with(char::is_lowercase) && words::status(next).is_none())
        });
        if adjective
            || in_sentence
            || (found.name("tag").is_some() && source.text[source.range_of(whole).end..].starts_with('('))
        {
            continue;
        }
        marks.extend(emoji.map(|emoji| mark(source, Form::Emoji, emoji.as_str(), whole, true)));
        marks.extend(word.map(|word| mark(source, Form::Word, word.as_str(), whole, true)));
    }
    marks
}

/// The tags in brackets on a line of prose, such as `**[COMPLETE]**`.
pub fn tags(source: &Source, line: &Line) -> Vec<Mark> {
    let mut marks = if line.content.contains('[') { in_title(source, line.content) } else { Vec::new() };
    marks.retain(|mark| mark.form == Form::Word && source.text[..mark.core.start].ends_with('['));
    marks
}

/// The marks after `Status:`.
pub fn in_status_line(source: &Source, line: &Line) -> Vec<Mark> {
    let Some(found) = line.text.contains(':').then(|| STATUS_LINE.captures(line.text)).flatten() else {
        return Vec::new();
    };
    let whole = found.get(0).map_or("", |whole| whole.as_str());
    let part = |name, form| found.name(name).map(|core| mark(source, form, core.as_str(), whole, false));
    let symbol = part("e", Form::Emoji).or_else(|| part("box", Form::Checkbox));
    let word = part("word", Form::Word).or_else(|| part("other", Form::Word).filter(|_| symbol.is_none()));
    // "Done except tests" is not done, and a tick replaces all of it.
    let hedged = found.name("word").zip(found.get(0)).and_then(|(word, all)| {
        let phrase = line.text[word.start()..all.end()].trim_end_matches([' ', '*', '_', '`']);
        HEDGE.is_match(&phrase[word.len()..]).then(|| mark(source, Form::Word, phrase, whole, false))
    });
    let is_done = |word: &Mark| word.status == Status::Done;
    let word = hedged.filter(|_| word.as_ref().is_some_and(is_done)).or(word);
    symbol.into_iter().chain(word).collect()
}

/// Whether text has a `Status:` field in it.
pub fn says_status(text: &str) -> bool {
    STATUS_LINE.is_match(text)
}

/// The edits that take marks out of a title or description.
pub fn cuts(marks: &[Mark]) -> Vec<Edit> {
    marks.iter().map(|mark| Edit::replace(mark.whole.clone(), "")).collect()
}

/// The marks that one file uses.
#[derive(Default)]
pub struct Convention<'a> {
    /// For tags, and for `Status:` lines.
    words: [Vocabulary; 2],
    done_emoji: Option<&'a str>,
    open_emoji: Option<&'a str>,
    /// A whole mark for done that can be put at the end of a title.
    pub done_mark: Option<&'a str>,
}

impl<'a> Convention<'a> {
    pub fn learn(&mut self, source: &Source<'a>, mark: &Mark) {
        let (core, whole) = (&source.text[mark.core.clone()], &source.text[mark.whole.clone()]);
        match (mark.form, mark.status) {
            (Form::Word, _) => self.words[usize::from(!mark.removable)].learn(core),
            (Form::Emoji, Status::Done) => self.done_emoji = self.done_emoji.or(Some(core)),
            (Form::Emoji, _) if core.starts_with(['⬜', '☐', '🔲', '⏳']) => {
                self.open_emoji = self.open_emoji.or(Some(core))
            }
            _ => {}
        }
        // A mark with a date or remark in it says something about its own task.
        let bare = words::status(whole) == Some(Status::Done) && !whole.contains(':');
        if mark.removable && self.done_mark.is_none() && bare {
            self.done_mark = Some(whole.trim());
        }
    }

    /// The edits for a task that has no mark yet, which would go `at` the end of its title.
    pub fn first_mark(&self, at: usize) -> Switch {
        let add = |mark: &str| vec![Edit::insert(at, format!(" {mark}"))];
        let (tick, reopen) = (add(self.done_mark.unwrap_or("✅")), add(self.open_emoji.unwrap_or("⬜")));
        Switch { tick, reopen, skip: add("⏭"), plain: false }
    }

    /// `keep` forbids removing marks, for a task that is known by nothing else.
    pub fn switch(&self, source: &Source, marks: &[Mark], keep: bool) -> Switch {
        let mut switch = Switch::default();
        for mark in marks {
            let words = &self.words[usize::from(!mark.removable)];
            let write = |done| {
                let text = match (mark.form, done) {
                    (Form::Checkbox, _) => if done { "x" } else { " " }.to_owned(),
                    (Form::Emoji, true) => self.done_emoji.unwrap_or("✅").to_owned(),
                    (Form::Emoji, false) => self.open_emoji.unwrap_or("⬜").to_owned(),
                    (Form::Word, _) => words.word(done, &source.text[mark.core.clone()]),
                };
                Edit::replace(mark.core.clone(), text)
            };
            if mark.status != Status::Done {
                switch.tick.push(write(true));
            } else {
                let text = match mark.form {
                    Form::Checkbox => "-".to_owned(),
                    Form::Emoji => "⏭".to_owned(),
                    Form::Word => words::in_case_of(&source.text[mark.core.clone()], "skipped"),
                };
                switch.skip.push(Edit::replace(mark.core.clone(), text));
            }
            if mark.status != Status::Open {
                let remove = mark.removable && !keep && self.open_emoji.is_none() && words.open.is_none();
                switch.reopen.push(if remove { Edit::replace(mark.whole.clone(), "") } else { write(false) });
            }
        }
        switch
    }
}
