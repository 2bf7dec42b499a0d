//! What one commit changed, in a form that survives a rebase or a squash.

use super::{Git, fields, path};
use crate::Result;
use std::{collections::HashSet, path::PathBuf};

pub(crate) struct Patch {
    pub files: Vec<PathBuf>,
}

impl Patch {
    /// `None` if the commit is not here.
    pub fn of(git: &Git, commit: &str) -> Result<Option<Self>> {
        let listed = git.ask(&["diff-tree", "-r", "-z", "--root", "--name-only", "--no-commit-id", commit])?;
        Ok(listed.map(|listed| Self { files: fields(listed.as_bytes()).map(path).collect() }))
    }

    /// The lines that `commit` adds to these files or takes from them. A file with no lines is known by its content's id.
    pub fn lines_of(&self, git: &Git, commit: &str) -> Result<HashSet<String>> {
        let options = ["diff-tree", "-p", "-U0", "--root", "--full-index", "--no-commit-id", commit, "--"];
        let files: Vec<_> = self.files.iter().map(|file| file.to_string_lossy()).collect();
        let args: Vec<&str> = options.into_iter().chain(files.iter().map(|file| &**file)).collect();
        let (diff, mut lines) = (git.at_most(16 << 20, &args)?.unwrap_or_default(), HashSet::new());
        for section in diff.strip_prefix("diff --git ").unwrap_or_default().split("\ndiff --git ") {
            let (header, hunks) = section.split_once("\n@@").unwrap_or((section, ""));
            let file = header.lines().next().unwrap_or_default();
            let changed = hunks.lines().filter(|line| line.starts_with(['+', '-']));
            lines.extend(changed.map(|line| format!("{file}\n{line}")));
            lines.extend((hunks.is_empty() && !header.is_empty()).then(|| header.trim_end().to_owned()));
        }
        Ok(lines)
    }
}
