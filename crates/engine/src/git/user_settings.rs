//! The user's global and system-wide git settings, as they were when a run began.
//!
//! An agent with no sandbox can make git run a program through these files, but they are not Ralph's to put back. So
//! Ralph's own git calls read a copy, and a change to the originals is only reported.

use super::{Repo, fields, line, path};
use crate::{Result, text};
use fs_err::{self as fs, os::unix::fs::OpenOptionsExt};
use ralph_exec::Env;
use std::{
    collections::BTreeSet,
    io::Write,
    path::{Path, PathBuf},
};

/// Names the copy in the environment from which Ralph's git calls are made.
pub(crate) const VARIABLE: &str = "RALPH_GIT_SETTINGS";
const FOLDER: &str = "git-settings";
/// Lists the originals, each with a digest, until the run has ended.
const ORIGINALS: &str = "originals.json";
/// The settings that name more files, and where those are by default.
const FILES: [(&str, &str); 2] = [("core.attributesfile", "attributes"), ("core.excludesfile", "ignore")];

pub(super) fn apply(env: &mut Env) {
    if let Some(copy) = env.get(VARIABLE).map(str::to_owned) {
        env.set("GIT_CONFIG_GLOBAL", copy);
        env.set("GIT_CONFIG_NOSYSTEM", "1");
    }
}

/// `env`, with the copy that was last made in `dir` if there is one.
pub(crate) fn as_copied(dir: &Path, env: &Env) -> Env {
    let (mut env, copy) = (env.clone(), dir.join(FOLDER).join("config"));
    if copy.exists() {
        env.set(VARIABLE, copy);
    }
    env
}

/// Copies the settings that apply to `repo` into `dir`, with their includes written out.
pub(crate) fn copy(repo: &Repo, dir: &Path, env: &Env) -> Result<()> {
    let (dir, in_home) = (dir.join(FOLDER), |name: &str| Some(env.home()?.join(name)));
    let expanded = |file: &str| file.strip_prefix("~/").and_then(in_home).unwrap_or_else(|| file.into());
    let xdg = env.get("XDG_CONFIG_HOME").map(PathBuf::from).or_else(|| in_home(".config")).unwrap_or_default();
    let mut named = FILES.map(|(_, name)| xdg.join("git").join(name));
    let mut originals = BTreeSet::from([xdg.join("git/config")]);
    originals.extend(env.get("GIT_CONFIG_GLOBAL").map(PathBuf::from).or_else(|| in_home(".gitconfig")));
    let system = env.get("GIT_CONFIG_SYSTEM").unwrap_or("/etc/gitconfig");
    originals.extend(matches!(env.get("GIT_CONFIG_NOSYSTEM"), None | Some("" | "0" | "false")).then(|| system.into()));

    let (listing, mut config) =
        (repo.git.bytes(&["config", "--list", "--show-scope", "--show-origin", "-z"])?, Vec::new());
    for [scope, origin, setting] in fields(&listing).collect::<Vec<_>>().as_chunks().0 {
        let Some(origin) = origin.strip_prefix(b"file:").filter(|_| !matches!(*scope, b"local" | b"worktree")) else {
            continue;
        };
        let mut parts = setting.splitn(2, |&byte| byte == b'\n');
        let (key, value) = (parts.next().unwrap_or_default(), parts.next());
        let (name, file) = (line(key), expanded(&line(value.unwrap_or_default())));
        if name.starts_with("include") && name.ends_with(".path") {
            originals.insert(path(origin).with_file_name("").join(file));
        } else if let Some(at) = FILES.iter().position(|(key, _)| *key == name) {
            named[at] = repo.root.join(file);
        } else {
            config.extend(entry(key, value));
        }
        originals.insert(path(origin));
    }
    fs::create_dir_all(&dir)?;
    for ((key, name), file) in FILES.iter().zip(&named) {
        fs::write(dir.join(name), content(file))?;
        config.extend(entry(key.as_bytes(), Some(dir.join(name).as_os_str().as_encoded_bytes())));
    }
    // The settings may hold a token.
    let mut options = fs::OpenOptions::new();
    options.write(true).create(true).truncate(true).mode(0o600).open(dir.join("draft"))?.write_all(&config)?;
    fs::rename(dir.join("draft"), dir.join("config"))?;
    let digest = |file: PathBuf| (file.to_string_lossy().into_owned(), text::digest([content(&file)]));
    let digests: Vec<_> = originals.into_iter().chain(named).map(digest).collect();
    Ok(fs::write(dir.join(ORIGINALS), serde_json::to_vec(&digests).map_err(std::io::Error::from)?)?)
}

/// A warning, if the originals have changed since they were copied into `dir`. It is given once.
pub(crate) fn take_warning(dir: &Path) -> Option<String> {
    let list = dir.join(FOLDER).join(ORIGINALS);
    let mut files: Vec<(String, String)> = serde_json::from_slice(&std::fs::read(&list).ok()?).ok()?;
    std::fs::remove_file(list).ok()?;
    files.retain(|(file, digest)| *digest != text::digest([content(file.as_ref())]));
    let files = Some(text::some_of(files.into_iter().map(|(file, _)| file))).filter(|files| !files.is_empty())?;
    Some(format!(
        "Your git settings in {files} changed during the run. Ralph went by the earlier ones, and left the change. \
         If it was not yours, look it over before you run git."
    ))
}

/// Opening anything but a file, such as a pipe, could wait forever.
fn content(file: &Path) -> Vec<u8> {
    if file.is_file() { std::fs::read(file).unwrap_or_default() } else { Vec::new() }
}

/// One setting as the text of a config file. Its key is `section.name` or `section.subsection.name`.
fn entry(key: &[u8], value: Option<&[u8]>) -> Vec<u8> {
    let quoted = |text: &[u8]| {
        let escaped = text.iter().flat_map(|&byte| match byte {
            b'"' | b'\\' => vec![b'\\', byte],
            b'\n' => b"\\n".to_vec(),
            _ => vec![byte],
        });
        [b"\"", &escaped.collect::<Vec<u8>>()[..], b"\""].concat()
    };
    let is_dot = |byte: &u8| *byte == b'.';
    let (Some(first), Some(last)) = (key.iter().position(is_dot), key.iter().rposition(is_dot)) else {
        return Vec::new();
    };
    let subsection = if first < last { [b" ", &quoted(&key[first + 1..last])[..]].concat() } else { Vec::new() };
    let value = value.map(|value| [b" = ", &quoted(value)[..]].concat()).unwrap_or_default();
    [b"[", &key[..first], &subsection, b"]\n", &key[last + 1..], &value, b"\n"].concat()
}
