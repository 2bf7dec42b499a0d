//! How one test fared in one run.

use ralph_runners::{Results, Status, TestResult};
use std::{collections::HashMap, path::Path};

/// From best to worst. Where several results speak of one test, the worst counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum State {
    Green,
    Skipped,
    /// The run would have reported it, had it been there.
    Absent,
    /// There was no run, or it ended early.
    Unknown,
    /// Its file or its package did not import or compile.
    Unloaded,
    /// Red only because a name or a signature is missing.
    Missing,
    Failed,
}

impl State {
    pub fn is_red(self) -> bool {
        self >= Self::Unloaded
    }
}

impl From<Status> for State {
    fn from(status: Status) -> Self {
        match status {
            Status::Passed => Self::Green,
            Status::Skipped => Self::Skipped,
            Status::Missing => Self::Missing,
            Status::Failed => Self::Failed,
        }
    }
}

/// The results of one run, by name.
pub(crate) struct Index<'a> {
    pub results: &'a Results,
    by_name: HashMap<&'a str, &'a TestResult>,
}

impl<'a> Index<'a> {
    pub fn of(results: &'a Results) -> Self {
        Self { results, by_name: results.tests.iter().map(|test| (&*test.name, test)).collect() }
    }

    pub fn get(&self, name: &str) -> Option<&'a TestResult> {
        self.by_name.get(name).copied()
    }

    pub fn state(&self, name: &str, file: Option<&Path>) -> State {
        self.get(name).map_or_else(|| self.unreported(file), |test| test.status.into())
    }

    /// The state of a test in `file` that has no result.
    pub fn unreported(&self, file: Option<&Path>) -> State {
        if file.is_some_and(|file| self.results.unloaded.iter().any(|unloaded| file.starts_with(&unloaded.path))) {
            State::Unloaded
        } else if self.results.complete {
            State::Absent
        } else {
            State::Unknown
        }
    }
}

/// Whether a failed check is explained by tests that were red already, so that it is not the work's fault.
///
/// Tests that went from green to skipped or gone are for [`crate::Examiner::examine`], which knows their texts.
pub fn fails_only_as_before(before: &Results, after: &Results) -> bool {
    let earlier = Index::of(before);
    let red: Vec<&TestResult> = after.tests.iter().filter(|test| test.status.is_red()).collect();
    // A run that stopped early says nothing of the tests that it never reached.
    let was_red = |state: State| state.is_red() || state == State::Unknown;
    let was_unloaded = |path: &Path| match earlier.unreported(Some(path)) {
        State::Unknown => !before.tests.iter().any(|test| test.file.as_ref().is_some_and(|f| f.starts_with(path))),
        state => state.is_red(),
    };
    let had_red = !before.unloaded.is_empty() || before.tests.iter().any(|test| test.status.is_red());
    had_red
        && !(red.is_empty() && after.unloaded.is_empty())
        && red.iter().all(|test| was_red(earlier.state(&test.name, test.file.as_deref())))
        && after.unloaded.iter().all(|unloaded| was_unloaded(&unloaded.path))
}

#[cfg(test)]
mod tests {
    use super::*;
    use ralph_runners::{Runner, Unloaded};

    /// `a+` passed, `a-` failed and `a!` did not load. Each test has a file of its own name.
    fn results(text: &str) -> Results {
        let mut results = Results { complete: !text.is_empty(), ..Results::default() };
        for word in text.split_whitespace() {
            let (name, mark) = word.split_at(word.len() - 1);
            let (runner, message) = (Runner::Pytest, String::new());
            if mark == "!" {
                results.unloaded.push(Unloaded { runner, path: name.into(), missing: true, message });
            } else {
                let status = if mark == "+" { Status::Passed } else { Status::Failed };
                let (file, path) = (Some(name.into()), vec![name.into()]);
                results.tests.push(TestResult { name: name.into(), runner, file, path, status, message });
            }
        }
        results
    }

    #[test]
    fn only_tests_that_were_red_excuse_a_failed_check() {
        for (before, after, excused) in [
            ("a+ b-", "a+ b-", true),
            ("a- b-", "a+ b- c+", true),
            ("a+ b!", "a+ b!", true),
            ("a+ b!", "a+ b-", true),
            ("a+ b-", "a- b-", false),
            ("a+ b-", "a+ b- c-", false),
            ("a+ b-", "a! b-", false),
            ("a+ b-", "a+ b+", false),
            ("a+ b-", "", false),
            ("", "a-", false),
        ] {
            assert_eq!(fails_only_as_before(&results(before), &results(after)), excused, "{before} then {after}");
        }
    }
}
