//! The crate's public functions, on small projects in each language.

mod changes;
mod code;
mod input;
mod shell;
