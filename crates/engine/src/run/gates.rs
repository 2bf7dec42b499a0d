//! The gates, cheapest first: integrity, checks, the judge, the reviewer. Only they can make a [`Proof`].

use super::Run;
use crate::{
    Error, Result,
    integrity::{self, Due, Findings},
    model::{
        Attempt, Card, Ending, Event, FailedBy, Failure, GateKind, GateResult, Verdict, Worked,
        jobs::{Merge, Queued, Work},
    },
    text,
};
use std::time::Instant;

/// Work that passed every gate. Landing takes one, and nothing else can make one.
pub(super) struct Proof {
    pub tasks: Vec<Proven>,
    pub attempt: u32,
    pub project_checks: Vec<String>,
    pub ratcheted: Vec<String>,
    pub review: Option<Verdict>,
    _sealed: (),
}

pub(super) struct Proven {
    pub card: Card,
    pub verdict: Option<Verdict>,
}

/// Tasks that did not pass, and why.
pub(super) type Refused = Vec<(Vec<String>, Failure)>;

/// Why the gates stopped early.
enum Halt {
    /// A failure that holds for every task of the attempt.
    Failed(Failure),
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

fn halt_on(failure: Option<Failure>) -> Result<(), Halt> {
    failure.map_or(Ok(()), |failure| Err(Halt::Failed(failure)))
}

impl Run {
    /// Puts an attempt's work through the gates. Of several tasks, some may be proven and some refused.
    pub(super) fn prove(&mut self, worked: &Worked) -> Result<(Option<Proof>, Refused), Ending> {
        let mut refused = Refused::new();
        let proof = match self.run_gates(worked, &mut refused) {
            Ok(proof) => proof,
            Err(Halt::Ended(ending)) => return Err(ending),
            Err(Halt::Failed(failure)) => {
                let mut rest = worked.attempt.tasks.clone();
                rest.retain(|task| !refused.iter().any(|(tasks, _)| tasks.contains(task)));
                refused.push((rest, failure));
                None
            }
        };
        if let Some(trouble) = &worked.trouble {
            for (_, failure) in &mut refused {
                failure.summary = format!("{trouble}; then {}", failure.summary);
            }
        }
        Ok((proof, refused))
    }

    fn run_gates(&mut self, worked: &Worked, refused: &mut Refused) -> Result<Option<Proof>, Halt> {
        let (cards, attempt) = (self.cards(&worked.attempt.tasks), worked.attempt.number);
        let project_checks = self.gating_checks();

        let mut findings = self.check_integrity(&cards, &worked.attempt.tasks)?;
        self.check_pinned_version(&mut findings)?;

        let cards = self.pass_own_checks(cards, refused)?;
        if cards.is_empty() {
            return Ok(None);
        }
        halt_on(self.first_failure(GateKind::Check, &[&project_checks[..], &findings.pinned_checks].concat())?)?;
        // Mending one broken task must not break another.
        if cards.iter().any(|card| card.repair || card.reopened) {
            halt_on(self.first_failure(GateKind::Check, &self.standing_checks(&worked.attempt.tasks))?)?;
        }

        let tasks = self.pass_judge(cards, attempt, findings, refused)?;
        if tasks.is_empty() {
            return Ok(None);
        }
        let reviewed: Vec<_> = tasks.iter().map(|proven| &proven.card.task).collect();
        let review = self.review_if_asked(&reviewed, attempt)?.map_err(Halt::Failed)?;
        Ok(Some(Proof { tasks, attempt, project_checks, ratcheted: self.ratchet()?, review, _sealed: () }))
    }

    /// The proof of queued work whose merged tree passed the checks, and that tree.
    pub(super) fn proof_of(&self, queued: &Queued) -> Option<(Proof, String)> {
        let Merge { tree, outcome: Some(Ok(passed)), .. } = queued.merge.clone()? else { return None };
        let proven = |(id, verdict): &(String, Option<Verdict>)| {
            Some(Proven { card: self.board(|board| board.card(id).cloned())?, verdict: verdict.clone() })
        };
        let tasks = queued.vouched.tasks.iter().map(proven).collect::<Option<_>>()?;
        let deferred = self.deferred_checks();
        let (ratcheted, project_checks) = passed.into_iter().partition(|check| deferred.contains(check));
        let (attempt, review) = (queued.attempt.number, queued.vouched.review.clone());
        Some((Proof { tasks, attempt, project_checks, ratcheted, review, _sealed: () }, tree))
    }

