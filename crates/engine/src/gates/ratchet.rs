//! The project checks that have never passed. They refuse nothing, and each gates from when it first passes.

use super::{Candidate, Gate, Halt};
use crate::model::GateKind;

pub(super) struct Ratchet;

impl Gate for Ratchet {
    fn examine(&self, work: &mut Candidate) -> Result<(), Halt> {
        // A job's own tree never lands, so a pass on it would mean nothing.
        if work.session.recorder.job.is_some() { Ok(()) } else { self.examine_merged(work) }
    }

    fn examine_merged(&self, work: &mut Candidate) -> Result<(), Halt> {
        for check in work.session.deferred_checks() {
            if work.runner().check(GateKind::Check, &check)?.is_none() {
                work.passed.push(check);
            }
        }
        Ok(())
    }
}
