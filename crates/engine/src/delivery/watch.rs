//! Waiting until one commit may be merged, and merging it.

use super::{Comments, Round, Target, add_repair, note};
use crate::{
    calls::Session,
    forge::{CiCheck, CiStatus, MergeAnswer, Mergeable, Pull},
    journal::Request,
    model::{
        Ending, Limit, Outcome,
        delivery::{Cause, DeliveryEvent, MergeCondition},
    },
    prompts, text,
};
use jiff::Timestamp;
use ralph_plan::Task;
use serde_json::json;
use std::time::Instant;

/// How many failed checks a repair gets the logs of.
const MOST_LOGS: usize = 4;
const LONGEST_SQUASH_MESSAGE: usize = 60_000;

pub(super) struct Watch<'a> {
    session: &'a Session,
    target: &'a Target,
    head: &'a str,
    comments: Comments<'a>,
    /// How many checks had passed at the last look, if that was all of them.
    green: Option<usize>,
    announced: bool,
}

/// What ended the wait.
pub(super) enum Watched {
    Settled(Round),
    /// With the base's last commit, which has to be merged in.
    BaseMoved(String),
    /// The pull request is merged, by Ralph or by a person, or closed.
    Closed(Box<Pull>),
}

/// What one look at the pull request came to: the end of the wait, or why it goes on.
type Look = Result<Watched, String>;

fn settled(round: Round) -> Result<Look, Ending> {
    Ok(Ok(Watched::Settled(round)))
}

fn waiting(reason: impl Into<String>) -> Result<Look, Ending> {
    Ok(Err(reason.into()))
}

impl<'a> Watch<'a> {
    pub fn new(session: &'a Session, target: &'a Target, head: &'a str) -> Self {
        Self { session, target, head, comments: Comments::new(session, &*target.forge), green: None, announced: false }
    }

    pub fn until_settled(mut self, number: u64) -> Result<Watched, Ending> {
        let (session, settings) = (self.session, &self.session.settings);
        let (began, mut told) = (Instant::now(), String::new());
        loop {
            let reason = match self.target.forge.pull(number).and_then(|pull| self.look(pull)) {
                Ok(Ok(watched)) => return Ok(watched),
                Ok(Err(reason)) => reason,
                // CI runs on while this machine is offline, and the wait has its own limits.
                Err(ending) if ending.outcome == Outcome::CannotRun && self.is_offline(number) => {
                    self.green = None;
                    format!("GitHub cannot be reached ({})", text::one_line(&ending.reason, 200))
                }
                Err(ending) => return Err(ending),
            };
            if reason != told {
                note(session, DeliveryEvent::Waiting { commit: self.head.to_owned(), reason: reason.clone() })?;
                told = reason;
            }
            let elapsed = session.state(|state| state.elapsed(Timestamp::now()));
            let limits = [
                Some((Limit::CiTimeout, settings.delivery.ci_timeout, began.elapsed())),
                settings.limits.time.map(|time| (Limit::MaxTime, time, elapsed)),
            ];
            let mut pause = settings.delivery.ci_poll;
            for (flag, limit, used) in limits.into_iter().flatten() {
                let Some(left) = limit.checked_sub(used) else {
                    let ending =
                        flag.ending(format!("--{} {} was reached: {told}", flag.flag(), text::duration(limit)));
                    let held = Round::Held(ending.with_hint("Nothing was merged. Resume to go on waiting."));
                    return Ok(Watched::Settled(held));
                };
                pause = pause.min(left);
            }
            session.control.sleep(pause)?;
        }
    }

    /// Asked after a failure, which may have been git's. A forge that answers with a refusal is not offline.
    fn is_offline(&self, pull: u64) -> bool {
        let forge = &self.target.forge;
        forge.is_unreachable()
            || self.target.fetch_base().is_err() && (forge.pull(pull).is_ok() || forge.is_unreachable())
    }

    /// Looks first at what people did meanwhile, and then at CI.
    fn look(&mut self, pull: Pull) -> Result<Look, Ending> {
        let (target, head) = (self.target, self.head);
        if !pull.is_open {
            return Ok(Ok(Watched::Closed(Box::new(pull))));
        }
        if pull.head != head {
            return match target.fetch(&target.branch)?.filter(|theirs| theirs != head) {
                Some(theirs) => settled(target.moved_head(&theirs)),
                None => waiting("the pull request does not show the push yet"),
            };
        }
        if pull.base != target.base || self.is_revision_due()? {
            return settled(Round::BackToWork);
        }
        if pull.draft {
            let reason = format!("someone made {} a draft", pull.url);
            return settled(Round::needs_person(reason, "Resume when it may be merged."));
        }
        if self.session.settings.delivery.merge_condition == MergeCondition::CommentFixed
            && let Some(round) = self.comments.work_through(&pull, true)?
        {
            return settled(round);
        }
        // CI does not even start on a pull request with conflicts.
        if pull.mergeable == Mergeable::Conflicts {
            let base = target.fetch_base()?;
            if !target.contains(head, &base)? {
                return Ok(Ok(Watched::BaseMoved(base)));
            }
        }
        self.look_at_ci(pull)
    }

