//! Chooses the targets for `cargo.sh`, and reads the logs that `cargo test` and nextest leave through it.

use crate::{
    Runner, Selection, Status, TestResult, Unloaded, entries, has_extension, invocation::Check, missing, results::Run,
};
use serde_json::Value;
use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    path::{Path, PathBuf},
};

/// Selected files, and the flags that make cargo build their target. Each gets a run of cargo to itself, since cargo
/// runs no test once any target fails to compile.
#[derive(Debug)]
pub struct Targets {
    flags: String,
    files: Vec<PathBuf>,
}

pub fn select(root: &Path, selection: &Selection, folder: &Path) -> io::Result<Vec<Targets>> {
    let mut files_by_flags: BTreeMap<String, Vec<PathBuf>> = BTreeMap::new();
    for file in selection.files.iter().filter(|file| has_extension(file, "rs") && root.join(file).is_file()) {
        for flags in flags_for(root, file, selection.names.is_empty()) {
            files_by_flags.entry(flags).or_default().push(file.clone());
        }
    }
    let targets: Vec<_> = files_by_flags.into_iter().map(|(flags, files)| Targets { flags, files }).collect();
    let lines = targets.iter().enumerate().map(|(number, target)| format!("{number}\t{}\n", target.flags));
    fs::write(folder.join("rust-targets"), lines.collect::<String>())?;
    // A name that a macro computes cannot be a filter, so then the whole target runs.
    if selection.names.iter().all(|name| is_word(name)) {
        fs::write(
            folder.join("rust-names"),
            selection.names.iter().map(|name| format!("{name}\n")).collect::<String>(),
        )?;
    }
    Ok(targets)
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && !text.starts_with('-') && text.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-')
}

fn flags_for(root: &Path, file: &Path, with_doc_tests: bool) -> Vec<String> {
    let package = file.ancestors().skip(1).find(|folder| root.join(folder).join("Cargo.toml").is_file());
    let Some(package) = package else { return Vec::new() };
    let (inside, package) = (file.strip_prefix(package).unwrap_or(file), root.join(package));
    let manifest: toml::Table = crate::read(&package.join("Cargo.toml")).parse().unwrap_or_default();
    let declared = manifest
        .get("test")
        .and_then(|tests| tests.as_array())
        .into_iter()
        .flatten()
        .find_map(|test| (Path::new(test.get("path")?.as_str()?) == inside).then(|| test.get("name")?.as_str())?);
    let finds_tests = manifest.get("package").and_then(|package| package.get("autotests")?.as_bool()).unwrap_or(true);
    let parts: Vec<_> = inside.iter().filter_map(|part| part.to_str()).collect();
    let test = declared.or(match parts[..] {
        ["tests", name] if finds_tests => name.strip_suffix(".rs"),
        ["tests", name, ..] if finds_tests && package.join("tests").join(name).join("main.rs").is_file() => Some(name),
        _ => None,
    });
    if let Some(name) = test.filter(|name| is_word(name)) {
        return vec![format!("--test {name}")];
    }
    let has_library = manifest.contains_key("lib") || package.join("src/lib.rs").is_file();
    let flags = match parts[..] {
        ["src", "main.rs"] | ["src", "bin", ..] => "--bins",
        ["src", "lib.rs"] => "--lib",
        ["src", ..] if has_library => "--lib --bins",
        ["src", ..] => "--bins",
        ["examples", ..] => "--examples",
        _ => "--tests",
    };
    let has_doc_tests = flags.starts_with("--lib") && with_doc_tests && crate::read(&root.join(file)).contains("```");
    [flags].into_iter().chain(has_doc_tests.then_some("--doc")).map(String::from).collect()
}

