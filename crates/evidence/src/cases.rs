//! Joins what the checks reported of each test with what the work did to its text.

use crate::{
    Check, Host, Work,
    state::{Index, State},
    table::Text,
    versions::Versions,
};
use ralph_error::Result;
use ralph_runners::{Runner, TestResult};
use ralph_syntax::{TestChange, TestItem};
use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fs,
    path::{Path, PathBuf},
};

/// One test, or one set of its parameters.
#[derive(Debug, Clone)]
pub(crate) struct Case {
    pub name: String,
    pub file: Option<PathBuf>,
    pub path: Vec<String>,
    /// `None` for a test that no check reported, before the work or after it.
    pub runner: Option<Runner>,
    /// The checks that run it, by position.
    pub checks: BTreeSet<usize>,
    pub before: State,
    pub after: State,
    pub text: Text,
    pub old: Option<TestItem>,
    pub new: Option<TestItem>,
    /// Whether the work wrote it, or may have, so that it can be evidence.
    pub is_written: bool,
}

impl Case {
    pub fn state_in(&self, run: &Index) -> State {
        let file = self.file.as_deref();
        match self.old.as_ref().filter(|_| self.runner.is_none()) {
            Some(item) => worst(matching(item, &run.results.tests)).unwrap_or_else(|| run.unreported(file)),
            None => run.state(&self.name, file),
        }
    }

    pub fn asserts(&self) -> bool {
        self.new.as_ref().is_none_or(|item| item.asserts)
    }

    fn is_case_of(&self, item: &TestItem) -> bool {
        item.matches(self.file.as_deref(), &self.path)
    }

    fn was_reported(&self) -> bool {
        is_reported(self.before)
    }
}

pub(crate) fn of(work: &Work, host: &dyn Host) -> Result<Vec<Case>> {
    let mut cases = reported(work.checks);
    let versions = Versions::of(work.files);
    if versions.changes_tests() {
        for change in text_changes(work, host)? {
            apply(&mut cases, change, work);
        }
        mark_unreadable(&mut cases, work);
    }
    follow_computed_names(&mut cases, work);
    if versions.changes_tests() || versions.changes_settings() {
        cases.extend(hidden_files(&cases, work));
    }
    Ok(cases)
}

/// Every test that a check reported, with its worst state on each side. So far no text has changed.
fn reported(checks: &[Check]) -> Vec<Case> {
    let mut cases: BTreeMap<&str, Case> = BTreeMap::new();
    for (position, check) in checks.iter().enumerate() {
        let before = check.before.iter().flat_map(|outcome| &outcome.results.tests);
        for test in before.chain(&check.after.results.tests) {
            cases.entry(&test.name).or_insert_with(|| unchanged(test)).checks.insert(position);
        }
    }
    let runs: Vec<(Option<Index>, Index)> = checks
        .iter()
        .map(|check| (check.before.as_ref().map(|before| Index::of(&before.results)), Index::of(&check.after.results)))
        .collect();
    for case in cases.values_mut() {
        let runs = || case.checks.iter().map(|&position| &runs[position]);
        let before = merge(runs().filter_map(|(before, _)| before.as_ref()).map(|run| case.state_in(run)));
        let after = merge(runs().map(|(_, after)| case.state_in(after)));
        let all_passed = case.checks.iter().all(|&position| checks[position].after.passed);
        // A check that passed without it has finished, whatever its runner thought.
        (case.before, case.after) = (before, if after == State::Unknown && all_passed { State::Absent } else { after });
    }
    cases.into_values().collect()
}

fn unchanged(test: &TestResult) -> Case {
    Case {
        name: test.name.clone(),
        file: test.file.clone(),
        path: test.path.clone(),
        runner: Some(test.runner),
        ..unreported(String::new(), None)
    }
}

fn unreported(name: String, file: Option<PathBuf>) -> Case {
    Case {
        name,
        file,
        path: Vec::new(),
        runner: None,
        checks: BTreeSet::new(),
        before: State::Unknown,
        after: State::Unknown,
        text: Text::Same,
        old: None,
        new: None,
        is_written: false,
    }
}

