//! What a caller asks to have run, and finding the loop that this carries on with.

use super::project::relative;
use crate::{
    Error, Result,
    git::Repo,
    journal::{Loop, Recorder, Store, View},
    loops,
    model::Settings,
    workspace::Workspace,
};
use ralph_exec::Env;
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

/// What to run.
pub struct Launch {
    pub repo: Repo,
    pub plan: PathBuf,
    /// The loop to carry on with, or else the name for a new one if the user gave one.
    pub existing: Option<Loop>,
    pub name: Option<String>,
    /// With no `agent`, the first that is ready is used.
    pub settings: Settings,
    pub flags: serde_json::Value,
    pub detached: bool,
}

/// Cleans up after the loops of this checkout that crashed. Until then, its settings may be an agent's.
pub fn recover(repo: &Repo, env: &Env, view: &View) -> Result<()> {
    let store = Store::of(repo);
    let Some(journal) = store.existing_journal()? else { return Ok(()) };
    for of in journal.loops()?.into_iter().filter(|of| of.checkout == repo.root && !store.is_running(of)) {
        if Workspace::needs_recovery(&store.loop_dir(&of))? {
            // One that cannot be recovered from here says why when it is itself resumed.
            Workspace::recover(&Arc::new(Recorder::open(&store, of, view.clone())?), env, false).ok();
        }
    }
    Ok(())
}

/// The loop that running `plan` again carries on with, if there is one.
pub fn find_loop(repo: &Repo, plan: &Path, name: Option<&str>) -> Result<Option<loops::Known>> {
    let plan = relative(plan, &repo.root);
    let is_bound = |of: &Loop| of.checkout == repo.root && of.plan.as_ref() == Some(&plan);
    let mut known = loops::list(&Store::of(repo))?.into_iter().filter(|known| !known.of.archived);
    if let Some(name) = name {
        return match known.find(|known| known.of.name == name) {
            Some(known) if !is_bound(&known.of) => Err(Error::new(
                format!("the loop {name} belongs to another plan or checkout"),
                format!("Give another --name, or free this one with `ralph archive {name}`."),
            )),
            known => Ok(known),
        };
    }
    let Some(last) = known.rfind(|known| is_bound(&known.of) && known.state.settings().variant.is_none()) else {
        return Ok(None);
    };
    let branch = last.state.start.branch.clone().unwrap_or_default();
    // A completed loop is left behind with its branch. What the plan then still asks for is a new loop's work.
    let left_behind = match last.state.start.worktree {
        None => repo.branch()?.as_ref() != Some(&branch),
        Some(_) => {
            !repo.has_branch(&branch)? || repo.git.ask(&["merge-base", "--is-ancestor", &branch, "HEAD"])?.is_some()
        }
    };
    Ok((!left_behind || last.status != loops::Status::Completed).then_some(last))
}
