//! A loop's state as of some event, so that a long night need not be replayed to see where it stands.
//!
//! It is only a cache. One that cannot be written or read, or that another version made, is passed over.

use super::{Journal, Loop, encode};
use crate::{
    Result,
    model::{Entry, Event, State},
};
use rusqlite::params;

/// How many events may lie past the checkpoint.
const MOST_BEHIND: usize = 500;
/// Another version may fold the same events into another state. The number goes up whenever the fold changes.
pub(super) const FOLDED_BY: &str = concat!(env!("CARGO_PKG_VERSION"), "+5");

const TABLE: &str = "
    CREATE TABLE IF NOT EXISTS checkpoints (
        loop INTEGER PRIMARY KEY REFERENCES loops ON DELETE CASCADE,
        seq INTEGER NOT NULL,
        version TEXT NOT NULL,
        state TEXT NOT NULL
    )";

/// How far the checkpoint is behind the events.
#[derive(Default)]
pub(super) struct Backlog(usize);

impl Backlog {
    /// Each task of a plan takes about as long to read as an event does.
    pub fn add(&mut self, entry: &Entry) {
        self.0 += if let Event::PlanRead { tasks, .. } = &entry.event { 1 + tasks.len() } else { 1 };
    }

    /// Whether a new checkpoint is due. If so, the count starts again.
    pub fn take_if_due(&mut self) -> bool {
        let is_due = self.0 >= MOST_BEHIND;
        if is_due {
            self.0 = 0;
        }
        is_due
    }
}

impl Journal {
    /// The state now, and the position of the last event in it.
    pub fn replay_to_end(&self, of: &Loop) -> Result<(State, i64)> {
        let (mut state, from) = self.checkpoint(of).unwrap_or_default();
        let mut backlog = Backlog::default();
        let position = self.read(of, from, |entry| {
            state.apply(&entry);
            backlog.add(&entry);
        })?;
        if backlog.take_if_due() {
            self.keep_checkpoint(of, &state, position);
        }
        Ok((state, position))
    }

    pub(super) fn has_checkpoint(&self, of: &Loop) -> bool {
        self.connection.query_row("SELECT 1 FROM checkpoints WHERE loop = ?", [of.id], |_| Ok(())).is_ok()
    }

    fn checkpoint(&self, of: &Loop) -> Option<(State, i64)> {
        let sql = "SELECT state, seq FROM checkpoints WHERE loop = ? AND version = ?";
        let read = |row: &rusqlite::Row| Ok((serde_json::from_slice(row.get_ref(0)?.as_bytes()?).ok(), row.get(1)?));
        let (state, position) = self.connection.query_row(sql, params![of.id, FOLDED_BY], read).ok()?;
        Some((state?, position))
    }

    pub(crate) fn keep_checkpoint(&self, of: &Loop, state: &State, position: i64) {
        let write = || {
            self.execute(TABLE, [])?;
            let sql = "INSERT OR REPLACE INTO checkpoints VALUES (?, ?, ?, ?)";
            self.execute(sql, params![of.id, position, FOLDED_BY, encode(state)?])
        };
        write().ok();
    }
}
