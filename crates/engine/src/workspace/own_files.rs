//! The plan and the logs, which Ralph itself writes to.

use super::Workspace;
use crate::Result;
use fs_err as fs;
use serde::{Deserialize, Serialize};
use std::{
    io::Write,
    path::{Path, PathBuf},
};

/// The files that belong to the loop. Paths are relative to the root, or absolute when outside it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct OwnFiles {
    pub plan: PathBuf,
    pub activity: PathBuf,
    /// Notes that users' prompts tell agents to keep.
    pub progress: Vec<PathBuf>,
    /// The prompt and the settings files.
    pub settings: Vec<PathBuf>,
}

impl OwnFiles {
    pub(super) fn logs(&self) -> impl Iterator<Item = &PathBuf> {
        self.progress.iter().chain([&self.activity])
    }

    /// The plan, the logs and the files of hosted loops are no part of the work that gates see.
    pub fn is_aside(&self, path: &Path) -> bool {
        path == self.plan || self.logs().any(|log| log == path) || path.starts_with(crate::model::hosted::FOLDER)
    }

    pub fn contains(&self, path: &Path) -> bool {
        self.is_aside(path) || self.settings.iter().any(|file| file == path)
    }
}

impl Workspace {
    /// Ralph's own write to the plan. Until [`Self::pin_own_files`], a crash takes it back.
    pub fn write_plan(&self, text: &str) -> Result<()> {
        overwrite(&self.root().join(&self.desk.own.plan), text)
    }

    /// Ralph's own write to the log. Until [`Self::pin_own_files`], a crash takes it back.
    pub fn append_log(&self, entry: &str) -> Result<()> {
        let path = self.root().join(&self.desk.own.activity);
        fs::create_dir_all(path.parent().unwrap_or(self.root()))?;
        let mut log = fs::OpenOptions::new().create(true).append(true).open(path)?;
        let title = if log.metadata()?.len() == 0 { "# Activity\n" } else { "" };
        Ok(write!(log, "{title}\n{entry}")?)
    }

    /// Pins the plan and the logs as they are now.
    pub fn pin_own_files(&mut self) -> Result<()> {
        let own = &self.desk.own;
        own.logs().chain([&own.plan]).try_for_each(|file| self.file_pins.keep(file))?;
        self.file_pins.save()
    }

    /// Users' prompts tell the agent to write in the logs, so one is put back only if something was taken from it.
    pub(super) fn accept_logs(&mut self) -> Result<()> {
        for log in self.desk.own.logs() {
            if !self.file_pins.differs(log) {
                continue;
            }
            let before = self.file_pins.read(log)?.map_or(0, |(_, bytes)| bytes.len() as u64);
            if fs::symlink_metadata(self.repo.root.join(log)).is_ok_and(|file| file.is_file() && file.len() >= before) {
                self.file_pins.keep(log)?;
                self.file_pins.save()?;
            }
        }
        Ok(())
    }

    /// Puts back an edit to the plan that came while no program was running, before Ralph writes over it.
    pub fn settle_own_files(&mut self) -> Result<()> {
        self.report(self.restore_pinned_files()?)
    }
}

/// Writes in place, so that the file keeps its mode and links, and is never seen empty.
pub(crate) fn overwrite(path: &Path, text: &str) -> Result<()> {
    let mut file = fs_err::OpenOptions::new().write(true).open(path)?;
    file.write_all(text.as_bytes())?;
    Ok(file.set_len(text.len() as u64)?)
}
