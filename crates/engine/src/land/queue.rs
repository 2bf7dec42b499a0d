//! The merge queue: choosing among the attempts of jobs, merging the chosen work, and landing it or sending it back.

use super::Lander;
use crate::{
    Result,
    gates::Proof,
    model::{
        Event, FailedBy, Failure,
        jobs::{Flight, JobEvent, Merge, Queued},
    },
    text, workspace,
};

/// How much of its earlier diff a fresh attempt is given. The rest is under the ref.
const LONGEST_DIFF: usize = 12_000;

pub(crate) struct MergeQueue<'a>(pub Lander<'a>);

impl MergeQueue<'_> {
    /// `round` has the best of the rivals first. The work of the others stays under its refs.
    pub fn settle(mut self, round: &[Flight]) -> Result<()> {
        let Some((best, others)) = round.split_first() else { return Ok(()) };
        let (recorder, attempt) = (&self.0.session.recorder, &best.attempt);
        let iterations = round.iter().map(|flight| flight.attempt.iteration).collect();
        let chosen = Some(attempt.iteration).filter(|_| !best.void);
        recorder.record(Event::Job(JobEvent::Settled { iterations, chosen }))?;

        let set_aside = if best.void { round } else { others };
        let refs = set_aside.iter().filter_map(|flight| Some(&flight.result.as_ref()?.work.as_ref()?.saved));
        match text::some_of(refs) {
            refs if refs.is_empty() => {}
            refs if best.void => recorder.notice(format!("The plan changed under the work at {refs}."))?,
            refs => recorder.notice(format!("Took job {}'s work. The rest is at {refs}.", best.job))?,
        }
        let (job, result) = (recorder.for_job(best.job), best.result.clone().unwrap_or_default());
        if let Some(message) = result.misfire {
            job.record(Event::AttemptMisfired { iteration: attempt.iteration, message })?;
        }
        let tree = result.work.map(|work| work.tree).unwrap_or_default();
        let mut refusals = result.refused.into_iter().filter(|_| !best.void);
        refusals.try_for_each(|refusal| self.0.fail(&job, attempt, &tree, refusal))
    }

    /// Replays queued work on the tree `under`, or else on the branch. Returns the merged tree, unless it conflicts.
    pub fn merge(self, queued: &Queued, on: Vec<u32>, under: Option<String>) -> Result<Option<String>> {
        let Lander { session, workspace, .. } = self.0;
        let (iteration, under) = (queued.attempt.iteration, under.unwrap_or_else(|| workspace.base_tree().to_owned()));
        let workspace::Merge { tree, conflicts } = match workspace.intake().replay(&queued.work, &under) {
            // Like a conflict, this gets a fresh attempt and uses up none.
            Err(_) if workspace.intake().is_pruned(&queued.work)? => {
                let failure = Some(Failure::new(FailedBy::Conflict, "`git gc` pruned the work as it was being saved"));
                return session
                    .record(Event::Job(JobEvent::Merged { iteration, on, tree: under, failure }))
                    .map(|()| None);
            }
            replayed => replayed?,
        };
        workspace.intake().hold_merged(iteration, &tree)?;
        let files = text::some_of(conflicts.iter().map(|path| path.display()));
        let summary = format!("it conflicts with the work that landed meanwhile, in {files}");
        let failure = (!conflicts.is_empty()).then(|| Failure::new(FailedBy::Conflict, summary));
        session.record(Event::Job(JobEvent::Merged { iteration, on, tree: tree.clone(), failure }))?;
        Ok(conflicts.is_empty().then_some(tree))
    }

    pub fn land(mut self, queued: Queued) -> Result<()> {
        Proof::of_queued(self.0.session, queued).map_or(Ok(()), |proof| self.0.land(&proof))
    }

    /// Takes work that cannot land out of the queue. The task's next attempt is shown its diff.
    pub fn send_back(mut self, Queued { job, attempt, work, merge, .. }: Queued) -> Result<()> {
        let Some(Merge { outcome: Some(Err(mut failure)), .. }) = merge else { return Ok(()) };
        let (session, diff) = (self.0.session, self.0.workspace.diff().patch_of(&work, LONGEST_DIFF));
        let diff = diff
            .as_ref()
            .map_or("It can no longer be read.", |diff| diff.as_deref().unwrap_or("It is too long to show here."));
        // A worker on another machine gets the commit, but not the ref.
        let name = if session.settings.cluster.is_some() { &work.commit } else { &work.saved };
        let advice = format!("The files now hold the other work and not yours. Your earlier diff (`git show {name}`):");
        failure.detail = session.mask(format!("{}\n\n{advice}\n\n{diff}", failure.detail).trim_start());
        session.record(Event::Job(JobEvent::Returned { iteration: attempt.iteration, failure: failure.clone() }))?;
        self.0.fail(&session.recorder.for_job(job), &attempt, &work.tree, (attempt.tasks.clone(), failure))
    }
}
