//! A loop's way to its workers. The threads that follow the attempts share it.

use super::{
    messages::Order,
    presence::Presence,
    still_out,
    transport::{Transport, with_retries},
};
use crate::{
    Result,
    calls::{
        Control, Host,
        fleet::{self, Fleet, Ticket},
    },
    executor::lock,
    git::Repo,
    journal::Recorder,
    model::{
        Cluster, Event,
        jobs::{Flight, JobEvent},
    },
    text,
};
use fs_err as fs;
use std::{
    mem,
    sync::{Arc, Mutex},
    time::Duration,
};

pub(super) struct Link {
    pub fleet: Arc<dyn Fleet>,
    pub transport: Transport,
    pub presence: Presence,
    pub recorder: Arc<Recorder>,
    pub retry_for: Duration,
    worker_timeout: Option<Duration>,
    /// The loop's name on the remote and on the server, where other loops may have its own name.
    name: String,
    /// Refs on the remote that the next push deletes. Until then they spare it from sending their history again.
    spent: Mutex<Vec<String>>,
}

impl Link {
    /// Makes sure of the remote and the server.
    pub fn open(
        cluster: &Cluster,
        retry_for: Duration,
        recorder: &Arc<Recorder>,
        repo: &Repo,
        host: &Host,
    ) -> Result<Self> {
        let connect = host.fleet.ok_or_else(fleet::not_built)?;
        let transport = Transport::open(repo, cluster)?;
        transport.check_history()?;
        let (fleet, recorder) = (connect(&cluster.address, &transport.queue, &host.env)?, recorder.clone());
        let presence = Presence::new(&fleet, &recorder, &cluster.address, &transport.queue, retry_for);
        Ok(Self {
            fleet,
            transport,
            presence,
            name: shared_name(&recorder)?,
            recorder,
            retry_for,
            worker_timeout: cluster.worker_timeout,
            spent: Mutex::default(),
        })
    }

    pub fn ticket(&self, iteration: u32, order: String) -> Ticket {
        Ticket { id: format!("{}/{iteration}", self.name), order, worker_timeout: self.worker_timeout }
    }

    /// Puts the order on the remote. Once that is on record, the attempt outlives this process.
    pub fn post(&self, job: &Recorder, order: &Order, control: &Control) -> Result<()> {
        let kept = order.state.jobs.kept.values().map(|kept| kept.work.commit.as_str()).take(1);
        let parents: Vec<&str> = [order.tip.commit.as_str()].into_iter().chain(kept).collect();
        let ticket = self.ticket(order.attempt.iteration, self.transport.commit(order, None, &parents, &job.dir)?);
        let mut refspecs = vec![format!("+{}:{}/order", ticket.order, Transport::refs_of(&ticket.id))];
        refspecs.extend(mem::take(&mut *lock(&self.spent)).iter().map(|name| format!(":{name}")));
        with_retries(&self.recorder, control, self.retry_for, || self.transport.push(&refspecs))?;
        job.record(Event::Job(JobEvent::Sent { iteration: order.attempt.iteration, order: ticket.order }))
    }

    /// Has the next push delete these refs on the remote.
    pub fn delete_later(&self, refs: impl Iterator<Item = String>) {
        lock(&self.spent).extend(refs);
    }

    /// Deletes the loop's refs on the remote, but for those of attempts that are still out.
    pub fn clear(&self) -> Result<()> {
        let folder = |flight: &Flight| Transport::refs_of(&format!("{}/{}/", self.name, flight.attempt.iteration));
        let out: Vec<String> = still_out(&self.recorder).iter().map(folder).collect();
        let cleared = self.transport.list(&self.name).and_then(|mut refs| {
            refs.retain(|name| !out.iter().any(|folder| name.starts_with(folder)));
            let deletions: Vec<String> = refs.iter().map(|name| format!(":{name}")).collect();
            if deletions.is_empty() { Ok(()) } else { self.transport.push(&deletions) }
        });
        self.transport.forget(&Transport::refs_of(&self.name))?;
        cleared.or_else(|error| {
            self.recorder
                .warn(format!("{} is left on the remote until the next run: {error}", Transport::refs_of(&self.name)))
        })
    }
}

fn shared_name(recorder: &Recorder) -> Result<String> {
    let file = recorder.dir.join("fleet-name");
    if !file.exists() {
        let unique = text::digest([format!("{} {}", file.display(), jiff::Timestamp::now())]);
        crate::workspace::replace(&file, format!("{}-{}", text::slug(&recorder.of.name), &unique[..12]))?;
    }
    Ok(fs::read_to_string(file)?)
}
