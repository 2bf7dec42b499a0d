//! Asking the forge which issues are open, and who wrote them.

use super::task::Issue;
use crate::{
    Error,
    forge::github::{Api, escape},
    model::{Ending, issues::IssueSettings},
    source::Listing,
    text,
};
use jiff::Timestamp;
use ralph_plan::Task;
use serde::Deserialize;

pub(super) struct Tracker {
    pub api: Api,
    pub settings: IssueSettings,
}

#[derive(Deserialize)]
struct Happening {
    event: String,
    created_at: Timestamp,
}

impl Tracker {
    pub fn open(&mut self) -> Result<Listing, Ending> {
        let mut query = "issues?state=open&sort=created&direction=asc".to_owned();
        if !self.settings.labels.is_empty() {
            query = format!("{query}&labels={}", escape(&self.settings.labels.join(",")));
        }
        let mut issues: Vec<Issue> = self.api.list(&query)?;
        issues.retain(|issue| issue.pull_request.is_none());
        // A list that changes while it is paged through can show an issue twice.
        issues.sort_by_key(|issue| issue.number);
        issues.dedup_by_key(|issue| issue.number);
        issues.sort_by_key(|issue| (issue.priority().is_none(), issue.priority(), issue.created_at));

        let (mut tasks, mut outsiders) = (Vec::new(), Vec::new());
        for issue in &issues {
            if self.settings.from_anyone || self.is_from_writer(issue)? {
                tasks.push(self.task(issue)?);
            } else {
                outsiders.push(format!("#{}", issue.number));
            }
        }
        let left_out = (!outsiders.is_empty()).then(|| {
            let issues = text::some_of(outsiders);
            format!("Left out {issues}, from people without write access (`--issues-from anyone` takes them).")
        });
        Ok(Listing { tasks, left_out: left_out.into_iter().collect(), ..Listing::default() })
    }

    /// The issue as it reads now, or `None` if it is closed or deleted.
    pub fn current(&mut self, number: &str) -> Result<Option<Task>, Ending> {
        let reply = self.api.request("GET", &format!("issues/{}", escape(number)), None)?;
        if reply.status == 410 {
            return Ok(None);
        }
        if reply.status == 404 {
            // So is every path of a repository that the login can no longer see.
            return self.api.repository().map(|_| None);
        }
        let issue: Issue = reply.json()?;
        (issue.state == "open").then(|| self.task(&issue)).transpose()
    }

    fn task(&mut self, issue: &Issue) -> Result<Task, Ending> {
        let history: Vec<Happening> = match issue.state_reason.as_deref() {
            Some("reopened") => self.api.list(&format!("issues/{}/events", issue.number))?,
            _ => Vec::new(),
        };
        let reopened = history.iter().filter(|one| one.event == "reopened").map(|one| one.created_at).max();
        Ok(issue.task(self.is_from_writer(issue)?, reopened))
    }

    /// An issue's `author_association` would not do: a member or a collaborator may have only read access.
    fn is_from_writer(&mut self, issue: &Issue) -> Result<bool, Ending> {
        let Some(login) = issue.user.as_ref().map(|user| &user.login) else { return Ok(false) };
        if let Some(&known) = self.settings.access.get(login) {
            return Ok(known);
        }
        let can_write = match self.api.can_write(login) {
            Err(_) if self.only_reads()? && self.settings.from_anyone => false,
            Err(_) if self.only_reads()? => {
                return Err(Error::new(
                    format!("this login cannot write to {}, so GitHub does not tell it who can", self.api.repo),
                    "Use a login with write access, or trust no author with `--issues-from anyone`.",
                )
                .into());
            }
            answer => answer?,
        };
        self.settings.access.insert(login.clone(), can_write);
        Ok(can_write)
    }

    fn only_reads(&self) -> Result<bool, Ending> {
        Ok(self.api.repository()?.is_read_only())
    }
}
