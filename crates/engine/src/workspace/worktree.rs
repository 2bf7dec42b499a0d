//! A checkout of the loop's own, so that the user can keep working in theirs.

use super::{
    files::{self, changed_at},
    handover::Handover,
    kinds,
    last_run::LastRun,
};
use crate::{
    Error, Result, dirs,
    git::{self, Repo},
    journal::{Loop, Recorder},
    text,
};
use fs_err as fs;
use ralph_exec::Env;
use std::path::{Path, PathBuf};

/// A file in the loop's folder that is written once the worktree is set up.
pub(crate) const READY: &str = "worktree-ready";

/// Outside the repository: inside it, build tools would find the user's project above the worktree.
pub(crate) fn place_for(of: &Loop, env: &Env) -> Result<PathBuf> {
    let dir = folder_for(&of.checkout, env)?;
    fs::create_dir_all(&dir)?;
    Ok(fs::canonicalize(dir)?.join(name_for(of)))
}

/// The loop's worktree, if it has one there. This needs no record of it, and makes nothing.
pub(crate) fn find(of: &Loop, env: &Env) -> Option<PathBuf> {
    Some(folder_for(&of.checkout, env).ok()?.canonicalize().ok()?.join(name_for(of))).filter(|path| path.exists())
}

fn name_for(of: &Loop) -> String {
    format!("{}-{}", of.id, text::slug(&of.name))
}

fn folder_for(checkout: &Path, env: &Env) -> Result<PathBuf> {
    Ok(dirs::user_state_dir(env)?.join("worktrees").join(dirs::folder_name(checkout)))
}

/// Removes every worktree that was made for this checkout, even one that no loop remembers.
pub(crate) fn remove_all(repo: &Repo, env: &Env) -> Result<()> {
    let Some(dir) = folder_for(&repo.root, env).ok().and_then(|dir| dir.canonicalize().ok()) else { return Ok(()) };
    fs::read_dir(&dir)?.try_for_each(|entry| remove(repo, &entry?.path()))?;
    Ok(fs::remove_dir(dir)?)
}

/// Checks `branch` out at `path`, in place of whatever is there. A new branch starts at the user's HEAD.
pub(crate) fn add(repo: &Repo, path: &Path, branch: &str) -> Result<()> {
    if repo.head()?.is_none() {
        return Err(Error::new(
            "--worktree needs a commit to start from",
            "Make a first commit, or leave the flag out.",
        ));
    }
    remove(repo, path)?;
    let path = path.to_string_lossy();
    let from: &[&str] = if repo.knows_branch(branch)? { &[&path, branch] } else { &["-b", branch, &path, "HEAD"] };
    repo.git.bytes(&[&["worktree", "add", "--quiet"], from].concat()).map(drop).map_err(|error| {
        Error::new(error.cause, format!("If {branch} is checked out elsewhere, switch away from it or give --branch."))
    })
}

/// Adds a job's worktree without its files, so that the jobs can check theirs out in parallel.
pub(crate) fn add_empty(repo: &Repo, path: &Path, commit: &str) -> Result<()> {
    let add = ["worktree", "add", "--quiet", "--force", "--detach", "--no-checkout", &path.to_string_lossy(), commit];
    files::remove(path)?;
    repo.git.bytes(&add).map(drop)
}

/// Refuses to give up a worktree in which the user has left something while the loop was stopped.
pub(crate) fn check_disposable(repo: &Repo, recorder: &Recorder) -> Result<()> {
    let (set_up, stopped) = (changed_at(&recorder.dir.join(READY)), changed_at(&Handover::file(&recorder.dir)));
    let Some(last) = LastRun::read(repo, recorder)? else { return Ok(()) };
    let is_the_users = |path: &PathBuf| {
        let is_the_loops = last.left(path) || last.handover.own.is_aside(path) || kinds::is_litter(path);
        changed_at(&repo.root.join(path)) > if is_the_loops { stopped } else { set_up }
    };
    let status = repo.git.bytes(&["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"])?;
    let paths = git::fields(&status).filter_map(|entry| entry.get(3..)).map(git::path);
    match text::some_of(paths.filter(is_the_users).map(|path| path.display().to_string())) {
        files if files.is_empty() => Ok(()),
        files => Err(Error::new(
            format!("the worktree {} is kept, as it has files of yours: {files}", repo.root.display()),
            "Move, commit or delete them, then try again.",
        )),
    }
}

pub(crate) fn remove(repo: &Repo, path: &Path) -> Result<()> {
    files::remove(path)?;
    // Git refuses when it never knew the path, which leaves nothing to do.
    repo.git.ask(&["worktree", "remove", "--force", "--force", &path.to_string_lossy()]).map(drop)
}
