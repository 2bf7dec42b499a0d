//! `--temporal`: jobs whose attempts run on other machines. The queue's checks, and landing, stay on this one.

mod collect;
mod follow;
mod hearing;
mod roll_call;

use super::{Crew, lock};
use crate::{
    Result,
    calls::{Control, Host},
    fleet::{self, Depot, Fleet, Order, Ticket, patiently},
    git::Repo,
    journal::Recorder,
    model::{
        Attempt, Ending, Event, Outcome, Settings,
        jobs::{Flight, JobEvent, Yield},
    },
    run::{Run, policy::Next},
    text,
    workspace::Tip,
};
use fs_err as fs;
use roll_call::RollCall;
use std::{
    mem,
    sync::{Arc, Mutex},
    thread,
    time::Duration,
};

/// A loop's way to its workers. The threads that follow the attempts share it.
pub(in crate::run) struct Link {
    fleet: Arc<dyn Fleet>,
    depot: Depot,
    /// The loop's name on the remote and on the server, where other loops may have its own name.
    name: String,
    address: String,
    recorder: Arc<Recorder>,
    patience: Duration,
    roll_call: Mutex<RollCall>,
    /// Refs on the remote that the next push deletes. Until then they spare it from sending their history again.
    spent: Mutex<Vec<String>>,
}

impl Link {
    /// Makes sure of the remote and the server, if the settings name one.
    pub fn open(
        settings: &Settings,
        recorder: &Arc<Recorder>,
        checkout: &Repo,
        host: &Host,
    ) -> Result<Option<Arc<Self>>> {
        let Some(cluster) = &settings.cluster else { return Ok(None) };
        let connect = host.fleet.ok_or_else(fleet::not_built)?;
        let depot = Depot::open(checkout, cluster)?;
        depot.check_history()?;
        Ok(Some(Arc::new(Self {
            fleet: connect(&cluster.address, &depot.queue, &host.env)?,
            depot,
            name: shared_name(recorder)?,
            address: cluster.address.clone(),
            recorder: recorder.clone(),
            patience: settings.limits.retry_for,
            roll_call: Mutex::default(),
            spent: Mutex::default(),
        })))
    }

    pub fn banner(&self) -> [(String, String); 2] {
        let Depot { remote, queue, .. } = &self.depot;
        let workers = text::some_of(&lock(&self.roll_call).present);
        let workers = if workers.is_empty() { "none yet" } else { &workers };
        [
            ("workers".to_owned(), format!("{workers}; the queue {queue} at {}", self.address)),
            ("remote".to_owned(), format!("code, tasks and transcripts pass through {remote}, under refs/ralph/")),
        ]
    }

    fn ticket(&self, iteration: u32, order: String) -> Ticket {
        Ticket { id: format!("{}/{iteration}", self.name), order }
    }

    /// Puts the order on the remote. Once that is on record, the attempt outlives this process.
    fn post(&self, job: &Recorder, order: &Order, control: &Control) -> Result<()> {
        let kept = order.state.jobs.kept.values().map(|kept| kept.work.commit.as_str()).take(1);
        let parents: Vec<&str> = [order.tip.commit.as_str()].into_iter().chain(kept).collect();
        let ticket = self.ticket(order.attempt.iteration, self.depot.seal(order, None, &parents, &job.dir)?);
        let mut refspecs = vec![format!("+{}:{}/order", ticket.order, Depot::refs_of(&ticket.id))];
        refspecs.extend(mem::take(&mut *lock(&self.spent)).iter().map(|name| format!(":{name}")));
        patiently(&self.recorder, control, self.patience, || self.depot.push(&refspecs))?;
        job.record(Event::Job(JobEvent::Sent { iteration: order.attempt.iteration, order: ticket.order }))
    }

    /// Deletes the loop's refs on the remote, but for those of attempts that are still out.
    pub(super) fn clear(&self) -> Result<()> {
        let folder = |flight: &Flight| Depot::refs_of(&format!("{}/{}/", self.name, flight.attempt.iteration));
        let out: Vec<String> = still_out(&self.recorder).iter().map(folder).collect();
        let cleared = self.depot.list(&self.name).and_then(|mut refs| {
            refs.retain(|name| !out.iter().any(|folder| name.starts_with(folder)));
            let deletions: Vec<String> = refs.iter().map(|name| format!(":{name}")).collect();
            if deletions.is_empty() { Ok(()) } else { self.depot.push(&deletions) }
        });
        self.depot.forget(&Depot::refs_of(&self.name))?;
        cleared.or_else(|error| {
            self.recorder
                .warn(format!("{} is left on the remote until the next run: {error}", Depot::refs_of(&self.name)))
        })
    }
}

