//! Functions under the names that they were released with. The docs show only the present ones.

use crate::model::{
    Settings,
    jobs::{Flight, Jobs},
};

#[doc(hidden)]
impl Settings {
    pub fn crew_size(&self) -> u32 {
        self.job_count()
    }
}

#[doc(hidden)]
impl Flight {
    pub fn is_away(&self) -> bool {
        self.is_remote()
    }
}

#[doc(hidden)]
impl Jobs {
    pub fn is_away(&self, job: Option<u32>) -> bool {
        self.is_remote(job)
    }
}

/// These came before there were other task sources, and take `OWNER/REPO` with no scheme.
pub mod issues {
    use crate::{
        Result,
        calls::Host,
        driver,
        git::Repo,
        loops::Known,
        model::{
            Ending, Settings,
            issues::{IssueSettings, SCHEME},
        },
        source::Mirror,
    };
    use std::path::{Path, PathBuf};

    pub fn named(plan: &Path) -> Option<&str> {
        plan.to_str()?.strip_prefix(SCHEME)
    }

    pub fn find_loop(repo: &Repo, named: &str, name: Option<&str>) -> Result<(PathBuf, Option<Known>)> {
        driver::find_source_loop(repo, &format!("{SCHEME}{named}"), name)
    }

    pub fn look(
        repo: Option<&Repo>,
        own: Option<&Path>,
        issues: &mut IssueSettings,
        host: &Host,
    ) -> Result<Mirror, Ending> {
        let mut settings = Settings { issues: issues.clone(), ..Settings::default() };
        let mirror = driver::look_at_source(repo, own, &mut settings, host);
        *issues = settings.issues;
        mirror
    }
}
