//! Where tasks come from.
//!
//! A loop works on a [`PinnedPlan`]. That is the user's own plan file, or a mirror in the store of what a [`TaskSource`]
//! lists, so the rest of the engine sees tasks of one kind.

mod beads;
pub(crate) mod claims;
mod command;
pub mod each;
pub(crate) mod edits;
pub(crate) mod flags;
pub(crate) mod github;
mod mirror;
mod pinned;
mod project;
mod report_back;
mod tracker;
mod work;

pub use mirror::Mirror;
pub(crate) use mirror::{follow, list_again, loops_on, new_mirror_path, remove_mirror};
pub(crate) use pinned::{PinnedPlan, check_plan, log_entry};
pub use project::Project;
pub(crate) use project::relative;
pub(crate) use report_back::ReportBack;

use crate::{
    Error, Result,
    calls::Host,
    git::Repo,
    journal::Recorder,
    model::{Ending, Settings},
};
use ralph_plan::Task;
use std::{path::Path, sync::Arc};

/// Each source: its scheme, the name of its loops unless what follows the scheme gives that, and how to connect to it.
const SOURCES: &[(&str, &str, Connect)] = &[
    ("github:", "issues", github::connect),
    ("beads:", "beads", beads::connect),
    ("cmd:", "tasks", command::connect),
    (crate::model::work::SCHEME, "", work::connect),
];

/// `name` is what follows the scheme. What the source finds out about itself may be kept in `settings`.
type Connect = fn(name: &str, checkout: Option<&Repo>, settings: &mut Settings, host: &Host) -> Connected;
pub(crate) type Connected = Result<Box<dyn TaskSource>, Ending>;

/// A list of tasks that is kept outside a plan file. It is read when a run begins, and whenever a task has ended.
pub(crate) trait TaskSource {
    fn list(&mut self) -> Result<Listing, Ending>;

    /// Whether a person has closed a task that is no longer listed. It is asked of work that they had to verify.
    fn is_closed(&mut self, _id: &str) -> Result<bool, Ending> {
        Ok(true)
    }

    /// Is called once the loop has a journal, for whatever the source has to record of its own.
    fn record_in(&mut self, _recorder: &Arc<Recorder>) {}

    /// Tells the source that work on a task begins. Returns whether it is still the loop's to take.
    fn claim(&mut self, _id: &str) -> Result<bool, Ending> {
        Ok(true)
    }

    /// Whether [`Self::report_landed`] is due after each task, and not only at the end of a run.
    fn closes_at_once(&self) -> bool {
        false
    }

    /// Tells the source which of a loop's tasks are blocked or wait for a person.
    fn report_held(&mut self, _recorder: &Recorder) -> Result<(), Ending> {
        Ok(())
    }

    /// Tells the source which of a loop's tasks have landed. It may be called again for the same ones.
    fn report_landed(&mut self, _recorder: &Recorder) -> Result<(), Ending> {
        Ok(())
    }
}

/// When a task that has landed, and is still listed, is done again.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Repeats {
    /// When it asks for something else than what landed, in any loop.
    #[default]
    WhenChanged,
    Never,
    /// Also in each new loop.
    InEachLoop,
}

#[derive(Default)]
pub(crate) struct Listing {
    pub repeats: Repeats,
    /// The open tasks, the most important first. Each has an id that stays the same from one listing to the next.
    pub tasks: Vec<Task>,
    /// What was left out and why, a sentence each.
    pub left_out: Vec<String>,
}

/// `plan` as the name of a task source, unless it is a file.
pub fn named(plan: &Path) -> Option<&str> {
    plan.to_str().filter(|name| lookup(name).is_ok())
}

/// The source that the settings name, if they name one.
pub(crate) fn connect(
    checkout: Option<&Repo>,
    settings: &mut Settings,
    host: &Host,
) -> Result<Option<Box<dyn TaskSource>>, Ending> {
    let Some(source) = settings.task_source() else { return Ok(None) };
    let (scheme, _, connect) = lookup(&source)?;
    connect(&source[scheme.len()..], checkout, settings, host).map(Some)
}

fn lookup(source: &str) -> Result<&'static (&'static str, &'static str, Connect)> {
    let unknown = || Error::new(format!("this Ralph knows no task source like {source}"), "Upgrade Ralph.");
    SOURCES.iter().find(|(scheme, ..)| source.starts_with(scheme)).ok_or_else(unknown)
}

/// Whether a loop on `source` may come from another clone. A command would run here, outside the sandbox.
pub(crate) fn travels(source: &str) -> bool {
    !source.starts_with("cmd:")
}

/// Whether anyone may have written the task, so that its words free no protected file.
fn is_untrusted(task: &Task) -> bool {
    github::is_from_outsider(task) || tracker::is_from_tracker(task)
}
