//! Turning the sandbox settings into a sandbox, and saying what it cannot do.

use crate::{
    Error, Result,
    git::{GUARDED_FOLDERS, Repo},
    model::{SandboxMode, SandboxSettings},
};
use ralph_agent::Rules;
use ralph_exec::{Backend, Env, Policy, Sandbox};

#[derive(Default)]
pub(crate) struct Confinement {
    pub sandbox: Option<Sandbox>,
    pub warnings: Vec<String>,
    name: String,
}

impl Confinement {
    /// `policy` holds what the kind of loop needs, before the user's flags and rules.
    pub fn new(settings: &SandboxSettings, mut policy: Policy, rules: &Rules, env: &Env) -> Result<Self> {
        let (found, shortfall) = match settings.mode {
            SandboxMode::Off => (None, None),
            _ => Backend::choose(env).map_or_else(|why| (None, Some(why)), |(backend, why)| (Some(backend), why)),
        };
        if !settings.allow_domain.is_empty() && !found.is_some_and(Backend::confines_network) {
            let remedy = shortfall.unwrap_or_else(|| "Leave --sandbox on.".to_owned());
            return Err(Error::new(
                "--allow-domain needs a sandbox that can confine the network",
                format!("{remedy} Or drop --allow-domain."),
            ));
        }
        let backend = match (found, &shortfall) {
            (Some(backend), _) => backend,
            (None, Some(why)) if settings.mode == SandboxMode::Required => {
                return Err(Error::new(
                    format!("--sandbox required, but there is no sandbox here: {why}"),
                    "Mend that, or accept the risk with --sandbox off.",
                ));
            }
            (None, why) => {
                let exposed =
                    why.iter().map(|why| format!("NO SANDBOX: the agent can read and write all that you can. {why}"));
                return Ok(Self { warnings: exposed.collect(), ..Self::default() });
            }
        };
        policy.write.extend(settings.allow_write.iter().cloned());
        policy.sockets.extend(settings.allow_socket.iter().cloned());
        policy.pass_env.extend(settings.pass_env.iter().cloned());
        policy.allow_domains.extend(settings.allow_domain.iter().cloned());
        rules.narrow(&mut policy);
        let shortfall = shortfall.map(|why| format!("The sandbox is {backend}, since {why}"));
        let warnings = shortfall.into_iter().chain(backend.gaps(&policy)).collect();
        Ok(Self { sandbox: Some(Sandbox::new(backend, policy)?), warnings, name: backend.name(env) })
    }

    /// For the banner.
    pub fn describe(&self) -> String {
        match self.sandbox.as_ref().map(|sandbox| &sandbox.policy().allow_domains[..]) {
            None => "off".to_owned(),
            Some([]) => format!("{}, network open", self.name),
            Some(domains) => format!("{}, network confined to {}", self.name, crate::text::some_of(domains)),
        }
    }
}

/// Agents commit, so git's folder is theirs to write, but for its config, its hooks and Ralph's journal.
pub(crate) fn policy_for(repo: &Repo, in_worktree: bool) -> Policy {
    let common = &repo.common_dir;
    let apart = in_worktree || !common.starts_with(&repo.root);
    let guarded = GUARDED_FOLDERS.map(|name| common.join(name));
    for folder in &guarded {
        // Only what exists can be made read-only. Where Ralph cannot make it, neither can the agent.
        std::fs::create_dir(folder).ok();
    }
    Policy {
        write: Vec::from_iter(apart.then(|| common.clone())),
        read_only: guarded.into_iter().chain([common.join("config")]).collect(),
        hide: vec![crate::journal::Store::of(repo).dir().to_owned()],
        ..Policy::default()
    }
}
