//! The Linux calls behind the sandbox. All are safe after `fork`.

use std::io;
use std::os::fd::RawFd;

use nix::errno::Errno;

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

/// Drops capabilities. `restrict_self` keeps a later `exec` from regaining them.
pub fn drop_capabilities() -> io::Result<()> {
    let kept = KEPT_CAPABILITIES.iter().fold(0, |mask, (_, number)| mask | 1 << number);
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
