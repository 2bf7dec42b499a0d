//! A goal's recorded state: a fold over its events.

use super::{CandidateId, Checked, GoalEvent, Part, Prompts, Round, Script, Verify};
use crate::{
    model::{Decision, Event, Verdict},
    text,
};
use ralph_agent::Role;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Pursuit {
    /// Whether the goal can be achieved, and why.
    pub assessment: Option<(bool, String)>,
    pub prompts: Option<Prompts>,
    pub parts: Option<Vec<Part>>,
    /// Oldest first. Each exists from the start of its round.
    pub candidates: Vec<Candidate>,
    pub verifier: Verifier,
    /// Requests for tools that wait for an answer, with their reasons.
    pub requested: BTreeMap<String, String>,
    /// The tools that were asked for or given, with the reason if they were refused.
    pub decided: BTreeMap<String, Option<String>>,
    /// The most that one call of each role has used, in dollars and in tokens.
    pub(crate) dearest: BTreeMap<Role, (f64, u64)>,
    refused_replies: Vec<(Role, Option<CandidateId>, String)>,
    verify: Option<Verify>,
}

/// The state of `--verify auto`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Verifier {
    pub trusted: Option<Script>,
    /// Written, and neither trusted nor refused yet.
    pub draft: Option<Script>,
    /// Why the drafts of this run were refused.
    pub refusals: Vec<String>,
    /// The candidates whose critiques led to a patch.
    pub disputed: Vec<CandidateId>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Candidate {
    pub id: CandidateId,
    pub parent: Option<CandidateId>,
    pub text: Option<String>,
    pub flaw: Option<String>,
    /// Why there will be no text.
    pub lost: Option<String>,
    pub checked: Option<Checked>,
    pub critique: Option<String>,
    /// True also when the judge gave no verdict that can be read.
    pub judged: bool,
    pub verdict: Option<Verdict>,
}

impl Candidate {
    /// A judge can refuse what the gates passed, and never pass what they refused.
    pub fn passes(&self) -> bool {
        self.checked.as_ref().is_some_and(|checked| checked.failed.is_none())
            && self.verdict().is_some_and(|verdict| verdict.decision == Decision::Met)
    }

    pub fn verdict(&self) -> Option<&Verdict> {
        self.verdict.as_ref()
    }

    pub fn score(&self) -> Option<f64> {
        self.verdict()?.score
    }

    /// Higher is better: a pass, then the gates that were passed, then the judge's score in whole points.
    pub(crate) fn merit(&self) -> (bool, u8, Option<u8>) {
        let gates = self.checked.as_ref().map_or(0, |checked| checked.failed.map_or(u8::MAX, |hurdle| hurdle as u8));
        (self.passes(), gates, self.score().map(|score| score.round() as u8))
    }

    /// Why it passes or does not, in a line.
    pub fn reason(&self) -> String {
        let failed = self.checked.as_ref().filter(|checked| checked.failed.is_some()).map(|checked| &checked.summary);
        let reason = match (failed, self.verdict()) {
            (Some(failed), Some(verdict)) if verdict.decision != Decision::Met => {
                format!("{failed}; {}", verdict.explanation())
            }
            (Some(failed), _) => failed.clone(),
            (None, Some(verdict)) if verdict.decision == Decision::Unverifiable => {
                format!("the judge could not verify it: {}", verdict.explanation())
            }
            (None, Some(verdict)) => verdict.explanation(),
            (None, None) => "the judge gave no readable verdict".to_owned(),
        };
        text::one_line(&reason, 1000)
    }
}

impl Pursuit {
    pub(crate) fn apply(&mut self, event: &Event) {
        match event {
            Event::Goal(event) => self.take(event),
            Event::LoopStarted(start) => self.start_run(start.settings.goal.as_ref().and_then(|g| g.verify.clone())),
            Event::CallFinished { role, usage, .. } => {
                let (cost, tokens) = self.dearest.entry(*role).or_default();
                *cost = cost.max(usage.cost_usd.unwrap_or(0.0));
                *tokens = usage.tokens().max(*tokens);
            }
            _ => {}
        }
    }

    /// A new run tries again what only the agent's own failure ended.
    fn start_run(&mut self, verify: Option<Verify>) {
        let heard: Vec<_> = self.candidates.iter().filter(|c| c.lost.is_none()).map(|c| c.id.clone()).collect();
        for candidate in &mut self.candidates {
            if !heard.iter().any(|other| other.part == candidate.id.part && other.round == candidate.id.round) {
                candidate.lost = None;
            }
        }
        self.verifier.refusals.clear();
        if std::mem::replace(&mut self.verify, verify) != self.verify {
            self.forget_checks();
        }
    }

