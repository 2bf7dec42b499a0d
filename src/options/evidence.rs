//! The flags for what shows that a task is done.

use super::{command, values::duration};
use clap::{
    Args,
    builder::{PossibleValuesParser, TypedValueParser},
};
use ralph_engine::{Grade, evidence::EvidenceSettings};
use std::{path::PathBuf, time::Duration};

#[derive(Args)]
#[command(next_help_heading = "Evidence")]
pub struct EvidenceOptions {
    /// The lowest grade that may land; weaker work is sent back
    #[arg(long, value_name = "GRADE", ignore_case = true, value_parser = grade())]
    require: Option<Grade>,
    /// Judge the tasks that have a check too
    #[arg(long)]
    judge_always: bool,
    /// The time that a task may spend finding the lines that no test notices; 0 is never
    #[arg(long, value_name = "D", default_value = "60s", value_parser = duration)]
    probe: Duration,
    /// JUnit XML that the checks write, for a test runner that Ralph does not know (repeats)
    #[arg(long, value_name = "GLOB")]
    test_report: Vec<String>,
    /// A check that the worker never sees; it gates from when it first passes, and must pass at the end (repeats)
    #[arg(long, value_name = "CMD", value_parser = command)]
    hidden_check: Vec<String>,
    /// Files that the worker cannot read, laid over the tree while a hidden check runs
    #[arg(long, value_name = "DIR")]
    hidden_files: Option<PathBuf>,
    /// The agent that writes held-out tests from each task alone
    #[arg(long, value_name = "AGENT")]
    tester: Option<String>,
}

impl EvidenceOptions {
    pub fn settings(self) -> EvidenceSettings {
        let Self { require, judge_always, probe, test_report, hidden_check, hidden_files, tester } = self;
        let (test_reports, hidden_checks) = (test_report, hidden_check);
        EvidenceSettings { require, judge_always, probe, test_reports, hidden_checks, hidden_files, tester }
    }
}

fn grade() -> impl TypedValueParser<Value = Grade> {
    PossibleValuesParser::new(["judged", "tested", "checked"]).try_map(|word| word.parse::<Grade>())
}
