//! Pinned copies of the plan, the logs and the protected files that git would not notice, and Ralph's writes to them.

use super::{context::Context, copies::Copies, files, protection::Protection};
use crate::{Result, git, model::Restored, text};
use fs_err as fs;
use std::{
    io::Write,
    path::{Path, PathBuf},
    sync::Arc,
};

/// The most that one attempt adds to a file of notes.
const LONGEST_NOTES: usize = 20_000;

pub(crate) struct PinnedFiles {
    ctx: Arc<Context>,
    copies: Copies,
    /// In a job, how long each file of notes was before the attempt.
    notes_before: Vec<usize>,
}

impl PinnedFiles {
    pub(super) fn open(ctx: &Arc<Context>) -> Result<Self> {
        let copies = Copies::open(&ctx.repo.root, ctx.dir.join("file-pins"))?;
        Ok(Self { ctx: ctx.clone(), copies, notes_before: Vec::new() })
    }

    /// Pins `paths`, the plan and the logs as they are now, and nothing else.
    pub(super) fn pin_only<'a>(&mut self, mut paths: impl Iterator<Item = &'a Path>) -> Result<()> {
        self.copies.retain(|_| false);
        paths.try_for_each(|path| self.copies.keep(path))?;
        self.pin_own_files()
    }

    /// Pins the plan and the logs as they are now.
    pub fn pin_own_files(&mut self) -> Result<()> {
        self.ctx.own.plan_and_logs().try_for_each(|file| self.copies.keep(file))?;
        self.copies.save()
    }

    /// Ralph's own write to the plan. Until [`Self::pin_own_files`], a crash takes it back.
    pub fn write_plan(&self, text: &str) -> Result<()> {
        files::overwrite(&self.ctx.in_checkout(&self.ctx.own.plan), text)
    }

    /// Ralph's own write to the log. Until [`Self::pin_own_files`], a crash takes it back.
    pub fn append_log(&self, entry: &str) -> Result<()> {
        let own = &self.ctx.own;
        if own.no_activity_log { Ok(()) } else { append_entry(&self.ctx.in_checkout(&own.activity), entry) }
    }

    /// Users' prompts tell the agent to write in the logs, so one is put back only if something was taken from it.
    pub(super) fn accept_logs(&mut self) -> Result<()> {
        for log in self.ctx.own.logs() {
            if !self.copies.differs(log) {
                continue;
            }
            let before = self.copies.read(log)?.map_or(0, |(_, bytes)| bytes.len() as u64);
            if self.ctx.in_checkout(log).symlink_metadata().is_ok_and(|file| file.is_file() && file.len() >= before) {
                self.copies.keep(log)?;
                self.copies.save()?;
            }
        }
        Ok(())
    }

    /// Puts back the files that changed, but for those that `protection` frees.
    pub(super) fn restore(&self, protection: &Protection) -> Result<Vec<Restored>> {
        let (own, mut changed) = (&self.ctx.own, self.copies.changed());
        if changed.iter().any(|path| !own.is_aside(path)) {
            let rules = protection.rules()?;
            changed.retain(|path| own.is_aside(path) || !rules.frees(path));
        }
        let mut restored = Vec::new();
        for path in changed {
            restored.push(self.ctx.back_up(&path)?);
            self.copies.restore(&path)?;
        }
        Ok(restored)
    }

    /// Remembers where the notes end, for [`Self::new_notes`].
    pub(super) fn mark_notes(&mut self) {
        let length = |log| self.ctx.in_checkout(log).metadata().map_or(0, |file| file.len() as usize);
        self.notes_before = self.ctx.own.progress.iter().map(length).collect();
    }

    /// What a job's agent added to the notes that many prompts have it keep.
    pub fn new_notes(&self) -> Result<Vec<(PathBuf, String)>> {
        let mut notes = Vec::new();
        for (log, &before) in self.ctx.own.progress.iter().zip(&self.notes_before) {
            if let Some((_, bytes)) = self.copies.read(log)?.filter(|(_, bytes)| bytes.len() > before) {
                notes.push((log.clone(), format!("{}\n", text::shorten(&git::line(&bytes[before..]), LONGEST_NOTES))));
            }
        }
        Ok(notes)
    }

    /// Appends a job's [`Self::new_notes`] to the files of the same names here.
    pub(super) fn add_notes(&mut self, notes: &[(PathBuf, String)]) -> Result<()> {
        for (file, text) in notes {
            if let Some(log) = self.ctx.own.progress.iter().find(|log| log.file_name() == file.file_name()) {
                open_to_append(&self.ctx.in_checkout(log))?.write_all(text.as_bytes())?;
            }
        }
        self.pin_own_files()
    }
}

pub(crate) fn append_entry(path: &Path, entry: &str) -> Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let mut log = open_to_append(path)?;
    let title = if log.metadata()?.len() == 0 { "# Activity\n" } else { "" };
    Ok(write!(log, "{title}\n{entry}")?)
}

fn open_to_append(path: &Path) -> Result<fs::File> {
    Ok(fs::OpenOptions::new().create(true).append(true).open(path)?)
}
