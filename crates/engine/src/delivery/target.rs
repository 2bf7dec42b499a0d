//! Where the work goes: a repository on the forge, and the git remote that leads there.

use super::Round;
use crate::{
    Error, Result,
    calls::Session,
    forge::{self, Forge, Pull, Remote},
    git::{Git, Ledger, Receipted, Repo, head_ref},
    model::Ending,
};

pub(super) struct Target {
    pub forge: Box<dyn Forge>,
    pub remote: String,
    pub branch: String,
    pub base: String,
    git: Git,
}

impl Target {
    pub fn find(session: &Session, repo: &Repo, branch: &str) -> Result<Self, Ending> {
        let remote = Remote::of(repo, branch, &session.place.env)?;
        let forge = forge::connect(session, &remote)?;
        let base = session.settings.delivery.base.clone().unwrap_or_else(|| forge.default_branch().to_owned());
        let git = repo.git.attended(&session.place);
        Ok(Self { forge, remote: remote.name, branch: branch.to_owned(), base, git })
    }

    /// The branch's open pull request, else a closed one of this loop's. An earlier loop may have used the same name.
    pub fn find_pull(&self, known: Option<u64>, head: &str) -> Result<Option<Pull>, Ending> {
        let pulls = self.forge.pulls_from(&self.branch)?.into_iter();
        let own = pulls.filter(|pull| pull.is_open || Some(pull.number) == known || pull.head == head);
        Ok(own.max_by_key(|pull| (pull.is_open, pull.base == self.base, pull.number)))
    }

    /// The commits in `base..head` whose tasks stand, oldest first.
    pub fn receipts(&self, base: &str, head: &str) -> Result<Vec<Receipted>> {
        Ok(Ledger::read(&self.git, head, &[base])?.standing)
    }

    /// Fetches a branch of the remote and returns its last commit, if it exists.
    pub fn fetch(&self, branch: &str) -> Result<Option<String>> {
        self.git.fetch(&self.remote, branch)
    }

    pub fn fetch_base(&self) -> Result<String> {
        self.fetch(&self.base)?.ok_or_else(|| {
            Error::new(
                format!("{} has no branch {} for a pull request to go to", self.remote, self.base),
                "Push that branch first, or name another with --base.",
            )
        })
    }

    /// Whether `commit` is `tip` or comes before it.
    pub fn contains(&self, tip: &str, commit: &str) -> Result<bool> {
        Ok(tip == commit || self.git.ask(&["merge-base", "--is-ancestor", "--", commit, tip])?.is_some())
    }

    /// Never forced, so the remote itself refuses if someone else got there first.
    pub fn push(&self, commit: &str) -> Result<()> {
        self.send(&[], &format!("{commit}:{}", head_ref(&self.branch)))
    }

    /// Tries git's own credentials for writing, and sends nothing.
    pub fn try_push(&self, commit: &str) -> Result<()> {
        self.send(&["--dry-run"], &format!("{commit}:{}-dry-run", head_ref(&self.branch)))
    }

    /// Deletes a branch on the remote, if it is still at `commit`.
    pub fn delete_branch(&self, branch: &str, commit: &str) -> Result<()> {
        let name = head_ref(branch);
        self.send(&[&format!("--force-with-lease={name}:{commit}")], &format!(":{name}"))
    }

    fn send(&self, flags: &[&str], refspec: &str) -> Result<()> {
        self.git.push(flags, &self.remote, refspec)
    }

    pub fn foreign_commits(&self, theirs: &str) -> Error {
        let (remote, branch) = (&self.remote, &self.branch);
        let pull = shlex::try_join(["git", "pull", "--no-rebase", remote, branch]).unwrap_or_default();
        Error::new(
            format!("{remote}/{branch} has commits that the loop does not, up to {theirs:.8}"),
            format!("To have them proven and delivered too, run `{pull}` on {branch}, then run again."),
        )
    }

    pub fn moved_head(&self, theirs: &str) -> Round {
        let Error { cause, hint } = self.foreign_commits(theirs);
        Round::needs_person(cause, hint)
    }
}
