//! Named loops, as seen and managed from another process.

mod adopt;
mod base;
mod catch_up;
mod feedback;
mod follow;
mod patch;
mod remove;
mod seen;
mod send;
mod side_branch;

pub use crate::journal::Summaries;
pub use crate::journal::known::{Known, Status, list, pick};
pub use crate::model::own_ref;
pub use adopt::{Adopter, ReadFlags};
pub(crate) use base::Base;
pub use base::{Behind, Following};
pub(crate) use catch_up::bring_up_to_date;
pub use catch_up::{carry, catch_up, on_remotes};
pub(crate) use feedback::tell;
pub use feedback::{Note, answer, ask_to_sync, card_of, drop_saved_work, note_on_task, notes, pending, remove_note};
pub(crate) use follow::follow_branch;
pub use patch::{patch, work_patch};
pub(crate) use remove::forget;
pub use remove::{archive, cancel, clean, mark_made, nuke, recall};
pub(crate) use seen::Seen;
pub use send::{Delivery, add, reload, retry, steer, stop};
pub(crate) use send::{check_note, quiet_recorder};
pub(crate) use side_branch::SideBranch;

use crate::{
    Error, Result,
    git::Repo,
    journal::{Loop, Recorder, Request, Store, View},
    source::relative,
    text,
};
use ralph_exec::Env;
use std::{path::Path, sync::Arc};

/// The loop that running `plan` again carries on with, if there is one.
pub fn find(repo: &Repo, plan: &Path, name: Option<&str>) -> Result<Option<Known>> {
    let plan = relative(plan, &repo.root);
    let is_bound = |of: &Loop| of.checkout == repo.root && of.plan.as_ref() == Some(&plan);
    let mut known = list(&Store::of(repo))?.into_iter().filter(|known| !known.of.archived);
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
    Ok((!left_behind || last.status != Status::Completed).then_some(last))
}

/// Takes the lock of the `existing` loop, or of the one that `create` enters, for a run.
pub(crate) fn open(
    store: &Store,
    existing: Option<Loop>,
    view: &View,
    create: impl FnOnce() -> Result<Loop>,
) -> Result<Arc<Recorder>> {
    // Until it is locked, a new entry looks like one that a crash left.
    let _naming = existing.is_none().then(|| store.lock_names()).transpose()?;
    let recorder = Recorder::open(store, existing.map_or_else(create, Ok)?, view.clone())?;
    for (seq, request) in recorder.requests()? {
        if matches!(request, Request::Stop { .. }) {
            recorder.dismiss(seq)?;
        }
    }
    Ok(Arc::new(recorder))
}

/// Enters a new loop under `name`, or else under the first free name like `stem`.
pub(crate) fn create(
    store: &Store,
    name: Option<&str>,
    stem: &str,
    checkout: &Path,
    plan: Option<&Path>,
    env: &Env,
) -> Result<Loop> {
    let journal = store.journal()?;
    let mut taken = Vec::new();
    for of in journal.loops()?.into_iter().filter(|of| !of.archived) {
        let running = store.is_running(&of);
        if running && plan.is_some() && of.plan.as_deref() == plan && of.checkout == checkout && name.is_none() {
            store.lock_loop(&of)?;
        }
        // A crash during the start-up checks leaves an entry that is not a loop yet.
        let namesake = of.name == name.unwrap_or(stem);
        if namesake && !running && journal.replay(&of)?.runs == 0 {
            remove::forget_unstarted(store, &of, env)?;
        } else {
            taken.push(of.name);
        }
    }
    match name {
        Some(name) if taken.iter().any(|taken| taken == name) => Err(Error::new(
            format!("there is already a loop called {name}"),
            format!("Give another --name, or free this one with `ralph archive {name}`."),
        )),
        Some(name) => journal.create(name, checkout, plan),
        None => journal.create(&text::free_name(stem, |name| taken.iter().any(|taken| taken == name)), checkout, plan),
    }
}
