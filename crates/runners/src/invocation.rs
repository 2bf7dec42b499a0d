//! How a check started a runner, so that the runner can run again without the rest of the check.

use crate::Runner;
use serde::{Deserialize, Serialize};
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Invocation {
    pub runner: Runner,
    /// The project's root when this was recorded.
    pub(crate) root: PathBuf,
    pub(crate) dir: PathBuf,
    pub(crate) args: Vec<String>,
    /// The variables that the check set on its way to the runner.
    pub(crate) env: BTreeMap<String, String>,
}

impl Invocation {
    /// A shell command that starts the runner again in the copy of the project at `root`. Record it like any check.
    pub fn command(&self, root: &Path) -> String {
        let (old, new) = (self.root.to_string_lossy(), root.to_string_lossy());
        let word = |text: &str| shlex::try_quote(&text.replace(&*old, &new)).unwrap_or_default().into_owned();
        let mut words = vec!["cd".to_owned(), word(&self.dir.to_string_lossy()), "&& env".to_owned()];
        words.extend(self.env.iter().map(|(name, value)| word(&format!("{name}={value}"))));
        words.extend(self.args.iter().map(|arg| word(arg)));
        words.join(" ")
    }
}
