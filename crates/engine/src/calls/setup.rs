//! What a fresh checkout needs before its checks can run: some of the user's ignored files, and its dependencies.

use super::{build_cache, checks};
use crate::{
    Error, Result,
    git::{self, Git, Repo},
    model::Settings,
    workspace,
};
use ralph_exec::{Env, Job, Place};
use std::{
    path::{Path, PathBuf},
    time::Duration,
};

/// Names files for `--copy`, one glob a line. Other tools that make worktrees read it too.
const INCLUDE_FILE: &str = ".worktreeinclude";

#[derive(Clone, PartialEq)]
pub(crate) struct Setup {
    pub command: String,
    /// Where it starts, from the repository's root.
    pub dir: PathBuf,
    /// The user did not ask for it, so the checks may well do without.
    pub is_detected: bool,
}

impl Setup {
    /// `--setup`, or else what the project at `root` calls for. `files` are those that git tracks there.
    pub fn of(settings: &Settings, root: &Path, files: &[PathBuf], checkout: &Path, env: &Env) -> Option<Self> {
        if let Some(command) = settings.setup.clone() {
            return Some(Self { command, dir: settings.dir().to_owned(), is_detected: false });
        }
        let mut steps = ralph_runners::find_setup(root, settings.dir(), files);
        steps.retain(|step| env.which(step.program, root).is_some());
        let makes_environment = steps.iter().any(|step| ["uv", "poetry"].contains(&step.program));
        let mut commands: Vec<String> = steps.into_iter().map(|step| step.command).collect();
        // With no lock file to build one from, the user's own environment serves. Its editable installs are redirected.
        let mut environments = settings.dir().ancestors().map(|folder| folder.join(".venv"));
        if let Some(venv) =
            environments.find(|venv| !makes_environment && checkout.join(venv).join("pyvenv.cfg").exists())
        {
            let venv = crate::text::quoted(&venv);
            commands.push(format!("ln -sfn \"$RALPH_CHECKOUT\"/{venv} {venv}"));
        }
        if commands.len() > 1 {
            commands.iter_mut().filter(|it| it.starts_with("cd ")).for_each(|it| *it = format!("({it})"));
        }
        (!commands.is_empty()).then(|| Self { command: commands.join(" && "), dir: PathBuf::new(), is_detected: true })
    }

    pub fn job(&self, place: &Place, checkout: &Path, timeout: Option<Duration>) -> Job {
        // A setup names the checkout because it means the checkout.
        let mut place = place.clone();
        let root = place.dir.clone();
        super::redirect::mark(&mut place, &root);
        place.env.set("RALPH_CHECKOUT", checkout);
        // Husky would write to the git config that all worktrees share.
        place.env.set("HUSKY", "0");
        checks::job(&self.command, &self.dir, &place, timeout)
    }

    /// Whether a change to this file may call for another run.
    pub fn reads(setup: Option<&str>, dir: &Path, path: &Path) -> bool {
        let is_named = |command: &str| {
            let mut words = command.split(|c: char| c.is_whitespace() || ";&|()<>=\"'".contains(c));
            words.any(|word| dir.join(word.trim_start_matches("./")) == path)
        };
        ralph_runners::is_manifest(path) || ralph_runners::is_lock_file(path) || setup.is_some_and(is_named)
    }
}

/// Gives the worktree at `root` the untracked files of the checkout that the user has named.
pub(crate) fn copy_named_files(globs: &[String], checkout: &Repo, root: &Path) -> Result<()> {
    let mut patterns: Vec<String> = globs
        .iter()
        .map(|glob| format!("--exclude={}", glob.replacen("./", "/", usize::from(glob.starts_with("./")))))
        .collect();
    patterns.extend(checkout.root.join(INCLUDE_FILE).is_file().then(|| format!("--exclude-from={INCLUDE_FILE}")));
    if patterns.is_empty() {
        return Ok(());
    }
    let list = ["ls-files", "-z", "--others", "--ignored"].into_iter().chain(patterns.iter().map(String::as_str));
    let listed = checkout.git.bytes(&Vec::from_iter(list))?;
    // A name such as `.env` is not meant for the packages that have one too.
    let is_foreign = |path: &PathBuf| {
        let mut folders = ["node_modules", ".venv"].into_iter().filter(|name| !patterns.concat().contains(name));
        folders.any(|name| path.iter().any(|part| part == name))
    };
    let latest = build_cache::before_files_of(root);
    for path in git::fields(&listed).map(git::path).filter(|path| !is_foreign(path)) {
        let (from, to) = (checkout.root.join(&path), root.join(&path));
        workspace::duplicate(&from, &to).and_then(|()| build_cache::date_back(&from, &to, latest)).map_err(
            |error| Error::new(format!("cannot copy to the worktree: {error}"), "Mend it, or narrow --copy."),
        )?;
    }
    Ok(())
}

/// The outermost files and folders that git does not track, ignored or not.
pub(crate) fn untracked(git: &Git) -> Result<Vec<PathBuf>> {
    let listed = git.bytes(&["ls-files", "-z", "--others", "--directory"])?;
    Ok(git::fields(&listed).map(|path| git::path(path).components().collect()).collect())
}

/// The folders of the npm packages among these files.
pub(crate) fn packages(files: &[PathBuf]) -> Vec<PathBuf> {
    files
        .iter()
        .filter(|file| file.ends_with("package.json"))
        .filter_map(|file| Some(file.parent()?.to_owned()))
        .collect()
}
