//! The last word: everything that was proven along the way must hold on the final tree.

use super::{Run, policy};
use crate::{
    Result,
    model::{Card, Ending, Event, Failure, GateKind},
    prompts, text,
};
use ralph_plan::Task;
use serde_json::json;
use std::collections::HashMap;

impl Run {
    pub(super) fn sweep(&mut self) -> Result<(), Ending> {
        let passed = self.sweep_tasks()? && self.sweep_project()?;
        Ok(self.record(Event::SweepFinished { passed })?)
    }

    /// Reopens each landed task whose check has broken, once. The second time it is blocked.
    fn sweep_tasks(&mut self) -> Result<bool, Ending> {
        let cards: Vec<Card> = self.board(|board| board.standing(&[]).cloned().collect());
        let mut results: HashMap<Vec<String>, Option<Failure>> = HashMap::new();
        for card in &cards {
            if !results.contains_key(&card.task.checks) {
                results.insert(card.task.checks.clone(), self.first_failure(GateKind::FinalCheck, &card.task.checks)?);
            }
            let Some(failure) = results[&card.task.checks].clone() else { continue };
            let task = card.task.id.clone();
            if card.reopened {
                self.block(&[(task, format!("it broke again after it was mended: {}", failure.summary))])?;
                continue;
            }
            let failure = Failure { summary: format!("it was done, but now {}", failure.summary), ..failure };
            self.log(&card.task, &format!("Reopened: {}", failure.summary))?;
            self.set_open(card)?;
            self.record(Event::TaskReopened { task, failure })?;
        }
        Ok(results.values().all(Option::is_none))
    }

    /// With a task blocked, a red final check says nothing new, and its repair would be that task again.
    fn sweep_project(&mut self) -> Result<bool, Ending> {
        if !self.board(policy::all_landed) {
            return Ok(true);
        }
        self.detect_checks(true)?;
        let gating = self.gating_checks().into_iter().map(|check| (GateKind::Check, check));
        let last = [self.deferred_checks(), self.session.settings.final_checks.clone()].concat();
        let mut red = Vec::new();
        for (gate, check) in gating.chain(last.into_iter().map(|check| (GateKind::FinalCheck, check))) {
            red.extend(self.check(gate, &check)?.map(|failure| (check, failure)));
        }
        let passed = red.is_empty();
        self.add_repair(red)?;
        Ok(passed && self.sweep_acceptance()?)
    }

    /// Adds a task, to the journal alone, whose own checks are the red ones.
    pub(super) fn add_repair(&self, red: Vec<(String, Failure)>) -> Result<()> {
        let (checks, failures): (Vec<String>, Vec<Failure>) = red.into_iter().unzip();
        let Some(failure) = failures.into_iter().next() else { return Ok(()) };
        let task = Task {
            id: self.board(|board| text::free_name("repair", |id| board.card(id).is_some())),
            named: true,
            title: text::one_line(&format!("Make `{}` pass", checks.join("` and `")), 120),
            description: prompts::render!("repair", &json!({ "several": checks.len() > 1 }))?,
            checks,
            ..Task::default()
        };
        self.record(Event::TaskAdded { task: Box::new(task), repair: Some(failure) })
    }
}
