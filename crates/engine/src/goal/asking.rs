//! Calling the role that a step needs.

use super::{Goal, GoalEvent, Pursuit, budget, policy::GoalStep};
use crate::{
    Error, Result,
    calls::Lane,
    model::{Ending, Outcome},
    text,
};
use ralph_agent::{Access, Call, FailureKind, Reply, Role};
use serde_json::Value;

/// How often a call that fails outright is made.
pub const TRIES: u32 = 2;

/// One step while it is taken.
pub struct Turn<'a> {
    pub goal: &'a Goal,
    pub step: &'a GoalStep,
    /// How many steps started together with it, itself included.
    pub sharing: usize,
}

pub struct Question {
    pub role: Role,
    pub system: Option<String>,
    pub prompt: String,
    pub schema: Option<Value>,
}

impl Question {
    pub fn new(role: Role, prompt: String) -> Self {
        Self { role, system: None, prompt, schema: None }
    }
}

pub enum Heard {
    /// It may have been cut short, which [`is_whole`] tells.
    Reply(Reply),
    /// The calls failed outright, with these words.
    Failure(String),
}

pub fn is_whole(reply: &Reply) -> bool {
    reply.failure.is_none() && !reply.cut
}

impl Goal {
    pub(super) fn agent(&self, role: Role) -> &str {
        let settings = &self.session.settings;
        settings.agent_or(match role {
            Role::Generator => &self.settings.generator,
            Role::Critic => &self.settings.critic,
            Role::Judge => &settings.judge,
            Role::Planner => &settings.planner,
            _ => &None,
        })
    }
}

impl Turn<'_> {
    /// The reply of a role that the goal cannot do without. `None` is as for [`Self::hear`].
    pub fn ask(&self, question: &Question) -> Result<Option<Reply>, Ending> {
        match self.hear(question, TRIES)? {
            Some(Heard::Failure(words)) => {
                let cause = format!("the {} call keeps failing: {words}", question.role);
                Err(Error::new(cause, "Check the agent's command and model name, then `ralph resume`.").into())
            }
            Some(Heard::Reply(reply)) => Ok(Some(reply)),
            None => Ok(None),
        }
    }

    /// `None` when the call outgrew its share of the budget. The step then stays due, and gets a larger share.
    pub fn hear(&self, question: &Question, tries: u32) -> Result<Option<Heard>, Ending> {
        let recorder = &self.goal.session.recorder;
        let sharing = if recorder.state(budget::is_metered) { self.sharing } else { 1 };
        let mut words = String::new();
        for _ in 0..tries {
            let reply = self.call(question, sharing)?;
            let Some(failure) = &reply.failure else { return Ok(Some(Heard::Reply(reply))) };
            self.goal.session.check_budget()?;
            words = text::one_line(&failure.message, 500);
            match failure.kind {
                FailureKind::OverBudget if sharing > 1 => return Ok(None),
                FailureKind::OverBudget => return Err(Ending::new(Outcome::LimitReached, words)),
                FailureKind::Other => recorder.warn(format!("The {} call failed: {words}", question.role))?,
                _ => return Ok(Some(Heard::Reply(reply))),
            }
        }
        Ok(Some(Heard::Failure(words)))
    }

    fn call(&self, question: &Question, sharing: usize) -> Result<Reply, Ending> {
        let (goal, role, candidate) = (self.goal, question.role, self.step.candidate());
        let (tools, has_files) = goal.tools_for(role)?;
        let (mut place, _folder) = goal.places.for_role(&goal.session.place, has_files)?;
        place.env.set("RALPH_CANDIDATE", candidate.map_or(1, |id| id.number).to_string());
        place.env.set("RALPH_TOOLS", tools.iter().map(|tool| tool.name()).collect::<Vec<_>>().join(","));
        let latest = || self.pursuit(|pursuit| pursuit.candidates.last().map_or(1, |last| last.id.round));
        let call = Call {
            task_id: candidate.and_then(|id| id.part.clone()).unwrap_or_else(|| "goal".to_owned()),
            attempt: candidate.map_or_else(latest, |id| id.round),
            system: question.system.clone(),
            schema: question.schema.clone(),
            tools,
            ..Call::new(role, Access::None, &question.prompt, &place)
        };
        let label = candidate.filter(|_| goal.settings.is_parallel()).map(ToString::to_string);
        goal.session.ask_in(&Lane { label, sharing }, goal.agent(role), call)
    }

    /// Has the role asked again, unless that was tried already. Returns whether it will be.
    pub fn send_back(&self, role: Role, problem: &str) -> Result<bool, Ending> {
        let candidate = self.step.candidate().cloned();
        if self.pursuit(|pursuit| pursuit.problem(role, candidate.as_ref())).is_some() {
            return Ok(false);
        }
        self.goal.record(GoalEvent::ReplyRefused { role, candidate, problem: text::shorten(problem, 2000) })?;
        Ok(true)
    }

    pub fn pursuit<T>(&self, read: impl FnOnce(&Pursuit) -> T) -> T {
        self.goal.pursuit(read)
    }
}
