//! Questions about the work and other trees. Nothing here changes the files, the index or a ref.

use super::{
    change::{Change, Edit},
    checkout::CheckoutState,
    contents::{self, Listing},
    merge::Merge,
};
use crate::{Result, git, model::jobs::Work};
use fs_err as fs;
use ralph_evidence::FileChange;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy)]
pub(crate) struct Diff<'a>(pub(super) &'a CheckoutState);

impl<'a> Diff<'a> {
    /// How the work differs from what last landed.
    pub fn changes(self) -> Result<Vec<Change>> {
        self.0.changes()
    }

    pub fn changes_between(self, from: &str, to: &str) -> Result<Vec<Change>> {
        self.0.index.changes(from, to)
    }

    /// The patch from the tree `from` to the work, or `None` if it is longer than `limit`. With `paths`, theirs alone.
    pub fn patch(self, from: &str, limit: usize, paths: &[&str]) -> Result<Option<String>> {
        self.diff_tree("--patch", from, limit, paths.iter().map(|path| format!(":(literal){path}")).collect())
    }

    /// The patch from the tree `from` without these paths, or `None` if it is longer than `limit`.
    pub fn patch_without(self, from: &str, limit: usize, paths: &[PathBuf]) -> Result<Option<String>> {
        self.diff_tree("--patch", from, limit, paths.iter().map(|path| excluding(path)).collect())
    }

    /// Those of `paths` that the attributes of the last landed tree call generated.
    pub fn marked_generated(self, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let git = self.0.index.git().with("GIT_ATTR_SOURCE", &self.0.base().tree);
        let answers = git.feed(&["check-attr", "-z", "--stdin", "linguist-generated"], git::path_list(paths))?;
        let fields: Vec<&[u8]> = git::fields(&answers).collect();
        let marked = fields.as_chunks().0.iter().filter(|[_, _, value]| matches!(*value, b"set" | b"true"));
        Ok(marked.map(|[path, ..]| git::path(path)).collect())
    }

    pub fn patch_size(self) -> Result<usize> {
        Ok(self.patch(&self.0.base().tree, 16 << 20, &[])?.map_or(usize::MAX, |patch| patch.len()))
    }

    /// The patch of a job's saved work, or `None` if it is longer than `limit`.
    pub fn patch_of(self, work: &Work, limit: usize) -> Result<Option<String>> {
        let args = ["diff-tree", "-p", "-M", "--no-ext-diff", "--no-textconv", &work.base, &work.commit];
        self.0.index.git().at_most(limit, &args)
    }

    /// A line for each file that differs from the tree `from`, such as `+3 -1 src/main.rs`.
    pub fn change_sizes(self, from: &str) -> Result<Vec<String>> {
        let listing = self.diff_tree("--numstat", from, usize::MAX, Vec::new())?.unwrap_or_default();
        Ok(listing.lines().map(|line| format!("+{}", line.replacen('\t', " -", 1).replacen('\t', " ", 1))).collect())
    }

    fn diff_tree(self, form: &str, from: &str, limit: usize, mut paths: Vec<String>) -> Result<Option<String>> {
        paths.extend(self.0.ctx.own.plan_and_logs().filter(|path| path.is_relative()).map(|path| excluding(path)));
        let options = ["diff-tree", "-r", form, "-M", "--no-ext-diff", "--no-textconv", from, self.0.tree(), "--"];
        let args: Vec<&str> = options.into_iter().chain(paths.iter().map(String::as_str)).collect();
        // A new `.gitattributes` could otherwise pass the work off as binary, and so keep it from the judge.
        let git = self.0.index.git().with("GIT_ATTR_SOURCE", &self.0.base().tree);
        git.with("GIT_LITERAL_PATHSPECS", "0").at_most(limit, &args)
    }

    /// Whether a changed file was there before the work, in git or as the user's own.
    pub fn existed(self, change: &Change) -> bool {
        !change.is_added() || self.0.user_files.contains(&change.path)
    }

