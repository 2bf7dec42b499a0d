//! The two ends of a task: one commit on the branch, or its work set aside.

use super::{
    Run,
    gates::{Proof, Proven},
};
use crate::{
    Error, Result,
    model::{Decision, Event, Landed, Landing, Receipt, TaskReceipt, label},
    text::{self, pattern},
};
use ralph_plan::{Status, Task};
use regex::Regex;
use std::sync::LazyLock;

const LONGEST_SUBJECT: usize = 200;

impl Run {
    /// Commits the checked files with the tick and the log entry.
    pub(super) fn land(&mut self, proof: &Proof) -> Result<()> {
        let settings = &self.session.settings;
        let name = |role| text::one_line(&self.session.mask(settings.agent_or(role)), 80);
        let mut receipt = Receipt {
            reviewer: proof.review.as_ref().map(|_| name(&settings.reviewer)),
            project_checks: [&proof.project_checks[..], &proof.ratcheted].concat(),
            plan: self.project.plan_name(),
            serve: settings.browser.serve.clone(),
            url: settings.browser.url.clone(),
            ..Receipt::default()
        };
        let (mut landed, mut subjects) = (Vec::new(), Vec::new());
        for Proven { card, verdict } in &proof.tasks {
            let task = &card.task;
            // Doubt about the acceptance criteria belongs to the whole run, and has no box for a person to tick.
            let mut verdicts = verdict.iter().filter(|_| !self.answers_to_acceptance(card)).chain(&proof.review);
            let unverified = verdicts.find(|verdict| verdict.decision == Decision::Unverifiable);
            let needs_person = unverified.map(|verdict| text::one_line(&verdict.explanation(), 1000));
            let unproven = verdict.is_none() && proof.review.is_none() && self.is_taken_on_trust(card);
            receipt.tasks.push(TaskReceipt {
                id: task.id.clone(),
                title: text::one_line(&self.session.mask(&task.title), LONGEST_SUBJECT),
                checks: task.checks.clone(),
                by_check: card.has_telling_check(),
                judge: verdict.as_ref().map(|_| name(&settings.judge)),
                needs_person: needs_person.is_some(),
                unproven,
                supersedes: task.supersedes.clone(),
            });
            subjects.push(subject(settings.commit_subject.as_deref(), task, &self.session.recorder.of.name)?);
            landed.push(Landed { task: task.id.clone(), needs_person, unproven });
        }

        self.workspace.settle_own_files()?;
        for ((Proven { card, .. }, landed), receipt) in proof.tasks.iter().zip(&landed).zip(&receipt.tasks) {
            let outcome = match &landed.needs_person {
                Some(reason) => format!("Landed on attempt {}, and needs a person: {reason}", proof.attempt),
                None => format!("Done on attempt {}. Proof: {}.", proof.attempt, receipt.proof()),
            };
            self.append_to_log(&card.task, &outcome)?;
            if landed.needs_person.is_none() && !card.repair {
                self.plan.tick(&card.task.id)?;
            }
        }
        self.workspace.write_plan(self.plan.text())?;
        if self.workspace.only_edits() {
            return self.keep_edits(&subjects.join("; "), landed, proof.ratcheted.clone());
        }
        receipt.tree = self.workspace.tree_to_commit()?;
        self.commit(&subjects.join("; "), &receipt.write(), &receipt.tree, landed, proof.ratcheted.clone())
    }

    /// Lands with no commit: the work becomes what later attempts start from and are rolled back to.
    fn keep_edits(&mut self, subject: &str, tasks: Vec<Landed>, ratcheted: Vec<String>) -> Result<()> {
        let (subject, tree) =
            (text::one_line(&self.session.mask(subject), LONGEST_SUBJECT), self.workspace.tree().to_owned());
        let landing = Landing { commit: String::new(), subject, gated_tree: tree.clone(), tree, tasks, ratcheted };
        self.record(Event::EditPrepared(landing.clone()))?;
        self.workspace.keep_edits()?;
        self.record(Event::EditLanded(landing))
    }

    /// Commits the log entries and plan changes that no task's commit came to carry.
    pub(super) fn closing_commit(&mut self) -> Result<()> {
        // An attempt that was cut off may have left the checkout in any state.
        if !self.board(|board| board.uncommitted) || !self.workspace.is_at_rest() || self.workspace.only_edits() {
            return Ok(());
        }
        self.commit_own_files()
    }

