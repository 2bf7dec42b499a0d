//! Running one gate on the files as they stand: its start and its result are recorded, and a pass is reused.

use crate::{
    Result,
    calls::Session,
    model::{Ending, Event, FailedBy, Failure, GateKind, GateResult, Verdict},
    text,
    workspace::Workspace,
};
use std::time::Instant;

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
        let (session, user_files) = (self.session, self.workspace.diff().user_files_digest());
        let inputs = [name, &user_files].into_iter().chain(inputs.iter().copied());
        let key = text::digest(inputs.chain(session.settings.browser.identity()));
        let (name, tree, output) = (name.to_owned(), self.workspace.tree().to_owned(), String::new());
        let earlier: Option<Option<Verdict>> = session.board(|board| board.pass(&tree, &key).cloned());
        let mut result = GateResult { gate: kind, name, passed: false, tree, key, seconds: 0.0, output, verdict: None };
        if let Some(verdict) = earlier {
            return Ok(GateResult { passed: true, verdict, ..result });
        }
        session.recorder.record_in(self.attempt, Event::GateStarted { gate: kind, name: result.name.clone() })?;
        let began = Instant::now();
        gate(self.workspace, &mut result)?;
        result.seconds = began.elapsed().as_secs_f64();
        session.recorder.record_in(self.attempt, Event::GateFinished(Box::new(result.clone())))?;
        Ok(result)
    }

    /// Runs a check, and returns how it failed if it did.
    pub fn check(&mut self, kind: GateKind, command: &str) -> Result<Option<Failure>, Ending> {
        // The sweep is there to run things once more, so only a sweep's own pass stands in for it.
        let occasion = if kind == GateKind::FinalCheck { "final" } else { "check" };
        let (session, mut failure) = (self.session, None);
        self.run(kind, command, &[occasion], |workspace, result| {
            let (run, hidden) = workspace.checking(|| session.run_check(session.check_job(command)))?;
            let run = run?;
            result.passed = run.ended.success();
            if !result.passed {
                let mut ended = run.summary();
                if !hidden.is_empty() {
                    let files = text::some_of(hidden.iter().map(|path| path.display()));
                    ended.push_str(&format!("; it ran without {files}, which git ignores and no commit would hold"));
                }
                result.output = format!("{ended}\n{}", run.output.trim_start());
                let summary = format!("`{}` {ended}", text::one_line(&session.mask(command), 200));
                failure = Some(Failure { by: FailedBy::Check, summary, detail: run.output });
            }
            Ok(())
        })?;
        Ok(failure)
    }

    /// Runs checks in order, until one fails.
    pub fn first_failure(&mut self, kind: GateKind, checks: &[String]) -> Result<Option<Failure>, Ending> {
        for check in checks {
            if let Some(failure) = self.check(kind, check)? {
                return Ok(Some(failure));
            }
        }
        Ok(None)
    }

    /// Runs all the checks, and returns those that fail.
    pub fn failures(&mut self, kind: GateKind, checks: Vec<String>) -> Result<Vec<(String, Failure)>, Ending> {
        let mut failures = Vec::new();
        for check in checks {
            failures.extend(self.check(kind, &check)?.map(|failure| (check, failure)));
        }
        Ok(failures)
    }
}
