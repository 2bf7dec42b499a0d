//! The private index, through which the files are read into a tree and a tree is written to the files.
//!
//! A tree is computed in this process where that gives the same result, and else by git.

use super::{
    change::{self, Change, Edit},
    context::Context,
    files,
    small_switch::SmallSwitch,
};
use crate::{
    Result,
    git::{self, Git, Index, Objects, PlainFiles},
};
use fs_err as fs;
use std::{
    io,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

/// Half the time of writing a large index goes to its checksum. The user's index always gets one, as some tools need
/// it.
pub(super) const NO_CHECKSUM: &str = "index.skipHash=true";

/// The index of the commit that is about to land.
const NEXT: &str = "next-index";
/// With more files than this to read, starting git is the smaller part of the cost.
const FEW: usize = 100;
/// The size of an index of some 10,000 files.
const LARGE: u64 = 1 << 20;

pub(super) struct PrivateIndex {
    git: Git,
    file: PathBuf,
    tree: String,
    objects: Option<Objects>,
    plain_files: Option<PlainFiles>,
    compared: Option<Compared>,
}

/// Two trees and how they differ, as found on the way from one to the other.
struct Compared {
    from: String,
    to: String,
    changes: Vec<Change>,
}

impl PrivateIndex {
    pub fn open(ctx: &Context, tree: &str) -> Result<Self> {
        let (objects, plain_files) = (ctx.objects.clone(), ctx.plain_files.clone());
        Ok(Self { objects, plain_files, ..Self::at(&ctx.repo.git, ctx.dir.join("index"), tree)? })
    }

    pub fn at(git: &Git, file: PathBuf, tree: &str) -> Result<Self> {
        files::remove(&file.with_extension("lock"))?;
        let git = git.with("GIT_INDEX_FILE", &file).with("GIT_OPTIONAL_LOCKS", "1");
        Ok(Self { git, file, tree: tree.to_owned(), objects: None, plain_files: None, compared: None })
    }

    /// Git on this index, for commands that leave its tree as it is.
    pub fn git(&self) -> &Git {
        &self.git
    }

    pub fn file(&self) -> &Path {
        &self.file
    }

    pub fn tree(&self) -> &str {
        &self.tree
    }

    /// Starts from the user's index, which knows the files' times and a sparse checkout's gaps.
    pub fn start_from(&mut self, users: &Path) -> Result<()> {
        copy_or_remove(users, &self.file)?;
        let holds = |objects| Index::parse(&self.bytes())?.write_tree(objects).ok();
        if self.objects.as_ref().and_then(holds).as_ref() == Some(&self.tree) {
            Ok(())
        } else {
            self.load(&self.tree.clone())
        }
    }

    /// Whether it is certain that the user has told git to look away from no file.
    pub fn has_no_marks(&self) -> bool {
        Index::parse(&self.bytes()).is_some_and(|index| index.plain_entries().is_some())
    }

    /// Takes `tree` to be the work, without touching the index or the files.
    pub fn assume(&mut self, tree: &str) {
        tree.clone_into(&mut self.tree);
    }

    /// Makes the index hold `tree`, without touching the files.
    pub fn load(&mut self, tree: &str) -> Result<()> {
        self.git.bytes(&["read-tree", "--reset", "-i", tree]).map(|_| self.assume(tree))
    }

    /// Makes the index and the files hold `tree`, over any local change.
    pub fn reset_hard(&mut self, tree: &str) -> Result<()> {
        self.git.bytes(&["read-tree", "--reset", "-u", "--no-recurse-submodules", tree]).map(|_| self.assume(tree))
    }

    /// As [`Self::reset_hard`], when the files are known to differ from the index only at or below the paths `aside`.
    /// A full reset would look at every file.
    pub fn reset_known(&mut self, tree: &str, aside: &[&Path]) -> Result<()> {
        let mut quickly = || {
            if tree != self.tree {
                self.switch(tree).ok()?;
            }
            let (files, bytes) = (self.plain_files.as_ref()?, self.bytes());
            let index = Index::parse(&bytes)?;
            let entries = aside.iter().flat_map(|path| index.entries_at(path));
            let differing = entries.filter(|entry| files.matches(entry, &index) != Some(true));
            let paths = Vec::from_iter(differing.map(|entry| git::path(entry.path)));
            if !paths.is_empty() {
                self.git
                    .feed(&["checkout-index", "--force", "--index", "-z", "--stdin"], git::path_list(&paths))
                    .ok()?;
            }
            Some(())
        };
        quickly().map_or_else(|| self.reset_hard(tree), Ok)
    }

    /// Asks git which tree the index holds.
    pub fn reread(&mut self) -> Result<()> {
        self.tree = self.git.text(&["write-tree"])?;
        Ok(())
    }

    /// Reads `paths` from the files.
    pub fn update(&mut self, paths: &[PathBuf]) -> Result<()> {
        let before = self.bytes();
        let after = if let Some(after) = self.with_files(&before, paths) {
            self.write_as(&self.file, &after).map(|()| after)?
        } else {
            let update = ["-c", NO_CHECKSUM, "update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
            self.git.feed(&update, git::path_list(paths)).map(|_| self.bytes())?
        };
        self.compared = self.compare(&before, &after);
        let Some(compared) = &self.compared else { return self.reread() };
        self.tree.clone_from(&compared.to);
        Ok(())
    }

    /// Drops `paths`. The tree is out of date until the next [`Self::update`] or [`Self::reread`].
    pub fn remove(&mut self, paths: &[PathBuf]) -> Result<()> {
        self.git.feed(&["update-index", "--force-remove", "-z", "--stdin"], git::path_list(paths)).map(drop)
    }

    /// Gives `paths` the content that they have in `commit`, without touching the files.
    pub fn reset_paths(&mut self, commit: &str, paths: &[PathBuf]) -> Result<()> {
        let reset = ["reset", "--quiet", commit, "--pathspec-from-file=-", "--pathspec-file-nul"];
        self.git.feed(&reset, git::path_list(paths))?;
        self.reread()
    }

    /// Fails where [`Self::switch`] would.
    pub fn try_switch(&self, tree: &str) -> Result<()> {
        self.git.ask(&["update-index", "-q", "--refresh"])?;
        self.git.bytes(&["read-tree", "--dry-run", "-m", "-u", "--no-recurse-submodules", &self.tree, tree]).map(drop)
    }

    /// Changes the files that differ between the current tree and `tree`, and no others.
    pub fn switch(&mut self, tree: &str) -> Result<()> {
        if self.switch_if_small(tree)? {
            return Ok(());
        }
        let switch = ["read-tree", "-m", "-u", "--no-recurse-submodules", &self.tree, tree];
        match self.git.bytes(&switch) {
            // Git says this before it writes anything, also of a file of which only the time has changed.
            Err(error) if error.cause.contains("not uptodate") => {
                self.git.ask(&["update-index", "-q", "--refresh"])?;
                self.git.bytes(&switch)
            }
            switched => switched,
        }?;
        self.assume(tree);
        Ok(())
    }

    /// Whether [`Self::switch`] needs only a few plain files, which are as the index has them.
    pub fn is_small_switch(&mut self, tree: &str) -> Result<bool> {
        self.compare_with(tree)?;
        Ok(self.small_switch(&self.bytes()).is_some())
    }

    fn switch_if_small(&mut self, tree: &str) -> Result<bool> {
        self.compare_with(tree)?;
        let before = self.bytes();
        let Some(switch) = self.small_switch(&before) else { return Ok(false) };
        self.write_as(&self.file, &switch.apply(&self.git, &self.file.with_file_name("new-files"))?)?;
        self.assume(tree);
        Ok(true)
    }

    fn small_switch<'a>(&'a self, index: &'a [u8]) -> Option<SmallSwitch<'a>> {
        let changes = &self.compared.as_ref().filter(|compared| compared.changes.len() <= FEW)?.changes;
        SmallSwitch::plan(changes, index, self.plain_files.as_ref()?)
    }

    fn compare_with(&mut self, tree: &str) -> Result<()> {
        let (from, to) = (self.tree.clone(), tree.to_owned());
        self.compared = Some(Compared { changes: self.changes(&from, &to)?, from, to });
        Ok(())
    }

    /// Whether it takes a while to look at all its files.
    pub fn is_large(&self) -> bool {
        self.file.metadata().is_ok_and(|file| file.len() > LARGE)
    }

    pub fn changes(&self, from: &str, to: &str) -> Result<Vec<Change>> {
        if let Some(compared) = self.compared.as_ref().filter(|compared| compared.from == from && compared.to == to) {
            return Ok(compared.changes.clone());
        }
        match self.objects.as_ref().filter(|_| from != to).and_then(|it| git::tree::differences(it, from, to)) {
            Some(differences) => Ok(differences.into_iter().map(|(path, items)| Change::of(&path, items)).collect()),
            None => change::between_trees(&self.git, from, to),
        }
    }

    /// The current tree with some edits. Neither the index nor the files are touched.
    pub fn tree_with(&self, edits: &[Edit]) -> Result<String> {
        let removed = format!("0 {}", "0".repeat(self.tree.len()));
        let mut lines = Vec::new();
        for edit in edits {
            let entry = edit.entry.as_ref().unwrap_or(&removed);
            lines.extend([entry.as_bytes(), b"\t", edit.path.as_os_str().as_bytes(), b"\0"].concat());
        }
        let (scratch, _) = self.scratch()?;
        scratch.feed(&["update-index", "-z", "--index-info"], lines)?;
        scratch.text(&["write-tree"])
    }

    /// As [`Self::tree_with`], for a tree that a commit holds. Of any other, only git can tell whether some was pruned.
    pub fn landed_tree_with(&self, edits: &[Edit]) -> Result<String> {
        let in_process = || {
            let records = edits.iter().map(|edit| edit.as_record(None)).collect::<Option<Vec<_>>>()?;
            Index::parse(&Index::parse(&self.bytes())?.with(&records)?)?.write_tree(self.objects.as_ref()?).ok()
        };
        in_process().map_or_else(|| self.tree_with(edits), Ok)
    }

    pub fn tree_without(&self, changes: &[Change]) -> Result<String> {
        self.tree_with(&changes.iter().map(Change::undo).collect::<Vec<_>>())
    }

    /// Prepares the index of the next commit, which adds `paths` to the work on `base`, and returns its tree.
    pub fn prepare_next(&self, base: &str, paths: &[PathBuf]) -> Result<String> {
        let file = self.file.with_file_name(NEXT);
        let git = self.git.with("GIT_INDEX_FILE", &file);
        files::remove(&file.with_extension("lock"))?;
        let next = if let Some(next) = self.with_files(&self.bytes(), paths) {
            self.write_as(&file, &next).map(|()| next)?
        } else {
            copy(&self.file, &file)?;
            git.feed(&["update-index", "--add", "--remove", "-z", "--stdin"], git::path_list(paths))?;
            fs::read(&file)?
        };
        let changes = self.changes(base, &self.tree)?;
        // No ref holds the work yet, so a gate may have pruned it. Only git can tell that from its being in a pack.
        let objects = self.objects.as_ref().filter(|objects| {
            objects.has(&self.tree) && changes.iter().filter_map(Change::new_id).all(|id| objects.has(id))
        });
        let write = |objects| Index::parse(&next)?.write_tree(objects).ok();
        objects.and_then(write).map_or_else(|| git.text(&["write-tree"]), Ok)
    }

    /// Goes over to the index that [`Self::prepare_next`] made for `tree`.
    pub fn take_next(&mut self, tree: &str) -> Result<()> {
        Ok(fs::rename(self.file.with_file_name(NEXT), &self.file).map(|()| self.assume(tree))?)
    }

    /// Git on a throwaway copy of the index, and that copy's file.
    pub fn scratch(&self) -> Result<(Git, PathBuf)> {
        let scratch = self.file.with_file_name("scratch");
        files::remove(&scratch.with_extension("lock"))?;
        files::remove(&scratch)?;
        // Git replaces an index and never writes into it, so a hard link is as good as a copy.
        fs::hard_link(&self.file, &scratch).or_else(|_| copy(&self.file, &scratch))?;
        Ok((self.git.with("GIT_INDEX_FILE", &scratch), scratch))
    }

    fn bytes(&self) -> Vec<u8> {
        fs::read(&self.file).unwrap_or_default()
    }

    /// The index `before` with `paths` as the files have them. `None` leaves that to git.
    fn with_files(&self, before: &[u8], paths: &[PathBuf]) -> Option<Vec<u8>> {
        let (files, objects) = self.plain_files.as_ref().zip(self.objects.as_ref()).filter(|_| paths.len() <= FEW)?;
        let index = Index::parse(before)?;
        let records = paths.iter().map(|path| files.store(path, objects, &index));
        index.with(&records.collect::<Option<Vec<_>>>()?)
    }

    /// Writes an index that was made from this one. It gets this one's time, so git trusts no entry that it did not
    /// before.
    fn write_as(&self, file: &Path, index: &[u8]) -> Result<()> {
        replace(file, &self.file, |draft| fs::write(draft, index))
    }

    /// `None` leaves the comparison to git. So does a failed write, for which git then gives the reason.
    fn compare(&self, before: &[u8], after: &[u8]) -> Option<Compared> {
        let (objects, before, after) = (self.objects.as_ref()?, Index::parse(before)?, Index::parse(after)?);
        let changes = before.differences(&after).into_iter().filter_map(Change::from_entries).collect();
        Some(Compared { from: before.write_tree(objects).ok()?, to: after.write_tree(objects).ok()?, changes })
    }
}

/// Copies an index with its time, by which git knows which entries it may trust without reading the files.
pub(crate) fn copy(from: &Path, to: &Path) -> Result<()> {
    replace(to, from, |draft| fs::copy(from, draft).map(drop))
}

/// Replaces the index `file` in one step with the draft that `write` makes, which gets the time of `original`.
fn replace(file: &Path, original: &Path, write: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
    let draft = file.with_extension("ralph");
    write(&draft)?;
    fs::OpenOptions::new().write(true).open(&draft)?.file().set_modified(fs::metadata(original)?.modified()?)?;
    Ok(fs::rename(draft, file)?)
}

/// A repository has no index until something is staged, and then neither has the copy.
pub(super) fn copy_or_remove(from: &Path, to: &Path) -> Result<()> {
    if from.exists() { copy(from, to) } else { Ok(files::remove(to)?) }
}
