//! The top of the dashboard: is it moving, how far is it, and what has it cost?

use super::{dashboard::Dashboard, estimate};
use crate::screen::widgets::{self, span};
use crate::{
    output::Tone::{self, Bad, Faint, Good, Plain, Strong, Warning},
    view::{lines, measure, summary},
};
use jiff::Timestamp;
use ralph_engine::{State, loops::Status, text};
use ratatui::{
    Frame,
    layout::Rect,
    text::{Line, Span},
};
use std::time::Duration;

/// Draws the header, and returns the area below it.
pub fn draw(frame: &mut Frame, area: Rect, dashboard: &Dashboard, now: Timestamp) -> Rect {
    let (state, bar) = (&dashboard.known.state, usize::from(area.width / 5).min(30));
    let mut rows = vec![
        (title(dashboard, now), span(Faint, state.start.branch.as_deref().unwrap_or_default())),
        (progress(state, bar), span(Plain, time_left(dashboard, now))),
    ];
    rows.extend(number(state, bar * 2).map(|line| (line, Span::default())));
    let mut budgets = budgets(dashboard, bar, now).into_iter();
    rows.extend(budgets.next().map(|cost| (cost, span(Faint, effort(dashboard, now)))));
    rows.extend(budgets.chain(notices(dashboard, area.width, now)).map(|line| (line, Span::default())));
    let height = rows.len() as u16;
    for (area, (left, right)) in area.rows().zip(rows) {
        widgets::put_apart(frame, area, &left, &right.into());
    }
    widgets::below(area, height + 1)
}

fn title(dashboard: &Dashboard, now: Timestamp) -> Line<'static> {
    let known = &dashboard.known;
    let (style, word) = match known.status {
        Status::Running if known.state.waiting.as_ref().is_some_and(|(until, _)| *until > now) => {
            (widgets::style(Warning), "waiting".to_owned())
        }
        Status::Running => (widgets::LIVE, "running".to_owned()),
        _ if known.awaits_host() => (widgets::LIVE, "with your agent".to_owned()),
        Status::Completed => (widgets::style(Good), "completed".to_owned()),
        Status::Blocked => (widgets::style(Bad), "blocked".to_owned()),
        status => (widgets::style(Warning), status.to_string()),
    };
    let goal = known
        .state
        .settings()
        .goal
        .as_ref()
        .map(|goal| span(Plain, format!("  {}", crate::output::shorten(&goal.text, 2000))));
    let badge = widgets::styled(style.reversed().bold(), format!(" {word} "));
    [span(Faint, "ralph  "), span(Strong, &known.of.name), Span::raw("  "), badge].into_iter().chain(goal).collect()
}

fn gauge(label: &str, share: f64, tone: Tone, width: usize, figures: Vec<Span<'static>>) -> Line<'static> {
    let full = (share.clamp(0.0, 1.0) * width as f64).round() as usize;
    let label = span(Faint, format!("{label:<7}"));
    let bar = [label, span(tone, "━".repeat(full)), span(Faint, "─".repeat(width - full)), Span::raw(" ")];
    bar.into_iter().chain(figures).collect()
}

fn progress(state: &State, bar: usize) -> Line<'static> {
    let (done, total) = state.progress();
    match (&state.settings().goal, state.goal.candidates.last()) {
        (Some(goal), last) if total == 1 => {
            let round = last.map_or(0, |candidate| candidate.id.round);
            let best = state.goal.best(None).and_then(|best| best.score());
            let best = best.map(|score| format!(", best score {score:.0}")).unwrap_or_default();
            let figures = vec![span(Strong, round.to_string()), span(Plain, format!(" of {}{best}", goal.rounds))];
            gauge("Round", f64::from(round) / f64::from(goal.rounds.max(1)), Good, bar, figures)
        }
        (goal, _) => {
            let figures = vec![span(Strong, done.to_string()), span(Plain, format!(" of {total} done"))];
            gauge(if goal.is_some() { "Parts" } else { "Tasks" }, done as f64 / total.max(1) as f64, Good, bar, figures)
        }
    }
}

/// The number over the attempts. Those that did not land are faint.
fn number(state: &State, most: usize) -> Option<Line<'static>> {
    let bars = measure::bars(state, most)
        .into_iter()
        .map(|(bar, landed)| span(if landed { Good } else { Faint }, bar.to_string()));
    let course = span(Strong, format!(" {}", measure::course(state)?));
    Some([span(Faint, "Number ")].into_iter().chain(bars).chain([course]).collect())
}

