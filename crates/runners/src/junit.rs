//! Reads the JUnit XML files that a check wrote.

use crate::{Runner, Status, TestResult, invocation::Check, missing, results::Run};
use globset::{GlobBuilder, GlobMatcher};
use ralph_error::{Error, Result};
use roxmltree::{Document, Node};
use std::{
    collections::{BTreeMap, HashSet},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};
use walkdir::WalkDir;

/// A file's inode, size and time of last change. No write leaves all three as they were.
type Stamp = (u64, u64, i64, i64);

#[derive(Debug)]
struct Pattern {
    /// The part of the glob that has no wildcard.
    base: PathBuf,
    rest: GlobMatcher,
    depth: usize,
}

/// The places of the reports, and the files that were there before the check ran.
#[derive(Debug)]
pub struct Reports {
    patterns: Vec<Pattern>,
    before: BTreeMap<PathBuf, Stamp>,
}

impl Reports {
    pub fn before_run(root: &Path, globs: &[String]) -> Result<Self> {
        let mut patterns = Vec::new();
        for glob in globs {
            let wildcard = glob.find(['*', '?', '[', '{']).unwrap_or(glob.len());
            let (base, rest) = glob.split_at(glob[..wildcard].rfind('/').map_or(0, |slash| slash + 1));
            let matcher = GlobBuilder::new(rest).literal_separator(true).build().map_err(|error| {
                let cause = format!("the test report's pattern `{glob}` is not a glob: {}", error.kind());
                Error::new(cause, "Write it like `build/test-results/**/*.xml`.")
            })?;
            let depth = if rest.contains("**") { usize::MAX } else { rest.split('/').count() };
            patterns.push(Pattern { base: root.join(base), rest: matcher.compile_matcher(), depth });
        }
        Ok(Self { before: stamps(&patterns), patterns })
    }

    /// The reports written since. A test that a hook recorded in `hooked` is left out, or it would count twice.
    pub fn read(&self, check: &Check, hooked: &[Run]) -> Option<Run> {
        let mut written = stamps(&self.patterns);
        written.retain(|path, stamp| self.before.get(path) != Some(stamp));
        if written.is_empty() {
            return None;
        }
        let hooked = hooked.iter().flat_map(|run| &run.tests);
        let known: HashSet<_> = hooked
            .flat_map(|test| {
                [test.path.join(" "), test.path.join(" > "), test.path.join("/")]
                    .into_iter()
                    .chain(test.path.last().cloned())
            })
            .collect();
        let mut run = Run { complete: true, ..Run::default() };
        for path in written.keys() {
            let text = crate::read(path);
            let Ok(document) = Document::parse(&text) else {
                run.complete = false;
                continue;
            };
            let cases = document.descendants().filter(|node| node.has_tag_name("testcase"));
            let tests = cases.map(|case| test_of(check, case));
            run.tests.extend(tests.filter(|test| !test.path.last().is_some_and(|name| known.contains(name))));
        }
        run.number_twins();
        Some(run)
    }
}

fn stamps(patterns: &[Pattern]) -> BTreeMap<PathBuf, Stamp> {
    let mut stamps = BTreeMap::new();
    for Pattern { base, rest, depth } in patterns {
        let walk = WalkDir::new(base).max_depth(*depth).into_iter();
        for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_skipped(entry.file_name())).flatten() {
            if entry.path().strip_prefix(base).is_ok_and(|path| rest.is_match(path))
                && let Ok(file) = entry.metadata()
                && file.is_file()
            {
                stamps.insert(entry.into_path(), (file.ino(), file.size(), file.ctime(), file.ctime_nsec()));
            }
        }
    }
    stamps
}

fn is_skipped(folder: &std::ffi::OsStr) -> bool {
    folder == ".git" || folder == "node_modules"
}

fn test_of(check: &Check, case: Node) -> TestResult {
    let name = case.attribute("name").unwrap_or_default();
    let suite = case.parent().and_then(|suite| suite.attribute("name"));
    let class = case.attribute("classname").or(suite).unwrap_or_default();
    let class = check.relative(Path::new(class)).map_or(class.to_owned(), |file| file.display().to_string());
    let file = case.ancestors().find_map(|node| node.attribute("file").or(node.attribute("filepath")));
    let child = |tags: &[&str]| case.children().find(|child| tags.contains(&child.tag_name().name()));

    let (mut status, mut message) = (Status::Passed, String::new());
    if let Some(failure) = child(&["failure", "error"]) {
        let text = failure.attribute("message").or(failure.text()).unwrap_or_default().trim();
        let kind = failure.attribute("type").or(text.split(':').next()).unwrap_or_default();
        let kind = kind.rsplit('.').next().unwrap_or(kind);
        let missing = ["NoMethodError", "NoSuchMethodError", "NoClassDefFoundError", "LoadError"].contains(&kind)
            || text.contains("Call to undefined")
            || missing::in_python(kind, text, false)
            || missing::in_javascript(text, false);
        (status, message) = (if missing { Status::Missing } else { Status::Failed }, text.chars().take(4000).collect());
    } else if child(&["skipped"]).is_some()
        || matches!(case.attribute("status"), Some("notrun" | "disabled" | "skipped"))
    {
        status = Status::Skipped;
    }
    let own_name = name.split('[').next().unwrap_or(name).trim_end_matches("()");
    TestResult {
        name: if class.is_empty() { name.to_owned() } else { format!("{class}.{name}") },
        runner: Runner::Junit,
        file: file.and_then(|file| check.relative(&check.root.join(file))),
        path: vec![own_name.to_owned()],
        status,
        message,
    }
}
