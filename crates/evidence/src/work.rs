//! What the caller knows about a piece of work, and what it does on this crate's behalf.

use ralph_error::Result;
use ralph_runners::Results;
use serde::{Deserialize, Serialize};
use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    time::Duration,
};

/// A change to a project, and what its checks said.
pub struct Work<'a> {
    /// The checkout, which holds the work. It is only read.
    pub root: &'a Path,
    /// Where checks start, from the root.
    pub dir: &'a Path,
    pub files: &'a [FileChange],
    pub checks: &'a [Check],
    /// Whether the user lets the work change this file.
    pub unprotected: &'a dyn Fn(&Path) -> bool,
    /// The environment of a check.
    pub env: &'a [(OsString, OsString)],
    /// Globs for the JUnit XML that the checks write.
    pub reports: &'a [String],
    /// The longest that one run may take.
    pub timeout: Duration,
    /// The time for finding untested hunks. Zero is never.
    pub probe: Duration,
}

/// A file that the work touched. `None` means that it does not exist on that side.
#[derive(Debug, Clone)]
pub struct FileChange {
    pub path: PathBuf,
    pub old: Option<Blob>,
    pub new: Option<Blob>,
}

/// The content of a file, or the target of a link.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Blob {
    pub bytes: Vec<u8>,
    pub mode: Mode,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    File,
    Executable,
    Link,
}

#[derive(Debug, Clone, Default)]
pub struct Check {
    pub command: String,
    /// Whether the user gave it for this task, and not for the whole project.
    pub own: bool,
    /// `None` if it was not run before the work.
    pub before: Option<Outcome>,
    pub after: Outcome,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Before,
    After,
}

/// One run of a check.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcome {
    pub passed: bool,
    pub took: Duration,
    pub results: Results,
}

/// The caller's part. An error from it ends the examination.
pub trait Host {
    /// The files of the tree with the work in it, from the root.
    fn files(&self) -> Result<Vec<PathBuf>>;

    /// The files and the outermost folders of the checkout that git ignores.
    fn ignored(&self) -> Result<Vec<PathBuf>>;

    /// Runs a shell command as it would run a check. The command must be able to write the examiner's folder.
    fn run(&self, command: &Command) -> Result<Exit>;
}

pub struct Command<'a> {
    pub text: &'a str,
    /// The copy's root, and where the command starts from there.
    pub root: &'a Path,
    pub dir: &'a Path,
    /// The variables to set on top of [`Work::env`].
    pub env: &'a [(OsString, OsString)],
    pub limit: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Passed,
    Failed,
    TimedOut,
}

impl Blob {
    /// `None` for a link, and for a file that is not text.
    pub(crate) fn text(&self) -> Option<&str> {
        str::from_utf8(&self.bytes).ok().filter(|_| self.mode != Mode::Link)
    }

    pub(crate) fn with_text(&self, text: String) -> Self {
        Self { bytes: text.into_bytes(), mode: self.mode }
    }
}
