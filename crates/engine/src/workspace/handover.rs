//! The handover record: who has the checkout, and all else that recovery needs to know after a crash.

use super::{
    context::workspace_dir,
    files::{PathSet, read_json, write_json},
    nested::NestedRepositories,
    own_files::OwnFiles,
    protection::Protection,
    refs::{Base, Refs},
    users_index::UsersIndex,
};
use crate::{Result, git::Repo};
use serde::{Deserialize, Serialize};
use std::{
    path::{Path, PathBuf},
    time::SystemTime,
};

/// What a run asks of the checkout that it takes.
pub(crate) struct Terms {
    /// Empty for a detached HEAD.
    pub branch: String,
    pub only_edit: bool,
    pub hosted: bool,
    pub own: OwnFiles,
    pub protection: Protection,
    /// Files that checks rest on. Those that git ignores are pinned, as no tree would show a change to them.
    pub machinery: Vec<PathBuf>,
    /// Nothing keeps the agent from the files elsewhere that the repository's config includes, so those are watched.
    pub unconfined: bool,
    /// The user works on in the same repository, and the sandbox keeps the agent from its config.
    pub config_is_the_users: bool,
}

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

/// The kind of workspace, fixed when it is built. Only `Workspace` and `CheckoutState` look at it.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Mode {
    /// Work lands as a tree that no commit holds.
    pub only_edit: bool,
    /// The user's own agent works here between runs.
    pub hosted: bool,
    /// The checkout is a job's worktree, in which nobody but its agent works.
    #[serde(skip)]
    pub job: bool,
}

impl Mode {
    /// Whether the files hold uncommitted edits of the user's among the loop's.
    pub fn is_shared(self) -> bool {
        self.only_edit || self.hosted
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) enum Holder {
    /// No run is under way. The last one left `tree`, and `leftovers` outside it.
    User { tree: String, leftovers: PathSet },
    /// Whatever is in the checkout is the agent's work.
    Agent,
    /// The checkout should hold `tree`, and a difference is a gate's doing or an unfinished step of Ralph's.
    Ralph { tree: String },
}

/// The public fields are written with the next change of holder, all in one step.
#[derive(Serialize, Deserialize)]
pub(super) struct Handover {
    #[serde(skip)]
    file: PathBuf,
    #[serde(rename = "hands")]
    holder: Holder,
    /// When the loop let go of a checkout whose HEAD had moved. Newer files are the user's.
    let_go_at: Option<SystemTime>,
    pub root: PathBuf,
    pub common_dir: PathBuf,
    #[serde(flatten)]
    pub mode: Mode,
    #[serde(flatten)]
    pub base: Base,
    /// In a job, the attempt whose work the files hold.
    pub iteration: Option<u32>,
    pub own: OwnFiles,
    /// Those of the plan and the logs that go into commits.
    pub committed: Vec<PathBuf>,
    pub protection: Protection,
    pub refs: Refs,
    #[serde(flatten)]
    pub users_index: UsersIndex,
    #[serde(flatten)]
    pub nested: NestedRepositories,
}

impl Handover {
    pub fn file(loop_dir: &Path) -> PathBuf {
        workspace_dir(loop_dir).join("desk.json")
    }

    /// The record of a checkout that Ralph is about to take. It is not written yet.
    pub fn new(repo: &Repo, loop_dir: &Path, terms: &Terms, job: bool) -> Result<Self> {
        let commit = repo.head()?;
        let tree = repo.tree_of(commit.as_deref())?;
        Ok(Self {
            file: Self::file(loop_dir),
            holder: Holder::Ralph { tree: tree.clone() },
            let_go_at: None,
            root: repo.root.clone(),
            common_dir: repo.common_dir.clone(),
            mode: Mode { only_edit: terms.only_edit, hosted: terms.hosted, job },
            base: Base { branch: terms.branch.clone(), commit, tree },
            iteration: None,
            own: terms.own.clone(),
            // Only the loop commits the plan and the logs.
            committed: if job { Vec::new() } else { terms.own.committed(repo)? },
            protection: terms.protection.clone(),
            refs: Refs::read(repo)?,
            users_index: UsersIndex::default(),
            nested: NestedRepositories::new(repo.git.submodules()?),
        })
    }

    pub fn read(loop_dir: &Path) -> Result<Option<Self>> {
        let file = Self::file(loop_dir);
        Ok(read_json(&file)?.map(|stored| Self { file, ..stored }))
    }

    pub fn holder(&self) -> &Holder {
        &self.holder
    }

    pub fn is_with_user(&self) -> bool {
        matches!(self.holder, Holder::User { .. })
    }

    pub fn hand_to(&mut self, holder: Holder) -> Result<()> {
        self.holder = holder;
        self.save()
    }

    pub fn let_go_at(&self) -> Option<SystemTime> {
        self.let_go_at
    }

    pub fn let_go(&mut self) -> Result<()> {
        self.let_go_at.get_or_insert_with(SystemTime::now);
        self.save()
    }

    pub fn save(&self) -> Result<()> {
        write_json(&self.file, self)
    }
}
