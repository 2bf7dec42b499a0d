//! A panel for each job: its task, its last sign of life, its gates and its latest steps.

use super::{
    activity::{Activity, Lane},
    dashboard::Dashboard,
    ink::{self, span},
    rows,
};
use crate::{
    output::Tone::{Bad, Faint, Good, Plain, Strong, Warning},
    view::lines::between,
};
use jiff::Timestamp;
use ralph_engine::{State, event::GateKind};
use ratatui::{
    Frame,
    layout::Rect,
    text::{Line, Span},
};
use std::{collections::VecDeque, time::Duration};

/// Silence is worth a look after the first, and a worry after the second.
const QUIET: [Duration; 2] = [Duration::from_mins(2), Duration::from_mins(10)];

pub fn draw(frame: &mut Frame, mut area: Rect, dashboard: &Dashboard, now: Timestamp) {
    let (state, activity) = (&dashboard.known.state, &dashboard.activity);
    if !dashboard.is_running() {
        let heard = dashboard.known.awaits_host().then(|| silence(activity.lanes.get(&None), activity, now));
        let body = ink::panel(frame, area, vec![span(Strong, "Latest steps")], heard.into_iter().collect());
        return steps(frame, body, &activity.record);
    }
    let crew = state.settings().job_count();
    let jobs = (1..=crew).filter(|_| crew > 1 && !state.is_goal()).map(Some);
    let mut panels: Vec<Panel> = jobs.chain([None]).map(|job| Panel::new(job, state, activity)).collect();
    if panels.len() > usize::from(area.height) {
        // The one that has been silent the longest must not be the one that is left out.
        panels.sort_by_key(|panel| (!panel.busy, panel.lane.and_then(|lane| lane.heard)));
        let hidden = panels.split_off(usize::from(area.height.saturating_sub(1))).len();
        ink::put(frame, ink::below(area, panels.len() as u16), &span(Faint, format!("and {hidden} more")).into());
        area.height = panels.len() as u16;
    }
    // An idle job takes one row, and the others share the rest.
    let mut sharing = panels.iter().filter(|panel| panel.has_body()).count() as u16;
    let mut spare = area.height - panels.len() as u16;
    for panel in &panels {
        let body = if panel.has_body() { spare.div_ceil(sharing) } else { 0 };
        (spare, sharing) = (spare - body, sharing - u16::from(panel.has_body()));
        let gap = u16::from(body > 4 && sharing > 0);
        panel.draw(frame, Rect { height: body + 1 - gap, ..area }, state, activity, now);
        area = ink::below(area, body + 1);
    }
}

struct Panel<'a> {
    job: Option<u32>,
    lane: Option<&'a Lane>,
    tasks: &'a [String],
    busy: bool,
}

impl<'a> Panel<'a> {
    fn new(job: Option<u32>, state: &'a State, activity: &'a Activity) -> Self {
        let lane = activity.lanes.get(&job);
        let tasks: &[String] = match job {
            Some(job) => state.jobs.flight_in(job).map_or(&[], |flight| &flight.attempt.tasks),
            None => &state.board.in_hand,
        };
        let at_work = |lane: &Lane| !lane.calls.is_empty() || lane.gates.iter().any(|run| run.passed.is_none());
        let alone = job.is_none() && state.jobs.attempts().next().is_none();
        Self { job, lane, tasks, busy: alone || !tasks.is_empty() || lane.is_some_and(at_work) }
    }

    fn has_body(&self) -> bool {
        self.busy || self.job.is_none()
    }

    fn draw(&self, frame: &mut Frame, area: Rect, state: &State, activity: &Activity, now: Timestamp) {
        let name = self.job.map_or("Loop".to_owned(), |job| format!("Job {job}"));
        let mut title = vec![span(Strong, name)];
        if !self.tasks.is_empty() {
            title.push(span(Plain, format!("  {}", rows::label(state, self.tasks))));
        }
        let aside = match self.job {
            _ if self.busy => Some(silence(self.lane, activity, now)),
            Some(_) => Some(span(Faint, "idle")),
            None => None,
        };
        let mut body = ink::panel(frame, area, title, aside.into_iter().collect());
        let Some(lane) = self.lane else { return };
        let gates = if self.busy { self.gates(lane, state, now) } else { Vec::new() };
        // What runs is more important than what has passed.
        let mut gates = &gates[..];
        let width = |gates: &[(bool, Span)]| gates.iter().map(|(_, gate)| gate.width() + 2).sum::<usize>();
        while gates.first().is_some_and(|(passed, _)| *passed) && width(gates) > usize::from(body.width) + 2 {
            gates = &gates[1..];
        }
        if !gates.is_empty() {
            let spaced = gates.iter().flat_map(|(_, gate)| [Span::raw("  "), gate.clone()]);
            ink::put(frame, body, &spaced.skip(1).collect());
            body = ink::below(body, 1);
        }
        steps(frame, body, &lane.steps);
    }

    /// The calls under way, the gates so far and the checks still to come, each with whether it has passed.
    fn gates(&self, lane: &Lane, state: &State, now: Timestamp) -> Vec<(bool, Span<'static>)> {
        let live = |name: &str, since| ink::styled(ink::LIVE, format!("● {name} {}", ink::time(between(since, now))));
        let command = |command: &str| crate::output::one_line(command, 32);
        let in_model_gate = lane.gates.iter().any(|run| run.passed.is_none() && run.gate.is_model());
        let calls = lane.calls.iter().filter(|_| !in_model_gate);
        let mut gates: Vec<_> = calls.map(|call| (false, live(&call.role.to_string(), call.since))).collect();
        for run in &lane.gates {
            let name = match run.gate {
                GateKind::Judge => "judge".to_owned(),
                GateKind::Review => "reviewer".to_owned(),
                GateKind::Acceptance => "acceptance".to_owned(),
                _ => command(&run.name),
            };
            gates.push(match run.passed {
                None => (false, live(&name, run.since)),
                Some(true) => (true, span(Good, format!("✓ {name}"))),
                Some(false) => (false, span(Bad, format!("✗ {name}"))),
            });
        }
        let own = self.tasks.iter().filter_map(|id| state.board.card(id)).flat_map(|card| card.task.checks.clone());
        let mut seen: Vec<String> = lane.gates.iter().map(|run| run.name.clone()).collect();
        for check in own.chain(state.board.project_checks(state.settings())).filter(|_| !self.tasks.is_empty()) {
            if !seen.contains(&check) {
                gates.push((false, span(Faint, format!("○ {}", command(&check)))));
                seen.push(check);
            }
        }
        gates
    }
}

/// The time since a lane's last sign of life.
fn silence(lane: Option<&Lane>, activity: &Activity, now: Timestamp) -> Span<'static> {
    let heard = lane.and_then(|lane| lane.heard);
    let quiet = between(heard.or(activity.since).unwrap_or(now), now);
    let time = ink::time(quiet);
    match heard {
        _ if lane.is_some_and(|lane| lane.waits) => span(Warning, format!("waiting for {time}")),
        None => span(Warning, format!("silent for over {time}")),
        Some(_) if quiet < QUIET[0] => span(Faint, format!("heard {time} ago")),
        Some(_) => span(if quiet < QUIET[1] { Warning } else { Bad }, format!("silent for {time}")),
    }
}

fn steps(frame: &mut Frame, area: Rect, steps: &VecDeque<Line>) {
    let latest = steps.iter().skip(steps.len().saturating_sub(area.height.into()));
    area.rows().zip(latest).for_each(|(row, step)| ink::put(frame, row, step));
}
