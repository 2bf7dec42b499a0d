//! One run of the measuring command.

use crate::{
    Error,
    calls::{Session, checks},
    model::{Ending, measure::Metric},
    text::{self, pattern},
    workspace::Workspace,
};
use ralph_exec::{Excerpt, Flow, Stream, Transcript};
use ralph_syntax::shell;
use regex::Regex;
use std::sync::LazyLock;

/// Why a run has measured nothing, and what it printed.
pub(super) struct Unmeasured {
    pub why: String,
    pub output: String,
}

/// Runs it as a check is run: in the sandbox, and with all that it writes to the project undone.
pub(super) fn take(
    session: &Session,
    workspace: &mut Workspace,
    metric: &Metric,
) -> Result<Result<f64, Unmeasured>, Ending> {
    let name = text::one_line(&session.mask(&metric.command), 200);
    let unreadable =
        || Error::new(format!("`{name}` has a here-document or a fault in its syntax"), "Put it in a script.");
    let mut job = session.check_job(&shell::with_failures_told(&metric.command).ok_or_else(unreadable)?);
    checks::forbid_byte_code(&mut job);
    let secrets = &session.place.secrets;
    let mut transcript = Transcript::new(Some(&session.transcript("measure")), secrets);
    let ([mut stdout, mut stderr], mut failed) = ([Excerpt::new(1000, 3000), Excerpt::new(1000, 3000)], None);
    let (ended, _) = workspace.checking(|| {
        job.run(&mut |stream, bytes| {
            transcript.write(bytes);
            (if stream == Stream::Stdout { &mut stdout } else { &mut stderr }).push(bytes);
            if let Some((_, rest)) = String::from_utf8_lossy(bytes).split_once(shell::FAILED) {
                failed.get_or_insert(rest.lines().next().unwrap_or_default().to_owned());
            }
            Flow::Continue
        })
    })?;
    session.control.go_on()?;
    let (ended, printed) = (ended?, [stdout, stderr].map(|it| text::without_escapes(&it.masked(secrets))));
    let why = match (failed, printed.iter().find_map(|text| last_number(text))) {
        (Some(code), _) => format!("a part of it exited with code {code}"),
        _ if !ended.success() => format!("it {ended}"),
        (None, None) => "it printed no number".to_owned(),
        (None, Some(number)) => return Ok(Ok(number)),
    };
    let lines = printed.iter().flat_map(|text| text.lines()).filter(|line| !line.starts_with(shell::FAILED));
    Ok(Err(Unmeasured { why: format!("`{name}` measured nothing: {why}"), output: Vec::from_iter(lines).join("\n") }))
}

fn last_number(text: &str) -> Option<f64> {
    static NUMBER: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?-u)(?:\B-)?(?:(?:\d{1,3}(?:,\d{3})+\b|\d+)(?:\.\d+)?|\B\.\d+)(?:[eE][-+]?\d+)?"));
    NUMBER.find_iter(text).last()?.as_str().replace(',', "").parse().ok().filter(|number: &f64| number.is_finite())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_number_is_read_as_people_write_it() {
        for (text, number) in [
            ("Found 12 errors.\n", 12.0),
            ("3 runs, 1,234.5ms", 1234.5),
            ("1,2,3", 3.0),
            ("loss: -0.25", -0.25),
            ("lines 3-7", 7.0),
            ("took .5 s", 0.5),
            ("1.5e-05", 1.5e-5),
            ("TOTAL 80 12 85%\r\n", 85.0),
        ] {
            assert_eq!(last_number(text), Some(number), "{text}");
        }
        assert_eq!([last_number("none"), last_number("1e999")], [None, None]);
    }
}
