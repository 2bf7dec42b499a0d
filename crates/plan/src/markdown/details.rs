//! Reads the lines under a task: Ralph's own keys, steps and criteria. The rest is its description.

use super::outline::{Kind, Line};
use super::sections::regex;
use crate::draft::{Draft, Reference};
use crate::source::{Edit, Source, splice};
use crate::words::{self, Field};
use regex::Regex;
use std::sync::LazyLock;

/// The key and value of `key: value`, with or without bold around the key.
pub fn key_value(content: &str) -> Option<(&str, &str)> {
    let (key, value) = content.split_once([':', '：'])?;
    let bold = key.starts_with(['*', '_']) && !key.ends_with(['*', '_']);
    let value = if bold { value.trim_start_matches(['*', '_']) } else { value };
    let key = key.trim_matches(['*', '_', ' ']);
    let is_key = key.len() <= 30 && key.chars().all(|c| c.is_alphanumeric() || " _-".contains(c));
    is_key.then_some((key, value.trim()))
}

/// The name of a line that only introduces what follows, such as `**Acceptance Criteria:**`.
pub fn label<'a>(line: &Line<'a>) -> Option<&'a str> {
    let text = line.content;
    let bold = text.starts_with("**") && text.ends_with("**");
    let is_label = line.kind == Kind::Prose
        && line.checkbox.is_none()
        && (bold || text.trim_end_matches(['*', '_']).ends_with(':'));
    (is_label && text.len() <= 60 && !text.starts_with('>')).then(|| text.trim_matches(['*', '_', ':', ' ']))
}

/// A value in JSON's quotes, which is how text that would be taken for Markdown is kept exact.
fn quoted(value: &str) -> Option<String> {
    value.starts_with('"').then(|| serde_json::from_str(value).ok()).flatten()
}

fn exact(value: &str) -> String {
    quoted(value).unwrap_or_else(|| value.to_owned())
}

/// The text of the code span that a value starts with, and what follows it.
fn code_span(value: &str) -> Option<(&str, &str)> {
    let rest = value.trim_start_matches('`');
    let ticks = value.len() - rest.len();
    if ticks == 0 {
        return None;
    }
    let mut at = 0;
    loop {
        at += rest[at..].find('`')?;
        let run = rest[at..].len() - rest[at..].trim_start_matches('`').len();
        if run == ticks {
            return Some((rest[..at].trim(), &rest[at + run..]));
        }
        at += run;
    }
}

static CONNECTIVES: LazyLock<Regex> = LazyLock::new(|| regex(r"(?i)^(?:[\s,;&+]|and|then|also|plus|run)*$"));

/// The code spans that a value lists, else the value itself. Those with a shell's operator between them are one.
pub fn literals(value: &str) -> Vec<String> {
    if let Some(text) = quoted(value) {
        return vec![text];
    }
    // "run `make test`" names a command, while "test -n `date`" is one.
    let (lead, _) = value.split_once('`').unwrap_or_default();
    let introduced = matches!(words::fold(lead).as_str(), "run" | "runs" | "execute" | "command");
    let mut rest = if introduced { &value[lead.len()..] } else { value };
    let (mut spans, mut operator) = (Vec::<String>::new(), None);
    while let Some((span, after)) = code_span(rest) {
        match spans.last_mut().zip(operator) {
            Some((command, operator)) => *command = format!("{command} {operator} {span}"),
            None => spans.push(span.to_owned()),
        }
        let between = after.split('`').next().unwrap_or_default();
        operator = Some(between.trim()).filter(|between| ["&&", "||", "|"].contains(between));
        if operator.is_none() && !CONNECTIVES.is_match(between) {
            break;
        }
        rest = &after[between.len()..];
    }
    if spans.is_empty() {
        spans.push(value.to_owned());
    }
    spans.retain(|span| !span.is_empty());
    spans
}

static REMARK: LazyLock<Regex> = LazyLock::new(|| regex(r"\([^()]*\)|\s[-—–]\s.*|\|.*"));
static SEPARATOR: LazyLock<Regex> = LazyLock::new(|| regex(r"[,;&+]|\sand\s"));
static PLAIN_ID: LazyLock<Regex> = LazyLock::new(|| regex(r"^(?:[A-Z]+-?0[0-9]+|#[0-9]+)$"));

