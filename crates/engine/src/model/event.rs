//! The journal's vocabulary. These shapes are stored, and printed by `--json`: add to them, and never rename.

use crate::model::{
    Carried, Ending, Grade, Settings, Tally, Verdict, browser::BrowserEvent, delivery::DeliveryEvent,
    evidence::Findings, feedback::FeedbackEvent, goal::GoalEvent, hosted::HostEvent, issues::IssueEvent,
    jobs::JobEvent, measure::MeasureEvent,
};
use jiff::Timestamp;
use ralph_agent::{Role, Usage};
use ralph_plan::Task;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Entry {
    #[serde(flatten)]
    pub event: Event,
    pub at: Timestamp,
    /// The job that it happened in, from 1, when attempts run side by side.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job: Option<u32>,
    /// On a gate's events, the iteration of the attempt that it examines. The baseline and the final sweep have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attempt: Option<u32>,
}

impl Entry {
    /// An event that happened in no job and for no attempt.
    pub fn new(event: Event, at: Timestamp) -> Self {
        Self { event, at, job: None, attempt: None }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "type")]
#[non_exhaustive]
pub enum Event {
    /// The start-up checks passed. A loop exists from the first of these.
    #[serde(rename = "loop.started")]
    LoopStarted(Box<Start>),
    #[serde(rename = "loop.finished")]
    LoopFinished {
        #[serde(flatten)]
        ending: Ending,
        exit_code: u8,
        cost_usd: Option<f64>,
        #[serde(default)]
        branch: Option<String>,
        #[serde(flatten)]
        tally: Tally,
    },
    /// The loop took up what another clone knows of it.
    #[serde(rename = "loop.carried")]
    LoopCarried(Box<Carried>),

    #[serde(rename = "plan.read")]
    PlanRead { tasks: Vec<Task>, checks: Vec<String> },
    /// The user had an edited plan taken up. `plan.read` follows.
    #[serde(rename = "plan.reloaded")]
    PlanReloaded { difference: String },
    /// The planner of `--forever` looked for more work.
    #[serde(rename = "plan.looked")]
    PlanLooked { added: usize },
    /// One of the project's usual checks was detected.
    #[serde(rename = "check.found")]
    CheckFound { command: String },
    /// One of the project's usual checks cannot run here.
    #[serde(rename = "check.skipped")]
    CheckSkipped { command: String, program: String },
    /// A project check that gates nothing until it first passes.
    #[serde(rename = "check.deferred")]
    CheckDeferred { command: String },
    /// A check both failed and passed on the same files, and the work is not the cause. `tests` are those that did, if
    /// its runner names them.
    #[serde(rename = "check.flaky")]
    CheckFlaky { command: String, tests: Vec<String> },

    /// How many tests of a red check fail, or how many problems it lists: on the work at `tasks` or, with none, before any.
    #[serde(rename = "check.counted")]
    CheckCounted { tasks: Vec<String>, command: String, failing: usize },

    /// A task was appended to the plan or, if it is a repair, to the journal alone.
    #[serde(rename = "task.added")]
    TaskAdded { task: Box<Task>, repair: Option<Failure> },
    /// A task's own check ran before any work. It can prove the task only if it was red.
    #[serde(rename = "task.prechecked")]
    TaskPrechecked { task: String, red: bool },
    #[serde(rename = "task.blocked")]
    TaskBlocked { task: String, reason: String, saved: Option<String> },
    /// The final sweep found a done task broken.
    #[serde(rename = "task.reopened")]
    TaskReopened { task: String, failure: Failure },
    /// The user reopened a blocked task.
    #[serde(rename = "task.retried")]
    TaskRetried { task: String },

