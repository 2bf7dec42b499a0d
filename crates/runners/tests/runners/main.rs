//! The real runners, on small projects. `scripts/test-tools` installs them.

#[macro_use]
#[path = "../../../exec/tests/exec/skip.rs"]
mod skip;

mod go;
mod javascript;
mod junit;
mod project;
mod python;
mod rust;
mod setup;
mod suites;