/// Under Ralph's own key every name must be a task. Under "Dependencies" people also write prose and libraries.
fn references(key: &str, value: &str) -> Vec<Reference> {
    if let Some(name) = quoted(value) {
        return vec![Reference { name, must_exist: true }];
    }
    let own = matches!(words::fold(key).as_str(), "dependson" | "supersedes");
    let value = REMARK.replace_all(value, "");
    let names =
        SEPARATOR.split(&value).map(|name| name.trim_matches(|c: char| c.is_whitespace() || "`*[]\"'.".contains(c)));
    let mut references = Vec::new();
    for name in names.filter(|name| !words::is_nothing(name)) {
        if name.split_whitespace().all(|word| word.contains(|c: char| c.is_ascii_digit())) {
            let reference = |id: &str| Reference { name: id.to_owned(), must_exist: own || PLAIN_ID.is_match(id) };
            references.extend(name.split_whitespace().map(reference));
        } else {
            references.push(Reference {
                name: name.to_owned(),
                must_exist: own && !(key.contains(' ') && name.contains(' ')),
            });
        }
    }
    references
}

/// Spec-kit writes "(depends on T012, T013)" into a title.
pub fn dependencies_in_title(title: &str) -> Vec<Reference> {
    let list = title.split_once("(depends on ").and_then(|(_, rest)| rest.split_once(')'));
    let found = list.map(|(list, _)| references("", list)).unwrap_or_default();
    found.into_iter().map(|reference| Reference { must_exist: false, ..reference }).collect()
}

/// Takes a key's value into the task. False when the line should stay in the description.
fn take(draft: &mut Draft, field: Field, key: &str, value: &str) -> bool {
    let task = &mut draft.task;
    match (field, quoted(value)) {
        // Unquoted, these are more likely the columns of a table that the task describes.
        (Field::Id, Some(id)) => task.id = id,
        (Field::Title, Some(title)) if key == "title" && !title.trim().is_empty() => {
            task.title = words::one_line(&title)
        }
        (Field::Description, Some(text)) => task.description = text,
        (Field::Category, _) => task.category = Some(exact(value)),
        (Field::Steps, _) => task.steps.push(exact(value)),
        (Field::Criteria, _) => task.criteria.push(exact(value)),
        (Field::Check, _) => task.checks.extend(literals(value)),
        (Field::Agent, _) => task.agent = literals(value).into_iter().next(),
        (Field::Unprotect, None) if !value.starts_with('`') => {
            task.unprotect.extend(value.split(", ").map(|glob| glob.trim().to_owned()));
        }
        (Field::Unprotect, _) => task.unprotect.extend(literals(value)),
        (Field::Priority, _) => {
            task.priority = words::leading_priority(value).or(task.priority);
            return words::priority(value).is_some();
        }
        (Field::Require, _) if words::grade(value).is_some() => task.require = words::grade(value),
        (Field::Supersedes, _) => draft.supersedes.extend(references(key, value)),
        (Field::DependsOn, _) => {
            let references = references(key, value);
            let all_exact = references.iter().all(|reference| reference.must_exist);
            draft.depends_on.extend(references);
            return all_exact;
        }
        _ => return false,
    }
    true
}

