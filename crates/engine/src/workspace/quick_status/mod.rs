//! What `git status` would say, found without starting git. With anything out of the ordinary there is no answer.
//!
//! It goes by git's own rule: a file is unchanged if it has the times that the index noted, and the index is younger
//! than those. Any other tracked file is read.

use super::{
    folders::{self, Folders, Listing, lock},
    status::Status,
    unchanged::Moment,
};
use crate::git::{self, Entry, IgnoreRules, Index, PlainFiles, Repo, Settings};
use rustix::fs::{AtFlags, statat};
use std::{
    collections::{HashMap, HashSet},
    fs::{self, File},
    io::Read,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

/// Up to this many files are read here, plus 1% of those in the index. More are left to git, which notes their times
/// too, so that they need not be read again.
const MOST_TO_READ: usize = 100;

pub(super) struct QuickStatus {
    repo: Repo,
    files: PlainFiles,
    rules: Mutex<IgnoreRules>,
    /// The entries whose files were read, found unchanged, and old enough by then for their times to be trusted since.
    confirmed: Mutex<HashSet<Vec<u8>>>,
}

/// One pass over the folders that have tracked files.
struct Comparison<'a> {
    folders: &'a Folders,
    began: Moment,
    /// When the index was written.
    noted_at: (i64, i64),
    deleted: Mutex<Vec<Entry<'a>>>,
    /// The tracked files that their times do not show to be unchanged, each with whether they could from now on.
    to_read: Mutex<Vec<(Entry<'a>, bool)>>,
    /// The files and whole folders that the index does not have.
    others: Mutex<Vec<PathBuf>>,
}

/// A folder, and the entries at and below it. Their names in it start at `offset`.
struct Tracked<'a> {
    path: PathBuf,
    entries: &'a [Entry<'a>],
    offset: usize,
}

impl QuickStatus {
    pub fn of(repo: &Repo, files: PlainFiles, settings: &Settings) -> Option<Self> {
        let rules = IgnoreRules::of(repo, settings)?;
        Some(Self { repo: repo.clone(), files, rules: Mutex::new(rules), confirmed: Mutex::default() })
    }

    pub fn read(&self, index: &Path, folders: &Folders, began: Moment) -> Option<Status> {
        let Repo { root, git_dir, common_dir, .. } = &self.repo;
        let (branch, head) = git::ref_files::head(git_dir, common_dir)?;
        let (mut file, mut bytes) = (File::open(index).ok()?, Vec::new());
        let noted_at = file.metadata().map(|about| (about.mtime(), about.mtime_nsec())).ok()?;
        file.read_to_end(&mut bytes).ok()?;
        let index = Index::parse(&bytes)?;
        let entries = index.plain_entries()?;

        let (deleted, to_read, others) = Default::default();
        let found = Comparison { folders, began, noted_at, deleted, to_read, others };
        let is_whole =
            folders::walk(Tracked { path: root.clone(), entries, offset: 0 }, |folder| found.look_in(&folder));
        let to_read = found.to_read.into_inner().ok().filter(|_| is_whole)?;
        if to_read.len() > MOST_TO_READ + entries.len() / 100 {
            lock(&self.confirmed).clear();
            return None;
        }
        let mut changed = found.deleted.into_inner().ok()?;
        let mut confirmed = lock(&self.confirmed);
        for (entry, is_settled) in to_read {
            if is_settled && confirmed.contains(entry.as_bytes()) {
                continue;
            }
            match self.files.matches(&entry, &index)? {
                true => confirmed.extend(is_settled.then(|| entry.as_bytes().to_vec())),
                false => changed.push(entry),
            }
        }
        let changed = changed.iter().map(|entry| git::path(entry.path)).collect();
        let mut status = Status { began: Some(began), branch, head: Some(head), changed, ..Status::default() };
        self.sort_others(found.others.into_inner().ok()?, &mut status)?;
        for paths in [&mut status.changed, &mut status.untracked, &mut status.ignored] {
            paths.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        }
        Some(status)
    }

