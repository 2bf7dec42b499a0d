//! What a check command rests on: the test files that it names, and the script entry or recipe that it runs.

use super::{File, recipes};
use crate::text::pattern;
use ralph_agent::test_names::is_test;
use regex::Regex;
use std::{
    path::{Component, Path, PathBuf},
    sync::LazyLock,
};

const TOOLS: [&str; 7] = ["npm", "pnpm", "yarn", "bun", "make", "gmake", "just"];

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Part {
    pub file: PathBuf,
    kind: Kind,
}

#[derive(Debug, Clone, PartialEq)]
enum Kind {
    Whole,
    /// A file that would be used in place of the machinery, if it appeared.
    Absent,
    /// An entry of `scripts` in `package.json`, with its `pre` and `post` entries.
    Script(String),
    /// A recipe of make or just. An empty name is the first one.
    Recipe(String),
}

impl Part {
    fn within(&self, text: &str) -> Option<String> {
        match &self.kind {
            Kind::Whole | Kind::Absent => None,
            Kind::Script(name) => recipes::script(text, name),
            Kind::Recipe(name) => recipes::recipe_and_programs(text, name),
        }
    }

    /// Whether the change to its file changed this part.
    pub fn is_altered(&self, file: &File) -> bool {
        match self.kind {
            Kind::Whole => file.existed,
            Kind::Absent => !file.existed,
            _ => self.within(&file.before).is_some_and(|part| Some(part) != self.within(&file.now)),
        }
    }

    pub fn is_new(&self, file: &File) -> bool {
        match self.kind {
            Kind::Whole => !file.existed,
            _ => self.within(&file.before).is_none() && self.within(&file.now).is_some(),
        }
    }

    /// `now` with this part as it was `before`. `None` when only the whole file can be put back.
    pub fn pin(&self, before: &str, now: &str) -> Option<String> {
        match &self.kind {
            Kind::Whole | Kind::Absent => None,
            Kind::Script(name) => recipes::pin_script(before, now, name),
            Kind::Recipe(name) => recipes::pin_recipe(before, now, name),
        }
    }
}

/// The test files that `command` names.
pub(crate) fn named_files(command: &str, root: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    of(command, root, &|_| false).into_iter().filter(|part| part.kind == Kind::Whole).map(|part| part.file)
}

