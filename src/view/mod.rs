//! Showing a loop's events as they happen: as JSON, as plain lines, or with a progress line at a terminal.

mod browser;
pub mod delivery;
pub mod evidence;
mod feedback;
pub mod gates;
pub mod goal;
mod issues;
pub mod lines;
pub mod markdown;
pub mod measure;
mod progress;
pub mod summary;
pub mod task;
pub mod transcript;

use crate::{
    detach,
    host::Here,
    output::{self, Tone},
};
use progress::ProgressLine;
use ralph_engine::{Entry, Event, Outcome, State, View};
use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

/// A line of a view.
pub type Line = (Tone, String);

pub fn live(here: &Here, json: bool) -> View {
    let (control, daemon) = (here.control.clone(), here.daemon);
    here.stop_when_unread(std::io::stdout());
    let progress = ProgressLine::new(!json);
    let detached = AtomicBool::new(false);
    Arc::new(move |entry: &Entry, state: &State| {
        if detached.load(Ordering::Relaxed) {
            return;
        }
        let is_read = progress.update(entry, state, || show(entry, state, json));
        if !is_read {
            control.interrupt(Outcome::Terminated);
        }
        if let (true, Event::LoopStarted(start)) = (daemon, &entry.event) {
            if !json {
                let name = output::quoted(&start.name);
                output::say(
                    Tone::Plain,
                    &format!("Detached. Follow it with `ralph watch {name}`, and pause it with `ralph stop {name}`."),
                );
            }
            output::raw(detach::STARTED);
            detached.store(true, Ordering::Relaxed);
        }
    })
}

/// Returns whether anyone is still reading.
fn show(entry: &Entry, state: &State, json: bool) -> bool {
    if let Event::Warning { text } = &entry.event {
        output::tell(Tone::Warning, &format!("warning: {text}"));
        return !json || output::json(entry);
    }
    if json { output::json(entry) } else { print(&lines::of(entry, state)) }
}

pub fn print(lines: &[Line]) -> bool {
    lines.iter().all(|(tone, text)| output::say(*tone, text))
}
