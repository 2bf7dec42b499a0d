//! Taking up a version of the plan that was edited during a run.

use crate::{
    Result,
    model::{Board, Card, identity, label, same_work},
    text,
};
use ralph_plan::{Hints, Plan, Status};
use std::collections::{HashMap, VecDeque};

/// An edited plan with the loop's own ticks, and how it differs from the one that the loop has.
pub(crate) struct Merged {
    pub plan: Plan,
    /// Empty when no task changed.
    pub changes: Vec<String>,
    pub refused_ticks: Vec<String>,
}

/// An agent may have had a hand in `edited`, and an editor may have saved an old buffer over newer ticks.
/// So the loop's ticks stand, and a new one holds only on a task that waits for a person.
pub(crate) fn merge(edited: Plan, board: &Board) -> Result<Merged> {
    let mut known: HashMap<_, VecDeque<&Card>> = HashMap::new();
    for card in board.cards.iter().filter(|card| !card.repair) {
        known.entry(identity(&card.task)).or_default().push_back(card);
    }
    let (mut added, mut changed, mut refused_ticks) = (Vec::new(), Vec::new(), Vec::new());
    let mut plan = edited.clone();
    for task in &edited.tasks {
        let Some(card) = known.get_mut(&identity(task)).and_then(VecDeque::pop_front) else {
            added.push(label(task));
            continue;
        };
        let before = &card.task;
        match (before.status, task.status) {
            (Status::Done, Status::Open) if same_work(before, task) => plan = plan.with_done(&task.id, true)?,
            (Status::Skipped, _) if card.feedback.undone && same_work(before, task) => {
                plan = plan.with_status(&task.id, Status::Skipped)?;
            }
            (Status::Open, Status::Done) if card.held.is_none() => {
                plan = plan.with_done(&task.id, false)?;
                refused_ticks.push(label(task));
            }
            (was, is) if was != is => changed.push(label(task)),
            _ => {}
        }
        let same_place = (before.priority, &before.depends_on) == (task.priority, &task.depends_on);
        if !(same_work(before, task) && same_place) && changed.last() != Some(&label(task)) {
            changed.push(label(task));
        }
    }
    let mut removed: Vec<&Card> = known.into_values().flatten().collect();
    removed.sort_by_key(|card| card.task.line);
    let removed = removed.iter().map(|card| label(&card.task)).collect();
    let lists = [("added", added), ("changed", changed), ("removed", removed)].into_iter();
    let changes =
        lists.filter(|(_, list)| !list.is_empty()).map(|(verb, list)| format!("{verb} {}", text::some_of(list)));
    Ok(Merged { plan, changes: changes.collect(), refused_ticks })
}

/// The latest edit that was put back and did more than tick. `context` is that of the plan in use.
pub(crate) fn displaced_edit(board: &Board, hints: Hints, context: &str) -> Option<Merged> {
    let plans = board.displaced_plans.iter().rev().filter_map(|copy| hints.read(copy).ok());
    let mut edits = plans.filter_map(|plan| merge(plan, board).ok());
    edits.find(|edit| !edit.changes.is_empty() || edit.plan.context != context)
}

impl Merged {
    pub fn difference(&self) -> String {
        let changes = if self.changes.is_empty() { "no task changed".to_owned() } else { self.changes.join("; ") };
        match text::some_of(&self.refused_ticks) {
            ticks if ticks.is_empty() => changes,
            ticks => format!("{changes}; left open, since no gate proved them: {ticks}"),
        }
    }
}
