//! What a check command rests on: the test files that it names, and the script entry or recipe that it runs.

use super::{
    File,
    invocation::{Invocation, TOOLS},
    recipes,
};
use crate::{calls::checks::is_commit_hook, text::pattern};
use ralph_agent::test_names::is_test;
use regex::Regex;
use std::{
    path::{Component, Path, PathBuf},
    sync::LazyLock,
};

pub(crate) const LEFTHOOK_FILES: [&str; 6] =
    ["lefthook.yml", "lefthook.yaml", "lefthook.toml", "lefthook.json", ".lefthook.yml", ".lefthook.yaml"];
/// How many scripts deep the calls of one script by another are followed.
const DEEPEST: usize = 4;
const SEPARATORS: [char; 7] = [';', '&', '|', '\n', '(', ')', '`'];

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Part {
    pub file: PathBuf,
    pub kind: Kind,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Kind {
    Whole,
    /// A file that would be used in place of the machinery, if it appeared.
    Absent,
    /// An entry of `scripts` in `package.json`, with its `pre` and `post` entries.
    Script(String),
    /// The `name` in `package.json`, by which a check selects a package. Selecting none is no error to pnpm.
    Name,
    /// A recipe of make or just. An empty name is the first one.
    Recipe(String),
}

impl Part {
    fn within(&self, text: &str) -> Option<String> {
        match &self.kind {
            Kind::Whole | Kind::Absent => None,
            Kind::Script(name) => recipes::script(text, name),
            Kind::Name => recipes::package(text)["name"].as_str().map(str::to_owned),
            Kind::Recipe(name) => recipes::recipe_and_programs(text, name),
        }
    }

    /// The shell commands that this part runs, given its file's text.
    pub fn commands(&self, text: &str) -> String {
        match &self.kind {
            Kind::Script(name) => recipes::script_commands(text, name),
            Kind::Recipe(name) => recipes::recipe_commands(text, name),
            _ => String::new(),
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
            Kind::Name => recipes::pin_keys(before, now, &[], &["name"]),
            Kind::Recipe(name) => recipes::pin_recipe(before, now, name),
        }
    }
}

/// The project as it was before the work. Paths are from its root.
pub(super) struct Project<'a> {
    pub root: &'a Path,
    pub existed: &'a dyn Fn(&Path) -> bool,
    pub old_text: &'a dyn Fn(&Path) -> String,
    /// The `package.json` files that a workspace's command may select, as far as they matter.
    pub packages: &'a [&'a Path],
}

/// The test files that `command` names, when it starts in `dir`.
pub(crate) fn named_files(command: &str, root: &Path, dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let parts = of(command, dir, &Project { root, existed: &|_| false, old_text: &|_| String::new(), packages: &[] });
    parts.into_iter().filter(|part| part.kind == Kind::Whole).map(|part| part.file)
}

