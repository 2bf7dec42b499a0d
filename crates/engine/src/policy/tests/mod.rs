//! The policy, tested with no process, clock or git.

mod night;
mod rules;
mod world;

use super::*;
use crate::model::Outcome;
use world::{World, tasks};

#[test]
fn the_best_priority_goes_first_once_its_dependencies_are_done() {
    let mut tasks = tasks(&[9; 4]);
    (tasks[1].priority, tasks[2].priority, tasks[3].priority) = (Some(2.0), Some(1.0), Some(2.0));
    tasks[2].depends_on = vec!["t3".into()];
    let mut world = World::new(tasks, Settings::default(), Vec::new());
    assert_eq!((world.play(), &*world.branch), (Outcome::Completed, " t1 t3 t2 t0"));
}

#[test]
fn a_stall_is_escalated_once_and_then_blocked() {
    let settings =
        Settings { agent: "small".into(), escalate: Some("big".into()), max_attempts: 9, ..Settings::default() };
    let mut world = World::new(tasks(&[9]), settings, vec![9; 99]);
    assert_eq!(world.play(), Outcome::Blocked);
    assert_eq!(world.attempts.iter().map(|attempt| &attempt.agent).collect::<Vec<_>>(), ["small", "small", "big"]);
}

#[test]
fn three_blocked_tasks_in_a_row_end_the_run() {
    let mut world = World::new(tasks(&[9; 5]), Settings::default(), vec![8; 99]);
    assert_eq!((world.play(), world.attempts.len()), (Outcome::Stalled, 9));
}

#[test]
fn a_freed_job_starts_before_the_next_landing() {
    let mut world = World::new(tasks(&[9; 4]), Settings { jobs: 2, ..Settings::default() }, vec![0]);
    assert_eq!(world.settings.jobs, 2);
    let mut order = Vec::new();
    while order.len() < 6 {
        match world.next() {
            Step::Wait => (0..world.running.len()).for_each(|_| world.finish_one()),
            step => {
                order.extend(matches!(step, Step::Start(_)).then_some("start"));
                order.extend(matches!(step, Step::Land(_)).then_some("land"));
                world.take(step);
            }
        }
    }
    assert_eq!(order, ["start", "start", "land", "start", "land", "start"]);
}

/// `RALPH_SEEDS=FROM..TO` plays other seeds, or one again.
#[test]
fn no_night_breaks_a_promise() {
    let seeds = std::env::var("RALPH_SEEDS").unwrap_or_else(|_| "0..2000".into());
    let (from, to) = seeds.split_once("..").unwrap();
    for seed in from.parse::<u64>().unwrap()..to.parse().unwrap() {
        assert!(std::panic::catch_unwind(|| night::play(seed)).is_ok(), "RALPH_SEEDS={seed}..{} fails", seed + 1);
    }
}
