//! What is in the checkout and in no tree: ignored files, dependency folders and litter.
//!
//! No commit will hold the ignored files that the agent made, so no check may lean on them.

use super::{
    context::Context,
    files::{self, PathSet, read_json, write_json},
    kinds::{self, DependencyFolders},
    protection::Rules,
    user_files::UserFiles,
};
use crate::{Result, git::Git, model::Restored};
use std::{
    collections::BTreeSet,
    mem,
    path::{Path, PathBuf},
    sync::Arc,
};
use walkdir::WalkDir;

/// An ignored folder with more files than this is taken as a whole, like a cache.
const MOST_FILES: usize = 5000;

pub(super) struct IgnoredFiles {
    ctx: Arc<Context>,
    /// With no commit to keep them out of, new dependency folders and secrets are left alone like ignored files.
    nothing_is_committed: bool,
    /// The ignored files and dependency folders that are not the agent's doing.
    known: PathSet,
    /// The files and folders that git ignored at the last snapshot.
    listed: Vec<PathBuf>,
    /// New dependency folders that git does not ignore.
    dependencies: BTreeSet<PathBuf>,
    /// New byte code and the like, which is dropped without a word.
    litter: BTreeSet<PathBuf>,
}

impl IgnoredFiles {
    pub fn open(ctx: &Arc<Context>, nothing_is_committed: bool) -> Result<Self> {
        let known = read_json(&ctx.dir.join("known.json"))?.unwrap_or_default();
        let (listed, dependencies, litter) = Default::default();
        Ok(Self { ctx: ctx.clone(), nothing_is_committed, known, listed, dependencies, litter })
    }

    pub fn known(&self) -> &PathSet {
        &self.known
    }

    pub fn listed(&self) -> &[PathBuf] {
        &self.listed
    }

    pub fn dependencies(&self) -> &BTreeSet<PathBuf> {
        &self.dependencies
    }

    /// Takes in what git calls `ignored` and `untracked`, and returns the untracked files that can be work.
    pub fn sort(
        &mut self,
        ignored: Vec<PathBuf>,
        untracked: Vec<PathBuf>,
        index: &Git,
        users: &mut UserFiles,
    ) -> Result<Vec<PathBuf>> {
        (self.listed, self.dependencies, self.litter) = (ignored, BTreeSet::new(), BTreeSet::new());
        let (mut work, mut folders) = (Vec::new(), DependencyFolders::new(&self.ctx.repo.root, index));
        for path in untracked {
            if self.known.contains(&path) && !kinds::is_litter(&path) && users.adopt(&path)? {
                // An ignore rule went away. The file is still not the agent's, unless it changes from here on.
                self.known.remove(&path);
                self.save()?;
                work.push(path);
            } else if self.known.covers(&path) {
                continue;
            } else if let Some(folder) = folders.around(&path)? {
                if self.nothing_is_committed {
                    self.known.insert(folder)
                } else {
                    self.dependencies.insert(folder)
                };
            } else if self.nothing_is_committed
                && !users.contains(&path)
                && kinds::is_secret(&self.ctx.in_checkout(&path))
            {
                self.known.insert(path);
            } else if kinds::is_litter(&path) {
                self.litter.insert(path);
            } else {
                work.push(path);
            }
        }
        Ok(work)
    }

    /// Adds files that git ignores and that the last snapshot did not list.
    pub fn add_listed(&mut self, paths: &[PathBuf]) {
        self.listed.extend_from_slice(paths);
    }

    pub fn forget_known(&mut self) {
        self.known = PathSet::default();
    }

    /// Takes `path` to be none of the agent's doing.
    pub fn know(&mut self, path: PathBuf) {
        self.known.insert(path);
    }

    /// Takes the ignored files that are there now, but for `except`, to be none of the agent's doing.
    pub fn know_all(&mut self, except: &PathSet) -> Result<()> {
        let mut grew = false;
        for path in self.unknown().into_iter().filter(|path| !except.covers(path)) {
            grew |= self.known.insert(path);
        }
        if grew { self.save() } else { Ok(()) }
    }

    pub fn save(&self) -> Result<()> {
        write_json(&self.ctx.dir.join("known.json"), &self.known)
    }

