//! An agent for models that cannot call tools: it shows them files and takes whole files back.

mod answer;
mod apply;
mod blocks;
mod choose;
mod drafts;
mod edit;
mod paths;
mod tester;
#[cfg(test)]
mod tests;

pub use drafts::Drafts;

use crate::{Access, AgentReply, AgentStep, Call, Role, Rules, text};
use std::borrow::Cow;

/// A model that only turns text into text.
pub trait TextModel: Send + Sync {
    /// How many bytes of prompt it handles well.
    fn room(&self) -> usize;
    /// Answers `call.system` and `call.prompt` within the call's limits, streaming `AgentStep::Text`.
    fn complete(&self, call: &Call, on_step: &mut dyn FnMut(AgentStep)) -> AgentReply;
    /// Like `complete`. A model that can be guided includes `guide.start` in its reply's text; the others ignore it.
    fn complete_guided(&self, call: &Call, _guide: &Guide, on_step: &mut dyn FnMut(AgentStep)) -> AgentReply {
        self.complete(call, on_step)
    }
    /// A model that is too small to repair its own work keeps these, and each retry starts from the original file.
    fn drafts(&self) -> Option<&Drafts> {
        None
    }
}

/// Keeps a small model to the form that was asked for.
pub struct Guide<'a> {
    /// The reply's first words.
    pub start: &'a str,
    /// Whether the reply so far has all that is needed, so that the model can stop there.
    pub is_whole: &'a dyn Fn(&str) -> bool,
    /// The file as it was before the task, and the rewrites of it that failed. The reply should go another way.
    pub original: &'a str,
    pub failed: &'a [String],
}

impl Default for Guide<'_> {
    fn default() -> Self {
        Self { start: "", is_whole: &|_| false, original: "", failed: &[] }
    }
}

/// Serves any role with a model that has no tools. It writes files only for a call with `Access::Write` and a brief.
pub fn call(model: &dyn TextModel, rules: &Rules, call: &Call, on_step: &mut dyn FnMut(AgentStep)) -> AgentReply {
    match &call.brief {
        Some(brief) if call.role == Role::Tester => tester::write_tests(model, rules, call, brief, on_step),
        Some(brief) if call.access == Access::Write => edit::edit(model, rules, call, brief, on_step),
        _ => answer::answer(model, call, on_step),
    }
}

/// Leaves out the middle of a text that is longer than `limit` bytes.
fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    /// Room for the note that says how much is missing.
    const NOTE: usize = 64;
    if text.len() <= limit { text.into() } else { text::shorten(text, limit.saturating_sub(NOTE)).into() }
}
