//! The threads of the jobs that are busy.

use crate::{Error, Result, model::Ending};
use std::{
    collections::BTreeMap,
    sync::mpsc::{self, Receiver, Sender},
    thread::{self, JoinHandle},
    time::Duration,
};

/// What a thread gives back, and whether it could finish.
type Ended<T> = (T, Result<(), Ending>);

pub(super) struct Threads<T> {
    busy: BTreeMap<u32, JoinHandle<Ended<T>>>,
    ended: (Sender<u32>, Receiver<u32>),
    /// Why the first that could not finish did not.
    pub trouble: Option<Ending>,
}

/// Says that a job's thread is ending, even if it panics.
struct EndNotice(u32, Sender<u32>);

impl Drop for EndNotice {
    fn drop(&mut self) {
        self.1.send(self.0).ok();
    }
}

impl<T: Send + 'static> Threads<T> {
    pub fn new() -> Self {
        Self { busy: BTreeMap::new(), ended: mpsc::channel(), trouble: None }
    }

    pub fn count(&self) -> usize {
        self.busy.len()
    }

    pub fn is_busy(&self, job: u32) -> bool {
        self.busy.contains_key(&job)
    }

    pub fn spawn(&mut self, job: u32, work: impl FnOnce() -> Ended<T> + Send + 'static) {
        let notice = EndNotice(job, self.ended.0.clone());
        let thread = thread::spawn(move || {
            let _notice = notice;
            work()
        });
        self.busy.insert(job, thread);
    }

    /// Joins the threads that have ended, waiting up to `timeout` for the first.
    pub fn join_ended(&mut self, timeout: Duration) -> Result<Vec<(u32, T)>> {
        let (first, mut joined) = (self.ended.1.recv_timeout(timeout).ok(), Vec::new());
        for job in first.into_iter().chain(self.ended.1.try_iter()) {
            let Some(thread) = self.busy.remove(&job) else { continue };
            let crashed = |_| Error::new(format!("job {job} crashed"), "This is a bug: please report it.");
            let (returned, result) = thread.join().map_err(crashed)?;
            joined.push((job, returned));
            self.trouble = self.trouble.take().or(result.err());
        }
        Ok(joined)
    }
}