    /// A changed file's text before the work, and now. A missing, linked or huge file is empty.
    pub fn versions(self, change: &Change) -> Result<(String, String)> {
        const LIMIT: usize = 4 << 20;
        let before = match (self.0.user_files.originals().read(&change.path)?, change.old_id()) {
            (Some((_, bytes)), _) => git::line(&bytes),
            (None, Some(id)) => self.0.index.git().at_most(LIMIT, &["cat-file", "blob", id])?.unwrap_or_default(),
            (None, None) => String::new(),
        };
        let place = self.0.ctx.in_checkout(&change.path);
        let readable = fs::symlink_metadata(&place).is_ok_and(|file| file.is_file() && file.len() <= LIMIT as u64);
        Ok((before, if readable { git::line(&fs::read(place)?) } else { String::new() }))
    }

    /// An edit that gives `path` this content.
    pub fn edit(self, path: &Path, mode: &str, content: Vec<u8>) -> Result<Edit> {
        let id = git::line(&self.0.index.git().feed(&["hash-object", "-w", "--stdin"], content)?);
        Ok(Edit { path: path.to_owned(), entry: Some(format!("{mode} {id}")) })
    }

    /// The tree of the work with some edits.
    pub fn tree_with(self, edits: &[Edit]) -> Result<String> {
        self.0.index.tree_with(edits)
    }

    /// What merging the commit `theirs` into HEAD would give.
    pub fn try_merge(self, theirs: &str) -> Result<Merge> {
        let ctx = &self.0.ctx;
        Merge::keeping_logs(&ctx.repo.git, &ctx.dir, &ctx.own, "HEAD", theirs)
    }

    /// The project's files that git does not ignore, without the loop's own.
    pub fn files(self) -> Result<Vec<PathBuf>> {
        let mut files = self.listing().files()?;
        files.retain(|path| !self.0.ctx.own.contains(path));
        Ok(files)
    }

    pub fn listing(self) -> Listing {
        let mut untracked: Vec<PathBuf> = self.0.user_files.originals().paths().cloned().collect();
        untracked.retain(|path| path.is_relative());
        Listing { index: self.0.index.git().clone(), untracked, withheld: Vec::new() }
    }

    /// Both sides of each file in which the work differs from the tree `from`, without the plan and the logs.
    pub fn contents(self, from: &str) -> Result<Vec<FileChange>> {
        let mut changes = self.changes_between(from, self.0.tree())?;
        changes.retain(|change| !self.0.ctx.own.is_aside(&change.path));
        if changes.is_empty() {
            return Ok(Vec::new());
        }
        let mut files = contents::of(self.0.index.git(), &changes)?;
        for file in &mut files {
            let original = self.0.user_files.originals().read(&file.path)?;
            file.old = original.map(|(mode, bytes)| contents::blob(mode, bytes)).or(file.old.take());
        }
        Ok(files)
    }

    /// New dependency folders that git would commit.
    pub fn new_dependency_folders(self) -> impl Iterator<Item = &'a PathBuf> {
        self.0.ignored.dependencies().iter()
    }

    /// The submodules and nested repositories that are not as they were.
    pub fn touched_repositories(self) -> Vec<String> {
        self.0.handover.nested.touched()
    }

    /// Whether one of those was there before the work.
    pub fn had_repository(self, name: &str) -> bool {
        self.0.handover.nested.existed(name)
    }

    /// The user's files that the gates see, and that no commit will hold.
    pub fn untracked_files(self) -> Vec<PathBuf> {
        let users = &self.0.user_files;
        let is_outside =
            |path: &&PathBuf| path.is_relative() && !self.0.ctx.own.contains(path) && users.is_untouched(path);
        users.originals().paths().filter(is_outside).cloned().collect()
    }

    /// The index that holds the work. It is only to be copied.
    pub fn index_file(self) -> PathBuf {
        self.0.index.file().to_owned()
    }

    /// The tree `other`, but with the plan and the logs as they are in the work.
    pub fn with_own_files(self, other: &str) -> Result<String> {
        let mut changes = self.changes_between(other, self.0.tree())?;
        changes.retain(|change| !self.0.ctx.own.is_aside(&change.path));
        let (index, edits) = (&self.0.index, Vec::from_iter(changes.iter().map(Change::undo)));
        if self.0.has_work() { index.tree_with(&edits) } else { index.landed_tree_with(&edits) }
    }

    /// Stands for the user's files in a verdict's key: the gates see them, though the tree does not hold them.
    pub fn user_files_digest(self) -> String {
        self.0.user_files.digest()
    }
}

fn excluding(path: &Path) -> String {
    format!(":(exclude,literal){}", path.display())
}
