//! Setting work aside: saving it under `refs/ralph/`, and going back to what last landed.

use super::{Change, Workspace, kinds};
use crate::{Error, Result, text};

impl Workspace {
    /// Saves the work under `refs/ralph/` and returns the ref, unless there is no work.
    pub fn save_work(&self, label: &str) -> Result<Option<String>> {
        if !self.has_work() {
            return Ok(None);
        }
        self.save(&self.tree_without_secrets()?, label).map(Some)
    }

    /// A ref can be pushed by accident, so a new secret file is kept as a plain copy instead.
    pub(super) fn tree_without_secrets(&self) -> Result<String> {
        let mut secrets = self.changes()?;
        secrets.retain(|change| change.is_added() && kinds::is_secret(&self.root().join(&change.path)));
        for secret in &secrets {
            let kept = self.displace(&secret.path)?.kept.unwrap_or_default();
            self.recorder.notice(format!("Kept {} out of git, at {}.", secret.path.display(), kept.display()))?;
        }
        self.tree_with(&secrets.iter().map(Change::undo).collect::<Vec<_>>())
    }

    /// Commits `tree` on top of the base, under a ref of its own.
    pub(super) fn save(&self, tree: &str, label: &str) -> Result<String> {
        let name = &self.recorder.of.name;
        let message = format!("Saved by the loop {name}: {label}");
        let commit = self.repo.commit_tree(tree, self.base_as_commit()?.as_deref(), &message, false)?;
        let saved = crate::model::own_ref(name, &format!("{}-{tree:.8}", text::slug(label)));
        self.repo.git.bytes(&["update-ref", &saved, &commit])?;
        Ok(saved)
    }

    /// Goes back to what last landed. The work must have been saved.
    pub fn roll_back(&mut self) -> Result<()> {
        // What a host did was done in the user's sight, and may be the user's own.
        if self.desk.hosted {
            return Ok(());
        }
        self.restore(&self.desk.base_tree.clone())?;
        self.remove_new_repositories()?;
        self.reset_real_index()?;
        match &self.touched_repositories()[..] {
            [] => Ok(()),
            touched => Err(Error::new(
                format!("the agent changed {}, which is a repository of its own", touched.join(", ")),
                "Ralph cannot prove or roll back work there. Commit or discard the changes in it, then run again.",
            )),
        }
    }
}
