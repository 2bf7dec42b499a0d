//! A made-up world for the policy, with no process or git, in which a tree is the list of the tasks in it.

use crate::model::{
    Entry, Event, FailedBy, Failure, Landed, Landing, Outcome, Start,
    jobs::{JobEvent, Vouched, Work, Yield},
};
use crate::policy::*;
use ralph_plan::Task;
use std::{collections::BTreeMap, ops::RangeInclusive};

pub enum Running {
    Attempt(Attempt),
    Check { iteration: u32, tree: String },
}

pub struct World {
    pub state: State,
    pub settings: Settings,
    pub running: BTreeMap<u32, Running>,
    journal: Vec<Entry>,
    dice: std::vec::IntoIter<u8>,
    pub branch: String,
    /// The trees on which the checks ran and passed.
    passed: BTreeSet<String>,
    pub attempts: Vec<Attempt>,
    pub now: Timestamp,
    /// The user has asked for a stop.
    pub stopping: bool,
}

pub fn failure(by: FailedBy) -> Failure {
    Failure::new(by, "no")
}

/// Each task waits for the one whose place `needs` gives, if that is an earlier one.
pub fn tasks(needs: &[usize]) -> Vec<Task> {
    let task = |(place, &needs): (usize, &usize)| Task {
        id: format!("t{place}"),
        named: true,
        depends_on: Vec::from_iter((needs < place).then(|| format!("t{needs}"))),
        ..Task::default()
    };
    needs.iter().enumerate().map(task).collect()
}

impl World {
    pub fn new(tasks: Vec<Task>, mut settings: Settings, dice: Vec<u8>) -> Self {
        (settings.limits.iterations, settings.reflect_every) = (None, 0);
        let (state, running, branch, passed, attempts, now, stopping, journal) = Default::default();
        let mut world = World {
            state,
            settings,
            running,
            dice: dice.into_iter(),
            branch,
            passed,
            attempts,
            now,
            stopping,
            journal,
        };
        world.record(None, Event::PlanRead { tasks, checks: Vec::new() });
        world.start();
        world
    }

    /// Once the dice run out, everything passes.
    fn roll(&mut self, sides: usize) -> usize {
        self.dice.next().map_or(sides - 1, |die| usize::from(die) % sides)
    }

    pub fn record(&mut self, job: Option<u32>, event: Event) {
        let entry = Entry { job, ..Entry::new(event, self.now) };
        self.state.apply(&entry);
        self.journal.push(entry);
    }

    /// The state as another process would read it from the journal.
    pub fn replayed(&self) -> State {
        let mut state = State::default();
        for entry in &self.journal {
            state.apply(&serde_json::from_str(&serde_json::to_string(entry).unwrap()).unwrap());
        }
        state
    }

    pub fn note(&mut self, event: JobEvent) {
        self.record(None, Event::Job(event));
    }

    /// As after a crash, and maybe with fewer jobs.
    pub fn start(&mut self) {
        for running in std::mem::take(&mut self.running).into_values() {
            if let Running::Attempt(Attempt { iteration, .. }) = running {
                self.note(JobEvent::Finished(Box::new(Yield { iteration, ..Yield::default() })));
            }
        }
        if self.settings.jobs > 1 {
            self.settings.jobs = 2 + self.roll(4) as u32;
        }
        let start = Start { settings: self.settings.clone(), ..Start::default() };
        self.record(None, Event::LoopStarted(Box::new(start)));
    }

    pub fn play(&mut self) -> Outcome {
        for _ in 0..5000 {
            match self.roll(30) {
                0 => self.start(),
                1..8 if !self.running.is_empty() => self.finish_one(),
                _ => {}
            }
            if let Some(outcome) = self.take(self.next()) {
                return outcome;
            }
        }
        panic!("the loop did not end");
    }

    pub fn next(&self) -> Step {
        let size = self.settings.job_count();
        let idle = |jobs: RangeInclusive<u32>| jobs.filter(|job| !self.running.contains_key(job)).collect();
        let checkers = self.settings.cluster.as_ref().map(|_| idle(size + 1..=size + 2));
        let jobs = Capacity { idle: idle(1..=size), size: size as usize, checkers };
        let capacity = if size == 1 && jobs.checkers.is_none() { Capacity::checkout() } else { jobs };
        next(&self.state, self.now, self.stopping, &capacity)
    }

