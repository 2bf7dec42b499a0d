//! What the state forgets and the report needs: each task's attempts, with their gates and their cost.

use super::costs::Cost;
use ralph_agent::Role;
use ralph_engine::{
    Entry, Event, Verdict,
    browser::BrowserEvent,
    delivery::DeliveryEvent,
    event::{Attempt, Failure, GateKind, GateResult, Landing, Start},
    goal::{CandidateId, GoalEvent},
    history::Span,
    jobs::JobEvent,
};
use ralph_plan::Task;
use std::{
    collections::{BTreeMap, HashMap},
    path::PathBuf,
};

#[derive(Default)]
pub struct Record {
    /// One for each task that the plan ever had.
    pub stories: Vec<Story>,
    /// By iteration.
    pub tries: HashMap<u32, Try>,
    /// By path and story: how often it was put back, and where the last displaced version is.
    pub restored: BTreeMap<(String, Option<usize>), (u32, Option<PathBuf>)>,
    /// The last word on the criteria for the whole run.
    pub acceptance: Option<Verdict>,
    /// Those that belong to no task.
    pub loose_screenshots: Vec<Screenshot>,
    /// A goal's result, and the candidate that it is.
    pub delivered: Option<(Option<CandidateId>, String)>,
    /// A position shifts when the plan is edited, so a task with no id goes by its title and its rank among namesakes.
    by_identity: HashMap<(String, usize), usize>,
    by_id: HashMap<String, usize>,
    by_check: HashMap<String, usize>,
    /// The iteration that each job is busy with.
    busy: HashMap<Option<u32>, u32>,
    /// The iteration that each merged tree is checked for.
    merged: HashMap<String, u32>,
    /// In a loop that only edits, the tree that the next work starts from.
    base: Option<String>,
    /// The workspace holds work that has not landed.
    has_work: bool,
    has_judge: bool,
}

#[derive(Default)]
pub struct Story {
    pub id: String,
    pub title: String,
    pub iterations: Vec<u32>,
    pub cost: Cost,
    /// Each with its commit, if it has one. A task that was reopened lands again.
    pub landings: Vec<(String, Span)>,
    pub screenshots: Vec<Screenshot>,
    pub was_red: bool,
    /// There was a judge to ask when it landed.
    pub had_judge: bool,
    /// The iteration whose work lands next, if any does.
    chosen: Option<u32>,
}

pub struct Try {
    pub attempt: Attempt,
    pub job: Option<u32>,
    pub stories: Vec<usize>,
    pub cost: Cost,
    pub gates: Vec<GateResult>,
    /// By story.
    pub failures: Vec<(usize, Failure)>,
    pub landed: Vec<usize>,
    pub misfire: Option<String>,
    /// A rival's work was taken.
    pub passed_over: bool,
}

pub struct Screenshot {
    pub caption: String,
    pub file: PathBuf,
}

impl Record {
    pub fn position(&self, id: &str) -> Option<usize> {
        self.by_id.get(id).copied()
    }

    /// The attempt that an event is part of.
    pub fn during(&self, entry: &Entry) -> Option<&Try> {
        let busy = || self.busy.get(&entry.job);
        let iteration = match &entry.event {
            Event::CallFinished { role: Role::Planner | Role::Reflect, .. } => None,
            Event::GateFinished(result) => match result.gate {
                GateKind::Setup | GateKind::Baseline | GateKind::Precheck | GateKind::FinalCheck => None,
                _ => busy().or_else(|| self.merged.get(&result.tree).filter(|_| entry.job.is_some())),
            },
            _ => busy(),
        };
        self.tries.get(iteration?)
    }

    pub fn take(&mut self, entry: Entry) {
        let during = self.during(&entry).map(|it| it.attempt.iteration);
        let current = during.and_then(|iteration| self.tries.get_mut(&iteration));
        match entry.event {
            Event::LoopStarted(start) => self.start_run(*start),
            Event::PlanRead { tasks, .. } => {
                let mut namesakes = HashMap::<&str, usize>::new();
                for task in &tasks {
                    let rank = namesakes.entry(identity(task)).or_default();
                    self.enter(task, *rank);
                    *rank += 1;
                }
            }
            Event::TaskAdded { task, .. } | Event::Delivery(DeliveryEvent::RepairAdded { task, .. }) => {
                let free = (0..).find(|&rank| !self.by_identity.contains_key(&(identity(&task).to_owned(), rank)));
                self.enter(&task, free.unwrap_or_default());
            }
            Event::TaskPrechecked { task, red } => {
                self.position(&task).into_iter().for_each(|story| self.stories[story].was_red = red);
            }
            Event::AttemptStarted(attempt) => self.start(attempt, entry.job),
            Event::AttemptFailed { iteration, tasks, failure, .. } => {
                let stories = self.positions(&tasks);
                self.end(iteration, |it| it.failures.extend(stories.iter().map(|&story| (story, failure.clone()))));
            }
            Event::TaskBlocked { .. } => self.has_work = false,
            Event::AttemptMisfired { iteration, message } => self.end(iteration, |it| it.misfire = Some(message)),
            Event::CallFinished { usage, .. } => {
                let Some(current) = current else { return };
                current.cost.add(&usage, 1);
                current.stories.iter().for_each(|&story| self.stories[story].cost.add(&usage, current.stories.len()));
            }
            Event::GateFinished(result) => {
                if result.gate == GateKind::Acceptance {
                    self.acceptance.clone_from(&result.verdict);
                }
                if let Some(current) = current {
                    current.gates.push(*result);
                }
            }
            Event::FilesRestored { files } => {
                let story = current.and_then(|it| it.stories.first().copied());
                for file in files {
                    let (times, kept) = self.restored.entry((file.path, story)).or_default();
                    (*times, *kept) = (*times + 1, file.kept);
                }
            }
            Event::CommitLanded(landing) | Event::EditLanded(landing) => self.land(landing),
            Event::Browser(BrowserEvent::Screenshots { by, check, files }) => {
                self.keep_screenshots(during, &by, check.as_deref(), &files);
            }
            Event::Job(event) => self.follow_job(event),
            Event::Goal(GoalEvent::Delivered { candidate, result, .. }) => self.delivered = Some((candidate, result)),
            _ => {}
        }
    }

