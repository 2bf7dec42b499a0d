//! Putting back what is not the agent's to change: git's own files, the plan, the log and protected paths.

use super::{Change, Edit, Rules, Workspace, copies};
use crate::{
    Result,
    git::{self, GUARDED_FOLDERS, Repo},
    model::Restored,
};
use fs_err as fs;
use ralph_exec::Env;
use std::{
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};
use walkdir::WalkDir;

/// The files in a git folder that make git run a program, or see other content or history.
const GIT_FILES: [&str; 7] = [
    "config",
    "config.worktree",
    "commondir",
    "info/attributes",
    "info/exclude",
    "info/grafts",
    "objects/info/alternates",
];

/// What git reads of `repo` that an agent could turn against it. With `shared`, the user's own settings too.
pub(super) fn git_files(repo: &Repo, env: &Env, shared: bool) -> Result<Vec<PathBuf>> {
    let mut files = hooks(&repo.common_dir);
    let mut folders = git_folders(&repo.common_dir);
    folders.push(repo.git_dir.clone());
    // A checkout's `.git` is a git folder, or a file that says where one is.
    for checkout in submodule_checkouts(&repo.root, env)?.iter().chain([&repo.root]) {
        let link = checkout.join(".git");
        if link.is_dir() { folders.push(link) } else { files.push(link) }
    }
    files.extend(folders.iter().flat_map(|dir| GIT_FILES.map(|name| dir.join(name))));
    if shared {
        files.extend(users_settings(env));
    }
    let configs = config_files(repo, env)?.into_iter();
    files.extend(configs.filter(|file| shared || file.starts_with(&repo.root) || file.starts_with(&repo.common_dir)));
    Ok(files)
}

fn users_settings(env: &Env) -> Vec<PathBuf> {
    let named = |variable: &str| env.get(variable).map(PathBuf::from);
    let in_home = |name: &str| Some(env.home()?.join(name));
    let xdg = named("XDG_CONFIG_HOME").or_else(|| in_home(".config"));
    let mut files = Vec::from_iter(named("GIT_CONFIG_GLOBAL").or_else(|| in_home(".gitconfig")));
    files.extend(xdg.iter().flat_map(|xdg| ["config", "attributes", "ignore"].map(|name| xdg.join("git").join(name))));
    if env.get("GIT_CONFIG_NOSYSTEM").is_none() {
        files.push(named("GIT_CONFIG_SYSTEM").unwrap_or_else(|| "/etc/gitconfig".into()));
    }
    files
}

/// The files that settings come from, with links resolved, and those that would be included if they existed.
fn config_files(repo: &Repo, env: &Env) -> Result<Vec<PathBuf>> {
    let listing = repo.git.bytes(&["config", "--list", "--show-origin", "-z"])?;
    let mut files = Vec::new();
    for entry in git::fields(&listing).collect::<Vec<_>>().chunks_exact(2) {
        let Some(origin) = entry[0].strip_prefix(b"file:").map(|path| repo.root.join(git::path(path))) else {
            continue;
        };
        let setting = git::line(entry[1]);
        let included = setting.split_once('\n').filter(|(key, _)| key.starts_with("include") && key.ends_with(".path"));
        files.extend(included.map(|(_, path)| match (path.strip_prefix("~/"), env.home()) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => origin.with_file_name(path),
        }));
        files.push(origin);
    }
    let resolve = |file: &PathBuf| {
        file.canonicalize().ok().or_else(|| Some(file.parent()?.canonicalize().ok()?.join(file.file_name()?)))
    };
    Ok(files.iter().filter_map(resolve).collect())
}

/// Where the submodules of the checkout at `root` are, and theirs in turn.
fn submodule_checkouts(root: &Path, env: &Env) -> Result<Vec<PathBuf>> {
    if !root.join(".git").exists() {
        return Ok(Vec::new());
    }
    let mut checkouts = Vec::new();
    for module in git::Git::new(root, env).with("GIT_DIR", ".git").submodules()? {
        let checkout = root.join(module);
        checkouts.extend(submodule_checkouts(&checkout, env)?);
        checkouts.push(checkout);
    }
    Ok(checkouts)
}

/// The repository's git folder and those of its submodules.
fn git_folders(common_dir: &Path) -> Vec<PathBuf> {
    let walk = WalkDir::new(common_dir.join("modules")).into_iter();
    let folders = walk.filter_entry(|entry| !["objects", "refs", "logs"].iter().any(|name| entry.file_name() == *name));
    let modules = folders.flatten().map(walkdir::DirEntry::into_path).filter(|dir| dir.join("HEAD").is_file());
    modules.chain([common_dir.to_owned()]).collect()
}

/// Every hook, and a hooks folder itself when it is a link.
fn hooks(common_dir: &Path) -> Vec<PathBuf> {
    let walk = |dir: PathBuf| WalkDir::new(dir.join("hooks")).follow_root_links(false).into_iter().flatten();
    let files = git_folders(common_dir).into_iter().flat_map(walk).filter(|entry| !entry.file_type().is_dir());
    files.map(walkdir::DirEntry::into_path).collect()
}

