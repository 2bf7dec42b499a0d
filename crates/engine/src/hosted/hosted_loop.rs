//! One hosted loop, and where it stands.

use super::{
    FOLDER,
    state_file::{self, Standing, StateFile},
};
use crate::{
    Error, Result,
    loops::{Known, Status},
    model::Outcome,
};
use ralph_plan::Plan;
use serde::Serialize;
use std::path::PathBuf;

/// The value of `items-per-iteration` for all the items that are left, which the tools and the state file spell 0.
pub const ALL_ITEMS: u32 = u32::MAX;

pub struct HostedLoop {
    pub root: PathBuf,
    pub file: StateFile,
    /// `None` for a state file that was found, until work on it begins.
    pub known: Option<Known>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum EndReason {
    Completed,
    Cancelled,
    MaxReached,
    Error,
}

impl HostedLoop {
    pub(super) fn of(known: Known) -> Self {
        let (state, settings) = (&known.state, known.state.settings());
        let standing = match known.status == Status::Completed || state.hosting.bypassed.is_some() {
            true => Standing::Completed,
            false if known.awaits_host() => Standing::Active,
            false => Standing::Paused,
        };
        let old = StateFile::read(&known.of.checkout.join(FOLDER), &known.of.name).unwrap_or_default();
        let items = u32::try_from(settings.items_per_iteration).ok().filter(|&items| items != ALL_ITEMS);
        // The journal counts the iterations that are over, and the file names the one that the host is in.
        let is_under_way = standing != Standing::Completed && (known.awaits_host() || state.hosting.paused);
        let mut file = StateFile {
            task_file: known.of.plan.clone().unwrap_or_default(),
            iteration: (state.iteration() + u32::from(is_under_way)).max(1),
            max_iterations: settings.limits.iterations.unwrap_or(0),
            items_per_iteration: items.unwrap_or(0),
            reflect_every: settings.reflect_every,
            last_reflection_at: state.board.reflected_at.max(old.last_reflection_at),
            started_at: if old.started_at.is_empty() { state_file::now() } else { old.started_at },
            conditions: settings.is_conditions(),
            unproven: super::unproven(state).map(|card| card.task.id.clone()).collect(),
            name: known.of.name.clone(),
            ..old
        };
        file.set_standing(standing);
        Self { root: known.of.checkout.clone(), file, known: Some(known) }
    }

    pub fn standing(&self) -> Standing {
        self.file.standing()
    }

    pub fn is_active(&self) -> bool {
        self.standing() == Standing::Active
    }

    pub fn has_open_conditions(&self) -> bool {
        self.file.conditions && self.standing() != Standing::Completed
    }

    pub fn owner(&self) -> Option<&str> {
        self.known.as_ref()?.state.hosting.owner.as_deref()
    }

    /// The path of the plan. A state file can come with a clone, so it is not followed out of the project.
    pub(super) fn plan(&self) -> Result<PathBuf> {
        let (name, named) = (&self.file.name, self.root.join(&self.file.task_file));
        if self.known.is_some() {
            return Ok(named);
        }
        let beside = self.root.join(FOLDER).join(format!("{name}.md"));
        let mut found = [named, beside].into_iter().filter_map(|path| path.canonicalize().ok());
        found.find(|path| path.starts_with(&self.root) && path.is_file()).ok_or_else(|| {
            Error::new(
                format!("the task file of the loop {name}, {}, is not in this project", self.file.task_file.display()),
                format!("Put it at {FOLDER}/{name}.md, or drop the loop with `ralph cancel {name}`."),
            )
        })
    }

    /// The plan, unless it is a file of the user's from outside Ralph's folder.
    pub(super) fn own_plan(&self) -> Option<PathBuf> {
        self.plan().ok().filter(|plan| plan.starts_with(self.root.join(FOLDER)) && plan.is_file())
    }

    /// How many items are done, and how many there are.
    pub fn progress(&self) -> (usize, usize) {
        if let Some(known) = &self.known {
            return known.state.progress();
        }
        let tasks = self.plan().and_then(|plan| Ok(Plan::read(&plan, None)?.tasks)).unwrap_or_default();
        (tasks.iter().filter(|task| task.status == ralph_plan::Status::Done).count(), tasks.len())
    }

    pub fn end_reason(&self) -> Option<EndReason> {
        let state = self.known.as_ref().map(|known| &known.state);
        match self.standing() {
            Standing::Active => None,
            _ if state.is_some_and(|state| state.hosting.bypassed.is_some()) => Some(EndReason::Cancelled),
            Standing::Completed => Some(EndReason::Completed),
            Standing::Paused => match state.filter(|state| !state.hosting.paused)?.ending.as_ref()?.outcome {
                Outcome::LimitReached => Some(EndReason::MaxReached),
                Outcome::Paused => Some(EndReason::Cancelled),
                _ => Some(EndReason::Error),
            },
        }
    }

    pub fn remove_state_file(&self) -> Result<()> {
        StateFile::remove(&self.root.join(FOLDER), &self.file.name)
    }
}
