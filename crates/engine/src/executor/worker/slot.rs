//! One of a worker's jobs: it fetches an order, makes the attempt as any job does, and pushes what came of it.

use super::{Try, Worker, lock, outbox::Outbox};
use crate::{
    Error, Result,
    calls::{Control, Host, fleet::Report},
    executor::{
        job::Job,
        job_setup::{self, JobSetup},
        remote::{
            messages::{ATTACHMENTS, Order, Return},
            transport::{Transport, with_retries},
        },
    },
    git::Repo,
    journal::{Recorder, Store, View},
    model::{
        Ending, Entry, Event, State,
        jobs::{JobEvent, Kept, Resume, Yield},
    },
    text,
    workspace::{self, Workspace},
};
use fs_err as fs;
use jiff::Timestamp;
use ralph_exec::Cancel;
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    thread,
    time::{Duration, Instant},
};
use walkdir::WalkDir;

const LOOK_EVERY: Duration = Duration::from_millis(100);
const REST_WITHOUT_REMOTE: Duration = Duration::from_secs(30);
/// An attempt that would wait longer for a usage limit is better off with another worker.
const LONGEST_WAIT: Duration = Duration::from_mins(10);
/// Forges refuse a push with a file of 100 MB, and the work would be refused with it.
const LARGEST_ATTACHMENT: u64 = 90 << 20;

pub(super) struct Slot {
    number: u32,
    recorder: Recorder,
    job: Arc<Recorder>,
    outbox: Arc<Mutex<Outbox>>,
    /// It ends this job alone, and only once.
    control: Control,
    /// The job, and a digest of what it was set up for. Its worktree stays warm while orders agree with that.
    warm: Option<(String, Job)>,
}

impl Slot {
    /// `None` if another process has this number.
    pub fn open(clone: &Repo, number: u32, host: &Host) -> Result<Option<Self>> {
        let outbox = Arc::new(Mutex::new(Outbox::default()));
        let (gather, show) = (outbox.clone(), host.view.clone());
        let view: View = Arc::new(move |entry: &Entry, state: &State| {
            lock(&gather).add(&entry.event);
            show(entry, state);
        });
        let Some(recorder) = Recorder::for_worker(&Store::of(clone), &clone.root, number, view)? else {
            return Ok(None);
        };
        let job = Arc::new(recorder.for_job(number));
        // After a crash this puts git's files back. The worktree is thrown away, so its own state does not matter.
        Workspace::recover(&job, &host.env, false).ok();
        job_setup::remove_worktrees(&recorder.dir, &recorder.of.checkout, &host.env)?;
        Ok(Some(Self { number, recorder, job, outbox, control: host.control.child(), warm: None }))
    }

    pub fn dir(&self) -> &Path {
        &self.recorder.dir
    }

    /// What it last fetched stays here, so that the next fetch brings only what is new.
    fn fetched_refs(&self) -> String {
        format!("refs/ralph/worker/job-{}", self.number)
    }

    pub fn close(&mut self, worker: &Worker) -> Result<()> {
        self.warm = None;
        job_setup::remove_worktrees(&self.recorder.dir, &self.recorder.of.checkout, &worker.host.env)?;
        worker.transport.forget(&self.fetched_refs())
    }

