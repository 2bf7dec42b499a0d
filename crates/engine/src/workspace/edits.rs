//! `--completion only-edit`: what has landed is a tree that no commit holds, with the user's own edits in it.

use super::{
    Change, Desk, Hands, Workspace,
    copies::{self, Stamp},
    kinds,
    snapshot::copy_index,
    user_files::LARGEST_COPY,
};
use crate::{Error, Result, model::Restored};
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

/// Outside git nothing says which files are the project, so a folder with more is likely the wrong one.
const MOST_LOOSE_FILES: usize = 50_000;

impl Workspace {
    /// Of the `users` files, takes out those that are the project's, so that changing or deleting one is plain work.
    /// `last_tree` is what the last run left, with the files that it added.
    pub(super) fn claim_project_files(&self, users: &mut Vec<PathBuf>, last_tree: &str) -> Result<()> {
        if self.repo.stand_in && users.len() > MOST_LOOSE_FILES {
            return Err(Error::new(
                format!("{} holds over {MOST_LOOSE_FILES} files and is in no repository", self.root().display()),
                "Run in the project's own folder, or list what is not the project in a .gitignore.",
            ));
        }
        let mut project: BTreeSet<PathBuf> = self.repo.tracked_files()?.into_iter().collect();
        project.extend(self.files()?.into_iter().filter(|path| !self.user_files.contains(path)));
        project.extend(self.changes_between(&self.tree, last_tree)?.into_iter().map(|change| change.path));
        let is_ordinary = |path: &Path| {
            let place = self.root().join(path);
            let fits = place.symlink_metadata().is_ok_and(|file| file.len() <= LARGEST_COPY);
            fits && !kinds::is_secret(&place) && (place.is_symlink() || std::fs::File::open(place).is_ok())
        };
        users.retain(|path| {
            self.desk.own.is_aside(path) || !(project.contains(path) || self.repo.stand_in && is_ordinary(path))
        });
        Ok(())
    }

    /// Makes the files as they are the base, less the unproven work that the last run left and the user let be.
    pub(super) fn stand_on_edits(&mut self, last: Option<&Desk>, edited_since: &BTreeSet<PathBuf>) -> Result<()> {
        let mut work = match last {
            Some(Desk { base_tree, hands: Hands::User { tree, .. }, .. }) => self.changes_between(base_tree, tree)?,
            _ => Vec::new(),
        };
        // A file that the user has committed meanwhile is no longer the loop's to roll back.
        let uncommitted: BTreeSet<PathBuf> = self.changes()?.into_iter().map(|change| change.path).collect();
        let head_moved = last.is_some_and(|last| last.base != self.desk.base);
        work.retain(|change| {
            !edited_since.contains(&change.path) && (!head_moved || uncommitted.contains(&change.path))
        });
        self.desk.base_tree = self.tree_with(&work.iter().map(Change::undo).collect::<Vec<_>>())?;
        if last.is_none() {
            self.hold("start", &self.desk.base_tree)?;
        }
        Ok(())
    }

    /// Keeps what a loop on a dirty tree must be able to give back.
    pub(super) fn keep_users_state(&mut self) -> Result<()> {
        if self.desk.only_edit {
            self.hold("landed", &self.desk.base_tree)?;
        }
        self.desk.index_base.clone_from(&self.desk.base);
        let (real, kept) = (self.repo.git_dir.join("index"), self.dir.join("users-index"));
        if !real.exists() {
            return Ok(copies::remove(&kept)?);
        }
        copy_index(&real, &kept)?;
        copies::remove(&kept.with_extension("lock"))?;
        self.hold("staged", &self.git.with("GIT_INDEX_FILE", kept).text(&["write-tree"])?)
    }

    /// Puts back uncommitted edits that an agent threw away, as `git checkout .`, `git reset` and `git stash` do.
    pub(super) fn restore_wiped_edits(&mut self) -> Result<Vec<Restored>> {
        if !self.desk.only_edit || self.repo.stand_in || !self.has_work() {
            return Ok(Vec::new());
        }
        let head = self.repo.tree_of(self.desk.base.as_deref())?;
        let uncommitted: BTreeSet<PathBuf> =
            self.changes_between(&head, &self.tree)?.into_iter().map(|c| c.path).collect();
        let mut wiped = self.changes()?;
        wiped.retain(|change| !uncommitted.contains(&change.path) && !self.desk.protection.task_names(&change.path));
        // Deleting a file that an earlier task made is ordinary work, when it comes alone.
        if wiped.iter().all(|change| change.deleted) {
            return Ok(Vec::new());
        }
        self.undo_changes(wiped.iter().map(Change::undo).collect())
    }

    /// Lands the work as it stands.
    pub fn keep_edits(&mut self) -> Result<()> {
        let taken_over = self.user_files_in_work()?;
        self.save_originals(&taken_over)?;
        self.release(&taken_over)?;
        self.hold("landed", &self.tree)?;
        self.desk.base_tree.clone_from(&self.tree);
        self.pin_own_files()?;
        self.hand_to(Hands::Ralph { tree: self.tree.clone() })?;
        self.reset_real_index()
    }

    /// A ref keeps `git gc` away from a tree that may be the only copy of the user's edits.
    fn hold(&self, label: &str, tree: &str) -> Result<()> {
        let name = crate::model::own_ref(&self.recorder.of.name, label);
        self.repo.git.bytes(&["update-ref", &name, tree]).map(drop)
    }

    /// Leaves out of the work what changed after a crash, so that the next run takes it to be the user's.
    pub(super) fn disown_later_edits(&mut self) -> Result<()> {
        let dead_by = self.recorder.dead_by();
        let mut later = self.changes()?;
        later.retain(|change| {
            self.root().join(&change.path).symlink_metadata().is_ok_and(|file| Stamp::of(&file).changed_at() > dead_by)
        });
        self.tree = self.tree_with(&later.iter().map(Change::undo).collect::<Vec<_>>())?;
        Ok(())
    }

    /// Stages again what the user had staged, and nothing else. What they staged after a crash stays.
    pub(super) fn return_users_index(&self) -> Result<()> {
        let (real, kept) = (self.repo.git_dir.join("index"), self.dir.join("users-index"));
        let dead_by = self.recorder.dead_by();
        if self.recovering && real.metadata().and_then(|index| index.modified()).is_ok_and(|time| time > dead_by) {
            return Ok(());
        }
        if kept.exists() { copy_index(&kept, &real) } else { Ok(copies::remove(&real)?) }
    }

    /// The parent for saved work, so that `git show` gives that work alone.
    pub(super) fn base_as_commit(&self) -> Result<Option<String>> {
        let (desk, message) = (&self.desk, "The files before the saved work");
        match desk.only_edit {
            true => self.repo.commit_tree(&desk.base_tree, desk.base.as_deref(), message, false).map(Some),
            false => Ok(desk.base.clone()),
        }
    }
}
