//! The snapshots and data files that belong to a test. Only those that the work changed are looked at.

use crate::{
    item::{COMPUTED, TestItem, fits},
    project::Project,
    reach::Reach,
    role::{among, extension, folder, stem},
    source::{Source, find, is_readable},
};
use std::{
    collections::BTreeSet,
    hash::{DefaultHasher, Hash, Hasher},
    path::{Path, PathBuf},
};

/// A changed support file, in one version.
pub(crate) struct DataFile {
    pub path: PathBuf,
    /// Each with its key, if the file holds the snapshots of many tests.
    entries: Vec<(Option<String>, String)>,
}

impl DataFile {
    pub fn read(project: &Project, path: &Path) -> Option<Self> {
        let bytes = project.bytes(path)?;
        let entries = match std::str::from_utf8(&bytes) {
            Ok(text) if is_readable(text) => entries(path, &text.replace("\r\n", "\n")),
            _ => {
                let mut hasher = DefaultHasher::new();
                bytes.hash(&mut hasher);
                vec![(None, format!("({} bytes, hash {:x})", bytes.len(), hasher.finish()))]
            }
        };
        Some(Self { path: path.into(), entries })
    }

    /// The parts of this file that `test` uses. `names` are the parts of paths in its strings.
    pub fn used_by(&self, project: &Project, test: &TestItem, reach: &Reach, names: &BTreeSet<&str>) -> Vec<&str> {
        let is_its_snapshot = self.is_snapshot_of(&test.file);
        let is_used = |key: &Option<String>| match key {
            Some(key) => is_its_snapshot && is_key_of(key, &test.path),
            None if is_its_snapshot => true,
            None => !reach.loaded(&self.path) && (self.is_named_after(test) || self.is_named(project, names)),
        };
        self.entries.iter().filter(|(key, _)| is_used(key)).map(|(_, text)| text.as_str()).collect()
    }

    fn is_snapshot_of(&self, file: &Path) -> bool {
        let name = stem(&self.path);
        among(extension(&self.path), "snap snapshot ambr")
            && self.path.starts_with(folder(file))
            && (file.file_name().is_some_and(|whole| whole == name) || stem(file) == name)
    }

    /// insta and most libraries for golden files name a file or a folder after the test.
    fn is_named_after(&self, test: &TestItem) -> bool {
        let Some(name) = test.path.last().filter(|_| self.path.starts_with(folder(&test.file))) else { return false };
        if extension(&self.path) == "snap" && extension(&test.file) == "rs" {
            let own = stem(&self.path).rsplit("__").next().unwrap_or_default();
            let own = own.split(['-', '@']).next().unwrap_or_default();
            return own == name || Some(own) == name.strip_prefix("test_");
        }
        let starts_part = |part: &str| part.split(['.', '-', '[']).next() == Some(name);
        name.to_lowercase().starts_with("test") && self.path.iter().any(|part| starts_part(&part.to_string_lossy()))
    }

    fn is_named(&self, project: &Project, names: &BTreeSet<&str>) -> bool {
        let has = |path: &Path| {
            let whole = path.file_name().unwrap_or_default().to_string_lossy();
            names.contains(&*whole) || stem(path).rsplit("__").next().is_some_and(|stem| names.contains(stem))
        };
        if has(&self.path) {
            return true;
        }
        // A test that names a folder reads all of it, unless it also names something in it.
        let Some(named) = folder(&self.path).ancestors().find(|folder| has(folder)) else { return false };
        let inside = project.test_files.range(named.to_path_buf()..).map_while(|path| path.strip_prefix(named).ok());
        !among(stem(named), "test tests __tests__ spec src") && !inside.flat_map(Path::ancestors).any(has)
    }
}

/// The words in a test's strings that could name a file or a folder.
pub(crate) fn names<'a>(reach: &'a Reach) -> BTreeSet<&'a str> {
    let strings = reach.units.iter().flat_map(|place| &place.unit().mentions.strings);
    strings.flat_map(|text| text.split(['/', '\\', ' ', '='])).filter(|name| !name.is_empty()).collect()
}

fn entries(path: &Path, text: &str) -> Vec<(Option<String>, String)> {
    let by_key = match extension(path) {
        // insta's header holds the line of the assertion, which moves with every edit above it.
        "snap" if text.starts_with("---\n") => {
            return vec![(None, text.split_once("\n---\n").map_or(text, |(_, value)| value).to_owned())];
        }
        "snap" | "snapshot" => exported(text),
        "ambr" => {
            let entries = text.split("# name: ").skip(1).filter_map(|entry| entry.split_once('\n'));
            Some(entries.map(|(key, value)| (Some(key.to_owned()), value.trim_end().to_owned())).collect())
        }
        _ => None,
    };
    by_key.unwrap_or_else(|| vec![(None, text.to_owned())])
}

/// The entries of a snapshot file of Jest, Vitest or Node. The file is run, so anything else in it concerns every test.
fn exported(text: &str) -> Option<Vec<(Option<String>, String)>> {
    let source = Source::parse(Path::new("snapshot.js"), text).filter(|source| !source.has_errors())?;
    let mut entries = Vec::new();
    for statement in crate::source::children(source.root()) {
        let assignment = statement.named_child(0).filter(|node| node.kind() == "assignment_expression")?;
        let key = source.field(assignment.child_by_field_name("left")?, "index");
        if !find(statement, &[], |node| matches!(node.kind(), "template_substitution" | "call_expression")).is_empty() {
            return None;
        }
        let key = key.get(1..key.len().checked_sub(1)?)?.replace("\\`", "`").replace("\\\\", "\\");
        entries.push((Some(key), source.field(assignment, "right").to_owned()));
    }
    Some(entries)
}

/// A key is the test's names, then perhaps a hint or parameters, then a count.
fn is_key_of(key: &str, path: &[String]) -> bool {
    let uncounted = key.trim_end_matches(|c: char| c.is_ascii_digit());
    let key = uncounted.strip_suffix([' ', '.']).unwrap_or(key);
    [(" ", ": "), (" > ", " > "), (".", "[")].iter().any(|(between, before_hint)| {
        let name = path.join(between);
        fits(&name, key) || fits(&format!("{name}{before_hint}{COMPUTED}"), key)
    })
}
