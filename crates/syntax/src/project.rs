//! One version of a project, whose files are read and parsed when first needed.

use crate::{Role, language, outline::Outline, role, source::Source};
use std::{
    cell::RefCell,
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
    rc::Rc,
};

/// A file that the work touched. `None` means that it does not exist on that side.
#[derive(Clone, Copy, Debug)]
pub struct FileChange<'a> {
    pub path: &'a Path,
    pub old: Option<&'a [u8]>,
    pub new: Option<&'a [u8]>,
}

type Outlines = RefCell<HashMap<PathBuf, Option<Rc<Outline>>>>;
pub(crate) type Read<'a> = &'a dyn Fn(&Path) -> Option<Vec<u8>>;

/// The files that both versions share, so that each is parsed once.
pub(crate) struct Unchanged<'a> {
    paths: &'a [PathBuf],
    read: Read<'a>,
    outlines: Outlines,
}

impl<'a> Unchanged<'a> {
    pub fn new(paths: &'a [PathBuf], read: Read<'a>) -> Self {
        Self { paths, read, outlines: Outlines::default() }
    }
}

pub(crate) struct Project<'a> {
    unchanged: &'a Unchanged<'a>,
    changed: HashMap<&'a Path, Option<&'a [u8]>>,
    /// The tests and their support. The code under test is no part of a test's text.
    pub test_files: BTreeSet<PathBuf>,
    outlines: Outlines,
    modules: RefCell<HashMap<(PathBuf, String), Vec<PathBuf>>>,
}

impl<'a> Project<'a> {
    pub fn new(unchanged: &'a Unchanged<'a>, changed: HashMap<&'a Path, Option<&'a [u8]>>) -> Self {
        let paths = unchanged.paths.iter().map(PathBuf::as_path).chain(changed.keys().copied());
        let existing = paths.filter(|path| changed.get(path) != Some(&None));
        let test_files = existing.filter(|path| matches!(role(path), Role::Test | Role::Support));
        let test_files = test_files.map(PathBuf::from).collect();
        Self { unchanged, changed, test_files, outlines: Outlines::default(), modules: RefCell::default() }
    }

    pub fn bytes(&self, path: &Path) -> Option<Vec<u8>> {
        match self.changed.get(path) {
            Some(bytes) => bytes.map(Vec::from),
            None => (self.unchanged.read)(path),
        }
    }

    pub fn text(&self, path: &Path) -> Option<String> {
        self.bytes(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    }

    pub fn outline(&self, path: &Path) -> Option<Rc<Outline>> {
        let language = language::of(path)?;
        let cache = if self.changed.contains_key(path) { &self.outlines } else { &self.unchanged.outlines };
        let read = || {
            let text =
                self.text(path).filter(|text| self.test_files.contains(path) || language.may_hold_tests(text))?;
            Some(Rc::new(Outline::read(&Source::parse(path, &text)?)))
        };
        cache.borrow_mut().entry(path.into()).or_insert_with(read).clone()
    }

    /// The files among the tests and their support that `from` may mean by `module`.
    pub fn module(&self, from: &Path, module: &str) -> Vec<Rc<Outline>> {
        let find = || language::of(from).map_or(Vec::new(), |it| it.module_files(from, module, &self.test_files));
        let mut modules = self.modules.borrow_mut();
        let paths = modules.entry((from.into(), module.into())).or_insert_with(find);
        paths.iter().filter_map(|path| self.outline(path)).collect()
    }

    /// The files that serve the tests of `from` without an import.
    pub fn shared_with(&self, from: &Path) -> Vec<Rc<Outline>> {
        let Some(language) = language::of(from) else { return Vec::new() };
        let shared = self.test_files.iter().filter(|path| *path != from && language.serves(path, from));
        shared.filter_map(|path| self.outline(path)).collect()
    }
}
