//! The loop's own part: choosing among rivals, merging, and landing what passed once merged.

use super::Crew;
use crate::{
    Result,
    model::{
        Attempt, Event, FailedBy, Failure,
        jobs::{Flight, JobEvent, Merge, Queued},
    },
    run::Run,
    text, workspace,
};

/// How much of its earlier diff a fresh attempt is given. The rest is under the ref.
const LONGEST_DIFF: usize = 12_000;

impl Run {
    /// `round` has the best of the rivals first. The work of the others stays under its refs.
    pub(super) fn settle(&mut self, round: &[Flight]) -> Result<()> {
        let Some((best, others)) = round.split_first() else { return Ok(()) };
        let iterations = round.iter().map(|flight| flight.attempt.iteration).collect();
        let (attempt, result) = (&best.attempt, best.result.clone().unwrap_or_default());
        let chosen = Some(attempt.iteration).filter(|_| !best.void);
        self.record(Event::Job(JobEvent::Settled { iterations, chosen }))?;

        let set_aside = if best.void { round } else { others };
        let refs = set_aside.iter().filter_map(|flight| Some(&flight.result.as_ref()?.work.as_ref()?.saved));
        match text::some_of(refs) {
            refs if refs.is_empty() => {}
            refs if best.void => self.session.recorder.notice(format!("The plan changed under the work at {refs}."))?,
            refs => self.session.recorder.notice(format!("Took job {}'s work. The rest is at {refs}.", best.job))?,
        }
        if let Some(message) = result.misfire {
            self.session
                .recorder
                .for_job(best.job)
                .record(Event::AttemptMisfired { iteration: attempt.iteration, message })?;
        }
        let tree = result.work.map(|work| work.tree).unwrap_or_default();
        let mut refused = result.refused.into_iter().filter(|_| !best.void);
        refused.try_for_each(|(tasks, failure)| self.tell_failure(best.job, attempt, tasks, &tree, failure))
    }

    fn tell_failure(
        &mut self,
        job: u32,
        attempt: &Attempt,
        tasks: Vec<String>,
        tree: &str,
        failure: Failure,
    ) -> Result<()> {
        self.log_failure(attempt, &tasks, &failure)?;
        let event = Event::AttemptFailed { iteration: attempt.iteration, tasks, tree: tree.to_owned(), failure };
        self.session.recorder.for_job(job).record(event)
    }

    pub(super) fn merge_queued(
        &mut self,
        crew: &mut Crew,
        queued: &Queued,
        on: Vec<u32>,
        under: Option<String>,
        job: u32,
    ) -> Result<()> {
        let (attempt, under) = (queued.attempt.clone(), under.unwrap_or_else(|| self.workspace.base_tree().to_owned()));
        let workspace::Merge { tree, conflicts } = self.workspace.replay(&queued.work, &under)?;
        let failure = (!conflicts.is_empty()).then(|| Failure {
            by: FailedBy::Conflict,
            summary: format!(
                "it conflicts with the work that landed meanwhile, in {}",
                text::some_of(conflicts.iter().map(|path| path.display()))
            ),
            detail: String::new(),
        });
        let clean = failure.is_none();
        self.record(Event::Job(JobEvent::Merged { iteration: attempt.iteration, on, tree: tree.clone(), failure }))?;
        if clean {
            let work = queued.work.clone();
            crew.send(job, move |run| run.check_in_job(&attempt, &work, tree));
        }
        Ok(())
    }

    pub(super) fn land_queued(&mut self, queued: Queued) -> Result<()> {
        let Some((proof, tree)) = self.proof_of(&queued) else { return Ok(()) };
        self.workspace.take_in(&tree)?;
        self.workspace.add_notes(&queued.vouched.notes)?;
        self.land(&proof)
    }

    pub(super) fn return_queued(&mut self, queued: Queued) -> Result<()> {
        let Queued { job, attempt, work, merge: Some(Merge { outcome: Some(Err(mut failure)), .. }), .. } = queued
        else {
            return Ok(());
        };
        let diff =
            self.workspace.patch_of(&work, LONGEST_DIFF)?.unwrap_or_else(|| "It is too long to show here.".to_owned());
        // A worker on another machine gets the commit, but not the ref.
        let name = if self.session.settings.cluster.is_some() { &work.commit } else { &work.saved };
        let advice = format!("The files now hold the other work and not yours. Your earlier diff (`git show {name}`):");
        failure.detail = self.session.mask(format!("{}\n\n{advice}\n\n{diff}", failure.detail).trim_start());
        self.record(Event::Job(JobEvent::Returned { iteration: attempt.iteration, failure: failure.clone() }))?;
        self.tell_failure(job, &attempt, attempt.tasks.clone(), &work.tree, failure)
    }
}
