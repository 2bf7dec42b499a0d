//! What kind of thing a new path is: a dependency folder, a cache, litter or a secret.

use super::files::folders_above;
use crate::{Result, git::Git};
use std::{
    collections::HashMap,
    io::Read,
    path::{Path, PathBuf},
    sync::LazyLock,
};

const DEPENDENCIES: [&str; 5] = ["node_modules", "bower_components", ".venv", ".pnpm-store", ".tox"];

const CACHES: [&str; 22] = [
    "__pycache__",
    "_build",
    ".bundle",
    ".cache",
    ".dart_tool",
    ".direnv",
    ".gradle",
    ".idea",
    ".mypy_cache",
    ".next",
    ".nuxt",
    ".pytest_cache",
    ".ruff_cache",
    ".svelte-kit",
    ".terraform",
    ".turbo",
    ".vscode",
    ".yarn",
    "deps",
    "Pods",
    "target",
    "vendor",
];

fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// A Python environment and cargo's output say what they are, whatever they are called.
pub(super) fn is_dependency_folder(folder: &Path) -> bool {
    DEPENDENCIES.contains(&name(folder)) || ["pyvenv.cfg", "CACHEDIR.TAG"].iter().any(|mark| folder.join(mark).exists())
}

/// A folder that installers and build tools fill, and that a fresh clone gets back by running them.
pub(super) fn is_cache(path: &Path) -> bool {
    path.is_dir() && (CACHES.contains(&name(path)) || name(path).ends_with(".egg-info") || is_dependency_folder(path))
}

/// What running a program or opening a folder leaves behind.
pub(super) fn is_litter(path: &Path) -> bool {
    name(path) == ".DS_Store" || path.parent().is_some_and(|folder| name(folder) == "__pycache__")
}

/// An environment file, a file of passwords or a private key.
pub(crate) fn is_secret(file: &Path) -> bool {
    let mut start = Vec::new();
    if file.is_file() {
        std::fs::File::open(file).and_then(|file| file.take(4096).read_to_end(&mut start)).ok();
    }
    is_secret_content(file, &start)
}

pub(super) fn is_secret_content(path: &Path, content: &[u8]) -> bool {
    static PRIVATE_KEY: LazyLock<Option<regex::bytes::Regex>> =
        LazyLock::new(|| regex::bytes::Regex::new(r#"(?m)(^|"private_key": *")-----BEGIN [A-Z ]*PRIVATE KEY"#).ok());
    const NAMES: [&str; 8] =
        [".env", ".git-credentials", ".netrc", ".pgpass", "id_dsa", "id_ecdsa", "id_ed25519", "id_rsa"];
    let name = name(path);
    let is_template =
        |part: &str| ["example", "sample", "template", "dist", "defaults"].iter().any(|word| part.ends_with(word));
    let is_test_data = name.starts_with("test")
        || path.parent().is_some_and(|up| up.ends_with("fixtures") || up.ends_with("testdata"));
    NAMES.contains(&name)
        || name.starts_with(".env.") && !is_template(name)
        || name.strip_suffix(".env").is_some_and(|stem| !is_template(stem) && !is_test_data)
        || PRIVATE_KEY.as_ref().is_some_and(|pattern| pattern.is_match(&content[..content.len().min(4096)]))
}

/// Finds the untracked dependency folder around a file, looking at each folder once.
pub(super) struct DependencyFolders<'a> {
    root: &'a Path,
    git: &'a Git,
    answers: HashMap<PathBuf, bool>,
}

impl<'a> DependencyFolders<'a> {
    pub fn new(root: &'a Path, git: &'a Git) -> Self {
        Self { root, git, answers: HashMap::new() }
    }

    pub fn around(&mut self, file: &Path) -> Result<Option<PathBuf>> {
        for folder in folders_above(file) {
            if !self.answers.contains_key(folder) {
                // A project that commits its dependencies goes on doing so.
                let answer = is_dependency_folder(&self.root.join(folder))
                    && self.git.bytes(&["ls-files", "-z", "--", &folder.to_string_lossy()])?.is_empty();
                self.answers.insert(folder.to_owned(), answer);
            }
            if self.answers[folder] {
                return Ok(Some(folder.to_owned()));
            }
        }
        Ok(None)
    }
}
