//! What a job does on its own thread: an attempt with its gates, or the checks on a merged tree.

use crate::{
    Result,
    model::{
        Attempt, Ending, Event, FailedBy, GateKind,
        jobs::{JobEvent, Resume, Vouched, Work, Yield},
    },
    run::{Run, attempt::Effort, gates::Proof},
    workspace::Tip,
};

impl Run {
    /// However it ends, its work is saved and its result recorded.
    pub(super) fn attempt_in_job(&mut self, attempt: &Attempt, tip: &Tip) -> Result<(), Ending> {
        let mut result = Yield { iteration: attempt.iteration, ..Yield::default() };
        let tried = self.try_in_job(attempt, tip, &mut result);
        if tried.is_err() {
            self.workspace.hand_back()?;
        }
        result.work = self.workspace.save_attempt(attempt, result.vouched.is_some())?;
        self.record(Event::Job(JobEvent::Finished(Box::new(result))))?;
        tried
    }

    fn try_in_job(&mut self, attempt: &Attempt, tip: &Tip, result: &mut Yield) -> Result<(), Ending> {
        let (kept, needs_no_call) = self.session.recorder.state(|state| {
            let kept = attempt.tasks.first().and_then(|task| state.jobs.kept.get(task)).cloned();
            (kept, state.jobs.needs_no_call(attempt))
        });
        self.workspace.start_from(tip, attempt.iteration)?;
        for card in self.cards(&attempt.tasks).iter().filter(|c| c.was_red.is_none() && !c.task.checks.is_empty()) {
            self.precheck(&card.task.id)?;
        }
        if let Some(kept) = kept.as_ref().filter(|kept| kept.next != Resume::Afresh) {
            self.workspace.carry_on(&kept.work)?;
        }
        let restored = kept.map(|kept| kept.restored).unwrap_or_default();
        let effort =
            if needs_no_call { Effort::Worked { trouble: None } } else { self.call_worker(attempt, Some(restored))? };
        let (iteration, tree) = (attempt.iteration, self.workspace.tree().to_owned());
        match effort {
            Effort::Misfired(message) => result.misfire = Some(message),
            Effort::Failed(failure) => result.refused.push((attempt.tasks.clone(), failure)),
            Effort::Worked { trouble } => {
                self.record(Event::AttemptWorked { iteration, tree: tree.clone(), trouble: trouble.clone() })?;
                let (proof, refused) = self.prove(&crate::model::Worked { attempt: attempt.clone(), tree, trouble })?;
                result.vouched = proof.map(|proof| self.vouch(proof)).transpose()?;
                result.refused = refused;
            }
        }
        Ok(())
    }

    fn vouch(&mut self, proof: Proof) -> Result<Vouched, Ending> {
        let settings = &self.session.settings;
        let (has_rivals, has_judge) = (settings.best_of > 1, !settings.no_judge);
        let mut scores = Vec::new();
        for proven in proof.tasks.iter().filter(|_| has_rivals && has_judge) {
            // Where the checks were proof enough, the judge only ranks, and its refusal is the lowest score.
            scores.push(match &proven.verdict {
                Some(verdict) => verdict.score,
                None => match self.judge(&proven.card.task, proof.attempt, &Default::default())? {
                    Ok(verdict) => verdict.score,
                    Err(_) => Some(0.0),
                },
            });
        }
        // A pass with no score is better than a refusal.
        let score = scores.iter().map(|score| score.unwrap_or(50.0) / scores.len() as f64).reduce(|a, b| a + b);
        let size = if has_rivals { self.workspace.patch_size()? } else { 0 };
        let tasks = proof.tasks.into_iter().map(|proven| (proven.card.task.id, proven.verdict)).collect();
        let notes =
            self.workspace.new_notes()?.into_iter().map(|(file, text)| (file, self.session.mask(&text))).collect();
        Ok(Vouched { tasks, review: proof.review, score, size, notes })
    }

    /// Runs the tasks' own checks and the project's on `tree`, which holds their work on top of others'.
    pub(super) fn check_in_job(&mut self, attempt: &Attempt, work: &Work, tree: String) -> Result<(), Ending> {
        let iteration = attempt.iteration;
        if self.session.settings.cluster.is_some()
            && let failure @ Some(_) = self.vet(attempt, work)?
        {
            return Ok(self.record(Event::Job(JobEvent::Checked { iteration, tree, passed: Vec::new(), failure }))?);
        }
        self.workspace.show(&tree)?;
        let (mut passed, deferred) = (self.gating_checks(), self.deferred_checks());
        let own = self.cards(&attempt.tasks).into_iter().flat_map(|card| card.task.checks);
        let mut failure = self.first_failure(GateKind::Check, &own.chain(passed.clone()).collect::<Vec<_>>())?;
        for check in deferred {
            if failure.is_none() && self.check(GateKind::Check, &check)?.is_none() {
                passed.push(check);
            }
        }
        if let Some(failure) = failure.as_mut().filter(|failure| failure.by == FailedBy::Check) {
            failure.summary =
                format!("it passed alone, but merged with the work that landed meanwhile, {}", failure.summary);
        }
        Ok(self.record(Event::Job(JobEvent::Checked { iteration, tree, passed, failure }))?)
    }
}
