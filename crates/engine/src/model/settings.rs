//! What a run was asked to do, with every default filled in.

use crate::model::{
    browser::BrowserSettings,
    delivery::DeliverySettings,
    evidence::EvidenceSettings,
    goal::GoalSettings,
    hosted::HostedSettings,
    issues::{IssueSettings, SCHEME},
    measure::Metric,
    work::{TrackerSettings, Work},
};
use crate::text;
use serde::{Deserialize, Serialize};
use std::{
    path::{Path, PathBuf},
    time::Duration,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub agent: String,
    /// More workers, which take turns with `agent`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub more_agents: Vec<String>,
    pub judge: Option<String>,
    pub reviewer: Option<String>,
    pub planner: Option<String>,
    pub escalate: Option<String>,
    pub fallback: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub prices: Vec<ralph_agent::Price>,
    pub prompt: Option<PathBuf>,
    pub read_as: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub done_key: Option<String>,
    /// Where the agent and the checks start, from the repository's root. See [`Self::dir`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dir: Option<PathBuf>,
    pub branch: Option<String>,
    pub commit_subject: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub no_activity_log: bool,
    /// The run merges the base in and mends what that breaks, and leaves the plan's other tasks.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub only_syncs: bool,
    pub checks: Vec<String>,
    pub final_checks: Vec<String>,
    pub baseline: Option<Baseline>,
    pub no_judge: bool,
    pub review: bool,
    pub evidence: EvidenceSettings,
    /// Plain-language criteria for the whole run.
    pub acceptance: Vec<String>,
    pub protect: Vec<String>,
    pub unprotect: Vec<String>,
    pub max_attempts: u32,
    pub items_per_iteration: usize,
    /// 0 is never.
    pub reflect_every: u32,
    pub forever: bool,
    pub jobs: u32,
    /// How many attempts compete for each task.
    pub best_of: u32,
    /// Which of the builds of `--variants` this loop is, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variant: Option<u32>,
    /// Set when the attempts run on other machines.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<Cluster>,
    pub worktree: bool,
    pub setup: Option<String>,
    /// Globs for the user's untracked files that each worktree gets a copy of.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub copy: Vec<String>,
    pub completion: Completion,
    pub delivery: DeliverySettings,
    /// The task source as the user named it, unless it is a plan file or `issues`. See [`Self::task_source`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    pub issues: IssueSettings,
    pub tracker: TrackerSettings,
    /// Set for a loop of `ralph do`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub work: Option<Work>,
    pub browser: BrowserSettings,
    /// Whom to tell. It is never stored or printed, as a webhook's address is a secret.
    #[serde(skip)]
    pub notify: Vec<String>,
    pub limits: Limits,
    pub sandbox: SandboxSettings,
    /// `None` for a loop that works through a plan.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub goal: Option<GoalSettings>,
    /// Set when the user's own agent does the work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hosted: Option<HostedSettings>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            agent: String::new(),
            more_agents: Vec::new(),
            judge: None,
            reviewer: None,
            planner: None,
            escalate: None,
            fallback: None,
            prices: Vec::new(),
            prompt: None,
            read_as: None,
            done_key: None,
            dir: None,
            branch: None,
            commit_subject: None,
            no_activity_log: false,
            only_syncs: false,
            checks: Vec::new(),
            final_checks: Vec::new(),
            baseline: None,
            no_judge: false,
            review: false,
            evidence: EvidenceSettings::default(),
            acceptance: Vec::new(),
            protect: Vec::new(),
            unprotect: Vec::new(),
            max_attempts: 3,
            items_per_iteration: 1,
            reflect_every: 5,
            forever: false,
            jobs: 1,
            best_of: 1,
            variant: None,
            cluster: None,
            worktree: false,
            setup: None,
            copy: Vec::new(),
            completion: Completion::default(),
            delivery: DeliverySettings::default(),
            source: None,
            issues: IssueSettings::default(),
            tracker: TrackerSettings::default(),
            work: None,
            browser: BrowserSettings::default(),
            notify: Vec::new(),
            limits: Limits::default(),
            sandbox: SandboxSettings::default(),
            goal: None,
            hosted: None,
        }
    }
}