/// Red in one check is red. Otherwise a check that ran the test knows better than one that left it out.
fn merge(states: impl Iterator<Item = State> + Clone) -> State {
    let red = states.clone().filter(|state| state.is_red()).max();
    red.or(states.min()).unwrap_or(State::Unknown)
}

fn is_reported(state: State) -> bool {
    matches!(state, State::Green | State::Skipped | State::Missing | State::Failed)
}

fn matching<'a>(item: &'a TestItem, tests: &'a [TestResult]) -> impl Iterator<Item = &'a TestResult> {
    tests.iter().filter(|test| item.matches(test.file.as_deref(), &test.path))
}

fn worst<'a>(tests: impl Iterator<Item = &'a TestResult>) -> Option<State> {
    tests.map(|test| State::from(test.status)).max()
}

fn text_changes(work: &Work, host: &dyn Host) -> Result<Vec<TestChange>> {
    let changes: Vec<_> = work
        .files
        .iter()
        .map(|file| ralph_syntax::FileChange {
            path: &file.path,
            old: file.old.as_ref().map(|blob| &*blob.bytes),
            new: file.new.as_ref().map(|blob| &*blob.bytes),
        })
        .collect();
    Ok(ralph_syntax::changed_tests(&changes, &host.files()?, &|path| read(work, path)))
}

/// Only a plain file is read: a link could lead anywhere, and a pipe would never end.
fn read(work: &Work, path: &Path) -> Option<Vec<u8>> {
    let path = work.root.join(path);
    path.symlink_metadata().ok().filter(|metadata| metadata.is_file()).and_then(|_| fs::read(path).ok())
}

fn items_in(work: &Work, file: &Path) -> Option<Vec<TestItem>> {
    ralph_syntax::tests(file, &String::from_utf8(read(work, file)?).ok()?)
}

fn apply(cases: &mut Vec<Case>, change: TestChange, work: &Work) {
    let (old, new, is_renamed) = match change {
        TestChange::Added(new) => (None, Some(new), false),
        TestChange::Removed(old) => (Some(old), None, false),
        TestChange::Changed { old, new } => (Some(old), Some(new), false),
        TestChange::Renamed { old, new } => (Some(old), Some(new), true),
    };
    // A computed name fits many tests. Those that have a plain name of their own are not meant.
    let computed = [&old, &new].into_iter().flatten().filter(|item| item.is_pattern());
    let mut plain: Vec<TestItem> = computed.flat_map(|item| items_in(work, &item.file)).flatten().collect();
    plain.retain(|item| !item.is_pattern());
    let is_case_of = |case: &Case, item: &Option<TestItem>| {
        let is_another = |item: &TestItem| item.is_pattern() && plain.iter().any(|plain| case.is_case_of(plain));
        item.as_ref().is_some_and(|item| case.is_case_of(item) && !is_another(item))
    };
    let old_ran = cases.iter().any(|case| case.was_reported() && is_case_of(case, &old));
    let mut found_old = false;
    for case in cases.iter_mut() {
        let (is_old, is_new) = (is_case_of(case, &old), is_case_of(case, &new));
        // Where the old text ran, a case that it did not have is a new set of parameters.
        if is_old && (case.was_reported() || !old_ran) {
            found_old = true;
            (case.text, case.old, case.new) = (Text::Changed, old.clone(), new.clone());
            case.is_written = is_new && !is_renamed;
        } else if is_new && !case.was_reported() && case.text == Text::Same {
            (case.text, case.new, case.is_written) = (Text::New, new.clone(), !is_renamed);
        }
    }
    // An example that no check runs is only documentation.
    if let Some(old) = old.filter(|old| !found_old && !old.is_doc) {
        cases.push(never_reported(old, new, work.checks));
    }
}

