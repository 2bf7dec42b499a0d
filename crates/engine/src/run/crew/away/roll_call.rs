//! Who is there to take work, and telling the user once when nobody is or the server is gone.

use super::{Link, lock};
use crate::{Error, Result, calls::Control, model::Ending, text};
use std::time::{Duration, Instant};

/// Workers that were started along with the loop get this long to appear.
const AT_THE_START: Duration = Duration::from_secs(10);
const ASK_EVERY: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct RollCall {
    pub present: Vec<String>,
    /// Those of other versions, each with its own.
    strangers: Vec<String>,
    asked: Option<Instant>,
    empty_since: Option<Instant>,
    unreachable_since: Option<Instant>,
    told_of_a_wait: bool,
}

impl Link {
    /// With no worker to be had, a run that has `need` of one stops while the user is still at the keyboard.
    pub fn await_workers(&self, control: &Control, need: bool) -> Result<(), Ending> {
        let (began, roll) = (Instant::now(), &mut *lock(&self.roll_call));
        self.call_roll(roll)?;
        if roll.present.is_empty() && need {
            self.recorder.notice(format!("Waiting for a worker on the queue {}.", self.depot.queue))?;
        }
        while roll.present.is_empty() && need {
            if began.elapsed() > AT_THE_START {
                return Err(self.nobody(roll).into());
            }
            control.sleep(Duration::from_millis(250))?;
            self.call_roll(roll)?;
        }
        if !roll.strangers.is_empty() {
            let strangers = text::some_of(&roll.strangers);
            self.recorder.warn(format!("Workers of another version of Ralph get no work: {strangers}."))?;
        }
        Ok(())
    }

    fn call_roll(&self, roll: &mut RollCall) -> Result<()> {
        roll.asked = Some(Instant::now());
        let peers = self.fleet.workers()?;
        roll.present = peers.iter().filter(|peer| peer.other_version.is_none()).map(|peer| peer.name.clone()).collect();
        roll.strangers = peers
            .iter()
            .filter_map(|peer| Some(format!("{} runs {}", peer.name, peer.other_version.as_ref()?)))
            .collect();
        Ok(())
    }

    fn nobody(&self, roll: &RollCall) -> Error {
        let (queue, address, version) = (&self.depot.queue, &self.address, env!("CARGO_PKG_VERSION"));
        match text::some_of(&roll.strangers) {
            none if none.is_empty() => Error::new(
                format!("no worker serves the queue {queue} at {address}"),
                format!("Run `ralph worker --temporal {address}` in a clone of this repository. It prints its queue."),
            ),
            strangers => Error::new(
                format!("the workers on the queue {queue} are of another version: {strangers}, and this is {version}"),
                "Install the same version of Ralph on every machine.",
            ),
        }
    }

    /// An attempt has been silent for a while. That is no fault, unless every worker is gone.
    pub(super) fn look_into_silence(&self, taken: bool) -> Result<()> {
        // Another attempt's thread is asking already.
        let Ok(mut roll) = self.roll_call.try_lock() else { return Ok(()) };
        let is_recent = roll.asked.is_some_and(|asked| asked.elapsed() < ASK_EVERY);
        // A server that is gone is reported by those who follow the attempts.
        if is_recent || roll.unreachable_since.is_some() || self.call_roll(&mut roll).is_err() {
            return Ok(());
        }
        if !roll.present.is_empty() {
            roll.empty_since = None;
            if !taken && !std::mem::replace(&mut roll.told_of_a_wait, true) {
                let workers = text::some_of(&roll.present);
                return self.recorder.notice(format!("Attempts wait for a free worker. Lately seen: {workers}."));
            }
            return Ok(());
        }
        let nobody = self.nobody(&roll);
        self.endure(&mut roll.empty_since, nobody)
    }

    pub(super) fn lose_server(&self, why: &str) -> Result<()> {
        let gone = Error::new(
            format!("cannot reach Temporal at {}: {why}", self.address),
            "Resume when it is back, and what the workers finished meanwhile is collected.",
        );
        self.endure(&mut lock(&self.roll_call).unreachable_since, gone)
    }

    pub(super) fn find_server(&self) -> Result<()> {
        let mut roll = lock(&self.roll_call);
        if roll.unreachable_since.take().is_none() {
            return Ok(());
        }
        // Its workers need a moment to find it again.
        roll.asked = Some(Instant::now());
        self.recorder.notice("Temporal is back.")
    }

    /// Warns of `trouble` when it begins, and fails with it once it has lasted for `--retry-for`.
    fn endure(&self, since: &mut Option<Instant>, trouble: Error) -> Result<()> {
        if since.is_none() {
            self.recorder.warn(format!("{trouble}. Waiting for up to {}.", text::duration(self.patience)))?;
        }
        if since.get_or_insert_with(Instant::now).elapsed() >= self.patience { Err(trouble) } else { Ok(()) }
    }
}
