//! What is recorded of a goal: its settings, its events and their fold.

mod event;
mod pursuit;
mod settings;

pub use event::{CandidateId, Checked, GoalEvent, Hurdle, Part, Prompts, PromptsFrom, Round, Script};
pub use pursuit::{Candidate, Pursuit};
pub use settings::{GoalSettings, LONGEST_GOAL, Verify};
