//! What a loop is doing, and how fast. This part of the history does not grow, so a running loop can afford it.

use crate::view::lines::between;
use jiff::Timestamp;
use ralph_agent::Role;
use ralph_engine::{Entry, Event, event::GateKind, goal::GoalEvent};
use std::{collections::BTreeMap, path::PathBuf, time::Duration};

#[derive(Default)]
pub struct Activity {
    /// What happens outside any job is under `None`.
    pub jobs: BTreeMap<Option<u32>, JobActivity>,
    /// The call, gate or wait that began last.
    pub latest: Option<Occupation>,
    /// The time of the oldest event that was read.
    pub first_at: Option<Timestamp>,
    /// The time of a run's newest event. What the user sends to a stopped loop does not count.
    pub worked_until: Option<Timestamp>,
    /// The start of the first wait since the last call that succeeded.
    pub waiting_since: Option<Timestamp>,
    pub pace: Pace,
}

pub enum Occupation {
    Call(Role),
    Gate { name: String },
    Wait { reason: String },
}

#[derive(Default)]
pub struct JobActivity {
    last_event: Option<Timestamp>,
    /// Whether the job is sleeping through a usage limit.
    pub waits: bool,
    /// The calls under way. A goal may have several.
    pub calls: Vec<Call>,
    /// The gates of the job's latest attempt.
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

/// How long the finished work took. Waits and the time between runs are left out.
#[derive(Default)]
pub struct Pace {
    /// The tasks that landed or were blocked, or a goal's rounds.
    pub finished: u32,
    pub took: Duration,
    /// The time spent since the last of those, up to the latest event.
    unfinished: Duration,
    /// The time of the latest event, unless the loop stopped or began to wait with it.
    working_from: Option<Timestamp>,
}

impl Activity {
    pub fn apply(&mut self, entry: &Entry) {
        self.pace.apply(entry);
        self.first_at.get_or_insert(entry.at);
        if !matches!(entry.event, Event::NoteSteered { .. } | Event::TaskRetried { .. } | Event::PlanRead { .. }) {
            self.worked_until = Some(entry.at);
        }
        match &entry.event {
            Event::LoopStarted(_) | Event::LoopFinished { .. } => {
                for job in self.jobs.values_mut() {
                    job.calls.clear();
                    job.gates.clear();
                }
            }
            Event::CallStarted { role, .. } => self.latest = Some(Occupation::Call(*role)),
            Event::CallFinished { failure: None, .. } => self.waiting_since = None,
            Event::GateStarted { name, .. } => self.latest = Some(Occupation::Gate { name: name.clone() }),
            Event::WaitStarted { reason, .. } => {
                self.latest = Some(Occupation::Wait { reason: reason.clone() });
                self.waiting_since.get_or_insert(entry.at);
            }
            _ => {}
        }
        self.jobs.entry(entry.job).or_default().apply(entry);
    }
}

impl JobActivity {
    /// The job's last sign of life. The journal takes only some of a call's output, so a growing transcript counts too.
    pub fn last_heard(&self) -> Option<Timestamp> {
        let written = |call: &Call| Timestamp::try_from(call.transcript.metadata().ok()?.modified().ok()?).ok();
        self.calls.iter().filter_map(written).chain(self.last_event).max()
    }

    fn apply(&mut self, entry: &Entry) {
        let since = entry.at;
        self.last_event = Some(since);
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
                self.enter(GateRun { gate: *gate, name: name.clone(), since, passed: None });
            }
            Event::GateFinished(it) => {
                self.enter(GateRun { gate: it.gate, name: it.name.clone(), since, passed: Some(it.passed) });
                // A task's check is meant to be red before any work, so that result is not shown as a failure.
                self.gates.retain(|run| run.gate != GateKind::Precheck);
            }
            _ => {}
        }
    }

    /// A run replaces an earlier one of the same gate. It also ends any that is still open, as a setup records no end.
    fn enter(&mut self, run: GateRun) {
        self.gates.retain(|old| old.passed.is_some() && (old.gate, &old.name) != (run.gate, &run.name));
        self.gates.push(run);
    }
}

impl Pace {
    /// The time that has gone into work that is not finished yet.
    pub fn under_way(&self, now: Timestamp) -> Duration {
        self.unfinished + self.working_from.map_or(Duration::ZERO, |from| between(from, now))
    }

    fn apply(&mut self, entry: &Entry) {
        // A run that crashed recorded no end, and the time until the next run was not spent working.
        if !matches!(entry.event, Event::LoopStarted(_)) {
            self.unfinished = self.under_way(entry.at);
        }
        let rests = matches!(entry.event, Event::LoopFinished { .. } | Event::WaitStarted { .. });
        self.working_from = (!rests).then_some(entry.at);
        let finished = match &entry.event {
            Event::CommitLanded(landing) | Event::EditLanded(landing) => landing.tasks.len() as u32,
            Event::TaskBlocked { .. } => 1,
            Event::Goal(GoalEvent::RoundStarted(round)) => u32::from(round.round > 1),
            _ => 0,
        };
        if finished > 0 {
            self.finished += finished;
            self.took += std::mem::take(&mut self.unfinished);
        }
    }
}
