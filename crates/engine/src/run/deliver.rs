//! From proven to merged: push, open the pull request, wait for CI, merge.
//!
//! Each step reads where the forge stands before it acts, so doing one again after a crash changes nothing.

mod base;
mod body;
mod checks;
mod comments;
mod pull;
mod ready;
mod target;
mod tidy;
mod watch;

pub(super) use ready::{check_ready, without_pushing};

use super::Run;
use crate::{
    Result,
    model::{
        Completion, Ending, Event, Outcome,
        delivery::{Cause, DeliveryEvent, DeliveryState, MergeCondition, Merged},
    },
    text,
};
use comments::Writers;
use pull::Pull;
use ralph_plan::Task;
use target::Target;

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

impl Run {
    /// Is called where the loop would end with `ending`. `Ok` means that there is more work.
    pub(super) fn deliver(&mut self, ending: Ending) -> Result<(), Ending> {
        if !self.session.settings.opens_pull_request() || ending.outcome == Outcome::CannotRun {
            return Err(ending);
        }
        let finished = ending.outcome == Outcome::Completed;
        let round = self.deliver_once(finished);
        self.session.control.go_on()?;
        match round {
            Ok(Round::BackToWork) => Ok(()),
            Ok(Round::Over) => Err(ending),
            // Why the plan is unfinished matters more than why it has no draft.
            Ok(Round::Held(trouble)) | Err(trouble) if !finished => {
                self.session.recorder.warn(format!("Nothing was delivered: {}. {}", trouble.reason, trouble.hint))?;
                Err(ending)
            }
            Ok(Round::Held(held)) => {
                self.note(DeliveryEvent::Held)?;
                Err(held)
            }
            Err(ending) => Err(ending),
        }
    }

    fn deliver_once(&mut self, finished: bool) -> Result<Round, Ending> {
        if let Some(held) = self.check_no_conflict_is_left()? {
            return Ok(held);
        }
        self.closing_commit()?;
        let Some(head) = self.workspace.head().map(str::to_owned) else { return Ok(Round::Over) };
        let mut target = Target::find(&self.session, &self.workspace.repo, &self.site.branch)?;
        let mut pull = target.find_pull(self.delivery(|delivery| delivery.pull.as_ref().map(|p| p.number)), &head)?;
        if let Some(over) = pull.take_if(|pull| !pull.is_open()) {
            // Work that landed after a person merged the draft gets a pull request of its own.
            if !over.is_merged() || target.contains(&over.head.sha, &head)? {
                return self.accept_closed(&target, &over);
            }
        }
        if let Some(pull) = &pull {
            target.base.clone_from(&pull.base.name);
        }
        let base = target.fetch_base()?;
        let landed_nothing = !finished && pull.is_none() && self.receipts(&base, &head)?.is_empty();
        if landed_nothing || target.contains(&base, &head)? {
            self.session.recorder.notice(format!("There is no work for a pull request to {}.", target.base))?;
            return Ok(Round::Over);
        }

        let theirs = target.fetch(&target.branch)?;
        if let Some(theirs) = theirs.as_deref()
            && !target.contains(&head, theirs)?
        {
            return Ok(target.moved_head(theirs));
        }
        let merging = finished && self.session.settings.delivery.merge_condition != MergeCondition::None;
        if merging && !target.contains(&head, &base)? {
            return self.merge_base(&target, &base);
        }
        if theirs.as_ref() != Some(&head) {
            target.push(&head)?;
            let (remote, branch) = (target.remote.clone(), target.branch.clone());
            self.note(DeliveryEvent::Pushed { remote, branch, commit: head.clone() })?;
        }
        let pull = self.open_or_update(&target, pull, &base, &head, finished)?;
        if merging {
            return self.watch(&target, pull.number, &head);
        }
        if self.session.settings.delivery.merge_condition == MergeCondition::CommentFixed {
            // The comments that were fixed are answered even though the run ends on another.
            self.work_through_comments(&target, &target.pull(pull.number)?, &mut Writers::new(), false)?;
        }
        Ok(Round::Over)
    }

    /// Takes it as final that a pull request was merged or closed, whoever did it.
    fn accept_closed(&self, target: &Target, pull: &Pull) -> Result<Round, Ending> {
        if !pull.is_merged() {
            return Ok(Round::needs_person(
                format!("the pull request {} was closed without being merged", pull.html_url),
                "Reopen it and resume, or resume with another --branch for a new one.",
            ));
        }
        self.accept_merged(target, pull, pull.merge_commit_sha.clone().unwrap_or_default())
    }

    fn accept_merged(&self, target: &Target, pull: &Pull, commit: String) -> Result<Round, Ending> {
        if self.delivery(|delivery| delivery.merged.as_ref().is_none_or(|merged| merged.number != pull.number)) {
            let (url, head) = (pull.html_url.clone(), pull.head.sha.clone());
            let (remote, base) = (target.remote.clone(), pull.base.name.clone());
            self.note(DeliveryEvent::Merged(Merged { number: pull.number, url, remote, base, head, commit }))?;
        }
        self.tidy_remote(target, pull)?;
        Ok(Round::Over)
    }

    /// Adds a task to the journal alone, with a free id that starts as `task`'s does.
    fn add_forge_task(&self, task: Task, cause: Cause) -> Result<()> {
        let task = Task {
            id: self.board(|board| text::free_name(&task.id, |id| board.card(id).is_some())),
            named: true,
            title: text::one_line(&self.session.mask(&task.title), 120),
            description: self.session.mask(&task.description),
            ..task
        };
        self.note(DeliveryEvent::RepairAdded { task: Box::new(task), cause })
    }

    /// For the banner.
    pub(super) fn describe_delivery(&self) -> Option<String> {
        let settings = &self.session.settings;
        let kind = if settings.completion == Completion::DraftPr { "a draft pull request" } else { "a pull request" };
        let base = settings.delivery.base.as_deref().unwrap_or("the default branch");
        let then = match settings.delivery.merge_condition {
            MergeCondition::None => "left for you to merge",
            MergeCondition::CiPassed => "merged once CI passes",
            MergeCondition::CommentFixed => "merged once review comments are fixed and CI passes",
        };
        settings.opens_pull_request().then(|| format!("{kind} to {base}, {then}"))
    }

    fn delivery<T>(&self, read: impl FnOnce(&DeliveryState) -> T) -> T {
        self.session.recorder.state(|state| read(&state.delivery))
    }

    fn note(&self, event: DeliveryEvent) -> Result<()> {
        self.record(Event::Delivery(event))
    }
}
