//! What a caller asks to have run.

use crate::{
    Result,
    git::Repo,
    journal::{Loop, Recorder, Store, View},
    model::Settings,
    workspace::Workspace,
};
use ralph_exec::Env;
use std::{path::PathBuf, sync::Arc};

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
