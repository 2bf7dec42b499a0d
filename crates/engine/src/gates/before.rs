//! What a check reported before the work.

use super::{Candidate, runner::in_copy};
use crate::model::Ending;
use ralph_evidence::{Check, Outcome};

pub(super) enum Before {
    /// From a run in a checkout.
    Seen(Outcome),
    /// From a run in a copy, where a test may be red for want of something that only the checkout has.
    InCopy(Outcome),
}

impl Before {
    /// From the record, or else from a run in a copy. That is needed after a commit of the user's, on another
    /// machine, and for the check of another task.
    pub fn of(check: &str, work: &mut Candidate) -> Result<Self, Ending> {
        let (outcomes, key) = (work.session.outcomes(), format!("in a copy: {check}"));
        if let Some(outcome) = outcomes.get(&work.base, check) {
            return Ok(Self::Seen(outcome));
        }
        if let Some(outcome) = outcomes.get(&work.base, &key) {
            return Ok(Self::InCopy(outcome));
        }
        let files = work.workspace.diff().contents(&work.base)?;
        let after = outcomes.get(work.workspace.tree(), check).unwrap_or_default();
        let check = Check { command: check.to_owned(), after, ..Check::default() };
        let outcome = in_copy("evidence", work.session, work.workspace, |copy| {
            copy.examiner.run_before(&copy.work(&files), &check, copy)
        })?;
        outcomes.keep(&work.base, &key, &outcome)?;
        Ok(Self::InCopy(outcome))
    }

    pub fn outcome(&self) -> &Outcome {
        let (Self::Seen(outcome) | Self::InCopy(outcome)) = self;
        outcome
    }
}
