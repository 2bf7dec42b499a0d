//! Giving the checkout back to the user, at a clean stop or after a crash.

use super::{
    Desk, Hands, Workspace,
    copies::{self, Copies, Stamp},
    ignored::PathSet,
    kinds, pins, read_json,
    snapshot::SWITCHING,
    take::{refuse_uncommitted, workspace_dir},
};
use crate::{
    Result,
    git::Repo,
    journal::{Recorder, Store},
    model::Event,
};
use ralph_exec::Env;
use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

impl Workspace {
    /// Ends a run: restores what is pinned and records the tree, so that later edits are known to be the user's.
    pub fn hand_back(&mut self) -> Result<()> {
        let prepared =
            self.recorder.state(|state| state.board.prepared.clone()).filter(|_| self.recorder.job.is_none());
        match (prepared, self.desk.hands.clone()) {
            (Some(landing), _) if landing.commit.is_empty() => {
                self.keep_edits()?;
                self.recorder.record(Event::EditLanded(landing))?;
            }
            (Some(landing), _) if self.repo.contains(&self.desk.branch, &landing.commit)? => {
                self.git.bytes(&["read-tree", "--reset", "-i", &landing.tree])?;
                self.stand_on(&landing.commit, &landing.tree)?;
                self.recorder.record(Event::CommitLanded(landing))?;
            }
            (_, Hands::User { .. }) => return Ok(()),
            // The next turn reads whatever is in the files as the host's work.
            (_, Hands::Ralph { .. }) if self.desk.hosted && !self.was_cut_short_in_own_step() => {}
            (_, Hands::Agent) => {
                self.reclaim(true)?;
                if self.recovering && self.desk.only_edit {
                    self.disown_later_edits()?;
                }
            }
            (_, Hands::Ralph { tree }) => self.finish_step(&tree)?,
        }
        self.bring_back_hidden()?;
        if self.repo.head()? == self.desk.base && !self.repo.git_dir.join("index.lock").exists() {
            self.reset_real_index()?;
        }
        if !self.desk.hosted && self.recorder.job.is_none() {
            self.save_work("unfinished")?;
        }
        let repositories = self.touched_repositories().into_iter().map(PathBuf::from);
        let leftovers = self.new_ignored_files().into_iter().chain(self.seen.dependencies.clone()).chain(repositories);
        self.hand_to(Hands::User { tree: self.tree.clone(), leftovers: leftovers.collect() })
    }

    /// Completes whatever Ralph or a gate was in the middle of, so that the checkout holds `tree`.
    pub(super) fn finish_step(&mut self, tree: &str) -> Result<()> {
        let mut restored = self.restore_git_files()?;
        let status = self.status()?;
        if self.recovering
            && self.recorder.job.is_none()
            && status.head != self.desk.base
            && self.desk.is_on(status.branch.as_deref())
        {
            // No agent was at work, so these commits are the user's, and so is the checkout.
            tree.clone_into(&mut self.tree);
            return self.report(restored);
        }
        if status.head != self.desk.base || !self.desk.is_on(status.branch.as_deref()) {
            self.fold_commits(false)?;
        }
        // What is new here may be the user's as well as a gate's, and the user's is never removed.
        let expected: PathSet = self.changes_between(&self.tree, tree)?.into_iter().map(|change| change.path).collect();
        self.adopt_untracked(|path, _| !expected.contains(path))?;
        self.snapshot()?;
        if self.desk.is_shared() && self.recovering && !self.dir.join(SWITCHING).exists() {
            // The user works in these files too, and their edits cannot be told from a gate's. They stay.
            self.git.bytes(&["read-tree", "--reset", "-i", tree])?;
            tree.clone_into(&mut self.tree);
        } else if self.tree != tree {
            let saved = self.save(&self.tree, "interrupted")?;
            self.switch_to(tree)?;
            self.recorder.notice(format!("Undid changes made outside any attempt. They are saved at {saved}."))?;
        }
        restored.extend(self.return_user_files()?);
        restored.extend(self.restore_pinned_files()?);
        self.report(restored)
    }

    /// Takes some of the untracked files, by path and time of change, to be the user's as they are now.
    fn adopt_untracked(&mut self, is_the_users: impl Fn(&Path, SystemTime) -> bool) -> Result<()> {
        let mut folders = kinds::DependencyFolders::new(self.repo.root.clone(), self.git.clone());
        let mut adopted = Vec::new();
        for path in self.status()?.untracked {
            let Ok(file) = std::fs::symlink_metadata(self.root().join(&path)) else { continue };
            let ordinary =
                !self.known.covers(&path) && !self.desk.own.is_aside(&path) && folders.around(&path)?.is_none();
            if ordinary && is_the_users(&path, Stamp::of(&file).changed_at()) {
                adopted.push(path);
            }
        }
        self.keep_user_files(adopted)
    }

