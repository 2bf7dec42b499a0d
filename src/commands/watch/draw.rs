//! The layout of the screen, with its list and its footer.

use super::{
    dashboard::{Dashboard, Mode},
    header, panels,
    rows::{Row, Stage, Subject},
};
use crate::output::Tone::{Bad, Faint, Good, Plain, Strong, Warning};
use crate::screen::widgets::{self, span};
use jiff::Timestamp;
use ralph_engine::{Card, Held};
use ratatui::{
    Frame,
    layout::{Margin, Rect},
    style::{Color, Style},
    text::{Line, Span},
};

/// From this width on, the list is beside the jobs and not above them.
const WIDE: u16 = 110;

pub fn all(frame: &mut Frame, dashboard: &mut Dashboard, now: Timestamp) {
    let area = frame.area().inner(Margin::new(1, 0));
    let mut footer = footer(dashboard, area.width);
    if area.height > 24 {
        footer.insert(0, Line::default());
    }
    let above = Rect { height: area.height.saturating_sub(footer.len() as u16), ..area };
    widgets::below(area, above.height).rows().zip(&footer).for_each(|(row, line)| widgets::put(frame, row, line));
    let body = header::draw(frame, above, dashboard, now);
    if let Mode::Page(page) = &mut dashboard.mode {
        page.draw(frame, body);
    } else {
        let (rows, selected) = dashboard.rows();
        let (list_area, panels_area) = if area.width >= WIDE {
            let width = (body.width / 5 * 2).min(70);
            (Rect { width, ..body }, Rect { x: body.x + width + 3, width: body.width - width - 3, ..body })
        } else {
            let height = (rows.len() + 1).min(usize::from(body.height) * 2 / 5) as u16;
            (Rect { height, ..body }, widgets::below(body, height + 1))
        };
        list(frame, list_area, &rows, selected, dashboard.known.state.is_goal());
        needs(frame, widgets::below(list_area, rows.len().saturating_add(2).try_into().unwrap_or(u16::MAX)), &rows);
        panels::draw(frame, panels_area, dashboard, now);
    }
    if !dashboard.colour {
        let area = frame.area();
        frame.buffer_mut().set_style(area, Style::new().fg(Color::Reset));
    }
}

fn style(stage: Stage) -> Style {
    match stage {
        Stage::Working | Stage::Landing => widgets::LIVE,
        Stage::Blocked | Stage::Refused => widgets::style(Bad),
        Stage::Asks | Stage::Verify => widgets::style(Warning),
        Stage::Done => widgets::style(Good),
        Stage::Open | Stage::Skipped => widgets::style(Faint),
    }
}

fn list(frame: &mut Frame, area: Rect, rows: &[Row], selected: usize, is_goal: bool) {
    let name = span(Strong, if is_goal { "Candidates" } else { "Tasks" });
    let counts = |short: bool| -> Line {
        let counts = rows.chunk_by(|a, b| a.stage == b.stage).map(|group| {
            let (count, (mark, word)) = (group.len(), group[0].stage.mark_and_word());
            let text = if short { format!("  {mark} {count}") } else { format!("  {count} {word}") };
            widgets::styled(style(group[0].stage), text)
        });
        [name.clone()].into_iter().chain(counts).collect()
    };
    let title = Some(counts(false)).filter(|title| title.width() <= area.width.into()).unwrap_or_else(|| counts(true));
    let body = widgets::panel(frame, area, title.spans, Vec::new());
    let height = usize::from(body.height);
    let top = selected.saturating_sub(height / 2).min(rows.len().saturating_sub(height));
    let id = |row: &Row| span(Faint, row.id());
    let id_width = rows[top..].iter().take(height).map(|row| id(row).width()).max().unwrap_or(0).min(16);
    for (area, (place, row)) in body.rows().zip(rows.iter().enumerate().skip(top)) {
        let (id, is_selected) = (id(row), place == selected);
        let padding = Span::raw(" ".repeat(id_width.saturating_sub(id.width()) + 2));
        let left = vec![
            span(Strong, if is_selected { "› " } else { "  " }),
            widgets::styled(style(row.stage), format!("{} ", row.stage.mark_and_word().0)),
            id,
            padding,
            span(if is_selected { Strong } else { Plain }, row.title()),
        ];
        let aside = if row.stage == Stage::Done { widgets::style(Faint) } else { style(row.stage) };
        widgets::put_apart(frame, area, &left.into(), &widgets::styled(aside, row.aside()).into());
    }
}

/// Why tasks wait for a person, where the list leaves room for that.
fn needs(frame: &mut Frame, area: Rect, rows: &[Row]) {
    let reason = |row: &Row| match row.subject {
        Subject::Task(Card { held: Some(Held::Blocked { reason, .. } | Held::NeedsPerson(reason)), .. }) => {
            widgets::wrap(&widgets::styled(style(row.stage), format!("{}: {reason}", row.id())), area.width)
        }
        _ => Vec::new(),
    };
    let lines: Vec<Line> = rows.iter().flat_map(reason).take(area.height.into()).collect();
    if area.height > 1 && !lines.is_empty() {
        let body = widgets::panel(frame, area, vec![span(Strong, "Needs you")], Vec::new());
        body.rows().zip(&lines).for_each(|(row, line)| widgets::put(frame, row, line));
    }
}

fn footer(dashboard: &Dashboard, width: u16) -> Vec<Line<'static>> {
    let message = dashboard.message.iter().flat_map(|(tone, text)| widgets::wrap(&span(*tone, text), width));
    let mut lines: Vec<Line> = message.take(4).collect();
    let keys = match &dashboard.mode {
        Mode::Note(note) => {
            let rows = widgets::wrap(&span(Warning, format!("Note for the next attempts: {note}█")), width);
            lines.extend_from_slice(&rows[rows.len().saturating_sub(3)..]);
            vec![("enter", "send"), ("esc", "cancel")]
        }
        Mode::Page(_) => vec![("↑↓", "scroll"), ("space", "page"), ("g G", "top, end"), ("esc", "back")],
        Mode::Board => vec![
            if dashboard.has_clocks() { ("p", "pause") } else { ("r", "resume") },
            ("s", "steer"),
            ("t", "retry"),
            ("d", "diff"),
            ("f", "failure"),
            ("↑↓", "select"),
            ("q", "leave"),
        ],
    };
    lines.push(widgets::keys(keys));
    lines
}