/// The cost, and a gauge for each other limit that was set. Limits count from the start of the run.
fn budgets(dashboard: &Dashboard, bar: usize, now: Timestamp) -> Vec<Line<'static>> {
    let state = &dashboard.known.state;
    let (limits, run) = (&state.settings().limits, &state.spent_this_run);
    let budget = |label, share: f64, used: String, rest: String| {
        let tone = match share {
            ..0.75 => Good,
            ..0.95 => Warning,
            _ => Bad,
        };
        gauge(label, share, tone, bar, vec![span(Strong, used), span(Plain, format!(" of {rest}"))])
    };
    let cost = match (limits.cost, summary::spending(&state.spent)) {
        (Some(limit), _) => {
            let in_all = state.spent.known_cost;
            let in_all = if in_all > run.known_cost { format!(", ${in_all:.2} in all") } else { String::new() };
            budget("Cost", run.known_cost / limit, format!("${:.2}", run.known_cost), format!("${limit:.2}{in_all}"))
        }
        (None, spent) => {
            let none = if state.spent.calls == state.spent.unpriced_calls { "none reported" } else { "$0.00" };
            vec![span(Faint, "Cost   "), span(Plain, spent.as_deref().unwrap_or(none))].into()
        }
    };
    let tokens = limits
        .tokens
        .map(|limit| budget("Tokens", run.tokens as f64 / limit as f64, run.tokens.to_string(), limit.to_string()));
    let elapsed = elapsed(dashboard, now);
    let time = limits
        .time
        .map(|limit| budget("Time", elapsed.div_duration_f64(limit), widgets::time(elapsed), widgets::time(limit)));
    [cost].into_iter().chain(tokens).chain(time).collect()
}

fn elapsed(dashboard: &Dashboard, now: Timestamp) -> Duration {
    let end = dashboard.history.activity.worked_until.filter(|_| !dashboard.is_running());
    dashboard.known.state.elapsed(end.unwrap_or(now))
}

fn effort(dashboard: &Dashboard, now: Timestamp) -> String {
    let (state, time) = (&dashboard.known.state, widgets::time(elapsed(dashboard, now)));
    match state.settings() {
        settings if settings.hosted.is_some() => text::count(state.iteration(), "turn"),
        _ if state.is_goal() => format!("{} in {time}", text::count(state.spent_this_run.calls, "call")),
        _ => format!("{} in {time}", text::count(state.board.run.iterations, "attempt")),
    }
}

fn time_left(dashboard: &Dashboard, now: Timestamp) -> String {
    let state = &dashboard.known.state;
    if !dashboard.is_running() || state.settings().hosted.is_some() {
        return String::new();
    }
    match estimate::time_left(&dashboard.history.activity, state, now).map(|left| left.as_secs()) {
        None => "no estimate yet".to_owned(),
        Some(..60) => "under a minute left".to_owned(),
        Some(seconds) => {
            let left = text::duration(Duration::from_secs(seconds.saturating_add(30) / 60 * 60));
            format!("{} {left} left", if state.is_goal() { "up to" } else { "about" })
        }
    }
}

/// The countdown of a usage limit, or why the loop has stopped and what to do.
fn notices(dashboard: &Dashboard, width: u16, now: Timestamp) -> Vec<Line<'static>> {
    let (known, state) = (&dashboard.known, &dashboard.known.state);
    let notice = |label: &str, tone, text: String| {
        let rows = widgets::wrap(&span(tone, text), width.saturating_sub(7)).into_iter().zip([label, ""]);
        rows.map(|(row, label)| [span(Faint, format!("{label:<7}"))].into_iter().chain(row).collect()).collect()
    };
    if dashboard.is_running() {
        // `state.waiting` ends with the next event, which may be another job's.
        let limits = state.limited.values().chain(&state.waiting).filter(|(until, _)| *until > now);
        let Some((until, reason)) = limits.min_by_key(|(until, _)| *until) else { return Vec::new() };
        return notice("Wait", Warning, format!("{} to go ({reason})", lines::countdown(now, *until)));
    }
    if known.awaits_host() {
        return Vec::new();
    }
    let hint = state.ending.iter().filter(|ending| !ending.hint.is_empty()).map(|ending| format!(". {}", ending.hint));
    let why: Vec<Line> = notice("Why", Plain, [known.reason()].into_iter().chain(hint).collect());
    [why, notice("Next", Plain, summary::next_command(state))].concat()
}
