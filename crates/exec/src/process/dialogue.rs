//! A supervised program that is talked to, a line at a time.

use std::io::Write;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Duration;

use super::supervise::supervise_reading;
use super::supervisor::Supervisor;
use crate::{Ended, Error, Excerpt, Flow, Job, Lines, Stream};

/// A longer line is dropped.
const LINE_LIMIT: usize = 8 << 20;
/// Once this many lines are unread, the program is made to wait.
const UNHEARD_LINES: usize = 8;

/// A job that runs as under [`Job::run`], with its input kept open. Dropping it ends the job and all that it started.
#[derive(Debug)]
pub struct Dialogue {
    /// Dropped before the supervisor, which may be waiting to hand over a line.
    heard: Receiver<String>,
    supervisor: Supervisor,
    said: Sender<String>,
    ending: Arc<OnceLock<(Ended, String)>>,
}

impl Dialogue {
    /// Starts `job`, whose `stdin` is not used. If it cannot start, [`Self::hear`] says so.
    pub fn start(job: Job) -> Result<Self, Error> {
        let ((said, to_write), (tell, heard)) = (mpsc::channel::<String>(), mpsc::sync_channel(UNHEARD_LINES));
        let ending = Arc::new(OnceLock::new());
        let noted = ending.clone();
        let (supervisor, mut writer) = Supervisor::start(job, move |job, input| {
            let (mut lines, mut stderr) = (Lines::new(LINE_LIMIT), Excerpt::new(500, 1000));
            let ended = supervise_reading(job, Some(input), &mut |stream, bytes| {
                match stream {
                    Stream::Stdout => lines.push(bytes, &mut |line| drop(tell.send(line.to_owned()))),
                    Stream::Stderr => stderr.push(bytes),
                }
                Flow::Continue
            });
            let stderr = stderr.masked(&job.place.secrets);
            if let Ok(ended) = ended {
                noted.get_or_init(|| (ended, stderr.trim().to_owned()));
            }
            match (ended, stderr.trim()) {
                (Ok(ended), "") => ended.to_string(),
                (Ok(ended), words) => format!("{ended}: {words}"),
                (Err(error), _) => format!("could not be started: {error}"),
            }
        })?;
        // A program that does not read must not hold up the one that talks to it.
        thread::spawn(move || to_write.iter().try_for_each(|line| writer.write_all(line.as_bytes())));
        Ok(Self { heard, supervisor, said, ending })
    }

    /// Sends a line, without waiting for the program to read it.
    pub fn say(&self, line: &str) {
        let _ = self.said.send(format!("{line}\n"));
    }

    /// The next line, or `None` if there is none within `wait`. The error is a phrase for how the program ended.
    pub fn hear(&mut self, wait: Duration) -> Result<Option<String>, String> {
        match self.heard.recv_timeout(wait) {
            Ok(line) => Ok(Some(line)),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => Err(self.supervisor.end()),
        }
    }

    /// How the program ended and the last of its stderr, once [`Self::hear`] has failed. `None` if it never started.
    pub fn ending(&self) -> Option<(Ended, String)> {
        self.ending.get().cloned()
    }
}
