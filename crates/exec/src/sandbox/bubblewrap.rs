//! A layout as arguments for `bwrap`.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::fd::OwnedFd;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::kernel::{KEPT_CAPABILITIES, is_admin};
use super::layout::{Access, Layout, resolve};
use super::network::Namespace;
use crate::Error;
use crate::process::Invocation;

/// What ordinary programs need from `/run`, by way of links that lead there.
const SYSTEM_PATHS: [&str; 4] = ["/etc/resolv.conf", "/run/current-system", "/run/opengl-driver", "/run/nscd"];

/// Also returns a Landlock ruleset to start `bwrap` under, where there is one.
pub fn wrap(
    mut layout: Layout,
    namespace: Option<&Namespace>,
    invocation: &mut Invocation,
) -> Result<Option<OwnedFd>, Error> {
    let program = find(&layout, invocation)?;
    let links = reveal(&mut layout, invocation);
    for path in layout.pins() {
        layout.rules.insert(path, Access::Write);
    }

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
    if let Some([info, hold]) = namespace.map(Namespace::child_ends) {
        add("--unshare-net", &[]);
        add("--info-fd", &[&info.to_string()]);
        add("--block-fd", &[&hold.to_string()]);
    }
    let root = layout.rules.remove(Path::new("/"));
    add(if root == Some(Access::Write) { "--bind" } else { "--ro-bind" }, &[&"/", &"/"]);
    add("--dev", &[&"/dev"]);
    add("--proc", &[&"/proc"]);
    let mut sealed = Vec::new();
    for (path, access) in &layout.rules {
        let around = path.parent().map_or(Access::Read, |parent| layout.access(parent));
        match access {
            Access::Write if path.starts_with("/dev") => add("--dev-bind-try", &[path, path]),
            Access::Write => add("--bind-try", &[path, path]),
            Access::Connect if around == Access::Write => {}
            Access::Read | Access::Connect => add("--ro-bind-try", &[path, path]),
            Access::Private => add("--perms", &[&"1777", &"--tmpfs", path]),
            Access::Hide if matches!(around, Access::Hide | Access::Private) => {}
            Access::Hide if path.is_dir() => {
                add("--tmpfs", &[path]);
                sealed.push(path);
            }
            // This mount forbids devices, so opening the file fails instead of giving nothing.
            Access::Hide => add("--ro-bind", &[&"/dev/null", path]),
        }
    }
    links.iter().for_each(|(link, target)| add("--symlink", &[target, link]));
    // These folders are made read-only last, because the mount points inside them had to be created first.
    sealed.into_iter().for_each(|path| add("--remount-ro", &[path]));
    add("--chdir", &[&layout.dir]);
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

/// Shows, read-only, the parts of the real `/tmp` and `/run` that the job is plainly meant to use.
/// Returns the links there that must be made again, with their targets.
fn reveal(layout: &mut Layout, invocation: &Invocation) -> BTreeMap<PathBuf, PathBuf> {
    let texts = invocation.argv.iter().map(OsString::as_os_str).chain(invocation.env.iter().map(|(_, value)| value));
    let mut wanted: Vec<PathBuf> = texts.filter_map(OsStr::to_str).flat_map(named_in_tmp).collect();
    wanted.extend(invocation.env.search_path().chain(invocation.env.home()).filter(|path| path.is_absolute()));
    wanted.extend([invocation.path.clone(), invocation.dir.clone()].into_iter().chain(SYSTEM_PATHS.map(PathBuf::from)));
    wanted.retain(|path| !path.metadata().is_ok_and(|file| file.file_type().is_socket()));
    let is_masked = |layout: &Layout, path: &Path| {
        layout.rule(path).is_some_and(|(at, access)| access == Access::Private && at != path)
    };
    for path in wanted.iter().map(|path| resolve(path)) {
        // A script's neighbours come with it: all of /tmp/x for /tmp/x/bin/agent.sh.
        let path = if path.starts_with("/tmp") { path.components().take(3).collect() } else { path };
        if is_masked(layout, &path) && path.exists() {
            layout.rules.insert(path, Access::Read);
        }
    }
    let steps = wanted.iter().flat_map(|path| path.ancestors()).filter(|step| is_masked(layout, step));
    let links = steps.filter(|step| step.is_symlink() && step.parent().is_some_and(|up| resolve(up) == up));
    links.map(|link| (link.to_owned(), resolve(link))).collect()
}

/// The paths under `/tmp` in a command or a value, except those that output is sent to.
fn named_in_tmp(text: &str) -> impl Iterator<Item = PathBuf> {
    text.match_indices("/tmp/").filter_map(move |(at, _)| {
        let (before, rest) = text.split_at(at);
        let is_inner = before.ends_with(|c: char| c.is_alphanumeric() || "._-".contains(c));
        let is_output = before.trim_end_matches([' ', '"', '\'']).ends_with('>');
        let ends_path = |c: char| c.is_whitespace() || "\"'`:;,|&<>()".contains(c);
        // The first part of a path may hold spaces, if it is quoted or stands alone.
        let whole = before
            .chars()
            .last()
            .filter(|c| "\"'".contains(*c))
            .map_or(Some(rest), |quote| rest.split(quote).next())?;
        let path = if Path::new(whole).exists() { whole } else { rest.split(ends_path).next()? };
        (!is_inner && !is_output && !path.contains("/..")).then(|| path.into())
    })
}