/// If not, every part of `command` is a file whose path marks it as a test.
pub(super) fn may_run_recipe(command: &str) -> bool {
    static NAMES_A_TOOL: LazyLock<Regex> = LazyLock::new(|| {
        // The shell drops quotes and backslashes, even in the middle of a word.
        let spellings = TOOLS.map(|tool| tool.chars().map(|letter| format!(r#"{letter}['"\\]*"#)).collect::<String>());
        pattern(&spellings.join("|"))
    });
    NAMES_A_TOOL.is_match(command) || is_commit_hook(command)
}

pub(super) fn of(command: &str, dir: &Path, project: &Project) -> Vec<Part> {
    let mut parts = named_by(command, dir, project);
    let mut followed = 0;
    for _ in 0..DEEPEST {
        let (callers, mut called) = (&parts[followed..], Vec::new());
        for part in callers.iter().filter(|part| matches!(part.kind, Kind::Script(_) | Kind::Recipe(_))) {
            let text = part.commands(&(project.old_text)(&part.file));
            called.extend(named_by(&text, part.file.parent().unwrap_or(dir), project));
        }
        followed = parts.len();
        // The files of tests that a script names are left to the judge, like any others.
        for part in called.into_iter().filter(|part| part.kind != Kind::Whole) {
            if !parts.contains(&part) {
                parts.push(part);
            }
        }
    }
    parts
}

fn named_by(command: &str, start: &Path, project: &Project) -> Vec<Part> {
    let (root, mut parts) = (project.root, Vec::new());
    for (dir, simple) in simple_commands(command, start, root) {
        let words = words_of(&simple);
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        if !ralph_evidence::is_linter(&simple) {
            let files = words.iter().flat_map(|word| spellings(word, &words));
            let files = files.filter_map(|file| within(root, &dir, &file)).filter(|it| is_test(it) || is_hook(it));
            let files = files.chain(words.iter().flat_map(|word| hook_settings(word)).map(PathBuf::from));
            parts.extend(files.map(|file| Part { file, kind: Kind::Whole }));
            parts.extend(Invocation::find(&words, &dir, root).iter().flat_map(|call| call.parts(project)));
        }
    }
    parts.dedup();
    parts
}

/// What is redirected to is output, not machinery.
fn words_of(simple: &str) -> Vec<String> {
    shlex::split(simple.split('>').next().unwrap_or_default()).unwrap_or_default()
}

/// Each program's part of `command`, with the folder that it runs in.
pub(super) fn simple_commands(command: &str, start: &Path, root: &Path) -> Vec<(PathBuf, String)> {
    let mut found = Vec::new();
    let command =
        ["$PWD/", "${PWD}/", "$(pwd)/"].iter().fold(command.to_owned(), |text, here| text.replace(here, "./"));
    // Read with its quotes and again without, which sees into `sh -c '...'`. Too many parts do no harm.
    for text in [command.clone(), command.replace(['\'', '"'], " ")] {
        let (mut dir, mut outer_dirs) = (start.to_owned(), Vec::new());
        for piece in text.split_inclusive(SEPARATORS) {
            let simple = piece.trim_end_matches(SEPARATORS);
            let words = words_of(simple);
            if let ["cd", to, ..] | ["{" | "if" | "then", "cd", to, ..] | [.., "-c" | "-ec" | "-lc", "cd", to] =
                Vec::from_iter(words.iter().map(String::as_str))[..]
            {
                dir = within(root, &dir, to).unwrap_or_default();
            }
            found.push((dir.clone(), simple.to_owned()));
            if piece.ends_with('(') {
                outer_dirs.push(dir.clone());
            } else if piece.ends_with(')') {
                dir = outer_dirs.pop().unwrap_or(dir);
            }
        }
    }
    found
}

fn is_hook(file: &Path) -> bool {
    file.parent() != Some(Path::new(""))
        && file.file_stem().is_some_and(|stem| stem == "pre-commit" || stem == "pre-push")
}

/// The files that say what a manager of commit hooks runs.
fn hook_settings(word: &str) -> Vec<&'static str> {
    let lint_staged = [".lintstagedrc", ".lintstagedrc.json", "lint-staged.config.js", "lint-staged.config.mjs"];
    match word.rsplit('/').next() {
        Some("lefthook") => LEFTHOOK_FILES.to_vec(),
        Some("lint-staged") => lint_staged.to_vec(),
        Some("pre-commit") => {
            [&[".pre-commit-config.yaml", ".husky/pre-commit", ".githooks/pre-commit"][..], &lint_staged].concat()
        }
        _ => Vec::new(),
    }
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

/// `path`, as seen from `dir`, relative to the root. `None` if it is outside.
pub(super) fn within(root: &Path, dir: &Path, path: &str) -> Option<PathBuf> {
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
        let old_text = |path: &Path| match path.to_str() {
            Some("package.json") => {
                r#"{"scripts": {"all": "npm run unit", "unit": "npm test --workspaces"}}"#.to_owned()
            }
            Some("Makefile") => "ci:\n\t@$(MAKE) -C lib check\n".to_owned(),
            _ => format!(r#"{{"name": "@acme/{}"}}"#, path.iter().nth(1).unwrap_or_default().display()),
        };
        let packages = [Path::new("packages/api/package.json"), Path::new("packages/web/package.json")];
        let project =
            Project { root: Path::new("/project"), existed: &|_| false, old_text: &old_text, packages: &packages };
        of(command, Path::new(""), &project).iter().any(|part| part.file == Path::new(file))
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
            ("make -Clib check", "lib/Makefile"),
            ("make ci", "lib/Makefile"),
            ("(cd a && true) && cd b && npm test", "b/package.json"),
            ("sh -e .husky/pre-commit", ".husky/pre-commit"),
            ("pre-commit run", ".pre-commit-config.yaml"),
        ] {
            assert!(pins(command, file), "{command} should pin {file}");
        }
    }

    #[test]
    fn a_workspace_command_pins_the_packages_that_it_selects() {
        for (command, pins_all) in [
            ("npm test -w @acme/api", false),
            ("npm -w packages/api test", false),
            ("npm run test --workspace=./packages/api", false),
            ("pnpm --filter api test", false),
            ("pnpm -F @acme/api run test", false),
            ("yarn workspace @acme/api test", false),
            ("pnpm --filter '@acme/*' test", true),
            ("pnpm -r test", true),
            ("yarn workspaces foreach -A run test", true),
            ("npx turbo run test", true),
            ("npm run all", true),
        ] {
            let pinned = ["api", "web"].map(|name| pins(command, &format!("packages/{name}/package.json")));
            assert_eq!(pinned, [true, pins_all], "{command}");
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
