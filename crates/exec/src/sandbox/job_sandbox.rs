//! One job's confinement, from before it starts until after it has ended.

use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::TempDir;

use super::layout::{Access, Layout, expand, resolve};
use super::network::{self, NetworkAccess, Proxy};
use super::{Backend, Sandbox, environment, known, seatbelt};
use crate::process::Invocation;
use crate::{Env, Error, Job};

/// A job's temporary folder is named by this and the job's tag.
pub const SCRATCH_PREFIX: &str = "ralph-";

#[derive(Default)]
pub struct JobSandbox {
    scratch: Option<TempDir>,
    ruleset: Option<OwnedFd>,
    backend: Option<Backend>,
    #[cfg(target_os = "linux")]
    namespace: Option<(network::Namespace, NetworkAccess)>,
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
        let mut job_sandbox = Self { backend: Some(backend), ..Self::default() };
        environment::scrub(&mut invocation.env, policy, &job.needs);
        job_sandbox
            .furnish(&mut layout, &mut invocation.env, tag)
            .map_err(Error::io("make a temporary folder; check TMPDIR"))?;
        let access = NetworkAccess::new(sandbox, job)?;
        match backend {
            #[cfg(target_os = "linux")]
            Backend::Bubblewrap => {
                if let Some(access) = access {
                    let namespace = network::Namespace::new(&access).map_err(Error::io("make pipes"))?;
                    network::point_at_proxy(&mut invocation.env, namespace.proxy_port);
                    job_sandbox.namespace = Some((namespace, access));
                }
                let namespace = job_sandbox.namespace.as_ref().map(|(namespace, _)| namespace);
                job_sandbox.ruleset = super::bubblewrap::wrap(layout, namespace, invocation)?;
            }
            #[cfg(target_os = "linux")]
            Backend::Landlock => job_sandbox.ruleset = Some(super::landlock::ruleset(layout).map_err(Error::Sandbox)?),
            Backend::Seatbelt if cfg!(target_os = "macos") => {
                if let Some(access) = access {
                    let (proxy, port) = Proxy::on_loopback(access).map_err(Error::io("start the proxy"))?;
                    network::point_at_proxy(&mut invocation.env, port);
                    job_sandbox.proxy = Some(proxy);
                }
                seatbelt::wrap(layout, job_sandbox.proxy.is_some(), &job.place.env, invocation);
            }
            _ => return Err(Error::Sandbox(format!("{backend} does not exist on this system"))),
        }
        Ok(job_sandbox)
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

    pub fn entry(&self) -> Entry {
        #[cfg(target_os = "linux")]
        let inherit = self.namespace.as_ref().map(|(namespace, _)| namespace.child_ends());
        #[cfg(not(target_os = "linux"))]
        let inherit = None;
        Entry { backend: self.backend, ruleset: self.ruleset.as_ref().map(AsRawFd::as_raw_fd), inherit }
    }

    /// Finishes what can only be done once the job's first process exists.
    pub fn started(&mut self) -> Result<(), Error> {
        #[cfg(target_os = "linux")]
        if let Some((namespace, access)) = self.namespace.take() {
            self.proxy = namespace.connect(access).map_err(Error::io("connect the sandbox to its proxy"))?;
        }
        Ok(())
    }
}

/// What the job's first process must do before it executes the program.
#[derive(Clone, Copy)]
pub struct Entry {
    backend: Option<Backend>,
    ruleset: Option<RawFd>,
    inherit: Option<[RawFd; 2]>,
}

impl Entry {
    /// Whether the first process stays, as the parent of the real program.
    pub fn is_wrapped(self) -> bool {
        self.backend == Some(Backend::Bubblewrap)
    }

    /// Whether the keeper may enter too. Bubblewrap does the confining itself, and hides the keeper from the job.
    #[cfg(target_os = "linux")]
    pub fn suits_the_keeper(self) -> bool {
        self.backend.is_none() || self.is_wrapped()
    }

    /// Safe after `fork`.
    pub fn enter(self) -> io::Result<()> {
        for fd in self.inherit.into_iter().flatten() {
            // SAFETY: this only clears close-on-exec.
            nix::errno::Errno::result(unsafe { libc::fcntl(fd, libc::F_SETFD, 0) })?;
        }
        match self.ruleset {
            #[cfg(target_os = "linux")]
            Some(ruleset) => {
                if !self.is_wrapped() {
                    super::kernel::drop_capabilities()?;
                }
                super::kernel::restrict_self(ruleset)
            }
            _ => Ok(()),
        }
    }
}
