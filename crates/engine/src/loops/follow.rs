//! Git is the truth: what a person's commits between runs mean for a loop's tasks.

use super::seen::Seen;
use crate::{
    Result,
    git::{Ledger, Patch, Repo},
    journal::Recorder,
    model::{
        Board, Card, Event, Settings, State,
        feedback::{FeedbackEvent, Found},
    },
};
use ralph_plan::Status;
use std::path::{Path, PathBuf};

/// Of files, and of commits, in the search for what a person has done with a task's commit.
const MOST_COMPARED: usize = 100;

/// Records where the tasks' work is on the branch at `tip`. The board must have the plan as it is now.
pub(crate) fn follow_branch(recorder: &Recorder, repo: &Repo, tip: &str) -> Result<()> {
    let since = Seen::read(&recorder.dir).and_then(|seen| seen.head);
    if let Some(plan) = recorder.of.plan.as_ref().filter(|_| since.as_deref() != Some(tip)) {
        let state = recorder.state(State::clone);
        let events = Comparison::new(repo, &state, plan, tip, since.as_deref().as_slice())?.events(&state.board)?;
        events.into_iter().try_for_each(|event| recorder.record(Event::Feedback(event)))?;
    }
    Ok(())
}

/// A loop's record beside its branch.
pub(super) struct Comparison<'a> {
    repo: &'a Repo,
    tip: &'a str,
    plan: &'a Path,
    settings: Settings,
    /// What the receipts call the plan.
    plan_name: String,
    ledger: Ledger,
    /// The commits that the loop has not seen before.
    new: String,
}

impl<'a> Comparison<'a> {
    pub fn new(repo: &'a Repo, state: &State, plan: &'a Path, tip: &'a str, seen: &[&str]) -> Result<Self> {
        let plan_name = state.settings().task_source().unwrap_or_else(|| plan.to_string_lossy().into_owned());
        let new = match seen {
            [] => None,
            // Git may have pruned what was seen.
            _ => repo.git.ask(&[&["rev-list", tip, "--not"], seen, &["--"]].concat())?,
        };
        Ok(Self {
            repo,
            tip,
            plan,
            settings: state.settings().clone(),
            plan_name,
            ledger: Ledger::read(&repo.git, tip, &[])?,
            new: new.unwrap_or_default(),
        })
    }

    /// Takes every commit to be new, for a loop that has seen none.
    pub fn all_new(self) -> Self {
        Self { new: self.ledger.standing.iter().map(|it| &*it.commit).collect::<Vec<_>>().join("\n"), ..self }
    }

    pub fn events(&self, board: &Board) -> Result<Vec<FeedbackEvent>> {
        let mut events = Vec::new();
        for (card, key) in board.cards.iter().zip(Board::keys(board.cards.iter().map(|card| &card.task))) {
            events.extend(match &card.commit {
                Some(commit) => self.where_is(card, &key, commit)?,
                None => self.find(card, &key),
            });
        }
        Ok(events)
    }

    /// What became of work that landed as `commit`, unless it is still there.
    fn where_is(&self, card: &Card, key: &str, commit: &str) -> Result<Option<FeedbackEvent>> {
        let task = card.task.id.clone();
        if self.ledger.standing.iter().any(|it| it.commit == commit) {
            return Ok(None);
        }
        if let Some((found, _)) = self.ledger.find(&self.plan_name, &card.task, key) {
            return Ok(Some(FeedbackEvent::Moved { task, commit: found.commit.clone() }));
        }
        if self.ledger.is_reverted(commit) {
            let is_ticked_again = card.task.status == Status::Done && self.was_open_since(commit, key)?;
            return Ok(Some(FeedbackEvent::Gone { task, is_ticked_again }));
        }
        if self.repo.is_ancestor(commit, self.tip)? || self.repo.check_has_change(commit).is_err() {
            return Ok(None);
        }
        Ok(match self.successor(commit)? {
            Some(commit) => Some(FeedbackEvent::Moved { task, commit }),
            // Where git tracks the plan, a tick that came through the rewriting says that the work did.
            None if !card.repair && self.repo.file_at(self.tip, self.plan)?.is_some() && !card.is_open() => None,
            None => Some(FeedbackEvent::Gone { task, is_ticked_again: false }),
        })
    }

    /// The commit that took the place of one that was rewritten without its receipt: the first to have most of its lines.
    fn successor(&self, commit: &str) -> Result<Option<String>> {
        let git = &self.repo.git;
        let Some(mut patch) = Patch::of(git, commit)? else { return Ok(None) };
        patch.files.retain(|file| file != self.plan && !file.to_string_lossy().to_lowercase().ends_with("activity.md"));
        patch.files.truncate(MOST_COMPARED);
        if patch.files.is_empty() {
            return Ok(None);
        }
        let lines = patch.lines_of(git, commit)?;
        for later in self.commits_since(commit, &patch.files)? {
            if 2 * patch.lines_of(git, &later)?.intersection(&lines).count() > lines.len() {
                return Ok(Some(later));
            }
        }
        Ok(None)
    }

    /// Whether the task has been open in the plan since `commit`, so that a tick on it now is a person's.
    fn was_open_since(&self, commit: &str, key: &str) -> Result<bool> {
        if self.plan.is_absolute() {
            return Ok(false);
        }
        for later in self.commits_since(commit, &[self.plan.to_owned()])? {
            let text = self.repo.file_at(&later, self.plan)?.unwrap_or_default();
            let tasks = self.settings.plan_hints().parse(self.plan, &text).map(|plan| plan.tasks).unwrap_or_default();
            if Board::keys(&tasks).iter().zip(&tasks).any(|(other, task)| other == key && task.status == Status::Open) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The first few on the branch that change one of `files` and that `commit` lacks.
    fn commits_since(&self, commit: &str, files: &[PathBuf]) -> Result<Vec<String>> {
        let files: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
        let args = ["rev-list", "--reverse", self.tip, "--not", commit, "--"];
        let listed = self.repo.git.ask(&Vec::from_iter(args.into_iter().chain(files.iter().map(|it| &**it))))?;
        Ok(listed.unwrap_or_default().lines().take(MOST_COMPARED).map(str::to_owned).collect())
    }

    /// A receipt for a task that has none: it came from another clone, or was taken off the branch and put back.
    fn find(&self, card: &Card, key: &str) -> Option<FeedbackEvent> {
        let (found, receipt) = self.ledger.find(&self.plan_name, &card.task, key)?;
        let is_ours = card.attempts > 0 || self.new.contains(&found.commit);
        let is_waiting = receipt.needs_person && card.is_open() && card.held.is_none() && !card.reopened;
        (is_ours && (card.task.status == Status::Done || card.has_stale_tick || is_waiting)).then(|| {
            FeedbackEvent::Found(Box::new(Found {
                task: card.task.id.clone(),
                commit: found.commit.clone(),
                grade: receipt.grade,
                needs_person: is_waiting,
                tests: receipt.tests.clone(),
                changed_tests: receipt.changed_tests.clone(),
                account: found.receipt.account.clone(),
            }))
        })
    }
}
