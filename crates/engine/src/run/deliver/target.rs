//! Where the work goes: a repository on the forge, and the git remote that leads there.

use super::Round;
use crate::{
    Error, Result,
    calls::Session,
    forge::{Forge, Remote, Repository},
    git::{Git, Repo, head_ref},
    model::Ending,
};

/// A push sends the one commit that it names, whatever the user's settings would add.
const PUSH: [&str; 5] = ["push", "--quiet", "--no-verify", "--no-follow-tags", "--recurse-submodules=no"];

pub(super) struct Target {
    pub forge: Forge,
    pub repository: Repository,
    pub remote: String,
    pub branch: String,
    pub base: String,
    git: Git,
}

impl Target {
    pub fn find(session: &Session, repo: &Repo, branch: &str) -> Result<Self, Ending> {
        let env = &session.place.env;
        let remote = Remote::of(repo, branch, env)?;
        let mut forge =
            Forge::new(env, &session.control, remote.host.as_deref(), &remote.repo)?.recording(&session.recorder);
        let repository = forge.repository()?;
        // A renamed repository answers reads under its old name, but not writes.
        forge.repo.clone_from(&repository.full_name);
        let base = session.settings.delivery.base.clone().unwrap_or_else(|| repository.default_branch.clone());
        let git = repo.git.attended(&session.place);
        Ok(Self { forge, repository, remote: remote.name, branch: branch.to_owned(), base, git })
    }

    /// Fetches a branch of the remote and returns its last commit, if it exists.
    pub fn fetch(&self, branch: &str) -> Result<Option<String>> {
        let name = head_ref(branch);
        let listed = self.git.reach(&["ls-remote", "--", &self.remote, &name])?;
        if !listed.lines().any(|line| line.split_once('\t').is_some_and(|(_, listed)| listed == name)) {
            return Ok(None);
        }
        let tracking = format!("refs/remotes/{}/{branch}", self.remote);
        let flags =
            ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc", "--no-write-fetch-head"];
        self.git.reach(&[&flags[..], &["--", &self.remote, &format!("+{name}:{tracking}")]].concat())?;
        self.git.text(&["rev-parse", "--verify", &tracking]).map(Some)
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

    /// Deletes the branch on the remote, if it is still at `commit`.
    pub fn delete_branch(&self, commit: &str) -> Result<()> {
        let name = head_ref(&self.branch);
        self.send(&[&format!("--force-with-lease={name}:{commit}")], &format!(":{name}"))
    }

    fn send(&self, flags: &[&str], refspec: &str) -> Result<()> {
        self.git.reach(&[&PUSH, flags, &["--", &self.remote, refspec]].concat()).map(drop)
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
