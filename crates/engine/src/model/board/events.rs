//! What each event does to the board.

use super::{Board, Card, Held, RunCounts, Worked, feedback::add_note};
use crate::model::{Event, GateKind, Grade, Landing, Restored, delivery::Cause};
use ralph_plan::Status;
use std::{collections::HashMap, mem};

/// A job's attempt may have begun this many landings ago.
const REMEMBERED_TREES: usize = 32;
const REMEMBERED_FILES: usize = 5;

impl Board {
    pub(crate) fn apply(&mut self, event: &Event) {
        match event {
            Event::LoopStarted(start) => {
                self.run = RunCounts::default();
                self.prepared = None;
                self.tip = start.tree.clone().unwrap_or_default();
                self.forget_held_by_forge();
                self.sync_is_due |= start.settings.only_syncs;
                self.run.is_revised = start.settings.only_syncs;
                self.worked.take_if(|worked| Some(&worked.tree) != start.tree.as_ref());
            }
            Event::LoopFinished { .. } => self.run.ended_with_all_landed = self.has_all_landed(),
            Event::PlanRead { tasks, checks } => {
                self.read_plan(tasks, checks);
                self.run.is_revised = true;
            }
            Event::PlanReloaded { .. } => {
                self.displaced_plans.clear();
                self.uncommitted = true;
            }
            Event::PlanLooked { added: 0 } => self.run.empty_looks += 1,
            Event::PlanLooked { .. } => {
                self.run.empty_looks = 0;
                self.cards.iter_mut().for_each(|card| card.reopened = false);
            }
            Event::CheckFound { command } => self.found_checks.push(command.clone()),
            Event::CheckSkipped { command, .. } => self.skipped_checks.push(command.clone()),
            Event::CheckDeferred { command } => drop(self.deferred_checks.insert(command.clone())),
            Event::CheckFlaky { command, tests } if tests.is_empty() => drop(self.flaky.insert(command.clone())),
            Event::CheckFlaky { tests, .. } => self.flaky.extend(tests.iter().cloned()),
            Event::CheckCounted { tasks, command, failing } if tasks.is_empty() => {
                self.failing_before.insert(command.clone(), *failing);
            }
            Event::CheckCounted { tasks, command, failing } => {
                // A red project check stands in for that of a plan's only task, which is then not run before the work.
                let before = self.failing_before.get(command).or(self.failing_before.values().max()).copied();
                tasks.iter().for_each(|task| self.change(task, |card| card.count_failing(command, *failing, before)));
            }
            Event::TaskAdded { task, repair } => {
                let mut card = Card::new((**task).clone());
                card.repair = repair.is_some();
                if card.repair && self.merge_is_unchecked {
                    self.merge.repair = Some(task.id.clone());
                }
                card.was_red = repair.as_ref().map(|_| true);
                card.last_failure = repair.clone().map(|failure| (String::new(), failure));
                self.uncommitted |= !card.repair;
                self.run.swept = false;
                self.cards.push(card);
            }
            Event::TaskPrechecked { task, red } => self.change(task, |card| card.was_red = Some(*red)),
            Event::TaskBlocked { task, reason, saved } => {
                self.block(task, reason, saved);
                self.run.blocked_in_a_row += 1;
            }
            Event::WorkSetAside { tasks, saved } => {
                tasks.iter().for_each(|task| self.change(task, |card| card.resume_from = Some(saved.clone())));
                self.in_hand.clear();
            }
            Event::TaskReopened { task, failure } => {
                self.change(task, |card| {
                    let commits = mem::take(&mut card.earlier_commits).into_iter().chain(card.commit.take()).collect();
                    card.start_over();
                    card.earlier_commits = commits;
                    (card.reopened, card.was_red) = (true, Some(true));
                    card.last_failure = Some((String::new(), failure.clone()));
                });
                self.uncommitted = true;
            }
            Event::TaskRetried { task } => {
                self.change(task, |card| card.retry(None));
                self.merge_again_for(task);
                self.run.blocked_in_a_row = 0;
            }
            Event::AttemptStarted(attempt) => {
                self.iteration = attempt.iteration;
                self.run.iterations += 1;
                self.in_hand.clone_from(&attempt.tasks);
                self.started = Some(attempt.clone());
                self.restored.clear();
                self.count_attempt(&attempt.tasks);
            }
            Event::AttemptReported { account, .. } => self.note_account(&self.in_hand.clone(), account),
            Event::AttemptWorked { tree, trouble, .. } => {
                self.run.misfires.clear();
                let (tree, trouble) = (tree.clone(), trouble.clone());
                self.worked = self.started.clone().map(|attempt| Worked { attempt, tree, trouble });
            }
            Event::AttemptFailed { tasks, tree, failure, .. } => {
                self.worked = None;
                self.run.misfires.clear();
                let attempt = self.started.clone();
                tasks.iter().for_each(|task| self.change(task, |card| card.fail(tree, failure, attempt.as_ref())));
            }
            Event::AttemptMisfired { message, .. } => self.run.misfires.push(message.clone()),
            Event::GateFinished(result) if result.passed => {
                if result.gate == GateKind::Baseline {
                    self.deferred_checks.remove(&result.name);
                    self.last_good.insert(result.name.clone(), result.tree.clone());
                }
                if matches!(result.gate, GateKind::Judge | GateKind::Acceptance) && self.worked.is_some() {
                    self.in_hand.clone().iter().for_each(|task| self.change(task, |card| card.judge_passed = true));
                }
                self.passes.entry(result.tree.clone()).or_default().insert(result.key.clone(), result.verdict.clone());
            }
            Event::GateFinished(result) => {
                self.passes.get_mut(&result.tree).into_iter().for_each(|passes| drop(passes.remove(&result.key)));
            }
            Event::FilesRestored { files } => self.note_restored(files),
            Event::FilesLeftOut { files } => {
                self.left_out.extend(files.iter().map(|file| format!("{} ({})", file.path, file.what)));
                self.left_out.drain(..self.left_out.len().saturating_sub(REMEMBERED_FILES));
            }
            Event::SweepFinished { passed } => {
                (self.run.swept, self.merge_is_unchecked, self.run.has_changed_since) = (*passed, false, false);
            }
            Event::CommitPrepared(landing) | Event::EditPrepared(landing) => self.prepared = Some(landing.clone()),
            Event::CommitLanded(landing) | Event::EditLanded(landing) => self.land(landing),
            Event::Delivery(event) => self.follow_delivery(event),
            Event::Feedback(event) => self.follow_feedback(event),
            Event::LoopCarried(carried) => self.take_carried(carried),
            Event::NoteSteered { note } => {
                let mut notes = Vec::from(mem::take(&mut self.notes));
                add_note(&mut notes, note);
                self.notes = notes.into();
            }
            Event::NoteReflected { note } => {
                self.reflected_at = self.iteration;
                self.reflection = note.clone().unwrap_or_else(|| mem::take(&mut self.reflection));
            }
            _ => {}
        }
    }

