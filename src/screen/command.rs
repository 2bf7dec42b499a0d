//! Running a command of Ralph's for a key.

use crate::{
    detach::{self, Daemon, Origin},
    host::Here,
    output::Tone,
    view,
};
use ralph_engine::Store;
use std::{sync::mpsc::Sender, thread};

/// Runs `ralph WORDS` detached, so that a key does just what the command does and outlives the screen. Its answer is
/// [`Tone::Good`] if it worked.
pub fn command(here: &Here, store: &Store, words: Vec<String>, answer: Sender<view::Line>) {
    let (here, store) = (here.clone(), store.clone());
    thread::spawn(move || {
        let (mut said, mut error) = (Vec::new(), None);
        let daemon = detach::until_started(&here, &store, words.iter().map(Into::into), &mut |origin, line| {
            if origin == Origin::Error {
                error.get_or_insert(said.len());
            }
            said.push(line.to_owned());
        });
        let message = match daemon {
            Err(ending) => (Tone::Bad, format!("{}. {}", ending.reason, ending.hint)),
            // A run opens with its banner, which says nothing that the dashboard does not.
            Ok(Daemon::Started) => {
                (Tone::Good, "Resumed. The loop runs detached, and goes on when you leave.".to_owned())
            }
            Ok(Daemon::Exited(0)) => (Tone::Good, said.join("\n")),
            Ok(Daemon::Exited(_)) => (Tone::Bad, said[error.unwrap_or(0)..].join("\n")),
        };
        answer.send(message).ok();
    });
}
