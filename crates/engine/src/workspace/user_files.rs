//! The user's uncommitted files. They stay out of the work until the agent touches one, and can always be had back.

use super::{context::Context, copies::Copies};
use crate::{Result, model::Restored, text};
use std::{
    fs::File,
    path::{Path, PathBuf},
    sync::Arc,
};

/// A larger file is left alone like an ignored one: never committed, and not restored.
pub(super) const LARGEST_COPY: u64 = 100 << 20;
const ALL_COPIES: u64 = 1 << 30;

pub(super) struct UserFiles {
    ctx: Arc<Context>,
    copies: Copies,
}

impl UserFiles {
    pub fn open(ctx: &Arc<Context>) -> Result<Self> {
        Ok(Self { ctx: ctx.clone(), copies: Copies::open(&ctx.repo.root, ctx.dir.join("user-files"))? })
    }

    /// The files as the user had them.
    pub fn originals(&self) -> &Copies {
        &self.copies
    }

    pub fn is_empty(&self) -> bool {
        self.copies.paths().next().is_none()
    }

    pub fn contains(&self, path: &Path) -> bool {
        self.copies.contains(path)
    }

    /// Whether `path` is one of the user's files, and as they had it.
    pub fn is_untouched(&self, path: &Path) -> bool {
        self.contains(path) && !self.copies.differs(path)
    }

    /// Copies the files, smallest first, as far as the limits allow. Returns those that it could not copy.
    pub fn keep(&mut self, paths: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
        let size = |path: &PathBuf| self.ctx.in_checkout(path).symlink_metadata().map_or(0, |file| file.len());
        let mut sized: Vec<(u64, PathBuf)> = paths.into_iter().map(|path| (size(&path), path)).collect();
        sized.sort();
        let (mut total, mut uncopied) = (0, Vec::new());
        for (size, path) in sized {
            total += size;
            let place = self.ctx.in_checkout(&path);
            let unreadable = place.is_file() && File::open(place).is_err();
            if size > LARGEST_COPY || total > ALL_COPIES || unreadable {
                uncopied.push(path);
            } else {
                self.copies.keep(&path)?;
            }
        }
        if !uncopied.is_empty() {
            let files = text::some_of(uncopied.iter().map(|path| path.display()));
            self.ctx
                .recorder
                .warn(format!("These untracked files are too large to back up, or unreadable: {files}."))?;
        }
        self.copies.save().map(|()| uncopied)
    }

    /// Makes one more file the user's if it is small enough to copy, and says whether it was.
    pub fn adopt(&mut self, path: &Path) -> Result<bool> {
        let file = File::open(self.ctx.in_checkout(path)).and_then(|file| file.metadata());
        if !file.is_ok_and(|file| file.len() <= LARGEST_COPY) {
            return Ok(false);
        }
        self.copies.keep(path)?;
        self.copies.save().map(|()| true)
    }

    pub fn restore(&self, path: &Path) -> Result<Restored> {
        let restored = self.ctx.back_up(path)?;
        self.copies.restore(path).map(|()| restored)
    }

    /// Stops treating these paths as the user's.
    pub fn release(&mut self, paths: &[PathBuf]) -> Result<()> {
        let holds_any = paths.iter().any(|path| self.contains(path));
        paths.iter().for_each(|path| self.copies.forget(path));
        if holds_any { self.copies.save() } else { Ok(()) }
    }

    pub fn retain(&mut self, keep: impl Fn(&Path) -> bool) -> Result<()> {
        self.copies.retain(keep);
        self.copies.save()
    }

    /// A digest that changes whenever one of the files is copied anew.
    pub fn digest(&self) -> String {
        let files = self.copies.paths().filter(|path| !self.ctx.own.is_aside(path));
        text::digest(files.map(|path| format!("{path:?} {:?}", self.copies.version(path))))
    }
}
