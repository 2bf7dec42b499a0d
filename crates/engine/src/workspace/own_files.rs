//! The plan and the logs, which Ralph itself writes to.

use crate::{Result, git::Repo};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// The files that belong to the loop. Paths are relative to the root, or absolute when outside it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct OwnFiles {
    pub plan: PathBuf,
    pub activity: PathBuf,
    /// Ralph writes no log, and commits none that an agent writes.
    #[serde(default)]
    pub no_activity_log: bool,
    /// Notes that users' prompts tell agents to keep.
    pub progress: Vec<PathBuf>,
    /// The prompt and the settings files.
    pub settings: Vec<PathBuf>,
}

impl OwnFiles {
    pub fn logs(&self) -> impl Iterator<Item = &PathBuf> {
        self.progress.iter().chain([&self.activity])
    }

    pub fn plan_and_logs(&self) -> impl Iterator<Item = &PathBuf> {
        self.logs().chain([&self.plan])
    }

    /// The plan, the logs and the files of hosted loops are no part of the work that gates see.
    pub fn is_aside(&self, path: &Path) -> bool {
        path == self.plan || self.logs().any(|log| log == path) || path.starts_with(crate::model::hosted::FOLDER)
    }

    /// The files and the folder that [`Self::is_aside`] covers.
    pub fn aside(&self) -> impl Iterator<Item = &Path> {
        self.plan_and_logs().map(PathBuf::as_path).chain([Path::new(crate::model::hosted::FOLDER)])
    }

    pub fn contains(&self, path: &Path) -> bool {
        self.is_aside(path) || self.settings.iter().any(|file| file == path)
    }

    /// Those that go into commits: the plan if git tracks it, and the logs unless git ignores them.
    pub fn committed(&self, repo: &Repo) -> Result<Vec<PathBuf>> {
        let mut files = Vec::from_iter(repo.tracks(&self.plan)?.then(|| self.plan.clone()));
        let git = repo.git.with("GIT_LITERAL_PATHSPECS", "0");
        let logs = self.logs().filter(|log| !self.no_activity_log || **log != self.activity);
        for log in logs.filter(|log| log.is_relative() && !log.starts_with(crate::model::hosted::FOLDER)) {
            if git.ask(&["check-ignore", "--quiet", "--", &log.to_string_lossy()])?.is_none() {
                files.push(log.clone());
            }
        }
        Ok(files)
    }
}
