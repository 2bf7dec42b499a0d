//! The ends of an attempt: its work lands, or it fails, or its task is given up and the work set aside.

mod destination;
pub(crate) mod queue;
pub(crate) mod revision;

pub(crate) use destination::{Destination, advance, destination};

use crate::{
    Error, Result,
    calls::Session,
    gates::{Origin, Proof, Proven, acceptance},
    journal::Recorder,
    model::{Attempt, Decision, Event, Failure, Landed, Landing, Receipt, TaskReceipt, feedback::FeedbackEvent, label},
    source::PinnedPlan,
    text::{self, pattern},
    workspace::Workspace,
};
use ralph_plan::Task;
use regex::Regex;
use std::sync::LazyLock;

const LONGEST_SUBJECT: usize = 200;
/// How many tests of each kind a commit names. The journal has them all.
const MOST_TESTS: usize = 20;

/// The one writer of the loop's branch.
pub(crate) struct Lander<'a> {
    session: &'a Session,
    workspace: &'a mut Workspace,
    plan: &'a mut PinnedPlan,
    destination: &'static dyn Destination,
}

impl<'a> Lander<'a> {
    pub fn new(session: &'a Session, workspace: &'a mut Workspace, plan: &'a mut PinnedPlan) -> Self {
        Self { session, workspace, plan, destination: destination(&session.settings) }
    }

    /// Lands the tree that the gates saw, with the ticks and the log entries.
    pub fn land(&mut self, proof: &Proof) -> Result<()> {
        match &proof.origin {
            Origin::Job { notes } => {
                self.workspace.intake().take_in(proof.tree())?;
                self.workspace.intake().add_notes(notes)?;
                self.session.outcomes().carry_over(proof.tree(), self.workspace.tree())?;
            }
            Origin::Checkout if self.workspace.tree() == proof.tree() => {}
            Origin::Checkout => {
                return Err(Error::new(
                    "the files changed after the gates saw them",
                    "Run again, to have them checked.",
                ));
            }
        }
        let (settings, name) = (&self.session.settings, &self.session.recorder.of.name);
        let mut receipt = Receipt {
            account: proof.tasks.first().map(|proven| proven.card.account.clone()).unwrap_or_default(),
            reviewer: proof.review.as_ref().map(|_| self.agent_name(&settings.reviewer)),
            project_checks: proof.project_checks.clone(),
            plan: self.plan.project.plan_name(),
            dir: settings.dir().to_string_lossy().into_owned(),
            setup: settings.setup.clone(),
            serve: settings.browser.serve.clone(),
            url: settings.browser.url.clone(),
            ..Receipt::default()
        };
        let (mut tasks, mut subjects, mut outcomes) = (Vec::new(), Vec::new(), Vec::new());
        for proven in &proof.tasks {
            let (task, (landed, its_receipt)) = (&proven.card.task, self.describe(proven, proof));
            let outcome = match &landed.needs_person {
                Some(reason) => format!("Landed on attempt {}, and needs a person: {reason}", proof.attempt),
                None => format!("Done on attempt {}. Grade: {}.", proof.attempt, its_receipt.summary()),
            };
            outcomes.push((task, outcome, landed.needs_person.is_none() && !proven.card.repair));
            let mut subject = subject(settings.commit_subject.as_deref(), task, name)?;
            let gain = self.session.state(|state| state.measures.gain_of(&task.id).map(|it| (it.before, it.after)));
            if let Some((metric, (before, after))) = settings.metric().zip(gain) {
                subject = format!("{} ({before} → {after})", text::one_line(&subject, LONGEST_SUBJECT - 60));
                receipt.measure = Some([metric.command.clone(), before.to_string(), after.to_string()]);
            }
            subjects.push(subject);
            tasks.push(landed);
            receipt.tasks.push(its_receipt);
        }
        if let Some(evidence) = proof.evidence.as_ref().filter(|evidence| evidence.is_tested()) {
            let own = || receipt.tasks.iter().flat_map(|task| &task.checks);
            let is_recorded = |check: &&String| own().chain(&receipt.project_checks).any(|other| other == *check);
            receipt.test_checks = evidence.checks.iter().filter(|check| !is_recorded(check)).cloned().collect();
            receipt.test_reports.clone_from(&settings.evidence.test_reports);
        }
        self.plan.note_landing(&outcomes, self.workspace)?;
        let (ratcheted, checks) = (proof.ratcheted.clone(), proof.project_checks.clone());
        let landing = Landing { tasks, ratcheted, checks, ..self.landing(&subjects.join("; ")) };
        self.destination.land(self.session, self.workspace, landing, receipt)
    }

