//! How two trees differ, and making a tree from another by edits.

use crate::{
    Result,
    git::{self, Git},
    workspace::Workspace,
};
use fs_err as fs;
use std::{
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

/// A path that differs between two trees.
#[derive(Debug, Clone)]
pub(crate) struct Change {
    pub path: PathBuf,
    /// The mode and the object id before, unless the path is new.
    old: Option<String>,
    /// The object id now, unless the path is deleted.
    new: Option<String>,
    pub deleted: bool,
}

/// Two trees and how they differ, as found on the way from one to the other.
pub(in crate::workspace) struct Compared {
    pub from: String,
    pub to: String,
    pub changes: Vec<Change>,
}

/// One path's place in a tree that is made from the current one.
pub(crate) struct Edit {
    pub(in crate::workspace) path: PathBuf,
    /// The mode and the object id, or `None` to leave the path out.
    pub(in crate::workspace) entry: Option<String>,
}

impl Change {
    /// From an entry of `git diff-tree --raw`.
    pub fn from_raw(entry: &str, path: &[u8]) -> Option<Self> {
        let words: Vec<&str> = entry.trim_start_matches(':').split(' ').collect();
        let [old_mode, _, old_id, new_id, letter] = words[..] else { return None };
        Some(Self {
            path: git::path(path),
            old: (letter != "A").then(|| format!("{old_mode} {old_id}")),
            new: (letter != "D").then(|| new_id.to_owned()),
            deleted: letter == "D",
        })
    }

    pub(in crate::workspace) fn between((old, new): (Option<git::Entry>, Option<git::Entry>)) -> Option<Self> {
        Some(Self {
            path: git::path(old.or(new)?.path),
            old: old.map(|old| format!("{:o} {}", old.mode, git::hex(old.id))),
            new: new.map(|new| git::hex(new.id)),
            deleted: new.is_none(),
        })
    }

    pub fn old_id(&self) -> Option<&str> {
        self.old.as_deref()?.rsplit(' ').next()
    }

    pub fn new_id(&self) -> Option<&str> {
        self.new.as_deref()
    }

    pub fn undo(&self) -> Edit {
        Edit { path: self.path.clone(), entry: self.old.clone() }
    }

    pub fn is_added(&self) -> bool {
        self.old.is_none()
    }
}

impl Workspace {
    /// How the work differs from what last landed.
    pub fn changes(&self) -> Result<Vec<Change>> {
        self.changes_between(&self.desk.base_tree, &self.tree)
    }

    pub fn changes_between(&self, from: &str, to: &str) -> Result<Vec<Change>> {
        match self.compared.as_ref().filter(|compared| compared.from == from && compared.to == to) {
            Some(compared) => Ok(compared.changes.clone()),
            None => changes_between(&self.git, from, to),
        }
    }

    /// The patch from the tree `from` to the work, or `None` if it is longer than `limit`. With `paths`, theirs alone.
    pub fn patch(&self, from: &str, limit: usize, paths: &[&str]) -> Result<Option<String>> {
        self.diff("--patch", from, limit, paths)
    }

    /// A line for each file that differs from the tree `from`, such as `+3 -1 src/main.rs`.
    pub fn change_sizes(&self, from: &str) -> Result<Vec<String>> {
        let listing = self.diff("--numstat", from, usize::MAX, &[])?.unwrap_or_default();
        Ok(listing.lines().map(|line| format!("+{}", line.replacen('\t', " -", 1).replacen('\t', " ", 1))).collect())
    }

    fn diff(&self, form: &str, from: &str, limit: usize, paths: &[&str]) -> Result<Option<String>> {
        let own = self.desk.own.logs().chain([&self.desk.own.plan]).filter(|path| path.is_relative());
        let aside = own.map(|path| format!(":(exclude,literal){}", path.display()));
        let paths: Vec<String> = paths.iter().map(|path| format!(":(literal){path}")).chain(aside).collect();
        let options = ["diff-tree", "-r", form, "-M", "--no-ext-diff", "--no-textconv", from, &self.tree, "--"];
        let args: Vec<&str> = options.into_iter().chain(paths.iter().map(String::as_str)).collect();
        // A new `.gitattributes` could otherwise pass the work off as binary, and so keep it from the judge.
        self.git.with("GIT_ATTR_SOURCE", &self.desk.base_tree).with("GIT_LITERAL_PATHSPECS", "0").at_most(limit, &args)
    }

    /// Whether a changed file was there before the work, in git or as the user's own.
    pub fn existed(&self, change: &Change) -> bool {
        !change.is_added() || self.user_files.contains(&change.path)
    }

    /// A changed file's text before the work, and now. A missing, linked or huge file is empty.
    pub fn versions(&self, change: &Change) -> Result<(String, String)> {
        const LIMIT: usize = 4 << 20;
        let blob = |name: &str| self.git.at_most(LIMIT, &["cat-file", "blob", name]).map(Option::unwrap_or_default);
        let before = match (self.user_files.read(&change.path)?, &change.old) {
            (Some((_, bytes)), _) => git::line(&bytes),
            (None, Some(entry)) => blob(entry.rsplit(' ').next().unwrap_or_default())?,
            (None, None) => String::new(),
        };
        let place = self.root().join(&change.path);
        let readable = fs::symlink_metadata(&place).is_ok_and(|file| file.is_file() && file.len() <= LIMIT as u64);
        Ok((before, if readable { git::line(&fs::read(place)?) } else { String::new() }))
    }

    /// An edit that gives `path` this content.
    pub fn edit(&self, path: &Path, mode: &str, content: Vec<u8>) -> Result<Edit> {
        let id = git::line(&self.git.feed(&["hash-object", "-w", "--stdin"], content)?);
        Ok(Edit { path: path.to_owned(), entry: Some(format!("{mode} {id}")) })
    }

    /// The current tree with some edits. The checkout is not touched.
    pub fn tree_with(&self, edits: &[Edit]) -> Result<String> {
        let removed = format!("0 {}", "0".repeat(self.tree.len()));
        let mut lines = Vec::new();
        for edit in edits {
            let entry = edit.entry.as_ref().unwrap_or(&removed);
            lines.extend([entry.as_bytes(), b"\t", edit.path.as_os_str().as_bytes(), b"\0"].concat());
        }
        let scratch = self.scratch_index()?;
        scratch.feed(&["update-index", "-z", "--index-info"], lines)?;
        scratch.text(&["write-tree"])
    }
}

pub(in crate::workspace) fn changes_between(git: &Git, from: &str, to: &str) -> Result<Vec<Change>> {
    if from == to {
        return Ok(Vec::new());
    }
    let output = git.bytes(&["diff-tree", "-r", "-z", "--no-renames", "--raw", from, to])?;
    let fields: Vec<&[u8]> = git::fields(&output).collect();
    Ok(fields.as_chunks().0.iter().filter_map(|[entry, path]| Change::from_raw(&git::line(entry), path)).collect())
}
