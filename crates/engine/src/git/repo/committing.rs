//! Writing a commit, and all that could stand in its way: identity, signing and unfinished operations.

use super::Repo;
use crate::{Error, Result, git};
use fs_err as fs;
use std::os::unix::fs::PermissionsExt;

/// What git leaves in its folder in the middle of a merge, a rebase or the like.
pub(crate) const UNFINISHED: [&str; 6] =
    ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply", "sequencer"];

impl Repo {
    /// For a loop that makes no commit of the user's, and so needs no identity of theirs to save its work.
    pub(crate) fn signed_by_ralph(mut self) -> Self {
        for who in ["AUTHOR", "COMMITTER"] {
            self.git = self.git.with(&format!("GIT_{who}_NAME"), "Ralph");
            self.git = self.git.with(&format!("GIT_{who}_EMAIL"), "ralph@localhost");
        }
        self
    }

    pub(crate) fn signs(&self) -> Result<bool> {
        Ok(self.git.ask(&["config", "--type=bool", "commit.gpgsign"])?.as_deref() == Some("true"))
    }

    /// Writes a commit and moves no ref.
    pub(crate) fn commit_tree<'a>(
        &self,
        tree: &'a str,
        parents: impl IntoIterator<Item = &'a str>,
        message: &str,
        sign: bool,
    ) -> Result<String> {
        self.wait_for_collection();
        let mut args = vec!["commit-tree", tree, if sign { "-S" } else { "--no-gpg-sign" }];
        args.extend(parents.into_iter().flat_map(|parent| ["-p", parent]));
        Ok(git::line(&self.git.feed(&args, message)?))
    }

    pub(super) fn check_identity(&self) -> Result<()> {
        if self.git.ask(&["var", "GIT_AUTHOR_IDENT"])?.and(self.git.ask(&["var", "GIT_COMMITTER_IDENT"])?).is_some() {
            return Ok(());
        }
        Err(Error::new(
            "git has no identity to commit with",
            "Set one: `git config --global user.name \"Your Name\"` and `git config --global user.email you@example.com`.",
        ))
    }

    /// Tries the identity and the signing key now, while the user is there to mend them.
    pub fn check_can_commit(&self) -> Result<()> {
        self.check_identity()?;
        if self.signs()? {
            self.commit_tree(&self.tree_of(None)?, None, "Test of signing", true).map_err(|error| {
                Error::new(
                    format!("commit.gpgsign is set, but git cannot sign: {error}"),
                    "Unlock or mend the signing key, or run `git config commit.gpgsign false` in this repository.",
                )
            })?;
        }
        Ok(())
    }

    pub(crate) fn check_not_mid_operation(&self) -> Result<()> {
        match UNFINISHED.iter().find(|name| self.git_dir.join(name).exists()) {
            Some(name) => Err(Error::new(
                format!("git is in the middle of a merge, rebase or cherry-pick ({name} exists)"),
                "Finish or abort it (`git status` says how), then run again.",
            )),
            None => Ok(()),
        }
    }

    /// The names of the hooks that git would run and Ralph does not.
    pub(crate) fn hooks(&self) -> Result<Vec<String>> {
        // Asked by scope, since Ralph's own calls override the setting.
        let set = |scope| self.git.ask(&["config", scope, "--includes", "--type=path", "core.hooksPath"]);
        let dir = set("--local")?.or(set("--global")?).map_or(self.common_dir.join("hooks"), |dir| self.root.join(dir));
        let runs = |name: &&str| fs::metadata(dir.join(name)).is_ok_and(|file| file.permissions().mode() & 0o111 != 0);
        let hooks = ["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit", "post-checkout"];
        Ok(hooks.into_iter().filter(|name| runs(name) || self.git.has_config_hook(name)).map(str::to_owned).collect())
    }
}
