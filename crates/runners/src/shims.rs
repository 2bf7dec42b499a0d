//! The folder of shims that goes first on a check's `PATH`.

use ralph_error::Result;
use std::{
    ffi::OsStr,
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
    time::SystemTime,
};

/// The programs that `shim.sh` stands in for.
const SHIMMED: [&str; 15] = [
    "git",
    "cargo",
    "cargo-nextest",
    "go",
    "node",
    "python",
    "python3",
    "pytest",
    "pytest-3",
    "py.test",
    "coverage",
    "uv",
    "poetry",
    "pdm",
    "pipenv",
];

/// The folders of a `PATH`, each with when a program last came or went.
type Folders = Vec<(PathBuf, Option<SystemTime>)>;

/// Remembers the last answer, since to look for every program in every folder takes longer than a short check.
#[derive(Debug, Default)]
pub(crate) struct Shims(Mutex<Option<(Folders, String)>>);

impl Shims {
    pub fn for_path(&self, hooks: &str, path: &OsStr) -> Result<String> {
        let changed = |folder: &Path| folder.metadata().and_then(|it| it.modified()).ok();
        let folders: Folders = std::env::split_paths(path).map(|it| (it.clone(), changed(&it))).collect();
        let mut last = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, bin)) = last.as_ref().filter(|(seen, _)| *seen == folders) {
            return Ok(bin.clone());
        }
        let bin = link(hooks, &folders)?;
        *last = Some((folders, bin.clone()));
        Ok(bin)
    }
}

/// A folder in `hooks` with a shim for each program that is in `folders`. One for a program that is not installed would
/// mislead a script that looks for it, so each set of programs has a folder of its own.
fn link(hooks: &str, folders: &Folders) -> Result<String> {
    let installed = SHIMMED.map(|name| folders.iter().any(|(folder, _)| folder.join(name).is_file()));
    let bin = format!("{hooks}/bin-{:x}", installed.iter().fold(0, |set, &is_in| set * 2 + u32::from(is_in)));
    if !Path::new(&bin).exists() {
        let draft = tempfile::tempdir_in(hooks)?;
        for (name, _) in SHIMMED.iter().zip(installed).filter(|(_, is_installed)| *is_installed) {
            symlink(format!("{hooks}/shell/shim.sh"), draft.path().join(name))?;
        }
        // Another check may have made it meanwhile.
        fs::rename(draft.path(), &bin).or_else(|error| if Path::new(&bin).exists() { Ok(()) } else { Err(error) })?;
    }
    Ok(bin)
}
