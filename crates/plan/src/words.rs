//! The words that plans use for keys, states and priorities, in any case and with any separators.

use crate::{MAX_ID_BYTES, Status};

/// Lower-case letters and digits alone, so that `dependsOn`, `depends_on` and `Depends on` are one key.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        let mut folded = text.to_ascii_lowercase();
        folded.retain(|c| c.is_ascii_alphanumeric());
        return folded;
    }
    // East Asian keyboards type full-width letters, which stand at a fixed distance from ASCII.
    let narrow =
        |c: char| if ('！'..='～').contains(&c) { char::from_u32(u32::from(c) - 0xfee0).unwrap_or(c) } else { c };
    text.chars().filter(|c| c.is_alphanumeric()).map(narrow).flat_map(char::to_lowercase).collect()
}

pub fn one_line(text: &str) -> String {
    text.split(['\n', '\r']).map(str::trim).filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
}

/// The start of a name that many tasks will each hold a copy of.
pub fn clip(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_ID_BYTES)]
}

/// "1 checkbox", "2 checkboxes".
pub fn count(number: usize, noun: &str) -> String {
    let plural = if noun.ends_with('x') { "es" } else { "s" };
    format!("{number} {noun}{}", if number == 1 { "" } else { plural })
}

/// What a task's key means.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Field {
    Id,
    Title,
    Description,
    Category,
    Priority,
    Steps,
    Criteria,
    Check,
    DependsOn,
    Supersedes,
    Require,
    Agent,
    Unprotect,
    /// A flag whose value is true or false.
    Flag,
    /// A state that is given as a word, such as "done".
    Status,
    Skip,
}

/// The meaning of a folded key.
pub fn field(key: &str) -> Option<Field> {
    Some(match key {
        "id" | "taskid" | "storyid" | "featureid" => Field::Id,
        "title" | "name" | "task" | "subject" => Field::Title,
        "description" | "desc" => Field::Description,
        "category" => Field::Category,
        "priority" => Field::Priority,
        "steps"
        | "step"
        | "teststeps"
        | "validationsteps"
        | "verificationsteps"
        | "stepstoverify"
        | "implementationsteps" => Field::Steps,
        "acceptancecriteria" | "acceptance" | "criteria" | "criterion" | "successcriteria" | "acceptancetests"
        | "definitionofdone" | "donewhen" | "ac" => Field::Criteria,
        "check" | "checks" => Field::Check,
        "dependson" | "dependencies" | "dependency" | "depends" | "deps" | "blockedby" => Field::DependsOn,
        "supersedes" => Field::Supersedes,
        "require" => Field::Require,
        "agent" => Field::Agent,
        "unprotect" => Field::Unprotect,
        "passes" | "passed" | "passing" | "pass" | "done" | "complete" | "completed" | "isdone" | "iscomplete"
        | "iscompleted" => Field::Flag,
        "status" | "state" => Field::Status,
        "skip" | "skipped" | "cancelled" | "canceled" => Field::Skip,
        _ if is_verify_command(key) => Field::Check,
        _ => return None,
    })
}

/// Whether a folded key is one such as `verifyCommand`.
pub fn is_verify_command(key: &str) -> bool {
    ["command", "commands", "cmd"]
        .iter()
        .filter_map(|ending| key.strip_suffix(ending))
        .any(|start| matches!(start, "verify" | "verification" | "validate" | "validation" | "check" | "test"))
}

/// Whether a folded key or heading introduces goals or notes.
pub fn is_essential(name: &str) -> bool {
    ["goal", "note", "overview", "introduction", "objective", "description", "context", "constraint", "rules"]
        .iter()
        .any(|word| name.contains(word))
}

/// Whether a value says "no dependencies".
pub fn is_nothing(text: &str) -> bool {
    matches!(fold(text).as_str(), "" | "none" | "na" | "null" | "nothing")
}

/// The value of `require` if it is meant as a grade, even misspelt. People also use that key for a prerequisite.
pub fn grade(value: &str) -> Option<String> {
    let word = value.trim_matches(['`', '"', '*', '.', ' ']).to_lowercase();
    let is_grade = ["check", "test", "judg", "unjudg"].iter().any(|stem| word.starts_with(stem));
    (is_grade && word.chars().all(char::is_alphabetic)).then_some(word)
}