    pub(super) fn change(&mut self, id: &str, change: impl FnOnce(&mut Card)) {
        let (count, from) = (self.cards.len(), self.cursor.min(self.cards.len()));
        if let Some(place) = (from..count).chain((0..from).rev()).find(|&place| self.cards[place].task.id == id) {
            self.cursor = place;
            change(&mut self.cards[place]);
        }
    }

    pub(super) fn block(&mut self, task: &str, reason: &str, saved: &Option<String>) {
        self.change(task, |card| {
            card.task.status = Status::Open;
            card.held = Some(Held::Blocked { reason: reason.to_owned(), saved: saved.clone() });
        });
        self.in_hand.clear();
        self.restored.clear();
        self.uncommitted = true;
    }

    pub(super) fn count_attempt(&mut self, tasks: &[String]) {
        for task in tasks {
            self.change(task, |card| {
                (card.attempts, card.resume_from) = (card.attempts + 1, None);
                card.account.clear();
            });
        }
    }

    pub(crate) fn note_account(&mut self, tasks: &[String], account: &str) {
        tasks.iter().for_each(|task| self.change(task, |card| account.clone_into(&mut card.account)));
    }

    fn note_restored(&mut self, files: &[Restored]) {
        self.restored.extend(files.iter().map(|file| file.path.clone()));
        self.displaced_plans.extend(files.iter().filter(|file| file.is_plan).filter_map(|file| file.kept.clone()));
    }

    fn land(&mut self, landing: &Landing) {
        let mut passed = landing.checks.clone();
        for landed in &landing.tasks {
            self.change(&landed.task, |card| {
                passed.extend(card.task.checks.iter().cloned());
                (card.gated, card.unproven) = (true, landed.unproven);
                card.commit = Some(landing.commit.clone()).filter(|commit| !commit.is_empty());
                card.last_failure = None;
                let judged = card.judge_passed && landed.needs_person.is_none();
                card.grade = landed.grade.or(Some(Grade::supported_by(card.has_telling_check(), judged)));
                (card.evidence, card.unchanged) = (landed.evidence.clone(), landed.unchanged);
                for test in card.evidence.iter_mut().flat_map(|evidence| &mut evidence.changed) {
                    (test.old, test.new) = (String::new(), test.new.as_ref().map(|_| String::new()));
                }
                // What the judge could not verify of a repair for CI, CI itself will.
                match landed.needs_person.as_ref().filter(|_| card.cause != Some(Cause::Ci)) {
                    Some(reason) => card.held = Some(Held::NeedsPerson(reason.clone())),
                    None => card.task.status = Status::Done,
                }
            });
        }
        passed.iter().for_each(|check| _ = self.failing_before.remove(check));
        self.last_good.extend(passed.into_iter().map(|check| (check, landing.tree.clone())));
        if !landing.tasks.is_empty() {
            self.worked = None;
            self.in_hand.clear();
            (self.run.blocked_in_a_row, self.run.asked_in_a_row) = (0, 0);
            self.run.swept = false;
        }
        self.prepared = None;
        self.uncommitted = false;
        for check in &landing.ratcheted {
            if !self.deferred_checks.remove(check) && !self.found_checks.contains(check) {
                self.found_checks.push(check.clone());
            }
        }
        self.tip.clone_from(&landing.tree);
        self.landed_trees.push_back((landing.tree.clone(), self.as_gated(&landing.gated_tree).to_owned()));
        if self.landed_trees.len() > REMEMBERED_TREES {
            self.landed_trees.pop_front();
        }
        // The commit differs from what the gates saw only in the plan and the log, so its passes stand.
        let passes = self.passes.remove(&landing.gated_tree).unwrap_or_default();
        self.passes = HashMap::from([(landing.tree.clone(), passes)]);
    }
}
