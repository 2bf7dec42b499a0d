//! A supervised program that runs beside its owner, such as a server.

use std::io::PipeWriter;
use std::sync::{Arc, Mutex, PoisonError};

use super::supervise::supervise_reading;
use super::supervisor::Supervisor;
use crate::{Error, Excerpt, Flow, Job, Secrets};

/// A job that runs as under [`Job::run`], on a thread. Dropping it ends the job and all that it started.
#[derive(Debug)]
pub struct Service {
    output: Arc<Mutex<Excerpt>>,
    secrets: Secrets,
    supervisor: Supervisor,
    ended: Option<String>,
    /// The input is kept open, because many development servers exit when it ends.
    _input: PipeWriter,
}

impl Service {
    /// Starts `job`, whose `stdin` is not used. If it cannot start, [`Self::ended`] says so.
    pub fn start(job: Job) -> Result<Self, Error> {
        let secrets = job.place.secrets.clone();
        let output = Arc::new(Mutex::new(Excerpt::new(1000, 2000)));
        let heard = output.clone();
        let (supervisor, _input) = Supervisor::start(job, move |job, input| {
            let ended = supervise_reading(job, Some(input), &mut |_, bytes| {
                heard.lock().unwrap_or_else(PoisonError::into_inner).push(bytes);
                Flow::Continue
            });
            ended.map_or_else(|error| format!("could not be started: {error}"), |ended| ended.to_string())
        })?;
        Ok(Self { output, secrets, supervisor, ended: None, _input })
    }

    /// The start and the end of what it has printed so far, masked.
    pub fn output(&self) -> String {
        self.output.lock().unwrap_or_else(PoisonError::into_inner).masked(&self.secrets).trim().to_owned()
    }

    /// A phrase for how it ended, once it has.
    pub fn ended(&mut self) -> Option<String> {
        if self.supervisor.has_news() {
            self.ended = Some(self.supervisor.end());
        }
        self.ended.clone()
    }
}
