//! What every part of a workspace needs and none of them changes.

use super::{files, kinds, own_files::OwnFiles};
use crate::{
    Result,
    git::{self, Objects, PlainFiles, Repo},
    journal::Recorder,
    model::{Event, Kept, Restored},
    text,
};
use fs_err::os::unix::fs::OpenOptionsExt;
use std::{
    io::Write,
    path::{Path, PathBuf},
    sync::Arc,
};

/// The folder, in a loop's own, of the plain copies of what was taken out of the checkout.
pub(crate) const BACKUPS: &str = "put-back";

pub(super) struct Context {
    pub repo: Repo,
    pub recorder: Arc<Recorder>,
    pub own: OwnFiles,
    /// Without these, the repository's settings leave its objects, or its files, to git.
    pub objects: Option<Objects>,
    pub plain_files: Option<PlainFiles>,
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

    /// Records that something which may be the user's was taken away.
    pub fn kept(&self, kept: Kept) -> Result<()> {
        self.recorder.record(Event::WorkKept(kept))
    }

    /// Keeps a plain copy of the file at `path`, which is about to be taken away. `why` follows its name.
    pub fn keep_copy(&self, path: &Path, why: &str) -> Result<()> {
        let Some(copy) = self.back_up(path)?.kept else { return Ok(()) };
        self.kept(Kept::as_copy(format!("{}, {why}", path.display()), &copy, path))
    }

    /// The same for a folder that may be large, which is moved and not copied.
    pub fn keep_moved(&self, path: &Path, why: &str) -> Result<()> {
        let copy = backup_path(path, &self.dir);
        files::relocate(&self.in_checkout(path), &copy)?;
        self.kept(Kept::as_copy(format!("{}, {why}", path.display()), &copy, path))
    }

    /// The same for a version that is not in the files.
    pub fn keep_content(&self, path: &Path, content: &[u8], why: &str) -> Result<()> {
        let copy = backup_path(path, &self.dir);
        fs_err::create_dir_all(copy.with_file_name(""))?;
        fs_err::OpenOptions::new().write(true).create_new(true).mode(0o600).open(&copy)?.write_all(content)?;
        self.kept(Kept::as_copy(format!("{}, {why}", path.display()), &copy, path))
    }

    /// Keeps a commit that a ref is about to leave for `back_to`, and returns a name for it. No ref may lead to a new
    /// secret, so such a commit is left to the reflog.
    pub fn keep_commit(&self, label: &str, commit: &str, back_to: Option<&str>) -> Result<String> {
        let ask = ["log", "--format=", "--name-only", "-z", "--no-renames", "--diff-filter=A", commit, "--not"];
        let added = self.repo.git.bytes(&ask.into_iter().chain(back_to).chain(["--"]).collect::<Vec<_>>())?;
        match git::fields(&added).any(|path| kinds::is_secret(&self.in_checkout(git::path(path)))) {
            true => Ok(commit.to_owned()),
            false => self.set_ref(&format!("{label}-{commit:.8}"), commit),
        }
    }

    /// How the user calls git on this project.
    pub fn git_command(&self) -> String {
        match self.repo.stand_in {
            true => format!("git --git-dir {} --work-tree .", text::quoted(&self.repo.git_dir)),
            false => "git".to_owned(),
        }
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
    dir.with_file_name(BACKUPS).join(moment).join(&*path.file_name().unwrap_or_default().to_string_lossy())
}
