//! GitHub as a forge.

mod answers;
mod api;
mod ci;
mod response;
mod threads;

pub(crate) use api::{Api, escape};

use super::{CiCheck, Forge, MergeAnswer, Mergeable, Pull, Remote, Thread};
use crate::{calls::Session, model::Ending};
use api::Repository;
use ralph_exec::Secrets;
use serde::Deserialize;
use serde_json::{Value, json};

const MARK_READY: &str =
    "mutation($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { clientMutationId } }";
const MARK_DRAFT: &str =
    "mutation($id: ID!) { convertPullRequestToDraft(input: {pullRequestId: $id}) { clientMutationId } }";
const REVIEW: &str = "query($id: ID!) { node(id: $id) { ... on PullRequest { reviewDecision } } }";

pub(super) struct GitHub {
    api: Api,
    repository: Repository,
}

#[derive(Deserialize)]
struct PullJson {
    number: u64,
    node_id: String,
    html_url: String,
    head: Side,
    base: Side,
    #[serde(default)]
    draft: bool,
    /// Not given in a list.
    mergeable_state: Option<String>,
    merge_commit_sha: Option<String>,
    state: String,
    merged_at: Option<String>,
    title: String,
    body: Option<String>,
}

#[derive(Deserialize)]
struct Side {
    #[serde(rename = "ref")]
    name: String,
    sha: String,
}

impl From<PullJson> for Pull {
    fn from(pull: PullJson) -> Self {
        let PullJson { number, node_id: id, html_url: url, title, draft, .. } = pull;
        let mergeable = match pull.mergeable_state.as_deref() {
            Some("dirty") => Mergeable::Conflicts,
            Some("blocked") => Mergeable::Blocked,
            Some("unknown" | "behind") => Mergeable::NotKnownYet,
            _ => Mergeable::Yes,
        };
        let (head, base, body) = (pull.head.sha, pull.base.name, pull.body.unwrap_or_default());
        let merged_as = pull.merged_at.map(|_| pull.merge_commit_sha.unwrap_or_default());
        Self { number, id, url, title, body, head, base, draft, is_open: pull.state == "open", merged_as, mergeable }
    }
}

impl GitHub {
    pub fn connect(session: &Session, remote: &Remote) -> Result<Self, Ending> {
        let api = Api::new(&session.place.env, &session.control, remote.host.as_deref(), &remote.repo)?;
        let mut api = api.recording(&session.recorder);
        let repository = api.repository()?;
        // A renamed repository answers reads under its old name, but not writes.
        api.repo.clone_from(&repository.full_name);
        Ok(Self { api, repository })
    }
}

impl Forge for GitHub {
    fn name(&self) -> &str {
        &self.api.repo
    }

    fn default_branch(&self) -> &str {
        &self.repository.default_branch
    }

    fn is_read_only(&self) -> bool {
        self.repository.is_read_only()
    }

    fn is_unreachable(&self) -> bool {
        self.api.is_unreachable()
    }

    fn can_write(&self, login: &str) -> Result<bool, Ending> {
        self.api.can_write(login)
    }

    fn pull(&self, number: u64) -> Result<Pull, Ending> {
        Ok(self.api.get::<PullJson>(&format!("pulls/{number}"))?.into())
    }

    fn pulls_from(&self, branch: &str) -> Result<Vec<Pull>, Ending> {
        let head = escape(&format!("{}:{branch}", self.api.repo.split('/').next().unwrap_or_default()));
        let pulls: Vec<PullJson> = self.api.list(&format!("pulls?state=all&head={head}"))?;
        Ok(pulls.into_iter().filter(|pull| pull.head.name == branch).map(Pull::from).collect())
    }

    fn open_pull(&self, branch: &str, base: &str, title: &str, body: &str, draft: bool) -> Result<Pull, Ending> {
        let fields = json!({ "title": title, "body": body, "head": branch, "base": base, "draft": draft });
        Ok(self.api.send::<PullJson>("POST", "pulls", &fields)?.into())
    }

    fn edit_pull(&self, pull: &Pull, title: &str, body: &str) -> Result<(), Ending> {
        let fields = json!({ "title": title, "body": body });
        self.api.send::<Value>("PATCH", &format!("pulls/{}", pull.number), &fields).map(drop)
    }

    fn set_draft(&self, pull: &Pull, draft: bool) -> Result<(), Ending> {
        self.api.graphql::<Value>(if draft { MARK_DRAFT } else { MARK_READY }, json!({ "id": pull.id })).map(drop)
    }

    fn missing_ci_permissions(&self, commit: &str) -> Result<Vec<&'static str>, Ending> {
        ci::missing_permissions(&self.api, commit)
    }

    fn ci_checks(&self, commit: &str) -> Result<Vec<CiCheck>, Ending> {
        ci::checks(&self.api, commit)
    }

    fn ci_log(&self, check: &CiCheck, secrets: &Secrets) -> Result<String, Ending> {
        ci::log(check, &self.api, secrets)
    }

    fn unresolved_threads(&self, pull: &Pull) -> Result<Vec<Thread>, Ending> {
        threads::unresolved(&self.api, pull)
    }

    fn reply(&self, thread: &Thread, body: &str) -> Result<(), Ending> {
        self.api.graphql::<Value>(threads::REPLY, json!({ "id": thread.id, "body": body })).map(drop)
    }

    fn resolve(&self, thread: &Thread) -> Result<(), Ending> {
        self.api.graphql::<Value>(threads::RESOLVE, json!({ "id": thread.id })).map(drop)
    }

    fn missing_review(&self, pull: &Pull) -> Result<Option<&'static str>, Ending> {
        let review: Value = self.api.graphql(REVIEW, json!({ "id": pull.id }))?;
        Ok(match review["node"]["reviewDecision"].as_str() {
            Some("REVIEW_REQUIRED") => Some("needs an approval"),
            Some("CHANGES_REQUESTED") => Some("has a review that asks for changes"),
            _ => None,
        })
    }

    /// A merge commit is tried first, as it keeps the very commits that passed the gates.
    fn merge(&self, pull: &Pull, squashed: &dyn Fn() -> crate::Result<String>) -> Result<MergeAnswer, Ending> {
        let Repository { allow_merge_commit, allow_squash_merge, allow_rebase_merge, .. } = self.repository;
        let methods = [("merge", allow_merge_commit), ("squash", allow_squash_merge), ("rebase", allow_rebase_merge)];
        let mut refusals = Vec::new();
        for (method, _) in methods.into_iter().filter(|(_, allowed)| *allowed != Some(false)) {
            let mut fields = json!({ "sha": pull.head, "merge_method": method });
            if method == "squash" {
                fields["commit_message"] = json!(squashed()?);
            }
            let response = self.api.request("PUT", &format!("pulls/{}/merge", pull.number), Some(&fields))?;
            let message = response.message();
            match response.status {
                409 | 500.. => return Ok(MergeAnswer::NotNow(message)),
                405 if message.contains("was modified") => return Ok(MergeAnswer::NotNow(message)),
                // The rules of a branch can forbid a method that its repository allows.
                405 => refusals.push(message),
                _ => return Ok(MergeAnswer::Merged(response.json::<Value>()?["sha"].as_str().unwrap_or("").into())),
            }
        }
        refusals.dedup();
        Ok(MergeAnswer::Refused(format!("GitHub refuses to merge {}: {}", pull.url, refusals.join(" "))))
    }
}
