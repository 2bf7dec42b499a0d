//! What each check reported on the last few trees. These are too large for the journal, and can be had again.

use super::Session;
use crate::{Result, text, workspace};
use ralph_evidence::Outcome;
use std::path::{Path, PathBuf};

/// How many trees' outcomes are kept for each job.
const TREES: usize = 16;

pub(crate) struct Outcomes<'a>(pub(super) &'a Session);

impl Outcomes<'_> {
    pub fn get(&self, tree: &str, check: &str) -> Option<Outcome> {
        serde_json::from_slice(&std::fs::read(self.file(tree, check)).ok()?).ok()
    }

    pub fn keep(&self, tree: &str, check: &str, outcome: &Outcome) -> Result<()> {
        let file = self.file(tree, check);
        if let Some(folder) = file.parent().filter(|folder| !folder.exists()) {
            self.forget_oldest();
            fs_err::create_dir_all(folder)?;
        }
        Ok(fs_err::write(file, serde_json::to_vec(outcome).map_err(std::io::Error::from)?)?)
    }

    fn folder(&self) -> PathBuf {
        self.0.recorder.loop_dir().join("outcomes")
    }

    fn file(&self, tree: &str, check: &str) -> PathBuf {
        self.0.board(|board| self.folder().join(board.as_gated(tree)).join(text::digest([check])))
    }

    /// Jobs may do this at the same time, so what is gone already is no error.
    fn forget_oldest(&self) {
        let most = TREES * self.0.settings.job_count() as usize;
        let mut trees: Vec<PathBuf> =
            self.folder().read_dir().into_iter().flatten().flatten().map(|it| it.path()).collect();
        if trees.len() >= 2 * most {
            let tip = self.0.board(|board| board.as_gated(&board.tip).to_owned());
            trees.retain(|folder| !folder.ends_with(&tip));
            trees.sort_by_cached_key(|folder| Path::metadata(folder).and_then(|folder| folder.modified()).ok());
            trees.iter().take(most).for_each(|folder| drop(workspace::remove(folder)));
        }
    }
}
