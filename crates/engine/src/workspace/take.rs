//! Taking the checkout from the user at the start of a run.

use super::{
    Desk, Hands, OwnFiles, Protection, Workspace,
    copies::{self, Copies},
    ignored::PathSet,
    kinds, pins, read_json, refs,
    snapshot::{self, LeftOut},
};
use crate::{
    Error, Result,
    git::{self, Repo},
    journal::Recorder,
    text,
};
use ralph_exec::Env;
use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    sync::Arc,
};

/// What a run asks of the checkout that it takes.
pub(crate) struct Terms {
    pub branch: String,
    pub only_edit: bool,
    pub hosted: bool,
    pub own: OwnFiles,
    pub protection: Protection,
    /// Files that checks rest on. Those that git ignores are pinned, as no tree would show a change to them.
    pub machinery: Vec<PathBuf>,
    /// Nothing keeps the agent from the user's own git settings, so those are pinned too.
    pub unconfined: bool,
    /// The user works on in the same repository, and the sandbox keeps the agent from its config.
    pub config_is_the_users: bool,
}

pub(super) fn workspace_dir(recorder: &Recorder) -> PathBuf {
    recorder.dir.join("workspace")
}

/// The tree that the last run left, and the paths in which it differs from what had landed.
pub(super) fn kept_work(repo: &Repo, recorder: &Recorder) -> Result<Option<(Desk, String, BTreeSet<PathBuf>)>> {
    let Some(desk) = read_json::<Desk>(&workspace_dir(recorder).join("desk.json"))? else { return Ok(None) };
    let Hands::User { tree, .. } = desk.hands.clone() else { return Ok(None) };
    let changes = snapshot::changes_between(&repo.git, &desk.base_tree, &tree)?;
    Ok(Some((desk, tree, changes.into_iter().map(|change| change.path).collect())))
}

/// Refuses a checkout with uncommitted changes that are neither the loop's own files nor its kept work.
pub(crate) fn check_committed(repo: &Repo, own: &OwnFiles, recorder: &Recorder) -> Result<()> {
    let kept = kept_work(repo, recorder)?.map(|(.., paths)| paths).unwrap_or_default();
    refuse_uncommitted(repo.uncommitted()?.into_iter().filter(|path| !own.contains(path) && !kept.contains(path)))
}

pub(crate) fn refuse_uncommitted(paths: impl Iterator<Item = PathBuf>) -> Result<()> {
    match text::some_of(paths.map(|path| path.display().to_string())) {
        files if files.is_empty() => Ok(()),
        files => Err(Error::new(
            format!("there are uncommitted changes to {files}"),
            "They would be mixed up with the agent's work. Commit them, leave this checkout alone with --worktree, \
             or commit nothing with --completion only-edit.",
        )),
    }
}

impl Workspace {
    pub(super) fn assemble(mut repo: Repo, recorder: &Arc<Recorder>, desk: Desk) -> Result<Self> {
        if desk.only_edit || recorder.job.is_some() {
            repo = repo.signed_by_ralph();
        }
        let dir = workspace_dir(recorder);
        let copies = |name| Copies::open(&repo.root, dir.join(name));
        let (git_pins, file_pins, user_files) = (copies("git-pins")?, copies("file-pins")?, copies("user-files")?);
        copies::remove(&dir.join("index.lock"))?;
        Ok(Self {
            git: repo.git.with("GIT_INDEX_FILE", dir.join("index")).with("GIT_OPTIONAL_LOCKS", "1"),
            known: read_json(&dir.join("known.json"))?.unwrap_or_default(),
            tree: desk.base_tree.clone(),
            seen: LeftOut::default(),
            last_read: None,
            folders: Default::default(),
            compared: None,
            commits: git::Commits::default(),
            objects: git::Objects::of(&repo.git)?,
            recorder: recorder.clone(),
            signs: repo.signs()?,
            recovering: false,
            visiting: false,
            notes_before: Vec::new(),
            repo,
            dir,
            desk,
            git_pins,
            file_pins,
            user_files,
        })
    }

    /// Takes a checkout that is on the loop's branch and, if it is to get commits, has passed [`check_committed`].
    pub fn take(repo: Repo, recorder: &Arc<Recorder>, terms: Terms, env: &Env) -> Result<Self> {
        let last = kept_work(&repo, recorder)?;
        let base = repo.head()?;
        let base_tree = repo.tree_of(base.as_deref())?;
        let desk = Desk {
            root: repo.root.clone(),
            common_dir: repo.common_dir.clone(),
            hands: Hands::Ralph { tree: base_tree.clone() },
            // Only the loop commits the plan and the logs.
            committed: if recorder.job.is_some() { Vec::new() } else { committed_files(&repo, &terms.own)? },
            refs: refs::Before::read(&repo)?,
            submodules: repo.git.submodules()?,
            nested: BTreeMap::new(),
            marks: Default::default(),
            let_go_at: None,
            branch: terms.branch.clone(),
            only_edit: terms.only_edit,
            hosted: terms.hosted,
            index_base: None,
            iteration: None,
            own: terms.own.clone(),
            protection: terms.protection.clone(),
            base,
            base_tree,
        };
        let mut workspace = Self::assemble(repo, recorder, desk)?;
        workspace.start_index()?;
        match last {
            Some((last, ..)) if terms.hosted => workspace.take_from_host(last)?,
            last => workspace.take_stock(last)?,
        }
        if workspace.desk.is_shared() {
            workspace.keep_users_state()?;
        }
        workspace.pin(&terms, env)?;
        workspace.hand_to(Hands::Ralph { tree: workspace.tree.clone() })?;
        Ok(workspace)
    }

