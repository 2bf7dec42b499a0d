//! The folder of a recording, which serves the next one too if no runner wrote to it.

use ralph_error::Result;
use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::Path,
    sync::{Mutex, PoisonError},
};
use tempfile::TempDir;

const REQUEST: &str = "request.json";

/// Many checks start no test runner, and for those a new folder is a good part of what recording costs.
#[derive(Debug, Default)]
pub(crate) struct Spare(Mutex<Option<TempDir>>);

impl Spare {
    /// A folder in `parent` that holds nothing but this request.
    pub fn take(&self, parent: &Path, request: &str) -> Result<TempDir> {
        let fits = |folder: &TempDir| {
            let (path, file) = (folder.path(), folder.path().join(REQUEST));
            path.parent() == Some(parent)
                && path.symlink_metadata().is_ok_and(|it| it.is_dir())
                && file.symlink_metadata().is_ok_and(|it| it.is_file())
                && crate::entries(path, "").len() == 1
                && crate::read(&file) == request
        };
        if let Some(folder) = self.0.lock().unwrap_or_else(PoisonError::into_inner).take().filter(fits) {
            return Ok(folder);
        }
        // The hooks note their environment, so no other user may read the folder.
        let private = fs::Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("tests").permissions(private).tempdir_in(parent)?;
        fs::write(folder.path().join(REQUEST), request)?;
        Ok(folder)
    }

    pub fn keep(&self, folder: TempDir) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(folder);
    }
}
