//! The flags that say where a loop and its workers meet, and those of a worker.

use super::{SandboxOptions, values};
use clap::{Args, builder::NonEmptyStringValueParser};
use ralph_engine::fleet::Cluster;
use std::time::Duration;

const HEADING: &str = "Other machines (builds with the `cluster` feature)";

#[derive(Args)]
pub struct ClusterOptions {
    /// The Temporal server that carries attempts to workers, such as localhost:7233
    #[arg(long, value_name = "ADDRESS", value_parser = NonEmptyStringValueParser::new(), help_heading = HEADING)]
    temporal: Option<String>,
    /// The queue on it [default: named after the git remote]
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new(), help_heading = HEADING)]
    task_queue: Option<String>,
    /// The remote that code travels through [default: origin, or the only one]
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new(), help_heading = HEADING)]
    git_remote: Option<String>,
}

/// What only a loop says to its workers.
#[derive(Args)]
pub struct FleetOptions {
    #[command(flatten)]
    cluster: ClusterOptions,
    /// How long a worker may be silent before another gets its attempt [default: 30s]
    #[arg(long, value_name = "D", value_parser = worker_timeout, help_heading = HEADING)]
    worker_timeout: Option<Duration>,
}

#[derive(Args)]
pub struct WorkerOptions {
    /// How many attempts to serve at once, for each clone
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=256))]
    pub jobs: u32,
    /// Works in place of the loop's --agent [default: the loop's, else the first that is ready]
    #[arg(long, value_name = "AGENT", value_parser = NonEmptyStringValueParser::new())]
    pub agent: Option<String>,
    /// What loops call this worker [default: the machine's name and the process id]
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    pub name: Option<String>,
    /// Print the attempts' events on stdout, one JSON object a line
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub cluster: ClusterOptions,
    #[command(flatten)]
    pub sandbox: SandboxOptions,
}

impl ClusterOptions {
    pub fn settings(self) -> Option<Cluster> {
        Some(Cluster { address: self.temporal?, queue: self.task_queue, remote: self.git_remote, worker_timeout: None })
    }
}

impl FleetOptions {
    pub fn settings(self) -> Option<Cluster> {
        Some(Cluster { worker_timeout: self.worker_timeout, ..self.cluster.settings()? })
    }
}

fn worker_timeout(text: &str) -> Result<Duration, String> {
    let too_short = || "give at least 3s: a worker is heard from once a second".to_owned();
    Some(values::duration(text)?).filter(|time| time.as_secs() >= 3).ok_or_else(too_short)
}
