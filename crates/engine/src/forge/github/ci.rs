//! What CI says of one commit: its check runs, its statuses, and the workflows that have yet to report.

use super::Api;
use crate::{
    forge::{CiCheck, CiStatus},
    model::Ending,
    text,
};
use ralph_exec::{Excerpt, Secrets};
use regex::Regex;
use serde::Deserialize;
use serde_json::Value;
use std::sync::LazyLock;

/// How much of a job's log a repair gets, from its start and from before its last error.
const LOG_START: usize = 500;
const LOG_END: usize = 6000;

/// A check run or a workflow run.
#[derive(Deserialize)]
struct Reported {
    id: u64,
    name: Option<String>,
    conclusion: Option<String>,
    #[serde(default)]
    app: Value,
    #[serde(default)]
    output: Value,
    /// A workflow's run and the check runs of its jobs are one suite. Each names it in its own way.
    #[serde(default)]
    check_suite: Value,
    check_suite_id: Option<u64>,
    /// Only a workflow's run has these.
    workflow_id: Option<u64>,
    event: Option<String>,
    html_url: Option<String>,
}

#[derive(Deserialize)]
struct Runs {
    #[serde(alias = "workflow_runs")]
    check_runs: Vec<Reported>,
}

#[derive(Deserialize)]
struct Statuses {
    statuses: Vec<Status>,
}

#[derive(Deserialize)]
struct Status {
    context: String,
    state: String,
    description: Option<String>,
    target_url: Option<String>,
}

/// The permissions that this login lacks to read what CI says of `commit`.
pub(super) fn missing_permissions(api: &Api, commit: &str) -> Result<Vec<&'static str>, Ending> {
    let mut missing = Vec::new();
    for (permission, path) in [
        ("checks", format!("commits/{commit}/check-runs?per_page=1")),
        ("statuses", format!("commits/{commit}/status?per_page=1")),
        ("actions", "actions/runs?per_page=1".to_owned()),
    ] {
        missing.extend((api.request("GET", &path, None)?.status == 403).then_some(permission));
    }
    Ok(missing)
}

pub(super) fn checks(api: &Api, commit: &str) -> Result<Vec<CiCheck>, Ending> {
    // A job that needs another has no check run until that one ends, so the workflows are asked first.
    let workflows = api.request("GET", &format!("actions/runs?per_page=100&head_sha={commit}"), None)?;
    // A server that has no Actions does not know the address.
    let workflows = if workflows.status == 404 { Vec::new() } else { workflows.json::<Runs>()?.check_runs };
    let pages = api.pages::<Runs>(&format!("commits/{commit}/check-runs"))?;
    let runs: Vec<Reported> = pages.into_iter().flat_map(|page| page.check_runs).collect();
    let mut checks = standing(&workflows, &runs);

    let pages = api.pages::<Statuses>(&format!("commits/{commit}/status"))?;
    checks.extend(pages.into_iter().flat_map(|page| page.statuses).map(Status::check));
    Ok(checks)
}

/// What still counts of a commit's workflow runs and check runs.
fn standing(workflows: &[Reported], runs: &[Reported]) -> Vec<CiCheck> {
    let workflow_of = |run: &Reported| workflows.iter().find(|workflow| workflow.has_job(run));
    // Two workflows may each have a job of one name, and one workflow may run for a push and for its pull request.
    let origin = |run: &Reported| {
        let workflow = workflow_of(run).map(|workflow| (workflow.workflow_id, workflow.event.clone()));
        (run.app["slug"].clone(), workflow)
    };
    let is_current = |workflow: &Reported| {
        let mut others = workflows.iter().filter(|other| other.workflow_id == workflow.workflow_id);
        !others.any(|other| other.replaces(workflow, other.event == workflow.event))
    };
    let counts = |run: &&Reported| !runs.iter().any(|other| other.replaces(run, origin(other) == origin(run)));
    let runs: Vec<&Reported> = runs.iter().filter(counts).collect();
    // A workflow can fail with no job to show for it, as when its file is invalid.
    let says_more = |workflow: &&Reported| match workflow.status() {
        CiStatus::Passed | CiStatus::Skipped => false,
        CiStatus::Running => true,
        status => is_current(workflow) && !runs.iter().any(|run| workflow.has_job(run) && run.status() == status),
    };
    workflows.iter().filter(says_more).chain(runs.iter().copied()).map(Reported::check).collect()
}

impl Reported {
    fn has_job(&self, run: &Self) -> bool {
        self.check_suite_id.is_some() && self.check_suite_id == run.check_suite["id"].as_u64()
    }

    /// Whether this is a later run in place of `old`. One that was cancelled gives way to any of its name.
    fn replaces(&self, old: &Self, has_same_origin: bool) -> bool {
        let is_rerun = has_same_origin && self.status() != CiStatus::Skipped;
        self.id > old.id && self.name == old.name && (is_rerun || old.status() == CiStatus::Stopped)
    }

    fn status(&self) -> CiStatus {
        match self.conclusion.as_deref() {
            None => CiStatus::Running,
            Some("success") => CiStatus::Passed,
            Some("skipped" | "neutral") => CiStatus::Skipped,
            Some("failure" | "timed_out" | "startup_failure") => CiStatus::Failed,
            Some(_) => CiStatus::Stopped,
        }
    }

    fn check(&self) -> CiCheck {
        let mut report: Vec<&str> =
            ["title", "summary", "text"].iter().filter_map(|key| self.output[key].as_str()).collect();
        if self.app.is_null() {
            report.push("The workflow failed with no job to blame, so look for a mistake in its file.");
            report.extend(self.html_url.as_deref());
        }
        CiCheck {
            name: text::one_line(self.name.as_deref().unwrap_or("a workflow"), 100),
            status: self.status(),
            report: report.join("\n"),
            job: (self.app["slug"] == "github-actions").then_some(self.id),
        }
    }
}

impl Status {
    fn check(self) -> CiCheck {
        let status = match self.state.as_str() {
            "success" => CiStatus::Passed,
            "pending" => CiStatus::Running,
            _ => CiStatus::Failed,
        };
        let report: Vec<String> = self.description.into_iter().chain(self.target_url).collect();
        CiCheck { name: text::one_line(&self.context, 100), status, report: report.join("\n"), job: None }
    }
}

/// Why a check failed, cut to what matters.
pub(super) fn log(check: &CiCheck, api: &Api, secrets: &Secrets) -> Result<String, Ending> {
    static NOISE: LazyLock<Regex> =
        LazyLock::new(|| crate::text::pattern(r"(?m)^\u{feff}?\d{4}-\d\d-\d\dT[\d:.]+Z |\x1b\[[0-9;]*[A-Za-z]|\r"));
    let log = check.job.map(|job| api.download(&format!("actions/jobs/{job}/logs"))).transpose()?;
    let log = log.flatten().unwrap_or_default();
    // After the last error comes the runner's own cleaning up.
    let end = log.rfind("##[error]").and_then(|at| Some(at + log[at..].find('\n')?)).unwrap_or(log.len());
    let mut excerpt = Excerpt::new(LOG_START, LOG_END);
    excerpt.push(format!("{}\n{}", check.report, NOISE.replace_all(&log[..end], "")).trim().as_bytes());
    Ok(excerpt.masked(secrets))
}
