//! What the state leaves out: each job's latest steps, what it is busy with, and when it was last heard of.

use super::{estimate::Pace, ink, rows};
use crate::{
    output::Tone,
    view::{self, lines},
};
use jiff::Timestamp;
use ralph_agent::Role;
use ralph_engine::{Entry, Event, State, event::GateKind};
use ratatui::text::Line;
use std::{
    collections::{BTreeMap, VecDeque},
    path::PathBuf,
};

/// More than a tall terminal shows.
const STEPS_KEPT: usize = 200;

#[derive(Default)]
pub struct Activity {
    /// By job. The loop's own has none.
    pub lanes: BTreeMap<Option<u32>, Lane>,
    /// The steps of all lanes in their order, for a loop that has stopped.
    pub record: VecDeque<Line<'static>>,
    /// The oldest event that was read.
    pub since: Option<Timestamp>,
    /// The newest event of a run. What is sent to a stopped loop is recorded too, and is no work.
    pub worked_until: Option<Timestamp>,
    pub pace: Pace,
}

#[derive(Default)]
pub struct Lane {
    pub steps: VecDeque<Line<'static>>,
    pub heard: Option<Timestamp>,
    /// It sleeps through a usage limit.
    pub waits: bool,
    /// The calls under way. A goal may have several.
    pub calls: Vec<Call>,
    /// Those of the latest attempt.
    pub gates: Vec<GateRun>,
}

pub struct Call {
    pub role: Role,
    pub since: Timestamp,
    transcript: PathBuf,
}

pub struct GateRun {
    pub gate: GateKind,
    pub name: String,
    pub since: Timestamp,
    /// `None` while it runs.
    pub passed: Option<bool>,
}

impl Activity {
    pub fn take(&mut self, mut entry: Entry, state: &State) {
        self.pace.take(&entry);
        self.since.get_or_insert(entry.at);
        if !matches!(entry.event, Event::NoteSteered { .. } | Event::TaskRetried { .. } | Event::PlanRead { .. }) {
            self.worked_until = Some(entry.at);
        }
        if let Event::LoopStarted(_) | Event::LoopFinished { .. } = entry.event {
            for lane in self.lanes.values_mut() {
                lane.calls.clear();
                lane.gates.clear();
            }
        }
        // A lane says whose it is once, and not on each line.
        let job = entry.job.take();
        let lane = self.lanes.entry(job).or_default();
        lane.follow(&entry);
        for (tone, text) in steps(&entry, state).into_iter().filter(|(_, text)| !text.is_empty()) {
            let step = ink::span(tone, text.strip_prefix("  ").unwrap_or(&text));
            let tag = job.map(|job| ink::span(Tone::Faint, format!("job {job}  ")));
            keep(&mut self.record, tag.into_iter().chain([step.clone()]).collect());
            keep(&mut lane.steps, step.into());
        }
    }

    /// The journal has only whole lines, and only so many. A transcript that grows is a sign of life too.
    pub fn listen(&mut self) {
        for lane in self.lanes.values_mut() {
            let written = |call: &Call| Timestamp::try_from(call.transcript.metadata().ok()?.modified().ok()?).ok();
            lane.heard = lane.calls.iter().filter_map(written).chain(lane.heard).max();
        }
    }
}

impl Lane {
    fn follow(&mut self, entry: &Entry) {
        let since = entry.at;
        self.heard = Some(since);
        self.waits = matches!(entry.event, Event::WaitStarted { .. });
        match &entry.event {
            Event::AttemptStarted(_) => self.gates.clear(),
            Event::CallStarted { role, transcript, .. } => {
                self.calls.push(Call { role: *role, since, transcript: transcript.clone() });
            }
            Event::CallFinished { role, .. } => {
                if let Some(place) = self.calls.iter().position(|call| call.role == *role) {
                    self.calls.remove(place);
                }
            }
            Event::GateStarted { gate, name } => {
                // A setup reports no end, and a gate that runs again replaces its last run.
                self.gates.retain(|run| run.passed.is_some() && (run.gate, &run.name) != (*gate, name));
                self.gates.push(GateRun { gate: *gate, name: name.clone(), since, passed: None });
            }
            Event::GateFinished(result) => {
                self.gates.retain(|run| run.passed.is_some() && (run.gate, &run.name) != (result.gate, &result.name));
                // A check that is red before any work is no failure.
                if result.gate != GateKind::Precheck {
                    let (gate, name, passed) = (result.gate, result.name.clone(), Some(result.passed));
                    self.gates.push(GateRun { gate, name, since, passed });
                }
            }
            _ => {}
        }
    }
}

fn keep(steps: &mut VecDeque<Line<'static>>, step: Line<'static>) {
    if steps.len() == STEPS_KEPT {
        steps.pop_front();
    }
    steps.push_back(step);
}

/// As in the log, but for the lines that quote totals: for an event that is recalled, `state` is a later one.
fn steps(entry: &Entry, state: &State) -> Vec<view::Line> {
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
