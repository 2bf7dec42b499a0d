//! Git's own files in a worker's clone. Its owner may change them while it is idle, and no agent may.

use super::{copies::Copies, pins};
use crate::{Result, git::Repo, model::Restored};
use ralph_exec::Env;
use std::path::{Path, PathBuf};

pub(crate) struct GitGuard {
    pins: Copies,
    repo: Repo,
    dir: PathBuf,
    /// Grows each time that the owner's changes are taken up.
    pub edition: u32,
}

impl GitGuard {
    pub fn take(repo: &Repo, env: &Env, near: &Path) -> Result<Self> {
        let dir = near.join("git-guard");
        super::remove(&dir)?;
        let mut guard = Self { pins: Copies::open(&repo.root, dir.clone())?, repo: repo.clone(), dir, edition: 0 };
        guard.accept(env)?;
        Ok(guard)
    }

    /// Takes the files as they are now to be right.
    pub fn accept(&mut self, env: &Env) -> Result<()> {
        let mut files = pins::git_files(&self.repo, env, true)?;
        files.retain(|file| !self.pins.contains(file));
        files.extend(self.pins.changed());
        self.edition += u32::from(!files.is_empty());
        files.iter().try_for_each(|file| self.pins.keep(file))
    }

    pub fn restore(&self) -> Result<Vec<Restored>> {
        pins::restore_git_files(&self.pins, &self.repo.common_dir, &self.repo.root, &self.dir)
    }
}
