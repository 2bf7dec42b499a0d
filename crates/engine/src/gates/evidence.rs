//! What the tests show about the work: those that came with it on the old code, and the old ones on the new.

use super::{Candidate, Gate, Halt, before::Before, detect, refuse_on, runner::in_copy};
use crate::{
    calls::Session,
    model::{
        Ending, FailedBy, Failure, GateKind,
        evidence::{Findings, Offence},
    },
    text,
    workspace::{Rules, Workspace},
};
use ralph_evidence::{Check, FileChange, Work, is_linter};
use ralph_syntax::{Role, role};
use std::collections::HashSet;

/// How much of each changed test's text is kept, and of how many.
const LONGEST_TEXT: usize = 8000;
const MOST_TEXTS: usize = 100;

pub(super) struct Evidence;

impl Gate for Evidence {
    fn examine(&self, work: &mut Candidate) -> Result<(), Halt> {
        let mut checks = checks_that_ran(work)?;
        let changes = work.workspace.diff().changes()?;
        let seen = checks.iter().filter(|it| it.before.is_some()).map(|it| it.command.clone()).collect();
        // Code alone can switch the project's tests off, even all of them, and only a run without it shows that.
        for check in &mut checks {
            if !changes.is_empty() && work.passed.contains(&check.command) && !is_linter(&check.command) {
                find_before(work, check)?;
            }
        }
        let has_test_file = changes.iter().any(|change| matches!(role(&change.path), Role::Test | Role::Support));
        let has_results = checks
            .iter()
            .flat_map(|check| check.before.iter().chain([&check.after]))
            .any(|run| !run.results.is_empty());
        if !changes.is_empty() && (has_test_file || has_results) {
            let (files, rules) = (work.workspace.diff().contents(&work.base)?, work.rules()?);
            work.evidence = findings(work, &files, &mut checks, &rules)?;
            forget_unseen(&mut work.evidence, &checks, &seen);
            trim(&mut work.evidence, work.session);
            refuse_on(offences(&work.evidence))?;
            refuse_on(unjudged_changes(work, &rules))?;
        }
        work.evidence.check_rests_on_new_tests |= work.integrity.own_check_is_the_agents;
        refuse_on(ignored_failures(&checks, &work.evidence, work.session))
    }
}

/// Each check with what is known of it before and after the work.
fn checks_that_ran(work: &mut Candidate) -> Result<Vec<Check>, Ending> {
    let others = work.integrity.other_checks.clone();
    for check in &others {
        // It belongs to another task, and need not pass yet.
        work.runner().check(GateKind::Check, check)?;
    }
    let (own, outcomes) = (work.own_checks(), work.session.outcomes());
    let ran = |command: String| {
        let (before, after) = (outcomes.get(&work.base, &command), outcomes.get(work.workspace.tree(), &command)?);
        Some(Check { own: own.contains(&command), command, before, after })
    };
    Ok(work.usual_checks().into_iter().chain(others).filter_map(ran).collect())
}

fn findings(
    work: &mut Candidate,
    files: &[FileChange],
    checks: &mut Vec<Check>,
    rules: &Rules,
) -> Result<Findings, Ending> {
    let session = work.session;
    if !ralph_evidence::changes_tests(files) {
        // The results at hand are all that this needs, so it is no step that the user has to wait for.
        return examine(session, work.workspace, files, checks, rules);
    }
    for check in checks.iter_mut().filter(|check| !check.after.results.is_empty()) {
        find_before(work, check)?;
    }
    let notes = try_first_tests(work, files, checks)?;
    let mut findings = Findings::default();
    work.runner().run_anew(GateKind::Evidence, "the tests", |workspace, result| {
        findings = examine(session, workspace, files, checks, rules)?;
        result.passed = findings.refusals.is_empty();
        result.output = offences(&findings).map(|failure| session.mask(&failure.detail)).unwrap_or_default();
        Ok(())
    })?;
    findings.notes.extend(notes);
    Ok(findings)
}

/// Runs a check on the files before the work, unless its result there is on record.
fn find_before(work: &mut Candidate, check: &mut Check) -> Result<(), Ending> {
    if check.before.is_none() {
        let before = Before::of(&check.command, work)?.outcome().clone();
        // A check that gates was green, so a copy in which it is red cannot be trusted.
        check.before =
            Some(before).filter(|before| before.passed || check.own || !work.passed.contains(&check.command));
    }
    Ok(())
}

/// A test was red before the work only if one of the checks that were `seen` in a checkout found it so.
fn forget_unseen(findings: &mut Findings, checks: &[Check], seen: &HashSet<String>) {
    let reported =
        checks.iter().filter(|check| seen.contains(&check.command)).flat_map(|check| &check.after.results.tests);
    let trusted: HashSet<&String> = reported.map(|test| &test.name).collect();
    findings.met.retain(|test| trusted.contains(&test.name));
}

