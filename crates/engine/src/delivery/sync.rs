//! `ralph sync`: bringing the branch up to date with its base, with git alone.

use super::{Round, base};
use crate::{
    Error,
    calls::Session,
    executor::Checkout,
    git::Repo,
    loops::Base,
    model::{Ending, Event, feedback::FeedbackEvent},
};

/// Merges one version of the base that the branch lacks. The policy asks again until there is none.
pub(crate) fn sync(checkout: &mut Checkout, branch: &str) -> Result<(), Ending> {
    let session = &*checkout.session.clone();
    checkout.plan.set_aside_work(&mut checkout.workspace)?;
    let finished = |base, merged| session.record(Event::Feedback(FeedbackEvent::Synced { base, merged }));
    let trouble = match merge_next(checkout, branch) {
        Ok(None) => return Ok(()),
        Ok(Some(base)) => return Ok(finished(base, true)?),
        Err(trouble) => trouble,
    };
    session.control.go_on()?;
    finished(String::new(), false)?;
    // A night's work does not stop for a merge that was asked for in passing.
    if session.settings.only_syncs || !checkout.workspace.is_at_rest() {
        return Err(trouble);
    }
    Ok(session.recorder.warn(format!("The base was not merged in: {}. {}", trouble.reason, trouble.hint))?)
}

/// Returns the base's name once the branch has all of it.
fn merge_next(checkout: &mut Checkout, branch: &str) -> Result<Option<String>, Ending> {
    let (session, repo) = (checkout.session.clone(), checkout.workspace.repo.clone());
    // A base that keeps moving is fetched only at first, so that it is not chased for ever.
    let base = find_base(&session, &repo, branch, !session.board(|board| board.run.has_merged_for_sync))?;
    let base_name = base.name.clone();
    let Some((name, commit)) = base.missing_from(&repo, branch)?.into_iter().next() else {
        return Ok(Some(base_name));
    };
    match base::merge(checkout, branch, &name, &commit)? {
        Round::Held(held) => Err(held),
        _ => Ok(None),
    }
}

pub(crate) fn find_base(session: &Session, repo: &Repo, branch: &str, fetches: bool) -> Result<Base, Ending> {
    let none = || Error::new(format!("{branch} has no base to merge"), "Name the branch that it follows with --base.");
    let find = || session.state(|state| Base::of(repo, state))?.ok_or_else(none);
    let base = find()?;
    if let Some(remote) = base.remote.as_ref().filter(|_| fetches)
        && let Err(error) = repo.git.attended(&session.place).fetch(remote, &base.name)
    {
        session.control.go_on()?;
        session.recorder.warn(format!("{remote}/{} is as it was last fetched: {error}", base.name))?;
    }
    Ok(find()?)
}