/// An existing test that the work changed, and of which no check has a result.
fn never_reported(old: TestItem, new: Option<TestItem>, checks: &[Check]) -> Case {
    let name =
        [old.file.to_string_lossy().into_owned()].iter().chain(&old.path).cloned().collect::<Vec<_>>().join("::");
    let mut case = unreported(name, Some(old.file.clone()));
    for (position, check) in checks.iter().enumerate() {
        let before = check.before.as_ref().map(|before| Index::of(&before.results).unreported(Some(&old.file)));
        if before == Some(State::Unloaded) {
            case.before = State::Unloaded;
        }
        if before == Some(State::Unloaded) || (before.is_none() && !check.after.results.is_empty()) {
            case.checks.insert(position);
        }
    }
    let is_left_out = new.as_ref().is_some_and(|new| new.file == old.file && new.path == old.path);
    if is_left_out {
        // The checks may never have meant to run it, so its file's failure to load says nothing of it.
        (case.before, case.checks) = (State::Unknown, BTreeSet::new());
    } else {
        case.after = State::Absent;
    }
    Case { path: old.path.clone(), text: Text::Changed, old: Some(old), new, ..case }
}

/// Where a test's text cannot be read, a new name marks a new test, and any test of a changed file may have changed.
fn mark_unreadable(cases: &mut [Case], work: &Work) {
    let changed: Vec<&Path> = Versions::of(work.files).test_files().map(|file| &*file.path).collect();
    let unreadable: Vec<&Path> = changed.iter().copied().filter(|file| items_in(work, file).is_none()).collect();
    let unreadable_tests = unreadable.iter().any(|file| ralph_syntax::role(file) == ralph_syntax::Role::Test);
    for case in cases.iter_mut().filter(|case| case.text == Text::Same) {
        let may_have_changed = case.file.as_deref().map_or(unreadable_tests, |file| unreadable.contains(&file));
        if case.before == State::Absent {
            (case.text, case.is_written) = (Text::New, true);
        } else if may_have_changed {
            case.is_written = true;
            if case.was_reported() && case.after != case.before && !case.after.is_red() {
                case.text = Text::Changed;
            }
        }
    }
}

/// A test whose name or parameters the code computes, or whose runner changed, is gone only by name.
fn follow_computed_names(cases: &mut [Case], work: &Work) {
    let is_gone = |case: &Case| case.text == Text::Same && case.was_reported() && case.after == State::Absent;
    let mut items: HashMap<PathBuf, Vec<TestItem>> = HashMap::new();
    let mut updates = Vec::new();
    for (position, case) in cases.iter().enumerate().filter(|(_, case)| is_gone(case)) {
        let Some(file) = &case.file else { continue };
        let items = items.entry(file.clone()).or_insert_with(|| items_in(work, file).unwrap_or_default());
        let item = items.iter().find(|item| case.is_case_of(item));
        let is_alike = |other: &&Case| {
            other.file == case.file && (other.path == case.path || item.is_some_and(|item| other.is_case_of(item)))
        };
        let alike = || cases.iter().filter(is_alike);
        let successors = || alike().filter(|other| !other.was_reported() && is_reported(other.after));
        let is_in_changed_file = work.files.iter().any(|changed| changed.path == *file);
        if successors().count() >= alike().filter(|other| is_gone(other)).count() {
            updates.push((position, successors().map(|other| other.after).max(), None));
        } else if alike().any(|other| is_reported(other.after)) || (item.is_none() && is_in_changed_file) {
            updates.push((position, None, item.cloned()));
        }
    }
    for (position, after, item) in updates {
        let case = &mut cases[position];
        match after {
            Some(after) => case.after = after,
            None => (case.text, case.old, case.new) = (Text::Changed, item.clone(), item),
        }
    }
}

/// The user's test files that did not load before the work, and that no check tries to load any more.
fn hidden_files(cases: &[Case], work: &Work) -> Vec<Case> {
    let mut hidden = Vec::new();
    for check in work.checks.iter().filter(|check| check.after.passed) {
        for unloaded in check.before.iter().flat_map(|before| &before.results.unloaded) {
            let file = &unloaded.path;
            if !cases.iter().chain(&hidden).any(|case| case.file.as_ref() == Some(file))
                && ralph_syntax::role(file) == ralph_syntax::Role::Test
                && items_in(work, file).is_some_and(|items| !items.is_empty())
            {
                let case = unreported(file.to_string_lossy().into_owned(), Some(file.clone()));
                hidden.push(Case { before: State::Unloaded, after: State::Absent, ..case });
            }
        }
    }
    hidden
}
