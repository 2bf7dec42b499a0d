//! The plan as a loop holds it, and the activity log beside it. Nothing else writes to either.

use super::{Project, edits, is_untrusted};
use crate::{
    Error, Result,
    calls::Session,
    model::{Attempt, Card, Event, FailedBy, Failure, Settings, label},
    policy, prompts, text,
    workspace::{Protection, Workspace},
};
use jiff::Timestamp;
use ralph_plan::{Plan, Status, Task};
use std::{ops::Deref, path::Path, sync::Arc};

#[derive(Clone)]
pub(crate) struct PinnedPlan {
    pub project: Project,
    plan: Plan,
    session: Arc<Session>,
}

impl Deref for PinnedPlan {
    type Target = Plan;

    fn deref(&self) -> &Plan {
        &self.plan
    }
}

impl PinnedPlan {
    pub fn new(plan: Plan, project: Project, session: &Arc<Session>) -> Self {
        Self { project, plan, session: session.clone() }
    }

    /// Goes on with a version of the plan that is in the files already.
    pub fn follow(&mut self, plan: Plan) {
        self.plan = plan;
    }

    pub fn record_reading(&self) -> Result<()> {
        self.session.record(Event::PlanRead { tasks: self.plan.tasks.clone(), checks: self.plan.checks.clone() })
    }

    /// Refuses a version of the plan that this loop could not work through.
    pub fn check(&self, plan: &Plan) -> Result<()> {
        let session = &self.session;
        let has_checks = session.board(|board| !board.project_checks(&session.settings).is_empty());
        check_plan(plan, &session.settings, has_checks, |agent| session.agent(agent).map(drop))
    }

    /// The project's protection, less what these tasks are allowed.
    pub fn protection(&self, cards: &[Card]) -> Result<Protection> {
        let mut protection = self.project.protection(&self.session.settings);
        for card in cards {
            protection.unprotect.extend(card.task.unprotect.iter().cloned());
            if !is_untrusted(&card.task) {
                protection.task_text.push_str(&prompts::task_text(&card.task)?);
            }
        }
        Ok(protection)
    }

    /// Logs each task's outcome and ticks those that are done, for the landing that follows.
    pub fn note_landing(&mut self, outcomes: &[(&Task, String, bool)], workspace: &mut Workspace) -> Result<()> {
        workspace.settle_own_files()?;
        for (task, outcome, is_done) in outcomes {
            self.append_to_log(task, outcome, workspace)?;
            if *is_done {
                self.plan.tick(&task.id)?;
            }
        }
        workspace.pins().write_plan(self.plan.text())
    }

    /// Logs why a task is open, and unticks it if it was ticked.
    pub fn note_open(&mut self, card: &Card, why: &str, workspace: &mut Workspace) -> Result<()> {
        workspace.settle_own_files()?;
        self.append_to_log(&card.task, why, workspace)?;
        if card.task.status == Status::Done && !card.repair {
            self.plan = self.plan.with_done(&card.task.id, false)?;
            workspace.pins().write_plan(self.plan.text())?;
        }
        workspace.pins().pin_own_files()
    }

    pub fn note_failure(
        &mut self,
        attempt: &Attempt,
        tasks: &[String],
        failure: &Failure,
        workspace: &mut Workspace,
    ) -> Result<()> {
        if failure.by == FailedBy::Question {
            return Ok(());
        }
        let why = format!("Attempt {} failed: {}", attempt.number, failure.summary);
        self.session.cards(tasks).iter().try_for_each(|card| self.note_open(card, &why, workspace))
    }

    /// The log is for people and for agents that go looking. It is never pasted into a prompt.
    fn append_to_log(&self, task: &Task, outcome: &str, workspace: &mut Workspace) -> Result<()> {
        workspace.pins().append_log(&log_entry(&self.session, task, outcome))
    }

    /// Appends a task to the plan, in the plan's own format.
    pub fn add(&mut self, task: &Task, workspace: &mut Workspace) -> Result<()> {
        let (plan, id) = self.plan.with_task(task)?;
        let added = plan.tasks.iter().find(|task| task.id == id).unwrap_or(task).clone();
        self.write(plan, workspace)?;
        self.session.record(Event::TaskAdded { task: Box::new(added), repair: None })
    }

    /// Adds the task of `ralph add`, unless a run that crashed has just done so.
    pub fn add_requested(&mut self, task: &Task, workspace: &mut Workspace) -> Result<()> {
        let is_twin =
            |last: &Task| (last.status, &last.title, &last.checks) == (task.status, &task.title, &task.checks);
        if self.plan.tasks.last().is_some_and(is_twin) {
            return Ok(());
        }
        match self.plan.with_task(task).and_then(|(plan, _)| self.check(&plan)) {
            Ok(()) => self.add(task, workspace),
            Err(error) => self.session.recorder.warn(format!("The task {:?} was not added: {error}", task.title)),
        }
    }

    /// Takes up the plan as the user edited it, with the loop's own ticks.
    pub fn reload(&mut self, text: &str, workspace: &mut Workspace) -> Result<()> {
        let merge = || -> Result<edits::Merged> {
            let edited = self.session.settings.plan_hints().parse(&workspace.own().plan, text)?;
            let merged = self.session.board(|board| edits::merge(edited, board))?;
            self.check(&merged.plan).map(|()| merged)
        };
        match merge() {
            Err(error) => self.session.recorder.warn(format!("The edited plan was not taken up: {error}")),
            Ok(merged) => {
                self.session.record(Event::PlanReloaded { difference: merged.difference() })?;
                self.take_up(merged.plan, workspace)
            }
        }
    }

