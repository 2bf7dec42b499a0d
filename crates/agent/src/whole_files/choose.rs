//! Chooses the files that a task is about, within the room that the model has.

use super::paths::{self, file_name, is_code, is_test, looks_like_file, module};
use crate::Brief;
use std::{
    collections::{BTreeSet, HashMap},
    fs,
    path::Path,
};

/// What a path and its fence add to the prompt, beyond the path's own length.
const FRAME: usize = 32;
/// The most files that are tried. A small model gets confused by more.
const MAX_FILES: usize = 12;

pub struct File {
    pub path: String,
    pub text: String,
}

#[derive(Default)]
pub struct Choice {
    /// Shown whole, the most relevant first.
    pub shown: Vec<File>,
    pub too_big: Vec<String>,
    /// The files, old or new, that the task most likely wants written.
    pub targets: Vec<String>,
    /// Whether the task or its tests point at the targets. If not, they are just the sources that fit.
    pub certain: bool,
    /// The tests that the task itself names and no check does: it may want those changed.
    pub open_tests: Vec<String>,
}

impl Choice {
    pub fn text(&self, path: &str) -> Option<&str> {
        self.shown.iter().find(|file| file.path == path).map(|file| file.text.as_str())
    }

    /// Shows those of `files` that are text and fit in what is left of `room`.
    fn show<'a>(&mut self, files: impl IntoIterator<Item = &'a str>, dir: &Path, room: usize) {
        for path in files {
            let known = self.text(path).is_some() || self.too_big.iter().any(|other| other == path);
            if known || self.shown.len() + self.too_big.len() >= MAX_FILES {
                continue;
            }
            let Ok(full) = paths::inside(dir, path) else { continue };
            let Some(metadata) = fs::metadata(&full).ok().filter(fs::Metadata::is_file) else { continue };
            let used: usize = self.shown.iter().map(|file| file.path.len() + file.text.len() + FRAME).sum();
            if metadata.len() + (used + path.len() + FRAME) as u64 > room as u64 {
                self.too_big.push(path.to_owned());
            } else if let Ok(text) = fs::read_to_string(&full) {
                self.shown.push(File { path: path.to_owned(), text });
            }
        }
    }
}

/// Takes what the task names, what its checks name, what those import and what the failure names, in that order.
pub fn choose(brief: &Brief, dir: &Path, room: usize) -> Choice {
    let project = Project::new(brief);
    let checks = brief.checks.join("\n");
    let named = project.named(&brief.task);
    let checked = [project.named(&checks), project.modules(&checks, "")].concat();
    let new: Vec<&str> = path_words(&brief.task)
        .filter(|word| looks_like_file(word) && project.named(word).is_empty())
        .filter(|word| paths::inside(dir, word).is_ok_and(|full| !full.exists()))
        .collect();

    let mut choice = Choice::default();
    choice.show(named.iter().chain(&checked).copied(), dir, room);
    let failed = project.named(brief.failure.as_deref().unwrap_or_default());
    choice.show(failed.iter().copied().filter(|path| is_test(path)), dir, room);
    let tests = choice.shown.iter().filter(|file| is_test(&file.path));
    let tested: Vec<&str> = tests.flat_map(|file| project.imports(file)).filter(|path| !is_test(path)).collect();
    choice.show(tested.iter().copied(), dir, room);
    let imported: Vec<&str> = choice.shown.iter().flat_map(|file| project.imports(file)).collect();
    choice.show(imported.into_iter().chain(failed), dir, room);

    let mut targets: Vec<&str> = named.iter().copied().filter(|path| !is_test(path)).chain(new).collect();
    if !targets.iter().any(|path| tested.contains(path)) {
        // The task may name a file only to refer to it, and leave the one to change to its tests.
        targets.extend(tested);
    }
    if targets.is_empty() {
        // Nothing points at a file, so the model is left to pick one or to make a new one.
        let all = project.files.iter().copied().filter(|path| is_code(path));
        choice.show(project.modules(&brief.task, "").into_iter().chain(all), dir, room);
        let sources: Vec<&File> =
            choice.shown.iter().filter(|file| is_code(&file.path) && !is_test(&file.path)).collect();
        choice.targets = sources.iter().map(|file| file.path.clone()).collect();
    } else {
        choice.targets = targets.into_iter().collect::<BTreeSet<_>>().into_iter().map(str::to_owned).collect();
        choice.certain = true;
    }
    let open_tests = named.iter().filter(|path| is_test(path) && !checked.contains(path));
    choice.open_tests = open_tests.map(|path| (*path).to_owned()).collect();
    choice
}

