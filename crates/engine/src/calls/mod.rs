//! The one way to start an agent or a check: in the sandbox, within the budget, and through usage limits.

mod agents;
pub mod browser;
pub mod checks;
mod control;
pub mod fleet;
pub mod sandbox;
mod session;

pub(crate) use agents::Lane;
pub use control::Control;
pub use session::Host;
pub(crate) use session::{Session, check_priced};
