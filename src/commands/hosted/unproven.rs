//! The items that were ticked with no gate to check them, for every place that shows items.

use crate::{
    host::Here,
    output::Tone,
    view::{Line, summary::label},
};
use ralph_engine::{State, hosted, loops};
use ralph_plan::{Status, Task};
use std::path::Path;

pub fn lines(state: &State) -> Vec<Line> {
    hosted::unproven(state).map(|card| (Tone::Warning, format!("  ticked   {}", label(state, &card.task.id)))).collect()
}

/// Says of a task of the plan at `path` whether it is unproven. A plan that has no loop has no such task.
pub fn in_plan(here: &Here, path: Option<&Path>) -> impl Fn(&Task) -> bool + use<> {
    let path = path.and_then(|path| here.dir.join(path).canonicalize().ok());
    let mut known = here.store().and_then(|store| loops::list(&store)).unwrap_or_default();
    known.retain(|known| !known.of.archived && known.of.plan.as_ref().map(|plan| known.of.checkout.join(plan)) == path);
    // Tasks are matched by title, because an id is a position, and the host's edits may have shifted it.
    let titles: Vec<String> =
        known.iter().flat_map(|known| hosted::unproven(&known.state)).map(|card| card.task.title.clone()).collect();
    move |task| task.status == Status::Done && titles.contains(&task.title)
}
