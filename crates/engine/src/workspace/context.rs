//! What every part of a workspace needs and none of them changes.

use super::{files, own_files::OwnFiles};
use crate::{
    Result,
    git::Repo,
    journal::Recorder,
    model::{Event, Restored},
};
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

pub(super) struct Context {
    pub repo: Repo,
    pub recorder: Arc<Recorder>,
    pub own: OwnFiles,
    /// Where the workspace keeps its state.
    pub dir: PathBuf,
    /// Time has passed since a crash, in which the user may have done anything.
    pub recovering: bool,
}

impl Context {
    pub fn in_checkout(&self, path: impl AsRef<Path>) -> PathBuf {
        self.repo.root.join(path)
    }

    /// Keeps a copy of what is at `path`, which is about to be overwritten.
    pub fn back_up(&self, path: &Path) -> Result<Restored> {
        Ok(Restored { is_plan: path == self.own.plan, ..back_up(path, &self.repo.root, &self.dir)? })
    }

    /// Records that these files were put back.
    pub fn report(&self, files: Vec<Restored>) -> Result<()> {
        if files.is_empty() { Ok(()) } else { self.recorder.record(Event::FilesRestored { files }) }
    }

    /// Points a ref of the loop's own at `object`, which keeps `git gc` away from it. Returns the ref.
    pub fn set_ref(&self, label: &str, object: &str) -> Result<String> {
        let name = crate::model::own_ref(&self.recorder.of.name, label);
        self.repo.git.bytes(&["update-ref", &name, object]).map(|_| name)
    }
}

pub(super) fn workspace_dir(loop_dir: &Path) -> PathBuf {
    loop_dir.join("workspace")
}

pub(super) fn back_up(path: &Path, root: &Path, dir: &Path) -> Result<Restored> {
    let place = root.join(path);
    let kept = place.symlink_metadata().is_ok().then(|| backup_path(path, dir));
    if let Some(kept) = &kept {
        files::duplicate(&place, kept)?;
    }
    Ok(Restored { path: path.strip_prefix(root).unwrap_or(path).to_string_lossy().into_owned(), kept, is_plan: false })
}

/// A new place beside `dir` for a backup of `path`.
pub(super) fn backup_path(path: &Path, dir: &Path) -> PathBuf {
    let moment = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S%.6f").to_string();
    dir.with_file_name("put-back").join(moment).join(&*path.file_name().unwrap_or_default().to_string_lossy())
}
