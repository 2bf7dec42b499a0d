//! Telling the issues what became of them. Each comment carries a mark, so that a crash cannot repeat it.

use super::fetch::Tracker;
use crate::{
    forge::inert,
    journal::Recorder,
    model::{Card, Completion, Ending, Event, Held, Receipt, State, issues::IssueEvent, same_work},
    prompts::fenced,
    text,
};
use ralph_exec::Secrets;
use ralph_plan::Status;
use serde::Deserialize;
use serde_json::{Value, json};

const LONGEST_REASON: usize = 4000;
const MOST_CHECKS: usize = 40;

pub(super) struct Reporter<'a> {
    pub tracker: &'a mut Tracker,
    pub recorder: &'a Recorder,
    pub secrets: &'a Secrets,
}

#[derive(Deserialize)]
struct Commit {
    message: String,
}

#[derive(Deserialize)]
struct Comment {
    body: Option<String>,
}

/// The proven issues that are Ralph's to close, with their commits.
///
/// A pull request closes its own, but only when it is merged into the default branch, and a repository can turn that off.
pub(super) fn to_close(state: &State) -> impl Iterator<Item = (&Card, &str)> {
    let settings = state.settings();
    let is_delivered = settings.completion == Completion::Commit || state.delivery.merged.is_some();
    let closes = settings.issues.repo.is_some() && is_delivered;
    let done = state.board.cards.iter().filter(move |card| closes && !card.repair && card.task.status == Status::Done);
    done.filter_map(|card| Some((card, card.commit.as_deref().filter(|commit| !commit.is_empty())?)))
        .filter(|(card, commit)| !state.issues.has_told(&card.task.id, commit))
}

impl Reporter<'_> {
    /// Says on each issue that is blocked, or that waits for a person, why it stays open.
    pub fn explain_held(&mut self) -> Result<(), Ending> {
        let is_held = |card: &&Card| !card.repair && card.held.is_some();
        let cards: Vec<Card> = self.recorder.state(|state| state.board.cards.iter().filter(is_held).cloned().collect());
        for card in &cards {
            let (said, reason) = match &card.held {
                Some(Held::Blocked { reason, .. }) => ("Ralph could not finish this issue, so it stays open:", reason),
                Some(Held::NeedsPerson(reason)) => {
                    ("Ralph did the work, but could not verify all of it. Close this issue once you have:", reason)
                }
                None => continue,
            };
            // Blocked again on the same text, an issue would learn nothing from a second comment.
            let (issue, key) = (card.task.id.clone(), text::digest([said, &card.task.title, &card.task.description]));
            if !self.recorder.state(|state| state.issues.has_told(&issue, &key)) && self.still_asks(card, &key)? {
                let reason = text::shorten(&self.secrets.mask(reason), LONGEST_REASON);
                self.comment(&issue, &key, &format!("{said}\n\n{}", fenced(&reason)))?;
                self.recorder.record(Event::Issue(IssueEvent::Commented { issue, key }))?;
            }
        }
        Ok(())
    }

    /// Closes each proven issue whose commit the forge has.
    pub fn close_proven(&mut self) -> Result<(), Ending> {
        let proven: Vec<(Card, String)> =
            self.recorder.state(|state| to_close(state).map(|(card, id)| (card.clone(), id.to_owned())).collect());
        for (card, commit) in proven {
            if !self.still_asks(&card, &commit)? {
                continue;
            }
            let (api, issue) = (&self.tracker.api, card.task.id);
            let found = api.request("GET", &format!("git/commits/{commit}"), None)?;
            // 409 is a repository with no commit at all.
            if matches!(found.status, 404 | 409 | 422) {
                continue;
            }
            let receipt = Receipt::read(&found.json::<Commit>()?.message);
            self.comment(&issue, &commit, &self.proof(&issue, &commit, &receipt))?;
            let closed = json!({ "state": "closed", "state_reason": "completed" });
            api.send::<Value>("PATCH", &format!("issues/{issue}"), &closed)?;
            self.recorder.record(Event::Issue(IssueEvent::Closed { issue, commit }))?;
        }
        Ok(())
    }

    /// Whether the issue is open and asks for what was worked on. If not, `key` is never looked at again.
    fn still_asks(&mut self, card: &Card, key: &str) -> Result<bool, Ending> {
        let asks = self.tracker.current(&card.task.id)?.is_some_and(|now| same_work(&now, &card.task));
        if !asks {
            let dropped = IssueEvent::Dropped { issue: card.task.id.clone(), key: key.to_owned() };
            self.recorder.record(Event::Issue(dropped))?;
        }
        Ok(asks)
    }

    fn proof(&self, issue: &str, commit: &str, receipt: &Receipt) -> String {
        let task = receipt.tasks.iter().find(|task| task.id == issue);
        let mut lines = vec![format!("Done in {commit}.")];
        lines.extend(task.map(|task| format!("\nGrade: {}.", task.summary())));
        let checks = task.into_iter().flat_map(|task| &task.checks).chain(&receipt.project_checks);
        lines.extend(checks.take(MOST_CHECKS).map(|check| format!("- {} passed", inert(&self.secrets.mask(check)))));
        lines.extend(receipt.reviewer.as_ref().map(|_| "- reviewed by a fresh model".to_owned()));
        lines.push("\n`ralph verify` runs the recorded checks again in any clone.".to_owned());
        lines.join("\n")
    }

    fn comment(&self, issue: &str, key: &str, body: &str) -> Result<(), Ending> {
        // The plan's path is random, so nobody can plant the mark beforehand to keep the comment from being made.
        let plan = self.recorder.of.plan.clone().unwrap_or_default();
        let mark = format!("<!-- ralph:{} -->", text::digest([&*plan.to_string_lossy(), issue, key]));
        let (api, path) = (&self.tracker.api, format!("issues/{issue}/comments"));
        let comments: Vec<Comment> = api.list(&path)?;
        if !comments.iter().flat_map(|comment| &comment.body).any(|body| body.contains(&mark)) {
            api.send::<Value>("POST", &path, &json!({ "body": format!("{body}\n\n{mark}") }))?;
        }
        Ok(())
    }
}
