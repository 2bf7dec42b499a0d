//! Each rule of the policy at its edge, on a state that is written out by hand.

use super::world::{failure, tasks};
use crate::{
    model::{
        FailedBy, Grade, Held, Outcome,
        feedback::Question,
        jobs::{Merge, Vouched, Work, Yield},
        measure::{Metric, Point},
    },
    policy::*,
};
use ralph_plan::Status;

/// A card for each letter: open, done and checked, judged, ticked by a person, unproven, skipped, blocked, waiting for an
/// answer, or needing a person. A capital is a repair.
fn state(letters: &str) -> State {
    let card = |(task, letter): (_, char)| {
        let mut card = Card { task, repair: letter.is_uppercase(), ..Card::default() };
        match letter.to_ascii_lowercase() {
            'd' => (card.task.status, card.gated, card.grade) = (Status::Done, true, Some(Grade::Checked)),
            'j' => (card.task.status, card.gated, card.grade) = (Status::Done, true, Some(Grade::Judged)),
            't' => card.task.status = Status::Done,
            'u' => (card.task.status, card.unproven) = (Status::Done, true),
            's' => card.task.status = Status::Skipped,
            'b' | 'w' => card.held = Some(Held::Blocked { reason: "stuck".into(), saved: None }),
            'n' => card.held = Some(Held::NeedsPerson(String::new())),
            _ => {}
        }
        card.feedback.question =
            (letter == 'w').then(|| Question { question: "Which?".into(), account: String::new() });
        card
    };
    let mut state = State::default();
    state.board.cards = tasks(&vec![99; letters.len()]).into_iter().zip(letters.chars()).map(card).collect();
    state
}

/// The loop minimises a number, which has gone from 9 to `best`.
fn measured(letters: &str, best: f64, target: Option<f64>) -> State {
    let (mut state, metric) = (state(letters), Some(Metric { target, ..Metric::default() }));
    state.start.settings.work.get_or_insert_default().metric = metric;
    state.measures.points = [9.0, best].map(|value| Point { iteration: 0, value, landed: true }).into();
    state
}

fn step(state: &State) -> Step {
    next(state, state.started_at, false, &Capacity::checkout())
}

fn step_with_jobs(state: &State, idle: &[u32]) -> Step {
    next(state, state.started_at, false, &Capacity { idle: idle.iter().copied().collect(), size: 2, checkers: None })
}

fn started(step: Step) -> String {
    let Step::Start(attempts) = step else { panic!("{step:?} starts nothing") };
    attempts[0].1.tasks.join(" ")
}

fn attempt_at(task: &str) -> Attempt {
    Attempt { iteration: 1, tasks: vec![task.into()], number: 1, agent: String::new(), escalated: false }
}

fn finished(job: u32, result: Yield) -> Flight {
    let (attempt, restored, result) = (attempt_at("t0"), Vec::new(), Some(result));
    Flight { job, attempt, worked: true, restored, account: None, result, void: false, away: None }
}

fn queued(task: &str, outcome: Option<Vec<String>>) -> Queued {
    let merge = outcome.map(|passed| Merge { on: Vec::new(), tree: String::new(), outcome: Some(Ok(passed)) });
    Queued { job: 1, attempt: attempt_at(task), work: Work::default(), vouched: Vouched::default(), merge }
}

#[test]
fn the_last_words_say_no_more_than_was_shown() {
    use Outcome::{Blocked, Completed, NeedsPerson};
    for (letters, outcome, reason) in [
        ("ds", Completed, "every task is proven done"),
        ("dj", Completed, "every task is done: 1 checked, 1 judged"),
        ("dt", Completed, "every task is done; 1 task with no check came already ticked"),
        ("du", Completed, "every task is ticked; 1 task unproven, with no gate"),
        ("s", Completed, "every task is skipped, so there was nothing to prove"),
        ("dn", NeedsPerson, "1 task landed that a person must verify"),
        ("dw", NeedsPerson, "1 task waiting for an answer"),
        ("bn", Blocked, "1 task blocked"),
        ("bw", Blocked, "1 task blocked, and 1 task waiting for an answer"),
    ] {
        let ending = verdict(&state(letters));
        assert_eq!((ending.outcome, &*ending.reason), (outcome, reason), "{letters}");
    }
    let mut doubted = state("d");
    doubted.opinions.unverified = Some("no screen".into());
    assert_eq!(verdict(&doubted).outcome, Completed, "the criteria have been dropped since");
    doubted.start.settings.acceptance = vec!["It looks good".into()];
    assert_eq!(verdict(&doubted).outcome, NeedsPerson);
}

