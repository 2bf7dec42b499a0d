//! What a job may do at each path. Anything without a rule is read-only, and the deepest rule wins.

use std::collections::BTreeMap;
use std::fs;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::{Component, Path, PathBuf};

use super::{Backend, Needs, Policy, Sandbox, environment, known};
use crate::{Env, Error, Place};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Write,
    Read,
    /// One Unix socket, or a folder of them.
    Connect,
    Hide,
    /// Replaced by an empty folder that only this job sees.
    Private,
}

pub struct Layout {
    /// Paths have no symbolic links. A folder comes before what is in it.
    pub rules: BTreeMap<PathBuf, Access>,
    /// The job's folder.
    pub dir: PathBuf,
    /// Those of `rules` that the policy protects, and that no flag opens.
    pub protected: Vec<PathBuf>,
    env: Env,
}

impl Layout {
    /// At one and the same path, a later rule here replaces an earlier one.
    pub fn new(backend: Backend, policy: &Policy, needs: &Needs, place: &Place) -> Self {
        let (dir, env) = (resolve(&place.dir), place.env.clone());
        let mut layout = Self { rules: BTreeMap::new(), dir, protected: Vec::new(), env };
        if backend == Backend::Bubblewrap {
            // These folders together hold nearly every socket of the user's session.
            layout.add(["/tmp", "/run", "/var/run"].map(PathBuf::from), Access::Private);
        }
        layout.add_caches(backend);
        let own_state = layout.given(&needs.write);
        layout.add_secrets(policy, needs, &own_state);
        // An agent that asks for /tmp is served by the private one.
        let own_state: Vec<_> = own_state.into_iter().filter(|path| !layout.is(path, Access::Private)).collect();
        layout.add(own_state, Access::Write);
        layout.add(layout.given(&policy.sockets), Access::Connect);
        layout.add(layout.given(&policy.write), Access::Write);
        let (hide, mut read_only) = (layout.given(&policy.hide), layout.given(&policy.read_only));
        layout.add(hide.clone(), Access::Hide);
        layout.add([layout.dir.clone()], Access::Write);
        // A read-only rule may only remove access, so it is kept only where the path would be writable.
        read_only.retain(|path| layout.access(path) == Access::Write);
        layout.add(read_only.clone(), Access::Read);
        layout.protected = [hide, read_only].concat();
        layout
    }

    /// Makes the writable paths that are missing, since a rule can only be put on what exists.
    pub fn prepare(sandbox: &Sandbox, needs: &Needs, place: &Place) -> Result<(), Error> {
        let (policy, toolchains) = (sandbox.policy(), sandbox.0.toolchains.at(place));
        for pattern in caches(sandbox.backend(), |program| toolchains.contains(&program)) {
            let _ = expand(&pattern, &place.env).first().map(fs::create_dir_all);
        }
        for path in &needs.write {
            let _ = create(&locate(path, &place.dir, &place.env));
        }
        policy.write.iter().map(|path| locate(path, &place.dir, &place.env)).try_for_each(|path| {
            create(&path).map_err(Error::io(format_args!("make {}, which --allow-write names", path.display())))
        })
    }

    /// The deepest rule at or above `path`.
    pub fn rule(&self, path: &Path) -> Option<(&Path, Access)> {
        let (path, access) = path.ancestors().find_map(|path| self.rules.get_key_value(path))?;
        Some((path, *access))
    }

    pub fn access(&self, path: &Path) -> Access {
        self.rule(path).map_or(Access::Read, |(_, access)| access)
    }

    /// The folders between a writable one and a rule inside it. Renaming one of them would move the path out from under
    /// its rule.
    pub fn pins(&self) -> Vec<PathBuf> {
        let guarded = self.rules.iter().filter(|(_, access)| matches!(access, Access::Read | Access::Hide));
        let between = guarded.flat_map(|(path, _)| path.ancestors().skip(1));
        between.filter(|path| self.access(path) == Access::Write).map(Path::to_owned).collect()
    }

    pub fn add(&mut self, paths: impl IntoIterator<Item = PathBuf>, access: Access) {
        self.rules.extend(paths.into_iter().filter_map(|path| Some((canonical(&path)?, access))));
    }

    fn is(&self, path: &Path, access: Access) -> bool {
        self.rules.get(path) == Some(&access)
    }

    fn given(&self, paths: &[PathBuf]) -> Vec<PathBuf> {
        paths.iter().map(|path| locate(path, &self.dir, &self.env)).collect()
    }

