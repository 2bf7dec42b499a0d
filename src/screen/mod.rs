//! What the commands that take the whole terminal are built from.

mod command;
mod pager;
pub mod terminal;
pub mod widgets;

pub use command::command;
pub use pager::{Pager, distance};
