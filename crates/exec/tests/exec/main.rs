//! Real processes and real sandboxes, with no set-up call first.

mod beside;
mod crash;
mod denials;
mod jobs;
mod namespaces;
mod network;
mod output;
mod sandbox;
mod secrets;
mod skip;
mod support;
