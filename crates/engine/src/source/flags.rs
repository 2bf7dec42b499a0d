//! Ralph's own changes to a plan, made again on another version of it. Tasks are matched by their keys.

use crate::{
    Result,
    model::{Board, feedback::Revised, same_work},
};
use ralph_plan::{Plan, Status, Task};
use std::collections::HashMap;

fn by_key(plan: &Plan) -> HashMap<String, Task> {
    Board::keys(&plan.tasks).into_iter().zip(plan.tasks.iter().cloned()).collect()
}

/// `plan` with the flags of the revised tasks set.
pub(crate) fn revise(mut plan: Plan, revised: &[Revised]) -> Result<Plan> {
    let tasks = by_key(&plan);
    for (task, revised) in revised.iter().filter_map(|revised| Some((tasks.get(&revised.key)?, revised))) {
        plan = plan.with_status(&task.id, revised.becomes.status())?;
    }
    Ok(plan)
}

/// `onto` with the flags that changed, and the tasks that were added, between `base` and `ours`.
pub(crate) fn replay(base: &Plan, ours: &Plan, mut onto: Plan) -> Result<Plan> {
    let (before, theirs) = (by_key(base), by_key(&onto));
    for (key, task) in Board::keys(&ours.tasks).iter().zip(&ours.tasks) {
        let id = match (before.get(key), theirs.get(key)) {
            (Some(old), _) if old.status == task.status => continue,
            // What was proven is the task as it was worded here.
            (old, Some(other))
                if same_work(task, other) && other.status == old.map_or(Status::Open, |it| it.status) =>
            {
                other.id.clone()
            }
            (None, other) if other.is_none_or(|other| !same_work(task, other)) => {
                let id = if task.named && other.is_none() { task.id.clone() } else { String::new() };
                let added;
                (onto, added) = onto.with_task(&Task { id, status: Status::Open, ..task.clone() })?;
                added
            }
            _ => continue,
        };
        match task.status {
            Status::Done => onto.tick(&id)?,
            status => onto = onto.with_status(&id, status)?,
        }
    }
    Ok(onto)
}

/// Whether [`replay`] carries over all in which `ours` differs from `base`.
pub(crate) fn is_all_that_changed(base: &Plan, ours: &Plan) -> bool {
    let now = by_key(ours);
    let stands = |(key, old): (&String, &Task)| {
        now.get(key)
            .is_some_and(|it| same_work(old, it) && (old.priority, &old.depends_on) == (it.priority, &it.depends_on))
    };
    (&base.context, &base.checks) == (&ours.context, &ours.checks) && by_key(base).iter().all(stands)
}
