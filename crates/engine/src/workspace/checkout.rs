//! The checkout's files as a git tree: reading them into one, and making them hold one again.

use super::{
    change::{self, Change, Edit},
    context::Context,
    files,
    folders::Folders,
    git_pins::GitPins,
    handover::{Handover, Holder, Mode},
    holds,
    ignored::IgnoredFiles,
    index::PrivateIndex,
    kinds,
    pins::PinnedFiles,
    quick_status::QuickStatus,
    refs::Base,
    saved::{STRAY, SavedWork},
    status::Status,
    unchanged::Moment,
    user_files::UserFiles,
};
use crate::{
    Result,
    git::{self, Settings},
    model::Restored,
};
use std::{
    collections::{BTreeSet, HashSet},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

/// A file that exists while a shared checkout holds another tree than the handover record says, by Ralph's own doing.
const SWITCHING: &str = "switching";
/// How often a large checkout is looked at while landings follow each other closely.
const LOOK_EVERY: Duration = Duration::from_secs(5);

pub(super) struct CheckoutState {
    pub ctx: Arc<Context>,
    pub handover: Handover,
    pub index: PrivateIndex,
    pub user_files: UserFiles,
    pub ignored: IgnoredFiles,
    pub pins: PinnedFiles,
    pub git_pins: GitPins,
    mode: Mode,
    /// When the last snapshot began, and the tree that it found.
    last_read: Option<(Moment, String)>,
    /// When it ended. This holds for any tree that the files go over to afterwards.
    looked_at: Option<Instant>,
    folders: Folders,
    quick_status: Option<QuickStatus>,
    /// The tree that the files hold for a while in place of the work, which the handover record is not told.
    previewed: Option<String>,
    previewing: bool,
    /// The work that a ref was last pointed at.
    held: String,
}

impl CheckoutState {
    pub fn open(ctx: Arc<Context>, handover: Handover, settings: Option<&Settings>) -> Result<Self> {
        Ok(Self {
            git_pins: GitPins::open(&ctx.repo.root, &handover.common_dir, &ctx.dir)?,
            pins: PinnedFiles::open(&ctx)?,
            user_files: UserFiles::open(&ctx)?,
            ignored: IgnoredFiles::open(&ctx, handover.mode.only_edit)?,
            index: PrivateIndex::open(&ctx, &handover.base.tree)?,
            quick_status: settings.and_then(|settings| QuickStatus::of(&ctx.repo, ctx.plain_files.clone()?, settings)),
            mode: handover.mode,
            last_read: None,
            looked_at: None,
            folders: Folders::default(),
            previewed: None,
            previewing: false,
            held: String::new(),
            handover,
            ctx,
        })
    }

    /// The work as of the last snapshot.
    pub fn tree(&self) -> &str {
        self.index.tree()
    }

    pub fn base(&self) -> &Base {
        &self.handover.base
    }

    /// What last landed, as a commit. When it is an uncommitted tree, a commit on no branch is written for it.
    pub fn base_as_commit(&self) -> Result<Option<String>> {
        let (base, message) = (self.base(), "The files before the saved work");
        match self.mode.only_edit {
            true => self.ctx.repo.commit_tree(&base.tree, base.commit.as_deref(), message, false).map(Some),
            false => Ok(base.commit.clone()),
        }
    }

    pub fn has_work(&self) -> bool {
        self.tree() != self.base().tree
    }

    /// How the work differs from what last landed.
    pub fn changes(&self) -> Result<Vec<Change>> {
        self.index.changes(&self.base().tree, self.tree())
    }

    pub fn changes_where(&self, wanted: impl Fn(&Change) -> bool) -> Result<Vec<Change>> {
        Ok(self.changes()?.into_iter().filter(wanted).collect())
    }

    /// Whether a change to HEAD can be the user's doing. Nobody but its agent works in a job's worktree.
    pub fn is_open_to_user(&self) -> bool {
        !self.mode.job
    }

    /// Records that the files should hold the current tree from here on.
    pub fn hand_to_ralph(&mut self) -> Result<()> {
        self.hold_work()?;
        self.handover.hand_to(Holder::Ralph { tree: self.tree().to_owned() })
    }

    /// Keeps `git gc` from the work, but for its secrets, which no ref may lead to.
    fn hold_work(&mut self) -> Result<()> {
        if self.has_work() && self.held != self.tree() {
            let secrets = SavedWork(self).new_secrets()?;
            let tree = if secrets.is_empty() { self.tree().to_owned() } else { self.index.tree_without(&secrets)? };
            holds::hold(&self.ctx, if self.previewing { "preview" } else { "work" }, &tree)?;
            self.held = self.tree().to_owned();
        }
        Ok(())
    }

    /// Asks git which tree the private index holds. If some of it has been pruned, it is read from the files again.
    pub fn reread(&mut self) -> Result<()> {
        let repo = &self.ctx.repo;
        let is_due_whole = match self.handover.holder() {
            Holder::Ralph { tree } => *tree == self.base().tree || repo.has_whole(tree)?,
            _ => true,
        };
        if is_due_whole && self.index.reread().is_ok() && (!self.has_work() || repo.has_whole(self.tree())?) {
            return Ok(());
        }
        if !repo.has_whole(&self.base().tree)? {
            self.handover.base.tree = repo.tree_of(self.base().commit.as_deref())?;
        }
        files::remove(self.index.file())?;
        self.index.load(&self.handover.base.tree)?;
        self.snapshot(self.status()?)?;
        if self.handover.is_with_user() || self.mode.hosted { Ok(()) } else { self.handover.hand_to(Holder::Agent) }
    }

    pub fn status(&self) -> Result<Status> {
        let began = Moment::now(&self.ctx.dir).ok();
        let quick = || self.quick_status.as_ref()?.read(self.index.file(), &self.folders, began?);
        let mut status = quick().map_or_else(|| Status::read(self.index.git(), began), Ok)?;
        status.nested.extend(self.handover.nested.dirty_submodules(&self.ctx, self.git_pins.submodules())?);
        Ok(status)
    }

    /// Brings the private index, and so the tree, up to date with the files that `status` describes.
    pub fn snapshot(&mut self, status: Status) -> Result<()> {
        self.last_read = None;
        self.handover.nested.read_fingerprints(&self.ctx.repo.root, &status.nested);
        let mut paths = status.changed;
        paths.extend(self.ignored.sort(status.ignored, status.untracked, self.index.git(), &mut self.user_files)?);
        paths.retain(|path| !self.ctx.own.is_aside(path) && !self.user_files.is_untouched(path));
        if !paths.is_empty() {
            self.ctx.repo.wait_for_collection();
            self.read_files(paths)?;
        }
        self.last_read = status.began.map(|moment| (moment, self.tree().to_owned()));
        self.looked_at = Some(Instant::now());
        Ok(())
    }

    fn read_files(&mut self, paths: Vec<PathBuf>) -> Result<()> {
        // Git refuses to look at a path whose folder has become a link.
        let is_behind_link =
            |path: &PathBuf| files::folders_above(path).any(|up| self.ctx.in_checkout(up).is_symlink());
        let (gone, paths): (Vec<PathBuf>, Vec<PathBuf>) = paths.into_iter().partition(is_behind_link);
        if !gone.is_empty() {
            self.index.remove(&gone)?;
        }
        self.index.update(&paths)?;
        if paths.iter().any(|path| path.ends_with(".gitignore")) { self.drop_newly_ignored() } else { Ok(()) }
    }

    /// A file that an earlier attempt added, and this one told git to ignore, leaves the work.
    fn drop_newly_ignored(&mut self) -> Result<()> {
        let listed = self.index.git().bytes(&["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"])?;
        let ignored: BTreeSet<PathBuf> = git::fields(&listed).map(git::path).collect();
        let dropped = Vec::from_iter(change::paths(self.changes_where(|c| c.is_added() && ignored.contains(&c.path))?));
        if !dropped.is_empty() {
            self.index.remove(&dropped)?;
            self.index.reread()?;
            self.ignored.add_listed(&dropped);
        }
        Ok(())
    }

    /// Whether the files were read into the current tree, and no agent has had them since.
    pub fn is_read(&self) -> bool {
        self.last_read.as_ref().is_some_and(|(_, tree)| tree == self.tree()) && *self.handover.holder() != Holder::Agent
    }

    /// Whether a new snapshot would find HEAD on what last landed, and the files as the last one did.
    pub fn is_as_last_read(&self) -> bool {
        let Some((moment, tree)) = &self.last_read else { return false };
        if tree != self.tree() || !self.base().is_surely_head(&self.ctx.repo) || !self.handover.nested.is_empty() {
            return false;
        }
        let outside_the_work = self.ignored.listed().iter().chain(self.ctx.own.plan_and_logs());
        let passed_over: HashSet<&Path> = outside_the_work.map(PathBuf::as_path).chain([Path::new(".git")]).collect();
        let root = &self.ctx.repo.root;
        let is_passed_over = |path: &Path| path.strip_prefix(root).is_ok_and(|path| passed_over.contains(path));
        moment.is_after_all(root, &self.folders, is_passed_over)
    }

    /// Whether a look at a large checkout can wait: there has just been one, and nothing that a switch to `tree`
    /// touches has changed. An edit elsewhere is found by a later look, as it would be had it come a moment later.
    pub fn can_switch_unseen(&mut self, tree: &str) -> Result<bool> {
        Ok(self.looked_at.is_some_and(|at| at.elapsed() < LOOK_EVERY)
            && self.index.is_large()
            && self.base().is_surely_head(&self.ctx.repo)
            && self.touched_user_files().is_empty()
            && self.index.is_small_switch(tree)?)
    }

    /// Takes a snapshot if HEAD is on what last landed, and git would notice nothing but the current tree and the
    /// user's files as they had them. Returns whether it did.
    pub fn snapshot_if_unchanged(&mut self) -> Result<bool> {
        let (status, own) = (self.status()?, &self.ctx.own);
        let is_accounted_for = |path: &PathBuf| own.is_aside(path) || self.user_files.contains(path);
        let is_unchanged = status.is_at(self.base())
            && status.nested.is_empty()
            && status.changed.iter().all(is_accounted_for)
            && status.untracked.iter().all(|path| is_accounted_for(path) || self.ignored.known().covers(path))
            && self.touched_user_files().is_empty();
        if is_unchanged {
            self.snapshot(status)?;
        }
        Ok(is_unchanged)
    }

    /// The empty folders that were changed at or after `since`, where git would hold a file.
    pub fn new_empty_folders(&self, since: SystemTime, status: &Status) -> Vec<PathBuf> {
        let others = status.ignored.iter().chain(&status.nested).chain(self.handover.nested.submodules());
        let passed_over: HashSet<&Path> = others.map(PathBuf::as_path).chain([Path::new(".git")]).collect();
        let root = &self.ctx.repo.root;
        let is_passed_over = |path: &Path| {
            path.strip_prefix(root).is_ok_and(|path| passed_over.contains(path) || self.ignored.known().contains(path))
        };
        let mut empty = self.folders.empty_since(since, root, is_passed_over);
        empty.retain(|folder| !folder.ancestors().take_while(|up| up != root).any(kinds::is_dependency_folder));
        empty.iter().filter_map(|folder| Some(folder.strip_prefix(root).ok()?.to_owned())).collect()
    }

    /// Goes over to the prepared index of a commit that has landed with `tree`.
    pub fn take_next_index(&mut self, tree: &str) -> Result<()> {
        // The commit differs from the work only in the plan and the logs, so the last reading of the files holds.
        self.last_read = self.last_read.take().filter(|(_, read)| read == self.tree()).map(|(at, _)| (at, tree.into()));
        self.index.take_next(tree)
    }

    /// Makes the checkout hold `tree` and nothing else that git would notice. The snapshot must be fresh.
    pub fn restore(&mut self, tree: &str) -> Result<()> {
        // Putting an ignore file back can bring more files to light, and those can be ignore files too.
        for _ in 0..4 {
            self.ignored.remove_unignored(self.is_open_to_user())?;
            if self.tree() == tree {
                break;
            }
            self.switch_to(tree)?;
        }
        self.restore_user_files().map(drop)
    }

    /// Changes the files that differ between the current tree and `tree`, and no others.
    pub fn switch_to(&mut self, tree: &str) -> Result<()> {
        self.switch_unread(tree)?;
        self.snapshot(self.status()?)
    }

    /// The same, without a snapshot afterwards.
    pub fn switch_unread(&mut self, tree: &str) -> Result<()> {
        self.save_strays(tree)?;
        self.previewed = self.previewing.then(|| tree.to_owned());
        if !self.previewing && *self.handover.holder() != Holder::Agent {
            self.handover.hand_to(Holder::Ralph { tree: tree.to_owned() })?;
        }
        if self.mode.is_shared() {
            fs_err::write(self.ctx.dir.join(SWITCHING), "")?;
        }
        // Git will not write over an untracked file. Those of the user's that `tree` holds too are safe as copies.
        if !self.user_files.is_empty() {
            for change in self.index.changes(self.tree(), tree)? {
                if change.is_added() && self.user_files.is_untouched(&change.path) {
                    files::remove(&self.ctx.in_checkout(change.path))?;
                }
            }
        }
        self.index.switch(tree)?;
        self.restore_user_files()?;
        if !self.previewing {
            files::remove(&self.ctx.dir.join(SWITCHING))?;
        }
        self.hold_work()
    }

    /// Saves what is in the files by neither an attempt's doing nor Ralph's, before they go over to the tree `next`.
    fn save_strays(&self, next: &str) -> Result<()> {
        let expected = match (&self.previewed, self.handover.holder()) {
            (Some(tree), _) | (None, Holder::Ralph { tree }) => tree,
            _ => return Ok(()),
        };
        let are_lost = self.is_open_to_user() && ![expected.as_str(), next].contains(&self.tree());
        if are_lost { SavedWork(self).save_strays(expected) } else { Ok(()) }
    }

    /// Takes back what changed in the user's uncommitted files, and takes away new secrets, before git reads any of
    /// them.
    pub fn undo_private_changes(&self, status: &Status) -> Result<()> {
        for path in self.changed_user_files()? {
            self.ctx.keep_copy(&path, STRAY)?;
            self.user_files.originals().restore(&path)?;
        }
        let is_new = |path: &&PathBuf| !self.user_files.contains(path) && !self.ignored.known().covers(path);
        for path in status.untracked.iter().filter(is_new).filter(|_| !self.mode.only_edit) {
            if kinds::is_secret(&self.ctx.in_checkout(path)) {
                self.ctx.keep_copy(path, STRAY)?;
                files::remove(&self.ctx.in_checkout(path))?;
            }
        }
        Ok(())
    }

    pub fn set_previewing(&mut self, previewing: bool) -> &mut Self {
        self.previewing = previewing;
        self
    }

    pub fn was_switching(&self) -> bool {
        self.ctx.dir.join(SWITCHING).exists()
    }

    /// Applies edits that take back some of the work, after backing up the files.
    pub fn put_back(&mut self, edits: impl IntoIterator<Item = Edit>) -> Result<Vec<Restored>> {
        let edits = Vec::from_iter(edits);
        let restored = edits.iter().map(|edit| self.ctx.back_up(&edit.path)).collect::<Result<Vec<_>>>()?;
        if !edits.is_empty() {
            self.switch_to(&self.index.tree_with(&edits)?)?;
        }
        Ok(restored)
    }

    /// Makes `paths` the user's files. One that cannot be copied is left alone like an ignored file.
    pub fn keep_user_files(&mut self, paths: Vec<PathBuf>) -> Result<()> {
        self.user_files.keep(paths)?.into_iter().for_each(|path| self.ignored.know(path));
        Ok(())
    }

    /// Puts back the user's files that changed and are no part of the work, such as those that `git clean` took.
    pub fn restore_user_files(&self) -> Result<Vec<Restored>> {
        self.changed_user_files()?.iter().map(|path| self.user_files.restore(path)).collect()
    }

    /// The user's files that are not as they had them, apart from the plan and the logs.
    fn touched_user_files(&self) -> Vec<PathBuf> {
        let mut touched = self.user_files.originals().changed();
        touched.retain(|path| !self.ctx.own.is_aside(path));
        touched
    }

    fn changed_user_files(&self) -> Result<Vec<PathBuf>> {
        let mut changed = self.touched_user_files();
        if !changed.is_empty() {
            let work = change::paths(self.changes()?);
            changed.retain(|path| !work.contains(path));
        }
        Ok(changed)
    }

    pub fn restore_pinned_files(&self) -> Result<Vec<Restored>> {
        self.pins.restore(&self.handover.protection)
    }

    /// Puts git's own files back and records it, so that no program that an agent planted there runs with git.
    pub fn make_git_safe(&self) -> Result<()> {
        self.ctx.report(self.git_pins.restore()?)
    }
}
