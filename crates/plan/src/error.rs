//! Why a plan cannot be read or changed. Each cause starts with the file, and its line and column if there are some.

use crate::Error;
use std::fmt::Display;
use std::path::Path;

pub(crate) fn in_file(path: &Path, cause: impl Display, hint: impl Into<String>) -> Error {
    Error { cause: format!("{}: {cause}", path.display()), hint: hint.into() }
}

/// A file with several readings, each given as a value of `--read-as` and what it would find.
pub(crate) fn ambiguous(path: &Path, readings: &[(&str, String)]) -> Error {
    let found: Vec<_> = readings.iter().map(|(_, found)| found.as_str()).collect();
    let cause = format!("the plan is ambiguous: its tasks could be {}", found.join(", or "));
    in_file(path, cause, format!("Choose with {}.", flags(readings.iter().map(|(value, _)| *value))))
}

pub(crate) fn unknown_reading(path: &Path, value: &str, known: &[&str]) -> Error {
    let hint = format!("Leave the flag out, or use {}.", flags(known.iter().copied()));
    in_file(path, format!("`--read-as {}` is not a way to read this plan", value.escape_debug()), hint)
}

fn flags<'a>(values: impl Iterator<Item = &'a str>) -> String {
    values.map(|value| format!("`--read-as {value}`")).collect::<Vec<_>>().join(" or ")
}
