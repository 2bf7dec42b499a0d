//! Waiting until one commit may be merged, and merging it.

use super::{
    Pull, Round, Run, Target,
    checks::{self, Check, Standing},
    comments::Writers,
};
use crate::{
    model::{
        Ending, Limit, Outcome,
        delivery::{Cause, DeliveryEvent, MergeCondition},
    },
    prompts, text,
};
use jiff::Timestamp;
use ralph_plan::Task;
use serde_json::{Value, json};
use std::time::Instant;

const REVIEW: &str = "query($id: ID!) { node(id: $id) { ... on PullRequest { reviewDecision } } }";
/// How many failed checks a repair gets the logs of.
const MOST_LOGS: usize = 4;
const LONGEST_SQUASH_MESSAGE: usize = 60_000;

/// What one look at the pull request came to.
enum Look {
    Settled(Round),
    Waiting(String),
}

#[derive(Default)]
struct Seen {
    /// The checks that had passed at the last look, if that was all of them.
    green: Option<Vec<String>>,
    announced: bool,
    writers: Writers,
}

impl Run {
    pub(super) fn watch(&mut self, target: &Target, number: u64, head: &str) -> Result<Round, Ending> {
        let settings = self.session.settings.delivery.clone();
        let (began, mut seen, mut told) = (Instant::now(), Seen::default(), String::new());
        loop {
            let reason = match self.look(target, &target.pull(number)?, head, &mut seen)? {
                Look::Settled(round) => return Ok(round),
                Look::Waiting(reason) => reason,
            };
            if reason != told {
                self.note(DeliveryEvent::Waiting { commit: head.to_owned(), reason: reason.clone() })?;
                told = reason;
            }
            let elapsed = self.session.recorder.state(|state| state.elapsed(Timestamp::now()));
            let limits = [
                Some((Limit::CiTimeout, settings.ci_timeout, began.elapsed())),
                self.session.settings.limits.time.map(|time| (Limit::MaxTime, time, elapsed)),
            ];
            let mut pause = settings.ci_poll;
            for (flag, limit, used) in limits.into_iter().flatten() {
                let Some(left) = limit.checked_sub(used) else {
                    let reason = format!("--{} {} was reached: {told}", flag.flag(), text::duration(limit));
                    let hint = "Nothing was merged. Resume to go on waiting.".to_owned();
                    return Ok(Round::Held(flag.ending(reason).with_hint(hint)));
                };
                pause = pause.min(left);
            }
            self.session.control.sleep(pause)?;
        }
    }

    fn look(&mut self, target: &Target, pull: &Pull, head: &str, seen: &mut Seen) -> Result<Look, Ending> {
        if let Some(look) = self.look_for_change(target, pull, head, seen)? {
            return Ok(look);
        }
        let checks = checks::of(&target.forge, head)?;
        let named = |standing| -> Vec<String> {
            checks.iter().filter(|check| check.standing == standing).map(|check| check.name.clone()).collect()
        };
        let (running, failed, stopped, passed) =
            (named(Standing::Running), named(Standing::Failed), named(Standing::Stopped), named(Standing::Passed));
        let before = seen.green.take();
        if !running.is_empty() {
            return Ok(Look::Waiting(format!("CI is still running {}", text::some_of(running))));
        }
        if !failed.is_empty() {
            return self.repair_ci(target, head, &checks, failed).map(Look::Settled);
        }
        if !stopped.is_empty() {
            let reason = format!("CI was cancelled or needs leave to run: {}", text::some_of(stopped));
            return Ok(Look::Settled(Round::needs_person(reason, "Have it run on GitHub, then resume.")));
        }
        if passed.is_empty() {
            let reason = if checks.is_empty() { "no checks have been reported" } else { "every check was skipped" };
            return Ok(Look::Waiting(reason.to_owned()));
        }
        // A quick check can pass before a slow one has even been reported.
        seen.green = Some(passed.clone());
        if before.is_none_or(|before| before.len() != passed.len()) {
            return Ok(Look::Waiting("making sure that no other check starts".to_owned()));
        }
        if !std::mem::replace(&mut seen.announced, true) {
            self.note(DeliveryEvent::CiFinished { commit: head.to_owned(), passed: true, checks: passed })?;
        }
        self.merge_if_allowed(target, pull, head)
    }

    /// What people did meanwhile, if it matters.
    fn look_for_change(
        &mut self,
        target: &Target,
        pull: &Pull,
        head: &str,
        seen: &mut Seen,
    ) -> Result<Option<Look>, Ending> {
        let settled = |round| Ok(Some(Look::Settled(round)));
        if !pull.is_open() {
            return settled(self.accept_closed(target, pull)?);
        }
        if pull.head.sha != head {
            return match target.fetch(&target.branch)?.filter(|theirs| theirs != head) {
                Some(theirs) => settled(target.moved_head(&theirs)),
                None => Ok(Some(Look::Waiting("the pull request does not show the push yet".to_owned()))),
            };
        }
        if pull.base.name != target.base {
            return settled(Round::BackToWork);
        }
        if pull.draft {
            let reason = format!("someone made {} a draft", pull.html_url);
            return settled(Round::needs_person(reason, "Resume when it may be merged."));
        }
        if self.session.settings.delivery.merge_condition == MergeCondition::CommentFixed
            && let Some(round) = self.work_through_comments(target, pull, &mut seen.writers, true)?
        {
            return settled(round);
        }
        // CI does not even start on a pull request with conflicts.
        if pull.mergeable_state.as_deref() == Some("dirty") {
            let base = target.fetch_base()?;
            if !target.contains(head, &base)? {
                return settled(self.merge_base(target, &base)?);
            }
        }
        Ok(None)
    }

