//! A layout as the mounts that make it, whether Ralph or `bwrap` makes them.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use super::layout::{Access, Layout, resolve};
use crate::process::Invocation;

/// What ordinary programs need from `/run`, by way of links that lead there.
const SYSTEM_PATHS: [&str; 4] = ["/etc/resolv.conf", "/run/current-system", "/run/opengl-driver", "/run/nscd"];
/// Root needs no capability to change the kernel's settings through these.
const KERNEL_SETTINGS: [&str; 4] = ["/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus"];

/// What goes over the machine's own files, once they have a new `/dev` and `/proc`.
pub struct Mounts {
    pub is_root_writable: bool,
    pub list: Vec<(PathBuf, Mount)>,
    /// The job's folder.
    pub dir: PathBuf,
}

pub enum Mount {
    /// What the machine has at this path, if anything.
    Writable,
    /// The same, with its devices usable.
    Devices,
    ReadOnly,
    /// An empty folder in which anyone may write.
    Private,
    /// An empty folder that is sealed later.
    Empty,
    /// A device on a mount that forbids devices, so that opening the file fails instead of giving nothing.
    Unreadable,
    LinkTo(PathBuf),
    /// Makes the mount that is there read-only.
    Seal,
}

impl Mounts {
    pub fn new(mut layout: Layout, invocation: &Invocation) -> Self {
        let links = reveal(&mut layout, invocation);
        for path in layout.pins() {
            layout.rules.insert(path, Access::Write);
        }
        let is_root_writable = layout.rules.remove(Path::new("/")) == Some(Access::Write);
        let (mut list, mut seals) = (Vec::new(), Vec::new());
        if nix::unistd::geteuid().is_root() {
            list.extend(KERNEL_SETTINGS.map(|path| (path.into(), Mount::ReadOnly)));
        }
        for (path, access) in &layout.rules {
            let around = path.parent().map_or(Access::Read, |parent| layout.access(parent));
            let mount = match access {
                Access::Write if path.starts_with("/dev") => Mount::Devices,
                Access::Write => Mount::Writable,
                Access::Connect if around == Access::Write => continue,
                Access::Read | Access::Connect => Mount::ReadOnly,
                Access::Private => Mount::Private,
                Access::Hide if matches!(around, Access::Hide | Access::Private) => continue,
                Access::Hide if path.is_dir() => {
                    seals.push((path.clone(), Mount::Seal));
                    Mount::Empty
                }
                Access::Hide => Mount::Unreadable,
            };
            list.push((path.clone(), mount));
        }
        list.extend(links.into_iter().map(|(link, target)| (link, Mount::LinkTo(target))));
        // These come last, because the mount points inside them have to be created first.
        list.extend(seals);
        Self { is_root_writable, list, dir: layout.dir }
    }
}

/// Shows, read-only, the parts of the real `/tmp` and `/run` that the job is plainly meant to use.
/// Returns the links there that must be made again, with their targets.
fn reveal(layout: &mut Layout, invocation: &Invocation) -> BTreeMap<PathBuf, PathBuf> {
    let texts = invocation.argv.iter().map(OsString::as_os_str).chain(invocation.env.iter().map(|(_, value)| value));
    let mut wanted: Vec<PathBuf> = texts.filter_map(OsStr::to_str).flat_map(named_in_tmp).collect();
    wanted.extend(invocation.env.search_path().chain(invocation.env.home()).filter(|path| path.is_absolute()));
    wanted.extend([invocation.path.clone(), invocation.dir.clone()].into_iter().chain(SYSTEM_PATHS.map(PathBuf::from)));
    let private = layout.rules.iter().filter(|(_, access)| **access == Access::Private);
    let private = Vec::from_iter(private.map(|(folder, _)| folder.clone()));
    let is_in_private = |path: &Path| private.iter().any(|folder| path.starts_with(folder));
    let is_masked = |layout: &Layout, path: &Path| {
        is_in_private(path) && layout.rule(path).is_some_and(|(at, access)| access == Access::Private && at != path)
    };
    // Most are folders of PATH, which have nothing to do with those two.
    let mut wanted = Vec::from_iter(wanted.into_iter().map(|path| (resolve(&path), path)));
    wanted.retain(|(real, named)| {
        (is_in_private(real) || is_in_private(named)) && !real.metadata().is_ok_and(|file| file.file_type().is_socket())
    });
    for (path, _) in &wanted {
        // A script's neighbours come with it: all of /tmp/x for /tmp/x/bin/agent.sh.
        let path = if path.starts_with("/tmp") { path.components().take(3).collect() } else { path.clone() };
        if is_masked(layout, &path) && path.exists() {
            layout.rules.insert(path, Access::Read);
        }
    }
    let steps = wanted.iter().flat_map(|(_, named)| named.ancestors()).filter(|step| is_masked(layout, step));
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
