//! The loops in a store, and where each stands.

use super::{Journal, Loop, Store};
use crate::{
    Error, Result,
    model::{Ending, Outcome, State},
    policy, text,
};
use serde::Serialize;
use std::{collections::BTreeSet, fmt};

/// A loop and where it stands.
pub struct Known {
    pub of: Loop,
    pub state: State,
    /// That of the last event in `state`.
    pub position: i64,
    pub status: Status,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Running,
    Paused,
    Interrupted,
    Blocked,
    Completed,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl Known {
    /// Whether it has attempts on other machines that no run follows.
    pub fn has_strays(&self) -> bool {
        self.status != Status::Running && self.state.jobs.flights.values().any(crate::model::jobs::Flight::is_remote)
    }

    /// `None` if it has not started. Whether it is `running` has to be found out first: then a run that ends in between
    /// is not taken for a crash.
    pub(super) fn read(journal: &Journal, of: Loop, running: bool) -> Result<Option<Self>> {
        let (state, position) = journal.replay_to_end(&of)?;
        Ok((state.runs > 0).then(|| Self::new(of, state, position, running)))
    }

    fn new(of: Loop, mut state: State, position: i64, running: bool) -> Self {
        state.ending = revised_ending(&state).or(state.ending.take());
        let board = &state.board;
        let has_work = || policy::has_work(board);
        let status = match state.ending.as_ref().map(|ending| ending.outcome) {
            _ if running => Status::Running,
            None | Some(Outcome::Interrupted | Outcome::Terminated) => Status::Interrupted,
            Some(Outcome::Completed | Outcome::Blocked | Outcome::NeedsPerson) if has_work() => Status::Paused,
            Some(Outcome::Completed) => Status::Completed,
            Some(outcome) if outcome.exit_code() == 1 => Status::Blocked,
            Some(_) => Status::Paused,
        };
        Self { of, state, position, status }
    }

    /// Whether the loop is hosted and has work for its host.
    pub fn awaits_host(&self) -> bool {
        let (state, hosting) = (&self.state, &self.state.hosting);
        let spent = state.ending.as_ref().is_some_and(|ending| ending.outcome == Outcome::LimitReached);
        let over = matches!(self.status, Status::Completed | Status::Blocked) || spent || self.of.archived;
        state.settings().hosted.is_some() && !over && !hosting.paused && hosting.bypassed.is_none()
    }

    /// Why the loop is in its status, in a line.
    pub fn reason(&self) -> String {
        let (state, board) = (&self.state, &self.state.board);
        if let Some(reason) = &state.hosting.bypassed {
            return format!("its conditions were bypassed: {}", text::one_line(reason, 400));
        }
        match (self.status, &state.ending, &state.waiting) {
            (Status::Paused, ..) if state.hosting.paused => "paused by the user".to_owned(),
            (Status::Running, _, Some((until, reason))) => format!("waiting until {until:.0}: {reason}"),
            (Status::Running, ..) if state.jobs.attempts().next().is_some() => {
                let tasks: BTreeSet<_> = state.jobs.attempts().flat_map(|attempt| &attempt.tasks).collect();
                format!("working on tasks {}", text::some_of(tasks))
            }
            (Status::Running, ..) if board.in_hand.is_empty() => "working".to_owned(),
            (Status::Running, ..) => format!("working on task {}", board.in_hand.join(", ")),
            (_, None, _) => "the run was killed or crashed".to_owned(),
            (Status::Paused, Some(ending), _) if ending.outcome.exit_code() <= 1 => {
                match text::some_of(policy::ready(board).iter().map(|card| &card.task.id)) {
                    open if open.is_empty() && board.sync_is_due => "the base is to be merged in".to_owned(),
                    open => format!("there are open tasks again: {open}"),
                }
            }
            (_, Some(ending), _) => text::one_line(&ending.reason, 500),
        }
    }
}

/// How a run that had nothing left to try would end now that a person has changed where its tasks stand.
fn revised_ending(state: &State) -> Option<Ending> {
    let (old, board) = (state.ending.as_ref()?.outcome, &state.board);
    let is_settled =
        matches!(old, Outcome::Completed | Outcome::Blocked | Outcome::NeedsPerson) && !state.delivery.held;
    if !(is_settled && board.run.is_revised && !policy::has_work(board)) || state.settings().hosted.is_some() {
        return None;
    }
    let settings = state.settings();
    let last_checks = [&settings.final_checks, &settings.evidence.hidden_checks, &settings.acceptance];
    let has_last_checks = last_checks.iter().any(|checks| !checks.is_empty());
    let was_swept = board.run.ended_with_all_landed && !(board.run.has_changed_since && has_last_checks);
    let ending = policy::verdict(state);
    Some(match ending.outcome {
        Outcome::Completed if settings.metric().is_some() && board.run.has_changed_since => {
            Ending::new(Outcome::Paused, "the number is to be measured again")
        }
        Outcome::Completed if !was_swept => Ending::new(Outcome::Paused, "only the last checks are left to run"),
        _ => ending,
    })
}

/// Every loop that has started, archived ones too, oldest first.
pub fn list(store: &Store) -> Result<Vec<Known>> {
    let Some(journal) = store.existing_journal()? else { return Ok(Vec::new()) };
    let mut loops = Vec::new();
    for of in journal.loops()? {
        let running = store.is_running(&of);
        loops.extend(Known::read(&journal, of, running)?);
    }
    Ok(loops)
}

/// The loop of that name or, with no name, the only one that `fits`, or else the only one there is.
pub fn pick(store: &Store, name: Option<&str>, fits: impl Fn(&Known) -> bool) -> Result<Known> {
    let mut loops = list(store)?;
    let names = text::some_of(loops.iter().filter(|known| !known.of.archived).map(|known| &known.of.name));
    if let Some(name) = name {
        let named = loops.into_iter().filter(|known| known.of.name == name).max_by_key(|known| !known.of.archived);
        let hint =
            if names.is_empty() { "There are no loops here.".to_owned() } else { format!("The loops here: {names}.") };
        return named.ok_or_else(|| Error::new(format!("there is no loop called {name}"), hint));
    }
    loops.retain(|known| !known.of.archived);
    if loops.iter().any(&fits) {
        loops.retain(fits);
    }
    match loops.pop() {
        Some(only) if loops.is_empty() => Ok(only),
        Some(_) => Err(Error::new("more than one loop fits", format!("Name one of them: {names}."))),
        None => Err(Error::new("there is no loop here", "Start one with `ralph run` or `ralph start`.")),
    }
}
