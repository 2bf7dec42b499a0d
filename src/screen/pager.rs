//! Lines that scroll under a title.

use super::widgets;
use crate::output::Tone::{Faint, Strong};
use ratatui::{
    Frame,
    crossterm::event::KeyCode,
    layout::Rect,
    text::{Line, Span},
};

pub struct Pager {
    title: String,
    lines: Vec<Span<'static>>,
    /// `lines` as they were last wrapped, and where they were drawn.
    rows: Vec<Line<'static>>,
    area: Rect,
    top: usize,
}

impl Pager {
    pub fn new(title: String, lines: Vec<Span<'static>>) -> Self {
        Self { title, lines, rows: Vec::new(), area: Rect::ZERO, top: 0 }
    }

    pub fn scroll(&mut self, rows: isize) {
        self.top = self.top.saturating_add_signed(rows);
    }

    pub fn height(&self) -> usize {
        self.area.height.saturating_sub(1).into()
    }

    pub fn draw(&mut self, frame: &mut Frame, area: Rect) {
        if std::mem::replace(&mut self.area, area).width != area.width {
            self.rows = self.lines.iter().flat_map(|line| widgets::wrap(line, area.width)).collect();
        }
        self.top = self.top.min(self.rows.len().saturating_sub(self.height()));
        let last = self.rows.len().min(self.top + self.height());
        let place = widgets::span(Faint, format!("{}-{last} of {}", last.min(self.top + 1), self.rows.len()));
        let body = widgets::panel(frame, area, vec![widgets::span(Strong, &self.title)], vec![place]);
        body.rows().zip(&self.rows[self.top..]).for_each(|(area, row)| widgets::put(frame, area, row));
    }
}

/// How many rows a key moves.
pub fn distance(code: KeyCode, page: usize) -> isize {
    match code {
        KeyCode::Down | KeyCode::Char('j') => 1,
        KeyCode::Up | KeyCode::Char('k') => -1,
        KeyCode::PageDown | KeyCode::Char(' ') => page as isize,
        KeyCode::PageUp => -(page as isize),
        KeyCode::End | KeyCode::Char('G') => isize::MAX,
        KeyCode::Home | KeyCode::Char('g') => isize::MIN,
        _ => 0,
    }
}
