//! The SQLite file that holds every loop's events, and the requests that wait for a running loop.

mod checkpoint;
pub mod known;
mod recorder;
mod store;
mod summaries;

pub(crate) use recorder::Recorder;
pub use recorder::View;
pub(crate) use store::Lock;
pub use store::Store;
pub use summaries::Summaries;

use crate::{
    Error, Result,
    model::{
        Entry, State,
        feedback::{Action, FeedbackEvent},
    },
};
use ralph_error::DISK_FULL;
use ralph_plan::Task;
use rusqlite::{Connection, ErrorCode, TransactionBehavior, config::DbConfig, params};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::{
    path::{Path, PathBuf},
    time::Duration,
};

/// A new version comes with a migration from each released one.
const VERSION: i64 = 1;

const SCHEMA: &str = "
    CREATE TABLE loops (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        name TEXT NOT NULL,
        checkout TEXT NOT NULL,
        plan TEXT,
        archived INTEGER NOT NULL DEFAULT 0
    );
    CREATE UNIQUE INDEX names ON loops (name) WHERE NOT archived;
    CREATE TABLE events (
        seq INTEGER PRIMARY KEY,
        loop INTEGER NOT NULL REFERENCES loops ON DELETE CASCADE,
        body TEXT NOT NULL
    );
    CREATE INDEX events_of_a_loop ON events (loop);
    CREATE TABLE requests (
        seq INTEGER PRIMARY KEY AUTOINCREMENT,
        loop INTEGER NOT NULL REFERENCES loops ON DELETE CASCADE,
        body TEXT NOT NULL
    );";

/// A loop's entry in the journal.
#[derive(Debug, Clone)]
pub struct Loop {
    pub id: i64,
    pub name: String,
    /// The folder that it was started in.
    pub checkout: PathBuf,
    /// Relative to `checkout` when inside it. A goal has none.
    pub plan: Option<PathBuf>,
    pub archived: bool,
}

/// What another process asks of a loop.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Request {
    Stop {
        now: bool,
    },
    Add {
        task: Box<Task>,
    },
    Steer {
        note: String,
    },
    Retry {
        task: String,
    },
    Reload {
        text: String,
    },
    /// Something that only has to be recorded.
    Feedback {
        event: FeedbackEvent,
    },
    /// The task is given by its key, as a reload may come first.
    Revise {
        key: String,
        action: Action,
    },
}

pub struct Journal {
    connection: Connection,
    path: PathBuf,
}

