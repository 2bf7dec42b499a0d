//! Opening the proxy's ports inside bubblewrap's empty network namespace.
//!
//! A socket belongs for life to the namespace in which it was made. So a short-lived child steps in, makes the
//! listeners and leaves them to Ralph, whose own connections start outside. No bridge has to run in the sandbox.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::net::{Ipv4Addr, Ipv6Addr, TcpListener};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};

use nix::errno::Errno;
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::Pid;

use super::{NetworkAccess, Proxy, listening_ports};
use crate::sandbox::kernel::is_admin;

/// The proxy's port. No well-known server uses it, and it is below the ports that the kernel hands out.
const PROXY_PORT: u16 = 29128;

pub struct Namespace {
    pub proxy_port: u16,
    forwarded: BTreeSet<u16>,
    /// The pipe on which `bwrap` names the sandbox's first process.
    info: (PipeReader, PipeWriter),
    /// The pipe on which `bwrap` waits before it runs the program.
    hold: (PipeReader, PipeWriter),
}

impl Namespace {
    pub fn new(access: &NetworkAccess) -> io::Result<Self> {
        let ports =
            access.filter.loopback_ports().flat_map(|port| port.map_or_else(listening_ports, |port| [port].into()));
        let forwarded: BTreeSet<_> = ports.collect();
        let proxy_port = (PROXY_PORT..u16::MAX).find(|port| !forwarded.contains(port)).unwrap_or(PROXY_PORT);
        Ok(Self { proxy_port, forwarded, info: io::pipe()?, hold: io::pipe()? })
    }

    /// For `--info-fd` and `--block-fd`.
    pub fn child_ends(&self) -> [RawFd; 2] {
        [self.info.1.as_raw_fd(), self.hold.0.as_raw_fd()]
    }

    /// Starts the proxy, then lets the program run. There is none if `bwrap` has failed, as its output will say.
    pub fn connect(self, access: NetworkAccess) -> io::Result<Option<Proxy>> {
        let Self { proxy_port, forwarded, info: (mut info, child_end), mut hold } = self;
        drop(child_end);
        let mut json = String::new();
        info.read_to_string(&mut json)?;
        let pid = json.split_once("\"child-pid\":").and_then(|(_, rest)| rest.split([',', '}']).next());
        let Some(Ok(network)) = pid.map(|pid| File::open(format!("/proc/{}/ns/net", pid.trim()))) else {
            return Ok(None);
        };
        let ports: Vec<_> = std::iter::once(proxy_port).chain(forwarded).collect();
        let proxy = Proxy::start(access, listen_in(&network, &ports)?)?;
        hold.1.write_all(&[0])?;
        Ok(Some(proxy))
    }
}

fn listen_in(network: &File, ports: &[u16]) -> io::Result<Vec<TcpListener>> {
    // The child shares this process's descriptors, and puts a listener in place of each of these.
    let slots = ports.iter().map(|_| network.try_clone().map(OwnedFd::from)).collect::<io::Result<Vec<_>>>()?;
    // SAFETY: the request returns a new descriptor that nothing else owns.
    let owner = unsafe { OwnedFd::from_raw_fd(Errno::result(libc::ioctl(network.as_raw_fd(), libc::NS_GET_USERNS))?) };
    let step_in = || -> io::Result<()> {
        // SAFETY: these calls take no pointers, and each slot stays owned by `slots`.
        unsafe {
            if !is_admin() {
                Errno::result(libc::setns(owner.as_raw_fd(), libc::CLONE_NEWUSER))?;
            }
            Errno::result(libc::setns(network.as_raw_fd(), libc::CLONE_NEWNET))?;
            for (&port, slot) in ports.iter().zip(&slots) {
                // Loopback may not be up yet, and is the only interface there will be.
                let listener = TcpListener::bind((Ipv6Addr::UNSPECIFIED, port));
                let listener = listener.or_else(|_| TcpListener::bind((Ipv4Addr::UNSPECIFIED, port)))?;
                Errno::result(libc::dup3(listener.as_raw_fd(), slot.as_raw_fd(), libc::O_CLOEXEC))?;
            }
        }
        Ok(())
    };
    // A thread cannot enter a user namespace, hence a process. Blocked signals keep Ralph's handlers out of it.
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
            libc::_exit(step_in().err().map_or(0, |error| error.raw_os_error().unwrap_or(libc::EINVAL)));
        }
        let status = Errno::result(pid).and_then(|pid| waitpid(Pid::from_raw(pid as i32), None));
        mask.thread_set_mask()?;
        status?
    };
    match child {
        WaitStatus::Exited(_, 0) => Ok(slots.into_iter().map(TcpListener::from).collect()),
        WaitStatus::Exited(_, error) => Err(io::Error::from_raw_os_error(error)),
        _ => Err(io::ErrorKind::Interrupted.into()),
    }
}