pub fn read(check: &Check, folder: &Path, runner: Runner, selected: &[Targets], keep_going: bool) -> Run {
    let mut run = Run { invocation: check.invocation_in(folder, runner), complete: true, ..Run::default() };
    let doc_logs: Vec<_> = entries(folder, "doc.")
        .into_iter()
        .filter(|log| !has_extension(log, "pipe") && !has_extension(log, "errors"))
        .collect();
    for log in &doc_logs {
        read_doc_tests(check, log, &mut run);
    }
    run.number_twins();
    for target in entries(folder, "target-") {
        read_target(check, &target, runner, &mut run);
    }
    let builds = entries(folder, "build-");
    for build in &builds {
        let number = build.to_string_lossy().rsplit('-').next().and_then(|number| number.parse::<usize>().ok());
        read_build(check, build, runner, number.and_then(|number| selected.get(number)), &mut run);
    }
    // Cargo stops at the first target that fails. Only doc tests are known to come last.
    let carried_on = keep_going || crate::read(&folder.join("command")).contains("\0--no-fail-fast\0");
    run.complete &= match crate::read(&folder.join("status")).trim() {
        "" => false,
        "0" => true,
        _ if builds.is_empty() => carried_on || !doc_logs.is_empty(),
        _ => keep_going && !selected.is_empty() && !run.unloaded.is_empty(),
    };
    run
}

fn status_of(line: &str) -> Option<Status> {
    match line.split([' ', ':']).next()? {
        "ok" => Some(Status::Passed),
        "failed" => Some(Status::Failed),
        "ignored" => Some(Status::Skipped),
        _ => None,
    }
}

fn listed(path: &Path) -> BTreeSet<String> {
    crate::read(path).lines().filter_map(|line| line.strip_suffix(": test")).map(String::from).collect()
}

/// What libtest's log says of the tests with these `names`. `None` if it names one twice, and so is not the runner's alone.
fn read_log(log: &str, names: &BTreeSet<String>) -> Option<BTreeMap<String, Status>> {
    // An entry is a status, a reason that may span lines, and the name. A line that was cut off may name another test.
    let (mut statuses, mut open) = (BTreeMap::new(), None);
    for line in log.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n')) {
        let name = names.get(line.rsplit(' ').next().unwrap_or(line));
        open = match (open, status_of(line)) {
            (Some(Status::Failed), _) => open,
            // A pass has no reason, so its line is the whole entry.
            (_, Some(Status::Passed)) if name.is_none_or(|name| line != format!("ok {name}")) => open,
            (_, status) => status.or(open),
        };
        if let Some((name, status)) = name.zip(open) {
            statuses.insert(name.clone(), status).is_none().then_some(())?;
            open = None;
        }
    }
    Some(statuses)
}

fn read_target(check: &Check, folder: &Path, runner: Runner, run: &mut Run) {
    let mut statuses: BTreeMap<_, _> =
        listed(&folder.join("ignored")).into_iter().map(|name| (name, Status::Skipped)).collect();
    let mut lists = entries(folder, "log.");
    lists.retain(|path| has_extension(path, "list"));
    // Nextest tries a test again, and its last try counts.
    lists.sort_by_cached_key(|list| fs::metadata(list).and_then(|metadata| metadata.modified()).ok());
    for list in lists {
        let mut waiting = listed(&list);
        let logged = read_log(&crate::read(&list.with_extension("")), &waiting).unwrap_or_default();
        waiting.retain(|name| !logged.contains_key(name));
        statuses.extend(logged);
        match waiting.len() {
            // The process died, and only this test can have been running.
            0 | 1 => statuses.extend(waiting.into_iter().map(|name| (name, Status::Failed))),
            _ => run.complete = false,
        }
    }

    let sources = sources(check, folder);
    let Some(root_file) = sources.first() else { return };
    for (name, status) in statuses {
        let parts: Vec<_> = name.split("::").map(|part| part.trim_start_matches("r#")).collect();
        let (file, depth) = file_of(&sources, &parts[..parts.len() - 1]).unwrap_or((root_file, 0));
        run.tests.push(TestResult {
            name: format!("{}::{name}", root_file.display()),
            runner,
            file: Some(file.clone()),
            path: parts[depth..].iter().map(|part| (*part).to_owned()).collect(),
            status,
            message: String::new(),
        });
    }
}

