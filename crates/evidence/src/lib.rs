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
pub use state::newly_red;
pub use whole_checks::is_linter;
pub use work::{Blob, Check, Command, Exit, FileChange, Host, Mode, Outcome, Side, Work};

use ralph_error::Result;
use ralph_runners::Hooks;
use runs::Runs;
use std::path::{Path, PathBuf};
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

    /// Runs a command on one side of the work. Its runners run the tests in `only`, or all, and go on after a failure.
    pub fn run(&self, work: &Work, side: Side, command: &str, only: &[PathBuf], host: &dyn Host) -> Result<Outcome> {
        let versions = Versions::of(work.files);
        let version = if side == Side::Before { versions.before() } else { versions.after() };
        Runs::new(self, work, host).command(&version, command, only)
    }

    /// Makes the copy hold the work, and returns its root.
    pub fn lay(&self, work: &Work, host: &dyn Host) -> Result<PathBuf> {
        Ok(Runs::new(self, work, host).laid(&Versions::of(work.files).after())?.root().to_owned())
    }

    /// Has `write` work in a copy of the tree as it was before the work, and returns the test files that it left there.
    pub fn tests_written(
        &self,
        work: &Work,
        host: &dyn Host,
        write: impl FnOnce(&Path),
    ) -> Result<Vec<(PathBuf, Blob)>> {
        let (mut runs, version) = (Runs::new(self, work, host), Versions::of(work.files).before());
        let scratch = runs.laid(&version)?;
        write(scratch.root());
        Ok(scratch.new_tests(&version)?)
    }
}

/// Whether the files hold a change to tests or to what they use. If not, an examination makes no run.
pub fn changes_tests(files: &[FileChange]) -> bool {
    Versions::of(files).changes_tests()
}

/// For patterns that are written in this crate.
fn pattern(text: &str) -> regex::Regex {
    regex::Regex::new(text).expect("the pattern is valid")
}
