//! Reads tests and code with tree-sitter. Every function here is pure, and every path is relative to the project.
//!
//! A `language` turns a file into an `outline` of tests, definitions and imports. `reach` follows those from one test
//! to all that it uses, and `changes` compares that between two versions.

mod assertions;
mod changes;
mod data;
mod graft;
mod hunks;
mod item;
mod language;
mod outline;
mod project;
mod reach;
mod recent;
mod role;
pub mod shell;
mod source;
mod stubs;
mod tokens;

pub use changes::{TestChange, changed_tests, tests};
pub use graft::graft;
pub use hunks::{Hunk, hunks};
pub use item::TestItem;
pub use project::FileChange;
pub use role::{Role, role};
pub use stubs::stubs;
