//! Writing to the copy. No write follows a link, for links there lead into the checkout.

use crate::{Blob, Mode};
use fs_err as fs;
use std::{
    ffi::OsStr,
    fs::{File, Permissions},
    io::{self, ErrorKind, Write},
    os::unix::{ffi::OsStrExt, fs::PermissionsExt},
    path::{Component, Path, PathBuf},
    time::{Duration, SystemTime},
};

impl Blob {
    /// `None` if there is neither a file nor a link at `path`.
    pub fn read(path: &Path) -> io::Result<Option<Self>> {
        let Ok(metadata) = path.symlink_metadata() else { return Ok(None) };
        if metadata.is_symlink() {
            return Ok(Some(Self::link(&fs::read_link(path)?)));
        }
        let mode = if metadata.permissions().mode() & 0o100 == 0 { Mode::File } else { Mode::Executable };
        metadata.is_file().then(|| Ok(Self { bytes: fs::read(path)?, mode })).transpose()
    }

    /// Writes it as a plain file, with the folders that lead to it.
    pub fn write(&self, path: &Path) -> io::Result<()> {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        fs::write(path, &self.bytes)?;
        fs::set_permissions(path, self.permissions())
    }

    fn permissions(&self) -> Permissions {
        Permissions::from_mode(if self.mode == Mode::Executable { 0o755 } else { 0o644 })
    }

    fn link(target: &Path) -> Self {
        Self { bytes: target.as_os_str().as_bytes().to_vec(), mode: Mode::Link }
    }
}

/// The copy's root folder. Every path given to it is from there.
pub(super) struct Folder {
    root: PathBuf,
    checkout: PathBuf,
}

impl Folder {
    pub fn new(root: PathBuf, checkout: &Path) -> Self {
        Self { root, checkout: checkout.to_owned() }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn create(&self) -> io::Result<()> {
        let parent = self.root.parent().unwrap_or(&self.root);
        fs::create_dir_all(parent.parent().unwrap_or(parent))?;
        make_real_folder(parent)?;
        make_real_folder(&self.root)
    }

    pub fn stamp(&self, path: &Path) -> Option<(u64, SystemTime)> {
        let metadata = self.root.join(path).symlink_metadata().ok().filter(|metadata| !metadata.is_dir())?;
        Some((metadata.len(), metadata.modified().ok()?))
    }

    /// Writes the file if it differs. A link into the checkout becomes one into the copy.
    pub fn write(&self, path: &Path, blob: &Blob) -> io::Result<()> {
        if blob.mode == Mode::Link {
            let target = Path::new(OsStr::from_bytes(&blob.bytes));
            let inside = target.strip_prefix(&self.checkout).map(|rest| self.root.join(rest));
            return self.link(path, inside.as_deref().unwrap_or(target));
        }
        self.make_parents(path)?;
        if Blob::read(&self.root.join(path)).ok().flatten().as_ref() == Some(blob) {
            return Ok(());
        }
        // Some caches count whole seconds, and two versions of a file often have the same size.
        let later = self.stamp(path).map(|(_, time)| time + Duration::from_secs(1));
        self.replace(path, blob, later.into_iter().fold(SystemTime::now(), SystemTime::max))
    }

    /// Writes a file that is no link, and gives it that time.
    pub fn replace(&self, path: &Path, blob: &Blob, time: SystemTime) -> io::Result<()> {
        self.make_parents(path)?;
        let full = self.root.join(path);
        remove(&full)?;
        let mut file = File::create_new(&full)?;
        file.write_all(&blob.bytes)?;
        file.set_permissions(blob.permissions())?;
        file.set_modified(time)?;
        self.remove_bytecode(path)
    }

    pub fn link(&self, path: &Path, target: &Path) -> io::Result<()> {
        self.make_parents(path)?;
        let full = self.root.join(path);
        if full.read_link().is_ok_and(|present| present == target) {
            return Ok(());
        }
        remove(&full)?;
        fs::os::unix::fs::symlink(target, full)
    }

    /// Also removes the folders that it leaves empty, which Python would take for packages.
    pub fn remove_file(&self, path: &Path) -> io::Result<()> {
        if self.stamp(path).is_none() || !self.has_real_parents(path) {
            return Ok(());
        }
        fs::remove_file(self.root.join(path))?;
        self.remove_bytecode(path)?;
        for parent in parents(path) {
            if fs::remove_dir(self.root.join(parent)).is_err() {
                break;
            }
        }
        Ok(())
    }

    fn remove_bytecode(&self, path: &Path) -> io::Result<()> {
        let cache = self.root.join(path).with_file_name("__pycache__");
        if path.extension().is_none_or(|extension| extension != "py") || !is_real_folder(&cache) {
            return Ok(());
        }
        let prefix = format!("{}.", path.file_stem().unwrap_or_default().to_string_lossy());
        for entry in fs::read_dir(&cache)?.flatten() {
            if entry.file_name().to_string_lossy().starts_with(&prefix) {
                remove(&entry.path())?;
            }
        }
        // This fails, as it should, while other modules have bytecode there.
        let _ = fs::remove_dir(cache);
        Ok(())
    }

    fn has_real_parents(&self, path: &Path) -> bool {
        stays_inside(path) && parents(path).all(|parent| is_real_folder(&self.root.join(parent)))
    }

    fn make_parents(&self, path: &Path) -> io::Result<()> {
        if !stays_inside(path) {
            return Err(io::Error::other(format!("{} is outside the project", path.display())));
        }
        for parent in parents(path).collect::<Vec<_>>().into_iter().rev() {
            make_real_folder(&self.root.join(parent))?;
        }
        Ok(())
    }
}

/// Innermost first.
fn parents(path: &Path) -> impl Iterator<Item = &Path> {
    path.ancestors().skip(1).filter(|parent| !parent.as_os_str().is_empty())
}

fn stays_inside(path: &Path) -> bool {
    path.components().all(|component| matches!(component, Component::Normal(_)))
}

pub(super) fn is_real_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
}

fn make_real_folder(path: &Path) -> io::Result<()> {
    if !is_real_folder(path) {
        remove(path)?;
        fs::create_dir(path)?;
    }
    Ok(())
}

fn remove(path: &Path) -> io::Result<()> {
    let removed = if is_real_folder(path) { fs::remove_dir_all(path) } else { fs::remove_file(path) };
    removed.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
