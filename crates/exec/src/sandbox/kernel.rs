//! The Linux calls behind the sandbox. All are safe after `fork`.

use std::ffi::CStr;
use std::io::{self, Cursor, Write};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};

use nix::errno::Errno;
use nix::fcntl::{OFlag, open};
use nix::sched::{self, CloneFlags};
use nix::sys::stat::Mode;
use nix::unistd;

/// What root keeps: enough to work in a checkout that another user owns, and to start a server as its own user.
/// None of them lifts a mount or a Landlock rule.
pub const KEPT_CAPABILITIES: [(&str, u32); 7] = [
    ("CAP_CHOWN", 0),
    ("CAP_DAC_OVERRIDE", 1),
    ("CAP_FOWNER", 3),
    ("CAP_KILL", 5),
    ("CAP_SETGID", 6),
    ("CAP_SETUID", 7),
    ("CAP_NET_BIND_SERVICE", 10),
];
const CAP_SYS_ADMIN: u32 = 21;
/// Version 3 of the interface, for the calling thread.
const HEADER: [u32; 2] = [0x2008_0522, 0];

/// Effective, permitted and inheritable capabilities, for numbers 0 to 31 and then 32 to 63.
type Capabilities = [[u32; 3]; 2];

fn capabilities() -> io::Result<Capabilities> {
    let (mut header, mut sets) = (HEADER, Capabilities::default());
    // SAFETY: both arrays have the layout that the kernel writes.
    Errno::result(unsafe { libc::syscall(libc::SYS_capget, &raw mut header, &raw mut sets) })?;
    Ok(sets)
}

/// Whether namespaces can be made without first making a user namespace.
pub fn is_admin() -> bool {
    capabilities().is_ok_and(|[[effective, ..], _]| effective >> CAP_SYS_ADMIN & 1 == 1)
}

/// Gives the calling process new namespaces. One that lacks the right gets a user namespace too, with the ids that it
/// had.
pub fn unshare(kinds: CloneFlags) -> io::Result<()> {
    if is_admin() {
        return Ok(sched::unshare(kinds)?);
    }
    let ids =
        [(c"/proc/self/uid_map", unistd::geteuid().as_raw()), (c"/proc/self/gid_map", unistd::getegid().as_raw())];
    let set = |file: &CStr, text: &[u8]| unistd::write(open(file, OFlag::O_WRONLY, Mode::empty())?, text).map(drop);
    sched::unshare(kinds | CloneFlags::CLONE_NEWUSER)?;
    set(c"/proc/self/setgroups", b"deny")?;
    for (file, id) in ids {
        let mut line = Cursor::new([0; 32]);
        write!(line, "{id} {id} 1")?;
        set(file, &line.get_ref()[..line.position() as usize])?;
    }
    Ok(())
}

/// Moves the calling process into a network namespace and, if it lacks the right, into the user namespace that owns it.
pub fn join_network(network: &OwnedFd) -> io::Result<()> {
    if !is_admin() {
        // SAFETY: the request returns a new descriptor that nothing else owns.
        let owner =
            unsafe { OwnedFd::from_raw_fd(Errno::result(libc::ioctl(network.as_raw_fd(), libc::NS_GET_USERNS))?) };
        sched::setns(owner, CloneFlags::CLONE_NEWUSER)?;
    }
    Ok(sched::setns(network, CloneFlags::CLONE_NEWNET)?)
}

/// Drops all other capabilities. With `no_new_privs` set, a later `exec` cannot regain them.
pub fn keep_capabilities(kept: &[(&str, u32)]) -> io::Result<()> {
    let kept = kept.iter().fold(0, |mask, (_, number)| mask | 1 << number);
    let (mut header, sets): (_, Capabilities) = (HEADER, [capabilities()?[0].map(|set| set & kept), [0; 3]]);
    // SAFETY: both arrays have the layout that the kernel reads.
    Errno::result(unsafe { libc::syscall(libc::SYS_capset, &raw mut header, &raw const sets) })?;
    Ok(())
}

/// Puts the calling process under a Landlock ruleset, for good.
pub fn restrict_self(ruleset: RawFd) -> io::Result<()> {
    nix::sys::prctl::set_no_new_privs()?;
    // SAFETY: the call takes no pointers.
    Errno::result(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset, 0) })?;
    Ok(())
}

/// 0 where there is no Landlock.
pub fn landlock_version() -> i32 {
    // SAFETY: with this flag the call reads nothing and only returns the version.
    unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, 1u32) }.max(0) as i32
}
