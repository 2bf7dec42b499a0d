//! The seam to other machines. A [`Fleet`] hands a [`Ticket`] to one worker at a time, and brings back its [`Report`]s.

use crate::{Error, Result, model::Event};
use ralph_exec::Env;
use serde::{Deserialize, Serialize};
use std::sync::{Arc, mpsc::Sender};

/// Reaches the server at an address, for one queue.
pub type Connect = fn(address: &str, queue: &str, env: &Env) -> Result<Arc<dyn Fleet>>;

pub trait Fleet: Send + Sync {
    /// The workers that have asked for work lately.
    fn workers(&self) -> Result<Vec<Peer>>;

    /// Hands the attempt out unless that was done before, and tells all its news from the first.
    /// It stops telling when what it returns is dropped, and the attempt goes on.
    fn follow(&self, ticket: &Ticket, tell: Sender<News>) -> Box<dyn Send>;

    /// Asks the attempt's worker to stop and hand in what it has.
    fn call_off(&self, ticket: &Ticket) -> Result<()>;

    /// Ends the attempt without waiting for any worker.
    fn withdraw(&self, ticket: &Ticket) -> Result<()>;
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Peer {
    pub name: String,
    /// Set if it runs another version of Ralph, and so gets no work.
    pub other_version: Option<String>,
}

/// One attempt, by reference.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ticket {
    /// `LOOP/ITERATION`, which is also the folder of its refs on the remote.
    pub id: String,
    /// The commit that holds the order.
    pub order: String,
    /// As in [`crate::model::Cluster`].
    #[serde(default)]
    pub worker_timeout: Option<std::time::Duration>,
}

/// Some of an attempt's events, as they happen.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Report {
    /// Tells apart the tries, since a worker that was given up for dead may speak again.
    pub from: String,
    pub events: Vec<Event>,
}

pub enum News {
    /// The server has the attempt. If `anew`, it did not until now.
    Reached {
        anew: bool,
    },
    Unreachable(String),
    Report(Report),
    /// The commit that a worker returned, none if it was called off, or why no worker could serve it.
    Ended(Result<Option<String>, String>),
}

/// What a build without the feature says.
pub fn not_built() -> Error {
    Error::new(
        "this build of Ralph cannot use Temporal: it lacks the `cluster` feature",
        "Install it again with `--features cluster`, or leave --temporal out.",
    )
}
