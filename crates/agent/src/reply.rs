//! What an agent answers, and what it reports on the way.

use crate::text::shorten;
use ralph_exec::{Ended, Excerpt};
use serde::{Deserialize, Serialize};

/// The most of a final message that is kept.
pub(crate) const REPLY_LIMIT: usize = 1_000_000;

/// What an agent does, as it happens. Text is bounded, but neither masked nor cleaned for a terminal.
#[derive(Debug, Clone, PartialEq)]
pub enum AgentStep {
    /// A piece of what the agent says. Pieces join up with no separator; a whole message ends in a newline.
    Text(String),
    Tool {
        name: String,
        input: String,
    },
    /// A tool call that a rule or the CLI's permissions refused.
    Denied {
        name: String,
        input: String,
        reason: String,
    },
    /// The call's usage so far.
    Usage(Usage),
    /// Something that the user should know, such as a retry that the CLI announced.
    Notice(String),
}

/// What a call used.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// All input tokens, including cached ones.
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// None when unknown.
    pub cost_usd: Option<f64>,
}

impl Usage {
    /// The sum of the input and output tokens.
    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

/// How a call ended.
#[derive(Debug, Clone, Default)]
pub struct AgentReply {
    /// The final message, at most 1 MB: of a longer one, the start and the end, and then `cut` is set.
    pub text: String,
    pub cut: bool,
    pub usage: Usage,
    pub failure: Option<Failure>,
}

impl AgentReply {
    pub(crate) fn failed(failure: Failure) -> Self {
        Self { failure: Some(failure), ..Self::default() }
    }

    pub(crate) fn new(message: &Message, usage: Usage, failure: Option<Failure>) -> Self {
        let text = message.0.text();
        // A byte that is not UTF-8 grows to three as text.
        let cut = message.0.is_cut() || text.len() > REPLY_LIMIT;
        let text = if text.len() > REPLY_LIMIT { Message::from(text.as_str()).0.text() } else { text };
        Self { text, cut, usage, failure }
    }
}

/// A final message while it arrives, in bounded memory.
pub(crate) struct Message(Excerpt);

impl Message {
    pub fn push(&mut self, bytes: &[u8]) {
        self.0.push(bytes);
    }
}

impl Default for Message {
    fn default() -> Self {
        // The slack is for the excerpt's note of what it left out.
        let half = REPLY_LIMIT / 2 - 100;
        Self(Excerpt::new(half, half))
    }
}

impl From<&str> for Message {
    fn from(text: &str) -> Self {
        let mut message = Self::default();
        message.push(text.as_bytes());
        message
    }
}

/// Why a call failed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    #[serde(flatten)]
    pub kind: FailureKind,
    /// Bounded, in the agent's own words where it gave some.
    pub message: String,
}

impl Failure {
    /// Bounds the message.
    pub fn new(kind: FailureKind, message: impl AsRef<str>) -> Self {
        Self { kind, message: shorten(message.as_ref().trim(), 4000) }
    }

    pub(crate) fn cut_off() -> Self {
        Self::new(FailureKind::CutOff, "the reply hit the model's output limit")
    }

    /// The failure of a call that was ended from outside, if this one was.
    pub(crate) fn interruption(ended: Ended) -> Option<Self> {
        let (kind, message) = match ended {
            Ended::TimedOut => (FailureKind::TimedOut, "the agent ran out of time"),
            Ended::Idle => (FailureKind::Idle, "the agent was silent for too long"),
            Ended::Cancelled => (FailureKind::Cancelled, "the call was cancelled"),
            _ => return None,
        };
        Some(Self::new(kind, message))
    }
}

/// The kinds of failure that a caller treats differently.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum FailureKind {
    /// A refused login or key.
    Login,
    /// Exhausted credit.
    Credit,
    /// No call can work: a missing program, an unknown model, a flag that the CLI rejects.
    Setup,
    UsageLimit {
        resets_at: Option<jiff::Timestamp>,
    },
    /// A rate limit, an overload or a network error.
    Transient {
        retry_after_secs: Option<u64>,
    },
    ContextFull,
    /// The reply hit the output limit, or the cap on turns.
    CutOff,
    TimedOut,
    Idle,
    OverBudget,
    Cancelled,
    /// Any other failure, such as a non-zero exit.
    Other,
}
