//! The flags that are also keys of `ralph.toml`, and the settings that they add up to.

mod browser;
mod cluster;
mod common;
mod delivery;
mod evidence;
mod issues;
mod tracker;
mod values;

pub use cluster::WorkerOptions;
pub use common::{CommonOptions, SandboxOptions};
pub use values::{command, duration};

use clap::{Args, ValueEnum};
use common::CheckOptions;
use ralph_engine::{Baseline, Completion, Settings};
use std::{path::PathBuf, time::Duration};
use values::criterion;

#[derive(Args)]
pub struct RunOptions {
    #[command(flatten)]
    pub common: CommonOptions,

    /// Show the order, the gates and the first prompt, and run nothing
    #[arg(long)]
    pub dry_run: bool,

    /// The static instructions [default: prompt.md, else built in]
    #[arg(long, value_name = "FILE", help_heading = "The plan")]
    prompt: Option<PathBuf>,
    /// Which reading to take, when the plan can be read two ways
    #[arg(long, value_name = "HOW", help_heading = "The plan")]
    read_as: Option<String>,
    /// The key that marks a task of a JSON or YAML plan as done [default: detected]
    #[arg(long, value_name = "KEY", help_heading = "The plan")]
    done_key: Option<String>,
    /// Where the agent and the checks start [default: the package that you start in, else the repository's root]
    #[arg(long, value_name = "DIR", help_heading = "The plan")]
    dir: Option<PathBuf>,
    /// How many tasks one attempt gets; they land as one commit
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..), help_heading = "The plan")]
    items_per_iteration: u32,
    /// Replace the note on progress after every N attempts; 0 is never
    #[arg(long, value_name = "N", default_value_t = 5, help_heading = "The plan")]
    reflect_every: u32,
    /// Look for more work when the plan is done; lifts the default iteration limit
    #[arg(long, help_heading = "The plan")]
    forever: bool,

    /// The agent that looks for more work
    #[arg(long, value_name = "AGENT", help_heading = "Agents")]
    planner: Option<String>,
    /// The agent that reviews; implies --review [default: --agent]
    #[arg(long, value_name = "AGENT", help_heading = "Agents")]
    reviewer: Option<String>,
    /// The agent that takes a task's last attempt
    #[arg(long, value_name = "AGENT", help_heading = "Agents")]
    escalate: Option<String>,

    /// Must pass for every task (repeats) [default: detected]
    #[arg(long, value_name = "CMD", value_parser = command, help_heading = "Gates")]
    check: Vec<String>,
    /// Must pass at the end (repeats)
    #[arg(long, value_name = "CMD", value_parser = command, help_heading = "Gates")]
    final_check: Vec<String>,
    /// What to do when a check is red at the start
    #[arg(long, ignore_case = true, help_heading = "Gates")]
    baseline: Option<BaselineFlag>,
    /// Let checks alone decide
    #[arg(long, help_heading = "Gates")]
    no_judge: bool,
    /// Have a fresh reviewer accept or reject each task's diff
    #[arg(long, help_heading = "Gates")]
    review: bool,
    /// What must be true of the whole run, in plain words; the judge verifies it at the end (repeats)
    #[arg(long, value_name = "TEXT", value_parser = criterion, help_heading = "Gates")]
    acceptance: Vec<String>,
    /// Files that the agent may not change (repeats)
    #[arg(long, value_name = "GLOB", help_heading = "Gates")]
    protect: Vec<String>,
    /// Protected files that the agent may change (repeats)
    #[arg(long, value_name = "GLOB", help_heading = "Gates")]
    unprotect: Vec<String>,

    /// What becomes of work that passes the gates
    #[arg(long, default_value = "commit", ignore_case = true, help_heading = "Git")]
    completion: CompletionFlag,
    /// Where work lands [default: ralph/NAME when on the default branch, else the current one]
    #[arg(long, value_name = "NAME", help_heading = "Git")]
    branch: Option<String>,
    /// With {id}, {title}, {category} and {name} [default: {title}]
    #[arg(long, value_name = "TEMPLATE", help_heading = "Git")]
    commit_subject: Option<String>,
    /// Keep the activity log out of the repository
    #[arg(long, help_heading = "Git")]
    no_activity_log: bool,
    /// Work and land in a worktree, and leave this checkout alone
    #[arg(long, help_heading = "Git")]
    worktree: bool,
    /// Prepares a worktree, and again when a manifest or lock file changes [default: detected]
    #[arg(long, value_name = "CMD", value_parser = command, help_heading = "Git")]
    setup: Option<String>,
    /// Ignored files of yours that each worktree gets, such as .env (repeats)
    #[arg(long, value_name = "GLOB", help_heading = "Git")]
    copy: Vec<String>,

    /// How many tasks to work on at once, each in a worktree
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=1000), help_heading = "Side by side")]
    jobs: u32,
    /// Make N attempts at each task at once, and land the best
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=256), help_heading = "Side by side")]
    best_of: u32,
    /// Build the whole plan N times, on N branches, and compare them
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=64), help_heading = "Side by side")]
    pub variants: u32,

    /// Worker attempts in this run; 0 is no limit [default: 50]
    #[arg(long, value_name = "N", value_parser = values::iterations, help_heading = "Limits")]
    max_iterations: Option<u32>,
    /// Failed attempts before a task is blocked
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..), help_heading = "Limits")]
    max_attempts: u32,
    /// How long to wait for a check that the machine broke, before the run pauses
    #[arg(long, value_name = "D", default_value = "1m", value_parser = duration, help_heading = "Limits")]
    outage_wait: Duration,

    #[command(flatten)]
    evidence: evidence::EvidenceOptions,
    #[command(flatten)]
    delivery: delivery::DeliveryOptions,
    #[command(flatten)]
    issues: issues::IssueOptions,
    #[command(flatten)]
    tracker: tracker::TrackerOptions,
    #[command(flatten)]
    browser: browser::BrowserOptions,
    #[command(flatten)]
    cluster: cluster::FleetOptions,
}

