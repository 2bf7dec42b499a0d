//! Where each task of a plan stands, folded from the events.

mod card;
mod events;
mod feedback;
mod forge;
mod in_jobs;
mod reading;

pub(crate) use card::MOST_ANSWERS;
pub use card::{Card, Held};
pub(crate) use reading::{identity, same_work};

use crate::model::{Attempt, Grade, Landing, Settings, Verdict, feedback::Revision};
use ralph_plan::Status;
use serde::{Deserialize, Serialize};
use std::{
    collections::{BTreeSet, HashMap, VecDeque},
    path::PathBuf,
};

/// The most that the user's notes, or the reflection, add to a prompt.
pub const NOTE_LIMIT: usize = 2000;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Board {
    /// The plan's tasks in file order, with repair tasks among them.
    #[serde(serialize_with = "card::serialize_briefly")]
    pub cards: Vec<Card>,
    /// The attempt whose work waits for the gates.
    pub worked: Option<Worked>,
    started: Option<Attempt>,
    /// Where the last card that changed is. The next is seldom far behind it.
    cursor: usize,
    /// The tasks whose unproven work is in the workspace.
    pub in_hand: Vec<String>,
    pub prepared: Option<Landing>,
    pub iteration: u32,
    pub run: RunCounts,

    plan_checks: Vec<String>,
    pub found_checks: Vec<String>,
    pub skipped_checks: Vec<String>,
    pub deferred_checks: BTreeSet<String>,
    /// Passes by tree and key.
    passes: HashMap<String, HashMap<String, Option<Verdict>>>,
    /// For each check, the last tree without unproven work on which it passed.
    last_good: HashMap<String, String>,
    /// How many failures each red check had before any work.
    failing_before: HashMap<String, usize>,
    /// The tests that were seen to be flaky, or the check itself where it names none.
    pub flaky: BTreeSet<String>,

    /// The last few trees that landed, oldest first, each with the tree that its gates saw.
    landed_trees: VecDeque<(String, String)>,
    /// The tree that last landed, or that the run began with.
    pub(crate) tip: String,

    pub notes: VecDeque<String>,
    pub reflection: String,
    pub reflected_at: u32,
    /// What was put back since the last attempt began, for the next prompt.
    pub restored: Vec<String>,
    /// The last few files that were kept out of the work, each with what it is.
    pub left_out: VecDeque<String>,
    /// Where the edits of the plan that were put back are kept, oldest first, for `ralph reload`.
    pub displaced_plans: Vec<PathBuf>,
    /// The loop has written to the plan or the log since its last commit.
    pub uncommitted: bool,
    /// An undo or the like whose commit may be on the branch or not.
    pub(crate) revision: Option<Box<Revision>>,
    /// The base is to be merged in, or has been and the result is still to be checked.
    pub(crate) sync_is_due: bool,
    pub(crate) merge_is_unchecked: bool,
    merge: forge::MergeTasks,
    /// The flags that the loop had in another clone, and that did not come with it.
    pub(crate) left_behind: BTreeSet<String>,
}

/// What starts afresh with each run.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct RunCounts {
    pub iterations: u32,
    pub blocked_in_a_row: u32,
    /// The messages of the calls in a row that failed before any work.
    pub misfires: Vec<String>,
    pub empty_looks: u32,
    pub swept: bool,
    /// Why the latest undo or the like that was asked of the loop changed nothing.
    pub refusal: Option<String>,
    pub(crate) asked_in_a_row: u32,
    /// The sync that is due has made a merge already.
    pub(crate) has_merged_for_sync: bool,
    /// The base that is in the branch.
    pub(crate) synced_with: Option<String>,
    /// A person has changed where the tasks stand, so the run's ending may be out of date.
    pub(crate) is_revised: bool,
    pub(crate) ended_with_all_landed: bool,
    /// An undo or a merge has changed the files, and the checks that only the end of a run has did not see that.
    pub(crate) has_changed_since: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Worked {
    pub attempt: Attempt,
    pub tree: String,
    /// What went wrong with the call, if anything did.
    pub trouble: Option<String>,
}

impl Board {
    pub fn card(&self, id: &str) -> Option<&Card> {
        self.cards.iter().find(|card| card.task.id == id)
    }

    /// The notes for all tasks, and what the user has said of this one.
    pub(crate) fn told(&self, card: &Card) -> Vec<String> {
        self.notes.iter().cloned().chain(card.feedback.told()).collect()
    }

    pub(crate) fn plan_checks(&self) -> &[String] {
        &self.plan_checks
    }

    /// How many of the plan's own tasks are done, and how many there are to do.
    pub fn progress(&self) -> (usize, usize) {
        Self::progress_of(&self.cards)
    }

    pub(crate) fn progress_of(cards: &[Card]) -> (usize, usize) {
        let counted = cards.iter().filter(|card| !card.repair && card.task.status != Status::Skipped);
        counted.fold((0, 0), |(done, total), card| (done + usize::from(!card.is_open()), total + 1))
    }

    pub(crate) fn has_all_landed(&self) -> bool {
        self.cards.iter().all(|card| card.has_landed() || card.task.status == Status::Skipped)
    }

    /// The grades of the tasks that this loop has landed.
    pub fn grades(&self) -> impl Iterator<Item = Grade> {
        self.cards.iter().filter(|card| card.has_landed()).filter_map(|card| card.grade)
    }

    /// The project checks that were set, or else those that were detected.
    pub fn project_checks(&self, settings: &Settings) -> Vec<String> {
        let mut checks = settings.checks.clone();
        checks.extend(self.plan_checks.iter().filter(|check| !settings.checks.contains(check)).cloned());
        if checks.is_empty() { self.found_checks.clone() } else { checks }
    }

    /// The project checks that every task must pass.
    pub fn gating_checks(&self, settings: &Settings) -> Vec<String> {
        self.project_checks(settings).into_iter().filter(|check| !self.deferred_checks.contains(check)).collect()
    }

    /// Whether no project check was set, so that the usual ones are looked for.
    pub fn detects_checks(&self, settings: &Settings) -> bool {
        settings.checks.is_empty() && self.plan_checks.is_empty()
    }

    /// The landed tasks whose checks must still hold. `landing` are tasks about to join them.
    pub fn standing<'a>(&'a self, landing: &[String]) -> impl Iterator<Item = &'a Card> + use<'a> {
        let superseded: BTreeSet<&String> = (self.cards.iter())
            .filter(|card| card.has_landed() || landing.contains(&card.task.id))
            .flat_map(|card| &card.task.supersedes)
            .collect();
        self.cards.iter().filter(move |card| card.has_landed() && !superseded.contains(&card.task.id))
    }

    /// A tree that landed differs from what its gates saw only in the plan and the log, so their runs stand for it.
    pub(crate) fn as_gated<'a>(&'a self, tree: &'a str) -> &'a str {
        self.landed_trees.iter().find(|(landed, _)| landed == tree).map_or(tree, |(_, gated)| gated)
    }

    pub(crate) fn last_good_tree(&self, check: &str) -> Option<&String> {
        self.last_good.get(check)
    }

    /// A remembered pass, with the judge's verdict if it was a judge's.
    pub fn pass(&self, tree: &str, key: &str) -> Option<&Option<Verdict>> {
        self.passes.get(tree)?.get(key)
    }
}
