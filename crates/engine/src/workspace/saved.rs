//! Saving what is about to leave the files or the index, as commits under `refs/ralph/`.

use super::{
    change::{Change, Edit},
    checkout::CheckoutState,
    diff::Diff,
    handover::Holder,
    holds, kinds,
};
use crate::{
    Result,
    model::{Attempt, Kept, jobs::Work, own_ref},
    text,
};
use std::path::PathBuf;

/// Why a file was kept that neither an attempt nor Ralph had changed.
pub(super) const STRAY: &str = "which changed outside any attempt";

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
        let updates = format!("update {saved} {commit}\ndelete {}\n", holds::name(&self.0.ctx.recorder, "work"));
        self.0.ctx.repo.git.feed(&["update-ref", "--stdin"], updates)?;
        Ok(Some(Work { base, commit, tree, saved }))
    }

    /// The work under the ref `saved`, unless that is gone.
    pub fn read(self, saved: &str) -> Result<Option<Work>> {
        let repo = &self.0.ctx.repo;
        let id = |suffix| repo.git.ask(&["rev-parse", "--quiet", "--verify", &format!("{saved}{suffix}")]);
        let (Some(commit), Some(tree)) = (id("^{commit}")?, id("^{tree}")?) else { return Ok(None) };
        let (base, commit) = match id("^")? {
            Some(base) => (base, commit),
            // A merge needs a commit in common, even before the project's first.
            None => {
                let base = self.commit(&repo.tree_of(None)?, None, "nothing yet")?;
                (base.clone(), self.commit(&tree, Some(&base), "the first work")?)
            }
        };
        Ok(Some(Work { base, commit, tree, saved: saved.to_owned() }))
    }

    /// Saves those of `paths` that are the user's files as the user had them, and says where.
    pub(super) fn save_originals(self, paths: &[PathBuf]) -> Result<()> {
        let mut edits = Vec::new();
        for path in paths {
            match self.0.user_files.originals().read(path)? {
                Some((_, content)) if kinds::is_secret_content(path, &content) => {
                    self.0.ctx.keep_content(path, &content, "as you had it before the agent changed it")?;
                }
                Some((mode, content)) => edits.push(Diff(self.0).edit(path, mode, content)?),
                None => {}
            }
        }
        if edits.is_empty() {
            return Ok(());
        }
        let saved = self.save(&self.0.index.tree_with(&edits)?, "your-files")?;
        let files = text::some_of(edits.iter().map(|edit| edit.path.display()));
        let what = format!("your uncommitted {files}, as it was before the agent's change");
        self.0.ctx.kept(Kept::new(what, self.restore_command("", &saved, &edits)))
    }

    /// Saves how the files differ from the tree `expected`. No attempt did that, so it is a gate's doing or the user's.
    pub(super) fn save_strays(self, expected: &str) -> Result<()> {
        let (ctx, index) = (&self.0.ctx, &self.0.index);
        let (secrets, others): (Vec<Change>, Vec<Change>) = index
            .changes(expected, self.0.tree())?
            .into_iter()
            .partition(|change| !change.deleted && kinds::is_secret(&ctx.in_checkout(&change.path)));
        secrets.iter().try_for_each(|secret| ctx.keep_copy(&secret.path, STRAY))?;
        if others.is_empty() {
            return Ok(());
        }
        // A check that writes the same each time gets one ref.
        let content = text::digest(others.iter().map(|change| format!("{change:?}")));
        let label = format!("undone-{content:.8}");
        let saved = own_ref(&ctx.recorder.of.name, &label);
        if ctx.repo.refs(&[&saved])?.is_empty() {
            let secrets: Vec<Change> = secrets.into_iter().chain(self.new_secrets()?).collect();
            let undone: Vec<Change> = others.iter().chain(&secrets).cloned().collect();
            let before = self.commit(&index.tree_without(&undone)?, self.0.base().commit.as_deref(), "before")?;
            ctx.set_ref(&label, &self.commit(&index.tree_without(&secrets)?, Some(&before), "undone")?)?;
        }
        let git = ctx.git_command();
        // A patch also goes into files with uncommitted edits, and a pick also into those that have changed since.
        let mut restore = format!("{git} diff-tree -p --binary {saved} | {git} apply");
        if !self.0.handover.mode.is_shared() {
            restore.push_str(&format!(" || git cherry-pick -n {saved}"));
        }
        let files = text::some_of(others.iter().map(|change| change.path.display()));
        let kept = Kept::new(format!("{files}, {STRAY}"), restore);
        if ctx.recorder.state(|state| state.kept.is_listed(&kept)) { Ok(()) } else { ctx.kept(kept) }
    }

    /// Saves versions of files that only the user's index has.
    pub(super) fn save_staged(self, versions: Vec<Edit>) -> Result<()> {
        let (ctx, mut edits) = (&self.0.ctx, Vec::new());
        for version in versions {
            let id = version.entry.as_deref().and_then(|entry| entry.rsplit(' ').next()).unwrap_or_default();
            if kinds::is_secret(&ctx.in_checkout(&version.path)) {
                ctx.keep_content(&version.path, &ctx.repo.git.bytes(&["cat-file", "blob", id])?, "as it was staged")?;
            } else {
                edits.push(version);
            }
        }
        if edits.is_empty() {
            return Ok(());
        }
        let files = text::some_of(edits.iter().map(|edit| edit.path.display()));
        let all: Vec<Edit> = self.new_secrets()?.iter().map(Change::undo).chain(edits.iter().cloned()).collect();
        let saved = self.save(&self.0.index.tree_with(&all)?, "staged")?;
        // Agents stage too, and under one name their many versions do not crowd the user's out of the summary.
        let what = match self.0.handover.holder() {
            Holder::Agent => "a version that was only in the index after an attempt".to_owned(),
            _ => format!("the version of {files} that was only in the index"),
        };
        ctx.kept(Kept::new(what, self.restore_command(" --staged", &saved, &edits)))
    }

    fn restore_command(self, how: &str, saved: &str, files: &[Edit]) -> String {
        let paths = arguments(files.iter().map(|file| &file.path));
        format!("{} restore{how} --source {saved} -- {paths}", self.0.ctx.git_command())
    }

    /// Commits `tree` on top of what last landed, so that `git show` gives the work alone. Returns the ref.
    fn save(self, tree: &str, label: &str) -> Result<String> {
        let commit = self.commit(tree, self.0.base_as_commit()?.as_deref(), label)?;
        self.0.ctx.set_ref(&format!("{}-{tree:.8}", text::slug(label)), &commit)
    }

    fn commit(self, tree: &str, parent: Option<&str>, label: &str) -> Result<String> {
        let message = format!("Saved by the loop {}: {label}", self.0.ctx.recorder.of.name);
        self.0.ctx.repo.commit_tree(tree, parent, &message, false)
    }

    /// A ref can be pushed by accident, so a new secret file is kept as a plain copy instead.
    fn tree_without_secrets(self) -> Result<String> {
        let secrets = self.new_secrets()?;
        secrets
            .iter()
            .try_for_each(|secret| self.0.ctx.keep_copy(&secret.path, "which is a secret and stays out of git"))?;
        self.0.index.tree_without(&secrets)
    }

    pub(super) fn new_secrets(self) -> Result<Vec<Change>> {
        self.0.changes_where(|change| self.is_new_secret(change))
    }

    fn is_new_secret(self, change: &Change) -> bool {
        change.is_added() && kinds::is_secret(&self.0.ctx.in_checkout(&change.path))
    }
}

/// Paths as the words of a command.
pub(super) fn arguments<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> String {
    paths.map(|path| text::quoted(path)).collect::<Vec<_>>().join(" ")
}
