//! What the jobs do to the board. Their work is in worktrees of their own, so none of it is in hand here.

use super::Board;
use crate::model::{Attempt, Failure, Verdict};

impl Board {
    /// A `rival` joins an attempt that has its number already.
    pub(crate) fn start_in_job(&mut self, attempt: &Attempt, rival: bool) {
        self.iteration = attempt.iteration;
        self.run.iterations += 1;
        if !rival {
            self.count_attempt(&attempt.tasks);
        }
    }

    pub(crate) fn fail_in_job(&mut self, tasks: &[String], tree: &str, failure: &Failure, attempt: Option<&Attempt>) {
        tasks.iter().for_each(|task| self.change(task, |card| card.fail(tree, failure, attempt)));
    }

    pub(crate) fn note_verdicts(&mut self, tasks: &[(String, Option<Verdict>)]) {
        tasks.iter().for_each(|(task, verdict)| self.change(task, |card| card.judge_passed = verdict.is_some()));
    }

    /// Tells the next attempt of a failure that is not held against the tasks.
    pub(crate) fn pass_on(&mut self, tasks: &[String], failure: &Failure) {
        tasks
            .iter()
            .for_each(|task| self.change(task, |card| card.last_failure = Some((String::new(), failure.clone()))));
    }

    /// As much of the board as the prompt for `tasks` in a job needs.
    pub(crate) fn for_prompt(&self, tasks: &[String], restored: Vec<String>) -> Self {
        let (notes, reflection, left_out) = (self.notes.clone(), self.reflection.clone(), self.left_out.clone());
        Self { notes, reflection, left_out, in_hand: tasks.to_vec(), restored, ..Self::default() }
    }
}
