//! Where a loop's time went: its calls, gates and waits, on a clock that stands still between runs.

use jiff::Timestamp;
use ralph_agent::Role;
use ralph_engine::{Entry, Event, delivery::DeliveryEvent, event::GateKind};
use std::collections::HashMap;

#[derive(Default)]
pub struct Timing {
    /// The clock at the latest event.
    pub seconds: f64,
    pub periods: Vec<Period>,
    latest: Option<Timestamp>,
    /// For each job that is waiting, the position of its wait in `periods`.
    open_waits: HashMap<Option<u32>, usize>,
}

pub struct Period {
    pub kind: PeriodKind,
    /// The position of the task that the time was spent on.
    pub task: Option<usize>,
    pub from: f64,
    pub to: f64,
}

#[derive(Clone, Copy)]
pub enum PeriodKind {
    Call(Role),
    Gate { gate: GateKind, passed: bool },
    Wait,
}

impl Timing {
    pub(super) fn apply(&mut self, entry: &Entry, task: Option<usize>) {
        // The clock of a hosted loop keeps going between its runs, since that is when the host works.
        let was_stopped = matches!(&entry.event, Event::LoopStarted(start) if start.settings.hosted.is_none());
        if let Some(before) = self.latest.replace(entry.at).filter(|_| !was_stopped) {
            self.seconds += entry.at.duration_since(before).as_secs_f64().max(0.0);
        }
        // No event marks the end of a wait, so it lasts until its job does something else.
        if let Some(&wait) = self.open_waits.get(&entry.job) {
            self.periods[wait].to = self.seconds;
        }
        if !matches!(entry.event, Event::NoteSteered { .. } | Event::Notice { .. } | Event::Warning { .. }) {
            self.open_waits.remove(&entry.job);
        }
        let (kind, length) = match &entry.event {
            Event::CallFinished { role, seconds, .. } => (PeriodKind::Call(*role), *seconds),
            Event::GateFinished(it) => (PeriodKind::Gate { gate: it.gate, passed: it.passed }, it.seconds),
            Event::WaitStarted { .. } | Event::Delivery(DeliveryEvent::Waiting { .. }) => {
                self.open_waits.insert(entry.job, self.periods.len());
                (PeriodKind::Wait, 0.0)
            }
            _ => return,
        };
        self.periods.push(Period { kind, task, from: (self.seconds - length).max(0.0), to: self.seconds });
    }
}
