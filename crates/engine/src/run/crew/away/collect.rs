//! Fetching what the workers returned for an attempt, and recording it as its job's result.

use super::{Link, hearing::Hearing, lock};
use crate::{
    Error, Result,
    calls::Control,
    fleet::{Depot, Return, Ticket, patiently},
    journal::Recorder,
    model::{
        Attempt, Ending, Event, Outcome,
        jobs::{JobEvent, Work, Yield},
    },
    text,
};
use std::path::PathBuf;

impl Link {
    pub(super) fn evidence_folder(&self) -> PathBuf {
        self.recorder.dir.join("from-workers")
    }

    /// Of several tries, the one that the server accepted counts. With none, the latest has work worth keeping.
    pub(super) fn collect(
        &self,
        job: &Recorder,
        hearing: &Hearing,
        ticket: &Ticket,
        end: Result<Option<String>, String>,
        control: &Control,
    ) -> Result<Option<Ending>> {
        let (attempt, folder) = (&hearing.attempt, Depot::refs_of(&ticket.id));
        let mut remote_was_down = false;
        let fetch = || self.depot.fetch(&ticket.id, &folder).inspect_err(|_| remote_was_down = true);
        let refs = patiently(&self.recorder, control, self.patience, fetch)?;
        let mut chosen: Option<(&String, Return)> = None;
        let is_accepted = |commit: &String| end.as_ref().is_ok_and(|accepted| accepted.as_ref() == Some(commit));
        // Workers that failed while the remote was down are not at fault.
        let mut trouble = end.clone().err().filter(|_| !remote_was_down);
        for (_, commit) in refs.iter().filter(|(name, _)| name.starts_with("try-")) {
            match self.open_return(commit) {
                Ok(returned) => {
                    hearing.unreported(&returned).try_for_each(|call| job.record(call.clone()))?;
                    chosen = chosen.filter(|(earlier, _)| is_accepted(earlier)).or(Some((commit, returned)));
                }
                Err(error) => trouble = Some(error.cause),
            }
        }

        let (mut result, ending) = match chosen {
            Some((commit, Return { worker, result, ending, .. })) => {
                let ending =
                    ending.filter(|ending| matches!(ending.outcome, Outcome::CannotRun | Outcome::LimitReached));
                let on_worker = |ending: Ending| match ending.outcome {
                    Outcome::CannotRun => {
                        Ending { reason: format!("on the worker {worker}, {}", ending.reason), ..ending }
                    }
                    _ => ending,
                };
                (self.checked(result, commit, attempt, ticket)?, ending.map(on_worker))
            }
            None => {
                let missing = matches!(end, Ok(Some(_))).then(|| "what it returned is not on the remote".to_owned());
                let misfire =
                    trouble.or(missing).map(|why| format!("no worker served it: {}", text::one_line(&why, 500)));
                (Yield { misfire, ..Yield::default() }, None)
            }
        };
        result.iteration = attempt.iteration;
        job.record(Event::Job(JobEvent::Finished(Box::new(result))))?;
        lock(&self.spent).extend(refs.keys().map(|name| format!("{folder}/{name}")));
        // The end of the run deletes whatever this leaves.
        self.depot.forget(&folder).ok();
        Ok(ending)
    }

    fn open_return(&self, commit: &str) -> Result<Return> {
        let returned: Return = self.depot.read(commit)?;
        if returned.has_evidence {
            self.depot.unpack(commit, &self.evidence_folder())?;
        }
        Ok(returned)
    }

    /// A result that speaks only of the attempt's tasks, and whose work is what git says it is.
    fn checked(&self, mut result: Yield, returned: &str, attempt: &Attempt, ticket: &Ticket) -> Result<Yield, Error> {
        let is_its_own = |task: &String| attempt.tasks.contains(task);
        result.refused.iter_mut().for_each(|(tasks, _)| tasks.retain(is_its_own));
        result.vouched.iter_mut().for_each(|vouched| vouched.tasks.retain(|(task, _)| is_its_own(task)));
        result.vouched.take_if(|vouched| vouched.tasks.is_empty());
        if result.work.is_none() {
            return Ok(result);
        }
        let git = &self.depot.repo.git;
        match self.depot.work_under(returned)? {
            Some([commit, base, tree])
                if git.ask(&["merge-base", "--is-ancestor", &base, &ticket.order])?.is_some() =>
            {
                let saved = Work::ref_for(&self.recorder.of.name, attempt);
                git.bytes(&["update-ref", &saved, &commit])?;
                Ok(Yield { work: Some(Work { base, commit, tree, saved }), ..result })
            }
            _ => {
                let misfire = "a worker returned work that is not based on what it was sent".to_owned();
                Ok(Yield { misfire: Some(misfire), ..Yield::default() })
            }
        }
    }
}