    #[serde(rename = "attempt.started")]
    AttemptStarted(Attempt),
    /// The end of the worker's reply: its own account of the work, which nothing has checked.
    #[serde(rename = "attempt.reported")]
    AttemptReported { iteration: u32, account: String },
    /// The worker's call ended and left `tree` for the gates.
    #[serde(rename = "attempt.worked")]
    AttemptWorked { iteration: u32, tree: String, trouble: Option<String> },
    #[serde(rename = "attempt.failed")]
    AttemptFailed { iteration: u32, tasks: Vec<String>, tree: String, failure: Failure },
    /// The worker's call failed before any work, which is no fault of the task.
    #[serde(rename = "attempt.misfired")]
    AttemptMisfired { iteration: u32, message: String },

    #[serde(rename = "call.started")]
    CallStarted { role: Role, agent: String, transcript: PathBuf },
    #[serde(rename = "call.finished")]
    CallFinished { role: Role, agent: String, usage: Usage, seconds: f64, failure: Option<ralph_agent::Failure> },
    /// An agent is not called again before `until`.
    #[serde(rename = "agent.limited")]
    AgentLimited { agent: String, until: Timestamp, reason: String },
    #[serde(rename = "wait.started")]
    WaitStarted { until: Timestamp, reason: String },
    /// A line of what an agent says.
    #[serde(rename = "agent.text")]
    AgentText {
        role: Role,
        text: String,
        /// Tells apart calls that run side by side.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        lane: Option<String>,
    },
    #[serde(rename = "agent.tool")]
    AgentTool { role: Role, name: String, input: String },
    #[serde(rename = "agent.denied")]
    AgentDenied { role: Role, name: String, input: String, reason: String },
    #[serde(rename = "sandbox.denied")]
    SandboxDenied(ralph_exec::Denial),

    #[serde(rename = "gate.started")]
    GateStarted { gate: GateKind, name: String },
    #[serde(rename = "gate.finished")]
    GateFinished(Box<GateResult>),
    /// Files that were not the agent's to change were put back.
    #[serde(rename = "files.restored")]
    FilesRestored { files: Vec<Restored> },
    /// New files that belong in no commit were kept out of the work.
    #[serde(rename = "files.left_out")]
    FilesLeftOut { files: Vec<LeftOut> },
    /// Something that may be the user's was taken out of the checkout, the index or a ref.
    #[serde(rename = "work.kept")]
    WorkKept(super::Kept),
    /// The checkout was needed for something else. The next attempt at these tasks starts from the ref `saved`.
    #[serde(rename = "work.set_aside")]
    WorkSetAside { tasks: Vec<String>, saved: String },
    #[serde(rename = "sweep.finished")]
    SweepFinished { passed: bool },

    /// A commit exists and the branch is about to move to it. Whether it did is read from git after a crash.
    #[serde(rename = "commit.prepared")]
    CommitPrepared(Landing),
    #[serde(rename = "commit.landed")]
    CommitLanded(Landing),
    /// The same two steps in a loop that only edits.
    #[serde(rename = "edit.prepared")]
    EditPrepared(Landing),
    #[serde(rename = "edit.landed")]
    EditLanded(Landing),

    #[serde(rename = "note.steered")]
    NoteSteered { note: String },
    /// `None` keeps the last note.
    #[serde(rename = "note.reflected")]
    NoteReflected { note: Option<String> },
    #[serde(rename = "loop.notice")]
    Notice { text: String },
    #[serde(rename = "loop.warning")]
    Warning { text: String },

