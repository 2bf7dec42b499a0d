//! Which events are worth a notice, and what it says.

use crate::{history::Activity, output, view};
use jiff::{SignedDuration, Timestamp};
use ralph_engine::{
    Ending, Entry, Event, Outcome, Stage, State,
    feedback::{FeedbackEvent, Question},
    text,
};
use serde::Serialize;

/// Waits are worth a notice once they add up to this, counted from the last call that succeeded.
const LONG_WAIT: SignedDuration = SignedDuration::from_mins(1);
const MOST_IN_AN_HOUR: usize = 3;
/// Five such lines fit in a message of ntfy's, which takes 4096 bytes.
const LONGEST_LINE: usize = 700;

/// Webhooks and commands get this as JSON: add to it, and never rename.
#[derive(Clone, Serialize)]
pub struct Notice {
    pub event: &'static str,
    #[serde(rename = "loop")]
    pub name: String,
    pub title: String,
    pub message: String,
    pub at: Timestamp,
    pub done: usize,
    pub total: usize,
    pub cost_usd: Option<f64>,
    pub outcome: Option<Outcome>,
    pub exit_code: Option<u8>,
    pub task: Option<String>,
    pub until: Option<Timestamp>,
}

impl Notice {
    fn new(event: &'static str, headline: &str, lines: &[String], at: Timestamp, state: &State) -> Self {
        let name = output::one_line(&state.start.name, 100);
        let lines: Vec<_> =
            lines.iter().map(|text| output::one_line(text, LONGEST_LINE)).filter(|text| !text.is_empty()).collect();
        let (done, total) = state.progress();
        Self {
            event,
            title: format!("ralph: {name} {headline}"),
            name,
            message: lines.join("\n"),
            at,
            done,
            total,
            cost_usd: state.spent.cost(),
            outcome: None,
            exit_code: None,
            task: None,
            until: None,
        }
    }

    pub fn needs_person(&self) -> bool {
        self.task.is_some() || matches!(self.exit_code, Some(1..=3))
    }

