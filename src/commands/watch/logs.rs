//! The latest lines of the loop's log, ready to be drawn: all together, and for each job.

use super::rows;
use crate::screen::widgets;
use crate::{
    output::Tone,
    view::{self, lines},
};
use ralph_engine::{Entry, Event, State};
use ratatui::text::Line;
use std::collections::{BTreeMap, VecDeque};

/// More than a tall terminal shows.
const LINES_KEPT: usize = 200;

pub type Log = VecDeque<Line<'static>>;

#[derive(Default)]
pub struct Logs {
    /// What happens outside any job is under `None`.
    pub by_job: BTreeMap<Option<u32>, Log>,
    pub all: Log,
}

impl Logs {
    pub fn add(&mut self, mut entry: Entry, state: &State) {
        // A job's panel has its number in the title, so its lines do not repeat it.
        let job = entry.job.take();
        for (tone, text) in lines_of(&entry, state).into_iter().filter(|(_, text)| !text.is_empty()) {
            let line = widgets::span(tone, text.strip_prefix("  ").unwrap_or(&text));
            let tag = job.map(|job| widgets::span(Tone::Faint, format!("job {job}  ")));
            push(&mut self.all, tag.into_iter().chain([line.clone()]).collect());
            push(self.by_job.entry(job).or_default(), line.into());
        }
    }
}

fn push(log: &mut Log, line: Line<'static>) {
    if log.len() == LINES_KEPT {
        log.pop_front();
    }
    log.push_back(line);
}

/// The lines of `ralph log`, without their totals. For an event from before the dashboard opened, `state` is a later
/// one, and the totals would be wrong.
fn lines_of(entry: &Entry, state: &State) -> Vec<view::Line> {
    match &entry.event {
        Event::LoopStarted(_) => vec![(Tone::Faint, format!("started {}", lines::clock(entry.at)))],
        Event::LoopFinished { ending, .. } => vec![(Tone::Strong, format!("ended: {}", ending.reason))],
        Event::AttemptStarted(attempt) => {
            vec![(Tone::Strong, format!("{} (attempt {})", rows::label(state, &attempt.tasks), attempt.number))]
        }
        _ if state.is_goal() => view::goal::of(entry, state),
        _ => lines::of(entry, state),
    }
}
