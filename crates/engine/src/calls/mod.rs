//! The one way to start an agent or a check: in the sandbox, within the budget, and through usage limits.

mod agents;
pub mod browser;
pub mod budget;
pub mod build_cache;
pub mod checks;
mod control;
pub mod copy;
pub mod fleet;
mod outcomes;
pub mod redirect;
pub mod sandbox;
pub mod scratch;
mod session;
pub mod setup;

pub(crate) use agents::Lane;
pub use control::Control;
pub use session::Host;
pub(crate) use session::{Session, check_priced};
