//! Writing the files that other programs read while a loop runs.

use crate::Result;
use std::{io::Write, os::unix::fs::PermissionsExt, path::Path};

/// Replaces a file in one step. A reader sees the old file or the new one, and never a part.
pub fn write_whole(path: &Path, text: &str) -> Result<()> {
    if fs_err::read_to_string(path).is_ok_and(|old| old == text) {
        return Ok(());
    }
    let folder = path.parent().unwrap_or(path);
    fs_err::create_dir_all(folder)?;
    let permissions = path.metadata().map_or_else(|_| PermissionsExt::from_mode(0o666), |old| old.permissions());
    let mut file = tempfile::Builder::new().permissions(permissions).tempfile_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.persist(path).map_err(std::io::Error::from)?;
    Ok(())
}