/// The project's files, indexed so that a large repository costs one pass.
struct Project<'a> {
    files: Vec<&'a str>,
    by_name: HashMap<&'a str, Vec<&'a str>>,
    by_module: HashMap<&'a str, Vec<&'a str>>,
}

impl<'a> Project<'a> {
    fn new(brief: &'a Brief) -> Self {
        let files: Vec<&str> = brief.files.iter().filter_map(|path| path.to_str()).collect();
        let (mut by_name, mut by_module) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for &path in &files {
            by_name.entry(file_name(path)).or_default().push(path);
            if is_code(path) {
                by_module.entry(module(path)).or_default().push(path);
            }
        }
        Self { files, by_name, by_module }
    }

    /// The files that `text` names by a path, by the end of one, or by an absolute one.
    fn named(&self, text: &str) -> Vec<&'a str> {
        let mut found = Vec::new();
        for word in path_words(text) {
            let namesakes = self.by_name.get(file_name(word)).into_iter().flatten().copied();
            let exact = namesakes.clone().filter(|path| *path == word || word.starts_with('/') && ends_in(word, path));
            match exact.max_by_key(|path| path.len()) {
                Some(path) => found.push(path),
                None => found.extend(namesakes.filter(|path| ends_in(path, word))),
            }
        }
        found
    }

    /// The modules that `text` names. Of namesakes it takes the one whose folders `text` or `near` also name.
    fn modules(&self, text: &str, near: &str) -> Vec<&'a str> {
        let words: Vec<&str> = text.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).collect();
        let closeness = |path: &str| {
            let count = |within: &[&str]| path.split('/').filter(|folder| within.contains(folder)).count();
            (count(&words), count(&near.split('/').collect::<Vec<_>>()), std::cmp::Reverse(path.len()))
        };
        let best =
            |word| self.by_module.get(word)?.iter().copied().filter(|path| *path != near).max_by_key(|p| closeness(p));
        let found: Vec<&str> = words.iter().filter_map(best).collect();
        // In `shop.cart`, only `cart` names a module, and `shop` is its package.
        let is_package = |path: &str| {
            let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
            file_name(folder) == module(path)
                && !file_name(path).starts_with(module(path))
                && found.iter().any(|other| *other != path && Path::new(other).starts_with(folder))
        };
        found.iter().copied().filter(|path| !is_package(path)).collect()
    }

    fn imports(&self, file: &File) -> Vec<&'a str> {
        let starts = ["import ", "from ", "use ", "mod ", "pub use ", "pub mod ", "#include ", "source ", ". "];
        let is_import = |line: &&str| {
            starts.iter().any(|start| line.starts_with(start))
                || ["require(", "require ", "require_relative ", "} from "].iter().any(|mark| line.contains(mark))
        };
        let lines = file.text.trim_start_matches('\u{feff}').lines().map(str::trim_start).filter(is_import);
        if is_code(&file.path) { lines.flat_map(|line| self.modules(line, &file.path)).collect() } else { Vec::new() }
    }
}

fn ends_in(path: &str, end: &str) -> bool {
    Path::new(path).ends_with(end)
}

/// The runs of characters in prose, a command or a traceback that could be paths.
fn path_words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && !"_-./".contains(c))
        .map(|word| word.trim_end_matches('.').trim_start_matches("./"))
}
