//! Plain operations on files and paths.

use crate::{Error, Result};
use fs_err as fs;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::{
    collections::BTreeSet,
    ffi::OsString,
    fs::Metadata,
    io::{self, Write},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

/// What changes whenever a file is written. The change time cannot be set back.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Stamp(u64, u64, i64, i64);

impl Stamp {
    pub fn of(file: &Metadata) -> Self {
        Self(file.ino(), file.len(), file.ctime(), file.ctime_nsec())
    }

    fn changed_at(self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::new(self.2.unsigned_abs(), self.3 as u32)
    }

    /// A file written a moment ago could be written again within the same tick of the file system's clock.
    pub fn is_settled(&self) -> bool {
        self.changed_at().elapsed().is_ok_and(|age| age > Duration::from_secs(2))
    }
}

/// When the file or link at `path` last changed, if there is one.
pub(super) fn changed_at(path: &Path) -> Option<SystemTime> {
    path.symlink_metadata().ok().map(|file| Stamp::of(&file).changed_at())
}

/// The folders that lead to a relative path, outermost first.
pub(super) fn folders_above(path: &Path) -> impl Iterator<Item = &Path> {
    let folders = path.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
    folders.collect::<Vec<_>>().into_iter().rev()
}

/// Paths that can be stored whatever their encoding.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct PathSet(BTreeSet<OsString>);

impl PathSet {
    pub fn contains(&self, path: &Path) -> bool {
        self.0.contains(path.as_os_str())
    }

    /// Whether it holds `path` or a folder around it.
    pub fn covers(&self, path: &Path) -> bool {
        path.ancestors().any(|folder| self.contains(folder))
    }

    pub fn iter(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().map(Path::new)
    }

    pub fn insert(&mut self, path: PathBuf) -> bool {
        self.0.insert(path.into())
    }

    pub fn remove(&mut self, path: &Path) {
        self.0.remove(path.as_os_str());
    }
}

impl FromIterator<PathBuf> for PathSet {
    fn from_iter<I: IntoIterator<Item = PathBuf>>(paths: I) -> Self {
        Self(paths.into_iter().map(OsString::from).collect())
    }
}

/// Removes a file, a link or a folder, if there is one.
pub(crate) fn remove(path: &Path) -> io::Result<()> {
    match std::fs::symlink_metadata(path) {
        Ok(file) if file.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

/// Copies a file, a link or a folder without following links.
pub(crate) fn duplicate(from: &Path, to: &Path) -> io::Result<()> {
    let file = fs::symlink_metadata(from)?;
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    if file.is_symlink() {
        fs::os::unix::fs::symlink(fs::read_link(from)?, to)?;
    } else if file.is_file() {
        fs::copy(from, to)?;
    } else if file.is_dir() {
        fs::create_dir_all(to)?;
        for entry in fs::read_dir(from)? {
            let name = entry?.file_name();
            duplicate(&from.join(&name), &to.join(&name))?;
        }
    }
    Ok(())
}

/// Moves a file or a folder. A worktree may be on another file system than the store.
pub(super) fn relocate(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    match fs::rename(from, to) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => duplicate(from, to).and_then(|()| remove(from)),
        moved => moved,
    }
}

/// Replaces a file in one step, so that a crash leaves the old one or the new one.
pub(crate) fn replace(path: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
    let draft = path.with_extension("new");
    fs::write(&draft, content)?;
    fs::rename(draft, path)
}

/// Writes in place, so that the file keeps its mode and links, and is never seen empty.
pub(crate) fn overwrite(path: &Path, text: &str) -> Result<()> {
    let mut file = fs::OpenOptions::new().write(true).open(path)?;
    file.write_all(text.as_bytes())?;
    Ok(file.set_len(text.len() as u64)?)
}

/// A crash leaves the old record or the new one. Replacing a file makes the disk work at once, so a short record is
/// written over the last: no signal parts a write within one page, and spaces cover what is left of a longer one.
pub(super) fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    const PAGE: usize = 4096;
    let mut json = serde_json::to_string(value).map_err(io::Error::from)?;
    json.push_str(&" ".repeat(PAGE.saturating_sub(json.len())));
    if json.len() == PAGE && path.symlink_metadata().is_ok_and(|old| old.is_file() && old.len() == PAGE as u64) {
        return overwrite(path, &json);
    }
    Ok(replace(path, json)?)
}

pub(super) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    if !path.exists() {
        return Ok(None);
    }
    serde_json::from_slice(&fs::read(path)?).map(Some).map_err(|error| {
        Error::new(
            format!("{} is damaged: {error}", path.display()),
            "Look over the checkout with `git status`, then move that file aside and run again.",
        )
    })
}
