//! Putting loops away. None of this touches a commit, a plan that the user wrote, or any branch but a loop's side branch.

use super::{Known, SideBranch, Status, adopt::put_away_mark, list, send::quiet_recorder, stop};
use crate::{
    Error, Result,
    calls::{Host, scratch},
    dirs::folder_name,
    executor,
    git::{Repo, head_ref},
    journal::{Loop, Recorder, Store},
    model::{Ending, SIDE_BRANCHES},
    source,
    workspace::{self, Workspace, worktree},
};
use ralph_exec::Env;
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

/// Calls off the attempts that a killed loop still has on other machines, and keeps their work for its next run.
pub fn recall(store: &Store, known: &Known, host: &Host) -> Result<(), Ending> {
    executor::recall(&quiet_recorder(store, known)?, host)
}

/// Hides a loop from `status` and frees its name. Its record stays.
pub fn archive(store: &Store, known: &Known, env: &Env) -> Result<()> {
    let _held = wind_up(store, known, env)?;
    store.journal()?.archive(&known.of)
}

/// Deletes a loop's state, stopping it first if it runs. Work that it saved under `refs/ralph/` stays.
pub fn cancel(store: &Store, known: &Known, env: &Env) -> Result<()> {
    end(store, known)?;
    let _held = wind_up(store, known, env)?;
    forget(store, &known.of)
}

/// Deletes the completed loops, and with `task_files` the plans that Ralph made for them. Returns their names.
pub fn clean(store: &Store, task_files: bool, env: &Env) -> Result<Vec<String>> {
    let (completed, others): (Vec<Known>, Vec<Known>) =
        list(store)?.into_iter().partition(|known| known.status == Status::Completed && !known.of.archived);
    for known in &completed {
        cancel(store, known, env)?;
        let plan =
            known.of.plan.as_ref().filter(|&plan| !others.iter().any(|other| other.of.plan.as_ref() == Some(plan)));
        if let Some(plan) =
            plan.map(|plan| known.of.checkout.join(plan)).filter(|plan| task_files && mark(store, plan).exists())
        {
            workspace::remove(&plan)?;
            workspace::remove(&mark(store, &plan))?;
        }
    }
    Ok(completed.into_iter().map(|known| known.of.name).collect())
}

/// Deletes the journal, the transcripts, the worktrees and everything under `refs/ralph/`.
pub fn nuke(store: &Store, repo: Option<&Repo>, env: &Env) -> Result<()> {
    if store.has_running_worker() {
        return Err(Error::new("`ralph worker` is serving from this clone", "Stop it first, with Ctrl-C or SIGTERM."));
    }
    // This is also the way out of a journal that cannot be read.
    for known in list(store).unwrap_or_default() {
        end(store, &known)?;
        Workspace::recover(&quiet_recorder(store, &known)?, env, false).ok();
    }
    if let Some(repo) = repo {
        worktree::remove_all(repo, env)?;
        scratch::remove_all(&repo.root, env)?;
        repo.delete_refs(repo.refs(&["refs/ralph", head_ref(SIDE_BRANCHES).trim_end_matches('/')])?.into_keys())?;
    }
    Ok(workspace::remove(store.dir())?)
}

/// Notes that Ralph wrote this task file, so that `clean --all` may delete it.
pub fn mark_made(store: &Store, plan: &Path) -> Result<()> {
    fs_err::create_dir_all(store.dir().join("made"))?;
    Ok(fs_err::write(mark(store, plan), "")?)
}

fn end(store: &Store, known: &Known) -> Result<()> {
    if known.status == Status::Running { stop(store, known, true) } else { Ok(()) }
}

fn mark(store: &Store, plan: &Path) -> PathBuf {
    store.dir().join("made").join(folder_name(plan))
}

/// Locks a loop, puts back what a crash left unproven, and removes its worktree.
fn wind_up(store: &Store, known: &Known, env: &Env) -> Result<Arc<Recorder>> {
    let recorder = quiet_recorder(store, known)?;
    let recovered = Workspace::recover(&recorder, env, false);
    executor::recover(&recorder, env)?;
    scratch::remove(&recorder, env);
    // A user who has moved on to another branch has nothing to get back. A worktree holds the only copy of its work.
    if let Some(path) = &known.state.start.worktree {
        recovered?;
        if path.exists() {
            worktree::check_disposable(&Repo::require(path, env)?, &recorder)?;
        }
        worktree::remove(&Repo::require(&known.of.checkout, env)?, path)?;
    }
    if recorder.dir.join("workspace").exists() && known.of.checkout.exists() {
        workspace::release_holds(&Repo::or_stand_in(&known.of.checkout, env)?, &known.of.name)?;
    }
    workspace::remove(&recorder.dir.join("workspace"))?;
    let repo = if known.of.checkout.exists() { Repo::find(&known.of.checkout, env)? } else { None };
    if let Some((side, branch)) =
        repo.and_then(|repo| SideBranch::of(&recorder, &repo)).zip(known.state.start.branch.as_ref())
    {
        side.remove()?;
        let mark = put_away_mark(store, branch);
        fs_err::create_dir_all(mark.with_file_name(""))?;
        fs_err::write(mark, "")?;
    }
    Ok(recorder)
}

/// For a loop that crashed while it started, and may have made worktrees by then.
pub(super) fn forget_unstarted(store: &Store, of: &Loop, env: &Env) -> Result<()> {
    if of.checkout.exists() {
        executor::remove_worktrees(&store.loop_dir(of), &of.checkout, env)?;
        if let Some(path) = worktree::find(of, env) {
            worktree::remove(&Repo::require(&of.checkout, env)?, &path)?;
        }
    }
    forget(store, of)
}

pub(crate) fn forget(store: &Store, of: &Loop) -> Result<()> {
    store.journal()?.delete(of)?;
    of.plan.iter().try_for_each(|plan| source::remove_mirror(store, plan))?;
    let dir = store.loop_dir(of);
    if !dir.join(workspace::BACKUPS).exists() {
        return Ok(workspace::remove(&dir)?);
    }
    // A backup may be the only copy of something that the user wrote, so it stays like the refs.
    let others = fs_err::read_dir(dir)?.flatten().filter(|entry| entry.file_name() != workspace::BACKUPS);
    Ok(others.map(|entry| entry.path()).try_for_each(|path| workspace::remove(&path))?)
}
