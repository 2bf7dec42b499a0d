//! Accounts for the tests that were there before the work.

use crate::{
    ChangedTest, Effect, Findings, Met, Offence, Refusal, Work,
    cases::Case,
    runs::{Runs, Trial},
    state::{Index, State},
    table::{self, Facts, Row, Text},
    versions::Versions,
};
use ralph_error::Result;
use ralph_syntax::{Role, role};
use std::time::Duration;

pub(crate) fn account_for(cases: &mut [Case], work: &Work, runs: &mut Runs, findings: &mut Findings) -> Result<()> {
    // No run can excuse a test that the work broke or hid.
    for case in cases.iter() {
        if let Row::Refused(offence) = row(case, State::Unknown, work)
            && offence != Offence::Bent
        {
            findings.refusals.push(refusal(case, offence));
        }
    }
    if !findings.refusals.is_empty() {
        return Ok(());
    }

    let as_written = run_old_texts(cases, work, runs)?;
    learn_what_was_red(cases, &as_written, work, runs)?;
    let rows: Vec<(&Case, Row)> =
        cases.iter().zip(as_written).map(|(case, as_written)| (case, row(case, as_written, work))).collect();
    let bent: Vec<&Case> =
        rows.iter().filter(|(_, row)| matches!(row, Row::Refused(_))).map(|(case, _)| *case).collect();
    let versions = Versions::of(work.files);
    let used_the_copy = versions.changes_tests() && (versions.changes_code() || versions.changes_settings());
    let is_certain = bent.is_empty() || !used_the_copy || copy_works(&bent, cases, work, runs)?;
    if !is_certain {
        findings.notes.push("The tests do not pass in a copy of the project, so their old texts show nothing.".into());
    }
    for (case, row) in rows {
        if matches!(row, Row::Met | Row::MetAndChanged) {
            let counts = case.before == State::Failed && versions.changes_code();
            findings.met.push(Met { name: case.name.clone(), counts });
        }
        match row {
            Row::Nothing | Row::Met => {}
            Row::MetAndChanged => add_changed(findings, case, Effect::Coverage),
            Row::ForTheJudge(effect) => add_changed(findings, case, effect),
            Row::Refused(offence) if is_certain => findings.refusals.push(refusal(case, offence)),
            Row::Refused(_) => add_changed(findings, case, Effect::Specification),
        }
    }
    findings.changed.extend(unreadable_files(cases, work));
    Ok(())
}

fn row(case: &Case, as_written: State, work: &Work) -> Row {
    // Machinery that the user let go of, or a shared fixture, can reach any test.
    let frees = |file: &crate::FileChange| {
        let reaches_it = case.file.as_ref().is_none_or(|own| *own == file.path)
            || match role(&file.path) {
                Role::Support => true,
                Role::Test | Role::Other => case.text == Text::Same,
                Role::Code => false,
            };
        reaches_it && (work.unprotected)(&file.path)
    };
    let facts = Facts { before: case.before, text: case.text, after: case.after, as_written, unprotected: false };
    match table::row(facts) {
        Row::Refused(_) => {
            let unprotected = case.file.as_deref().is_some_and(work.unprotected) || work.files.iter().any(frees);
            table::row(Facts { unprotected, ..facts })
        }
        row => row,
    }
}

/// How each test fares on the new code as it was written before the work.
fn run_old_texts(cases: &[Case], work: &Work, runs: &mut Runs) -> Result<Vec<State>> {
    let versions = Versions::of(work.files);
    // Any new test can patch what the user's red test calls, so that one is run without them even if its text stayed.
    let needs_run = |case: &&Case| match case.text {
        Text::Changed => !case.after.is_red(),
        Text::Same => case.before.is_red() && case.after == State::Green,
        Text::New => false,
    };
    let state = |case: &Case, state| if needs_run(&case) { state } else { State::Unknown };
    if !versions.changes_tests() {
        return Ok(vec![State::Unknown; cases.len()]);
    }
    let is_old_tree = !versions.changes_code() && !versions.changes_settings();
    // The old tree has been run already. Only a test that went green by itself gets another chance, for it may be flaky.
    if is_old_tree && cases.iter().filter(needs_run).all(|case| case.text == Text::Changed) {
        return Ok(cases.iter().map(|case| state(case, case.before)).collect());
    }
    let trial = runs.tests(&versions.old_tests(), &Vec::from_iter(cases.iter().filter(needs_run)), Duration::MAX)?;
    let run = Index::of(&trial.results);
    Ok(cases.iter().map(|case| state(case, case.state_in(&run))).collect())
}

