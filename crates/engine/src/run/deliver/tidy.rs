//! After the merge: the branch goes, there and here.

use super::{super::policy, Pull, Run, Target};
use crate::{
    Result,
    git::head_ref,
    model::delivery::{MergeCondition, Merged},
};

impl Run {
    /// A draft that a person merged leaves a branch that the loop still needs.
    fn is_done_with_branch(&self) -> bool {
        self.session.settings.delivery.merge_condition != MergeCondition::None
            && self.board(policy::all_landed)
            && !self.workspace.has_work()
    }

    pub(super) fn tidy_remote(&self, target: &Target, pull: &Pull) -> Result<()> {
        if !self.is_done_with_branch() {
            return Ok(());
        }
        let tidy = || {
            target.fetch(&pull.base.name)?;
            // The repository may delete merged branches by itself.
            if target.fetch(&target.branch)?.is_some() {
                target.delete_branch(&pull.head.sha)?;
            }
            let tracking = format!("refs/remotes/{}/{}", target.remote, target.branch);
            self.workspace.repo.git.bytes(&["update-ref", "-d", &tracking]).map(drop)
        };
        // The work is merged, and nothing that fails from here on takes that back.
        tidy().or_else(|error| self.session.recorder.warn(format!("The merged branch was left on the remote: {error}")))
    }

    /// Runs once the checkout is the user's again, and a worktree is gone.
    pub(in crate::run) fn tidy_after_merge(&mut self) -> Result<()> {
        let Some(merged) = self.delivery(|delivery| delivery.merged.clone()) else { return Ok(()) };
        if !self.is_done_with_branch() || self.site.worktree.as_ref().is_some_and(|path| path.exists()) {
            return Ok(());
        }
        self.leave_branch(&merged)
            .or_else(|error| self.session.recorder.warn(format!("{} was kept: {error}", self.site.branch)))
    }

    fn leave_branch(&self, merged: &Merged) -> Result<()> {
        let (repo, branch) = (&self.site.checkout, &self.site.branch);
        let upstream = format!("refs/remotes/{}/{}", merged.remote, merged.base);
        let Some(tip) = self.workspace.head() else { return Ok(()) };
        let is_in = |other: &str| repo.git.ask(&["merge-base", "--is-ancestor", "--", tip, other]);
        if is_in(&merged.head)?.or(is_in(&upstream)?).is_none() {
            return Ok(());
        }
        if self.site.worktree.is_none() {
            // Git refuses unless this is a fast-forward, and the branch is checked out nowhere.
            let forward = format!("{upstream}:{}", head_ref(&merged.base));
            let fetch = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc", ".", &forward];
            if repo.git.ask(&fetch)?.is_none() {
                let base = &merged.base;
                let why = format!("your {base} has commits of its own or is checked out elsewhere");
                return self.session.recorder.warn(format!("The checkout stays on {branch}: {why}."));
            }
            repo.switch(&merged.base)?;
        }
        repo.git.bytes(&["branch", "--quiet", "--delete", "--force", "--", branch]).map(drop)
    }
}
