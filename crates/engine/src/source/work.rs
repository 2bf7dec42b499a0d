//! `ralph do` as a task source: one task, one for each item, or the steps that improve a number.

use super::{Connected, Listing, Repeats, TaskSource, each};
use crate::{
    Error,
    calls::Host,
    git::Repo,
    journal::Recorder,
    model::{Card, Ending, Settings, Stage, State, measure::Metric, work::Work},
    text,
};
use ralph_plan::Task;
use std::sync::Arc;

const LONGEST_TITLE: usize = 120;

struct Asked {
    work: Work,
    jobs: usize,
    recorder: Option<Arc<Recorder>>,
}

pub(super) fn connect(_: &str, _: Option<&Repo>, settings: &mut Settings, _: &Host) -> Connected {
    let unknown = || Error::new("only `ralph do` knows the text of this loop", "Give that command again.");
    let work = settings.work.clone().ok_or_else(unknown)?;
    if work.metric.is_some() && (settings.best_of > 1 || settings.items_per_iteration > 1 || settings.cluster.is_some())
    {
        let cause = "--best-of, --items-per-iteration and --temporal do not go with a number to improve";
        return Err(Error::new(cause, "Use --jobs, which measures every attempt.").into());
    }
    for check in &work.until {
        work.items.iter().try_for_each(|item| each::check_fits(check, item))?;
    }
    Ok(Box::new(Asked { work, jobs: settings.job_count() as usize, recorder: None }))
}

impl TaskSource for Asked {
    fn list(&mut self) -> Result<Listing, Ending> {
        let Work { text, until, each, items, metric, .. } = &self.work;
        let tasks = match (metric, &self.recorder) {
            (Some(metric), Some(recorder)) => {
                let steps = recorder.state(|state| steps(metric, state, self.jobs));
                steps.iter().map(|id| task(id, text, until.clone())).collect()
            }
            _ if each.is_none() => vec![task("1", text, until.clone())],
            _ => {
                let checks = |item| until.iter().map(|check| each::in_command(check, item)).collect();
                items.iter().map(|item| task(item, &each::in_text(text, item), checks(item))).collect()
            }
        };
        Ok(Listing { tasks, repeats: Repeats::InEachLoop, ..Listing::default() })
    }

    /// Only `ralph accept` says that a person has looked.
    fn is_closed(&mut self, _: &str) -> Result<bool, Ending> {
        Ok(false)
    }

    fn record_in(&mut self, recorder: &Arc<Recorder>) {
        self.recorder = Some(recorder.clone());
    }
}

fn task(id: &str, text: &str, checks: Vec<String>) -> Task {
    let title = text::one_line(text.lines().next().unwrap_or_default(), LONGEST_TITLE);
    let description = if title == text { String::new() } else { text.to_owned() };
    Task { id: id.to_owned(), named: true, title, description, checks, ..Task::default() }
}

/// The ids of the steps that are due, one for each job. A step that is no longer listed is skipped.
fn steps(metric: &Metric, State { board, measures, .. }: &State, jobs: usize) -> Vec<String> {
    let is_over = measures.is_spent && measures.has_gained && metric.target.is_none();
    if is_over || measures.best().is_some_and(|best| metric.is_reached(best)) {
        return Vec::new();
    }
    let cards = || board.cards.iter().filter(|card| !card.repair);
    let is_due =
        |card: &&Card| card.is_open() && !card.has_landed() && (measures.is_spent || Stage::of(card) != Stage::Blocked);
    let mut ids: Vec<String> = cards().filter(is_due).map(|card| card.task.id.clone()).collect();
    let missing = if measures.is_spent { 0 } else { jobs.saturating_sub(ids.len()) };
    ids.extend((cards().count() + 1..).take(missing).map(|id| id.to_string()));
    ids
}
