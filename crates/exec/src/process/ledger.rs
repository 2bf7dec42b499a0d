//! The record of running jobs: a file for each, named by its tag, that names the process that runs it and its
//! temporary folder.
//!
//! Nothing is synced: a crash that loses a record ends the processes too.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{fs, io};

use super::tag::{self, Tag};
use crate::sandbox::SCRATCH_PREFIX;

static OWNER: LazyLock<String> = LazyLock::new(|| {
    let pid = std::process::id();
    format!("{pid} {}", tag::birth(pid as i32).unwrap_or_default())
});

/// Notes a job before it starts, so that no instant finds it running unrecorded. Returns the record's path.
pub fn record(ledger: &Path, tag: Tag, scratch: Option<&Path>) -> io::Result<PathBuf> {
    let path = ledger.join(tag.to_string());
    let text = format!("{}\n{}", *OWNER, scratch.and_then(Path::to_str).unwrap_or_default());
    // Most records say the same, and a link costs far less than a new file. So one is kept beside the folder.
    let last = ledger.with_added_extension("last");
    if fs::read_to_string(&last).is_ok_and(|last| last == text) && fs::hard_link(&last, &path).is_ok() {
        return Ok(path);
    }
    fs::write(&path, &text).or_else(|_| fs::create_dir_all(ledger).and_then(|()| fs::write(&path, &text)))?;
    if scratch.is_none() {
        let _ = fs::remove_file(&last);
        let _ = fs::hard_link(&path, &last);
    }
    Ok(path)
}

/// Ends whatever a crashed process left running, by the records in `ledger`. Returns how many it ended, once they
/// are gone. The jobs of a process that still runs are left alone.
pub fn end_orphans(ledger: &Path) -> io::Result<usize> {
    let entries = match fs::read_dir(ledger) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(0),
        entries => entries?,
    };
    let (mut tags, mut folders) = (Vec::new(), Vec::new());
    for entry in entries {
        let entry = entry?;
        let Some(tag) = entry.file_name().to_str().and_then(Tag::parse) else { continue };
        let text = match fs::read_to_string(entry.path()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            text => text.unwrap_or_default(),
        };
        let (owner, scratch) = text.split_once('\n').unwrap_or((&text, ""));
        if !is_alive(owner) {
            tags.push(tag);
            // A damaged record must not be able to name any other folder.
            folders
                .extend(Some(PathBuf::from(scratch)).filter(|path| path.ends_with(format!("{SCRATCH_PREFIX}{tag}"))));
        }
    }
    if tags.is_empty() {
        return Ok(0);
    }
    let ended = tag::sweep(&tags)?;
    for folder in folders {
        let _ = fs::remove_dir_all(folder);
    }
    for tag in tags {
        let _ = fs::remove_file(ledger.join(tag.to_string()));
    }
    Ok(ended)
}

fn is_alive(owner: &str) -> bool {
    let Some((pid, born)) = owner.split_once(' ') else { return false };
    pid.parse().ok().and_then(tag::birth).is_some_and(|birth| birth == born)
}