    /// What one verifier said does not stand for another.
    fn forget_checks(&mut self) {
        self.candidates.iter_mut().filter(|c| c.id.part.is_none()).for_each(|candidate| candidate.checked = None);
    }

    fn take(&mut self, event: &GoalEvent) {
        match event.clone() {
            GoalEvent::Assessed { achievable, reason } => self.assessment = Some((achievable, reason)),
            GoalEvent::Prompted { prompts, .. } => self.prompts = Some(prompts),
            GoalEvent::Split { parts } => self.parts = Some(parts),
            GoalEvent::Delivered { .. } => {}
            GoalEvent::RoundStarted(round) => self.open(round),
            GoalEvent::Generated { candidate, text, flaw } => {
                self.change(&candidate, |c| (c.text, c.flaw) = (Some(text), flaw));
            }
            GoalEvent::Lost { candidate, reason } => self.change(&candidate, |c| c.lost = Some(reason)),
            GoalEvent::Checked { candidate, checked } => self.change(&candidate, |c| c.checked = Some(checked)),
            GoalEvent::Criticised { candidate, critique } => self.change(&candidate, |c| c.critique = Some(critique)),
            GoalEvent::Judged { candidate, verdict } => {
                self.change(&candidate, |c| (c.judged, c.verdict) = (true, verdict))
            }
            GoalEvent::ReplyRefused { role, candidate, problem } => {
                self.refused_replies.push((role, candidate, problem));
            }
            GoalEvent::VerifierWritten { verifier, disputed } => {
                self.verifier.draft = Some(verifier);
                self.verifier.disputed.extend(disputed);
            }
            GoalEvent::VerifierTrusted { .. } => {
                self.verifier.trusted = self.verifier.draft.take();
                self.forget_checks();
            }
            GoalEvent::VerifierRefused { reason } => {
                self.verifier.draft = None;
                self.verifier.refusals.push(reason);
            }
            GoalEvent::ToolRequested { name, reason, .. } => drop(self.requested.insert(name, reason)),
            GoalEvent::ToolGranted { name, .. } => self.answer_request(name, None),
            GoalEvent::ToolRefused { name, reason } => self.answer_request(name, Some(reason)),
        }
    }

    fn open(&mut self, Round { part, round, parents, .. }: Round) {
        self.candidates.extend(parents.into_iter().zip(1..).map(|(parent, number)| Candidate {
            id: CandidateId { part: part.clone(), round, number },
            parent,
            text: None,
            flaw: None,
            lost: None,
            checked: None,
            critique: None,
            judged: false,
            verdict: None,
        }));
    }

    fn change(&mut self, id: &CandidateId, change: impl FnOnce(&mut Candidate)) {
        if let Some(candidate) = self.candidates.iter_mut().rfind(|candidate| candidate.id == *id) {
            change(candidate);
        }
    }

    fn answer_request(&mut self, name: String, refusal: Option<String>) {
        self.requested.remove(&name);
        self.decided.insert(name, refusal);
    }

    pub fn candidate(&self, id: &CandidateId) -> Option<&Candidate> {
        self.candidates.iter().rfind(|candidate| candidate.id == *id)
    }

    /// The candidates for one part, or for the whole.
    pub(crate) fn candidates_for(&self, part: Option<&str>) -> Vec<&Candidate> {
        self.candidates.iter().filter(|candidate| candidate.id.part.as_deref() == part).collect()
    }

    /// Of candidates with the same merit, the latest.
    pub fn best(&self, part: Option<&str>) -> Option<&Candidate> {
        self.candidates_for(part).into_iter().filter(|c| c.text.is_some()).max_by_key(|candidate| candidate.merit())
    }

    pub fn holds(&self, part: Option<&str>) -> bool {
        self.best(part).is_some_and(Candidate::passes)
    }

    pub fn parts(&self) -> &[Part] {
        self.parts.as_deref().unwrap_or_default()
    }

    /// How many of the parts and the whole hold, and how many there are.
    pub fn progress(&self) -> (usize, usize) {
        let all = self.parts().iter().map(|part| Some(part.id.as_str())).chain([None]);
        (all.filter(|&part| self.holds(part)).count(), self.parts().len() + 1)
    }

    /// The rounds so far, those of the parts included.
    pub fn rounds(&self) -> u32 {
        self.candidates.iter().filter(|candidate| candidate.id.number == 1).count() as u32
    }

    /// What was wrong with the reply that this role last gave to the same question.
    pub(crate) fn problem(&self, role: Role, candidate: Option<&CandidateId>) -> Option<String> {
        let refused = self.refused_replies.iter().rfind(|(by, about, _)| *by == role && about.as_ref() == candidate);
        refused.map(|(.., problem)| problem.clone())
    }
}