fn still_out(recorder: &Recorder) -> Vec<Flight> {
    recorder.state(|state| state.jobs.flights.values().filter(|flight| flight.is_remote()).cloned().collect())
}

/// Does for a loop that was killed what `ralph stop --now` would have: calls its attempts off, and keeps their work.
pub(crate) fn recall(recorder: &Arc<Recorder>, host: &Host) -> Result<(), Ending> {
    let (settings, checkout) = (recorder.state(|state| state.settings().clone()), &recorder.of.checkout);
    let Some(link) = Link::open(&settings, recorder, &Repo::require(checkout, &host.env)?, host)? else {
        return Ok(());
    };
    let (link, control) = (&link, &Control::default());
    control.abort();
    thread::scope(|scope| {
        for Flight { job, attempt, .. } in still_out(recorder) {
            scope.spawn(move || drop(link.follow(&recorder.for_job(job), attempt.iteration, control)));
        }
    });
    link.clear()?;
    let left = || crate::Error::new("some attempts could not be called off", "`ralph log` says why.").into();
    if still_out(recorder).is_empty() { Ok(()) } else { Err(left()) }
}

fn shared_name(recorder: &Recorder) -> Result<String> {
    let file = recorder.dir.join("fleet-name");
    if !file.exists() {
        let unique = text::digest([format!("{} {}", file.display(), jiff::Timestamp::now())]);
        crate::workspace::replace(&file, format!("{}-{}", text::slug(&recorder.of.name), &unique[..12]))?;
    }
    Ok(fs::read_to_string(file)?)
}

impl Run {
    pub(super) fn send_away(&self, crew: &mut Crew, link: Arc<Link>, job: u32, attempt: Attempt, tip: Tip) {
        let (state, project) = (self.session.recorder.state(Clone::clone), self.project.clone());
        let (plan, rules) = (self.plan.text().to_owned(), self.session.rules().clone());
        let order = Order { attempt, tip, state, project, plan, rules }.for_others();
        let (recorder, control) = (self.session.recorder.for_job(job), crew.host.control.clone());
        crew.send_away(job, move || {
            let iteration = order.attempt.iteration;
            if let Err(error) = link.post(&recorder, &order, &control) {
                recorder.record(nothing_came_of(iteration))?;
                return Err(if control.is_stopping() { control.ending() } else { error.into() });
            }
            drop(order);
            link.follow(&recorder, iteration, &control)?.map_or(Ok(()), Err)
        });
    }

    /// What is out already can be collected with no worker.
    pub(in crate::run) fn await_workers(&self, crew: &Crew) -> Result<(), Ending> {
        let need = self.session.recorder.state(|state| {
            state
                .board
                .cards
                .iter()
                .any(|card| card.is_open() && card.held.is_none() && !state.jobs.holds(&card.task.id))
                && !state.jobs.flights.values().any(Flight::is_remote)
        });
        crew.link.as_ref().map_or(Ok(()), |link| link.await_workers(&self.session.control, need))
    }

    /// Takes up the attempts that were out when the last run ended.
    pub(in crate::run) fn rejoin(&self, crew: &mut Crew) -> Result<()> {
        for Flight { job, attempt, .. } in still_out(&self.session.recorder) {
            let (recorder, control) = (self.session.recorder.for_job(job), crew.host.control.clone());
            match crew.link.clone() {
                // What cut such an attempt short was the last run's limit or trouble, and does not end this one.
                Some(link) => {
                    crew.send_away(job, move || link.follow(&recorder, attempt.iteration, &control).map(drop))
                }
                None => recorder.record(nothing_came_of(attempt.iteration))?,
            }
        }
        Ok(())
    }

    /// The agent may be at home only on the workers, and a note on progress is not worth the run.
    pub(super) fn reflect_if_able(&mut self) -> Result<(), Ending> {
        match self.perform(Next::Reflect) {
            Err(ending) if ending.outcome == Outcome::CannotRun => {
                self.session.recorder.notice(format!("No note on progress was written here: {}", ending.reason))?;
                Ok(self.record(Event::NoteReflected { note: None })?)
            }
            reflected => reflected,
        }
    }
}

fn nothing_came_of(iteration: u32) -> Event {
    Event::Job(JobEvent::Finished(Box::new(Yield { iteration, ..Yield::default() })))
}
