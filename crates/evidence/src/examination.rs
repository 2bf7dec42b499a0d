//! The order of an examination. Each step makes its run only if some test needs it.

use crate::{Findings, Work, cases, existing, new_tests, runs::Runs, versions::Versions, whole_checks};
use ralph_error::Result;

pub(crate) fn examine(work: &Work, mut runs: Runs) -> Result<Findings> {
    let mut findings = Findings::default();
    let mut cases = cases::of(work, runs.host)?;
    existing::account_for(&mut cases, work, &mut runs, &mut findings)?;

    let versions = Versions::of(work.files);
    if findings.refusals.is_empty() && versions.changes_tests() {
        findings.check_rests_on_new_tests = whole_checks::rest_on_new_tests(&cases, work, &mut runs)?;
        if versions.changes_code() && cases.iter().any(|case| case.is_written) {
            new_tests::try_on_old_code(&cases, work, &mut runs, &mut findings)?;
        } else if versions.changes_code() {
            whole_checks::try_on_old_code(work, &mut runs, &mut findings)?;
        }
    }
    findings.notes.extend(runs.fault);
    Ok(findings)
}
