//! Answers and notes for a loop.

use super::{
    Known, Status,
    send::{Delivery, check_note, deliver},
};
use crate::{
    Error, Result,
    journal::{Request, Store},
    model::{
        Card, Entry, Event,
        feedback::{Action, FeedbackEvent},
    },
    text,
};
use serde::Serialize;
use std::{thread, time::Duration};

#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Note {
    /// `None` if it is for every task.
    pub task: Option<String>,
    pub text: String,
}

/// The task with that id, or an error that lists the ids.
pub fn card_of<'a>(known: &'a Known, task: &str) -> Result<&'a Card> {
    let cards = &known.state.board.cards;
    known.state.board.card(task).ok_or_else(|| {
        let ids = text::some_of(cards.iter().map(|card| &card.task.id));
        Error::new(format!("the loop {} has no task {task}", known.of.name), format!("Name one of: {ids}."))
    })
}

pub(crate) fn tell(store: &Store, known: &Known, event: FeedbackEvent) -> Result<Delivery> {
    deliver(store, known, Request::Feedback { event: event.clone() }, Event::Feedback(event))
}

/// Answers a task that asked or gave up, and those that asked with it. A running loop has the answer when this returns
/// [`Delivery::Done`].
pub fn answer(store: &Store, known: &Known, task: &str, answer: &str) -> Result<Delivery> {
    let (card, cards) = (card_of(known, task)?, &known.state.board.cards);
    if !card.can_be_answered() {
        let hint = match text::some_of(cards.iter().filter(|it| it.feedback.question.is_some()).map(|it| &it.task.id)) {
            waiting if waiting.is_empty() => {
                format!("No task has. To tell it something: ralph steer --task {task} TEXT")
            }
            waiting => format!("These have: {waiting}."),
        };
        return Err(Error::new(format!("task {task} has asked nothing"), hint));
    }
    let answer = check_note(answer, "an answer")?;
    let shares_work = |other: &Card| card.saved_work().is_some() && other.saved_work() == card.saved_work();
    let asked_too = |other: &&Card| other.task.id == task || shares_work(other) && other.feedback.question.is_some();
    for task in cards.iter().filter(asked_too).map(|card| card.task.id.clone()) {
        tell(store, known, FeedbackEvent::Answered { task, answer: answer.clone() })?;
    }
    let (journal, is_answer) =
        (store.journal()?, |it: &Request| matches!(it, Request::Feedback { event: FeedbackEvent::Answered { .. } }));
    for _ in 0..if known.status == Status::Running { 100 } else { 1 } {
        if !journal.requests(&known.of)?.iter().any(|(_, request)| is_answer(request)) {
            return Ok(Delivery::Done);
        }
        thread::sleep(Duration::from_millis(50));
    }
    Ok(Delivery::Queued)
}

pub fn note_on_task(store: &Store, known: &Known, task: &str, note: &str) -> Result<Delivery> {
    let card = card_of(known, task)?;
    if card.has_landed() {
        let hint = format!("To have it done again: ralph redo {task} \"what was wrong\"");
        return Err(Error::new(format!("task {task} is done, so no attempt would read a note"), hint));
    }
    tell(store, known, FeedbackEvent::Noted { task: task.to_owned(), note: check_note(note, "a note")? })
}

/// The notes for all tasks, and then those for each. Those that a running loop has yet to take up count too.
pub fn notes(store: &Store, known: &Known) -> Result<Vec<Note>> {
    let mut state = known.state.clone();
    for (_, request) in store.journal()?.requests(&known.of)? {
        let event = match request {
            Request::Steer { note } => Event::NoteSteered { note },
            Request::Feedback { event } => Event::Feedback(event),
            _ => continue,
        };
        state.apply(&Entry::new(event, jiff::Timestamp::now()));
    }
    let mut notes = Vec::from_iter(state.board.notes.into_iter().map(|text| Note { task: None, text }));
    for Card { task, feedback, .. } in state.board.cards {
        notes.extend(feedback.notes.into_iter().map(|text| Note { task: Some(task.id.clone()), text }));
    }
    Ok(notes)
}

/// Removes the note with that place in [`notes`], from 1.
pub fn remove_note(store: &Store, known: &Known, number: usize) -> Result<(Note, Delivery)> {
    let missing = || Error::new(format!("there is no note {number}"), "`ralph steer --list` numbers the notes.");
    let note = notes(store, known)?.into_iter().nth(number.wrapping_sub(1)).ok_or_else(missing)?;
    let event = FeedbackEvent::NoteRemoved { task: note.task.clone(), note: note.text.clone() };
    Ok((note, tell(store, known, event)?))
}

/// Has a retry of a blocked task, or of all, start from what has landed. The saved work stays under its ref.
pub fn drop_saved_work(store: &Store, known: &Known, task: Option<&str>) -> Result<()> {
    let is_meant = |card: &&Card| {
        card.saved_work().is_some() && task.map_or(card.feedback.question.is_none(), |task| task == card.task.id)
    };
    let mut cards = known.state.board.cards.iter().filter(is_meant);
    cards.try_for_each(|card| tell(store, known, FeedbackEvent::WorkDropped { task: card.task.id.clone() }).map(drop))
}

/// Asks a running loop to merge its base in.
pub fn ask_to_sync(store: &Store, known: &Known) -> Result<Delivery> {
    tell(store, known, FeedbackEvent::SyncAsked)
}

/// The undos and the like that the loop has been asked for and has yet to do, each with its task's id.
pub fn pending(store: &Store, known: &Known) -> Result<Vec<(Action, String)>> {
    let (board, mut pending) = (&known.state.board, Vec::new());
    for (_, request) in store.journal()?.requests(&known.of)? {
        if let Request::Revise { key, action } = request {
            let card = board.cards.iter().find(|card| board.key(&card.task) == key);
            pending.extend(card.map(|card| (action, card.task.id.clone())));
        }
    }
    Ok(pending)
}