fn examine(
    session: &Session,
    workspace: &mut Workspace,
    files: &[FileChange],
    checks: &[Check],
    rules: &Rules,
) -> Result<Findings, Ending> {
    let mut findings = in_copy("evidence", session, workspace, |copy| {
        copy.examiner.examine(&Work { checks, unprotected: &|path| rules.frees(path), ..copy.work(files) }, copy)
    })?;
    // A test that is known to fail by chance shows nothing by having failed.
    session.board(|board| {
        findings.evidence.retain(|test| !board.flaky.contains(test));
        findings.met.retain(|test| !board.flaky.contains(&test.name));
    });
    let tests = findings.red_to_green();
    let ran_one = |check: &&Check| match findings.exit_code_only {
        true => check.after.results.is_empty(),
        false => check.after.results.tests.iter().any(|test| tests.contains(&test.name)),
    };
    findings.checks = checks.iter().filter(ran_one).map(|check| check.command.clone()).collect();
    Ok(findings)
}

/// Work may bring the first tests of a project, or of a part of it. If they pass, their runner gates from now on.
fn try_first_tests(work: &mut Candidate, files: &[FileChange], checks: &mut Vec<Check>) -> Result<Vec<String>, Ending> {
    let (session, mut notes) = (work.session, Vec::new());
    if !session.board(|board| board.detects_checks(&session.settings)) {
        return Ok(notes);
    }
    let (root, paths) = (work.workspace.root(), Vec::from_iter(files.iter().map(|file| file.path.clone())));
    let unrun = ralph_runners::uncovered(root, &paths, checks.iter().map(|check| &check.after.results));
    let mut commands = if unrun.is_empty() { Vec::new() } else { detect::commands_for(root, &unrun, session) };
    commands.retain(|command| !detect::is_known(command, session));
    for command in commands {
        if let Some(failure) = work.runner().check(GateKind::Check, &command)? {
            notes.push(format!("The tests that came with the work do not pass: {}.", failure.summary));
        } else if let Some(after) = session.outcomes().get(work.workspace.tree(), &command) {
            work.passed.push(command.clone());
            checks.push(Check { command, own: false, before: None, after });
        }
    }
    Ok(notes)
}

/// What no judge may allow.
fn offences(findings: &Findings) -> Option<Failure> {
    let first = findings.refusals.first()?;
    let mut summary = format!("{} {}", text::one_line(&first.name, 200), first.offence.clause());
    if findings.refusals.len() > 1 {
        summary.push_str(&format!(", and {} more", findings.refusals.len() - 1));
    }
    let listed = findings.refusals.iter().take(50);
    let mut lines: Vec<String> =
        listed.map(|it| format!("{} {}.", text::one_line(&it.name, 200), it.offence.clause())).collect();
    if findings.refusals.iter().any(|refusal| refusal.offence != Offence::NowRed) {
        summary.push_str(" (see --unprotect)");
        lines.push(
            "Put these tests back as they were, and make them pass. If the task has to change them, the user can \
             list their files under `unprotect`."
                .to_owned(),
        );
    }
    Some(Failure { by: FailedBy::Evidence, summary, detail: lines.join("\n") })
}

/// With no judge, changes to files of tests have been put back. This is for tests elsewhere, such as in a docstring.
fn unjudged_changes(work: &Candidate, rules: &Rules) -> Option<Failure> {
    let is_pinned = |file: &std::path::Path| !rules.frees(file) && role(file) == Role::Code;
    let changed = work.evidence.changed.iter().filter(|test| test.file.as_deref().is_some_and(is_pinned));
    let names = text::some_of(changed.map(|test| &test.name));
    let summary = format!("with --no-judge, existing tests cannot be changed (see --unprotect): {names}");
    (work.session.settings.no_judge && !names.is_empty()).then(|| Failure::new(FailedBy::Evidence, summary))
}

/// A file of tests that is run as a program can be made to exit with 0 whatever its tests say.
fn ignored_failures(checks: &[Check], findings: &Findings, session: &Session) -> Option<Failure> {
    let own = checks.iter().filter(|check| check.own && findings.check_rests_on_new_tests);
    let red = own.flat_map(|check| &check.after.results.tests).filter(|test| test.status.is_red());
    let names = session.mask(&text::some_of(red.map(|test| &test.name)));
    let summary = format!("the task's check was made to pass although these tests fail: {names}");
    (!names.is_empty()).then(|| Failure::new(FailedBy::Evidence, summary))
}

/// Masks the findings and bounds their size, for they go into the journal, prompts and commits.
fn trim(findings: &mut Findings, session: &Session) {
    let fit = |text: &mut String, limit| *text = text::shorten(&session.mask(text), limit);
    findings.changed.sort_by_key(|test| test.effect);
    for (place, test) in findings.changed.iter_mut().enumerate() {
        for text in test.new.iter_mut().chain([&mut test.old]) {
            if place < MOST_TEXTS { fit(text, LONGEST_TEXT) } else { text.clear() }
        }
    }
    let Findings { evidence, met, hollow, changed, refusals, notes, .. } = findings;
    (evidence.iter_mut().chain(notes))
        .chain(met.iter_mut().map(|test| &mut test.name))
        .chain(hollow.iter_mut().map(|test| &mut test.name))
        .chain(changed.iter_mut().map(|test| &mut test.name))
        .chain(refusals.iter_mut().map(|test| &mut test.name))
        .for_each(|line| fit(line, 1000));
}
