//! Which paths are always put back, and which the user has freed.

use crate::{Error, Result};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::{Deserialize, Serialize};
use std::{
    path::{Path, PathBuf},
    sync::LazyLock,
};

/// Settings that would steer the next call or the next run.
const SETTINGS: [&str; 15] = [
    "/ralph.toml",
    "/.claude/settings*.json",
    "/.claude/hooks",
    "/.mcp.json",
    "/.codex",
    "/.gemini/settings.json",
    "/.gemini/.env",
    "/.gemini/policies",
    "/.pi/settings.json",
    "/.pi/extensions",
    "/opencode.json",
    "/opencode.jsonc",
    "/.opencode/opencode.json*",
    "/.opencode/plugin*",
    "/.amp/settings.json",
];

#[allow(clippy::unwrap_used)]
static SETTINGS_GLOBS: LazyLock<Gitignore> = LazyLock::new(|| globs(SETTINGS.into_iter()).unwrap());

/// A link in place of one of these folders would bring in settings from anywhere.
const SETTINGS_FOLDERS: [&str; 5] = [".claude", ".gemini", ".pi", ".opencode", ".amp"];

/// Standing instructions, which a task may be about.
const INSTRUCTIONS: [&str; 5] = ["agents.md", "agents.override.md", "claude.md", "claude.local.md", "gemini.md"];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Protection {
    /// The prompt and the settings files in use.
    pub files: Vec<PathBuf>,
    /// Where a new `prompt.md` would be taken up by the next run.
    pub prompt_folders: Vec<PathBuf>,
    pub protect: Vec<String>,
    pub unprotect: Vec<String>,
    pub task_text: String,
    /// Where the agent starts, and so looks for its settings too.
    #[serde(default)]
    pub dir: PathBuf,
}

pub(crate) struct Rules {
    of: Protection,
    named: Gitignore,
    freed: Gitignore,
}

impl Protection {
    pub fn rules(&self) -> Result<Rules> {
        let named = globs(self.protect.iter().map(String::as_str))?;
        Ok(Rules { of: self.clone(), named, freed: globs(self.unprotect.iter().map(String::as_str))? })
    }

    /// Whether the task's text has the file's name in it, as a whole word.
    pub fn task_names(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let in_a_name = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
        self.task_text.match_indices(&*name).any(|(at, _)| {
            !self.task_text[..at].ends_with(in_a_name) && !self.task_text[at + name.len()..].starts_with(in_a_name)
        })
    }
}

impl Rules {
    pub fn frees(&self, path: &Path) -> bool {
        matches(&self.freed, path)
    }

    /// Whether the user named it with `--protect`.
    pub fn is_named(&self, path: &Path) -> bool {
        !self.frees(path) && matches(&self.named, path)
    }

    pub fn protects(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_prompt = name == "prompt.md" && self.of.prompt_folders.iter().any(|dir| path.parent() == Some(dir));
        let instructs = (is_prompt || INSTRUCTIONS.contains(&&*name)) && !self.of.task_names(path);
        let steers = |path: &Path| {
            SETTINGS_FOLDERS.iter().any(|folder| path == Path::new(folder)) || matches(&SETTINGS_GLOBS, path)
        };
        let is_setting = self.of.files.iter().any(|file| file == path)
            || self.of.dir.ancestors().any(|folder| path.strip_prefix(folder).is_ok_and(steers));
        self.is_named(path) || !self.frees(path) && (instructs || is_setting)
    }
}

fn matches(globs: &Gitignore, path: &Path) -> bool {
    path.is_relative() && globs.matched_path_or_any_parents(path, false).is_ignore()
}

/// Globs read as in `.gitignore`, which every user of git already knows.
fn globs<'a>(globs: impl Iterator<Item = &'a str>) -> Result<Gitignore> {
    let explain = |error: ignore::Error| Error::new(error.to_string(), "Write the glob as you would in .gitignore.");
    let mut builder = GitignoreBuilder::new("");
    builder.allow_unclosed_class(false);
    for glob in globs {
        builder
            .add_line(None, glob.strip_prefix('.').filter(|rest| rest.starts_with('/')).unwrap_or(glob))
            .map_err(explain)?;
    }
    builder.build().map_err(explain)
}
