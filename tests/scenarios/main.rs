//! The `ralph` binary against scripted agents. Git, SQLite, processes and the sandbox are real.
#![allow(clippy::unwrap_used)]

#[macro_use]
#[path = "../../crates/exec/tests/exec/skip.rs"]
mod skip;

mod forge;
mod pane;
mod support;

mod agents;
mod at_the_keyboard;
mod browser;
mod budgets;
mod cheats;
mod crashes;
mod delivery;
mod evidence;
mod goal;
mod hosted;
mod input_limits;
mod issues;
mod jobs;
mod limits;
mod manual;
mod model;
mod morning;
mod named_loops;
mod no_plan;
mod notify;
mod onboarding;
mod only_edit;
mod real_projects;
mod report;
mod repositories;
mod review;
mod run;
mod sandbox;
mod start;
mod stored;
mod user_files;
mod variants;
mod verify;
mod watch;
