//! How a check started a runner, so that the runner can run again without the rest of the check.

use crate::Runner;
use serde::{Deserialize, Serialize};
use std::{
    collections::BTreeMap,
    path::{Component, Path, PathBuf},
};

/// Variables that the shell, make, npm, the sandbox or the hooks set anew for each run.
const TRANSIENT: [&str; 13] = [
    "_",
    "PWD",
    "OLDPWD",
    "SHLVL",
    "HOME",
    "TMPDIR",
    "TMP",
    "TEMP",
    "MAKEFLAGS",
    "MAKELEVEL",
    "MFLAGS",
    "INIT_CWD",
    "EDITOR",
];
const TRANSIENT_PREFIXES: [&str; 4] = ["RALPH_", "npm_config_", "XDG_", "PYENV_"];

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Invocation {
    pub runner: Runner,
    /// The project's root when this was recorded.
    root: PathBuf,
    dir: PathBuf,
    args: Vec<String>,
    /// The variables that the check set on its way to the runner. For those that carry a hook, only what it added.
    env: BTreeMap<String, String>,
}

impl Invocation {
    /// A shell command that starts the runner again in the copy of the project at `root`. Record it like any check.
    /// A program that is installed in the original alone, as in `.venv` or `node_modules`, is taken from there.
    pub fn command(&self, root: &Path) -> String {
        let word = |text: &str| shlex::try_quote(&self.moved(text, root)).unwrap_or_default().into_owned();
        let mut words = vec!["cd".to_owned(), word(&self.dir.to_string_lossy()), "&&".to_owned()];
        for (name, value) in &self.env {
            words.push(match name.as_str() {
                "PATH" => format!("PATH={}:\"$PATH\"", word(value)),
                "PYTHONPATH" => format!("PYTHONPATH=\"${{PYTHONPATH:+$PYTHONPATH:}}\"{}", word(value)),
                "NODE_OPTIONS" => format!("NODE_OPTIONS=\"$NODE_OPTIONS \"{}", word(value)),
                _ => format!("{name}={}", word(value)),
            });
        }
        words.extend(self.args.iter().map(|arg| word(arg)));
        words.join(" ")
    }

    /// `text`, with each path in the recorded project replaced by its like under `root`.
    fn moved(&self, text: &str, root: &Path) -> String {
        let old = self.root.to_string_lossy();
        let mut pieces = text.split(&*old);
        let mut moved = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let rest = piece.split(':').next().unwrap_or_default();
            let inside = Path::new(rest.trim_start_matches('/'));
            let is_tool = inside.iter().any(|part| part == "bin" || part == "node_modules");
            let is_other_folder = !rest.is_empty() && !rest.starts_with(['/', ' ']);
            let stays = is_other_folder || (is_tool && !root.join(inside).exists() && self.root.join(inside).exists());
            moved += &if stays { old.clone() } else { root.to_string_lossy() };
            moved += piece;
        }
        moved
    }
}

/// Where a recorded check ran, and with which variables.
#[derive(Debug)]
pub(crate) struct Check {
    pub root: PathBuf,
    pub env: BTreeMap<String, String>,
}

impl Check {
    /// An absolute path from the root, if it is in the project.
    pub fn relative(&self, path: &Path) -> Option<PathBuf> {
        let mut plain = PathBuf::new();
        for component in path.components() {
            match component {
                Component::ParentDir => drop(plain.pop()),
                other => plain.push(other),
            }
        }
        if let Ok(relative) = plain.strip_prefix(&self.root) {
            return Some(relative.to_owned());
        }
        let real = path.is_absolute().then(|| path.canonicalize().ok())??;
        real.strip_prefix(&self.root).ok().map(Path::to_owned)
    }

    pub fn invocation(
        &self,
        runner: Runner,
        dir: PathBuf,
        args: Vec<String>,
        env: BTreeMap<String, String>,
    ) -> Invocation {
        let added = env.into_iter().filter_map(|(name, value)| Some((name.clone(), self.added(runner, &name, value)?)));
        Invocation { runner, root: self.root.clone(), dir, args, env: added.collect() }
    }

    /// The invocation that `record.sh` noted in `folder`.
    pub fn invocation_in(&self, folder: &Path, runner: Runner) -> Option<Invocation> {
        let command = crate::read(&folder.join("command"));
        let mut words = command.split_terminator('\0').map(String::from);
        let env = crate::read(&folder.join("env"));
        let env = env.split('\0').filter_map(|pair| pair.split_once('='));
        let env = env.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        Some(self.invocation(runner, words.next()?.into(), words.collect(), env))
    }

    /// What the check itself put in a variable.
    fn added(&self, runner: Runner, name: &str, value: String) -> Option<String> {
        let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            && name.starts_with(|c: char| !c.is_ascii_digit());
        let is_transient = TRANSIENT.contains(&name)
            || TRANSIENT_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
            || name.to_ascii_uppercase().ends_with("_PROXY");
        let given = self.env.get(name).map_or("", String::as_str);
        if !is_name || is_transient || self.env.get(name) == Some(&value) {
            return None;
        }
        let added = match name {
            // A replay must find the shim before any other cargo or go.
            "PATH" if matches!(runner, Runner::Cargo | Runner::Nextest | Runner::Go) => return None,
            "PATH" | "PYTHONPATH" => {
                let is_new = |entry: &&str| !given.split(':').any(|known| known == *entry);
                value.split(':').filter(is_new).collect::<Vec<_>>().join(":")
            }
            "NODE_OPTIONS" if given.ends_with(&value) => return None,
            "NODE_OPTIONS" => {
                let hook = given.split_inclusive("preload.cjs\"").next().unwrap_or_default();
                value.replace(given, "").replace(hook, "").trim().to_owned()
            }
            _ => return Some(value),
        };
        (!added.is_empty()).then_some(added)
    }
}
