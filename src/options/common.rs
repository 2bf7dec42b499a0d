//! The flags that every kind of loop takes: agents, limits and the sandbox.

use super::values::{Most, dollars, duration, tokens};
use clap::{Args, ValueEnum, builder::NonEmptyStringValueParser};
use ralph_engine::{Limits, SandboxMode, SandboxSettings, Settings};
use std::{path::PathBuf, time::Duration};

/// What every kind of loop takes.
#[derive(Args)]
pub struct CommonOptions {
    /// The loop's name [default: the plan's file stem]
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    pub name: Option<String>,
    /// Print events on stdout, one JSON object a line
    #[arg(long)]
    pub json: bool,
    /// Say when the loop ends, blocks a task, asks or waits on a limit: desktop, a webhook's URL, or a command (repeats)
    #[arg(long, value_name = "WHERE", value_parser = crate::notify::Parser)]
    notify: Vec<String>,

    /// Such as claude, codex:MODEL, anthropic:MODEL, local, acp:COMMAND or cmd:COMMAND; several take turns at a plan [default: the first that is ready]
    #[arg(long, value_name = "AGENT", value_parser = NonEmptyStringValueParser::new(), help_heading = "Agents")]
    agent: Vec<String>,
    /// The agent that judges [default: --agent]
    #[arg(long, value_name = "AGENT", help_heading = "Agents")]
    judge: Option<String>,
    /// The agent that works on while another is at its usage limit
    #[arg(long, value_name = "AGENT", help_heading = "Agents")]
    fallback: Option<String>,

    /// Dollars for this run, over every role; none is no limit
    #[arg(long, value_name = "USD", value_parser = dollars, help_heading = "Limits")]
    max_cost: Option<Most<f64>>,
    /// What a model costs, in dollars for a million tokens, such as gpt-7=2.5/10 (repeats) [default: as reported, else the list price]
    #[arg(long, value_name = "MODEL=IN/OUT", help_heading = "Limits")]
    price: Vec<ralph_agent::Price>,
    /// Tokens for this run, over every role; none is no limit
    #[arg(long, value_name = "N", value_parser = tokens, help_heading = "Limits")]
    max_tokens: Option<Most<u64>>,
    /// Time for this run, such as 8h; none is no limit
    #[arg(long, value_name = "D", value_parser = duration, help_heading = "Limits")]
    max_time: Option<Duration>,
    /// The longest that one call may take; 0 is no limit
    #[arg(long, value_name = "D", default_value = "60m", value_parser = duration, help_heading = "Limits")]
    attempt_timeout: Duration,
    /// The longest that an agent may be silent; 0 is no limit
    #[arg(long, value_name = "D", default_value = "15m", value_parser = duration, help_heading = "Limits")]
    idle_timeout: Duration,
    /// How long to wait out rate limits, overload and network errors
    #[arg(long, value_name = "D", default_value = "30m", value_parser = duration, help_heading = "Limits")]
    retry_for: Duration,

    #[command(flatten)]
    checks: CheckOptions,
}

/// How commands are run.
#[derive(Args)]
pub struct CheckOptions {
    /// The longest that one check may take; 0 is no limit
    #[arg(long, value_name = "D", default_value = "10m", value_parser = duration, help_heading = "Limits")]
    check_timeout: Duration,
    #[command(flatten)]
    sandbox: SandboxOptions,
}

#[derive(Args)]
pub struct SandboxOptions {
    /// With no sandbox to be had, `auto` warns and `required` stops
    #[arg(long, default_value = "auto", ignore_case = true, help_heading = "Sandbox")]
    sandbox: SandboxFlag,
    /// Also allow writes here (repeats)
    #[arg(long, value_name = "PATH", help_heading = "Sandbox")]
    allow_write: Vec<PathBuf>,
    /// Allow this Unix socket (repeats)
    #[arg(long, value_name = "PATH", help_heading = "Sandbox")]
    allow_socket: Vec<PathBuf>,
    /// Let this secret variable in (repeats)
    #[arg(long, value_name = "NAME", help_heading = "Sandbox")]
    pass_env: Vec<String>,
    /// Confine the network to these hosts and the agent's own API (repeats)
    #[arg(long, value_name = "HOST", help_heading = "Sandbox")]
    allow_domain: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum SandboxFlag {
    Auto,
    Required,
    Off,
}

impl CommonOptions {
    pub fn settings(self) -> Settings {
        let checks = self.checks.settings();
        let limits = Limits {
            cost: self.max_cost.and_then(|most| most.0),
            tokens: self.max_tokens.and_then(|most| most.0),
            time: self.max_time.and_then(limit),
            attempt_timeout: limit(self.attempt_timeout),
            idle_timeout: limit(self.idle_timeout),
            retry_for: self.retry_for,
            ..checks.limits
        };
        let mut agents = self.agent.into_iter();
        let (agent, more_agents) = (agents.next().unwrap_or_default(), agents.collect());
        Settings {
            agent,
            more_agents,
            notify: self.notify,
            judge: self.judge,
            fallback: self.fallback,
            prices: self.price,
            limits,
            ..checks
        }
    }
}

impl CheckOptions {
    pub fn settings(self) -> Settings {
        let limits = Limits { check_timeout: limit(self.check_timeout), ..Limits::default() };
        Settings { limits, sandbox: self.sandbox.settings(), ..Settings::default() }
    }
}

impl SandboxOptions {
    pub fn settings(self) -> SandboxSettings {
        let mode = match self.sandbox {
            SandboxFlag::Auto => SandboxMode::Auto,
            SandboxFlag::Required => SandboxMode::Required,
            SandboxFlag::Off => SandboxMode::Off,
        };
        let Self { allow_write, allow_socket, pass_env, allow_domain, .. } = self;
        SandboxSettings { mode, allow_write, allow_socket, pass_env, allow_domain }
    }
}

fn limit(time: Duration) -> Option<Duration> {
    (!time.is_zero()).then_some(time)
}
