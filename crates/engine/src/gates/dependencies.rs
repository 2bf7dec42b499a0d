//! Keeping a worktree's dependencies in step with its files. The user's own checkout is never set up.

use super::GateRunner;
use crate::{
    Error, Result,
    calls::{
        Session, build_cache,
        checks::CheckRun,
        redirect,
        setup::{self, Setup},
    },
    git::{Git, Repo},
    model::{Ending, Event, FailedBy, Failure, GateKind},
    text,
    workspace::{self, Workspace},
};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// What the setup has done in one worktree.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Dependencies {
    root: PathBuf,
    /// The user's checkout.
    checkout: PathBuf,
    /// The tree that they are installed for. It is `None` after a setup that failed or was cut short.
    tree: Option<String>,
    /// What the last setup added.
    made: Vec<PathBuf>,
    packages: Vec<PathBuf>,
    /// The detected setup failed in the new worktree, so the checks do without it.
    given_up: bool,
}

impl Dependencies {
    /// Prepares the new worktree `repo`.
    pub fn install(repo: &Repo, checkout: &Repo, session: &Session) -> Result<(), Ending> {
        setup::copy_named_files(&session.settings.copy, checkout, &repo.root)?;
        let files = repo.tracked_files()?;
        build_cache::keep_apart(&repo.root, &files, &checkout.root, &session.place.env)?;
        build_cache::warm(&repo.root, &files, &checkout.root)?;
        let mut state = Self { root: repo.root.clone(), checkout: checkout.root.clone(), ..Self::default() };
        if let Some(setup) = state.setup_for(&files, session) {
            session.record(Event::GateStarted { gate: GateKind::Setup, name: setup.command.clone() })?;
            let run = state.run(&setup, &repo.git, session)?;
            // An installer may rewrite a lock file, and that is no part of any task.
            repo.git.bytes(&["reset", "--quiet", "--hard"])?;
            state.given_up = !run.ended.success();
            let (command, ended) = (&setup.command, run.summary());
            if state.given_up && setup.is_detected {
                let said = text::shorten(&run.output, 1000);
                let remedy = "The checks run without it. If they need it, give the right command with --setup.";
                session.recorder.warn(format!("The detected setup `{command}` {ended}. {remedy}\n{said}"))?;
            } else if state.given_up {
                let hint = "It runs in a fresh worktree, with your checkout at $RALPH_CHECKOUT. Mend it and run again.";
                return Err(
                    Error::new(format!("--setup `{command}` {ended}\n\n{}", run.output).trim_end(), hint).into()
                );
            }
        }
        state.tree = Some(repo.tree_of(repo.head()?.as_deref())?);
        state.save(session)?;
        Ok(state.check_links(session)?)
    }

    /// Runs the setup again if a file that it reads has changed, and returns how it failed if it did.
    pub(super) fn refresh(runner: &mut GateRunner) -> Result<Option<Failure>, Ending> {
        let (session, tree) = (runner.session, runner.workspace.tree().to_owned());
        let Some(mut state) = Self::of(session) else { return Ok(None) };
        if state.tree.as_ref() != Some(&tree) && !state.given_up {
            let is_stale = state.tree.as_ref().is_none_or(|old| differ_since(old, session, runner.workspace));
            let files = is_stale.then(|| runner.workspace.diff().files()).transpose()?;
            if let Some(setup) = files.and_then(|files| state.setup_for(&files, session))
                && let Some(failure) = state.run_again(&setup, runner)?
            {
                return Ok(Some(failure));
            }
            state.tree = Some(tree);
            state.save(session)?;
        }
        Ok(state.check_links(session).map(|()| None)?)
    }

    /// Whether the session's folder is a worktree that follows its manifests.
    pub(super) fn are_kept(session: &Session) -> bool {
        Self::of(session).is_some_and(|state| !state.given_up)
    }

    fn run_again(&mut self, setup: &Setup, runner: &mut GateRunner) -> Result<Option<Failure>, Ending> {
        let (session, git, mut failure) = (runner.session, runner.workspace.repo.git.clone(), None);
        self.tree = None;
        self.save(session)?;
        runner.run_anew(GateKind::Setup, &setup.command, |workspace, result| {
            let run = workspace.checking(|| self.run(setup, &git, session))?.0?;
            result.passed = run.ended.success();
            if !result.passed {
                result.output = format!("{}\n{}", run.summary(), run.output);
                let command = text::one_line(&session.mask(&setup.command), 200);
                let summary = format!("with these manifests and lock files, the setup `{command}` {}", run.summary());
                failure = Some(Failure { by: FailedBy::Setup, summary, detail: run.output });
            }
            Ok(())
        })?;
        self.save(session)?;
        Ok(failure)
    }

    /// A setup is written for a fresh worktree, so what it made last time goes first. Cargo knows what of its own is stale.
    fn run(&mut self, setup: &Setup, git: &Git, session: &Session) -> Result<CheckRun, Ending> {
        for path in self.made.iter().filter(|path| !path.ends_with("target")) {
            workspace::remove(&self.root.join(path))?;
        }
        let before = setup::untracked(git)?;
        let run =
            session.run_check(setup.job(&session.place, &self.checkout, session.settings.limits.check_timeout))?;
        self.made = setup::untracked(git)?.into_iter().filter(|path| !before.contains(path)).collect();
        Ok(run)
    }

    fn setup_for(&mut self, files: &[PathBuf], session: &Session) -> Option<Setup> {
        self.packages = setup::packages(files);
        Setup::of(&session.settings, &self.root, files, &self.checkout, &session.place.env)
    }

    fn check_links(&self, session: &Session) -> Result<()> {
        redirect::check_links(&self.root, &self.packages, &self.checkout, &session.place.env)
    }

    fn of(session: &Session) -> Option<Self> {
        let state: Self = serde_json::from_slice(&std::fs::read(file(session)).ok()?).ok()?;
        (state.root == session.place.dir).then_some(state)
    }

    fn save(&self, session: &Session) -> Result<()> {
        Ok(workspace::replace(&file(session), serde_json::to_vec(self).map_err(std::io::Error::from)?)?)
    }
}

fn file(session: &Session) -> PathBuf {
    session.recorder.dir.join("dependencies.json")
}

/// Whether the files call for other dependencies than the tree `old` did. One that git has pruned counts as different.
pub(crate) fn differ_since(old: &str, session: &Session, workspace: &Workspace) -> bool {
    let (setup, dir) = (session.settings.setup.as_deref(), session.settings.dir());
    let changes = workspace.diff().changes_between(old, workspace.tree());
    !changes.is_ok_and(|changes| changes.iter().all(|change| !Setup::reads(setup, dir, &change.path)))
}
