//! Where pull requests are opened and merged. [`Forge`] is all that delivery knows of one, and `github` is the only one.

pub(crate) mod github;
mod markdown;
mod remote;

pub(crate) use markdown::inert;
pub(crate) use remote::{Remote, without_pushing};

use crate::{calls::Session, model::Ending};
use ralph_exec::Secrets;

/// One repository on a forge.
pub(crate) trait Forge {
    /// `OWNER/REPO`.
    fn name(&self) -> &str;
    fn default_branch(&self) -> &str;
    /// Whether the forge says that this login may read and not push.
    fn is_read_only(&self) -> bool;
    /// Whether the latest request failed for want of a network or a working server.
    fn is_unreachable(&self) -> bool;
    fn can_write(&self, login: &str) -> Result<bool, Ending>;

    fn pull(&self, number: u64) -> Result<Pull, Ending>;
    /// The pull requests from a branch of that name, open or not.
    fn pulls_from(&self, branch: &str) -> Result<Vec<Pull>, Ending>;
    fn open_pull(&self, branch: &str, base: &str, title: &str, body: &str, draft: bool) -> Result<Pull, Ending>;
    fn edit_pull(&self, pull: &Pull, title: &str, body: &str) -> Result<(), Ending>;
    fn set_draft(&self, pull: &Pull, draft: bool) -> Result<(), Ending>;

    /// The permissions that this login lacks for [`Self::ci_checks`].
    fn missing_ci_permissions(&self, commit: &str) -> Result<Vec<&'static str>, Ending>;
    fn ci_checks(&self, commit: &str) -> Result<Vec<CiCheck>, Ending>;
    fn ci_log(&self, check: &CiCheck, secrets: &Secrets) -> Result<String, Ending>;

    fn unresolved_threads(&self, pull: &Pull) -> Result<Vec<Thread>, Ending>;
    fn reply(&self, thread: &Thread, body: &str) -> Result<(), Ending>;
    fn resolve(&self, thread: &Thread) -> Result<(), Ending>;

    /// What the reviewers have yet to do, as the end of a sentence about the pull request.
    fn missing_review(&self, pull: &Pull) -> Result<Option<&'static str>, Ending>;
    /// Merges the pull request if its last commit is still the same. `squashed` is the message for a squash.
    fn merge(&self, pull: &Pull, squashed: &dyn Fn() -> crate::Result<String>) -> Result<MergeAnswer, Ending>;
}

/// The forge that `remote` leads to. This also shows that there is a login, and that it can see the repository.
pub(crate) fn connect(session: &Session, remote: &Remote) -> Result<Box<dyn Forge>, Ending> {
    Ok(Box::new(github::GitHub::connect(session, remote)?))
}

pub(crate) struct Pull {
    pub number: u64,
    /// What the forge's own API knows it by.
    pub id: String,
    pub url: String,
    pub title: String,
    pub body: String,
    /// Its last commit, and the name of the branch that it goes to.
    pub head: String,
    pub base: String,
    pub draft: bool,
    pub is_open: bool,
    /// What it became on the base, once it is merged.
    pub merged_as: Option<String>,
    pub mergeable: Mergeable,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mergeable {
    Yes,
    Conflicts,
    /// By a rule of the base branch.
    Blocked,
    NotKnownYet,
}

pub(crate) enum MergeAnswer {
    /// With the commit on the base.
    Merged(String),
    /// Something moved, or the forge failed. The next look finds out which.
    NotNow(String),
    Refused(String),
}

pub(crate) struct CiCheck {
    pub name: String,
    pub status: CiStatus,
    /// What the check says of itself.
    report: String,
    /// The job that has its log.
    job: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum CiStatus {
    Passed,
    Skipped,
    Running,
    Failed,
    /// Cancelled, or waiting for leave to run. No change to the code would help.
    Stopped,
}

/// The review comments on one place in the code.
pub(crate) struct Thread {
    pub id: String,
    pub path: String,
    /// `None` once the lines have changed.
    pub line: Option<u64>,
    pub comments: Vec<Comment>,
}

pub(crate) struct Comment {
    pub id: String,
    pub body: String,
    /// It was written with the login that Ralph uses.
    pub is_own: bool,
    /// `None` for an app, which can have the same name as a person, and for a deleted account.
    pub author: Option<String>,
}
