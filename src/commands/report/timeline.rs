//! Where the time went: a chart of calls, gates and waits, and the latest of them in words.

use super::page::{clock, excerpt, seconds};
use crate::{
    history::{History, Period, PeriodKind},
    view::gates,
};
use jiff::Timestamp;
use ralph_agent::Role;
use ralph_engine::{Entry, Event, State, delivery::DeliveryEvent, event::GateKind, goal::GoalEvent};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet, VecDeque};

/// The chart is drawn on a grid, so that its size does not depend on the number of events.
const COLUMNS: usize = 500;
/// With more tasks than this, there is a row for each kind of step instead.
const MOST_ROWS: usize = 24;
const MOMENTS_SHOWN: usize = 300;

/// The latest events in words.
#[derive(Default)]
pub struct Moments {
    latest: VecDeque<(Timestamp, Option<u32>, Kind, String)>,
    earlier: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Row {
    Task(usize),
    Kind(Kind),
    /// `is_judge` sorts the judge below the other roles.
    Role {
        is_judge: bool,
        role: Role,
    },
    Loop,
    Waits,
}

/// Where two share a column, the one listed later is drawn. The names are classes of the style sheet.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Blank,
    Plain,
    Work,
    Good,
    Warn,
    Bad,
}

impl Moments {
    pub fn add(&mut self, entry: &Entry) {
        self.latest.extend(moment(&entry.event).map(|(kind, words)| (entry.at, entry.job, kind, words)));
        if self.latest.len() > MOMENTS_SHOWN {
            self.latest.pop_front();
            self.earlier += 1;
        }
    }
}

pub fn show(state: &State, history: &History, moments: &Moments) -> Value {
    let (periods, length) = (&history.timing.periods, history.timing.seconds);
    let by_task = periods.iter().map(|period| place(period, state).0).collect::<BTreeSet<_>>().len() <= MOST_ROWS;
    let column = |time: f64| ((time / length.max(f64::MIN_POSITIVE) * COLUMNS as f64) as usize).min(COLUMNS - 2);
    let mut rows = BTreeMap::new();
    for period in periods {
        let (row, kind) = place(period, state);
        let row = if by_task || !matches!(row, Row::Task(_)) { row } else { Row::Kind(kind) };
        let cells = rows.entry(row).or_insert([Kind::Blank; COLUMNS]);
        let from = column(period.from);
        cells[from..column(period.to).max(from + 2)].iter_mut().for_each(|cell| *cell = kind.max(*cell));
    }
    let latest =
        moments.latest.iter().map(|(at, job, kind, words)| json!([clock(*at), job, kind, excerpt(words, 400)]));
    json!({
        "columns": COLUMNS,
        "half": seconds(length / 2.0),
        "rows": rows.iter().map(|(row, cells)| json!({"label": label(*row, history), "bars": runs(cells)})).collect::<Vec<_>>(),
        "moments": latest.collect::<Vec<_>>(),
        "earlier": moments.earlier,
    })
}

/// The row that a period is drawn in, and its colour.
fn place(period: &Period, state: &State) -> (Row, Kind) {
    let row = period.task.map_or(Row::Loop, Row::Task);
    match period.kind {
        PeriodKind::Call(role) if state.is_goal() => (Row::Role { is_judge: role == Role::Judge, role }, Kind::Work),
        PeriodKind::Call(_) => (row, Kind::Work),
        PeriodKind::Gate { gate, passed } => (row, kind_of(gate, passed)),
        PeriodKind::Wait => (Row::Waits, Kind::Warn),
    }
}

/// The kind, the first column and the width of each stretch of like cells.
fn runs(cells: &[Kind]) -> Vec<(Kind, usize, usize)> {
    let placed = cells.chunk_by(Kind::eq).scan(0, |end, run| {
        *end += run.len();
        Some((run[0], *end - run.len(), run.len()))
    });
    placed.filter(|(kind, ..)| *kind != Kind::Blank).collect()
}

