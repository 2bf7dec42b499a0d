//! What a loop and a worker write to each other through the git remote.

use crate::{
    model::{Attempt, Ending, Event, State, jobs::Yield},
    source::Project,
    workspace::Tip,
};
use ralph_agent::Rules;
use serde::{Deserialize, Serialize};

/// The folders of a job that go back with its work.
pub(crate) const ATTACHMENTS: [&str; 3] = ["transcripts", "screenshots", "put-back"];

/// All that a job reads from its loop. The commit's parents are the tip and any work to carry on from.
#[derive(Serialize, Deserialize)]
pub(crate) struct Order {
    pub attempt: Attempt,
    pub tip: Tip,
    pub state: State,
    pub project: Project,
    pub plan: String,
    pub rules: Rules,
}

/// What one try came to. The commit's parent is the work, if there is any.
#[derive(Serialize, Deserialize)]
pub(crate) struct Return {
    pub worker: String,
    /// As in its reports.
    pub from: String,
    /// Its `call.finished` events once more, since a server that loses its data loses reports.
    pub calls: Vec<Event>,
    pub result: Yield,
    /// The agent's call had ended, so only the gates are left.
    pub worked: bool,
    /// Why it was cut short, if it was.
    pub ending: Option<Ending>,
    #[serde(rename = "has_evidence")]
    pub has_attachments: bool,
}

impl Order {
    /// Leaves out what is this machine's own: the flags may hold a webhook's secret, and the limits are its accounts'.
    pub fn for_others(mut self) -> Self {
        let state = &mut self.state;
        (state.start.flags, state.start.banner) = Default::default();
        state.limited.clear();
        state.jobs.kept.retain(|task, _| self.attempt.tasks.contains(task));
        // Only their number matters, for each call's share of the budget.
        state.jobs.flights.values_mut().for_each(|flight| (flight.result, flight.away) = (None, None));
        state.jobs.queue.clear();
        state.jobs.spent.clear();
        self.project.own.settings.retain(|file| file.is_relative());
        self
    }
}
