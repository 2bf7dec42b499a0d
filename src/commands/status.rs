//! `ralph status` and `ralph list`.

mod overview;

use super::{Exit, hosted::Summary};
use crate::{
    host::Here,
    output::{self, Tone},
    view,
};
use overview::Overview;
use ralph_engine::{
    Board, Entry, Result, State, Store, Tally, View,
    hosted::{HostedLoop, Standing},
    loops::{self, Status},
    text,
};
use serde_json::{Value, json};
use std::{
    sync::{Arc, mpsc},
    thread,
    time::Duration,
};

/// The loops to show: those of the journal, and state files that no work has begun on here.
type Shown = (Vec<Overview>, Vec<HostedLoop>);

pub fn status(here: &Here, name: Option<&str>, json: bool) -> Exit {
    let (shown, repo) = (chosen(here, name)?, here.repo()?);
    let elsewhere = repo.as_ref().filter(|_| shown.0.is_empty() && !json).map(loops::on_remotes);
    let elsewhere = elsewhere.transpose()?.unwrap_or_default();
    show(here, &shown, json, |overview| overview.in_full(repo.as_ref()))?;
    if let Some(first) = elsewhere.first() {
        let (all, first) = (text::some_of(&elsewhere), output::quoted(first));
        output::say(Tone::Plain, &format!("A remote has a loop on {all}. `git switch {first}` takes it up."));
    }
    Ok(0)
}

/// What `ralph status` prints.
pub fn lines(here: &Here, name: Option<&str>) -> Result<Vec<view::Line>> {
    let repo = here.repo()?;
    Ok(as_lines(&chosen(here, name)?, |overview| overview.in_full(repo.as_ref())))
}

pub fn list(here: &Here, archived: bool, json: bool) -> Exit {
    let hosted = here.hosted_loops()?;
    let loops = Overview::kept(&hosted.store, |kept| kept.list(|of| of.archived == archived))?;
    let mut files = if archived { hosted.archived() } else { hosted.only_files()? };
    files.retain(|found| loops.iter().all(|overview| overview.name != found.file.name));
    let width = loops.iter().map(|overview| overview.name.chars().count()).max().unwrap_or(0);
    show(here, &(loops, files), json, |overview| vec![overview.row(width)])
}

/// For the end of a run, so that the morning's first look at a long loop is as quick as the next.
pub fn prepare(store: &Store) {
    Overview::kept(store, |kept| kept.prepare()).ok();
}

/// Wraps the view of a run in one that prepares the status whenever the events pause, as they do while an agent works.
pub fn preparing(view: View, store: Store) -> View {
    const PAUSE: Duration = Duration::from_millis(500);
    let (happened, events) = mpsc::sync_channel(1);
    thread::spawn(move || {
        while events.recv().is_ok() {
            // Sleeping costs the loop less than waking this thread for every event would.
            thread::sleep(PAUSE);
            while events.try_recv().is_ok() {
                thread::sleep(PAUSE);
            }
            prepare(&store);
        }
    });
    Arc::new(move |entry: &Entry, state: &State| {
        // The work would disturb a measurement.
        if state.settings().metric().is_none() {
            happened.try_send(()).ok();
        }
        view(entry, state);
    })
}

fn chosen(here: &Here, name: Option<&str>) -> Result<Shown> {
    let hosted = here.hosted_loops()?;
    let (store, mut files) = (&hosted.store, hosted.only_files()?);
    files.retain(|found| name.is_none_or(|name| found.file.name == name));
    if name.is_some() && !files.is_empty() {
        return Ok((Vec::new(), files));
    }
    let mut loops = Overview::kept(store, |kept| kept.list(|of| !of.archived && name.is_none_or(|it| it == of.name)))?;
    if name.is_some() && loops.is_empty() {
        // This finds an archived one, or names those that there are.
        loops.push(Overview::of(store, &loops::pick(store, name, |_| true)?));
    }
    Ok((loops, files))
}

fn show(here: &Here, shown: &Shown, json: bool, lines: impl Fn(&Overview) -> Vec<view::Line>) -> Exit {
    if json {
        let repo = here.repo()?;
        let loops = shown.0.iter().map(|overview| overview.json(repo.as_ref()));
        output::json(&Vec::from_iter(loops.chain(shown.1.iter().map(file_as_json))));
    } else {
        view::print(&as_lines(shown, lines));
    }
    Ok(0)
}

fn as_lines((loops, files): &Shown, lines: impl Fn(&Overview) -> Vec<view::Line>) -> Vec<view::Line> {
    if loops.is_empty() && files.is_empty() {
        return vec![(
            Tone::Plain,
            "There are no such loops here. Start one with `ralph run` or `ralph start`.".to_owned(),
        )];
    }
    loops.iter().flat_map(lines).chain(files.iter().map(|found| (Tone::Plain, Summary::of(found).row()))).collect()
}

fn file_as_json(found: &HostedLoop) -> Value {
    let (about, tally) = (Summary::of(found), Tally::of(&Board::default()));
    json!({
        "name": about.name,
        "status": if about.status == Standing::Completed { Status::Completed } else { Status::Paused },
        "reason": format!("hosted: its state file says that it is {}", about.status.word()),
        "iteration": about.iteration,
        "tasks_done": about.tasks_done,
        "tasks_total": about.tasks_total,
        "tasks_unproven": about.tasks_unproven,
        "tasks": tally.tasks,
        "grades": tally.grades,
        "hosted": true,
        "cost_usd": null,
        "cost_usd_by_role": {},
        "tokens": 0,
        "plan": found.file.task_file,
        "branch": null,
        "behind": null,
        "number": null,
    })
}
