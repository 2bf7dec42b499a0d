//! Running tests in a copy of the project. They are confined like any check, and can only read the checkout.

use super::{
    checks,
    scratch::{self, Scratch},
};
use crate::{Error, Result, model::Settings, workspace::contents::Listing};
use ralph_evidence::{Command, Examiner, Exit, FileChange, Host, Work};
use ralph_exec::{Ended, Place};
use std::{
    cell::RefCell,
    ffi::OsString,
    path::{Path, PathBuf},
    time::Duration,
};

/// Stands in for no `--check-timeout`.
const NO_TIMEOUT: Duration = Duration::from_hours(24 * 30);

pub(crate) struct ProjectCopy<'a> {
    pub examiner: Examiner,
    /// Where the checks run in the checkout.
    place: &'a Place,
    settings: &'a Settings,
    scratch: &'a Scratch,
    name: &'static str,
    listing: Listing,
    git_folder: PathBuf,
    env: Vec<(OsString, OsString)>,
    reports: Vec<String>,
    /// Names a file for each run's full output.
    pub transcript: Option<Box<dyn Fn() -> PathBuf + 'a>>,
    last_output: RefCell<String>,
}

impl<'a> ProjectCopy<'a> {
    /// Copies with different names share nothing, so that what one run leaves cannot show in another's.
    pub fn new(
        name: &'static str,
        scratch: &'a Scratch,
        place: &'a Place,
        settings: &'a Settings,
        git_folder: &Path,
        mut listing: Listing,
    ) -> Result<Self> {
        let (folder, hooks) = scratch.open()?;
        let hidden_files = settings.evidence.hidden_files.iter();
        listing.withheld.extend(hidden_files.filter_map(|path| Some(path.strip_prefix(&place.dir).ok()?.to_owned())));
        Ok(Self {
            examiner: Examiner::new(folder.join(name), hooks.clone()),
            place,
            settings,
            scratch,
            name,
            listing,
            git_folder: git_folder.to_owned(),
            env: scratch::variables(&place.env),
            reports: settings.test_reports(),
            transcript: None,
            last_output: RefCell::default(),
        })
    }

    /// The change in `files`, as yet with no checks and with nothing unprotected.
    pub fn work<'w>(&'w self, files: &'w [FileChange]) -> Work<'w> {
        Work {
            root: &self.place.dir,
            dir: self.settings.dir(),
            files,
            checks: &[],
            unprotected: &|_| false,
            env: &self.env,
            reports: &self.reports,
            timeout: self.settings.limits.check_timeout.unwrap_or(NO_TIMEOUT),
            probe: self.settings.evidence.probe,
        }
    }

    /// Leaves these files out of the copy.
    pub fn withhold(&mut self, paths: &[PathBuf]) {
        self.listing.withheld.extend_from_slice(paths);
    }

    /// What the last run printed, cut to what matters.
    pub fn last_output(&self) -> String {
        self.last_output.take()
    }

    /// Where a program runs in the copy at `root`.
    pub fn place_in(&self, root: &Path) -> Place {
        let mut place = Place { dir: root.to_owned(), ..self.place.clone() };
        place.env.set("PWD", root);
        place.sandbox = place.sandbox.map(|sandbox| {
            // What may not be read in the checkout may not be read in the copy either.
            let in_copy = |path: &PathBuf| Some(root.join(path.strip_prefix(&self.place.dir).ok()?));
            let hidden: Vec<PathBuf> = sandbox.policy().hide.iter().filter_map(in_copy).collect();
            sandbox.with_hidden(hidden).with_readable([self.place.dir.clone(), self.git_folder.clone()])
        });
        place
    }
}

impl Host for ProjectCopy<'_> {
    fn files(&self) -> Result<Vec<PathBuf>> {
        self.listing.files()
    }

    fn ignored(&self) -> Result<Vec<PathBuf>> {
        self.listing.ignored()
    }

    fn run(&self, command: &Command) -> Result<Exit> {
        let mut place = self.place_in(command.root);
        command.env.iter().for_each(|(name, value)| place.env.set(name, value));
        let mut job = checks::job(command.text, command.dir, &place, Some(command.limit));
        self.scratch.admit(&mut job, self.name)?;
        let run = checks::run(job, self.transcript.as_ref().map(|name| name()).as_deref())?;
        self.last_output.replace(run.output);
        match run.ended {
            Ended::Cancelled => Err(Error::new("the tests were interrupted", "Run again.")),
            Ended::TimedOut => Ok(Exit::TimedOut),
            ended => Ok(if ended.success() { Exit::Passed } else { Exit::Failed }),
        }
    }
}
