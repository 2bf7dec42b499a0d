//! Unresolved review comments: each becomes a task, and is answered with the commit that lands for it.

use super::{Pull, Round, Run, Target};
use crate::{
    forge::Forge,
    model::{
        Ending,
        delivery::{Cause, DeliveryEvent},
    },
    prompts, text,
};
use ralph_plan::Task;
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::HashMap;

const THREADS: &str = "query($id: ID!, $after: String) { node(id: $id) { ... on PullRequest {
    reviewThreads(first: 50, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes { id isResolved path line comments(last: 100) { nodes { id body viewerDidAuthor author { __typename login } } } }
    } } } }";
const REPLY: &str = "mutation($id: ID!, $body: String!) {
    addPullRequestReviewThreadReply(input: {pullRequestReviewThreadId: $id, body: $body}) { clientMutationId } }";
const RESOLVE: &str = "mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { clientMutationId } }";

/// Ralph writes with the user's login, so its replies are told from the user's comments by this.
const ANSWERS: &str = "<!-- ralph answers ";
const LONGEST_COMMENT: usize = 4000;
const MOST_COMMENTS: usize = 10;

/// Whether each login has write access.
pub(super) type Writers = HashMap<String, bool>;

#[derive(Deserialize)]
struct Nodes<T> {
    nodes: Vec<T>,
    #[serde(rename = "pageInfo", default)]
    page: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Thread {
    id: String,
    is_resolved: bool,
    path: String,
    /// `None` once the lines have changed.
    line: Option<u64>,
    comments: Nodes<Comment>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Comment {
    id: String,
    body: String,
    viewer_did_author: bool,
    /// Null for a deleted account.
    author: Value,
}

#[derive(Deserialize)]
struct Page {
    node: Threads,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Threads {
    review_threads: Nodes<Thread>,
}

impl Comment {
    /// The id of the comment that this answers, if it is one of Ralph's replies.
    fn answers(&self) -> Option<&str> {
        let last = self.body.trim_end().lines().last().filter(|_| self.viewer_did_author)?;
        last.strip_prefix(ANSWERS)?.strip_suffix(" -->")
    }

    fn is_by_writer(&self, forge: &Forge, writers: &mut Writers) -> Result<bool, Ending> {
        // An app can have the same name as a person.
        let Some(login) = self.author["login"].as_str().filter(|_| self.author["__typename"] == "User") else {
            return Ok(false);
        };
        if !writers.contains_key(login) {
            writers.insert(login.to_owned(), forge.can_write(login)?);
        }
        Ok(writers[login])
    }
}

fn unresolved(forge: &Forge, pull: &Pull) -> Result<Vec<Thread>, Ending> {
    let (mut threads, mut after) = (Vec::new(), Value::Null);
    loop {
        let page = forge.graphql::<Page>(THREADS, json!({ "id": pull.node_id, "after": after }))?.node.review_threads;
        threads.extend(page.nodes.into_iter().filter(|thread| !thread.is_resolved));
        if page.page["hasNextPage"] != true || page.page["endCursor"] == after {
            return Ok(threads);
        }
        after = page.page["endCursor"].clone();
    }
}

impl Run {
    /// Everything that has landed must have been pushed. `None` means that no comment stands in the way.
    pub(super) fn work_through_comments(
        &self,
        target: &Target,
        pull: &Pull,
        writers: &mut Writers,
        add_tasks: bool,
    ) -> Result<Option<Round>, Ending> {
        let (mut added, mut reopened) = (false, Vec::new());
        for thread in unresolved(&target.forge, pull)? {
            let mut asks = Vec::new();
            for comment in thread.comments.nodes.iter().filter(|comment| comment.answers().is_none()) {
                asks.extend(comment.is_by_writer(&target.forge, writers)?.then_some(comment));
            }
            let Some(latest) = asks.last() else { continue };
            let cause = Cause::Comment { comment: latest.id.clone() };
            let card = self.board(|board| board.cards.iter().find(|card| card.cause.as_ref() == Some(&cause)).cloned());
            if self.delivery(|delivery| delivery.resolved.contains(&latest.id)) {
                reopened.push(thread.path.clone());
            } else if let Some(commit) = card.and_then(|card| card.commit) {
                self.answer(&target.forge, &thread, &latest.id, commit)?;
            } else if add_tasks {
                self.add_forge_task(task_for(&thread, &asks)?, cause)?;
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

    fn answer(&self, forge: &Forge, thread: &Thread, comment: &str, commit: String) -> Result<(), Ending> {
        if !thread.comments.nodes.iter().any(|reply| reply.answers() == Some(comment)) {
            let body = format!("Addressed in {commit}.\n\n{ANSWERS}{comment} -->");
            forge.graphql::<Value>(REPLY, json!({ "id": thread.id, "body": body }))?;
        }
        forge.graphql::<Value>(RESOLVE, json!({ "id": thread.id }))?;
        Ok(self.note(DeliveryEvent::Answered { thread: thread.id.clone(), comment: comment.to_owned(), commit })?)
    }
}

fn task_for(thread: &Thread, asks: &[&Comment]) -> crate::Result<Task> {
    let place = text::one_line(&thread.line.map_or(thread.path.clone(), |line| format!("{}:{line}", thread.path)), 300);
    let shown =
        |ask: &&Comment| json!({ "by": ask.author["login"], "text": text::shorten(&ask.body, LONGEST_COMMENT) });
    let comments: Vec<Value> = asks[asks.len().saturating_sub(MOST_COMMENTS)..].iter().map(shown).collect();
    Ok(Task {
        id: "comment".to_owned(),
        title: format!("Address the review of {place}"),
        description: prompts::render!("comment", &json!({ "place": place, "comments": comments }))?,
        ..Task::default()
    })
}
