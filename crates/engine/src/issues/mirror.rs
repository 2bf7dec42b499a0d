//! The plan that stands for the issues: those that are open, beside those that the loop has had.

use super::fetch::Open;
use crate::{
    Result,
    journal::Store,
    loops::{self, Known},
    model::{Board, Card, same_work},
    text,
};
use ralph_plan::{Plan, Status, Task};
use serde_json::{Value, json};
use std::path::Path;

/// Keeps the plan within its size. The rest move up as these are done.
const MOST_OPEN: usize = 300;

pub struct Mirror {
    /// `None` when there is no task.
    pub plan: Option<Plan>,
    /// What was left out and why, a sentence each.
    pub left_out: Vec<String>,
}

/// The loops on the issues of `repo`, oldest first.
pub(crate) fn loops_on(store: &Store, repo: &str) -> Result<Vec<Known>> {
    let is_on =
        |known: &Known| known.state.settings().issues.repo.as_ref().is_some_and(|r| r.eq_ignore_ascii_case(repo));
    Ok(loops::list(store)?.into_iter().filter(|known| !known.of.archived && is_on(known)).collect())
}

impl Mirror {
    /// `board` is the loop's own. Of the tasks that landed for a person to verify, `verified` are those they closed.
    pub(crate) fn new(path: &Path, open: Open, board: &Board, others: &[Known], verified: &[String]) -> Result<Self> {
        let Open { tasks: mut listed, mut left_out } = open;
        let own = |task: &Task| board.card(&task.id).filter(|card| same_work(&card.task, task));
        let has_landed = |card: &Card, task: &Task| card.has_landed() && same_work(&card.task, task);
        for other in others.iter().filter(|other| other.of.plan.as_deref() != Some(path)) {
            let is_theirs = |task: &mut Task| {
                other.state.board.card(&task.id).is_some_and(|card| has_landed(card, task))
                    && !own(task).is_some_and(Card::has_landed)
            };
            let issues = text::some_of(listed.extract_if(.., is_theirs).map(|task| format!("#{}", task.id)));
            let name = &other.of.name;
            left_out.extend((!issues.is_empty()).then(|| {
                format!("Left out {issues}: the loop {name} has landed that work (`ralph archive {name}` frees it).")
            }));
        }

        let mut place = 0;
        listed.retain_mut(|task| {
            task.status = own(task).map(|card| card.task.status).filter(|&s| s == Status::Done).unwrap_or_default();
            place += usize::from(task.status == Status::Open);
            place <= MOST_OPEN || board.card(&task.id).is_some_and(|card| card.task.status != Status::Skipped)
        });
        if place > MOST_OPEN {
            left_out.push(format!("Only the {MOST_OPEN} most important issues are held at a time."));
        }

        let gone = board.cards.iter().filter(|card| !card.repair && listed.iter().all(|task| task.id != card.task.id));
        let gone = gone.map(|card| match card.has_landed() {
            true if verified.contains(&card.task.id) => Task { status: Status::Done, ..card.task.clone() },
            true => card.task.clone(),
            false => Task { status: Status::Skipped, ..card.task.clone() },
        });
        let tasks: Vec<Value> = gone.map(|task| entry(&task)).chain(listed.iter().map(entry)).collect();
        let text = (!tasks.is_empty()).then(|| format!("{:#}\n", json!({ "tasks": tasks })));
        Ok(Self { plan: text.map(|text| Plan::parse(path, &text, None)).transpose()?, left_out })
    }
}

/// These keys and no others, so that nothing in an issue can name an agent or free a protected file.
fn entry(task: &Task) -> Value {
    json!({
        "id": task.id,
        "title": task.title,
        "description": task.description,
        "priority": task.priority,
        "acceptanceCriteria": task.criteria,
        "check": task.checks,
        "passes": task.status == Status::Done,
        "skip": task.status == Status::Skipped,
    })
}
