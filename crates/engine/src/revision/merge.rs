//! `ralph sync` in a checkout that has uncommitted work. No agent may have that, so the merge must need no repair.

use super::{Reviser, checks::Checks, take_out};
use crate::{
    Error, delivery,
    land::revision::RevisionLander,
    model::{Ending, State, feedback::Revision},
    text,
    workspace::Trees,
};

/// Merges what the branch lacks of its base, and returns the base's name.
pub(super) fn merge_base(reviser: &Reviser) -> Result<String, Ending> {
    let &Reviser { session, repo, checked_in, branch, own, env } = reviser;
    repo.check_not_mid_operation()?;
    repo.check_can_commit()?;
    let (base, state) = (delivery::find_base(session, repo, branch, true)?, session.state(State::clone));
    let (base_name, board) = (base.name.clone(), &state.board);
    for (name, theirs) in base.missing_from(repo, branch)? {
        let refuse = |why: String| {
            let cause =
                format!("{name} was not merged: {why}, and a repair needs a checkout with no uncommitted changes");
            Err(Error::new(cause, "Commit or stash yours, and sync again.").into())
        };
        let (tip, mut trees) = (take_out::tip(repo, &state)?, Trees::open(checked_in, &session.recorder.dir)?);
        let merge = delivery::resolve_own_files(session, repo, own, trees.merge(&tip, &theirs, own)?, [&tip, &theirs])?;
        if !merge.conflicts.is_empty() {
            return refuse(format!("it conflicts in {}", text::some_of(merge.conflicts.iter().map(|it| it.display()))));
        }
        let (mut checks, before) = (Checks::new(session, checked_in), repo.tree_of(Some(&tip))?);
        let own_checks = board.standing(&[]).flat_map(|card| card.task.checks.clone());
        for check in own_checks.chain(board.gating_checks(&session.settings)) {
            if checks.breaks(&mut trees, &check, &before, &merge.tree)? {
                return refuse(format!("it breaks `{}`", text::one_line(&check, 120)));
            }
        }
        let subject = format!("Merge {name}");
        let commit = repo.commit_tree(&merge.tree, [&*tip, &theirs], &format!("{subject}\n"), repo.signs()?)?;
        let revision = Revision { branch: branch.to_owned(), from: tip, commit, subject, ..Revision::default() };
        RevisionLander::new(&session.recorder, repo, revision, env)?.land()?;
    }
    Ok(base_name)
}