    /// Does for a run that crashed what a clean stop would have done.
    /// With `going_on`, the loop is about to run again, and so goes back to its branch from the default one.
    pub fn recover(recorder: &Arc<Recorder>, env: &Env, going_on: bool) -> Result<()> {
        let dir = workspace_dir(recorder);
        let Some(mut desk) = read_json::<Desk>(&dir.join("desk.json"))? else { return Ok(()) };
        if matches!(desk.hands, Hands::User { .. }) {
            return Ok(());
        }
        if !recorder.dir.starts_with(&desk.common_dir) && desk.common_dir.starts_with(&desk.root) {
            // The project was moved or copied since, and the pins of git's files name the old place.
            (desk.root, desk.common_dir) = (recorder.of.checkout.clone(), recorder.of.checkout.join(".git"));
            copies::remove(&dir.join("git-pins"))?;
        }
        if !desk.root.exists() {
            return Ok(copies::remove(&dir)?);
        }
        let git_pins = Copies::open(&desk.root, dir.join("git-pins"))?;
        let restored = pins::restore_git_files(&git_pins, &desk.common_dir, &desk.root, &dir)?;
        // Once is enough: if the rest has to wait, what the user sets meanwhile is theirs.
        copies::remove(&dir.join("git-pins"))?;
        let repo = Repo::or_stand_in(&desk.root, env)?;
        let _lock = Store::of(&repo).lock_checkout(&repo.root, &recorder.of.name)?;
        let mut workspace = Self::assemble(repo, recorder, desk)?;
        workspace.report(restored)?;
        workspace.recovering = true;
        workspace.tree = workspace.git.text(&["write-tree"])?;
        if workspace.desk.hosted && !workspace.was_cut_short_in_own_step() {
            // The host has had the checkout since, and its next turn reads all that changed as its work.
            workspace.bring_back_hidden()?;
            return workspace.hand_to(Hands::User { tree: workspace.tree.clone(), leftovers: PathSet::default() });
        }
        workspace.clear_locks()?;
        if recorder.job.is_none() {
            workspace.find_head(going_on)?;
        }
        if let Some(moment) = workspace.desk.let_go_at {
            workspace.adopt_untracked(|_, changed_at| changed_at > moment)?;
        }
        workspace.hand_back()
    }

    fn was_cut_short_in_own_step(&self) -> bool {
        self.dir.join(SWITCHING).exists() || self.recorder.state(|state| state.board.prepared.is_some())
    }

    /// Sorts out where HEAD is after a crash. What happened to it once the run was dead is the user's doing.
    fn find_head(&mut self, going_on: bool) -> Result<()> {
        let dead_by = self.recorder.dead_by();
        let since_the_crash = |time: SystemTime| time > dead_by;
        let switched = self.repo.git_dir.join("HEAD").metadata()?.modified().is_ok_and(since_the_crash);
        match self.repo.branch()? {
            branch if self.desk.is_on(branch.as_deref()) => {}
            Some(branch) if going_on && !self.desk.only_edit && self.repo.is_default(&branch)? => {
                refuse_uncommitted(self.repo.uncommitted()?.into_iter().filter(|path| !self.desk.own.contains(path)))?;
                self.repo.switch(&self.desk.branch)?;
            }
            other if switched || other.as_ref().is_some_and(|other| self.desk.refs.had_branch(other)) => {
                return Err(self.moved_to(other.as_deref().unwrap_or("a detached commit")));
            }
            _ => return Ok(()),
        }
        let Some(head) = self.repo.head()?.filter(|head| Some(head) != self.desk.base.as_ref()) else { return Ok(()) };
        let seconds = self.repo.git.text(&["log", "-1", "--no-show-signature", "--format=%ct", &head, "--"])?;
        let committed = SystemTime::UNIX_EPOCH + Duration::from_secs(seconds.parse().unwrap_or_default());
        if self.desk.only_edit && since_the_crash(committed) {
            self.desk.base = Some(head);
        } else if self.desk.hands == Hands::Agent && since_the_crash(committed) {
            self.tree = self.repo.tree_of(Some(&head))?;
            self.git.bytes(&["read-tree", "--reset", "-i", &self.tree])?;
            (self.desk.base, self.desk.base_tree) = (Some(head), self.tree.clone());
        }
        Ok(())
    }

    /// Whether a run crashed with the checkout in its hands.
    pub fn needs_recovery(loop_dir: &Path) -> Result<bool> {
        let desk = read_json::<Desk>(&loop_dir.join("workspace/desk.json"))?;
        Ok(desk.is_some_and(|desk| !matches!(desk.hands, Hands::User { .. })))
    }
}
