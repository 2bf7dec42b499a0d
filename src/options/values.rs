//! Reading the values of flags.

use jiff::{Span, SpanRelativeTo};
use ralph_plan::MAX_COMMAND_BYTES;
use std::time::Duration;

const LONGEST_CRITERION: usize = 8192;

pub fn duration(text: &str) -> Result<Duration, String> {
    let span: Option<Span> =
        if text == "0" || is_none(text) { Some(Span::new()) } else { text.trim().to_lowercase().parse().ok() };
    let time = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok());
    time.and_then(|time| time.try_into().ok())
        .ok_or_else(|| "write a duration with its unit, such as 90s, 10m or 8h".to_owned())
}

pub fn some_time(text: &str) -> Result<Duration, String> {
    Some(duration(text)?).filter(|time| !time.is_zero()).ok_or_else(|| "give a time above 0, such as 60s".to_owned())
}

/// A budget, or `None` for no limit. That is never written 0, which a script may mean as nothing left to spend.
#[derive(Clone, Copy)]
pub struct Most<T>(pub Option<T>);

fn is_none(text: &str) -> bool {
    text.trim().eq_ignore_ascii_case("none")
}

fn most<T>(text: &str, amount: Option<T>, how: &str) -> Result<Most<T>, String> {
    if amount.is_some() || is_none(text) { Ok(Most(amount)) } else { Err(format!("write {how}, or none for no limit")) }
}

pub fn dollars(text: &str) -> Result<Most<f64>, String> {
    let amount =
        text.trim().trim_start_matches('$').parse().ok().filter(|amount: &f64| amount.is_finite() && *amount > 0.0);
    most(text, amount, "an amount of dollars above 0, such as 20 or 0.50")
}

pub fn tokens(text: &str) -> Result<Most<u64>, String> {
    most(text, text.parse().ok().filter(|&count| count > 0), "a whole number above 0")
}

pub fn iterations(text: &str) -> Result<u32, String> {
    Ok(most(text, text.parse().ok(), "a whole number")?.0.unwrap_or(0))
}

pub fn criterion(text: &str) -> Result<String, String> {
    match text.trim() {
        "" => Err("say what must be true".to_owned()),
        text if text.len() > LONGEST_CRITERION => {
            Err("it is over 8 KB; put the detail in a file and name it".to_owned())
        }
        text => Ok(text.to_owned()),
    }
}

/// An empty command would pass, whatever the work.
pub fn command(text: &str) -> Result<String, String> {
    match text.trim().len() {
        0 => Err("the command is empty".to_owned()),
        1..=MAX_COMMAND_BYTES => Ok(text.to_owned()),
        _ => Err(format!("the command is over {MAX_COMMAND_BYTES} bytes; put it in a script, and name that")),
    }
}