    /// Tells the user's files from the work that the last run left.
    fn take_stock(&mut self, last: Option<(Desk, String, BTreeSet<PathBuf>)>) -> Result<()> {
        let last_desk = last.as_ref().map(|(desk, ..)| desk.clone());
        let (leftovers, kept_tree, kept) = match last {
            Some((Desk { hands: Hands::User { leftovers, .. }, .. }, tree, paths)) => (leftovers, tree, paths),
            _ => (PathSet::default(), self.tree.clone(), BTreeSet::new()),
        };
        self.known = PathSet::default();
        let status = self.status()?;
        let mut folders = kinds::DependencyFolders::new(self.repo.root.clone(), self.git.clone());
        let mut users = Vec::new();
        for path in status.untracked.iter().chain(&status.changed) {
            let is_the_loops = [&self.desk.own.plan, &self.desk.own.activity].contains(&path);
            if is_the_loops || kept.contains(path) || leftovers.covers(path) {
                continue;
            }
            match folders.around(path)? {
                Some(folder) => drop(self.known.insert(folder)),
                None if kinds::is_litter(path) => drop(self.known.insert(path.clone())),
                None => users.push(path.clone()),
            }
        }
        if self.desk.only_edit {
            self.claim_project_files(&mut users, &kept_tree)?;
        }
        let still_held: BTreeSet<&PathBuf> = users.iter().chain(&kept).collect();
        self.user_files.retain(|path| still_held.contains(&path.to_owned()));
        self.keep_user_files(users)?;
        self.absorb(status)?;

        let since_the_stop: BTreeSet<PathBuf> =
            self.changes_between(&kept_tree, &self.tree)?.into_iter().map(|change| change.path).collect();
        if self.desk.only_edit {
            self.stand_on_edits(last_desk.as_ref(), &since_the_stop)?;
        }
        refuse_uncommitted(self.changes()?.into_iter().map(|c| c.path).filter(|path| since_the_stop.contains(path)))?;
        // The user may have committed a file that the kept work had taken over from them.
        let work: BTreeSet<PathBuf> = self.changes()?.into_iter().map(|change| change.path).collect();
        let settled: Vec<PathBuf> = kept.difference(&work).cloned().collect();
        self.save_originals(&settled.iter().filter(|path| self.user_files.differs(path)).cloned().collect::<Vec<_>>())?;
        self.release(&settled)?;

        self.desk.nested = self.seen.nested.clone();
        self.desk.nested.retain(|name, _| !leftovers.contains(Path::new(name)));
        self.know_ignored_files(&leftovers)?;
        self.save_known()
    }

    fn pin(&mut self, terms: &Terms, env: &Env) -> Result<()> {
        self.git_pins.retain(|_| false);
        for file in pins::git_files(&self.repo, env, terms.unconfined)? {
            if !(terms.config_is_the_users && file == self.repo.common_dir.join("config")) {
                self.git_pins.keep(&file)?;
            }
        }
        self.git_pins.save()?;

        let rules = terms.protection.rules()?;
        let ignored =
            self.known.iter().filter(|path| rules.protects(path) || terms.machinery.iter().any(|m| m == path));
        let outside = terms.own.settings.iter().map(PathBuf::as_path).filter(|path| path.is_absolute());
        let unseen_by_git: Vec<PathBuf> = ignored.chain(outside).map(Path::to_owned).collect();
        self.file_pins.retain(|_| false);
        unseen_by_git.iter().try_for_each(|path| self.file_pins.keep(path))?;
        self.pin_own_files()
    }
}

/// The plan if git tracks it, and the logs unless git ignores them.
fn committed_files(repo: &Repo, own: &OwnFiles) -> Result<Vec<PathBuf>> {
    let mut files = Vec::from_iter(repo.tracks(&own.plan)?.then(|| own.plan.clone()));
    let git = repo.git.with("GIT_LITERAL_PATHSPECS", "0");
    for log in own.logs().filter(|log| log.is_relative() && !log.starts_with(crate::model::hosted::FOLDER)) {
        if git.ask(&["check-ignore", "--quiet", "--", &log.to_string_lossy()])?.is_none() {
            files.push(log.clone());
        }
    }
    Ok(files)
}
