//! Git's own files, through which an agent could make git run a program. They are pinned and put back.

use super::{context::back_up, copies::Copies, files};
use crate::{
    Error, Result,
    git::{self, GUARDED_FOLDERS, Repo},
    model::Restored,
};
use ralph_exec::Env;
use std::{
    collections::BTreeSet,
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

pub(super) struct GitPins {
    copies: Copies,
    root: PathBuf,
    common_dir: PathBuf,
    /// The backups of what is put back go beside this folder.
    dir: PathBuf,
}

impl GitPins {
    /// Opens the pins in the workspace's folder `dir`. Like [`Self::restore`], this runs no git.
    pub fn open(root: &Path, common_dir: &Path, dir: &Path) -> Result<Self> {
        let copies = Copies::open(root, dir.join("git-pins"))?;
        Ok(Self { copies, root: root.into(), common_dir: common_dir.into(), dir: dir.into() })
    }

    pub fn discard(dir: &Path) -> Result<()> {
        Ok(files::remove(&dir.join("git-pins"))?)
    }

    /// Pins these of [`git_files`] as they are now, and no others.
    pub fn pin(&mut self, files: &[PathBuf]) -> Result<()> {
        self.copies.retain(|_| false);
        files.iter().try_for_each(|file| self.copies.keep(file))?;
        self.copies.save()
    }

    /// The submodules, at any depth, whose settings are pinned.
    pub fn submodules(&self) -> BTreeSet<&Path> {
        let links = self.copies.paths().filter_map(|pin| pin.ancestors().find(|path| path.ends_with(".git")));
        links.filter_map(|link| link.parent()?.strip_prefix(&self.root).ok()).collect()
    }

    /// Puts back what changed and removes new hooks. It runs no git, so it can come before any git command.
    pub fn restore(&self) -> Result<Vec<Restored>> {
        match self.copies.paths().find(|path| !self.is_inside(path) && self.copies.differs(path)) {
            None => self.restore_inside(),
            Some(file) => Err(Error::new(
                format!("{} changed during the run, and the repository's git config reads it", file.display()),
                "It is not Ralph's to put back. If the change was not yours, undo it before you run git. Then run again.",
            )),
        }
    }

    fn is_inside(&self, path: &Path) -> bool {
        path.starts_with(&self.root) || path.starts_with(&self.common_dir)
    }

    pub fn restore_inside(&self) -> Result<Vec<Restored>> {
        let (pins, common_dir) = (&self.copies, &self.common_dir);
        if pins.paths().next().is_none() {
            return Ok(Vec::new());
        }
        // The jobs of a loop pin the same files, so they take turns to put them back.
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let put_back = |path: &PathBuf| {
            let restored = back_up(path, &self.root, &self.dir)?;
            pins.restore(path).map(|()| restored)
        };
        // An unpinned config means that the user works on beside the loop, and that the sandbox guards these folders.
        let guarded = if pins.contains(&common_dir.join("config")) { &[][..] } else { &GUARDED_FOLDERS };
        let is_the_users = |path: &PathBuf| guarded.iter().any(|name| path.parent() == Some(&common_dir.join(name)));
        // New hooks go first, since one of them may be a link in place of the folder.
        let new_hooks = hooks(common_dir).into_iter().filter(|hook| !pins.contains(hook) && !is_the_users(hook));
        let mut restored = new_hooks.map(|hook| put_back(&hook)).collect::<Result<Vec<_>>>()?;
        for path in pins.changed().iter().filter(|path| !is_the_users(path) && self.is_inside(path)) {
            restored.push(put_back(path)?);
        }
        Ok(restored)
    }
}

/// The pins of a worker's clone. Its owner may change git's files while the worker is idle, and no agent may.
pub(crate) struct GitGuard {
    pins: GitPins,
    repo: Repo,
    /// Grows each time that the owner's changes are accepted.
    pub edition: u32,
}

impl GitGuard {
    pub fn take(repo: &Repo, env: &Env, near: &Path) -> Result<Self> {
        let dir = near.join("git-guard");
        files::remove(&dir)?;
        let pins = GitPins::open(&repo.root, &repo.common_dir, &dir)?;
        let mut guard = Self { pins, repo: repo.clone(), edition: 0 };
        guard.accept(env)?;
        Ok(guard)
    }

    /// Pins the files as they are now.
    pub fn accept(&mut self, env: &Env) -> Result<()> {
        let (mut files, pins) =
            (git_files(&self.repo, &self.repo.git.submodules()?, env, true)?, &mut self.pins.copies);
        files.retain(|file| !pins.contains(file));
        files.extend(pins.changed());
        self.edition += u32::from(!files.is_empty());
        files.iter().try_for_each(|file| pins.keep(file))
    }

    pub fn restore(&self) -> Result<Vec<Restored>> {
        self.pins.restore()
    }
}

/// What git reads of `repo` that an agent could turn against it. With `shared`, also outside the repository.
pub(super) fn git_files(repo: &Repo, submodules: &[PathBuf], env: &Env, shared: bool) -> Result<Vec<PathBuf>> {
    let mut files = hooks(&repo.common_dir);
    let mut folders = git_folders(&repo.common_dir);
    folders.push(repo.git_dir.clone());
    // A checkout's `.git` is a git folder, or a file that says where one is.
    for checkout in submodule_checkouts(&repo.root, submodules, env)?.iter().chain([&repo.root]) {
        let link = checkout.join(".git");
        if link.is_dir() { folders.push(link) } else { files.push(link) }
    }
    files.extend(folders.iter().flat_map(|dir| GIT_FILES.map(|name| dir.join(name))));
    let configs = config_files(repo, env)?.into_iter();
    files.extend(configs.filter(|file| shared || file.starts_with(&repo.root) || file.starts_with(&repo.common_dir)));
    Ok(files)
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

/// Where the `submodules` of the checkout at `root` are, and theirs in turn.
fn submodule_checkouts(root: &Path, submodules: &[PathBuf], env: &Env) -> Result<Vec<PathBuf>> {
    let mut checkouts = Vec::new();
    for checkout in submodules.iter().map(|module| root.join(module)) {
        if checkout.join(".git").exists() {
            let its_own = git::Git::new(&checkout, env).with("GIT_DIR", ".git").submodules()?;
            checkouts.extend(submodule_checkouts(&checkout, &its_own, env)?);
        }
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

/// Every hook, and a hooks folder itself when it is a link. Git's samples are none, as it never runs them.
fn hooks(common_dir: &Path) -> Vec<PathBuf> {
    let walk = |dir: PathBuf| WalkDir::new(dir.join("hooks")).follow_root_links(false).into_iter().flatten();
    let files = git_folders(common_dir).into_iter().flat_map(walk).filter(|entry| !entry.file_type().is_dir());
    files.map(walkdir::DirEntry::into_path).filter(|file| file.extension().is_none_or(|it| it != "sample")).collect()
}
