//! A git checkout as the user has it: where it is, and which files it tracks.

mod branches;
mod committing;
mod locks;
mod moves;
mod remotes;

pub(crate) use branches::head_ref;
pub(crate) use committing::UNFINISHED;
pub(crate) use locks::IndexLock;
pub(crate) use moves::AGENT;

use crate::{
    Error, Result, dirs,
    git::{self, Git},
};
use fs_err as fs;
use ralph_exec::Env;
use std::path::{Path, PathBuf};

#[derive(Clone)]
pub struct Repo {
    pub root: PathBuf,
    pub git_dir: PathBuf,
    /// The git folder that all the worktrees share.
    pub common_dir: PathBuf,
    /// The folder is in no repository, and `git_dir` is one that Ralph keeps for it, to tell changes and undo them.
    pub stand_in: bool,
    pub(crate) git: Git,
}

impl Repo {
    /// The checkout around `dir`, if there is one.
    pub fn find(dir: &Path, env: &Env) -> Result<Option<Self>> {
        if !dir.ancestors().any(|folder| folder.join(".git").exists()) {
            return Ok(None);
        }
        let git = Git::new(dir, env);
        let found = match git.bytes(&[
            "rev-parse",
            "--path-format=absolute",
            "--show-toplevel",
            "--git-dir",
            "--git-common-dir",
        ]) {
            Err(error) if error.cause.contains("not a git repository") => return Ok(None),
            found => found?,
        };
        let paths: Vec<PathBuf> = found.split(|&byte| byte == b'\n').map(git::path).collect();
        let [root, git_dir, common_dir, _] = &paths[..] else {
            return Err(Error::new("git did not say where this repository is", "Ralph needs git 2.31 or later."));
        };
        // Naming the folders keeps git from looking for them again in a tree that an agent has been in.
        // An agent in another job could write a `commondir` at any instant, and so bring in a config of its own.
        let git = Git::new(root, env).with("GIT_DIR", git_dir).with("GIT_WORK_TREE", root);
        let git = git.with("GIT_COMMON_DIR", common_dir);
        Ok(Some(Self {
            root: root.clone(),
            git_dir: git_dir.clone(),
            common_dir: common_dir.clone(),
            stand_in: false,
            git,
        }))
    }

    pub fn require(dir: &Path, env: &Env) -> Result<Self> {
        Self::find(dir, env)?.ok_or_else(|| {
            Error::new(
                format!("{} is not in a git repository", dir.display()),
                "Ralph lands its work as commits. Run `git init` here, or change to the project's folder.",
            )
        })
    }

    /// The checkout around `dir`, or else a stand-in for one, which is not made until it is needed.
    pub fn or_stand_in(dir: &Path, env: &Env) -> Result<Self> {
        if let Some(repo) = Self::find(dir, env)? {
            return Ok(repo);
        }
        let git_dir = dirs::store_for_folder(dir, env)?.join("git");
        let git = Git::new(dir, env).with("GIT_DIR", &git_dir).with("GIT_WORK_TREE", dir);
        Ok(Self { root: dir.to_owned(), common_dir: git_dir.clone(), git_dir, stand_in: true, git })
    }

    /// Makes the git folder of a stand-in.
    pub(crate) fn make_stand_in(&self, env: &Env) -> Result<()> {
        if self.git_dir.starts_with(&self.root) {
            return Err(Error::new(
                format!("{} is in no repository, and holds Ralph's own state", self.root.display()),
                "Run in the project's own folder.",
            ));
        }
        if !self.git_dir.join("info/exclude").exists() {
            fs::create_dir_all(self.git_dir.join("info"))?;
            let init = ["init", "--quiet", "--bare", "--template=", "--initial-branch=main"];
            Git::new(&self.git_dir, env).bytes(&init)?;
            // Nobody here has had a reason to write a `.gitignore`.
            fs::write(self.git_dir.join("info/exclude"), "node_modules/\n.venv/\n")?;
            // Files must come back byte for byte, whatever the user's git does to line ends.
            fs::write(self.git_dir.join("info/attributes"), "* -text -filter -ident -working-tree-encoding\n")?;
        }
        Ok(())
    }

    /// Makes a repository of the files in `dir`, with an identity of its own if the user has none.
    pub fn create(dir: &Path, env: &Env, subject: &str) -> Result<Self> {
        Git::new(dir, env).bytes(&["init", "--quiet", "--initial-branch=main"])?;
        let repo = Self::require(dir, env)?;
        if repo.check_identity().is_err() {
            repo.git.bytes(&["config", "user.name", "Ralph"])?;
            repo.git.bytes(&["config", "user.email", "ralph@localhost"])?;
        }
        repo.git.bytes(&["add", "--all"])?;
        repo.git.bytes(&["commit", "--quiet", "--message", subject])?;
        Ok(repo)
    }

    /// The tree of a commit, or the empty one.
    pub(crate) fn tree_of(&self, commit: Option<&str>) -> Result<String> {
        match commit {
            Some(commit) => self.git.text(&["rev-parse", &format!("{commit}^{{tree}}")]),
            None => self.git.text(&["mktree"]),
        }
    }

    /// The text of a file in a commit or a tree, if it is there.
    pub(crate) fn file_at(&self, revision: &str, path: &Path) -> Result<Option<String>> {
        let name = format!("{revision}:{}", path.display());
        if path.is_absolute() || self.git.ask(&["cat-file", "-t", &name])?.as_deref() != Some("blob") {
            return Ok(None);
        }
        Ok(Some(String::from_utf8_lossy(&self.git.bytes(&["cat-file", "blob", &name])?).into_owned()))
    }

    /// Whether a tree is there with all that it holds. `git gc` takes what no ref leads to.
    pub(crate) fn has_whole(&self, tree: &str) -> Result<bool> {
        Ok(self.git.ask(&["rev-list", "--objects", "--quiet", tree, "--"])?.is_some())
    }

    pub(crate) fn tracks(&self, path: &Path) -> Result<bool> {
        Ok(path.is_relative() && !self.git.bytes(&["ls-files", "-z", "--", &path.to_string_lossy()])?.is_empty())
    }

    pub(crate) fn tracked_files(&self) -> Result<Vec<PathBuf>> {
        self.git.tracked_files()
    }

    /// The tracked files that differ from HEAD, staged or not.
    pub(crate) fn uncommitted(&self) -> Result<Vec<PathBuf>> {
        self.status("--untracked-files=no")
    }

    /// Those, and the untracked files and folders.
    pub fn changed_or_new(&self) -> Result<Vec<PathBuf>> {
        self.status("--untracked-files=normal")
    }

    fn status(&self, untracked: &str) -> Result<Vec<PathBuf>> {
        let args = ["status", "--porcelain", "-z", "--no-renames", untracked, "--ignore-submodules=untracked"];
        Ok(git::fields(&self.git.bytes(&args)?).filter_map(|entry| entry.get(3..)).map(git::path).collect())
    }
}
