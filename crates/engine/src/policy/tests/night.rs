//! A seeded night: results, costs, usage limits, crashes and a user's commands, with the promises checked at each step.

use super::world::{Running, World, failure, tasks};
use crate::{
    model::{
        Event, FailedBy, Held, Limits, Outcome,
        feedback::{Becomes, FeedbackEvent, Revised, Revision},
        jobs::{JobEvent, Yield},
    },
    policy::*,
};
use ralph_agent::{Role, Usage};
use ralph_plan::{Status, Task};
use std::{collections::HashMap, time::Duration};

/// So many steps are open to bad luck and to the user. The loop has to finish after them.
const EVENTFUL_STEPS: u32 = 150;
const MOST_STEPS: u32 = 20_000;
/// What one call costs at most.
const DEAREST: f64 = 1.0;

struct Night {
    world: World,
    seed: u64,
    steps: u32,
    /// Whether the last checks have passed since anything last landed or was taken out.
    is_swept: bool,
    /// How many of each task's attempts a gate has refused, which is all that may be held against it.
    refused: HashMap<String, u32>,
}

/// SplitMix64.
fn roll(seed: &mut u64, sides: usize) -> usize {
    *seed = seed.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let mixed = (*seed ^ *seed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    (mixed ^ mixed >> 31) as usize % sides
}

pub fn play(mut seed: u64) {
    let mut roll = |sides| roll(&mut seed, sides);
    let mut tasks = tasks(&Vec::from_iter((0..1 + roll(8)).map(|_| roll(16))));
    tasks.iter_mut().for_each(|task| task.checks.extend((roll(2) == 0).then(|| format!("check {}", task.id))));
    let settings = Settings {
        jobs: 1 + roll(2) as u32,
        best_of: 1 + (roll(4) == 0) as u32,
        items_per_iteration: 1 + (roll(4) == 0) as usize,
        max_attempts: 1 + roll(3) as u32,
        escalate: (roll(4) == 0).then(|| "big".into()),
        cluster: (roll(4) == 0).then(Default::default),
        ..Settings::default()
    };
    let mut world = World::new(tasks, settings, (0..roll(300)).map(|_| roll(256) as u8).collect());
    world.settings.reflect_every = roll(4) as u32;
    world.settings.limits = Limits {
        iterations: (roll(2) == 0).then(|| 1 + roll(12) as u32),
        cost: (roll(3) == 0).then(|| (1 + roll(8)) as f64),
        time: (roll(3) == 0).then(|| Duration::from_hours(1 + roll(8) as u64)),
        ..Limits::default()
    };
    world.start();
    let mut night = Night { world, seed, steps: 0, is_swept: false, refused: HashMap::new() };
    while night.run() != Outcome::Completed {
        night.see_to_what_is_held();
        night.resume();
    }
}

impl Night {
    /// True once in so many times, while the night is eventful.
    fn happens(&mut self, once_in: usize) -> bool {
        self.steps < EVENTFUL_STEPS && roll(&mut self.seed, once_in) == 0
    }

    fn record(&mut self, event: Event) {
        self.world.record(None, event);
    }

    fn resume(&mut self) {
        (self.world.stopping, self.is_swept) = (false, false);
        self.world.start();
    }

    /// One run, through any crashes, to its end.
    fn run(&mut self) -> Outcome {
        loop {
            self.steps += 1;
            assert!(self.steps < MOST_STEPS, "the loop does not end");
            self.interfere();
            let step = self.world.next();
            self.check_step(&step);
            let outcome = self.take(step);
            self.check_state();
            if let Some(outcome) = outcome {
                return outcome;
            }
        }
    }

    /// What happens between two steps, whatever the loop wants.
    fn interfere(&mut self) {
        self.world.now += Duration::from_mins(1);
        if self.happens(40) {
            // A replay takes longer than all the rest, so only some crashes go through one.
            if self.happens(8) {
                let before = self.world.next();
                self.world.state = self.world.replayed();
                assert_eq!(self.world.next(), before, "the journal does not lead to the same step");
            }
            self.resume();
        }
        if self.happens(60) {
            let until = self.world.now + Duration::from_hours(2);
            self.record(Event::AgentLimited { agent: String::new(), until, reason: "usage limit".into() });
            self.world.now = until;
        }
        self.world.stopping |= self.happens(80);
        if self.happens(80) {
            let id = format!("t{}", self.world.state.board.cards.len());
            self.record(Event::TaskAdded { task: Box::new(Task { id, named: true, ..Task::default() }), repair: None });
        }
        if self.happens(20) {
            self.see_to_what_is_held();
        }
        if self.happens(40) {
            self.take_out_the_last();
        }
        if !self.world.running.is_empty() && self.happens(4) {
            self.finish_one();
        }
    }

    /// The user answers each question, and retries each blocked task.
    fn see_to_what_is_held(&mut self) {
        let held = self.world.state.board.cards.iter().filter(|card| card.held.is_some());
        for (task, has_asked) in Vec::from_iter(held.map(|it| (it.task.id.clone(), it.feedback.question.is_some()))) {
            self.record(match has_asked {
                true => Event::Feedback(FeedbackEvent::Answered { task, answer: "yes".into() }),
                false => Event::TaskRetried { task },
            });
        }
    }

    /// `ralph undo` or `ralph redo` of the latest task, which the driver holds back until no attempt is under way.
    fn take_out_the_last(&mut self) {
        let state = &self.world.state;
        let is_at_rest = state.jobs.attempts().next().is_none() && state.board.worked.is_none();
        let Some((before, task)) = self.world.branch.rsplit_once(' ').filter(|_| is_at_rest) else { return };
        let (before, task) = (before.to_owned(), task.to_owned());
        let becomes = if self.happens(2) { Becomes::Skipped } else { Becomes::Open(Default::default()) };
        let revision = Revision { tasks: vec![Revised { task, key: String::new(), becomes }], ..Revision::default() };
        self.record(Event::Feedback(FeedbackEvent::Landed(Box::new(revision))));
        (self.world.branch, self.is_swept) = (before, false);
    }

    fn pay(&mut self) {
        let usage = Usage { cost_usd: Some(DEAREST / (1 + roll(&mut self.seed, 4)) as f64), ..Usage::default() };
        self.record(Event::CallFinished {
            role: Role::Worker,
            agent: String::new(),
            usage,
            seconds: 0.0,
            failure: None,
        });
    }

    /// A job ends, maybe with a question or with a call that never got going.
    fn finish_one(&mut self) {
        let is_attempt = |(_, running): &(&u32, &Running)| matches!(running, Running::Attempt(_));
        let job = self.world.running.iter().find(is_attempt).map(|(job, _)| *job);
        let Some(Running::Attempt(Attempt { iteration, tasks, .. })) =
            job.filter(|_| self.happens(6)).and_then(|job| self.world.running.remove(&job))
        else {
            return self.world.finish_one();
        };
        let result = match self.happens(2) {
            true => Yield { iteration, refused: vec![(tasks, failure(FailedBy::Question))], ..Yield::default() },
            false => Yield { iteration, misfire: Some("no such model".into()), ..Yield::default() },
        };
        self.world.note(JobEvent::Finished(Box::new(result)));
    }

    fn take(&mut self, step: Step) -> Option<Outcome> {
        let failures = |world: &World| Vec::from_iter(world.state.board.cards.iter().map(|card| card.failures));
        let may_blame: Vec<String> = match &step {
            Step::Prove(worked) => worked.attempt.tasks.clone(),
            Step::Return(queued) => queued.attempt.tasks.clone(),
            Step::Settle(round) => {
                let refusals = round[0].result.iter().flat_map(|result| &result.refused);
                refusals.filter(|(_, why)| why.by != FailedBy::Question).flat_map(|(tasks, _)| tasks.clone()).collect()
            }
            _ => Vec::new(),
        };
        may_blame.into_iter().for_each(|task| *self.refused.entry(task).or_default() += 1);
        let (branch, before) = (self.world.branch.clone(), failures(&self.world));
        match step {
            Step::Stop => return Some(Outcome::Paused),
            Step::Precheck(task) => self.record(Event::TaskPrechecked { task, red: true }),
            Step::Reflect => self.record(Event::NoteReflected { note: None }),
            Step::Wait => self.finish_one(),
            Step::Sweep => self.is_swept = self.world.take(step).is_none(),
            Step::Start(mut attempts) if attempts[0].0 == CHECKOUT && self.happens(12) => {
                let (_, attempt) = attempts.remove(0);
                let iteration = attempt.iteration;
                self.record(Event::AttemptStarted(attempt));
                self.record(Event::AttemptMisfired { iteration, message: "no such model".into() });
            }
            Step::Start(ref attempts) => {
                (0..attempts.len()).for_each(|_| self.pay());
                self.world.take(step);
            }
            Step::Prove(Worked { attempt: Attempt { iteration, tasks, .. }, tree, .. }) if self.happens(12) => {
                self.record(Event::AttemptFailed { iteration, tasks, tree, failure: failure(FailedBy::Question) });
                assert_eq!(failures(&self.world), before, "a question used up an attempt");
            }
            Step::Block(tasks) => tasks.into_iter().for_each(|(task, reason)| self.block(task, reason)),
            step => {
                let outcome = self.world.take(step);
                self.is_swept &= self.world.branch == branch;
                return outcome;
            }
        }
        None
    }

    fn block(&mut self, task: String, reason: String) {
        self.record(match self.world.state.board.card(&task).unwrap().feedback.question.clone() {
            Some(question) => Event::Feedback(FeedbackEvent::Asked { task, question, saved: None }),
            None => Event::TaskBlocked { task, reason, saved: None },
        });
    }

    /// What must hold of a step before it is taken.
    fn check_step(&self, step: &Step) {
        let (state, limits) = (&self.world.state, &self.world.settings.limits);
        match step {
            Step::Start(_) | Step::Reflect => {
                assert!(!self.world.stopping, "a call began after a stop");
                assert!(limits.cost.is_none_or(|most| state.spent_this_run.known_cost < most), "the money is spent");
                assert!(limits.time.is_none_or(|most| state.elapsed(self.world.now) < most), "the time is up");
            }
            Step::Stop | Step::Finish(_) => {
                // The check of a merge that no longer stands may still run, and ends with the executor.
                let is_stale = |running: &Running| matches!(running, Running::Check { .. });
                assert!(self.world.running.values().all(is_stale), "an attempt is left running");
                assert!(state.jobs.attempts().next().is_none() && state.board.worked.is_none(), "paid work is left");
            }
            _ => {}
        }
        if let Step::Start(attempts) = step {
            for card in attempts[0].1.tasks.iter().filter_map(|task| state.board.card(task)) {
                assert!(
                    card.is_open() && card.held.is_none() && !state.jobs.holds(&card.task.id),
                    "{card:?} is not due"
                );
                assert!(card.feedback.question.is_none(), "{} went on without its answer", card.task.id);
            }
        }
        if matches!(step, Step::Finish(ending) if ending.outcome == Outcome::Completed) {
            assert!(self.is_swept, "done, without the last checks");
            assert!(state.board.cards.iter().all(|card| !card.is_open()), "done, with a task open");
        }
    }

    /// What must hold after every step.
    fn check_state(&self) {
        let (state, settings) = (&self.world.state, &self.world.settings);
        for card in &state.board.cards {
            let is_on_branch = self.world.branch.split(' ').any(|task| task == card.task.id);
            assert_eq!(card.task.status == Status::Done, is_on_branch, "the record and the branch differ on {card:?}");
            assert!(card.failures <= settings.max_attempts, "{card:?} had too many attempts");
            let refused = self.refused.get(&card.task.id).copied().unwrap_or(0);
            assert!(card.failures <= refused, "{card:?} is blamed for what no gate found");
            let has_reason = card.failures > 0 || card.feedback.question.is_some();
            assert!(has_reason || !matches!(card.held, Some(Held::Blocked { .. })), "{card:?} is blocked for nothing");
        }
        assert!(settings.limits.iterations.is_none_or(|most| state.board.run.iterations <= most), "too many attempts");
        let one_round = DEAREST * f64::from(settings.best_of);
        assert!(
            settings.limits.cost.is_none_or(|most| state.spent_this_run.known_cost <= most + one_round),
            "overspent"
        );
    }
}