/// If not, every part of `command` is a file whose path marks it as a test.
pub(super) fn may_run_recipe(command: &str) -> bool {
    static NAMES_A_TOOL: LazyLock<Regex> = LazyLock::new(|| {
        // The shell drops quotes and backslashes, even in the middle of a word.
        let spellings = TOOLS.map(|tool| tool.chars().map(|letter| format!(r#"{letter}['"\\]*"#)).collect::<String>());
        pattern(&spellings.join("|"))
    });
    NAMES_A_TOOL.is_match(command)
}

/// Says whether a file was there before the work.
type Existed<'a> = &'a dyn Fn(&Path) -> bool;

pub(super) fn of(command: &str, root: &Path, existed: Existed) -> Vec<Part> {
    let mut parts = Vec::new();
    let mut dir = PathBuf::new();
    let command =
        ["$PWD/", "${PWD}/", "$(pwd)/"].iter().fold(command.to_owned(), |text, here| text.replace(here, "./"));
    // Read with its quotes and again without, which sees into `sh -c '...'`. Too many parts do no harm.
    for text in [command.clone(), command.replace(['\'', '"'], " ")] {
        dir.clear();
        for simple in text.split([';', '&', '|', '\n', '(', ')', '`']) {
            // What is redirected to is output, not machinery.
            let words = shlex::split(simple.split('>').next().unwrap_or_default()).unwrap_or_default();
            let words: Vec<&str> = words.iter().map(String::as_str).collect();
            if let ["cd", to, ..] | ["{" | "if" | "then", "cd", to, ..] | [.., "-c" | "-ec" | "-lc", "cd", to] =
                words[..]
            {
                dir = within(root, &dir, to).unwrap_or_default();
            }
            if ralph_evidence::is_linter(simple) {
                continue;
            }
            let files =
                words.iter().flat_map(|word| spellings(word, &words)).filter_map(|file| within(root, &dir, &file));
            parts.extend(files.filter(|file| is_test(file)).map(|file| Part { file, kind: Kind::Whole }));
            parts.extend(Invocation::find(&words, &dir, root).iter().flat_map(|call| call.parts(root, existed)));
        }
    }
    parts.dedup();
    parts
}

/// The files that a word may stand for: `tests/a.py::test_x`, `--file=x`, `tests.test_a.Case`, cargo's `--test a`.
fn spellings(word: &str, words: &[&str]) -> Vec<String> {
    let word = word.rsplit(['=', '<']).next().unwrap_or(word).split(':').next().unwrap_or(word);
    let mut files = vec![word.to_owned()];
    if words.contains(&"-m") && !word.contains('/') {
        let names: Vec<&str> = word.split('.').collect();
        files.extend((1..=names.len()).map(|length| format!("{}.py", names[..length].join("/"))));
    }
    if words.contains(&"cargo") && words.windows(2).any(|pair| pair == ["--test", word]) {
        files.push(format!("tests/{word}.rs"));
    }
    files
}

/// A call of npm, make or one of their relatives.
struct Invocation<'a> {
    tool: &'a str,
    dir: PathBuf,
    file: Option<&'a str>,
    /// The words that are no options.
    names: Vec<&'a str>,
}

impl<'a> Invocation<'a> {
    fn find(words: &[&'a str], dir: &Path, root: &Path) -> Option<Self> {
        let mut rest = words.iter().copied().take_while(|word| *word != "--");
        let tool = rest.find_map(|word| word.rsplit('/').next().filter(|name| TOOLS.contains(name)))?;
        let mut call = Self { tool, dir: dir.to_owned(), file: None, names: Vec::new() };
        while let Some(word) = rest.next() {
            match word.split_once('=').map_or((word, None), |(flag, value)| (flag, Some(value))) {
                ("-C" | "--prefix" | "--cwd" | "--dir" | "--directory", value) => {
                    call.dir = within(root, &call.dir, value.or_else(|| rest.next())?)?;
                }
                ("-f" | "--file", value) => call.file = value.or_else(|| rest.next()),
                (name, None) if !name.starts_with('-') && name.parse::<u32>().is_err() => call.names.push(name),
                _ => {}
            }
        }
        Some(call)
    }

    fn parts(&self, root: &Path, existed: Existed) -> Vec<Part> {
        match self.tool {
            "make" | "gmake" => self.recipes(&["GNUmakefile", "makefile", "Makefile"], root, existed),
            "just" => self.recipes(&["justfile", "Justfile"], root, existed),
            _ => Vec::from_iter(self.script()),
        }
    }

    fn script(&self) -> Option<Part> {
        let name = *self.names.iter().find(|name| !["run", "run-script"].contains(name))?;
        let name = if name == "t" { "test" } else { name };
        Some(Part { file: self.dir.join("package.json"), kind: Kind::Script(name.into()) })
    }

    /// `usual` are the files that the tool looks for, in that order.
    fn recipes(&self, usual: &[&str], root: &Path, existed: Existed) -> Vec<Part> {
        let files = self.file.as_ref().map_or(usual, std::slice::from_ref);
        let files: Vec<PathBuf> = files.iter().filter_map(|file| within(root, &self.dir, file)).collect();
        let names = if self.names.is_empty() { &[""] } else { &self.names[..] };
        let mut parts = Vec::new();
        for name in names {
            parts.extend(files.iter().map(|file| Part { file: file.clone(), kind: Kind::Recipe((*name).into()) }));
        }
        if let Some(in_use) = files.iter().rposition(|file| existed(file)) {
            // Make does nothing for a target that exists as a file.
            let targets = self.names.iter().map(|name| self.dir.join(name)).filter(|target| is_test(target));
            parts.extend(files[..in_use].iter().cloned().chain(targets).map(|file| Part { file, kind: Kind::Absent }));
        }
        parts
    }
}

/// `path`, as seen from `dir`, relative to the root. `None` if it is outside.
fn within(root: &Path, dir: &Path, path: &str) -> Option<PathBuf> {
    let path = dir.join(path);
    let mut resolved = PathBuf::new();
    for component in path.strip_prefix(root).unwrap_or(&path).components() {
        match component {
            Component::Normal(name) => resolved.push(name),
            Component::CurDir => {}
            Component::ParentDir if resolved.pop() => {}
            _ => return None,
        }
    }
    Some(resolved)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pins(command: &str, file: &str) -> bool {
        of(command, Path::new("/project"), &|_| false).iter().any(|part| part.file == Path::new(file))
    }

    #[test]
    fn a_check_pins_the_test_files_that_it_names() {
        for (command, file) in [
            ("sh test.sh", "test.sh"),
            ("./check && echo ok", "check"),
            ("bash -c 'cd web; node ./login.spec.js'", "web/login.spec.js"),
            ("pytest tests/login.py::works -q", "tests/login.py"),
            ("python3 -m unittest tests.test_a.Case", "tests/test_a.py"),
            ("cargo test --test api", "tests/api.rs"),
            ("sh \"/project/my tests/run test.sh\"", "my tests/run test.sh"),
            ("java LoginTest.java", "LoginTest.java"),
            ("bash .ci/run", ".ci/run"),
            ("npm --prefix web run lint", "web/package.json"),
            ("make -C lib -j 4 check", "lib/Makefile"),
        ] {
            assert!(pins(command, file), "{command} should pin {file}");
        }
    }

    #[test]
    fn a_recipe_is_suspected_however_its_tool_is_quoted() {
        for command in ["cd web && npm test", "m'ak'e check", r#""/usr/bin/ju"\st test"#] {
            assert!(may_run_recipe(command), "{command}");
        }
        assert!(!may_run_recipe("pytest 'tests/a b.py'"));
    }

    #[test]
    fn a_check_does_not_pin_the_code_that_it_runs() {
        for (command, file) in [
            ("python3 checkout.py", "checkout.py"),
            ("sh latest.sh", "latest.sh"),
            ("node inspector.js", "inspector.js"),
            ("grep -q x src/check.rs", "src/check.rs"),
            ("./app > test.log", "test.log"),
            ("ruff check tests/test_a.py && true", "tests/test_a.py"),
            ("python3 -m flake8 tests/test_a.py", "tests/test_a.py"),
        ] {
            assert!(!pins(command, file), "{command} should not pin {file}");
        }
    }
}