    fn sort_others(&self, mut others: Vec<PathBuf>, status: &mut Status) -> Option<()> {
        let (root, mut rules) = (&self.repo.root, lock(&self.rules));
        rules.look_again();
        while let Some(place) = others.pop() {
            let (path, kind) = (place.strip_prefix(root).ok()?, place.symlink_metadata().ok()?.file_type());
            if path == Path::new(".git") {
                continue;
            }
            // Another repository, a socket and the like have rules of their own.
            if path.ends_with(".git") || !(kind.is_file() || kind.is_dir() || kind.is_symlink()) {
                return None;
            }
            if rules.ignores(path, kind.is_dir())? {
                status.ignored.push(path.to_owned());
            } else if kind.is_dir() {
                for inside in fs::read_dir(&place).ok()? {
                    others.push(inside.ok()?.path());
                }
            } else {
                status.untracked.push(path.to_owned());
            }
        }
        Some(())
    }
}

impl<'a> Comparison<'a> {
    /// Returns the folders inside that have tracked files.
    fn look_in(&self, tracked: &Tracked<'a>) -> Option<Vec<Tracked<'a>>> {
        let folder = File::open(&tracked.path).ok()?;
        let about = folder.metadata().ok()?;
        let listing = self.folders.listing(&tracked.path, &about, self.began.is_after(&about)).ok()?;
        let (files_met, next) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let are_all_seen = listing.all_files(|name| {
            let Some(entry) = tracked.file(name.as_bytes(), &next) else {
                lock(&self.others).push(tracked.path.join(name));
                return true;
            };
            let Ok(file) = statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW) else { return false };
            let changed_at = (file.st_ctime, file.st_ctime_nsec as _).max((file.st_mtime, file.st_mtime_nsec as _));
            let is_described = entry.describes(&file);
            if !(is_described && changed_at < self.noted_at) {
                lock(&self.to_read).push((entry, is_described && self.began.is_later_than(changed_at, &about)));
            }
            files_met.fetch_add(1, Relaxed);
            true
        });
        let inside = listing.folders.iter().map(|path| tracked.folder(path));
        let (inside, untracked): (Vec<_>, Vec<_>) = inside.partition(|inside| !inside.entries.is_empty());
        lock(&self.others).extend(untracked.into_iter().map(|folder| folder.path));
        let met = files_met.into_inner() + inside.iter().map(|inside| inside.entries.len()).sum::<usize>();
        if met < tracked.entries.len() {
            self.find_deleted(tracked, &listing)?;
        }
        are_all_seen.then_some(inside)
    }

    /// A file in place of a folder, or the other way round, is left to git.
    fn find_deleted(&self, tracked: &Tracked<'a>, listing: &Listing) -> Option<()> {
        let files = listing.files.iter().map(|name| (name.as_bytes(), false));
        let folders = listing.folders.iter().filter_map(|path| Some((path.file_name()?.as_bytes(), true)));
        let there: HashMap<&[u8], bool> = files.chain(folders).collect();
        for entry in tracked.entries {
            let mut parts = entry.path[tracked.offset..].split(|&byte| byte == b'/');
            match there.get(parts.next()?) {
                None => lock(&self.deleted).push(*entry),
                Some(&is_folder) if is_folder != parts.next().is_some() => return None,
                Some(_) => {}
            }
        }
        Some(())
    }
}

impl<'a> Tracked<'a> {
    /// Files mostly come in the order in which git wrote them, so the entry at `next` is tried first.
    fn file(&self, name: &[u8], next: &AtomicUsize) -> Option<Entry<'a>> {
        let order = |entry: &Entry| entry.path[self.offset..].cmp(name);
        let guess =
            Some(next.load(Relaxed)).filter(|&place| self.entries.get(place).is_some_and(|it| order(it).is_eq()));
        let place = guess.or_else(|| self.entries.binary_search_by(order).ok())?;
        next.store(place + 1, Relaxed);
        Some(self.entries[place])
    }

    fn folder(&self, path: &Path) -> Self {
        let name = path.file_name().unwrap_or_default().as_bytes();
        let entries = git::in_folder(self.entries, self.offset, name);
        Self { path: path.to_owned(), entries, offset: self.offset + name.len() + 1 }
    }
}

#[cfg(test)]
mod tests;
