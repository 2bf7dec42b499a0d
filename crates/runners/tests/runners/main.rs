//! The real runners, on small projects. `scripts/test-runners` installs them.

mod go;
mod javascript;
mod junit;
mod project;
mod python;
mod rust;
mod setup;
mod suites;
