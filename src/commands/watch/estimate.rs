//! How long the rest will take, at the pace of what is done.

use crate::{history::Activity, view::lines::between};
use jiff::Timestamp;
use ralph_engine::State;
use std::time::Duration;

/// `None` until some work has finished. For a goal it is an upper bound, since any round may be its last.
pub fn time_left(activity: &Activity, state: &State, now: Timestamp) -> Option<Duration> {
    let (pace, cards) = (&activity.pace, &state.board.cards);
    let to_do = match &state.settings().goal {
        Some(goal) => {
            let (done, total) = state.progress();
            let round = state.goal.candidates.last()?.id.round;
            (goal.rounds.saturating_mul((total - done) as u32)).saturating_sub(round.saturating_sub(1))
        }
        None => cards.iter().filter(|card| card.is_open() && card.held.is_none()).count() as u32,
    };
    let each = pace.took.checked_div(pace.finished).or_else(|| by_attempts(state, now)).filter(|_| to_do > 0)?;
    let under_way = pace.under_way(now);
    let wait = state.waiting.as_ref().map_or(Duration::ZERO, |(until, _)| between(now, *until));
    // Work that is overdue slows the pace, or a loop that is stuck would stay nearly done.
    let each = each.max(each.saturating_mul(pace.finished).saturating_add(under_way) / (pace.finished + 1));
    Some((each.saturating_mul(to_do) - under_way.min(each)).saturating_add(wait))
}

/// The time for a task when none was finished within the events that were read.
fn by_attempts(state: &State, now: Timestamp) -> Option<Duration> {
    let landed = state.board.cards.iter().filter(|card| card.gated);
    let (tasks, attempts) = landed.fold((0, 0), |(tasks, attempts), card| (tasks + 1, attempts + card.attempts));
    let ended = state.board.run.iterations.saturating_sub(state.settings().job_count());
    state.elapsed(now).checked_div(ended)?.saturating_mul(attempts).checked_div(tasks)
}
