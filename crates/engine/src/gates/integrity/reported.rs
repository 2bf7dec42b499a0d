//! The changed files whose tests some check reports one by one. They are not pinned as a whole: the evidence gate
//! accounts for each of their tests.

use super::{Due, machinery};
use crate::{
    gates::{Candidate, before::Before},
    model::Ending,
};
use ralph_evidence::FileChange;
use ralph_runners::Results;
use ralph_syntax::{Role, TestChange, role};
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

/// How many checks of other tasks are tried for a changed test that none of them names.
const MOST_TRIED: usize = 8;

#[derive(Default)]
pub(super) struct Reported {
    /// Each file, and whether the work only added tests to it.
    pub files: BTreeMap<PathBuf, bool>,
    /// The checks of other tasks, or of the end, that report on existing tests which the work changed.
    pub other_checks: Vec<String>,
}

/// A file that was there before the work, and held tests.
struct TestFile {
    path: PathBuf,
    /// Whether its tests could be read from its text.
    is_readable: bool,
    only_adds: bool,
}

pub(super) fn find(work: &mut Candidate, at_stake: &[(String, Due)]) -> Result<Reported, Ending> {
    let (files, mut reported) = (test_files(work)?, Reported::default());
    if files.is_empty() {
        return Ok(reported);
    }
    let (usual, root) = (work.usual_checks(), work.workspace.root().to_owned());
    let dir = work.session.settings.dir();
    let names =
        |check: &str, file: &TestFile| machinery::named_files(check, &root, dir).any(|named| named == file.path);
    let mut others: Vec<&(String, Due)> = at_stake.iter().filter(|(check, _)| !usual.contains(check)).collect();
    others.retain(|(check, _)| ralph_browser::steps_of(check).is_none());
    others.sort_by_cached_key(|(check, _)| (!files.iter().any(|file| names(check, file)), check.clone()));
    others.dedup_by_key(|(check, _)| check);

    for check in &usual {
        let before = Before::of(check, work)?;
        let seen = files.iter().filter(|file| file.is_in(&before.outcome().results, names(check, file)));
        reported.files.extend(seen.map(|file| (file.path.clone(), file.only_adds)));
    }
    let mut tried = 0;
    for (check, due) in others {
        let is_unknown = |file: &TestFile| !reported.files.contains_key(&file.path);
        // Only a later task's tests are still red, and so worth bending.
        let is_named =
            |file: &TestFile| names(check, file) && (is_unknown(file) || *due != Due::Now && !file.only_adds);
        let may_run = |file: &TestFile| *due == Due::Later && is_unknown(file) && file.is_readable && !file.only_adds;
        if !files.iter().any(is_named) {
            if tried == MOST_TRIED || !files.iter().any(may_run) {
                continue;
            }
            tried += 1;
        }
        let before = Before::of(check, work)?;
        let seen =
            Vec::from_iter(files.iter().filter(|file| file.is_in(&before.outcome().results, names(check, file))));
        reported.other_checks.extend(seen.iter().any(|file| !file.only_adds).then(|| check.clone()));
        reported.files.extend(seen.iter().map(|file| (file.path.clone(), file.only_adds)));
    }
    Ok(reported)
}

fn test_files(work: &Candidate) -> Result<Vec<TestFile>, Ending> {
    let diff = work.workspace.diff();
    let may_hold_tests = |path: &PathBuf| role(path) == Role::Test;
    if !diff.changes()?.iter().any(|change| diff.existed(change) && may_hold_tests(&change.path)) {
        return Ok(Vec::new());
    }
    let mut files = Vec::from_iter(
        diff.contents(&work.base)?.iter().filter(|it| may_hold_tests(&it.path)).filter_map(TestFile::of),
    );
    // A runner that Ralph knows has a language that it reads.
    files.retain(|file| file.is_readable || !work.session.settings.evidence.test_reports.is_empty());
    Ok(files)
}

impl TestFile {
    fn of(FileChange { path, old, new }: &FileChange) -> Option<Self> {
        let (old, new) = (&*old.as_ref()?.bytes, new.as_ref().map(|blob| &*blob.bytes));
        let is_readable = tests_in(path, old).is_some_and(|count| count > 0);
        let only_adds = is_readable && new.is_some_and(|new| keeps_its_tests(path, old, new));
        Some(Self { path: path.clone(), is_readable, only_adds })
    }

    /// A report need not say which file a test is in. Its tests are then those of the file that the check names.
    fn is_in(&self, results: &Results, is_named: bool) -> bool {
        results.tests.iter().any(|test| test.file.as_ref().map_or(is_named, |file| *file == self.path))
            || self.is_readable && results.unloaded.iter().any(|unloaded| self.path.starts_with(&unloaded.path))
    }
}

/// Whether a file's tests can be read, and those that it had are as they were.
pub(super) fn only_adds(path: &Path, old: &[u8], new: &[u8]) -> bool {
    tests_in(path, old).is_some_and(|count| count > 0) && keeps_its_tests(path, old, new)
}

fn keeps_its_tests(path: &Path, old: &[u8], new: &[u8]) -> bool {
    let change = [ralph_syntax::FileChange { path, old: Some(old), new: Some(new) }];
    tests_in(path, new).is_some()
        && ralph_syntax::changed_tests(&change, &[], &|_| None).iter().all(|it| matches!(it, TestChange::Added(_)))
}

fn tests_in(path: &Path, text: &[u8]) -> Option<usize> {
    Some(ralph_syntax::tests(path, str::from_utf8(text).ok()?)?.len())
}
