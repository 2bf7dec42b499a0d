//! A copy of the project in which any version of the work can run.

mod environment;
mod files;
mod ignored;

use crate::{Blob, Host, Work, versions::Version};
use files::Folder;
use fs_err as fs;
use ralph_syntax::{Role, role};
use std::{
    collections::{BTreeSet, HashMap},
    ffi::OsString,
    io,
    path::{Path, PathBuf},
    time::SystemTime,
};

const LARGEST_NEW_TEST: u64 = 1 << 20;

pub(crate) struct Scratch {
    checkout: PathBuf,
    copy: Folder,
    /// Lists the files that were last laid, so that they can go when they leave the tree.
    manifest: PathBuf,
    tree: BTreeSet<PathBuf>,
    ignored: Vec<PathBuf>,
    /// The size and time of each file when it was last seen to equal the checkout's.
    seen: HashMap<PathBuf, (u64, SystemTime)>,
    is_prepared: bool,
}

impl Scratch {
    pub fn new(folder: &Path, work: &Work, host: &dyn Host) -> ralph_error::Result<Self> {
        // Some tools and tests take the project's name from its folder.
        let name = work.root.file_name().unwrap_or("project".as_ref());
        let mut tree: BTreeSet<PathBuf> = host.files()?.into_iter().collect();
        tree.extend(work.files.iter().map(|file| file.path.clone()));
        Ok(Self {
            checkout: work.root.to_owned(),
            copy: Folder::new(folder.join("copy").join(name), work.root),
            manifest: folder.join("files.json"),
            tree,
            // Git ends a folder with a slash, which no link can have.
            ignored: host.ignored()?.iter().map(|path| path.components().collect()).collect(),
            seen: HashMap::new(),
            is_prepared: false,
        })
    }

    pub fn root(&self) -> &Path {
        self.copy.root()
    }

    /// The variables that keep a run in the copy away from the checkout's code and build output.
    pub fn environment(&self, work: &Work) -> Vec<(OsString, OsString)> {
        environment::of(work, self.root(), &self.tree)
    }

    /// `command`, with what it says of the checkout and of its build output said of the copy.
    pub fn command(&self, command: &str) -> String {
        environment::command(command, &self.checkout, self.root(), &self.tree)
    }

    /// A shell command that gives the copy a repository of its own, with the checkout's history. The user's own git
    /// settings are left out, since they can define hooks.
    pub fn git_command(&self) -> String {
        let checkout = shlex::try_quote(&self.checkout.to_string_lossy()).unwrap_or_default().into_owned();
        format!(
            "unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE; rm -rf .git ../.clone ../.settings \
             && export GIT_CONFIG_NOSYSTEM=1 GIT_CONFIG_GLOBAL=\"$PWD/../.settings\" \
             && git config --global safe.directory '*' \
             && git clone -q --shared --no-checkout --template= {checkout} ../.clone && mv ../.clone/.git .git \
             && git remote remove origin && git read-tree HEAD \
             && if url=$(git -C {checkout} config remote.origin.url); then \
             git remote add origin \"$url\" && git config remote.origin.pushurl /dev/null; fi"
        )
    }

    /// Makes the copy hold this version. Files that are right already keep their times, so that builds stay warm.
    pub fn lay(&mut self, version: &Version) -> io::Result<()> {
        self.copy.create()?;
        if !self.is_prepared {
            self.remove_former_files()?;
        }
        self.remove_leftovers()?;
        // What goes must go first, for a folder may take the place of a file.
        for (path, _) in version.iter().filter(|(_, blob)| blob.is_none()) {
            self.copy.remove_file(path)?;
        }
        let mut submodules = Vec::new();
        for path in &self.tree {
            match version.get(path) {
                Some(Some(blob)) => self.copy.write(path, blob)?,
                Some(None) => {}
                None if self.seen.get(path).is_some_and(|seen| Some(*seen) == self.copy.stamp(path)) => {}
                None => {
                    match Blob::read(&self.checkout.join(path))? {
                        Some(blob) => self.copy.write(path, &blob)?,
                        None if self.checkout.join(path).is_dir() => submodules.push(path.clone()),
                        None => self.copy.remove_file(path)?,
                    }
                    self.seen.extend(self.copy.stamp(path).map(|stamp| (path.clone(), stamp)));
                }
            }
        }
        if !self.is_prepared {
            for path in &submodules {
                ignored::mirror_submodule(&self.checkout, &self.copy, path)?;
            }
            for path in self.ignored.iter().filter(|path| !self.tree.contains(*path)) {
                ignored::mirror(&self.checkout, &self.copy, path)?;
            }
        }
        self.is_prepared = true;
        Ok(())
    }

    /// The files of tests, and of what they use, that are not as they were when `version` was laid.
    pub fn new_tests(&self, version: &Version) -> io::Result<Vec<(PathBuf, Blob)>> {
        let mut found = Vec::new();
        for entry in self.walk(self.ignored.iter()) {
            let Ok(path) = entry.path().strip_prefix(self.root()) else { continue };
            let is_small = entry.metadata().is_ok_and(|file| file.is_file() && file.len() <= LARGEST_NEW_TEST);
            if !is_small || !matches!(role(path), Role::Test | Role::Support) {
                continue;
            }
            let laid = match version.get(path) {
                Some(blob) => blob.clone(),
                None if self.tree.contains(path) => Blob::read(&self.checkout.join(path))?,
                None => None,
            };
            let now = Blob::read(entry.path())?.filter(|now| Some(now) != laid.as_ref());
            found.extend(now.map(|blob| (path.to_owned(), blob)));
        }
        found.sort_by(|(one, _), (other, _)| one.cmp(other));
        Ok(found)
    }

    /// What is in the copy and is not ignored there, without the paths to `skip`.
    fn walk<'a>(&self, skip: impl Iterator<Item = &'a PathBuf>) -> impl Iterator<Item = ignore::DirEntry> {
        let skipped: BTreeSet<PathBuf> = skip.map(|path| self.root().join(path)).collect();
        let mut walk = ignore::WalkBuilder::new(self.root());
        walk.standard_filters(false).git_ignore(true).require_git(false);
        walk.filter_entry(move |entry| !skipped.contains(entry.path()) && !ignored::is_kept_between_runs(entry.path()));
        walk.build().flatten()
    }

    fn remove_former_files(&self) -> io::Result<()> {
        let former = fs::read(&self.manifest).unwrap_or_default();
        for path in serde_json::from_slice::<Vec<PathBuf>>(&former).unwrap_or_default() {
            if !self.tree.contains(&path) {
                self.copy.remove_file(&path)?;
            }
        }
        let nameable: Vec<&str> = self.tree.iter().filter_map(|path| path.to_str()).collect();
        // A run can write this folder, and may have left a link in the manifest's place.
        let _ = fs::remove_file(&self.manifest);
        fs::write(&self.manifest, serde_json::to_vec(&nameable)?)
    }

    /// Removes what earlier runs wrote and git would not ignore, such as a snapshot of the old code's output.
    fn remove_leftovers(&self) -> io::Result<()> {
        for entry in self.walk(self.ignored.iter().chain(&self.tree)) {
            if let Ok(path) = entry.path().strip_prefix(self.root())
                && entry.file_type().is_some_and(|kind| !kind.is_dir())
            {
                self.copy.remove_file(path)?;
            }
        }
        Ok(())
    }
}
