//! The one owner of a running loop's state. Every event goes to the journal, then the state, then the view.

use super::checkpoint::Backlog;
use crate::{
    Result,
    journal::{Journal, Lock, Loop, Request, Store},
    model::{Ending, Entry, Event, State, Tally},
};
use jiff::Timestamp;
use std::{
    fs::File,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, SystemTime},
};

/// Is told of each event, and of the state after it.
pub type View = Arc<dyn Fn(&Entry, &State) + Send + Sync>;

pub(crate) struct Recorder {
    pub of: Loop,
    /// The loop's own folder in the store.
    pub dir: PathBuf,
    pub ledger: PathBuf,
    /// The job whose events these are.
    pub job: Option<u32>,
    inner: Arc<Mutex<Inner>>,
    alive: PathBuf,
}

struct Inner {
    /// A worker has none: its events go to the loop that it works for.
    journal: Option<Journal>,
    state: State,
    view: View,
    backlog: Backlog,
    _lock: Lock,
}

impl Recorder {
    /// Takes the loop's lock, ends whatever a crash left running, and replays the loop.
    pub fn open(store: &Store, of: Loop, view: View) -> Result<Self> {
        let lock = store.lock_loop(&of)?;
        let journal = store.journal()?;
        let state = journal.replay(&of)?;
        let (dir, ledger) = (store.loop_dir(&of), store.ledger(&of));
        Self::begin(
            of,
            dir,
            ledger,
            Inner { journal: Some(journal), state, view, backlog: Backlog::default(), _lock: lock },
        )
    }

    /// For the job `number` of a worker on the clone at `root`, unless another process has that number.
    pub fn for_worker(store: &Store, root: &Path, number: u32, view: View) -> Result<Option<Self>> {
        let Some((dir, lock)) = store.lock_worker(number)? else { return Ok(None) };
        let of = Loop { id: 0, name: "worker".to_owned(), checkout: root.to_owned(), plan: None, archived: false };
        let inner = Inner { journal: None, state: State::default(), view, backlog: Backlog::default(), _lock: lock };
        Self::begin(of, dir.clone(), dir.join("running"), inner).map(Some)
    }

    fn begin(of: Loop, dir: PathBuf, ledger: PathBuf, inner: Inner) -> Result<Self> {
        let orphans = ralph_exec::end_orphans(&ledger)?;
        let recorder =
            Self { alive: dir.join("alive"), dir, ledger, of, job: None, inner: Arc::new(Mutex::new(inner)) };
        if orphans > 0 {
            recorder.notice("Ended what an earlier run left running.")?;
        }
        Ok(recorder)
    }

    /// The same record as one job writes to it, with a folder of the job's own.
    pub fn for_job(&self, job: u32) -> Self {
        Self {
            of: self.of.clone(),
            dir: self.dir.join("jobs").join(job.to_string()),
            ledger: self.ledger.clone(),
            job: Some(job),
            inner: self.inner.clone(),
            alive: self.alive.clone(),
        }
    }

    /// The loop's own folder, which its jobs share.
    pub fn loop_dir(&self) -> &Path {
        self.alive.parent().unwrap_or(&self.dir)
    }

    pub fn record(&self, event: Event) -> Result<()> {
        self.record_in(None, event)
    }

    /// If `event` is a gate's, its entry names `attempt` as the iteration that the gate examines.
    pub fn record_in(&self, attempt: Option<u32>, event: Event) -> Result<()> {
        let attempt = attempt.filter(|_| matches!(event, Event::GateStarted { .. } | Event::GateFinished(_)));
        let mut inner = self.inner();
        let entry = Entry { event, at: Timestamp::now(), job: self.job, attempt };
        let position = inner.journal.as_ref().map(|journal| journal.append(&self.of, &entry)).transpose()?;
        inner.show(&entry);
        inner.backlog.add(&entry);
        if inner.backlog.take_if_due()
            && let (Some(journal), Some(position)) = (&inner.journal, position)
        {
            journal.keep_checkpoint(&self.of, &inner.state, position);
        }
        Ok(())
    }

    /// Takes on the state of a loop on another machine. The usage limits that were met here still hold.
    pub fn assume(&self, state: State) {
        let mut inner = self.inner();
        inner.state = State { limited: std::mem::take(&mut inner.state.limited), waiting: None, ..state };
    }

    pub fn notice(&self, text: impl Into<String>) -> Result<()> {
        self.record(Event::Notice { text: text.into() })
    }

    pub fn warn(&self, text: impl Into<String>) -> Result<()> {
        self.record(Event::Warning { text: text.into() })
    }

    /// Records the last event of a run. The view gets it even when the journal cannot be written.
    pub fn finish(&self, ending: Ending) -> Ending {
        let (cost_usd, branch, tally) =
            self.state(|state| (state.spent.cost(), state.start.branch.clone(), Tally::of(&state.board)));
        let event = |ending: &Ending| Event::LoopFinished {
            ending: ending.clone(),
            exit_code: ending.outcome.exit_code(),
            cost_usd,
            branch: branch.clone(),
            tally: tally.clone(),
        };
        match self.record(event(&ending)) {
            Ok(()) => ending,
            Err(error) => {
                let ending = error.into();
                self.inner().show(&Entry::new(event(&ending), Timestamp::now()));
                ending
            }
        }
    }

    pub fn state<T>(&self, read: impl FnOnce(&State) -> T) -> T {
        read(&self.inner().state)
    }

    /// Leaves a mark by which the moment of a crash can be told afterwards.
    pub fn note_alive(&self) {
        // Without the mark, recovery takes every change to be the user's, which is the safe side.
        File::create(&self.alive).and_then(|mark| mark.set_modified(SystemTime::now())).ok();
    }

    /// A time by which the last run was surely dead: soon after its last sign of life.
    pub fn dead_by(&self) -> SystemTime {
        self.alive.metadata().and_then(|mark| mark.modified()).unwrap_or(SystemTime::UNIX_EPOCH)
            + Duration::from_secs(1)
    }

    pub fn requests(&self) -> Result<Vec<(i64, Request)>> {
        self.inner().journal.as_ref().map_or(Ok(Vec::new()), |journal| journal.requests(&self.of))
    }

    pub fn dismiss(&self, request: i64) -> Result<()> {
        self.inner().journal.as_ref().map_or(Ok(()), |journal| journal.dismiss(request))
    }

    fn inner(&self) -> MutexGuard<'_, Inner> {
        self.inner.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Inner {
    fn show(&mut self, entry: &Entry) {
        self.state.apply(entry);
        (self.view)(entry, &self.state);
    }
}
