//! Hosted loops: the user's own agent does the work, and each call from it advances the loop by one turn.

pub mod conditions;
mod conversation;
mod hosted_loop;
mod loops;
mod saving;
mod state_file;
mod turn;

pub use crate::model::hosted::{Ask, FOLDER, HostEvent, HostedSettings, Hosting, Turn};
pub use conversation::{Conversation, Options, SettingsReader, TurnTaken};
pub use hosted_loop::{ALL_ITEMS, EndReason, HostedLoop};
pub use loops::HostedLoops;
pub use saving::write_whole;
pub use state_file::{Standing, StateFile};
pub use turn::host_turn;

use crate::{
    Result,
    journal::Store,
    loops::{Known, quiet_recorder},
    model::{Card, Event, State},
};

/// Records something between two turns.
pub fn note(store: &Store, known: &Known, event: HostEvent) -> Result<()> {
    quiet_recorder(store, known)?.record(Event::Host(event))
}

/// The items that the host ticked and that no gate could check.
pub fn unproven(state: &State) -> impl Iterator<Item = &Card> {
    state.board.cards.iter().filter(|card| card.unproven)
}
