//! What comes before a loop on a task source: finding the loop, what earlier ones left to report, and the first mirror.

use super::{Launch, drive};
use crate::{
    Error, Result,
    calls::Host,
    git::Repo,
    journal::{Recorder, Store},
    loops::{self, Known, Status},
    model::{Board, Ending, Event, Outcome, Settings},
    source::{self, Mirror, TaskSource, loops_on},
};
use fs_err as fs;
use std::path::{Path, PathBuf};

/// Where the mirror of a task source goes, and the loop that running on it carries on with, if there is one.
pub fn find_source_loop(repo: &Repo, source: &str, name: Option<&str>) -> Result<(PathBuf, Option<Known>)> {
    let store = Store::of(repo);
    let fits = |known: &Known| known.of.checkout == repo.root && name.is_none_or(|name| known.of.name == name);
    if let Some(plan) = loops_on(&store, source)?.into_iter().rfind(fits).and_then(|known| known.of.plan)
        && let Some(known) = loops::find(repo, &plan, name)?
    {
        return Ok((plan, Some(known)));
    }
    Ok((source::new_mirror_path(&store, source)?, None))
}

/// What a run would take from the settings' task source, with nothing written. `own` is the mirror of its loop.
pub fn look_at_source(
    checkout: Option<&Repo>,
    own: Option<&Path>,
    settings: &mut Settings,
    host: &Host,
) -> Result<Mirror, Ending> {
    let Some(mut source) = source::connect(checkout, settings, host)? else { return Ok(Mirror::default()) };
    let loops = checkout.map(|repo| earlier_loops(repo, settings)).transpose()?.unwrap_or_default();
    first_mirror(&mut *source, own.unwrap_or(Path::new("tasks.json")), &loops)
}

/// Works through the settings' task source. `None` means that it had no task, so that no loop was made.
pub fn run_source(mut launch: Launch, host: &Host) -> Result<Option<Ending>, Ending> {
    if launch.settings.forever {
        let hint = "Leave it out: new tasks are taken between tasks, and by the next run.";
        return Err(Error::new("--forever adds tasks to a plan file, and this loop has none", hint).into());
    }
    let Some(mut source) = source::connect(Some(&launch.repo), &mut launch.settings, host)? else { return Ok(None) };
    let (store, path) = (Store::of(&launch.repo), launch.plan.clone());
    let loops = earlier_loops(&launch.repo, &launch.settings)?;
    // A finished loop is left behind with its branch, and its commits usually reach the forge only after that.
    for known in loops.iter().filter(|known| known.of.plan.as_ref() != Some(&path) && known.status != Status::Running) {
        let recorder = Recorder::open(&store, known.of.clone(), host.view.clone())?;
        match source.report_landed(&recorder) {
            Err(ending) if ending.outcome == Outcome::CannotRun => {
                recorder.warn(format!("An issue of the loop {} stays open: {}", known.of.name, ending.reason))?;
            }
            reported => reported?,
        }
    }
    if launch.existing.is_some() {
        return drive(launch, host, Some(source)).map(Some);
    }
    let mirror = first_mirror(&mut *source, &path, &loops)?;
    let Some(plan) = mirror.plan else {
        mirror.left_out.into_iter().for_each(|text| host.show(Event::Notice { text }));
        return Ok(None);
    };
    fs::create_dir_all(path.parent().unwrap_or(&path))?;
    fs::write(&path, plan.text())?;
    let ended = drive(launch, host, Some(source));
    let is_used = || Ok::<_, Error>(store.journal()?.loops()?.iter().any(|of| of.plan.as_ref() == Some(&path)));
    if ended.is_err() && is_used().is_ok_and(|used| !used) {
        // Why the loop did not start matters more than a file left in the store.
        source::remove_mirror(&store, &path).ok();
    }
    ended.map(Some)
}

fn earlier_loops(repo: &Repo, settings: &Settings) -> Result<Vec<Known>> {
    loops_on(&Store::of(repo), &settings.task_source().unwrap_or_default())
}

fn first_mirror(source: &mut dyn TaskSource, path: &Path, loops: &[Known]) -> Result<Mirror, Ending> {
    let own = loops.iter().find(|known| known.of.plan.as_deref() == Some(path));
    Ok(Mirror::new(path, source.list()?, own.map_or(&Board::default(), |own| &own.state.board), loops, &[])?)
}