impl Settings {
    pub fn plan_hints(&self) -> ralph_plan::Hints<'_> {
        ralph_plan::Hints { read_as: self.read_as.as_deref(), done_key: self.done_key.as_deref() }
    }

    /// Where the agent and the checks start. It is empty for the repository's root.
    pub fn dir(&self) -> &Path {
        self.dir.as_deref().filter(|dir| *dir != Path::new(".")).unwrap_or(Path::new(""))
    }

    /// Those of the repository's `files` that are in [`Self::dir`], by their paths from there.
    pub(crate) fn seen_from_dir(&self, files: Vec<PathBuf>) -> Vec<PathBuf> {
        files.iter().filter_map(|file| Some(file.strip_prefix(self.dir()).ok()?.to_owned())).collect()
    }

    /// The globs of `--test-report`, from the repository's root.
    pub(crate) fn test_reports(&self) -> Vec<String> {
        self.evidence.test_reports.iter().map(|glob| self.dir().join(glob).to_string_lossy().into_owned()).collect()
    }

    /// Where the tasks come from, as `SCHEME:NAME`. `None` is a plan file.
    pub fn task_source(&self) -> Option<String> {
        self.issues.source().or_else(|| self.source.clone())
    }

    pub fn set_task_source(&mut self, source: Option<&str>) {
        // GitHub's issues are stored under the key that they were released with.
        self.issues.repo = source.and_then(|source| source.strip_prefix(SCHEME)).map(str::to_owned);
        self.source = source.filter(|_| self.issues.repo.is_none()).map(str::to_owned);
        if source.is_some() {
            // These would otherwise be applied to the mirror.
            (self.tracker.read_as, self.tracker.done_key) = (self.read_as.take(), self.done_key.take());
            self.no_activity_log |= self.source.is_some();
        }
    }

    /// The number that the loop is to improve, if it has one.
    pub fn metric(&self) -> Option<&Metric> {
        self.work.as_ref()?.metric.as_ref()
    }

    /// Why a run on a task source has nothing to do.
    pub fn nothing_to_take(&self) -> String {
        self.source
            .as_ref()
            .map_or_else(|| self.issues.nothing_to_take(), |source| format!("{source} has no open task"))
    }

    pub fn opens_pull_request(&self) -> bool {
        matches!(self.completion, Completion::Pr | Completion::DraftPr)
    }

    /// Whether any call on this machine goes to `agent`. In a hosted loop only a model gate can.
    pub fn calls_agent(&self) -> bool {
        if self.cluster.is_some() {
            return !self.acceptance.is_empty() && self.judge.is_none() || self.forever && self.planner.is_none();
        }
        self.hosted.is_none() || self.calls_judge() && self.judge.is_none() || self.review && self.reviewer.is_none()
    }

    /// The agents that have to be ready on this machine.
    pub fn agents_here(&self) -> impl Iterator<Item = &String> {
        let attempts_here = self.cluster.is_none();
        let judges_here = attempts_here && !self.no_judge || !self.acceptance.is_empty();
        let of_attempts = [&self.reviewer, &self.escalate, &self.fallback, &self.evidence.tester]
            .into_iter()
            .flatten()
            .chain(&self.more_agents);
        let roles = [
            Some(&self.agent).filter(|_| self.calls_agent()),
            self.judge.as_ref().filter(|_| judges_here),
            self.planner.as_ref(),
        ];
        roles.into_iter().flatten().chain(of_attempts.filter(move |_| attempts_here))
    }

    /// Whether the loop is the conditions for finishing a host's task.
    pub fn is_conditions(&self) -> bool {
        self.hosted.as_ref().is_some_and(|hosted| hosted.conditions)
    }

    /// How many attempts may be in flight.
    pub fn job_count(&self) -> u32 {
        self.jobs.max(self.best_of)
    }

    /// The worker whose turn it is, for an iteration that counts from 1.
    pub fn worker_for(&self, iteration: u32) -> &String {
        let turn = iteration.saturating_sub(1) as usize % (self.more_agents.len() + 1);
        turn.checked_sub(1).map_or(&self.agent, |other| &self.more_agents[other])
    }

    pub fn calls_judge(&self) -> bool {
        !self.no_judge || !self.acceptance.is_empty()
    }

    /// The agent of a role that may have been given one of its own.
    pub fn agent_or<'a>(&'a self, role: &'a Option<String>) -> &'a str {
        role.as_deref().unwrap_or(&self.agent)
    }
}

/// The bounds of one run. `None` is no limit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Limits {
    pub iterations: Option<u32>,
    pub cost: Option<f64>,
    pub tokens: Option<u64>,
    pub time: Option<Duration>,
    pub attempt_timeout: Option<Duration>,
    pub idle_timeout: Option<Duration>,
    pub check_timeout: Option<Duration>,
    /// How long one call is tried again through rate limits, overload and network errors.
    pub retry_for: Duration,
    /// How long a check that the machine broke is waited for.
    pub outage_wait: Duration,
}

impl Limits {
    /// For the banner.
    pub(crate) fn describe(&self) -> String {
        let set = [
            Some(self.iterations.map_or("no iteration limit".to_owned(), |most| text::count(most, "iteration"))),
            Some(self.cost.map_or("no cost limit".to_owned(), |cost| format!("${cost}"))),
            self.tokens.map(|tokens| text::count(tokens, "token")),
            self.time.map(text::duration),
        ];
        set.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

impl Default for Limits {
    fn default() -> Self {
        let minutes = Duration::from_mins;
        Self {
            iterations: Some(50),
            cost: None,
            tokens: None,
            time: None,
            attempt_timeout: Some(minutes(60)),
            idle_timeout: Some(minutes(15)),
            check_timeout: Some(minutes(10)),
            retry_for: minutes(30),
            outage_wait: minutes(1),
        }
    }
}

/// What becomes of proven work.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Completion {
    /// It stays in the files, and nothing is committed.
    OnlyEdit,
    #[default]
    Commit,
    Pr,
    DraftPr,
}

/// What to do when a project check is red before any work.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Baseline {
    Stop,
    Repair,
    Ratchet,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SandboxSettings {
    pub mode: SandboxMode,
    pub allow_write: Vec<PathBuf>,
    pub allow_socket: Vec<PathBuf>,
    pub pass_env: Vec<String>,
    pub allow_domain: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SandboxMode {
    #[default]
    Auto,
    Required,
    Off,
}

/// Where a loop and its workers meet.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cluster {
    pub address: String,
    /// `None` is one that is named after the repository.
    pub queue: Option<String>,
    pub remote: Option<String>,
    /// How long a worker may be silent before another gets its attempt. `None` is the usual time.
    pub worker_timeout: Option<Duration>,
}
