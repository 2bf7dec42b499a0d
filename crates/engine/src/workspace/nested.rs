//! Submodules and nested repositories. No tree holds their files, so a change in one is only noticed.

use super::{
    context::{Context, backup_path},
    files::{self, PathSet, Stamp},
    kinds,
};
use crate::{Result, git, model::Kept, text};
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

    pub fn submodules(&self) -> &[PathBuf] {
        &self.submodules
    }

    /// Whether a repository was there before the work.
    pub fn existed(&self, name: &str) -> bool {
        self.before.contains_key(name) || self.submodules.iter().any(|module| module == Path::new(name))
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
            if !self.existed(&name) {
                let kept = backup_path(path, &ctx.dir);
                files::relocate(&ctx.in_checkout(path), &kept)?;
                self.now.remove(&name);
                ctx.kept(Kept::as_copy(format!("the new repository {name}"), &kept, path))?;
            }
        }
        Ok(())
    }

    /// Also undoes the changes in each submodule that held none of the user's, once they are in the loop's backups.
    pub fn put_back(&mut self, ctx: &Context) -> Result<()> {
        self.remove_new(ctx)?;
        let empty = text::digest([""; 0]);
        for name in self.touched().into_iter().filter(|name| self.submodules.contains(&name.into())) {
            let (dir, kept) = (ctx.in_checkout(&name), backup_path(Path::new(&name), &ctx.dir));
            match self.before.get(&name) {
                Some(before) if *before == empty => {
                    files::relocate(&dir, &kept)?;
                    fs_err::create_dir(&dir)?;
                    self.now.insert(name.clone(), empty.clone());
                }
                None if dir.join(".git").exists() => {
                    reset_submodule(ctx, &name, &kept)?;
                    self.now.remove(&name);
                }
                _ => continue,
            }
            ctx.kept(Kept::as_copy(format!("the changes in the submodule {name}"), &kept.join("."), name.as_ref()))?;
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
            let git = ctx.repo.git.in_submodule(&dir);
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

/// Copies the changed files of a submodule to `kept`, and checks out the commit that the project records for it.
fn reset_submodule(ctx: &Context, name: &str, kept: &Path) -> Result<()> {
    let (dir, recorded) = (ctx.in_checkout(name), ctx.repo.git.text(&["rev-parse", &format!("HEAD:{name}")])?);
    let git = ctx.repo.git.in_submodule(&dir);
    let ask = |args: &[&str]| git.bytes(&[&["-C", name], args].concat());
    let changed =
        ask(&["diff", "--name-only", "-z", "--no-renames", "--no-ext-diff", "--ignore-submodules", &recorded])?;
    let new = ask(&["ls-files", "-z", "--others", "--exclude-standard"])?;
    for path in git::fields(&changed).map(git::path).filter(|path| dir.join(path).symlink_metadata().is_ok()) {
        files::duplicate(&dir.join(&path), &kept.join(&path))?;
    }
    git::fields(&new).map(git::path).try_for_each(|path| files::relocate(&dir.join(&path), &kept.join(&path)))?;
    // A branch that was committed to keeps those commits.
    let has_moved = git::line(&ask(&["rev-parse", "HEAD"])?) != recorded;
    let how: &[&str] = if has_moved { &["checkout", "--force", "--detach", &recorded] } else { &["reset", "--hard"] };
    ask(&[how, &["--quiet", "--no-recurse-submodules"]].concat()).map(drop)
}
