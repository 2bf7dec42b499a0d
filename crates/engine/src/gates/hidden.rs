//! `--hidden-check`: the user's tests that the worker never sees. Each gates from when it first passes.
//!
//! They run in a copy of the project, so no file, build product or git object of theirs ever reaches the checkout.

use super::{Candidate, Gate, GateRunner, Halt, refuse_on, runner::in_copy};
use crate::{
    Error, Result,
    calls::Session,
    git::Repo,
    model::{Card, Ending, FailedBy, Failure, GateKind},
    source::PinnedPlan,
    text,
    workspace::{self, Workspace},
};
use ralph_evidence::{Blob, FileChange, Outcome, Side};
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

/// The start of the id of a task to make the hidden checks pass.
pub(crate) const ID: &str = "hidden";
const MOST_BYTES: u64 = 64 << 20;
const MOST_NAMES: usize = 50;

pub(super) struct Hidden;

impl Gate for Hidden {
    fn examine(&self, work: &mut Candidate) -> Result<(), Halt> {
        let session = work.session;
        if session.settings.evidence.hidden_checks.is_empty() {
            return Ok(());
        }
        let is_only_task = session.board(|board| board.progress().1 == 1);
        let must_pass = is_only_task || work.tasks.iter().any(|task| is_repair(&task.card));
        let base = work.base.clone();
        refuse_on(first_failure(work.runner(), &base, must_pass)?)
    }

    fn examine_merged(&self, work: &mut Candidate) -> Result<(), Halt> {
        self.examine(work)
    }

    fn describe(&self, session: &Session, _: &PinnedPlan) -> Vec<String> {
        let count = session.settings.evidence.hidden_checks.len();
        Vec::from_iter((count > 0).then(|| text::count(count, "hidden check")))
    }
}

pub(super) fn is_repair(card: &Card) -> bool {
    card.repair && card.task.id.starts_with(ID)
}

/// How the hidden checks fail on the final tree, if they do.
pub(crate) fn at_the_end(runner: GateRunner) -> Result<Option<Failure>, Ending> {
    let tree = runner.workspace.tree().to_owned();
    first_failure(runner, &tree, true)
}

/// Unless a check `must_pass`, it fails the work only in what passed on the tree `base`.
fn first_failure(mut runner: GateRunner, base: &str, must_pass: bool) -> Result<Option<Failure>, Ending> {
    let session = runner.session;
    for (place, command) in session.settings.evidence.hidden_checks.iter().enumerate() {
        let check = HiddenCheck::new(session, command)?;
        // A host sees the names of gates, so the command is left out.
        let (name, mut failing) = (format!("hidden check {}", place + 1), None);
        runner.run(GateKind::HeldOut, &name, &[&check.key], |workspace, result| {
            let after = check.run(workspace, base, Side::After)?;
            result.passed = after.passed;
            if after.passed {
                return Ok(());
            }
            let red = ralph_evidence::newly_red(&complete_and_empty(), &after.results);
            result.output = format!("failed: {}", text::some_of(&red)).trim_end_matches([':', ' ']).to_owned();
            let before = (!must_pass).then(|| check.before(workspace, base)).transpose()?;
            failing = match before.filter(|before| !before.passed) {
                Some(before) => {
                    Some(ralph_evidence::newly_red(&before.results, &after.results)).filter(|new| !new.is_empty())
                }
                None => Some(red),
            };
            Ok(())
        })?;
        if let Some(names) = failing {
            return Ok(Some(failure(session, &names)));
        }
    }
    Ok(None)
}

/// Beside these results, every red test is newly red.
fn complete_and_empty() -> ralph_runners::Results {
    ralph_runners::Results { complete: true, ..Default::default() }
}

/// All that the worker is told.
fn failure(session: &Session, names: &[String]) -> Failure {
    if names.is_empty() {
        return Failure::new(FailedBy::HeldOut, "a check that the user keeps hidden fails");
    }
    let summary = session.mask(&format!("tests that the user keeps hidden fail: {}", text::some_of(names)));
    let lines: Vec<String> = names.iter().take(MOST_NAMES).map(|name| text::one_line(name, 200)).collect();
    Failure { by: FailedBy::HeldOut, summary, detail: session.mask(&lines.join("\n")) }
}

struct HiddenCheck<'a> {
    session: &'a Session,
    command: &'a str,
    files: Vec<(PathBuf, Blob)>,
    /// Stands for the command and the files.
    key: String,
}

