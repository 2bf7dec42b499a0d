//! After the merge: the branch goes, there and here.

use super::Target;
use crate::{
    Result,
    executor::{Checkout, Site},
    forge::Pull,
    git::head_ref,
    loops::SideBranch,
    model::{
        Board,
        delivery::{MergeCondition, Merged},
    },
};

/// A draft that a person merged leaves a branch that the loop still needs.
fn is_done_with_branch(checkout: &Checkout) -> bool {
    checkout.session.settings.delivery.merge_condition != MergeCondition::None
        && checkout.session.board(Board::has_all_landed)
        && !checkout.workspace.has_work()
}

pub(super) fn delete_remote_branch(checkout: &Checkout, target: &Target, pull: &Pull) -> Result<()> {
    if !is_done_with_branch(checkout) {
        return Ok(());
    }
    let tidy = || {
        target.fetch(&pull.base)?;
        // The repository may delete merged branches by itself.
        if target.fetch(&target.branch)?.is_some() {
            target.delete_branch(&target.branch, &pull.head)?;
        }
        let side = SideBranch::name_for(&target.branch);
        if let Some(commit) = target.fetch(&side)? {
            target.delete_branch(&side, &commit)?;
        }
        let tracking = [&target.branch, &side].map(|name| format!("refs/remotes/{}/{name}", target.remote));
        checkout.workspace.repo.delete_refs(tracking)
    };
    // The work is merged, and nothing that fails from here on takes that back.
    tidy().or_else(|error| checkout.session.recorder.warn(format!("The merged branch was left on the remote: {error}")))
}

/// Runs once the checkout is the user's again, and a worktree is gone.
pub(crate) fn leave_merged_branch(checkout: &Checkout, site: &Site) -> Result<()> {
    let Some(merged) = checkout.session.state(|state| state.delivery.merged.clone()) else { return Ok(()) };
    if !is_done_with_branch(checkout) || site.worktree.as_ref().is_some_and(|path| path.exists()) {
        return Ok(());
    }
    leave_branch(checkout, site, &merged)
        .or_else(|error| checkout.session.recorder.warn(format!("{} was kept: {error}", site.branch)))
}

fn leave_branch(checkout: &Checkout, site: &Site, merged: &Merged) -> Result<()> {
    let (repo, branch) = (&site.checkout, &site.branch);
    let upstream = format!("refs/remotes/{}/{}", merged.remote, merged.base);
    let Some(tip) = checkout.workspace.head() else { return Ok(()) };
    let is_in = |other: &str| repo.git.ask(&["merge-base", "--is-ancestor", "--", tip, other]);
    if is_in(&merged.head)?.or(is_in(&upstream)?).is_none() {
        return Ok(());
    }
    if site.worktree.is_none() {
        // Git refuses unless this is a fast-forward, and the branch is checked out nowhere.
        let forward = format!("{upstream}:{}", head_ref(&merged.base));
        let fetch = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc", ".", &forward];
        if repo.git.ask(&fetch)?.is_none() {
            let base = &merged.base;
            let why = format!("your {base} has commits of its own or is checked out elsewhere");
            return checkout.session.recorder.warn(format!("The checkout stays on {branch}: {why}."));
        }
        repo.switch(&merged.base)?;
    }
    repo.git.bytes(&["branch", "--quiet", "--delete", "--force", "--", branch]).map(drop)
}
