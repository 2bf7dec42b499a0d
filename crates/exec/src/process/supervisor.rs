//! The thread that supervises a job beside its owner, with the job's input kept open.

use std::io::{self, PipeWriter};
use std::os::fd::OwnedFd;
use std::thread::{self, JoinHandle};

use crate::{Cancel, Error, Job};

/// Dropping it ends the job and all that it started.
#[derive(Debug)]
pub(super) struct Supervisor {
    thread: Option<JoinHandle<String>>,
    cancel: Cancel,
}

impl Supervisor {
    /// Gives `supervise` the job and the end of its input to read, and returns the end to write.
    pub fn start(
        mut job: Job,
        supervise: impl FnOnce(&Job, OwnedFd) -> String + Send + 'static,
    ) -> Result<(Self, PipeWriter), Error> {
        let (reader, writer) = io::pipe().map_err(Error::io("make pipes"))?;
        let cancel = job.place.cancel.child();
        job.place.cancel = cancel.clone();
        job.stdin.clear();
        let thread = thread::spawn(move || supervise(&job, reader.into()));
        Ok((Self { thread: Some(thread), cancel }, writer))
    }

    /// Whether the job has ended, and [`Self::end`] has yet to say how.
    pub fn has_news(&self) -> bool {
        self.thread.as_ref().is_some_and(JoinHandle::is_finished)
    }

    /// Ends the job, and gives the phrase that `supervise` returned.
    pub fn end(&mut self) -> String {
        self.cancel.cancel();
        self.thread.take().and_then(|thread| thread.join().ok()).unwrap_or_else(|| "has ended".to_owned())
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.end();
    }
}
