//! Every task that the plan ever had, followed through edits that change its id.

use ralph_engine::{
    Event, Spent,
    delivery::DeliveryEvent,
    feedback::{Becomes, FeedbackEvent},
    history::Span,
};
use ralph_plan::Task;
use std::{
    collections::HashMap,
    ops::{Index, IndexMut},
    path::PathBuf,
};

/// A task keeps its position here for the life of the loop, so the rest of the history refers to it by that.
#[derive(Default)]
pub struct Tasks {
    all: Vec<TaskHistory>,
    /// By id or, for a task that has none, by title; and then by rank among the tasks that share it.
    by_identity: HashMap<(String, usize), usize>,
    by_id: HashMap<String, usize>,
    by_check: HashMap<String, usize>,
}

#[derive(Default)]
pub struct TaskHistory {
    pub id: String,
    pub title: String,
    pub iterations: Vec<u32>,
    pub spent: Spent,
    /// The work that landed, with its commit if it has one. A task that was reopened lands again.
    pub landings: Vec<(String, Span)>,
    pub screenshots: Vec<Screenshot>,
    /// The iteration whose work the task's next landing holds.
    pub(super) lands_next: Option<u32>,
}

pub struct Screenshot {
    pub caption: String,
    pub file: PathBuf,
}

impl Tasks {
    pub fn iter(&self) -> impl Iterator<Item = &TaskHistory> {
        self.all.iter()
    }

    pub fn position(&self, id: &str) -> Option<usize> {
        self.by_id.get(id).copied()
    }

    pub(super) fn positions(&self, ids: &[String]) -> Vec<usize> {
        ids.iter().filter_map(|id| self.position(id)).collect()
    }

    pub(super) fn with_check(&self, command: &str) -> Option<usize> {
        self.by_check.get(command).copied()
    }

    pub(super) fn apply(&mut self, event: &Event) {
        match event {
            Event::PlanRead { tasks, .. } => self.enter_all(tasks.iter()),
            Event::LoopCarried(carried) => self.enter_all(carried.cards.iter().map(|card| &card.task)),
            Event::Feedback(FeedbackEvent::Gone { task, .. }) => self.forget_landings(task),
            Event::Feedback(FeedbackEvent::Landed(revision)) => {
                let taken_out = revision.tasks.iter().filter(|revised| !matches!(revised.becomes, Becomes::Accepted));
                taken_out.for_each(|revised| self.forget_landings(&revised.task));
            }
            Event::TaskAdded { task, .. } | Event::Delivery(DeliveryEvent::RepairAdded { task, .. }) => {
                let free = (0..).find(|&rank| !self.by_identity.contains_key(&(identity(task).to_owned(), rank)));
                self.enter(task, free.unwrap_or_default());
            }
            Event::AttemptStarted(attempt) => {
                for position in self.positions(&attempt.tasks) {
                    self.all[position].iterations.push(attempt.iteration);
                    self.all[position].lands_next = Some(attempt.iteration);
                }
            }
            _ => {}
        }
    }

    fn forget_landings(&mut self, id: &str) {
        self.position(id).into_iter().for_each(|position| self.all[position].landings.clear());
    }

    fn enter_all<'a>(&mut self, tasks: impl Iterator<Item = &'a Task>) {
        let mut seen = HashMap::<&str, usize>::new();
        for task in tasks {
            let rank = seen.entry(identity(task)).or_default();
            self.enter(task, *rank);
            *rank += 1;
        }
    }

    fn enter(&mut self, task: &Task, rank: usize) {
        let position = *self.by_identity.entry((identity(task).to_owned(), rank)).or_insert(self.all.len());
        if position == self.all.len() {
            self.all.push(TaskHistory::default());
        }
        (self.all[position].id, self.all[position].title) = (task.id.clone(), task.title.clone());
        self.by_id.insert(task.id.clone(), position);
        self.by_check.extend(task.checks.iter().map(|check| (check.clone(), position)));
    }
}

/// A task with no id of its own is numbered by its place in the plan, which an edit can shift.
fn identity(task: &Task) -> &str {
    if task.named { &task.id } else { &task.title }
}

impl Index<usize> for Tasks {
    type Output = TaskHistory;

    fn index(&self, position: usize) -> &TaskHistory {
        &self.all[position]
    }
}

impl IndexMut<usize> for Tasks {
    fn index_mut(&mut self, position: usize) -> &mut TaskHistory {
        &mut self.all[position]
    }
}
