//! The pieces that a screen is drawn from. All text passes through here, to mask secrets and drop escape sequences.

use crate::output::{self, Tone};
use ratatui::{
    Frame,
    layout::Rect,
    style::Style,
    text::{Line, Span},
};
use std::time::Duration;

pub fn style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => Style::new(),
        Tone::Faint => Style::new().dim(),
        Tone::Strong => Style::new().bold(),
        Tone::Good => Style::new().green(),
        Tone::Warning => Style::new().yellow(),
        Tone::Bad => Style::new().red(),
    }
}

/// The style of whatever is running now.
pub const LIVE: Style = Style::new().cyan();

pub fn span(tone: Tone, text: impl AsRef<str>) -> Span<'static> {
    styled(style(tone), text)
}

pub fn styled(style: Style, text: impl AsRef<str>) -> Span<'static> {
    Span::styled(output::clean(text.as_ref()).replace('\n', " ").replace('\t', "    "), style)
}

pub fn diff_line(line: &str) -> Span<'static> {
    match line {
        _ if ["diff ", "--- ", "+++ "].iter().any(|start| line.starts_with(start)) => span(Tone::Strong, line),
        _ if line.starts_with('+') => span(Tone::Good, line),
        _ if line.starts_with('-') => span(Tone::Bad, line),
        _ if line.starts_with("@@") => styled(LIVE, line),
        _ => span(Tone::Plain, line),
    }
}

/// The line that says what each key does.
pub fn keys<'a>(keys: impl IntoIterator<Item = (&'a str, &'a str)>) -> Line<'static> {
    let key = |(key, what)| [Span::raw("   "), styled(LIVE.bold(), key), span(Tone::Faint, format!(" {what}"))];
    keys.into_iter().flat_map(key).skip(1).collect()
}

/// Draws `line` on the first row of `area`. An ellipsis marks a cut.
pub fn put(frame: &mut Frame, area: Rect, line: &Line) {
    if area.is_empty() {
        return;
    }
    let buffer = frame.buffer_mut();
    buffer.set_line(area.x, area.y, line, area.width);
    if line.width() > usize::from(area.width) {
        buffer[(area.right() - 1, area.y)].set_symbol("…");
    }
}

/// Draws `right` at the end of the row, and as much of `left` as there is room for before it.
pub fn put_apart(frame: &mut Frame, area: Rect, left: &Line, right: &Line) {
    let width = right.width().min(usize::from(area.width) / 2) as u16;
    put(frame, Rect { width: (area.width - width).saturating_sub(width.min(1)), ..area }, left);
    put(frame, Rect { x: area.right() - width, width, ..area }, right);
}

/// Draws a titled rule, and returns what is left below it.
pub fn panel(frame: &mut Frame, area: Rect, title: Vec<Span>, aside: Vec<Span>) -> Rect {
    let (mut left, right) = (Line::from(title), Line::from(aside));
    let rule = usize::from(area.width).saturating_sub(left.width() + 1 + right.width() + right.width().min(1));
    if rule > 0 {
        left.push_span(Span::styled(format!(" {}", "─".repeat(rule)), style(Tone::Faint)));
    }
    put_apart(frame, area, &left, &right);
    below(area, 1)
}

pub fn below(area: Rect, rows: u16) -> Rect {
    let rows = rows.min(area.height);
    Rect { y: area.y + rows, height: area.height - rows, ..area }
}

/// A span as rows of at most `width` cells, broken after a space where there is one.
pub fn wrap(span: &Span, width: u16) -> Vec<Line<'static>> {
    let (text, width) = (&*span.content, usize::from(width));
    let mut rows = Vec::new();
    let (mut start, mut used, mut space) = (0, 0, None);
    for (at, letter) in text.char_indices() {
        let cells = if letter.is_ascii() { 1 } else { Span::raw(&text[at..at + letter.len_utf8()]).width() };
        if used + cells > width && at > start {
            let end = space.take().filter(|_| letter != ' ').unwrap_or(at);
            rows.push(&text[start..end]);
            (start, used) = (end, Span::raw(&text[end..at]).width());
        }
        used += cells;
        if letter == ' ' {
            space = Some(at + 1);
        }
    }
    rows.push(&text[start..]);
    rows.into_iter().map(|row| Span::styled(row.to_owned(), span.style).into()).collect()
}

/// A time in whole seconds, as a clock that ticks shows it.
pub fn time(time: Duration) -> String {
    match time.as_secs() {
        0 => "0s".to_owned(),
        _ => ralph_engine::text::duration(time),
    }
}
