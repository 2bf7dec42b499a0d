//! The agents that could be used, and the keys that would pay.

use super::{Doctor, Finding, State, works};
use ralph_agent::{Agent, cli_names, provider_names};
use ralph_engine::SandboxMode;
use ralph_exec::{Backend, Place, Policy, Sandbox};

/// An agent's spelling, but for a command's arguments, which may have a key written into them.
pub(super) fn shown(spelling: &str) -> String {
    match spelling.split_once(':') {
        Some((kind @ ("cmd" | "acp"), line)) => {
            let program = line.split_whitespace().find(|word| !word.contains('=')).unwrap_or_default();
            format!("{kind}:{program}")
        }
        _ => spelling.to_owned(),
    }
}

impl Doctor<'_> {
    pub(super) fn cli(&self, name: &str) -> Finding {
        if self.config.agents.contains_key(name) {
            return self.agent(name, name);
        }
        match (self.catalog.agent(name), self.try_out(name, &["--version"])) {
            (Ok(agent), Some(Ok(version))) => self.ready(name, &version, &*agent),
            (_, Some(Err(why))) => State::Broken.of(name, why, "Install it again, and check its runtime's version."),
            // Its installer leaves it to the shell's own files to put this on PATH.
            _ if name == "opencode"
                && self.here.env.home().is_some_and(|home| home.join(".opencode/bin/opencode").exists()) =>
            {
                State::Absent.of(name, "installed, but not on PATH", "Add ~/.opencode/bin to PATH.")
            }
            (found, _) => {
                State::Absent.of(name, "not on PATH", found.err().map(|error| error.hint).unwrap_or_default())
            }
        }
    }

    /// Those that ralph.toml names, the embedded model, and the one that a run would take.
    pub(super) fn other_agents(&self) -> Vec<Finding> {
        let tables = self.config.agents.keys().filter(|name| !cli_names().any(|cli| cli == *name));
        let mut findings = vec![self.agent("local", "local")];
        findings.extend(tables.map(|name| self.agent(name, name)));
        let roles = ["judge", "planner", "escalate", "fallback"].into_iter();
        findings.extend(roles.filter_map(|role| Some(self.agent(role, self.config.flags.value(role)?))));
        let set = self.config.flags.value("agent").map(str::to_owned);
        findings.push(match set.map_or_else(|| self.catalog.first_ready(), Ok) {
            Ok(spelling) => self.agent("default", &spelling),
            Err(error) => State::Broken.of("default", error.cause, error.hint),
        });
        findings
    }

    fn agent(&self, subject: &str, spelling: &str) -> Finding {
        let name = spelling.split(':').next().unwrap_or(spelling);
        let uses = self.config.agents.get(name).map_or(spelling, |named| &named.r#use);
        let shown = &shown(uses);
        match (uses.split(':').next(), self.catalog.agent(spelling)) {
            (Some("local"), _) if cfg!(feature = "local") => {
                works(subject, "the embedded model; downloaded on first use")
            }
            (Some("local"), Err(error)) => State::Absent.of(subject, error.cause, error.hint),
            (_, Ok(agent)) => self.ready(subject, shown, &*agent),
            (_, Err(error)) => State::Broken.of(subject, error.cause.replace(uses, shown), error.hint),
        }
    }

    /// Whether an agent that is installed would work in a run's sandbox.
    fn ready(&self, subject: &str, detail: &str, agent: &dyn Agent) -> Finding {
        let (mut place, settings) = (Place::new(self.root, self.here.env.clone()), self.settings().sandbox);
        let policy = Policy { write: settings.allow_write, sockets: settings.allow_socket, ..Policy::default() };
        let backend = Backend::detect(&place.env).ok().filter(|_| settings.mode != SandboxMode::Off);
        place.sandbox = backend.and_then(|backend| Sandbox::new(backend, policy).ok());
        let detail = format!("{detail}; paid by {}", agent.about().credential);
        match agent.check(&place) {
            Ok(None) => works(subject, detail),
            Ok(Some(warning)) => State::Broken.of(subject, detail, warning),
            Err(error) => State::Broken.of(subject, error.cause, error.hint),
        }
    }

    pub(super) fn keys(&self) -> Vec<Finding> {
        let (mut findings, mut unset) = (Vec::new(), Vec::new());
        // Ollama needs no key, so there is nothing to look for.
        for provider in provider_names().filter(|name| *name != "ollama") {
            match self.catalog.agent(&format!("{provider}:MODEL")).map(|agent| agent.about().credential.clone()) {
                Ok(key) if self.here.env.get(&key).is_some() => findings.push(works(provider, format!("{key} is set"))),
                Ok(_) => findings.push(works(provider, "a server of your own is set, with no key")),
                Err(_) if ralph_agent::lacks_key(provider, &self.here.env) => unset.push(provider),
                Err(error) => findings.push(State::Broken.of(provider, error.cause, error.hint)),
            }
        }
        let remedy = "A coding CLI with its own login needs none. Else set one, such as ANTHROPIC_API_KEY.";
        let remedy = if findings.is_empty() { remedy } else { "" };
        findings.extend((!unset.is_empty()).then(|| State::Absent.of("not set", unset.join(", "), remedy)));
        findings
    }
}
