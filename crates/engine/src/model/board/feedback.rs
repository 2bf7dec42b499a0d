//! What a person's answers, notes and commits do to the board.

use super::{Board, Card, Held, NOTE_LIMIT};
use crate::model::{
    Carried, Outcome,
    evidence::{ChangedTest, Effect, Findings},
    feedback::{Becomes, FeedbackEvent, Found, Revision},
};
use ralph_plan::Status;

impl Board {
    pub(super) fn follow_feedback(&mut self, event: &FeedbackEvent) {
        match event {
            FeedbackEvent::Asked { task, question, saved } => {
                self.block(task, &format!("the agent asks: {}", question.question), saved);
                self.run.asked_in_a_row += 1;
            }
            FeedbackEvent::Answered { task, answer } => {
                // Two threads of a running loop may both take one answer.
                self.change(task, |card| {
                    if card.can_be_answered() {
                        card.retry(Some(answer))
                    }
                });
                self.merge_again_for(task);
                (self.run.blocked_in_a_row, self.run.asked_in_a_row) = (0, 0);
            }
            FeedbackEvent::WorkDropped { task } => self.change(task, |card| {
                if let Some(Held::Blocked { saved, .. }) = &mut card.held {
                    *saved = None;
                }
            }),
            FeedbackEvent::Noted { task, note } => self.change(task, |card| add_note(&mut card.feedback.notes, note)),
            FeedbackEvent::NoteRemoved { task: None, note } => self.notes.retain(|other| other != note),
            FeedbackEvent::NoteRemoved { task: Some(task), note } => {
                self.change(task, |card| card.feedback.notes.retain(|other| other != note));
            }
            FeedbackEvent::Accepted { task } => self.change(task, |card| card.feedback.accepted = card.has_landed()),
            FeedbackEvent::Prepared(revision) => self.revision = Some(revision.clone()),
            FeedbackEvent::Landed(revision) => self.revise(revision),
            FeedbackEvent::Refused { reason, hint } => {
                (self.revision, self.run.refusal) = (None, Some(format!("{reason}\n{hint}")))
            }
            FeedbackEvent::Gone { task, is_ticked_again } => self.change(task, |card| {
                let is_ticked = card.task.status == Status::Done && !card.repair;
                card.start_over();
                match is_ticked_again {
                    true => card.task.status = Status::Done,
                    false => card.has_stale_tick = is_ticked,
                }
            }),
            FeedbackEvent::Moved { task, commit } => self.change(task, |card| {
                let before = card.commit.replace(commit.clone());
                card.first_commit = card.first_commit.take().or(before);
            }),
            FeedbackEvent::Found(found) => self.change(&found.task, |card| take_found(card, found)),
            FeedbackEvent::SyncAsked => self.sync_is_due = true,
            FeedbackEvent::Synced { base, merged } => {
                (self.sync_is_due, self.run.synced_with) = (false, merged.then(|| base.clone()));
                self.run.has_merged_for_sync = false;
            }
        }
    }

    fn revise(&mut self, revision: &Revision) {
        for revised in &revision.tasks {
            self.change(&revised.task, |card| match &revised.becomes {
                Becomes::Accepted => (card.task.status, card.held, card.feedback.accepted) = (Status::Done, None, true),
                Becomes::Skipped => {
                    card.start_over();
                    (card.task.status, card.feedback.undone) = (Status::Skipped, true);
                }
                Becomes::Open(rejection) => {
                    card.start_over();
                    card.feedback.rejection = Some(rejection.clone());
                }
            });
        }
        self.run.has_changed_since |= revision.tasks.iter().all(|it| !matches!(it.becomes, Becomes::Accepted));
        self.deferred_checks.extend(revision.deferred.iter().cloned());
        (self.revision, self.run.refusal, self.run.swept, self.run.is_revised) = (None, None, false, true);
    }

    pub(super) fn take_carried(&mut self, carried: &Carried) {
        self.cards.clone_from(&carried.cards);
        self.notes = carried.notes.iter().cloned().collect();
        self.left_behind.clone_from(&carried.left_behind);
        self.plan_checks.clone_from(&carried.plan_checks);
        self.found_checks.clone_from(&carried.found_checks);
        self.deferred_checks.clone_from(&carried.deferred_checks);
        self.run.ended_with_all_landed |= carried.ending.as_ref().is_some_and(|it| it.outcome == Outcome::Completed);
        (self.iteration, self.reflected_at, self.run.is_revised) = (carried.iteration, carried.iteration, true);
    }
}

/// The newest notes are kept, up to their limit.
pub(super) fn add_note(notes: &mut Vec<String>, note: &str) {
    notes.retain(|older| older != note);
    notes.push(note.to_owned());
    while notes.iter().map(String::len).sum::<usize>() > NOTE_LIMIT {
        notes.remove(0);
    }
}

fn take_found(card: &mut Card, found: &Found) {
    card.start_over();
    let changed = |name: &String| ChangedTest {
        name: name.clone(),
        file: None,
        old: String::new(),
        new: Some(String::new()),
        effect: Effect::Unknown,
    };
    let changed = found.changed_tests.iter().map(changed).collect();
    card.evidence = Some(Box::new(Findings { evidence: found.tests.clone(), changed, ..Findings::default() }));
    (card.gated, card.grade, card.commit) = (true, Some(found.grade), Some(found.commit.clone()));
    card.account.clone_from(&found.account);
    match found.needs_person {
        true => card.held = Some(Held::NeedsPerson("the judge could not verify all of it".to_owned())),
        false => card.task.status = Status::Done,
    }
}
