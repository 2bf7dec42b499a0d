//! Keeping a plan of issues and the forge in step. For a plan file, nothing here does anything.

use super::Run;
use crate::{
    Result,
    calls::Session,
    forge::Forge,
    issues::{Mirror, fetch::Tracker, mirror::loops_on, report::Reporter},
    journal::Store,
    model::{Card, Ending, Event, Held, Outcome, issues::IssueEvent},
    plan_file,
};

impl Run {
    /// Looks at the issues again when a run begins, and whenever a task has ended.
    pub(super) fn follow_source(&mut self) -> Result<(), Ending> {
        if self.session.recorder.state(|state| state.issues.is_current || state.board.worked.is_some()) {
            return Ok(());
        }
        let is_unverified = |card: &&Card| !card.repair && matches!(card.held, Some(Held::NeedsPerson(_)));
        let unverified: Vec<String> =
            self.board(|board| board.cards.iter().filter(is_unverified).map(|card| card.task.id.clone()).collect());
        let Some(mut reporter) = reporter(&mut self.session)? else { return Ok(()) };
        match reporter.explain_held() {
            // The other issues need not wait for a comment, which the end of the run tries again.
            Err(ending) if ending.outcome == Outcome::CannotRun => reporter.recorder.warn(ending.reason)?,
            explained => explained?,
        }
        let open = reporter.tracker.open()?;
        let mut verified = Vec::new();
        for id in unverified {
            if open.tasks.iter().all(|task| task.id != id) && reporter.tracker.current(&id)?.is_none() {
                verified.push(id);
            }
        }
        let loops = loops_on(&Store::of(&self.site.checkout), &reporter.tracker.forge.repo)?;
        let mirror = self.board(|board| Mirror::new(&self.workspace.own().plan, open, board, &loops, &verified))?;
        Ok(self.take_up(mirror)?)
    }

    fn take_up(&mut self, Mirror { plan, mut left_out }: Mirror) -> Result<()> {
        let mut difference = None;
        if let Some(plan) = plan.filter(|plan| plan.tasks != self.plan.tasks) {
            self.check_plan(&plan)?;
            let changes = self.board(|board| plan_file::merge(plan.clone(), board))?.changes;
            difference = (!changes.is_empty()).then(|| changes.join("; "));
            self.take_up_plan(plan)?;
        }
        self.session.recorder.state(|state| left_out.retain(|said| !state.issues.left_out.contains(said)));
        self.record(Event::Issue(IssueEvent::Listed { difference, left_out }))
    }

    /// After a signal, or an error that is itself the news, this is left to the next run.
    pub(super) fn report_to_source(&mut self, ending: &Ending) -> Result<(), Ending> {
        if ending.outcome == Outcome::CannotRun || self.session.control.go_on().is_err() {
            return Ok(());
        }
        let Some(mut reporter) = reporter(&mut self.session)? else { return Ok(()) };
        reporter.close_proven()?;
        reporter.explain_held()
    }
}

fn reporter(session: &mut Session) -> Result<Option<Reporter<'_>>> {
    let Session { settings, recorder, place, control, .. } = session;
    let settings = &mut settings.issues;
    let Some(repo) = &settings.repo else { return Ok(None) };
    let forge = Forge::new(&place.env, control, settings.host.as_deref(), repo)?.recording(recorder);
    Ok(Some(Reporter { tracker: Tracker { forge, settings }, recorder, secrets: &place.secrets }))
}
