//! Making trees out of other trees, through an index of their own. No file of the checkout is touched.

use super::{
    change::{Change, Edit},
    contents::{self, Listing},
    index::PrivateIndex,
    merge::Merge,
    own_files::OwnFiles,
};
use crate::{
    Result,
    git::{self, Repo},
};
use ralph_evidence::FileChange;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

pub(crate) struct Trees {
    repo: Repo,
    pub(super) index: PrivateIndex,
    folder: TempDir,
}

impl Trees {
    /// The index is kept in a new folder in `dir`.
    pub fn open(repo: &Repo, dir: &Path) -> Result<Self> {
        let (folder, repo) = (tempfile::tempdir_in(dir)?, repo.clone().signed_by_ralph());
        let mut index =
            PrivateIndex::at(&repo.git, folder.path().join("index"), &repo.tree_of(repo.head()?.as_deref())?)?;
        index.start_from(&repo.git_dir.join("index"))?;
        Ok(Self { repo, index, folder })
    }

    /// `tree` with a file of this text.
    pub fn with_text(&mut self, tree: &str, path: &Path, text: &str) -> Result<String> {
        let git = &self.repo.git;
        let listed = git.text(&["ls-tree", tree, "--", &path.to_string_lossy()])?;
        let mode = if listed.starts_with("100755") { "100755" } else { "100644" };
        let id = git::line(&git.feed(&["hash-object", "-w", "--stdin"], text)?);
        self.with(tree, &[Edit { path: path.to_owned(), entry: Some(format!("{mode} {id}")) }])
    }

    fn with(&mut self, tree: &str, edits: &[Edit]) -> Result<String> {
        self.index.load(tree)?;
        self.index.tree_with(edits)
    }

    /// What `git revert` of `commit` would make of the tree `on`, but for the plan and the logs, which stay.
    pub fn revert(&mut self, commit: &str, on: &str, own: &OwnFiles) -> Result<Merge> {
        let parent = self.repo.git.ask(&["rev-parse", "--quiet", "--verify", &format!("{commit}^")])?;
        let (before, after) = (self.repo.tree_of(parent.as_deref())?, self.repo.tree_of(Some(commit))?);
        let mut changes = self.index.changes(&before, &after)?;
        changes.retain(|change| !own.is_aside(&change.path));
        let without = self.with(&after, &changes.iter().map(Change::undo).collect::<Vec<_>>())?;
        // With the commit as the parent of both sides, it is their merge base.
        let side = |tree| self.repo.commit_tree(tree, [commit], "One side of a revert", false);
        Merge::of(&self.repo.git, &[], &side(on)?, &side(&without)?)
    }

    pub fn merge(&self, ours: &str, theirs: &str, own: &OwnFiles) -> Result<Merge> {
        Merge::keeping_logs(&self.repo.git, self.folder.path(), own, ours, theirs)
    }

    /// The merge of two changes to a text, unless they conflict.
    pub fn merge_texts(&self, ours: &str, base: &str, theirs: &str) -> Result<Option<String>> {
        let files = ["ours", "base", "theirs"].map(|name| self.folder.path().join(name).to_string_lossy().into_owned());
        files.iter().zip([ours, base, theirs]).try_for_each(|(file, text)| fs_err::write(file, text))?;
        let merged = self.repo.git.ask(&["merge-file", "--quiet", "--", &files[0], &files[1], &files[2]])?;
        Ok(merged.map(|_| fs_err::read_to_string(&files[0])).transpose()?)
    }

    /// What turns a copy of the checkout into `tree`: its files with the user's untracked ones, and those that differ.
    pub fn overlay(&mut self, tree: &str) -> Result<(Listing, Vec<FileChange>)> {
        self.index.load(tree)?;
        let git = self.index.git();
        git.ask(&["update-index", "-q", "--refresh"])?;
        let output = git.bytes(&["diff-files", "-z", "--raw", "--no-renames"])?;
        let fields: Vec<&[u8]> = git::fields(&output).collect();
        let changes = fields.as_chunks().0.iter().filter_map(|[entry, path]| Change::from_raw(&git::line(entry), path));
        let files = contents::of(git, &changes.map(Change::old_as_added).collect::<Vec<_>>())?;
        let untracked = self.repo.git.bytes(&["ls-files", "-z", "--others", "--exclude-standard"])?;
        let untracked: Vec<PathBuf> = git::fields(&untracked).map(git::path).collect();
        Ok((Listing { index: git.clone(), untracked, withheld: Vec::new() }, files))
    }
}
