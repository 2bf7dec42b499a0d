//! The policy against a made-up world: no process, no clock and no git.

use super::*;
use crate::model::{Entry, Event, Failure, Landed, Landing, Start};
use proptest::{
    collection::vec,
    prelude::*,
    test_runner::{Config, RngSeed},
};
use ralph_plan::Task;

#[derive(Debug, Clone, Copy)]
enum Luck {
    Pass,
    Fail,
    FailTheSameWay,
    Crash,
}

struct World {
    state: State,
    settings: Settings,
    landed: Vec<String>,
    attempts: Vec<Attempt>,
}

impl World {
    fn new(tasks: Vec<Task>, settings: Settings) -> Self {
        let mut world = Self { state: State::default(), settings, landed: Vec::new(), attempts: Vec::new() };
        world.record(Event::PlanRead { tasks, checks: Vec::new() });
        world.start();
        world
    }

    fn start(&mut self) {
        self.record(Event::LoopStarted(Box::new(Start { settings: self.settings.clone(), ..Start::default() })));
    }

    /// Through JSON, as a resumed loop would read it.
    fn record(&mut self, event: Event) {
        let stored = serde_json::to_string(&Entry::new(event, Timestamp::UNIX_EPOCH)).unwrap();
        self.state.apply(&serde_json::from_str(&stored).unwrap());
    }

    /// Runs to the end, with every attempt passing once the luck has run out.
    fn play(&mut self, luck: &[Luck]) -> Outcome {
        let mut luck = luck.iter().copied();
        for _ in 0..1000 {
            match next(&self.state, Timestamp::UNIX_EPOCH, false) {
                Next::Attempt(attempt) => {
                    let iteration = attempt.iteration;
                    self.attempts.push(attempt.clone());
                    self.record(Event::AttemptStarted(attempt));
                    self.record(Event::AttemptWorked { iteration, tree: iteration.to_string(), trouble: None });
                }
                Next::Prove(worked) => self.prove(worked, luck.next().unwrap_or(Luck::Pass)),
                Next::Block(tasks) => {
                    tasks
                        .into_iter()
                        .for_each(|(task, reason)| self.record(Event::TaskBlocked { task, reason, saved: None }));
                }
                Next::Reflect => self.record(Event::NoteReflected { note: None }),
                Next::Sweep => self.record(Event::SweepFinished { passed: true }),
                Next::Finish(ending) => return ending.outcome,
                other => panic!("unexpected {other:?}"),
            }
        }
        panic!("the loop did not end");
    }

    fn prove(&mut self, Worked { attempt: Attempt { iteration, tasks, .. }, tree, .. }: Worked, luck: Luck) {
        let failure = Failure { by: FailedBy::Check, summary: "red".into(), detail: String::new() };
        match luck {
            Luck::Crash => self.start(),
            Luck::Fail => self.record(Event::AttemptFailed { iteration, tasks, tree, failure }),
            Luck::FailTheSameWay => {
                self.record(Event::AttemptFailed { iteration, tasks, tree: "same".into(), failure })
            }
            Luck::Pass => {
                self.landed.extend(tasks.clone());
                self.record(Event::CommitLanded(Landing {
                    tasks: tasks.into_iter().map(|task| Landed { task, needs_person: None, unproven: false }).collect(),
                    commit: tree.clone(),
                    subject: String::new(),
                    gated_tree: tree.clone(),
                    tree,
                    ratcheted: Vec::new(),
                }));
            }
        }
    }
}

fn task(id: usize, priority: Option<f64>, depends_on: &[usize]) -> Task {
    let depends_on = depends_on.iter().map(usize::to_string).collect();
    Task { id: id.to_string(), named: true, priority, depends_on, ..Task::default() }
}

#[test]
fn the_best_priority_goes_first_once_its_dependencies_are_done() {
    let tasks = vec![task(0, None, &[]), task(1, Some(2.0), &[]), task(2, Some(1.0), &[3]), task(3, Some(2.0), &[])];
    let mut world = World::new(tasks, Settings::default());
    assert_eq!(world.play(&[]), Outcome::Completed);
    assert_eq!(world.landed, ["1", "3", "2", "0"]);
}

#[test]
fn a_stall_is_escalated_once_and_then_blocked() {
    let settings =
        Settings { agent: "small".into(), escalate: Some("big".into()), max_attempts: 9, ..Settings::default() };
    let mut world = World::new(vec![task(0, None, &[])], settings);
    assert_eq!(world.play(&[Luck::FailTheSameWay; 9]), Outcome::Blocked);
    assert_eq!(world.attempts.iter().map(|attempt| &attempt.agent).collect::<Vec<_>>(), ["small", "small", "big"]);
}

#[test]
fn three_blocked_tasks_in_a_row_end_the_run() {
    let mut world = World::new((0..5).map(|id| task(id, None, &[])).collect(), Settings::default());
    assert_eq!(world.play(&[Luck::Fail; 20]), Outcome::Stalled);
    assert_eq!(world.attempts.len(), 9);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), cases: 200, failure_persistence: None, ..Config::default() })]

    #[test]
    fn whatever_happens_no_task_lands_twice_or_before_its_dependencies(
        shapes in vec((proptest::option::of(0..3u8), vec(any::<usize>(), 0..3)), 1..8),
        luck in vec(prop_oneof![Just(Luck::Pass), Just(Luck::Fail), Just(Luck::FailTheSameWay), Just(Luck::Crash)], 0..30),
        items_per_iteration in 1..4usize,
    ) {
        let tasks: Vec<Task> = shapes.iter().enumerate().map(|(id, (priority, picks))| {
            let earlier: Vec<usize> = picks.iter().filter_map(|pick| pick.checked_rem(id)).collect();
            task(id, priority.map(f64::from), &earlier)
        }).collect();
        let mut world = World::new(tasks.clone(), Settings { items_per_iteration, ..Settings::default() });
        let outcome = world.play(&luck);

        for (at, id) in world.landed.iter().enumerate() {
            let earlier = &world.landed[..at];
            prop_assert!(!earlier.contains(id));
            prop_assert!(tasks[id.parse::<usize>().unwrap()].depends_on.iter().all(|needed| earlier.contains(needed)));
        }
        prop_assert_eq!(outcome == Outcome::Completed, world.landed.len() == tasks.len());
        prop_assert!(world.state.board.cards.iter().all(|card| card.failures <= 3));
    }
}
