//! Finding the branch's pull request, opening it, and keeping it up to date.

use super::{Run, Target, body};
use crate::{
    forge::escape,
    model::{
        Completion, Ending,
        delivery::{DeliveryEvent, PullRequest},
    },
};
use serde::Deserialize;
use serde_json::{Value, json};

const MARK_READY: &str =
    "mutation($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { clientMutationId } }";
const MARK_DRAFT: &str =
    "mutation($id: ID!) { convertPullRequestToDraft(input: {pullRequestId: $id}) { clientMutationId } }";

#[derive(Debug, Deserialize)]
pub(super) struct Pull {
    pub number: u64,
    pub node_id: String,
    pub html_url: String,
    pub head: Side,
    pub base: Side,
    #[serde(default)]
    pub draft: bool,
    /// Not given in a list.
    pub mergeable_state: Option<String>,
    pub merge_commit_sha: Option<String>,
    state: String,
    merged_at: Option<String>,
    title: String,
    body: Option<String>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Side {
    #[serde(rename = "ref")]
    pub name: String,
    pub sha: String,
}

impl Pull {
    pub fn is_open(&self) -> bool {
        self.state == "open"
    }

    pub fn is_merged(&self) -> bool {
        self.merged_at.is_some()
    }
}

impl Target {
    pub fn pull(&self, number: u64) -> Result<Pull, Ending> {
        self.forge.get(&format!("pulls/{number}"))
    }

    /// The branch's open pull request, else a closed one of this loop's. An earlier loop may have used the same name.
    pub fn find_pull(&self, known: Option<u64>, head: &str) -> Result<Option<Pull>, Ending> {
        let owner = self.forge.repo.split('/').next().unwrap_or_default();
        let branch = escape(&format!("{owner}:{}", self.branch));
        let mut pulls: Vec<Pull> = self.forge.list(&format!("pulls?state=all&head={branch}"))?;
        pulls.retain(|pull| pull.head.name == self.branch);
        pulls.retain(|pull| pull.is_open() || Some(pull.number) == known || pull.head.sha == head);
        Ok(pulls.into_iter().max_by_key(|pull| (pull.is_open(), pull.base.name == self.base, pull.number)))
    }
}

impl Run {
    /// `base` and `head` are commits.
    pub(super) fn open_or_update(
        &self,
        target: &Target,
        existing: Option<Pull>,
        base: &str,
        head: &str,
        finished: bool,
    ) -> Result<PullRequest, Ending> {
        let account = self.account(base, head, finished)?;
        let (forge, title) = (&target.forge, account.title.clone());
        let wants_draft = !finished || self.session.settings.completion == Completion::DraftPr;
        let Some(pull) = existing else {
            let body = account.written_into(&body::template(&self.workspace.repo, base)?);
            let (head, base) = (&target.branch, &target.base);
            let fields = json!({ "title": title, "body": body, "head": head, "base": base, "draft": wants_draft });
            let pull: Pull = forge.send("POST", "pulls", &fields)?;
            let opened = PullRequest { number: pull.number, url: pull.html_url, draft: pull.draft, title };
            self.note(DeliveryEvent::Opened(opened.clone()))?;
            return Ok(opened);
        };

        // A proven plan that a person has marked as ready stays so.
        let draft = !finished || (wants_draft && pull.draft);
        if draft != pull.draft {
            forge.graphql::<Value>(if draft { MARK_DRAFT } else { MARK_READY }, json!({ "id": pull.node_id }))?;
        }
        let before = pull.body.unwrap_or_default();
        let title_is_ours = self.delivery(|now| now.pull.as_ref().is_some_and(|last| last.title == pull.title));
        let (body, shown) = (account.written_into(&before), if title_is_ours { &title } else { &pull.title });
        if body != before || *shown != pull.title {
            forge.send::<Value>(
                "PATCH",
                &format!("pulls/{}", pull.number),
                &json!({ "title": shown, "body": body }),
            )?;
        }
        let updated = PullRequest { number: pull.number, url: pull.html_url, draft, title };
        self.note(DeliveryEvent::Updated(updated.clone()))?;
        Ok(updated)
    }
}
