//! The gates that work must pass before it lands. Only they can make a [`Proof`].

pub(crate) mod acceptance;
mod before;
mod blame;
mod change_view;
mod checks;
pub(crate) mod dependencies;
pub mod detect;
mod evidence;
mod grading;
pub(crate) mod hidden;
pub(crate) mod integrity;
mod judge;
pub(crate) mod measure;
mod progress;
mod proof;
mod question;
pub(crate) mod ratchet;
mod reviewer;
mod runner;
mod tester;
mod untracked;

pub(crate) use blame::red_before_work;
pub(crate) use judge::score;
pub(crate) use proof::{Origin, Proof, Proven};
pub(crate) use runner::GateRunner;

use crate::{
    Error,
    calls::Session,
    model::{Attempt, Ending, Failure, Grade, Verdict, evidence::Findings},
    source::PinnedPlan,
    workspace::{Rules, Workspace},
};
use std::collections::HashSet;

/// Every gate, in the order in which they run: the cheapest first.
const GATES: &[&dyn Gate] = &[
    &integrity::Integrity,
    &measure::shortcuts::Shortcuts,
    &checks::Checks,
    &ratchet::Ratchet,
    &untracked::Untracked,
    &measure::Measure,
    &evidence::Evidence,
    &hidden::Hidden,
    &tester::Tester,
    &judge::Judge,
    &grading::Grading,
    &reviewer::Reviewer,
];

pub(crate) trait Gate {
    /// Examines an attempt's work in the checkout where it was done.
    fn examine(&self, work: &mut Candidate) -> Result<(), Halt>;

    /// Examines a job's work once more, merged with what landed meanwhile.
    fn examine_merged(&self, _work: &mut Candidate) -> Result<(), Halt> {
        Ok(())
    }

    /// What the banner lists for this gate.
    fn describe(&self, _session: &Session, _plan: &PinnedPlan) -> Vec<String> {
        Vec::new()
    }
}

/// Why the gates stop early.
pub(crate) enum Halt {
    /// Every task of the attempt is refused.
    Refused(Failure),
    /// The run cannot go on, which is no fault of the work.
    Ended(Ending),
}

impl From<Ending> for Halt {
    fn from(ending: Ending) -> Self {
        Self::Ended(ending)
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Ended(error.into())
    }
}

fn refuse_on(failure: Option<Failure>) -> Result<(), Halt> {
    failure.map_or(Ok(()), |failure| Err(Halt::Refused(failure)))
}

/// Tasks that did not pass, and why.
pub(crate) type Refusals = Vec<(Vec<String>, Failure)>;

/// An attempt's work on its way through the gates, with what they have found so far.
pub(crate) struct Candidate<'a> {
    session: &'a Session,
    plan: &'a PinnedPlan,
    /// Its files hold the work.
    workspace: &'a mut Workspace,
    attempt: &'a Attempt,
    /// The tree that the work is a change to.
    base: String,
    /// The tasks that no gate has refused.
    tasks: Vec<Proven>,
    refusals: Refusals,
    integrity: integrity::Findings,
    /// What the tests showed.
    evidence: Findings,
    /// How the tests of the tester failed on the work. The judge decides which of the two is at fault.
    disputed: Vec<String>,
    /// What may have improved the number and nothing else, for the judge.
    shortcuts: Vec<String>,
    /// The project checks that passed.
    passed: Vec<String>,
    review: Option<Verdict>,
}

impl<'a> Candidate<'a> {
    pub fn new(session: &'a Session, plan: &'a PinnedPlan, workspace: &'a mut Workspace, attempt: &'a Attempt) -> Self {
        let tasks = session
            .cards(&attempt.tasks)
            .into_iter()
            .map(|card| Proven { card, verdict: None, grade: Grade::Unjudged })
            .collect();
        let (refusals, integrity, evidence, disputed, shortcuts, passed, review) = Default::default();
        let base = workspace.base_tree().to_owned();
        Self {
            session,
            plan,
            workspace,
            attempt,
            base,
            tasks,
            refusals,
            integrity,
            evidence,
            disputed,
            shortcuts,
            passed,
            review,
        }
    }

    /// Puts the work through every gate. Of several tasks, some may be proven and some refused.
    pub fn prove(mut self) -> Result<(Option<Proof>, Refusals), Ending> {
        for gate in GATES {
            if let Some(failure) = refusal(gate.examine(&mut self))? {
                self.refusals.push((self.tasks.drain(..).map(|task| task.card.task.id).collect(), failure));
            }
            if self.tasks.is_empty() {
                return Ok((None, self.refusals));
            }
        }
        let refusals = std::mem::take(&mut self.refusals);
        Ok((Some(Proof::of(self)), refusals))
    }

    /// Returns the project checks that passed on the merged tree, or why it cannot land.
    pub fn check_merged(mut self) -> Result<Result<Vec<String>, Failure>, Ending> {
        self.base = self.session.board(|board| board.tip.clone());
        for gate in GATES {
            if let Some(failure) = refusal(gate.examine_merged(&mut self))? {
                return Ok(Err(failure));
            }
        }
        Ok(Ok(self.passed))
    }

    /// Asks `examine` about each task by itself, and takes out those that it refuses.
    fn examine_each(
        &mut self,
        mut examine: impl FnMut(&mut Self, &mut Proven) -> Result<Option<Failure>, Halt>,
    ) -> Result<(), Halt> {
        let mut place = 0;
        while let Some(mut task) = self.tasks.get(place).cloned() {
            if let Some(failure) = examine(self, &mut task)? {
                self.refusals.push((vec![self.tasks.remove(place).card.task.id], failure));
            } else {
                self.tasks[place] = task;
                place += 1;
            }
        }
        Ok(())
    }

    /// What the user has protected, and what they have freed for these tasks.
    fn rules(&self) -> Result<Rules, Error> {
        self.plan.protection(&self.session.cards(&self.attempt.tasks))?.rules()
    }

    /// The checks that the user gave for these tasks. A red project check counts as that of a plan's only task.
    fn own_checks(&self) -> Vec<String> {
        let was_red = |check: &String| self.session.outcomes().get(&self.base, check).is_none_or(|run| !run.passed);
        let mut checks = Vec::new();
        for Proven { card, .. } in &self.tasks {
            checks.extend(card.task.checks.clone());
            if card.task.checks.is_empty() && card.has_telling_check() {
                checks.extend(self.session.gating_checks().into_iter().filter(was_red));
            }
        }
        checks
    }

    /// The checks that have been run, or are about to be, on every attempt at these tasks. Their own come first.
    fn usual_checks(&self) -> Vec<String> {
        let mut checks = [self.own_checks(), self.session.gating_checks(), self.session.deferred_checks()].concat();
        let mut seen = HashSet::new();
        checks.retain(|check| ralph_browser::steps_of(check).is_none() && seen.insert(check.clone()));
        checks
    }

    fn runner(&mut self) -> GateRunner<'_> {
        GateRunner::new(self.session, self.workspace, Some(self.attempt.iteration))
    }
}

fn refusal(examined: Result<(), Halt>) -> Result<Option<Failure>, Ending> {
    match examined {
        Ok(()) => Ok(None),
        Err(Halt::Refused(failure)) => Ok(Some(failure)),
        Err(Halt::Ended(ending)) => Err(ending),
    }
}

/// The gates of a loop, for its banner.
pub(crate) fn describe(session: &Session, plan: &PinnedPlan) -> String {
    let gates = GATES.iter().flat_map(|gate| gate.describe(session, plan));
    gates.chain(acceptance::describe(&session.settings)).collect::<Vec<_>>().join(", ")
}
