//! Writes a plan from nothing.

use crate::data::{KeyValue, keys, quote};
use crate::words::one_line;
use crate::{Error, Plan, Status, Task};
use std::path::Path;

impl Plan {
    /// A new plan in the format that `path` names. In Markdown its tasks are fenced JSON, as in `ralph init`'s.
    pub fn create(path: &Path, goal: &str, notes: &[String], tasks: &[Task]) -> Result<Self, Error> {
        let goal = one_line(goal);
        let notes: Vec<_> = notes.iter().map(|note| one_line(note)).collect();
        let mut top = vec![("goal", Written::One(quote(&goal)))];
        top.extend((!notes.is_empty()).then(|| ("notes", Written::list(&notes))));
        let objects = |margin: &str| {
            let object = |task| format!("{margin}{{\n{}\n{margin}}}", json(&entries(task), &format!("{margin}  ")));
            tasks.iter().map(object).collect::<Vec<_>>().join(",\n")
        };
        let text = match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "json" | "jsonc" => format!("{{\n{},\n  \"tasks\": [\n{}\n  ]\n}}\n", json(&top, "  "), objects("    ")),
            "yaml" | "yml" => {
                let item = |task| format!("  - {}", yaml(&entries(task), "    ").trim_start());
                format!("{}tasks:\n{}", yaml(&top, ""), tasks.iter().map(item).collect::<String>())
            }
            _ => {
                // Nothing in a quotation is a task or a key, and only a comment could hide what follows it.
                let quoted = |text: &String| format!("> {}\n", text.replace("<!--", "&lt;!--"));
                let notes = notes.iter().map(quoted).collect::<Vec<_>>().join(">\n");
                let notes = if notes.is_empty() { notes } else { format!("\n## Notes\n\n{notes}") };
                let (goal, tasks) = (quoted(&goal), objects("  "));
                format!("# Plan\n\n## Goal\n\n{goal}{notes}\n## Tasks\n\n```json\n[\n{tasks}\n]\n```\n")
            }
        };
        Self::parse(path, &text, None)
    }
}

/// A value in the quotes that JSON and YAML read alike.
enum Written {
    One(String),
    List(Vec<String>),
}

impl Written {
    fn list(items: &[String]) -> Self {
        Self::List(items.iter().map(|item| quote(item)).collect())
    }
}

fn entries(task: &Task) -> Vec<(&'static str, Written)> {
    let written = |held| match held {
        KeyValue::Id(text) | KeyValue::Text(text) => Written::One(quote(text)),
        KeyValue::Ids(items) | KeyValue::Texts(items) => Written::list(items),
        KeyValue::Priority(priority) => Written::One(priority.to_string()),
        KeyValue::True => Written::One(true.to_string()),
    };
    let passes = ("passes", Written::One((task.status == Status::Done).to_string()));
    keys(task).map(|(_, key, held)| (key, written(held))).chain([passes]).collect()
}

fn json(entries: &[(&str, Written)], margin: &str) -> String {
    let entry = |(key, value): &(&str, Written)| match value {
        Written::One(value) => format!("{margin}\"{key}\": {value}"),
        Written::List(items) => {
            format!("{margin}\"{key}\": [\n{margin}  {}\n{margin}]", items.join(&format!(",\n{margin}  ")))
        }
    };
    entries.iter().map(entry).collect::<Vec<_>>().join(",\n")
}

fn yaml(entries: &[(&str, Written)], margin: &str) -> String {
    let entry = |(key, value): &(&str, Written)| match value {
        Written::One(value) => format!("{margin}{key}: {value}\n"),
        Written::List(items) => {
            format!("{margin}{key}:\n{}", items.iter().map(|item| format!("{margin}  - {item}\n")).collect::<String>())
        }
    };
    entries.iter().map(entry).collect()
}
