//! Whose fault a failed check is: the work's, the machine's, or a flaky test's.
//!
//! The check runs again. If it fails the same way, it runs on the last tree on which it passed.

use super::{
    GateRunner,
    dependencies::{self, Dependencies},
    runner::{Red, in_copy},
};
use crate::{
    Error, Result,
    calls::scratch::Reach,
    model::{Ending, Event, FailedBy, Failure, GateKind},
    text,
};
use jiff::Timestamp;
use ralph_evidence::Side;
use ralph_runners::{Results, Status};
use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

/// How often a check that failed once has to pass, unless that takes longer than [`ENOUGH`]. Twice is the least.
const PASSES: u32 = 5;
/// How often a check is tried without the work, to see whether it is flaky there too.
const TRIES_WITHOUT: u32 = 10;
const ENOUGH: Duration = Duration::from_secs(60);
/// When more tests than this fail together by chance, the check is named and not they.
const MOST_FLAKY: usize = 10;

/// The red tests of a run, or the command itself where it names none.
type Culprits = BTreeSet<String>;

/// How a check fares on the last good tree.
#[derive(PartialEq)]
enum WithoutTheWork {
    Passes,
    IsFlaky,
    /// It failed for a while, and passes again.
    Recovered,
}

pub(super) struct Blame<'r, 'a> {
    runner: &'r mut GateRunner<'a>,
    kind: GateKind,
    command: &'r str,
    /// The last tree on which the check passed.
    good: Option<String>,
    /// For a check that has never passed: its results before the work. The tests that were red then do not count.
    ratchet: Option<&'r Results>,
}

impl<'r, 'a> Blame<'r, 'a> {
    pub fn new(runner: &'r mut GateRunner<'a>, kind: GateKind, command: &'r str) -> Self {
        let good = runner.session.board(|board| board.last_good_tree(command).cloned());
        Self { runner, kind, command, good, ratchet: None }
    }

    pub fn of_ratchet(runner: &'r mut GateRunner<'a>, command: &'r str, base: &str, before: &'r Results) -> Self {
        Self { runner, kind: GateKind::Check, command, good: Some(base.to_owned()), ratchet: Some(before) }
    }

    /// Takes the run that failed, and returns the failure if it is the work's. A fault of the machine ends the run.
    pub fn settle(mut self, first: Red) -> Result<Option<Failure>, Ending> {
        self.look_again(Some(first), 0)
    }

    /// Runs a check that has just passed a few times more, for work that made it flaky in its last attempt.
    pub fn confirm_pass(mut self) -> Result<Option<Failure>, Ending> {
        self.look_again(None, 1)
    }

    fn look_again(&mut self, first: Option<Red>, mut passes: u32) -> Result<Option<Failure>, Ending> {
        // Work that has been flaky gets no failure by chance.
        let (is_suspect, began) = (first.is_none(), Instant::now());
        let (mut seen, mut last) = (first.iter().flat_map(|red| self.culprits(red)).collect::<Culprits>(), first);
        let is_certain = |red: &Red| self.good.is_none() && lacks_the_work(red, self.command, self.runner);
        let mut recurs = last.as_ref().is_some_and(|red| has_timed_out(red, self.runner) || is_certain(red));
        for run in 0..PASSES {
            if recurs || run >= 2 && began.elapsed() > ENOUGH {
                break;
            }
            let Some(red) = self.run(self.kind)? else {
                passes += 1;
                continue;
            };
            recurs = is_suspect || !self.culprits(&red).is_disjoint(&seen);
            seen.extend(self.culprits(&red));
            last = Some(red);
        }
        let Some(red) = last else { return Ok(None) };
        if !recurs {
            return if passes == 0 || self.are_new(&seen) {
                Ok(Some(refusal(red, passes)))
            } else {
                self.excuse(seen, red)
            };
        }
        let culprits = self.culprits(&red);
        match self.without_the_work(&red, passes)? {
            WithoutTheWork::Recovered => self.until_it_passes(red),
            WithoutTheWork::IsFlaky => self.excuse(culprits, red),
            _ if self.runner.session.board(|board| culprits.is_subset(&board.flaky)) => self.until_it_passes(red),
            WithoutTheWork::Passes => Ok(Some(refusal(red, passes))),
        }
    }

    fn excuse(&mut self, culprits: Culprits, red: Red) -> Result<Option<Failure>, Ending> {
        record_flaky(self.runner, self.command, culprits)?;
        self.until_it_passes(red)
    }

    /// Whatever the excuse, the work lands only on a run that passed.
    fn until_it_passes(&mut self, mut red: Red) -> Result<Option<Failure>, Ending> {
        let began = Instant::now();
        for run in 0..PASSES {
            if run > 0 && began.elapsed() > ENOUGH {
                break;
            }
            let Some(again) = self.runner.run_check(self.reach(), self.kind, self.command, true)? else {
                return Ok(None);
            };
            if self.culprits(&again).is_empty() {
                return Ok(None);
            }
            red = again;
        }
        Ok(Some(red.failure))
    }

