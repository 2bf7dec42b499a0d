//! Putting HEAD and git's own state right after an agent, a gate or a crash.

use super::{checkout::CheckoutState, context::Context, files, staging::Staging, status::Status};
use crate::{
    Error, Result,
    git::{UNFINISHED, head_ref},
    model::Kept,
    text,
};

/// What has just had the checkout.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum After {
    /// `cut_short` says that the agent was killed, so that a git lock is likely its own.
    Attempt {
        cut_short: bool,
    },
    Gate,
}

/// Whose doing it is that HEAD is where it is.
pub(super) enum Move {
    /// Nobody's, or provably an agent's.
    NotTheUsers,
    /// Commits on the loop's branch during an attempt, which no other ref has.
    Foldable,
    /// The agent has pushed commits of its own on the loop's branch.
    Pushed,
    /// It may be the user's, and is not Ralph's to undo. The error says what it is.
    Theirs(Error),
}

/// Puts HEAD back on the last landed commit of the loop's branch. The files stay, so commits fold into the work.
/// A move that may be the user's ends the run instead.
pub(super) fn fold_commits(checkout: &mut CheckoutState, after: After) -> Result<Status> {
    let status = checkout.status()?;
    let moved = if checkout.is_open_to_user() { whose_move(checkout, &status, after)? } else { Move::NotTheUsers };
    if let Move::Theirs(error) = moved {
        checkout.handover.let_go()?;
        return Err(error);
    }
    let ctx = checkout.ctx.clone();
    if after == (After::Attempt { cut_short: true }) {
        clear_locks(&ctx)?;
    }
    drop_unfinished(&ctx)?;
    if status.is_at(checkout.base()) {
        return Ok(status);
    }
    if let (Move::Pushed, Some(head)) = (&moved, &status.head) {
        // The base keeps its tree, so the gates still see all that these commits changed.
        checkout.handover.base.commit = Some(head.clone());
        checkout.handover.save()?;
        ctx.recorder
            .notice(format!("The agent pushed, so its commits up to {head:.10} stay. The work lands on top."))?;
        return Ok(status);
    }
    let lock = Staging::lock(checkout)?;
    let left = status.head.as_ref().filter(|_| status.head != checkout.base().commit);
    // An agent's own commits need no ref, since all that they hold is in the work.
    let is_the_work = matches!((&moved, after), (Move::NotTheUsers, After::Attempt { .. }));
    if let Some(head) = left.filter(|_| !is_the_work && checkout.is_open_to_user()) {
        let saved = ctx.keep_commit("folded", head, checkout.base().commit.as_deref())?;
        let what = match after {
            After::Attempt { .. } => format!("the commits up to {head:.10}, which were folded into an attempt's work"),
            After::Gate => "the commits that a gate made, which were taken off the branch".to_owned(),
        };
        ctx.kept(Kept::new(what, format!("git branch folded-{head:.8} {saved}")))?;
    }
    move_back(checkout, &status)?;
    lock.reset(checkout)?;
    if let Some(head) = left.filter(|_| is_the_work) {
        ctx.recorder.notice(format!("Folded the commits up to {head:.10} into the attempt's work."))?;
    }
    Ok(status)
}

pub(super) fn whose_move(checkout: &CheckoutState, status: &Status, after: After) -> Result<Move> {
    let (repo, base) = (&checkout.ctx.repo, checkout.base());
    let (from, ours, is_on_ours) =
        (base.commit.as_deref(), head_ref(&base.branch), base.is_on(status.branch.as_deref()));
    let elsewhere = || Ok(Move::Theirs(base.head_moved_to(status.branch.as_deref().unwrap_or("a detached commit"))));
    let other = status.branch.as_deref().filter(|_| !is_on_ours);
    if other.is_some_and(|other| checkout.handover.refs.had_branch(other)) {
        return elsewhere();
    }
    // With no commit under HEAD, there is none to lose.
    let Some(head) = status.head.as_deref().filter(|_| !status.is_at(base)) else {
        return whose_operation(checkout, after);
    };
    let moved_ref = if is_on_ours && !base.is_on(None) { &ours } else { "HEAD" };
    let by_agent = repo.was_moved_by_agent(moved_ref, from)?
        && other.map_or(Ok(true), |other| repo.was_moved_by_agent(&head_ref(other), None))?;
    if !by_agent && !is_on_ours {
        return if repo.check_not_mid_operation().is_ok() { elsewhere() } else { Ok(in_the_middle()) };
    }
    let theirs = |what: &str| {
        let cause = format!("{what}, so the checkout was left as it is");
        let since = from.map(|from| format!("{from:.10}..")).unwrap_or_default();
        let hint =
            format!("Run again to go on from there. No gate has seen the commits in `git log {since}{head:.10}`.");
        Ok(Move::Theirs(Error::new(cause, hint)))
    };
    let is_ancestor = |from| repo.git.ask(&["merge-base", "--is-ancestor", from, head]).map(|answer| answer.is_some());
    let only_grew = from.map_or(Ok(true), is_ancestor)?;
    if repo.shares_commits(head, from, &["--remotes"])? {
        let can_land_on_top = by_agent && only_grew && after != After::Gate && !checkout.handover.mode.only_edit;
        return match is_on_ours {
            true if can_land_on_top && repo.are_the_agents(head, from)? => Ok(Move::Pushed),
            true => theirs("HEAD moved to commits that a remote has"),
            false => elsewhere(),
        };
    }
    if by_agent {
        return whose_operation(checkout, after);
    }
    if after == After::Gate {
        return theirs("HEAD moved while no agent was at work");
    }
    if !only_grew || repo.shares_commits(head, from, &[&format!("--exclude={}", base.branch), "--branches"])? {
        return theirs("the loop's branch was reset, rewritten or merged into");
    }
    Ok(if repo.check_not_mid_operation().is_ok() { Move::Foldable } else { in_the_middle() })
}

