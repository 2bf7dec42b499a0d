//! Running one gate on the files as they stand: its start and its result are recorded, and a pass is reused.

use super::{blame::Blame, dependencies::Dependencies};
use crate::{
    Result,
    calls::{Session, copy::ProjectCopy, scratch::Reach},
    git,
    model::{Ending, Event, FailedBy, Failure, GateKind, GateResult},
    text,
    workspace::Workspace,
};
use ralph_evidence::Outcome;
use std::time::Instant;

/// A run of a check that failed.
#[derive(Clone)]
pub(super) struct Red {
    pub failure: Failure,
    pub outcome: Outcome,
}

pub(crate) struct GateRunner<'a> {
    pub session: &'a Session,
    pub workspace: &'a mut Workspace,
    /// The iteration whose work the files hold.
    attempt: Option<u32>,
}

impl<'a> GateRunner<'a> {
    pub fn new(session: &'a Session, workspace: &'a mut Workspace, attempt: Option<u32>) -> Self {
        Self { session, workspace, attempt }
    }

    /// Runs `gate`, which fills in `passed` and the rest of the result, unless it has passed on exactly these files.
    /// `name` and `inputs` are all else that its verdict depends on.
    pub fn run(
        &mut self,
        kind: GateKind,
        name: &str,
        inputs: &[&str],
        gate: impl FnOnce(&mut Workspace, &mut GateResult) -> Result<(), Ending>,
    ) -> Result<GateResult, Ending> {
        let result = self.blank(kind, name, inputs);
        match self.session.board(|board| board.pass(&result.tree, &result.key).cloned()) {
            Some(verdict) => Ok(GateResult { passed: true, verdict, ..result }),
            None => self.perform(result, gate),
        }
    }

    /// Runs a gate whose findings are more than a recorded pass can stand for.
    pub fn run_anew(
        &mut self,
        kind: GateKind,
        name: &str,
        gate: impl FnOnce(&mut Workspace, &mut GateResult) -> Result<(), Ending>,
    ) -> Result<GateResult, Ending> {
        self.perform(self.blank(kind, name, &[]), gate)
    }

    fn blank(&self, gate: GateKind, name: &str, inputs: &[&str]) -> GateResult {
        let user_files = self.workspace.diff().user_files_digest();
        // An agent can change what a check reads outside the tree, so a check's pass lasts only until the next attempt.
        let attempt =
            (!gate.is_model()).then(|| self.attempt.unwrap_or(self.session.board(|it| it.iteration)).to_string());
        let inputs = [name, &user_files].into_iter().chain(attempt.as_deref()).chain(inputs.iter().copied());
        let key = text::digest(inputs.chain(self.session.settings.browser.identity()));
        let (name, tree, output) = (name.to_owned(), self.workspace.tree().to_owned(), String::new());
        GateResult { gate, name, passed: false, tree, key, seconds: 0.0, output, verdict: None }
    }

    fn perform(
        &mut self,
        mut result: GateResult,
        gate: impl FnOnce(&mut Workspace, &mut GateResult) -> Result<(), Ending>,
    ) -> Result<GateResult, Ending> {
        let recorder = &self.session.recorder;
        recorder.record_in(self.attempt, Event::GateStarted { gate: result.gate, name: result.name.clone() })?;
        let began = Instant::now();
        gate(self.workspace, &mut result)?;
        result.seconds = began.elapsed().as_secs_f64();
        recorder.record_in(self.attempt, Event::GateFinished(Box::new(result.clone())))?;
        Ok(result)
    }

    /// Runs a check once, and returns how it failed if it did.
    pub fn check(&mut self, kind: GateKind, command: &str) -> Result<Option<Failure>, Ending> {
        Ok(self.run_check(Reach::AsWritten, kind, command, true)?.map(|red| red.failure))
    }

