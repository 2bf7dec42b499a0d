//! Attempts on other machines: what travels between a loop and its workers, and what carries it.
//!
//! A [`Fleet`] hands a [`Ticket`] to one worker at a time and brings back its [`Report`]s. All else goes through a git
//! remote: the order with the code to start from, and the return with the work and the transcripts.

mod depot;
mod letters;
mod outbox;

pub use crate::run::crew::{Try, Worker, WorkerSettings};
pub(crate) use depot::{Depot, patiently};
pub(crate) use letters::{EVIDENCE, Order, Return};
pub(crate) use outbox::Outbox;

pub use crate::calls::fleet::{Connect, Fleet, News, Peer, Report, Ticket, not_built};
pub use crate::model::Cluster;