    /// A loop in a worktree has a copy of the plan. What the user changed in theirs between runs holds all the same.
    pub fn follow_original(&mut self, original: &Path, workspace: &mut Workspace) -> Result<()> {
        if workspace.own().plan.is_absolute() || !original.exists() {
            return Ok(());
        }
        let plan = self.session.settings.plan_hints().read(original)?;
        let last_seen = self.session.recorder.dir.join("users-plan");
        if fs_err::read_to_string(&last_seen).is_ok_and(|text| text != plan.text()) {
            self.reload(plan.text(), workspace)?;
        }
        Ok(fs_err::write(last_seen, plan.text())?)
    }

    pub(super) fn take_up(&mut self, plan: Plan, workspace: &mut Workspace) -> Result<()> {
        self.write(plan, workspace)?;
        self.record_reading()?;
        self.set_aside_stray_work(workspace)
    }

    fn write(&mut self, plan: Plan, workspace: &mut Workspace) -> Result<()> {
        workspace.settle_own_files()?;
        workspace.pins().write_plan(plan.text())?;
        self.plan = plan;
        workspace.pins().pin_own_files()
    }

    /// Unticks the tasks whose work a person has taken off the branch.
    pub fn clear_stale_ticks(&mut self, workspace: &mut Workspace) -> Result<()> {
        let stale =
            self.session.board(|board| Vec::from_iter(board.cards.iter().filter(|it| it.has_stale_tick).cloned()));
        if stale.is_empty() {
            return Ok(());
        }
        let plan = stale.iter().try_fold(self.plan.clone(), |plan, card| plan.with_done(&card.task.id, false))?;
        self.write(plan, workspace)?;
        self.record_reading()
    }

    /// Clears the checkout for something else. The next attempt at the tasks in hand starts from their work.
    pub fn set_aside_work(&self, workspace: &mut Workspace) -> Result<()> {
        let tasks = self.session.board(|board| board.in_hand.clone());
        let Some(saved) = workspace.saved().save_work(&tasks.join("-"))? else { return Ok(()) };
        self.session.record(Event::WorkSetAside { tasks, saved })?;
        workspace.roll_back()
    }

    /// Sets unfinished work aside when the task that it was for is no longer up next, as after an edit of the plan.
    pub fn set_aside_stray_work(&self, workspace: &mut Workspace) -> Result<()> {
        let session = &self.session;
        let is_due = session.board(|board| policy::ready(board).iter().any(|it| board.in_hand.contains(&it.task.id)));
        if is_due || session.settings.hosted.is_some() {
            return Ok(());
        }
        let Some(saved) = workspace.saved().save_work("set-aside")? else { return Ok(()) };
        session.recorder.notice(format!("Unfinished work is no longer for an open task. It is saved at {saved}."))?;
        workspace.roll_back()
    }

    /// An edit that was put back hours ago is easy to miss, so the end of the run mentions it again.
    pub fn mention_displaced_edit(&self) -> Result<()> {
        let (session, context) = (&self.session, &self.plan.context);
        let edit = session.board(|board| edits::displaced_edit(board, session.settings.plan_hints(), context));
        let Some(edit) = edit.map(|edit| edit.difference()) else { return Ok(()) };
        session.recorder.notice(format!("An edit to the plan was put back ({edit}). If it was yours: ralph reload"))
    }
}

pub(crate) fn log_entry(session: &Session, task: &Task, outcome: &str) -> String {
    let when = Timestamp::now().strftime("%Y-%m-%d %H:%M UTC");
    // Secrets are masked before the text is cut, or half of one could be left.
    let fit = |text: &str, limit| text::one_line(&session.mask(text), limit);
    let heading = fit(&format!("{}: {}", task.id, task.title), 120);
    format!("## {heading} ({when})\n\n{}\n", fit(outcome, 1500))
}

/// Refuses a plan with an open task that cannot be attempted, or that nothing would gate.
pub(crate) fn check_plan(
    plan: &Plan,
    settings: &Settings,
    has_checks: bool,
    check_agent: impl Fn(&String) -> Result<()>,
) -> Result<()> {
    let open = || plan.tasks.iter().filter(|task| task.status == Status::Open);
    plan.checks.iter().try_for_each(|check| settings.browser.vet(check))?;
    for task in open() {
        let in_task = |error: Error| Error::new(format!("task {}: {error}", label(task)), error.hint);
        task.agent.iter().filter(|_| settings.cluster.is_none()).try_for_each(&check_agent).map_err(in_task)?;
        task.checks.iter().try_for_each(|check| settings.browser.vet(check)).map_err(in_task)?;
        settings.evidence.required_of(task).map_err(in_task)?;
        let protection = Protection { unprotect: task.unprotect.clone(), ..Default::default() };
        if !task.unprotect.is_empty() {
            protection.rules().map_err(in_task)?;
        }
    }
    let gated = !settings.no_judge || !plan.checks.is_empty() || has_checks || settings.metric().is_some();
    match text::some_of(open().filter(|task| !gated && task.checks.is_empty()).map(label)) {
        tasks if tasks.is_empty() => Ok(()),
        tasks => Err(Error::new(
            format!("with --no-judge and no project check, nothing would gate these tasks: {tasks}"),
            "Give --check CMD, give each task a `check` of its own, or drop --no-judge.",
        )),
    }
}
