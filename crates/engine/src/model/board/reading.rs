//! Taking up a plan that was read again: which tasks are the ones that the board knows.

use super::{Board, Card};
use crate::{model::feedback::Feedback, text};
use ralph_plan::{Status, Task};
use std::{
    collections::{HashMap, VecDeque},
    mem,
};

/// What a task is known by when the plan is edited. A position shifts, so a task with no id goes by its title.
pub(crate) fn identity(task: &Task) -> (bool, String) {
    (task.named, if task.named { task.id.clone() } else { task.title.clone() })
}

/// Whether two readings of a task ask for the same work.
pub(crate) fn same_work(a: &Task, b: &Task) -> bool {
    (&a.title, &a.description, &a.steps, &a.criteria, &a.checks, &a.agent, &a.unprotect, &a.require)
        == (&b.title, &b.description, &b.steps, &b.criteria, &b.checks, &b.agent, &b.unprotect, &b.require)
}

/// `rank` tells apart the tasks that have one identity.
fn key(task: &Task, rank: usize) -> String {
    let (named, name) = identity(task);
    text::digest([named.to_string(), name, rank.to_string()])[..12].to_owned()
}

impl Board {
    /// For each of a plan's tasks, a name that stays the same when lines are added or deleted around it.
    pub fn keys<'a>(tasks: impl IntoIterator<Item = &'a Task>) -> Vec<String> {
        let mut ranks = HashMap::new();
        let mut rank = |task| *ranks.entry(identity(task)).and_modify(|rank| *rank += 1).or_insert(0);
        tasks.into_iter().map(|task| key(task, rank(task))).collect()
    }

    /// One of [`Self::keys`].
    pub fn key(&self, task: &Task) -> String {
        let before = self.cards.iter().map(|card| &card.task).take_while(|other| !task.named && other.id != task.id);
        key(task, before.filter(|other| !other.named && other.title == task.title).count())
    }

    /// Takes up the plan as it now reads. A task keeps its history unless it was reworded or its flag changed.
    pub(super) fn read_plan(&mut self, tasks: &[Task], checks: &[String]) {
        let (repairs, planned): (Vec<Card>, Vec<Card>) = mem::take(&mut self.cards).into_iter().partition(|c| c.repair);
        let mut known: HashMap<_, VecDeque<Card>> = HashMap::new();
        for card in planned {
            known.entry(identity(&card.task)).or_default().push_back(card);
        }
        let mut new_ids: HashMap<String, String> =
            repairs.iter().map(|card| (card.task.id.clone(), card.task.id.clone())).collect();
        for task in tasks {
            let before = known.get_mut(&identity(task)).and_then(VecDeque::pop_front);
            self.cards.push(match before {
                Some(card) if card.has_stale_tick && task.status == Status::Done => {
                    Card { task: Task { status: Status::Open, ..task.clone() }, ..card }
                }
                Some(card) if card.task.status == task.status && same_work(&card.task, task) => {
                    new_ids.insert(card.task.id.clone(), task.id.clone());
                    Card { task: task.clone(), has_stale_tick: false, ..card }
                }
                Some(card) => {
                    // A person's tick finishes the task, so it belongs on the branch.
                    self.uncommitted |= card.held.is_some() && task.status == Status::Done;
                    let kept = card.resume_from.clone().or(card.saved_work().cloned());
                    let commit = card.commit.filter(|_| task.status == Status::Done);
                    let gated = card.gated && task.status == Status::Done;
                    let undone = card.feedback.undone && task.status == Status::Skipped;
                    // A person's tick on work that waited for one is their acceptance of it.
                    let accepted = gated && (card.feedback.accepted || card.held.is_some());
                    Card {
                        feedback: Feedback { question: None, accepted, undone, ..card.feedback },
                        account: if gated { card.account } else { String::new() },
                        earlier_commits: if gated { card.earlier_commits } else { Vec::new() },
                        attempts: card.attempts,
                        gated,
                        unproven: gated && card.unproven,
                        grade: card.grade.filter(|_| gated),
                        evidence: card.evidence.filter(|_| gated),
                        unchanged: gated && card.unchanged,
                        first_commit: card.first_commit.filter(|_| commit.is_some()),
                        commit,
                        resume_from: kept.filter(|_| task.status == Status::Open),
                        ..Card::new(task.clone())
                    }
                }
                None => Card::new(task.clone()),
            });
        }
        self.cards.extend(repairs);
        self.in_hand = self.in_hand.iter().filter_map(|id| new_ids.get(id).cloned()).collect();
        self.worked.take_if(|worked| worked.attempt.tasks != self.in_hand);
        self.plan_checks = checks.to_vec();
        self.skipped_checks.clear();
        self.run.swept = false;
    }
}
