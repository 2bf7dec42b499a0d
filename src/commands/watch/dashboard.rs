//! What is on the screen, and what each key does to it.

use super::{
    logs::Logs,
    page,
    rows::{self, Row, Stage, Subject},
};
use crate::{
    history::History,
    output::Tone,
    screen::{Pager, distance},
    view,
};
use ralph_engine::{
    Entry, NOTE_LIMIT,
    loops::{Known, Status},
};
use ratatui::crossterm::event::{Event, KeyCode, KeyEventKind, KeyModifiers};

pub struct Dashboard {
    pub known: Known,
    /// It reaches back only a little before the dashboard was opened.
    pub history: History,
    pub logs: Logs,
    pub colour: bool,
    pub mode: Mode,
    /// The answer to the last key.
    pub message: Option<view::Line>,
    /// The id of the selected row, which stays selected when the list is reordered. `None` selects the first row.
    selected: Option<String>,
}

pub enum Mode {
    Board,
    /// A note is being typed.
    Note(String),
    Page(Pager),
}

/// What a key asks for beyond the screen.
#[derive(Debug, PartialEq)]
pub enum Action {
    Leave,
    /// The arguments of a `ralph` command.
    Command(Vec<String>),
    Diff {
        title: String,
        revisions: Vec<String>,
    },
}

impl Dashboard {
    pub fn new(known: Known, colour: bool) -> Self {
        let (history, logs) = Default::default();
        Self { known, history, logs, colour, mode: Mode::Board, message: None, selected: None }
    }

    /// Adds an event that the loop's state already includes.
    pub fn remember(&mut self, entry: Entry) {
        self.history.apply(&entry);
        self.logs.add(entry, &self.known.state);
    }

    pub fn is_running(&self) -> bool {
        self.known.status == Status::Running
    }

    /// Whether the screen changes with the time alone.
    pub fn has_clocks(&self) -> bool {
        self.is_running() || self.known.awaits_host()
    }

    /// The list, and the place of the selected row in it.
    pub fn rows(&self) -> (Vec<Row<'_>>, usize) {
        let rows = rows::of(&self.known.state, self.is_running());
        let place = self.selected.as_ref().and_then(|id| rows.iter().position(|row| row.id() == *id));
        (rows, place.unwrap_or(0))
    }

    pub fn open(&mut self, page: Pager) {
        self.mode = Mode::Page(page);
    }

    pub fn take(&mut self, event: &Event) -> Option<Action> {
        let key = match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => key,
            Event::Paste(text) => return self.write(text),
            _ => return None,
        };
        if key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT) {
            return (key.code == KeyCode::Char('c')).then_some(Action::Leave);
        }
        self.message = None;
        match (&mut self.mode, key.code) {
            (Mode::Board, code) => return self.press(code),
            (_, KeyCode::Esc) | (Mode::Page(_), KeyCode::Char('q') | KeyCode::Enter) => self.mode = Mode::Board,
            (Mode::Page(page), code) => page.scroll(distance(code, page.height())),
            (Mode::Note(_), KeyCode::Char(letter)) => return self.write(&letter.to_string()),
            (Mode::Note(note), KeyCode::Backspace) => drop(note.pop()),
            (Mode::Note(note), KeyCode::Enter) => {
                let note = std::mem::take(note);
                self.mode = Mode::Board;
                return if note.trim().is_empty() { None } else { self.command("steer", Some(note)) };
            }
            (Mode::Note(_), _) => {}
        }
        None
    }

    fn write(&mut self, text: &str) -> Option<Action> {
        let Mode::Note(note) = &mut self.mode else { return None };
        if note.len() + text.len() > NOTE_LIMIT {
            return self.say(format!("A note takes at most {NOTE_LIMIT} bytes. Put more than that in prompt.md."));
        }
        note.extend(text.chars().map(|letter| if letter.is_control() { ' ' } else { letter }));
        None
    }

    fn press(&mut self, code: KeyCode) -> Option<Action> {
        let (rows, place) = self.rows();
        match (code, rows.get(place)) {
            (KeyCode::Char('q'), _) => return Some(Action::Leave),
            (KeyCode::Char('p'), _) => return self.command("stop", None),
            (KeyCode::Char('r'), _) if self.is_running() => return self.say("The loop is running."),
            (KeyCode::Char('r'), _) => return self.command("resume", None),
            (KeyCode::Char('s'), _) => self.mode = Mode::Note(String::new()),
            (KeyCode::Char('t'), Some(row)) if row.stage == Stage::Blocked => {
                return self.command("retry", Some(row.id()));
            }
            (KeyCode::Char('t'), _) => return self.say("Only a blocked task can be retried. Select one first."),
            (KeyCode::Char('d'), Some(row)) => {
                let (id, state) = (row.id(), &self.known.state);
                let page = match row.subject {
                    Subject::Candidate(candidate) => page::revision(candidate, state),
                    Subject::Task(card) => match page::work(card, state) {
                        Some((what, revisions)) => {
                            return Some(Action::Diff { title: format!("{what} of {id}"), revisions });
                        }
                        None => None,
                    },
                };
                match page {
                    Some(page) => self.open(page),
                    None => return self.say(format!("No work is recorded for {id}.")),
                }
            }
            (KeyCode::Enter | KeyCode::Char('f'), Some(row)) => self.open(page::details(row)),
            (code, Some(_)) if distance(code, 10) != 0 => {
                let place = place.saturating_add_signed(distance(code, 10)).min(rows.len() - 1);
                self.selected = Some(rows[place].id());
            }
            _ => {}
        }
        None
    }

    fn say(&mut self, text: impl Into<String>) -> Option<Action> {
        self.message = Some((Tone::Warning, text.into()));
        None
    }

    fn command(&mut self, verb: &str, text: Option<String>) -> Option<Action> {
        // Commands go by name, and another loop may have taken the name of an archived one.
        if self.known.of.archived {
            return self.say("The loop is archived, and can only be looked at.");
        }
        self.message = Some((Tone::Faint, format!("ralph {verb} …")));
        let words = [verb, "--", &self.known.of.name].map(str::to_owned);
        Some(Action::Command(words.into_iter().chain(text).collect()))
    }
}