    fn repair_ci(&self, target: &Target, head: &str, checks: &[Check], failed: Vec<String>) -> Result<Round, Ending> {
        let names = text::some_of(&failed);
        self.note(DeliveryEvent::CiFinished { commit: head.to_owned(), passed: false, checks: failed })?;
        let repairs = self.delivery(|delivery| delivery.ci_repairs);
        if repairs >= self.session.settings.delivery.max_ci_repairs {
            let reason = format!("CI is red after {}: {names}", text::count(repairs, "repair"));
            let hint = "Mend the cause, or resume for more repairs (see --max-ci-repairs).".to_owned();
            return Ok(Round::Held(Ending::new(Outcome::Blocked, reason).with_hint(hint)));
        }
        let mut logs = Vec::new();
        for check in checks.iter().filter(|check| check.standing == Standing::Failed).take(MOST_LOGS) {
            logs.push(json!({ "name": check.name, "text": check.log(&target.forge, &self.session.place.secrets)? }));
        }
        let task = Task {
            id: "ci".to_owned(),
            title: format!("Mend what fails in CI: {names}"),
            description: prompts::render!("ci", &json!({ "logs": logs }))?,
            ..Task::default()
        };
        self.add_forge_task(task, Cause::Ci)?;
        Ok(Round::BackToWork)
    }

    fn merge_if_allowed(&mut self, target: &Target, pull: &Pull, head: &str) -> Result<Look, Ending> {
        let review: Value = target.forge.graphql(REVIEW, json!({ "id": pull.node_id }))?;
        let base = target.fetch_base()?;
        if !target.contains(head, &base)? {
            return self.merge_base(target, &base).map(Look::Settled);
        }
        let needs = |what: &str| {
            let reason = format!("CI has passed, but {} {what}", pull.html_url);
            Ok(Look::Settled(Round::needs_person(reason, "Resume once it is approved.")))
        };
        // GitHub would let an administrator merge past all of these, so its refusal cannot be relied on.
        match (review["node"]["reviewDecision"].as_str(), pull.mergeable_state.as_deref()) {
            (Some("REVIEW_REQUIRED"), _) => needs("needs an approval"),
            (Some("CHANGES_REQUESTED"), _) => needs("has a review that asks for changes"),
            (_, Some("blocked")) => Ok(Look::Waiting(format!(
                "a rule of {} blocks the merge, such as a required check or approval",
                target.base
            ))),
            (_, Some("unknown" | "dirty" | "behind")) => {
                Ok(Look::Waiting("GitHub has yet to work out that it can be merged".to_owned()))
            }
            _ => self.merge(target, pull, &base, head),
        }
    }

    /// A merge commit comes first, as it keeps the very commits that were proven.
    fn merge(&self, target: &Target, pull: &Pull, base: &str, head: &str) -> Result<Look, Ending> {
        let allows = &target.repository;
        let methods = [
            ("merge", allows.allow_merge_commit),
            ("squash", allows.allow_squash_merge),
            ("rebase", allows.allow_rebase_merge),
        ];
        let mut refusals = Vec::new();
        for (method, _) in methods.into_iter().filter(|(_, allowed)| *allowed != Some(false)) {
            let mut fields = json!({ "sha": head, "merge_method": method });
            if method == "squash" {
                fields["commit_message"] = json!(self.squashed_receipts(base, head)?);
            }
            let reply = target.forge.request("PUT", &format!("pulls/{}/merge", pull.number), Some(&fields))?;
            let message = reply.message();
            match reply.status {
                // The next look finds out what moved, or that the merge went through after all.
                409 | 500.. => return Ok(Look::Waiting(message)),
                405 if message.contains("was modified") => return Ok(Look::Waiting(message)),
                // The rules of a branch can forbid a method that its repository allows.
                405 => refusals.push(message),
                _ => {
                    let commit = reply.json::<Value>()?["sha"].as_str().unwrap_or_default().to_owned();
                    return self.accept_merged(target, pull, commit).map(Look::Settled);
                }
            }
        }
        refusals.dedup();
        let reason = format!("GitHub refuses to merge {}: {}", pull.html_url, refusals.join(" "));
        Ok(Look::Settled(Round::needs_person(reason, "See to that or merge it yourself, then resume.")))
    }

    /// Keeps the trailers that `ralph verify` reads, as many of the latest as fit.
    fn squashed_receipts(&self, base: &str, head: &str) -> crate::Result<String> {
        let mut message = String::new();
        for trailers in self.receipts(base, head)?.iter().rev().map(|(_, receipt)| receipt.write()) {
            if message.len() + trailers.len() > LONGEST_SQUASH_MESSAGE {
                break;
            }
            message.insert_str(0, &trailers);
        }
        Ok(message)
    }
}
