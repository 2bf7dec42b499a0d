//! Hosted loops: the user's own agent does the work, and each call from it advances the loop by one turn.

mod turn;

pub use crate::model::hosted::{Ask, FOLDER, HostEvent, HostedSettings, Hosting, Turn};
pub use turn::host_turn;

use crate::{Result, journal::Store, loops::Known, model::Event};

/// Records something between two turns.
pub fn note(store: &Store, known: &Known, event: HostEvent) -> Result<()> {
    crate::loops::quiet_recorder(store, known)?.record(Event::Host(event))
}
