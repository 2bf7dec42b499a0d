//! Refuses a CLI that is too old for the flags that Ralph gives it, while the user is still there.

use super::Dialect;
use crate::{Error, classify::wording};
use ralph_exec::{Excerpt, Flow, Job, Stream};
use std::{
    ffi::OsString,
    sync::{Mutex, PoisonError},
    time::Duration,
};

/// Some CLIs need 20 seconds just to start.
const TIMEOUT: Duration = Duration::from_secs(40);

wording!(VERSION = r"(?m)^(?:[a-z-]+ )?v?([0-9]+)\.([0-9]+)\.([0-9]+)");

/// Has `job` print its version. A program that gives none may still work, and the first call shows whether it does.
pub fn check(dialect: &dyn Dialect, mut job: Job) -> Result<(), Error> {
    // Each job of a loop has agents of its own, and one answer serves them all.
    static PASSED: Mutex<Vec<Vec<OsString>>> = Mutex::new(Vec::new());
    let command: Vec<_> = [&job.program].into_iter().chain(&job.args).cloned().collect();
    let passed = || PASSED.lock().unwrap_or_else(PoisonError::into_inner);
    // A fork has its own numbers, and a script under another name may take any start for a call and spend on it.
    let name = dialect.name();
    let mut file_names = command.iter().filter_map(|word| word.to_str()?.rsplit('/').next());
    if !file_names.any(|file| file.to_lowercase().contains(name)) || passed().contains(&command) {
        return Ok(());
    }
    let folder = tempfile::tempdir()?;
    (job.place.dir, job.timeout) = (folder.path().into(), Some(TIMEOUT));
    job.args.push("--version".into());
    let mut said = Excerpt::new(2000, 0);
    let ended = job.run(&mut |stream, bytes| {
        if stream == Stream::Stdout {
            said.push(bytes);
        }
        Flow::Continue
    });
    let said = said.text();
    let found = VERSION.captures(&said).filter(|_| ended.is_ok_and(|ended| ended.success()));
    let version = found.map(|found| [1, 2, 3].map(|part| found[part].parse().unwrap_or(u32::MAX)));
    // A build from source calls itself 0.0.0.
    if let Some(version) = version.filter(|version| *version < dialect.oldest() && *version != [0; 3]) {
        let [version, oldest] =
            [version, dialect.oldest()].map(|[major, minor, patch]| format!("{major}.{minor}.{patch}"));
        return Err(Error::new(
            format!("{name} {version} is too old: Ralph needs {oldest} or later"),
            format!("Update it, as with `npm install -g {}@latest`, or choose another agent.", dialect.package()),
        ));
    }
    passed().push(command);
    Ok(())
}