    /// The gates that guard the checks, once more, for work that passed them on another machine.
    pub(super) fn vet(&mut self, attempt: &Attempt, work: &Work) -> Result<Option<Failure>, Ending> {
        self.workspace.stand_where_made(work)?;
        let cards = self.cards(&attempt.tasks);
        let rules = self.protection(&cards)?.rules()?;
        let mut pinned: Vec<_> = self.workspace.changes()?.into_iter().map(|change| change.path).collect();
        pinned.retain(|path| rules.protects(path));
        match self.check_integrity(&cards, &attempt.tasks).and_then(|mut found| self.check_pinned_version(&mut found)) {
            Ok(()) => {}
            Err(Halt::Failed(failure)) => return Ok(Some(failure)),
            Err(Halt::Ended(ending)) => return Err(ending),
        }
        pinned.extend(self.workspace.changes_between(&work.tree, self.workspace.tree())?.into_iter().map(|c| c.path));
        let files = text::some_of(pinned.iter().map(|path| path.display()));
        let summary = format!("the worker handed in changes that are not the agent's to make: {files}");
        Ok((!pinned.is_empty()).then(|| Failure { by: FailedBy::Integrity, summary, detail: String::new() }))
    }

    /// The checks of `cards` are due now, as are those of the project and of done tasks that `landing` leaves standing.
    fn check_integrity(&mut self, cards: &[Card], landing: &[String]) -> Result<Findings, Halt> {
        let rules = self.protection(cards)?.rules()?;
        halt_on(integrity::refusal(&self.workspace, &rules)?)?;

        let (gating, at_stake) = (self.gating_checks(), integrity::at_stake(&self.workspace)?);
        let last = [self.deferred_checks(), self.session.settings.final_checks.clone()].concat();
        let checks: Vec<(String, Due)> = self.board(|board| {
            let own = cards.iter().flat_map(|card| &card.task.checks);
            let earlier = board.standing(landing).flat_map(|card| &card.task.checks);
            let open = board.cards.iter().filter(|card| card.is_open() && !card.has_landed());
            let now = own.chain(&gating).chain(earlier).map(|check| (check, Due::Now));
            let later = open.flat_map(|card| &card.task.checks).map(|check| (check, Due::Later));
            let all = now.chain(later).chain(last.iter().map(|check| (check, Due::AtTheEnd)));
            all.filter(|(check, _)| at_stake(check)).map(|(check, due)| (check.clone(), due)).collect()
        });
        Ok(integrity::inspect(&mut self.workspace, &rules, &checks, !self.session.settings.no_judge)?)
    }

    /// The work must pass the checks as they were, before a change to them is even considered.
    fn check_pinned_version(&mut self, findings: &mut Findings) -> Result<(), Halt> {
        if findings.pinned.is_empty() {
            return Ok(());
        }
        let work = self.workspace.tree().to_owned();
        self.workspace.visit(&self.workspace.tree_with(&findings.pinned)?)?;
        let failure = self.first_failure(GateKind::PinnedCheck, &findings.pinned_checks);
        self.workspace.end_visit(&work)?;
        let Some(Failure { by, summary, detail }) = failure? else { return Ok(()) };
        self.workspace.put_back(std::mem::take(&mut findings.pinned))?;
        let summary = format!("with the tests as they were (see --unprotect), {summary}");
        Err(Halt::Failed(Failure { by, summary, detail }))
    }

    fn pass_own_checks(&mut self, cards: Vec<Card>, refused: &mut Refused) -> Result<Vec<Card>, Ending> {
        let mut passing = Vec::new();
        for card in cards {
            match self.first_failure(GateKind::Check, &card.task.checks)? {
                Some(failure) => refused.push((vec![card.task.id], failure)),
                None => passing.push(card),
            }
        }
        Ok(passing)
    }

