//! What an agent is asked.

use crate::Tool;
use ralph_exec::{Job, Place};
use serde::{Deserialize, Serialize};
use std::{fmt, path::PathBuf, time::Duration};

/// Why a call is made. `Display` gives the value of `RALPH_ROLE`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    Worker,
    Judge,
    Reviewer,
    Feasibility,
    Prompts,
    Generator,
    Critic,
    Reflect,
    Planner,
    Verifier,
    Tester,
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// The tools that a call is given, from the fewest to the most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// No tools: text in, text out.
    None,
    /// May read and search.
    Read,
    /// May read and run commands, as a judge does. The caller undoes what it writes.
    Run,
    /// May also change files.
    Write,
}

/// One request to an agent.
#[derive(Clone)]
pub struct Call {
    pub role: Role,
    pub access: Access,
    /// The tools that are granted by name. A call with any `access` takes only MCP servers, and only if its agent can
    /// add one.
    pub tools: Vec<Tool>,
    pub task_id: String,
    pub attempt: u32,
    /// Instructions that go before the prompt: the system prompt where there is one.
    pub system: Option<String>,
    pub prompt: String,
    /// A short form of the task, which replaces `prompt` for a worker that has no tools and a small context.
    pub brief: Option<Brief>,
    /// The JSON Schema that the reply should fit. It is only a hint to the agent, so the caller validates the reply.
    pub schema: Option<serde_json::Value>,
    pub place: Place,
    pub timeout: Option<Duration>,
    pub idle_timeout: Option<Duration>,
    /// What is left of the budget. The call is ended once it has used that much.
    pub max_cost: Option<f64>,
    pub max_tokens: Option<u64>,
    pub transcript: Option<PathBuf>,
}

impl Call {
    /// A first attempt with no limits.
    pub fn new(role: Role, access: Access, prompt: impl Into<String>, place: &Place) -> Self {
        Self {
            role,
            access,
            tools: Vec::new(),
            task_id: String::new(),
            attempt: 1,
            system: None,
            prompt: prompt.into(),
            brief: None,
            schema: None,
            place: place.clone(),
            timeout: None,
            idle_timeout: None,
            max_cost: None,
            max_tokens: None,
            transcript: None,
        }
    }

    /// Gives a program this call: the whole prompt on stdin, the time limits and the `RALPH_` variables.
    pub(crate) fn hand_to(&self, job: &mut Job) {
        job.stdin = match &self.system {
            Some(system) => format!("{}\n\n{}", system.trim_end_matches('\n'), self.prompt).into_bytes(),
            None => self.prompt.clone().into_bytes(),
        };
        job.timeout = self.timeout;
        job.idle_timeout = self.idle_timeout;
        job.place.env.set("RALPH_ROLE", self.role.to_string());
        job.place.env.set("RALPH_TASK_ID", &self.task_id);
        job.place.env.set("RALPH_ATTEMPT", self.attempt.to_string());
    }
}

/// The bare facts of a task.
#[derive(Debug, Clone, Default)]
pub struct Brief {
    /// The task alone: title, description, steps and criteria.
    pub task: String,
    pub checks: Vec<String>,
    pub failure: Option<String>,
    /// The project's files that git does not ignore, relative to the folder, without the plan and logs.
    pub files: Vec<PathBuf>,
}
