//! The policy, played through with no process and no clock.

use super::{
    CandidateId, Checked, GoalEvent, GoalSettings, Hurdle, Prompts, PromptsFrom, Pursuit, budget,
    policy::{Due, GoalStep, next},
};
use crate::model::{Decision, Ending, Entry, Event, Outcome, State, Verdict};
use ralph_agent::{Role, Usage};

/// A candidate's text, whether the verifier passes it, and its score. 100 is the judge's pass.
type Play = (&'static str, bool, Option<f64>);

fn settings(rounds: u32) -> GoalSettings {
    GoalSettings { rounds, best_of: 1, ..GoalSettings::default() }
}

/// Gives the candidates these plays, in the order in which they are due.
fn play(settings: &GoalSettings, plays: &[Play]) -> (Pursuit, Ending) {
    let mut pursuit = Pursuit::default();
    loop {
        let step = match next(&pursuit, settings) {
            Due::Take(steps) => steps[0].clone(),
            Due::Finish(ending) => return (pursuit, ending),
        };
        let of = |id: &CandidateId| plays[pursuit.candidates.iter().position(|c| c.id == *id).unwrap()];
        let event = match step {
            GoalStep::Assess => GoalEvent::Assessed { achievable: true, reason: String::new() },
            GoalStep::WritePrompts => GoalEvent::Prompted { prompts: Prompts::built_in(), from: PromptsFrom::BuiltIn },
            GoalStep::Open(round) => GoalEvent::RoundStarted(round),
            GoalStep::Generate(id) => GoalEvent::Generated { text: of(&id).0.to_owned(), candidate: id, flaw: None },
            GoalStep::Check(id) => {
                let failed = (!of(&id).1).then_some(Hurdle::Verifier);
                GoalEvent::Checked { candidate: id, checked: Checked { failed, ..Checked::default() } }
            }
            GoalStep::Criticise(candidate) => GoalEvent::Criticised { candidate, critique: String::new() },
            GoalStep::Judge(id) => {
                let score = of(&id).2;
                let decision = if score == Some(100.0) { Decision::Met } else { Decision::Unmet };
                let verdict = Some(Verdict {
                    decision,
                    reason: String::new(),
                    score,
                    criteria: Vec::new(),
                    tests_the_task: None,
                });
                GoalEvent::Judged { candidate: id, verdict }
            }
            other => panic!("{other:?}"),
        };
        pursuit.apply(&Event::Goal(event));
    }
}

fn scored(plays: &[(&'static str, u8)]) -> Vec<Play> {
    plays.iter().map(|&(text, score)| (text, true, Some(score.into()))).collect()
}

fn parents(pursuit: &Pursuit) -> Vec<String> {
    pursuit.candidates.iter().filter_map(|candidate| candidate.parent.as_ref()).map(ToString::to_string).collect()
}

#[test]
fn the_best_is_by_gates_then_score_then_the_latest() {
    let best = |plays: &[Play]| crate::goal::decompose::result(&play(&settings(3), plays).0).unwrap().1;
    assert_eq!(best(&[("a", true, Some(10.0)), ("b", false, Some(100.0)), ("c", false, Some(90.0))]), "a");
    assert_eq!(best(&scored(&[("a", 10), ("b", 70), ("c", 30)])), "b");
    assert_eq!(best(&[("a", true, None), ("b", true, None), ("c", true, None)]), "c");
}

#[test]
fn a_worse_round_is_dropped_and_the_next_starts_from_the_best() {
    let plays = scored(&[("a", 40), ("b", 60), ("c", 20), ("d", 30), ("e", 100), ("f", 70)]);
    let (pursuit, ending) = play(&GoalSettings { best_of: 2, ..settings(9) }, &plays);
    assert_eq!(parents(&pursuit), ["1.2"; 4]);
    assert_eq!(
        (ending.outcome, crate::goal::decompose::result(&pursuit).unwrap().1.as_str()),
        (Outcome::Completed, "e")
    );
}

#[test]
fn a_beam_grows_the_best_branches_and_backs_out_of_one_that_stalls() {
    let plays = scored(&[("a", 60), ("b", 30), ("c", 70), ("d", 40), ("e", 70), ("f", 50), ("g", 10), ("h", 100)]);
    let (pursuit, ending) = play(&GoalSettings { beam: Some(2), ..settings(9) }, &plays);
    // 2.1 is the best so far, but nothing better came of it, so round 4 goes back to 1.1.
    assert_eq!(parents(&pursuit), ["1.1", "1.2", "2.1", "2.2", "1.1", "3.2"]);
    assert_eq!(ending.outcome, Outcome::Completed);
}

#[test]
fn oscillation_and_a_plateau_end_the_goal_by_name() {
    let end = |plays: &[Play]| {
        let (pursuit, ending) = play(&settings(5), plays);
        (pursuit.rounds(), ending.reason.split([',', ':']).next().unwrap().to_owned())
    };
    assert_eq!(end(&[("a", true, None), ("b", true, None), ("A.", true, None)]), (3, "oscillation".into()));
    assert_eq!(end(&scored(&[("a", 50), ("b", 50), ("c", 40), ("d", 50)])), (4, "a plateau".into()));
    let all_five = (5, "no pass in 5 rounds".to_owned());
    assert_eq!(end(&scored(&[("a", 10), ("a", 20), ("a", 30), ("a", 40), ("a", 50)])), all_five);
    assert_eq!(end(&["a", "b", "c", "d", "e"].map(|text| (text, true, None))), all_five);
}

#[test]
fn only_as_many_calls_start_as_the_budget_covers() {
    let due: Vec<GoalStep> =
        (1..=4).map(|number| GoalStep::Generate(CandidateId { part: None, round: 1, number })).collect();
    let mut state = State::default();
    assert_eq!(budget::affordable(&state, due.clone(), &due[..1]).len(), 3);

    state.start.settings.limits.cost = Some(3.5);
    assert_eq!(budget::affordable(&state, due.clone(), &[]).len(), 1);
    let usage = Usage { cost_usd: Some(1.0), ..Usage::default() };
    let event = Event::CallFinished { role: Role::Generator, agent: String::new(), usage, seconds: 0.0, failure: None };
    state.apply(&Entry::new(event, jiff::Timestamp::UNIX_EPOCH));
    assert_eq!(budget::affordable(&state, due.clone(), &[]).len(), 2);
    assert_eq!(budget::affordable(&state, due.clone(), &due[..1]).len(), 0);
}
