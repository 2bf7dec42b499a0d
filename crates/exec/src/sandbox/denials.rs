//! Telling from a failed job's output that the sandbox was the cause.
//!
//! An error's wording only raises the suspicion. It counts when the policy really forbids that path, port or
//! variable, and the same act would have worked outside.

use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use nix::unistd::{AccessFlags, access};

use super::layout::{Access, Layout, resolve};
use super::network::{self, Target, Verdict};
use super::{Backend, Needs, Sandbox, environment};
use crate::Place;

const MOST_DENIALS: usize = 10;
const READ_ONLY: &[&str] = &["read-only file system", "erofs"];
const FORBIDDEN: &[&str] = &["permission denied", "eacces", "operation not permitted", "eperm"];
const MISSING: &[&str] = &["no such file", "enoent", "directory nonexistent"];
const UNREACHABLE: &[&str] =
    &["cannot connect", "couldn't connect", "could not connect", "failed to connect", "refused"];
const WRITING: &[&str] =
    &["creat", "writ", "touch", "mkdir", "remov", "unlink", "renam", "move", "tee:", "permissionerror", "open '"];
const UNSET: &[&str] = &["not set", "unset", "missing", "required", "keyerror", "undefined", "unbound", "must be set"];

/// Something that the sandbox stopped.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Denial {
    /// Such as "a write to /opt/cache".
    pub what: String,
    /// The flag that would allow it, such as "--allow-write /opt/cache".
    pub flag: String,
}

pub fn find(sandbox: &Sandbox, output: &str, place: &Place) -> Vec<Denial> {
    let mut found = sandbox.0.refusals.take(&place.dir);
    if output.is_empty() {
        return found;
    }
    let (policy, needs) = (sandbox.policy(), Needs::default());
    let layout = Layout::new(sandbox.backend(), policy, &needs, place);
    let reader = Reader { sandbox, place, layout, withheld: environment::withheld(&place.env, policy, &needs) };
    let lines: Vec<_> = output.lines().collect();
    for (index, line) in lines.iter().enumerate() {
        if found.len() >= MOST_DENIALS {
            break;
        }
        let lower = line.to_ascii_lowercase();
        let mentions = |words: &[&str]| words.iter().any(|word| lower.contains(word));
        // Cargo gives the path first, and the reason a few lines further down.
        let context = if lower.contains("(os error") && !line.contains('/') { index.saturating_sub(3) } else { index };
        let denial = (reader.path(&lines[context..=index], &mentions))
            .or_else(|| reader.port(line, &mentions))
            .or_else(|| reader.variable(line, &mentions))
            .or_else(|| reader.ssh(&mentions))
            .or_else(|| own_sandbox(&mentions));
        found.extend(denial.filter(|denial| !found.iter().any(|known| known.flag == denial.flag)));
    }
    found
}

type Mentions<'a> = &'a dyn Fn(&[&str]) -> bool;

struct Reader<'a> {
    sandbox: &'a Sandbox,
    place: &'a Place,
    layout: Layout,
    withheld: Vec<String>,
}

