//! `--tester`: an agent writes tests from the task alone. They are often wrong, so the judge decides about a failure.

use super::{
    Candidate, Gate, Halt, detect,
    hidden::{laid_over, read_folder, write_folder},
    runner::in_copy,
};
use crate::{
    Result,
    calls::{Session, copy::ProjectCopy},
    model::{Card, Ending, GateKind},
    prompts::{self, task_text},
    source::PinnedPlan,
    text,
};
use ralph_agent::{Access, Brief, Call, Role};
use ralph_evidence::{Blob, FileChange, Outcome, Side};
use serde_json::json;
use std::path::{Path, PathBuf};

/// How much of the tester's files, and of their failures, the judge is shown.
const LONGEST_PART: usize = 8000;
const MOST_FILES: usize = 5;
/// Each file that is hidden from the tester costs its sandbox a mount.
const MOST_HIDDEN: usize = 200;

pub(super) struct Tester;

type Tests = Vec<(PathBuf, Blob)>;

impl Gate for Tester {
    fn examine(&self, work: &mut Candidate) -> Result<(), Halt> {
        let session = work.session;
        let Some(agent) = &session.settings.evidence.tester else { return Ok(()) };
        let change = work.workspace.diff().contents(&work.base)?;
        for card in Vec::from_iter(work.tasks.iter().filter(|task| !task.card.repair).map(|task| task.card.clone())) {
            let tests = tests_for(&card, agent, &change, work)?;
            if tests.is_empty() {
                continue;
            }
            let Some(failures) = run(&tests, &change, work)? else { continue };
            if session.settings.no_judge {
                let task = &card.task.id;
                session
                    .recorder
                    .warn(format!("The tester's tests fail on {task}, and no judge can say who is right."))?;
            }
            let texts = tests.iter().take(MOST_FILES);
            let texts =
                texts.map(|(path, blob)| format!("{}:\n{}", path.display(), String::from_utf8_lossy(&blob.bytes)));
            work.disputed.extend(texts.chain([failures]).map(|part| text::shorten(&part, LONGEST_PART)));
        }
        Ok(())
    }

    fn describe(&self, session: &Session, _: &PinnedPlan) -> Vec<String> {
        Vec::from_iter(session.settings.evidence.tester.as_ref().map(|_| "the tester's tests".to_owned()))
    }
}

/// The tests are written once for a task, and only when some work on it has got this far.
fn tests_for(card: &Card, agent: &str, change: &[FileChange], work: &mut Candidate) -> Result<Tests, Ending> {
    let (session, task, text) = (work.session, &card.task, task_text(&card.task)?);
    // An answer or a comment may change what is right.
    let asked = text::digest([task.id.clone(), text.clone()].into_iter().chain(card.feedback.told()));
    let folder = session.recorder.loop_dir().join("tester").join(asked);
    if folder.exists() {
        return Ok(read_folder(&folder)?);
    }
    let values = json!({
        "id": task.id,
        "task": text,
        "context": work.plan.context,
        "notes": session.board(|board| board.told(card)),
        "checks": session.board(|board| board.project_checks(&session.settings)),
    });
    let (prompt, mut files, mut reply) = (prompts::render!("tester", &values)?, work.workspace.diff().files()?, None);
    files.retain(|path| change.iter().all(|file| file.path != *path || file.old.is_some()));
    let brief = Brief {
        task: session.mask(&text),
        checks: Vec::new(),
        failure: None,
        files: session.settings.seen_from_dir(files),
    };
    let tests = in_copy("tester", session, work.workspace, |copy| {
        copy.examiner.tests_written(&copy.work(change), copy, |root| {
            let mut place = copy.place_in(root);
            let worked_on = change.iter().take(MOST_HIDDEN).map(|file| session.place.dir.join(&file.path));
            place.sandbox = place.sandbox.map(|sandbox| sandbox.with_hidden(worked_on));
            let call = Call::new(Role::Tester, Access::Write, prompt, &place);
            reply = Some(session.ask(agent, Call { task_id: task.id.clone(), attempt: 1, brief: Some(brief), ..call }));
        })
    })?;
    if let Some(failure) = reply.transpose()?.and_then(|reply| reply.failure) {
        session.check_budget()?;
        let said = text::one_line(&failure.message, 300);
        session.recorder.warn(format!("The tester failed, so {} goes without its tests: {said}", task.id))?;
        return Ok(Tests::new());
    }
    if tests.is_empty() {
        session.recorder.warn(format!("The tester left no file of tests for {}.", task.id))?;
    }
    // Rival jobs may each have had tests written. The first to finish keeps its own.
    let draft = tempfile::tempdir_in(session.recorder.loop_dir()).map_err(crate::Error::from)?;
    write_folder(draft.path(), &tests)?;
    fs_err::create_dir_all(folder.parent().unwrap_or(&folder)).map_err(crate::Error::from)?;
    std::fs::rename(draft.path(), &folder).ok();
    Ok(tests)
}

enum Finding {
    Passed,
    /// With the output.
    Failed(String),
    NotRun,
}

/// How the tests fail on the work, if they do.
fn run(tests: &Tests, change: &[FileChange], work: &mut Candidate) -> Result<Option<String>, Ending> {
    let (session, mut checks, mut failures) = (work.session, work.usual_checks(), None);
    // A task's own check is the least likely to find a new file.
    checks.reverse();
    work.runner().run_anew(GateKind::HeldOut, "the tester's tests", |workspace, result| {
        match in_copy("tester", session, workspace, |copy| try_checks(copy, session, checks, change, tests))? {
            Finding::Passed => result.passed = true,
            Finding::Failed(output) => {
                (result.output, failures) = ("failed, so the judge decides".into(), Some(output))
            }
            Finding::NotRun => result.output = "were not seen to run, by a check or by a usual runner".into(),
        }
        Ok(())
    })?;
    Ok(failures)
}

/// Tries the checks, and then the usual runners for such files, until one reports on the tests.
fn try_checks(
    copy: &ProjectCopy,
    session: &Session,
    mut checks: Vec<String>,
    change: &[FileChange],
    tests: &Tests,
) -> Result<Finding> {
    let (files, paths) =
        (laid_over(change.to_vec(), tests), Vec::from_iter(tests.iter().map(|(path, _)| path.clone())));
    let run =
        |files: &[FileChange], check: &str| copy.examiner.run(&copy.work(files), Side::After, check, &paths, copy);
    let is_theirs = |file: &Path| paths.iter().any(|path| path.starts_with(file));
    let usual = detect::commands_for(&copy.examiner.lay(&copy.work(&files), copy)?, &paths, session);
    checks.extend(Vec::from_iter(usual.into_iter().filter(|command| !checks.contains(command))));
    let mut unexplained = None;
    for check in checks {
        let (Outcome { passed, results, .. }, output) = (run(&files, &check)?, copy.last_output());
        let theirs = || results.tests.iter().filter(|test| test.file.as_deref().is_some_and(is_theirs));
        if results.unloaded.iter().any(|it| is_theirs(&it.path)) || theirs().any(|test| test.status.is_red()) {
            return Ok(Finding::Failed(output));
        } else if theirs().next().is_some() {
            return Ok(Finding::Passed);
        } else if !passed {
            unexplained.get_or_insert((check, output));
        }
    }
    // An exit code speaks of the tester's tests only if the check passes in the copy without them.
    match unexplained {
        Some((check, output)) if run(change, &check)?.passed => Ok(Finding::Failed(output)),
        _ => Ok(Finding::NotRun),
    }
}
