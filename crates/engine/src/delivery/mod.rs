//! From landed to merged: push, open the pull request, wait for CI, merge.
//!
//! Each step reads where the forge stands before it acts, so doing one again after a crash changes nothing.

mod base;
mod body;
mod comments;
mod own_files;
mod publish;
mod ready;
mod sync;
mod target;
mod tidy;
mod watch;

#[doc(hidden)]
pub use crate::model::delivery::Progress;
pub use crate::model::delivery::{
    Cause, DeliveryEvent, DeliverySettings, DeliveryState, MergeCondition, Merged, PullRequest,
};
pub(crate) use base::drop_failed_merge;
pub(crate) use own_files::resolve as resolve_own_files;
pub(crate) use publish::{push_side_branch, refresh};
pub(crate) use ready::check_ready;
pub(crate) use sync::{find_base, sync};
pub(crate) use tidy::leave_merged_branch;

use crate::{
    Result,
    calls::Session,
    executor::Checkout,
    forge::Pull,
    model::{Completion, Ending, Event, Outcome, Settings},
    text,
};
use comments::Comments;
use publish::Publisher;
use ralph_plan::Task;
use target::Target;
use watch::{Watch, Watched};

/// What a round of delivery came to.
enum Round {
    /// There is nothing more to do on the forge.
    Over,
    /// There is more to prove or mend first.
    BackToWork,
    /// It needs a person, or more time.
    Held(Ending),
}

impl Round {
    fn needs_person(reason: String, hint: impl Into<String>) -> Self {
        Self::Held(Ending::new(Outcome::NeedsPerson, reason).with_hint(hint))
    }
}

/// Is called where the loop would end with `ending`. `Ok` means that there is more work.
pub(crate) fn deliver(checkout: &mut Checkout, branch: &str, ending: Ending) -> Result<(), Ending> {
    let session = checkout.session.clone();
    if !session.settings.opens_pull_request() || ending.outcome == Outcome::CannotRun {
        return Err(ending);
    }
    if session.settings.only_syncs {
        checkout.lander().closing_commit()?;
        refresh(&session, &checkout.workspace.repo, branch)?;
        return Err(ending);
    }
    let finished = ending.outcome == Outcome::Completed;
    let round = Delivery::begin(checkout, branch, finished);
    session.control.go_on()?;
    match round {
        Ok(Round::BackToWork) => Ok(()),
        Ok(Round::Over) => Err(ending),
        // Why the plan is unfinished matters more than why it has no draft.
        Ok(Round::Held(trouble)) | Err(trouble) if !finished => {
            session.recorder.warn(format!("Nothing was delivered: {}. {}", trouble.reason, trouble.hint))?;
            Err(ending)
        }
        Ok(Round::Held(held)) => {
            note(&session, DeliveryEvent::Held)?;
            Err(held)
        }
        Err(ending) => Err(ending),
    }
}

/// One round of delivering one commit.
struct Delivery<'a> {
    checkout: &'a mut Checkout,
    target: Target,
    head: String,
    /// Every task is done. Otherwise the pull request is a draft.
    finished: bool,
}

impl<'a> Delivery<'a> {
    fn begin(checkout: &'a mut Checkout, branch: &str, finished: bool) -> Result<Round, Ending> {
        if let Some(held) = base::check_no_conflict_is_left(checkout)? {
            return Ok(held);
        }
        checkout.lander().closing_commit()?;
        let Some(head) = checkout.workspace.head().map(str::to_owned) else { return Ok(Round::Over) };
        let target = Target::find(&checkout.session, &checkout.workspace.repo, branch)?;
        Self { checkout, target, head, finished }.run()
    }

