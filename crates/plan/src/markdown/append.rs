//! Writes one more task in Markdown, so that no text in it can be taken for a task, a key or a mark.

use super::details::literals;
use super::ids::{IdStyle, Prefix, tidy};
use super::marks;
use super::outline::split_checkbox;
use super::sections::{ADDED, is_section};
use crate::data::quote;
use crate::source::{Edit, Source};
use crate::{Status, Task};

/// Where one more task goes, and how the others are written.
#[derive(Debug, Clone)]
pub struct Style {
    /// The end of the last task's last line.
    pub(super) at: usize,
    pub(super) form: Form,
    pub(super) id: Option<IdStyle>,
    pub(super) cross: String,
}

#[derive(Debug, Clone)]
pub enum Form {
    /// `apart` when the last section has a priority or subject that the new task should not take.
    Item { margin: String, bullet: String, tagged: bool, apart: bool },
    /// `stated` when a heading needs a state to count as a task.
    Heading { level: usize, boxed: bool, stated: bool },
}

impl Style {
    pub fn append(&self, source: &Source, task: &Task) -> Edit {
        let newline = source.newline();
        let (checkbox, tag) = match task.status {
            Status::Open => ("[ ] ".to_owned(), "[TODO]"),
            Status::Done => (format!("[{}] ", self.cross), "[DONE]"),
            Status::Skipped => ("[-] ".to_owned(), "[SKIPPED]"),
        };
        let is_checkbox = matches!(self.form, Form::Item { tagged: false, .. });
        let (title, mut body) = self.title(source, task, is_checkbox);
        body.extend(keys(task));
        let mut lines = Vec::new();
        let mut at = self.at;
        match &self.form {
            Form::Item { margin, bullet, tagged, apart } => {
                let (mut margin, mut bullet) = (margin.as_str(), next_bullet(bullet));
                if *apart {
                    lines.extend([String::new(), format!("## {ADDED}"), String::new()]);
                    at = source.line_around(source.text.trim_end().len()).end;
                    (margin, bullet) = ("", if bullet.len() > 2 { "- ".to_owned() } else { bullet });
                }
                let mark = if *tagged { format!("{tag} ") } else { checkbox };
                lines.push(format!("{margin}{bullet}{mark}{title}"));
                let indent = " ".repeat(bullet.chars().count().max(2));
                lines.extend(body.iter().map(|line| format!("{margin}{indent}{line}")));
            }
            Form::Heading { level, boxed, stated } => {
                let named = Prefix::of(&title).is_some() && !stated;
                let text = match task.status {
                    _ if *boxed => format!("{checkbox}{title}"),
                    Status::Open if named => title,
                    _ => format!("{title} {tag}"),
                };
                lines.extend([String::new(), format!("{} {text}", "#".repeat(*level))]);
                lines.extend((!body.is_empty()).then(String::new));
                lines.extend(body);
            }
        }
        Edit::insert(at, lines.iter().map(|line| format!("{newline}{line}")).collect::<String>())
    }

    /// The title as it is shown, and the keys that give the id and title where that does not.
    fn title(&self, source: &Source, task: &Task, is_checkbox: bool) -> (String, Vec<String>) {
        let mut keys = Vec::new();
        let title = &task.title;
        let has_marks = || {
            !marks::in_title(&Source::new(source.path, title), title).is_empty()
                || is_section(title)
                || title.ends_with('#')
        };
        let plain = tidy(title) == *title
            && !title.contains(|c: char| c.is_control())
            && !title.contains("<!--")
            && split_checkbox(title).is_none()
            && Prefix::of(title).is_none()
            && (is_checkbox || !has_marks());
        let mut shown = title.clone();
        if !plain {
            keys.push(format!("- title: {}", exact(title)));
            let words: Vec<_> = title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
            shown = format!("“{}…”", words.join(" "));
        }
        match self.id.as_ref().and_then(|style| style.write(&task.id, &shown)) {
            Some(prefixed) => shown = prefixed,
            None if task.id.is_empty() => {}
            None => keys.push(format!("- id: {}", exact(&task.id))),
        }
        (shown, keys)
    }

