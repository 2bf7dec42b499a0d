//! Where the time went: a chart of calls, gates and waits, and the latest of them in words.

use super::{
    page::{clock, excerpt, seconds},
    record::Record,
};
use jiff::Timestamp;
use ralph_agent::Role;
use ralph_engine::{
    Entry, Event,
    delivery::DeliveryEvent,
    event::{GateKind, GateResult},
    goal::GoalEvent,
};
use serde_json::{Value, json};
use std::{
    collections::{BTreeMap, BTreeSet, HashMap, VecDeque},
    time::Duration,
};

/// The chart is drawn on a grid, so that its size does not depend on the number of events.
const COLUMNS: usize = 500;
/// With more tasks than this, there is a row for each kind of step instead.
const MOST_ROWS: usize = 24;
const MOMENTS_SHOWN: usize = 300;

#[derive(Default)]
pub struct Timeline {
    pub began: Option<Timestamp>,
    last: Timestamp,
    /// In seconds. The clock stands still between runs.
    now: f64,
    bars: Vec<Bar>,
    /// By job: the bar of a wait, which lasts until the next step there.
    waits: HashMap<Option<u32>, usize>,
    moments: VecDeque<(Timestamp, Option<u32>, Kind, String)>,
    forgotten: usize,
    is_goal: bool,
}

struct Bar {
    row: Row,
    kind: Kind,
    from: f64,
    to: f64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Row {
    Story(usize),
    Kind(Kind),
    /// The judge has the last word, and so the last row.
    Role {
        is_judge: bool,
        role: Role,
    },
    Loop,
    Waits,
}

/// Where two share a column, the later one is seen. The names are the style sheet's.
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

impl Timeline {
    pub fn length(&self) -> Duration {
        Duration::try_from_secs_f64(self.now).unwrap_or_default()
    }

    /// `record` has not seen the entry yet.
    pub fn take(&mut self, entry: &Entry, record: &Record) {
        // A host does its work between the runs of its loop.
        let was_stopped = matches!(&entry.event, Event::LoopStarted(start) if start.settings.hosted.is_none());
        if self.began.is_some() && !was_stopped {
            self.now += entry.at.duration_since(self.last).as_secs_f64().max(0.0);
        }
        self.began.get_or_insert(entry.at);
        self.last = entry.at;
        if let Some(&wait) = self.waits.get(&entry.job) {
            self.bars[wait].to = self.now;
        }
        if !matches!(entry.event, Event::NoteSteered { .. } | Event::Notice { .. } | Event::Warning { .. }) {
            self.waits.remove(&entry.job);
        }
        self.draw(entry, record);
        if let Some((kind, words)) = moment(&entry.event) {
            self.moments.push_back((entry.at, entry.job, kind, words));
            if self.moments.len() > MOMENTS_SHOWN {
                self.moments.pop_front();
                self.forgotten += 1;
            }
        }
    }

    fn draw(&mut self, entry: &Entry, record: &Record) {
        let story = record.during(entry).and_then(|it| it.stories.first());
        let row = story.map_or(Row::Loop, |&story| Row::Story(story));
        let (row, kind, length) = match &entry.event {
            Event::LoopStarted(start) => return self.is_goal = start.settings.goal.is_some(),
            Event::CallFinished { role, seconds, .. } if self.is_goal => {
                (Row::Role { is_judge: *role == Role::Judge, role: *role }, Kind::Work, *seconds)
            }
            Event::CallFinished { seconds, .. } => (row, Kind::Work, *seconds),
            Event::GateFinished(result) => (row, kind_of(result), result.seconds),
            Event::WaitStarted { .. } | Event::Delivery(DeliveryEvent::Waiting { .. }) => {
                self.waits.insert(entry.job, self.bars.len());
                (Row::Waits, Kind::Warn, 0.0)
            }
            _ => return,
        };
        self.bars.push(Bar { row, kind, from: (self.now - length).max(0.0), to: self.now });
    }

    pub fn show(&self, record: &Record) -> Value {
        let by_task = self.bars.iter().map(|bar| bar.row).collect::<BTreeSet<_>>().len() <= MOST_ROWS;
        let column = |time: f64| ((time / self.now.max(f64::MIN_POSITIVE) * COLUMNS as f64) as usize).min(COLUMNS - 2);
        let mut rows = BTreeMap::new();
        for bar in &self.bars {
            let row = if by_task || !matches!(bar.row, Row::Story(_)) { bar.row } else { Row::Kind(bar.kind) };
            let cells = rows.entry(row).or_insert([Kind::Blank; COLUMNS]);
            let from = column(bar.from);
            cells[from..column(bar.to).max(from + 2)].iter_mut().for_each(|cell| *cell = bar.kind.max(*cell));
        }
        let moments =
            self.moments.iter().map(|(at, job, kind, words)| json!([clock(*at), job, kind, excerpt(words, 400)]));
        json!({
            "columns": COLUMNS,
            "half": seconds(self.now / 2.0),
            "rows": rows.iter().map(|(row, cells)| json!({"label": label(*row, record), "bars": runs(cells)})).collect::<Vec<_>>(),
            "moments": moments.collect::<Vec<_>>(),
            "earlier": self.forgotten,
        })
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

fn label(row: Row, record: &Record) -> String {
    match row {
        Row::Story(story) => excerpt(&format!("{}: {}", record.stories[story].id, record.stories[story].title), 120),
        Row::Kind(Kind::Good) => "Gates that passed".to_owned(),
        Row::Kind(Kind::Bad) => "Gates that failed".to_owned(),
        Row::Kind(_) => "Calls".to_owned(),
        Row::Role { role, .. } => role.to_string(),
        Row::Loop => "Around the tasks".to_owned(),
        Row::Waits => "Waits".to_owned(),
    }
}

fn kind_of(result: &GateResult) -> Kind {
    match (result.gate, result.passed) {
        (_, true) => Kind::Good,
        // A task's check is meant to be red before any work.
        (GateKind::Precheck, false) => Kind::Plain,
        (_, false) => Kind::Bad,
    }
}

pub fn gate_name(gate: GateKind) -> &'static str {
    match gate {
        GateKind::Setup => "Setup",
        GateKind::Baseline => "Baseline",
        GateKind::Precheck => "Check before any work",
        GateKind::Check => "Check",
        GateKind::PinnedCheck => "Check on the tests as they were",
        GateKind::FinalCheck => "Final check",
        GateKind::Judge => "Judge",
        GateKind::Review => "Review",
        GateKind::Acceptance => "Acceptance",
        _ => "Gate",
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
            kind_of(it),
            format!("{} {} in {}: {}", gate_name(it.gate), kind(it.passed).1, seconds(it.seconds), it.name),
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
