//! One `git status`, which says where HEAD is and how the files differ from the private index.

use super::{index::NO_CHECKSUM, refs::Base, unchanged::Moment};
use crate::{
    Result,
    git::{self, Git},
};
use std::path::PathBuf;

#[derive(Debug, Default)]
pub(super) struct Status {
    /// Git saw all that changed before this.
    pub began: Option<Moment>,
    /// `None` when detached.
    pub branch: Option<String>,
    /// `None` before the first commit.
    pub head: Option<String>,
    /// Modified or deleted.
    pub changed: Vec<PathBuf>,
    pub untracked: Vec<PathBuf>,
    /// Files and whole folders.
    pub ignored: Vec<PathBuf>,
    /// Untracked repositories, and submodules that differ in any way.
    pub nested: Vec<PathBuf>,
}

impl Status {
    pub fn read(index: &Git, began: Option<Moment>) -> Result<Self> {
        let mut status = Self { began, ..Self::default() };
        let output = index.bytes(&[
            "-c",
            NO_CHECKSUM,
            "status",
            "--porcelain=v2",
            "-z",
            "--branch",
            "--no-ahead-behind",
            "--no-renames",
            "--untracked-files=all",
            "--ignored=matching",
            "--ignore-submodules=dirty",
        ])?;
        for record in git::fields(&output) {
            let parts: Vec<&[u8]> = record.splitn(9, |&byte| byte == b' ').collect();
            let unless = |value: &[u8], none: &[u8]| (value != none).then(|| git::line(value));
            match parts[..] {
                [b"#", b"branch.oid", id] => status.head = unless(id, b"(initial)"),
                [b"#", b"branch.head", name] => status.branch = unless(name, b"(detached)"),
                [b"1", [_, b'.'], ..] => {}
                [b"1", _, [b'S', ..], .., path] => status.nested.push(git::path(path)),
                [b"1", .., path] => status.changed.push(git::path(path)),
                [b"?", ..] => match record[2..].strip_suffix(b"/") {
                    Some(folder) => status.nested.push(git::path(folder)),
                    None => status.untracked.push(git::path(&record[2..])),
                },
                [b"!", ..] => status.ignored.push(git::path(record[2..].strip_suffix(b"/").unwrap_or(&record[2..]))),
                _ => {}
            }
        }
        Ok(status)
    }

    /// Whether HEAD is on the loop's branch, at the commit that last landed.
    pub fn is_at(&self, base: &Base) -> bool {
        base.is_on(self.branch.as_deref()) && self.head == base.commit
    }
}
