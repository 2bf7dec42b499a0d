//! The branches of remotes: as they were last seen, and fetching and pushing one.

use super::{Repo, head_ref};
use crate::{Result, git::Git};

const FETCH: [&str; 6] =
    ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc", "--no-write-fetch-head"];
/// A push sends the one commit that it names, whatever the user's settings would add.
const PUSH: [&str; 5] = ["push", "--quiet", "--no-verify", "--no-follow-tags", "--recurse-submodules=no"];

/// A branch that a remote had when git last heard from it.
pub(crate) struct RemoteBranch {
    pub remote: String,
    pub name: String,
    pub commit: String,
}

impl RemoteBranch {
    pub fn tracking_ref(&self) -> String {
        tracking_ref(&self.remote, &self.name)
    }
}

fn tracking_ref(remote: &str, branch: &str) -> String {
    format!("refs/remotes/{remote}/{branch}")
}

impl Repo {
    /// Those of `origin` come first.
    pub(crate) fn remote_branches(&self) -> Result<Vec<RemoteBranch>> {
        let branch = |(name, commit): (String, String)| {
            let (remote, name) = name.strip_prefix("refs/remotes/")?.split_once('/')?;
            Some(RemoteBranch { remote: remote.to_owned(), name: name.to_owned(), commit })
        };
        let mut branches: Vec<_> = self.refs(&["refs/remotes"])?.into_iter().filter_map(branch).collect();
        branches.sort_by_key(|branch| branch.remote != "origin");
        Ok(branches)
    }

    pub(crate) fn remote_branch(&self, name: &str) -> Result<Option<RemoteBranch>> {
        Ok(self.remote_branches()?.into_iter().find(|branch| branch.name == name))
    }

    /// Whether the clone was made of one branch alone, as on most CI machines.
    pub(crate) fn is_narrow_clone(&self) -> Result<bool> {
        let fetched = self.git.ask(&["config", "--get-all", "remote.origin.fetch"])?;
        Ok(fetched.is_some_and(|specs| !specs.contains('*') || self.is_shallow()))
    }
}

impl Git {
    /// Fetches a branch of `remote` and returns its last commit, if it exists.
    pub fn fetch(&self, remote: &str, branch: &str) -> Result<Option<String>> {
        let name = head_ref(branch);
        let listed = self.reach(&["ls-remote", "--", remote, &name])?;
        if !listed.lines().any(|line| line.split_once('\t').is_some_and(|(_, listed)| listed == name)) {
            return Ok(None);
        }
        self.fetch_matching(remote, &[branch])?;
        self.text(&["rev-parse", "--verify", &tracking_ref(remote, branch)]).map(Some)
    }

    /// Fetches the branches that these patterns match.
    pub fn fetch_matching(&self, remote: &str, patterns: &[&str]) -> Result<()> {
        let specs = Vec::from_iter(patterns.iter().map(|it| format!("+{}:{}", head_ref(it), tracking_ref(remote, it))));
        let args = FETCH.into_iter().chain(["--", remote]).chain(specs.iter().map(String::as_str));
        self.reach(&args.collect::<Vec<_>>()).map(drop)
    }

    pub fn push(&self, flags: &[&str], remote: &str, refspec: &str) -> Result<()> {
        self.reach(&[&PUSH, flags, &["--", remote, refspec]].concat()).map(drop)
    }
}
