//! Plain copies of files, to tell when they change and to put them back. Git is not involved.

use super::{
    files::{Stamp, folders_above, read_json, remove, write_json},
    unchanged::Moment,
};
use crate::Result;
use fs_err as fs;
use serde::{Deserialize, Serialize};
use std::{
    collections::BTreeMap,
    ffi::OsString,
    os::unix::{ffi::OsStringExt, fs::PermissionsExt},
    path::{Path, PathBuf},
};

/// Copies by path. A relative path starts at `root`.
pub(super) struct Copies {
    root: PathBuf,
    dir: PathBuf,
    files: BTreeMap<PathBuf, Copy>,
    next_number: u64,
    /// Deleted only once the list on disk no longer names them.
    superseded: Vec<u64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
enum Copy {
    Absent,
    Link(OsString),
    File { number: u64, mode: u32, stamp: Option<Stamp> },
}

impl Copies {
    pub fn open(root: &Path, dir: PathBuf) -> Result<Self> {
        fs::create_dir_all(&dir)?;
        let (next_number, files): (u64, Vec<(OsString, Copy)>) = read_json(&dir.join("list.json"))?.unwrap_or_default();
        let files = files.into_iter().map(|(path, copy)| (path.into(), copy)).collect();
        Ok(Self { root: root.to_owned(), dir, files, next_number, superseded: Vec::new() })
    }

    /// Makes the changes since the last save survive a crash.
    pub fn save(&mut self) -> Result<()> {
        let files: Vec<_> = self.files.iter().map(|(path, copy)| (path.as_os_str(), copy)).collect();
        write_json(&self.dir.join("list.json"), &(self.next_number, files))?;
        self.superseded.drain(..).try_for_each(|number| remove(&self.dir.join(number.to_string())))?;
        Ok(())
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.keys()
    }

    pub fn contains(&self, path: &Path) -> bool {
        self.files.contains_key(path)
    }

    /// A number that changes whenever the file's copy does.
    pub fn version(&self, path: &Path) -> Option<u64> {
        if let Some(Copy::File { number, .. }) = self.files.get(path) { Some(*number) } else { None }
    }

    /// Remembers `path` as it is now, which may be that there is no such file.
    pub fn keep(&mut self, path: &Path) -> Result<()> {
        if self.contains(path) && !self.differs(path) {
            return Ok(());
        }
        let place = self.root.join(path);
        let copy = match fs::symlink_metadata(&place) {
            Ok(file) if file.is_symlink() => Copy::Link(fs::read_link(&place)?.into()),
            Ok(file) if file.is_file() => {
                self.next_number += 1;
                let copy = self.dir.join(self.next_number.to_string());
                remove(&copy)?;
                let clock_has_ticked = || Moment::now(&self.dir).is_ok_and(|now| now.is_after(&file));
                let stamp = Some(Stamp::of(&file)).filter(|stamp| stamp.is_settled() || clock_has_ticked());
                fs::copy(&place, copy)?;
                Copy::File { number: self.next_number, mode: file.permissions().mode(), stamp }
            }
            // A folder or a device, such as a config that is /dev/null, is not Ralph's to put back.
            Ok(_) => return Ok(()),
            Err(_) => Copy::Absent,
        };
        self.forget(path);
        self.files.insert(path.to_owned(), copy);
        Ok(())
    }

    pub fn forget(&mut self, path: &Path) {
        if let Some(Copy::File { number, .. }) = self.files.remove(path) {
            self.superseded.push(number);
        }
    }

    pub fn retain(&mut self, keep: impl Fn(&Path) -> bool) {
        let others: Vec<PathBuf> = self.paths().filter(|path| !keep(path)).cloned().collect();
        others.iter().for_each(|path| self.forget(path));
    }

    pub fn differs(&self, path: &Path) -> bool {
        let place = self.root.join(path);
        match (self.files.get(path), std::fs::symlink_metadata(&place)) {
            (None, _) | (Some(Copy::Absent), Err(_)) => false,
            (Some(Copy::Link(target)), _) => !fs::read_link(&place).is_ok_and(|now| now == *target),
            (Some(Copy::File { number, mode, stamp }), Ok(file)) if file.permissions().mode() == *mode => {
                *stamp != Some(Stamp::of(&file)) && !same_bytes(&place, &self.dir.join(number.to_string()), file.len())
            }
            _ => true,
        }
    }

    pub fn changed(&self) -> Vec<PathBuf> {
        self.paths().filter(|path| self.differs(path)).cloned().collect()
    }

    /// The copy's mode as git spells it, and its bytes. `None` if there was no such file.
    pub fn read(&self, path: &Path) -> Result<Option<(&'static str, Vec<u8>)>> {
        Ok(match self.files.get(path) {
            None | Some(Copy::Absent) => None,
            Some(Copy::Link(target)) => Some(("120000", target.clone().into_vec())),
            Some(Copy::File { number, mode, .. }) => Some((
                if mode & 0o100 == 0 { "100644" } else { "100755" },
                fs::read(self.dir.join(number.to_string()))?,
            )),
        })
    }

    /// Puts the copy back in place of whatever is there.
    pub fn restore(&self, path: &Path) -> Result<()> {
        let place = self.root.join(path);
        if path.is_relative() {
            // A link in place of a folder would send the write somewhere else.
            for folder in folders_above(path).map(|folder| self.root.join(folder)) {
                if std::fs::symlink_metadata(&folder).is_ok_and(|file| !file.is_dir()) {
                    fs::remove_file(folder)?;
                }
            }
        }
        remove(&place)?;
        let make_folder = || fs::create_dir_all(place.parent().unwrap_or(&self.root));
        match self.files.get(path) {
            None | Some(Copy::Absent) => {}
            Some(Copy::Link(target)) => make_folder().and_then(|()| fs::os::unix::fs::symlink(target, &place))?,
            Some(Copy::File { number, .. }) => {
                make_folder()?;
                fs::copy(self.dir.join(number.to_string()), &place)?;
            }
        }
        Ok(())
    }
}

fn same_bytes(file: &Path, copy: &Path, length: u64) -> bool {
    fs::metadata(copy).is_ok_and(|copy| copy.len() == length)
        && matches!((fs::read(file), fs::read(copy)), (Ok(a), Ok(b)) if a == b)
}
