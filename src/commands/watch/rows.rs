//! The list on the dashboard: a plan's tasks by state, or a goal's candidates.

use ralph_engine::{Card, Grade, Held, State, goal::Candidate, text};
use ralph_plan::Status;

/// In the order of the list: what moves, what needs a person, what is to come, what is over.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Working,
    Landing,
    Asks,
    Blocked,
    Verify,
    Open,
    Done,
    Refused,
    Skipped,
}

#[derive(Clone, Copy)]
pub enum Subject<'a> {
    Task(&'a Card),
    Candidate(&'a Candidate),
}

#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub stage: Stage,
    pub subject: Subject<'a>,
}

pub fn of(state: &State, running: bool) -> Vec<Row<'_>> {
    let tasks = state.board.cards.iter().map(|card| (task_stage(card, state, running), Subject::Task(card)));
    let candidates =
        state.goal.candidates.iter().rev().map(|it| (candidate_stage(it, running), Subject::Candidate(it)));
    let mut rows: Vec<Row> = tasks.chain(candidates).map(|(stage, subject)| Row { stage, subject }).collect();
    rows.sort_by_key(|row| row.stage);
    rows
}

/// The ids and titles of some tasks. They are not shortened here, since half of a secret could not be masked later.
pub fn label(state: &State, ids: &[String]) -> String {
    let label = |id: &String| format!("{id}: {}", state.board.card(id).map_or("", |card| &card.task.title));
    ids.iter().map(label).collect::<Vec<_>>().join(", ")
}

fn task_stage(card: &Card, state: &State, running: bool) -> Stage {
    let id = &card.task.id;
    match (card.task.status, &card.held) {
        (Status::Done, _) => Stage::Done,
        (Status::Skipped, _) => Stage::Skipped,
        _ if card.feedback.question.is_some() => Stage::Asks,
        (_, Some(Held::Blocked { .. })) => Stage::Blocked,
        (_, Some(Held::NeedsPerson(_))) => Stage::Verify,
        _ if !running => Stage::Open,
        _ if state.jobs.queue.iter().any(|queued| queued.attempt.tasks.contains(id)) => Stage::Landing,
        _ if state.jobs.holds(id) || state.board.in_hand.contains(id) => Stage::Working,
        _ => Stage::Open,
    }
}

fn candidate_stage(candidate: &Candidate, running: bool) -> Stage {
    let failed = candidate.checked.as_ref().is_some_and(|checked| checked.failed.is_some());
    match candidate {
        _ if candidate.passes() => Stage::Done,
        _ if failed || candidate.lost.is_some() || candidate.judged => Stage::Refused,
        _ if running => Stage::Working,
        _ => Stage::Open,
    }
}

impl Stage {
    /// Each has a shape of its own, so that none is told by its colour alone.
    pub fn mark_and_word(self) -> (&'static str, &'static str) {
        match self {
            Self::Working => ("●", "working"),
            Self::Landing => ("◆", "landing"),
            Self::Asks => ("!", "asks"),
            Self::Blocked => ("✗", "blocked"),
            Self::Verify => ("?", "to verify"),
            Self::Open => ("○", "open"),
            Self::Done => ("✓", "done"),
            Self::Refused => ("✗", "refused"),
            Self::Skipped => ("-", "skipped"),
        }
    }
}

impl Row<'_> {
    pub fn id(&self) -> String {
        match self.subject {
            Subject::Task(card) => card.task.id.clone(),
            Subject::Candidate(candidate) => candidate.id.to_string(),
        }
    }

    pub fn title(&self) -> String {
        match self.subject {
            Subject::Task(card) => card.task.title.clone(),
            Subject::Candidate(Candidate { lost: Some(reason), .. }) => format!("no result: {reason}"),
            Subject::Candidate(candidate) if matches!(self.stage, Stage::Done | Stage::Refused) => candidate.reason(),
            Subject::Candidate(Candidate { text: None, .. }) => "not written yet".to_owned(),
            Subject::Candidate(_) => "not judged yet".to_owned(),
        }
    }

    /// What goes at the end of its row.
    pub fn aside(&self) -> String {
        let card = match self.subject {
            Subject::Task(card) => card,
            Subject::Candidate(it) => return it.score().map(|score| format!("score {score:.0}")).unwrap_or_default(),
        };
        match (self.stage, &card.commit) {
            (Stage::Done, _) if card.unproven => "unproven".to_owned(),
            (Stage::Done, commit) => {
                let commit = commit.iter().map(|commit| format!("{commit:.8}"));
                card.grade.iter().map(Grade::to_string).chain(commit).collect::<Vec<_>>().join(" ")
            }
            (Stage::Working, _) if card.attempts > 1 => format!("attempt {}", card.attempts),
            (Stage::Open, _) if card.failures > 0 => text::count(card.failures, "failure"),
            (Stage::Open | Stage::Working, _) => String::new(),
            (stage, _) => stage.mark_and_word().1.to_owned(),
        }
    }
}
