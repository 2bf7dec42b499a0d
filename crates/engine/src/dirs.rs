//! The user's state folder, where Ralph keeps what belongs to no repository's git folder.

use crate::{Error, Result, text};
use ralph_exec::Env;
use std::{
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

/// Where Ralph keeps what belongs to no repository's git folder.
pub fn user_state_dir(env: &Env) -> Result<PathBuf> {
    let state = env.get("XDG_STATE_HOME").map(PathBuf::from).or_else(|| Some(env.home()?.join(".local/state")));
    let unset =
        || Error::new("neither HOME nor XDG_STATE_HOME is set", "Set one, so that Ralph has a place for its state.");
    Ok(state.ok_or_else(unset)?.join("ralph"))
}

/// A file name that stands for `dir` and no other folder.
pub(crate) fn folder_name(dir: &Path) -> String {
    let name = text::slug(&dir.file_name().unwrap_or_default().to_string_lossy());
    format!("{name}-{}", &text::digest([dir.as_os_str().as_bytes()])[..8])
}

/// Where the loops of `dir` are kept when it is in no repository.
pub(crate) fn store_for_folder(dir: &Path, env: &Env) -> Result<PathBuf> {
    Ok(user_state_dir(env)?.join("folders").join(folder_name(dir)))
}
