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

pub(super) fn checks(api: &Api, commit: &str) -> Result<Vec<CiCheck>, Ending> {
    // A job that needs another has no check run until that one ends, so the workflows are asked first.
    let workflows = api.request("GET", &format!("actions/runs?per_page=100&head_sha={commit}"), None)?;
    let workflows =
        if matches!(workflows.status, 403 | 404) { Vec::new() } else { workflows.json::<Runs>()?.check_runs };
    let has_no_jobs =
        |run: &&Reported| matches!(run.conclusion.as_deref(), None | Some("startup_failure" | "action_required"));
    let mut checks: Vec<CiCheck> = workflows.iter().filter(has_no_jobs).map(Reported::check).collect();

    let pages = api.pages::<Runs>(&format!("commits/{commit}/check-runs"))?;
    let runs: Vec<Reported> = pages.into_iter().flat_map(|page| page.check_runs).collect();
    let gave_way = |run: &Reported| {
        run.status() == CiStatus::Stopped && runs.iter().any(|later| later.name == run.name && later.id > run.id)
    };
    checks.extend(runs.iter().filter(|run| !gave_way(run)).map(Reported::check));

    let pages = api.pages::<Statuses>(&format!("commits/{commit}/status"))?;
    checks.extend(pages.into_iter().flat_map(|page| page.statuses).map(Status::check));
    Ok(checks)
}

impl Reported {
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
        let report: Vec<&str> =
            ["title", "summary", "text"].iter().filter_map(|key| self.output[key].as_str()).collect();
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