    /// What a person has asked to take out must not be merged.
    fn is_revision_due(&self) -> crate::Result<bool> {
        Ok(self.session.recorder.requests()?.iter().any(|(_, request)| matches!(request, Request::Revise { .. })))
    }

    fn look_at_ci(&mut self, pull: Pull) -> Result<Look, Ending> {
        let checks = self.target.forge.ci_checks(self.head)?;
        let [running, failed, stopped, passed] =
            [CiStatus::Running, CiStatus::Failed, CiStatus::Stopped, CiStatus::Passed].map(|status| {
                checks.iter().filter(|it| it.status == status).map(|it| it.name.clone()).collect::<Vec<_>>()
            });
        let before = self.green.take();
        if !running.is_empty() {
            return waiting(format!("CI is still running {}", text::some_of(running)));
        }
        if !failed.is_empty() {
            return settled(self.repair_ci(&checks, failed)?);
        }
        if !stopped.is_empty() {
            let reason = format!("CI was cancelled or needs leave to run: {}", text::some_of(stopped));
            return settled(Round::needs_person(reason, "Have it run on GitHub, then resume."));
        }
        if passed.is_empty() {
            return waiting(if checks.is_empty() { "no checks have been reported" } else { "every check was skipped" });
        }
        // A quick check can pass before a slow one has even been reported.
        self.green = Some(passed.len());
        if before != self.green {
            return waiting("making sure that no other check starts");
        }
        if !std::mem::replace(&mut self.announced, true) {
            note(
                self.session,
                DeliveryEvent::CiFinished { commit: self.head.to_owned(), passed: true, checks: passed },
            )?;
        }
        self.merge_if_allowed(pull)
    }

    fn repair_ci(&self, checks: &[CiCheck], failed: Vec<String>) -> Result<Round, Ending> {
        let (session, head, names) = (self.session, self.head, text::some_of(&failed));
        note(session, DeliveryEvent::CiFinished { commit: head.to_owned(), passed: false, checks: failed })?;
        let repairs = session.state(|state| state.delivery.ci_repairs);
        if repairs >= session.settings.delivery.max_ci_repairs {
            let reason = format!("CI is red after {}: {names}", text::count(repairs, "repair"));
            let hint = "Mend the cause, or resume for more repairs (see --max-ci-repairs).".to_owned();
            return Ok(Round::Held(Ending::new(Outcome::Blocked, reason).with_hint(hint)));
        }
        let mut logs = Vec::new();
        for check in checks.iter().filter(|check| check.status == CiStatus::Failed).take(MOST_LOGS) {
            logs.push(json!({ "name": check.name, "text": self.target.forge.ci_log(check, &session.place.secrets)? }));
        }
        let task = Task {
            id: "ci".to_owned(),
            title: format!("Mend what fails in CI: {names}"),
            description: prompts::render!("ci", &json!({ "logs": logs }))?,
            ..Task::default()
        };
        add_repair(session, task, Cause::Ci)?;
        Ok(Round::BackToWork)
    }

    fn merge_if_allowed(&self, pull: Pull) -> Result<Look, Ending> {
        let (target, missing_review) = (self.target, self.target.forge.missing_review(&pull)?);
        let base = target.fetch_base()?;
        if !target.contains(self.head, &base)? {
            return Ok(Ok(Watched::BaseMoved(base)));
        }
        // GitHub would let an administrator merge past all of these, so its refusal cannot be relied on.
        match (missing_review, pull.mergeable) {
            (Some(what), _) => settled(Round::needs_person(
                format!("CI has passed, but {} {what}", pull.url),
                "Resume once it is approved.",
            )),
            (_, Mergeable::Blocked) => {
                waiting(format!("a rule of {} blocks the merge, such as a required check or approval", target.base))
            }
            (_, Mergeable::Conflicts | Mergeable::NotKnownYet) => {
                waiting("GitHub has yet to work out that it can be merged")
            }
            (_, Mergeable::Yes) if self.is_revision_due()? => settled(Round::BackToWork),
            (_, Mergeable::Yes) => match target.forge.merge(&pull, &|| self.squashed_receipts(&base))? {
                MergeAnswer::Merged(commit) => {
                    Ok(Ok(Watched::Closed(Box::new(Pull { merged_as: Some(commit), ..pull }))))
                }
                MergeAnswer::NotNow(reason) => waiting(reason),
                MergeAnswer::Refused(reason) => {
                    settled(Round::needs_person(reason, "See to that or merge it yourself, then resume."))
                }
            },
        }
    }

    /// Keeps the trailers that `ralph verify` reads, as many of the latest as fit.
    fn squashed_receipts(&self, base: &str) -> crate::Result<String> {
        let mut message = String::new();
        for standing in self.target.receipts(base, self.head)?.into_iter().rev() {
            let trailers =
                crate::model::Receipt { account: String::new(), undone: Vec::new(), ..standing.receipt }.write();
            if message.len() + trailers.len() > LONGEST_SQUASH_MESSAGE {
                break;
            }
            message.insert_str(0, &trailers);
        }
        Ok(message)
    }
}
