//! `ralph log`: a loop's record, as it looked at the time.

use super::Exit;
use crate::{
    cli::LogOptions,
    host::Here,
    output::{self, Tone},
    view::{self, lines, markdown::Markdown, transcript},
};
use ralph_engine::{
    Entry, State,
    loops::{self, Status},
};
use std::{thread, time::Duration};

pub fn log(here: &Here, options: &LogOptions) -> Exit {
    let store = here.store()?;
    let of = loops::pick(&store, options.name.as_deref(), |known| known.status == Status::Running)?.of;
    let journal = store.journal()?;
    let (mut state, mut position, mut heard) = (State::default(), 0, true);
    loop {
        // The lock is tested before the events are read, so that the last ones are not missed.
        let running = store.is_running(&of);
        position = journal.read(&of, position, |entry| {
            state.apply(&entry);
            heard = heard && show(&entry, &state, options);
        })?;
        if !(options.follow && running && heard) {
            return Ok(0);
        }
        thread::sleep(Duration::from_millis(200));
    }
}

fn show(entry: &Entry, state: &State, options: &LogOptions) -> bool {
    match options.audit.then(|| lines::audit(entry)) {
        Some(None) => true,
        _ if options.json => output::json(entry),
        Some(Some(line)) => output::say(Tone::Plain, &line),
        None if state.is_goal() => transcript::of(entry, state).iter().all(|block| print_markdown(block)),
        None => view::print(&lines::of(entry, state)),
    }
}

fn print_markdown(block: &str) -> bool {
    if !console::colors_enabled() {
        return output::say(Tone::Plain, &format!("{block}\n"));
    }
    let mut markdown = Markdown::default();
    block.lines().chain([""]).all(|line| output::raw(&markdown.render(line)))
}
