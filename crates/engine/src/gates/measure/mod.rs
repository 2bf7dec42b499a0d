//! The gate of `--minimize` and `--maximize`: work lands only if it improves the number.

mod number;
pub(super) mod shortcuts;

use super::{Candidate, Gate, GateRunner, Halt, refuse_on};
use crate::{
    Error,
    calls::Session,
    model::{
        Ending, Event, FailedBy, Failure, GateKind,
        measure::{Comparison, Difference, MeasureEvent, Metric, median},
    },
    source::PinnedPlan,
    text,
};
use number::Unmeasured;

/// So many runs show whether the number varies.
const BASELINE_RUNS: usize = 3;

pub(super) struct Measure;

impl Gate for Measure {
    fn examine(&self, work: &mut Candidate) -> Result<(), Halt> {
        let Some(metric) = metric_for(work) else { return Ok(()) };
        refuse_on((!work.workspace.has_work()).then(|| Failure::new(FailedBy::Measure, "no file was changed")))?;
        // A job has others working beside it, so its work is measured in the merge queue.
        if work.session.recorder.job.is_some() { Ok(()) } else { require_gain(work, metric) }
    }

    fn examine_merged(&self, work: &mut Candidate) -> Result<(), Halt> {
        metric_for(work).map_or(Ok(()), |metric| require_gain(work, metric))
    }

    fn describe(&self, session: &Session, _: &PinnedPlan) -> Vec<String> {
        let describe = |Metric { command, maximize, target }: &Metric| {
            let target = target.map(|target| format!(" until {target}")).unwrap_or_default();
            format!(
                "a {} number from `{}`{target}",
                if *maximize { "higher" } else { "lower" },
                text::one_line(command, 100)
            )
        };
        Vec::from_iter(session.settings.metric().map(describe))
    }
}

/// A repair only has to mend.
fn metric_for<'a>(work: &Candidate<'a>) -> Option<&'a Metric> {
    work.session.settings.metric().filter(|_| work.tasks.iter().any(|task| !task.card.repair && !task.card.reopened))
}

/// At the start of a run. Another command begins a new series, and so do new files after the last one gave out.
pub(crate) fn begin(runner: GateRunner) -> Result<(), Ending> {
    let (session, tree) = (runner.session, runner.workspace.tree());
    let Some(Metric { command, maximize, .. }) = session.settings.metric().cloned() else { return Ok(()) };
    let (is_other, is_over) = session
        .state(|it| (it.measures.of != (command.clone(), maximize), it.measures.is_spent && it.measures.tree != tree));
    if (is_other || is_over) && !runner.workspace.has_work() {
        session.record(Event::Measure(MeasureEvent::Begun { command, maximize }))?;
    }
    survey(runner)
}

/// Measures files that hold no work, unless their number is known.
pub(crate) fn survey(runner: GateRunner) -> Result<(), Ending> {
    let (session, tree) = (runner.session, runner.workspace.tree().to_owned());
    let Some(metric) = session.settings.metric() else { return Ok(()) };
    if runner.workspace.has_work() || session.state(|state| state.measures.tree == tree) {
        return Ok(());
    }
    let mut runs = Vec::new();
    for _ in 0..BASELINE_RUNS {
        runs.push(number::take(session, runner.workspace, metric)?.map_err(without_the_work)?);
    }
    Ok(session.record(Event::Measure(MeasureEvent::Taken { tree, value: median(&runs), runs }))?)
}

fn without_the_work(Unmeasured { why, output }: Unmeasured) -> Error {
    let hint = "It has to print a number, and no part of it may fail. Where a tool fails for what it finds, use its \
                --exit-zero, or write `(TOOL || true) | …`.";
    Error::new(format!("with no work in the files, {why}\n\n{output}").trim_end(), hint)
}

fn require_gain(work: &mut Candidate, metric: &Metric) -> Result<(), Halt> {
    let (session, tree) = (work.session, work.workspace.tree().to_owned());
    let (base, baseline) =
        (work.workspace.diff().with_own_files(&work.base)?, session.state(|it| it.measures.runs.clone()));
    let changes = work.workspace.diff().changes_between(&base, &tree)?;
    let files = text::some_of(changes.iter().map(|change| change.path.display()));
    session.record(Event::GateStarted { gate: GateKind::Other, name: metric.command.clone() })?;

    // Both sides are measured here and now, in the order new, old, old, new, so that no drift favours one.
    let (mut old_runs, mut new_runs) = (Vec::new(), Vec::new());
    let difference = loop {
        for is_new in [new_runs.len() % 2 == 0, new_runs.len() % 2 == 1] {
            if is_new {
                let refusal = |Unmeasured { why, output }| {
                    Halt::Refused(Failure { by: FailedBy::Measure, summary: why, detail: output })
                };
                new_runs.push(number::take(session, work.workspace, metric)?.map_err(refusal)?);
            } else {
                work.workspace.preview(&base)?;
                let taken = number::take(session, work.workspace, metric);
                work.workspace.end_preview(&tree)?;
                old_runs.push(taken?.map_err(without_the_work)?);
            }
        }
        if let Some(difference) = metric.compare(&baseline, &old_runs, &new_runs) {
            break difference;
        }
    };
    let (before, after, iteration) = (median(&old_runs), median(&new_runs), work.attempt.iteration);
    let tasks = work.attempt.tasks.clone();
    let compared = Comparison { iteration, tasks, before, after, difference, old_runs, new_runs, files };
    session.record(Event::Measure(MeasureEvent::Compared(compared)))?;
    let why = match difference {
        Difference::Gain => return Ok(()),
        Difference::NoGain => format!("the number is {after}, which is no better than {before}"),
        Difference::Noise => format!("the number is {after} against {before}, which is within the noise"),
    };
    Err(Halt::Refused(Failure::new(FailedBy::Measure, why)))
}