impl Reader<'_> {
    fn path(&self, lines: &[&str], mentions: Mentions) -> Option<Denial> {
        if ![READ_ONLY, FORBIDDEN, MISSING, UNREACHABLE].into_iter().any(mentions) {
            return None;
        }
        let (line, named) = lines.iter().rev().find_map(|line| Some((line.to_ascii_lowercase(), last_path(line)?)))?;
        let path = resolve(&self.layout.dir.join(named));
        let (root, allowed) = self.layout.rule(&path).unwrap_or((Path::new("/"), Access::Read));
        // Bubblewrap shows an empty folder or a read-only one, where the others refuse.
        let by_mounts = self.sandbox.backend() == Backend::Bubblewrap;
        let is_absent = by_mounts && matches!(allowed, Access::Hide | Access::Private) && root != path;
        let is_socket = path.metadata().is_ok_and(|file| file.file_type().is_socket());
        let existing = path.ancestors().find(|path| path.exists())?;
        // Bash gives no verb, and says the same of a file that it cannot execute.
        let is_redirection = existing != path && line.ends_with(": permission denied");
        let is_writing = is_redirection || WRITING.iter().any(|word| line.contains(word));

        let (what, option, opened) = if matches!(allowed, Access::Write | Access::Connect) {
            return None;
        } else if is_socket && (allowed != Access::Read || (!by_mounts && !mentions(&["refused"]))) {
            ("a connection to", "--allow-socket", &*path)
        } else if existing == path
            && ((is_absent && mentions(MISSING)) || (allowed == Access::Hide && mentions(FORBIDDEN)))
        {
            ("a read of", "--allow-write", &*path)
        } else if mentions(READ_ONLY) || (!by_mounts && mentions(FORBIDDEN) && is_writing) {
            access(existing, AccessFlags::W_OK).ok()?;
            ("a write to", "--allow-write", self.to_open(&path, existing))
        } else {
            return None;
        };
        let is_protected = self.layout.protected.iter().any(|protected| protected == root);
        let flag = if is_protected { "--sandbox off".into() } else { format!("{option} {}", quote(opened.to_str()?)) };
        Some(Denial { what: format!("{what} {}", path.display()), flag })
    }

    /// The least that lets `path` be written: the folder for a new file, unless that is far too wide.
    fn to_open<'a>(&self, path: &'a Path, existing: &'a Path) -> &'a Path {
        let home = self.place.env.home().map(|home| resolve(&home)).unwrap_or_default();
        let is_wide =
            existing.components().count() <= 2 || home.starts_with(existing) || existing.parent() == Some(&home);
        let first_missing = path.ancestors().find(|path| path.parent() == Some(existing));
        first_missing.filter(|first| is_wide || *first != path).unwrap_or(existing)
    }

    /// Connections to loopback bypass the proxy, so it has no record of them.
    fn port(&self, line: &str, mentions: Mentions) -> Option<Denial> {
        let filter = self.sandbox.0.filter.as_ref().filter(|_| mentions(UNREACHABLE))?;
        let (_, rest) = ["127.0.0.1", "localhost", "::1"].iter().find_map(|host| line.split_once(host))?;
        let port = rest.split(|c: char| !c.is_ascii_digit()).find_map(|word| word.parse().ok())?;
        let target = Target { host: "localhost".into(), port };
        let verdict = filter.judge(&target);
        (verdict != Verdict::Named && network::listening_ports().contains(&port))
            .then(|| network::denial(&target, verdict))
    }

    fn variable(&self, line: &str, mentions: Mentions) -> Option<Denial> {
        let mut words = line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let name = words.find(|word| self.withheld.iter().any(|name| name == word)).filter(|_| mentions(UNSET))?;
        Some(Denial { what: format!("a read of the variable {name}"), flag: format!("--pass-env {name}") })
    }

    /// SSH is recognised by its wording, because it names no path when it finds no key.
    fn ssh(&self, mentions: Mentions) -> Option<Denial> {
        if !mentions(&["permission denied (publickey", "connection to your authentication agent"]) {
            return None;
        }
        let socket = environment::socket_in(&self.place.env, "SSH_AUTH_SOCK")?;
        let flag = format!("--allow-socket {}", quote(socket.to_str()?));
        (self.layout.access(&socket) == Access::Hide)
            .then(|| Denial { what: "a connection to the SSH agent".into(), flag })
    }
}

/// Some programs confine themselves, and cannot from inside another sandbox.
fn own_sandbox(mentions: Mentions) -> Option<Denial> {
    let what = if mentions(&["snap-confine", "is not a snap cgroup", "cannot create transient scope"]) {
        "the start of a snap"
    } else if mentions(&["sandbox_apply: operation not permitted"]) {
        "a program's own sandbox, which Swift drops with --disable-sandbox"
    } else {
        return None;
    };
    Some(Denial { what: what.into(), flag: "--sandbox off".into() })
}

/// The path that an error is about comes after the program and the source line that report the error.
fn last_path(line: &str) -> Option<PathBuf> {
    let is_quote = |c| "'\"`‘’".contains(c);
    let mut quoted = line.split(is_quote).skip(1).step_by(2);
    if let Some(path) = quoted.by_ref().filter(|text| text.starts_with('/') || text.starts_with("../")).last() {
        return Some(path.into());
    }
    let words: Vec<_> = line.split(|c: char| c.is_whitespace() || is_quote(c) || "()[],;".contains(c)).collect();
    words.iter().enumerate().rev().find_map(|(index, word)| {
        let path = word.trim_start_matches("unix://").trim_end_matches([':', '.']);
        let is_reporter = index == 0 && word.ends_with(':') && line.matches(": ").count() > 1;
        let is_path = path.contains('/') && !path.contains(':') && path.len() > 1 && path.len() < 4096;
        (is_path && !is_reporter).then(|| path.into())
    })
}

/// As one word for a shell, since the flag is meant to be pasted.
pub fn quote(text: &str) -> String {
    shlex::try_quote(text).map_or_else(|_| text.to_owned(), Into::into)
}
