//! Showing that no file has changed since some moment, for less than `git status` costs.
//!
//! Writing to a file moves its change time, which no program can set back, and adding, removing or renaming one moves
//! its folder's. So if every such time is older than the moment, nothing happened. In any doubt, the answer is no.

use super::folders::{self, Folders};
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_NOW, statat, utimensat};
use std::{
    fs::{File, Metadata},
    io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, Instant, SystemTime},
};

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
        self.is_later_than((file.ctime(), file.ctime_nsec()), file)
    }

    /// For the time of a file that is on the same file system as `folder`.
    pub fn is_later_than(&self, time: (i64, i64), folder: &Metadata) -> bool {
        folder.dev() == self.device && self.time > time
    }

    /// Whether all under `root` is older than this, apart from what is `passed_over`.
    pub fn is_after_all(&self, root: &Path, folders: &Folders, passed_over: impl Fn(&Path) -> bool + Sync) -> bool {
        let look = |path: PathBuf| {
            let folder = File::open(&path).ok()?;
            let about = folder.metadata().ok().filter(|about| self.is_after(about))?;
            let listing = folders.listing(&path, &about, true).ok()?;
            let are_older = listing.all_files(|name| {
                statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW).is_ok_and(|file| {
                    (file.st_ctime, file.st_ctime_nsec as _) < self.time || passed_over(&path.join(name))
                })
            });
            are_older.then(|| listing.folders.iter().filter(|inside| !passed_over(inside)).cloned().collect())
        };
        !self.clock_went_back() && folders::walk(root.to_owned(), look)
    }

    fn clock_went_back(&self) -> bool {
        let (steady, wall) = (self.clocks.1.elapsed(), self.clocks.0.elapsed());
        !wall.is_ok_and(|wall| wall + CLOCK_SLACK >= steady)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use folders::{MANY_FILES, MANY_FOLDERS};
    use ralph_exec::{Env, Job, Place};
    use std::{fs, thread};

    /// Whether a project of many folders counts as unchanged after the last of `scripts`, since just before that one.
    fn is_unchanged_after(scripts: &[&str]) -> bool {
        let dir = tempfile::tempdir().expect("a folder");
        let root = dir.path().join("project");
        for folder in (0..2 * MANY_FOLDERS).map(|number| root.join(number.to_string())) {
            fs::create_dir_all(&folder).and_then(|()| fs::write(folder.join("file"), "old")).expect("a file");
        }
        let folders = Folders::default();
        let is_unchanged = |moment: &Moment| moment.is_after_all(&root, &folders, |path| path.ends_with("7"));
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
