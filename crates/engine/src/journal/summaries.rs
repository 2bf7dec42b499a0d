//! What a view made of a long loop's state, so that the state need not be read again while nothing has happened.
//!
//! Like a checkpoint, it is only a cache. A loop that has no checkpoint is read too quickly to need one.

use super::{Journal, Loop, Store, checkpoint::FOLDED_BY, encode, known::Known};
use crate::Result;
use rusqlite::params;
use serde::{Serialize, de::DeserializeOwned};

const TABLE: &str = "
    CREATE TABLE IF NOT EXISTS summaries (
        loop INTEGER PRIMARY KEY REFERENCES loops ON DELETE CASCADE,
        as_of TEXT NOT NULL,
        summary TEXT NOT NULL
    )";

pub struct Summaries<'a, T> {
    pub store: &'a Store,
    /// It must change whenever `make` does.
    pub version: &'a str,
    /// It may go by the loop's events and requests, and by whether it runs, but by nothing else.
    pub make: &'a dyn Fn(&Known) -> T,
}

impl<T: Serialize + DeserializeOwned> Summaries<'_, T> {
    /// Those of the loops that have started and are `wanted`, oldest first.
    pub fn list(&self, wanted: impl Fn(&Loop) -> bool) -> Result<Vec<T>> {
        self.of_loops(|_, of| wanted(of))
    }

    /// Makes those that are worth keeping now, so that the next look is quick.
    pub fn prepare(&self) -> Result<()> {
        self.of_loops(|journal, of| !of.archived && journal.has_checkpoint(of)).map(drop)
    }

    fn of_loops(&self, wanted: impl Fn(&Journal, &Loop) -> bool) -> Result<Vec<T>> {
        let Some(journal) = self.store.existing_journal()? else { return Ok(Vec::new()) };
        let mut summaries = Vec::new();
        for of in journal.loops()?.into_iter().filter(|of| wanted(&journal, of)) {
            summaries.extend(self.of_loop(&journal, of)?);
        }
        Ok(summaries)
    }

    fn of_loop(&self, journal: &Journal, of: Loop) -> Result<Option<T>> {
        let running = self.store.is_running(&of);
        // This is read first, so that a summary is never older than what it is kept under.
        let as_of = format!("{FOLDED_BY} {} {running} {:?}", self.version, (&of, latest(journal, &of)?));
        let sql = "SELECT summary FROM summaries WHERE loop = ? AND as_of = ?";
        let kept = journal.connection.query_row(sql, params![of.id, as_of], |row| row.get::<_, String>(0));
        if let Some(summary) = kept.ok().and_then(|text| serde_json::from_str(&text).ok()) {
            return Ok(Some(summary));
        }
        let Some(known) = Known::read(journal, of, running)? else { return Ok(None) };
        let summary = (self.make)(&known);
        if journal.has_checkpoint(&known.of) {
            let sql = "INSERT OR REPLACE INTO summaries VALUES (?, ?, ?)";
            let keep = || journal.execute(sql, params![known.of.id, as_of, encode(&summary)?]);
            journal.execute(TABLE, []).and_then(|()| keep()).ok();
        }
        Ok(Some(summary))
    }
}

/// The position of the loop's last event, and the numbers of the requests that wait for it.
fn latest(journal: &Journal, of: &Loop) -> Result<Vec<(Option<i64>, Option<String>)>> {
    let sql = "SELECT max(seq), (SELECT group_concat(seq) FROM requests WHERE loop = ?1) FROM events WHERE loop = ?1";
    journal.query(sql, [of.id], |row| row.try_into())
}
