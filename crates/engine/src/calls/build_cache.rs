//! Giving a worktree a build cache of its own, which starts warm where that costs no room.
//!
//! Cargo names its output after a path from the workspace's root, and goes by the times of files. So in one build folder
//! it would take a checkout's build for that of any other whose files are older. The caches of Go, npm and uv go by
//! content, and are simply shared.

use crate::{Result, text::pattern};
use fs_err as fs;
use ralph_exec::{Env, Place};
use regex::Regex;
use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
    sync::LazyLock,
    time::{Duration, SystemTime},
};
use walkdir::WalkDir;

/// A worktree has this in place of a build folder that the user has set for all their checkouts. It ignores itself.
const OWN: &str = ".ralph-build";
const VARIABLES: [&str; 3] = ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"];

/// Keeps the builds of the new checkout at `root`, whose tracked files are `files`, apart from the user's.
pub(crate) fn keep_apart(root: &Path, files: &[PathBuf], checkout: &Path, env: &Env) -> Result<()> {
    if manifests(files).next().is_some() && is_shared(checkout, env) {
        fs::create_dir_all(root.join(OWN))?;
        fs::write(root.join(OWN).join(".gitignore"), "*\n")?;
    }
    Ok(())
}

/// Starts the new worktree at `root` with what the user has built of its dependencies.
pub(crate) fn warm(root: &Path, files: &[PathBuf], checkout: &Path) -> Result<()> {
    for target in manifests(files).map(|manifest| manifest.with_file_name("target")) {
        let (from, to) = (checkout.join(&target), root.join(&target));
        // On a file system that has no reflinks the first file fails, and the build starts cold.
        if from.join("CACHEDIR.TAG").exists() && !to.exists() && reflink_all(&from, &to, before_files_of(root)).is_err()
        {
            crate::workspace::remove(&to)?;
        }
    }
    Ok(())
}

fn manifests(files: &[PathBuf]) -> impl Iterator<Item = &PathBuf> {
    files.iter().filter(|file| file.ends_with("Cargo.toml"))
}

/// Has cargo build in the place's own folder, if [`keep_apart`] made one.
pub(super) fn redirect(place: &mut Place) {
    if place.dir.join(OWN).is_dir() {
        VARIABLES.iter().for_each(|name| place.env.set(name, place.dir.join(OWN).join("target")));
    }
}

/// Whether the user has cargo build in one folder, wherever the project is.
fn is_shared(checkout: &Path, env: &Env) -> bool {
    static SETTING: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^\s*(build\.)?(target|build)-dir\s*="));
    let home = env.get("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env.home()?.join(".cargo")));
    let settings = home.and_then(|home| std::fs::read_to_string(home.join("config.toml")).ok());
    let mut named = VARIABLES.iter().filter_map(|name| env.get(name)).map(Path::new);
    named.any(|folder| folder.is_absolute() && folder != checkout.join("target"))
        || settings.is_some_and(|settings| SETTING.is_match(&settings))
}

/// A time before every file of the worktree at `root`, and after those of the packages that it has downloaded.
pub(super) fn before_files_of(root: &Path) -> SystemTime {
    let made = root.metadata().and_then(|folder| folder.created());
    made.map_or(SystemTime::UNIX_EPOCH, |made| made - Duration::from_secs(2))
}

/// Gives `copy` the time of `original`, or `latest` if that is earlier. What was built from other sources is then stale.
pub(super) fn date_back(original: &Path, copy: &Path, latest: SystemTime) -> io::Result<()> {
    let original = original.symlink_metadata()?;
    if original.is_file() { File::open(copy)?.set_modified(original.modified()?.min(latest)) } else { Ok(()) }
}

fn reflink_all(from: &Path, to: &Path, latest: SystemTime) -> io::Result<()> {
    // By name, the lock of each profile comes before what it guards. A build that is under way has half-written files.
    let (mut locks, walk) = (Vec::new(), WalkDir::new(from).sort_by_file_name().into_iter());
    for entry in walk.filter_entry(|entry| entry.file_name() != "incremental") {
        let entry = entry?;
        let copy = to.join(entry.path().strip_prefix(from).unwrap_or(entry.path()));
        if entry.file_type().is_dir() {
            fs::create_dir_all(copy)?;
        } else if entry.file_name() == ".cargo-lock" {
            let lock = File::open(entry.path())?;
            lock.try_lock_shared()?;
            locks.push(lock);
        } else if entry.file_type().is_symlink() {
            crate::workspace::duplicate(entry.path(), &copy)?;
        } else {
            reflink_copy::reflink(entry.path(), &copy)?;
            date_back(entry.path(), &copy, latest)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_build_folder_in_cargos_own_settings_is_shared() {
        let home = tempfile::tempdir().expect("a folder");
        let mut env: Env = Env::current().iter().filter(|(name, _)| *name == "PATH").collect();
        env.set("CARGO_HOME", home.path());
        for (settings, shared) in [
            ("[build]\ntarget-dir = '/builds'", true),
            ("build.build-dir = '/builds'", true),
            ("[build]\n# target-dir = '/builds'\njobs = 2", false),
        ] {
            fs::write(home.path().join("config.toml"), settings).expect("a file");
            assert_eq!(is_shared(Path::new("/project"), &env), shared, "{settings}");
        }
    }
}
