//! Unresolved review comments: each becomes a task, and is answered with the commit that lands for it.

use super::{Round, add_repair, note};
use crate::{
    calls::Session,
    forge::{Comment, Forge, Pull, Thread},
    model::{
        Ending,
        delivery::{Cause, DeliveryEvent},
    },
    prompts, text,
};
use ralph_plan::Task;
use serde_json::{Value, json};
use std::collections::HashMap;

/// Ralph writes with the user's login, so its replies are told from the user's comments by this.
const ANSWERS: &str = "<!-- ralph answers ";
const LONGEST_COMMENT: usize = 4000;
const MOST_COMMENTS: usize = 10;

pub(super) struct Comments<'a> {
    session: &'a Session,
    forge: &'a dyn Forge,
    /// Whether each login has write access.
    writers: HashMap<String, bool>,
}

impl<'a> Comments<'a> {
    pub fn new(session: &'a Session, forge: &'a dyn Forge) -> Self {
        Self { session, forge, writers: HashMap::new() }
    }

    /// Everything that has landed must have been pushed. `None` means that no comment stands in the way.
    pub fn work_through(&mut self, pull: &Pull, add_tasks: bool) -> Result<Option<Round>, Ending> {
        let session = self.session;
        let (mut added, mut reopened) = (false, Vec::new());
        for thread in self.forge.unresolved_threads(pull)? {
            let mut asks = Vec::new();
            for comment in thread.comments.iter().filter(|comment| answers(comment).is_none()) {
                asks.extend(self.is_by_writer(comment)?.then_some(comment));
            }
            let Some(latest) = asks.last() else { continue };
            let cause = Cause::Comment { comment: latest.id.clone() };
            let card =
                session.board(|board| board.cards.iter().find(|card| card.cause.as_ref() == Some(&cause)).cloned());
            if session.state(|state| state.delivery.resolved.contains(&latest.id)) {
                reopened.push(thread.path.clone());
            } else if let Some(commit) = card.and_then(|card| card.commit) {
                self.answer(&thread, &latest.id, commit)?;
            } else if add_tasks {
                add_repair(session, task_for(&thread, &asks)?, cause)?;
                added = true;
            }
        }
        if added {
            return Ok(Some(Round::BackToWork));
        }
        let reason = format!("a reviewer reopened the comments on {}", text::some_of(&reopened));
        let hint = "Say in each thread what is still wrong, or resolve it, then resume.";
        Ok((!reopened.is_empty()).then(|| Round::needs_person(reason, hint)))
    }

    fn is_by_writer(&mut self, comment: &Comment) -> Result<bool, Ending> {
        let Some(login) = &comment.author else { return Ok(false) };
        if !self.writers.contains_key(login) {
            self.writers.insert(login.clone(), self.forge.can_write(login)?);
        }
        Ok(self.writers[login])
    }

    fn answer(&self, thread: &Thread, comment: &str, commit: String) -> Result<(), Ending> {
        if !thread.comments.iter().any(|reply| answers(reply) == Some(comment)) {
            self.forge.reply(thread, &format!("Addressed in {commit}.\n\n{ANSWERS}{comment} -->"))?;
        }
        self.forge.resolve(thread)?;
        Ok(note(self.session, DeliveryEvent::Answered { thread: thread.id.clone(), comment: comment.into(), commit })?)
    }
}

/// The id of the comment that `reply` answers, if it is one of Ralph's.
fn answers(reply: &Comment) -> Option<&str> {
    let last = reply.body.trim_end().lines().last().filter(|_| reply.is_own)?;
    last.strip_prefix(ANSWERS)?.strip_suffix(" -->")
}

fn task_for(thread: &Thread, asks: &[&Comment]) -> crate::Result<Task> {
    let place = text::one_line(&thread.line.map_or(thread.path.clone(), |line| format!("{}:{line}", thread.path)), 300);
    let shown = |ask: &&Comment| json!({ "by": ask.author, "text": text::shorten(&ask.body, LONGEST_COMMENT) });
    let comments: Vec<Value> = asks[asks.len().saturating_sub(MOST_COMMENTS)..].iter().map(shown).collect();
    Ok(Task {
        id: "comment".to_owned(),
        title: format!("Address the review of {place}"),
        description: prompts::render!("comment", &json!({ "place": place, "comments": comments }))?,
        ..Task::default()
    })
}
