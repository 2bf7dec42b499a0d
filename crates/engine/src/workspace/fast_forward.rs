//! Taking a checkout that the user has from one commit to the next, around their uncommitted work.

use super::{
    change::{self, Change},
    files,
    trees::Trees,
};
use crate::{
    Error, Result,
    git::{self, Repo},
    text,
};
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

pub(crate) struct FastForward {
    repo: Repo,
    trees: Trees,
    from: String,
    to: String,
    /// How the two commits differ: in the work, and in the files that the caller edits in place.
    work: Vec<Change>,
    own: Vec<Change>,
}

impl FastForward {
    pub fn new(repo: &Repo, dir: &Path, from: &str, to: &str, own: &[PathBuf]) -> Result<Self> {
        let changes = change::between_trees(&repo.git, from, to)?;
        let (own, work) = changes.into_iter().partition(|change| own.contains(&change.path));
        Ok(Self { repo: repo.clone(), trees: Trees::open(repo, dir)?, from: from.into(), to: to.into(), work, own })
    }

    /// Refuses if a file that has to change holds work of the user's, or has some staged.
    pub fn check(&mut self) -> Result<()> {
        self.repo.check_unlocked(&self.repo.branch()?.unwrap_or_default())?;
        let staged = self.repo.git.bytes(&["diff-index", "--cached", "-z", "--name-only", &self.from, "--"])?;
        let mut in_the_way = self.read_edited()?;
        in_the_way.extend(git::fields(&staged).map(git::path).filter(|path| self.paths().any(|other| other == path)));
        match text::some_of(in_the_way.iter().map(|path| path.display())) {
            files if files.is_empty() => {
                let wanted = self.trees.index.tree_with(&self.work.iter().map(Change::redo).collect::<Vec<_>>())?;
                self.trees
                    .index
                    .try_switch(&wanted)
                    .map_err(|error| Error::new(error.cause, "Move that out of the way."))
            }
            files => Err(Error::new(
                format!("uncommitted changes to {files} are in the way"),
                "Commit or stash them. If they are the loop's unfinished work, `ralph resume` finishes it.",
            )),
        }
    }

    /// Changes the files and the index, once the branch has moved. A file that the user has edited by now stays theirs.
    pub fn apply(&mut self) -> Result<()> {
        let edited = self.read_edited()?;
        let edits = self.work.iter().filter(|change| !edited.contains(&change.path)).map(Change::redo);
        let wanted = self.trees.index.tree_with(&edits.collect::<Vec<_>>())?;
        self.trees.index.switch(&wanted)?;
        if self.paths().next().is_some() {
            let reset = ["reset", "--quiet", &self.to, "--pathspec-from-file=-", "--pathspec-file-nul"];
            self.repo.git.feed(&reset, git::path_list(self.paths()))?;
        }
        Ok(())
    }

    fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.work.iter().chain(&self.own).map(|change| &change.path)
    }

    /// Reads the files that have to change into the private index, and returns those that neither commit has so.
    fn read_edited(&mut self) -> Result<BTreeSet<PathBuf>> {
        let (index, root) = (&mut self.trees.index, &self.repo.root);
        // Git refuses to read a folder, or what is behind a link. Neither is the file that the commits mean.
        let is_no_file = |path: &PathBuf| {
            root.join(path).symlink_metadata().is_ok_and(|it| it.is_dir())
                || files::folders_above(path).any(|up| root.join(up).is_symlink())
        };
        let (absent, paths): (Vec<_>, Vec<_>) =
            self.work.iter().map(|change| change.path.clone()).partition(is_no_file);
        index.load(&self.repo.tree_of(Some(&self.from))?)?;
        index.remove(&absent)?;
        index.update(&paths)?;
        let differs = |commit| index.changes(commit, index.tree()).map(change::paths);
        Ok(differs(&self.from)?.intersection(&differs(&self.to)?).cloned().collect())
    }
}