    /// `passes` says how often the check passed with the work.
    fn without_the_work(&mut self, red: &Red, passes: u32) -> Result<WithoutTheWork, Ending> {
        // A hosted loop blocks no task, and its files are in the user's sight.
        if self.runner.session.settings.hosted.is_some() {
            return Ok(WithoutTheWork::Passes);
        }
        if self.good.is_none() {
            return if passes == 0 { self.ask_other_checks() } else { Ok(WithoutTheWork::Passes) };
        }
        let (culprits, began) = (self.culprits(red), Instant::now());
        let Some(good) = self.comparable_tree().filter(|_| !self.are_new(&culprits)) else {
            return Ok(WithoutTheWork::Passes);
        };
        for run in 0..if passes == 0 { 1 } else { TRIES_WITHOUT } {
            if run >= 2 && began.elapsed() > ENOUGH {
                break;
            }
            match self.run_on(&good)? {
                Some(there) if self.culprits(&there).is_disjoint(&culprits) => {}
                Some(_) if run > 0 => return Ok(WithoutTheWork::IsFlaky),
                Some(there) => return self.wait_for_the_machine(&good, there),
                None => {}
            }
        }
        Ok(WithoutTheWork::Passes)
    }

    /// A task's own check has never passed, so it cannot tell a broken machine from wrong work. Those that have, can.
    fn ask_other_checks(&mut self) -> Result<WithoutTheWork, Ending> {
        let session = self.runner.session;
        let mut others = session.gating_checks();
        session.board(|board| {
            let landed = board.standing(&[]).filter(|card| card.gated && !card.task.checks.is_empty());
            others.extend(landed.last().into_iter().flat_map(|card| card.task.checks.clone()));
            others.retain(|check| board.last_good_tree(check).is_some());
        });
        for check in &others {
            if let Some(red) = self.runner.run_check(Reach::AsWritten, GateKind::Check, check, true)? {
                let recovered = Blame::new(self.runner, GateKind::Check, check).without_the_work(&red, 0)?;
                return Ok(if recovered == WithoutTheWork::Passes { recovered } else { WithoutTheWork::Recovered });
            }
        }
        Ok(WithoutTheWork::Passes)
    }

    /// The last good tree, unless it needs other dependencies than those that are installed and nothing can install them.
    fn comparable_tree(&self) -> Option<String> {
        let (session, workspace, good) = (self.runner.session, &*self.runner.workspace, self.good.as_ref()?);
        let is_comparable = Dependencies::are_kept(session) || !dependencies::differ_since(good, session, workspace);
        workspace.diff().with_own_files(good).ok().filter(|_| is_comparable)
    }

    /// The check has just failed on the tree `good` too.
    fn wait_for_the_machine(&mut self, good: &str, mut red: Red) -> Result<WithoutTheWork, Ending> {
        let (session, command) = (self.runner.session, text::one_line(self.command, 200));
        if self.run_on(good)?.is_none() {
            return Ok(WithoutTheWork::IsFlaky);
        }
        if self.passes_in_a_copy(good, &red)? {
            return Ok(WithoutTheWork::Passes);
        }
        let (began, mut pause) = (Instant::now(), Duration::from_secs(2));
        let reason = session.mask(&format!("`{command}` also fails without the work, where it passed before"));
        while let Some(left) = session.settings.limits.outage_wait.checked_sub(began.elapsed()) {
            session.check_budget()?;
            let until = Timestamp::now().saturating_add(pause.min(left)).unwrap_or(Timestamp::MAX);
            session.record(Event::WaitStarted { until, reason: reason.clone() })?;
            session.control.sleep(pause.min(left))?;
            let Some(again) = self.run_on(good)? else { return Ok(WithoutTheWork::Recovered) };
            (red, pause) = (again, Duration::from_mins(2).min(pause * 2));
        }
        let cause = format!("{reason}, so the machine is at fault\n\n{}\n{}", red.failure.summary, red.failure.detail);
        let hint = "Look for a service that is down, or a changed file that git ignores. Then `ralph run` goes on with \
                    the same work: no task was blamed.";
        Err(Error::new(cause.trim_end(), hint).into())
    }

    /// What the work built may have stayed in an ignored folder, and fail the old tree too. A copy builds for itself.
    fn passes_in_a_copy(&mut self, good: &str, red: &Red) -> Result<bool, Ending> {
        let (session, workspace, command) = (self.runner.session, &mut *self.runner.workspace, self.command);
        let files = workspace.diff().contents(good)?;
        if files.is_empty() || red.failure.by == FailedBy::Setup || ralph_browser::steps_of(command).is_some() {
            return Ok(false);
        }
        let outcome = in_copy("evidence", session, workspace, |copy| {
            Ok(copy.examiner.run(&copy.work(&files), Side::Before, command, &[], copy).ok())
        })?;
        Ok(outcome.is_some_and(|outcome| {
            let has_results = self.ratchet.is_some() && !outcome.results.is_empty();
            outcome.passed || has_results && self.culprits(&Red { outcome, ..red.clone() }).is_empty()
        }))
    }

