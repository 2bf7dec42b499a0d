//! A loop's tasks, counted by where each stands and by grade.

use super::{Board, Card, Grade, Held};
use ralph_plan::Status;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// Where a task stands, for a person.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stage {
    Done,
    /// It has landed, and a person must verify it.
    NeedsPerson,
    /// It waits for an answer.
    Waiting,
    Blocked,
    Open,
    Skipped,
}

/// Each map has every key, so that a script need not test for one.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Tally {
    /// The plan's own tasks, without repairs.
    pub tasks: BTreeMap<Stage, usize>,
    pub grades: BTreeMap<Grade, usize>,
}

impl Stage {
    pub fn of(card: &Card) -> Self {
        match (card.task.status, &card.held) {
            (Status::Done, _) => Self::Done,
            (Status::Skipped, _) => Self::Skipped,
            (_, Some(Held::NeedsPerson(_))) => Self::NeedsPerson,
            _ if card.feedback.question.is_some() => Self::Waiting,
            (_, Some(Held::Blocked { .. })) => Self::Blocked,
            (_, None) => Self::Open,
        }
    }
}

impl Tally {
    pub fn of(board: &Board) -> Self {
        let stages = [Stage::Done, Stage::NeedsPerson, Stage::Waiting, Stage::Blocked, Stage::Open, Stage::Skipped];
        let mut tally =
            Self { tasks: stages.map(|it| (it, 0)).into(), grades: Grade::BEST_FIRST.map(|it| (it, 0)).into() };
        for card in board.cards.iter().filter(|card| !card.repair) {
            *tally.tasks.entry(Stage::of(card)).or_default() += 1;
        }
        board.grades().for_each(|grade| *tally.grades.entry(grade).or_default() += 1);
        tally
    }
}
