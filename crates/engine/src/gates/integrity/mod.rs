//! The first gate: what an attempt did to the tests, and what it must not commit.
//!
//! Paths that are always put back are the workspace's business. This gate sorts the changes that are left.

mod files;
mod inline_tests;
mod invocation;
mod machinery;
mod manifests;
mod recipes;
mod reported;
pub(crate) mod scripts;
mod tests_changed;

pub(super) use files::Findings;
pub(crate) use files::effect_on_tests;
pub(crate) use machinery::{LEFTHOOK_FILES, named_files};
pub(super) use recipes::recipe;

use super::{Candidate, Gate, Halt, refusal, refuse_on};
use crate::{
    Result,
    model::{Ending, FailedBy, Failure, GateKind, jobs::Work},
    text,
    workspace::{Rules, Workspace, kinds},
};
use files::{Due, File, Terms};

pub(super) struct Integrity;

impl Gate for Integrity {
    fn examine(&self, work: &mut Candidate) -> Result<(), Halt> {
        let rules = work.rules()?;
        refuse_on(why_not_commit(work.workspace, &rules)?)?;
        let checks = checks_at_stake(work)?;
        let (reported, own) = (reported::find(work, &checks)?, work.own_checks());
        let dir = work.session.settings.dir();
        let terms = Terms { dir, rules: &rules, checks: &checks, own: &own, reported: &reported.files };
        let findings = files::inspect(work.workspace, &terms, !work.session.settings.no_judge)?;
        work.integrity = Findings { other_checks: reported.other_checks, ..findings };
        check_pinned_version(work)
    }
}

/// Runs this gate once more, on work that passed it on another machine.
pub(crate) fn vet(mut candidate: Candidate, work: &Work) -> Result<Option<Failure>, Ending> {
    candidate.workspace.job().check_out_work(work)?;
    let rules = candidate.rules()?;
    let mut pinned: Vec<_> = candidate.workspace.diff().changes()?.into_iter().map(|change| change.path).collect();
    pinned.retain(|path| rules.protects(path));
    if let Some(failure) = refusal(Integrity.examine(&mut candidate))? {
        return Ok(Some(failure));
    }
    let put_back = candidate.workspace.diff().changes_between(&work.tree, candidate.workspace.tree())?;
    pinned.extend(put_back.into_iter().map(|change| change.path));
    let files = text::some_of(pinned.iter().map(|path| path.display()));
    let summary = format!("the worker handed in changes that are not the agent's to make: {files}");
    Ok((!pinned.is_empty()).then(|| Failure::new(FailedBy::Integrity, summary)))
}

/// Why the work cannot be committed at all, if it cannot.
fn why_not_commit(workspace: &Workspace, rules: &Rules) -> Result<Option<Failure>> {
    let refuse =
        |summary: String, advice: &str| Ok(Some(Failure { by: FailedBy::Integrity, summary, detail: advice.into() }));
    let repositories = workspace.diff().touched_repositories();
    if !repositories.is_empty() {
        let names = text::some_of(&repositories);
        let summary = format!("work inside a submodule or nested repository cannot be proven: {names}");
        if repositories.iter().any(|name| workspace.diff().had_repository(name)) {
            return Ok(Some(Failure::new(FailedBy::Impossible, format!("{summary}; run a loop there instead"))));
        }
        return refuse(summary, "Delete its .git folder, or add it to .gitignore.");
    }
    let changes = workspace.diff().changes()?;
    let added = changes.iter().filter(|change| change.is_added() && !rules.frees(&change.path));
    let secrets = added.map(|change| &change.path).filter(|path| kinds::is_secret(&workspace.root().join(path)));
    match text::some_of(secrets.chain(workspace.diff().new_dependency_folders()).map(|path| path.display())) {
        paths if paths.is_empty() => Ok(None),
        paths => refuse(
            format!("a secret file or a dependency folder would be committed: {paths}; add it to .gitignore"),
            "Have git ignore it, or delete it. If it is meant to be committed, the user can --unprotect it.",
        ),
    }
}

/// The checks that the work may bear on, each with when it is due. A long plan has many, and most changes touch none.
fn checks_at_stake(work: &Candidate) -> Result<Vec<(String, Due)>> {
    let touches_test =
        work.workspace.diff().changes()?.iter().any(|change| ralph_agent::test_names::is_test(&change.path));
    let (session, gating) = (work.session, work.session.gating_checks());
    let last = [session.deferred_checks(), session.settings.final_checks.clone()].concat();
    Ok(session.board(|board| {
        let own = work.tasks.iter().flat_map(|task| &task.card.task.checks);
        let earlier = board.standing(&work.attempt.tasks).flat_map(|card| &card.task.checks);
        let open = board.cards.iter().filter(|card| card.is_open() && !card.has_landed());
        let now = own.chain(&gating).chain(earlier).map(|check| (check, Due::Now));
        // What a measuring command rests on may not change at all, as two measures would then be compared.
        let metric = session.settings.metric().map(|metric| &metric.command);
        let later = open.flat_map(|card| &card.task.checks).chain(metric).map(|check| (check, Due::Later));
        let all = now.chain(later).chain(last.iter().map(|check| (check, Due::AtTheEnd)));
        let at_stake = all.filter(|(check, _)| touches_test || machinery::may_run_recipe(check));
        at_stake.map(|(check, due)| (check.clone(), due)).collect()
    }))
}

/// The work must pass the checks as they were, before a change to them is even considered.
fn check_pinned_version(work: &mut Candidate) -> Result<(), Halt> {
    if work.integrity.pinned.is_empty() {
        return Ok(());
    }
    let (tree, checks) = (work.workspace.tree().to_owned(), work.integrity.pinned_checks.clone());
    work.workspace.preview(&work.workspace.diff().tree_with(&work.integrity.pinned)?)?;
    let mut failure = Ok(None);
    for check in &checks {
        failure = work.runner().check(GateKind::PinnedCheck, check);
        if !matches!(failure, Ok(None)) {
            break;
        }
    }
    work.workspace.end_preview(&tree)?;
    let Some(failure) = failure? else { return Ok(()) };
    work.workspace.put_back(std::mem::take(&mut work.integrity.pinned))?;
    let summary = format!("with the tests as they were (see --unprotect), {}", failure.summary);
    Err(Halt::Refused(Failure { summary, ..failure }))
}
