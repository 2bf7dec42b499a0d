//! Each test's result from a check that runs unchanged.
//!
//! The check's command is never parsed or rewritten. [`Recording::env`] loads a small hook into each test runner that
//! the check starts, and the hook writes down what the runner reports. This crate starts no process itself.

mod invocation;
mod recording;
mod results;

pub use invocation::Invocation;
pub use recording::{Hooks, Recording, Request, Selection};
pub use results::{Results, Runner, Status, TestResult, Unloaded};
