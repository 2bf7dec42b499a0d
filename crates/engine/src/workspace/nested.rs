//! Submodules and nested repositories. No tree holds their files, so a change in one is only noticed.

use super::{
    context::{Context, backup_path},
    files::{self, PathSet, Stamp},
    kinds,
};
use crate::{Result, text};
use serde::{Deserialize, Serialize};
use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct NestedRepositories {
    submodules: Vec<PathBuf>,
    /// A fingerprint of each repository that held something uncommitted before the work.
    #[serde(rename = "nested")]
    before: BTreeMap<String, String>,
    /// The fingerprints as of the last snapshot.
    #[serde(skip)]
    now: BTreeMap<String, String>,
}

impl NestedRepositories {
    pub fn new(submodules: Vec<PathBuf>) -> Self {
        Self { submodules, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.now.is_empty() && self.submodules.is_empty()
    }

    /// The repositories that are not as they were.
    pub fn touched(&self) -> Vec<String> {
        let names: BTreeSet<&String> = self.before.keys().chain(self.now.keys()).collect();
        names.into_iter().filter(|&name| self.before.get(name) != self.now.get(name)).cloned().collect()
    }

    /// Takes the repositories as they are now, but for `except`, to be none of the agent's doing.
    pub fn accept(&mut self, except: &PathSet) {
        self.before = self.now.clone();
        self.before.retain(|name, _| !except.contains(Path::new(name)));
    }

    /// Goes on comparing with what an earlier run compared with.
    pub fn continue_from(&mut self, earlier: Self) {
        self.before = earlier.before;
    }

    /// Moves the repositories that were not there before to the loop's backups.
    pub fn remove_new(&mut self, ctx: &Context) -> Result<()> {
        for name in self.touched() {
            let path = Path::new(&name);
            if !self.before.contains_key(&name) && !self.submodules.iter().any(|module| module == path) {
                let kept = backup_path(path, &ctx.dir);
                files::relocate(&ctx.in_checkout(path), &kept)?;
                self.now.remove(&name);
                ctx.recorder.notice(format!("Moved the new repository {name} to {}.", kept.display()))?;
            }
        }
        Ok(())
    }

    /// Left to itself, git would look into any repository that the agent linked in, and run the filters set there.
    /// So it is asked about one submodule at a time, and only about those whose settings are `pinned`.
    pub fn dirty_submodules(&self, ctx: &Context, pinned: BTreeSet<&Path>) -> Result<Vec<PathBuf>> {
        let modules: BTreeSet<&Path> = pinned.into_iter().chain(self.submodules.iter().map(PathBuf::as_path)).collect();
        let mut dirty = Vec::new();
        for module in modules.into_iter().filter(|module| !module.as_os_str().is_empty()) {
            let dir = ctx.in_checkout(module);
            let git = ctx.repo.git.with("GIT_DIR", dir.join(".git")).with("GIT_WORK_TREE", &dir);
            let ask = ["status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=dirty"];
            if dir.join(".git").exists() && git.ask(&ask)?.is_none_or(|changes| !changes.is_empty()) {
                dirty.push(module.to_owned());
            }
        }
        Ok(dirty)
    }

    /// Git says nothing about files in a submodule that was never checked out, so those are read besides the `listed`.
    pub fn read_fingerprints(&mut self, root: &Path, listed: &[PathBuf]) {
        let not_checked_out = self.submodules.iter().filter(|module| !root.join(module).join(".git").exists());
        let fingerprint = |path: &PathBuf| {
            let walk = walkdir::WalkDir::new(root.join(path)).sort_by_file_name().into_iter();
            let files = walk.filter_entry(|entry| entry.file_name() != ".git" && !kinds::is_cache(entry.path()));
            let stamps = files
                .flatten()
                .filter(|entry| !entry.file_type().is_dir())
                .map(|entry| format!("{:?} {:?}", entry.path(), entry.metadata().ok().as_ref().map(Stamp::of)));
            (path.to_string_lossy().into_owned(), text::digest(stamps))
        };
        self.now = listed.iter().chain(not_checked_out).map(fingerprint).collect();
    }
}