fn label(row: Row, history: &History) -> String {
    match row {
        Row::Task(task) => excerpt(&format!("{}: {}", history.tasks[task].id, history.tasks[task].title), 120),
        Row::Kind(Kind::Good) => "Gates that passed".to_owned(),
        Row::Kind(Kind::Bad) => "Gates that failed".to_owned(),
        Row::Kind(_) => "Calls".to_owned(),
        Row::Role { role, .. } => role.to_string(),
        Row::Loop => "Around the tasks".to_owned(),
        Row::Waits => "Waits".to_owned(),
    }
}

fn kind_of(gate: GateKind, passed: bool) -> Kind {
    match (gate, passed) {
        (_, true) => Kind::Good,
        // A task's check is meant to be red before any work.
        (GateKind::Precheck, false) => Kind::Plain,
        (_, false) => Kind::Bad,
    }
}

fn moment(event: &Event) -> Option<(Kind, String)> {
    let kind = |passed| if passed { (Kind::Good, "passed") } else { (Kind::Bad, "failed") };
    Some(match event {
        Event::LoopStarted(start) if start.settings.hosted.is_none() => (Kind::Plain, "A run started".to_owned()),
        Event::LoopFinished { ending, .. } => (Kind::Plain, format!("The run ended: {}", ending.reason)),
        Event::AttemptStarted(it) => (Kind::Work, format!("Attempt {} at {}", it.number, it.tasks.join(", "))),
        Event::AttemptFailed { tasks, failure, .. } => {
            (Kind::Bad, format!("{}: {}", tasks.join(", "), failure.summary))
        }
        Event::AttemptMisfired { message, .. } => (Kind::Bad, format!("The call failed: {message}")),
        Event::GateFinished(it) => (
            kind_of(it.gate, it.passed),
            format!("{} {} in {}: {}", gates::title(it.gate), kind(it.passed).1, seconds(it.seconds), it.name),
        ),
        Event::CommitLanded(it) | Event::EditLanded(it) => (Kind::Good, format!("Landed: {}", it.subject)),
        Event::TaskBlocked { task, reason, .. } => (Kind::Bad, format!("Blocked {task}: {reason}")),
        Event::TaskReopened { task, failure } => (Kind::Bad, format!("Reopened {task}: {}", failure.summary)),
        Event::WaitStarted { until, reason } => (Kind::Warn, format!("Waiting until {}: {reason}", clock(*until))),
        Event::NoteSteered { note } => (Kind::Plain, format!("A note was left: {note}")),
        Event::Warning { text } => (Kind::Warn, format!("Warning: {text}")),
        Event::Delivery(DeliveryEvent::Waiting { reason, .. }) => (Kind::Warn, format!("Waiting: {reason}")),
        Event::Delivery(DeliveryEvent::Opened(pull)) => (Kind::Good, format!("Opened pull request #{}", pull.number)),
        Event::Delivery(DeliveryEvent::Merged(merged)) => (Kind::Good, format!("Merged into {}", merged.base)),
        Event::Delivery(DeliveryEvent::CiFinished { passed, checks, .. }) => {
            (kind(*passed).0, format!("CI {}: {}", kind(*passed).1, checks.join(", ")))
        }
        Event::Goal(GoalEvent::RoundStarted(round)) => (Kind::Work, format!("Round {}", round.round)),
        Event::Goal(GoalEvent::Checked { candidate, checked }) if !checked.summary.is_empty() => {
            (kind(checked.failed.is_none()).0, format!("{candidate}: {}", checked.summary))
        }
        Event::Goal(GoalEvent::Judged { candidate, verdict: Some(verdict) }) => {
            (Kind::Plain, format!("The judge on {candidate}: {}", verdict.reason))
        }
        Event::Goal(event) => (Kind::Warn, crate::view::goal::aside(event)?),
        _ => return None,
    })
}
