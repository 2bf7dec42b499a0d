//! Undoes one hunk at a time, to find those whose loss no test notices.

use crate::{
    Findings, Untested, Work,
    versions::{Version, Versions},
};
use ralph_error::Result;
use std::time::{Duration, Instant};

pub(crate) struct Probe<'a> {
    work: &'a Work<'a>,
    started: Instant,
}

impl<'a> Probe<'a> {
    pub fn start(work: &'a Work<'a>) -> Self {
        Self { work, started: Instant::now() }
    }

    /// `usual` is what the tests take when they pass. `run` runs them on a version within a time limit, and says
    /// whether they all passed and whether they ran into the limit.
    pub fn run(
        self,
        usual: Duration,
        findings: &mut Findings,
        mut run: impl FnMut(&Version, Duration) -> Result<(bool, bool)>,
    ) -> Result<()> {
        if self.work.probe.is_zero() {
            return Ok(());
        }
        let versions = Versions::of(self.work.files);
        let (hunks, old_code) = (versions.hunks(), versions.old_code());
        // Tests that take this long have noticed something. Where time is short, a hang must not use it all.
        let hung = usual * 4 + (self.work.probe / 6).clamp(Duration::from_secs(1), Duration::from_secs(10));
        for (done, (file, hunk)) in hunks.iter().enumerate() {
            let version = versions.without(file, hunk);
            if version == old_code {
                continue;
            }
            let left = self.work.probe.saturating_sub(self.started.elapsed());
            let (passed, timed_out) = if left.is_zero() { (false, true) } else { run(&version, hung.min(left))? };
            if timed_out && left < hung {
                findings.unprobed = hunks.len() - done;
                let note = format!("Time for probing ran out after {done} of {} hunks. See --probe.", hunks.len());
                findings.notes.push(note);
                break;
            }
            if passed {
                findings.untested.push(Untested { path: file.path.clone(), start: hunk.start, end: hunk.end });
            }
        }
        Ok(())
    }
}