    pub(super) fn commit_own_files(&mut self) -> Result<()> {
        self.workspace.settle_own_files()?;
        let tree = self.workspace.tree_to_commit()?;
        if tree == self.workspace.tree() {
            return Ok(());
        }
        let title = "Update the plan and the activity log".to_owned();
        let closing = Task { id: self.session.recorder.of.name.clone(), title, ..Task::default() };
        let subject = subject(self.session.settings.commit_subject.as_deref(), &closing, &closing.id)?;
        self.commit(&subject, "", &tree, Vec::new(), Vec::new())
    }

    fn commit(
        &mut self,
        subject: &str,
        body: &str,
        tree: &str,
        tasks: Vec<Landed>,
        ratcheted: Vec<String>,
    ) -> Result<()> {
        let subject = text::one_line(&self.session.mask(subject), LONGEST_SUBJECT);
        let message = format!("{subject}\n\n{}", self.session.mask(body));
        let commit = self.workspace.write_commit(tree, &format!("{}\n", message.trim_end()))?;
        let gated_tree = self.workspace.tree().to_owned();
        self.advance(Landing { commit, subject, tree: tree.to_owned(), gated_tree, tasks, ratcheted })
    }

    /// A compare-and-swap of the branch between two records, so that a crash can neither lose nor repeat it.
    pub(super) fn advance(&mut self, landing: Landing) -> Result<()> {
        self.record(Event::CommitPrepared(landing.clone()))?;
        self.workspace.advance(&landing.commit, &landing.tree)?;
        self.record(Event::CommitLanded(landing))
    }

    /// Gives tasks up: their work goes under `refs/ralph/`, and the files go back to what last landed.
    pub(super) fn block(&mut self, tasks: &[(String, String)]) -> Result<()> {
        let ids: Vec<String> = tasks.iter().map(|(id, _)| id.clone()).collect();
        let saved = self.workspace.save_work(&ids.join("-"))?;
        for (card, (id, reason)) in self.cards(&ids).iter().zip(tasks) {
            let from_job =
                self.session.recorder.state(|state| state.jobs.kept.get(id).map(|kept| kept.work.saved.clone()));
            let saved = saved.clone().or(from_job);
            let kept = saved.as_ref().map(|saved| format!(" Its work is saved at {saved}.")).unwrap_or_default();
            self.log(&card.task, &format!("Blocked: {reason}.{kept}"))?;
            self.set_open(card)?;
            self.record(Event::TaskBlocked { task: id.clone(), reason: reason.clone(), saved })?;
        }
        self.workspace.roll_back()
    }

    /// Unticks a task in the plan, if it is ticked there, and pins the plan and the log.
    pub(super) fn set_open(&mut self, card: &crate::model::Card) -> Result<()> {
        if card.task.status == Status::Done && !card.repair {
            self.plan = self.plan.with_done(&card.task.id, false)?;
            self.workspace.write_plan(self.plan.text())?;
        }
        self.workspace.pin_own_files()
    }

    /// Sets kept work aside when the task that it was for is no longer up next, as after an edit of the plan.
    pub(super) fn shelve_stray_work(&mut self) -> Result<()> {
        let is_due =
            self.board(|board| super::policy::ready(board).iter().any(|card| board.in_hand.contains(&card.task.id)));
        if is_due || self.session.settings.hosted.is_some() {
            return Ok(());
        }
        if let Some(saved) = self.workspace.save_work("set-aside")? {
            self.session
                .recorder
                .notice(format!("Unfinished work is no longer for an open task. It is saved at {saved}."))?;
            self.workspace.roll_back()?;
        }
        Ok(())
    }
}

/// Fills in `--commit-subject`.
pub(super) fn subject(template: Option<&str>, task: &Task, name: &str) -> Result<String> {
    static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| pattern(r"\{\{ *([a-zA-Z_]+) *\}\}|\{([a-zA-Z_]+)\}"));
    let mut unknown = None;
    let subject =
        PLACEHOLDER.replace_all(template.unwrap_or("{title}"), |found: &regex::Captures| match found.extract().1 {
            ["id"] => task.id.clone(),
            ["title"] => task.title.clone(),
            ["category"] => task.category.clone().unwrap_or_default(),
            ["name"] => name.to_owned(),
            [other] => unknown.insert(other.to_owned()).clone(),
        });
    match unknown {
        Some(unknown) => Err(Error::new(
            format!("--commit-subject has an unknown placeholder {{{unknown}}}"),
            "Use {id}, {title}, {category} or {name}.",
        )),
        None => Ok(if subject.trim().is_empty() { label(task) } else { subject.into_owned() }),
    }
}