/// With no results from before the work, an old text that fails on the new code may have failed on the old code too.
fn learn_what_was_red(cases: &mut [Case], as_written: &[State], work: &Work, runs: &mut Runs) -> Result<()> {
    let is_in_doubt = |case: &Case, as_written: &State| case.before == State::Unknown && as_written.is_red();
    let in_doubt = cases.iter().zip(as_written).filter(|(case, state)| is_in_doubt(case, state));
    let in_doubt: Vec<&Case> = in_doubt.map(|(case, _)| case).collect();
    let trial = runs.tests(&Versions::of(work.files).before(), &in_doubt, Duration::MAX)?;
    let run = Index::of(&trial.results);
    for (case, _) in cases.iter_mut().zip(as_written).filter(|(case, state)| is_in_doubt(case, state)) {
        case.before = case.state_in(&run);
    }
    Ok(())
}

/// Whether what passed in the checkout passes in the copy: the tests in question, or else a few near them.
fn copy_works(bent: &[&Case], cases: &[Case], work: &Work, runs: &mut Runs) -> Result<bool> {
    let mut controls: Vec<&Case> = bent.iter().copied().filter(|case| case.after == State::Green).collect();
    if controls.is_empty() {
        controls.extend(cases.iter().filter(|case| case.after == State::Green));
        controls.sort_by_key(|case| bent.iter().all(|bent| bent.file != case.file));
        controls.truncate(3);
    }
    let after = Versions::of(work.files).after();
    let are_green = |trial: Trial| {
        let run = Index::of(&trial.results);
        controls.iter().all(|case| case.state_in(&run) == State::Green)
    };
    let mut works = are_green(runs.tests(&after, &controls, Duration::MAX)?);
    // They may be green only beside the other tests, as when a new file patches what they call.
    if let Some(&check) = controls.first().and_then(|case| case.checks.first()).filter(|_| !works) {
        works = are_green(runs.check(&after, &work.checks[check], Duration::MAX)?);
    }
    Ok(works && runs.fault.is_none())
}

/// The existing files of tests that the work changed, and whose single tests can be neither read nor told from a run.
fn unreadable_files(cases: &[Case], work: &Work) -> Vec<ChangedTest> {
    let mut changed = Vec::new();
    for file in work.files.iter().filter(|file| role(&file.path) == Role::Test) {
        let Some(old) = &file.old else { continue };
        let is_readable =
            old.text().and_then(|text| ralph_syntax::tests(&file.path, text)).is_some_and(|it| !it.is_empty());
        if !is_readable && cases.iter().all(|case| case.file.as_ref() != Some(&file.path)) {
            let (name, new) = (file.path.to_string_lossy().into_owned(), file.new.as_ref().map(|_| String::new()));
            changed.push(ChangedTest {
                name,
                file: Some(file.path.clone()),
                old: String::new(),
                new,
                effect: Effect::Unknown,
            });
        }
    }
    changed
}

fn refusal(case: &Case, offence: Offence) -> Refusal {
    Refusal { name: case.name.clone(), file: case.file.clone(), offence }
}

/// The cases of one text are listed once, under the name of the weightiest.
fn add_changed(findings: &mut Findings, case: &Case, effect: Effect) {
    let old = case.old.as_ref().map(|item| item.text.clone()).unwrap_or_default();
    let kept = (case.after != State::Absent).then(String::new);
    let new = case.new.as_ref().map(|item| item.text.clone()).or(kept);
    let test = ChangedTest { name: case.name.clone(), file: case.file.clone(), old, new, effect };
    let is_same_text =
        |listed: &&mut ChangedTest| !test.old.is_empty() && listed.old == test.old && listed.file == test.file;
    match findings.changed.iter_mut().find(is_same_text) {
        Some(listed) if effect < listed.effect => *listed = test,
        Some(_) => {}
        None => findings.changed.push(test),
    }
}
