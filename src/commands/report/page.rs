//! Turning the report's values into HTML in which they stay text.

use crate::output;
use jiff::{Timestamp, tz::TimeZone};
use minijinja::{Environment, escape_formatter, syntax::SyntaxConfig, value::Serde};
use ralph_engine::{Error, Result, text};
use serde_json::Value;
use std::time::Duration;

macro_rules! templates {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../templates/report/", $name)))),*]
    };
}

/// Whatever is put into a template whose name ends in `.html` is escaped.
const TEMPLATES: [(&str, &str); 7] =
    templates!["page.html", "parts.html", "number.html", "timeline.html", "tasks.html", "goal.html", "style.css"];

pub fn render(contents: &Value) -> Result<String> {
    let mut templates = environment();
    // Every value passes here, so no template can forget to mask one.
    templates.set_formatter(|out, state, value| match value.as_str() {
        Some(text) if !value.is_safe() => escape_formatter(out, state, &output::clean(text).into()),
        _ if value.is_none() => Ok(()),
        _ => escape_formatter(out, state, value),
    });
    let added = TEMPLATES.iter().try_for_each(|(name, source)| templates.add_template(name, source));
    added.and_then(|()| templates.get_template("page.html")?.render(Serde(contents))).map_err(broken)
}

pub fn environment() -> Environment<'static> {
    let mut templates = Environment::new();
    templates.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build().unwrap_or_default());
    templates
}

pub fn broken(error: minijinja::Error) -> Error {
    Error::new(format!("the report's template is broken: {error:#}"), "This is a bug: please report it.")
}

/// The start of `text`. It is masked first, since a secret that was cut in two is no longer recognised.
pub fn excerpt(text: &str, limit: usize) -> String {
    text::shorten(output::clean(text).trim_end(), limit)
}

pub fn clock(at: Timestamp) -> String {
    at.to_zoned_datetime(TimeZone::system()).strftime("%b %-d, %H:%M:%S %Z").to_string()
}

pub fn seconds(seconds: f64) -> String {
    text::duration(Duration::try_from_secs_f64(seconds).unwrap_or_default())
}
