//! Reads, orders and ticks plans.
//!
//! A plan is its text. Each format's reader finds the tasks in it, and with each task the bytes that hold its flag.
//! Every change is a splice into that text, which is then read again: what Ralph believes is what the file says.

mod conflict;
mod create;
mod data;
mod draft;
mod error;
mod find;
mod limits;
mod link;
mod markdown;
mod order;
mod plan;
mod source;
mod task;
mod words;

pub use find::find;
pub use order::order;
pub use plan::{Hints, Plan, holds_tasks, with_boxes};
pub use ralph_error::Error;
pub use task::{Status, Task};

/// The largest plan that is read, in bytes.
pub const MAX_BYTES: usize = 16 * 1024 * 1024;
/// The deepest nesting of lists and objects, or of checkboxes.
pub const MAX_DEPTH: usize = 64;
/// How many bytes YAML aliases may add to a plan.
pub const MAX_ALIAS_BYTES: usize = MAX_BYTES;
/// The most dependencies in a plan, once each one on a phase is counted for every task of that phase.
pub const MAX_DEPENDENCIES: usize = 1_000_000;
/// The longest id, in bytes.
pub const MAX_ID_BYTES: usize = 256;
/// The longest [`Plan::context`], in bytes.
pub const MAX_CONTEXT_BYTES: usize = 3000;
/// The most tasks in a plan.
pub const MAX_TASKS: usize = 100_000;
/// The most lines, commas and opening brackets in a plan. Each costs memory to parse, so they are counted first.
pub const MAX_PARTS: usize = 1_500_000;
/// The longest command. Linux passes no argument of over 128 KiB to a program, and Ralph adds to a check.
pub const MAX_COMMAND_BYTES: usize = 100_000;
