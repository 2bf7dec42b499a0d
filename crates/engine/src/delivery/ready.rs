//! What delivery needs, found out before anything is spent.

use super::Target;
use crate::{
    Error, Result,
    calls::Session,
    executor::Site,
    git::head_ref,
    model::{Completion, Ending, delivery::MergeCondition},
    text,
};

pub(crate) fn check_ready(session: &Session, site: &Site) -> Result<(), Ending> {
    let settings = &session.settings;
    if settings.delivery.merge_condition != MergeCondition::None && settings.completion != Completion::Pr {
        let cause = "--merge-condition needs a pull request that is ready for review";
        return Err(Error::new(cause, "Give --completion pr with it, or leave it out.").into());
    }
    if !settings.opens_pull_request() {
        return Ok(());
    }
    let target = Target::find(session, &site.checkout, &site.branch)?;
    if target.forge.is_read_only() {
        let cause = format!("the login that `gh` uses may not push to {}", target.forge.name());
        return Err(Error::new(cause, "Log in as someone who may, or use --completion commit.").into());
    }
    if target.branch == target.base {
        let cause = format!("the loop would work on {}, which is where its pull request goes", target.base);
        return Err(Error::new(cause, "Give it a branch of its own with --branch.").into());
    }
    let base = target.fetch_base()?;
    target.try_push(&base)?;
    if settings.delivery.merge_condition != MergeCondition::None {
        check_reads_ci(&target, &base)?;
    }
    restore_merged_branch(session, site)?;
    if session.recorder.state(|state| state.runs == 0) {
        check_starting_point(session, site, &target, &base)?;
    }
    Ok(())
}

fn check_reads_ci(target: &Target, base: &str) -> Result<(), Ending> {
    let missing = target.forge.missing_ci_permissions(base)?;
    if missing.is_empty() {
        return Ok(());
    }
    let cause = format!(
        "the token that `gh` uses may not read {}, so it could not tell when CI has passed",
        missing.join(" or ")
    );
    let hint = "A fine-grained token often cannot. Use `gh auth login` or a classic token; in a workflow, give `checks`, \
                `statuses` and `actions` the permission `read`. Or leave --merge-condition out.";
    Err(Error::new(cause, hint).into())
}

/// A crash can come between deleting the merged branch and the end of the run. Without it, the work would be redone.
fn restore_merged_branch(session: &Session, site: &Site) -> Result<()> {
    let merged = session.recorder.state(|state| state.delivery.merged.clone().filter(|_| state.ending.is_none()));
    if let Some(merged) = merged.filter(|_| site.worktree.is_some()) {
        // The empty old value makes git refuse when the branch is still there.
        site.checkout.git.ask(&["update-ref", "--", &head_ref(&site.branch), &merged.head, ""])?;
    }
    Ok(())
}

fn check_starting_point(session: &Session, site: &Site, target: &Target, base: &str) -> Result<()> {
    let (repo, name) = (&site.checkout, format!("{}/{}", target.remote, target.base));
    let theirs = target.fetch(&site.branch)?;
    let start = match &theirs {
        _ if repo.has_branch(&site.branch)? => head_ref(&site.branch),
        Some(theirs) => theirs.clone(),
        None => "HEAD".to_owned(),
    };
    if let Some(theirs) = &theirs
        && !target.contains(&start, theirs)?
    {
        return Err(target.foreign_commits(theirs));
    }
    if repo.git.ask(&["merge-base", base, &start])?.is_none() {
        let cause = format!("this checkout has no history in common with {name}");
        return Err(Error::new(cause, "Start from a commit of that branch, or name another with --base."));
    }
    let count = |range: String| repo.git.text(&["rev-list", "--count", &range, "--"]);
    let (ahead, behind) = (count(format!("{base}..{start}"))?, count(format!("{start}..{base}"))?);
    if ahead != "0" {
        let commits = text::count(ahead, "commit");
        session
            .recorder
            .warn(format!("The pull request will also hold {commits} from before the loop, not on {name}."))?;
    }
    if behind != "0" {
        session.recorder.warn(format!("The loop starts {} behind {name}.", text::count(behind, "commit")))?;
    }
    Ok(())
}