    fn pass_judge(
        &mut self,
        cards: Vec<Card>,
        attempt: u32,
        findings: Findings,
        refused: &mut Refused,
    ) -> Result<Vec<Proven>, Halt> {
        let mut proven = Vec::new();
        for card in cards {
            match self.judge_if_needed(&card, attempt, &findings.flagged)? {
                Ok(verdict) => proven.push(Proven { card, verdict }),
                // The changed tests are in the one tree, so no task may land on them.
                Err(failure) if !findings.flagged.is_empty() => {
                    self.workspace.put_back(findings.pinned)?;
                    return Err(Halt::Failed(failure));
                }
                Err(failure) => refused.push((vec![card.task.id], failure)),
            }
        }
        Ok(proven)
    }

    /// The project checks that pass for the first time.
    fn ratchet(&mut self) -> Result<Vec<String>, Ending> {
        let mut passing = Vec::new();
        // In a job, that is found out on the merged tree.
        let in_job = self.session.recorder.job.is_some();
        for check in self.deferred_checks().into_iter().filter(|_| !in_job) {
            if self.check(GateKind::Check, &check)?.is_none() {
                passing.push(check);
            }
        }
        Ok(passing)
    }

    pub(super) fn first_failure(&mut self, gate: GateKind, checks: &[String]) -> Result<Option<Failure>, Ending> {
        checks.iter().find_map(|check| self.check(gate, check).transpose()).transpose()
    }

    /// Runs a check on the work as it stands, unless it has passed on exactly these files.
    pub(super) fn check(&mut self, gate: GateKind, command: &str) -> Result<Option<Failure>, Ending> {
        // The sweep is there to run things once more, so only a sweep's own pass stands in for it.
        let occasion = if gate == GateKind::FinalCheck { "final" } else { "check" };
        let mut result = self.gate_result(gate, command, &[occasion]);
        if self.board(|board| board.pass(&result.tree, &result.key).is_some()) {
            return Ok(None);
        }
        self.record(Event::GateStarted { gate, name: command.to_owned() })?;
        let began = Instant::now();
        let session = &self.session;
        let (run, hidden) = self.workspace.checking(|| session.run_check(session.check_job(command)))?;
        let run = run?;
        (result.passed, result.seconds) = (run.ended.success(), began.elapsed().as_secs_f64());
        let mut ended = run.summary();
        if !hidden.is_empty() {
            let files = text::some_of(hidden.iter().map(|path| path.display()));
            ended.push_str(&format!("; it ran without {files}, which git ignores and no commit would hold"));
        }
        if !result.passed {
            result.output = format!("{ended}\n{}", run.output.trim_start());
        }
        let summary = format!("`{}` {ended}", text::one_line(&self.session.mask(command), 200));
        let failure = (!result.passed).then_some(Failure { by: FailedBy::Check, summary, detail: run.output });
        self.record(Event::GateFinished(Box::new(result)))?;
        Ok(failure)
    }

    /// A gate's result before it has run, keyed by all that its verdict will depend on.
    pub(super) fn gate_result(&self, gate: GateKind, name: &str, inputs: &[&str]) -> GateResult {
        GateResult {
            gate,
            name: name.to_owned(),
            passed: false,
            tree: self.workspace.tree().to_owned(),
            key: text::digest(
                [name, &self.workspace.surroundings()]
                    .iter()
                    .chain(inputs)
                    .copied()
                    .chain(self.session.settings.browser.identity()),
            ),
            seconds: 0.0,
            output: String::new(),
            verdict: None,
        }
    }

    pub(super) fn gating_checks(&self) -> Vec<String> {
        self.board(|board| board.gating_checks(&self.session.settings))
    }

    /// The project checks that have never passed.
    pub(super) fn deferred_checks(&self) -> Vec<String> {
        let mut checks = self.board(|board| board.project_checks(&self.session.settings));
        self.board(|board| checks.retain(|check| board.deferred_checks.contains(check)));
        checks
    }

    /// The own checks of the landed tasks that nothing supersedes, once `landing` have landed too.
    fn standing_checks(&self, landing: &[String]) -> Vec<String> {
        self.board(|board| board.standing(landing).flat_map(|card| card.task.checks.iter().cloned()).collect())
    }
}
