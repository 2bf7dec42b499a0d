//! Opening the proxy's ports inside a job's empty network namespace.
//!
//! A socket belongs for life to the namespace in which it was made. So a short-lived child steps in, makes the
//! listeners and leaves them to Ralph, whose own connections start outside. No bridge has to run in the sandbox.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::net::{Ipv4Addr, Ipv6Addr, TcpListener};
use std::os::fd::{AsRawFd, OwnedFd, RawFd};

use nix::errno::Errno;
use nix::fcntl::{OFlag, open};
use nix::sched::CloneFlags;
use nix::sys::socket::{AddressFamily, SockFlag, SockType, socket};
use nix::sys::stat::Mode;
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::Pid;

use super::{NetworkAccess, Proxy, listening_ports};
use crate::sandbox::kernel;

/// The proxy's port. No well-known server uses it, and it is below the ports that the kernel hands out.
const PROXY_PORT: u16 = 29128;

/// The network of one job, before it exists.
pub struct Network {
    pub proxy_port: u16,
    forwarded: BTreeSet<u16>,
    access: NetworkAccess,
}

impl Network {
    pub fn new(access: NetworkAccess) -> Self {
        let ports =
            access.filter.loopback_ports().flat_map(|port| port.map_or_else(listening_ports, |port| [port].into()));
        let forwarded: BTreeSet<_> = ports.collect();
        let proxy_port = (PROXY_PORT..u16::MAX).find(|port| !forwarded.contains(port)).unwrap_or(PROXY_PORT);
        Self { proxy_port, forwarded, access }
    }

    /// Returns a new namespace for the job to join, and its proxy.
    pub fn make(self) -> io::Result<(OwnedFd, Proxy)> {
        let network = slot()?;
        let proxy = self.serve(|| {
            kernel::unshare(CloneFlags::CLONE_NEWNET)?;
            raise_loopback()?;
            fill(&network, open(c"/proc/self/ns/net", OFlag::O_CLOEXEC, Mode::empty())?)
        })?;
        Ok((network, proxy))
    }

    /// Starts the proxy on ports of the namespace that a child is in after `step_in`.
    fn serve(self, step_in: impl FnOnce() -> io::Result<()>) -> io::Result<Proxy> {
        let ports = std::iter::once(self.proxy_port).chain(self.forwarded);
        let slots = ports.map(|port| Ok((port, slot()?))).collect::<io::Result<Vec<_>>>()?;
        in_child(|| {
            step_in()?;
            for (port, slot) in &slots {
                // Loopback may not be up yet, and is the only interface there will be.
                let listener = TcpListener::bind((Ipv6Addr::UNSPECIFIED, *port));
                fill(slot, listener.or_else(|_| TcpListener::bind((Ipv4Addr::UNSPECIFIED, *port)))?)?;
            }
            Ok(())
        })?;
        Proxy::start(self.access, slots.into_iter().map(|(_, listener)| listener.into()).collect())
    }
}

/// A network that `bwrap` is about to make.
pub struct AwaitedNetwork {
    network: Network,
    /// The pipe on which `bwrap` names the sandbox's first process.
    info: (PipeReader, PipeWriter),
    /// The pipe on which `bwrap` waits before it runs the program.
    hold: (PipeReader, PipeWriter),
}

impl AwaitedNetwork {
    pub fn new(network: Network) -> io::Result<Self> {
        Ok(Self { network, info: io::pipe()?, hold: io::pipe()? })
    }

    /// For `--info-fd` and `--block-fd`.
    pub fn child_ends(&self) -> [RawFd; 2] {
        [self.info.1.as_raw_fd(), self.hold.0.as_raw_fd()]
    }

    /// Starts the proxy, then lets the program run. There is none if `bwrap` has failed, as its output will say.
    pub fn connect(self) -> io::Result<Option<Proxy>> {
        let Self { network, info: (mut info, child_end), mut hold } = self;
        drop(child_end);
        let mut json = String::new();
        info.read_to_string(&mut json)?;
        let pid = json.split_once("\"child-pid\":").and_then(|(_, rest)| rest.split([',', '}']).next());
        let Some(Ok(made)) = pid.map(|pid| File::open(format!("/proc/{}/ns/net", pid.trim())).map(OwnedFd::from))
        else {
            return Ok(None);
        };
        let proxy = network.serve(|| kernel::join_network(&made))?;
        hold.1.write_all(&[0])?;
        Ok(Some(proxy))
    }
}

/// A descriptor of this process that the child, which shares them all, is to [`fill`].
fn slot() -> io::Result<OwnedFd> {
    File::open("/dev/null").map(OwnedFd::from)
}

fn fill(slot: &OwnedFd, content: impl AsRawFd) -> io::Result<()> {
    // SAFETY: the call takes no pointers, and the slot keeps its owner.
    Errno::result(unsafe { libc::dup3(content.as_raw_fd(), slot.as_raw_fd(), libc::O_CLOEXEC) })?;
    Ok(())
}

fn raise_loopback() -> io::Result<()> {
    let socket = socket(AddressFamily::Inet, SockType::Datagram, SockFlag::SOCK_CLOEXEC, None)?;
    // SAFETY: all zeroes are a valid request, and the call only reads it.
    unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&b"lo".map(|byte| byte as libc::c_char));
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        Errno::result(libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request))?;
    }
    Ok(())
}

/// Runs `work`, which must not allocate, in a process that shares this one's descriptors. A thread would not do, since
/// it cannot enter a user namespace.
fn in_child(work: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    // Blocked signals keep Ralph's handlers out of it.
    // SAFETY: with no new stack this is `fork`. The child allocates nothing, and leaves by `_exit`.
    let child = unsafe {
        let mask = nix::sys::signal::SigSet::all().thread_swap_mask(nix::sys::signal::SigmaskHow::SIG_SETMASK)?;
        let pid = libc::syscall(
            libc::SYS_clone,
            (libc::CLONE_FILES | libc::SIGCHLD) as usize,
            0usize,
            0usize,
            0usize,
            0usize,
        );
        if pid == 0 {
            libc::_exit(work().err().map_or(0, |error| error.raw_os_error().unwrap_or(libc::EINVAL)));
        }
        let status = Errno::result(pid).and_then(|pid| waitpid(Pid::from_raw(pid as i32), None));
        mask.thread_set_mask()?;
        status?
    };
    match child {
        WaitStatus::Exited(_, 0) => Ok(()),
        WaitStatus::Exited(_, error) => Err(io::Error::from_raw_os_error(error)),
        _ => Err(io::ErrorKind::Interrupted.into()),
    }
}
