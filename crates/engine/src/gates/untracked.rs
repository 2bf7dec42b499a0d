//! The checks see the user's untracked files, and a clone does not. Work must not come to need one.

use super::{Candidate, Gate, Halt, detect, runner::in_copy};
use crate::{
    model::{Completion, FailedBy, Failure},
    text,
    workspace::kinds,
};
use ralph_evidence::{Blob, FileChange, Side};
use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

pub(super) struct Untracked;

impl Gate for Untracked {
    fn examine(&self, work: &mut Candidate) -> Result<(), Halt> {
        let (session, mut files) = (work.session, work.workspace.diff().untracked_files());
        // In a worktree such files come from the setup, which a clone can run too.
        let is_the_users = work.workspace.root() == session.recorder.of.checkout;
        if files.is_empty() || !is_the_users || session.settings.completion == Completion::OnlyEdit {
            return Ok(());
        }
        let (change, checks) = (work.workspace.diff().contents(&work.base)?, work.usual_checks());
        let (words, commands) = (new_words(&change), checks.join("\n"));
        let is_given = |file: &Path| commands.contains(&*file.file_name().unwrap_or_default().to_string_lossy());
        files.retain(|file| words.contains(&module_name(file)) && !is_given(file));
        files.retain(|file| !kinds::is_secret(&work.workspace.root().join(file)));
        // The user of a project that is not in git yet has been warned already.
        if files.is_empty() || detect::is_new_project(work.workspace)? {
            return Ok(());
        }
        for check in checks.iter().filter(|check| !session.deferred_checks().contains(check)) {
            if passes(check, &change, &files, work)? || !passes(check, &change, &[], work)? {
                continue;
            }
            let protection = work.plan.protection(&session.cards(&work.attempt.tasks))?;
            let is_asked_for = files.iter().any(|file| protection.task_names(file));
            let (check, names) = (text::one_line(check, 200), text::some_of(files.iter().map(|file| file.display())));
            return Err(Halt::Refused(Failure {
                by: if is_asked_for { FailedBy::Impossible } else { FailedBy::Integrity },
                summary: session.mask(&format!(
                    "`{check}` would fail in a clone, as the work needs {names}, which git does not track"
                )),
                detail:
                    "Such files are the user's, and are never committed. Do without them, or the user can commit them."
                        .into(),
            }));
        }
        Ok(())
    }
}

/// Whether a check passes in a copy of the work that lacks the files `without`.
fn passes(check: &str, change: &[FileChange], without: &[PathBuf], work: &mut Candidate) -> Result<bool, Halt> {
    Ok(in_copy("evidence", work.session, work.workspace, |copy| {
        copy.withhold(without);
        Ok(copy.examiner.run(&copy.work(change), Side::After, check, &[], copy).is_ok_and(|outcome| outcome.passed))
    })?)
}

/// The words that the work has brought into some file.
fn new_words(change: &[FileChange]) -> HashSet<String> {
    let words = |blob: &Option<Blob>| -> HashSet<String> {
        let text = String::from_utf8_lossy(blob.as_ref().map_or(&[], |blob| &blob.bytes));
        text.split(|c: char| !is_in_a_name(c)).map(str::to_owned).collect()
    };
    change.iter().flat_map(|file| &words(&file.new) - &words(&file.old)).collect()
}

/// The word by which code would name a file.
fn module_name(file: &Path) -> String {
    let stands_for_folder =
        file.file_stem().is_some_and(|stem| ["__init__", "index", "mod"].iter().any(|it| stem == *it));
    let name = file.parent().filter(|_| stands_for_folder).unwrap_or(file).file_name().unwrap_or_default();
    name.to_string_lossy().split(|c: char| !is_in_a_name(c)).find(|word| !word.is_empty()).unwrap_or(".").to_owned()
}

fn is_in_a_name(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_' || letter == '-'
}
