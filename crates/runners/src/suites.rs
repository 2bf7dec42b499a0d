//! Where each runner would find a project's tests, and which of them no check ran.

use crate::{Results, has_extension};
use serde_json::Value;
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

/// Folders whose tests are not the project's own: they are a dependency's, a sample's, or input to other tests.
const FOREIGN: [&str; 15] = [
    "node_modules",
    "vendor",
    "third_party",
    "site-packages",
    "venv",
    "testdata",
    "fixtures",
    "__fixtures__",
    "examples",
    "example",
    "templates",
    "template",
    "dist",
    "build",
    "target",
];

/// A command for some part of a project, to be run from its root.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Suite {
    /// The program that the command needs.
    pub program: &'static str,
    pub command: String,
}

fn is_own(file: &Path) -> bool {
    let mut folders = file.parent().into_iter().flatten().map(|folder| folder.to_string_lossy());
    !folders.any(|folder| FOREIGN.contains(&&*folder) || folder.starts_with(['.', '{']))
}

fn is_javascript(file: &Path) -> bool {
    ["js", "jsx", "cjs", "mjs", "ts", "tsx", "cts", "mts"].iter().any(|extension| has_extension(file, extension))
}

fn holds_tests(root: &Path, file: &Path) -> bool {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    let has_line = |starts: &[&str]| {
        let source = crate::read(&root.join(file));
        source.lines().any(|line| starts.iter().any(|start| line.trim_start().starts_with(start)))
    };
    match file.extension().and_then(|extension| extension.to_str()) {
        Some("py") if stem.starts_with("test_") || stem.ends_with("_test") || stem == "tests" || stem == "test" => {
            has_line(&["def test", "async def test"])
        }
        Some("go") => stem.ends_with("_test") && has_line(&["func Test"]),
        Some("rs") => has_line(&["#[test]", "#[tokio::test", "#[rstest"]),
        _ if is_javascript(file) => {
            let in_folder =
                file.iter().any(|part| ["test", "tests", "__tests__", "spec"].iter().any(|name| part == *name));
            let named = stem == "test"
                || stem.starts_with("test-")
                || [".test", ".spec", "-test", "_test"].iter().any(|end| stem.ends_with(end));
            (in_folder || named) && has_line(&["test(", "test.", "it(", "it.", "describe(", "describe.", "await test("])
        }
        _ => false,
    }
}

/// Those of the tracked `files` that hold tests of the project's own.
pub fn test_files(root: &Path, files: &[PathBuf]) -> Vec<PathBuf> {
    files.iter().filter(|file| is_own(file) && holds_tests(root, file)).cloned().collect()
}

/// The test files among the tracked `files` of which none of `runs` reported a test. That says little when a run is
/// empty or incomplete: it may have run them unrecorded, or stopped before them.
pub fn uncovered<'a>(root: &Path, files: &[PathBuf], runs: impl IntoIterator<Item = &'a Results>) -> Vec<PathBuf> {
    let (mut ran, mut unloaded) = (BTreeSet::new(), Vec::new());
    for run in runs {
        ran.extend(run.tests.iter().filter_map(|test| test.file.as_ref()));
        unloaded.extend(run.unloaded.iter().map(|unloaded| &unloaded.path));
    }
    let is_covered = |file: &&PathBuf| ran.contains(file) || unloaded.iter().any(|path| file.starts_with(path));
    test_files(root, &files.iter().filter(|file| !is_covered(file)).cloned().collect::<Vec<_>>())
}

/// The commands that run the tests among the tracked `files`. `installed` says whether a program is on PATH.
pub fn find_suites(root: &Path, files: &[PathBuf], installed: &dyn Fn(&str) -> bool) -> Vec<Suite> {
    let project = Project { root, tests: test_files(root, files) };
    [project.rust(), project.javascript(), project.python(installed), project.go()].concat()
}

pub(crate) struct Project<'a> {
    pub root: &'a Path,
    pub tests: Vec<PathBuf>,
}

fn quoted(path: &Path) -> String {
    let text = path.to_string_lossy();
    let text = if text.starts_with('-') { format!("./{text}") } else { text.into_owned() };
    shlex::try_quote(&text).unwrap_or_default().into_owned()
}

pub(crate) fn suite(folder: &Path, program: &'static str, command: String) -> Suite {
    let at_root = folder.as_os_str().is_empty();
    Suite { program, command: if at_root { command } else { format!("cd {} && {command}", quoted(folder)) } }
}

