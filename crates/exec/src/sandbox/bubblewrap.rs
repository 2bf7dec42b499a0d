//! A job's namespaces, made by `bwrap`. It is slower than Ralph, but some systems allow no other program to make them.

use std::ffi::{OsStr, OsString};
use std::os::fd::{OwnedFd, RawFd};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::kernel::{KEPT_CAPABILITIES, is_admin};
use super::layout::{Access, Layout, resolve};
use super::mounts::{Mount, Mounts};
use crate::Error;
use crate::process::Invocation;

/// With `network`, its two pipes, the job gets a network of its own. Returns a Landlock ruleset to start `bwrap` under,
/// where there is one.
pub fn wrap(
    layout: Layout,
    network: Option<[RawFd; 2]>,
    invocation: &mut Invocation,
) -> Result<Option<OwnedFd>, Error> {
    let program = find(&layout, invocation)?;
    let mounts = Mounts::new(layout, invocation);

    let mut args: Vec<OsString> = Vec::new();
    let mut add = |option: &str, values: &[&dyn AsRef<OsStr>]| {
        args.push(option.into());
        args.extend(values.iter().map(|value| value.as_ref().to_owned()));
    };
    for option in ["--die-with-parent", "--new-session", "--unshare-pid", "--unshare-ipc"] {
        add(option, &[]);
    }
    add("--cap-drop", &[&"ALL"]);
    if is_admin() {
        // In a user namespace, root could not touch a checkout that another user owns.
        KEPT_CAPABILITIES.iter().for_each(|(name, _)| add("--cap-add", &[name]));
    } else {
        add("--unshare-user", &[]);
    }
    if let Some([info, hold]) = network {
        add("--unshare-net", &[]);
        add("--info-fd", &[&info.to_string()]);
        add("--block-fd", &[&hold.to_string()]);
    }
    add(if mounts.is_root_writable { "--bind" } else { "--ro-bind" }, &[&"/", &"/"]);
    add("--dev", &[&"/dev"]);
    add("--proc", &[&"/proc"]);
    for (path, mount) in &mounts.list {
        match mount {
            Mount::Writable => add("--bind-try", &[path, path]),
            Mount::Devices => add("--dev-bind-try", &[path, path]),
            Mount::ReadOnly => add("--ro-bind-try", &[path, path]),
            Mount::Private => add("--perms", &[&"1777", &"--tmpfs", path]),
            Mount::Empty => add("--tmpfs", &[path]),
            Mount::Unreadable => add("--ro-bind", &[&"/dev/null", path]),
            Mount::LinkTo(target) => add("--symlink", &[target, path]),
            Mount::Seal => add("--remount-ro", &[path]),
        }
    }
    add("--chdir", &[&mounts.dir]);
    add("--", &[]);

    // Landlock would strip a setuid `bwrap` of the rights that it depends on.
    let is_setuid = program.metadata().is_ok_and(|file| file.permissions().mode() & 0o4000 != 0);
    invocation.wrap(program, args);
    Ok(if is_setuid { None } else { super::landlock::abstract_sockets_only() })
}

/// `bwrap` runs unconfined, so it must not come from a folder that a job can write, such as `node_modules/.bin`.
fn find(layout: &Layout, invocation: &Invocation) -> Result<PathBuf, Error> {
    let mut found =
        invocation.env.search_path().filter(|folder| folder.is_absolute()).map(|folder| folder.join("bwrap"));
    let is_trusted = |path: &Path| path.starts_with("/usr") || layout.access(path) != Access::Write;
    let trusted = found.find(|path| path.is_file() && is_trusted(&resolve(path)));
    trusted.ok_or_else(|| Error::Sandbox("bwrap is not on PATH".into()))
}