    /// The ignored files and folders that only the agent can have made.
    pub fn made_by_agent(&self, users: &UserFiles) -> Vec<PathBuf> {
        let mut files = self.unknown();
        files.retain(|path| !kinds::is_cache(&self.ctx.in_checkout(path)) && !kinds::is_litter(path));
        files.retain(|path| !self.ctx.own.is_aside(path) && !users.contains(path));
        files
    }

    /// New settings that git ignores, such as `.claude/settings.local.json`, would steer the next call unseen.
    pub fn remove_protected(&self, users: &UserFiles, rules: &Rules) -> Result<Vec<Restored>> {
        let mut restored = Vec::new();
        for path in self.made_by_agent(users).into_iter().filter(|path| rules.protects(path)) {
            restored.push(self.ctx.back_up(&path)?);
            files::remove(&self.ctx.in_checkout(path))?;
        }
        Ok(restored)
    }

    /// Removes the ignored files and the dependency folders that the agent made.
    pub fn remove_agents(&mut self, users: &UserFiles) -> Result<()> {
        for path in self.made_by_agent(users).into_iter().chain(mem::take(&mut self.dependencies)) {
            files::remove(&self.ctx.in_checkout(path))?;
        }
        self.listed.retain(|path| self.ctx.in_checkout(path).symlink_metadata().is_ok());
        Ok(())
    }

    /// Leaves the dependency folders that are not among `earlier` alone from now on, like ignored ones.
    pub fn leave_new_dependencies(&mut self, earlier: &BTreeSet<PathBuf>) -> Result<()> {
        for folder in Vec::from_iter(self.dependencies.extract_if(.., |folder| !earlier.contains(folder))) {
            let notice = format!("{} is new and not ignored by git. It stays, in no commit.", folder.display());
            self.known.insert(folder);
            self.save()?;
            self.ctx.recorder.notice(notice)?;
        }
        Ok(())
    }

    /// Takes out the new dependency folders and the litter, which git does not ignore. `keep` says that the folders may be
    /// the user's.
    pub fn remove_unignored(&mut self, keep: bool) -> Result<()> {
        for folder in mem::take(&mut self.dependencies) {
            match keep {
                true => self.ctx.keep_moved(&folder, "a new folder of dependencies")?,
                false => files::remove(&self.ctx.in_checkout(folder))?,
            }
        }
        Ok(mem::take(&mut self.litter).iter().try_for_each(|path| files::remove(&self.ctx.in_checkout(path)))?)
    }

    /// Moves a file out of the checkout until [`Self::unhide_all`].
    pub fn hide(&self, path: &Path) -> Result<()> {
        Ok(files::relocate(&self.ctx.in_checkout(path), &self.ctx.dir.join("hidden").join(path))?)
    }

    /// Returns hidden files to their places, unless a check has made them anew.
    pub fn unhide_all(&self) -> Result<()> {
        let hidden = self.ctx.dir.join("hidden");
        for entry in WalkDir::new(&hidden).into_iter().flatten().filter(|entry| !entry.file_type().is_dir()) {
            let place = self.ctx.in_checkout(entry.path().strip_prefix(&hidden).unwrap_or(entry.path()));
            if std::fs::symlink_metadata(&place).is_err() {
                files::relocate(entry.path(), &place)?;
            }
        }
        Ok(files::remove(&hidden)?)
    }

    /// The ignored files that are not known yet, with a cache or a large folder as one path.
    fn unknown(&self) -> Vec<PathBuf> {
        let mut found = Vec::new();
        for top in self.listed.iter().filter(|top| !self.known.covers(top)) {
            let mut files = Vec::new();
            let mut walk = WalkDir::new(self.ctx.in_checkout(top)).follow_root_links(false).into_iter();
            while let Some(entry) = walk.next().filter(|_| files.len() <= MOST_FILES) {
                let Ok(entry) = entry else { continue };
                if entry.file_type().is_dir() {
                    if !kinds::is_cache(entry.path()) {
                        continue;
                    }
                    walk.skip_current_dir();
                }
                files.extend(entry.path().strip_prefix(&self.ctx.repo.root).map(Path::to_owned));
            }
            found.extend(if files.len() > MOST_FILES { vec![top.clone()] } else { files });
        }
        found.retain(|path| !self.known.covers(path));
        found.sort();
        found.dedup();
        found
    }
}
