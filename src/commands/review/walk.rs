//! Where the review is, and what each key does.

use super::page;
use crate::{
    output::Tone,
    screen::{Pager, distance, widgets},
    view::{self, task},
};
use ralph_engine::{Board, Card, NOTE_LIMIT, Result, loops::Known};
use ratatui::{
    Frame,
    crossterm::event::{Event, KeyCode, KeyEventKind, KeyModifiers},
    layout::{Margin, Rect},
    text::Line,
};

pub struct Walk {
    /// The tasks' keys, in the order that they had when the review began.
    keys: Vec<String>,
    at: usize,
    /// `None` until the task has been read.
    page: Option<Pager>,
    mode: Mode,
    /// What is being typed. It stays after a refusal, to be sent again with the tasks that were named.
    text: String,
    message: Option<view::Line>,
    /// What the commands that worked have said.
    done: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Reading,
    /// The text is for this command, with or without `--cascade`.
    Typing(&'static str, bool),
    Busy,
}

/// What a key asks for beyond the screen.
pub enum Request {
    Leave,
    /// The arguments of a `ralph` command.
    Command(Vec<String>),
}

impl Walk {
    /// Starts at the task whose key is `from`. It is `None` if no task has landed, asked or been blocked.
    pub fn new(known: &Known, from: Option<&str>) -> Option<Self> {
        let board = &known.state.board;
        let cards =
            task::weakest_first(board).into_iter().filter(|card| card.grade.is_some() || card.can_be_answered());
        let keys: Vec<String> = cards.map(|card| board.key(&card.task)).collect();
        let at = keys.iter().position(|key| Some(&**key) == from).unwrap_or(0);
        let (page, text, message, done) = Default::default();
        (!keys.is_empty()).then_some(Self { keys, at, page, mode: Mode::Reading, text, message, done })
    }

    /// `None` once the last task has been left.
    pub fn key(&self) -> Option<&str> {
        self.keys.get(self.at).map(String::as_str)
    }

    pub fn place(&self) -> String {
        format!("{} of {}", self.at + 1, self.keys.len())
    }

    pub fn said(&self) -> impl Iterator<Item = &String> {
        self.done.iter()
    }

    pub fn is_busy(&self) -> bool {
        self.mode == Mode::Busy
    }

    pub fn needs_page(&self) -> bool {
        self.page.is_none()
    }