    fn run_on(&mut self, tree: &str) -> Result<Option<Red>, Ending> {
        let work = self.runner.workspace.tree().to_owned();
        if tree == work {
            return self.run(GateKind::LastGood);
        }
        self.runner.workspace.preview(tree)?;
        let ran = self.run(GateKind::LastGood);
        self.runner.workspace.end_preview(&work)?;
        ran
    }

    fn run(&mut self, kind: GateKind) -> Result<Option<Red>, Ending> {
        Ok(self.runner.run_check(self.reach(), kind, self.command, false)?.filter(|red| !self.culprits(red).is_empty()))
    }

    fn reach(&self) -> Reach {
        if self.ratchet.is_some() { Reach::EveryTest } else { Reach::AsWritten }
    }

    fn culprits(&self, red: &Red) -> Culprits {
        match self.ratchet.filter(|_| !red.outcome.results.is_empty()) {
            Some(before) => ralph_evidence::newly_red(before, &red.outcome.results).into_iter().collect(),
            None => culprits(red, self.command),
        }
    }

    /// Whether these are all tests that came with the work.
    fn are_new(&self, culprits: &Culprits) -> bool {
        let base = self.good.as_deref().unwrap_or(self.runner.workspace.base_tree());
        let Some(before) = self.runner.session.outcomes().get(base, self.command) else { return false };
        let is_new = |name: &String| {
            !name.starts_with("the tests in ") && before.results.tests.iter().all(|it| it.name != *name)
        };
        (before.results.complete || before.results.is_empty())
            && before.results.unloaded.is_empty()
            && culprits.iter().all(|name| name != self.command && is_new(name))
    }
}

/// Runs a check on files that hold no work. A red that may be chance counts only if it comes twice.
pub(crate) fn red_before_work(
    runner: &mut GateRunner,
    kind: GateKind,
    command: &str,
) -> Result<Option<Failure>, Ending> {
    let Some(first) = runner.run_check(Reach::AsWritten, kind, command, true)? else { return Ok(None) };
    super::progress::count(runner, &[], command, &first.failure)?;
    if has_timed_out(&first, runner) || lacks_the_work(&first, command, runner) {
        return Ok(Some(first.failure));
    }
    let second = runner.run_check(Reach::AsWritten, kind, command, false)?;
    let (before, now) = (culprits(&first, command), second.iter().flat_map(|red| culprits(red, command)).collect());
    // A runner that stops at its first failure names only one of the red tests each time.
    if second.as_ref().is_none_or(|red| red.outcome.results.complete && first.outcome.results.complete) {
        record_flaky(runner, command, before.symmetric_difference(&now).cloned().collect())?;
    }
    Ok(second.map(|red| red.failure))
}

fn has_timed_out(red: &Red, runner: &GateRunner) -> bool {
    runner.session.settings.limits.check_timeout.is_some_and(|limit| red.outcome.took >= limit)
}

/// Whether a check failed for want of a name or a file, or only looks at files. Neither comes about by chance.
fn lacks_the_work(red: &Red, command: &str, runner: &GateRunner) -> bool {
    let (results, session) = (&red.outcome.results, runner.session);
    let only_looks =
        |part: &str| matches!(part.split_whitespace().find(|word| *word != "!"), None | Some("test" | "[" | "grep"));
    let lacks_a_file = || {
        let mut named = super::integrity::named_files(command, &session.place.dir, session.settings.dir());
        named.any(|file| file.extension().is_some() && !session.place.dir.join(file).exists())
    };
    match results.is_empty() {
        true => command.split([';', '&', '|', '\n', '(', '`']).all(only_looks) || lacks_a_file(),
        false => results.tests.iter().all(|test| test.status != Status::Failed),
    }
}

fn culprits(red: &Red, command: &str) -> Culprits {
    let nothing_red = Results { complete: true, ..Results::default() };
    let tests = ralph_evidence::newly_red(&nothing_red, &red.outcome.results);
    if tests.is_empty() { Culprits::from([command.to_owned()]) } else { tests.into_iter().collect() }
}

fn record_flaky(runner: &GateRunner, command: &str, culprits: Culprits) -> Result<()> {
    let session = runner.session;
    if session.board(|board| culprits.is_subset(&board.flaky)) {
        return Ok(());
    }
    let tests = culprits.iter().filter(|name| *name != command && culprits.len() <= MOST_FLAKY);
    let tests = tests.map(|name| text::shorten(&session.mask(name), 1000)).collect();
    session.record(Event::CheckFlaky { command: session.mask(command), tests })
}

/// The work's failure. If the check also passed with it, the work has made the check flaky.
fn refusal(red: Red, passes: u32) -> Failure {
    if passes == 0 {
        return red.failure;
    }
    let summary =
        format!("the work brings in flakiness: on the same files that it also passed on, {}", red.failure.summary);
    Failure { by: FailedBy::Flaky, summary, ..red.failure }
}
