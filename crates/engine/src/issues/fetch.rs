//! Asking the forge which issues are open, and who wrote them.

use super::{IssueSettings, task::Issue};
use crate::{
    Error,
    forge::{Forge, escape},
    model::Ending,
    text,
};
use jiff::Timestamp;
use ralph_plan::Task;
use serde::Deserialize;

pub(crate) struct Tracker<'a> {
    pub forge: Forge,
    pub settings: &'a mut IssueSettings,
}

pub(crate) struct Open {
    /// The most important first.
    pub tasks: Vec<Task>,
    /// What was left out and why, a sentence each.
    pub left_out: Vec<String>,
}

#[derive(Deserialize)]
struct Happening {
    event: String,
    created_at: Timestamp,
}

impl Tracker<'_> {
    pub fn open(&mut self) -> Result<Open, Ending> {
        let mut query = "issues?state=open&sort=created&direction=asc".to_owned();
        if !self.settings.labels.is_empty() {
            query = format!("{query}&labels={}", escape(&self.settings.labels.join(",")));
        }
        let mut issues: Vec<Issue> = self.forge.list(&query)?;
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
        Ok(Open { tasks, left_out: left_out.into_iter().collect() })
    }

    /// The issue as it reads now, or `None` if it is closed or deleted.
    pub fn current(&mut self, number: &str) -> Result<Option<Task>, Ending> {
        let reply = self.forge.request("GET", &format!("issues/{}", escape(number)), None)?;
        if reply.status == 410 {
            return Ok(None);
        }
        if reply.status == 404 {
            // So is every path of a repository that the login can no longer see.
            return self.forge.repository().map(|_| None);
        }
        let issue: Issue = reply.json()?;
        (issue.state == "open").then(|| self.task(&issue)).transpose()
    }

    fn task(&mut self, issue: &Issue) -> Result<Task, Ending> {
        let history: Vec<Happening> = match issue.state_reason.as_deref() {
            Some("reopened") => self.forge.list(&format!("issues/{}/events", issue.number))?,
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
        let can_write = match self.forge.can_write(login) {
            Err(_) if self.only_reads()? && self.settings.from_anyone => false,
            Err(_) if self.only_reads()? => {
                return Err(Error::new(
                    format!("this login cannot write to {}, so GitHub does not tell it who can", self.forge.repo),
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
        Ok(self.forge.repository()?.permissions.is_some_and(|may| may.pull && !may.push))
    }
}
