//! What a goal was asked to do, beyond what every loop is.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// In bytes. Every call pays for the goal.
pub const LONGEST_GOAL: usize = 1 << 20;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GoalSettings {
    pub text: String,
    /// The most rounds, for the whole and for each part.
    pub rounds: u32,
    pub generator: Option<String>,
    pub critic: Option<String>,
    pub verify: Option<Verify>,
    /// As it was read when the loop was created.
    pub schema: Option<Value>,
    pub best_of: usize,
    pub beam: Option<usize>,
    pub decompose: bool,
    pub tools: Vec<String>,
    pub no_memory: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verify {
    /// A model writes the verifier.
    Auto,
    Command(String),
}

impl GoalSettings {
    /// How many candidates a round has.
    pub fn width(&self) -> usize {
        self.best_of.max(1).saturating_mul(self.beam.unwrap_or(1).max(1))
    }

    /// Whether calls run side by side.
    pub fn is_parallel(&self) -> bool {
        self.width() > 1 || self.decompose
    }
}