impl Workspace {
    /// Runs no git, so it can come before any.
    pub(super) fn restore_git_files(&self) -> Result<Vec<Restored>> {
        restore_git_files(&self.git_pins, &self.desk.common_dir, self.root(), &self.dir)
    }

    /// The plan, the log, and protected files that git would not notice.
    pub(super) fn restore_pinned_files(&self) -> Result<Vec<Restored>> {
        let mut changed = self.file_pins.changed();
        if changed.iter().any(|path| !self.desk.own.is_aside(path)) {
            let rules = self.desk.protection.rules()?;
            changed.retain(|path| self.desk.own.is_aside(path) || !rules.frees(path));
        }
        let mut restored = Vec::new();
        for path in changed {
            restored.push(self.displace(&path)?);
            self.file_pins.restore(&path)?;
        }
        Ok(restored)
    }

    pub(super) fn restore_protected(&mut self) -> Result<Vec<Restored>> {
        let rules = self.desk.protection.rules()?;
        let mut changes = self.changes()?;
        changes.retain(|change| rules.protects(&change.path));
        let mut restored = self.undo_changes(changes.iter().map(Change::undo).collect())?;
        restored.extend(self.remove_protected_ignored_files(&rules)?);
        Ok(restored)
    }

    /// New settings that git ignores, such as `.claude/settings.local.json`, would steer the next call unseen.
    pub(super) fn remove_protected_ignored_files(&self, rules: &Rules) -> Result<Vec<Restored>> {
        let mut restored = Vec::new();
        for path in self.new_ignored_files().into_iter().filter(|path| rules.protects(path)) {
            restored.push(self.displace(&path)?);
            copies::remove(&self.root().join(path))?;
        }
        Ok(restored)
    }

    /// Applies edits that take back some of the agent's changes, and records that it did.
    pub fn put_back(&mut self, edits: Vec<Edit>) -> Result<()> {
        let restored = self.undo_changes(edits)?;
        self.report(restored)
    }

    pub(super) fn undo_changes(&mut self, edits: Vec<Edit>) -> Result<Vec<Restored>> {
        let restored = edits.iter().map(|edit| self.displace(&edit.path)).collect::<Result<Vec<_>>>()?;
        if !edits.is_empty() {
            self.switch_to(&self.tree_with(&edits)?)?;
        }
        Ok(restored)
    }

    /// Keeps a copy of what is at `path`, which is about to be overwritten.
    pub(super) fn displace(&self, path: &Path) -> Result<Restored> {
        Ok(Restored { is_plan: path == self.desk.own.plan, ..displace(path, self.root(), &self.dir)? })
    }

    pub(super) fn place_in_record(&self, path: &Path) -> PathBuf {
        place_in_record(path, &self.dir)
    }
}

pub(super) fn restore_git_files(
    pins: &copies::Copies,
    common_dir: &Path,
    root: &Path,
    dir: &Path,
) -> Result<Vec<Restored>> {
    if pins.paths().next().is_none() {
        return Ok(Vec::new());
    }
    // The jobs of a loop pin the same files.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let put_back = |path: &PathBuf| {
        let restored = displace(path, root, dir)?;
        pins.restore(path).map(|()| restored)
    };
    // The config is left unpinned when the user works on beside the loop and the sandbox guards these as well.
    let guarded = if pins.contains(&common_dir.join("config")) { &[][..] } else { &GUARDED_FOLDERS };
    let is_the_users = |path: &PathBuf| guarded.iter().any(|name| path.parent() == Some(&common_dir.join(name)));
    // New hooks go first, since one of them may be a link in place of the folder.
    let new_hooks = hooks(common_dir).into_iter().filter(|hook| !pins.contains(hook) && !is_the_users(hook));
    let mut restored = new_hooks.map(|hook| put_back(&hook)).collect::<Result<Vec<_>>>()?;
    for path in pins.changed().iter().filter(|path| !is_the_users(path)) {
        restored.push(put_back(path)?);
    }
    Ok(restored)
}

fn displace(path: &Path, root: &Path, dir: &Path) -> Result<Restored> {
    let place = root.join(path);
    let kept = fs::symlink_metadata(&place).is_ok().then(|| place_in_record(path, dir));
    if let Some(kept) = &kept {
        copies::duplicate(&place, kept)?;
    }
    Ok(Restored { path: path.strip_prefix(root).unwrap_or(path).to_string_lossy().into_owned(), kept, is_plan: false })
}

fn place_in_record(path: &Path, dir: &Path) -> PathBuf {
    let moment = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S%.6f").to_string();
    dir.with_file_name("put-back").join(moment).join(&*path.file_name().unwrap_or_default().to_string_lossy())
}
