//! What the reviewer and the acceptance judge have said so far, folded from the events.

use crate::model::{Decision, Event, GateKind};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Reviews {
    /// The files before the loop's first run, against which the whole run is judged.
    pub first_tree: Option<String>,
    /// The latest review of each piece of work, by the gate's key.
    pub reviews: HashMap<String, Review>,
    /// What the judge could not verify of the acceptance criteria.
    pub unverified: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Review {
    /// What was reviewed, for as long as the work stands on the same base.
    pub tree: Option<String>,
    pub accepted: bool,
    pub findings: String,
}

impl Reviews {
    pub(crate) fn apply(&mut self, event: &Event) {
        match event {
            Event::LoopStarted(start) if self.first_tree.is_none() => self.first_tree.clone_from(&start.tree),
            Event::GateFinished(result) => match (result.gate, &result.verdict) {
                (GateKind::Review, Some(_)) => {
                    let (tree, findings) = (Some(result.tree.clone()), result.output.clone());
                    self.reviews.insert(result.key.clone(), Review { tree, accepted: result.passed, findings });
                }
                (GateKind::Acceptance, Some(verdict)) => {
                    self.unverified = (verdict.decision == Decision::Unverifiable).then(|| verdict.explanation());
                }
                _ => {}
            },
            Event::CommitLanded(_) | Event::EditLanded(_) | Event::TaskBlocked { .. } => {
                self.reviews.retain(|_, review| !review.accepted);
                self.reviews.values_mut().for_each(|review| review.tree = None);
            }
            _ => {}
        }
    }
}
