//! The permission rules of Claude Code `settings.json` files.

mod commands;
mod paths;

use crate::Error;
pub(crate) use paths::resolve;
use ralph_exec::{Env, Policy};
use serde::{Deserialize, Serialize};
use std::{
    io,
    path::{Path, PathBuf},
};

const LARGEST_FILE: u64 = 1 << 20;

/// The permission rules of Claude Code `settings.json` files.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Rules {
    root: PathBuf,
    home: Option<PathBuf>,
    pub(crate) allow: Vec<Rule>,
    /// The denied rules. Those under `ask` are denied too, because nobody is there to answer.
    pub(crate) deny: Vec<Rule>,
    /// When not empty, the only hosts that may be reached.
    only_domains: Vec<String>,
}

/// `Tool` or `Tool(pattern)`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Rule {
    pub written: String,
    pub tool: String,
    pub pattern: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Settings {
    permissions: Permissions,
    sandbox: SandboxSettings,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Permissions {
    allow: Vec<String>,
    deny: Vec<String>,
    ask: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SandboxSettings {
    network: Network,
    filesystem: Filesystem,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Network {
    allowed_domains: Vec<String>,
    denied_domains: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Filesystem {
    deny_read: Vec<String>,
    deny_write: Vec<String>,
}

const ONLY_DOMAINS: &str = "sandbox.network.allowedDomains";

impl Rule {
    fn parse(written: &str) -> Option<Self> {
        let (tool, pattern) = match written.trim().split_once('(') {
            Some((tool, rest)) => (tool, Some(rest.strip_suffix(')')?)),
            None => (written.trim(), None),
        };
        let pattern = pattern.filter(|pattern| !matches!(*pattern, "" | "*")).map(String::from);
        (!tool.is_empty()).then(|| Self { written: written.into(), tool: tool.into(), pattern })
    }

    /// The rule that stands for an entry under `sandbox`, where one leading slash makes a path absolute.
    fn of_sandbox(key: &str, tool: &str, prefix: &str, entry: &str) -> Self {
        let slash = if entry.starts_with('/') && !entry.starts_with("//") { "/" } else { "" };
        Self {
            written: format!("sandbox.{key}: {entry}"),
            tool: tool.into(),
            pattern: Some(format!("{prefix}{slash}{entry}")),
        }
    }

    pub fn is_about_commands(&self) -> bool {
        self.tool == "Bash"
    }

    pub fn is_about_reads(&self) -> bool {
        matches!(self.tool.as_str(), "Read" | "Grep" | "Glob")
    }

    pub fn is_about_edits(&self) -> bool {
        matches!(self.tool.as_str(), "Edit" | "Write" | "MultiEdit")
    }

    pub fn domain(&self) -> Option<&str> {
        self.pattern.as_ref()?.strip_prefix("domain:").filter(|_| self.tool == "WebFetch")
    }

    /// Whether it was written under `sandbox`, and so speaks of every program and not of one tool.
    pub fn binds_programs(&self) -> bool {
        self.written.starts_with("sandbox.")
    }

    fn fits_a_sandbox(&self) -> bool {
        self.domain().is_some_and(|domain| domain != "*")
            || (self.pattern.is_some() && (self.is_about_reads() || self.is_about_edits()))
    }
}

impl Rules {
    /// Reads the files that exist. Relative paths in rules start at `root`.
    pub fn read(files: &[PathBuf], root: &Path, env: &Env) -> Result<Self, Error> {
        let mut rules = Self { root: root.into(), home: env.home(), ..Self::default() };
        for file in files {
            let added = match std::fs::File::open(file)
                .and_then(|file| io::read_to_string(io::Read::take(file, LARGEST_FILE + 1)))
            {
                Ok(text) if text.len() as u64 > LARGEST_FILE => Err("it is over 1 MB".to_owned()),
                Ok(text) => rules.add(text.trim_start_matches('\u{feff}')),
                Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(()),
                Err(error) => Err(error.to_string()),
            };
            added.map_err(|why| {
                Error::new(
                    format!("{}: {why}", file.display()),
                    "correct the file, or move it away to run without its rules",
                )
            })?;
        }
        Ok(rules)
    }

    /// The same rules for another checkout, which may be on another machine.
    pub fn rooted_at(&self, root: &Path, env: &Env) -> Self {
        Self { root: root.into(), home: env.home(), ..self.clone() }
    }

    fn add(&mut self, text: &str) -> Result<(), String> {
        if text.trim().is_empty() {
            return Ok(());
        }
        let Settings { permissions, sandbox } = serde_json::from_str(text).map_err(|error| error.to_string())?;
        let parse = |written: &String| {
            Rule::parse(written).ok_or_else(|| format!("the rule `{written}` is neither `Tool` nor `Tool(pattern)`"))
        };
        self.allow.extend(permissions.allow.iter().map(parse).collect::<Result<Vec<_>, _>>()?);
        let mut denied = permissions.deny.iter().chain(&permissions.ask).map(parse).collect::<Result<Vec<_>, _>>()?;
        for (key, tool, prefix, entries) in [
            ("network.deniedDomains", "WebFetch", "domain:", &sandbox.network.denied_domains),
            ("filesystem.denyRead", "Read", "", &sandbox.filesystem.deny_read),
            ("filesystem.denyWrite", "Edit", "", &sandbox.filesystem.deny_write),
        ] {
            denied.extend(entries.iter().map(|entry| Rule::of_sandbox(key, tool, prefix, entry)));
        }
        for rule in denied {
            if !self.deny.contains(&rule) {
                self.deny.push(rule);
            }
        }
        self.only_domains.extend(sandbox.network.allowed_domains);
        Ok(())
    }

    /// Adds the denied paths and the domains to a sandbox's policy.
    pub fn narrow(&self, policy: &mut Policy) {
        for rule in self.deny.iter().filter(|rule| rule.fits_a_sandbox()) {
            match rule.domain() {
                Some(domain) => policy.deny_domains.push(domain.into()),
                None if rule.is_about_reads() => policy.hide.extend(self.existing_paths(rule)),
                None => policy.read_only.extend(self.existing_paths(rule)),
            }
        }
        if self.confines_network() {
            let fetched = self.allow.iter().filter_map(Rule::domain).filter(|domain| *domain != "*");
            policy.allow_domains.extend(self.only_domains.iter().cloned().chain(fetched.map(String::from)));
        }
    }

    /// The denied rules, as written, that only a sandbox enforces.
    pub fn left_to_sandbox(&self) -> Vec<String> {
        self.unenforced(|rule| !rule.fits_a_sandbox())
    }

    /// The denied rules, as written, beyond those that an agent `enforces`.
    pub(crate) fn unenforced(&self, enforces: impl Fn(&Rule) -> bool) -> Vec<String> {
        let denied = self.deny.iter().filter(|rule| !enforces(rule)).map(|rule| rule.written.clone());
        denied.chain(self.confines_network().then(|| ONLY_DOMAINS.into())).collect()
    }

    fn confines_network(&self) -> bool {
        !self.only_domains.is_empty() && !self.only_domains.iter().any(|domain| domain == "*")
    }
}
