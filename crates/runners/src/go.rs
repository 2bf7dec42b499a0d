//! Chooses the packages and tests for `go.sh`, and reads the events of `go test -json` that it keeps.

use crate::{Runner, Selection, Status, TestResult, Unloaded, entries, invocation::Check, missing, results::Run};
use serde::Deserialize;
use std::{
    collections::{BTreeMap, HashMap},
    fs, io,
    path::{Path, PathBuf},
};

const MESSAGE_LIMIT: usize = 4000;

fn is_test_file(path: &Path) -> bool {
    path.to_string_lossy().ends_with("_test.go")
}

/// The functions in a file that `go test` runs.
fn test_functions(source: &str) -> impl Iterator<Item = &str> {
    let names = source.lines().filter_map(|line| Some(line.strip_prefix("func ")?.split_once('(')?.0.trim()));
    names.filter(|name| {
        ["Test", "Example", "Fuzz"].iter().any(|prefix| name.starts_with(prefix))
            && name.chars().all(|c| c.is_alphanumeric() || c == '_')
            && *name != "TestMain"
    })
}

pub fn select(root: &Path, selection: &Selection, folder: &Path) -> io::Result<()> {
    let mut sources: BTreeMap<PathBuf, String> = BTreeMap::new();
    for file in selection.files.iter().map(|file| root.join(file)).filter(|file| is_test_file(file) && file.is_file()) {
        *sources.entry(file.parent().unwrap_or(root).to_owned()).or_default() += &(crate::read(&file) + "\n");
    }
    let mut lines = String::new();
    for (package, source) in sources {
        let wanted = |name: &&str| selection.names.is_empty() || selection.names.iter().any(|wanted| wanted == name);
        let names: Vec<_> = test_functions(&source).filter(wanted).collect();
        // A suite's methods run under a function that any file of the package may hold.
        let has_suite = source.lines().any(|line| line.starts_with("func (") && line.contains(") Test"));
        if has_suite || !names.is_empty() {
            lines += &format!("{}\t{}\n", package.display(), if has_suite { String::new() } else { names.join("|") });
        }
    }
    fs::write(folder.join("go-packages"), lines)
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Event {
    action: String,
    package: String,
    test: String,
    output: String,
    import_path: String,
    failed_build: String,
}

#[derive(Default)]
struct Test {
    status: Option<Status>,
    output: String,
}

#[derive(Default)]
struct Package {
    tests: BTreeMap<String, Test>,
    output: String,
    failed: bool,
    failed_build: String,
}

impl Package {
    fn add(&mut self, event: Event) {
        if event.test.is_empty() {
            self.output += &event.output;
            self.failed |= event.action == "fail";
            self.failed_build += &event.failed_build;
            return;
        }
        let test = self.tests.entry(event.test).or_default();
        match event.action.as_str() {
            "output" if test.output.len() < MESSAGE_LIMIT && !event.output.starts_with("=== ") => {
                test.output += &event.output;
            }
            "fail" => test.status = Some(Status::Failed),
            // A failure stands, whatever a test prints and however often it runs.
            "pass" if test.status != Some(Status::Failed) => test.status = Some(Status::Passed),
            "skip" if test.status != Some(Status::Failed) => test.status = Some(Status::Skipped),
            _ => {}
        }
    }
}

pub fn read(check: &Check, folder: &Path) -> Run {
    let mut packages: BTreeMap<String, Package> = BTreeMap::new();
    let mut build_output: HashMap<String, String> = HashMap::new();
    for line in crate::read(&folder.join("events")).lines() {
        match serde_json::from_str::<Event>(line) {
            Ok(event) if event.action == "build-output" => {
                *build_output.entry(event.import_path).or_default() += &event.output
            }
            Ok(event) => packages.entry(event.package.clone()).or_default().add(event),
            // Before version 1.24, a failed build is a line of text, and the compiler's messages are on stderr.
            Err(_) if line.starts_with("FAIL") && line.ends_with(" failed]") => {
                let name = line.split_whitespace().nth(1).unwrap_or_default();
                packages.entry(name.to_owned()).or_default().failed = true;
            }
            Err(_) => {}
        }
    }

    let complete = folder.join("status").exists();
    let mut run = Run { invocation: check.invocation_in(folder, Runner::Go), complete, ..Run::default() };
    let stops_early =
        crate::read(&folder.join("command")).contains("-failfast") && !folder.with_file_name("keep-going").exists();
    let errors = crate::read(&folder.join("errors"));
    for (name, dir) in crate::read(&folder.join("packages")).lines().filter_map(|line| line.split_once('\t')) {
        let Some(package) = packages.remove(name) else { continue };
        let files: Vec<_> = entries(Path::new(dir), "").into_iter().filter(|file| is_test_file(file)).collect();
        if package.failed && package.tests.is_empty() {
            // The package may also have compiled, and then died in `init` or `TestMain`.
            let compiled =
                package.failed_build.is_empty() && !package.output.is_empty() && !package.output.contains(" failed]");
            let message =
                if compiled { &package.output } else { build_output.get(&package.failed_build).unwrap_or(&errors) };
            let missing = !compiled && only_missing(message);
            let paths = files.iter().filter_map(|file| check.relative(file));
            run.unloaded.extend(paths.map(|path| Unloaded {
                runner: Runner::Go,
                path,
                missing,
                message: message.trim().into(),
            }));
        }
        run.complete &= !(stops_early && package.failed);
        add_tests(check, name, package, &files, &mut run);
    }
    run
}

fn only_missing(compiler_output: &str) -> bool {
    let mut messages =
        compiler_output.lines().filter(|line| line.contains(".go:") && !line.starts_with('\t')).peekable();
    messages.peek().is_some() && messages.all(missing::in_go)
}

fn add_tests(check: &Check, package_name: &str, package: Package, files: &[PathBuf], run: &mut Run) {
    let mut file_of = HashMap::new();
    for file in files {
        file_of.extend(test_functions(&crate::read(file)).map(|name| (name.to_owned(), check.relative(file))));
    }
    for (name, test) in package.tests {
        let path: Vec<_> = name.split('/').map(String::from).collect();
        // A name that no file declares can only have been printed.
        let Some(file) = path.first().and_then(|function| file_of.get(function)) else { continue };
        // A test with no verdict was running when the process died.
        let status = test.status.unwrap_or(Status::Failed);
        run.complete &= test.status.is_some() && !(status.is_red() && test.output.contains("\npanic: "));
        run.tests.push(TestResult {
            name: format!("{package_name}.{name}"),
            runner: Runner::Go,
            file: file.clone(),
            path,
            status,
            message: if status.is_red() { test.output.trim().to_owned() } else { String::new() },
        });
    }
}
