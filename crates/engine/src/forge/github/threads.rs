//! A pull request's review threads, which only GitHub's GraphQL API can resolve.

use super::Api;
use crate::{
    forge::{Comment, Pull, Thread},
    model::Ending,
};
use serde::Deserialize;
use serde_json::{Value, json};

const THREADS: &str = "query($id: ID!, $after: String) { node(id: $id) { ... on PullRequest {
    reviewThreads(first: 50, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes { id isResolved path line comments(last: 100) { nodes { id body viewerDidAuthor author { __typename login } } } }
    } } } }";
pub(super) const REPLY: &str = "mutation($id: ID!, $body: String!) {
    addPullRequestReviewThreadReply(input: {pullRequestReviewThreadId: $id, body: $body}) { clientMutationId } }";
pub(super) const RESOLVE: &str =
    "mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { clientMutationId } }";

pub(super) fn unresolved(api: &Api, pull: &Pull) -> Result<Vec<Thread>, Ending> {
    let (mut threads, mut after) = (Vec::new(), Value::Null);
    loop {
        let answer: Page = api.graphql(THREADS, json!({ "id": pull.id, "after": after }))?;
        let Nodes { nodes, page } = answer.node.review_threads;
        threads.extend(nodes.into_iter().filter(|thread| !thread.is_resolved).map(Thread::from));
        if page["hasNextPage"] != true || page["endCursor"] == after {
            return Ok(threads);
        }
        after = page["endCursor"].clone();
    }
}

#[derive(Deserialize)]
struct Nodes<T> {
    nodes: Vec<T>,
    #[serde(rename = "pageInfo", default)]
    page: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ThreadJson {
    id: String,
    is_resolved: bool,
    path: String,
    line: Option<u64>,
    comments: Nodes<CommentJson>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CommentJson {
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
    review_threads: Nodes<ThreadJson>,
}

impl From<ThreadJson> for Thread {
    fn from(ThreadJson { id, path, line, comments, .. }: ThreadJson) -> Self {
        let comment = |CommentJson { id, body, viewer_did_author, author }| {
            let author = author["login"].as_str().filter(|_| author["__typename"] == "User").map(str::to_owned);
            Comment { id, body, is_own: viewer_did_author, author }
        };
        Self { id, path, line, comments: comments.nodes.into_iter().map(comment).collect() }
    }
}
