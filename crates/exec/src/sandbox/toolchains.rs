//! Which of the known toolchains a job has, since only their caches are made.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use super::known;
use crate::Place;

/// Looking for every toolchain in every folder of PATH before each job would take longer than all else that it needs.
#[derive(Debug, Default)]
pub struct Toolchains(Mutex<HashMap<PathBuf, Folder>>);

#[derive(Debug)]
struct Folder {
    /// Adding a program to the folder moves this.
    modified: SystemTime,
    programs: Vec<&'static str>,
}

impl Toolchains {
    /// The programs of those that are on the PATH of `place`.
    pub fn at(&self, place: &Place) -> Vec<&'static str> {
        let (mut folders, mut found) = (self.0.lock().unwrap_or_else(PoisonError::into_inner), Vec::new());
        for path in place.env.search_path().map(|folder| place.dir.join(folder)) {
            let Ok(modified) = path.metadata().and_then(|folder| folder.modified()) else { continue };
            if folders.get(&path).is_none_or(|known| known.modified != modified) {
                let programs = known::CACHES.iter().chain(known::MAC_CACHES).map(|(program, _)| *program);
                let programs = programs.filter(|program| path.join(program).is_file()).collect();
                folders.insert(path.clone(), Folder { modified, programs });
            }
            found.extend(&folders[&path].programs);
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fs::File;

    #[test]
    fn a_toolchain_that_is_installed_during_a_run_is_found() {
        let (dir, toolchains) = (tempfile::tempdir().expect("a folder"), Toolchains::default());
        let place = Place::new(dir.path(), [("PATH", "gone:.")].into_iter().collect());
        File::open(dir.path()).and_then(|dir| dir.set_modified(SystemTime::UNIX_EPOCH)).expect("an old folder");
        assert_eq!(toolchains.at(&place), [""; 0]);
        File::create(dir.path().join("uv")).expect("a program");
        assert_eq!(toolchains.at(&place), ["uv"]);
    }
}
