//! What can be learnt from the exit code of a whole check.

use crate::{
    Check, Exit, Findings, Hollow, Why, Work,
    cases::Case,
    pattern,
    probe::Probe,
    runs::Runs,
    state::State,
    table::Text,
    versions::{Version, Versions},
};
use ralph_error::Result;
use ralph_syntax::{Role, role};
use regex::Regex;
use std::{sync::LazyLock, time::Duration};

/// Without each test's result, a check that may fail for one of these says nothing of the tests.
static LINTS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"\b(\w*lint\w*|ruff|mypy|pyright|flake8|pyflakes|black|tsc|tsd|type-?check|prettier|biome|clippy|\w*fmt|vet",
        r"|staticcheck|shellcheck|rubocop|pre-commit|lefthook)\b|\b(cargo|go) (check|build)\b",
    ))
});

/// Whether a shell command only reads the files that it names: it starts with a linter or a formatter, and no more.
pub fn is_linter(command: &str) -> bool {
    static PROGRAM: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"^\s*((npx|uvx|(uv|poetry) run|(pnpm|yarn)( exec)?|\S*python3? -m) +(-\S+ +)*)?(\S*/)?",
            r"((py|es|ox)lint|ruff|mypy|pyright|flake8|pyflakes|pycodestyle|black|isort|tsc|prettier|biome|gofmt|rustfmt",
            r"|shellcheck|rubocop)( [^;&|\n`(]*)?$",
        ))
    });
    PROGRAM.is_match(command)
}

/// Whether a check of the task's own would still fail without the tests that came with the work.
pub(crate) fn rest_on_new_tests(cases: &[Case], work: &Work, runs: &mut Runs) -> Result<bool> {
    let versions = Versions::of(work.files);
    for (position, check) in work.checks.iter().enumerate().filter(|(_, check)| check.own) {
        let green = || cases.iter().filter(|case| case.checks.contains(&position) && case.after == State::Green);
        let is_the_users = |case: &Case| case.before.is_red() && case.text != Text::New;
        let was_green = check.before.as_ref().is_some_and(|before| before.passed);
        if was_green || green().any(is_the_users) || is_linter(&check.command) {
            continue;
        }
        if green().next().is_some() && green().all(|case| case.text == Text::New) {
            return Ok(true);
        }
        if !passes(&versions.old_tests(), check, runs)?
            && (green().any(|case| case.is_written)
                || names_a_changed_test(check, work)
                || passes(&versions.after(), check, runs)?)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Evidence from a check whose runner is unknown. With no message to go by, the copy is always shown to work.
pub(crate) fn try_on_old_code(work: &Work, runs: &mut Runs, findings: &mut Findings) -> Result<()> {
    let versions = Versions::of(work.files);
    let written = versions.test_files().filter(|file| file.new.is_some() && role(&file.path) == Role::Test);
    let has_results =
        |check: &Check, path| check.after.results.tests.iter().any(|test| test.file.as_ref() == Some(path));
    let written = written.filter(|file| !work.checks.iter().any(|check| has_results(check, &file.path)));
    let names: Vec<String> = written.map(|file| file.path.to_string_lossy().into_owned()).collect();
    if names.is_empty() {
        return Ok(());
    }
    let rests_on_them = findings.check_rests_on_new_tests;
    let can_tell = |check: &&Check| {
        let was_green = check.before.as_ref().map_or(!check.own, |before| before.passed);
        let is_blind = check.after.results.is_empty() && check.after.passed;
        is_blind && (was_green || (check.own && rests_on_them)) && !LINTS.is_match(&check.command)
    };
    let mut why = None;
    for check in work.checks.iter().filter(can_tell) {
        findings.exit_code_only = true;
        let old = runs.check(&versions.old_code(), check, Duration::MAX)?;
        if old.exit != Some(Exit::Failed) {
            why = Some(if old.exit == Some(Exit::Passed) { Why::PassesOnOldCode } else { Why::DidNotRun });
            continue;
        }
        if !work.probe.is_zero() && passes(&versions.old_code(), check, runs)? {
            why = Some(Why::RedByChance);
            continue;
        }
        if let Some(stubs) = versions.stubs()
            && passes(&stubs, check, runs)?
        {
            why = Some(Why::PassesOnStubs);
            continue;
        }
        let probe = Probe::start(work);
        let new = runs.check(&versions.after(), check, Duration::MAX)?;
        if new.exit != Some(Exit::Passed) {
            why = Some(Why::RedInTheCopy);
            continue;
        }
        findings.evidence = names;
        findings.notes.push(format!("`{}` reports no single tests, so only its exit code was used.", check.command));
        return probe.run(new.took, findings, |version, most| {
            let trial = runs.check(version, check, most)?;
            Ok((trial.exit == Some(Exit::Passed), trial.timed_out()))
        });
    }
    match why {
        Some(why) => {
            findings.hollow.extend(names.into_iter().map(|name| Hollow { name, why }));
            findings.notes.push("The checks report no single tests, so only their exit codes were used.".into());
        }
        None if work.checks.iter().any(|check| check.own) => {}
        None => findings.notes.push(format!("No check was seen to run the tests in {}.", names.join(", "))),
    }
    Ok(())
}

fn passes(version: &Version, check: &Check, runs: &mut Runs) -> Result<bool> {
    Ok(runs.check(version, check, Duration::MAX)?.exit == Some(Exit::Passed))
}

fn names_a_changed_test(check: &Check, work: &Work) -> bool {
    Versions::of(work.files).test_files().any(|file| check.command.contains(&*file.path.to_string_lossy()))
}