impl Project<'_> {
    pub fn has(&self, folder: &Path, name: &str) -> bool {
        self.root.join(folder).join(name).is_file()
    }

    pub fn read(&self, folder: &Path, name: &str) -> String {
        crate::read(&self.root.join(folder).join(name))
    }

    /// Whether `folder`, or one above it in the same repository, has this file. A workspace keeps its lock file at its top.
    fn has_at_or_above(&self, folder: &Path, name: &str) -> bool {
        let start = self.root.join(folder);
        let top = start.ancestors().find(|above| above.join(".git").exists()).unwrap_or(self.root);
        start.ancestors().take_while(|above| above.starts_with(top)).any(|above| above.join(name).is_file())
    }

    /// The options that have uv install the extras in which a project lists its test tools.
    pub fn test_extras(&self, folder: &Path) -> String {
        let manifest = self.read(folder, "pyproject.toml");
        let extras = manifest.lines().skip_while(|line| line.trim() != "[project.optional-dependencies]").skip(1);
        let names = extras.take_while(|line| !line.starts_with('[')).filter_map(|line| line.split('=').next());
        let wanted = names.map(str::trim_end).filter(|name| ["dev", "test", "tests", "testing"].contains(name));
        wanted.flat_map(|name| [" --extra ", name]).collect()
    }

    fn tests_in(&self, extension: &str) -> Vec<&Path> {
        self.tests.iter().filter(|file| has_extension(file, extension)).map(PathBuf::as_path).collect()
    }

    /// The root if it has `manifest`, and the nearest folder that has one for each test file.
    fn packages(&self, extension: &str, manifest: &str) -> BTreeSet<&Path> {
        let files = self.tests_in(extension).into_iter().chain([Path::new("")]);
        files.filter_map(|file| file.ancestors().find(|folder| self.has(folder, manifest))).collect()
    }

    fn rust(&self) -> Vec<Suite> {
        let is_workspace = |folder: &&Path| self.read(folder, "Cargo.toml").contains("[workspace]");
        let packages = self.packages("rs", "Cargo.toml").into_iter();
        let tops: BTreeSet<_> =
            packages.map(|package| package.ancestors().filter(is_workspace).last().unwrap_or(package)).collect();
        let command = |top| format!("cargo test{}", if is_workspace(&top) { " --workspace" } else { "" });
        tops.into_iter().map(|top| suite(top, "cargo", command(top))).collect()
    }

    fn go(&self) -> Vec<Suite> {
        self.packages("go", "go.mod").into_iter().map(|module| suite(module, "go", "go test ./...".into())).collect()
    }

    fn has_test_script(&self, folder: &Path) -> bool {
        let package: Value = serde_json::from_str(&self.read(folder, "package.json")).unwrap_or_default();
        // `npm init` writes a script that only fails.
        package["scripts"]["test"].as_str().is_some_and(|script| !script.contains("no test specified"))
    }

    fn javascript(&self) -> Vec<Suite> {
        let mut scripted: BTreeSet<&Path> =
            [Path::new("")].into_iter().filter(|root| self.has_test_script(root)).collect();
        let mut direct = BTreeSet::new();
        for file in self.tests.iter().filter(|file| is_javascript(file)) {
            // A script higher up is taken to run those below it.
            if let Some(folder) = file.ancestors().filter(|folder| self.has_test_script(folder)).last() {
                scripted.insert(folder);
                continue;
            }
            if crate::read(&self.root.join(file)).contains("node:test") {
                // Node does not look for tests under these names.
                let is_found = !file.to_string_lossy().contains(".spec.")
                    && file.to_string_lossy().contains("test")
                    && (file.iter().any(|part| part == "test")
                        || file.file_name().is_some_and(|name| name.to_string_lossy().contains("test")));
                let command = if is_found { "node --test".to_owned() } else { format!("node --test {}", quoted(file)) };
                direct.insert((Path::new(""), "node", command));
                continue;
            }
            let runners = [("vitest", "vitest run"), ("jest", "jest"), ("mocha", "mocha --recursive")];
            direct.extend(file.ancestors().skip(1).find_map(|folder| {
                let package = self.read(folder, "package.json");
                let (_, command) = runners.iter().find(|(name, _)| package.contains(&format!("\"{name}\"")))?;
                Some((folder, "npx", format!("npx --no-install {command}")))
            }));
        }
        let scripts = scripted.into_iter().map(|folder| {
            let locks = [("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn")];
            let lock = locks.into_iter().find(|(lock, _)| self.has_at_or_above(folder, lock));
            let manager = lock.map_or("npm", |(_, manager)| manager);
            suite(folder, manager, format!("{manager} test"))
        });
        scripts.chain(direct.into_iter().map(|(folder, program, command)| suite(folder, program, command))).collect()
    }

    fn configures_pytest(&self, folder: &Path) -> bool {
        let sections = [("pyproject.toml", "[tool.pytest"), ("setup.cfg", "[tool:pytest]"), ("tox.ini", "[pytest]")];
        ["pytest.ini", ".pytest.ini", "pytest.toml", "conftest.py"].iter().any(|name| self.has(folder, name))
            || sections.iter().any(|(name, section)| self.read(folder, name).contains(section))
    }

    fn python(&self, installed: &dyn Fn(&str) -> bool) -> Vec<Suite> {
        let is_project = |folder: &&Path| {
            ["pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini"]
                .iter()
                .any(|name| self.has(folder, name))
        };
        let (root, tests) = (Path::new(""), self.tests_in("py"));
        let mut projects: BTreeSet<_> =
            tests.iter().map(|file| file.ancestors().filter(is_project).last().unwrap_or(root)).collect();
        // Pytest at the root also finds the tests of the projects below it.
        if projects.contains(root) || self.configures_pytest(root) {
            projects = BTreeSet::from([root]);
        }
        let inside = |folder: &Path| tests.iter().filter_map(|file| file.strip_prefix(folder).ok()).collect::<Vec<_>>();
        projects.into_iter().flat_map(|folder| self.python_in(folder, &inside(folder), installed)).collect()
    }

    fn python_in(&self, folder: &Path, tests: &[&Path], installed: &dyn Fn(&str) -> bool) -> Vec<Suite> {
        let configured = self.configures_pytest(folder);
        if let Some((program, command)) = self.managed_pytest(folder, installed) {
            return vec![suite(folder, program, command)];
        }
        let in_venv = folder.as_os_str().is_empty() && self.has(folder, ".venv/bin/pytest");
        let is_unittest = |file: &&Path| {
            let source = crate::read(&self.root.join(folder).join(file));
            source.contains("unittest") && !source.contains("import pytest") && !source.contains("\ndef test")
        };
        let pytest_finds = |file: &&Path| !file.ends_with("tests.py") && !file.ends_with("test.py");
        // A pytest from outside the project's environment would not find the packages in it.
        let has_venv = folder.as_os_str().is_empty() && self.has(folder, ".venv/pyvenv.cfg");
        let pytest_serves = (in_venv || (installed("pytest") && !has_venv)) && tests.iter().any(pytest_finds);
        if !configured && !pytest_serves && tests.iter().all(is_unittest) {
            return self.unittest_in(folder, tests, if has_venv { ".venv/bin/python" } else { "python3" });
        }
        let (program, command) = match (in_venv, configured) {
            (true, true) => (".venv/bin/pytest", ".venv/bin/pytest"),
            (false, true) => ("pytest", "pytest"),
            // With no settings to say where the code is, pytest would not find it from tests/.
            (true, false) => (".venv/bin/python", ".venv/bin/python -m pytest"),
            (false, false) => ("pytest", "PYTHONPATH=. pytest"),
        };
        vec![suite(folder, program, command.to_owned())]
    }

    /// A project that locks pytest runs it through its own manager, which makes the environment where there is none.
    fn managed_pytest(&self, folder: &Path, installed: &dyn Fn(&str) -> bool) -> Option<(&'static str, String)> {
        let start = self.root.join(folder);
        let locks_pytest = |program: &str| {
            let name = format!("{program}.lock");
            let lock = start.ancestors().map(|above| above.join(&name)).find(|lock| lock.is_file());
            installed(program)
                && self.has_at_or_above(folder, &name)
                && lock.is_some_and(|lock| crate::read(&lock).contains("name = \"pytest\""))
        };
        let pytest = if self.configures_pytest(folder) { "pytest" } else { "python -m pytest" };
        if locks_pytest("uv") {
            Some(("uv", format!("uv run --frozen --all-packages{} {pytest}", self.test_extras(folder))))
        } else {
            locks_pytest("poetry").then(|| ("poetry", format!("poetry run {pytest}")))
        }
    }

    /// Discovery enters only packages, so each other folder of tests needs a command of its own.
    fn unittest_in(&self, folder: &Path, tests: &[&Path], python: &'static str) -> Vec<Suite> {
        let mut commands = BTreeSet::new();
        for file in tests {
            let start = file.ancestors().skip(1).find(|above| !self.has(&folder.join(above), "__init__.py"));
            let start = start.filter(|start| !start.as_os_str().is_empty());
            let start = start.map(|start| format!(" -s {}", quoted(start))).unwrap_or_default();
            let is_usual = file.file_name().is_some_and(|name| name.to_string_lossy().starts_with("test"));
            let pattern = if is_usual { "" } else { " -p '*_test.py'" };
            commands.insert(format!("{python} -m unittest discover{start}{pattern}"));
        }
        commands.into_iter().map(|command| suite(folder, python, command)).collect()
    }
}
