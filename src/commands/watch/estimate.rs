//! How long the rest will take, at the pace of what is done.

use crate::view::lines::between;
use jiff::Timestamp;
use ralph_engine::{Entry, Event, State, goal::GoalEvent};
use std::time::Duration;

/// The time spent on finished work. Waits and the time between runs are left out.
#[derive(Default)]
pub struct Pace {
    /// The tasks that landed or were blocked, or a goal's rounds.
    finished: u32,
    took: Duration,
    /// The time that has gone into the work after those.
    since: Duration,
    /// The latest event, unless the loop rests after it.
    working_from: Option<Timestamp>,
}

impl Pace {
    pub fn take(&mut self, entry: &Entry) {
        // A run that crashed recorded no end.
        let from = self.working_from.take().filter(|_| !matches!(entry.event, Event::LoopStarted(_)));
        self.since += from.map_or(Duration::ZERO, |from| between(from, entry.at));
        let finished = match &entry.event {
            Event::LoopFinished { .. } | Event::WaitStarted { .. } => return,
            Event::CommitLanded(landing) | Event::EditLanded(landing) => landing.tasks.len() as u32,
            Event::TaskBlocked { .. } => 1,
            Event::Goal(GoalEvent::RoundStarted(round)) => u32::from(round.round > 1),
            _ => 0,
        };
        if finished > 0 {
            self.finished += finished;
            self.took += std::mem::take(&mut self.since);
        }
        self.working_from = Some(entry.at);
    }

    /// `None` until there is something to go by. For a goal it is the most, as any round may be its last.
    pub fn left(&self, state: &State, now: Timestamp) -> Option<Duration> {
        let cards = &state.board.cards;
        let to_do = match &state.settings().goal {
            Some(goal) => {
                let (done, total) = state.progress();
                let round = state.goal.candidates.last()?.id.round;
                (goal.rounds.saturating_mul((total - done) as u32)).saturating_sub(round.saturating_sub(1))
            }
            None => cards.iter().filter(|card| card.is_open() && card.held.is_none()).count() as u32,
        };
        let each = self.took.checked_div(self.finished).or_else(|| by_attempts(state, now)).filter(|_| to_do > 0)?;
        let under_way = self.since + self.working_from.map_or(Duration::ZERO, |from| between(from, now));
        let wait = state.waiting.as_ref().map_or(Duration::ZERO, |(until, _)| between(now, *until));
        // Work that is overdue slows the pace, or a loop that is stuck would stay nearly done.
        let each = each.max(each.saturating_mul(self.finished).saturating_add(under_way) / (self.finished + 1));
        Some((each.saturating_mul(to_do) - under_way.min(each)).saturating_add(wait))
    }
}

/// The time for a task when none was finished within the events that were read.
fn by_attempts(state: &State, now: Timestamp) -> Option<Duration> {
    let landed = state.board.cards.iter().filter(|card| card.gated);
    let (tasks, attempts) = landed.fold((0, 0), |(tasks, attempts), card| (tasks + 1, attempts + card.attempts));
    let ended = state.board.run.iterations.saturating_sub(state.settings().job_count());
    state.elapsed(now).checked_div(ended)?.saturating_mul(attempts).checked_div(tasks)
}
