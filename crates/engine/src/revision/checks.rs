//! Checking what is left when tasks are taken out, in a copy of the checkout, and finding the tasks that break.

use super::take_out::{TakeOut, Tied};
use crate::{
    Result,
    calls::{Session, copy::ProjectCopy},
    git::Repo,
    model::Card,
    text,
    workspace::Trees,
};
use ralph_evidence::{Outcome, Side, newly_red};
use std::collections::{BTreeSet, HashMap};

pub(super) struct Checks<'a> {
    session: &'a Session,
    repo: &'a Repo,
    /// By tree and check.
    outcomes: HashMap<(String, String), Outcome>,
    /// The project checks that only the work which goes made pass.
    pub deferred: Vec<String>,
}

/// Whether `outcome` is a failure that `other` does not have.
fn is_worse(outcome: &Outcome, other: &Outcome) -> bool {
    !outcome.passed && (other.passed || !newly_red(&other.results, &outcome.results).is_empty())
}

impl<'a> Checks<'a> {
    pub fn new(session: &'a Session, repo: &'a Repo) -> Self {
        Self { session, repo, outcomes: HashMap::new(), deferred: Vec::new() }
    }

    /// The tasks that do not hold on `tree`, which is the branch without the tasks of `out`.
    pub fn broken_by<'t>(&mut self, out: &mut TakeOut<'t>, tree: &str) -> Result<Vec<Tied<'t>>> {
        let (board, tip, mut broken) = (&out.state.board, out.tree_at(out.last())?, Vec::new());
        if tree == tip {
            return Ok(broken);
        }
        let staying: Vec<&Card> = board.cards.iter().filter(|card| card.has_landed() && !out.has(card)).collect();
        let superseded: BTreeSet<&String> = staying.iter().flat_map(|card| &card.task.supersedes).collect();
        for card in staying.iter().filter(|card| card.commit.is_some() && !superseded.contains(&card.task.id)) {
            for check in &card.task.checks {
                if self.breaks(out.trees, check, &tip, tree)? {
                    broken.push((*card, format!("its check `{}` fails then", text::one_line(check, 120))));
                }
            }
        }
        self.deferred.clear();
        for check in board.gating_checks(&self.session.settings) {
            if broken.is_empty() && self.breaks(out.trees, &check, &tip, tree)? {
                broken = self.blame(out, &check, tree)?;
            }
        }
        Ok(broken)
    }

    /// The later tasks that make a project check fail on `tree`. There are none if the work that goes is what made it pass.
    fn blame<'t>(&mut self, out: &mut TakeOut<'t>, check: &str, tree: &str) -> Result<Vec<Tied<'t>>> {
        self.session.recorder.notice("That fails, so the work that needs this task is looked for.")?;
        let (with_it, before_it) = (out.tree_at(out.first())?, out.without(out.first())?.tree);
        let before = self.outcome(out.trees, &before_it, check)?;
        let excused = (!before.passed && self.outcome(out.trees, &with_it, check)?.passed).then_some(before);
        let is_excused = |outcome: &Outcome| excused.as_ref().is_some_and(|before| !is_worse(outcome, before));
        let name = text::one_line(check, 120);
        if is_excused(&self.outcome(out.trees, tree, check)?) {
            self.deferred.push(check.to_owned());
            let warning =
                format!("`{name}` fails again, as it did before this work. It gates from when it next passes.");
            return self.session.recorder.warn(warning).map(|()| Vec::new());
        }
        out.first_where(&format!("makes `{name}` fail without it"), |out, at| {
            let (with, without) = (out.tree_at(at)?, out.without(at)?.tree);
            let outcome = self.outcome(out.trees, &without, check)?;
            Ok(!outcome.passed && !is_excused(&outcome) && is_worse(&outcome, &self.outcome(out.trees, &with, check)?))
        })
    }

    /// Whether a check fails on `tree` in a way that it does not on `tip`.
    pub fn breaks(&mut self, trees: &mut Trees, check: &str, tip: &str, tree: &str) -> Result<bool> {
        let (name, is_new) = (text::one_line(check, 120), !self.outcomes.contains_key(&(tree.into(), check.into())));
        if is_new {
            self.session.recorder.notice(format!("Checking the result with `{name}`."))?;
        }
        let outcome = self.outcome(trees, tree, check)?;
        let breaks = !outcome.passed && is_worse(&outcome, &self.outcome(trees, tip, check)?);
        if is_new && !outcome.passed && !breaks {
            self.session.recorder.warn(format!("`{name}` fails before this as it does after, so it shows nothing."))?;
        }
        Ok(breaks)
    }

    /// A failure counts only if it comes twice, so that a flaky test takes no task out.
    fn outcome(&mut self, trees: &mut Trees, tree: &str, check: &str) -> Result<Outcome> {
        let key = (tree.to_owned(), check.to_owned());
        if let Some(outcome) = self.outcomes.get(&key) {
            return Ok(outcome.clone());
        }
        let (session, (listing, files)) = (self.session, trees.overlay(tree)?);
        let (scratch, place) = (&session.scratch, &session.place);
        let mut copy = ProjectCopy::new("revision", scratch, place, &session.settings, &self.repo.common_dir, listing)?;
        copy.transcript = Some(Box::new(|| session.transcript("revision")));
        let run = || copy.examiner.run(&copy.work(&files), Side::After, check, &[], &copy);
        let outcome = run().and_then(|first| if first.passed { Ok(first) } else { run() })?;
        self.outcomes.insert(key, outcome.clone());
        Ok(outcome)
    }
}