impl<'a> HiddenCheck<'a> {
    fn new(session: &'a Session, command: &'a str) -> Result<Self> {
        let files = read_folder(&pinned_folder(session))?;
        let parts = files.iter().flat_map(|(path, blob)| [path.as_os_str().as_encoded_bytes(), &blob.bytes]);
        let key = text::digest(parts.chain([command.as_bytes()]));
        Ok(Self { session, command, files, key })
    }

    fn before(&self, workspace: &mut Workspace, base: &str) -> Result<Outcome, Ending> {
        self.session.outcomes().get(base, &self.key).map_or_else(|| self.run(workspace, base, Side::Before), Ok)
    }

    fn run(&self, workspace: &mut Workspace, base: &str, side: Side) -> Result<Outcome, Ending> {
        let files = laid_over(workspace.diff().contents(base)?, &self.files);
        let outcome = in_copy("hidden", self.session, workspace, |copy| {
            copy.examiner.run(&copy.work(&files), side, self.command, &[], copy)
        })?;
        let tree = if side == Side::Before { base } else { workspace.tree() };
        self.session.outcomes().keep(tree, &self.key, &outcome)?;
        Ok(outcome)
    }
}

/// A change in which these files are there on both sides.
pub(super) fn laid_over(mut change: Vec<FileChange>, files: &[(PathBuf, Blob)]) -> Vec<FileChange> {
    change.retain(|changed| files.iter().all(|(path, _)| *path != changed.path));
    let unchanged = |(path, blob): (PathBuf, Blob)| FileChange { path, old: Some(blob.clone()), new: Some(blob) };
    change.into_iter().chain(files.iter().cloned().map(unchanged)).collect()
}

fn pinned_folder(session: &Session) -> PathBuf {
    session.recorder.loop_dir().join("hidden-files")
}

/// Copies the hidden files for this run, so that nothing that happens during it can change them.
pub(crate) fn pin(session: &Session, checkout: &Repo) -> Result<()> {
    let (settings, pinned) = (&session.settings.evidence, pinned_folder(session));
    settings.hidden_checks.iter().try_for_each(|check| session.check_installed(check))?;
    workspace::remove(&pinned)?;
    let Some(folder) = &settings.hidden_files else { return Ok(()) };
    let refuse =
        |cause: &str, hint: &str| Err(Error::new(format!("--hidden-files {} {cause}", folder.display()), hint));
    let inside = folder.strip_prefix(&checkout.root).ok();
    if settings.hidden_checks.is_empty() {
        return refuse("has no check to run them", "Add --hidden-check CMD.");
    } else if !folder.is_dir() {
        return refuse("is not a folder", "Name a folder whose files are laid out as they would be in the project.");
    } else if checkout.root.starts_with(folder) {
        return refuse("holds the project itself", "Give the hidden tests a folder of their own.");
    } else if checkout.tracked_files()?.iter().any(|file| inside.is_some_and(|inside| file.starts_with(inside))) {
        return refuse("is in git, where the worker could read it", "Move the folder out of the repository.");
    }
    if session.place.sandbox.is_none() {
        session.recorder.warn("With no sandbox, the worker can read the hidden files.")?;
    }
    write_folder(&pinned, &read_folder(folder)?)
}

/// The files in a folder, by their paths from it. Links are followed. A folder that is not there has none.
pub(super) fn read_folder(folder: &Path) -> Result<Vec<(PathBuf, Blob)>> {
    let (mut files, mut size) = (Vec::new(), 0);
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    for entry in walk.filter_entry(|entry| entry.file_name() != ".git" && entry.file_name() != "__pycache__").flatten()
    {
        size += entry.metadata().map_or(0, |file| file.len());
        if size > MOST_BYTES {
            let cause = format!("the held-out files in {} are over 64 MB", folder.display());
            return Err(Error::new(
                cause,
                "Keep only the tests there, and have them read large data by its full path.",
            ));
        }
        if let (true, Ok(path)) = (entry.file_type().is_file(), entry.path().strip_prefix(folder)) {
            files.extend(Blob::read(&fs_err::canonicalize(entry.path())?)?.map(|blob| (path.to_owned(), blob)));
        }
    }
    Ok(files)
}

pub(super) fn write_folder(folder: &Path, files: &[(PathBuf, Blob)]) -> Result<()> {
    fs_err::create_dir_all(folder)?;
    Ok(files.iter().try_for_each(|(path, blob)| blob.write(&folder.join(path)))?)
}