    fn start_run(&mut self, start: Start) {
        self.has_judge = !start.settings.no_judge;
        // The tree that a run finds has the user's edits, but also the work of a host or of an unfinished task.
        if self.base.is_none() || !(self.has_work || start.settings.hosted.is_some()) {
            self.base = start.tree;
        }
    }

    fn enter(&mut self, task: &Task, rank: usize) {
        let position = *self.by_identity.entry((identity(task).to_owned(), rank)).or_insert(self.stories.len());
        if position == self.stories.len() {
            self.stories.push(Story::default());
        }
        (self.stories[position].id, self.stories[position].title) = (task.id.clone(), task.title.clone());
        self.by_id.insert(task.id.clone(), position);
        self.by_check.extend(task.checks.iter().map(|check| (check.clone(), position)));
    }

    fn positions(&self, ids: &[String]) -> Vec<usize> {
        ids.iter().filter_map(|id| self.position(id)).collect()
    }

    fn start(&mut self, attempt: Attempt, job: Option<u32>) {
        let (iteration, stories) = (attempt.iteration, self.positions(&attempt.tasks));
        for &story in &stories {
            self.stories[story].iterations.push(iteration);
            self.stories[story].chosen = Some(iteration);
        }
        self.busy.insert(job, iteration);
        self.has_work = job.is_none();
        let (cost, gates, failures, landed, misfire, passed_over) = Default::default();
        self.tries
            .insert(iteration, Try { attempt, job, stories, cost, gates, failures, landed, misfire, passed_over });
    }

    fn end(&mut self, iteration: u32, how: impl FnOnce(&mut Try)) {
        self.busy.retain(|_, busy| *busy != iteration);
        self.tries.get_mut(&iteration).map(how);
    }

    fn land(&mut self, landing: Landing) {
        let span = match self.base.replace(landing.tree) {
            Some(before) if landing.commit.is_empty() => Span::Trees { before, after: landing.gated_tree },
            _ => Span::Commit { commit: landing.commit.clone(), tree: landing.gated_tree },
        };
        for landed in &landing.tasks {
            let Some(position) = self.position(&landed.task) else { continue };
            let story = &mut self.stories[position];
            story.landings.push((landing.commit.clone(), span.clone()));
            (story.had_judge, self.has_work) = (self.has_judge, false);
            if let Some(iteration) = story.chosen.take() {
                self.end(iteration, |it| it.landed.push(position));
            }
        }
    }

    fn follow_job(&mut self, event: JobEvent) {
        match event {
            JobEvent::Finished(result) => self.end(result.iteration, |_| {}),
            JobEvent::Settled { iterations, chosen } => {
                iterations.iter().for_each(|&rival| self.end(rival, |it| it.passed_over = Some(rival) != chosen));
                let stories = chosen.and_then(|chosen| self.tries.get(&chosen)).into_iter().flat_map(|it| &it.stories);
                stories.for_each(|&story| self.stories[story].chosen = chosen);
            }
            JobEvent::Merged { iteration, tree, .. } => drop(self.merged.insert(tree, iteration)),
            _ => {}
        }
    }

    fn keep_screenshots(&mut self, during: Option<u32>, by: &str, check: Option<&str>, files: &[PathBuf]) {
        let owner = check.and_then(|check| self.by_check.get(check)).copied();
        let (story, when) = match (during.and_then(|iteration| self.tries.get(&iteration)), owner) {
            (Some(it), _) => (it.stories.first().copied(), format!("Attempt {}", it.attempt.number)),
            (None, Some(story)) if self.stories[story].iterations.is_empty() => (owner, "Before any work".to_owned()),
            (None, _) => (owner, "After the work".to_owned()),
        };
        let (kept, caption) = match story {
            Some(story) => (&mut self.stories[story].screenshots, format!("{when}, by the {by}")),
            None => (&mut self.loose_screenshots, format!("By the {by}")),
        };
        kept.extend(files.iter().map(|file| Screenshot { caption: caption.clone(), file: file.clone() }));
    }
}

fn identity(task: &Task) -> &str {
    if task.named { &task.id } else { &task.title }
}
