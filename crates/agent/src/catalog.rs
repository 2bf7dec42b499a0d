//! Turns a spelling, `KIND[:REST]`, into an agent.

use crate::{
    Agent, Error, Price, Rules,
    acp::Acp,
    builtin::Builtin,
    cli::{self, Cli, DIALECTS},
    command::Command,
    local::Local,
    providers::{PROVIDERS, Provider},
    whole_files::TextModel,
};
use ralph_exec::Env;
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

/// The agent that is chosen when the user names none and has only an API key.
const USUAL_MODELS: [&str; 4] = [
    "anthropic:claude-sonnet-5-5",
    "openai:gpt-5.5",
    "google:gemini-3.8-flash",
    "openrouter:anthropic/claude-sonnet-5.5",
];

/// An `[agents.NAME]` table.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Named {
    pub r#use: String,
    pub program: Option<String>,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    pub unset_env: Vec<String>,
}

/// Loads the embedded model named by the rest of `local[:REST]`.
pub type LoadModel = Arc<dyn Fn(Option<&str>) -> Result<Arc<dyn TextModel>, Error> + Send + Sync>;

/// Turns spellings into agents.
#[derive(Clone)]
pub struct Catalog {
    pub env: Env,
    /// The project's root, for programs given by a relative path.
    pub dir: PathBuf,
    pub named: BTreeMap<String, Named>,
    pub rules: Rules,
    /// None in a build without the embedded model.
    pub local: Option<LoadModel>,
}

/// Splits `KIND[:REST]`.
fn split(spelling: &str) -> (&str, Option<&str>) {
    match spelling.split_once(':') {
        Some((kind, rest)) => (kind, Some(rest).filter(|rest| !rest.trim().is_empty())),
        None => (spelling, None),
    }
}

/// Whether the `REST` of this kind is a command line, and not a model.
fn takes_command(kind: &str) -> bool {
    matches!(kind, "cmd" | "acp")
}

impl Catalog {
    /// Finds every problem that shows without a call: an unknown kind, a missing program or key.
    pub fn agent(&self, spelling: &str) -> Result<Arc<dyn Agent>, Error> {
        self.priced_agent(spelling, &[])
    }

    /// As [`Self::agent`]. The last of `prices` that names the agent or its model says what its calls cost.
    pub fn priced_agent(&self, spelling: &str, prices: &[Price]) -> Result<Arc<dyn Agent>, Error> {
        let named = self.look_up(spelling);
        let (kind, rest) = split(&named.r#use);
        let names = [Some(spelling), Some(&named.r#use), rest.map(str::trim)];
        let price = prices.iter().rfind(|price| names.contains(&Some(&price.of))).cloned();
        if let Some(dialect) = cli::dialect(kind) {
            return Ok(Arc::new(Cli::new(spelling, dialect, rest, &named, price, self)?));
        }
        if !takes_command(kind) && kind != "local" && Provider::named(kind).is_none() {
            let place = if named.r#use == spelling { String::new() } else { format!(" in [agents.{spelling}]") };
            return Err(Error::new(format!("unknown agent `{}`{place}", named.r#use), self.choices()));
        }
        if named.program.is_some() || (!named.args.is_empty() && !takes_command(kind)) {
            return Err(Error::new(
                format!("[agents.{spelling}] uses `{}`, which is not a coding CLI", named.r#use),
                "remove `program` and `args`, or correct `use`",
            ));
        }
        let args = shlex::try_join(named.args.iter().map(String::as_str))
            .map_err(|error| Error::new(format!("[agents.{spelling}] args: {error}"), "correct ralph.toml"))?;
        let line = format!("{} {args}", rest.unwrap_or_default()).trim_end().to_string();
        Ok(match (Provider::named(kind), kind) {
            (Some(provider), _) => Arc::new(Builtin::new(spelling, provider, rest, &named.unset_env, price, self)?),
            (None, "local") => Arc::new(Local::new(spelling, rest, self)?),
            (None, "acp") => Arc::new(Acp::new(spelling, line, &named.unset_env, price, self)?),
            (None, _) => Arc::new(Command::new(spelling, line, &named.unset_env, self)?),
        })
    }

    /// Whether [`Self::agent`] would load the embedded model, and perhaps download it.
    pub fn loads_model(&self, spelling: &str) -> bool {
        self.local.is_some() && split(&self.look_up(spelling).r#use).0 == "local"
    }

    /// The spelling of the first agent that is ready: a coding CLI on PATH, then an API key.
    pub fn first_ready(&self) -> Result<String, Error> {
        if let Some(dialect) = DIALECTS.iter().find(|dialect| self.env.which(dialect.name(), &self.dir).is_some()) {
            return Ok(dialect.name().into());
        }
        let has_key = |name| Provider::named(name).is_some_and(|provider| provider.key_in(&self.env).is_some());
        if let Some(spelling) = USUAL_MODELS.iter().find(|spelling| has_key(split(spelling).0)) {
            return Ok(spelling.to_string());
        }
        if let Some((provider, key)) =
            PROVIDERS.iter().find_map(|provider| Some((provider.name, provider.key_in(&self.env)?)))
        {
            return Err(Error::new(
                format!("{key} is set, but no model is named"),
                format!("give `--agent {provider}:MODEL`"),
            ));
        }
        Err(Error::new("no agent is ready: no coding CLI is on PATH, and no API key is set", self.choices()))
    }

    /// The table that a spelling stands for. `NAME:MODEL` is that table with another model.
    fn look_up(&self, spelling: &str) -> Named {
        let (name, model) = split(spelling);
        match (self.named.get(spelling), self.named.get(name), model) {
            (Some(named), ..) => named.clone(),
            (None, Some(named), Some(model)) if !takes_command(split(&named.r#use).0) => {
                Named { r#use: format!("{}:{model}", split(&named.r#use).0), ..named.clone() }
            }
            _ => Named { r#use: spelling.into(), ..Named::default() },
        }
    }

    fn choices(&self) -> String {
        let clis = DIALECTS.iter().map(|dialect| dialect.name()).collect::<Vec<_>>().join(", ");
        let providers = PROVIDERS.iter().map(|provider| provider.name).collect::<Vec<_>>().join(", ");
        let named: String = self.named.keys().map(|name| format!("`{name}`, ")).collect();
        let local =
            self.local.as_ref().map_or("", |_| "`local` for a small model that is downloaded and needs no key, ");
        format!(
            "give --agent one of: {named}a coding CLI ({clis}), PROVIDER:MODEL ({providers}), {local}`acp:COMMAND`, \
             or `cmd:COMMAND`"
        )
    }

    pub(crate) fn missing_program(&self, agent: &str, program: &str, hint: &str) -> Error {
        if program.contains('/') && self.dir.join(program).is_file() {
            Error::new(
                format!("the agent `{agent}` needs `{program}`, which is not executable"),
                "run `chmod +x` on it",
            )
        } else {
            Error::new(format!("the agent `{agent}` needs the program `{program}`, which was not found"), hint)
        }
    }
}
