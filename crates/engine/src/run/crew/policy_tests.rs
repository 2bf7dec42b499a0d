//! The jobs' policy against a made-up world, in which a tree is the list of the tasks in it.

use super::*;
use crate::model::{
    Entry, Event, FailedBy, Failure, Landed, Landing, Outcome, Settings, Start,
    jobs::{JobEvent, Vouched, Work, Yield},
};
use proptest::{
    collection::vec,
    prelude::*,
    test_runner::{Config, RngSeed},
};
use ralph_plan::Task;
use std::{collections::BTreeMap, ops::RangeInclusive};

enum Running {
    Attempt(Attempt),
    Check { iteration: u32, tree: String },
}

struct World {
    state: State,
    settings: Settings,
    running: BTreeMap<u32, Running>,
    dice: std::vec::IntoIter<u8>,
    branch: String,
    /// The trees on which the checks ran and passed.
    passed: BTreeSet<String>,
}

fn failure(by: FailedBy) -> Failure {
    Failure { by, summary: "no".to_owned(), detail: String::new() }
}

impl World {
    /// Each task waits for the one whose place `needs` gives, if that is an earlier one.
    fn new(needs: &[usize], mut settings: Settings, dice: Vec<u8>) -> Self {
        let task = |(place, &needs): (usize, &usize)| Task {
            id: format!("t{place}"),
            named: true,
            depends_on: Vec::from_iter((needs < place).then(|| format!("t{needs}"))),
            ..Task::default()
        };
        (settings.limits.iterations, settings.reflect_every) = (None, 0);
        let (running, branch, passed) = Default::default();
        let mut world = World { state: State::default(), settings, running, dice: dice.into_iter(), branch, passed };
        world.record(None, Event::PlanRead { tasks: needs.iter().enumerate().map(task).collect(), checks: Vec::new() });
        world.start();
        world
    }

    /// Once the dice run out, everything passes.
    fn roll(&mut self, sides: usize) -> usize {
        self.dice.next().map_or(sides - 1, |die| usize::from(die) % sides)
    }

    /// Through JSON, as a resumed loop would read it.
    fn record(&mut self, job: Option<u32>, event: Event) {
        let stored = serde_json::to_string(&Entry { job, ..Entry::new(event, Timestamp::UNIX_EPOCH) }).unwrap();
        self.state.apply(&serde_json::from_str(&stored).unwrap());
    }

    fn note(&mut self, event: JobEvent) {
        self.record(None, Event::Job(event));
    }

    /// As after a crash, and maybe with fewer jobs.
    fn start(&mut self) {
        for running in std::mem::take(&mut self.running).into_values() {
            if let Running::Attempt(Attempt { iteration, .. }) = running {
                self.note(JobEvent::Finished(Box::new(Yield { iteration, ..Yield::default() })));
            }
        }
        self.settings.jobs = 2 + self.roll(4) as u32;
        let start = Start { settings: self.settings.clone(), ..Start::default() };
        self.record(None, Event::LoopStarted(Box::new(start)));
    }

