//! A supervised program that is talked to, a line at a time.

use std::io::Write;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use super::supervise::supervise_reading;
use super::supervisor::Supervisor;
use crate::{Error, Excerpt, Flow, Job, Lines, Stream};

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
}

impl Dialogue {
    /// Starts `job`, whose `stdin` is not used. If it cannot start, [`Self::hear`] says so.
    pub fn start(job: Job) -> Result<Self, Error> {
        let ((said, to_write), (tell, heard)) = (mpsc::channel::<String>(), mpsc::sync_channel(UNHEARD_LINES));
        let (supervisor, mut writer) = Supervisor::start(job, move |job, input| {
            let (mut lines, mut stderr) = (Lines::new(LINE_LIMIT), Excerpt::new(500, 1000));
            let ended = supervise_reading(job, Some(input), &mut |stream, bytes| {
                match stream {
                    Stream::Stdout => lines.push(bytes, &mut |line| drop(tell.send(line.to_owned()))),
                    Stream::Stderr => stderr.push(bytes),
                }
                Flow::Continue
            });
            match (ended, stderr.masked(&job.place.secrets).trim()) {
                (Ok(ended), "") => ended.to_string(),
                (Ok(ended), words) => format!("{ended}: {words}"),
                (Err(error), _) => format!("could not be started: {error}"),
            }
        })?;
        // A program that does not read must not hold up the one that talks to it.
        thread::spawn(move || to_write.iter().try_for_each(|line| writer.write_all(line.as_bytes())));
        Ok(Self { heard, supervisor, said })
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
}
