//! What the copy gets of the files that git ignores: dependencies and local data, but no build output.

use super::files::{Folder, is_real_folder};
use crate::{Blob, Mode};
use fs_err as fs;
use std::{
    io,
    path::Path,
    time::{Duration, SystemTime},
};

/// Build output and caches. The copy makes its own.
const BUILT: [&str; 20] = [
    ".cache",
    ".git",
    ".gradle",
    ".mypy_cache",
    ".next",
    ".nox",
    ".nx",
    ".pytest_cache",
    ".ralph",
    ".ruff_cache",
    ".tox",
    ".turbo",
    ".vite",
    ".vite-temp",
    "__pycache__",
    "_build",
    "build",
    "coverage",
    "dist",
    "target",
];

/// Folders of other people's code, which are too large to copy and do not change with the work.
const DEPENDENCIES: [&str; 3] = ["vendor", "bower_components", "Pods"];

/// The most bytes that are copied of one ignored file or folder.
const LIMIT: u64 = 64 << 20;

fn is_named(path: &Path, names: &[&str]) -> bool {
    path.file_name().is_some_and(|name| names.iter().any(|known| name == *known))
}

/// Whether this folder of the copy is worth keeping, even if no `.gitignore` names it.
pub(super) fn is_kept_between_runs(path: &Path) -> bool {
    is_named(path, &[".git", "__pycache__", "node_modules", "target"])
}

pub(super) fn mirror(checkout: &Path, copy: &Folder, path: &Path) -> io::Result<()> {
    mirror_within(checkout, copy, path, &mut LIMIT.clone())
}

pub(super) fn mirror_submodule(checkout: &Path, copy: &Folder, path: &Path) -> io::Result<()> {
    for entry in ignore::WalkBuilder::new(checkout.join(path)).hidden(false).build().flatten() {
        if let Ok(inner) = entry.path().strip_prefix(checkout)
            && !inner.iter().any(|part| part == ".git")
            && let Some(blob) = Blob::read(entry.path())?
        {
            copy.write(inner, &blob)?;
        }
    }
    Ok(())
}

fn mirror_within(checkout: &Path, copy: &Folder, path: &Path, bytes_left: &mut u64) -> io::Result<()> {
    let source = checkout.join(path);
    let is_build_state = path.extension().is_some_and(|extension| extension == "pyc" || extension == "tsbuildinfo");
    if is_named(path, &["node_modules"]) && source.is_dir() {
        link_packages(checkout, copy, path)
    } else if source.join("pyvenv.cfg").exists() || source.join("conda-meta").exists() || is_named(path, &DEPENDENCIES)
    {
        copy.link(path, &source)
    } else if is_named(path, &BUILT) || is_build_state || source.join("CACHEDIR.TAG").exists() {
        Ok(())
    } else if is_real_folder(&source) {
        for entry in fs::read_dir(&source).into_iter().flatten().flatten() {
            if *bytes_left > 0 {
                mirror_within(checkout, copy, &path.join(entry.file_name()), bytes_left)?;
            }
        }
        Ok(())
    } else {
        copy_as_stale(&source, copy, path, bytes_left)
    }
}

/// The file may be the output of a build. It is dated long ago, so that any build in the copy makes it again, and from
/// then on the copy's own is left alone.
fn copy_as_stale(source: &Path, copy: &Folder, path: &Path, bytes_left: &mut u64) -> io::Result<()> {
    let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000);
    // Each file costs at least a block, which bounds a folder of many small ones too.
    let size = source.symlink_metadata().map_or(0, |metadata| metadata.len()).max(4096);
    if size > LIMIT {
        return Ok(());
    }
    *bytes_left = bytes_left.saturating_sub(size);
    match Blob::read(source).ok().flatten() {
        Some(blob) if blob.mode == Mode::Link => copy.write(path, &blob),
        Some(blob) if copy.stamp(path).is_none_or(|(_, time)| time == long_ago) => copy.replace(path, &blob, long_ago),
        _ => Ok(()),
    }
}

/// Links each package on its own, because those of a workspace must lead to the copy's code and not the checkout's.
fn link_packages(checkout: &Path, copy: &Folder, path: &Path) -> io::Result<()> {
    let real_checkout = fs::canonicalize(checkout)?;
    for entry in fs::read_dir(checkout.join(path))?.flatten() {
        let (name, source) = (entry.file_name(), entry.path());
        let inner = path.join(&name);
        if is_named(&inner, &BUILT) && name.to_string_lossy().starts_with('.') {
            continue;
        }
        if is_real_folder(&source) && (name == ".bin" || name.to_string_lossy().starts_with('@')) {
            link_packages(checkout, copy, &inner)?;
            continue;
        }
        let real = source.canonicalize().unwrap_or_else(|_| source.clone());
        match real.strip_prefix(&real_checkout) {
            Ok(own) if !own.iter().any(|part| part == "node_modules") => copy.link(&inner, &copy.root().join(own))?,
            _ => copy.link(&inner, &source)?,
        }
    }
    Ok(())
}
