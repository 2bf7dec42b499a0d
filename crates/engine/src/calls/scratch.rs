//! A folder outside the checkout for what running tests takes: the runners' hooks, their results, and copies.
//!
//! The sandbox hides it from agents, and shows a check only the part that it needs.

use super::checks::CheckRun;
use crate::{Error, Result, dirs, journal::Recorder, workspace};
use ralph_evidence::Outcome;
use ralph_exec::{Env, Job};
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

    /// Has `run` run a check, and notes each test's result. `reports` are the JUnit files that it may write.
    pub fn record<E: From<Error>>(
        &self,
        mut job: Job,
        reports: &[String],
        reach: Reach,
        run: impl FnOnce(Job) -> Result<CheckRun, E>,
    ) -> Result<(CheckRun, Outcome), E> {
        let (folder, hooks) = self.open()?;
        let (env, all) = (variables(&job.place.env), Selection::default());
        let only = (reach == Reach::EveryTest).then_some(&all);
        let request = Request { root: &job.place.dir, out_dir: &folder.join("results"), env: &env, only, reports };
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
