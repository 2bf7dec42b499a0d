//! Each task with what shows that it is done: its tests, attempts, gates, diffs and screenshots.

use super::{
    costs::Cost,
    diff::Differ,
    page::{excerpt, seconds},
};
use crate::{
    history::{AttemptHistory, History, Screenshot},
    host::Here,
    view::{self, evidence, gates},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use ralph_engine::{
    Card, Grade, Held, Repo, Result, State,
    event::GateResult,
    history::{self, ChangedFile, Span},
    loops::Known,
};
use ralph_plan::Status;
use serde_json::{Value, json};
use std::{cmp::Reverse, collections::HashMap, path::Path};

const TASKS_SHOWN: usize = 200;
/// Only the latest attempts of each task are shown.
const ATTEMPTS_SHOWN: usize = 5;
const SCREENSHOTS_SHOWN: usize = 6;
const TESTS_SHOWN: usize = 20;
const GATES_SHOWN: usize = 20;
const LONGEST_OUTPUT: usize = 7000;

/// The tasks, and what git has of their work.
pub struct Work<'a> {
    state: &'a State,
    /// In the plan's order, each with its position in the history.
    pub cards: Vec<(&'a Card, usize)>,
    /// Positions in `cards` of those that are shown in full, the most pressing first.
    shown: Vec<usize>,
    /// By the task's position in the history.
    changes: HashMap<usize, Vec<Change>>,
}

pub struct Change {
    /// A commit or a ref. Empty in a loop that only edits.
    name: String,
    landed: bool,
    files: Option<Vec<ChangedFile>>,
}

impl<'a> Work<'a> {
    pub fn read(here: &Here, known: &'a Known, history: &History) -> Result<Self> {
        let state = &known.state;
        let cards: Vec<_> =
            state.board.cards.iter().filter_map(|card| Some((card, history.tasks.position(&card.task.id)?))).collect();
        let mut order: Vec<usize> = (0..cards.len()).collect();
        order.sort_by_key(|&at| (cards[at].0.held.is_none(), Reverse(history.tasks[cards[at].1].iterations.last())));
        let (mut owners, mut spans) = (Vec::new(), Vec::new());
        for (card, task) in order.iter().map(|&at| cards[at]) {
            for (commit, span) in history.landings_of(card) {
                owners.push((task, format!("{commit:.8}"), true));
                spans.push(span);
            }
            if let Some(saved) = card.saved_work() {
                owners.push((task, saved.clone(), false));
                spans.push(Span::Commit { commit: saved.clone(), tree: saved.clone() });
            }
        }
        let mut changes = HashMap::<usize, Vec<Change>>::new();
        let found = history::changes(&Repo::or_stand_in(&here.dir, &here.env)?, &spans)?;
        // A commit that a person has rewritten is shown whole, with its tick and its log entry.
        let own =
            Vec::from_iter(known.of.plan.iter().flat_map(|plan| [plan.clone(), plan.with_file_name("activity.md")]));
        for ((task, name, landed), mut files) in owners.into_iter().zip(found) {
            files.iter_mut().for_each(|files| files.retain(|file| !own.contains(&file.path)));
            changes.entry(task).or_default().push(Change { name, landed, files });
        }
        let mut work = Self { state, cards, shown: Vec::new(), changes };
        order.sort_by_key(|&at| {
            work.cards[at].0.held.is_none() && work.changed_tests(work.cards[at].1).next().is_none()
        });
        order.truncate(TASKS_SHOWN);
        work.shown = order;
        Ok(work)
    }

    /// The files that a task's landed work changed the tests in, and how.
    pub fn changed_tests(&self, task: usize) -> impl Iterator<Item = (&Path, &'static str)> {
        let landed = self.changes.get(&task).into_iter().flatten().filter(|change| change.landed);
        landed.flat_map(|change| change.files.iter().flatten()).filter_map(|file| Some((&*file.path, file.concern?)))
    }

    /// Whether git has lost some of a task's landed work, so that nothing can be said of its tests.
    pub fn is_lost(&self, task: usize) -> bool {
        self.changes.get(&task).into_iter().flatten().any(|change| change.landed && change.files.is_none())
    }

    /// How many changed files there was no room to read.
    pub fn unread(&self) -> usize {
        let files = self.changes.values().flatten().flat_map(|change| change.files.iter().flatten());
        files.filter(|file| file.texts == Err(history::NO_ROOM)).count()
    }

    pub fn is_shown(&self, task: usize) -> bool {
        self.shown.iter().any(|&at| self.cards[at].1 == task)
    }

    pub fn show(&self, history: &History) -> Value {
        let (mut differ, mut pictures) = (Differ::new(), Pictures::new());
        let mut shown: Vec<_> =
            self.shown.iter().map(|&at| (at, self.task(at, history, &mut differ, &mut pictures))).collect();
        let weakest = view::task::weakest_first(&self.state.board).into_iter().map(|card| &card.task.id);
        let turns: HashMap<&String, usize> = weakest.zip(0..).collect();
        shown.sort_by_key(|(at, _)| turns.get(&self.cards[*at].0.task.id));
        json!({"more": self.cards.len() - shown.len(), "shown": shown.into_iter().map(|(_, task)| task).collect::<Vec<_>>()})
    }

    fn task(&self, at: usize, history: &History, differ: &mut Differ, pictures: &mut Pictures) -> Value {
        let (card, position) = self.cards[at];
        let task = &history.tasks[position];
        let (tone, standing) = match (&card.held, card.grade, card.task.status) {
            _ if card.feedback.question.is_some() => ("warn", "Asks"),
            _ if card.feedback.undone => ("plain", "Undone"),
            (Some(Held::Blocked { .. }), ..) => ("bad", "Blocked"),
            (Some(Held::NeedsPerson(_)), ..) => ("warn", "To verify"),
            (_, Some(Grade::Checked), _) => ("good", "checked"),
            (_, Some(Grade::Tested), _) => ("good", "tested"),
            (_, Some(Grade::Judged), _) => ("warn", "judged"),
            (_, Some(Grade::Unjudged), _) => ("warn", "unjudged"),
            (_, _, Status::Done) => ("plain", "Ticked"),
            (_, _, Status::Skipped) => ("plain", "Skipped"),
            (_, _, Status::Open) => ("plain", "Open"),
        };
        let earlier = task.iterations.len().saturating_sub(ATTEMPTS_SHOWN);
        let tries = task.iterations[earlier..].iter().filter_map(|&iteration| history.attempts.get(iteration));
        let all_changes = self.changes.get(&position).map_or(&[][..], Vec::as_slice);
        let changes = all_changes.iter().enumerate().map(|(at, Change { name, landed, files })| {
            // The findings are about the work that landed last.
            let findings = card.evidence.as_ref().filter(|_| *landed && at + 1 == all_changes.len());
            let untested = findings.map_or(&[][..], |findings| &findings.untested);
            json!({"name": name, "landed": landed, "diff": files.as_ref().map(|files| differ.files(files, untested))})
        });
        let findings =
            evidence::sections(card.evidence.as_deref(), card.unchanged).into_iter().map(|(_, label, items)| {
                let shown: Vec<_> = items.iter().take(TESTS_SHOWN).map(|item| excerpt(item, 300)).collect();
                json!({"label": label, "more": items.len() - shown.len(), "shown": shown})
            });
        json!({
            "anchor": position,
            "id": excerpt(&card.task.id, 80),
            "title": excerpt(&card.task.title, 300),
            "description": excerpt(&card.task.description, 2000),
            "tone": tone,
            "standing": standing,
            "landed": card.has_landed(),
            "accepted": card.feedback.accepted,
            "commit": card.commit.as_ref().map(|commit| format!("{commit:.8}")),
            "account": card.account,
            "commands": view::task::commands(card, self.state),
            "dollars": Cost(task.spent).dollars(),
            "findings": findings.collect::<Vec<_>>(),
            "earlier": earlier,
            "attempts": tries.map(|it| attempt(it, position)).collect::<Vec<_>>(),
            "changes": changes.collect::<Vec<_>>(),
            "screenshots": pictures.show(&task.screenshots),
        })
    }
}

fn attempt(it: &AttemptHistory, task: usize) -> Value {
    let failure = it.failures.iter().find(|(of, _)| *of == task).map(|(_, failure)| failure);
    let (tone, outcome) = match (failure, &it.misfire) {
        _ if it.landed.contains(&task) => ("good", "landed"),
        (Some(failure), _) => ("bad", &*failure.summary),
        (None, Some(message)) => ("bad", &**message),
        _ if it.passed_over => ("plain", "its work was not taken"),
        _ => ("plain", "not finished"),
    };
    let earlier = it.gates.len().saturating_sub(GATES_SHOWN);
    // The output of a gate that failed is the failure's detail, and is not shown twice.
    let detail = failure.filter(|_| it.gates.iter().all(|gate| gate.passed));
    json!({
        "number": it.attempt.number,
        "agent": excerpt(&it.attempt.agent, 80),
        "job": it.job,
        "tone": tone,
        "outcome": excerpt(outcome, 500),
        "detail": detail.map(|failure| excerpt(&failure.detail, LONGEST_OUTPUT)),
        "dollars": Cost(it.spent).dollars(),
        "earlier": earlier,
        "gates": it.gates[earlier..].iter().map(gate).collect::<Vec<_>>(),
    })
}

fn gate(result: &GateResult) -> Value {
    let criteria = result.verdict.iter().flat_map(|verdict| &verdict.criteria).take(GATES_SHOWN);
    let criteria = criteria.map(|it| json!([it.status, excerpt(&it.criterion, 300), excerpt(&it.evidence, 500)]));
    json!({
        "kind": gates::title(result.gate),
        "name": excerpt(&result.name, 300),
        "passed": result.passed,
        "time": seconds(result.seconds),
        "output": excerpt(&result.output, LONGEST_OUTPUT),
        "criteria": criteria.collect::<Vec<_>>(),
    })
}

/// Puts screenshots into the page, up to a size for all of them together.
pub struct Pictures {
    room: u64,
}

impl Pictures {
    pub fn new() -> Self {
        Self { room: 8 << 20 }
    }

    pub fn show(&mut self, all: &[Screenshot]) -> Value {
        let latest = all.iter().rev().take(SCREENSHOTS_SHOWN);
        let mut shown: Vec<_> = latest.filter_map(|it| Some(json!([it.caption, self.encode(&it.file)?]))).collect();
        shown.reverse();
        json!({"more": all.len() - shown.len(), "shown": shown})
    }

    fn encode(&mut self, file: &Path) -> Option<String> {
        let size = file.symlink_metadata().ok().filter(|found| found.is_file())?.len();
        self.room = self.room.checked_sub(size)?;
        let bytes = std::fs::read(file).ok().filter(|bytes| bytes.starts_with(b"\x89PNG"))?;
        Some(BASE64_STANDARD.encode(bytes))
    }
}
