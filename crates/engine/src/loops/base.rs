//! The branch that a loop's own follows, and how far behind it the loop is.

use super::seen::followed_branch;
use crate::{
    Result,
    git::{Repo, head_ref},
    model::State,
};
use serde::{Deserialize, Serialize};

pub(crate) struct Base {
    pub name: String,
    pub remote: Option<String>,
    /// The remote's version and the one here, each with its name and its last commit.
    versions: Vec<(String, String)>,
}

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Behind {
    pub base: String,
    pub commits: usize,
}

/// A loop's branch, and what its settings say of the base.
#[derive(Serialize, Deserialize)]
pub struct Following {
    branch: String,
    base: Option<String>,
    /// A pull request must not come to hold commits that the user has not pushed.
    is_remote: bool,
    is_merged: bool,
}

impl Following {
    /// `None` for a loop that has no branch.
    pub fn of(state: &State) -> Option<Self> {
        let (settings, branch) = (state.settings(), followed_branch(state)?.clone());
        let is_remote = settings.opens_pull_request();
        let base = settings.delivery.base.as_ref().or(state.start.base.as_ref().filter(|_| !is_remote)).cloned();
        Some(Self { branch, base, is_remote, is_merged: state.delivery.merged.is_some() })
    }

    /// That of `--base`, else the one that the loop started from, else the default branch.
    fn base(&self, repo: &Repo) -> Result<Option<Base>> {
        let name = self.base.as_ref().map_or_else(|| repo.default_branch(), |name| Ok(Some(name.clone())))?;
        let Some(name) = name.filter(|name| *name != self.branch) else { return Ok(None) };
        let (there, here) = (repo.remote_branch(&name)?, repo.tip_of(&name)?.filter(|_| !self.is_remote));
        let remote = there.as_ref().map(|there| there.remote.clone());
        let there = there.map(|there| (format!("{}/{name}", there.remote), there.commit));
        let versions: Vec<_> = here.map(|commit| (name.clone(), commit)).into_iter().chain(there).collect();
        Ok((!versions.is_empty()).then_some(Base { name, remote, versions }))
    }

    /// `None` if the branch lacks nothing of its base, or has nothing that the base lacks, as when it was merged.
    pub fn behind(&self, repo: &Repo) -> Result<Option<Behind>> {
        if self.is_merged {
            return Ok(None);
        }
        for (base, commit) in self.base(repo)?.into_iter().flat_map(|base| base.versions).rev() {
            let range = format!("{}...{commit}", head_ref(&self.branch));
            let counts = repo.git.ask(&["rev-list", "--left-right", "--count", &range, "--"])?.unwrap_or_default();
            let counts: Vec<usize> = counts.split_whitespace().flat_map(str::parse).collect();
            if let [ahead, commits] = counts[..]
                && ahead > 0
                && commits > 0
                && !was_squashed(repo, &self.branch, &commit)?
            {
                return Ok(Some(Behind { base, commits }));
            }
        }
        Ok(None)
    }
}

impl Base {
    pub fn of(repo: &Repo, state: &State) -> Result<Option<Self>> {
        Following::of(state).map_or(Ok(None), |following| following.base(repo))
    }

    /// The versions that `branch` lacks, without one that another of them holds.
    pub fn missing_from(self, repo: &Repo, branch: &str) -> Result<Vec<(String, String)>> {
        let mut missing: Vec<(String, String)> = Vec::new();
        for (name, commit) in self.versions {
            match missing.first() {
                _ if repo.contains(branch, &commit)? => {}
                Some((_, other)) if repo.is_ancestor(&commit, other)? => {}
                Some((_, other)) if repo.is_ancestor(other, &commit)? => missing = vec![(name, commit)],
                _ => missing.push((name, commit)),
            }
        }
        Ok(missing)
    }
}

/// Whether `base` has all that the branch changes, in other commits.
fn was_squashed(repo: &Repo, branch: &str, base: &str) -> Result<bool> {
    let merged = repo.git.ask(&["merge-tree", "--write-tree", "--no-messages", base, &head_ref(branch)])?;
    Ok(merged == Some(repo.tree_of(Some(base))?))
}
