//! Work that passed every gate.

use super::Candidate;
use crate::{
    calls::Session,
    model::{
        Card, Decision, Grade, Verdict,
        evidence::Findings,
        jobs::{Merge, Queued},
    },
};
use std::path::PathBuf;

/// Landing takes one, and nothing outside the gates can make one.
pub(crate) struct Proof {
    /// The files that the gates saw. It is private, so that no other module can build a proof.
    tree: String,
    pub origin: Origin,
    pub tasks: Vec<Proven>,
    /// Counts from 1 for each task.
    pub attempt: u32,
    /// The project checks that passed, and those among them that had never passed before.
    pub project_checks: Vec<String>,
    pub ratcheted: Vec<String>,
    pub review: Option<Verdict>,
    pub evidence: Option<Box<Findings>>,
}

/// Where the gates saw the tree.
pub(crate) enum Origin {
    Checkout,
    /// With what the job's agent added to the notes that its prompt has it keep.
    Job {
        notes: Vec<(PathBuf, String)>,
    },
}

#[derive(Clone)]
pub(crate) struct Proven {
    pub card: Card,
    /// The judge's, if the task needed one.
    pub verdict: Option<Verdict>,
    pub grade: Grade,
}

impl Proof {
    pub(super) fn of(work: Candidate) -> Self {
        let Candidate { session, workspace, attempt, tasks, passed: project_checks, review, evidence, .. } = work;
        let evidence = (evidence != Findings::default()).then(|| Box::new(evidence));
        let (tree, ratcheted) = (workspace.tree().to_owned(), first_passes(session, &project_checks));
        Self {
            tree,
            origin: Origin::Checkout,
            tasks,
            attempt: attempt.number,
            project_checks,
            ratcheted,
            review,
            evidence,
        }
    }

    /// The proof of queued work, if its merged tree has passed the gates.
    pub fn of_queued(session: &Session, Queued { attempt, vouched, merge, .. }: Queued) -> Option<Self> {
        let Merge { tree, outcome: Some(Ok(project_checks)), .. } = merge? else { return None };
        let proven = |(id, verdict): (String, Option<Verdict>)| {
            let card = session.board(|board| board.card(&id).cloned())?;
            let judged = verdict.as_ref().is_some_and(|verdict| verdict.decision == Decision::Met);
            let grade =
                vouched.grades.get(&id).copied().unwrap_or(Grade::supported_by(card.has_telling_check(), judged));
            Some(Proven { card, verdict, grade })
        };
        let tasks = vouched.tasks.into_iter().map(proven).collect::<Option<_>>()?;
        let (origin, ratcheted) = (Origin::Job { notes: vouched.notes }, first_passes(session, &project_checks));
        Some(Self {
            tree,
            origin,
            tasks,
            attempt: attempt.number,
            project_checks,
            ratcheted,
            review: vouched.review,
            evidence: vouched.evidence,
        })
    }

    pub fn tree(&self) -> &str {
        &self.tree
    }
}

fn first_passes(session: &Session, passed: &[String]) -> Vec<String> {
    let gating = session.gating_checks();
    passed.iter().filter(|check| !gating.contains(check)).cloned().collect()
}
