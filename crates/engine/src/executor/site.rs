//! Where a loop works: its branch, in the user's checkout or in a worktree of its own.

use super::checkout::terms;
use crate::{
    Error, Result,
    calls::Session,
    gates::dependencies::Dependencies,
    git::{Repo, head_ref},
    journal::{Lock, Loop, Store},
    model::{Completion, Ending, Settings, State},
    source::Project,
    text,
    workspace::{self, Workspace, worktree},
};
use fs_err as fs;
use ralph_exec::Env;
use ralph_plan::Plan;
use std::path::{Path, PathBuf};

pub(crate) struct Site {
    /// The user's checkout.
    pub checkout: Repo,
    /// Empty when a loop that only edits stays on a detached HEAD.
    pub branch: String,
    pub worktree: Option<PathBuf>,
    loop_dir: PathBuf,
    /// The branch that the user was on, and whether the loop's is new, to undo a start that fails.
    came_from: Option<String>,
    branch_is_new: bool,
    _lock: Option<Lock>,
}

impl Site {
    /// Decides on the branch and keeps other loops away. Nothing is changed yet.
    pub fn choose(
        checkout: &Repo,
        of: &Loop,
        state: &State,
        settings: &Settings,
        named: Option<&str>,
        env: &Env,
    ) -> Result<Self> {
        let store = Store::of(checkout);
        let worktree = settings.worktree.then(|| worktree::place_for(of, env)).transpose()?;
        let worktree = worktree.map(|place| state.start.worktree.clone().unwrap_or(place));
        let lock = worktree.is_none().then(|| store.lock_checkout(&checkout.root, &of.name)).transpose()?;
        let current = checkout.branch()?;
        let stay_on = match &current {
            Some(current) if worktree.is_none() && !checkout.is_default(current)? => Some(current),
            _ => None,
        };
        let only_edit = settings.completion == Completion::OnlyEdit;
        let opens_request = settings.opens_pull_request();
        // A run that only edited was on whatever branch the user was.
        let own = state.start.branch.as_ref().filter(|_| state.settings().completion != Completion::OnlyEdit);
        let branch = match (settings.branch.as_deref().or(named), own, stay_on) {
            _ if settings.hosted.is_some() && !opens_request => current.clone().unwrap_or_default(),
            _ if only_edit && (settings.branch.is_none() || checkout.stand_in) => current.clone().unwrap_or_default(),
            (Some(named), ..) => named.to_owned(),
            (None, Some(own), Some(current)) if own != current && checkout.has_branch(own)? => {
                return Err(Error::new(
                    format!("the loop {} works on {own}, but the checkout is on {current}", of.name),
                    format!("`git switch {own}`, or carry on here with --branch {current}."),
                ));
            }
            (None, _, Some(current)) => current.clone(),
            (None, Some(own), None) => own.clone(),
            (None, None, None) => free_branch(checkout, &of.name)?,
        };
        if branch.is_empty() && !only_edit {
            checkout.check_not_mid_operation()?;
            return Err(Error::new(
                "HEAD is detached, so there is no branch to commit on",
                "Switch to a branch first.",
            ));
        }
        let stays = only_edit && branch == current.as_deref().unwrap_or_default();
        if !stays && (branch.starts_with('-') || checkout.git.ask(&["check-ref-format", &head_ref(&branch)])?.is_none())
        {
            return Err(Error::new(format!("{branch:?} is not a valid branch name"), "Give another with --branch."));
        }
        if worktree.is_some() && current.as_ref() == Some(&branch) {
            let cause = format!("{branch} is checked out here, so a worktree cannot have it");
            return Err(Error::new(cause, "Switch to another branch first, or leave --worktree out."));
        }
        let branch_is_new = !checkout.has_branch(&branch)?;
        let (checkout, loop_dir) = (checkout.clone(), store.loop_dir(of));
        Ok(Self { checkout, branch, worktree, loop_dir, came_from: current, branch_is_new, _lock: lock })
    }

    /// The branch that the loop's own is made from, if it is new.
    pub fn base(&self) -> Option<String> {
        self.came_from.clone().filter(|from| self.branch_is_new && *from != self.branch)
    }

    pub fn root(&self) -> &Path {
        self.worktree.as_ref().unwrap_or(&self.checkout.root)
    }

    /// Switches to the branch, or makes the worktree, and returns the checkout to work in.
    pub fn enter(&self, session: &Session, env: &Env) -> Result<Repo, Ending> {
        let Some(path) = &self.worktree else {
            if self.came_from.as_deref().unwrap_or_default() != self.branch {
                self.checkout.switch(&self.branch)?;
            }
            return Ok(self.checkout.clone());
        };
        let ready = self.loop_dir.join(worktree::READY);
        if ready.exists() && path.exists() {
            return Ok(Repo::require(path, env)?);
        }
        self.remove_worktree()?;
        worktree::add(&self.checkout, path, &self.branch)?;
        let repo = Repo::require(path, env)?;
        Dependencies::install(&repo, &self.checkout, session)?;
        fs::write(ready, "")?;
        Ok(repo)
    }

    /// Takes over the files of the checkout that [`Self::enter`] gave.
    pub fn take(&self, repo: Repo, session: &Session, project: &Project, plan: &Plan, env: &Env) -> Result<Workspace> {
        let terms = terms(session, &self.branch, self.worktree.is_some(), project, plan);
        Workspace::take(repo, &session.recorder, terms, env)
    }

    /// Removes the loop's worktree, if it has one, unless that holds something that would be lost.
    pub fn leave(&self, workspace: &Workspace, session: &Session) -> Result<()> {
        match self.worktree.as_ref().map(|_| worktree::check_disposable(&workspace.repo, &session.recorder)) {
            Some(Err(error)) => session.recorder.warn(error.cause),
            _ => self.remove_worktree(),
        }
    }

    /// A worktree is made again when it is next needed.
    fn remove_worktree(&self) -> Result<()> {
        let Some(path) = &self.worktree else { return Ok(()) };
        workspace::remove(&self.loop_dir.join(worktree::READY))?;
        workspace::remove(&self.loop_dir.join("workspace"))?;
        worktree::remove(&self.checkout, path)
    }

    /// Leaves the repository as it was before a new loop that failed to start.
    pub fn abandon(&self) -> Result<()> {
        self.remove_worktree()?;
        let git = &self.checkout.git;
        match self.came_from.as_ref().filter(|&from| self.worktree.is_none() && *from != self.branch) {
            Some(from) => self.checkout.switch(from)?,
            None if self.worktree.is_none() => return Ok(()),
            None => {}
        }
        if self.branch_is_new {
            git.bytes(&["update-ref", "-d", &head_ref(&self.branch)])?;
        }
        Ok(())
    }
}

fn free_branch(repo: &Repo, name: &str) -> Result<String> {
    let branches = repo.refs(&["refs/heads", "refs/remotes"])?;
    // Git cannot have both a branch `ralph` and branches under `ralph/`.
    let separator = if branches.contains_key("refs/heads/ralph") { '-' } else { '/' };
    Ok(text::free_name(&format!("ralph{separator}{}", text::slug(name)), |branch| {
        branches.keys().map(Path::new).any(|taken| taken.starts_with(head_ref(branch)) || taken.ends_with(branch))
    }))
}
