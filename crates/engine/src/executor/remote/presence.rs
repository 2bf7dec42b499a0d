//! Who is there to take work, and telling the user once when nobody is or the server is gone.

use crate::{
    Error, Result,
    calls::{Control, fleet::Fleet},
    executor::lock,
    journal::Recorder,
    model::Ending,
    text,
};
use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

/// Workers that were started along with the loop get this long to appear.
const AT_THE_START: Duration = Duration::from_secs(10);
const ASK_EVERY: Duration = Duration::from_secs(10);

pub(super) struct Presence {
    fleet: Arc<dyn Fleet>,
    recorder: Arc<Recorder>,
    address: String,
    queue: String,
    retry_for: Duration,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    present: Vec<String>,
    /// The workers that run another version of Ralph, each with that version.
    other_versions: Vec<String>,
    asked: Option<Instant>,
    empty_since: Option<Instant>,
    unreachable_since: Option<Instant>,
    told_of_a_wait: bool,
}

impl Presence {
    pub fn new(
        fleet: &Arc<dyn Fleet>,
        recorder: &Arc<Recorder>,
        address: &str,
        queue: &str,
        retry_for: Duration,
    ) -> Self {
        let (fleet, recorder, address, queue) = (fleet.clone(), recorder.clone(), address.to_owned(), queue.to_owned());
        Self { fleet, recorder, address, queue, retry_for, seen: Mutex::default() }
    }

    pub fn describe(&self) -> String {
        let workers = text::some_of(&lock(&self.seen).present);
        format!(
            "{}; the queue {} at {}",
            if workers.is_empty() { "none yet" } else { &workers },
            self.queue,
            self.address
        )
    }

    /// With no worker to be had, a run that has `need` of one stops while the user is still at the keyboard.
    pub fn await_workers(&self, control: &Control, need: bool) -> Result<(), Ending> {
        let (began, seen) = (Instant::now(), &mut *lock(&self.seen));
        self.list_workers(seen)?;
        if seen.present.is_empty() && need {
            self.recorder.notice(format!("Waiting for a worker on the queue {}.", self.queue))?;
        }
        while seen.present.is_empty() && need {
            if began.elapsed() > AT_THE_START {
                return Err(self.nobody(seen).into());
            }
            control.sleep(Duration::from_millis(250))?;
            self.list_workers(seen)?;
        }
        if !seen.other_versions.is_empty() {
            let other_versions = text::some_of(&seen.other_versions);
            self.recorder.warn(format!("Workers of another version of Ralph get no work: {other_versions}."))?;
        }
        Ok(())
    }

    fn list_workers(&self, seen: &mut Seen) -> Result<()> {
        seen.asked = Some(Instant::now());
        let peers = self.fleet.workers()?;
        seen.present = peers.iter().filter(|peer| peer.other_version.is_none()).map(|peer| peer.name.clone()).collect();
        seen.other_versions = peers
            .iter()
            .filter_map(|peer| Some(format!("{} runs {}", peer.name, peer.other_version.as_ref()?)))
            .collect();
        Ok(())
    }

    fn nobody(&self, seen: &Seen) -> Error {
        let (queue, address, version) = (&self.queue, &self.address, env!("CARGO_PKG_VERSION"));
        match text::some_of(&seen.other_versions) {
            none if none.is_empty() => Error::new(
                format!("no worker serves the queue {queue} at {address}"),
                format!("Run `ralph worker --temporal {address}` in a clone of this repository. It prints its queue."),
            ),
            other_versions => Error::new(
                format!(
                    "the workers on the queue {queue} are of another version: {other_versions}, and this is {version}"
                ),
                "Install the same version of Ralph on every machine.",
            ),
        }
    }

    /// An attempt has been silent for a while. That is no fault, unless every worker is gone.
    pub fn look_into_silence(&self, taken: bool) -> Result<()> {
        // Another attempt's thread is asking already.
        let Ok(mut seen) = self.seen.try_lock() else { return Ok(()) };
        let is_recent = seen.asked.is_some_and(|asked| asked.elapsed() < ASK_EVERY);
        // A server that is gone is reported by those who follow the attempts.
        if is_recent || seen.unreachable_since.is_some() || self.list_workers(&mut seen).is_err() {
            return Ok(());
        }
        if !seen.present.is_empty() {
            seen.empty_since = None;
            if !taken && !std::mem::replace(&mut seen.told_of_a_wait, true) {
                let workers = text::some_of(&seen.present);
                return self.recorder.notice(format!("Attempts wait for a free worker. Lately seen: {workers}."));
            }
            return Ok(());
        }
        let nobody = self.nobody(&seen);
        self.wait_out(&mut seen.empty_since, nobody)
    }

    pub fn lose_server(&self, why: &str) -> Result<()> {
        let gone = Error::new(
            format!("cannot reach Temporal at {}: {why}", self.address),
            "Resume when it is back, and what the workers finished meanwhile is collected.",
        );
        self.wait_out(&mut lock(&self.seen).unreachable_since, gone)
    }

    pub fn find_server(&self) -> Result<()> {
        let mut seen = lock(&self.seen);
        if seen.unreachable_since.take().is_none() {
            return Ok(());
        }
        // Its workers need a moment to find it again.
        seen.asked = Some(Instant::now());
        self.recorder.notice("Temporal is back.")
    }

    /// Warns of `trouble` when it begins, and fails with it once it has lasted for `--retry-for`.
    fn wait_out(&self, since: &mut Option<Instant>, trouble: Error) -> Result<()> {
        if since.is_none() {
            self.recorder.warn(format!("{trouble}. Waiting for up to {}.", text::duration(self.retry_for)))?;
        }
        if since.get_or_insert_with(Instant::now).elapsed() >= self.retry_for { Err(trouble) } else { Ok(()) }
    }
}
