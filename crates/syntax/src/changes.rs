//! Which tests a change added, altered, renamed or removed.

use crate::{
    FileChange, Role, TestItem,
    data::{self, DataFile},
    language,
    outline::{Kind, Unit},
    project::{Project, Unchanged},
    reach::{Place, Reach, inherited},
    role::{extension, role, stem},
    source::Source,
};
use std::{
    collections::{BTreeSet, HashMap, VecDeque},
    hash::Hash,
    path::{Path, PathBuf},
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TestChange {
    Added(TestItem),
    Removed(TestItem),
    /// The test, or something that it uses, changed. It may also have moved.
    Changed {
        old: TestItem,
        new: TestItem,
    },
    /// Only its name or its file changed.
    Renamed {
        old: TestItem,
        new: TestItem,
    },
}

/// A test with all that it uses.
struct Test {
    item: TestItem,
    form: String,
    /// The normal form of each thing that it uses.
    used_forms: Vec<String>,
    /// The file and the text of each.
    used_texts: Vec<(PathBuf, String)>,
}

impl Test {
    /// The item, followed by what it uses and `other` does not.
    fn beside(&self, other: &Self) -> TestItem {
        let count = |test: &Self, form: &String| test.used_forms.iter().filter(|used| *used == form).count();
        let (mut item, mut shown) = (self.item.clone(), BTreeSet::new());
        for (form, (file, text)) in self.used_forms.iter().zip(&self.used_texts) {
            if count(self, form) > count(other, form) && shown.insert((file, text)) {
                item.text.push_str(&format!("\n\n[it uses, in {}]\n{text}", file.display()));
            }
        }
        item
    }
}

/// The tests of a file. `None` when its language is unknown or it does not parse.
pub fn tests(path: &Path, text: &str) -> Option<Vec<TestItem>> {
    Source::parse(path, text).filter(|source| !source.has_errors())?;
    let unchanged = Unchanged::new(&[], &|_| None);
    let project = Project::new(&unchanged, HashMap::from([(path, Some(text.as_bytes()))]));
    let file = FileChange { path, old: None, new: Some(text.as_bytes()) };
    Some(all(&project, &[file], &BTreeSet::from([path.into()])).into_iter().map(|test| test.item).collect())
}

/// `paths` lists the project's files, with or without the changed ones. `read` is asked only for unchanged files.
///
/// A file with syntax errors yields the tests that can still be made out. [`tests`] tells whether that is all of them.
pub fn changed_tests(
    changes: &[FileChange],
    paths: &[PathBuf],
    read: &dyn Fn(&Path) -> Option<Vec<u8>>,
) -> Vec<TestChange> {
    let unchanged = Unchanged::new(paths, read);
    let old = Project::new(&unchanged, changes.iter().map(|change| (change.path, change.old)).collect());
    let new = Project::new(&unchanged, changes.iter().map(|change| (change.path, change.new)).collect());
    let files = affected(changes, paths, &new);
    let mut pairs = Pairs { old: all(&old, changes, &files), new: all(&new, changes, &files) };

    let place = |test: &Test| (test.item.file.clone(), test.item.path.clone(), test.item.is_doc);
    let body = |test: &Test| (test.form.clone(), test.used_forms.clone());
    let name = |test: &Test| test.item.path.last().cloned();
    pairs.take(|test| Some((place(test), body(test))));
    let mut changed = pairs.take(|test| Some(place(test)));
    let mut renamed = pairs.take(|test| Some((name(test), body(test))));
    renamed.extend(pairs.take(|test| Some(body(test))));
    changed.extend(pairs.take(|test| Some((name(test), test.form.clone()))));
    let moved = |test: &Test| changes.iter().any(|c| c.path == test.item.file && (c.old.is_none() || c.new.is_none()));
    changed.extend(pairs.take(|test| moved(test).then(|| test.item.path.clone())));

    let changed = changed.iter().map(|(old, new)| TestChange::Changed { old: old.beside(new), new: new.beside(old) });
    let renamed = renamed.into_iter().map(|(old, new)| TestChange::Renamed { old: old.item, new: new.item });
    let removed = pairs.old.into_iter().map(|test| TestChange::Removed(test.item));
    let added = pairs.new.into_iter().map(|test| TestChange::Added(test.item));
    changed.chain(renamed).chain(removed).chain(added).collect()
}

/// The tests of two versions that have not found their counterpart yet.
struct Pairs {
    old: Vec<Test>,
    new: Vec<Test>,
}

impl Pairs {
    /// Takes out the tests that have the same key on both sides, in order.
    fn take<K: Hash + Eq>(&mut self, key: impl Fn(&Test) -> Option<K>) -> Vec<(Test, Test)> {
        let mut waiting: HashMap<K, VecDeque<usize>> = HashMap::new();
        for (index, test) in self.new.iter().enumerate() {
            if let Some(key) = key(test) {
                waiting.entry(key).or_default().push_back(index);
            }
        }
        let mut new: Vec<Option<Test>> = self.new.drain(..).map(Some).collect();
        let mut pairs = Vec::new();
        for old in std::mem::take(&mut self.old) {
            match key(&old).and_then(|key| new[waiting.get_mut(&key)?.pop_front()?].take()) {
                Some(new) => pairs.push((old, new)),
                None => self.old.push(old),
            }
        }
        self.new = new.into_iter().flatten().collect();
        pairs
    }
}

/// The files whose tests may have changed. Any test may use a support file, but few use another file of tests.
fn affected(changes: &[FileChange], paths: &[PathBuf], project: &Project) -> BTreeSet<PathBuf> {
    let mut files: BTreeSet<PathBuf> = changes.iter().map(|change| change.path.into()).collect();
    let with_role = |wanted: Role| changes.iter().map(|change| change.path).filter(move |path| role(path) == wanted);
    let support_changed = with_role(Role::Support).next().is_some();
    let tests: Vec<&Path> = with_role(Role::Test).collect();
    if !support_changed && tests.is_empty() {
        return files;
    }
    for path in paths {
        let Some(language) = language::of(path) else { continue };
        if !project.test_files.contains(path) && extension(path) != "rs" {
            continue;
        }
        let is_near =
            |test: &&Path| language.serves(test, path) || (extension(test) == "rs" && test.parent() == path.parent());
        let mentions = |text: String| tests.iter().any(|test| text.contains(stem(test)));
        if support_changed || tests.iter().any(is_near) || project.text(path).is_some_and(mentions) {
            files.insert(path.clone());
        }
    }
    files
}

fn all(project: &Project, changes: &[FileChange], files: &BTreeSet<PathBuf>) -> Vec<Test> {
    let support = changes.iter().filter(|change| role(change.path) == Role::Support);
    let data: Vec<DataFile> = support.filter_map(|change| DataFile::read(project, change.path)).collect();
    let mut tests = Vec::new();
    for path in files {
        let listed = listed(project, path);
        let shared = if listed.is_empty() { Vec::new() } else { project.shared_with(path) };
        for (mut item, test, scope) in listed {
            let reach = Reach::of(project, &test, &scope, &shared);
            item.asserts = reach.asserts();
            // Order matters among statements, and among definitions of one name, but not otherwise.
            let mut used: Vec<&Place> = reach.units.iter().skip(1).collect();
            used.sort_by_key(|place| {
                let names = if place.unit().inner.is_some() { &[][..] } else { &place.unit().names[..] };
                (names, place.file.path != *path, &place.file.path, place.index)
            });
            let mut used_forms: Vec<String> = used.iter().map(|place| place.unit().form.clone()).collect();
            let mut used_texts: Vec<_> = used.iter().map(|it| (it.file.path.clone(), it.unit().text.clone())).collect();
            let names = if data.is_empty() { BTreeSet::new() } else { data::names(&reach) };
            for file in data.iter().filter(|file| file.path != *path) {
                for text in file.used_by(project, &item, &reach, &names) {
                    used_forms.push(text.into());
                    used_texts.push((file.path.clone(), text.into()));
                }
            }
            tests.push(Test { item, form: test.unit().form.clone(), used_forms, used_texts });
        }
    }
    for change in changes.iter().filter(|change| language::of(change.path).is_some()) {
        tests.extend(project.text(change.path).map(|text| doc_tests(change.path, &text)).unwrap_or_default());
    }
    tests
}

/// Each test of a file, with its unit and the scope in which it runs.
fn listed(project: &Project, path: &Path) -> Vec<(TestItem, Place, Place)> {
    let Some(file) = project.outline(path) else { return Vec::new() };
    let own =
        file.units.iter().enumerate().map(|(index, unit)| (Place::new(&file, index), Place::new(&file, unit.scope)));
    let mut places: Vec<(Place, Place)> = own.collect();
    for scope in (0..file.scopes.len()).map(|index| Place::new(&file, index)) {
        places.extend(inherited(project, &scope).into_iter().map(|test| (test, scope.clone())));
    }
    let mut tests = Vec::new();
    for (test, scope) in places.into_iter().filter(|(_, scope)| !file.scopes[scope.index].is_abstract) {
        let Unit { kind: Kind::Test(name), lines, text, .. } = test.unit() else { continue };
        let class = file.units.iter().filter(|_| test.file.path != path).find(|unit| unit.inner == Some(scope.index));
        let lines = class.map_or(lines, |class| &class.lines).clone();
        let path = file.test_path(scope.index, name);
        tests.push((
            TestItem { file: file.path.clone(), path, lines, text: text.clone(), is_doc: false, asserts: true },
            test,
            scope,
        ));
    }
    tests
}

fn doc_tests(path: &Path, text: &str) -> Vec<Test> {
    let language = language::of(path).filter(|language| language.may_hold_tests(text));
    let Some(source) = language.and_then(|_| Source::parse(path, text)) else { return Vec::new() };
    let docs = source.language.docs(&source).into_iter().filter(|doc| !doc.examples.is_empty());
    docs.map(|doc| {
        let (lines, text) = (source.lines(&doc.range), doc.examples.clone());
        let item = TestItem { file: path.into(), path: doc.owner, lines, text, is_doc: true, asserts: doc.asserts };
        Test { item, form: doc.examples, used_forms: Vec::new(), used_texts: Vec::new() }
    })
    .collect()
}
