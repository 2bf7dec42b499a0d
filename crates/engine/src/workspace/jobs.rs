//! A job's worktree, and how its work travels: as a commit under `refs/ralph/`, replayed on the tip.

use super::{Desk, Hands, Merge, Terms, Tip, Workspace, read_json, take::workspace_dir};
use crate::{
    Result, git,
    journal::Recorder,
    model::{Attempt, jobs::Work},
    text,
};
use ralph_exec::Env;
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

/// The most that one attempt adds to a file of notes.
const LONGEST_NOTES: usize = 20_000;

impl Terms {
    /// The plan and the log are the loop's to write. A job has at most the copies that its commit holds.
    pub fn for_job(mut self) -> Self {
        let own = &mut self.own;
        for file in [&mut own.plan, &mut own.activity].into_iter().chain(&mut own.progress).filter(|f| f.is_absolute())
        {
            *file = Path::new(".ralph").join(file.file_name().unwrap_or_default());
        }
        Self { branch: String::new(), ..self }
    }
}

impl Workspace {
    /// Drops whatever the last attempt left, but for ignored files, which keep builds warm.
    pub fn start_from(&mut self, tip: &Tip, iteration: u32) -> Result<()> {
        self.desk.iteration = None;
        self.stand_at(&tip.commit, &tip.tree, &tip.tree)?;
        self.remove_new_repositories()?;
        let leftovers = self.new_ignored_files().into_iter().chain(std::mem::take(&mut self.seen.dependencies));
        leftovers.collect::<Vec<_>>().iter().try_for_each(|path| super::remove(&self.root().join(path)))?;
        self.seen.ignored.retain(|path| self.repo.root.join(path).symlink_metadata().is_ok());
        self.desk.iteration = Some(iteration);
        self.notes_before = self.desk.own.progress.iter().map(|log| self.log_length(log)).collect();
        self.hand_to(self.desk.hands.clone())
    }

    /// Puts earlier work in the files: on the tip if it fits there, and else where it was.
    pub fn carry_on(&mut self, work: &Work) -> Result<()> {
        match self.replay(work, &self.desk.base_tree.clone())? {
            Merge { tree, conflicts } if conflicts.is_empty() => self.reset_to(&tree),
            _ => self.stand_where_made(work),
        }
    }

    /// Puts work in the files, on the commit that it started from.
    pub fn stand_where_made(&mut self, work: &Work) -> Result<()> {
        self.stand_at(&work.base, &self.repo.tree_of(Some(&work.base))?, &work.tree)
    }

    /// Makes the files hold a merged tree for the checks.
    pub fn show(&mut self, tree: &str) -> Result<()> {
        self.desk.iteration = None;
        self.report(self.restore_git_files()?)?;
        if self.tree == tree { Ok(()) } else { self.reset_to(tree) }
    }

    fn stand_at(&mut self, commit: &str, base_tree: &str, tree: &str) -> Result<()> {
        self.report(self.restore_git_files()?)?;
        if self.desk.base.as_deref() != Some(commit) {
            self.repo.git.bytes(&["update-ref", "--no-deref", "HEAD", commit])?;
        }
        (self.desk.base, self.desk.base_tree) = (Some(commit.to_owned()), base_tree.to_owned());
        self.reset_to(tree)?;
        self.reset_real_index()
    }

    fn reset_to(&mut self, tree: &str) -> Result<()> {
        self.hand_to(Hands::Ralph { tree: tree.to_owned() })?;
        // Notes that git does not track would otherwise be handed in twice.
        self.desk.own.progress.iter().try_for_each(|log| super::remove(&self.root().join(log)))?;
        self.git.bytes(&["read-tree", "--reset", "-u", "--no-recurse-submodules", tree])?;
        tree.clone_into(&mut self.tree);
        self.pin_own_files()?;
        self.return_user_files().map(drop)
    }

    fn log_length(&self, log: &Path) -> usize {
        self.root().join(log).metadata().map_or(0, |file| file.len() as usize)
    }

    /// What the agent added to the notes that many prompts have it keep.
    pub fn new_notes(&self) -> Result<Vec<(PathBuf, String)>> {
        let mut notes = Vec::new();
        for (log, &before) in self.desk.own.progress.iter().zip(&self.notes_before) {
            if let Some((_, bytes)) = self.file_pins.read(log)?.filter(|(_, bytes)| bytes.len() > before) {
                notes.push((log.clone(), format!("{}\n", text::shorten(&git::line(&bytes[before..]), LONGEST_NOTES))));
            }
        }
        Ok(notes)
    }

    pub fn patch_size(&self) -> Result<usize> {
        Ok(self.patch(&self.desk.base_tree, 16 << 20, &[])?.map_or(usize::MAX, |patch| patch.len()))
    }

    /// Saves what `attempt` left. Work that `passed` is saved as the gates saw it, even if that is no change at all.
    pub fn save_attempt(&self, attempt: &Attempt, passed: bool) -> Result<Option<Work>> {
        let is_its_work = self.desk.iteration == Some(attempt.iteration) && (passed || self.has_work());
        let Some(base) = self.desk.base.clone().filter(|_| is_its_work) else { return Ok(None) };
        let tree = if passed { self.tree.clone() } else { self.tree_without_secrets()? };
        let (name, label) = (&self.recorder.of.name, attempt.tasks.join("-"));
        let commit =
            self.repo.commit_tree(&tree, Some(base.as_str()), &format!("Saved by the loop {name}: {label}"), false)?;
        let saved = Work::ref_for(name, attempt);
        self.repo.git.bytes(&["update-ref", &saved, &commit])?;
        Ok(Some(Work { base, commit, tree, saved }))
    }

    /// The work that `attempt` had done in a job's worktree when the run crashed.
    pub fn salvage(recorder: &Arc<Recorder>, attempt: &Attempt, env: &Env) -> Result<Option<Work>> {
        let desk = || read_json::<Desk>(&workspace_dir(recorder).join("desk.json"));
        if desk()?.is_none_or(|desk| desk.iteration != Some(attempt.iteration)) {
            return Ok(None);
        }
        Self::recover(recorder, env, false)?;
        let Some(desk @ Desk { hands: Hands::User { .. }, .. }) = desk()?.filter(|desk| desk.root.exists()) else {
            return Ok(None);
        };
        let mut workspace = Self::assemble(crate::git::Repo::require(&desk.root, env)?, recorder, desk)?;
        workspace.tree = workspace.git.text(&["write-tree"])?;
        workspace.save_attempt(attempt, false)
    }
}
