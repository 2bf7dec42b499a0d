//! Starting programs, and making sure that they end.
//!
//! Two things hold a job's processes. Its [`keeper`] is their ancestor and ends them when the job or Ralph ends. Its
//! [`tag`] finds them when the keeper was killed too.

mod background;
mod collect;
mod dialogue;
mod invocation;
mod keeper;
mod ledger;
#[cfg(target_os = "linux")]
mod light_keeper;
mod others;
mod pipes;
mod service;
#[cfg(target_os = "linux")]
mod spawn;
mod supervise;
mod supervisor;
mod sys;
mod tag;

pub use background::{KeepAwake, detach};
pub(crate) use collect::collect;
pub use dialogue::Dialogue;
pub(crate) use invocation::Invocation;
pub use ledger::end_orphans;
pub use others::{Running, has_input, is_open, running, wait_until_unread};
pub use service::Service;
pub(crate) use supervise::supervise;
pub use sys::{has_terminal, ignores_hangup};

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use crate::Ended;

/// The time between SIGTERM and SIGKILL, which is enough for git to remove its locks.
const TERM_GRACE: Duration = Duration::from_secs(1);
/// How long killed processes may take to go. One that is stuck in the kernel or runs under `sudo` never does.
const KILL_TIMEOUT: Duration = Duration::from_secs(5);

fn ended(status: ExitStatus) -> Ended {
    status.code().map_or_else(|| Ended::Signalled(status.signal().unwrap_or(0)), Ended::Exited)
}

/// A limit too far off to represent is no limit.
fn deadline(limit: Option<Duration>) -> Option<Instant> {
    Instant::now().checked_add(limit?)
}
