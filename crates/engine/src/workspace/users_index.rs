//! The user's own index: its marks, and what they had staged.
//!
//! Users mark files as assume-unchanged or skip-worktree to keep local edits out of git's sight. The private index
//! drops those marks, or it would miss an agent's edits too, and the user's index always gets them back.

use super::{
    change::Edit,
    context::Context,
    files::{self, Stamp},
    index::{self, PrivateIndex},
    kinds,
    refs::Base,
};
use crate::{
    Result,
    git::{self, Git, IndexLock},
    model::own_ref,
};
use serde::{Deserialize, Serialize};
use std::{
    fs::File,
    io,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

const KEPT: &str = "users-index";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct UsersIndex {
    marks: Marks,
    /// The commit that HEAD was on when a copy of the index was kept.
    #[serde(rename = "index_base")]
    kept_at: Option<String>,
    /// The index's file when Ralph last wrote it or kept it. While it stays so, it holds nothing new.
    #[serde(skip)]
    seen: Option<Stamp>,
}

#[derive(Default, Serialize, Deserialize)]
struct Marks {
    assumed: Vec<PathBuf>,
    skipped: Vec<PathBuf>,
}

impl UsersIndex {
    /// Starts the private index as a copy of the user's, and takes the marks out of it.
    pub fn copy_to(&mut self, ctx: &Context, private: &mut PrivateIndex) -> Result<()> {
        private.start_from(&file(ctx))?;
        let listed =
            if private.has_no_marks() { Vec::new() } else { private.git().bytes(&["ls-files", "-v", "-z"])? };
        for entry in git::fields(&listed).filter(|entry| entry[0] != b'H') {
            let (tag, path) = (entry[0], git::path(&entry[2..]));
            if ctx.in_checkout(&path).exists() {
                self.marks.assumed.extend(tag.is_ascii_lowercase().then(|| path.clone()));
                self.marks.skipped.extend(tag.eq_ignore_ascii_case(&b's').then_some(path));
            }
        }
        self.apply_marks(private.git(), "no-")
    }

    pub fn marked(&self) -> impl Iterator<Item = &PathBuf> {
        self.marks.assumed.iter().chain(&self.marks.skipped)
    }

    pub fn has_changed(&self, ctx: &Context) -> bool {
        self.seen.is_none() || self.seen != stamp(ctx)
    }

    /// What is staged, each with whether the files hold the same. If they do not, it would be lost with the index.
    pub fn staged(&self, ctx: &Context) -> Result<Vec<(Edit, bool)>> {
        let ask = ["status", "--porcelain=v2", "-z", "--no-renames", "--untracked-files=no", "--ignore-submodules=all"];
        let version = |record: &[u8]| match record.splitn(9, |&byte| byte == b' ').collect::<Vec<_>>()[..] {
            [b"1", [b'A' | b'M' | b'T', in_files], _, _, mode, _, _, id, path] => {
                let entry = Some(format!("{} {}", git::line(mode), git::line(id)));
                Some((Edit { path: git::path(path), entry }, *in_files == b'.'))
            }
            _ => None,
        };
        Ok(git::fields(&ctx.repo.git.bytes(&ask)?).filter_map(version).collect())
    }

    /// The paths in which the index differs from the copy that was kept.
    pub fn staged_since_kept(&self, ctx: &Context) -> Result<Vec<PathBuf>> {
        let kept = if ctx.dir.join(KEPT).exists() {
            own_ref(&ctx.recorder.of.name, "staged")
        } else {
            ctx.repo.tree_of(None)?
        };
        let listed = ctx.repo.git.bytes(&["diff-index", "--cached", "--name-only", "-z", &kept, "--"])?;
        Ok(git::fields(&listed).map(git::path).collect())
    }

    /// Makes the index match what last landed, so that `git status` shows the work and nothing is staged.
    pub fn reset(&mut self, lock: IndexLock, ctx: &Context, private: &PrivateIndex, base: &Base) -> Result<()> {
        let (scratch, scratch_file) = private.scratch()?;
        if private.tree() != base.tree {
            scratch.bytes(&["read-tree", "--reset", "-i", &base.tree])?;
        }
        self.apply_marks(&scratch, "")?;
        if lacks_checksum(&scratch_file)? {
            scratch.bytes(&["update-index", "--force-write-index"])?;
        }
        self.replace(lock, ctx, &scratch_file)
    }

    /// Keeps a copy of the index, and a ref to what is staged in it.
    pub fn keep(&mut self, ctx: &Context, head: Option<String>) -> Result<()> {
        (self.kept_at, self.seen) = (head, stamp(ctx));
        let kept = ctx.dir.join(KEPT);
        index::copy_or_remove(&file(ctx), &kept)?;
        if kept.exists() {
            // A ref can be pushed by accident, so it leads to no secret that is not committed yet.
            let scratch = ctx.dir.join("staged-index");
            files::remove(&scratch.with_extension("lock"))?;
            index::copy(&kept, &scratch)?;
            let (git, head) =
                (ctx.repo.git.with("GIT_INDEX_FILE", scratch), ctx.repo.tree_of(self.kept_at.as_deref())?);
            let added = git.bytes(&["diff-index", "--cached", "--name-only", "-z", "--diff-filter=A", &head, "--"])?;
            let secrets =
                Vec::from_iter(git::fields(&added).map(git::path).filter(|it| kinds::is_secret(&ctx.in_checkout(it))));
            if !secrets.is_empty() {
                git.feed(&["update-index", "--force-remove", "-z", "--stdin"], git::path_list(&secrets))?;
            }
            ctx.set_ref("staged", &git.text(&["write-tree"])?)?;
        }
        Ok(())
    }

    /// Has the next [`Self::has_changed`] say yes, since the index is about to be out of step with HEAD.
    pub fn forget_seen(&mut self) {
        self.seen = None;
    }

    pub fn was_kept_at(&self, base: &Base) -> bool {
        self.kept_at == base.commit
    }

    pub fn changed_after_crash(&self, ctx: &Context) -> bool {
        let modified = file(ctx).metadata().and_then(|index| index.modified());
        ctx.recovering && modified.is_ok_and(|time| time > ctx.recorder.dead_by())
    }

    /// Stages again what the user had staged, and nothing else.
    pub fn restore(&mut self, lock: IndexLock, ctx: &Context) -> Result<()> {
        let kept = ctx.dir.join(KEPT);
        if kept.exists() { self.replace(lock, ctx, &kept) } else { Ok(files::remove(&file(ctx))?) }
    }

    fn replace(&mut self, lock: IndexLock, ctx: &Context, new: &Path) -> Result<()> {
        lock.replace_with(new)?;
        self.seen = stamp(ctx);
        Ok(())
    }

    /// Sets the marks in an index or, with a prefix of `no-`, clears them.
    fn apply_marks(&self, index: &Git, prefix: &str) -> Result<()> {
        for (mark, paths) in [("assume-unchanged", &self.marks.assumed), ("skip-worktree", &self.marks.skipped)] {
            if paths.is_empty() {
                continue;
            }
            // A task may have deleted one since.
            let listed = index.bytes(&["ls-files", "-z"])?;
            let left: Vec<PathBuf> = git::fields(&listed).map(git::path).filter(|path| paths.contains(path)).collect();
            index.feed(&["update-index", &format!("--{prefix}{mark}"), "-z", "--stdin"], git::path_list(&left))?;
        }
        Ok(())
    }
}

fn file(ctx: &Context) -> PathBuf {
    ctx.repo.git_dir.join("index")
}

fn stamp(ctx: &Context) -> Option<Stamp> {
    file(ctx).metadata().ok().as_ref().map(Stamp::of)
}

fn lacks_checksum(index: &Path) -> io::Result<bool> {
    let (index, mut end) = (File::open(index)?, [0; 20]);
    let start = index.metadata()?.len().saturating_sub(end.len() as u64);
    index.read_exact_at(&mut end, start)?;
    Ok(end == [0; 20])
}
