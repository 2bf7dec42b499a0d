//! Writing commits and moving the branch: in this process where that gives the same result, and else through git.

use super::{context::Context, refs::Base};
use crate::{
    Result,
    git::{self, Commits, Objects, Repo, Settings, head_ref},
};

/// What the reflog says of a landing.
const REASON: &str = "ralph: land";

pub(super) struct CommitWriter {
    repo: Repo,
    objects: Option<Objects>,
    commits: Commits,
    signs: bool,
}

impl CommitWriter {
    pub fn new(Context { repo, objects, .. }: &Context, settings: Option<&Settings>) -> Result<Self> {
        let signs = settings.is_none_or(|settings| settings.get("commit.gpgsign").is_some()) && repo.signs()?;
        Ok(Self { repo: repo.clone(), objects: objects.clone(), commits: Commits::default(), signs })
    }

    /// Whether the user has git sign their commits.
    pub fn signs(&self) -> bool {
        self.signs
    }

    pub fn write(&mut self, parents: &[String], tree: &str, message: &str, sign: bool) -> Result<String> {
        self.repo.wait_for_collection();
        let objects = self.objects.as_ref().filter(|objects| !sign && objects.has(tree));
        match objects.and_then(|objects| self.commits.write(&self.repo.git, objects, tree, parents, message)) {
            Some(commit) => Ok(commit),
            None => self.repo.commit_tree(tree, parents.iter().map(String::as_str), message, sign),
        }
    }

    /// Moves the branch to `commit`, if it is still at `base`.
    pub fn move_branch(&mut self, base: &Base, commit: &str) -> Result<()> {
        if self.move_branch_in_process(base, commit).is_none() {
            let (branch, from) = (head_ref(&base.branch), base.commit.as_deref().unwrap_or(""));
            self.repo.git.bytes(&["update-ref", "-m", REASON, &branch, commit, from])?;
        }
        Ok(())
    }

    /// The settings that leave objects to git, such as syncing and sharing, bear on refs too.
    fn move_branch_in_process(&mut self, base: &Base, commit: &str) -> Option<()> {
        self.objects.as_ref().filter(|objects| objects.has(commit))?;
        let [_, committer] = self.commits.signatures(&self.repo.git)?;
        let (ids, entry) = ([base.commit.as_deref()?, commit], format!("{committer}\t{REASON}"));
        git::ref_files::advance(&self.repo.git_dir, &self.repo.common_dir, &base.branch, ids, &entry)
    }
}
