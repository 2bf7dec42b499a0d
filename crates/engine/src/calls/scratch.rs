//! A folder outside the checkout for what running tests takes: the runners' hooks, their results, and copies.
//!
//! The sandbox hides it from agents, and shows a check only the part that it needs.

use super::checks::{self, CheckRun};
use crate::{Error, Result, dirs, journal::Recorder, workspace};
use ralph_evidence::Outcome;
use ralph_exec::{Env, Job, Place};
use ralph_runners::{Hooks, Request, Selection};
use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    sync::OnceLock,
    time::Instant,
};

const HOOKS: &str = "hooks";

pub(crate) struct Scratch {
    /// Where it may be, the best place first.
    places: Vec<PathBuf>,
    /// It is made when it is first needed.
    made: OnceLock<(PathBuf, Hooks)>,
}

/// The folder that holds the scratch folders of all loops.
pub(crate) fn top(env: &Env) -> Option<PathBuf> {
    Some(dirs::user_state_dir(env).ok()?.join("scratch"))
}

/// Outside the repository: inside it, build tools would find the user's project above a copy.
fn of_checkout(checkout: &Path, env: &Env) -> Option<PathBuf> {
    Some(top(env)?.join(dirs::folder_name(checkout))).filter(|folder| !folder.starts_with(checkout))
}

fn of_loop(recorder: &Recorder, env: &Env) -> Vec<PathBuf> {
    let outside = of_checkout(&recorder.of.checkout, env).map(|top| top.join(dirs::folder_name(recorder.loop_dir())));
    outside.into_iter().chain([recorder.loop_dir().join("scratch")]).collect()
}

/// Removes what a loop and its jobs have there. What cannot be removed now goes with its next run.
pub(crate) fn remove(recorder: &Recorder, env: &Env) {
    of_loop(recorder, env).iter().for_each(|folder| drop(workspace::remove(folder)));
}

pub(crate) fn remove_all(checkout: &Path, env: &Env) -> Result<()> {
    Ok(of_checkout(checkout, env).iter().try_for_each(|folder| workspace::remove(folder))?)
}

impl Scratch {
    pub fn of_job(recorder: &Recorder, env: &Env) -> Self {
        let job = recorder.job.unwrap_or_default().to_string();
        Self { places: of_loop(recorder, env).iter().map(|folder| folder.join(&job)).collect(), made: OnceLock::new() }
    }

    pub fn at(folder: PathBuf) -> Self {
        Self { places: vec![folder], made: OnceLock::new() }
    }

    pub(super) fn open(&self) -> Result<&(PathBuf, Hooks)> {
        let mut trouble = Error::new("there is no folder for the results of tests", "Set HOME.");
        for place in self.places.iter().take_while(|_| self.made.get().is_none()) {
            match Hooks::install(&place.join(HOOKS)).and_then(|hooks| Ok((fs_err::canonicalize(place)?, hooks))) {
                Ok(made) => drop(self.made.set(made)),
                Err(error) => trouble = error,
            }
        }
        self.made.get().ok_or(trouble)
    }

    /// Lets a job load the hooks, and write to the folder `part`.
    pub(super) fn admit(&self, job: &mut Job, part: &str) -> Result<()> {
        let (folder, _) = self.open()?;
        job.needs.write.push(folder.join(part));
        job.place.sandbox = job.place.sandbox.take().map(|sandbox| sandbox.with_readable([folder.join(HOOKS)]));
        Ok(())
    }

    /// Has Python load its hook in a program that is no check.
    pub(super) fn hook_python(&self, place: &mut Place) -> Result<()> {
        let first = self.open()?.1.for_python();
        let rest = place.env.get("PYTHONPATH").filter(|rest| !rest.is_empty()).map(|rest| format!(":{rest}"));
        place.env.set("PYTHONPATH", format!("{}{}", first.display(), rest.unwrap_or_default()));
        place.sandbox = place.sandbox.take().map(|sandbox| sandbox.with_readable([first]));
        Ok(())
    }

    /// Has git show a check the work as staged, through a copy of `index` that the check may write.
    pub fn stage(&self, job: &mut Job, index: &Path) -> Result<()> {
        let copy = self.open()?.0.join("results").join("index");
        // The last check may have left a link or a lock in its place.
        [&copy, &copy.with_extension("lock"), &copy.with_extension("ralph")]
            .into_iter()
            .try_for_each(|it| workspace::remove(it))?;
        fs_err::create_dir_all(copy.with_file_name(""))?;
        workspace::copy_index(index, &copy)?;
        job.place.env.set("RALPH_INDEX", &copy);
        // Git sets this for a hook too. Other checks get it only through the script on PATH, and only in this repository.
        if job.args.last().is_some_and(|script| checks::is_commit_hook(&script.to_string_lossy())) {
            job.place.env.set("GIT_INDEX_FILE", copy);
        }
        Ok(())
    }

    /// Has `run` run a check of the project at `root`, and notes each test's result. `reports` are the JUnit files that it may write.
    pub fn record<E: From<Error>>(
        &self,
        mut job: Job,
        root: &Path,
        reports: &[String],
        reach: Reach,
        run: impl FnOnce(Job) -> Result<CheckRun, E>,
    ) -> Result<(CheckRun, Outcome), E> {
        let (folder, hooks) = self.open()?;
        let (env, all) = (variables(&job.place.env), Selection::default());
        let only = (reach == Reach::EveryTest).then_some(&all);
        let request = Request { root, out_dir: &folder.join("results"), env: &env, only, reports };
        let recording = hooks.record(request)?;
        recording.env().into_iter().for_each(|(name, value)| job.place.env.set(name, value));
        self.admit(&mut job, "results")?;
        let began = Instant::now();
        let run = run(job)?;
        let outcome = Outcome { passed: run.ended.success(), took: began.elapsed(), results: recording.finish() };
        Ok((run, outcome))
    }
}

/// How far a check's runners go.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reach {
    AsWritten,
    /// They carry on after a failure, and skip what could stop them first, such as `go vet`. A pass is no verdict.
    EveryTest,
}

pub(super) fn variables(env: &Env) -> Vec<(OsString, OsString)> {
    env.iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}
