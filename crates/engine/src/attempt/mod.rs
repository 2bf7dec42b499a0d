//! One fresh try: the prompt, the worker's call, and taking the checkout back.

mod prompt;
mod reply;

pub(crate) use prompt::{WorkerPrompt, number};

use crate::{
    Result,
    calls::{Lane, Session},
    model::{Attempt, Card, Ending, Event, FailedBy, Failure, MOST_ANSWERS, Outcome},
    prompts::task_text,
    source::PinnedPlan,
    text,
    workspace::Workspace,
};
use ralph_agent::{Access, Brief, Call, FailureKind, Role};
use reply::LastWord;

/// A call of the worker that is ready to be made.
pub(crate) struct WorkerCall<'a> {
    session: &'a Session,
    plan: &'a PinnedPlan,
    attempt: &'a Attempt,
    cards: Vec<Card>,
    call: Call,
}

/// What came of the worker's call.
pub(crate) enum Effort {
    /// There is work for the gates, even if the call had some `trouble`.
    Worked {
        trouble: Option<String>,
    },
    Failed(Failure),
    /// The call failed before any work, which is no fault of the task.
    Misfired(String),
}

impl<'a> WorkerCall<'a> {
    /// A job gives `restored`, the files that were put back in the task's last attempt. Otherwise the board has them.
    pub fn new(
        session: &'a Session,
        plan: &'a PinnedPlan,
        workspace: &Workspace,
        attempt: &'a Attempt,
        restored: Option<Vec<String>>,
    ) -> Result<Self> {
        let (cards, project_checks, kept) =
            (session.cards(&attempt.tasks), &session.gating_checks(), workspace.has_work());
        let number = session.state(|state| number(&session.settings, &state.measures, &cards));
        let prompt = WorkerPrompt { project: &plan.project, plan, cards: &cards, project_checks, kept, number };
        let mut texts = cards.iter().map(|card| task_text(&card.task)).collect::<Result<Vec<_>>>()?;
        texts.extend(cards.iter().flat_map(|card| card.feedback.told()));
        let mut agents = [&attempt.agent].into_iter().chain(&session.settings.fallback);
        let lists_files = agents.any(|name| session.agent(name).is_ok_and(|agent| agent.needs_file_list()));
        let brief = Brief {
            task: session.mask(&texts.join("\n")),
            checks: cards.iter().flat_map(|card| &card.task.checks).chain(project_checks).cloned().collect(),
            failure: prompt.failures().first().map(|failure| format!("{}\n{}", failure.summary, failure.detail)),
            files: if lists_files { session.settings.seen_from_dir(workspace.diff().files()?) } else { Vec::new() },
        };
        let prompt = session.board(|board| match restored {
            Some(restored) => prompt.render(&board.for_prompt(&attempt.tasks, restored)),
            None => prompt.render(board),
        })?;
        let call = Call::new(Role::Worker, Access::Write, prompt, &session.place);
        let call = Call { task_id: attempt.tasks.join(","), attempt: attempt.number, brief: Some(brief), ..call };
        Ok(Self { session, plan, attempt, cards, call })
    }

    pub fn make(self, workspace: &mut Workspace) -> Result<Effort, Ending> {
        let Self { session, plan, attempt, cards, call } = self;
        let (tree_before, sharing) = (workspace.tree().to_owned(), session.state(|state| state.jobs.flights.len()));
        workspace.hand_to_agent(plan.protection(&cards)?)?;
        let reply = session.ask_in(&Lane { label: None, sharing }, &attempt.agent, call)?;
        workspace.take_from_agent(reply.failure.is_some())?;

        let said = session.mask(&reply.text);
        let account = reply::account(&said);
        if !account.is_empty() {
            session.record(Event::AttemptReported { iteration: attempt.iteration, account: account.clone() })?;
        }
        if let Some((by, summary)) = reply::last_word(&said).and_then(|word| obstacle(word, &cards)) {
            return Ok(Effort::Failed(Failure { by, summary, detail: account }));
        }
        match &reply.failure {
            Some(failure) if workspace.tree() == tree_before => blame(session, failure),
            failure => Ok(Effort::Worked { trouble: failure.as_ref().map(trouble) }),
        }
    }
}

/// A call failed and left nothing for the gates. Whose fault that is depends on how it failed.
fn blame(session: &Session, failure: &ralph_agent::Failure) -> Result<Effort, Ending> {
    session.check_budget()?;
    match failure.kind {
        FailureKind::OverBudget => Err(Ending::new(Outcome::LimitReached, trouble(failure))),
        FailureKind::Other => Ok(Effort::Misfired(trouble(failure))),
        _ => Ok(Effort::Failed(Failure::new(FailedBy::Call, trouble(failure)))),
    }
}

/// Why the work does not go to the gates, if the worker's last word is a reason.
fn obstacle(word: LastWord, cards: &[Card]) -> Option<(FailedBy, String)> {
    match word {
        // Of several tasks, the reply does not say which is the obstacle, so the gates sort them out.
        LastWord::Blocked(_) if cards.len() > 1 => None,
        LastWord::Blocked(reason) => Some((FailedBy::GivingUp, format!("the agent gave up: {reason}"))),
        LastWord::Question(question) if cards.iter().any(|card| card.feedback.answers.len() >= MOST_ANSWERS) => {
            Some((FailedBy::GivingUp, format!("the agent still asks after {MOST_ANSWERS} answers: {question}")))
        }
        LastWord::Question(question) => Some((FailedBy::Question, question)),
    }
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
