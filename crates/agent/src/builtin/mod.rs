//! The built-in agent: a model behind an API, with a few tools.

mod conversation;
mod endpoint;
mod errors;
mod request;
#[cfg(test)]
mod tests;
mod tools;

use crate::{
    About, Access, Agent, AgentReply, AgentStep, Call, Catalog, Error, Failure, FailureKind, Price, Rules, Tool,
    providers::Provider,
    whole_files::{self, TextModel},
};
use endpoint::Endpoint;
use std::sync::atomic::{AtomicBool, Ordering};
use tools::Toolbox;

pub struct Builtin {
    about: About,
    endpoint: Endpoint,
    rules: Rules,
    /// Set when the model first refuses tools, so that later calls do not offer them again.
    refuses_tools: AtomicBool,
}

impl Builtin {
    pub fn new(
        name: &str,
        provider: &'static Provider,
        model: Option<&str>,
        unset_env: &[String],
        price: Option<Price>,
        catalog: &Catalog,
    ) -> Result<Self, Error> {
        let model = model.ok_or_else(|| {
            Error::new(format!("the agent `{name}` names no model"), format!("write `{}:MODEL`", provider.name))
        })?;
        let mut env = catalog.env.clone();
        unset_env.iter().for_each(|name| env.remove(name));
        let mut endpoint = Endpoint::new(provider, model.trim(), &env)?;
        endpoint.own_price = price;
        let about = About {
            name: name.into(),
            credential: provider.key_in(&env).unwrap_or("nothing").into(),
            priced: endpoint.is_priced(),
            counts_tokens: true,
            // A rule that denies a tool which this agent lacks holds by itself, except that the agent's shell can reach
            // any host.
            unenforced: catalog.rules.unenforced(|rule| !rule.binds_programs() && rule.domain().is_none()),
        };
        Ok(Self { about, endpoint, rules: catalog.rules.clone(), refuses_tools: AtomicBool::new(false) })
    }
}

impl Agent for Builtin {
    fn about(&self) -> &About {
        &self.about
    }

    fn takes(&self, tool: &Tool) -> bool {
        !matches!(tool, Tool::Extension { .. })
    }

    /// Only a call shows whether the model takes tools. If the model refuses them, the same call goes on without tools.
    fn needs_file_list(&self) -> bool {
        true
    }

    fn call(&self, call: &Call, on_step: &mut dyn FnMut(AgentStep)) -> AgentReply {
        if !self.refuses_tools.load(Ordering::Relaxed) {
            let mut toolbox = Toolbox::new(call.access, &call.place, &self.rules, self.endpoint.key());
            if let Err(why) = toolbox.grant(call) {
                return AgentReply::failed(Failure::new(FailureKind::Setup, why));
            }
            let reply = conversation::run(&self.endpoint, call, &toolbox, on_step);
            if call.access == Access::None || !reply.failure.as_ref().is_some_and(errors::refuses_tools) {
                return reply;
            }
            self.refuses_tools.store(true, Ordering::Relaxed);
            on_step(AgentStep::Notice(format!(
                "{} takes no tools, so it is shown files and writes whole files",
                self.about.name
            )));
        }
        whole_files::call(self, &self.rules, call, on_step)
    }
}

impl TextModel for Builtin {
    fn room(&self) -> usize {
        // Ollama drops the start of a prompt that outgrows its context, by default 4096 tokens, and says nothing.
        if self.endpoint.is_ollama() { 8_000 } else { 48_000 }
    }

    fn complete(&self, call: &Call, on_step: &mut dyn FnMut(AgentStep)) -> AgentReply {
        conversation::run(&self.endpoint, call, &Toolbox::new(Access::None, &call.place, &self.rules, None), on_step)
    }
}
