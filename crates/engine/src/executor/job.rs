//! What a job does in its worktree: an attempt with its gates, or the gates on a merged tree.

use super::Checkout;
use crate::{
    attempt::{Effort, WorkerCall},
    gates::{self, Proof, integrity},
    model::{
        Attempt, Card, Ending, Event, FailedBy,
        jobs::{JobEvent, Queued, Resume, Vouched, Yield},
    },
    workspace::Tip,
};
use ralph_plan::Plan;

/// It writes to the loop's one journal, and leaves the plan and the branch to the loop.
pub(super) struct Job(pub Checkout);

impl Job {
    /// However the attempt ends, its work is saved and its result recorded.
    pub fn attempt(&mut self, attempt: &Attempt, tip: &Tip, plan: Plan) -> Result<(), Ending> {
        self.0.plan.follow(plan);
        let mut result = Yield { iteration: attempt.iteration, ..Yield::default() };
        let tried = self.work_and_prove(attempt, tip, &mut result);
        if tried.is_err() {
            self.0.workspace.hand_back()?;
        }
        result.work = self.0.workspace.saved().save_attempt(attempt, result.vouched.is_some())?;
        self.0.session.record(Event::Job(JobEvent::Finished(Box::new(result))))?;
        tried
    }

    fn work_and_prove(&mut self, attempt: &Attempt, tip: &Tip, result: &mut Yield) -> Result<(), Ending> {
        let (session, iteration) = (self.0.session.clone(), attempt.iteration);
        let kept = session.state(|state| attempt.tasks.first().and_then(|task| state.jobs.kept.get(task)).cloned());
        self.0.workspace.job().start_from(tip, Some(iteration))?;
        for card in session.cards(&attempt.tasks).into_iter().filter(Card::needs_precheck) {
            self.0.precheck(card.task.id)?;
        }
        if let Some(kept) = kept.as_ref().filter(|kept| kept.next != Resume::Afresh) {
            self.0.workspace.job().carry_on(&kept.work)?;
        }
        // If this fails, the checks will say so.
        self.0.gates().set_up()?;
        let Checkout { workspace, plan, .. } = &mut self.0;
        let effort = if session.state(|state| state.jobs.needs_no_call(attempt)) {
            Effort::Worked { trouble: None }
        } else {
            let restored = kept.map(|kept| kept.restored).unwrap_or_default();
            WorkerCall::new(&session, plan, workspace, attempt, Some(restored))?.make(workspace)?
        };
        match effort {
            Effort::Misfired(message) => result.misfire = Some(message),
            Effort::Failed(failure) => result.refused.push((attempt.tasks.clone(), failure)),
            Effort::Worked { trouble } => {
                let tree = workspace.tree().to_owned();
                session.record(Event::AttemptWorked { iteration, tree, trouble: trouble.clone() })?;
                let (proof, refusals) = self.0.prove(attempt, trouble.as_deref())?;
                result.vouched = proof.map(|proof| self.vouch(attempt, proof)).transpose()?;
                result.refused = refusals;
            }
        }
        Ok(())
    }

    /// What the merge queue needs to know of a proof.
    fn vouch(&mut self, attempt: &Attempt, proof: Proof) -> Result<Vouched, Ending> {
        let (has_rivals, has_judge) = (self.0.session.settings.best_of > 1, !self.0.session.settings.no_judge);
        let score = (has_rivals && has_judge).then(|| gates::score(self.0.candidate(attempt), &proof)).transpose()?;
        let Checkout { session, workspace, .. } = &mut self.0;
        let size = if has_rivals { workspace.diff().patch_size()? } else { 0 };
        let grades = proof.tasks.iter().map(|proven| (proven.card.task.id.clone(), proven.grade)).collect();
        let tasks = proof.tasks.into_iter().map(|proven| (proven.card.task.id, proven.verdict)).collect();
        let notes = workspace.pins().new_notes()?.into_iter().map(|(file, text)| (file, session.mask(&text))).collect();
        Ok(Vouched { tasks, review: proof.review, grades, evidence: proof.evidence, score, size, notes })
    }

    /// Puts `tree`, which holds the queued work on top of others', through the gates.
    pub fn check_merged(&mut self, Queued { attempt, work, .. }: &Queued, tree: String) -> Result<(), Ending> {
        let is_remote = self.0.session.settings.cluster.is_some();
        let mut failure = if is_remote { integrity::vet(self.0.candidate(attempt), work)? } else { None };
        let mut passed = Vec::new();
        if failure.is_none() {
            self.0.workspace.job().check_out_merge(&tree)?;
            match self.0.candidate(attempt).check_merged()? {
                Ok(checks) => passed = checks,
                Err(mut refusal) => {
                    if refusal.by == FailedBy::Check {
                        refusal
                            .summary
                            .insert_str(0, "it passed alone, but merged with the work that landed meanwhile, ");
                    }
                    failure = Some(refusal);
                }
            }
        }
        let checked = JobEvent::Checked { iteration: attempt.iteration, tree, passed, failure };
        Ok(self.0.session.record(Event::Job(checked))?)
    }
}
