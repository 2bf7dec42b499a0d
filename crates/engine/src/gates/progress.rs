//! How far a red check is from passing, so that an attempt which gets closer is not held against its task.

use super::GateRunner;
use crate::{
    Result,
    model::{Event, Failure},
    text::pattern,
};
use regex::Regex;
use std::sync::LazyLock;

/// Records how many failures `command` has just had on the work at `tasks`, if that can be told.
pub(super) fn count(runner: &GateRunner, tasks: &[String], command: &str, failure: &Failure) -> Result<()> {
    let session = runner.session;
    let results = session.outcomes().get(runner.workspace.tree(), command).unwrap_or_default().results;
    let failing = match results.is_empty() {
        true => problems(&failure.detail, |file| session.place.dir.join(session.settings.dir()).join(file).is_file()),
        // A test that did not get to run has not stopped failing.
        false if !results.complete || !results.unloaded.is_empty() => 0,
        false => results.tests.iter().filter(|test| test.status.is_red()).count(),
    };
    let counted = || Event::CheckCounted { tasks: tasks.to_vec(), command: command.to_owned(), failing };
    if failing == 0 { Ok(()) } else { session.record(counted()) }
}

/// What a linter or a compiler says that it found, or else how many of its lines start with a file of the project.
fn problems(output: &str, is_file: impl Fn(&str) -> bool) -> usize {
    static TOTAL: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i-u)(?:found|due to) (\d+) (?:previous )?errors?|(\d+) problems?\b"));
    let total = TOTAL.captures_iter(output).last().and_then(|found| found.extract::<1>().1[0].parse().ok());
    let names_a_file = |line: &&str| line.split([':', '(', ' ']).next().is_some_and(|it| !it.is_empty() && is_file(it));
    total.unwrap_or_else(|| output.lines().filter(names_a_file).count())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn problems_are_counted_as_tools_list_them() {
        for (output, count) in [
            ("a.py:1:1: F401\nFound 12 errors.", 12),
            ("✖ 7 problems (7 errors, 0 warnings)", 7),
            ("error: could not compile `x` due to 3 previous errors", 3),
            ("a.py:1:1: E501\na.py(2,1): error\na.py\nb.py: gone", 3),
            ("Traceback:\n  File \"a.py\"", 0),
        ] {
            assert_eq!(problems(output, |file| file == "a.py"), count, "{output}");
        }
    }
}