impl Journal {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let connection = Connection::open(path).map_err(|error| explain(path, &error))?;
        let mut journal = Self { connection, path: path.to_owned() };
        match journal.prepare().map_err(|error| explain(path, &error))? {
            VERSION => Ok(journal),
            newer => Err(Error::new(
                format!("the journal {} was written by a newer Ralph (format {newer}, not {VERSION})", path.display()),
                "Upgrade Ralph. The journal was left as it is.",
            )),
        }
    }

    /// Returns the format version, and writes nothing to a journal of another.
    fn prepare(&mut self) -> rusqlite::Result<i64> {
        let version = |connection: &Connection| connection.pragma_query_value(None, "user_version", |row| row.get(0));
        self.connection.busy_timeout(Duration::from_secs(10))?;
        if version(&self.connection)? == 0 {
            let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            if version(&transaction)? == 0 {
                transaction.execute_batch(SCHEMA)?;
                transaction.pragma_update(None, "user_version", VERSION)?;
            }
            transaction.commit()?;
        }
        let found = version(&self.connection)?;
        if found == VERSION {
            // Write-ahead logging survives a killed process without a sync for each event, and lets views read along.
            let pragmas = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON";
            self.connection.execute_batch(pragmas)?;
            // Events are appended and read in order, and each page that Ralph holds makes starting a program slower.
            self.connection.pragma_update(None, "cache_size", 16)?;
            // Without this, a statement is compiled anew whenever it is given its values.
            self.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        }
        Ok(found)
    }

    /// The folder around `.git/ralph/journal.db`. It is not stored, so that loops follow a project that is moved.
    fn project(&self) -> &Path {
        self.path.ancestors().nth(3).unwrap_or(Path::new("/"))
    }

    /// Every loop, oldest first.
    pub fn loops(&self) -> Result<Vec<Loop>> {
        self.query("SELECT id, name, checkout, plan, archived FROM loops ORDER BY id", [], |row| {
            Ok(Loop {
                id: row.get(0)?,
                name: row.get(1)?,
                checkout: self.project().join(row.get::<_, String>(2)?).components().collect(),
                plan: row.get::<_, Option<String>>(3)?.map(PathBuf::from),
                archived: row.get(4)?,
            })
        })
    }

    pub(crate) fn create(&self, name: &str, checkout: &Path, plan: Option<&Path>) -> Result<Loop> {
        let stored = if checkout == self.project() { Path::new("") } else { checkout };
        let values = params![name, stored.to_string_lossy(), plan.map(Path::to_string_lossy)];
        self.execute("INSERT INTO loops (name, checkout, plan) VALUES (?, ?, ?)", values)?;
        let (name, checkout, plan) = (name.to_owned(), checkout.to_owned(), plan.map(Path::to_owned));
        Ok(Loop { id: self.connection.last_insert_rowid(), name, checkout, plan, archived: false })
    }

    pub(crate) fn archive(&self, of: &Loop) -> Result<()> {
        self.execute("UPDATE loops SET archived = 1 WHERE id = ?", [of.id])
    }

    pub(crate) fn delete(&self, of: &Loop) -> Result<()> {
        self.execute("DELETE FROM loops WHERE id = ?", [of.id])
    }

    /// Returns the position of the event.
    pub(crate) fn append(&self, to: &Loop, entry: &Entry) -> Result<i64> {
        self.execute("INSERT INTO events (loop, body) VALUES (?, ?)", params![to.id, encode(entry)?])?;
        Ok(self.connection.last_insert_rowid())
    }

    /// Hands over the events after position `after` one at a time, and returns the position of the last.
    pub fn read(&self, of: &Loop, mut after: i64, mut visit: impl FnMut(Entry)) -> Result<i64> {
        loop {
            let page = "SELECT seq, body FROM events WHERE loop = ? AND seq > ? ORDER BY seq LIMIT 256";
            let rows: Vec<(i64, String)> = self.query(page, [of.id, after], |row| row.try_into())?;
            if rows.is_empty() {
                return Ok(after);
            }
            for (seq, body) in rows {
                visit(self.decode(&body)?);
                after = seq;
            }
        }
    }

    pub fn replay(&self, of: &Loop) -> Result<State> {
        Ok(self.replay_to_end(of)?.0)
    }

    /// The newest events with their positions, oldest first.
    pub fn last(&self, of: &Loop, count: usize) -> Result<Vec<(i64, Entry)>> {
        let newest = "SELECT seq, body FROM events WHERE loop = ? ORDER BY seq DESC LIMIT ?";
        let rows: Vec<(i64, String)> = self.query(newest, [of.id, count as i64], |row| row.try_into())?;
        rows.into_iter().rev().map(|(seq, body)| Ok((seq, self.decode(&body)?))).collect()
    }

    /// Returns the number by which the request is dismissed.
    pub(crate) fn send(&self, to: &Loop, request: &Request) -> Result<i64> {
        self.execute("INSERT INTO requests (loop, body) VALUES (?, ?)", params![to.id, encode(request)?])?;
        Ok(self.connection.last_insert_rowid())
    }

    /// The requests that have not been dismissed, oldest first.
    pub(crate) fn requests(&self, of: &Loop) -> Result<Vec<(i64, Request)>> {
        let rows: Vec<(i64, String)> =
            self.query("SELECT seq, body FROM requests WHERE loop = ? ORDER BY seq", [of.id], |row| row.try_into())?;
        rows.into_iter().map(|(seq, body)| Ok((seq, self.decode(&body)?))).collect()
    }

    pub(crate) fn dismiss(&self, request: i64) -> Result<()> {
        self.execute("DELETE FROM requests WHERE seq = ?", [request])
    }

    fn execute(&self, sql: &str, values: impl rusqlite::Params) -> Result<()> {
        let result = self.connection.prepare_cached(sql).and_then(|mut statement| statement.execute(values));
        result.map(drop).map_err(|error| explain(&self.path, &error))
    }

    fn query<T>(
        &self,
        sql: &str,
        values: impl rusqlite::Params,
        read: impl FnMut(&rusqlite::Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let rows =
            self.connection.prepare_cached(sql).and_then(|mut statement| statement.query_map(values, read)?.collect());
        rows.map_err(|error| explain(&self.path, &error))
    }

    fn decode<T: DeserializeOwned>(&self, body: &str) -> Result<T> {
        serde_json::from_str(body).map_err(|error| {
            let cause =
                format!("the journal {} has a record that is damaged or from a newer Ralph", self.path.display());
            Error::new(format!("{cause}: {error}"), format!("Upgrade Ralph. If that does not help: {DAMAGED}"))
        })
    }
}

const DAMAGED: &str =
    "Move the journal aside and run again: the plan's ticks, the commits and refs/ralph/ hold the work.";

fn encode(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value)
        .map_err(|error| Error::new(format!("cannot record an event: {error}"), "Use paths that are valid UTF-8."))
}

fn explain(path: &Path, error: &rusqlite::Error) -> Error {
    let (what, hint) = match error.sqlite_error_code() {
        Some(ErrorCode::DiskFull) => ("cannot be written", DISK_FULL),
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
            ("is locked", "Close the program that has it open, and run again.")
        }
        Some(
            ErrorCode::CannotOpen | ErrorCode::ReadOnly | ErrorCode::PermissionDenied | ErrorCode::SystemIoFailure,
        ) => ("cannot be used", "Check that the disk is not full and that you may write there, then run again."),
        _ => ("is damaged", DAMAGED),
    };
    Error::new(format!("the journal {} {what}: {error}", path.display()), hint)
}
