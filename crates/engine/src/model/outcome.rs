//! The ways in which a run ends.

use crate::Error;
use serde::{Deserialize, Serialize};
use std::fmt::Display;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// Proven done.
    Completed,
    Blocked,
    Stalled,
    NeedsPerson,
    NotAchieved,
    NotFeasible,
    CannotRun,
    LimitReached,
    /// By `ralph stop`.
    Paused,
    /// By Ctrl-C.
    Interrupted,
    /// By SIGTERM, a closed terminal or a closed pipe.
    Terminated,
}

impl Outcome {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Completed => 0,
            Self::Blocked | Self::Stalled | Self::NeedsPerson | Self::NotAchieved | Self::NotFeasible => 1,
            Self::CannotRun => 2,
            Self::LimitReached => 3,
            Self::Paused => 4,
            Self::Interrupted => 130,
            Self::Terminated => 143,
        }
    }
}

/// Why a run ends. A step that cannot go on returns one as its error, so that `?` carries it to the loop.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    pub outcome: Outcome,
    pub reason: String,
    /// What to do about it, where that is more than resuming.
    pub hint: String,
    /// The flag whose value ended the run, if one did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit: Option<Limit>,
}

/// A bound that the user set on a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Limit {
    MaxIterations,
    MaxCost,
    MaxTokens,
    MaxTime,
    CiTimeout,
}

impl Limit {
    /// The flag that sets it, without its dashes.
    pub fn flag(self) -> &'static str {
        match self {
            Self::MaxIterations => "max-iterations",
            Self::MaxCost => "max-cost",
            Self::MaxTokens => "max-tokens",
            Self::MaxTime => "max-time",
            Self::CiTimeout => "ci-timeout",
        }
    }

    /// The end of a run in which this limit, set to `value`, was reached.
    pub(crate) fn reached(self, value: impl Display) -> Ending {
        self.ending(format!("--{} {value} was reached", self.flag()))
    }

    pub(crate) fn ending(self, reason: String) -> Ending {
        Ending { limit: Some(self), ..Ending::new(Outcome::LimitReached, reason) }
    }
}

impl Ending {
    pub fn new(outcome: Outcome, reason: impl Into<String>) -> Self {
        Self { outcome, reason: reason.into(), hint: String::new(), limit: None }
    }

    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: hint.into(), ..self }
    }

    /// Journals from before `limit` was recorded name the flag only at the start of the reason.
    pub(super) fn with_limit_from_reason(mut self) -> Self {
        let named = self.reason.strip_prefix("--").and_then(|rest| rest.split(' ').next());
        let named = named.filter(|_| self.outcome == Outcome::LimitReached);
        self.limit = self.limit.or(named.and_then(|flag| serde_json::from_value(flag.into()).ok()));
        self
    }
}

impl<E: Into<Error>> From<E> for Ending {
    fn from(error: E) -> Self {
        let Error { cause, hint } = error.into();
        Self::new(Outcome::CannotRun, cause).with_hint(hint)
    }
}
