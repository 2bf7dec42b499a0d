//! One task on the screen: what is known of it, and its diff with the untested lines and the changed tests marked.

use crate::{
    output::Tone::{Bad, Faint, Plain, Strong, Warning},
    screen::{Pager, widgets},
    view::task,
};
use ralph_engine::{Card, Result, evidence::Findings};
use ratatui::text::Span;
use std::path::Path;

pub fn of(card: &Card, diff: Result<String>) -> Pager {
    let (tone, standing) = task::standing(card);
    let commit = card.commit.iter().map(|commit| format!(", in {commit:.8}")).collect::<String>();
    let accepted = if card.feedback.accepted { ", accepted" } else { "" };
    let mut lines = vec![widgets::span(tone, format!("{standing}{commit}{accepted}"))];
    let asked_for = card.task.description.lines().chain(card.task.criteria.iter().map(String::as_str));
    lines.extend(asked_for.map(|line| widgets::span(Faint, line)));
    for (tone, label, items) in task::sections(card) {
        lines.extend([Span::raw(""), widgets::span(if tone == Plain { Strong } else { tone }, label)]);
        lines.extend(items.iter().map(|item| widgets::span(Plain, format!("  {item}"))));
    }
    lines.push(Span::raw(""));
    match diff {
        Ok(diff) => lines.extend(marked(&diff, card.evidence.as_deref().unwrap_or(&Findings::default()))),
        Err(error) => lines.push(widgets::span(Bad, format!("{}. {}", error.cause, error.hint))),
    }
    Pager::new(format!("{}: {}", card.task.id, card.task.title), lines)
}

/// The hunks of a patch under the names of their files. A mark in the margin says that no test noticed a line.
fn marked(patch: &str, findings: &Findings) -> Vec<Span<'static>> {
    let (mut lines, mut file) = (Vec::new(), Path::new(""));
    // The number of the next line of the new file, or `None` outside a hunk.
    let mut next: Option<usize> = None;
    for line in patch.lines() {
        if line.starts_with("diff --git ") {
            file = Path::new(line.rsplit_once(" b/").map_or(line, |(_, path)| path));
            next = None;
            lines.push(widgets::span(Strong, file.to_string_lossy()));
            let changed = findings.changed.iter().filter(|test| test.file.as_deref() == Some(file));
            lines.extend(
                changed.map(|test| {
                    widgets::span(Warning, format!("changed test: {} {}", test.name, test.effect.clause()))
                }),
            );
        } else if let Some(hunk) = line.strip_prefix("@@ ") {
            next = hunk.split_once('+').and_then(|(_, new)| new.split([',', ' ']).next()?.parse().ok());
            lines.push(widgets::styled(widgets::LIVE, format!("{:8} {line}", "")));
        } else if let Some(number) = &mut next {
            let is_new = line.starts_with('+');
            let is_untested =
                findings.untested.iter().any(|it| it.path == file && (it.start..=it.end).contains(number));
            *number += usize::from(is_new || line.starts_with(' '));
            lines.push(match is_untested && line.starts_with(['+', '-']) {
                true => widgets::span(Warning, format!("untested {line}")),
                false => widgets::styled(
                    widgets::diff_line(line.get(..1).unwrap_or_default()).style,
                    format!("{:8} {line}", ""),
                ),
            });
        } else if ["Binary ", "rename from ", "deleted file", "new mode"].iter().any(|start| line.starts_with(start)) {
            lines.push(widgets::span(Faint, format!("{:8} {line}", "")));
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn untested_lines_and_changed_tests_are_marked() {
        let changed = json!([{"name": "test_a", "file": "t.py", "old": "", "new": "", "effect": "unknown"}]);
        let findings = json!({"untested": [{"path": "a b.py", "start": 12, "end": 12}], "changed": changed});
        let patch = "diff --git a/a b.py b/a b.py\n--- a/a b.py\n+++ b/a b.py\n@@ -9,2 +10,4 @@\n kept\n+++ new\n+guard\n kept\n\
                     diff --git a/t.py b/t.py\n@@ -12 +12 @@\n+assert\n";
        let lines = marked(patch, &serde_json::from_value(findings).unwrap());
        let lines: Vec<&str> =
            lines.iter().map(|line| line.content.trim()).filter(|line| !line.starts_with("@@")).collect();
        assert_eq!(lines[..6], ["a b.py", "kept", "+++ new", "untested +guard", "kept", "t.py"]);
        assert!(lines[6].starts_with("changed test: test_a ") && lines[7] == "+assert", "{lines:?}");
    }
}
