//! Plain data: the events, their one fold, the settings and the verdicts. Nothing here reads a file or starts a program.

mod board;
pub mod browser;
mod carried;
pub mod delivery;
mod event;
pub mod evidence;
pub mod feedback;
pub mod goal;
pub mod hosted;
pub mod issues;
pub mod jobs;
mod kept;
pub mod measure;
mod outcome;
mod receipt;
mod reviews;
mod settings;
mod state;
mod tally;
mod verdict;
pub mod work;

pub use board::{Board, Card, Held, NOTE_LIMIT, Worked};
pub(crate) use board::{MOST_ANSWERS, identity, same_work};
pub use carried::Carried;
pub use event::{
    Attempt, Entry, Event, FailedBy, Failure, GateKind, GateResult, Landed, Landing, LeftOut, Restored, Start,
};
pub use evidence::Grade;
pub use kept::{Kept, KeptList};
pub use outcome::{Ending, Limit, Outcome};
pub(crate) use receipt::{Receipt, TaskReceipt};
pub use settings::{Baseline, Cluster, Completion, Limits, SandboxMode, SandboxSettings, Settings};
pub use state::{Spent, State};
pub use tally::{Stage, Tally};
pub(crate) use verdict::answers;
pub use verdict::{Criterion, Decision, Verdict};

use crate::text;
use ralph_plan::Task;
use std::path::{Component, Path};

/// The branches under this name each carry the state of the loop on the branch that follows it.
pub const SIDE_BRANCHES: &str = "ralph-state/";

/// The name of a ref under which the loop called `name` keeps some work.
pub fn own_ref(name: &str, label: &str) -> String {
    format!("refs/ralph/{}/{label}", text::slug(name))
}

/// A task's id and title on one line.
pub(crate) fn label(task: &Task) -> String {
    text::one_line(&format!("{}: {}", task.id, task.title), 120)
}

/// Whether a path from a project's root stays among its files.
pub(crate) fn is_inside(path: &Path) -> bool {
    !path.starts_with(".git") && path.components().all(|part| matches!(part, Component::Normal(_)))
}