    fn play(&mut self) -> Outcome {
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

    fn next(&self) -> Step {
        let size = self.settings.job_count();
        let idle = |jobs: RangeInclusive<u32>| jobs.filter(|job| !self.running.contains_key(job)).collect();
        let checkers = self.settings.cluster.as_ref().map(|_| idle(size + 1..=size + 2));
        let idle = Idle { jobs: idle(1..=size), out_of: size as usize, checkers };
        next(&self.state, Timestamp::UNIX_EPOCH, false, &idle)
    }

    fn take(&mut self, step: Step) -> Option<Outcome> {
        match step {
            Step::Dispatch(attempts) => attempts.into_iter().for_each(|(job, attempt)| self.dispatch(job, attempt)),
            Step::Await => self.finish_one(),
            Step::Settle(round) => {
                let iterations: Vec<u32> = round.iter().map(|flight| flight.attempt.iteration).collect();
                self.note(JobEvent::Settled { chosen: Some(iterations[0]), iterations });
            }
            Step::Merge { queued, on, under, job } => {
                let (iteration, under) = (queued.attempt.iteration, under.unwrap_or(self.branch.clone()));
                let tree = format!("{under} {}", queued.attempt.tasks[0]);
                let failure = (self.roll(6) == 0).then(|| failure(FailedBy::Conflict));
                if failure.is_none() {
                    assert!(self.running.insert(job, Running::Check { iteration, tree: tree.clone() }).is_none());
                }
                self.note(JobEvent::Merged { iteration, on, tree, failure });
            }
            Step::Land(queued) => self.land(queued),
            Step::Return(Queued { attempt, merge, .. }) => {
                let failure = merge.unwrap().outcome.unwrap().unwrap_err();
                self.note(JobEvent::Returned { iteration: attempt.iteration, failure });
            }
            Step::Alone(Next::Block(tasks)) => tasks
                .into_iter()
                .for_each(|(task, reason)| self.record(None, Event::TaskBlocked { task, reason, saved: None })),
            Step::Alone(Next::Sweep) => self.record(None, Event::SweepFinished { passed: true }),
            Step::Alone(Next::Finish(ending)) => return Some(ending.outcome),
            other => panic!("unexpected {other:?}"),
        }
        None
    }

    fn dispatch(&mut self, job: u32, attempt: Attempt) {
        let (board, jobs) = (&self.state.board, &self.state.jobs);
        let task = &board.card(&attempt.tasks[0]).unwrap().task;
        assert!(task.depends_on.iter().all(|needed| board.card(needed).unwrap().has_landed()));
        if jobs.conflicts.get(&task.id).is_some_and(|&count| count >= MOST_CONFLICTS) {
            assert!(jobs.attempts().all(|other| other.tasks == attempt.tasks), "{} should run alone", task.id);
        }
        self.record(Some(job), Event::AttemptStarted(attempt.clone()));
        assert!(self.running.insert(job, Running::Attempt(attempt)).is_none());
    }

    fn finish_one(&mut self) {
        assert!(!self.running.is_empty(), "the loop waits for nothing");
        let which = self.roll(self.running.len());
        let job = *self.running.keys().nth(which).unwrap();
        let passes = self.roll(4) > 0;
        match self.running.remove(&job).unwrap() {
            Running::Attempt(Attempt { iteration, tasks, .. }) => {
                let work = Some(Work { tree: iteration.to_string(), commit: iteration.to_string(), ..Work::default() });
                let vouched = passes.then(|| Vouched { tasks: vec![(tasks[0].clone(), None)], ..Vouched::default() });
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

    fn land(&mut self, queued: Queued) {
        let (task, tree) = (queued.attempt.tasks[0].clone(), queued.merge.unwrap().tree);
        assert!(self.passed.contains(&tree), "the checks never passed on{tree}");
        assert_eq!(tree, format!("{} {task}", self.branch), "it is not the tip and one more task");
        assert!(!self.branch.split(' ').any(|landed| landed == task), "{task} landed twice");
        self.branch.clone_from(&tree);
        let (commit, gated_tree) = (tree.clone(), tree.clone());
        let tasks = vec![Landed { task, needs_person: None, unproven: false }];
        let landing = Landing { commit, subject: String::new(), tree, gated_tree, tasks, ratcheted: Vec::new() };
        self.record(None, Event::CommitLanded(landing));
    }
}

#[test]
fn a_freed_job_starts_before_the_next_landing() {
    let mut world = World::new(&[9; 4], Settings::default(), vec![0]);
    assert_eq!(world.settings.jobs, 2);
    let mut order = Vec::new();
    while order.len() < 6 {
        match world.next() {
            Step::Await => (0..world.running.len()).for_each(|_| world.finish_one()),
            step => {
                order.extend(matches!(step, Step::Dispatch(_)).then_some("start"));
                order.extend(matches!(step, Step::Land(_)).then_some("land"));
                world.take(step);
            }
        }
    }
    assert_eq!(order, ["start", "start", "land", "start", "land", "start"]);
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_branch_holds_only_checked_trees_and_no_task_lands_twice(
        needs in vec(0..16usize, 1..9),
        best_of in 1..3u32,
        on_workers: bool,
        dice in vec(any::<u8>(), 0..400),
    ) {
        let settings = Settings { best_of, cluster: on_workers.then(Default::default), ..Settings::default() };
        let mut world = World::new(&needs, settings, dice);
        let outcome = world.play();
        prop_assert_eq!(outcome == Outcome::Completed, world.branch.split_whitespace().count() == needs.len());
        prop_assert!(world.state.jobs.attempts().next().is_none());
    }
}