    /// The ways to give the task on line `first` (from 1) one more dependency: a sub-bullet after each of its lines.
    pub fn dependency_edits(&self, source: &Source, first: usize, id: &str) -> Vec<Edit> {
        const MOST_LINES: usize = 50;
        let lines: Vec<_> = source.lines().skip(first.saturating_sub(1)).take(MOST_LINES + 1).collect();
        let text = |index: usize| lines.get(index).map_or("", |line| &source.text[line.clone()]);
        let item = text(0).trim_start();
        let indent = match self.form {
            Form::Heading { .. } => String::new(),
            Form::Item { .. } => {
                let bullet = item.find([' ', '\t', '[']).map_or(0, |end| item[..end].chars().count() + 1);
                text(0)[..text(0).len() - item.len()].to_owned() + &" ".repeat(bullet.max(2))
            }
        };
        let line = format!("{}{indent}- dependsOn: {}", source.newline(), as_id(id));
        // Prose right after the new bullet would be shown as a part of it.
        let ends_a_paragraph = |&index: &usize| {
            !text(index).trim().is_empty() && !text(index + 1).trim_start().starts_with(char::is_alphabetic)
        };
        (0..lines.len()).filter(ends_a_paragraph).map(|index| Edit::insert(lines[index].end, &line)).collect()
    }
}

fn next_bullet(last: &str) -> String {
    let mark = last.trim_start_matches(|c: char| c.is_ascii_digit());
    match last[..last.len() - mark.len()].parse::<u32>() {
        Ok(number) => format!("{}{mark} ", u64::from(number) + 1),
        Err(_) if last.is_empty() => String::new(),
        Err(_) => format!("{last} "),
    }
}

/// Whether text reads back as it is from the middle of a line.
fn is_simple(text: &str) -> bool {
    !text.contains(|c: char| c.is_control())
        && !text.contains("<!--")
        && text.trim() == text
        && !marks::says_status(text)
}

/// A bar would let what follows it pass for a `Status:` field.
fn exact(text: &str) -> String {
    quote(text).replace('|', "\\u007c")
}

fn as_text(text: &str) -> String {
    let plain = is_simple(text) && text.starts_with(char::is_alphanumeric) && !text.ends_with([':', '*', '_']);
    if plain { text.to_owned() } else { exact(text) }
}

fn as_code(text: &str) -> String {
    let span = format!("`{text}`");
    if is_simple(text) && literals(&span) == [text] { span } else { exact(text) }
}

fn as_id(id: &str) -> String {
    let plain =
        id.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c)) && id.ends_with(|c: char| c.is_ascii_digit());
    if plain && !id.starts_with('.') { id.to_owned() } else { exact(id) }
}

fn keys(task: &Task) -> Vec<String> {
    let mut lines = Vec::new();
    // Nothing in a quotation is a task or a key.
    if task.description.split('\n').all(|line| is_simple(line.trim_start_matches(' '))) {
        lines.extend(task.description.lines().map(|line| format!("> {line}").trim_end().to_owned()));
    } else {
        lines.push(format!("- description: {}", exact(&task.description)));
    }
    let priority = task.priority.filter(|priority| priority.is_finite()).map(|priority| priority.to_string());
    let mut add = |key: &str, values: &[String], write: fn(&str) -> String| {
        lines.extend(values.iter().map(|value| format!("- {key}: {}", write(value))));
    };
    add("category", task.category.as_slice(), as_text);
    add("priority", priority.as_slice(), str::to_owned);
    add("step", &task.steps, as_text);
    add("criterion", &task.criteria, as_text);
    add("check", &task.checks, as_code);
    add("dependsOn", &task.depends_on, as_id);
    add("supersedes", &task.supersedes, as_id);
    add("require", task.require.as_slice(), as_id);
    add("agent", task.agent.as_slice(), as_code);
    add("unprotect", &task.unprotect, as_code);
    lines
}