    pub fn json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

/// Follows one run's events, and keeps a storm of them down to a few notices.
#[derive(Default)]
pub struct Throttle {
    blocks: HourlyLimit,
    questions: HourlyLimit,
    waits: HourlyLimit,
    activity: Activity,
    /// The start of the latest series of waits that had a notice. Each series gets only one.
    told_of: Option<Timestamp>,
}

impl Throttle {
    pub fn notice(&mut self, entry: &Entry, state: &State) -> Option<Notice> {
        self.activity.apply(entry);
        match &entry.event {
            Event::LoopFinished { ending, .. } => ended(ending, entry.at, state),
            Event::TaskBlocked { task, reason, .. } => {
                self.blocks.take(entry.at).then(|| blocked(task, reason, entry.at, state))
            }
            Event::Feedback(FeedbackEvent::Asked { task, question, .. }) => {
                self.questions.take(entry.at).then(|| asked(task, question, entry.at, state))
            }
            Event::WaitStarted { until, reason } => {
                let since = self.activity.waiting_since?;
                if self.told_of == Some(since) || until.duration_since(since) < LONG_WAIT || !self.waits.take(entry.at)
                {
                    return None;
                }
                self.told_of = Some(since);
                Some(waiting(*until, reason, entry.at, state))
            }
            _ => None,
        }
    }
}

/// When the notices of one kind went out in the last hour.
#[derive(Default)]
struct HourlyLimit(Vec<Timestamp>);

impl HourlyLimit {
    fn take(&mut self, now: Timestamp) -> bool {
        self.0.retain(|&sent| now.duration_since(sent) < SignedDuration::from_hours(1));
        let is_left = self.0.len() < MOST_IN_AN_HOUR;
        self.0.extend(is_left.then_some(now));
        is_left
    }
}

fn ended(ending: &Ending, at: Timestamp, state: &State) -> Option<Notice> {
    let (event, headline) = match ending.outcome {
        // The user who pressed Ctrl-C needs no notice of it.
        Outcome::Interrupted => return None,
        // Only a turn has ended, and the loop waits for its host.
        Outcome::Paused | Outcome::Terminated if state.settings().hosted.is_some() => return None,
        Outcome::Completed => ("finished", "is complete"),
        Outcome::Blocked => ("finished", "ended with blocked tasks"),
        Outcome::Stalled => ("finished", "stalled"),
        Outcome::NeedsPerson => ("finished", "needs a person"),
        Outcome::NotAchieved => ("finished", "was not achieved"),
        Outcome::NotFeasible => ("finished", "is not feasible"),
        Outcome::LimitReached => ("finished", "reached a limit"),
        Outcome::Paused => ("finished", "was stopped"),
        Outcome::Terminated => ("finished", "was terminated"),
        Outcome::CannotRun => ("failed", "failed"),
    };
    let listed = |label: &str, stage| {
        let cards = state.board.cards.iter().filter(|card| Stage::of(card) == stage);
        Some(text::some_of(cards.map(|card| output::clean(&card.task.id))))
            .filter(|ids| !ids.is_empty())
            .map(|ids| format!("{label}: {ids}"))
    };
    let held = [listed("Blocked", Stage::Blocked), listed("Waiting for an answer", Stage::Waiting)];
    let held = held.into_iter().flatten().collect::<Vec<_>>().join(". ");
    let lines = [ending.reason.clone(), ending.hint.clone(), held, standing(at, state)];
    Some(Notice {
        outcome: Some(ending.outcome),
        exit_code: Some(ending.outcome.exit_code()),
        ..Notice::new(event, headline, &lines, at, state)
    })
}

fn blocked(task: &str, reason: &str, at: Timestamp, state: &State) -> Notice {
    let title = state.board.card(task).map_or("", |card| &card.task.title);
    let retry = format!("To try again: ralph retry {} {}", output::quoted(&state.start.name), output::quoted(task));
    let lines = [title.to_owned(), reason.to_owned(), retry, standing(at, state)];
    let task = output::one_line(task, 100);
    let notice = Notice::new("blocked", &format!("blocked {task}"), &lines, at, state);
    Notice { task: Some(task), ..notice }
}

fn asked(task: &str, question: &Question, at: Timestamp, state: &State) -> Notice {
    let title = state.board.card(task).map_or("", |card| &card.task.title);
    // The options are at the end of what the worker said.
    let options = output::one_line(&question.options().collect::<Vec<_>>().join(" "), usize::MAX);
    let options = options[options.ceil_char_boundary(options.len().saturating_sub(LONGEST_LINE))..].to_owned();
    let answer = format!("To answer: {}", view::task::on_task("answer", task, "your answer", state));
    let lines = [title.to_owned(), options, question.question.clone(), answer, standing(at, state)];
    let task = output::one_line(task, 100);
    let notice = Notice::new("question", &format!("asks about {task}"), &lines, at, state);
    Notice { task: Some(task), ..notice }
}

fn waiting(until: Timestamp, reason: &str, at: Timestamp, state: &State) -> Notice {
    let left = text::duration(view::lines::between(at, until));
    let lines = [reason.to_owned(), format!("It tries again by itself in {left}."), standing(at, state)];
    Notice { until: Some(until), ..Notice::new("waiting", "is waiting", &lines, at, state) }
}

/// Such as `3 of 5 tasks done, 2h 5m, $4.20`.
fn standing(at: Timestamp, state: &State) -> String {
    let (done, total) = state.progress();
    let progress = match state.is_goal() {
        true => text::count(state.iteration(), "round"),
        false => format!("{done} of {} done", text::count(total, "task")),
    };
    let cost = state.spent.cost().map(|cost| format!(", ${cost:.2}")).unwrap_or_default();
    format!("{progress}, {}{cost}", text::duration(state.elapsed(at)))
}
