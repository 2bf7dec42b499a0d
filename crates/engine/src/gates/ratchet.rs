//! The project checks that have never passed. Each gates from when it first does, and until then holds the tests of
//! its own that are green.

use super::{Candidate, Gate, GateRunner, Halt, before::Before, blame::Blame};
use crate::{
    calls::scratch::Reach,
    model::{Ending, FailedBy, Failure, GateKind},
    text,
};

pub(super) struct Ratchet;

impl Gate for Ratchet {
    fn examine(&self, work: &mut Candidate) -> Result<(), Halt> {
        // A job's own tree never lands, so only its single tests matter, and not whether a whole check passes.
        let is_job = work.session.recorder.job.is_some();
        for check in work.session.deferred_checks() {
            let known = work.session.outcomes().get(&work.base, &check);
            if !is_job || known.is_none_or(|before| !before.results.is_empty()) {
                hold(work, check)?;
            }
        }
        Ok(())
    }

    fn examine_merged(&self, work: &mut Candidate) -> Result<(), Halt> {
        work.session.deferred_checks().into_iter().try_for_each(|check| hold(work, check))
    }
}

fn hold(work: &mut Candidate, check: String) -> Result<(), Halt> {
    let outcomes = work.session.outcomes();
    let has_tests = outcomes.get(&work.base, &check).is_some_and(|before| !before.results.is_empty());
    let surveyed = match has_tests {
        true => work.runner().run_check(Reach::EveryTest, GateKind::Check, &check, true)?,
        false => None,
    };
    let as_written = |work: &mut Candidate| work.runner().run_check(Reach::AsWritten, GateKind::Check, &check, true);
    let Some(red) = surveyed.map_or_else(|| as_written(work), |red| Ok(Some(red)))? else {
        work.passed.push(check);
        return Ok(());
    };
    if red.outcome.results.is_empty() {
        return Ok(());
    }
    let (before, base) = (Before::of(&check, work)?.outcome().results.clone(), work.base.clone());
    let broken = ralph_evidence::newly_red(&before, &red.outcome.results);
    if broken.is_empty() {
        return Ok(());
    }
    let Some(failure) = Blame::of_ratchet(&mut work.runner(), &check, &base, &before).settle(red)? else {
        return Ok(());
    };
    let (check, broken) = (text::one_line(&check, 200), text::some_of(broken));
    let summary = work.session.mask(&format!("`{check}` was red already, but these are newly red: {broken}"));
    Err(Halt::Refused(Failure { by: FailedBy::Evidence, summary, ..failure }))
}

/// Finds out which tests of the deferred checks are green on files that hold no work, unless that is known.
pub(crate) fn survey(mut runner: GateRunner) -> Result<(), Ending> {
    for check in runner.session.deferred_checks() {
        if runner.session.outcomes().get(runner.workspace.tree(), &check).is_none() {
            runner.check(GateKind::Baseline, &check)?;
        }
    }
    Ok(())
}

/// As [`survey`], after the baseline: a runner that stopped at its first failure has not said which tests are green.
pub(crate) fn survey_rest(mut runner: GateRunner) -> Result<(), Ending> {
    for check in runner.session.deferred_checks() {
        let results = runner.session.outcomes().get(runner.workspace.tree(), &check).unwrap_or_default().results;
        let has_every_test = results.complete && results.unloaded.is_empty();
        if !results.is_empty() && !has_every_test {
            runner.run_check(Reach::EveryTest, GateKind::Check, &check, true)?;
        }
    }
    Ok(())
}
