//! Showing that no file has changed since some moment, for less than `git status` costs.
//!
//! Writing to a file moves its change time, which no program can set back, and adding, removing or renaming one moves
//! its folder's. So if every such time is older than the moment, nothing happened. In any doubt, the answer is no.

use super::files::Stamp;
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_NOW, statat, utimensat};
use std::{
    collections::{HashMap, VecDeque},
    ffi::OsString,
    fs::{self, File, Metadata},
    io,
    num::NonZero,
    os::unix::fs::{DirEntryExt, MetadataExt},
    path::{Path, PathBuf},
    sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError},
    thread,
    time::{Duration, Instant, SystemTime},
};

/// With this many folders waiting, more threads are worth starting.
const MANY_FOLDERS: usize = 64;
/// In a large folder, each thread gets at least this many files.
const MANY_FILES: usize = 150;
const MOST_THREADS: usize = 8;
static THREADS: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get).min(MOST_THREADS));
/// The two clocks are not read at quite the same instant.
const CLOCK_SLACK: Duration = Duration::from_millis(1);

/// A moment by a file system's own clock.
#[derive(Debug, Clone, Copy)]
pub(super) struct Moment {
    device: u64,
    time: (i64, i64),
    clocks: (SystemTime, Instant),
}

impl Moment {
    /// Touches the folder `dir` and reads the time from it. Where folders keep no time, nothing is older than this.
    pub fn now(dir: &Path) -> io::Result<Self> {
        let (clocks, now) = ((SystemTime::now(), Instant::now()), Timespec { tv_sec: 0, tv_nsec: UTIME_NOW });
        // Once a time has been looked at, Linux makes the next one finer than its clock's tick.
        dir.metadata()?;
        utimensat(CWD, dir, &Timestamps { last_access: now, last_modification: now }, AtFlags::empty())?;
        let dir = dir.metadata()?;
        Ok(Self { device: dir.dev(), time: (dir.ctime(), dir.ctime_nsec()), clocks })
    }

    /// Another file system may have another clock.
    pub fn is_after(&self, file: &Metadata) -> bool {
        file.dev() == self.device && self.time > (file.ctime(), file.ctime_nsec())
    }

    fn clock_went_back(&self) -> bool {
        let (steady, wall) = (self.clocks.1.elapsed(), self.clocks.0.elapsed());
        !wall.is_ok_and(|wall| wall + CLOCK_SLACK >= steady)
    }
}

/// A cache of folder listings. Listing a folder costs half as much as looking at its files, and is rarely needed twice.
#[derive(Default)]
pub(super) struct Folders(Mutex<HashMap<PathBuf, Arc<Listing>>>);

struct Listing {
    stamp: Stamp,
    files: Vec<OsString>,
    folders: Vec<PathBuf>,
}

impl Folders {
    /// Whether all under `root` is older than `moment`, apart from what is `passed_over`.
    pub fn are_unchanged_since(
        &self,
        moment: &Moment,
        root: &Path,
        passed_over: impl Fn(&Path) -> bool + Sync,
    ) -> bool {
        let queue = Mutex::new(VecDeque::from([root.to_owned()]));
        let waiting = || lock(&queue);
        let count = || waiting().len();
        let look = |until: usize| {
            while count() < until {
                let Some(folder) = waiting().pop_front() else { break };
                let Ok(Some(inside)) = self.look_in(moment, &folder, &passed_over) else {
                    waiting().clear();
                    return false;
                };
                waiting().extend(inside);
            }
            true
        };
        !moment.clock_went_back()
            && look(MANY_FOLDERS)
            && (count() == 0 || all_in_parallel(*THREADS, |_| look(usize::MAX)))
    }

    /// The empty folders below `root` that were changed at or after `since`.
    pub fn empty_since(&self, since: SystemTime, root: &Path, passed_over: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
        let (mut waiting, mut empty) = (vec![root.to_owned()], Vec::new());
        while let Some(path) = waiting.pop() {
            let Ok(folder) = path.symlink_metadata() else { continue };
            // A folder that changed within this tick of the clock may change again unseen, so its listing is not kept.
            let is_recent = folder.modified().is_ok_and(|time| time >= since);
            let listing = match is_recent {
                true => Listing::read(&path, Stamp::of(&folder)).map(Arc::new),
                false => self.listing(&path, Stamp::of(&folder)),
            };
            let Ok(listing) = listing else { continue };
            waiting.extend(listing.folders.iter().filter(|inside| !passed_over(inside)).cloned());
            empty.extend((is_recent && listing.files.is_empty() && listing.folders.is_empty()).then_some(path));
        }
        empty
    }

