//! The prompt templates. What is put into one stays text: it is never read as a template itself.

use crate::{Error, Result};
use minijinja::{Environment, syntax::SyntaxConfig, value::Serde};
use serde_json::{Value, json};
use std::sync::{LazyLock, Mutex, PoisonError};

/// The static instructions for a project that has no `prompt.md`.
pub(crate) const BUILT_IN: &str = include_str!("../prompts/instructions.md");

/// Fills in `prompts/NAME.md` with a JSON object of values.
macro_rules! render {
    ($name:literal, $values:expr) => {
        $crate::prompts::fill(
            $name,
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/prompts/", $name, ".md")),
            $values,
        )
    };
}
pub(crate) use render;

/// Each template is parsed when it is first used.
static TEMPLATES: LazyLock<Mutex<Environment>> = LazyLock::new(|| {
    let mut templates = Environment::new();
    templates.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build().unwrap_or_default());
    templates.add_filter("fenced", fenced);
    Mutex::new(templates)
});

pub(crate) fn fill(name: &'static str, template: &'static str, values: &Value) -> Result<String> {
    let mut templates = TEMPLATES.lock().unwrap_or_else(PoisonError::into_inner);
    let added = if templates.get_template(name).is_ok() { Ok(()) } else { templates.add_template(name, template) };
    let text = added.and_then(|()| templates.get_template(name)?.render(Serde(values))).map_err(|error| {
        Error::new(format!("the {name} prompt is broken: {error}"), "This is a bug: please report it.")
    })?;
    Ok(format!("{}\n", text.trim_end()))
}

/// A task as every prompt shows it.
pub(crate) fn task_text(task: &ralph_plan::Task) -> Result<String> {
    render!("task", &json!({ "task": task }))
}

/// `text` in a code fence that nothing in it can close.
pub(crate) fn fenced(text: &str) -> String {
    let fence = ralph_agent::fence(text);
    format!("{fence}\n{}\n{fence}", text.trim_end())
}
