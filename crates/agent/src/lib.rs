//! Coding CLIs, API providers and any other program, behind one trait.
//!
//! A [`Catalog`] turns what the user wrote into an [`Agent`]. An agent makes one call and says what kind of
//! [`Failure`] ended it, if any. Waiting and trying again are the caller's to decide.

mod acp;
mod builtin;
mod call;
mod catalog;
mod classify;
mod cli;
mod command;
mod local;
mod mcp;
mod meter;
mod providers;
mod reading;
mod reply;
mod rules;
mod steps;
pub mod test_names;
mod text;
mod tool;
pub mod whole_files;

pub use call::{Access, Brief, Call, Role};
pub use catalog::{Catalog, LoadModel, Named};
pub use meter::Price;
pub use providers::lacks_key;
pub use ralph_error::Error;
#[doc(hidden)]
pub use reply::{AgentReply as Reply, AgentStep as Step};
pub use reply::{AgentReply, AgentStep, Failure, FailureKind, Usage};
pub use rules::Rules;
pub use text::fence;
pub use tool::{Server, Tool};

/// The kinds of agent that are coding CLIs.
pub fn cli_names() -> impl Iterator<Item = &'static str> {
    cli::DIALECTS.iter().map(|dialect| dialect.name())
}

/// The kinds of agent that are API providers.
pub fn provider_names() -> impl Iterator<Item = &'static str> {
    providers::PROVIDERS.iter().map(|provider| provider.name)
}

/// Something that answers a prompt, and may change files on the way.
pub trait Agent: Send + Sync {
    fn about(&self) -> &About;
    /// Makes one call, in a fresh process or conversation. A failure is returned in the reply, with the usage up to
    /// then.
    fn call(&self, call: &Call, on_step: &mut dyn FnMut(AgentStep)) -> AgentReply;
    /// Finds out whether it can work at `place`, and calls no model. If it may not, the `Ok` holds a warning.
    fn check(&self, _place: &ralph_exec::Place) -> Result<Option<String>, Error> {
        Ok(None)
    }
    /// Whether it can be given this tool in [`Call::tools`].
    fn takes(&self, _tool: &Tool) -> bool {
        false
    }
    /// Whether it reads [`Brief::files`], which takes a while to fill in a large project.
    fn needs_file_list(&self) -> bool {
        false
    }
}

/// What is known of an agent before any call.
#[derive(Debug, Clone)]
pub struct About {
    /// As the user spelled it.
    pub name: String,
    /// What will pay, by name: "ANTHROPIC_API_KEY", "claude's own login", "nothing".
    pub credential: String,
    /// Whether calls will have a cost, reported or priced.
    pub priced: bool,
    /// Whether calls will have token counts.
    pub counts_tokens: bool,
    /// Those of the `Rules` given to `Catalog` that this agent itself cannot enforce, as written.
    pub unenforced: Vec<String>,
}