    pub fn serve(&mut self, worker: &Worker, this: &Try) -> Result<String> {
        if self.control.go_on().is_err() {
            (self.control, self.warm) = (worker.host.control.child(), None);
        }
        *lock(&self.outbox) = Outbox::default();
        self.job.assume(State::default());
        let (outbox, control, job, done) =
            (self.outbox.clone(), self.control.clone(), self.job.clone(), Cancel::default());
        let from = text::digest([format!("{} {}", worker.settings.name, jiff::Timestamp::now())]);
        let send = |reports: Vec<Vec<Event>>| {
            reports.into_iter().for_each(|events| (this.report)(Report { from: from.clone(), events }));
        };
        let mut gave_way = false;
        let served = thread::scope(|scope| {
            let attempt = scope.spawn(|| {
                let _done = done.on_drop();
                self.fetch_and_try(worker, this, &from)
            });
            while !done.sleep(LOOK_EVERY) {
                send(lock(&outbox).due(Instant::now()));
                job.note_alive();
                let limited = job.state(|state| state.waiting.as_ref().map(|(until, _)| *until));
                let too_long = limited.filter(|&until| until > Timestamp::now() + LONGEST_WAIT);
                too_long.into_iter().for_each(|until| worker.rest_until(until));
                gave_way |= too_long.is_some();
                if gave_way || (this.is_called_off)() {
                    control.abort();
                }
            }
            attempt.join().unwrap_or_else(|_| Err(Error::new("its job crashed", "This is a bug: please report it.")))
        });
        if let Err(error) = &served {
            job.warn(format!("{} could not serve {}: {error}. {}", worker.settings.name, this.ticket.id, error.hint))?;
        }
        send(lock(&outbox).rest());
        let at_its_limit = || Error::new("its agent is at a usage limit", "It takes work again when that ends.");
        served.and_then(|commit| if gave_way { Err(at_its_limit()) } else { Ok(commit) })
    }

    fn fetch_and_try(&mut self, worker: &Worker, this: &Try, from: &str) -> Result<String> {
        let (transport, ticket) = (&worker.transport, this.ticket);
        let fetch = || worker.restore_git(&self.job).and_then(|_| transport.fetch(&ticket.id, &self.fetched_refs()));
        let refs = with_retries(&self.job, &self.control, Duration::ZERO, fetch)
            .inspect_err(|_| worker.rest_until(Timestamp::now() + REST_WITHOUT_REMOTE))?;
        // Nothing is job on the server's word alone: the order has to be in the repository that this worker serves.
        if refs.get("order") != Some(&ticket.order) {
            return Err(Error::new(
                format!("the order {} is not on its remote {}", ticket.id, transport.remote),
                "If two repositories share the queue's name, give each its own --task-queue.",
            ));
        }
        let mut order: Order = transport.read(&ticket.order)?;
        if let Some(finished) = take_over(transport, &refs, &mut order)? {
            return Ok(finished);
        }

        let (iteration, retry_for) = (order.attempt.iteration, order.state.settings().limits.retry_for);
        let ending = self.attempt(worker, order, this.number).err();
        if ending.is_some() {
            self.warm = None;
        }
        let flight = self.job.state(|state| state.jobs.flights.get(&iteration).cloned());
        let (worked, result) = flight.map_or((false, None), |flight| (flight.worked, flight.result));
        let result = result.unwrap_or(Yield { iteration, ..Yield::default() });
        let (work, attachments) = (result.work.clone(), self.gather_attachments()?);
        let (name, from, calls) = (worker.settings.name.clone(), from.to_owned(), lock(&self.outbox).calls.clone());
        let returned =
            Return { worker: name, from, calls, result, worked, ending, has_attachments: attachments.is_some() };
        worker.restore_git(&self.job)?;
        let parents = Vec::from_iter(work.iter().map(|work| work.commit.as_str()));
        let commit = transport.commit(&returned, attachments.as_deref(), &parents, self.dir())?;

        let folder = Transport::refs_of(&ticket.id);
        let push = [
            // Once the loop has cleared the order away, a late try leaves nothing behind.
            format!("--force-with-lease={folder}/order:{}", ticket.order),
            "--atomic".to_owned(),
            format!("{}:{folder}/order", ticket.order),
            format!("+{commit}:{folder}/try-{:03}", this.number),
        ];
        with_retries(&self.job, &self.control, retry_for, || transport.push(&push))?;
        // The work is safe on the remote, so a ref that stays is only untidy.
        work.iter().for_each(|work| drop(transport.repo.git.ask(&["update-ref", "-d", &work.saved])));
        Ok(commit)
    }

