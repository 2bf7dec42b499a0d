//! Where a goal's programs run: roles in an empty folder, and the user's verifier in the user's.

use crate::{Result, text::pattern};
use fs_err as fs;
use ralph_exec::{Backend, Place, Sandbox};
use regex::{Captures, Regex};
use std::{
    path::{Path, PathBuf},
    sync::{LazyLock, Mutex, PoisonError},
};
use tempfile::TempDir;

pub struct Places {
    /// Where the goal was given.
    origin: PathBuf,
    /// The files that the user's commands name.
    named: Vec<PathBuf>,
    /// A link in the loop's own folder to the one that roles with tools share, so that it outlasts a crash.
    link: Mutex<PathBuf>,
}

fn temporary() -> std::io::Result<TempDir> {
    TempDir::with_prefix("ralph-goal-")
}

impl Places {
    pub fn new(origin: PathBuf, named: Vec<PathBuf>, loop_dir: &Path) -> Self {
        Self { origin, named, link: Mutex::new(loop_dir.join("files")) }
    }

    /// A new folder that lasts as long as the value beside it.
    pub fn empty(&self, base: &Place) -> Result<(Place, TempDir)> {
        let folder = temporary()?;
        Ok((Place { dir: folder.path().to_owned(), ..base.clone() }, folder))
    }

    pub fn for_role(&self, base: &Place, shared: bool) -> Result<(Place, TempDir)> {
        let (mut place, folder) = self.empty(base)?;
        if shared {
            place.dir = self.shared()?;
        }
        Ok((self.showing(place, self.named.iter().chain([&self.origin]))?, folder))
    }

    /// The user's folder, and a new one for the candidate.
    pub fn for_command(&self, base: &Place) -> Result<(Place, TempDir)> {
        let mut place = self.showing(Place { dir: self.origin.clone(), ..base.clone() }, &self.named)?;
        // The verifier may run the candidate, which must not get the whole home folder for being started there.
        if let Some(sandbox) = &mut place.sandbox
            && base.env.home().is_some_and(|home| home.canonicalize().is_ok_and(|home| home.starts_with(&self.origin)))
        {
            let mut policy = sandbox.policy().clone();
            policy.read_only.push(self.origin.clone());
            *sandbox = Sandbox::new(sandbox.backend(), policy)?;
        }
        Ok((place, temporary()?))
    }

    fn shared(&self) -> Result<PathBuf> {
        let link = self.link.lock().unwrap_or_else(PoisonError::into_inner);
        if !link.is_dir() {
            crate::workspace::remove(&link)?;
            fs::os::unix::fs::symlink(temporary()?.keep(), &*link)?;
        }
        Ok(fs::read_link(&*link)?)
    }

    /// Removes the shared folder if nothing was written there, and else says where it is.
    pub fn tidy(&self) -> Option<PathBuf> {
        let link = self.link.lock().unwrap_or_else(PoisonError::into_inner);
        let folder = fs::read_link(&*link).ok()?;
        let removed = fs::remove_dir(&folder).and_then(|()| fs::remove_file(&*link));
        (removed.is_err() && folder.is_dir()).then_some(folder)
    }

    /// Namespaces give each job a `/tmp` of its own. This keeps `paths` there readable, as they are anywhere else.
    fn showing<'a>(&self, mut place: Place, paths: impl IntoIterator<Item = &'a PathBuf>) -> Result<Place> {
        let Some(sandbox) = place.sandbox.as_mut().filter(|sandbox| sandbox.backend() == Backend::Bubblewrap) else {
            return Ok(place);
        };
        let mut policy = sandbox.policy().clone();
        let open: Vec<PathBuf> = policy.write.iter().chain([&place.dir]).cloned().collect();
        let is_masked =
            |path: &&PathBuf| path.parent().is_some_and(|parent| parent.starts_with("/tmp")) && path.exists();
        for path in paths.into_iter().filter(is_masked).filter(|path| !open.iter().any(|open| path.starts_with(open))) {
            // A path is only made read-only where it would be writable.
            policy.write.push(path.clone());
            policy.read_only.push(path.clone());
        }
        *sandbox = Sandbox::new(sandbox.backend(), policy)?;
        Ok(place)
    }
}

/// The file that a command's `word` names, seen from `origin`.
pub fn file_named(word: &str, origin: &Path) -> Option<PathBuf> {
    let path = origin.join(word);
    (word.contains(['.', '/']) && path.is_file()).then(|| std::path::absolute(path).ok())?
}

/// Rewrites `cmd:python3 agent.py` so that it still finds its files from an empty folder, and adds them to `named`.
pub fn anchor(agent: &mut String, origin: &Path, named: &mut Vec<PathBuf>) {
    let Some(command) = agent.strip_prefix("cmd:") else { return };
    named.extend(shlex::Shlex::new(command).filter_map(|word| file_named(&word, origin)));
    static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(>\s*)?((?:"[^"]*"|'[^']*'|[^\s;|&()<>"'])+)"#));
    let anchored = WORD.replace_all(command, |found: &Captures| {
        // What is redirected to is written, and a word that the shell expands is the shell's business.
        let is_plain = found.get(1).is_none() && !found[2].contains(['$', '`', '*', '~']);
        let word = shlex::split(&found[2])
            .and_then(|words| words.into_iter().next())
            .filter(|word| is_plain && !word.starts_with('/'));
        let path = word.and_then(|word| file_named(&word, origin));
        named.extend(path.clone());
        let quoted = path.and_then(|path| Some(shlex::try_quote(path.to_str()?).ok()?.into_owned()));
        quoted.unwrap_or_else(|| found[0].to_owned())
    });
    *agent = format!("cmd:{anchored}");
}
