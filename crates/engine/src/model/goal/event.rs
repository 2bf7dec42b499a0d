//! A goal's part of the journal's vocabulary: add to it, and never rename.

use crate::model::Verdict;
use ralph_agent::Role;
use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "type")]
pub enum GoalEvent {
    #[serde(rename = "goal.assessed")]
    Assessed { achievable: bool, reason: String },
    #[serde(rename = "goal.prompted")]
    Prompted { prompts: Prompts, from: PromptsFrom },
    /// With no parts, the goal is pursued whole.
    #[serde(rename = "goal.split")]
    Split { parts: Vec<Part> },
    /// With no `candidate`, the result is a partial one, made of the parts.
    #[serde(rename = "goal.delivered")]
    Delivered { achieved: bool, candidate: Option<CandidateId>, result: String },

    #[serde(rename = "round.started")]
    RoundStarted(Round),
    /// `flaw` says why the text cannot pass, whatever is in it.
    #[serde(rename = "candidate.generated")]
    Generated { candidate: CandidateId, text: String, flaw: Option<String> },
    /// The generator's calls kept failing.
    #[serde(rename = "candidate.lost")]
    Lost { candidate: CandidateId, reason: String },
    #[serde(rename = "candidate.checked")]
    Checked { candidate: CandidateId, checked: Checked },
    #[serde(rename = "candidate.criticised")]
    Criticised { candidate: CandidateId, critique: String },
    /// With no `verdict`, the judge gave none that can be read.
    #[serde(rename = "candidate.judged")]
    Judged { candidate: CandidateId, verdict: Option<Verdict> },
    /// A reply that did not have its shape. The role is asked again, and told `problem`.
    #[serde(rename = "reply.refused")]
    ReplyRefused { role: Role, candidate: Option<CandidateId>, problem: String },

    /// With `disputed`, it is a patch, made because of that candidate's critique.
    #[serde(rename = "verifier.written")]
    VerifierWritten { verifier: Script, disputed: Option<CandidateId> },
    /// The verifier last written gates from now on. A patch comes with the judge's reason for its consent.
    #[serde(rename = "verifier.trusted")]
    VerifierTrusted { consent: Option<String> },
    #[serde(rename = "verifier.refused")]
    VerifierRefused { reason: String },

    #[serde(rename = "tool.requested")]
    ToolRequested { candidate: CandidateId, name: String, reason: String },
    #[serde(rename = "tool.granted")]
    ToolGranted { name: String, by: String },
    #[serde(rename = "tool.refused")]
    ToolRefused { name: String, reason: String },
}

/// The system prompts of the three roles.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Prompts {
    #[serde(default)]
    pub domain: String,
    pub generator_prompt: String,
    pub critique_prompt: String,
    pub judge_prompt: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PromptsFrom {
    Model,
    Memory,
    BuiltIn,
}

/// A sub-goal.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub id: String,
    pub goal: String,
    pub depends_on: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Round {
    /// `None` is the whole goal.
    pub part: Option<String>,
    pub round: u32,
    /// For each of the round's candidates, the earlier one that it starts from.
    pub parents: Vec<Option<CandidateId>>,
    /// What the last round made or started from, and this one leaves behind.
    pub dropped: Vec<CandidateId>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct CandidateId {
    pub part: Option<String>,
    pub round: u32,
    /// From 1 within the round.
    pub number: usize,
}

/// Such as `2.1` or `intro 2.1`.
impl fmt::Display for CandidateId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.part.iter().try_for_each(|part| write!(f, "{part} "))?;
        write!(f, "{}.{}", self.round, self.number)
    }
}

/// What the gates that need no model made of a candidate.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Checked {
    pub failed: Option<Hurdle>,
    /// A line. Empty when there was nothing to check.
    pub summary: String,
    pub output: String,
}

/// In the order in which they are taken.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Hurdle {
    /// The reply is whole, and not empty.
    Reply,
    Schema,
    Verifier,
}

/// A verifier that a model wrote.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Script {
    pub script: String,
    /// A deliberately wrong candidate, which it must reject.
    pub wrong: String,
}
