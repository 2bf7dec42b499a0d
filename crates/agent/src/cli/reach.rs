//! What an agent's program must reach from the sandbox: its state, its login and its API.

use super::{Dialect, command_line};
use crate::{
    classify::wording,
    providers::{self, PROVIDERS},
};
use ralph_exec::{Backend, Env, Job, Needs, Place};
use serde_json::Value;
use std::{fs, io, path::PathBuf};

/// The files in a CLI's state folders that say which provider it uses. Of a login, only the providers' names are used.
const SETTINGS: [&str; 6] =
    ["settings.json", "config.toml", "models.json", "opencode.json", "opencode.jsonc", "auth.json"];

wording!(BASE_URL = r#"base_?url"?\s*[:=]\s*["'](https?://[a-z0-9.-]+(?::[0-9]+)?)[/"']"#);

// A provider is named as the value of a setting, or has a table of its own.
wording!(PROVIDER = r#"(?:provider|model|selectedType)"?\s*[:=]\s*"([a-z0-9-]+)"# | r#""([a-z0-9-]+)"\s*:\s*\{"#);

/// This is worked out once, because the program can write the files that decide it.
#[derive(Default)]
pub struct Reach {
    /// What will pay, for [`crate::About`].
    pub credential: String,
    dialect: Option<&'static dyn Dialect>,
    needs: Needs,
    /// A cloud's credentials, which the sandbox hides from every other program.
    readable: Vec<PathBuf>,
    unset_env: Vec<String>,
    leave_keyring: Option<&'static str>,
}

impl Reach {
    /// `choice` is what the user wrote to choose a model or a provider.
    pub fn of_cli(dialect: &'static dyn Dialect, choice: &str, env: &Env, unset_env: &[String]) -> Self {
        let mut env = env.clone();
        unset_env.iter().for_each(|name| env.remove(name));
        let settings = read_settings(&dialect.needs(&env).write, &mut env);
        let providers = PROVIDER.captures_iter(&settings).filter_map(|found| found.get(1).or(found.get(2)));
        let named: Vec<&str> = choice.split([' ', '=']).chain(providers.map(|name| name.as_str())).collect();
        let is_named = |id: &str| {
            let rests = named.iter().filter_map(|name| name.strip_prefix(id));
            rests.into_iter().any(|rest| rest.is_empty() || rest.starts_with(['/', '-']))
        };
        let is_on = |name: &&str| env.get(name).is_some_and(|value| !["0", "false"].contains(&value));
        let chosen = dialect.keys().iter().copied().find(is_on);
        let mut reach = Self {
            credential: chosen.map_or_else(|| format!("{}'s own login", dialect.name()), String::from),
            dialect: Some(dialect),
            needs: dialect.needs(&env),
            readable: Vec::new(),
            unset_env: unset_env.to_vec(),
            leave_keyring: dialect.leave_keyring(&settings, &env).filter(|_| chosen.is_none()),
        };
        reach.needs.domains.extend(BASE_URL.captures_iter(&settings).map(|found| providers::host(&found[1])));
        if dialect.has_many_providers() {
            reach.add_providers(&env, is_named);
            reach.credential.extend(PROVIDERS.iter().filter_map(|it| Some(format!(" or {}", it.key_in(&env)?))));
        }
        let is_chosen = |variables: [&str; 2], providers: &[&str]| {
            chosen.is_some_and(|key| variables.contains(&key))
                || providers.iter().any(|id| dialect.has_many_providers() && is_named(id))
                || dialect.clouds().iter().any(|id| providers.contains(id) && named.contains(id))
        };
        if is_chosen(["CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_MANTLE"], &["amazon-bedrock"]) {
            reach.add_aws(&env);
        }
        if is_chosen(["CLAUDE_CODE_USE_VERTEX", "GOOGLE_GENAI_USE_VERTEXAI"], &["google-vertex", "vertex-ai"]) {
            reach.add_google(&env);
        }
        reach
    }

    /// For a command line that may call any provider. `dialect` is the CLI that it is known to start.
    pub fn of_command(dialect: Option<&'static dyn Dialect>, line: &str, env: &Env, unset_env: &[String]) -> Self {
        let mut reach = match dialect {
            Some(dialect) => Self::of_cli(dialect, line, env, unset_env),
            None => Self {
                credential: "whatever the command uses".into(),
                unset_env: unset_env.to_vec(),
                ..Self::default()
            },
        };
        reach.add_providers(env, |_| false);
        reach
    }

    fn add_providers(&mut self, env: &Env, is_named: impl Fn(&str) -> bool) {
        let Needs { env, domains, .. } = providers::needs(env, is_named);
        self.needs.env.extend(env);
        self.needs.domains.extend(domains);
    }

    /// The settings in `~/.aws` can name a program to run, so only the cached sessions may be written.
    fn add_aws(&mut self, env: &Env) {
        let region = env.get("AWS_REGION").or(env.get("AWS_DEFAULT_REGION")).unwrap_or("us-east-1");
        let services = ["bedrock-runtime", "bedrock", "sts", "oidc", "portal.sso"];
        self.needs.domains.extend(services.map(|service| format!("{service}.{region}.amazonaws.com")));
        self.needs.domains.push(format!("bedrock-mantle.{region}.api.aws"));
        self.needs.env.push("AWS_*".into());
        self.credential += ", with your AWS credentials";
        let folder = env.home().map(|home| home.join(".aws"));
        let sessions = folder.iter().flat_map(|aws| ["sso/cache", "cli/cache", "login/cache"].map(|it| aws.join(it)));
        self.needs.write.extend(sessions.filter(|sessions| sessions.exists()));
        self.readable.extend(folder);
    }

    fn add_google(&mut self, env: &Env) {
        let regions = ["CLOUD_ML_REGION", "GOOGLE_CLOUD_LOCATION", "VERTEX_LOCATION"].map(|name| env.get(name));
        let regions = regions.into_iter().flatten().chain(["us-east5", "us-central1"]);
        self.needs.domains.extend(regions.map(|region| format!("{region}-aiplatform.googleapis.com")));
        self.needs
            .domains
            .extend(command_line::words("aiplatform.googleapis.com oauth2.googleapis.com sts.googleapis.com"));
        self.needs.env.push("GOOGLE_APPLICATION_CREDENTIALS".into());
        self.credential += ", with your Google Cloud credentials";
        let gcloud = command_line::folder(env, "CLOUDSDK_CONFIG", ".config/gcloud");
        self.readable.extend(gcloud.map(|gcloud| gcloud.join("application_default_credentials.json")));
    }

    /// Gives the job its environment, and opens its sandbox this far.
    pub fn grant(&self, job: &mut Job) -> io::Result<()> {
        command_line::remove_nesting_markers(&mut job.place.env);
        self.unset_env.iter().for_each(|name| job.place.env.remove(name));
        job.needs = self.needs.clone();
        let Some(sandbox) = job.place.sandbox.take() else { return Ok(()) };
        job.place.sandbox = Some(sandbox.with_readable(self.readable.iter().cloned()));
        self.dialect.map_or(Ok(()), |dialect| dialect.enter_sandbox(job))
    }

    /// Linux's keyrings are behind the session bus, through which a program could leave any sandbox.
    pub fn warning(&self, place: &Place) -> Option<String> {
        let sandbox = place.sandbox.as_ref().filter(|sandbox| sandbox.backend() != Backend::Seatbelt)?;
        let has_bus = sandbox.policy().sockets.iter().any(|socket| socket.ends_with("bus"));
        let (name, remedy) = (self.dialect?.name(), self.leave_keyring.filter(|_| !has_bus)?);
        Some(format!("{name}'s login seems to be in the system's keyring, which the sandbox hides. {remedy}"))
    }
}

/// The text of a CLI's settings. The variables that they set, as Claude's can, go into `env`.
fn read_settings(state: &[PathBuf], env: &mut Env) -> String {
    let files = state.iter().flat_map(|folder| SETTINGS.map(|name| folder.join(name))).filter(|file| file.is_file());
    let mut texts: Vec<String> = files.filter_map(|file| fs::read_to_string(file).ok()).collect();
    for settings in texts.iter().filter_map(|text| serde_json::from_str::<Value>(text).ok()) {
        for (name, value) in settings["env"].as_object().into_iter().flatten() {
            env.set(name, value.as_str().map_or_else(|| value.to_string(), String::from));
        }
    }
    texts.extend(env.get("OPENCODE_CONFIG_CONTENT").map(String::from));
    texts.join("\n")
}
