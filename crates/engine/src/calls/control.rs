//! How a run is told to stop: by a signal in this process, or by `ralph stop` in another.

use crate::{
    Result,
    journal::{Recorder, Request},
    model::{Ending, Event, Outcome, feedback::FeedbackEvent},
};
use ralph_exec::Cancel;
use std::{
    sync::{Arc, OnceLock},
    thread,
    time::Duration,
};

/// How soon a request from another process is noticed.
const LOOK_EVERY: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub struct Control {
    /// Ends the programs in flight.
    now: Cancel,
    /// Ends waits and keeps new attempts from starting.
    soon: Cancel,
    signal: Arc<OnceLock<Outcome>>,
}

impl Default for Control {
    fn default() -> Self {
        let now = Cancel::default();
        Self { soon: now.child(), now, signal: Arc::default() }
    }
}

impl Control {
    /// Ends what is in flight, and then the run, cleanly.
    pub fn interrupt(&self, outcome: Outcome) {
        self.signal.get_or_init(|| outcome);
        self.now.cancel();
    }

    /// One that follows this, and can be ended by itself with [`Self::abort`].
    pub(crate) fn child(&self) -> Self {
        Self { now: self.now.child(), soon: self.soon.child(), signal: self.signal.clone() }
    }

    pub(crate) fn abort(&self) {
        self.now.cancel();
        self.soon.cancel();
    }

    /// The token for every program that the run starts.
    pub fn cancel(&self) -> Cancel {
        self.now.clone()
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.soon.is_cancelled()
    }

    /// Fails if the run was told to stop now.
    pub(crate) fn go_on(&self) -> Result<(), Ending> {
        if self.now.is_cancelled() { Err(self.ending()) } else { Ok(()) }
    }

    /// Sleeps, unless the run is told to stop.
    pub(crate) fn sleep(&self, time: Duration) -> Result<(), Ending> {
        if self.soon.sleep(time) { Err(self.ending()) } else { Ok(()) }
    }

    /// Why the run was told to stop.
    pub fn ending(&self) -> Ending {
        match self.signal.get() {
            Some(&outcome) => Ending::new(outcome, "interrupted"),
            None => Ending::new(Outcome::Paused, "stopped by `ralph stop`"),
        }
    }

    /// Acts on the requests that need not wait for the attempt in flight: to stop, and answers to other tasks.
    pub(crate) fn heed(&self, recorder: &Recorder) -> Result<()> {
        for (seq, request) in recorder.requests()? {
            match request {
                Request::Stop { now } => (if now { &self.now } else { &self.soon }).cancel(),
                Request::Feedback {
                    event: event @ (FeedbackEvent::Answered { .. } | FeedbackEvent::Accepted { .. }),
                } => {
                    recorder.record(Event::Feedback(event))?;
                }
                _ => continue,
            }
            recorder.dismiss(seq)?;
        }
        Ok(())
    }

    /// Runs `work` while another thread heeds `ralph stop`.
    pub(crate) fn attend<T>(&self, recorder: &Recorder, work: impl FnOnce() -> T) -> T {
        let done = Cancel::default();
        recorder.note_alive();
        thread::scope(|scope| {
            let _done = done.on_drop();
            scope.spawn(|| {
                while !done.sleep(LOOK_EVERY) {
                    // A journal that cannot be read fails the loop's own next step, which reports it.
                    self.heed(recorder).ok();
                    recorder.note_alive();
                }
            });
            work()
        })
    }
}