    pub fn take(&mut self, step: Step) -> Option<Outcome> {
        match step {
            Step::Start(attempts) => attempts.into_iter().for_each(|(job, attempt)| self.dispatch(job, attempt)),
            Step::Wait => self.finish_one(),
            Step::Settle(round) => {
                let iterations: Vec<u32> = round.iter().map(|flight| flight.attempt.iteration).collect();
                self.note(JobEvent::Settled { chosen: Some(iterations[0]), iterations });
            }
            Step::Merge { queued, on, under, job } => {
                let (iteration, under) = (queued.attempt.iteration, under.unwrap_or(self.branch.clone()));
                let tree = format!("{under} {}", queued.attempt.tasks.join(" "));
                let failure = (self.roll(6) == 0).then(|| failure(FailedBy::Conflict));
                if failure.is_none() {
                    assert!(self.running.insert(job, Running::Check { iteration, tree: tree.clone() }).is_none());
                }
                self.note(JobEvent::Merged { iteration, on, tree, failure });
            }
            Step::Prove(worked) => self.prove(worked),
            Step::Land(queued) => self.land(&queued.attempt.tasks, queued.merge.unwrap().tree),
            Step::Return(Queued { attempt, merge, .. }) => {
                let failure = merge.unwrap().outcome.unwrap().unwrap_err();
                self.note(JobEvent::Returned { iteration: attempt.iteration, failure });
            }
            Step::Block(tasks) => tasks
                .into_iter()
                .for_each(|(task, reason)| self.record(None, Event::TaskBlocked { task, reason, saved: None })),
            Step::Sweep => self.record(None, Event::SweepFinished { passed: true }),
            Step::Finish(ending) => return Some(ending.outcome),
            other => panic!("unexpected {other:?}"),
        }
        None
    }

    fn dispatch(&mut self, job: u32, attempt: Attempt) {
        let (board, jobs) = (&self.state.board, &self.state.jobs);
        for task in attempt.tasks.iter().map(|id| &board.card(id).unwrap().task) {
            assert!(task.depends_on.iter().all(|needed| !board.card(needed).unwrap().is_open()));
            if jobs.conflicts.get(&task.id).is_some_and(|&count| count >= MOST_CONFLICTS) {
                assert!(jobs.attempts().all(|other| other.tasks == attempt.tasks), "{} should run alone", task.id);
            }
        }
        self.attempts.push(attempt.clone());
        self.record(Some(job).filter(|&job| job != CHECKOUT), Event::AttemptStarted(attempt.clone()));
        if job == CHECKOUT {
            let tree = format!("{} {}", self.branch, attempt.tasks.join(" "));
            return self.record(None, Event::AttemptWorked { iteration: attempt.iteration, tree, trouble: None });
        }
        assert!(self.running.insert(job, Running::Attempt(attempt)).is_none());
    }

    /// A roll of 0 fails in a new way each time, and one of 1 in the same way.
    fn prove(&mut self, Worked { attempt: Attempt { iteration, tasks, .. }, tree, .. }: Worked) {
        let tree = match self.roll(4) {
            0 => iteration.to_string(),
            1 => tree,
            _ => {
                self.passed.insert(tree.clone());
                return self.land(&tasks, tree);
            }
        };
        self.record(None, Event::AttemptFailed { iteration, tasks, tree, failure: failure(FailedBy::Check) });
    }

    pub fn finish_one(&mut self) {
        assert!(!self.running.is_empty(), "the loop waits for nothing");
        let which = self.roll(self.running.len());
        let job = *self.running.keys().nth(which).unwrap();
        let passes = self.roll(4) > 0;
        match self.running.remove(&job).unwrap() {
            Running::Attempt(Attempt { iteration, tasks, .. }) => {
                let work = Some(Work { tree: iteration.to_string(), commit: iteration.to_string(), ..Work::default() });
                let vouched = passes.then(|| Vouched {
                    tasks: tasks.iter().map(|task| (task.clone(), None)).collect(),
                    ..Vouched::default()
                });
                let refused = Vec::from_iter((!passes).then(|| (tasks, failure(FailedBy::Check))));
                self.note(JobEvent::Finished(Box::new(Yield { iteration, work, vouched, refused, misfire: None })));
            }
            Running::Check { iteration, tree } => {
                self.passed.extend(passes.then(|| tree.clone()));
                let failure = (!passes).then(|| failure(FailedBy::Check));
                self.note(JobEvent::Checked { iteration, tree, passed: Vec::new(), failure });
            }
        }
    }

    fn land(&mut self, tasks: &[String], tree: String) {
        assert!(self.passed.contains(&tree), "the checks never passed on{tree}");
        assert_eq!(tree, format!("{} {}", self.branch, tasks.join(" ")), "it is not the tip and these tasks");
        assert!(
            !self.branch.split(' ').any(|landed| tasks.iter().any(|task| task == landed)),
            "{tasks:?} landed twice"
        );
        self.branch.clone_from(&tree);
        let (commit, gated_tree) = (tree.clone(), tree.clone());
        let tasks = tasks.iter().map(|task| Landed { task: task.clone(), ..Landed::default() }).collect();
        let landing = Landing { commit, subject: String::new(), tree, gated_tree, tasks, ..Landing::default() };
        self.record(None, Event::CommitLanded(landing));
    }
}
