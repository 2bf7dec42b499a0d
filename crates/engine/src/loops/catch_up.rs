//! Bringing the loops that are not running up to date with git, before a command reads them.

use super::{
    Adopter, Known, follow_branch,
    seen::{Seen, followed_branch},
    send::quiet_recorder,
    side_branch::SideBranch,
};
use crate::{
    Result,
    git::Repo,
    journal::{Loop, Recorder, Store},
    land::revision::RevisionLander,
    model::{Event, SIDE_BRANCHES},
    workspace::Workspace,
};
use ralph_exec::Env;
use ralph_plan::Plan;
use std::sync::Arc;

/// Takes in people's commits, other clones' answers, and a loop that ran elsewhere on the branch that is checked out.
/// Returns what the user should be told.
pub fn catch_up(adopter: &Adopter) -> Result<Vec<String>> {
    let (repo, store, mut remarks) = (adopter.repo, Store::of(adopter.repo), Vec::new());
    let loops = || store.existing_journal()?.map_or(Ok(Vec::new()), |journal| journal.loops());
    let seen = |of: &Loop| Seen::read(&store.loop_dir(of));
    if let Some(branch) = repo.branch()?
        && !loops()?.iter().filter_map(seen).any(|seen| seen.branch.as_ref() == Some(&branch))
    {
        remarks.extend(adopter.adopt_checked_out(&branch)?);
    }
    for of in loops()?.into_iter().filter(|of| !of.archived && of.plan.is_some() && !store.is_running(of)) {
        let is_current = seen(&of).map_or(Ok(false), |seen| is_current(&seen, repo))?;
        // What a crash left is for the next run to sort out first.
        if is_current || !of.checkout.exists() || Workspace::needs_recovery(&store.loop_dir(&of))? {
            continue;
        }
        let own_checkout = Repo::require(&of.checkout, adopter.env)?;
        // A run may have started meanwhile, and then it does this itself.
        if let Ok(recorder) = Recorder::open(&store, of, Arc::new(|_, _| {})) {
            remarks.extend(bring_up_to_date(&recorder, &own_checkout, adopter.env)?);
        }
    }
    Ok(remarks)
}

fn is_current(seen: &Seen, repo: &Repo) -> Result<bool> {
    let Some(branch) = &seen.branch else { return Ok(true) };
    Ok(repo.tip_of(branch)? == seen.head && SideBranch::new(repo, branch).tips()?.iter().all(|(_, it)| seen.knows(it)))
}

/// Does it for one loop, whose checkout the user has.
pub(crate) fn bring_up_to_date(recorder: &Recorder, repo: &Repo, env: &Env) -> Result<Vec<String>> {
    RevisionLander::recover(recorder, repo, env)?;
    let remarks = SideBranch::of(recorder, repo).map(|side| side.take_in(recorder, env)).transpose()?;
    let branch = recorder.state(|state| followed_branch(state).cloned());
    let tip = branch.as_ref().map(|branch| repo.tip_of(branch)).transpose()?.flatten();
    let has_moved = Seen::read(&recorder.dir).is_none_or(|seen| seen.head != tip);
    if let Some((branch, tip)) = branch.as_ref().zip(tip.as_ref()).filter(|_| has_moved) {
        let is_new = |plan: &Plan| {
            recorder.state(|state| !state.board.cards.iter().filter(|it| !it.repair).map(|it| &it.task).eq(&plan.tasks))
        };
        if let Some(plan) = tracked_plan(recorder, repo, branch, env)?.filter(is_new) {
            recorder.record(Event::PlanRead { tasks: plan.tasks, checks: plan.checks })?;
        }
        follow_branch(recorder, repo, tip)?;
    }
    recorder.state(|state| Seen::note(&recorder.dir, state, tip.as_deref()))?;
    Ok(remarks.unwrap_or_default())
}

/// The plan as the next run would read it, if the branch has it. One that cannot be read is for that run to refuse.
fn tracked_plan(recorder: &Recorder, repo: &Repo, branch: &str, env: &Env) -> Result<Option<Plan>> {
    let Some(path) = &recorder.of.plan else { return Ok(None) };
    let Some(text) = repo.file_at(&crate::git::head_ref(branch), path)? else { return Ok(None) };
    let settings = recorder.state(|state| state.settings().clone());
    Ok(match repo.checkout_of(branch, env)? {
        Some(checkout) => settings.plan_hints().read(&checkout.root.join(path)).ok(),
        None => settings.plan_hints().parse(path, &text).ok(),
    })
}

/// Writes what a person has told a stopped loop to its side branch. Returns the command that shares it, if a remote has
/// the loop.
pub fn carry(store: &Store, known: &Known, env: &Env) -> Result<Option<String>> {
    if store.is_running(&known.of) || followed_branch(&known.state).is_none() {
        return Ok(None);
    }
    let (recorder, repo) = (quiet_recorder(store, known)?, Repo::require(&known.of.checkout, env)?);
    let Some(side) = SideBranch::of(&recorder, &repo) else { return Ok(None) };
    side.save(&recorder, None, env)?;
    side.push_command(false)
}

/// The branches whose loops a remote has.
pub fn on_remotes(repo: &Repo) -> Result<Vec<String>> {
    let branches = repo.remote_branches()?.into_iter();
    Ok(branches.filter_map(|branch| Some(branch.name.strip_prefix(SIDE_BRANCHES)?.to_owned())).collect())
}
