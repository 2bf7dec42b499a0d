//! `--on-done` and `--on-blocked`: the user's commands that are told what each task came to.

use super::tracker::{self, News, Program};
use crate::{
    calls::{Host, Session},
    model::{Ending, Outcome},
};
use std::{collections::HashSet, path::Path};

pub(crate) struct ReportBack {
    program: Program,
    /// What a command failed on, which waits for the next run.
    failed: HashSet<(String, String)>,
}

impl ReportBack {
    pub fn new(root: &Path, host: &Host) -> Self {
        Self { program: Program::new(root, host), failed: HashSet::new() }
    }

    pub fn catch_up(&mut self, session: &Session) -> Result<(), Ending> {
        let commands = &session.settings.tracker;
        if commands.on_done.is_none() && commands.on_blocked.is_none() || session.settings.variant.is_some() {
            return Ok(());
        }
        tracker::report(&session.recorder, "command", |News { task, outcome, key }| {
            let (flag, command, variable) = match outcome {
                Ok(commit) => ("--on-done", &commands.on_done, ("RALPH_COMMIT", &**commit)),
                Err(reason) => ("--on-blocked", &commands.on_blocked, ("RALPH_REASON", &**reason)),
            };
            let news = (task.clone(), key.clone());
            let Some(command) = command.as_ref().filter(|_| !self.failed.contains(&news)) else { return Ok(false) };
            match self.program.run(flag, command, &[("RALPH_TASK_ID", task), variable]) {
                Err(ending) if ending.outcome == Outcome::CannotRun => {
                    self.failed.insert(news);
                    session.recorder.warn(format!("For task {task}, {}. The next run tries again.", ending.reason))?;
                    Ok(false)
                }
                ran => ran.map(|_| true),
            }
        })
    }
}
