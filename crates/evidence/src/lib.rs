//! What the tests of a change show: take the change away, and see whether they notice.

mod findings;
mod work;

pub use findings::{ChangedTest, Effect, Findings, Hollow, Met, Offence, Refusal, Untested, Why};
pub use work::{Blob, Check, Command, Exit, FileChange, Host, Mode, Outcome, Work};