#[derive(Args)]
pub struct VerifyOptions {
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
    /// Prepares the clean checkout [default: the loop's, else detected]
    #[arg(long, value_name = "CMD", value_parser = command)]
    setup: Option<String>,
    /// Ignored files of yours that the clean checkout gets, such as .env (repeats)
    #[arg(long, value_name = "GLOB")]
    copy: Vec<String>,
    #[command(flatten)]
    checks: CheckOptions,
    #[command(flatten)]
    browser: browser::BrowserOptions,
}

#[derive(Args)]
pub struct TasksOptions {
    /// Print a JSON array, in file order
    #[arg(long)]
    pub json: bool,
    /// Which reading to take, when the plan can be read two ways
    #[arg(long, value_name = "HOW")]
    pub read_as: Option<String>,
    /// The key that marks a task of a JSON or YAML plan as done [default: detected]
    #[arg(long, value_name = "KEY")]
    pub done_key: Option<String>,
    /// First give each item of a plain list a checkbox, in the file
    #[arg(long)]
    pub add_boxes: bool,
    #[command(flatten)]
    pub issues: issues::IssueOptions,
}

#[derive(Clone, Copy, ValueEnum)]
enum BaselineFlag {
    Stop,
    Repair,
    Ratchet,
}

#[derive(Clone, Copy, ValueEnum)]
enum CompletionFlag {
    OnlyEdit,
    Commit,
    Pr,
    DraftPr,
}

impl RunOptions {
    pub fn settings(self) -> Settings {
        let mut common = self.common.settings();
        common.limits.iterations = match self.max_iterations {
            Some(most) => Some(most).filter(|&most| most > 0),
            None => common.limits.iterations.filter(|_| !self.forever),
        };
        common.limits.outage_wait = self.outage_wait;
        Settings {
            planner: self.planner,
            escalate: self.escalate,
            prompt: self.prompt,
            read_as: self.read_as,
            done_key: self.done_key,
            dir: self.dir,
            branch: self.branch,
            commit_subject: self.commit_subject,
            no_activity_log: self.no_activity_log,
            checks: self.check,
            final_checks: self.final_check,
            baseline: self.baseline.map(|baseline| match baseline {
                BaselineFlag::Stop => Baseline::Stop,
                BaselineFlag::Repair => Baseline::Repair,
                BaselineFlag::Ratchet => Baseline::Ratchet,
            }),
            no_judge: self.no_judge,
            review: self.review || self.reviewer.is_some(),
            reviewer: self.reviewer,
            acceptance: self.acceptance,
            evidence: self.evidence.settings(),
            completion: match self.completion {
                CompletionFlag::OnlyEdit => Completion::OnlyEdit,
                CompletionFlag::Commit => Completion::Commit,
                CompletionFlag::Pr => Completion::Pr,
                CompletionFlag::DraftPr => Completion::DraftPr,
            },
            delivery: self.delivery.settings(),
            issues: self.issues.settings(),
            tracker: self.tracker.settings(),
            browser: self.browser.settings(),
            protect: self.protect,
            unprotect: self.unprotect,
            max_attempts: self.max_attempts,
            items_per_iteration: self.items_per_iteration as usize,
            reflect_every: self.reflect_every,
            forever: self.forever,
            jobs: self.jobs,
            best_of: self.best_of,
            cluster: self.cluster.settings(),
            worktree: self.worktree,
            setup: self.setup,
            copy: self.copy,
            ..common
        }
    }
}

impl VerifyOptions {
    pub fn settings(self) -> Settings {
        Settings { setup: self.setup, copy: self.copy, browser: self.browser.settings(), ..self.checks.settings() }
    }
}
