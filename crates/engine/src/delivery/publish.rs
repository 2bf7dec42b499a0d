//! Putting the branch, and what is known of it, on the forge.

use super::{
    Target,
    body::{self, Account},
    note,
};
use crate::{
    Result,
    calls::Session,
    forge::{Pull, Remote},
    git::{Repo, head_ref},
    loops::SideBranch,
    model::{
        Completion, Ending, Outcome,
        delivery::{DeliveryEvent, PullRequest},
    },
    policy,
};

pub(super) struct Publisher<'a> {
    pub session: &'a Session,
    pub repo: &'a Repo,
    pub target: &'a Target,
    pub head: &'a str,
    /// Every task is done. Otherwise the pull request is a draft.
    pub finished: bool,
}

impl Publisher<'_> {
    /// Pushes unless the remote's branch, at `theirs`, is up to date. Returns the number of the pull request.
    pub fn publish(&self, theirs: Option<&str>, existing: Option<Pull>, base: &str) -> Result<u64, Ending> {
        let Self { session, target, head, .. } = *self;
        if theirs != Some(head) {
            target.push(head)?;
            let (remote, branch) = (target.remote.clone(), target.branch.clone());
            note(session, DeliveryEvent::Pushed { remote, branch, commit: head.to_owned() })?;
        }
        self.open_or_update(existing, base)
    }

    fn open_or_update(&self, existing: Option<Pull>, base: &str) -> Result<u64, Ending> {
        let (session, Target { forge, branch, .. }) = (self.session, self.target);
        let account = Account::of(session, &self.target.receipts(base, self.head)?, self.finished)?;
        let (title, wants_draft) = (account.title.clone(), session.settings.completion == Completion::DraftPr);
        let Some(pull) = existing else {
            let body = account.written_into(&body::template(self.repo, base)?);
            let Pull { number, url, draft, .. } =
                forge.open_pull(branch, &self.target.base, &title, &body, wants_draft || !self.finished)?;
            note(session, DeliveryEvent::Opened(PullRequest { number, url, draft, title }))?;
            return Ok(number);
        };

        // A finished plan that a person has marked as ready stays so.
        let draft = !self.finished || (wants_draft && pull.draft);
        if draft != pull.draft {
            forge.set_draft(&pull, draft)?;
        }
        let title_is_ours =
            session.state(|state| state.delivery.pull.as_ref().is_some_and(|it| it.title == pull.title));
        let (body, shown) = (account.written_into(&pull.body), if title_is_ours { &title } else { &pull.title });
        if body != pull.body || *shown != pull.title {
            forge.edit_pull(&pull, shown, &body)?;
        }
        note(session, DeliveryEvent::Updated(PullRequest { number: pull.number, url: pull.url, draft, title }))?;
        Ok(pull.number)
    }
}

/// Brings a pull request that is open up to date with the branch. It opens none, waits for nothing and merges nothing.
pub(crate) fn refresh(session: &Session, repo: &Repo, branch: &str) -> Result<()> {
    let is_due = session.settings.opens_pull_request() && session.state(|state| state.delivery.conflict.is_none());
    let Some(head) = repo.tip_of(branch)?.filter(|_| is_due) else { return Ok(()) };
    update(session, repo, branch, &head).or_else(|Ending { reason, hint, .. }| {
        session.recorder.warn(format!("The pull request is not up to date: {reason}. {hint}"))
    })
}

fn update(session: &Session, repo: &Repo, branch: &str, head: &str) -> Result<(), Ending> {
    let mut target = Target::find(session, repo, branch)?;
    let known = session.state(|state| state.delivery.pull.as_ref().map(|pull| pull.number));
    let Some(pull) = target.find_pull(known, head)?.filter(|pull| pull.is_open) else { return Ok(()) };
    target.base.clone_from(&pull.base);
    let (base, theirs) = (target.fetch_base()?, target.fetch(branch)?);
    if let Some(theirs) = &theirs
        && !target.contains(head, theirs)?
    {
        return Err(target.foreign_commits(theirs).into());
    }
    let finished = session.state(|state| policy::verdict(state).outcome == Outcome::Completed);
    Publisher { session, repo, target: &target, head, finished }.publish(theirs.as_deref(), Some(pull), &base).map(drop)
}

/// A loop that pushes its work pushes its side branch too, so that whoever reviews it has the questions.
pub(crate) fn push_side_branch(session: &Session, repo: &Repo, branch: &str) -> Result<()> {
    let name = SideBranch::name_for(branch);
    let Some(commit) = repo.tip_of(&name)?.filter(|_| session.settings.opens_pull_request()) else { return Ok(()) };
    let push = || {
        let remote = Remote::of(repo, branch, &session.place.env)?.name;
        repo.git.attended(&session.place).push(&[], &remote, &format!("{commit}:{}", head_ref(&name)))
    };
    push().or_else(|error| {
        let remedy = "If another clone has added to it, `git fetch` and run again.";
        session.recorder.warn(format!("{name}, which has the loop's state, was not pushed: {error}. {remedy}"))
    })
}
