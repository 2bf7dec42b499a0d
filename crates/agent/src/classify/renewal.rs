//! Tells a login that another process is renewing from one that is refused.

use super::wording;
use crate::{AgentReply, FailureKind};
use std::sync::atomic::{AtomicUsize, Ordering};

wording!(
    RENEWED_ELSEWHERE = r"another claude code process is refreshing"
        | r"refresh[ _]token (?:was|has) already (?:been )?used"
        | r"refresh_token_reused"
);

/// The seconds to wait before each new process, which reads the login that the other one has saved by then.
const WAITS: [u64; 3] = [2, 15, 60];

/// How many of one agent's calls in a row have lost the race to renew its login.
#[derive(Default)]
pub struct Renewals(AtomicUsize);

impl Renewals {
    /// Makes a lost race a passing error. A login that is really spent gives the same words every time.
    pub fn excuse(&self, mut reply: AgentReply) -> AgentReply {
        match reply.failure.as_mut().filter(|failure| RENEWED_ELSEWHERE.is_match(&failure.message)) {
            None => self.0.store(0, Ordering::Relaxed),
            Some(failure) => {
                let wait = WAITS.get(self.0.fetch_add(1, Ordering::Relaxed)).copied();
                failure.kind = wait.map_or(FailureKind::Login, |_| FailureKind::Transient { retry_after_secs: wait });
            }
        }
        reply
    }
}
