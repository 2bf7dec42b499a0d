//! Agents against the outside world as scripts: programs, recorded streams and model servers.
#![allow(clippy::unwrap_used)]

mod acp;
mod api;
mod api_errors;
mod catalog;
mod cli_events;
mod cli_launch;
mod command;
mod logins;
mod project;
mod replay;
mod rules;
mod server;
#[path = "../../../exec/tests/exec/skip.rs"]
mod skip;
mod tools;
