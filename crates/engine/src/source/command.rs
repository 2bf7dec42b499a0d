//! `cmd:COMMAND`: the tasks are whatever plan a program prints.

use super::{
    Connected, Listing, Repeats, TaskSource,
    tracker::{self, Program},
};
use crate::{
    Error, Result,
    calls::Host,
    git::Repo,
    model::{Ending, Settings, work::TrackerSettings},
    text,
};
use ralph_plan::{Hints, Plan, Status};
use serde_json::Value;
use std::{collections::HashMap, path::Path};

struct Command {
    command: String,
    program: Program,
    settings: TrackerSettings,
}

pub(super) fn connect(command: &str, checkout: Option<&Repo>, settings: &mut Settings, host: &Host) -> Connected {
    if command.trim().is_empty() {
        return Err(
            Error::new("cmd: names no command", "Give one that prints a plan: ralph run 'cmd:./tasks.sh'").into()
        );
    }
    let root = checkout.map_or(Path::new("."), |repo| &repo.root);
    let command = ralph_syntax::shell::with_failures_told(command).unwrap_or_else(|| command.to_owned());
    Ok(Box::new(Command { command, program: Program::new(root, host), settings: settings.tracker.clone() }))
}

impl TaskSource for Command {
    fn list(&mut self) -> Result<Listing, Ending> {
        let printed = self.program.run("the command that lists the tasks", &self.command, &[])?;
        let mut listing = Listing { repeats: Repeats::Never, ..Listing::default() };
        let Some(plan) = self.read(&printed)? else { return Ok(listing) };
        // A position would name another task as soon as one is closed.
        let stable =
            |task: &ralph_plan::Task| format!("{}-{:.4}", text::first_words(&task.title), text::digest([&task.title]));
        let ids: HashMap<String, String> =
            plan.tasks.iter().filter(|it| !it.named).map(|it| (it.id.clone(), stable(it))).collect();
        let rename = |id: &mut String| *id = ids.get(id).unwrap_or(id).clone();
        let (mut unchecked, trust_checks) = (Vec::new(), self.settings.trust_checks);
        for mut task in plan.tasks.into_iter().filter(|task| task.status == Status::Open) {
            [&mut task.id].into_iter().chain(&mut task.depends_on).for_each(rename);
            task.checks.extend(plan.checks.iter().cloned());
            unchecked.extend((!task.checks.is_empty() && !trust_checks).then(|| task.id.clone()));
            if listing.tasks.iter().all(|other| other.id != task.id) {
                listing.tasks.push(tracker::untrusted(task, trust_checks));
            }
        }
        let said =
            format!("Left out the checks of {}: give --trust-checks to have them run.", text::some_of(&unchecked));
        listing.left_out.extend((!unchecked.is_empty()).then_some(said));
        Ok(listing)
    }
}

impl Command {
    /// `None` for a list with nothing in it.
    fn read(&self, printed: &str) -> Result<Option<Plan>> {
        fn is_empty(value: &Value) -> bool {
            match value {
                Value::Null => true,
                Value::Array(items) => items.is_empty(),
                Value::Object(fields) => {
                    let mut parts = fields.values().filter(|it| it.is_array() || it.is_object()).peekable();
                    parts.peek().is_some() && parts.all(is_empty)
                }
                _ => false,
            }
        }
        let printed = printed.trim_start_matches('\u{feff}');
        let json = serde_json::from_str::<Value>(printed).ok();
        if printed.lines().all(|line| line.trim().is_empty() || line.starts_with("# "))
            || json.as_ref().is_some_and(is_empty)
            || printed.trim().ends_with(": []") && printed.lines().count() == 1
        {
            return Ok(None);
        }
        let hints = Hints { read_as: self.settings.read_as.as_deref(), done_key: self.settings.done_key.as_deref() };
        let parse = |kind: &str| hints.parse(format!("the command's output.{kind}").as_ref(), printed);
        if json.is_some() { parse("json") } else { parse("md").or_else(|error| parse("yaml").or(Err(error))) }.map(Some)
    }
}
