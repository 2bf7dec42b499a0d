//! One fresh try: the prompt, the worker's call, and taking the checkout back.

use super::{
    Run,
    prompt::{WorkerPrompt, task_text},
};
use crate::{
    Result,
    calls::Lane,
    model::{Attempt, Card, Ending, Event, FailedBy, Failure, GateKind, Outcome},
    text,
    workspace::Protection,
};
use ralph_agent::{Access, Brief, Call, FailureKind, Reply, Role};

/// What came of the worker's call.
pub(super) enum Effort {
    /// There is work for the gates, even if the call had some `trouble`.
    Worked {
        trouble: Option<String>,
    },
    Failed(Failure),
    /// The call failed before any work, which is no fault of the task.
    Misfired(String),
}

impl Run {
    /// A check that passes before any work must keep passing, but proves nothing.
    pub(super) fn precheck(&mut self, task: &str) -> Result<(), Ending> {
        let checks: Vec<String> =
            self.cards(&[task.to_owned()]).into_iter().flat_map(|card| card.task.checks).collect();
        let red = self.first_failure(GateKind::Precheck, &checks)?.is_some();
        Ok(self.record(Event::TaskPrechecked { task: task.to_owned(), red })?)
    }

    pub(super) fn attempt(&mut self, attempt: Attempt) -> Result<(), Ending> {
        if !self.workspace.has_work() {
            self.detect_new_checks()?;
        }
        let effort = self.call_worker(&attempt, None)?;
        let (iteration, tree) = (attempt.iteration, self.workspace.tree().to_owned());
        Ok(match effort {
            Effort::Worked { trouble } => self.record(Event::AttemptWorked { iteration, tree, trouble }),
            Effort::Failed(failure) => self.fail(&attempt, attempt.tasks.clone(), failure),
            Effort::Misfired(message) => self.record(Event::AttemptMisfired { iteration, message }),
        }?)
    }

    /// A job, whose attempt is on record already, says what was put back in the task's last one.
    pub(super) fn call_worker(&mut self, attempt: &Attempt, in_job: Option<Vec<String>>) -> Result<Effort, Ending> {
        let cards = self.cards(&attempt.tasks);
        let (call, tree_before) =
            (self.worker_call(attempt, &cards, in_job.clone())?, self.workspace.tree().to_owned());
        if in_job.is_none() {
            self.record(Event::AttemptStarted(attempt.clone()))?;
        }
        let sharing = self.session.recorder.state(|state| state.jobs.flights.len());

        self.workspace.lend(self.protection(&cards)?)?;
        let reply = self.session.ask_in(&Lane { label: None, sharing }, &attempt.agent, call)?;
        self.workspace.reclaim(reply.failure.is_some())?;

        // Of several tasks, the reply does not say which is the obstacle, so the gates sort them out.
        if let Some(reason) = given_up(&reply).filter(|_| cards.len() == 1) {
            let summary = format!("the agent gave up: {reason}");
            return Ok(Effort::Failed(Failure { by: FailedBy::GivingUp, summary, detail: String::new() }));
        }
        match &reply.failure {
            Some(failure) if self.workspace.tree() == tree_before => self.blame(failure),
            failure => Ok(Effort::Worked { trouble: failure.as_ref().map(trouble) }),
        }
    }

    /// A call failed and left nothing for the gates. Whose fault that is depends on how it failed.
    fn blame(&self, failure: &ralph_agent::Failure) -> Result<Effort, Ending> {
        let summary = trouble(failure);
        self.session.check_budget()?;
        if failure.kind == FailureKind::OverBudget {
            return Err(Ending::new(Outcome::LimitReached, summary));
        }
        Ok(match failure.kind {
            FailureKind::Other => Effort::Misfired(summary),
            _ => Effort::Failed(Failure { by: FailedBy::Call, summary, detail: String::new() }),
        })
    }

    /// Records a failed attempt. Its work stays, for the next one to carry on from.
    pub(super) fn fail(&mut self, attempt: &Attempt, tasks: Vec<String>, failure: Failure) -> Result<()> {
        self.log_failure(attempt, &tasks, &failure)?;
        let tree = self.workspace.tree().to_owned();
        self.record(Event::AttemptFailed { iteration: attempt.iteration, tasks, tree, failure })
    }

    pub(super) fn log_failure(&mut self, attempt: &Attempt, tasks: &[String], failure: &Failure) -> Result<()> {
        for card in self.cards(tasks) {
            self.log(&card.task, &format!("Attempt {} failed: {}", attempt.number, failure.summary))?;
            self.workspace.pin_own_files()?;
        }
        Ok(())
    }

    /// The project's protection, less what these tasks are allowed.
    pub(super) fn protection(&self, cards: &[Card]) -> Result<Protection> {
        let mut protection = self.project.protection(&self.session.settings);
        for card in cards {
            protection.unprotect.extend(card.task.unprotect.iter().cloned());
            if !crate::issues::is_from_outsider(&card.task) {
                protection.task_text.push_str(&task_text(&card.task)?);
            }
        }
        Ok(protection)
    }

    fn worker_call(&self, attempt: &Attempt, cards: &[Card], in_job: Option<Vec<String>>) -> Result<Call> {
        let (project_checks, kept) = (&self.gating_checks(), self.workspace.has_work());
        let prompt = WorkerPrompt { project: &self.project, plan: &self.plan, cards, project_checks, kept };
        let texts = cards.iter().map(|card| task_text(&card.task)).collect::<Result<Vec<_>>>()?;
        let mut agents = [&attempt.agent].into_iter().chain(&self.session.settings.fallback);
        let lists_files = agents.any(|name| self.session.agent(name).is_ok_and(|agent| agent.needs_file_list()));
        let brief = Brief {
            task: self.session.mask(&texts.join("\n")),
            checks: cards.iter().flat_map(|card| &card.task.checks).chain(project_checks).cloned().collect(),
            failure: prompt.failures().first().map(|failure| format!("{}\n{}", failure.summary, failure.detail)),
            files: if lists_files { self.workspace.files()? } else { Vec::new() },
        };
        let prompt = self.board(|board| match in_job {
            Some(restored) => prompt.render(&board.for_prompt(&attempt.tasks, restored)),
            None => prompt.render(board),
        })?;
        Ok(Call {
            task_id: attempt.tasks.join(","),
            attempt: attempt.number,
            brief: Some(brief),
            ..Call::new(Role::Worker, Access::Write, prompt, &self.session.place)
        })
    }
}

/// The reason on a last line of `BLOCKED: reason`.
fn given_up(reply: &Reply) -> Option<String> {
    let last = reply.text.lines().rev().find(|line| !line.trim().is_empty())?;
    let reason = last.trim_start_matches([' ', '\t', '*', '`']).strip_prefix("BLOCKED:")?;
    Some(text::one_line(reason.trim_matches([' ', '*']), 500))
}

fn trouble(failure: &ralph_agent::Failure) -> String {
    let said = text::one_line(&failure.message, 500);
    match failure.kind {
        FailureKind::TimedOut => "the agent timed out (see --attempt-timeout)".to_owned(),
        FailureKind::Idle => "the agent timed out: it was idle for too long (see --idle-timeout)".to_owned(),
        FailureKind::ContextFull => "the agent's context overflowed; split the task into smaller ones".to_owned(),
        FailureKind::OverBudget => "the call was stopped at the budget".to_owned(),
        FailureKind::CutOff => format!("the agent was cut off: {said}"),
        _ => format!("the call failed: {said}"),
    }
}