    /// Its tests' results are kept in the session's outcomes. With `reuse`, a recorded pass stands in for the run.
    pub(super) fn run_check(
        &mut self,
        reach: Reach,
        kind: GateKind,
        command: &str,
        reuse: bool,
    ) -> Result<Option<Red>, Ending> {
        let occasion = match (kind, reach) {
            // The sweep is there to run things once more, so only a sweep's own pass stands in for it.
            (GateKind::FinalCheck, _) => "final",
            (GateKind::LastGood, _) => "last good",
            (_, Reach::AsWritten) => "check",
            (_, Reach::EveryTest) => "every test",
        };
        let (session, result, mut red) = (self.session, self.blank(kind, command, &[occasion]), None);
        if reuse && session.board(|board| board.pass(&result.tree, &result.key).is_some()) {
            return Ok(None);
        }
        if let Some(failure) = self.set_up()? {
            return Ok(Some(Red { failure, outcome: Outcome::default() }));
        }
        self.perform(result, |workspace, result| {
            let (mut job, reports) = (session.check_job(command), session.settings.test_reports());
            job.place.env.set("RALPH_GIT_DIR", &workspace.repo.git_dir);
            job.place.env.set("RALPH_COMMITTER", git::AGENT);
            if workspace.has_work() {
                session.scratch.stage(&mut job, &workspace.diff().index_file())?;
            }
            let (root, run) = (&session.place.dir, |job| session.run_check(job));
            let (ran, hidden) = workspace.checking(|| session.scratch.record(job, root, &reports, reach, run))?;
            let (run, outcome) = ran?;
            if kind != GateKind::LastGood {
                session.outcomes().keep(&result.tree, command, &outcome)?;
            }
            result.passed = outcome.passed;
            if !result.passed {
                let mut ended = run.summary();
                if !hidden.is_empty() {
                    let files = text::some_of(hidden.iter().map(|path| path.display()));
                    ended.push_str(&format!("; it ran without {files}, which git ignores and no commit would hold"));
                }
                result.output = format!("{ended}\n{}", run.output.trim_start());
                let summary = format!("`{}` {ended}", text::one_line(&session.mask(command), 200));
                red = Some(Red { failure: Failure { by: FailedBy::Check, summary, detail: run.output }, outcome });
            }
            Ok(())
        })?;
        Ok(red)
    }

    /// Brings a worktree's dependencies up to date with its files, and returns how that failed if it did.
    pub fn set_up(&mut self) -> Result<Option<Failure>, Ending> {
        Dependencies::refresh(self)
    }

    /// Runs checks in order, until one fails through the fault of the files.
    pub fn first_failure(&mut self, kind: GateKind, checks: &[String]) -> Result<Option<Failure>, Ending> {
        for check in checks {
            if let Some(red) = self.run_check(Reach::AsWritten, kind, check, true)?
                && let Some(failure) = Blame::new(self, kind, check).settle(red)?
            {
                return Ok(Some(failure));
            }
        }
        Ok(None)
    }

    /// Runs all the checks, and returns those that fail through the fault of the files.
    pub fn failures(&mut self, kind: GateKind, checks: Vec<String>) -> Result<Vec<(String, Failure)>, Ending> {
        let mut failures = Vec::new();
        for check in checks {
            failures.extend(self.first_failure(kind, std::slice::from_ref(&check))?.map(|failure| (check, failure)));
        }
        Ok(failures)
    }
}

/// Lets `act` run tests in the copy called `name`. Like a check, they never see the ignored files that the agent made.
pub(super) fn in_copy<T>(
    name: &'static str,
    session: &Session,
    workspace: &mut Workspace,
    act: impl FnOnce(&mut ProjectCopy) -> Result<T>,
) -> Result<T, Ending> {
    let (place, listing) = (&session.place, workspace.diff().listing());
    let mut copy =
        ProjectCopy::new(name, &session.scratch, place, &session.settings, &workspace.repo.common_dir, listing)?;
    copy.transcript = Some(Box::new(move || session.transcript(name)));
    let (done, _) = workspace.checking(|| act(&mut copy))?;
    // Tests that were interrupted have shown nothing.
    session.control.go_on()?;
    Ok(done?)
}
