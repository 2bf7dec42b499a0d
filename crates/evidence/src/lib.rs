//! What the tests of a change show: take the change away, and see whether they notice.
//!
//! [`Examiner::examine`] joins each test's results before and after the work with what happened to its text (`cases`),
//! makes the few runs that are still needed (`runs`) on other versions of the tree (`versions`) in a scratch copy
//! (`scratch`), and looks each test up in one table (`table`). The checkout is only read, and the [`Host`] starts every
//! process.

mod cases;
mod examination;
mod existing;
mod findings;
mod new_tests;
mod probe;
mod runs;
mod scratch;
mod state;
mod table;
mod versions;
mod whole_checks;
mod work;

pub use findings::{ChangedTest, Effect, Findings, Hollow, Met, Offence, Refusal, Untested, Why};
pub use state::fails_only_as_before;
pub use work::{Blob, Check, Command, Exit, FileChange, Host, Mode, Outcome, Work};

use ralph_error::Result;
use ralph_runners::Hooks;
use runs::Runs;
use std::path::PathBuf;
use versions::Versions;

/// Examines one piece of work after another. Its scratch copy lasts between them, so that builds stay warm.
#[derive(Debug, Clone)]
pub struct Examiner {
    folder: PathBuf,
    hooks: Hooks,
}

impl Examiner {
    /// `folder` is made when it is first needed. It must be outside the checkout, and serve one examination at a time.
    pub fn new(folder: PathBuf, hooks: Hooks) -> Self {
        Self { folder, hooks }
    }

    pub fn examine(&self, work: &Work, host: &dyn Host) -> Result<Findings> {
        examination::examine(work, Runs::new(self, work, host))
    }

    /// Runs a whole check on the tree as it was before the work, for a caller that has no record of that.
    pub fn run_before(&self, work: &Work, check: &Check, host: &dyn Host) -> Result<Outcome> {
        Runs::new(self, work, host).whole(&Versions::of(work.files).before(), check)
    }
}

/// For patterns that are written in this crate.
fn pattern(text: &str) -> regex::Regex {
    regex::Regex::new(text).expect("the pattern is valid")
}
