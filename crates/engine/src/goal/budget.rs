//! How many calls may run side by side.

use super::policy::GoalStep;
use crate::model::State;

const MOST_AT_ONCE: usize = 32;

/// Those of the steps that are `due` that may start now. With none in flight, that is at least one.
///
/// Under a budget, calls start in batches that share what is left. A batch is only as large as that covers, by the
/// dearest call of each role so far, so a role's first call goes alone.
pub fn affordable(state: &State, mut due: Vec<GoalStep>, in_flight: &[GoalStep]) -> Vec<GoalStep> {
    due.retain(|step| !in_flight.contains(step));
    due.truncate(MOST_AT_ONCE.saturating_sub(in_flight.len()));
    if !is_metered(state) {
        return due;
    }
    if !in_flight.is_empty() {
        return Vec::new();
    }
    // Steps that call nobody need no share.
    if due.iter().any(|step| step.role().is_none()) {
        due.retain(|step| step.role().is_none());
        return due;
    }
    let (limits, spent) = (&state.settings().limits, &state.spent_this_run);
    let covered = |step: &GoalStep, sharing: usize| {
        step.role().and_then(|role| state.goal.dearest.get(&role)).is_some_and(|&(cost, tokens)| {
            limits.cost.is_none_or(|most| spent.known_cost + cost * sharing as f64 <= most)
                && limits.tokens.is_none_or(|most| tokens <= most.saturating_sub(spent.tokens) / sharing as u64)
        })
    };
    let fits = |&sharing: &usize| due[..sharing].iter().all(|step| covered(step, sharing));
    let sharing = (2..=due.len()).take_while(fits).last().unwrap_or(1);
    due.truncate(sharing);
    due
}

/// Whether there is a budget that calls count against.
pub fn is_metered(state: &State) -> bool {
    let limits = &state.settings().limits;
    limits.cost.is_some() || (limits.tokens.is_some() && state.spent.tokens > 0)
}
