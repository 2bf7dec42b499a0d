//! `ralph watch`: a loop's journal as a live dashboard. It only reads the journal, so closing it does not affect the loop.

mod dashboard;
mod draw;
mod estimate;
mod header;
mod logs;
mod page;
mod panels;
mod rows;
#[cfg(test)]
mod tests;

use super::Exit;
use crate::{
    host::Here,
    output::Tone,
    screen::{self, terminal},
};
use dashboard::{Action, Dashboard};
use jiff::Timestamp;
use ralph_engine::{
    Error, Journal, Result, Store,
    loops::{self, Status},
};
use ratatui::crossterm::event;
use std::{sync::mpsc, time::Duration};

/// How often the journal is looked at.
const POLL_EVERY: Duration = Duration::from_millis(250);
/// How many of the events from before the dashboard opened it reads, however long the journal is.
const RECALLED: usize = 1500;

#[derive(clap::Args)]
pub struct WatchOptions {
    /// The loop; may be left out when only one fits
    pub name: Option<String>,
}

pub fn watch(here: &Here, options: &WatchOptions) -> Exit {
    let store = here.store()?;
    let known = loops::pick(&store, options.name.as_deref(), |it| it.status == Status::Running || it.awaits_host())?;
    let name = crate::output::quoted(&known.of.name);
    terminal::check(&here.env, "the dashboard", &format!("`ralph log {name} --follow` or `ralph status {name}`"))?;
    let journal = store.journal()?;
    let mut dashboard = Dashboard::new(known, console::colors_enabled());
    for (position, entry) in journal.last(&dashboard.known.of, RECALLED)? {
        if position <= dashboard.known.position {
            dashboard.remember(entry);
        }
    }
    let mut screen = terminal::Screen::take()?;
    let (answer, answers) = mpsc::channel();
    let (mut stale, mut drawn_at) = (true, 0);
    loop {
        stale |= follow(&store, &journal, &mut dashboard)?;
        for message in answers.try_iter() {
            (dashboard.message, stale) = (Some(message), true);
        }
        let now = Timestamp::now();
        if stale || dashboard.has_clocks() && now.as_second() != drawn_at {
            screen.terminal.draw(|frame| draw::all(frame, &mut dashboard, now))?;
            (stale, drawn_at) = (false, now.as_second());
        }
        let mut timeout = POLL_EVERY;
        while event::poll(timeout)? {
            (stale, timeout) = (true, Duration::ZERO);
            match dashboard.take(&event::read()?) {
                Some(Action::Leave) => return Ok(0),
                Some(Action::Command(words)) => screen::command(here, &store, words, answer.clone()),
                Some(Action::Diff { title, revisions }) => {
                    match loops::patch(&dashboard.known, &revisions, &here.env) {
                        Ok(patch) => dashboard.open(page::diff(title, &patch)),
                        Err(error) => dashboard.message = Some((Tone::Bad, format!("{}. {}", error.cause, error.hint))),
                    }
                }
                None => {}
            }
        }
    }
}

/// Takes in what has happened, and says whether anything has.
fn follow(store: &Store, journal: &Journal, dashboard: &mut Dashboard) -> Result<bool> {
    let (of, before) = (dashboard.known.of.clone(), dashboard.known.position);
    // The lock is tested before the events are read, so that a run that ends in between is not taken for a crash.
    let running = store.is_running(&of);
    dashboard.known.position = journal.read(&of, before, |entry| {
        dashboard.known.state.apply(&entry);
        dashboard.remember(entry);
    })?;
    let known = &mut dashboard.known;
    let moved = known.position != before;
    let gone = || Error::new(format!("the loop {} was deleted", known.of.name), "`ralph list` shows the others.");
    let of = journal.loops()?.into_iter().find(|of| of.id == known.of.id).ok_or_else(gone)?;
    let turned = running != (known.status == Status::Running) || of.archived != known.of.archived;
    if turned || moved && !running {
        known.status = loops::list(store)?.into_iter().find(|other| other.of.id == of.id).ok_or_else(gone)?.status;
        known.of = of;
    }
    Ok(moved || turned)
}
