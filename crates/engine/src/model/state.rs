//! A loop's state: a fold over its events, and nothing else.

use crate::{
    model::{
        Board, Ending, Entry, Event, KeptList, Limit, Settings, Start, delivery::DeliveryState, goal::Pursuit,
        hosted::Hosting, issues::IssuesState, jobs::Jobs, measure::Measures, reviews::Reviews,
    },
    text,
};
use jiff::Timestamp;
use ralph_agent::{Role, Usage};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, time::Duration};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct State {
    /// 0 until the start-up checks have passed once.
    pub runs: u32,
    /// The latest run's.
    pub start: Start,
    pub started_at: Timestamp,
    /// `None` while a run is under way, and after a crash.
    pub ending: Option<Ending>,
    pub spent: Spent,
    pub spent_this_run: Spent,
    pub spent_by_role: BTreeMap<Role, Spent>,
    /// Agents that may not be called before some time, and why.
    pub limited: BTreeMap<String, (Timestamp, String)>,
    /// Set while the run sleeps.
    pub waiting: Option<(Timestamp, String)>,
    pub board: Board,
    /// The field keeps the name that it was released with.
    pub opinions: Reviews,
    pub jobs: Jobs,
    pub hosting: Hosting,
    /// Empty unless the loop is a goal.
    pub goal: Pursuit,
    pub delivery: DeliveryState,
    pub issues: IssuesState,
    #[serde(default)]
    pub measures: Measures,
    #[serde(default)]
    pub kept: KeptList,
    /// It came from another clone, and has not run in this one yet.
    #[serde(default)]
    pub(crate) is_adopted: bool,
}

impl State {
    pub fn apply(&mut self, entry: &Entry) {
        self.waiting = None;
        match &entry.event {
            Event::LoopStarted(start) => {
                self.start = (**start).clone();
                if let (0, Some(hosted)) = (self.runs, &start.settings.hosted) {
                    (self.board.iteration, self.board.reflected_at) =
                        (hosted.earlier_iterations, hosted.earlier_iterations);
                }
                self.is_adopted &= self.runs == 0;
                self.runs += 1;
                self.started_at = entry.at;
                self.ending = None;
                self.spent_this_run = Spent::default();
                // The user may have changed accounts since, and one call finds out.
                self.limited.clear();
            }
            Event::LoopFinished { ending, .. } => self.ending = Some(ending.clone().with_limit_from_reason()),
            Event::LoopCarried(carried) => {
                (self.spent, self.is_adopted) = (carried.spent, self.is_adopted || self.runs == 0);
                self.ending = carried.ending.clone().or(self.ending.take());
                self.delivery.pull.clone_from(&carried.pull);
            }
            Event::CallFinished { role, usage, .. } => {
                self.spent.add(usage);
                self.spent_this_run.add(usage);
                self.spent_by_role.entry(*role).or_default().add(usage);
            }
            // A worker's account is not this machine's.
            Event::AgentLimited { agent, until, reason } if !self.jobs.is_remote(entry.job) => {
                self.limited.insert(agent.clone(), (*until, reason.clone()));
            }
            Event::WaitStarted { until, reason } => self.waiting = Some((*until, reason.clone())),
            _ => {}
        }
        self.jobs.apply(entry, &mut self.board);
        self.opinions.apply(&entry.event);
        self.hosting.apply(&entry.event);
        self.goal.apply(&entry.event);
        self.delivery.apply(&entry.event);
        self.issues.apply(&entry.event);
        self.measures.apply(&entry.event);
        self.kept.apply(entry);
    }

    pub fn is_goal(&self) -> bool {
        self.settings().goal.is_some()
    }

    /// How many tasks are done, and how many there are. A goal counts as one, and so does each of its parts.
    pub fn progress(&self) -> (usize, usize) {
        if self.is_goal() { self.goal.progress() } else { self.board.progress() }
    }

    /// The attempts so far, or a goal's rounds.
    pub fn iteration(&self) -> u32 {
        if self.is_goal() { self.goal.rounds() } else { self.board.iteration }
    }

    pub fn settings(&self) -> &Settings {
        &self.start.settings
    }

    pub fn elapsed(&self, now: Timestamp) -> Duration {
        now.duration_since(self.started_at).try_into().unwrap_or_default()
    }

    /// The budget that is used up, if one is. No call starts past it.
    pub fn over_budget(&self, now: Timestamp) -> Option<String> {
        self.budget_ending(now).map(|ending| ending.reason)
    }

    /// The same, as the end of the run.
    pub(crate) fn budget_ending(&self, now: Timestamp) -> Option<Ending> {
        let (limits, spent) = (&self.settings().limits, &self.spent_this_run);
        if let Some(cost) = limits.cost.filter(|&cost| spent.known_cost >= cost) {
            Some(Limit::MaxCost.reached(cost))
        } else if let Some(tokens) = limits.tokens.filter(|&tokens| spent.tokens >= tokens) {
            Some(Limit::MaxTokens.reached(tokens))
        } else {
            let time = limits.time.filter(|&time| self.elapsed(now) >= time)?;
            Some(Limit::MaxTime.reached(text::duration(time)))
        }
    }
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Spent {
    pub calls: u32,
    pub unpriced_calls: u32,
    pub tokens: u64,
    pub known_cost: f64,
}

impl Spent {
    fn add(&mut self, usage: &Usage) {
        self.calls += 1;
        self.tokens = self.tokens.saturating_add(usage.tokens());
        match usage.cost_usd {
            Some(cost) => self.known_cost += cost,
            None => self.unpriced_calls += 1,
        }
    }

    /// The whole cost, if every call had one.
    pub fn cost(&self) -> Option<f64> {
        (self.calls > 0 && self.unpriced_calls == 0).then_some(self.known_cost)
    }
}
