//! `local`, the embedded model.

use crate::{
    About, Agent, AgentReply, AgentStep, Call, Catalog, Error,
    whole_files::{self, TextModel},
};
use std::sync::Arc;

pub struct Local {
    about: About,
    model: Arc<dyn TextModel>,
    rules: crate::Rules,
}

impl Local {
    pub fn new(name: &str, source: Option<&str>, catalog: &Catalog) -> Result<Self, Error> {
        let load = catalog.local.as_ref().ok_or_else(|| {
            Error::new(
                "this build of ralph has no embedded model",
                "install it with the `local` feature, or choose another agent",
            )
        })?;
        let about = About {
            name: name.into(),
            credential: "nothing".into(),
            priced: true,
            counts_tokens: true,
            // The embedded model keeps every rule: it runs no command, fetches nothing, and is shown and may write only
            // the files that the rules allow.
            unenforced: catalog.rules.unenforced(|_| true),
        };
        Ok(Self { about, model: load(source)?, rules: catalog.rules.clone() })
    }
}

impl Agent for Local {
    fn needs_file_list(&self) -> bool {
        true
    }

    fn about(&self) -> &About {
        &self.about
    }

    fn call(&self, call: &Call, on_step: &mut dyn FnMut(AgentStep)) -> AgentReply {
        let mut reply = whole_files::call(self.model.as_ref(), &self.rules, call, on_step);
        reply.usage.cost_usd = Some(0.0);
        reply
    }
}
