//! Looking at all the files of a checkout quickly: on several threads, and without listing a folder twice.

use super::files::Stamp;
use std::{
    collections::{HashMap, VecDeque},
    ffi::OsString,
    fs::{self, Metadata},
    io,
    num::NonZero,
    os::unix::fs::DirEntryExt,
    path::{Path, PathBuf},
    sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError},
    thread,
    time::SystemTime,
};

/// With this many folders waiting, more threads are worth starting.
pub(super) const MANY_FOLDERS: usize = 64;
/// In a large folder, each thread gets at least this many files.
pub(super) const MANY_FILES: usize = 150;
const MOST_THREADS: usize = 8;
static THREADS: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get).min(MOST_THREADS));

/// A cache of folder listings. Listing a folder costs half as much as looking at its files, and is rarely needed twice.
#[derive(Default)]
pub(super) struct Folders(Mutex<HashMap<PathBuf, Arc<Listing>>>);

pub(super) struct Listing {
    stamp: Stamp,
    pub files: Vec<OsString>,
    pub folders: Vec<PathBuf>,
}

impl Folders {
    /// What is in `folder`, which is at `path`. One that changed within this tick of the clock may change again unseen,
    /// so its listing is kept only if it `is_settled`.
    pub fn listing(&self, path: &Path, folder: &Metadata, is_settled: bool) -> io::Result<Arc<Listing>> {
        let stamp = Stamp::of(folder);
        if let Some(listing) = lock(&self.0).get(path).filter(|listing| listing.stamp == stamp) {
            return Ok(listing.clone());
        }
        let listing = Arc::new(Listing::read(path, stamp)?);
        if is_settled {
            lock(&self.0).insert(path.to_owned(), listing.clone());
        }
        Ok(listing)
    }

    /// The empty folders below `root` that were changed at or after `since`.
    pub fn empty_since(&self, since: SystemTime, root: &Path, passed_over: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
        let (mut waiting, mut empty) = (vec![root.to_owned()], Vec::new());
        while let Some(path) = waiting.pop() {
            let Ok(folder) = path.symlink_metadata() else { continue };
            let is_recent = folder.modified().is_ok_and(|time| time >= since);
            let Ok(listing) = self.listing(&path, &folder, !is_recent) else { continue };
            waiting.extend(listing.folders.iter().filter(|inside| !passed_over(inside)).cloned());
            empty.extend((is_recent && listing.files.is_empty() && listing.folders.is_empty()).then_some(path));
        }
        empty
    }
}

impl Listing {
    fn read(folder: &Path, stamp: Stamp) -> io::Result<Self> {
        let mut entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
        // Files with close inode numbers lie near each other, on disk and in the kernel's memory.
        entries.sort_by_key(DirEntryExt::ino);
        let mut listing = Self { stamp, files: Vec::new(), folders: Vec::new() };
        for entry in entries {
            if entry.file_type()?.is_dir() {
                listing.folders.push(entry.path())
            } else {
                listing.files.push(entry.file_name())
            }
        }
        Ok(listing)
    }

    /// Whether `holds` is true of the name of every file.
    pub fn all_files(&self, holds: impl Fn(&OsString) -> bool + Sync) -> bool {
        let (files, threads) = (&self.files, (self.files.len() / MANY_FILES).clamp(1, *THREADS));
        let share = |thread: usize| &files[files.len() * thread / threads..files.len() * (thread + 1) / threads];
        all_in_parallel(threads, |thread| share(thread).iter().all(&holds))
    }
}

/// Calls `look` for the folder `top` and for each that it returns. Stops with false at its first `None`.
pub(super) fn walk<T: Send>(top: T, look: impl Fn(T) -> Option<Vec<T>> + Sync) -> bool {
    let queue = Mutex::new(VecDeque::from([top]));
    let waiting = || lock(&queue);
    let count = || waiting().len();
    let go_on = |until: usize| {
        while count() < until {
            let Some(folder) = waiting().pop_front() else { break };
            let Some(inside) = look(folder) else {
                waiting().clear();
                return false;
            };
            waiting().extend(inside);
        }
        true
    };
    go_on(MANY_FOLDERS) && (count() == 0 || all_in_parallel(*THREADS, |_| go_on(usize::MAX)))
}

/// Calls `holds` with the number of each thread, on that thread, and says whether every call was true.
fn all_in_parallel(threads: usize, holds: impl Fn(usize) -> bool + Sync) -> bool {
    let holds = &holds;
    thread::scope(|scope| {
        let others: Vec<_> = (1..threads).map(|thread| scope.spawn(move || holds(thread))).collect();
        holds(0) && others.into_iter().all(|other| other.join().unwrap_or(false))
    })
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
