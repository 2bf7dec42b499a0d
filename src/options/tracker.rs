//! The flags for a tracker that is a program.

use super::command;
use clap::Args;
use ralph_engine::work::TrackerSettings;

#[derive(Args)]
pub struct TrackerOptions {
    /// Run for each task that is done, with $RALPH_TASK_ID and $RALPH_COMMIT
    #[arg(long, value_name = "CMD", value_parser = command, help_heading = "Trackers")]
    on_done: Option<String>,
    /// Run for each task that is blocked, with $RALPH_TASK_ID and $RALPH_REASON
    #[arg(long, value_name = "CMD", value_parser = command, help_heading = "Trackers")]
    on_blocked: Option<String>,
    /// Run the checks that come with the tasks of cmd:COMMAND
    #[arg(long, help_heading = "Trackers")]
    trust_checks: bool,
}

impl TrackerOptions {
    pub fn settings(self) -> TrackerSettings {
        let mut settings = TrackerSettings::default();
        (settings.on_done, settings.on_blocked, settings.trust_checks) =
            (self.on_done, self.on_blocked, self.trust_checks);
        settings
    }
}
