//! Environment variables as a value.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Where programs are looked for when PATH is unset, as `execvp` does.
const DEFAULT_PATH: &str = "/usr/bin:/bin";

/// A snapshot of environment variables. Libraries take one instead of reading the process's own.
#[derive(Clone, Default)]
pub struct Env(Arc<BTreeMap<OsString, OsString>>);

impl Env {
    /// The variables of this process.
    pub fn current() -> Self {
        std::env::vars_os().collect()
    }

    /// The value, unless it is unset or empty.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.get_os(name)?.to_str()
    }

    /// Adds or replaces a variable.
    pub fn set(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        Arc::make_mut(&mut self.0).insert(name.into(), value.into());
    }

    /// Unsets a variable.
    pub fn remove(&mut self, name: &str) {
        Arc::make_mut(&mut self.0).remove(OsStr::new(name));
    }

    /// Names and values, ordered by name.
    pub fn iter(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.0.iter().map(|(name, value)| (name.as_os_str(), value.as_os_str()))
    }

    /// The folder that HOME names.
    pub fn home(&self) -> Option<PathBuf> {
        self.get_os("HOME").map(PathBuf::from)
    }

    /// Finds a program on this environment's PATH; one with a slash is taken relative to `dir`.
    pub fn which(&self, program: &str, dir: &Path) -> Option<PathBuf> {
        self.find(program.as_ref(), dir)
    }

    pub(crate) fn find(&self, program: &OsStr, dir: &Path) -> Option<PathBuf> {
        let runnable =
            |path: &PathBuf| path.is_file() && nix::unistd::access(path, nix::unistd::AccessFlags::X_OK).is_ok();
        let found = if program.as_encoded_bytes().contains(&b'/') {
            Some(dir.join(program)).filter(runnable)
        } else {
            // A relative entry means what it will mean to the program, which starts in `dir`.
            self.search_path().map(|folder| dir.join(folder).join(program)).find(runnable)
        };
        std::path::absolute(found?).ok()
    }

    pub(crate) fn search_path(&self) -> impl Iterator<Item = PathBuf> {
        std::env::split_paths(self.get_os("PATH").unwrap_or(DEFAULT_PATH.as_ref()))
    }

    /// The value, whatever its encoding, unless it is empty.
    pub fn get_os(&self, name: &str) -> Option<&OsStr> {
        self.0.get(OsStr::new(name)).map(OsString::as_os_str).filter(|value| !value.is_empty())
    }
}

impl<N: Into<OsString>, V: Into<OsString>> FromIterator<(N, V)> for Env {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        Self(Arc::new(pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect()))
    }
}

/// Shows names only, since values may be secret.
impl std::fmt::Debug for Env {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}
