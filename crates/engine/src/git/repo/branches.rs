//! HEAD, the branches and other refs.

use super::Repo;
use crate::{
    Error, Result,
    git::{self, ref_files},
};
use ralph_exec::Env;
use std::collections::{BTreeMap, BTreeSet};

impl Repo {
    /// `None` when HEAD is detached.
    pub(crate) fn branch(&self) -> Result<Option<String>> {
        if let Some((branch, _)) = ref_files::head(&self.git_dir, &self.common_dir) {
            return Ok(branch);
        }
        let head = self.git.ask(&["symbolic-ref", "--quiet", "HEAD"])?;
        Ok(head.and_then(|head| head.strip_prefix("refs/heads/").map(str::to_owned)))
    }

    /// `None` before the first commit.
    pub(crate) fn head(&self) -> Result<Option<String>> {
        match ref_files::head(&self.git_dir, &self.common_dir) {
            Some((_, commit)) => Ok(Some(commit)),
            None => self.git.ask(&["rev-parse", "--quiet", "--verify", "HEAD^{commit}"]),
        }
    }

    /// The refs under the given prefixes, and what they point at.
    pub(crate) fn refs(&self, prefixes: &[&str]) -> Result<BTreeMap<String, String>> {
        if let Some(refs) = ref_files::list(&self.common_dir, prefixes) {
            return Ok(refs);
        }
        let listing = self.git.text(&[&["for-each-ref", "--format=%(refname) %(objectname)"], prefixes].concat())?;
        Ok(listing.lines().filter_map(|line| line.split_once(' ')).map(|(name, id)| (name.into(), id.into())).collect())
    }

    pub(crate) fn delete_refs(&self, names: impl IntoIterator<Item = String>) -> Result<()> {
        // Git refuses a name that comes twice.
        let deletions: BTreeSet<_> = names.into_iter().map(|name| format!("delete {name}\n")).collect();
        self.git.feed(&["update-ref", "--stdin"], String::from_iter(deletions)).map(drop)
    }

    pub(crate) fn has_branch(&self, branch: &str) -> Result<bool> {
        Ok(self.tip_of(branch)?.is_some())
    }

    /// Whether git can check `branch` out: it is here, or on just one remote.
    pub(crate) fn knows_branch(&self, branch: &str) -> Result<bool> {
        Ok(self.has_branch(branch)? || self.refs(&[&format!("refs/remotes/*/{branch}")])?.len() == 1)
    }

    pub(crate) fn contains(&self, branch: &str, commit: &str) -> Result<bool> {
        self.is_ancestor(commit, &head_ref(branch))
    }

    /// Whether `commit` is `tip` or comes before it.
    pub(crate) fn is_ancestor(&self, commit: &str, tip: &str) -> Result<bool> {
        Ok(commit == tip || self.git.ask(&["merge-base", "--is-ancestor", "--", commit, tip])?.is_some())
    }

    pub(crate) fn is_shallow(&self) -> bool {
        self.common_dir.join("shallow").exists()
    }

    /// Refuses a commit whose change is not known here. Git takes the oldest of a shallow clone to have added every file.
    pub(crate) fn check_has_change(&self, commit: &str) -> Result<()> {
        let has = |name: &str| self.git.ask(&["rev-parse", "--quiet", "--verify", name]).map(|it| it.is_some());
        if !self.is_shallow() || has(&format!("{commit}^"))? {
            return Ok(());
        }
        let object = self.git.ask(&["cat-file", "commit", commit])?;
        if object.is_some_and(|text| text.lines().nth(1).is_some_and(|line| !line.starts_with("parent "))) {
            return Ok(());
        }
        let cause = format!("this clone is shallow, and lacks what the commit {commit:.8} changed");
        Err(Error::new(cause, "`git fetch --unshallow` gets it."))
    }

    /// The last commit of `branch`, if it has one.
    pub(crate) fn tip_of(&self, branch: &str) -> Result<Option<String>> {
        Ok(self.refs(&[&head_ref(branch)])?.remove(&head_ref(branch)))
    }

    /// The name of the default branch, if there is one.
    pub(crate) fn default_branch(&self) -> Result<Option<String>> {
        let heads = self.git.text(&["for-each-ref", "--format=%(symref:lstrip=3)", "refs/remotes/*/HEAD"])?;
        let mut names = heads.lines().filter(|head| !head.is_empty()).chain(["main", "master"]);
        Ok(names.find(|name| self.knows_branch(name).unwrap_or_default()).map(str::to_owned))
    }

    /// The checkout that has `branch`, if any has.
    pub(crate) fn checkout_of(&self, branch: &str, env: &Env) -> Result<Option<Self>> {
        if self.branch()?.as_deref() == Some(branch) {
            return Ok(Some(self.clone()));
        }
        let (listing, wanted) =
            (self.git.bytes(&["worktree", "list", "--porcelain", "-z"])?, format!("branch {}", head_ref(branch)));
        let fields: Vec<&[u8]> = git::fields(&listing).collect();
        let Some(at) = fields.iter().position(|field| *field == wanted.as_bytes()) else { return Ok(None) };
        let root = fields[..at].iter().rev().find_map(|field| field.strip_prefix(b"worktree ")).map(git::path);
        root.filter(|root| root.exists()).map(|root| Self::require(&root, env)).transpose()
    }

    /// Whether `branch` is the remote's HEAD or, with no remote, `main` or `master`.
    pub(crate) fn is_default(&self, branch: &str) -> Result<bool> {
        let heads = self.git.text(&["for-each-ref", "--format=%(symref:lstrip=3)", "refs/remotes/*/HEAD"])?;
        Ok(if heads.trim().is_empty() {
            matches!(branch, "main" | "master")
        } else {
            heads.lines().any(|h| h == branch)
        })
    }

    /// Moves to `branch`, which starts here if it is new.
    pub(crate) fn switch(&self, branch: &str) -> Result<()> {
        if self.knows_branch(branch)? {
            return self.git.bytes(&["switch", "--quiet", "--guess", branch]).map(drop).map_err(|error| {
                Error::new(error.cause, format!("Commit or move the files in the way, then `git switch {branch}`."))
            });
        }
        if let Some(head) = self.head()? {
            self.git.bytes(&["update-ref", "-m", "ralph: new branch", &head_ref(branch), &head, ""])?;
        }
        self.git.bytes(&["symbolic-ref", "-m", "ralph: start", "HEAD", &head_ref(branch)]).map(drop)
    }
}

pub(crate) fn head_ref(branch: &str) -> String {
    format!("refs/heads/{branch}")
}
