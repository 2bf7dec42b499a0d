//! A panel for each job: its task, its last sign of life, its gates and its latest steps.

use super::{dashboard::Dashboard, logs::Log, rows};
use crate::screen::widgets::{self, span};
use crate::{
    history::{Activity, JobActivity},
    output::Tone::{Bad, Faint, Good, Plain, Strong, Warning},
    view::{self, lines::between},
};
use jiff::Timestamp;
use ralph_engine::State;
use ratatui::{Frame, layout::Rect, text::Span};
use std::time::Duration;

/// A job that has been silent for the first of these is shown in yellow, and for the second in red.
const QUIET: [Duration; 2] = [Duration::from_mins(2), Duration::from_mins(10)];

pub fn draw(frame: &mut Frame, mut area: Rect, dashboard: &Dashboard, now: Timestamp) {
    let (state, activity) = (&dashboard.known.state, &dashboard.history.activity);
    if !dashboard.is_running() {
        let heard = dashboard.known.awaits_host().then(|| silence(activity.jobs.get(&None), activity, now));
        let body = widgets::panel(frame, area, vec![span(Strong, "Latest steps")], heard.into_iter().collect());
        return steps(frame, body, &dashboard.logs.all);
    }
    let count = state.settings().job_count();
    let jobs = (1..=count).filter(|_| count > 1 && !state.is_goal()).map(Some);
    let mut panels: Vec<Panel> = jobs.chain([None]).map(|job| Panel::new(job, state, activity)).collect();
    if panels.len() > usize::from(area.height) {
        // The one that has been silent the longest must not be the one that is left out.
        panels.sort_by_key(|panel| (!panel.busy, panel.doing.and_then(JobActivity::last_heard)));
        let hidden = panels.split_off(usize::from(area.height.saturating_sub(1))).len();
        widgets::put(
            frame,
            widgets::below(area, panels.len() as u16),
            &span(Faint, format!("and {hidden} more")).into(),
        );
        area.height = panels.len() as u16;
    }
    // An idle job takes one row, and the others share the rest.
    let mut sharing = panels.iter().filter(|panel| panel.has_body()).count() as u16;
    let mut spare = area.height - panels.len() as u16;
    for panel in &panels {
        let body = if panel.has_body() { spare.div_ceil(sharing) } else { 0 };
        (spare, sharing) = (spare - body, sharing - u16::from(panel.has_body()));
        let gap = u16::from(body > 4 && sharing > 0);
        panel.draw(frame, Rect { height: body + 1 - gap, ..area }, dashboard, now);
        area = widgets::below(area, body + 1);
    }
}

struct Panel<'a> {
    job: Option<u32>,
    doing: Option<&'a JobActivity>,
    tasks: &'a [String],
    busy: bool,
}

impl<'a> Panel<'a> {
    fn new(job: Option<u32>, state: &'a State, activity: &'a Activity) -> Self {
        let doing = activity.jobs.get(&job);
        let tasks: &[String] = match job {
            Some(job) => state.jobs.flight_in(job).map_or(&[], |flight| &flight.attempt.tasks),
            None => &state.board.in_hand,
        };
        let at_work =
            |doing: &JobActivity| !doing.calls.is_empty() || doing.gates.iter().any(|run| run.passed.is_none());
        let alone = job.is_none() && state.jobs.attempts().next().is_none();
        Self { job, doing, tasks, busy: alone || !tasks.is_empty() || doing.is_some_and(at_work) }
    }

    fn has_body(&self) -> bool {
        self.busy || self.job.is_none()
    }

    fn draw(&self, frame: &mut Frame, area: Rect, dashboard: &Dashboard, now: Timestamp) {
        let (state, activity) = (&dashboard.known.state, &dashboard.history.activity);
        let name = self.job.map_or("Loop".to_owned(), |job| format!("Job {job}"));
        let mut title = vec![span(Strong, name)];
        if !self.tasks.is_empty() {
            title.push(span(Plain, format!("  {}", rows::label(state, self.tasks))));
        }
        let aside = match self.job {
            _ if self.busy => Some(silence(self.doing, activity, now)),
            Some(_) => Some(span(Faint, "idle")),
            None => None,
        };
        let mut body = widgets::panel(frame, area, title, aside.into_iter().collect());
        let Some(doing) = self.doing else { return };
        let gates = if self.busy { self.gates(doing, state, now) } else { Vec::new() };
        // Where the row is too narrow, the gates that have passed make room for the one that is running.
        let mut gates = &gates[..];
        let width = |gates: &[(bool, Span)]| gates.iter().map(|(_, gate)| gate.width() + 2).sum::<usize>();
        while gates.first().is_some_and(|(passed, _)| *passed) && width(gates) > usize::from(body.width) + 2 {
            gates = &gates[1..];
        }
        if !gates.is_empty() {
            let spaced = gates.iter().flat_map(|(_, gate)| [Span::raw("  "), gate.clone()]);
            widgets::put(frame, body, &spaced.skip(1).collect());
            body = widgets::below(body, 1);
        }
        if let Some(log) = dashboard.logs.by_job.get(&self.job) {
            steps(frame, body, log);
        }
    }

    /// The calls under way, the gates so far and the checks still to come, each with whether it has passed.
    fn gates(&self, doing: &JobActivity, state: &State, now: Timestamp) -> Vec<(bool, Span<'static>)> {
        let live = |name: &str, since| {
            widgets::styled(widgets::LIVE, format!("● {name} {}", widgets::time(between(since, now))))
        };
        let command = |command: &str| crate::output::one_line(command, 32);
        let in_model_gate = doing.gates.iter().any(|run| run.passed.is_none() && run.gate.is_model());
        let calls = doing.calls.iter().filter(|_| !in_model_gate);
        let mut gates: Vec<_> = calls.map(|call| (false, live(&call.role.to_string(), call.since))).collect();
        for run in &doing.gates {
            let name = view::gates::short_name(run.gate, &run.name);
            gates.push(match run.passed {
                None => (false, live(&name, run.since)),
                Some(true) => (true, span(Good, format!("✓ {name}"))),
                Some(false) => (false, span(Bad, format!("✗ {name}"))),
            });
        }
        let own = self.tasks.iter().filter_map(|id| state.board.card(id)).flat_map(|card| card.task.checks.clone());
        let mut seen: Vec<String> = doing.gates.iter().map(|run| run.name.clone()).collect();
        for check in own.chain(state.board.project_checks(state.settings())).filter(|_| !self.tasks.is_empty()) {
            if !seen.contains(&check) {
                gates.push((false, span(Faint, format!("○ {}", command(&check)))));
                seen.push(check);
            }
        }
        gates
    }
}

/// The time since a job's last sign of life.
fn silence(doing: Option<&JobActivity>, activity: &Activity, now: Timestamp) -> Span<'static> {
    let heard = doing.and_then(JobActivity::last_heard);
    let quiet = between(heard.or(activity.first_at).unwrap_or(now), now);
    let time = widgets::time(quiet);
    match heard {
        _ if doing.is_some_and(|doing| doing.waits) => span(Warning, format!("waiting for {time}")),
        None => span(Warning, format!("silent for over {time}")),
        Some(_) if quiet < QUIET[0] => span(Faint, format!("heard {time} ago")),
        Some(_) => span(if quiet < QUIET[1] { Warning } else { Bad }, format!("silent for {time}")),
    }
}

fn steps(frame: &mut Frame, area: Rect, steps: &Log) {
    let latest = steps.iter().skip(steps.len().saturating_sub(area.height.into()));
    area.rows().zip(latest).for_each(|(row, step)| widgets::put(frame, row, step));
}
