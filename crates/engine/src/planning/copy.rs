//! A throwaway copy of the project as it is today, uncommitted work and installed dependencies included.
//!
//! The planner and the checks that it writes run there, so nothing that they do has to be undone in the user's files.

use crate::{
    Error, Result,
    calls::Host,
    git::{self, Git, Repo},
    journal::Store,
    model::Ending,
};
use fs_err as fs;
use ralph_exec::{Env, Policy};
use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};
use tempfile::TempDir;
use walkdir::{DirEntry, WalkDir};

/// The most that is copied of one ignored file or folder, and of the whole project.
const LARGEST_IGNORED: u64 = 1 << 30;
const LARGEST_PROJECT: u64 = 4 << 30;
/// Counted for every file, so that a bound on size is one on their number too.
const BLOCK: u64 = 4096;
/// The commit of the copy as it was made.
const TODAY: &str = "refs/ralph/today";

pub(super) struct ScratchCopy {
    /// Its git folder is outside it, and read-only in the sandbox.
    pub repo: Repo,
    original: PathBuf,
    _folder: TempDir,
}

impl ScratchCopy {
    /// An empty one, which [`Self::fill`] completes.
    pub fn new(original: &Path, env: &Env) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("ralph-plan-").tempdir()?;
        let top = fs::canonicalize(folder.path())?;
        // Some build tools take the project's name from its folder.
        let root = top.join("files").join(original.file_name().unwrap_or("project".as_ref()));
        fs::create_dir_all(&root)?;
        let git_dir = format!("--separate-git-dir={}", top.join("git").display());
        Git::new(&root, env).bytes(&["init", "--quiet", "--template=", &git_dir])?;
        Ok(Self { repo: Repo::require(&root, env)?, original: original.to_owned(), _folder: folder })
    }

    pub fn root(&self) -> &Path {
        &self.repo.root
    }

    /// Virtual environments and agents' scripts name the original by its path, so it stays readable even under /tmp.
    pub fn policy(&self, env: &Env) -> Result<Policy> {
        let readable = vec![self.repo.common_dir.clone(), self.original.clone()];
        let journals = [Some(self.repo.clone()), Repo::find(&self.original, env)?].into_iter().flatten();
        let hide = journals.map(|repo| Store::of(&repo).dir().to_owned()).collect();
        Ok(Policy { write: readable.clone(), read_only: readable, hide, ..Policy::default() })
    }

    /// Returns the ignored paths that were too large to copy.
    pub fn fill(&self, host: &Host) -> Result<Vec<PathBuf>, Ending> {
        let too_large = self.large_ignored(&host.env)?;
        if self.is_larger(&self.original, &too_large, LARGEST_PROJECT) {
            return Err(Error::new(
                format!("{} holds over 4 GB, which is too much to copy for the planner", self.original.display()),
                "Run this in the project's own folder, and have git ignore its large data.",
            )
            .into());
        }
        for entry in self.entries(&self.original, &too_large) {
            host.control.go_on()?;
            let (from, to) = (entry.path(), self.root().join(self.inside(entry.path())));
            let copied = match entry.file_type() {
                kind if kind.is_dir() => fs::create_dir_all(to),
                kind if kind.is_file() => fs::copy(from, to).map(drop),
                kind if kind.is_symlink() => fs::read_link(from)
                    .map(|link| link.strip_prefix(&self.original).map_or(link.clone(), |rest| self.root().join(rest)))
                    .and_then(|link| fs::os::unix::fs::symlink(link, to)),
                _ => Ok(()),
            };
            // What the user cannot read, or has just deleted, no check could read either.
            let is_absent = |kind| matches!(kind, std::io::ErrorKind::PermissionDenied | std::io::ErrorKind::NotFound);
            copied.or_else(|error| if is_absent(error.kind()) { Ok(()) } else { Err(error) })?;
        }
        let git = self.repo.git.with("GIT_AUTHOR_NAME", "Ralph").with("GIT_AUTHOR_EMAIL", "ralph@localhost");
        let git = git.with("GIT_COMMITTER_NAME", "Ralph").with("GIT_COMMITTER_EMAIL", "ralph@localhost");
        git.bytes(&["add", "--all"])?;
        let commit = git.text(&["commit-tree", "--no-gpg-sign", "-m", "Today", &git.text(&["write-tree"])?])?;
        git.bytes(&["update-ref", "HEAD", &commit])?;
        git.bytes(&["update-ref", TODAY, &commit])?;
        Ok(too_large.iter().map(|path| self.inside(path).to_owned()).collect())
    }

    /// Undoes what was written to files that git does not ignore. Build output stays, for the next check's sake.
    pub fn reset(&self) -> Result<()> {
        self.repo.git.bytes(&["reset", "--quiet", "--hard", TODAY])?;
        self.repo.git.bytes(&["clean", "-ffdq"]).map(drop)
    }

    fn inside<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(&self.original).unwrap_or(path)
    }

    fn large_ignored(&self, env: &Env) -> Result<HashSet<PathBuf>> {
        let Some(repo) = Repo::find(&self.original, env)? else { return Ok(HashSet::new()) };
        let listed =
            repo.git.bytes(&["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"])?;
        let ignored = git::fields(&listed).map(|path| self.original.join(git::path(path)));
        Ok(ignored.filter(|path| self.is_larger(path, &HashSet::new(), LARGEST_IGNORED)).collect())
    }

    fn is_larger(&self, top: &Path, without: &HashSet<PathBuf>, limit: u64) -> bool {
        let mut size = 0;
        self.entries(top, without).any(|entry| {
            size += BLOCK + entry.metadata().map_or(0, |file| file.len());
            size > limit
        })
    }

    fn entries(&self, top: &Path, without: &HashSet<PathBuf>) -> impl Iterator<Item = DirEntry> {
        let is_wanted = move |entry: &DirEntry| {
            let has = |name| entry.file_type().is_dir() && entry.path().join(name).exists();
            // A cache says that it can be made again. Some virtual environments say so too, and are not.
            let is_cache = has("CACHEDIR.TAG") && !has("pyvenv.cfg");
            let is_this_copy = self.repo.common_dir.parent() == Some(entry.path());
            entry.file_name() != ".git" && !is_cache && !is_this_copy && !without.contains(entry.path())
        };
        WalkDir::new(top).follow_root_links(false).into_iter().filter_entry(is_wanted).flatten()
    }
}