    /// Each of these has a `type` of its own. Serde wants these variants last.
    #[serde(untagged)]
    Goal(GoalEvent),
    #[serde(untagged)]
    Delivery(DeliveryEvent),
    #[serde(untagged)]
    Issue(IssueEvent),
    #[serde(untagged)]
    Browser(BrowserEvent),
    #[serde(untagged)]
    Host(HostEvent),
    #[serde(untagged)]
    Job(JobEvent),
    #[serde(untagged)]
    Feedback(FeedbackEvent),
    #[serde(untagged)]
    Measure(MeasureEvent),
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Start {
    pub name: String,
    pub settings: Settings,
    /// The flags as they were given, for the caller to read back on resume.
    pub flags: serde_json::Value,
    pub detached: bool,
    pub branch: Option<String>,
    /// The branch that the loop's own was made from, if it was made for the loop.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<String>,
    pub worktree: Option<PathBuf>,
    /// Outside git, where saved work is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub git_dir: Option<PathBuf>,
    /// Labels and values that tell the user what is about to happen.
    pub banner: Vec<(String, String)>,
    /// The workspace as the run found it.
    pub tree: Option<String>,
}

/// One fresh try at one or more tasks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    /// Counts from 1 over the life of the loop.
    pub iteration: u32,
    pub tasks: Vec<String>,
    /// Counts from 1 for each task.
    pub number: u32,
    pub agent: String,
    pub escalated: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum GateKind {
    Setup,
    Baseline,
    Precheck,
    Check,
    /// A check, run on the test machinery as it was before the attempt.
    PinnedCheck,
    /// A check that failed, run on the last tree on which it passed.
    LastGood,
    FinalCheck,
    Judge,
    Review,
    /// The judge, on the criteria for the whole run.
    Acceptance,
    /// The runs that find out what the tests show about the work.
    Evidence,
    /// Tests that the worker never sees.
    HeldOut,
    /// Any other gate. Its events give its name.
    Other,
}

impl GateKind {
    /// Whether a model decides, and not a command.
    pub fn is_model(self) -> bool {
        matches!(self, Self::Judge | Self::Review | Self::Acceptance)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GateResult {
    pub gate: GateKind,
    /// A check's command, or a model gate's agent.
    pub name: String,
    pub passed: bool,
    /// A pass stands for the same `key` on the same `tree`.
    pub tree: String,
    pub key: String,
    pub seconds: f64,
    /// Why it failed, cut to what matters.
    pub output: String,
    pub verdict: Option<Verdict>,
}

/// Why an attempt did not land.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub by: FailedBy,
    /// One line.
    pub summary: String,
    pub detail: String,
}

impl Failure {
    /// A failure that its one line says all about.
    pub fn new(by: FailedBy, summary: impl Into<String>) -> Self {
        Self { by, summary: summary.into(), detail: String::new() }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FailedBy {
    Call,
    GivingUp,
    /// The worker asked the user, which is held against nobody. The summary is the question.
    Question,
    Integrity,
    Check,
    Judge,
    Review,
    /// Other work landed first, and the two do not merge.
    Conflict,
    /// A test that passed no longer does, or one that the user left red was bent.
    Evidence,
    HeldOut,
    /// The project's dependencies could not be installed.
    Setup,
    /// A check fails now and then with the work, and not without it.
    Flaky,
    /// The work has a lower grade than is required.
    Grade,
    /// The number that is to be improved is no better, or could not be measured. The work is not carried on from.
    Measure,
    /// No attempt could mend it, so the task is blocked at once.
    Impossible,
    /// Any other gate. The summary says which.
    Other,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Restored {
    pub path: String,
    /// Where the displaced version is kept.
    pub kept: Option<PathBuf>,
    pub is_plan: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LeftOut {
    pub path: String,
    /// What it is, such as "a core dump".
    pub what: String,
    /// Where it was moved to, if it was.
    pub kept: Option<PathBuf>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Landing {
    /// Empty in a loop that only edits.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub commit: String,
    pub subject: String,
    pub tree: String,
    /// What the gates saw: `tree` before the tick and the log entry.
    pub gated_tree: String,
    /// Empty for a closing commit.
    pub tasks: Vec<Landed>,
    /// Checks that passed for the first time, and so gate from now on: deferred ones, and those of the first tests.
    pub ratcheted: Vec<String>,
    /// The project checks that passed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Landed {
    pub task: String,
    /// What the judge could not verify. The task is then left unticked.
    pub needs_person: Option<String>,
    /// A hosted loop had no gate for it, and took the host's word.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unproven: bool,
    /// `None` only in journals from before there were grades. The task's card has one all the same.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grade: Option<Grade>,
    /// What the tests showed about the attempt's work.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Box<Findings>>,
    /// The work changed no file.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unchanged: bool,
}
