//! What the user asks of a running loop: `add`, `steer`, `retry` and `reload`. They are taken between attempts.

use super::Run;
use crate::{Error, Result, journal::Request, model::Event, plan_file};
use ralph_plan::{Plan, Task};
use std::path::Path;

impl Run {
    pub(super) fn take_requests(&mut self) -> Result<()> {
        self.session.control.heed(&self.session.recorder)?;
        if self.board(|board| board.worked.is_some()) {
            return Ok(());
        }
        for (seq, request) in self.session.recorder.requests()? {
            match request {
                Request::Stop { .. } => continue,
                Request::Steer { note } => self.record(Event::NoteSteered { note })?,
                Request::Retry { task } => self.record(Event::TaskRetried { task })?,
                Request::Add { task } => self.add_requested(&task)?,
                Request::Reload { text } => self.reload(&text)?,
            }
            // Taking a request twice is harmless, so a crash just before this line is too.
            self.session.recorder.dismiss(seq)?;
        }
        Ok(())
    }

    fn add_requested(&mut self, task: &Task) -> Result<()> {
        let is_twin =
            |last: &Task| last.status == task.status && last.title == task.title && last.checks == task.checks;
        if self.plan.tasks.last().is_some_and(is_twin) {
            return Ok(());
        }
        match self.plan.with_task(task).map_err(Error::from).and_then(|(plan, _)| self.check_plan(&plan)) {
            Ok(()) => self.add_task(task),
            Err(error) => self.session.recorder.warn(format!("The task {:?} was not added: {error}", task.title)),
        }
    }

    /// Appends a task to the plan, in the plan's own format.
    pub(super) fn add_task(&mut self, task: &Task) -> Result<()> {
        let (plan, id) = self.plan.with_task(task)?;
        let added = plan.tasks.iter().find(|task| task.id == id).unwrap_or(task).clone();
        self.replace_plan(plan)?;
        self.record(Event::TaskAdded { task: Box::new(added), repair: None })
    }

    /// A loop in a worktree has a copy of the plan. What the user changed in theirs between runs holds all the same.
    pub(super) fn follow_users_plan(&mut self, users: &Path) -> Result<()> {
        if self.site.worktree.is_none() || self.workspace.own().plan.is_absolute() || !users.exists() {
            return Ok(());
        }
        let plan = Plan::read(users, self.session.settings.read_as.as_deref())?;
        let last_seen = self.session.recorder.dir.join("users-plan");
        if fs_err::read_to_string(&last_seen).is_ok_and(|text| text != plan.text()) {
            self.reload(plan.text())?;
        }
        Ok(fs_err::write(last_seen, plan.text())?)
    }

    fn reload(&mut self, text: &str) -> Result<()> {
        let edited = Plan::parse(&self.workspace.own().plan, text, self.session.settings.read_as.as_deref());
        let merged = edited.map_err(Error::from).and_then(|edited| self.board(|board| plan_file::merge(edited, board)));
        match merged.and_then(|merged| self.check_plan(&merged.plan).map(|()| merged)) {
            Err(error) => self.session.recorder.warn(format!("The edited plan was not taken up: {error}")),
            Ok(merged) => {
                self.record(Event::PlanReloaded { difference: merged.difference() })?;
                self.take_up_plan(merged.plan)
            }
        }
    }

    pub(super) fn take_up_plan(&mut self, plan: Plan) -> Result<()> {
        self.replace_plan(plan)?;
        self.record(Event::PlanRead { tasks: self.plan.tasks.clone(), checks: self.plan.checks.clone() })?;
        self.shelve_stray_work()
    }

    /// An edit that was put back hours ago is easy to miss, so the end of the run mentions it again.
    pub(super) fn mention_displaced_edit(&self) -> Result<()> {
        let read_as = self.session.settings.read_as.as_deref();
        let Some(edit) = self.board(|board| plan_file::displaced_edit(board, read_as, &self.plan.context)) else {
            return Ok(());
        };
        let edit = edit.difference();
        self.session
            .recorder
            .notice(format!("An edit to the plan was put back ({edit}). If it was yours: ralph reload"))
    }

    fn replace_plan(&mut self, plan: Plan) -> Result<()> {
        self.workspace.settle_own_files()?;
        self.workspace.write_plan(plan.text())?;
        self.plan = plan;
        self.workspace.pin_own_files()
    }
}
