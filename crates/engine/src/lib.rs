//! Ralph's loop, with its gates, workspace and journal.
//!
//! This crate never prints and never reads the process's environment. A caller hands it a [`Host`], and is told of
//! everything that happens as an [`Event`]. Start reading at `run/mod.rs`.

mod calls;
mod dirs;
pub mod fleet;
mod forge;
mod git;
pub mod goal;
pub mod history;
pub mod hosted;
mod integrity;
pub mod issues;
mod journal;
pub mod loops;
mod model;
mod plan_file;
pub mod planning;
mod prompts;
mod released;
pub mod run;
pub mod text;
pub mod variants;
pub mod verify;
mod workspace;

pub use calls::{Control, Host};
pub use dirs::user_state_dir;
pub use git::Repo;
pub use journal::{Journal, Loop, Request, Store, View};
pub use model::{
    Baseline, Board, Card, Completion, Criterion, Decision, Ending, Entry, Event, Held, Limit, Limits, NOTE_LIMIT,
    Outcome, SandboxMode, SandboxSettings, Settings, Spent, State, Verdict, browser, delivery, jobs,
};
pub use ralph_error::{Error, Result};

/// The journal's vocabulary.
pub mod event {
    #[doc(hidden)]
    pub use crate::model::GateKind as Gate;
    pub use crate::model::{
        Attempt, Entry, Event, FailedBy, Failure, GateKind, GateResult, Landed, Landing, Restored, Start,
    };
}