    /// What the journal and the commit say of one task.
    fn describe(&self, Proven { card, verdict, grade }: &Proven, proof: &Proof) -> (Landed, TaskReceipt) {
        let (session, task) = (self.session, &card.task);
        // Doubt about the acceptance criteria belongs to the whole run, and has no box for a person to tick.
        let mut verdicts =
            verdict.iter().filter(|_| !acceptance::decides(&session.settings, card)).chain(&proof.review);
        let unverified = verdicts.find(|verdict| verdict.decision == Decision::Unverifiable);
        let needs_person = unverified.map(|verdict| text::one_line(&verdict.explanation(), 1000));
        let unproven = verdict.is_none() && proof.review.is_none() && session.takes_on_trust(card);
        let name = |test: &String| text::one_line(&session.mask(test), LONGEST_SUBJECT);
        let tests = proof.evidence.iter().flat_map(|evidence| evidence.red_to_green());
        let changed = proof.evidence.iter().flat_map(|evidence| &evidence.changed);
        let receipt = TaskReceipt {
            id: task.id.clone(),
            key: Some(session.board(|board| board.key(task))),
            title: text::one_line(&session.mask(&task.title), TaskReceipt::LONGEST_TITLE),
            checks: task.checks.clone(),
            by_check: card.has_telling_check(),
            judge: verdict.as_ref().map(|_| self.agent_name(&session.settings.judge)),
            needs_person: needs_person.is_some(),
            unproven,
            supersedes: task.supersedes.clone(),
            grade: *grade,
            tests: tests.take(MOST_TESTS).map(|test| name(&test)).collect(),
            changed_tests: changed.take(MOST_TESTS).map(|test| name(&test.name)).collect(),
        };
        let (grade, evidence, unchanged) = (Some(*grade), proof.evidence.clone(), !self.workspace.has_work());
        (Landed { task: task.id.clone(), needs_person, unproven, grade, evidence, unchanged }, receipt)
    }

    fn agent_name(&self, role: &Option<String>) -> String {
        text::one_line(&self.session.mask(self.session.settings.agent_or(role)), 80)
    }

    /// A landing of the files as they stand, with no task yet.
    fn landing(&self, subject: &str) -> Landing {
        let subject = text::one_line(&self.session.mask(subject), LONGEST_SUBJECT);
        Landing { subject, gated_tree: self.workspace.tree().to_owned(), ..Landing::default() }
    }

    /// Commits the log entries and plan changes that no task's commit came to carry.
    pub fn closing_commit(&mut self) -> Result<()> {
        // An attempt that was cut off may have left the checkout in any state.
        let is_due = self.session.board(|board| board.uncommitted) && self.workspace.is_at_rest();
        if is_due { self.commit_own_files() } else { Ok(()) }
    }

    pub fn commit_own_files(&mut self) -> Result<()> {
        let (id, title) = (self.session.recorder.of.name.clone(), "Update the plan and the activity log".to_owned());
        let closing = Task { id, title, ..Task::default() };
        let subject = subject(self.session.settings.commit_subject.as_deref(), &closing, &closing.id)?;
        let landing = self.landing(&subject);
        self.destination.land_own_files(self.session, self.workspace, landing)
    }

    /// Records a failed attempt in the name of `recorder`. Its work, `tree`, stays for the next one to carry on from.
    pub fn fail(
        &mut self,
        recorder: &Recorder,
        attempt: &Attempt,
        tree: &str,
        refusal: (Vec<String>, Failure),
    ) -> Result<()> {
        let (tasks, failure) = refusal;
        self.plan.note_failure(attempt, &tasks, &failure, self.workspace)?;
        recorder.record(Event::AttemptFailed { iteration: attempt.iteration, tasks, tree: tree.to_owned(), failure })
    }

    /// Gives tasks up, or has them wait for an answer: their work goes under `refs/ralph/`, and the files go back to what last landed.
    pub fn block(&mut self, tasks: &[(String, String)]) -> Result<()> {
        let ids: Vec<String> = tasks.iter().map(|(id, _)| id.clone()).collect();
        let saved = self.workspace.saved().save_work(&ids.join("-"))?;
        for (card, (id, reason)) in self.session.cards(&ids).iter().zip(tasks) {
            let from_job = self.session.state(|state| state.jobs.kept.get(id).map(|kept| kept.work.saved.clone()));
            let saved = saved.clone().or(from_job);
            let kept = saved.as_ref().map(|saved| format!(" Its work is saved at {saved}.")).unwrap_or_default();
            let task = id.clone();
            let (entry, event) = match card.feedback.question.clone() {
                Some(question) => (
                    format!("Waits for an answer: {reason}"),
                    Event::Feedback(FeedbackEvent::Asked { task, question, saved }),
                ),
                None => (format!("Blocked: {reason}."), Event::TaskBlocked { task, reason: reason.clone(), saved }),
            };
            self.plan.note_open(card, &format!("{entry}{kept}"), self.workspace)?;
            self.session.record(event)?;
        }
        self.workspace.roll_back()
    }
}

/// Fills in `--commit-subject`.
pub(crate) fn subject(template: Option<&str>, task: &Task, name: &str) -> Result<String> {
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
