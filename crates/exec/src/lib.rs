//! The one place where Ralph starts other programs: supervision and the sandbox.
//!
//! A [`Job`] runs in a [`Place`], which may have a [`Sandbox`]. Calls block, and any number may run on threads at
//! once. [`Excerpt`], [`Lines`] and [`Transcript`] take in their output in bounded memory.
#![warn(missing_docs)]

mod cancel;
mod env;
mod error;
mod job;
mod memory;
mod output;
mod process;
mod sandbox;
mod secrets;

pub use cancel::Cancel;
pub use env::Env;
pub use error::Error;
pub use job::{Ended, Flow, Job, Output, Place, Stream};
pub use memory::{release_program_pages, share_heaps};
pub use output::{Excerpt, Lines, TRANSCRIPT_CAP, Transcript};
pub use process::{
    Dialogue, KeepAwake, Running, Service, detach, end_orphans, has_input, has_terminal, ignores_hangup, is_open,
    running, wait_until_unread,
};
pub use sandbox::{Backend, Denial, Needs, Policy, Sandbox};
pub use secrets::{Masker, Secrets};
