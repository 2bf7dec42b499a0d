//! Git's settings for a checkout, from one call. They decide what Ralph may do without starting git.

use super::Git;
use crate::Result;

pub(crate) struct Settings(String);

impl Settings {
    /// `None` if git did not list them.
    pub fn of(git: &Git) -> Result<Option<Self>> {
        let listed = git.ask(&["var", "-l"])?.map(Self);
        Ok(listed.filter(|settings| settings.get("core.repositoryformatversion").is_some()))
    }

    /// Each key with its value. Of two with one key, the later counts.
    pub(super) fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.lines().map(|line| line.split_once('=').unwrap_or((line, "true")))
    }

    pub fn get(&self, wanted: &str) -> Option<&str> {
        self.iter().filter_map(|(key, value)| (key == wanted).then_some(value)).last()
    }
}
