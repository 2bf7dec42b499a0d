//! The trees that lie between the old one and the new one.

use crate::{Blob, FileChange};
use ralph_syntax::{Hunk, Role, graft, role};
use regex::Regex;
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::LazyLock,
};

/// What each changed file holds in one version of the tree. `None` means that it does not exist there.
pub(crate) type Version = BTreeMap<PathBuf, Option<Blob>>;

/// Files that say how to build and run the tests. New tests may need a new dependency, so these are never taken back.
static SETTINGS: LazyLock<Regex> = LazyLock::new(|| {
    crate::pattern(concat!(
        r"(^|/)(Cargo\.(toml|lock)|go\.(mod|sum|work)|package(-lock)?\.json|yarn\.lock|pnpm-[^/]+\.yaml|uv\.lock",
        r"|pyproject\.toml|setup\.cfg|tox\.ini|\.?pytest\.(ini|toml)|tsconfig[^/]*\.json|\.mocharc[^/]*|\.babelrc",
        r"|(jest|vitest|babel)\.config\.[^/]+|\.gitignore)$",
    ))
});

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Tests,
    Settings,
    /// The rest of the work. A file here may still hold inline tests.
    Code,
}

fn side(path: &Path) -> Side {
    match role(path) {
        Role::Test | Role::Support => Side::Tests,
        _ if SETTINGS.is_match(&path.to_string_lossy()) => Side::Settings,
        Role::Code | Role::Other => Side::Code,
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Versions<'a> {
    files: &'a [FileChange],
}

impl<'a> Versions<'a> {
    pub fn of(files: &'a [FileChange]) -> Self {
        Self { files }
    }

    /// The changed files that hold only tests, or what tests use.
    pub fn test_files(self) -> impl Iterator<Item = &'a FileChange> {
        self.files.iter().filter(|file| side(&file.path) == Side::Tests)
    }

    pub fn changes_tests(self) -> bool {
        self.files.iter().any(|file| side(&file.path) == Side::Tests || changes_inline_tests(file))
    }

    pub fn changes_settings(self) -> bool {
        self.files.iter().any(|file| side(&file.path) == Side::Settings)
    }

    pub fn changes_code(self) -> bool {
        self.files.iter().any(|file| side(&file.path) == Side::Code && changes_more_than_tests(file))
    }

    pub fn before(self) -> Version {
        self.each(|file| file.old.clone())
    }

    pub fn after(self) -> Version {
        self.each(|file| file.new.clone())
    }

    /// The new tests on the old code.
    pub fn old_code(self) -> Version {
        self.each(|file| match (side(&file.path), &file.old) {
            (Side::Tests | Side::Settings, _) => file.new.clone(),
            (Side::Code, Some(old)) => Some(with_tests_of(file, old, file.new.as_ref())),
            (Side::Code, None) => self.placeholder(file),
        })
    }

    /// The old tests on the new code.
    pub fn old_tests(self) -> Version {
        self.each(|file| match side(&file.path) {
            Side::Tests => file.old.clone(),
            Side::Settings => file.new.clone(),
            Side::Code => file.new.as_ref().map(|new| with_tests_of(file, new, file.old.as_ref())),
        })
    }

    /// The new tree, where each new or changed function returns a default value. `None` if there is no such function.
    pub fn stubs(self) -> Option<Version> {
        let version = self.each(|file| {
            let new = file.new.as_ref()?;
            let text = new.text().filter(|_| side(&file.path) == Side::Code);
            let stubs = text.and_then(|text| ralph_syntax::stubs(&file.path, text_of(file.old.as_ref()), text));
            Some(stubs.map_or_else(|| new.clone(), |stubs| new.with_text(stubs)))
        });
        (version != self.after()).then_some(version)
    }

    pub fn hunks(self) -> Vec<(&'a FileChange, Hunk)> {
        let mut hunks = Vec::new();
        for file in self.files.iter().filter(|file| side(&file.path) == Side::Code && role(&file.path) == Role::Code) {
            if let Some(new) = text_of(file.new.as_ref()) {
                let old = text_of(file.old.as_ref()).unwrap_or_default();
                hunks.extend(ralph_syntax::hunks(&file.path, old, new).into_iter().map(|hunk| (file, hunk)));
            }
        }
        hunks
    }

    /// The new tree with one hunk undone.
    pub fn without(self, file: &FileChange, hunk: &Hunk) -> Version {
        let mut version = self.after();
        version.insert(file.path.clone(), file.new.as_ref().map(|new| new.with_text(hunk.undone.clone())));
        version
    }

    /// An editable install would find a missing Python module in the checkout. An empty module is found first.
    fn placeholder(self, file: &FileChange) -> Option<Blob> {
        let package = file.path.parent().filter(|_| file.path.ends_with("__init__.py"));
        let hides_old_module =
            package.is_some_and(|package| self.files.iter().any(|other| other.path == package.with_extension("py")));
        let is_python = file.path.extension().is_some_and(|extension| extension == "py");
        let new = file.new.as_ref().filter(|new| is_python && !hides_old_module && new.text().is_some())?;
        Some(new.with_text(String::new()))
    }

    fn each(self, content: impl Fn(&FileChange) -> Option<Blob>) -> Version {
        self.files.iter().map(|file| (file.path.clone(), content(file))).collect()
    }
}

fn text_of(blob: Option<&Blob>) -> Option<&str> {
    blob?.text()
}

fn with_tests_of(file: &FileChange, code: &Blob, tests: Option<&Blob>) -> Blob {
    match code.text() {
        Some(text) if changes_inline_tests(file) => {
            code.with_text(graft(&file.path, text, text_of(tests).unwrap_or_default()))
        }
        _ => code.clone(),
    }
}

fn changes_inline_tests(file: &FileChange) -> bool {
    let [old, new] = [&file.old, &file.new].map(|blob| text_of(blob.as_ref()).unwrap_or_default());
    let code = if file.new.is_some() { new } else { old };
    role(&file.path) == Role::Code && differ(&graft(&file.path, code, old), &graft(&file.path, code, new))
}

fn changes_more_than_tests(file: &FileChange) -> bool {
    match (text_of(file.old.as_ref()), text_of(file.new.as_ref())) {
        (Some(old), Some(new)) if changes_inline_tests(file) => {
            differ(&graft(&file.path, old, ""), &graft(&file.path, new, ""))
        }
        _ => true,
    }
}

/// Grafting leaves blank lines where tests were.
fn differ(one: &str, other: &str) -> bool {
    let is_filled = |line: &&str| !line.trim().is_empty();
    one.lines().filter(is_filled).ne(other.lines().filter(is_filled))
}
