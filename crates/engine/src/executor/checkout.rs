//! A checkout that attempts run in, and the executor that runs them one at a time in the loop's own.

use super::Executor;
use crate::{
    Result,
    attempt::{Effort, WorkerCall},
    calls::Session,
    gates::{Candidate, GateRunner, Proof, Refusals, integrity, red_before_work},
    land::{self, Lander},
    model::{Attempt, Ending, Event, FailedBy, GateKind, jobs::Work},
    policy::Capacity,
    source::{PinnedPlan, Project},
    workspace::{Terms, Workspace},
};
use ralph_exec::{Backend, Sandbox};
use ralph_plan::Plan;
use std::sync::Arc;

/// The loop's own checkout, or a job's worktree. Each has a session of its own, with its own sandbox.
pub(crate) struct Checkout {
    pub session: Arc<Session>,
    pub workspace: Workspace,
    pub plan: PinnedPlan,
}

impl Checkout {
    pub fn new(session: Session, workspace: Workspace, project: Project, plan: Plan) -> Self {
        let session = Arc::new(session);
        Self { plan: PinnedPlan::new(plan, project, &session), session, workspace }
    }

    /// Runs gates on the files when they hold no attempt's work.
    pub fn gates(&mut self) -> GateRunner<'_> {
        GateRunner::new(&self.session, &mut self.workspace, None)
    }

    pub fn candidate<'a>(&'a mut self, attempt: &'a Attempt) -> Candidate<'a> {
        Candidate::new(&self.session, &self.plan, &mut self.workspace, attempt)
    }

    pub fn lander(&mut self) -> Lander<'_> {
        Lander::new(&self.session, &mut self.workspace, &mut self.plan)
    }

    /// Runs a task's own checks before any work. One that passes then must keep passing, but proves nothing.
    pub fn precheck(&mut self, task: String) -> Result<(), Ending> {
        let checks = self.session.board(|board| board.card(&task).map(|card| card.task.checks.clone()));
        let mut red = false;
        for check in checks.unwrap_or_default() {
            red = red || red_before_work(&mut self.gates(), GateKind::Precheck, &check)?.is_some();
        }
        Ok(self.session.record(Event::TaskPrechecked { task, red })?)
    }

    /// The work that was set aside for these tasks, if their next attempt is to start from it.
    pub fn work_to_resume(&self, tasks: &[String]) -> Result<Option<Work>> {
        let saved = self.session.cards(tasks).into_iter().find_map(|card| card.resume_from);
        saved.map_or(Ok(None), |saved| self.workspace.saved().read(&saved))
    }

    /// Puts an attempt's work through the gates. `trouble` is what went wrong with the worker's call, if anything did.
    pub fn prove(&mut self, attempt: &Attempt, trouble: Option<&str>) -> Result<(Option<Proof>, Refusals), Ending> {
        let (proof, mut refusals) = self.candidate(attempt).prove()?;
        if let Some(trouble) = trouble {
            refusals
                .iter_mut()
                .for_each(|(_, failure)| failure.summary = format!("{trouble}; then {}", failure.summary));
        }
        Ok((proof, refusals))
    }

    /// Records that the work in the loop's own checkout failed.
    pub fn fail(&mut self, attempt: &Attempt, refusals: Refusals) -> Result<()> {
        let (recorder, tree) = (self.session.recorder.clone(), self.workspace.tree().to_owned());
        let is_no_gain = refusals.iter().any(|(_, failure)| failure.by == FailedBy::Measure);
        refusals.into_iter().try_for_each(|refusal| self.lander().fail(&recorder, attempt, &tree, refusal))?;
        if is_no_gain {
            self.workspace.saved().save_work("no-gain")?;
            self.workspace.roll_back()?;
        }
        Ok(())
    }
}

/// What a loop asks of the workspace in the session's folder.
pub(super) fn terms(session: &Session, branch: &str, in_worktree: bool, project: &Project, plan: &Plan) -> Terms {
    let settings = &session.settings;
    let own_checks = plan.tasks.iter().flat_map(|task| &task.checks);
    let checks = own_checks.chain(&plan.checks).chain(&settings.checks).chain(&settings.final_checks);
    let backend = session.place.sandbox.as_ref().map(Sandbox::backend);
    Terms {
        branch: branch.to_owned(),
        only_edit: !land::destination(settings).commits(),
        hosted: settings.hosted.is_some(),
        own: project.own.clone(),
        protection: project.protection(settings),
        machinery: checks.flat_map(|check| integrity::named_files(check, &session.place.dir, settings.dir())).collect(),
        unconfined: backend.is_none() || !settings.sandbox.allow_write.is_empty(),
        config_is_the_users: (in_worktree || settings.hosted.is_some())
            && backend.is_some_and(|backend| backend != Backend::Landlock),
    }
}

/// One attempt at a time, on the loop's own thread. Its work stays in the checkout for the policy's next step.
pub(crate) struct InCheckout;

impl Executor for InCheckout {
    fn capacity(&mut self, _: &Checkout) -> Result<Capacity, Ending> {
        Ok(Capacity::checkout())
    }

    fn start(&mut self, main: &mut Checkout, _: u32, attempt: Attempt) -> Result<(), Ending> {
        if let Some(work) = main.work_to_resume(&attempt.tasks)?.filter(|_| !main.workspace.has_work()) {
            let tip = main.workspace.base_tree().to_owned();
            let merge = main.workspace.intake().replay(&work, &tip)?;
            // Work that no longer fits is left under its ref, which the prompt names.
            if merge.conflicts.is_empty() {
                main.workspace.intake().take_in(&merge.tree)?;
            }
        }
        // If this fails, the checks will say so.
        main.gates().set_up()?;
        let call = WorkerCall::new(&main.session, &main.plan, &main.workspace, &attempt, None)?;
        main.session.record(Event::AttemptStarted(attempt.clone()))?;
        let effort = call.make(&mut main.workspace)?;
        let (iteration, tree) = (attempt.iteration, main.workspace.tree().to_owned());
        Ok(match effort {
            Effort::Worked { trouble } => main.session.record(Event::AttemptWorked { iteration, tree, trouble }),
            Effort::Failed(failure) => main.fail(&attempt, vec![(attempt.tasks.clone(), failure)]),
            Effort::Misfired(message) => main.session.record(Event::AttemptMisfired { iteration, message }),
        }?)
    }
}
