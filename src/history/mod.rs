//! A loop's history: the one fold of its events that the views share.
//!
//! The engine's `State` says where a loop stands. [`History`] adds what the state forgets: each task's attempts with
//! their gates, calls and landings, and where the time went. A view reads the two, and folds nothing itself.

mod activity;
mod attempts;
mod tasks;
#[cfg(test)]
mod tests;
mod timing;

pub use activity::{Activity, JobActivity, Occupation};
pub use attempts::AttemptHistory;
pub use tasks::Screenshot;
pub use timing::{Period, PeriodKind};

use attempts::Attempts;
use ralph_agent::Usage;
use ralph_engine::{
    Card, Entry, Event, Loop, Result, Spent, Store, Verdict,
    browser::BrowserEvent,
    event::{GateKind, Landing, Start},
    feedback::FeedbackEvent,
    goal::{CandidateId, GoalEvent},
    history::Span,
    jobs::JobEvent,
};
use std::{collections::BTreeMap, path::PathBuf};
use tasks::Tasks;
use timing::Timing;

#[derive(Default)]
pub struct History {
    pub activity: Activity,
    pub tasks: Tasks,
    pub attempts: Attempts,
    pub timing: Timing,
    /// The files that were put back, by path and task: how often, and where the last displaced version is kept.
    pub restored: BTreeMap<(String, Option<usize>), (u32, Option<PathBuf>)>,
    /// The latest verdict on the criteria for the whole run.
    pub acceptance: Option<Verdict>,
    /// The screenshots that belong to no task.
    pub loose_screenshots: Vec<Screenshot>,
    /// A goal's result, and the candidate that it came from.
    pub delivered: Option<(Option<CandidateId>, String)>,
    /// In a loop that only edits, the tree that the next work starts from.
    base: Option<String>,
    /// Whether the workspace holds work that has not landed.
    has_work: bool,
}

impl History {
    pub fn read(store: &Store, of: &Loop) -> Result<Self> {
        let mut history = Self::default();
        store.journal()?.read(of, 0, |entry| history.apply(&entry))?;
        Ok(history)
    }

    pub fn apply(&mut self, entry: &Entry) {
        let iteration = self.attempts.iteration_of(entry);
        let tasks = iteration.and_then(|it| self.attempts.get(it)).map(|it| it.tasks.clone()).unwrap_or_default();
        self.activity.apply(entry);
        self.timing.apply(entry, tasks.first().copied());
        self.tasks.apply(&entry.event);
        self.attempts.apply(entry, iteration, &self.tasks);
        match &entry.event {
            Event::LoopStarted(start) => self.start_run(start),
            Event::AttemptStarted(_) => self.has_work = entry.job.is_none(),
            Event::TaskBlocked { .. } | Event::Feedback(FeedbackEvent::Asked { .. }) => self.has_work = false,
            Event::CallFinished { usage, .. } => {
                for &task in &tasks {
                    add_share(&mut self.tasks[task].spent, usage, tasks.len());
                }
            }
            Event::GateFinished(result) if result.gate == GateKind::Acceptance => {
                self.acceptance.clone_from(&result.verdict);
            }
            Event::FilesRestored { files } => {
                for file in files {
                    let (times, kept) = self.restored.entry((file.path.clone(), tasks.first().copied())).or_default();
                    (*times, *kept) = (*times + 1, file.kept.clone());
                }
            }
            Event::CommitLanded(landing) | Event::EditLanded(landing) => self.land(landing),
            Event::Browser(BrowserEvent::Screenshots { by, check, files }) => {
                self.keep_screenshots(iteration, by, check.as_deref(), files);
            }
            Event::Job(JobEvent::Settled { chosen: Some(chosen), .. }) => {
                for &task in self.attempts.get(*chosen).into_iter().flat_map(|attempt| &attempt.tasks) {
                    self.tasks[task].lands_next = Some(*chosen);
                }
            }
            Event::Goal(GoalEvent::Delivered { candidate, result, .. }) => {
                self.delivered = Some((candidate.clone(), result.clone()));
            }
            _ => {}
        }
    }

    /// The work that stands for a task, with its commits. A person may have reverted or rewritten what the loop landed.
    pub fn landings_of(&self, card: &Card) -> Vec<(String, Span)> {
        let recorded = self.tasks.position(&card.task.id).map_or(&[][..], |task| &self.tasks[task].landings);
        match &card.commit {
            Some(commit) if recorded.last().is_none_or(|(last, _)| last != commit) => {
                vec![(commit.clone(), Span::Commit { commit: commit.clone(), tree: commit.clone() })]
            }
            None if !card.gated && !card.reopened => Vec::new(),
            _ => recorded.to_vec(),
        }
    }

    fn start_run(&mut self, start: &Start) {
        // The tree that a run finds is a new base only if it differs by the user's edits alone. It is not one if it
        // also holds the work of a host or of an unfinished task.
        if self.base.is_none() || !(self.has_work || start.settings.hosted.is_some()) {
            self.base.clone_from(&start.tree);
        }
    }

    fn land(&mut self, landing: &Landing) {
        let gated = landing.gated_tree.clone();
        let span = match self.base.replace(landing.tree.clone()) {
            Some(before) if landing.commit.is_empty() => Span::Trees { before, after: gated },
            _ => Span::Commit { commit: landing.commit.clone(), tree: gated },
        };
        for landed in &landing.tasks {
            let Some(position) = self.tasks.position(&landed.task) else { continue };
            let task = &mut self.tasks[position];
            task.landings.push((landing.commit.clone(), span.clone()));
            self.has_work = false;
            if let Some(iteration) = task.lands_next.take() {
                self.attempts.end(iteration, |attempt| attempt.landed.push(position));
            }
        }
    }

    fn keep_screenshots(&mut self, iteration: Option<u32>, by: &str, check: Option<&str>, files: &[PathBuf]) {
        let owner = check.and_then(|check| self.tasks.with_check(check));
        let (task, when) = match (iteration.and_then(|iteration| self.attempts.get(iteration)), owner) {
            (Some(it), _) => (it.tasks.first().copied(), format!("Attempt {}", it.attempt.number)),
            (None, Some(task)) if self.tasks[task].iterations.is_empty() => (owner, "Before any work".to_owned()),
            (None, _) => (owner, "After the work".to_owned()),
        };
        let (kept, caption) = match task {
            Some(task) => (&mut self.tasks[task].screenshots, format!("{when}, by the {by}")),
            None => (&mut self.loose_screenshots, format!("By the {by}")),
        };
        kept.extend(files.iter().map(|file| Screenshot { caption: caption.clone(), file: file.clone() }));
    }
}

/// Adds one of `shares` equal parts of a call to `spent`.
fn add_share(spent: &mut Spent, usage: &Usage, shares: usize) {
    spent.calls += 1;
    spent.tokens = spent.tokens.saturating_add(usage.tokens() / shares as u64);
    match usage.cost_usd {
        Some(cost) => spent.known_cost += cost / shares as f64,
        None => spent.unpriced_calls += 1,
    }
}
