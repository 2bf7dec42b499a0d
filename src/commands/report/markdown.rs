//! Turning the report's values into Markdown in which they stay text. It leaves the diffs to the forge.

use super::page;
use crate::output;
use minijinja::value::Serde;
use ralph_agent::fence;
use ralph_engine::Result;
use serde_json::Value;

const TEMPLATE: &str = include_str!("../../templates/report/summary.md");

pub fn render(contents: &Value) -> Result<String> {
    let mut templates = page::environment();
    // Every value passes here, and only the filters' results are taken to be Markdown already.
    templates.set_formatter(|out, _, value| match value.as_str() {
        Some(text) if !value.is_safe() => Ok(out.write_str(&escaped(text))?),
        _ if value.is_none() => Ok(()),
        _ => Ok(write!(out, "{value}")?),
    });
    let safe = minijinja::Value::from_safe_string;
    templates.add_filter("code", move |text: &str| safe(code(text)));
    templates.add_filter("fenced", move |text: &str| {
        let text = output::clean(text);
        safe(format!("{0}text\n{text}\n{0}", fence(&text)))
    });
    // Words between backticks are commands.
    templates.add_filter("prose", move |text: &str| {
        let parts = text.split('`').zip([escaped as fn(&str) -> String, code].into_iter().cycle());
        safe(parts.map(|(part, write)| write(part)).collect())
    });
    Ok(format!("{}\n", templates.render_str(TEMPLATE, Serde(contents)).map_err(page::broken)?.trim_end()))
}

/// On one line, where it can start no markup, link or table cell.
fn escaped(text: &str) -> String {
    let text = output::clean(text).replace(['\n', '\t'], " ");
    let escape = |c: char| if "\\`*_[]<>|#!&~$@".contains(c) { format!("\\{c}") } else { c.to_string() };
    text.chars().map(escape).collect::<String>().replace("://", "\\://")
}

fn code(text: &str) -> String {
    let line = output::one_line(text, usize::MAX);
    let ticks = "`".repeat(line.split(|c| c != '`').map(str::len).max().unwrap_or(0) + 1);
    let space = if ticks.len() > 1 || line.is_empty() { " " } else { "" };
    format!("{ticks}{space}{line}{space}{ticks}")
}
