//! One module for each command, or for a few that belong together.

pub mod browser;
pub mod demo;
pub mod dry_run;
pub mod feedback;
pub mod goal;
pub mod hosted;
pub mod log;
pub mod manage;
pub mod manual;
pub mod notes;
pub mod onboarding;
pub mod report;
pub mod review;
pub mod run;
pub mod show;
pub mod status;
pub mod tasks;
pub mod variants;
pub mod verify;
pub mod watch;
pub mod work;
pub mod worker;

/// The exit code, or why the command could not do its work.
pub type Exit = Result<u8, ralph_engine::Ending>;