#[test]
fn a_number_is_done_only_at_its_target_or_when_it_gets_no_better() {
    use Outcome::{Blocked, Completed, NeedsPerson, Paused};
    for (letters, best, target, is_spent, outcome, reason) in [
        ("d", 5.0, Some(5.0), false, Completed, "the number went from 9 to 5, which meets the target of 5"),
        ("d", 6.0, Some(5.0), true, Paused, "the number went from 9 to 6, and is to be measured again"),
        ("db", 6.0, Some(5.0), true, Blocked, "the number went from 9 to 6, short of 5: stuck"),
        ("nb", 9.0, None, true, Blocked, "the number is 9: stuck"),
        ("dD", 6.0, None, true, Completed, "the number went from 9 to 6, and then got no better"),
        ("d", 6.0, None, false, Paused, "the number went from 9 to 6, and is to be measured again"),
        ("dB", 5.0, Some(5.0), false, Blocked, "1 task blocked"),
        ("n", 5.0, Some(5.0), false, NeedsPerson, "1 task landed that a person must verify"),
    ] {
        let mut state = measured(letters, best, target);
        state.measures.is_spent = is_spent;
        let ending = verdict(&state);
        assert_eq!((ending.outcome, &*ending.reason), (outcome, reason), "{letters}");
    }
}

#[test]
fn a_task_is_given_up_only_for_a_failure_that_counts() {
    for (failures, is_blocked) in [(0, false), (1, true)] {
        let mut state = state("o");
        let card = &mut state.board.cards[0];
        (card.failures, card.last_failure) = (failures, Some((String::new(), failure(FailedBy::GivingUp))));
        assert_eq!(matches!(step(&state), Step::Block(_)), is_blocked, "a retry forgets {failures} failures");
    }
    for (mut state, misses, is_blocked) in [
        (measured("o", 9.0, None), 2, false),
        (measured("o", 9.0, None), 3, true),
        (measured("O", 9.0, None), 3, false),
        (state("o"), 3, false),
    ] {
        state.measures.misses = misses;
        assert_eq!(matches!(step(&state), Step::Block(_)), is_blocked, "{misses} misses");
    }
}

#[test]
fn the_third_call_in_a_row_that_never_got_going_ends_the_run() {
    let mut state = state("o");
    state.board.run.misfires = vec![String::new(); 2];
    assert_eq!(started(step(&state)), "t0");
    state.board.run.misfires.push(String::new());
    assert!(matches!(step(&state), Step::Finish(ending) if ending.outcome == Outcome::CannotRun));
}

#[test]
fn a_sync_waits_for_the_jobs_and_is_checked_before_more_work() {
    let mut state = state("d");
    assert!(!has_work(&state.board) && has_work(&self::state("o").board));
    state.board.sync_is_due = true;
    assert!(has_work(&state.board));
    assert_eq!((step_with_jobs(&state, &[1]), step_with_jobs(&state, &[1, 2])), (Step::Wait, Step::Sync));

    for (letters, is_swept_first) in [("o", true), ("oO", false)] {
        let mut state = self::state(letters);
        state.board.merge_is_unchecked = true;
        assert_eq!(step(&state) == Step::Sweep, is_swept_first, "{letters}");
    }
}

#[test]
fn a_run_that_only_syncs_minds_its_repairs_and_no_other_task() {
    for (letters, outcome) in [("obD", Outcome::Completed), ("oB", Outcome::Blocked)] {
        let mut state = state(letters);
        (state.start.settings.only_syncs, state.board.run.swept) = (true, true);
        assert!(matches!(step(&state), Step::Finish(ending) if ending.outcome == outcome), "{letters}");
    }
}

#[test]
fn the_planner_is_asked_until_it_has_found_nothing_twice() {
    let mut state = state("d");
    (state.start.settings.forever, state.board.run.swept) = (true, true);
    for (empty_looks, looks) in [(0, true), (1, true), (2, false)] {
        state.board.run.empty_looks = empty_looks;
        assert_eq!(step(&state) == Step::LookForWork, looks, "after {empty_looks}");
    }
}

#[test]
fn a_reflection_comes_after_its_number_of_attempts() {
    let mut state = state("o");
    (state.board.iteration, state.board.reflected_at) = (7, 3);
    for (every, reflects) in [(0, false), (4, true), (5, false)] {
        state.start.settings.reflect_every = every;
        assert_eq!(step(&state) == Step::Reflect, reflects, "every {every}");
    }
}

#[test]
fn an_attempt_takes_tasks_of_one_agent_and_a_repair_goes_first_and_alone() {
    let mut state = state("ooo");
    (state.start.settings.items_per_iteration, state.board.cards[1].task.agent) = (3, Some("other".into()));
    assert_eq!(started(step(&state)), "t0 t2");
    state.board.cards[2].repair = true;
    assert_eq!(started(step(&state)), "t2");
    state.board.in_hand = vec!["t0".into(), "t2".into()];
    state.board.cards[0].reopened = true;
    assert_eq!(started(step(&state)), "t0");
}