/// A merge or the like that is half done leaves no name in the reflog. Agents leave them too, by `git revert -n` say.
fn whose_operation(checkout: &CheckoutState, after: After) -> Result<Move> {
    let (ctx, repo) = (&checkout.ctx, &checkout.ctx.repo);
    let markers = UNFINISHED.iter().map(|name| repo.git_dir.join(name));
    let written_by_git = markers.filter(|marker| marker.metadata().is_ok_and(|it| it.is_dir() || it.len() > 0));
    let Some(began) = written_by_git.filter_map(|marker| files::changed_at(&marker)).max() else {
        return Ok(Move::NotTheUsers);
    };
    let brings_in_others = |marker: &&str| {
        repo.git_dir.join(marker).exists() && !repo.are_the_agents(marker, Some("HEAD")).unwrap_or_default()
    };
    let is_a_merge = || ["MERGE_HEAD", "CHERRY_PICK_HEAD"].iter().any(brings_in_others);
    let no_agent_could = after == After::Gate || checkout.handover.let_go_at().is_some();
    let is_later = ctx.recovering && began > ctx.recorder.dead_by();
    Ok(if no_agent_could || is_later || repo.is_being_written() || is_a_merge() {
        in_the_middle()
    } else {
        Move::NotTheUsers
    })
}

fn in_the_middle() -> Move {
    Move::Theirs(Error::new(
        "git is in the middle of a merge, rebase or cherry-pick, so the checkout was left as it is",
        "Finish or abort it (`git status` says how), then run again.",
    ))
}

/// Each ref is moved only from where it was seen, so that a commit which comes meanwhile is not lost.
fn move_back(checkout: &CheckoutState, status: &Status) -> Result<()> {
    let (ctx, base) = (&checkout.ctx, checkout.base());
    let (git, ours, why) = (&ctx.repo.git, head_ref(&base.branch), "ralph: fold the agent's commits");
    let seen = status.head.as_deref().filter(|_| base.is_on(status.branch.as_deref()));
    let update = match &base.commit {
        Some(commit) if base.is_on(None) => vec!["update-ref", "-m", why, "--no-deref", "HEAD", commit],
        Some(commit) => vec!["update-ref", "-m", why, &ours, commit],
        None => vec!["update-ref", "-d", &ours],
    };
    git.bytes(&update.into_iter().chain(seen).collect::<Vec<_>>())?;
    if !base.is_on(None) {
        git.bytes(&["symbolic-ref", "-m", why, "HEAD", &ours])?;
    }
    // Left in place, the agent's branch would be an existing one when the next attempt switches to it.
    let is_new = |other: &&String| **other != base.branch && !checkout.handover.refs.had_branch(other);
    if let Some(other) = status.branch.as_ref().filter(is_new).filter(|_| !ctx.recovering) {
        git.bytes(&["update-ref", "-d", &head_ref(other)])?;
        ctx.recorder.notice(format!("Removed the agent's own branch {}.", text::one_line(other, 200)))?;
    }
    Ok(())
}

/// Forgets a merge, a rebase or the like that was left half done.
fn drop_unfinished(ctx: &Context) -> Result<()> {
    Ok(UNFINISHED.iter().try_for_each(|name| files::remove(&ctx.repo.git_dir.join(name)))?)
}

/// Removes the git locks that were taken while the run had the checkout, and that no process holds.
pub(super) fn clear_locks(ctx: &Context) -> Result<()> {
    for lock in ctx.repo.abandoned_locks(ctx.recorder.dead_by()) {
        files::remove(&lock)?;
        ctx.recorder.notice(format!("Removed {}, left by a program that was cut short.", lock.display()))?;
    }
    Ok(())
}
