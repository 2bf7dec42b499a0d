//! Reports an agent's steps, within bounds whatever the agent prints.

use crate::{AgentStep, Usage, reply::REPLY_LIMIT, text::shorten};
use serde_json::Value;

const PIECE_LIMIT: usize = 8192;
const DETAIL_LIMIT: usize = 2000;

pub struct StepReporter<'a> {
    on_step: &'a mut dyn FnMut(AgentStep),
    /// How much more text this call may stream.
    room: usize,
    mid_line: bool,
}

impl<'a> StepReporter<'a> {
    pub fn new(on_step: &'a mut dyn FnMut(AgentStep)) -> Self {
        Self { on_step, room: REPLY_LIMIT, mid_line: false }
    }

    pub fn takes_text(&self) -> bool {
        self.room > 0
    }

    pub fn text(&mut self, mut text: &str) {
        while self.takes_text() && !text.is_empty() {
            let piece;
            (piece, text) = text.split_at(text.floor_char_boundary(PIECE_LIMIT));
            self.room = self.room.saturating_sub(piece.len());
            self.mid_line = !piece.ends_with('\n');
            (self.on_step)(AgentStep::Text(piece.into()));
            if !self.takes_text() {
                self.notice("the agent has said over 1 MB; the rest is not shown");
            }
        }
    }

    pub fn end_message(&mut self) {
        if std::mem::take(&mut self.mid_line) {
            (self.on_step)(AgentStep::Text("\n".into()));
        }
    }

    pub fn tool(&mut self, name: &str, input: &Value) {
        self.end_message();
        (self.on_step)(AgentStep::Tool { name: shorten(name, 200), input: gist(input) });
    }

    pub fn denied(&mut self, name: &str, input: &Value, reason: &str) {
        self.end_message();
        (self.on_step)(AgentStep::Denied {
            name: shorten(name, 200),
            input: gist(input),
            reason: shorten(reason, DETAIL_LIMIT),
        });
    }

    pub fn notice(&mut self, notice: &str) {
        self.end_message();
        (self.on_step)(AgentStep::Notice(shorten(notice, DETAIL_LIMIT)));
    }

    pub fn usage(&mut self, usage: Usage) {
        (self.on_step)(AgentStep::Usage(usage));
    }
}

/// The part of a tool's input that says what it acts on.
pub fn gist(input: &Value) -> String {
    let telling = ["command", "cmd", "pattern", "file_path", "filePath", "path", "url", "query"];
    match telling.iter().map(|key| &input[key]).find(|value| value.is_string()).unwrap_or(input) {
        Value::Null => String::new(),
        Value::String(text) => shorten(text, DETAIL_LIMIT),
        other => shorten(&other.to_string(), DETAIL_LIMIT),
    }
}