/// Reads `lines` into the task, without the text that `cuts` remove. Checkboxes among them are its criteria.
pub fn read<'l>(source: &Source, draft: &mut Draft, lines: impl Iterator<Item = &'l Line<'l>>, cuts: &[Edit]) {
    let mut description = Description::default();
    // The list that is being read: its meaning and key, and the least indentation of its items.
    let mut list: Option<(Field, &str, usize)> = None;
    // The field whose last item may run on to the next line.
    let mut running = None;
    let mut lines = lines.filter(|line| line.kind != Kind::Hidden).peekable();
    while let Some(line) = lines.next() {
        if line.kind == Kind::Fence && matches!(list, Some((Field::Check, ..))) {
            let code = std::iter::from_fn(|| lines.next_if(|line| line.kind == Kind::Code));
            draft.task.checks.extend(script(code, line.indent));
            continue;
        }
        let prose = line.kind == Kind::Prose;
        let heading = (line.kind == Kind::Heading).then(|| line.text.trim_matches(['#', ' ', '*', ':']));
        let pair = if prose && line.checkbox.is_none() { key_value(line.content) } else { None };
        let known = pair.and_then(|(key, value)| Some((words::field(&words::fold(key))?, key, value)));
        let content = || splice(source.text, source.range_of(line.content), cuts);
        let was_running = running.take();

        if let Some(name) = heading.or_else(|| label(line)) {
            let is_list = |field: &Field| {
                matches!(field, Field::Steps | Field::Criteria | Field::Check | Field::DependsOn | Field::Unprotect)
            };
            let field = words::field(&words::fold(name)).filter(is_list);
            // "Checks" above a list is as often prose as commands, so only the bare key opens a list of them.
            if let Some(field) = field.filter(|field| *field != Field::Check || (heading.is_none() && line.is_item())) {
                list = Some((field, name, line.indent + usize::from(line.is_item())));
                continue;
            }
        }
        if line.kind != Kind::Blank && list.is_some_and(|(_, _, least)| line.indent < least) {
            list = None;
        }
        let own_key = known.filter(|(field, _, value)| {
            !value.is_empty() && (list.is_none() || !matches!(field, Field::Steps | Field::Category | Field::Priority))
        });
        if own_key.is_some_and(|(field, key, value)| take(draft, field, key, value)) {
            continue;
        }
        let item_of = list.map(|(field, key, _)| (field, key)).or(line.checkbox.map(|_| (Field::Criteria, "")));
        if let Some((field, key)) = item_of.filter(|_| line.is_item() && !line.content.is_empty()) {
            if take(draft, field, key, content().trim()) {
                running = Some(field);
                continue;
            }
        } else if let Some(field @ (Field::Steps | Field::Criteria)) =
            was_running.filter(|_| prose && line.indent > 0 && !line.is_item())
        {
            let items = if field == Field::Steps { &mut draft.task.steps } else { &mut draft.task.criteria };
            if let Some(item) = items.last_mut() {
                *item = format!("{item} {}", content());
            }
            running = was_running;
            continue;
        } else if line.kind != Kind::Blank {
            list = None;
        }
        if line.checkbox.is_none() || !prose {
            let text = splice(source.text, source.range_of(line.text), cuts);
            if line.kind == Kind::Blank || !text.trim().is_empty() || line.kind == Kind::Code {
                description.add(line, &text);
            }
        }
    }
    description.lines.insert(0, std::mem::take(&mut draft.task.description));
    draft.task.description = description.lines.join("\n").trim().to_owned();
}

/// The lines of a code fence as one command.
fn script<'l>(code: impl Iterator<Item = &'l Line<'l>>, margin: usize) -> Option<String> {
    let inside = code.map(|line| line.text).filter(|text| !["```", "~~~"].iter().any(|f| text.trim().starts_with(f)));
    let lines: Vec<&str> = inside.map(|text| &text[margin.min(text.len() - text.trim_ascii_start().len())..]).collect();
    match lines.join("\n").trim() {
        "" => None,
        // A shell reports on its last command alone, and each of them is meant to pass.
        several if several.contains('\n') => Some(format!("set -e\n{several}")),
        one => Some(one.to_owned()),
    }
}

#[derive(Default)]
struct Description {
    lines: Vec<String>,
    margin: Option<usize>,
    /// Whether the last code fence was in a quotation.
    quoted_fence: bool,
}

impl Description {
    /// Adds a line without the task's margin. Quotation marks go too: a description is written as a quotation.
    fn add(&mut self, line: &Line, text: &str) {
        if line.kind == Kind::Blank {
            self.lines.extend(self.lines.last().is_some_and(|last| !last.is_empty()).then(String::new));
            return;
        }
        let spaces = text.len() - text.trim_start_matches([' ', '\t']).len();
        let text = &text[spaces.min(*self.margin.get_or_insert(spaces))..];
        if line.kind == Kind::Fence {
            self.quoted_fence = text.starts_with('>');
        }
        let quoted = text.strip_prefix('>').filter(|_| line.kind != Kind::Code || self.quoted_fence);
        let text = quoted.map_or(text.trim_end(), |quoted| quoted.strip_prefix(' ').unwrap_or(quoted));
        self.lines.push(text.to_owned());
    }
}
