//! Finds which of the tests that came with the work fail without the rest of it.

use crate::{
    Findings, Hollow, Why, Work,
    cases::Case,
    pattern,
    probe::Probe,
    runs::{Runs, Trial},
    state::{Index, State},
    table::{self, Text},
    versions::{Version, Versions},
};
use ralph_error::Result;
use regex::Regex;
use std::{sync::LazyLock, time::Duration};

/// Ways to ask whether a name exists. They fail as an assertion does, yet only because the name is missing.
static ASKS_FOR_A_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"\b(hasattr|getattr|callable|dir|vars|signature|getfullargspec|find_spec|import_module|Object\.keys)\(",
        r"|__(all|dict|code)__|\b(Import|Attribute|ModuleNotFound)Error\b",
        r#"|\btypeof\b|\b(toBeDefined|toHaveProperty|toBeTypeOf|hasOwn\w*|MethodByName)\b|\bFunction\b|["']function["']"#,
    ))
});

/// Failures that the copy may have caused, and not the old code.
static SPEAKS_OF_THE_MACHINE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)no such file|FileNotFound|ENOENT|EACCES|EROFS|permission denied|read-only file|not a git repo",
        r"|command not found|: not found|connection refused|ECONNREFUSED|address already in use|no space left",
    ))
});

pub(crate) fn try_on_old_code(cases: &[Case], work: &Work, runs: &mut Runs, findings: &mut Findings) -> Result<()> {
    let versions = Versions::of(work.files);
    let is_candidate = |case: &&Case| {
        case.is_written && case.after == State::Green && (case.text == Text::New || !case.before.is_red())
    };
    let candidates: Vec<&Case> = cases.iter().filter(is_candidate).collect();
    let old = runs.tests(&versions.old_code(), &candidates, Duration::MAX)?;
    let on_old_code = states_on_old_code(&candidates, &old);

    let needs_stubs = |state: State| match state {
        State::Missing | State::Unloaded | State::Absent => true,
        // The runner died, which a missing module can cause. After a time-out or a panic, stubs would prove nothing.
        State::Unknown => !old.timed_out() && !on_old_code.contains(&State::Failed),
        State::Green | State::Skipped | State::Failed => false,
    };
    let waiting = candidates.iter().zip(&on_old_code).filter(|(case, state)| needs_stubs(**state) && case.asserts());
    let waiting: Vec<&Case> = waiting.map(|(case, _)| *case).collect();
    let stubs = versions.stubs().filter(|_| !waiting.is_empty());
    let stubbed = stubs.as_ref().map(|stubs| runs.tests(stubs, &waiting, Duration::MAX)).transpose()?;
    let stub_run = stubbed.as_ref().map(|trial| Index::of(&trial.results));

    let (mut evidence, mut undecided) = (Vec::new(), Vec::new());
    for (&case, &state) in candidates.iter().zip(&on_old_code) {
        // With nothing to stub, the stubs are the new code, on which the test is green.
        let on_stubs = stub_run.as_ref().map_or(State::Green, |run| case.state_in(run));
        match table::shows(state, (needs_stubs(state) && case.asserts()).then_some(on_stubs), case.asserts()) {
            Ok(()) => evidence.push(case),
            Err(why) => {
                undecided.extend(matches!(why, Why::DidNotRun | Why::StubsDidNotRun).then_some(case));
                if case.text == Text::New {
                    findings.hollow.push(Hollow { name: case.name.clone(), why });
                }
            }
        }
    }
    if !work.probe.is_zero() {
        let (on_stubs, on_old) = evidence.into_iter().partition(|case| waiting.iter().any(|it| it.name == case.name));
        evidence = red_again(on_old, &versions.old_code(), runs, findings)?;
        if let Some(stubs) = &stubs {
            evidence.extend(red_again(on_stubs, stubs, runs, findings)?);
        }
    }
    if evidence.is_empty() {
        findings.notes.extend(why_none(&old, stubbed.as_ref(), &undecided));
        return Ok(());
    }
    let is_suspect = old.timed_out()
        || has_red_control(cases, &old)
        || [Some(&old), stubbed.as_ref()].into_iter().flatten().any(|trial| blames_the_copy(&evidence, trial, runs));
    confirm_and_probe(evidence, undecided, is_suspect, work, runs, findings)
}

