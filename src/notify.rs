//! `--notify`: telling someone who is not watching that a loop has ended, blocked a task or has to wait.

mod delivery;
mod notice;
mod program;
mod target;
#[cfg(test)]
mod tests;
mod webhook;

pub use delivery::finish;
pub use target::Parser;

use crate::{
    host::Here,
    output::{self, Tone},
};
use delivery::Notifier;
use notice::Throttle;
use program::Project;
use ralph_engine::{Entry, Event, State, View, event::Start};
use serde_json::Value;
use std::{
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};
use target::Target;

const LONGEST_DELIVERY: Duration = Duration::from_secs(30);
const MASK: &str = "[masked]";

/// Wraps `view` in one that also sends the notices of the loop.
pub fn around(view: View, here: &Here) -> View {
    let (here, run) = (here.clone(), Mutex::new((Vec::new(), Throttle::default())));
    Arc::new(move |entry: &Entry, state: &State| {
        let (notifiers, throttle) = &mut *run.lock().unwrap_or_else(PoisonError::into_inner);
        // Warnings about notifiers come first, since a detached loop lets go of the terminal once `view` sees this event.
        if let Event::LoopStarted(start) = &entry.event {
            *notifiers = usable(start, &here);
        }
        if !notifiers.is_empty()
            && let Some(notice) = throttle.notice(entry, state)
        {
            notifiers.iter_mut().for_each(|notifier| notifier.send(notice.clone()));
        }
        view(entry, state);
    })
}

/// The notifiers that can work. The user hears of the others now, and not in the morning.
fn usable(start: &Start, here: &Here) -> Vec<Notifier> {
    if start.settings.notify.is_empty() {
        return Vec::new();
    }
    let root = here.root().unwrap_or_else(|_| here.dir.clone());
    let project = Project::new([root].into_iter().chain(start.worktree.clone()));
    let notifier = |(text, number): (&String, u32)| {
        let target = Target::parse(text).map_err(|why| format!("--notify {number} is left out: {why}."))?;
        let (label, place) = (format!("--notify {number} ({})", target.kind()), project.outside(&here.env));
        let flaw = match &target {
            Target::Command(command) => project.named_in(command, &here.env).map(|path| {
                format!("it would run outside the sandbox, and the agent can edit {path}. Move that out of the project")
            }),
            Target::Desktop if place.env.which(program::DESKTOP, &place.dir).is_none() => {
                Some(format!("{} is not on PATH. Install it, or give a webhook or a command", program::DESKTOP))
            }
            _ => None,
        };
        match flaw {
            Some(flaw) => Err(format!("{label} is left out: {flaw}.")),
            None => Ok(Notifier::new(label, target, place)),
        }
    };
    let warn = |why: String| output::tell(Tone::Warning, &format!("warning: {why}"));
    start.settings.notify.iter().zip(1..).map(notifier).filter_map(|made| made.map_err(warn).ok()).collect()
}

/// Masks `--notify` in an event that is about to be printed. The journal keeps it, for `ralph resume`.
pub fn hide(event: &mut Value) {
    let targets = event.pointer_mut("/flags/notify").and_then(Value::as_array_mut);
    targets.into_iter().flatten().for_each(|target| *target = MASK.into());
}

/// Escapes the characters that Slack and desktop notices both read as markup.
fn escape_markup(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
