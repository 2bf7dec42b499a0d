//! One recorded run of a check: the folder that the hooks write to, and the environment that leads them there.

use crate::{Hooks, Results, Runner, cargo, events, go, invocation::Check, junit::Reports, spare::Spare};
use ralph_error::Result;
use serde::{Deserialize, Serialize};
use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};
use tempfile::TempDir;

/// The tests to run. With a selection, a runner also carries on after a failure.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Selection {
    /// Files that hold tests, from the project's root. They need not exist. With none, every test runs.
    pub files: Vec<PathBuf>,
    /// The names of test functions in those files, without their modules. They narrow all but JavaScript runs.
    /// Without them, a file of Rust selects its whole target, and its package's doc tests if it has any.
    pub names: Vec<String>,
}

#[derive(Debug, Clone, Copy)]
pub struct Request<'a> {
    pub root: &'a Path,
    /// A folder outside the project that the check can write. Each recording makes a folder of its own there.
    pub out_dir: &'a Path,
    /// The environment that the check would have if it were not recorded.
    pub env: &'a [(OsString, OsString)],
    pub only: Option<&'a Selection>,
    /// Globs, from the root, for the JUnit XML files that the check writes.
    pub reports: &'a [String],
}

#[derive(Debug)]
pub struct Recording {
    folder: TempDir,
    spare: Arc<Spare>,
    check: Check,
    env: Vec<(OsString, OsString)>,
    rust_targets: Vec<cargo::Targets>,
    keep_going: bool,
    reports: Reports,
}

impl Recording {
    pub(crate) fn start(hooks: &Hooks, request: Request<'_>) -> Result<Self> {
        fs::create_dir_all(request.out_dir)?;
        let root = request.root.canonicalize()?;
        let selection = request.only.filter(|only| !only.files.is_empty());

        let files: Option<Vec<_>> =
            selection.map(|only| only.files.iter().map(|file| root.join(file).display().to_string()).collect());
        let names = selection.map_or(&[][..], |only| &only.names);
        let keep_going = request.only.is_some();
        let json = serde_json::json!({ "root": root.to_string_lossy(), "keep_going": keep_going, "files": files, "names": names });
        let folder = hooks.spare.take(&request.out_dir.canonicalize()?, &json.to_string())?;
        if keep_going {
            fs::write(folder.path().join("keep-going"), "")?;
        }
        let mut rust_targets = Vec::new();
        if let Some(selection) = selection {
            rust_targets = cargo::select(&root, selection, folder.path())?;
            go::select(&root, selection, folder.path())?;
        }

        let env = hook_env(hooks, folder.path(), request.env)?;
        let text = |(name, value): &(OsString, OsString)| {
            (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned())
        };
        let whole_env: BTreeMap<_, _> = request.env.iter().chain(&env).map(text).collect();
        let reports = Reports::before_run(&root, request.reports)?;
        Ok(Self {
            folder,
            spare: hooks.spare.clone(),
            check: Check { root, env: whole_env },
            env,
            rust_targets,
            keep_going,
            reports,
        })
    }

    /// The variables to set for the check, on top of those in the request.
    pub fn env(&self) -> Vec<(OsString, OsString)> {
        self.env.clone()
    }

    /// Reads what the runners reported. Call it once the check has ended.
    pub fn finish(self) -> Results {
        let mut paths = crate::entries(self.folder.path(), "");
        let is_unused = paths.len() == 1;
        // A check runs its runners in turn, so the order of their last writes is the order of their starts.
        paths.sort_by_cached_key(|path| fs::metadata(path).and_then(|metadata| metadata.modified()).ok());
        let mut runs = Vec::new();
        for path in paths {
            let cargo = |runner| cargo::read(&self.check, &path, runner, &self.rust_targets, self.keep_going);
            match path.file_stem().and_then(|stem| stem.to_str()) {
                Some("cargo") => runs.push(cargo(Runner::Cargo)),
                Some("nextest") => runs.push(cargo(Runner::Nextest)),
                Some("go") => runs.push(go::read(&self.check, &path)),
                _ if crate::has_extension(&path, "jsonl") => runs.extend(events::read(&self.check, &path)),
                _ => {}
            }
        }
        let reported = self.reports.read(&self.check, &runs);
        runs.extend(reported);
        if is_unused {
            self.spare.keep(self.folder);
        }
        Results::of(runs)
    }
}

/// The variables that load the hooks, and have them write to `folder`.
fn hook_env(hooks: &Hooks, folder: &Path, env: &[(OsString, OsString)]) -> Result<Vec<(OsString, OsString)>> {
    // A list of paths cannot quote these characters. The check then runs unrecorded, which is better than failing.
    let plain =
        |path: &Path| path.to_str().filter(|text| !text.contains([':', '\'', '"', '\\', '\n'])).map(String::from);
    let (shims, Some(hooks), Some(folder)) = (&hooks.shims, plain(&hooks.dir), plain(folder)) else {
        return Ok(Vec::new());
    };
    let value = |name: &str| env.iter().rfind(|(key, _)| key == name).map(|(_, value)| value).filter(|v| !v.is_empty());
    let prepend = |name: &str, first: &str, separator: &str| {
        let mut joined = OsString::from(first);
        if let Some(rest) = value(name) {
            joined.push(separator);
            joined.push(rest);
        }
        (OsString::from(name), joined)
    };

    let require = format!("--require \"{hooks}/node/preload.cjs\"");
    let mut variables = vec![
        ("RALPH_RECORD".into(), folder.into()),
        ("RALPH_PYTHON".into(), format!("{hooks}/python").into()),
        prepend("PYTHONPATH", &format!("{hooks}/python"), ":"),
        prepend("NODE_OPTIONS", &require, " "),
    ];
    if let Some(path) = value("PATH") {
        variables.push(prepend("PATH", &shims.for_path(&hooks, path)?, ":"));
    }
    Ok(variables)
}