    /// The folders inside `path`, or `None` if it or one of its files has changed.
    fn look_in(
        &self,
        moment: &Moment,
        path: &Path,
        passed_over: impl Fn(&Path) -> bool + Sync,
    ) -> io::Result<Option<Vec<PathBuf>>> {
        let folder = File::open(path)?;
        let now = folder.metadata()?;
        if !moment.is_after(&now) {
            return Ok(None);
        }
        let listing = self.listing(path, Stamp::of(&now))?;
        let is_unchanged = |name: &OsString| {
            statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW).is_ok_and(|file| {
                (file.st_ctime, file.st_ctime_nsec as _) < moment.time || passed_over(&path.join(name))
            })
        };
        let (files, threads) = (&listing.files, (listing.files.len() / MANY_FILES).clamp(1, *THREADS));
        let share = |thread: usize| &files[files.len() * thread / threads..files.len() * (thread + 1) / threads];
        let inside = || listing.folders.iter().filter(|inside| !passed_over(inside)).cloned().collect();
        Ok(all_in_parallel(threads, |thread| share(thread).iter().all(is_unchanged)).then(inside))
    }

    fn listing(&self, folder: &Path, stamp: Stamp) -> io::Result<Arc<Listing>> {
        if let Some(listing) = lock(&self.0).get(folder).filter(|listing| listing.stamp == stamp) {
            return Ok(listing.clone());
        }
        let listing = Arc::new(Listing::read(folder, stamp)?);
        lock(&self.0).insert(folder.to_owned(), listing.clone());
        Ok(listing)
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
}

/// Calls `holds` with the number of each thread, on that thread, and says whether every call was true.
fn all_in_parallel(threads: usize, holds: impl Fn(usize) -> bool + Sync) -> bool {
    let holds = &holds;
    thread::scope(|scope| {
        let others: Vec<_> = (1..threads).map(|thread| scope.spawn(move || holds(thread))).collect();
        holds(0) && others.into_iter().all(|other| other.join().unwrap_or(false))
    })
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;
    use ralph_exec::{Env, Job, Place};

    /// Whether a project of many folders counts as unchanged after the last of `scripts`, since just before that one.
    fn is_unchanged_after(scripts: &[&str]) -> bool {
        let dir = tempfile::tempdir().expect("a folder");
        let root = dir.path().join("project");
        for folder in (0..2 * MANY_FOLDERS).map(|number| root.join(number.to_string())) {
            fs::create_dir_all(&folder).and_then(|()| fs::write(folder.join("file"), "old")).expect("a file");
        }
        let folders = Folders::default();
        let is_unchanged = |moment: &Moment| folders.are_unchanged_since(moment, &root, |path| path.ends_with("7"));
        let is_unchanged_after = |script: &&str| {
            // A coarse clock has to tick first.
            let mut moments = (0..300).map(|_| {
                thread::sleep(Duration::from_millis(10));
                Moment::now(dir.path()).expect("a moment")
            });
            let moment = moments.find(is_unchanged).expect("a moment after the last change");
            assert!(Job::shell(script, &Place::new(&root, Env::current())).output().expect("a shell").ended.success());
            is_unchanged(&moment)
        };
        scripts.iter().map(is_unchanged_after).fold(true, |_, last| last)
    }

    #[test]
    fn every_kind_of_change_is_noticed() {
        for script in [
            "touch -r 99/file ../time; printf new > 99/file; touch -r ../time 99/file",
            "ln 99/file ../elsewhere; printf new > ../elsewhere; rm ../elsewhere",
            "chmod +x 99/file",
            "rm 99/file",
            "touch 99/new",
            "mv 99 moved",
            "rm -r 7",
        ] {
            assert!(!is_unchanged_after(&[script]), "{script}");
        }
    }

    #[test]
    fn reading_and_changes_that_are_passed_over_are_not() {
        assert!(is_unchanged_after(&["cat */file; echo new > 7/file; touch 7/new"]));
    }

    #[test]
    fn a_change_anywhere_in_a_large_folder_is_noticed() {
        let fill = format!("cd 99; for name in $(seq {}); do : > $name; done", 2 * MANY_FILES);
        for place in [1, MANY_FILES, MANY_FILES + 1, 2 * MANY_FILES + 1] {
            let change = format!("cd 99; echo new > $(ls -i | sort -n | awk 'NR == {place} {{ print $2 }}')");
            assert!(!is_unchanged_after(&[&fill, &change]), "{place}");
        }
    }

    #[test]
    fn a_file_that_came_after_its_folder_was_first_read_is_looked_at() {
        assert!(!is_unchanged_after(&["touch 99/new", "echo more >> 99/new"]));
    }
}