#[test]
fn work_that_is_in_the_checkout_is_finished_there() {
    let mut state = state("oo");
    state.board.in_hand = vec!["t1".into()];
    let step = step_with_jobs(&state, &[1, 2]);
    assert!(step.touches_checkout() && !step_with_jobs(&self::state("o"), &[1, 2]).touches_checkout());
    assert_eq!(started(step), "t1");
}

#[test]
fn only_a_refusal_or_a_landing_of_a_job_writes_in_the_checkout() {
    let settle = |refused| Step::Settle(vec![finished(1, Yield { refused, ..Yield::default() })]);
    assert!(settle(vec![(Vec::new(), failure(FailedBy::Check))]).touches_checkout());
    assert!(Step::Land(queued("t0", None)).touches_checkout());
    assert!(!settle(Vec::new()).touches_checkout() && !Step::Wait.touches_checkout());
}

#[test]
fn queued_work_lands_only_once_every_check_that_gates_has_seen_it() {
    let mut state = state("o");
    state.start.settings.checks = vec!["old".into(), "new".into()];
    state.jobs.queue = vec![queued("t0", Some(vec!["old".into()]))];
    assert!(matches!(step_with_jobs(&state, &[1, 2]), Step::Merge { .. }));
    state.jobs.queue = vec![queued("t0", Some(state.start.settings.checks.clone()))];
    assert!(matches!(step_with_jobs(&state, &[1, 2]), Step::Land(_)));
}

#[test]
fn a_number_is_measured_while_no_other_job_runs() {
    let mut state = measured("oo", 9.0, None);
    state.jobs.queue = vec![queued("t0", None)];
    assert_eq!(step_with_jobs(&state, &[1]), Step::Wait);
    assert!(matches!(step_with_jobs(&state, &[1, 2]), Step::Merge { .. }));
}

#[test]
fn the_best_of_rivals_has_the_best_grade_and_then_the_best_score_and_the_smallest_change() {
    for (worse, better) in [
        ((Grade::Judged, 99.0, 1), (Grade::Tested, 1.0, 9)),
        ((Grade::Judged, 80.1, 1), (Grade::Judged, 80.2, 9)),
        ((Grade::Judged, 80.0, 9), (Grade::Judged, 80.0, 1)),
    ] {
        let mut state = state("o");
        for (job, (grade, score, size)) in [(1, worse), (2, better)] {
            let grades = [("t0".to_owned(), grade)].into();
            let vouched = Some(Vouched { grades, score: Some(score), size, ..Vouched::default() });
            state.jobs.flights.insert(job, finished(job, Yield { vouched, ..Yield::default() }));
        }
        assert!(matches!(step_with_jobs(&state, &[1, 2]), Step::Settle(round) if round[0].job == 2), "{better:?}");
    }
}

#[test]
fn a_failure_in_the_queue_counts_only_at_its_head_and_nothing_is_merged_on_top_of_it() {
    let merged = |task, iteration, on: &[u32], outcome| {
        let merge = Some(Merge { on: on.into(), tree: String::new(), outcome });
        Queued { attempt: Attempt { iteration, ..attempt_at(task) }, merge, ..queued(task, None) }
    };
    let mut state = state("ooo");
    let failed = Some(Err(failure(FailedBy::Check)));
    state.jobs.queue = vec![merged("t0", 1, &[], None), merged("t1", 2, &[1], failed), queued("t2", None)];
    assert!(matches!(step_with_jobs(&state, &[1]), Step::Merge { on, .. } if on == [1]));
}

#[test]
fn only_the_head_of_the_queue_borrows_a_job_that_other_work_waits_in() {
    let mut state = state("oo");
    state.jobs.queue = vec![Queued { job: 7, ..queued("t0", None) }, queued("t1", None)];
    assert!(matches!(step_with_jobs(&state, &[1]), Step::Merge { job: 1, .. }));
    state.jobs.flights.insert(2, Flight { result: None, ..finished(2, Yield::default()) });
    assert_eq!(step_with_jobs(&state, &[1]), Step::Wait);
}

#[test]
fn a_tasks_own_check_is_tried_first_and_its_last_attempt_goes_to_the_stronger_agent() {
    let mut state = state("o");
    (state.start.settings.escalate, state.board.cards[0].task.checks) = (Some("big".into()), vec!["true".into()]);
    assert_eq!(step(&state), Step::Precheck("t0".into()));
    for (failures, escalated) in [(1, false), (2, true)] {
        let card = &mut state.board.cards[0];
        (card.was_red, card.attempts, card.failures) = (Some(true), failures, failures);
        let Step::Start(attempts) = step(&state) else { panic!("nothing starts") };
        assert_eq!((attempts[0].1.number, attempts[0].1.escalated), (failures + 1, escalated));
    }
}
