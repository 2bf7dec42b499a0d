//! Which paths git ignores, for the patterns and names that the `ignore` crate reads as git does. For any other, ask
//! git.

use super::{Repo, Settings};
use crate::text::pattern;
use ignore::{
    Match,
    gitignore::{Gitignore, GitignoreBuilder},
};
use regex::Regex;
use std::{
    collections::{HashMap, HashSet},
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
    sync::LazyLock,
};

pub(crate) struct IgnoreRules {
    root: PathBuf,
    /// The files of patterns for the whole checkout, the one that counts for more first.
    outer: Vec<PathBuf>,
    /// Each file's text when it was last read, with its patterns.
    files: HashMap<PathBuf, (String, Gitignore)>,
    /// Those that have been looked at since [`Self::look_again`].
    current: HashSet<PathBuf>,
}

impl IgnoreRules {
    pub fn of(repo: &Repo, settings: &Settings) -> Option<Self> {
        let env = &repo.git.place.env;
        let users = match (settings.get("core.excludesfile"), env.get_os("XDG_CONFIG_HOME")) {
            (Some(file), _) if file.starts_with("~/") => Some(env.home()?.join(&file[2..])),
            (Some(file), _) if !file.starts_with('/') => return None,
            (Some(file), _) => Some(file.into()),
            (None, Some(folder)) => Some(repo.root.join(folder).join("git/ignore")),
            (None, None) => env.home().map(|home| home.join(".config/git/ignore")),
        };
        let outer = [repo.common_dir.join("info/exclude")].into_iter().chain(users).collect();
        Some(Self { root: repo.root.clone(), outer, files: HashMap::new(), current: HashSet::new() })
    }

    /// Has each file of patterns read again when it is next needed.
    pub fn look_again(&mut self) {
        self.current.clear();
    }

    /// Whether a pattern has git ignore `path` or a folder around it. `None` when only git can tell.
    pub fn ignores(&mut self, path: &Path, is_folder: bool) -> Option<bool> {
        let is_plain = |name: &str| !name.ends_with('.') && name.bytes().all(|byte| (b' '..=b'~').contains(&byte));
        if !path.to_str()?.split('/').all(is_plain) {
            return None;
        }
        let steps = Vec::from_iter(path.ancestors().filter(|step| !step.as_os_str().is_empty()));
        for step in steps.into_iter().rev() {
            if self.names(step, is_folder || step != path)? {
                return Some(true);
            }
        }
        Some(false)
    }

    /// Whether the nearest file with a pattern for `path` itself says to ignore it.
    fn names(&mut self, path: &Path, is_folder: bool) -> Option<bool> {
        let inner = path.ancestors().skip(1).map(|folder| (self.root.join(folder).join(".gitignore"), folder));
        let files = Vec::from_iter(inner.chain(self.outer.iter().map(|file| (file.clone(), Path::new("")))));
        for (file, folder) in files {
            if !self.current.contains(&file) {
                self.read(&file)?;
            }
            let Some((_, patterns)) = self.files.get(&file) else { continue };
            match patterns.matched(path.strip_prefix(folder).ok()?, is_folder) {
                Match::None => {}
                found => return Some(found.is_ignore()),
            }
        }
        Some(false)
    }

    fn read(&mut self, file: &Path) -> Option<()> {
        // Git follows no link to a `.gitignore`, and a pipe would never end.
        let about =
            if self.outer.iter().any(|outer| outer == file) { file.metadata() } else { file.symlink_metadata() };
        match about {
            Err(error) if error.kind() == ErrorKind::NotFound => drop(self.files.remove(file)),
            about => {
                let text = about.ok()?.is_file().then(|| fs::read_to_string(file).ok())??;
                if self.files.get(file).is_none_or(|(before, _)| *before != text) {
                    let patterns = compile(&text)?;
                    self.files.insert(file.to_owned(), (text, patterns));
                }
            }
        }
        self.current.insert(file.to_owned());
        Some(())
    }
}

fn compile(text: &str) -> Option<Gitignore> {
    let mut builder = GitignoreBuilder::new(".");
    for line in text.lines().map(|line| line.trim_end_matches(' ')) {
        if !line.is_empty() && !line.starts_with('#') {
            builder.add_line(None, is_plain_pattern(line).then_some(line)?).ok()?;
        }
    }
    builder.build().ok()
}

/// Such as `*.py[cod]`, `!/keep/`, `**/logs/**` and `\#*`. The crate and git may differ on `{a,b}`, `[[:digit:]]`,
/// `[^a]`, `a**`, `**/` and other escapes.
fn is_plain_pattern(line: &str) -> bool {
    static PLAIN: LazyLock<Regex> = LazyLock::new(|| {
        let one = r"([A-Za-z0-9._?+@~$#,=: -]|\\#|\[([A-Za-z0-9._]|[A-Za-z0-9]-[A-Za-z0-9])+\])";
        let name = format!(r"(\*|(\*?{one})+\*?)");
        pattern(&format!(r"^!?/?((\*\*/)?{name}/)*(\*\*/)?{name}(/|/\*\*)?$"))
    });
    PLAIN.is_match(line)
}
