//! Confining a job's writes, reads, sockets, variables and network.
//!
//! [`layout`] decides what each path allows, once for all back ends; each back end only translates it.

mod backend;
#[cfg(target_os = "linux")]
mod bubblewrap;
mod denials;
mod entry;
mod environment;
mod job_sandbox;
#[cfg(target_os = "linux")]
mod kernel;
mod known;
#[cfg(target_os = "linux")]
mod landlock;
mod layout;
#[cfg(target_os = "linux")]
mod mounter;
#[cfg(target_os = "linux")]
mod mounts;
#[cfg(target_os = "linux")]
mod namespaces;
mod network;
mod seatbelt;
mod toolchains;

use std::path::PathBuf;
use std::sync::Arc;

pub use backend::Backend;
pub use denials::Denial;
pub(crate) use entry::{Entry, Family};
pub(crate) use job_sandbox::{JobSandbox, SCRATCH_PREFIX};

use crate::{Error, Place};
use backend::Maker;
use network::{Filter, Refusals};
use toolchains::Toolchains;

/// What one program needs beyond the common [`Policy`].
#[derive(Debug, Clone, Default)]
pub struct Needs {
    /// The program's own state, such as `~/.claude`: readable and writable, and made if it is missing.
    pub write: Vec<PathBuf>,
    /// Secret variables that it may see. A name may end in `*`.
    pub env: Vec<String>,
    /// Its API's hosts (`HOST` or `HOST:PORT`), allowed when the network is confined.
    pub domains: Vec<String>,
}

/// What every job may do. A relative path is taken from the job's folder, and `~` is its HOME.
#[derive(Debug, Clone, Default)]
pub struct Policy {
    /// Beyond the job's folder, a private temporary folder and the toolchains' caches. Made if missing.
    pub write: Vec<PathBuf>,
    /// Kept read-only even inside a writable folder, where the back end can. One that does not exist is skipped.
    pub read_only: Vec<PathBuf>,
    /// Unreadable, beyond the usual credentials. A writable path inside one stays reachable.
    pub hide: Vec<PathBuf>,
    /// Unix sockets outside the writable folders that may be connected to.
    pub sockets: Vec<PathBuf>,
    /// Secret variables that every job may see. A name may end in `*`.
    pub pass_env: Vec<String>,
    /// When not empty, the network is confined to these: `HOST` (with its subdomains) or `*.HOST`, and maybe `:PORT`.
    pub allow_domains: Vec<String>,
    /// Refused even when allowed.
    pub deny_domains: Vec<String>,
}

impl Policy {
    fn limits_network(&self) -> bool {
        !self.allow_domains.is_empty() || !self.deny_domains.is_empty()
    }
}

/// A back end with a policy. Cheap to clone.
#[derive(Debug, Clone)]
pub struct Sandbox(Arc<Shared>);

#[derive(Debug, Clone)]
struct Shared {
    backend: Backend,
    /// Only a probe sets this. Otherwise [`Maker::choose`] decides for each job.
    maker: Option<Maker>,
    policy: Policy,
    /// Paths that can be read even where the folder around them is hidden or private.
    readable: Vec<PathBuf>,
    /// Present when the network is confined.
    filter: Option<Filter>,
    refusals: Arc<Refusals>,
    toolchains: Arc<Toolchains>,
}

impl Sandbox {
    /// Fails on a domain that cannot be understood. See [`Backend::gaps`] for what will not be enforced.
    pub fn new(backend: Backend, policy: Policy) -> Result<Self, Error> {
        let filter = Filter::new(&policy.allow_domains, &policy.deny_domains).map_err(Error::Sandbox)?;
        let filter = (policy.limits_network() && backend.confines_network()).then_some(filter);
        let (readable, refusals, toolchains) = Default::default();
        Ok(Self(Arc::new(Shared { backend, maker: None, policy, readable, filter, refusals, toolchains })))
    }

    /// The same sandbox, in which one more socket, or a folder of them, can be reached.
    pub fn with_socket(mut self, path: PathBuf) -> Self {
        Arc::make_mut(&mut self.0).policy.sockets.push(path);
        self
    }

    /// The same sandbox, in which one more path can be written.
    pub fn with_writable(mut self, path: PathBuf) -> Self {
        Arc::make_mut(&mut self.0).policy.write.push(path);
        self
    }

    /// The same sandbox, in which one more path cannot be written.
    pub fn with_read_only(mut self, path: PathBuf) -> Self {
        Arc::make_mut(&mut self.0).policy.read_only.push(path);
        self
    }

    /// The same sandbox, in which more paths cannot be read.
    pub fn with_hidden(mut self, paths: impl IntoIterator<Item = PathBuf>) -> Self {
        Arc::make_mut(&mut self.0).policy.hide.extend(paths);
        self
    }

    /// The same sandbox, in which more paths can be read although a folder around them cannot.
    pub fn with_readable(mut self, paths: impl IntoIterator<Item = PathBuf>) -> Self {
        Arc::make_mut(&mut self.0).readable.extend(paths);
        self
    }

    /// What enforces it.
    pub fn backend(&self) -> Backend {
        self.0.backend
    }

    /// What it enforces.
    pub fn policy(&self) -> &Policy {
        &self.0.policy
    }

    /// What the proxy refused to jobs in this place's folder since this was last asked, and what `output` shows to
    /// have been denied.
    pub fn denials(&self, output: &str, place: &Place) -> Vec<Denial> {
        denials::find(self, output, place)
    }
}