    fn run(mut self) -> Result<Round, Ending> {
        let session = &*self.checkout.session.clone();
        let known = session.state(|state| state.delivery.pull.as_ref().map(|pull| pull.number));
        let mut pull = self.target.find_pull(known, &self.head)?;
        if let Some(over) = pull.take_if(|pull| !pull.is_open) {
            // Work that landed after a person merged the draft gets a pull request of its own.
            if over.merged_as.is_none() || self.target.contains(&over.head, &self.head)? {
                return self.accept_closed(&over);
            }
        }
        if let Some(pull) = &pull {
            self.target.base.clone_from(&pull.base);
        }
        let (target, head, base) = (&self.target, &self.head, self.target.fetch_base()?);
        let landed_nothing = !self.finished && pull.is_none() && target.receipts(&base, head)?.is_empty();
        if landed_nothing || target.contains(&base, head)? {
            session.recorder.notice(format!("There is no work for a pull request to {}.", target.base))?;
            return Ok(Round::Over);
        }

        let theirs = target.fetch(&target.branch)?;
        if let Some(theirs) = theirs.as_deref()
            && !target.contains(head, theirs)?
        {
            return Ok(target.moved_head(theirs));
        }
        let condition = session.settings.delivery.merge_condition;
        let merging = self.finished && condition != MergeCondition::None;
        if merging && !target.contains(head, &base)? {
            return base::follow(self.checkout, target, &base);
        }
        let publisher =
            Publisher { session, repo: &self.checkout.workspace.repo, target, head, finished: self.finished };
        let number = publisher.publish(theirs.as_deref(), pull, &base)?;
        if merging {
            return match Watch::new(session, target, head).until_settled(number)? {
                Watched::Settled(round) => Ok(round),
                Watched::BaseMoved(base) => base::follow(self.checkout, target, &base),
                Watched::Closed(pull) => self.accept_closed(&pull),
            };
        }
        if condition == MergeCondition::CommentFixed {
            // The comments that were fixed are answered even though the run ends on another.
            Comments::new(session, &*target.forge).work_through(&target.forge.pull(number)?, false)?;
        }
        Ok(Round::Over)
    }

    /// Takes it as final that a pull request was merged or closed, whoever did it.
    fn accept_closed(&self, pull: &Pull) -> Result<Round, Ending> {
        let (session, number) = (&*self.checkout.session, pull.number);
        let Some(commit) = pull.merged_as.clone() else {
            return Ok(Round::needs_person(
                format!("the pull request {} was closed without being merged", pull.url),
                "Reopen it and resume, or resume with another --branch for a new one.",
            ));
        };
        if session.state(|state| state.delivery.merged.as_ref().is_none_or(|merged| merged.number != number)) {
            let [url, remote, base, head] = [&pull.url, &self.target.remote, &pull.base, &pull.head].map(String::clone);
            note(session, DeliveryEvent::Merged(Merged { number, url, remote, base, head, commit }))?;
        }
        tidy::delete_remote_branch(self.checkout, &self.target, pull)?;
        Ok(Round::Over)
    }
}

/// Adds a task to the journal alone, with a free id that starts as `task`'s does.
fn add_repair(session: &Session, task: Task, cause: Cause) -> Result<()> {
    let task = Task {
        id: session.board(|board| text::free_name(&task.id, |id| board.card(id).is_some())),
        named: true,
        title: text::one_line(&session.mask(&task.title), 120),
        description: session.mask(&task.description),
        ..task
    };
    note(session, DeliveryEvent::RepairAdded { task: Box::new(task), cause })
}

/// For the banner.
pub(crate) fn describe(settings: &Settings) -> Option<String> {
    let kind = if settings.completion == Completion::DraftPr { "a draft pull request" } else { "a pull request" };
    let base = settings.delivery.base.as_deref().unwrap_or("the default branch");
    let then = match settings.delivery.merge_condition {
        MergeCondition::None => "left for you to merge",
        MergeCondition::CiPassed => "merged once CI passes",
        MergeCondition::CommentFixed => "merged once review comments are fixed and CI passes",
    };
    settings.opens_pull_request().then(|| format!("{kind} to {base}, {then}"))
}

fn note(session: &Session, event: DeliveryEvent) -> Result<()> {
    session.record(Event::Delivery(event))
}
