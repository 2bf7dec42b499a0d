//! Giving the checkout back to the user, at a clean stop or after a crash.

use super::{
    Workspace,
    checkout::CheckoutState,
    context::workspace_dir,
    files::{self, PathSet},
    git_pins::GitPins,
    handover::{Handover, Holder},
    head, holds, interrupted, only_edit, staging,
};
use crate::{
    Result,
    git::{Repo, user_settings},
    journal::{Recorder, Store},
    model::{Attempt, Event, jobs::Work},
};
use ralph_exec::Env;
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

impl Workspace {
    /// Ends a run: restores what is pinned and records the tree, so that later edits are known to be the user's.
    pub fn hand_back(&mut self) -> Result<()> {
        let (ctx, mode) = (self.ctx.clone(), self.mode);
        let prepared = ctx.recorder.state(|state| state.board.prepared.clone()).filter(|_| !mode.job);
        match (prepared, self.checkout.handover.holder().clone()) {
            (Some(landing), _) if landing.commit.is_empty() => {
                self.branch().keep_edits()?;
                ctx.recorder.record(Event::EditLanded(landing))?;
            }
            (Some(landing), _) if self.repo.contains(&self.checkout.base().branch, &landing.commit)? => {
                self.checkout.index.load(&landing.tree)?;
                self.branch().set_base(Some(landing.commit.clone()), &landing.tree)?;
                ctx.recorder.record(Event::CommitLanded(landing))?;
            }
            (_, Holder::User { .. }) => return Ok(()),
            (_, Holder::Ralph { .. }) if self.is_left_to_host() => {}
            (_, Holder::Ralph { tree }) => {
                let keep_edits = mode.is_shared() && ctx.recovering && !self.checkout.was_switching();
                interrupted::finish_step(&mut self.checkout, &tree, keep_edits)?;
            }
            (_, Holder::Agent) => {
                self.take_from_agent(true)?;
                if ctx.recovering && mode.only_edit {
                    only_edit::drop_edits_since_crash(&mut self.checkout)?;
                }
            }
        }
        self.checkout.ignored.unhide_all()?;
        if self.repo.head()? == self.checkout.base().commit && !self.repo.git_dir.join("index.lock").exists() {
            staging::follow(&mut self.checkout)?;
        }
        if !mode.hosted && !mode.job {
            self.saved().save_work("unfinished")?;
        }
        // A host's work stays in hand between its turns.
        let stays_in_hand = mode.hosted && self.has_work();
        if !mode.job && !stays_in_hand {
            holds::release_holds(&self.repo, &ctx.recorder.of.name)?;
        }
        let CheckoutState { handover, index, ignored, user_files, .. } = &mut self.checkout;
        let repositories = handover.nested.touched().into_iter().map(PathBuf::from);
        let leftovers = ignored.made_by_agent(user_files).into_iter().chain(ignored.dependencies().clone());
        handover
            .hand_to(Holder::User { tree: index.tree().to_owned(), leftovers: leftovers.chain(repositories).collect() })
    }

    /// A host's next turn reads whatever is in the files as its work, unless a step of Ralph's own was cut short.
    fn is_left_to_host(&self) -> bool {
        self.mode.hosted && !self.checkout.was_switching() && self.ctx.recorder.state(|s| s.board.prepared.is_none())
    }

    /// Whether a run crashed while it had the checkout.
    pub fn needs_recovery(loop_dir: &Path) -> Result<bool> {
        Ok(Handover::read(loop_dir)?.is_some_and(|handover| !handover.is_with_user()))
    }

    /// Does for a run that crashed what a clean stop would have done.
    /// With `going_on`, the loop is about to run again, and so goes back to its branch from the default one.
    pub fn recover(recorder: &Arc<Recorder>, env: &Env, going_on: bool) -> Result<()> {
        let Some(mut handover) = Handover::read(&recorder.dir)?.filter(|h| !h.is_with_user()) else { return Ok(()) };
        let (dir, Handover { root, common_dir, .. }) = (workspace_dir(&recorder.dir), &mut handover);
        if !recorder.dir.starts_with(&common_dir) && common_dir.starts_with(&root) {
            // The project was moved or copied since, and the pins of git's files name the old place.
            (*root, *common_dir) = (recorder.of.checkout.clone(), recorder.of.checkout.join(".git"));
            GitPins::discard(&dir)?;
        }
        if !root.exists() {
            return Ok(files::remove(&dir)?);
        }
        let restored = GitPins::open(root, common_dir, &dir)?.restore_inside()?;
        // Git's files are put back only once. If recovery stops below, what the user sets before the next try stays.
        GitPins::discard(&dir)?;
        let repo = Repo::or_stand_in(root, &user_settings::as_copied(recorder.loop_dir(), env))?;
        let _lock = Store::of(&repo).lock_checkout(&repo.root, &recorder.of.name)?;
        let mut workspace = Self::open(repo, recorder, handover, true)?;
        workspace.ctx.report(restored)?;
        let (is_left_to_host, mode, checkout) = (workspace.is_left_to_host(), workspace.mode, &mut workspace.checkout);
        checkout.reread()?;
        if is_left_to_host {
            checkout.ignored.unhide_all()?;
            let tree = checkout.tree().to_owned();
            return checkout.handover.hand_to(Holder::User { tree, leftovers: PathSet::default() });
        }
        head::clear_locks(&checkout.ctx)?;
        if !mode.job {
            interrupted::find_head(checkout, going_on && !mode.only_edit, mode.only_edit)?;
        }
        if let Some(moment) = checkout.handover.let_go_at() {
            interrupted::adopt_untracked(checkout, |_, changed_at| changed_at > moment)?;
        }
        workspace.hand_back()
    }

    /// The work that `attempt` had done in a job's worktree when the run crashed.
    pub fn salvage(recorder: &Arc<Recorder>, attempt: &Attempt, env: &Env) -> Result<Option<Work>> {
        if Handover::read(&recorder.dir)?.is_none_or(|handover| handover.iteration != Some(attempt.iteration)) {
            return Ok(None);
        }
        Self::recover(recorder, env, false)?;
        let Some(handover) = Handover::read(&recorder.dir)?.filter(|h| h.is_with_user() && h.root.exists()) else {
            return Ok(None);
        };
        let mut workspace = Self::open(
            Repo::require(&handover.root, &user_settings::as_copied(recorder.loop_dir(), env))?,
            recorder,
            handover,
            false,
        )?;
        workspace.checkout.reread()?;
        workspace.saved().save_attempt(attempt, false)
    }
}
