//! The tasks that come from the forge: a red CI, a conflict, a review comment.

use super::{Board, Card};
use crate::model::delivery::DeliveryEvent;

impl Board {
    pub(super) fn follow_delivery(&mut self, event: &DeliveryEvent) {
        match event {
            DeliveryEvent::RepairAdded { task, cause } => {
                // No check here can show that the forge will be content, so the judge always runs.
                let card = Card { repair: true, was_red: Some(false), ..Card::new((**task).clone()) };
                self.cards.push(Card { cause: Some(cause.clone()), ..card });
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
                self.in_hand.retain(|id| id != task);
                self.worked.take_if(|worked| worked.attempt.tasks.contains(task));
            }
            _ => {}
        }
    }

    /// A person may have dealt with what the last run gave up on, so a new run asks the forge again.
    pub(super) fn forget_held_by_forge(&mut self) {
        self.cards.retain(|card| card.cause.is_none() || card.held.is_none());
    }
}
