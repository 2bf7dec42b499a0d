//! The checkout in which attempts happen, and everything in it that must survive them.
//!
//! The agent's work is a git tree, read through an index of Ralph's own. That tree leaves out the plan, the logs and
//! the user's untracked files. Who has the checkout is written to a *desk* file before it changes hands, so that a
//! crash at any instant can be cleaned up after.

mod commit;
mod copies;
mod desk;
mod edits;
mod git_guard;
mod hand_back;
mod hosted;
mod ignored;
mod index;
mod jobs;
pub(crate) mod kinds;
mod lending;
mod merge;
mod own_files;
mod pins;
mod protection;
mod queue;
mod refs;
mod set_aside;
mod snapshot;
mod status;
mod stillness;
mod take;
mod trees;
mod user_files;
pub(crate) mod worktree;

pub(crate) use copies::{remove, replace};
pub(crate) use git_guard::GitGuard;
pub(crate) use merge::Merge;
pub(crate) use own_files::{OwnFiles, overwrite};
pub(crate) use protection::{Protection, Rules};
pub(crate) use queue::Tip;
pub(crate) use snapshot::{Change, Edit};
pub(crate) use take::{Terms, check_committed, refuse_uncommitted};

use crate::{
    Result,
    git::{Commits, Git, Objects, Repo},
    journal::Recorder,
    model::{Event, Restored},
};
use copies::Copies;
use desk::{Desk, Hands, read_json, write_json};
use ignored::PathSet;
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

pub(crate) struct Workspace {
    pub repo: Repo,
    /// Git on the private index.
    git: Git,
    dir: PathBuf,
    recorder: Arc<Recorder>,
    desk: Desk,
    git_pins: Copies,
    file_pins: Copies,
    user_files: Copies,
    /// Files that git does not track and that are not the agent's doing: ignored ones, and dependency folders.
    known: PathSet,
    /// What the private index holds.
    tree: String,
    /// What the last snapshot saw and left out.
    seen: snapshot::LeftOut,
    /// When the last snapshot began, and the tree that it found.
    last_read: Option<(stillness::Moment, String)>,
    folders: stillness::Folders,
    compared: Option<snapshot::Compared>,
    objects: Option<Objects>,
    commits: Commits,
    signs: bool,
    /// Time has passed since a crash, in which the user may have done anything.
    recovering: bool,
    visiting: bool,
    /// In a job, how long each file of notes was before the attempt.
    notes_before: Vec<usize>,
}

impl Workspace {
    pub fn root(&self) -> &Path {
        &self.repo.root
    }

    pub fn own(&self) -> &OwnFiles {
        &self.desk.own
    }

    /// The work as it stands.
    pub fn tree(&self) -> &str {
        &self.tree
    }

    /// What last landed.
    pub fn base_tree(&self) -> &str {
        &self.desk.base_tree
    }

    /// Whether the work differs from what last landed.
    pub fn has_work(&self) -> bool {
        self.tree != self.desk.base_tree
    }

    /// Whether the checkout holds what last landed, and no agent has it.
    pub fn is_at_rest(&self) -> bool {
        !self.has_work() && self.desk.hands != Hands::Agent && self.desk.let_go_at.is_none()
    }

    fn hand_to(&mut self, hands: Hands) -> Result<()> {
        self.desk.hands = hands;
        write_json(&self.dir.join("desk.json"), &self.desk)
    }

    fn report(&self, files: Vec<Restored>) -> Result<()> {
        if files.is_empty() { Ok(()) } else { self.recorder.record(Event::FilesRestored { files }) }
    }
}
