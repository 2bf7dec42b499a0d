//! Landing an undo, a redo or an acceptance while no run has the checkout. The user's uncommitted work stays as it is.
//!
//! The branch moves first, between two records. All that follows can be done again, which is how a crash is cleaned up.

use crate::{
    Result,
    git::{Repo, head_ref},
    journal::Recorder,
    model::{
        Event,
        feedback::{FeedbackEvent, Revision},
    },
    source::flags,
    workspace::{self, FastForward},
};
use ralph_exec::Env;
use std::{path::PathBuf, time::SystemTime};

pub(crate) struct RevisionLander<'a> {
    recorder: &'a Recorder,
    /// The user's checkout, and the one that has the branch checked out, if any has.
    repo: &'a Repo,
    holder: Option<Repo>,
    revision: Revision,
}

impl<'a> RevisionLander<'a> {
    pub fn new(recorder: &'a Recorder, repo: &'a Repo, revision: Revision, env: &Env) -> Result<Self> {
        Ok(Self { holder: repo.checkout_of(&revision.branch, env)?, recorder, repo, revision })
    }

    /// Finishes the revision that a crash cut short, if the branch had moved by then.
    pub fn recover(recorder: &'a Recorder, repo: &'a Repo, env: &Env) -> Result<()> {
        let Some(revision) = recorder.state(|state| state.board.revision.clone()) else { return Ok(()) };
        let lander = Self::new(recorder, repo, *revision, env)?;
        for lock in lander.holder.as_ref().unwrap_or(repo).abandoned_locks(SystemTime::now()) {
            workspace::remove(&lock)?;
        }
        let Revision { branch, commit, subject, .. } = &lander.revision;
        if commit.is_empty() || repo.contains(branch, commit)? {
            return lander.finish();
        }
        let (reason, hint) =
            (format!("{subject:?} was cut short, and changed nothing"), "Ask for it again.".to_owned());
        recorder.record(Event::Feedback(FeedbackEvent::Refused { reason, hint }))
    }

    pub fn land(self) -> Result<()> {
        let Revision { branch, from, commit, .. } = &self.revision;
        self.fast_forward()?.iter_mut().try_for_each(FastForward::check)?;
        // A plan that cannot take the flags is found out before anything changes.
        self.revised_plan()?;
        self.recorder.record(Event::Feedback(FeedbackEvent::Prepared(Box::new(self.revision.clone()))))?;
        if from != commit {
            let git = &self.holder.as_ref().unwrap_or(self.repo).git;
            git.bytes(&["update-ref", "-m", "ralph: revise", &head_ref(branch), commit, from])?;
        }
        self.finish()
    }

    fn finish(self) -> Result<()> {
        // After a crash the user may have committed on top, and the files are then as they want them.
        if self.holder.as_ref().map(Repo::head).transpose()?.flatten().as_ref() == Some(&self.revision.commit) {
            self.fast_forward()?.iter_mut().try_for_each(FastForward::apply)?;
        }
        self.revised_plan()?.iter().try_for_each(|(path, text)| workspace::overwrite(path, text))?;
        if let (Some((log, entry)), Some(holder)) = (&self.revision.log, &self.holder)
            && !std::fs::read_to_string(holder.root.join(log)).is_ok_and(|text| text.contains(entry))
        {
            workspace::append_entry(&holder.root.join(log), entry)?;
        }
        self.recorder.record(Event::Feedback(FeedbackEvent::Landed(Box::new(self.revision))))
    }

    fn fast_forward(&self) -> Result<Option<FastForward>> {
        let Revision { from, commit, log, tasks, .. } = &self.revision;
        // A merge sets no flags, so the plan comes with it as any other file does.
        let plan = self.recorder.of.plan.iter().filter(|_| !tasks.is_empty());
        let own: Vec<PathBuf> = plan.chain(log.iter().map(|(log, _)| log)).cloned().collect();
        let holder = self.holder.as_ref().filter(|_| from != commit);
        holder.map(|holder| FastForward::new(holder, &self.recorder.dir, from, commit, &own)).transpose()
    }

    /// The file that is the loop's plan, with the new flags. A tracked one is there only where the branch is checked out.
    fn revised_plan(&self) -> Result<Option<(PathBuf, String)>> {
        let Some(plan) = self.recorder.of.plan.as_ref().filter(|_| !self.revision.tasks.is_empty()) else {
            return Ok(None);
        };
        let is_tracked = !self.revision.commit.is_empty() && self.repo.file_at(&self.revision.commit, plan)?.is_some();
        let root = if is_tracked { self.holder.as_ref() } else { Some(self.repo) };
        let Some(path) = root.map(|repo| repo.root.join(plan)).filter(|path| path.exists()) else { return Ok(None) };
        let read = self.recorder.state(|state| state.settings().plan_hints().read(&path))?;
        Ok(Some((path, flags::revise(read, &self.revision.tasks)?.text().to_owned())))
    }
}