    fn card<'a>(&self, known: &'a Known) -> Option<&'a Card> {
        let cards = &known.state.board.cards;
        let at = Board::keys(cards.iter().map(|card| &card.task)).iter().position(|key| Some(&**key) == self.key());
        cards.get(at?)
    }

    pub fn open(&mut self, known: &Known, diff: impl FnOnce(&Card) -> Result<String>) {
        self.page = Some(match self.card(known) {
            Some(card) => page::of(card, diff(card)),
            None => Pager::new("The task is no longer in the plan".to_owned(), Vec::new()),
        });
    }

    fn go_to(&mut self, at: usize) {
        (self.at, self.page) = (at, None);
        self.text.clear();
    }

    pub fn finish_command(&mut self, message: view::Line) {
        self.mode = Mode::Reading;
        if message.0 == Tone::Good {
            // The checks that ran come first, and the next step is said once, at the end of the review.
            let lines = message.1.lines().filter(|line| !line.starts_with(' ') && !line.starts_with("Next: "));
            let outcome = lines.collect::<Vec<_>>().join(" ");
            self.done.push(outcome.clone());
            self.message = Some((Tone::Good, outcome));
            self.go_to(self.at + 1);
        } else {
            self.message = Some(message);
        }
    }

    pub fn take(&mut self, event: &Event, known: &Known) -> Option<Request> {
        let key = match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => key,
            Event::Paste(text) if matches!(self.mode, Mode::Typing(..)) => return self.write(text),
            _ => return None,
        };
        if key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT) {
            return (key.code == KeyCode::Char('c')).then_some(Request::Leave);
        }
        match (self.mode, key.code) {
            (Mode::Typing(..), KeyCode::Esc) => self.mode = Mode::Reading,
            (Mode::Typing(..), KeyCode::Backspace) => drop(self.text.pop()),
            (Mode::Typing(..), KeyCode::Char(letter)) => return self.write(&letter.to_string()),
            (Mode::Typing(verb, cascade), KeyCode::Enter) => return self.command(verb, cascade, known),
            (Mode::Reading | Mode::Busy, KeyCode::Char('q')) => return Some(Request::Leave),
            (Mode::Reading, code) => return self.press(code, known),
            _ => {}
        }
        None
    }

    fn press(&mut self, code: KeyCode, known: &Known) -> Option<Request> {
        self.message = None;
        let asks = self.card(known).is_some_and(Card::can_be_answered);
        match code {
            KeyCode::Char('n') | KeyCode::Right => self.go_to(self.at + 1),
            KeyCode::Char('p') | KeyCode::Left => self.go_to(self.at.saturating_sub(1)),
            KeyCode::Char('a') if asks => self.mode = Mode::Typing("answer", false),
            KeyCode::Char('a') => return self.command("accept", false, known),
            KeyCode::Char(letter @ ('r' | 'R')) if !asks => self.mode = Mode::Typing("redo", letter == 'R'),
            KeyCode::Char(letter @ ('u' | 'U')) if !asks => return self.command("undo", letter == 'U', known),
            code => self.page.iter_mut().for_each(|page| page.scroll(distance(code, page.height()))),
        }
        None
    }

    fn write(&mut self, text: &str) -> Option<Request> {
        if self.text.len() + text.len() > NOTE_LIMIT {
            self.message = Some((
                Tone::Warning,
                format!("There is room for {NOTE_LIMIT} bytes. Put more in a file, and name it."),
            ));
        } else {
            self.text.extend(text.chars().map(|letter| if letter.is_control() { ' ' } else { letter }));
        }
        None
    }

    fn command(&mut self, verb: &str, cascade: bool, known: &Known) -> Option<Request> {
        let (id, text) =
            (self.card(known)?.task.id.clone(), matches!(self.mode, Mode::Typing(..)).then(|| self.text.clone()));
        (self.mode, self.message) = (Mode::Busy, Some((Tone::Faint, format!("ralph {verb} {id} …"))));
        let flags = [verb.to_owned(), format!("--name={}", known.of.name)]
            .into_iter()
            .chain(cascade.then(|| "--cascade".to_owned()));
        Some(Request::Command(flags.chain(["--".to_owned(), id]).chain(text).collect()))
    }

    pub fn draw(&mut self, frame: &mut Frame, known: &Known) {
        let area = frame.area().inner(Margin::new(1, 0));
        let footer = self.footer(known, area.width);
        let height = area.height.saturating_sub(footer.len() as u16 + 1);
        let cards = known.state.board.cards.iter();
        let accepted =
            widgets::span(Tone::Faint, format!("{} accepted", cards.filter(|it| it.feedback.accepted).count()));
        let title = widgets::span(Tone::Strong, format!("ralph review {}: {}", known.of.name, self.place()));
        widgets::put_apart(frame, Rect { height: area.height.min(1), ..area }, &title.into(), &accepted.into());
        self.page.iter_mut().for_each(|page| page.draw(frame, Rect { height, ..widgets::below(area, 1) }));
        widgets::below(area, height + 1).rows().zip(&footer).for_each(|(row, line)| widgets::put(frame, row, line));
    }

    fn footer(&self, known: &Known, width: u16) -> Vec<Line<'static>> {
        let message = self.message.iter().flat_map(|(tone, text)| text.lines().map(|line| widgets::span(*tone, line)));
        let mut lines: Vec<Line> = message.flat_map(|line| widgets::wrap(&line, width)).take(10).collect();
        let acts = match self.card(known).is_some_and(Card::can_be_answered) {
            true => vec![("a", "answer")],
            false => vec![("a", "accept"), ("r", "redo"), ("u", "undo"), ("R U", "with --cascade")],
        };
        let keys = match self.mode {
            Mode::Typing(verb, _) => {
                let prompt = if verb == "redo" { "What was wrong" } else { "Your answer" };
                let rows = widgets::wrap(&widgets::span(Tone::Warning, format!("{prompt}: {}█", self.text)), width);
                lines.extend_from_slice(&rows[rows.len().saturating_sub(3)..]);
                vec![("enter", "send"), ("esc", "cancel")]
            }
            Mode::Busy => vec![("q", "leave, and let it finish")],
            Mode::Reading => [acts, vec![("n p", "next, back"), ("q", "leave"), ("↑↓", "scroll")]].concat(),
        };
        lines.push(widgets::keys(keys));
        lines
    }
}
