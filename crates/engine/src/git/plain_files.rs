//! Reading a file as a blob without starting git, where git would store its bytes as they are.

use super::{
    Entry, Index, Objects, Record, Repo, Settings,
    index::mode_of,
    line,
    objects::{LARGEST, id_of, open},
};
use std::{
    fs::{self, Metadata},
    io::{ErrorKind, Read},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

/// The attributes that can change a file with no carriage return on its way into git.
const CONVERSIONS: [&str; 3] = ["filter", "ident", "working-tree-encoding"];
/// Settings that bear on a file's presence, name, mode or attributes, each with the one value that is understood here.
const USUAL: [(&str, &str); 5] = [
    ("core.filemode", "true"),
    ("core.symlinks", "true"),
    ("core.ignorecase", "false"),
    ("core.sparsecheckout", "false"),
    ("attr.tree", ""),
];

/// The files of a checkout that has git's usual settings for them.
#[derive(Clone)]
pub(crate) struct PlainFiles {
    root: PathBuf,
    /// The files of attributes that are outside the checkout.
    attributes: Vec<PathBuf>,
}

impl PlainFiles {
    pub fn of(repo: &Repo, settings: &Settings) -> Option<Self> {
        let is_usual = |(key, value)| USUAL.iter().all(|usual| usual.0 != key || usual.1 == value);
        let named = settings.iter().filter(|(key, _)| ["GIT_ATTR_SYSTEM", "GIT_ATTR_GLOBAL"].contains(key));
        let mut attributes = Vec::from_iter(named.map(|(_, file)| repo.root.join(file)));
        // Before 2.42, git does not say where its files of attributes are.
        if attributes.is_empty()
            || !settings.iter().all(is_usual)
            || repo.git.place.env.get("GIT_ATTR_SOURCE").is_some()
        {
            return None;
        }
        attributes.push(repo.common_dir.join("info/attributes"));
        Some(Self { root: repo.root.clone(), attributes })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Whether nothing is at `path`, and a file there would be a plain one.
    pub fn is_missing(&self, path: &Path, index: &Index) -> bool {
        matches!(self.read(path, index), Some(None))
    }

    /// What `index` is to hold for `path`, whose blob is written to `objects`. `None` when that is left to git.
    pub fn store(&self, path: &Path, objects: &Objects, index: &Index) -> Option<Record> {
        let Some((about, bytes)) = self.read(path, index)? else { return Some(Record::removal(path)) };
        Some(Record::new(path, mode_of(about.mode()), &objects.write("blob", &bytes).ok()?, Some(&about)))
    }

    /// Whether the file of an entry of `index` has that entry's content and mode. `None` when only git can tell.
    pub fn matches(&self, entry: &Entry, index: &Index) -> Option<bool> {
        let Some((about, bytes)) = self.read(&super::path(entry.path), index)? else { return Some(false) };
        // Git takes another size for a change even when the blob is the same, as after a change of line ends.
        let has_size = [0, about.len()].contains(&entry.noted_size().into());
        Some(has_size && mode_of(about.mode()) == entry.mode && id_of("blob", &bytes) == *entry.id)
    }

    /// The file, if there is one. Git falls back on `index` for a file of attributes that is missing.
    fn read(&self, path: &Path, index: &Index) -> Option<Option<(Metadata, Vec<u8>)>> {
        let converts = |file: &PathBuf| match fs::metadata(file) {
            Ok(found) if found.is_file() => {
                !fs::read(file).is_ok_and(|text| CONVERSIONS.iter().all(|word| !line(&text).contains(word)))
            }
            Ok(_) => true,
            Err(_) => file.strip_prefix(&self.root).is_ok_and(|file| index.has(file)),
        };
        let folders = || path.ancestors().skip(1).map(|folder| self.root.join(folder));
        let mut attributes = folders().map(|folder| folder.join(".gitattributes")).chain(self.attributes.clone());
        if !is_ordinary(path) || folders().any(|folder| folder.is_symlink()) || attributes.any(|file| converts(&file)) {
            return None;
        }
        let file = match open(&self.root.join(path)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Some(None),
            opened => opened.ok()?,
        };
        // The times are read first, so that a write during the reading shows as a change later.
        let about = file.metadata().ok().filter(|about| about.is_file() && about.len() <= LARGEST)?;
        let mut bytes = Vec::with_capacity(about.len() as usize + 1);
        file.take(LARGEST + 1).read_to_end(&mut bytes).ok()?;
        if bytes.len() as u64 != about.len() || bytes.contains(&b'\r') {
            return None;
        }
        Some(Some((about, bytes)))
    }
}

/// Git refuses the names that some file system would take for `.git`, and may recompose those that are not ASCII.
fn is_ordinary(path: &Path) -> bool {
    let is_ordinary_name = |name: &str| {
        !["", ".", ".."].contains(&name)
            && !name.to_ascii_lowercase().starts_with(".git")
            && name.bytes().all(|byte| (b' '..b'~').contains(&byte) && !b"\\:".contains(&byte))
    };
    path.to_str().is_some_and(|path| path.split('/').all(is_ordinary_name))
}
