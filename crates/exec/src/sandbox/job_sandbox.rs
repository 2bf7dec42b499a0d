//! One job's confinement, from before it starts until after it has ended.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use tempfile::TempDir;

use super::layout::{Access, Layout, expand, resolve};
use super::network::{self, NetworkAccess, Proxy};
use super::{Backend, Entry, Sandbox, environment, known, seatbelt};
use crate::process::Invocation;
use crate::{Env, Error, Job};

/// A job's temporary folder is named by this and the job's tag.
pub const SCRATCH_PREFIX: &str = "ralph-";

#[derive(Default)]
pub struct JobSandbox {
    pub entry: Arc<Entry>,
    scratch: Option<TempDir>,
    #[cfg(target_os = "linux")]
    awaited_network: Option<network::AwaitedNetwork>,
    proxy: Option<Proxy>,
}

impl JobSandbox {
    /// Rewrites `invocation` so that it runs confined.
    pub fn new(sandbox: &Sandbox, job: &Job, tag: &str, invocation: &mut Invocation) -> Result<Self, Error> {
        let (backend, policy) = (sandbox.backend(), sandbox.policy());
        Layout::prepare(sandbox, &job.needs, &job.place)?;
        let mut layout = Layout::new(backend, policy, &job.needs, &job.place);
        let mut readable = sandbox.0.readable.clone();
        readable.retain(|path| matches!(layout.access(&resolve(path)), Access::Hide | Access::Private));
        layout.add(readable, Access::Read);
        let mut job_sandbox = Self::default();
        environment::scrub(&mut invocation.env, policy, &job.needs);
        job_sandbox
            .furnish(&mut layout, &mut invocation.env, tag)
            .map_err(Error::io("make a temporary folder; check TMPDIR"))?;
        let access = NetworkAccess::new(sandbox, job)?;
        let entry = match backend {
            #[cfg(target_os = "linux")]
            Backend::Bubblewrap => {
                let network = access.map(network::Network::new);
                network.iter().for_each(|network| network::point_at_proxy(&mut invocation.env, network.proxy_port));
                match sandbox.0.maker.unwrap_or_else(|| super::Maker::choose(&job.place.env)) {
                    super::Maker::Ralph => job_sandbox.in_own_namespaces(layout, network, invocation)?,
                    super::Maker::Bwrap => job_sandbox.in_bwrap(layout, network, invocation)?,
                }
            }
            #[cfg(target_os = "linux")]
            Backend::Landlock => Entry::Landlock(super::landlock::ruleset(layout).map_err(Error::Sandbox)?),
            Backend::Seatbelt if cfg!(target_os = "macos") => {
                if let Some(access) = access {
                    let (proxy, port) = Proxy::on_loopback(access).map_err(Error::io("start the proxy"))?;
                    network::point_at_proxy(&mut invocation.env, port);
                    job_sandbox.proxy = Some(proxy);
                }
                seatbelt::wrap(layout, job_sandbox.proxy.is_some(), &job.place.env, invocation);
                Entry::Plain
            }
            _ => return Err(Error::Sandbox(format!("{backend} does not exist on this system"))),
        };
        Ok(Self { entry: Arc::new(entry), ..job_sandbox })
    }

    #[cfg(target_os = "linux")]
    fn in_own_namespaces(
        &mut self,
        layout: Layout,
        network: Option<network::Network>,
        invocation: &mut Invocation,
    ) -> Result<Entry, Error> {
        let made = network.map(network::Network::make).transpose();
        let (network, proxy) = made.map_err(Error::io("connect the sandbox to its proxy"))?.unzip();
        self.proxy = proxy;
        let mounts = super::mounts::Mounts::new(layout, invocation);
        // A link or a relative path may lead elsewhere inside.
        invocation.dir.clone_from(&mounts.dir);
        invocation.env.set("PWD", &mounts.dir);
        let namespaces = super::namespaces::Namespaces::new(mounts, network);
        namespaces.map(Entry::Namespaces).map_err(Error::io("prepare the sandbox"))
    }

    #[cfg(target_os = "linux")]
    fn in_bwrap(
        &mut self,
        layout: Layout,
        network: Option<network::Network>,
        invocation: &mut Invocation,
    ) -> Result<Entry, Error> {
        self.awaited_network =
            network.map(network::AwaitedNetwork::new).transpose().map_err(Error::io("make pipes"))?;
        let pipes = self.awaited_network.as_ref().map(network::AwaitedNetwork::child_ends);
        Ok(Entry::Bwrap { ruleset: super::bubblewrap::wrap(layout, pipes, invocation)?, pipes })
    }

    /// Gives the job its temporary folder, and copies of hidden settings without their credentials.
    fn furnish(&mut self, layout: &mut Layout, env: &mut Env, tag: &str) -> io::Result<()> {
        let mut copies = Vec::new();
        for (pattern, variable) in known::MIXED_SETTINGS {
            let hidden = expand(pattern, env).into_iter().find_map(|path| {
                let path = path.canonicalize().ok().filter(|path| layout.access(path) == Access::Hide)?;
                environment::without_credentials(&path)
            });
            copies.extend(variable.zip(hidden));
        }
        let has_own_tmp = layout.access(Path::new("/tmp")) == Access::Private;
        let mut tmp = PathBuf::from("/tmp");
        if !has_own_tmp || !copies.is_empty() {
            let parent = env.get_os("TMPDIR").map(Path::new).filter(|path| path.is_dir()).unwrap_or(&tmp);
            let (name, private) = (format!("{SCRATCH_PREFIX}{tag}"), fs::Permissions::from_mode(0o700));
            let scratch =
                tempfile::Builder::new().prefix(&name).rand_bytes(0).permissions(private).tempdir_in(parent)?;
            tmp = scratch.path().canonicalize()?;
            self.scratch = Some(scratch);
            layout.add([tmp.clone()], Access::Write);
        }
        for (variable, text) in copies {
            fs::write(tmp.join(variable), text)?;
            env.set(variable, tmp.join(variable));
        }
        for name in ["TMP", "TEMP"] {
            env.remove(name);
        }
        for (name, suffix) in known::TEMPORARY {
            env.set(name, [tmp.as_os_str(), suffix.as_ref()].join("".as_ref()));
        }
        Ok(())
    }

    /// The folder to remove should Ralph die before this is dropped.
    pub fn scratch(&self) -> Option<&Path> {
        self.scratch.as_ref().map(TempDir::path)
    }

    /// Finishes what can only be done once the job's first process exists.
    pub fn started(&mut self) -> Result<(), Error> {
        #[cfg(target_os = "linux")]
        if let Some(network) = self.awaited_network.take() {
            self.proxy = network.connect().map_err(Error::io("connect the sandbox to its proxy"))?;
        }
        Ok(())
    }
}
