//! The tasks that come from the forge: a red CI, a conflict, a review comment.

use super::{Board, Card};
use crate::model::{
    delivery::{Cause, DeliveryEvent},
    feedback::Feedback,
};
use serde::{Deserialize, Serialize};
use std::mem;

/// What is left of the latest merge of the base.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct MergeTasks {
    /// The task for the checks that it broke.
    pub repair: Option<String>,
    /// The task for its conflicts, if it was taken back because of them.
    dropped: Option<String>,
    /// What the user has said of those conflicts, for the task that gets them next.
    feedback: Feedback,
}

impl Board {
    pub(super) fn follow_delivery(&mut self, event: &DeliveryEvent) {
        match event {
            DeliveryEvent::RepairAdded { task, cause } => {
                // No check here can show that the forge will be content, so the judge always runs.
                let card = Card { repair: true, was_red: Some(false), ..Card::new((**task).clone()) };
                let mut card = Card { cause: Some(cause.clone()), ..card };
                if matches!(cause, Cause::Conflict { .. }) {
                    (card.feedback, self.merge.dropped) = (mem::take(&mut self.merge.feedback), None);
                }
                self.cards.push(card);
                self.run.swept = false;
            }
            DeliveryEvent::BaseMoved { .. } => {
                self.cards.iter_mut().for_each(|card| card.reopened = false);
                (self.run.swept, self.merge_is_unchecked) = (false, true);
                self.run.has_merged_for_sync = self.sync_is_due;
            }
            DeliveryEvent::ConflictDropped { task } => {
                // The same merge would only conflict again.
                self.sync_is_due &= !self.card(task).is_some_and(Card::can_be_answered);
                self.cards.retain(|card| card.task.id != *task || card.held.is_some());
                self.merge.dropped = self.card(task).filter(|card| !card.has_landed()).map(|_| task.clone());
                self.in_hand.retain(|id| id != task);
                self.worked.take_if(|worked| worked.attempt.tasks.contains(task));
            }
            _ => {}
        }
    }

    /// The conflicts of a merge that was taken back are gone, so to go on with their task is to merge again.
    pub(super) fn merge_again_for(&mut self, task: &str) {
        if self.merge.dropped.take_if(|dropped| dropped == task).is_some()
            && let Some(at) = self.cards.iter().position(|card| card.task.id == task)
        {
            (self.merge.feedback, self.sync_is_due) = (self.cards.remove(at).feedback, true);
        }
    }

    /// Whether a merge has left a project check red that could not be mended. It would refuse any task's work.
    pub(crate) fn is_broken_by_merge(&self) -> bool {
        self.merge.repair.as_ref().and_then(|id| self.card(id)).is_some_and(Card::can_be_answered)
    }

    /// A person may have dealt with what the last run gave up on, so a new run asks the forge again.
    pub(super) fn forget_held_by_forge(&mut self) {
        self.cards.retain(|card| card.cause.is_none() || card.held.is_none());
    }
}
