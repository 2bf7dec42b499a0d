//! GitHub issues as the plan.
//!
//! The open issues are mirrored into a JSON plan in the store, so the loop sees tasks like any others. `fetch` asks the
//! forge, `task` and `body` turn an issue into a task, `mirror` writes the plan and `report` comments and closes.

mod body;
pub(crate) mod fetch;
mod launch;
pub(crate) mod mirror;
pub(crate) mod report;
mod task;

pub(crate) use launch::remove_mirror;
pub use launch::{find_loop, look, run};
pub use mirror::Mirror;
pub(crate) use task::is_from_outsider;

pub use crate::model::issues::{IssueEvent, IssueSettings, IssuesState as Progress};

use crate::model::{Settings, issues::SCHEME};
use ralph_plan::{Status, Task};
use std::path::Path;

/// The repository in `github:OWNER/REPO`.
pub fn named(plan: &Path) -> Option<&str> {
    plan.to_str()?.strip_prefix(SCHEME)
}

/// The issues that are proven, and that Ralph will close once it finds their commits on the forge.
pub fn unpushed(state: &crate::model::State) -> Vec<&str> {
    report::to_close(state).map(|(card, _)| card.task.id.as_str()).collect()
}

/// The line of a pull request's body that closes a done task's issue when it is merged.
pub fn closes(settings: &Settings, task: &Task) -> Option<String> {
    let repo = settings.issues.repo.as_deref().filter(|_| task.status == Status::Done)?;
    let number: u64 = task.id.parse().ok()?;
    Some(format!("Closes {}#{number}", if settings.issues.is_remote { "" } else { repo }))
}