    fn attempt(&mut self, worker: &Worker, order: Order, tries: u32) -> Result<(), Ending> {
        let Order { mut attempt, tip, mut state, project, plan, rules } = order;
        let adapted = worker.adapt(&mut state.start.settings, &mut attempt);
        let settings = state.settings().clone();
        self.job.assume(state);
        let name = worker.settings.name.clone();
        self.job.record(Event::Job(JobEvent::Taken { iteration: attempt.iteration, worker: name, tries }))?;
        adapted?;

        // A job would put back git's files as they were when it was set up.
        let edition = lock(&worker.guard).0.edition;
        let plan = settings.plan_hints().parse(&project.own.plan, &plan)?;
        let made_with =
            text::digest([serde_json::to_vec(&(&settings, &project, &rules, edition)).map_err(std::io::Error::from)?]);
        let mut warm = self.warm.take().filter(|(made_for, _)| *made_for == made_with);
        let (_, job) = loop {
            if let Some(warm) = warm {
                break self.warm.insert(warm);
            }
            let (host, checkout) =
                (&Host { control: self.control.clone(), ..worker.host.clone() }, &worker.transport.repo);
            let setup = JobSetup {
                host,
                checkout,
                settings: &settings,
                project: &project,
                plan: &plan,
                rules: &rules,
                budget: None,
            };
            let worktree = {
                let _turn = lock(&worker.worktrees);
                job_setup::remove_worktrees(&self.recorder.dir, &self.recorder.of.checkout, &host.env)?;
                setup.add_worktree(self.job.clone(), &tip)?
            };
            let job = setup.fill(worktree)?;
            // The new job may have pinned what another's agent planted meanwhile.
            warm = (!worker.restore_git(&self.job)?).then(|| (made_with.clone(), job));
        };
        job.attempt(&attempt, &tip, plan)
    }

    /// Moves the job's transcripts and the like into one folder, if it has any.
    fn gather_attachments(&self) -> Result<Option<PathBuf>> {
        let folder = self.dir().join("evidence");
        workspace::remove(&folder)?;
        let files = ATTACHMENTS.iter().flat_map(|name| WalkDir::new(self.job.dir.join(name))).flatten();
        for file in files.filter(|entry| entry.file_type().is_file()).collect::<Vec<_>>() {
            let is_too_large = file.path().metadata()?.len() > LARGEST_ATTACHMENT;
            let home = if is_too_large { &self.dir().join("too-large") } else { &folder };
            let to = home.join(file.path().strip_prefix(&self.job.dir).unwrap_or(file.path()));
            fs::create_dir_all(to.parent().unwrap_or(home))?;
            fs::rename(file.path(), &to)?;
            if is_too_large {
                self.job.warn(format!("A file is too large to send, and stays on the worker: {}", to.display()))?;
            }
        }
        ATTACHMENTS.iter().try_for_each(|name| workspace::remove(&self.job.dir.join(name)))?;
        Ok(folder.exists().then_some(folder))
    }
}

/// An earlier try may have outlived its hold on the attempt, as when the server was down. What it finished is returned
/// and not paid for again, and what it left unfinished is carried on from.
fn take_over(transport: &Transport, refs: &BTreeMap<String, String>, order: &mut Order) -> Result<Option<String>> {
    for (_, commit) in refs.iter().filter(|(name, _)| name.starts_with("try-")) {
        let Return { result, worked, ending, .. } = transport.read(commit)?;
        if ending.is_none() {
            return Ok(Some(commit.clone()));
        }
        let Some(work) = result.work else { continue };
        let kept = Kept { work, next: if worked { Resume::Gate } else { Resume::CarryOn }, restored: Vec::new() };
        order.state.jobs.kept.extend(order.attempt.tasks.iter().map(|task| (task.clone(), kept.clone())));
    }
    Ok(None)
}
