//! What each check reported on the last few trees. These are too large for the journal, and can be had again.
//!
//! Each tree has a file, and each run adds a line to it: a digest of the check, and then the outcome.

use super::Session;
use crate::{Result, text, workspace};
use ralph_evidence::Outcome;
use std::{
    io::Write,
    path::{Path, PathBuf},
};

/// How many trees' outcomes are kept for each job.
const TREES: usize = 16;

pub(crate) struct Outcomes<'a>(pub(super) &'a Session);

impl Outcomes<'_> {
    pub fn get(&self, tree: &str, check: &str) -> Option<Outcome> {
        let (lines, key) = (std::fs::read(self.file(tree)).ok()?, text::digest([check]));
        let latest = lines.rsplit(|&byte| byte == b'\n').find_map(|line| line.strip_prefix(key.as_bytes()))?;
        serde_json::from_slice(latest).ok()
    }

    pub fn keep(&self, tree: &str, check: &str, outcome: &Outcome) -> Result<()> {
        // The break comes first, so that a line which a crash cut short does not spoil the next.
        let mut line = format!("\n{}", text::digest([check])).into_bytes();
        serde_json::to_writer(&mut line, outcome).map_err(std::io::Error::from)?;
        self.append(tree, &line)
    }

    /// Has the outcomes on the tree `from` stand for `to` too, which differs only in the plan and the logs.
    pub fn carry_over(&self, from: &str, to: &str) -> Result<()> {
        match std::fs::read(self.file(from)) {
            Ok(lines) if self.file(from) != self.file(to) => self.append(to, &lines),
            _ => Ok(()),
        }
    }

    fn append(&self, tree: &str, lines: &[u8]) -> Result<()> {
        let file = self.file(tree);
        if !file.exists() {
            self.forget_oldest();
            fs_err::create_dir_all(self.folder())?;
        }
        Ok(fs_err::OpenOptions::new().create(true).append(true).open(file)?.write_all(lines)?)
    }

    fn folder(&self) -> PathBuf {
        self.0.recorder.loop_dir().join("outcomes")
    }

    fn file(&self, tree: &str) -> PathBuf {
        self.0.board(|board| self.folder().join(format!("{}.runs", board.as_gated(tree))))
    }

    /// Jobs may do this at the same time, so what is gone already is no error.
    fn forget_oldest(&self) {
        let most = TREES * self.0.settings.job_count() as usize;
        let mut trees: Vec<PathBuf> =
            self.folder().read_dir().into_iter().flatten().flatten().map(|it| it.path()).collect();
        if trees.len() >= 2 * most {
            let tip = self.file(&self.0.board(|board| board.tip.clone()));
            trees.retain(|file| *file != tip);
            trees.sort_by_cached_key(|file| Path::metadata(file).and_then(|file| file.modified()).ok());
            trees.iter().take(most).for_each(|file| drop(workspace::remove(file)));
        }
    }
}