/// A target's files by the compiler's list of them, its root first.
fn sources(check: &Check, folder: &Path) -> Vec<PathBuf> {
    let noted = crate::read(&folder.join("sources"));
    let mut noted = noted.split('\0').map(Path::new);
    let (Some(list), Some(package)) = (noted.next(), noted.next()) else { return Vec::new() };
    let list = crate::read(list);
    let files = list.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.strip_suffix(':'));
    let files: Vec<_> = files.map(|file| file.replace("\\ ", " ")).collect();
    let Some(first) = files.first() else { return Vec::new() };
    // The paths start at the workspace's root, which is the package's folder or one above it.
    let holds_package = |base: &&Path| base.join(first).is_file() && base.join(first).starts_with(package);
    let base = package.ancestors().find(holds_package).unwrap_or(package);
    files.iter().filter_map(|file| check.relative(&base.join(file))).collect()
}

/// The file of the innermost of `modules` that has its own, and how many modules lead there.
fn file_of<'a>(sources: &'a [PathBuf], modules: &[&str]) -> Option<(&'a PathBuf, usize)> {
    let folder = sources.first()?.parent()?;
    for depth in (1..=modules.len()).rev() {
        let module = folder.join(modules[..depth].join("/"));
        let candidates = [module.with_extension("rs"), module.join("mod.rs")];
        if let Some(file) = sources.iter().find(|file| candidates.contains(file)) {
            return Some((file, depth));
        }
    }
    None
}

/// The log's first line is rustdoc's folder. Names lose their line, which any edit above the test would change.
fn read_doc_tests(check: &Check, log: &Path, run: &mut Run) {
    let text = crate::read(log);
    let base = Path::new(text.lines().next().unwrap_or_default());
    let parse = |line: &str| {
        let status = status_of(line)?;
        let (name, number) = line.split_once(' ')?.1.rsplit_once("(line ")?;
        let number: usize = number.split(')').next()?.parse().ok()?;
        let (file, item) = name.split_once(" - ")?;
        let file = check.relative(&base.join(file))?;
        let test = TestResult {
            name: format!("{} - {}", file.display(), item.trim()).trim_end_matches(" - ").to_owned(),
            runner: Runner::Cargo,
            file: Some(file),
            path: Vec::new(),
            status: if status == Status::Failed { Status::Missing } else { status },
            message: String::new(),
        };
        Some((number, test))
    };
    let mut tests: Vec<_> = text.lines().skip(1).filter_map(parse).collect();
    tests.sort_by_key(|(line, test)| (test.file.clone(), *line));
    run.tests.extend(tests.into_iter().map(|(_, test)| test));
}

fn read_build(check: &Check, path: &Path, runner: Runner, selected: Option<&Targets>, run: &mut Run) {
    for event in crate::read(path).lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()) {
        let (error, target) = (&event["message"], &event["target"]);
        let text = error["message"].as_str().unwrap_or_default();
        if event["reason"] != "compiler-message" || error["level"] != "error" || text.starts_with("aborting due to") {
            continue;
        }
        let source = Path::new(target["src_path"].as_str().unwrap_or_default());
        let manifest = Path::new(event["manifest_path"].as_str().unwrap_or_default());
        let unloaded = match target["kind"][0].as_str() {
            Some("test" | "example" | "bench") if !source.ends_with("main.rs") => Some(source),
            Some("custom-build") => manifest.parent(),
            _ => source.parent(),
        };
        let paths = match selected {
            Some(targets) => targets.files.clone(),
            None => vec![unloaded.and_then(|path| check.relative(path)).unwrap_or_default()],
        };
        let missing = missing::in_rust(error["code"]["code"].as_str(), text);
        let message = error["rendered"].as_str().unwrap_or(text).trim_end();
        run.unloaded.extend(paths.into_iter().map(|path| Unloaded { runner, path, missing, message: message.into() }));
    }
}