/// Those of the tests that failed on `version` which do not pass when they run there once more.
fn red_again<'a>(
    mut red: Vec<&'a Case>,
    version: &Version,
    runs: &mut Runs,
    findings: &mut Findings,
) -> Result<Vec<&'a Case>> {
    let trial = runs.tests(version, &red, Duration::MAX)?;
    let run = Index::of(&trial.results);
    let lucky = red.extract_if(.., |case| case.state_in(&run) == State::Green);
    findings.hollow.extend(lucky.map(|case| Hollow { name: case.name.clone(), why: Why::RedByChance }));
    Ok(red)
}

fn states_on_old_code(candidates: &[&Case], old: &Trial) -> Vec<State> {
    let run = Index::of(&old.results);
    let unreported = candidates.iter().filter(|case| case.state_in(&run) == State::Unknown).count();
    let state = |case: &&Case| match case.state_in(&run) {
        State::Failed if case.new.as_ref().is_some_and(|new| ASKS_FOR_A_NAME.is_match(&new.text)) => State::Missing,
        // Of several tests that never ended, nothing says which one hung.
        State::Unknown if old.timed_out() && unreported == 1 => State::Failed,
        state => state,
    };
    candidates.iter().map(state).collect()
}

/// Whether a test that the work left alone, and that is green on both sides in the checkout, failed in the copy.
fn has_red_control(cases: &[Case], old: &Trial) -> bool {
    let run = Index::of(&old.results);
    let is_control = |case: &&Case| case.text == Text::Same && !case.is_written && case.before == State::Green;
    cases.iter().filter(is_control).any(|case| case.state_in(&run) == State::Failed)
}

fn blames_the_copy(evidence: &[&Case], trial: &Trial, runs: &Runs) -> bool {
    let run = Index::of(&trial.results);
    let mut messages = evidence.iter().filter_map(|case| run.get(&case.name)).map(|test| &test.message);
    // A traceback always names the copy, so only a message's first line counts for that.
    messages.any(|text| SPEAKS_OF_THE_MACHINE.is_match(text) || runs.names_the_copy(text.lines().next().unwrap_or("")))
}

fn why_none(old: &Trial, stubbed: Option<&Trial>, undecided: &[&Case]) -> Option<String> {
    let last = stubbed.unwrap_or(old);
    let on = if stubbed.is_some() { "against stubs" } else { "on the old code" };
    undecided.first()?;
    Some(match last.results.unloaded.first() {
        _ if last.timed_out() => format!("The tests ran out of time {on}."),
        Some(unloaded) => format!("The tests did not load {on}: {}", unloaded.message.lines().next().unwrap_or("")),
        None => format!("The tests gave no result {on}, in a copy of the project."),
    })
}

/// A test that is red only because of where it runs is no evidence, so it must be green in the copy with the work.
fn confirm_and_probe<'a>(
    mut evidence: Vec<&'a Case>,
    undecided: Vec<&'a Case>,
    is_suspect: bool,
    work: &Work,
    runs: &mut Runs,
    findings: &mut Findings,
) -> Result<()> {
    let probe = Probe::start(work);
    if is_suspect || !work.probe.is_zero() {
        let mut watching = [evidence.clone(), undecided].concat();
        let most = if is_suspect { Duration::MAX } else { work.probe };
        let trial = runs.tests(&Versions::of(work.files).after(), &watching, most)?;
        if is_suspect || !trial.timed_out() {
            let run = Index::of(&trial.results);
            let is_green = |case: &&Case| case.state_in(&run) == State::Green;
            for case in evidence.extract_if(.., |case| !is_green(case)) {
                findings.hollow.push(Hollow { name: case.name.clone(), why: Why::RedInTheCopy });
            }
            watching.retain(is_green);
        }
        if evidence.is_empty() {
            findings.notes.push("The tests do not pass in a copy of the project, so they show nothing there.".into());
        } else {
            probe.run(trial.took, findings, |version, most| {
                let trial = runs.tests(version, &watching, most)?;
                let run = Index::of(&trial.results);
                Ok((watching.iter().all(|case| case.state_in(&run) == State::Green), trial.timed_out()))
            })?;
        }
    }
    findings.evidence = evidence.iter().map(|case| case.name.clone()).collect();
    Ok(())
}
