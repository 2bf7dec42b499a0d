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

/// The tests that are red `after` the work and were green or absent `before` it, and the files that stopped loading.
///
/// Tests that went from green to skipped or gone are for [`crate::Examiner::examine`], which knows their texts.
pub fn newly_red(before: &Results, after: &Results) -> Vec<String> {
    let earlier = Index::of(before);
    // A run that stopped early says nothing of the tests that it never reached.
    let was_fine = |test: &&TestResult| earlier.state(&test.name, test.file.as_deref()) < State::Unknown;
    let had_loaded = |path: &&Path| match earlier.unreported(Some(path)) {
        State::Unknown => before.tests.iter().any(|test| test.file.as_ref().is_some_and(|file| file.starts_with(path))),
        state => !state.is_red(),
    };
    let tests = after.tests.iter().filter(|test| test.status.is_red()).filter(was_fine);
    let files = after.unloaded.iter().map(|unloaded| &*unloaded.path).filter(had_loaded);
    let file_name = |path: &Path| format!("the tests in {}", Path::new(".").join(path).display());
    tests.map(|test| test.name.clone()).chain(files.map(file_name)).collect()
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
    fn only_what_was_not_red_before_is_newly_red() {
        for (before, after, expected) in [
            ("a+ b-", "a+ b-", ""),
            ("a- b-", "a+ b- c+", ""),
            ("a+ b!", "a+ b!", ""),
            ("a+ b!", "a+ b-", ""),
            ("a+ b-", "a- b-", "a"),
            ("a+ b-", "a+ b- c-", "c"),
            ("a+ b-", "a! b-", "the tests in ./a"),
            ("", "a-", ""),
        ] {
            assert_eq!(newly_red(&results(before), &results(after)).concat(), expected, "{before} then {after}");
        }
    }
}
