//! Saving work that does not land, and the originals of the user's files, as commits under `refs/ralph/`.

use super::{checkout::CheckoutState, diff::Diff, kinds};
use crate::{
    Result,
    model::{Attempt, jobs::Work},
    text,
};
use std::path::PathBuf;

#[derive(Clone, Copy)]
pub(crate) struct SavedWork<'a>(pub(super) &'a CheckoutState);

impl SavedWork<'_> {
    /// Saves the work and returns the ref, unless there is no work.
    pub fn save_work(self, label: &str) -> Result<Option<String>> {
        self.0.has_work().then(|| self.save(&self.tree_without_secrets()?, label)).transpose()
    }

    /// Saves what a job's `attempt` left. Work that `passed` is saved as the gates saw it, even if it changes nothing.
    pub fn save_attempt(self, attempt: &Attempt, passed: bool) -> Result<Option<Work>> {
        let is_its_work = self.0.handover.iteration == Some(attempt.iteration) && (passed || self.0.has_work());
        let Some(base) = self.0.base().commit.clone().filter(|_| is_its_work) else { return Ok(None) };
        let tree = if passed { self.0.tree().to_owned() } else { self.tree_without_secrets()? };
        let commit = self.commit(&tree, Some(&base), &attempt.tasks.join("-"))?;
        let saved = Work::ref_for(&self.0.ctx.recorder.of.name, attempt);
        self.0.ctx.repo.git.bytes(&["update-ref", &saved, &commit])?;
        Ok(Some(Work { base, commit, tree, saved }))
    }

    /// Saves those of `paths` that are the user's files as the user had them, and says where.
    pub(super) fn save_originals(self, paths: &[PathBuf]) -> Result<()> {
        let mut edits = Vec::new();
        for path in paths {
            if let Some((mode, content)) = self.0.user_files.originals().read(path)? {
                edits.push(Diff(self.0).edit(path, mode, content)?);
            }
        }
        if edits.is_empty() {
            return Ok(());
        }
        let saved = self.save(&self.0.index.tree_with(&edits)?, "your-files")?;
        let files = text::some_of(paths.iter().map(|path| path.display()));
        let notice = format!("The agent changed your uncommitted {files}. To see yours: git show {saved}:FILE");
        self.0.ctx.recorder.notice(notice)
    }

    /// Commits `tree` on top of what last landed, so that `git show` gives the work alone. Returns the ref.
    pub(super) fn save(self, tree: &str, label: &str) -> Result<String> {
        let commit = self.commit(tree, self.0.base_as_commit()?.as_deref(), label)?;
        self.0.ctx.set_ref(&format!("{}-{tree:.8}", text::slug(label)), &commit)
    }

    fn commit(self, tree: &str, parent: Option<&str>, label: &str) -> Result<String> {
        let message = format!("Saved by the loop {}: {label}", self.0.ctx.recorder.of.name);
        self.0.ctx.repo.commit_tree(tree, parent, &message, false)
    }

    /// A ref can be pushed by accident, so a new secret file is kept as a plain copy instead.
    fn tree_without_secrets(self) -> Result<String> {
        let ctx = &self.0.ctx;
        let secrets = self.0.changes_where(|c| c.is_added() && kinds::is_secret(&ctx.in_checkout(&c.path)))?;
        for secret in &secrets {
            let kept = ctx.back_up(&secret.path)?.kept.unwrap_or_default();
            ctx.recorder.notice(format!("Kept {} out of git, at {}.", secret.path.display(), kept.display()))?;
        }
        self.0.index.tree_without(&secrets)
    }
}
