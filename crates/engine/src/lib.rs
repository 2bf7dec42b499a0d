//! Ralph's loop, with its gates, workspace and journal.
//!
//! This crate never prints and never reads the process's environment. A caller hands it a [`Host`], and is told of
//! everything that happens as an [`Event`]. Start reading at `driver/mod.rs`.
//!
//! A later release may add settings, events and fields. Build a struct with `..Default::default()` or its constructor,
//! and end a pattern with `..` and a `match` with `_`.

mod attempt;
mod calls;
pub mod delivery;
mod dirs;
mod driver;
mod executor;
mod forge;
mod gates;
mod git;
pub mod goal;
pub mod history;
pub mod hosted;
mod journal;
mod land;
pub mod loops;
mod model;
pub mod planning;
mod policy;
mod prompts;
mod released;
pub mod revision;
mod source;
pub mod text;
pub mod variants;
pub mod verify;
mod workspace;

pub use calls::{Control, Host};
pub use dirs::user_state_dir;
pub use git::Repo;
pub use journal::{Journal, Loop, Request, Store, View};
pub use model::{
    Baseline, Board, Card, Carried, Completion, Criterion, Decision, Ending, Entry, Event, Grade, Held, Limit, Limits,
    NOTE_LIMIT, Outcome, SIDE_BRANCHES, SandboxMode, SandboxSettings, Settings, Spent, Stage, State, Tally, Verdict,
    browser, evidence, feedback, jobs, measure, work,
};
pub use ralph_error::{Error, Result};

/// The journal's vocabulary.
pub mod event {
    #[doc(hidden)]
    pub use crate::model::GateKind as Gate;
    pub use crate::model::{
        Attempt, Entry, Event, FailedBy, Failure, GateKind, GateResult, Kept, KeptList, Landed, Landing, LeftOut,
        Restored, Start,
    };
}

/// Running a plan.
pub mod run {
    pub use crate::driver::{
        Launch, PlannedTask, Preview, find_source_loop, look_at_source, preview, recover, run, run_source, start_folder,
    };
    pub use crate::gates::detect;
    pub use crate::loops::find as find_loop;
    pub use crate::source::{Mirror, Project, each, named as named_source};
    #[doc(hidden)]
    pub use crate::{hosted::host_turn, variants};

    /// What comes next.
    pub mod policy {
        pub use crate::policy::{has_work, ready};
    }
}

/// GitHub issues as the plan.
pub mod issues {
    pub use crate::model::issues::{IssueEvent, IssueSettings, IssuesState};
    pub use crate::source::github::{closes, unpushed};
    #[doc(hidden)]
    pub use crate::{
        driver::run_source as run, model::issues::IssuesState as Progress, released::issues::*, source::Mirror,
    };
}

/// Attempts on other machines: what carries them, and the worker that serves them.
pub mod fleet {
    pub use crate::calls::fleet::{Connect, Fleet, News, Peer, Report, Ticket, not_built};
    pub use crate::executor::{Try, Worker, WorkerSettings};
    pub use crate::model::Cluster;
}
