//! The checkout in which attempts happen, and everything in it that must survive them.
//!
//! The agent's work is a git tree, read through an index of Ralph's own. That tree leaves out the plan, the logs and
//! the user's untracked files. Who has the checkout is written to a handover record before it changes, so that a crash
//! at any instant can be cleaned up after.
//!
//! [`Workspace`] orders the handover, in `start`, `turns` and `stop`. Everything else is reached through a narrow view
//! such as [`Diff`] or [`Branch`]. Below them, `CheckoutState` keeps the files in step with the parts that hold the
//! state.

mod branch;
mod change;
mod checkout;
mod commit_writer;
pub(crate) mod contents;
mod context;
mod copies;
mod debris;
mod diff;
mod fast_forward;
mod files;
mod folders;
mod git_pins;
mod handover;
mod head;
mod holds;
mod hosted;
mod ignored;
mod index;
mod interrupted;
mod jobs;
pub(crate) mod kinds;
mod last_run;
mod merge;
mod nested;
mod only_edit;
mod own_files;
mod pins;
mod protection;
mod quick_status;
mod refs;
mod saved;
mod small_switch;
mod staging;
mod start;
mod status;
mod stop;
mod trees;
mod turns;
mod unchanged;
mod user_files;
mod users_index;
pub(crate) mod worktree;

pub(crate) use change::{Change, Edit};
pub(crate) use context::BACKUPS;
pub(crate) use fast_forward::FastForward;
pub(crate) use files::{duplicate, overwrite, remove, replace};
pub(crate) use git_pins::GitGuard;
pub(crate) use handover::Terms;
pub(crate) use holds::release_holds;
pub(crate) use index::copy as copy_index;
pub(crate) use jobs::Tip;
pub(crate) use last_run::{check_committed, refuse_uncommitted};
pub(crate) use merge::Merge;
pub(crate) use own_files::OwnFiles;
pub(crate) use pins::append_entry;
pub(crate) use protection::{Protection, Rules};
pub(crate) use trees::Trees;

use crate::{
    Result,
    git::{self, Objects, PlainFiles, Repo},
    journal::Recorder,
};
use branch::Branch;
use checkout::CheckoutState;
use commit_writer::CommitWriter;
use context::{Context, workspace_dir};
use diff::Diff;
use handover::{Handover, Holder, Mode};
use jobs::{JobIntake, JobWorktree};
use pins::PinnedFiles;
use saved::SavedWork;
use std::{path::Path, sync::Arc};

pub(crate) struct Workspace {
    pub repo: Repo,
    ctx: Arc<Context>,
    mode: Mode,
    checkout: CheckoutState,
    commits: CommitWriter,
}

impl Workspace {
    fn open(repo: Repo, recorder: &Arc<Recorder>, mut handover: Handover, recovering: bool) -> Result<Self> {
        handover.mode.job = recorder.job.is_some();
        let (mode, own, dir) = (handover.mode, handover.own.clone(), workspace_dir(&recorder.dir));
        let repo = if mode.only_edit || mode.job { repo.signed_by_ralph() } else { repo };
        let settings = git::Settings::of(&repo.git)?;
        let objects = settings.as_ref().and_then(|settings| Objects::of(&repo, settings));
        let plain_files = settings.as_ref().and_then(|settings| PlainFiles::of(&repo, settings));
        let recorder = recorder.clone();
        let ctx = Arc::new(Context { repo: repo.clone(), recorder, own, objects, plain_files, dir, recovering });
        let checkout = CheckoutState::open(ctx.clone(), handover, settings.as_ref())?;
        Ok(Self { commits: CommitWriter::new(&ctx, settings.as_ref())?, repo, ctx, mode, checkout })
    }

    pub fn root(&self) -> &Path {
        &self.repo.root
    }

    pub fn own(&self) -> &OwnFiles {
        &self.ctx.own
    }

    /// The work as it stands.
    pub fn tree(&self) -> &str {
        self.checkout.tree()
    }

    /// What last landed.
    pub fn base_tree(&self) -> &str {
        &self.checkout.base().tree
    }

    /// The last landed commit.
    pub fn head(&self) -> Option<&str> {
        self.checkout.base().commit.as_deref()
    }

    pub fn tip(&self) -> Result<Tip> {
        Tip::of(&self.checkout)
    }

    /// Whether the work differs from what last landed.
    pub fn has_work(&self) -> bool {
        self.checkout.has_work()
    }

    /// Whether the checkout holds what last landed, and no agent has it.
    pub fn is_at_rest(&self) -> bool {
        let handover = &self.checkout.handover;
        !self.has_work() && *handover.holder() != Holder::Agent && handover.let_go_at().is_none()
    }

    pub fn diff(&self) -> Diff<'_> {
        Diff(&self.checkout)
    }

    pub fn saved(&self) -> SavedWork<'_> {
        SavedWork(&self.checkout)
    }

    pub fn pins(&mut self) -> &mut PinnedFiles {
        &mut self.checkout.pins
    }

    pub fn branch(&mut self) -> Branch<'_> {
        Branch { checkout: &mut self.checkout, commits: &mut self.commits }
    }

    pub fn job(&mut self) -> JobWorktree<'_> {
        JobWorktree { checkout: &mut self.checkout, commits: &mut self.commits }
    }

    pub fn intake(&mut self) -> JobIntake<'_> {
        JobIntake { checkout: &mut self.checkout, commits: &mut self.commits }
    }
}
