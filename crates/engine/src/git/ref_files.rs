//! Refs as git's plain files. Each answer is `None` when anything is out of the ordinary: then ask git.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{ErrorKind, Write},
    path::Path,
};
use tempfile::TempPath;
use walkdir::WalkDir;

/// The refs that are one of `prefixes` or under one, and what they point at.
pub(crate) fn list(common_dir: &Path, prefixes: &[&str]) -> Option<BTreeMap<String, String>> {
    if common_dir.join("reftable").exists() || !prefixes.iter().all(|prefix| is_plain_name(prefix)) {
        return None;
    }
    let mut refs = BTreeMap::new();
    // Loose refs come first, as git packs a ref before it deletes the file.
    for prefix in prefixes {
        for entry in WalkDir::new(common_dir.join(prefix)).follow_root_links(false) {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => {}
                Ok(entry) => {
                    let name = entry.path().strip_prefix(common_dir).ok()?.to_str().filter(|name| is_plain_name(name));
                    refs.insert(name?.to_owned(), id(&read(entry.path())?)?);
                }
                Err(error) if error.depth() == 0 && error.io_error()?.kind() == ErrorKind::NotFound => {}
                Err(_) => return None,
            }
        }
    }
    let packed = common_dir.join("packed-refs");
    let packed = if packed.exists() { read(&packed)? } else { String::new() };
    for line in packed.lines().filter(|line| !line.starts_with(['#', '^'])) {
        let (target, name) = line.split_once(' ')?;
        let is_under = |prefix: &&str| name.strip_prefix(prefix).is_some_and(|r| r.is_empty() || r.starts_with('/'));
        if prefixes.iter().any(is_under) {
            refs.entry(name.to_owned()).or_insert(id(target)?);
        }
    }
    Some(refs)
}

/// The branch that HEAD names, unless it is detached, and its commit.
pub(crate) fn head(git_dir: &Path, common_dir: &Path) -> Option<(Option<String>, String)> {
    let head = read(&git_dir.join("HEAD"))?;
    let Some(name) = head.strip_prefix("ref: ").map(str::trim_end) else { return Some((None, id(&head)?)) };
    Some((Some(name.strip_prefix("refs/heads/")?.to_owned()), list(common_dir, &[name])?.remove(name)?))
}

/// As `git update-ref`, under the same locks, for the branch that HEAD names. `entry` is the reflog's, after the ids.
pub(crate) fn advance(
    git_dir: &Path,
    common_dir: &Path,
    branch: &str,
    [from, to]: [&str; 2],
    entry: &str,
) -> Option<()> {
    let name = Some(format!("refs/heads/{branch}")).filter(|name| is_plain_name(name))?;
    // Settings decide whether a ref gets a reflog, so a missing one is left to git.
    let open_log =
        |log: &Path| log.symlink_metadata().ok()?.is_file().then(|| File::options().append(true).open(log).ok())?;
    let logs = [open_log(&common_dir.join("logs").join(&name))?, open_log(&git_dir.join("logs/HEAD"))?];
    let (mut draft, branch_lock) = lock(&common_dir.join(&name))?;
    let _head_lock = lock(&git_dir.join("HEAD"))?;
    if head(git_dir, common_dir)? != (Some(branch.to_owned()), from.to_owned()) {
        return None;
    }
    draft.write_all(format!("{to}\n").as_bytes()).ok()?;
    let line = format!("{from} {to} {entry}\n");
    logs.iter().try_for_each(|mut log| log.write_all(line.as_bytes())).ok()?;
    branch_lock.persist(common_dir.join(name)).ok()
}

/// As `git update-ref`, for a ref that has no reflog.
pub(crate) fn set(common_dir: &Path, name: &str, id: &str) -> Option<()> {
    let file = Some(common_dir.join(name)).filter(|_| is_plain_name(name) && !common_dir.join("reftable").exists())?;
    fs::create_dir_all(file.parent()?).ok()?;
    let (mut draft, held) = lock(&file)?;
    draft.write_all(format!("{id}\n").as_bytes()).ok()?;
    held.persist(file).ok()
}

/// Takes git's lock on `file`. It is given up when its path is dropped.
fn lock(file: &Path) -> Option<(File, TempPath)> {
    let path = file.with_added_extension("lock");
    Some((File::create_new(&path).ok()?, TempPath::try_from_path(path).ok()?))
}

/// A link means something else to git, and a pipe would never end.
fn read(path: &Path) -> Option<String> {
    path.symlink_metadata().ok()?.is_file().then(|| fs::read_to_string(path).ok())?
}

fn id(text: &str) -> Option<String> {
    let id = text.trim_end();
    let is_id = matches!(id.len(), 40 | 64) && id.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    (is_id && id.bytes().any(|byte| byte != b'0')).then(|| id.to_owned())
}

/// Stricter than git, so that no name is taken that git would pass over, such as that of a lock.
fn is_plain_name(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/-_.+#".contains(&byte))
        && !["..", "/.", ".lock"].iter().any(|odd| name.contains(odd))
        && !name.ends_with('.')
}