/// Each word for open with the word for done that usually goes with it.
const PAIRS: &[(&str, &str)] = &[
    ("false", "true"),
    ("no", "yes"),
    ("n", "y"),
    ("0", "1"),
    ("off", "on"),
    ("todo", "done"),
    ("pending", "completed"),
    ("incomplete", "complete"),
    ("failing", "passing"),
    ("failed", "passed"),
    ("fail", "pass"),
    ("open", "closed"),
];

/// What a state word means, if it is a known one.
pub fn status(word: &str) -> Option<Status> {
    Some(match fold(word).as_str() {
        "done" | "complete" | "completed" | "finished" | "passed" | "passes" | "passing" | "pass" | "closed"
        | "resolved" | "fixed" | "implemented" | "verified" | "shipped" | "merged" | "true" | "yes" | "完成"
        | "已完成" | "完了" | "완료" => Status::Done,
        "skip" | "skipped" | "cancelled" | "canceled" | "wontdo" | "wontfix" | "dropped" | "obsolete" | "deferred"
        | "abandoned" | "superseded" => Status::Skipped,
        "" if word.contains(['✅', '✔', '✓', '☑']) => Status::Done,
        word if is_unstarted(word) => Status::Open,
        "inprogress" | "wip" | "doing" | "started" | "active" | "blocked" | "review" | "inreview" | "partial"
        | "failed" | "fail" | "onhold" | "进行中" => Status::Open,
        _ => return None,
    })
}

fn is_unstarted(word: &str) -> bool {
    let words = ["todo", "pending", "open", "notstarted", "planned", "backlog", "ready", "incomplete", "notdone"];
    words.contains(&word) || matches!(word, "failing" | "false" | "no" | "待办" | "未完成" | "未开始")
}

/// The state words that one file uses.
#[derive(Debug, Clone, Default)]
pub struct Vocabulary {
    pub done: Option<String>,
    pub open: Option<String>,
}

impl Vocabulary {
    pub fn learn(&mut self, word: &str) {
        if self.done.is_none() && status(word) == Some(Status::Done) {
            self.done = Some(word.to_owned());
        } else if self.open.is_none() && is_unstarted(&fold(word)) {
            self.open = Some(word.to_owned());
        }
    }

    /// The word to write in place of `current`.
    pub fn word(&self, done: bool, current: &str) -> String {
        let own = if done { &self.done } else { &self.open };
        own.clone().unwrap_or_else(|| match (done, fold(current).as_str()) {
            (true, "open") => in_case_of(current, "done"),
            (true, _) => counterpart(current, true, "done"),
            (false, _) => counterpart(current, false, "pending"),
        })
    }
}

/// The other half of the pair that `current` belongs to, in its letter case.
pub fn counterpart(current: &str, done: bool, otherwise: &str) -> String {
    let folded = fold(current);
    let pair = PAIRS.iter().find(|(open, done)| *open == folded || *done == folded);
    in_case_of(current, pair.map_or(otherwise, |pair| if done { pair.1 } else { pair.0 }))
}

pub fn in_case_of(model: &str, word: &str) -> String {
    if !model.starts_with(char::is_uppercase) {
        word.to_owned()
    } else if model.contains(char::is_lowercase) {
        word[..1].to_uppercase() + &word[1..]
    } else {
        word.to_uppercase()
    }
}

/// The usual word for each priority from 0.
pub const PRIORITIES: [&str; 5] = ["critical", "high", "medium", "low", "lowest"];

/// A number, `P1`, or a word.
pub fn priority(text: &str) -> Option<f64> {
    let number = text.trim().trim_start_matches(['P', 'p']).parse::<f64>();
    if let Ok(number) = number {
        return number.is_finite().then_some(number);
    }
    Some(match fold(text).trim_end_matches("priority") {
        "critical" | "highest" | "urgent" | "blocker" | "veryhigh" | "top" => 0.0,
        "high" | "must" | "musthave" | "高" => 1.0,
        "medium" | "med" | "mid" | "normal" | "should" | "shouldhave" | "中" => 2.0,
        "low" | "lower" | "could" | "couldhave" | "nicetohave" | "低" => 3.0,
        "lowest" | "verylow" => 4.0,
        _ => return None,
    })
}

/// A priority that may have a remark after it, as in "P1 - blocks the release".
pub fn leading_priority(text: &str) -> Option<f64> {
    let text = text.trim_start_matches(|c: char| !c.is_alphanumeric() && c != '-');
    priority(text).or_else(|| priority(text.split(['-', '(', '|', ',', '—', '–', ':', '*']).next()?))
}
