//! Confining the network: the job can reach only a proxy, which asks the [`Filter`].

mod filter;
#[cfg(target_os = "linux")]
mod namespace;
mod proxy;
mod request;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

pub use filter::{Filter, Target, Verdict};
#[cfg(target_os = "linux")]
pub use namespace::{AwaitedNetwork, Network};
pub use proxy::Proxy;

use super::{Denial, Sandbox};
use crate::{Env, Error, Job};

const PROXY_VARIABLES: [&str; 6] = ["https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"];
/// The most refusals that are kept, so that a job that tries hosts without end cannot fill Ralph's memory.
const MOST_REFUSALS: usize = 200;

/// Sends a job's requests to the proxy, except those for loopback, where its own servers listen.
pub fn point_at_proxy(env: &mut Env, port: u16) {
    for name in PROXY_VARIABLES.into_iter().chain(["npm_config_proxy", "npm_config_https_proxy"]) {
        env.set(name, format!("http://127.0.0.1:{port}"));
    }
    for name in ["no_proxy", "NO_PROXY"] {
        env.set(name, "localhost,127.0.0.1,::1");
    }
    // Node's `fetch` ignores the proxy variables unless this one is set.
    env.set("NODE_USE_ENV_PROXY", "1");
}

/// Decides for one job's proxy.
pub struct NetworkAccess {
    filter: Filter,
    sandbox: Sandbox,
    dir: PathBuf,
    /// The user's own, which may name a proxy that every request must go on through.
    env: Env,
}

impl NetworkAccess {
    /// There is none while the network is open.
    pub fn new(sandbox: &Sandbox, job: &Job) -> Result<Option<Self>, Error> {
        let Some(filter) = &sandbox.0.filter else { return Ok(None) };
        let filter = filter.widened(&job.needs.domains).map_err(Error::Sandbox)?;
        Ok(Some(Self { filter, sandbox: sandbox.clone(), dir: job.place.dir.clone(), env: job.place.env.clone() }))
    }

    /// Records a refusal.
    fn refuse(&self, target: &Target, verdict: Verdict) -> Denial {
        let denial = denial(target, verdict);
        let mut refusals = self.sandbox.0.refusals.0.lock().unwrap_or_else(PoisonError::into_inner);
        if refusals.len() < MOST_REFUSALS {
            refusals.insert((self.dir.clone(), denial.clone()));
        }
        denial
    }
}

pub fn denial(target: &Target, verdict: Verdict) -> Denial {
    let flag = match verdict {
        // A rule that denies outranks every flag but this one.
        Verdict::Denied => "--sandbox off".to_owned(),
        _ if target.is_loopback() => format!("--allow-domain {}", super::denials::quote(&target.to_string())),
        _ => format!("--allow-domain {}", target.host),
    };
    Denial { what: format!("a connection to {target}"), flag }
}

/// What proxies refused, by the job's folder, so that jobs side by side are told apart.
#[derive(Debug, Default)]
pub struct Refusals(Mutex<BTreeSet<(PathBuf, Denial)>>);

impl Refusals {
    pub fn take(&self, dir: &Path) -> Vec<Denial> {
        let mut refusals = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        refusals.extract_if(.., |(place, _)| place == dir).map(|(_, denial)| denial).collect()
    }
}

/// The TCP ports on which this machine listens, as Linux lists them.
pub fn listening_ports() -> BTreeSet<u16> {
    let tables = ["/proc/net/tcp", "/proc/net/tcp6"].map(|path| std::fs::read_to_string(path).unwrap_or_default());
    let port = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, local, _, "0A", ..] => u16::from_str_radix(local.rsplit(':').next()?, 16).ok(),
        _ => None,
    };
    tables.iter().flat_map(|table| table.lines()).filter_map(port).collect()
}