    fn known<'a>(&self, patterns: impl IntoIterator<Item = &'a &'a str>) -> Vec<PathBuf> {
        patterns.into_iter().flat_map(|pattern| expand(pattern, &self.env)).collect()
    }

    fn add_caches(&mut self, backend: Backend) {
        let others = known::OTHER_CACHES.iter().flat_map(|pattern| on_system(backend, pattern));
        let patterns = caches(backend, |_| true).chain(others);
        let mut caches: Vec<_> = patterns.flat_map(|pattern| expand(&pattern, &self.env)).collect();
        // A variable that was set to /tmp or the home folder names far more than a cache.
        let home = self.env.home().unwrap_or_default();
        caches.retain(|path| !home.starts_with(path) && !self.is(path, Access::Private));
        self.add(caches, Access::Write);
    }

    fn add_secrets(&mut self, policy: &Policy, needs: &Needs, own_state: &[PathBuf]) {
        // Whoever may see a variable may read the file that it names.
        let is_passed =
            |pattern: &str| pattern.strip_prefix('$').is_some_and(|v| environment::is_passed(v, policy, needs));
        let (passed, kept): (Vec<&&str>, Vec<_>) = known::CREDENTIALS.iter().partition(|pattern| is_passed(pattern));
        let mut secret = self.known(kept);
        let mut logins = self.known(known::LOGINS);
        logins.retain(|login| login.exists() && !own_state.iter().any(|state| resolve(login).starts_with(state)));
        secret.extend(logins);
        let mut settings = self.known(known::MIXED_SETTINGS.iter().map(|(pattern, _)| pattern));
        settings.retain(|path| environment::without_credentials(path).is_some());
        secret.extend(settings);
        secret.extend(known::SOCKET_VARIABLES.iter().filter_map(|name| environment::socket_in(&self.env, name)));
        // KUBECONFIG=/dev/null is a common way to say "none".
        secret.retain(|path| fs::metadata(path).is_ok_and(|file| !file.file_type().is_char_device()));
        self.add(secret, Access::Hide);
        self.add(self.known(passed), Access::Read);
    }
}

/// The patterns of the caches of those toolchains that are `wanted`.
fn caches(backend: Backend, wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = String> {
    let toolchains = known::CACHES.iter().chain(known::MAC_CACHES.iter().filter(move |_| backend == Backend::Seatbelt));
    let patterns = toolchains.filter(move |(program, _)| wanted(program)).flat_map(|(_, patterns)| *patterns);
    patterns.flat_map(move |pattern| on_system(backend, pattern))
}

/// A cache's pattern, and on macOS its place in the Library too.
fn on_system(backend: Backend, pattern: &str) -> impl Iterator<Item = String> + use<> {
    let name = pattern.strip_prefix("$XDG_CACHE_HOME/").filter(|_| backend == Backend::Seatbelt);
    [pattern.to_owned()].into_iter().chain(name.map(|name| format!("~/Library/Caches/{name}")))
}

/// WSL names the user's Windows folder nowhere but in the folders that it adds to PATH.
fn windows_home(env: &Env) -> Option<PathBuf> {
    let (before, _) = env.get("WSL_DISTRO_NAME").and(env.get("PATH"))?.split_once("/AppData/")?;
    before.rsplit(':').next().map(PathBuf::from)
}

/// The places that a pattern from [`known`] stands for, the one in force first.
pub fn expand(pattern: &str, env: &Env) -> Vec<PathBuf> {
    let (root, rest) = pattern.split_once('/').unwrap_or((pattern, ""));
    let roots: Vec<_> = match root.strip_prefix('$') {
        Some("USERPROFILE") => windows_home(env).into_iter().collect(),
        Some(name) => {
            let set = env.get_os(name).into_iter().flat_map(std::env::split_paths);
            let usual = known::USUAL_PLACES.iter().filter(|(variable, _)| *variable == name);
            set.chain(usual.filter_map(|(_, place)| Some(env.home()?.join(place)))).collect()
        }
        None if root == "~" => env.home().into_iter().collect(),
        None => vec!["/".into()],
    };
    let roots = roots.into_iter().filter(|root| root.is_absolute());
    roots.map(|root| if rest.is_empty() { root } else { root.join(rest) }).collect()
}

fn locate(path: &Path, dir: &Path, env: &Env) -> PathBuf {
    match (path.strip_prefix("~"), env.home()) {
        (Ok(rest), Some(home)) => resolve(&home.join(rest)),
        _ => resolve(&dir.join(path)),
    }
}

/// `path` without links or `..`, even if its end does not exist. A link to nothing is not followed.
pub fn resolve(path: &Path) -> PathBuf {
    let found = path.ancestors().find_map(|start| Some((canonical(start)?, path.strip_prefix(start).ok()?)));
    let Some((mut resolved, rest)) = found else { return path.to_owned() };
    for part in rest.components() {
        if part == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(part);
        }
    }
    resolved
}

/// `path` without links or `..`, if it exists.
fn canonical(path: &Path) -> Option<PathBuf> {
    // The C library asks about each folder in turn. Few paths have a link, and Linux can say so in one call.
    #[cfg(target_os = "linux")]
    if path.is_absolute() && path.components().all(|part| part != Component::ParentDir) {
        use nix::fcntl::{AT_FDCWD, OFlag, OpenHow, ResolveFlag, openat2};
        let how = OpenHow::new().flags(OFlag::O_PATH | OFlag::O_CLOEXEC).resolve(ResolveFlag::RESOLVE_NO_SYMLINKS);
        match openat2(AT_FDCWD, path, how) {
            Ok(_) => return Some(path.components().collect()),
            Err(nix::errno::Errno::ENOENT) => return None,
            Err(_) => {}
        }
    }
    path.canonicalize().ok()
}

/// A missing path is taken for a folder, unless it is named like a file.
fn create(path: &Path) -> std::io::Result<()> {
    if path.exists() {
        return Ok(());
    }
    let extension = path.extension().and_then(|extension| extension.to_str()).unwrap_or_default();
    if !(2..=6).contains(&extension.len()) || !extension.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return fs::create_dir_all(path);
    }
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    match fs::File::options().write(true).create_new(true).mode(0o600).open(path) {
        // Agents take an empty settings file for a damaged one.
        Ok(mut file) if extension == "json" => file.write_all(b"{}\n"),
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}
